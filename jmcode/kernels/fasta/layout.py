"""Types and constants shared by the FASTA kernels and their callers. See docs/format-fasta.md."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Record

# Status: the streams do not decode to exactly the block size.
INVALID_STREAMS = -2

# Flags of an alphabet variant, which maps residues to letters.
LOWER_CASE = 1
URACIL = 2
VARIANT_COUNT = 4
# In `Alphabet.residues`: a byte that the variant does not map to a residue.
NO_RESIDUE = 0xFF


class Alphabet(NamedTuple):
    """Lookup tables with 256 entries for each alphabet variant."""

    residues: Bytes
    letters: Bytes
    # One table for all variants: 1 for the bytes that are common in sequence lines.
    is_common: Bytes


class Streams(NamedTuple):
    residues: Bytes
    text: Bytes
    layout: Bytes
    marks: Bytes


class StreamOffsets(Record):
    """The read or write offset in each stream."""

    residues: int
    text: int
    layout: int
    marks: int
