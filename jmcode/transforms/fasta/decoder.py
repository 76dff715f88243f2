"""Inverse of the FASTA transform, as docs/format-fasta.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.fasta.layout import Streams
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.transforms.fasta.alphabets import SequenceKind, build_alphabet

_JOIN_STREAMS = Kernel("fasta.join.join_streams")


class Header(NamedTuple):
    kind: SequenceKind
    decoded_size: int
    # In the order of their payloads: text, layout, marks, residues.
    stream_sizes: Sequence[int]


def get_max_stream_sizes(size: int) -> tuple[int, int, int, int]:
    """Return the format's limits, in the order of `Streams`."""
    return size, size, size // 2 + 16, size // 2 + 16


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    kind = SequenceKind(reader.read_byte("sequence kind", 0, max(SequenceKind)))
    residues, text, layout, marks = (
        reader.read_varint(f"size of FASTA {name}", int(name == "residues"), max_size)
        for name, max_size in zip(Streams._fields, get_max_stream_sizes(decoded_size), strict=True)
    )
    if residues + text > decoded_size:
        raise make_damage_error(
            f"FASTA residues and text have {residues + text} bytes, block size is {decoded_size}"
        )
    return Header(kind, decoded_size, (text, layout, marks, residues))


def describe_header(header: Header) -> str:
    return f"fasta {header.kind.name.lower()}"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    *side_streams, residues = streams
    data = allocate_zeros(Bytes, header.decoded_size)
    if _JOIN_STREAMS(data, build_alphabet(header.kind), Streams(residues, *side_streams)):
        raise make_damage_error(f"FASTA layout does not match block size {header.decoded_size}")
    return data
