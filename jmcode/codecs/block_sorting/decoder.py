"""Decoder for block-sorted bodies, as docs/format-block-sorting.md specifies them."""

from array import array
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.block_sorting.layout import (
    ENTRY_PADDING,
    MAX_CURSOR_COUNT,
    MAX_PART_SIZE,
    RATE_COUNT,
    WORD_PADDING,
    Code,
    Runs,
)
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

CODE_RUNS = Kernel("block_sorting.run_coder.code_runs", [(False,), (True,)])
_INVERT_TRANSFORM = Kernel("block_sorting.inverse.invert_transform")
# A part costs a fixed time to set up, so only the last part may be shorter than this.
MIN_PART_SIZE = 1 << 16


class Part(NamedTuple):
    size: int
    interval: int
    cursors: list[int]
    alphabet: memoryview
    code: memoryview


class Header(NamedTuple):
    rates: memoryview
    parts: list[Part]


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    header = Header(reader.read_bytes(RATE_COUNT, "rate list"), [])
    while decoded_size:
        min_size, max_size = min(decoded_size, MIN_PART_SIZE), min(decoded_size, MAX_PART_SIZE)
        header.parts.append(
            _parse_part(reader, reader.read_varint("part size", min_size, max_size))
        )
        decoded_size -= header.parts[-1].size
    return header


def _parse_part(reader: FieldReader, size: int) -> Part:
    interval = reader.read_varint("cursor interval", -(-size // MAX_CURSOR_COUNT), size)
    cursors = [reader.read_varint("cursor index", 0, size - 1) for _ in range(0, size, interval)]
    alphabet = reader.read_bytes(reader.read_byte("alphabet size") + 1, "alphabet")
    code = reader.read_bytes(4 * reader.read_varint("word count", 4, 2 * size + 4), "code")
    return Part(size, interval, cursors, alphabet, code)


def describe_header(header: Header) -> str:
    return f"block sorting, {sum(len(part.cursors) for part in header.parts)} cursors"


def compute_decoder_memory(header: Header) -> int:
    """Count the output, and one part's entries and padded code."""
    sizes, code_size = [part.size for part in header.parts], max(len(p.code) for p in header.parts)
    return sum(sizes) + 4 * (max(sizes) + ENTRY_PADDING + WORD_PADDING) + code_size


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    if coded_data:
        raise make_damage_error(f"{len(coded_data)} bytes follow the last block-sorted part")
    data = allocate_zeros(Bytes, sum(part.size for part in header.parts))
    entries = allocate_zeros(UInt32s, max(part.size for part in header.parts) + ENTRY_PADDING)
    start = 0
    for part in header.parts:
        _decode_part(part, header.rates, entries, data[start : start + part.size])
        start += part.size
    return data


def _decode_part(part: Part, rates: memoryview, entries: memoryview, text: memoryview) -> None:
    empty, word_count = memoryview(b""), len(part.code) // 4
    runs = Runs(part.size, entries, part.alphabet, empty, allocate_zeros(UInt32s, 256))
    words = allocate_zeros(UInt32s, word_count + WORD_PADDING)
    words[:word_count] = part.code.cast("I")
    if CODE_RUNS(True, runs, Code(words, empty, empty), rates, get_progress()) != word_count:
        raise make_damage_error(f"{word_count} words do not decode to runs of {part.size} bytes")
    if _INVERT_TRANSFORM(runs, part.interval, array("q", part.cursors), text):
        raise make_damage_error("the cursor indices do not match the block-sorted data")
