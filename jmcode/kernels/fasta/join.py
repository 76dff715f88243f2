"""Rebuilds a FASTA block from untrusted streams. Every count is checked before use."""

from jmcode.kernels.common.interface import Bytes, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.fasta.layout import (
    INVALID_STREAMS,
    LOWER_CASE,
    URACIL,
    Alphabet,
    StreamOffsets,
    Streams,
)
from jmcode.kernels.fasta.syntax import (
    MAX_SEPARATOR_LENGTH,
    MAX_VARINT_BYTES,
    URACIL_TOGGLE,
    LineFormat,
    create_line_format,
    get_separator_byte,
    measure_text_line,
)

_NO_MORE_MARKS = 1 << 62


class _JoinState(Record):
    # Nonzero once the streams are known to be invalid.
    error_flags: int
    output_offset: int
    variant: int
    run_letter: int
    run_length: int
    # The residue index of the next mark.
    next_mark: int
    next_is_extended: int


_create_state = define_local_record(_JoinState)
_create_offsets = define_local_record(StreamOffsets)


@jit_function
def join_streams(data: Bytes, alphabet: Alphabet, streams: Streams) -> int:
    """Write the block to `data`. Return 0 or INVALID_STREAMS."""
    state, offsets, line_format = _create_state(), _create_offsets(), create_line_format()
    _read_mark_header(state, streams, offsets)
    while state.output_offset < len(data) and not state.error_flags:
        start = state.output_offset
        _join_segment(state, data, alphabet, streams, offsets, line_format)
        state.error_flags |= state.output_offset == start
    is_consumed = (
        offsets.residues == len(streams.residues)
        and offsets.text == len(streams.text)
        and offsets.layout == len(streams.layout)
        and state.next_mark == _NO_MORE_MARKS
        and state.run_length == 0
    )
    return 0 if is_consumed and not state.error_flags else INVALID_STREAMS


@jit_inline
def _join_segment(
    state: _JoinState,
    data: Bytes,
    alphabet: Alphabet,
    streams: Streams,
    offsets: StreamOffsets,
    line_format: LineFormat,
) -> None:
    header, offsets.layout = _read_varint(state, streams.layout, offsets.layout)
    _join_text(state, data, streams.text, offsets, header >> 1)
    if header & 1:
        offsets.layout = _read_line_format(state, streams.layout, offsets.layout, line_format)
    letter_count, offsets.layout = _read_varint(state, streams.layout, offsets.layout)
    while letter_count and not state.error_flags:
        count = min(letter_count, line_format.width)
        line = _reserve_output(state, data, count + line_format.separator_length)
        if count == 0 or state.error_flags:
            state.error_flags = 1
            return
        _join_letters(state, line[:count], alphabet, streams, offsets)
        for index in range(line_format.separator_length):
            line[count + index] = get_separator_byte(line_format, index)
        letter_count -= count


@jit_inline
def _join_text(
    state: _JoinState, data: Bytes, text: Bytes, offsets: StreamOffsets, line_count: int
) -> None:
    end = offsets.text
    while line_count and end < len(text):
        end += measure_text_line(text[end:])
        line_count -= 1
    state.error_flags |= line_count
    output = _reserve_output(state, data, end - offsets.text)
    for index in range(len(output)):
        output[index] = text[offsets.text + index]
    offsets.text = end


@jit_inline
def _read_line_format(
    state: _JoinState, layout: Bytes, offset: int, line_format: LineFormat
) -> int:
    line_format.width, offset = _read_varint(state, layout, offset)
    length, offset = _read_varint(state, layout, offset)
    if length > min(MAX_SEPARATOR_LENGTH, len(layout) - offset):
        state.error_flags = 1
        return offset
    line_format.separator = 0
    line_format.separator_length = length
    for index in range(length):
        line_format.separator |= layout[offset + index] << 8 * index
    return offset + length


@jit_inline
def _join_letters(
    state: _JoinState, line: Bytes, alphabet: Alphabet, streams: Streams, offsets: StreamOffsets
) -> None:
    while len(line) and not state.error_flags:
        if state.run_length:
            count = min(len(line), state.run_length)
            for index in range(count):
                line[index] = state.run_letter
            state.run_length -= count
        elif offsets.residues == state.next_mark:
            count = 0
            _apply_mark(state, streams, offsets)
        else:
            count = min(len(line), min(state.next_mark, len(streams.residues)) - offsets.residues)
            state.error_flags |= count == 0
            residues = streams.residues[offsets.residues :]
            letters = alphabet.letters[256 * state.variant :]
            for index in range(count):
                line[index] = letters[residues[index]]
            offsets.residues += count
        line = line[count:]


@jit_inline
def _apply_mark(state: _JoinState, streams: Streams, offsets: StreamOffsets) -> None:
    if not state.next_is_extended:
        state.variant ^= LOWER_CASE
    elif offsets.marks == len(streams.marks):
        state.error_flags = 1
    elif streams.marks[offsets.marks] == URACIL_TOGGLE:
        state.variant ^= URACIL
        offsets.marks += 1
    else:
        state.run_letter = streams.marks[offsets.marks]
        state.run_length, offsets.marks = _read_varint(state, streams.marks, offsets.marks + 1)
    _read_mark_header(state, streams, offsets)


@jit_inline
def _read_mark_header(state: _JoinState, streams: Streams, offsets: StreamOffsets) -> None:
    if offsets.marks == len(streams.marks):
        state.next_mark = _NO_MORE_MARKS
    else:
        header, offsets.marks = _read_varint(state, streams.marks, offsets.marks)
        state.next_mark = offsets.residues + (header >> 1)
        state.next_is_extended = header & 1


@jit_inline
def _read_varint(state: _JoinState, stream: Bytes, offset: int) -> tuple[int, int]:
    """Return the varint at `offset` and the offset after it."""
    value = 0
    for index in range(min(MAX_VARINT_BYTES, len(stream) - offset)):
        value |= (stream[offset + index] & 0x7F) << 7 * index
        if stream[offset + index] < 0x80:
            return value, offset + index + 1
    state.error_flags = 1
    return 0, len(stream)


@jit_inline
def _reserve_output(state: _JoinState, data: Bytes, count: int) -> Bytes:
    """Return the next `count` bytes of `data`. If fewer remain, set the error flags."""
    output = data[state.output_offset : state.output_offset + count]
    state.error_flags |= len(output) != count
    state.output_offset += len(output)
    return output
