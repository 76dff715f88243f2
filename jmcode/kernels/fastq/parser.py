"""Parses a block into reads, names and text. A line that is part of no valid record is text."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.common.vectors import load_vector, pack_mask
from jmcode.kernels.fastq.bases import are_equal, copy_bytes
from jmcode.kernels.fastq.layout import (
    CRLF,
    FORMAT_COLUMN,
    HAS_NEW_FORMAT,
    HAS_TEXT,
    REPEATS_NAME,
    TEXT_COLUMN,
    VECTOR_SIZE,
    WIDTH_SHIFT,
    Log,
    Reads,
    Sizes,
)
from jmcode.kernels.fastq.log import append_value
from jmcode.kernels.fastq.names import NameEncoder, create_hashes, encode_name
from jmcode.kernels.fastq.templates import Fields, create_dictionary, create_field_array

_LINE_FEED, _CARRIAGE_RETURN = ord("\n"), ord("\r")
_MIN_SCORE, _MAX_SCORE = ord("!"), ord("~")


class _Record(Record):
    name_end: int
    length: int
    line_format: int
    end: int


_create_record = define_local_record(_Record)


@jit_function
def parse_records(data: Bytes, reads: Reads, text: Bytes, log: Log, sizes: Sizes) -> int:
    """Fill `reads`, `text` and `log`, and count them in `sizes`. Return 0 or OVERFLOW."""
    fields = Fields(
        create_field_array(), create_field_array(), create_dictionary(), create_field_array()
    )
    names = NameEncoder(fields, create_hashes(), create_field_array(), create_field_array())
    record = _create_record()
    start = text_start = line_format = 0
    while start < len(data):
        letters, scores = reads.letters[sizes.base_count :], reads.scores[sizes.base_count :]
        if not _parse_record(data, start, line_format >> WIDTH_SHIFT, letters, scores, record):
            start = min(_find_line_feed(data, start) + 1, len(data))
            continue
        index, flags = sizes.read_count, 0
        if index == len(reads.lengths):
            return OVERFLOW
        if text_start < start:
            flags |= HAS_TEXT
            append_value(log, sizes, TEXT_COLUMN, start - text_start)
            _append_text(data[text_start:start], text, sizes)
        if record.line_format != line_format:
            flags |= HAS_NEW_FORMAT
            line_format = record.line_format
            append_value(log, sizes, FORMAT_COLUMN, line_format)
        encode_name(data, start + 1, record.name_end, names, log, sizes)
        reads.lengths[index], reads.offsets[index] = record.length, sizes.base_count
        reads.flags[index] = flags
        sizes.read_count += 1
        sizes.base_count += record.length
        start = text_start = record.end
    _append_text(data[text_start:], text, sizes)
    return 0


@jit_inline
def _append_text(lines: Bytes, text: Bytes, sizes: Sizes) -> None:
    copy_bytes(lines, text[sizes.text_size :])
    sizes.text_size += len(lines)


@jit_inline
def _parse_record(
    data: Bytes, start: int, previous_width: int, letters: Bytes, scores: Bytes, record: _Record
) -> bool:
    """If a record begins at `start`, copy its letters and scores, fill `record` and return True."""
    if data[start] != ord("@"):
        return False
    line_feed = _find_line_feed(data, start)
    crlf = CRLF * (data[line_feed - 1] == _CARRIAGE_RETURN)
    record.name_end = line_feed - crlf
    offset, length, width, line_count = line_feed + 1, 0, 0, 0
    # Stopping at "@" keeps the time linear: no line is scanned for more than one record.
    while offset < len(data) and data[offset] != ord("+") and data[offset] != ord("@"):
        line = data[offset : max(_find_line_feed(data, offset) - crlf, offset)]
        if line_count == 0:
            width = len(line)
        elif length != line_count * width or not 0 < len(line) <= width:
            return False
        if (
            not _has_line_ending(data, offset + len(line), crlf)
            or len(line) > len(letters) - length
        ):
            return False
        copy_bytes(line, letters[length:])
        length, line_count = length + len(line), line_count + 1
        offset += len(line) + 1 + crlf
    if line_count == 0 or offset >= len(data) or data[offset] != ord("+"):
        return False
    name = data[start + 1 : record.name_end]
    repeats_name = not _has_line_ending(data, offset + 1, crlf)
    offset += 1 + repeats_name * len(name)
    if not _has_line_ending(data, offset, crlf):
        return False
    if repeats_name and not are_equal(name, data[offset - len(name) : offset]):
        return False
    offset += 1 + crlf
    for line_index in range(line_count):
        line = data[offset : offset + min(width, length - line_index * width)]
        if not _has_line_ending(data, offset + len(line), crlf) or not _are_scores(line):
            return False
        copy_bytes(line, scores[line_index * width :])
        offset += len(line) + 1 + crlf
    if line_count == 1:
        width = previous_width if length <= previous_width else 0
    record.line_format = width << WIDTH_SHIFT | REPEATS_NAME * repeats_name | crlf
    record.length, record.end = length, offset
    return True


@jit_function
def _find_line_feed(data: Bytes, offset: int) -> int:
    """Return the index of the first LF at or after `offset`, or `len(data)`."""
    while offset + VECTOR_SIZE <= len(data):
        matches = pack_mask(load_vector(UInt8x32, data, offset) == _LINE_FEED)
        if matches:
            return offset + count_trailing_zeros(matches)
        offset += VECTOR_SIZE
    while offset < len(data) and data[offset] != _LINE_FEED:
        offset += 1
    return offset


@jit_inline
def _has_line_ending(data: Bytes, offset: int, crlf: int) -> bool:
    if offset + crlf >= len(data) or data[offset + crlf] != _LINE_FEED:
        return False
    return not crlf or data[offset] == _CARRIAGE_RETURN


@jit_inline
def _are_scores(line: Bytes) -> bool:
    """Return whether `line` is printable ASCII. Stop at the first other byte, such as an LF."""
    offset, last = 0, len(line) - VECTOR_SIZE
    while offset < len(line):
        if last >= 0:
            ranks = load_vector(UInt8x32, line, min(offset, last)) - _MIN_SCORE
            if pack_mask(ranks > _MAX_SCORE - _MIN_SCORE):
                return False
            offset += VECTOR_SIZE
        elif _MIN_SCORE <= line[offset] <= _MAX_SCORE:
            offset += 1
        else:
            return False
    return True
