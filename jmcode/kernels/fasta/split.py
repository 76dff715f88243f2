"""Splits a block into streams. Any bytes can be split; for FASTA the side streams are short.

The block is parsed as segments: text lines, then sequence lines of equal width. A write past the
end of a side stream is dropped but counted, so a caller may pass empty side streams.
"""

from jmcode.kernels.common.interface import OVERFLOW, Bytes, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, load_word, wrapping_add
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.fasta.layout import (
    LOWER_CASE,
    NO_RESIDUE,
    URACIL,
    VARIANT_COUNT,
    Alphabet,
    StreamOffsets,
    Streams,
)
from jmcode.kernels.fasta.syntax import (
    MAX_SEPARATOR_LENGTH,
    URACIL_TOGGLE,
    LineFormat,
    create_line_format,
    get_separator_byte,
    measure_text_line,
)

_SPACE = ord(" ")
_LOW_BITS = 0x0101010101010101
_HIGH_BITS = 0x8080808080808080 - (1 << 64)
# A line is classified as sequence or text by a prefix of this length.
_CLASSIFIED_PREFIX_LENGTH = 32
# The width decreases only for this many consecutive lines, so ragged lines seldom change it.
_MIN_NARROWER_LINES = 6


class _MarkState(Record):
    variant: int
    # The residue index of the previous mark.
    last_mark_index: int
    # The pending run of a letter that has no residue.
    run_letter: int
    run_length: int


_create_mark_state = define_local_record(_MarkState)


@jit_function
def split_block(data: Bytes, alphabet: Alphabet, streams: Streams, offsets: StreamOffsets) -> int:
    """Fill `streams` and set `offsets` to their lengths. Return 0 or OVERFLOW."""
    line_format, mark_state = create_line_format(), _create_mark_state()
    remaining = data
    while len(remaining):
        remaining = remaining[
            _split_segment(remaining, alphabet, streams, offsets, line_format, mark_state) :
        ]
    _flush_run(streams, offsets, mark_state)
    if (
        offsets.text > len(streams.text)
        or offsets.layout > len(streams.layout)
        or offsets.marks > len(streams.marks)
    ):
        return OVERFLOW
    return 0


@jit_inline
def _split_segment(
    data: Bytes,
    alphabet: Alphabet,
    streams: Streams,
    offsets: StreamOffsets,
    line_format: LineFormat,
    mark_state: _MarkState,
) -> int:
    """Split the segment at the start of `data`, and return its length."""
    offset, text_line_count = _split_text(data, alphabet, streams, offsets)
    end = _find_letters_end(data, offset)
    has_new_format = offset < end and not _fits_line_format(data, offset, end, line_format)
    offsets.layout = _write_varint(
        streams.layout, offsets.layout, 2 * text_line_count + has_new_format
    )
    if has_new_format:
        _detect_line_format(data, offset, end, line_format)
        offsets.layout = _write_line_format(streams.layout, offsets.layout, line_format)

    letter_count = 0
    while offset < end:
        _split_letters(data[offset:end], alphabet, streams, offsets, mark_state)
        letter_count += end - offset
        is_full_line = end - offset == line_format.width
        offset = end + line_format.separator_length
        end = (
            _find_letters_end(data, offset)
            if is_full_line and _continues_sequence(data, offset, alphabet)
            else offset
        )
        if end - offset > line_format.width or not _has_separator(data, end, line_format):
            break
    offsets.layout = _write_varint(streams.layout, offsets.layout, letter_count)
    return offset


@jit_inline
def _split_text(
    data: Bytes, alphabet: Alphabet, streams: Streams, offsets: StreamOffsets
) -> tuple[int, int]:
    """Copy the lines before the first sequence line. Return their byte and line counts."""
    end = line_count = 0
    while end < len(data) and not _starts_sequence(data[end:], alphabet):
        end += measure_text_line(data[end:])
        line_count += 1
    for index in range(end):
        offsets.text = _write_byte(streams.text, offsets.text, data[index])
    return end, line_count


@jit_inline
def _continues_sequence(data: Bytes, offset: int, alphabet: Alphabet) -> bool:
    """Classify the line at `offset`. After a sequence line, one common letter is sufficient."""
    return offset < len(data) and (
        alphabet.is_common[data[offset]] == 1 or _starts_sequence(data[offset:], alphabet)
    )


@jit_function
def _starts_sequence(data: Bytes, alphabet: Alphabet) -> bool:
    if data[0] == ord(">") or data[0] == ord(";") or data[0] > ord("~"):
        return False
    byte_count = common_count = 0
    for index in range(min(_CLASSIFIED_PREFIX_LENGTH, len(data))):
        if data[index] <= _SPACE:
            break
        byte_count += 1
        common_count += alphabet.is_common[data[index]]
    return 2 * common_count > byte_count


@jit_inline
def _find_letters_end(data: Bytes, offset: int) -> int:
    """Return the offset of the next space or control character, or `len(data)`."""
    while offset + 8 <= len(data):
        word = load_word(data, offset)
        # Only a byte below the amount subtracted gains a top bit, or one above such a byte.
        whitespace_bits = wrapping_add(word, -(_SPACE + 1) * _LOW_BITS) & ~word & _HIGH_BITS
        if whitespace_bits:
            return offset + (count_trailing_zeros(whitespace_bits) >> 3)
        offset += 8
    while offset < len(data) and data[offset] > _SPACE:
        offset += 1
    return offset


@jit_inline
def _has_separator(data: Bytes, offset: int, line_format: LineFormat) -> bool:
    if offset + line_format.separator_length > len(data):
        return False
    differences = 0
    for index in range(line_format.separator_length):
        differences |= data[offset + index] ^ get_separator_byte(line_format, index)
    return differences == 0


@jit_function
def _fits_line_format(data: Bytes, offset: int, end: int, line_format: LineFormat) -> bool:
    """Return whether a segment whose first line is `data[offset:end]` keeps `line_format`."""
    if end - offset > line_format.width or not _has_separator(data, end, line_format):
        return False
    stride = end - offset + line_format.separator_length
    for line in range(1, _MIN_NARROWER_LINES + 1):
        if not _has_separator(data, end + line * stride, line_format):
            return True
    return end - offset == line_format.width


@jit_function
def _detect_line_format(data: Bytes, offset: int, end: int, line_format: LineFormat) -> None:
    line_format.width = end - offset
    line_format.separator = line_format.separator_length = 0
    for index in range(min(MAX_SEPARATOR_LENGTH, len(data) - end)):
        if data[end + index] > _SPACE:
            break
        line_format.separator |= data[end + index] << 8 * index
        line_format.separator_length += 1


@jit_inline
def _split_letters(
    line: Bytes,
    alphabet: Alphabet,
    streams: Streams,
    offsets: StreamOffsets,
    mark_state: _MarkState,
) -> None:
    offset = 0
    while offset < len(line):
        table = alphabet.residues[256 * mark_state.variant :]
        count = _translate_letters(line[offset:], table, streams.residues[offsets.residues :])
        if count:
            _flush_run(streams, offsets, mark_state)
        offsets.residues += count
        offset += count
        if offset < len(line):
            offset += _write_mark(line[offset:], alphabet, streams, offsets, mark_state)


@jit_inline
def _translate_letters(letters: Bytes, table: Bytes, residues: Bytes) -> int:
    """Write `residues` up to the first letter that `table` does not map. Return the count."""
    for index in range(len(letters)):
        residue = table[letters[index]]
        if residue == NO_RESIDUE:
            return index
        residues[index] = residue
    return len(letters)


@jit_function
def _write_mark(
    letters: Bytes,
    alphabet: Alphabet,
    streams: Streams,
    offsets: StreamOffsets,
    mark_state: _MarkState,
) -> int:
    """Switch to a variant that maps `letters[0]`, or record its run. Return the bytes consumed."""
    letter = letters[0]
    for toggled_flags in range(1, VARIANT_COUNT):
        if alphabet.residues[256 * (mark_state.variant ^ toggled_flags) + letter] != NO_RESIDUE:
            _flush_run(streams, offsets, mark_state)
            if toggled_flags & LOWER_CASE:
                _write_mark_header(streams, offsets, mark_state, False)
            if toggled_flags & URACIL:
                _write_mark_header(streams, offsets, mark_state, True)
                offsets.marks = _write_byte(streams.marks, offsets.marks, URACIL_TOGGLE)
            mark_state.variant ^= toggled_flags
            return 0
    if letter != mark_state.run_letter:
        _flush_run(streams, offsets, mark_state)
    if mark_state.run_length == 0:
        _write_mark_header(streams, offsets, mark_state, True)
        offsets.marks = _write_byte(streams.marks, offsets.marks, letter)
    run_length = 1
    while run_length < len(letters) and letters[run_length] == letter:
        run_length += 1
    mark_state.run_letter = letter
    mark_state.run_length += run_length
    return run_length


@jit_inline
def _flush_run(streams: Streams, offsets: StreamOffsets, mark_state: _MarkState) -> None:
    if mark_state.run_length:
        offsets.marks = _write_varint(streams.marks, offsets.marks, mark_state.run_length)
        mark_state.run_length = 0


@jit_inline
def _write_mark_header(
    streams: Streams, offsets: StreamOffsets, mark_state: _MarkState, is_extended: bool
) -> None:
    distance = offsets.residues - mark_state.last_mark_index
    offsets.marks = _write_varint(streams.marks, offsets.marks, 2 * distance + is_extended)
    mark_state.last_mark_index = offsets.residues


@jit_function
def _write_line_format(stream: Bytes, offset: int, line_format: LineFormat) -> int:
    offset = _write_varint(stream, offset, line_format.width)
    offset = _write_varint(stream, offset, line_format.separator_length)
    for index in range(line_format.separator_length):
        offset = _write_byte(stream, offset, get_separator_byte(line_format, index))
    return offset


@jit_function
def _write_varint(stream: Bytes, offset: int, value: int) -> int:
    while value >= 0x80:
        offset = _write_byte(stream, offset, value | 0x80)
        value >>= 7
    return _write_byte(stream, offset, value)


@jit_inline
def _write_byte(stream: Bytes, offset: int, byte: int) -> int:
    if offset < len(stream):
        stream[offset] = byte
    return offset + 1
