"""Rebuilds a FASTQ block from untrusted streams. Every count is checked before use."""

from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import decode_zigzag
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.fastq import layout
from jmcode.kernels.fastq.bases import (
    copy_bytes,
    expand_bases,
    get_base_code,
    get_difference_class,
)
from jmcode.kernels.fastq.layout import (
    CLASS_COUNT,
    COLUMN_COUNT,
    FIELDS_PER_WORD,
    INVALID_STREAMS,
    MAX_FIELD_COUNT,
    TEMPLATES_PER_FIELD,
    Streams,
)
from jmcode.kernels.fastq.reader import (
    Columns,
    State,
    create_column_array,
    create_state,
    locate_columns,
    locate_read,
    read_value,
)
from jmcode.kernels.fastq.templates import (
    END_OF_NAME,
    HAS_NUMBER,
    SUFFIX_MASK,
    Fields,
    create_dictionary,
    create_field_array,
    get_prefix,
    insert_template,
    pack_template,
)

_NO_MORE_DIFFERENCES = 1 << 62


_create_gaps = define_local_span(Int64s, CLASS_COUNT)


@jit_function
def join_streams(
    data: Bytes,
    alphabet: Bytes,
    contigs_size: int,
    streams: Streams,
    letters: Bytes,
    score_offsets: UInt32s,
) -> int:
    """Write the block to `data`. Return 0 or INVALID_STREAMS.

    `letters` and `score_offsets` are scratch space, with an item for each score and each read.
    `streams.columns` has more than COLUMN_COUNT words.
    """
    state, gaps = create_state(), _create_gaps()
    columns = Columns(streams.columns, create_column_array(), create_column_array())
    fields = Fields(
        create_field_array(), create_field_array(), create_dictionary(), create_field_array()
    )
    if not locate_columns(columns):
        return INVALID_STREAMS
    for letter_class in range(CLASS_COUNT):
        gaps[letter_class] = _read_gap(state, columns, letter_class)
    state.next_position = contigs_size
    for read in range(len(score_offsets)):
        flags = read_value(state, columns, layout.FLAGS_COLUMN)
        scores = _find_scores(state, columns, flags, streams.scores, score_offsets, read)
        length = len(scores)
        bases, is_reversed = locate_read(state, columns, flags, streams.reference, length)
        if state.error_flags:
            return INVALID_STREAMS
        expand_bases(bases, is_reversed, alphabet, letters)
        if flags & layout.HAS_DIFFERENCES:
            _apply_differences(state, columns, flags, gaps, scores, alphabet, letters)
        if flags & layout.HAS_TEXT:
            _write_text(state, data, streams.text, read_value(state, columns, layout.TEXT_COLUMN))
        if flags & layout.HAS_NEW_FORMAT:
            state.line_format = read_value(state, columns, layout.FORMAT_COLUMN)
        _write_record(state, data, columns, fields, letters[:length], scores)
    _write_text(state, data, streams.text, len(streams.text) - state.text_offset)
    for column in range(COLUMN_COUNT):
        state.error_flags |= columns.offsets[column] != columns.ends[column]
    is_consumed = state.score_offset == len(streams.scores) and state.next_position == len(
        streams.reference
    )
    is_valid = is_consumed and state.output_offset == len(data) and not state.error_flags
    return 0 if is_valid else INVALID_STREAMS


@jit_inline
def _read_gap(state: State, columns: Columns, letter_class: int) -> int:
    column = layout.GAP_COLUMNS + letter_class
    if columns.offsets[column] == columns.ends[column]:
        return _NO_MORE_DIFFERENCES
    return read_value(state, columns, column)


@jit_inline
def _find_scores(
    state: State, columns: Columns, flags: int, scores: Bytes, score_offsets: UInt32s, read: int
) -> Bytes:
    """Return the scores of `read`, and store their offset in `score_offsets`."""
    offset, length = state.score_offset, read_value(state, columns, layout.READ_LENGTH_COLUMN)
    if flags & layout.REPEATS_SCORES:
        source = read - read_value(state, columns, layout.DUPLICATE_COLUMN)
        state.error_flags |= not 0 <= source < read
        offset = score_offsets[max(source, 0)]
    else:
        state.score_offset = min(offset + length, len(scores))
    state.error_flags |= offset + length > len(scores)
    score_offsets[read] = offset
    return scores[offset : offset + length]


@jit_inline
def _apply_differences(
    state: State,
    columns: Columns,
    flags: int,
    gaps: Int64s,
    scores: Bytes,
    alphabet: Bytes,
    letters: Bytes,
) -> None:
    is_assembled = flags & (layout.ABSOLUTE | layout.RELATIVE) != 0
    for index in range(len(scores)):
        letter_class = get_difference_class(scores[index], is_assembled)
        gaps[letter_class] -= 1
        if gaps[letter_class] < 0:
            value = read_value(state, columns, layout.DIFFERENCE_COLUMNS + letter_class)
            if value < layout.FIRST_BYTE_VALUE:
                letters[index] = alphabet[get_base_code(letters[index]) ^ value]
            else:
                letters[index] = value - layout.FIRST_BYTE_VALUE
            gaps[letter_class] = _read_gap(state, columns, letter_class)


@jit_inline
def _write_record(
    state: State, data: Bytes, columns: Columns, fields: Fields, letters: Bytes, scores: Bytes
) -> None:
    _write_byte(state, data, ord("@"))
    name_start = state.output_offset
    _write_name(state, data, columns, fields)
    name = data[name_start : state.output_offset]
    _write_line_ending(state, data)
    _write_lines(state, data, letters)
    _write_byte(state, data, ord("+"))
    if state.line_format & layout.REPEATS_NAME:
        _write_bytes(state, data, name)
    _write_line_ending(state, data)
    _write_lines(state, data, scores)


@jit_inline
def _write_name(state: State, data: Bytes, columns: Columns, fields: Fields) -> None:
    operations = 0
    for field in range(MAX_FIELD_COUNT):
        if field % FIELDS_PER_WORD == 0:
            column = layout.OPERATION_COLUMNS + field // FIELDS_PER_WORD
            operations = read_value(state, columns, column)
        operation, entry = operations & 3, -1
        operations >>= 2
        if operation == layout.TEMPLATE:
            entry = read_value(state, columns, layout.TEMPLATE_COLUMNS + field)
            index = field * TEMPLATES_PER_FIELD + (entry - 1) % TEMPLATES_PER_FIELD
            fields.templates[field] = fields.dictionary[index]
        if entry == 0:
            fields.templates[field] = _write_new_prefix(state, data, columns, field)
            insert_template(fields, field, fields.templates[field])
        else:
            _write_bytes(state, data, get_prefix(data, fields.templates[field]))
        template = fields.templates[field]
        if template & HAS_NUMBER:
            if operation == layout.DELTA:
                delta = decode_zigzag(read_value(state, columns, layout.DELTA_COLUMNS + field))
                fields.numbers[field] = fields.numbers[field] + delta & 0xFFFFFFFF
            elif operation != layout.SAME:
                fields.numbers[field] = read_value(state, columns, layout.NUMBER_COLUMNS + field)
            _write_number(state, data, fields.numbers[field])
        if template & 0xFF == END_OF_NAME:
            return
        _write_byte(state, data, template)
    state.error_flags = 1


@jit_inline
def _write_new_prefix(state: State, data: Bytes, columns: Columns, field: int) -> int:
    """Write a prefix from its columns, and return its template."""
    suffix, offset = read_value(state, columns, layout.SUFFIX_COLUMNS + field), state.output_offset
    output = _reserve_output(state, data, read_value(state, columns, layout.LENGTH_COLUMNS + field))
    for index in range(len(output)):
        output[index] = read_value(state, columns, layout.PREFIX_COLUMNS + field)
    return pack_template(offset, len(output), suffix & SUFFIX_MASK)


@jit_inline
def _write_number(state: State, data: Bytes, number: int) -> None:
    digit_count, limit = 1, 10
    while number >= limit:
        digit_count, limit = digit_count + 1, limit * 10
    output = _reserve_output(state, data, digit_count)
    for index in range(len(output) - 1, -1, -1):
        # An exact division by 10 of any 32-bit number.
        quotient = (number >> 1) * 0x66666667 >> 33
        output[index] = ord("0") + number - 10 * quotient
        number = quotient


@jit_inline
def _write_lines(state: State, data: Bytes, source: Bytes) -> None:
    width = state.line_format >> layout.WIDTH_SHIFT
    while True:
        line = source[:width] if width else source
        _write_bytes(state, data, line)
        _write_line_ending(state, data)
        source = source[len(line) :]
        if len(source) == 0:
            return


@jit_inline
def _write_text(state: State, data: Bytes, text: Bytes, size: int) -> None:
    lines = text[state.text_offset : state.text_offset + size]
    state.error_flags |= len(lines) != size
    state.text_offset += len(lines)
    _write_bytes(state, data, lines)


@jit_inline
def _write_line_ending(state: State, data: Bytes) -> None:
    if state.line_format & layout.CRLF:
        _write_byte(state, data, ord("\r"))
    _write_byte(state, data, ord("\n"))


@jit_inline
def _write_byte(state: State, data: Bytes, byte: int) -> None:
    if state.output_offset < len(data):
        data[state.output_offset] = byte
        state.output_offset += 1
    else:
        state.error_flags = 1


@jit_inline
def _write_bytes(state: State, data: Bytes, source: Bytes) -> None:
    output = _reserve_output(state, data, len(source))
    if len(output):
        copy_bytes(source[: len(output)], output)


@jit_inline
def _reserve_output(state: State, data: Bytes, count: int) -> Bytes:
    """Return the next `count` bytes of `data`. If fewer remain, set the error flags."""
    output = data[state.output_offset : state.output_offset + count]
    state.error_flags |= len(output) != count
    state.output_offset += len(output)
    return output
