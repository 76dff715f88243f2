"""Clears and restores the container fields that follow from a segment: checksums and sizes.

A field is stored as its difference from the expected value, so a wrong value survives.
"""

import struct
from collections.abc import Iterator
from zlib import adler32, crc32

from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import PNG_DATA_TYPE, SEPARATOR_SIZE
from jmcode.transforms.deflate.engine import Segment, iterate_segments

_ZIP_CONTAINERS = (layout.ZIP, layout.ZIP_WITH_DESCRIPTOR)
_LOCAL_HEADER_SIZE = 30
_DIRECTORY_SIGNATURE = b"PK\1\2"
_DIRECTORY_ENTRY_SIZE = 46
_UINT32 = struct.Struct("<I")


def convert_fields(
    residual: bytearray, table: memoryview, inflated: memoryview, is_inverse: bool
) -> None:
    """Replace the fields in `residual` by their differences, or the reverse."""
    summaries = [_summarize_segment(segment, inflated) for segment in iterate_segments(table)]
    if not is_inverse:
        _convert_directories(residual, table, summaries, -1)
    for (segment, start, end), summary in zip(_locate_segments(table), summaries, strict=True):
        if segment.container == layout.ZLIB:
            _xor_field(residual, end, summary)
        elif segment.container == layout.ZIP:
            _xor_field(residual, start - segment.header_size + 14, summary)
        elif segment.container == layout.ZIP_WITH_DESCRIPTOR:
            _xor_field(residual, end + 4, summary)
        elif segment.container in (layout.GZIP, layout.BGZF):
            _xor_field(residual, end, summary[:4] + summary[8:])
        if segment.container == layout.BGZF:
            _xor_field(residual, start - 2, _UINT32.pack(segment.compressed_size + 25)[:2])
    if is_inverse:
        _convert_directories(residual, table, summaries, 1)


def convert_separator(separator: bytes | memoryview, chunk: memoryview) -> bytearray:
    """Return `separator` with the CRC of the preceding `chunk` cleared or restored."""
    converted = bytearray(separator)
    _xor_field(converted, 0, crc32(chunk, crc32(PNG_DATA_TYPE)).to_bytes(4))
    return converted


def get_chunk_size(separator: bytes | memoryview) -> int:
    return int.from_bytes(separator[4:8])


def _summarize_segment(segment: Segment, inflated: memoryview) -> bytes:
    """Return the Adler-32, or else the CRC and both sizes, as the containers store them."""
    if segment.container == layout.RAW:
        return b""
    contents = inflated[segment.inflated_start :][: segment.inflated_size]
    if segment.container == layout.ZLIB:
        return adler32(contents).to_bytes(4)
    return struct.pack("<3I", crc32(contents), segment.compressed_size, len(contents))


def _locate_segments(table: memoryview) -> Iterator[tuple[Segment, int, int]]:
    """Yield each segment, and the residual positions before and after its separators."""
    end = 0
    for segment in iterate_segments(table):
        start = end + segment.gap_size + segment.header_size
        end = start + SEPARATOR_SIZE * segment.separator_count
        yield segment, start, end


def _xor_field(buffer: bytearray, position: int, value: bytes) -> None:
    end = position + len(value)
    if position >= 0 and end <= len(buffer):
        difference = int.from_bytes(buffer[position:end]) ^ int.from_bytes(value)
        buffer[position:end] = difference.to_bytes(len(value))


def _convert_directories(
    residual: bytearray, table: memoryview, summaries: list[bytes], sign: int
) -> None:
    """Convert the zip directory entries in the gaps, given the latest segment of each name."""
    members: dict[int, tuple[bytes, int]] = {}
    gap_start = compressed_size = 0
    for (segment, start, end), summary in zip(_locate_segments(table), summaries, strict=True):
        header = start - segment.header_size
        if members:
            _convert_entries(residual, gap_start, header, members, sign)
        if segment.container in _ZIP_CONTAINERS and segment.header_size >= _LOCAL_HEADER_SIZE:
            name_start = header + _LOCAL_HEADER_SIZE
            name_size = int.from_bytes(residual[header + 26 : header + 28], "little")
            name = residual[name_start : min(name_start + name_size, start)]
            members[crc32(name)] = summary, header + compressed_size
        gap_start, compressed_size = end, compressed_size + segment.compressed_size
    if members:
        _convert_entries(residual, gap_start, len(residual), members, sign)


def _convert_entries(
    residual: bytearray, start: int, end: int, members: dict[int, tuple[bytes, int]], sign: int
) -> None:
    while (entry := residual.find(_DIRECTORY_SIGNATURE, start, end)) >= 0:
        name_start = entry + _DIRECTORY_ENTRY_SIZE
        start = name_start + int.from_bytes(residual[entry + 28 : entry + 30], "little")
        if start <= end and (member := members.get(crc32(residual[name_start:start]))):
            summary, header_position = member
            _xor_field(residual, entry + 16, summary)
            (offset,) = _UINT32.unpack_from(residual, entry + 42)
            _UINT32.pack_into(residual, entry + 42, offset + sign * header_position & 0xFFFFFFFF)
