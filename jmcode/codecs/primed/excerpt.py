"""The ranges of a reference that prime a model."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.errors import make_damage_error

MAX_EXCERPT_SIZE = MAX_BLOCK_SIZE
MAX_RANGE_COUNT = 1 << 16
_MAX_CHUNK_BITS = 26
_MAX_CHUNK_INDEX = 1 << 46
_BASE_LETTERS = b"ACGTUacgtu"
_BASE_TABLE = bytes.maketrans(_BASE_LETTERS, bytes([0, 1, 2, 3, 3] * 2))
_NON_BASES = bytes(range(256)).translate(None, _BASE_LETTERS)


class Excerpt(NamedTuple):
    """Ascending ranges of chunks of 2^chunk_bits bytes. The reference's last chunk may be short."""

    chunk_bits: int
    ranges: Sequence[range]

    @property
    def max_size(self) -> int:
        return sum(map(len, self.ranges)) << self.chunk_bits

    def extract_bytes(self, reference_data: bytes, as_bases: bool) -> bytes:
        """Concatenate the ranges. `as_bases` keeps only nucleotide letters, as 0 to 3."""
        view, bits = memoryview(reference_data), self.chunk_bits
        if (last_start := self.ranges[-1][-1] << bits) >= len(view):
            raise make_damage_error(
                f"a priming range reaches address {last_start} in a reference of {len(view)} bytes"
            )
        data = b"".join(view[chunks.start << bits : chunks.stop << bits] for chunks in self.ranges)
        return data.translate(_BASE_TABLE, _NON_BASES) if as_bases else data


def serialize_excerpt(excerpt: Excerpt) -> bytes:
    fields, end = [excerpt.chunk_bits, len(excerpt.ranges)], 0
    for chunks in excerpt.ranges:
        fields += chunks.start - end, len(chunks)
        end = chunks.stop
    return b"".join(map(encode_varint, fields))


def read_excerpt(reader: FieldReader) -> Excerpt:
    chunk_bits = reader.read_byte("priming chunk bits", 0, _MAX_CHUNK_BITS)
    ranges, end, free_count = [], 0, MAX_EXCERPT_SIZE >> chunk_bits
    for _ in range(reader.read_varint("priming range count", 1, MAX_RANGE_COUNT)):
        start = end + reader.read_varint("priming range gap", 0, _MAX_CHUNK_INDEX - end)
        end = start + reader.read_varint("priming range length", 1, free_count)
        ranges.append(range(start, end))
        free_count -= end - start
    return Excerpt(chunk_bits, ranges)
