"""The lookup tables for nucleotide and protein sequences."""

from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jmcode.kernels.fasta.layout import Alphabet

BASES = b"ACGT"
# Unknown bases and gaps are common enough to classify a line as sequence.
COMMON_NUCLEOTIDE_BYTES = b"ACGTUNacgtun-"
COMMON_PROTEIN_BYTES = (
    bytes(range(ord("A"), ord("Z") + 1)) + bytes(range(ord("a"), ord("z") + 1)) + b"*-"
)


class SequenceKind(IntEnum):
    NUCLEOTIDES = 0
    PROTEIN = 1


@cache
def build_alphabet(kind: SequenceKind) -> "Alphabet":
    """A base's residue is its index in ACGT. An amino acid's is its upper-case letter."""
    # Detection imports this module for every input.
    from jmcode.kernels.fasta.layout import NO_RESIDUE, Alphabet

    if kind is SequenceKind.NUCLEOTIDES:
        residues, common_bytes = bytes(range(len(BASES))), COMMON_NUCLEOTIDE_BYTES
        variants = [BASES, b"acgt", b"ACGU", b"acgu"]
    else:
        residues, common_bytes = bytes(range(ord("!"), ord("~") + 1)).upper(), COMMON_PROTEIN_BYTES
        variants = [residues, residues.lower()] * 2
    return Alphabet(
        memoryview(b"".join(_build_table(letters, residues, NO_RESIDUE) for letters in variants)),
        memoryview(b"".join(_build_table(residues, letters, 0) for letters in variants)),
        memoryview(_build_table(common_bytes, b"\1" * len(common_bytes), 0)),
    )


def _build_table(keys: bytes, values: bytes, default: int) -> bytearray:
    table = bytearray([default]) * 256
    for key, value in zip(keys, values, strict=True):
        table[key] = value
    return table
