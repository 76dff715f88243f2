"""The arrays that .npy and WAV headers declare. An incorrect header costs only size."""

import math
import re
import struct
from typing import NamedTuple

from jmcode.block.interface import Stream

_MAX_HEADER_SIZE = 1 << 16
_NPY_PATTERN = (
    rb"\{'descr': '([<>|])([iufcmM])(\d\d?)(?:\[\w+\])?', 'fortran_order': (True|False), "
    rb"'shape': \((\d{1,18}(?:, ?\d{1,18}){0,63}),?\)"
)
_WAV_KINDS = {1: "i", 3: "f"}
_WAV_EXTENSIBLE = 0xFFFE
# A WAV file that was written to a pipe, or as RF64, has one of these in place of its data size.
_UNKNOWN_WAV_SIZES = (0, 0x7FFFFFFF, 0xFFFFFFFF)


class Region(NamedTuple):
    """An array of `size` bytes at offset `start`. Only the trailing dimensions must be right."""

    start: int
    size: int
    dtype: str
    shape: tuple[int, ...]

    def clip(self, start: int, end: int) -> "Region | None":
        """Return the whole elements between the offsets, relative to `start`, if there are any."""
        width = int(self.dtype[2:]) or 1
        first = self.start if self.start >= start else start + (self.start - start) % width
        size = (min(end, self.start + self.size) - first) // width * width
        return self._replace(start=first - start, size=size) if size > 0 else None


class ArrayTracker:
    """Gives every block of one input the type and shape from the header in its first block."""

    def __init__(self) -> None:
        self._position = 0
        self._region: Region | None = None

    def add_hints(self, block: Stream) -> Stream:
        start, self._position = self._position, self._position + len(block.data)
        if start == 0:
            self._region = parse_array_header(block.data)
        region = self._region and self._region.clip(start, self._position)
        if block.dtype or not region:
            return block
        row_size = int(region.dtype[2:]) * math.prod(region.shape[1:])
        shape = (-(-region.size // row_size), *region.shape[1:])
        return block._replace(dtype=region.dtype, shape=shape, array_offset=region.start)


def parse_array_header(data: memoryview) -> Region | None:
    """Return the array that a header at the start of `data` declares. It may exceed `data`."""
    if data[:6] == b"\x93NUMPY":
        return _parse_npy(bytes(data[:_MAX_HEADER_SIZE]))
    if data[:4] in (b"RIFF", b"RF64") and data[8:12] == b"WAVE":
        return _parse_wav(bytes(data[:_MAX_HEADER_SIZE]))
    return None


def _parse_npy(header: bytes) -> Region | None:
    text_start = 10 if header[6:7] == b"\1" else 12
    if not (match := re.match(_NPY_PATTERN, header[text_start:])):
        return None
    order, kind, width = match[1].decode(), match[2].decode(), int(match[3])
    shape = tuple(map(int, match[5].split(b",")))
    shape = shape[::-1] if match[4] == b"True" else shape
    if kind == "c":
        kind, width, shape = "f", width // 2, (*shape, 2)
    if width not in (1, 2, 4, 8) or 0 in shape or (width == 1 and len(shape) < 2):
        return None
    start = text_start + int.from_bytes(header[8:text_start], "little")
    dtype = f"{order}{'i' if kind in 'mM' else kind}{width}"
    return Region(start, width * math.prod(shape), dtype, shape)


def _parse_wav(header: bytes) -> Region | None:
    position, dtype, channel_count = 12, "", 0
    while position + 8 <= len(header):
        name, size = struct.unpack_from("<4sI", header, position)
        position += 8
        if name == b"fmt ":
            fields = header[position : position + 26].ljust(26, b"\0")
            tag, channel_count, frame_size, subtype = struct.unpack("<HH8xH10xH", fields)
            kind = _WAV_KINDS.get(subtype if tag == _WAV_EXTENSIBLE else tag)
            width = frame_size // max(channel_count, 1)
            dtype = f"<{kind}{width}" if kind and channel_count and 1 <= width <= 8 else ""
        elif name == b"data" and dtype:
            size = 1 << 62 if size in _UNKNOWN_WAV_SIZES else size
            frame_count = size // (int(dtype[2:]) * channel_count)
            return Region(position, size, dtype, (frame_count, channel_count))
        position += size + size % 2
    return None
