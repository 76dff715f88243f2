"""Splits read names into fields, and codes each against the same field of the previous name."""

from typing import NamedTuple

from numba import types

from jmcode.kernels.common.interface import Bytes, Int32s, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_trailing_zeros,
    encode_zigzag,
    hash_word,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import Vector, load_vector, pack_mask
from jmcode.kernels.fastq.bases import are_equal
from jmcode.kernels.fastq.layout import (
    DELTA,
    DELTA_COLUMNS,
    FIELDS_PER_WORD,
    LENGTH_COLUMNS,
    MAX_FIELD_COUNT,
    NUMBER,
    NUMBER_COLUMNS,
    OPERATION_COLUMNS,
    PREFIX_COLUMNS,
    SAME,
    SUFFIX_COLUMNS,
    TEMPLATE,
    TEMPLATE_COLUMNS,
    TEMPLATES_PER_FIELD,
    Log,
    Sizes,
)
from jmcode.kernels.fastq.log import append_value
from jmcode.kernels.fastq.templates import (
    END_OF_NAME,
    HAS_NUMBER,
    SUFFIX_MASK,
    Fields,
    get_prefix,
    insert_template,
    pack_template,
)

_MAX_DIGITS = 9
_MIN_HEXADECIMAL_LENGTH = 4
# Deltas are used while they are shorter than the numbers by 1.5 bits, on a moving average.
_GAIN_SCALE = 256
_MIN_DELTA_GAIN = 3 * _GAIN_SCALE // 2

_Hashes = Vector(types.int32, TEMPLATES_PER_FIELD)
create_hashes = define_local_span(Int32s, MAX_FIELD_COUNT * TEMPLATES_PER_FIELD)


class NameEncoder(NamedTuple):
    fields: Fields
    # The hash of each dictionary entry.
    hashes: Int32s
    # For each field: the average bits that a delta saves, and its previous text as a template.
    delta_gains: Int64s
    texts: Int64s


@jit_function
def encode_name(
    data: Bytes, start: int, end: int, encoder: NameEncoder, log: Log, sizes: Sizes
) -> None:
    """Append the column values of the name `data[start:end]`, which a line ending follows."""
    operations = field = 0
    while start <= end:
        text = get_prefix(data, encoder.texts[field])
        if len(text) and start + len(text) <= end + 1 and _starts_with(data[start:], text):
            start += len(text)
        else:
            template, number, stop = _parse_field(data, start, end, encoder.fields, field)
            operation = _encode_field(data, encoder, log, sizes, field, template, number)
            operations |= operation << 2 * (field % FIELDS_PER_WORD)
            # The text of the last field ends with CR or LF. CR may also be a separator.
            length = stop + 1 - start if data[stop] != ord("\r") else 0
            encoder.texts[field] = pack_template(start, length, 0)
            start = stop + 1
        field += 1
        if start > end or field % FIELDS_PER_WORD == 0:
            append_value(log, sizes, OPERATION_COLUMNS + (field - 1) // FIELDS_PER_WORD, operations)
            operations = 0


@jit_inline
def _starts_with(data: Bytes, prefix: Bytes) -> bool:
    index = 0
    while index < len(prefix) and index < len(data) and data[index] == prefix[index]:
        index += 1
    return index == len(prefix)


@jit_inline
def _is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@jit_inline
def _parse_field(
    data: Bytes, start: int, end: int, fields: Fields, field: int
) -> tuple[int, int, int]:
    """Return the template and number of the field at `start`, and the offset of its separator."""
    stop, digits_start, max_letter = start, start, 0
    while stop < end:
        if not _is_digit(data[stop]):
            if not ord("a") <= data[stop] | 32 <= ord("z") and field < MAX_FIELD_COUNT - 1:
                break
            digits_start, max_letter = stop + 1, max(max_letter, data[stop] | 32)
        stop += 1
    # The last digits of a hexadecimal identifier are not a number.
    previous = fields.templates[field]
    was_text = not previous & HAS_NUMBER and len(get_prefix(data, previous)) == stop - start
    is_hexadecimal = max_letter <= ord("f") and (max_letter != 0 or was_text)
    if is_hexadecimal and stop - start >= _MIN_HEXADECIMAL_LENGTH:
        digits_start = stop
    digits_start = max(digits_start, stop - _MAX_DIGITS)
    while digits_start < stop - 1 and data[digits_start] == ord("0"):
        digits_start += 1
    number, index = 0, digits_start
    while index < stop:
        number = 10 * number + data[index] - ord("0")
        index += 1
    suffix = (data[stop] if stop < end else END_OF_NAME) | HAS_NUMBER * (digits_start < stop)
    return pack_template(start, digits_start - start, suffix), number, stop


@jit_inline
def _encode_field(
    data: Bytes,
    encoder: NameEncoder,
    log: Log,
    sizes: Sizes,
    field: int,
    template: int,
    number: int,
) -> int:
    """Append the values that the field's operation needs, and return the operation."""
    fields = encoder.fields
    delta = encode_zigzag(number - fields.numbers[field])
    if not _are_equal_templates(data, template, fields.templates[field]):
        operation = TEMPLATE
        _encode_template(data, encoder, log, sizes, field, template)
    elif delta == 0 or not template & HAS_NUMBER:
        return SAME
    else:
        gain = (bit_length(number) - bit_length(delta)) * _GAIN_SCALE
        operation = DELTA if encoder.delta_gains[field] >= _MIN_DELTA_GAIN else NUMBER
        encoder.delta_gains[field] += gain - encoder.delta_gains[field] >> 5
    if operation == DELTA:
        append_value(log, sizes, DELTA_COLUMNS + field, delta)
    elif template & HAS_NUMBER:
        append_value(log, sizes, NUMBER_COLUMNS + field, number)
    fields.templates[field], fields.numbers[field] = template, number
    return operation


@jit_inline
def _are_equal_templates(data: Bytes, left: int, right: int) -> bool:
    has_equal_suffix = (left ^ right) & SUFFIX_MASK == 0
    return has_equal_suffix and are_equal(get_prefix(data, left), get_prefix(data, right))


@jit_function
def _encode_template(
    data: Bytes, encoder: NameEncoder, log: Log, sizes: Sizes, field: int, template: int
) -> None:
    """Append 1 plus the template's dictionary entry, or 0 and then the template itself."""
    prefix, hashed = get_prefix(data, template), template & SUFFIX_MASK
    for index in range(len(prefix)):
        hashed = hash_word(hashed ^ hashed >> 32 ^ prefix[index] << 9)
    hashed = hash_word(hashed) >> 32
    first = field * TEMPLATES_PER_FIELD
    matches = pack_mask(load_vector(_Hashes, encoder.hashes, first) == hashed)
    entry = count_trailing_zeros(matches)
    if matches and _are_equal_templates(data, template, encoder.fields.dictionary[first + entry]):
        append_value(log, sizes, TEMPLATE_COLUMNS + field, 1 + entry)
        return
    encoder.hashes[insert_template(encoder.fields, field, template)] = hashed
    append_value(log, sizes, TEMPLATE_COLUMNS + field, 0)
    append_value(log, sizes, SUFFIX_COLUMNS + field, template & SUFFIX_MASK)
    append_value(log, sizes, LENGTH_COLUMNS + field, len(prefix))
    for index in range(len(prefix)):
        append_value(log, sizes, PREFIX_COLUMNS + field, prefix[index])
