"""Inverse of the deduplication transform, as docs/format-transforms.md specifies it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.deduplication.layout import Columns
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_JOIN_MATCHES = Kernel("deduplication.copying.join_matches")
MIN_MEAN_MATCH_LENGTH = 4
WORD_SIZE = 4
# The table starts with the column count and lengths, which only its codec reads.
PREFIX_WORDS = 1 + len(Columns._fields)


class Header(NamedTuple):
    decoded_size: int
    match_count: int
    phrase_count: int
    distance_count: int
    literal_count: int

    @property
    def column_lengths(self) -> tuple[int, ...]:
        _, matches, phrases, distances, _ = self
        return matches, matches, phrases, distances, phrases - distances

    @property
    def stream_sizes(self) -> tuple[int, int]:
        return WORD_SIZE * (PREFIX_WORDS + sum(self.column_lengths)), self.literal_count


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    match_count = reader.read_varint("match count", 1, decoded_size // MIN_MEAN_MATCH_LENGTH)
    phrase_count = reader.read_varint("phrase count", 1, match_count)
    distance_count = reader.read_varint("distance count", 0, phrase_count)
    literal_count = reader.read_varint("literal count", 1, decoded_size)
    return Header(decoded_size, match_count, phrase_count, distance_count, literal_count)


def describe_header(header: Header) -> str:
    return f"{100 - 100 * header.literal_count // header.decoded_size}% deduplicated"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size + WORD_SIZE * header.phrase_count


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    words, bounds = streams[0].cast("I"), accumulate(header.column_lengths, initial=PREFIX_WORDS)
    columns = Columns(*(words[start:end] for start, end in pairwise(bounds)))
    data = allocate_zeros(Bytes, header.decoded_size)
    if _JOIN_MATCHES(data, columns, streams[1], allocate_zeros(UInt32s, header.phrase_count)):
        raise make_damage_error(f"matches do not fit block size {header.decoded_size}")
    return data
