"""The segment list of a mix body: its serialization, and reassembly of the block from it."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.errors import make_damage_error
from jmcode.transforms.branch_filter.x86 import convert_x86_addresses

TEXT, BINARY, STORED, MATCH = range(4)
# A block may have one match, and one segment that ends at a chunk boundary, per this many bytes.
_BYTES_PER_MATCH = 128
_BYTES_PER_CHUNK = 4096


class Segment(NamedTuple):
    kind: int
    start: int
    length: int
    distance: int = 0


class PackedSegments:
    """Consecutive segments at 8 bytes each, as a header is parsed before its memory is checked."""

    def __init__(self) -> None:
        self.total_lengths = [0] * (MATCH + 1)  # By kind.
        self._fields, self._distances = array("I"), array("I")

    def append_segment(self, kind: int, length: int, distance: int) -> None:
        self._fields.append(length << 2 | kind)
        self._distances.append(distance)
        self.total_lengths[kind] += length

    def __len__(self) -> int:
        return len(self._fields)

    def __iter__(self) -> Iterator[Segment]:
        start = 0
        for field, distance in zip(self._fields, self._distances, strict=True):
            yield Segment(field & 3, start, field >> 2, distance)
            start += field >> 2


def serialize_segments(segments: Sequence[Segment]) -> bytes:
    """The last segment's length is written as 0, which means the rest of the block."""
    fields = []
    for segment in segments:
        length = 0 if segment is segments[-1] else segment.length
        fields.append(encode_varint(length << 2 | segment.kind))
        if segment.kind == MATCH:
            fields.append(encode_varint(segment.distance))
    return b"".join(fields)


def read_segments(reader: FieldReader, size: int) -> PackedSegments:
    """Read and check the segments of a block of `size` bytes."""
    max_count = 2 * (size // _BYTES_PER_MATCH) + size // _BYTES_PER_CHUNK + 1
    segments, start = PackedSegments(), 0
    while start < size:
        if len(segments) == max_count:
            raise make_damage_error(f"mix block of {size} bytes has over {max_count} segments")
        length, kind = divmod(reader.read_varint("segment", 0, (size - start) << 2 | MATCH), 4)
        distance = reader.read_varint("match distance", 1, start) if kind == MATCH else 0
        length = length or size - start
        segments.append_segment(kind, length, distance)
        start += length
    return segments


def sum_lengths(segments: Iterable[Segment], kind: int) -> int:
    return sum(segment.length for segment in segments if segment.kind == kind)


def list_modelled_kinds(segments: Iterable[Segment]) -> list[int]:
    return sorted({segment.kind for segment in segments} & {TEXT, BINARY})


def convert_addresses(
    part: memoryview, segments: Iterable[Segment], kind: int, is_inverse: bool
) -> None:
    """Apply the x86 filter in place to each segment of `kind`, which `part` concatenates."""
    position = 0
    for segment_kind, start, length, _ in segments:
        if segment_kind == kind:
            convert_x86_addresses(part[position : position + length], start, is_inverse)
            position += length


def scatter_part(
    data: memoryview, segments: Iterable[Segment], kind: int, part: memoryview
) -> None:
    """Copy `part`, the concatenated segments of `kind`, to their positions in `data`."""
    position = 0
    for segment_kind, start, length, _ in segments:
        if segment_kind == kind:
            data[start : start + length] = part[position : position + length]
            position += length


def copy_matches(data: memoryview, segments: Iterable[Segment]) -> None:
    """Fill the MATCH segments of `data`. A match may overlap its source, which then repeats."""
    for kind, start, length, distance in segments:
        source, end = start - distance, start + length
        while kind == MATCH and start < end:
            count = min(start - source, end - start)
            data[start : start + count] = data[source : source + count]
            start += count
