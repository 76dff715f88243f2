"""Codes columns of 32-bit integers as 16-ary symbols with adaptive counts, in both directions.

A value is a magnitude and then its hexadecimal digits, each in the context of those before it.
A column may first code an index into a cache of frequent values, given the previous index.
"""

from numba import types

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import CANCELLED, Bytes, Progress, UInt16s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import TOTAL, Coder
from jmcode.kernels.common.scalars import (
    bit_length,
    count_ones,
    count_trailing_zeros,
    hash_word,
    report_progress,
    shift_right,
)
from jmcode.kernels.common.spans import copy_record, define_local_span
from jmcode.kernels.common.vectors import (
    Vector,
    convert_lanes,
    define_constant,
    load_vector,
    pack_mask,
    select_lanes,
    store_vector,
)
from jmcode.kernels.integers.layout import (
    FIXED_SLOT_COUNT,
    MAX_COLUMN_COUNT,
    MAX_DIGIT_SLOT_BITS,
    SYMBOL_COUNT,
)

# The flags of a column's mode.
_CACHED, _SKEWED = 1, 2
_MODE_COUNT = 4
_TRIAL_LENGTH, _TRIAL_SLOT_BITS = 1024, 12
# Every count has a prior of 1, so a larger increment suits a more skewed distribution.
_SKEWED_INCREMENT = 16
_MAX_TOTAL = 60_000
_CACHE_MISS = SYMBOL_COUNT - 1
_MAGNITUDE_SLOT = FIXED_SLOT_COUNT - 1
# Smaller values are their own magnitude. Otherwise it is 7 plus the digit count.
_DIRECT_VALUES = 8

_Counts, _Words = Vector(types.uint16, SYMBOL_COUNT), Vector(types.uint32, SYMBOL_COUNT)
_Boundaries = Vector(types.int32, SYMBOL_COUNT)
_get_priors = define_constant(_Counts, range(1, SYMBOL_COUNT + 1))
_create_words = define_local_span(UInt32s, SYMBOL_COUNT)


@jit_function
def code_columns(
    decoding: bool, words: UInt32s, code: Bytes, table: UInt16s, progress: Progress
) -> int:
    """Encode `words` and return the code's length or OVERFLOW, or decode them and return 0.

    `words` is a column count, each column's length, and the columns. Lengths are clamped to the
    words that remain, and any excess is one more column, so every array is valid.
    """
    coder = range_coder.create_coder()
    range_coder.start_coder(decoding, coder, code)
    _code_column(decoding, coder, code, words[:1], table, progress)
    lengths = words[1 : 1 + min(words[0], MAX_COLUMN_COUNT)]
    _code_column(decoding, coder, code, lengths, table, progress)
    start = 1 + len(lengths)
    for index in range(len(lengths) + 1):
        column = words[start : start + (lengths[index] if index < len(lengths) else len(words))]
        _code_column(decoding, coder, code, column, table, progress)
        start += len(column)
        if report_progress(progress, start, len(words)):
            return CANCELLED
    return 0 if decoding else range_coder.finish_coder(coder, code)


@jit_function
def _code_column(
    decoding: bool, coder: Coder, code: Bytes, column: UInt32s, table: UInt16s, progress: Progress
) -> None:
    if len(column) == 0:
        return
    step = TOTAL // _MODE_COUNT
    if decoding:
        mode = range_coder.decode_target(coder) // step
    else:
        mode = _select_mode(column[:_TRIAL_LENGTH], code[:0], table, progress)
    range_coder.code_interval(decoding, coder, code, mode * step, (mode + 1) * step)
    _code_values(decoding, coder, code, column, mode, MAX_DIGIT_SLOT_BITS, table, progress)


@jit_inline
def _select_mode(sample: UInt32s, no_code: Bytes, table: UInt16s, progress: Progress) -> int:
    """Return the mode with the shortest code for `sample`."""
    best_mode, min_bits = 0, 1 << 62
    for mode in range(_MODE_COUNT):
        coder = range_coder.create_coder()
        range_coder.start_coder(False, coder, no_code)
        _code_values(False, coder, no_code, sample, mode, _TRIAL_SLOT_BITS, table, progress)
        bits = 8 * coder.position - bit_length(coder.range)
        if bits < min_bits:
            best_mode, min_bits = mode, bits
    return best_mode


@jit_function
def _code_values(
    decoding: bool,
    shared_coder: Coder,
    code: Bytes,
    column: UInt32s,
    mode: int,
    max_slot_bits: int,
    table: UInt16s,
    progress: Progress,
) -> None:
    slot_bits = min(bit_length(len(column)) + 4, max_slot_bits)
    for offset in range((FIXED_SLOT_COUNT + (1 << slot_bits)) * SYMBOL_COUNT):
        table[offset] = 0
    # A local copy stays in registers.
    coder, cache, use_counts = range_coder.create_coder(), _create_words(), _create_words()
    copy_record(coder, shared_coder)
    increment = _SKEWED_INCREMENT if mode & _SKEWED else 1
    entry = _CACHE_MISS
    for index in range(len(column)):
        if progress.cancelled:
            break
        value = column[index]
        if mode & _CACHED:
            matches = pack_mask(load_vector(_Words, cache, 0) == value) | 1 << _CACHE_MISS
            symbol = count_trailing_zeros(matches)
            entry = _code_symbol(decoding, coder, code, table, entry, _SKEWED_INCREMENT, symbol)
        if entry == _CACHE_MISS:
            value = _code_digits(decoding, coder, code, table, slot_bits, increment, value)
            if mode & _CACHED:
                _insert_value(cache, use_counts, value)
        else:
            value = cache[entry]
            use_counts[entry] += 1
        if decoding:
            column[index] = value
    copy_record(shared_coder, coder)


@jit_inline
def _insert_value(cache: UInt32s, use_counts: UInt32s, value: int) -> None:
    """Replace the first entry with the lowest use count, and increment that count."""
    min_key = 1 << 62
    for entry in range(_CACHE_MISS):
        min_key = min(min_key, use_counts[entry] * SYMBOL_COUNT + entry)
    cache[min_key % SYMBOL_COUNT] = value
    use_counts[min_key % SYMBOL_COUNT] += 1


@jit_inline
def _code_digits(
    decoding: bool,
    coder: Coder,
    code: Bytes,
    table: UInt16s,
    slot_bits: int,
    increment: int,
    value: int,
) -> int:
    magnitude = value if value < _DIRECT_VALUES else _DIRECT_VALUES + (bit_length(value) - 1 >> 2)
    magnitude = _code_symbol(
        decoding, coder, code, table, _MAGNITUDE_SLOT, _SKEWED_INCREMENT, magnitude
    )
    if magnitude < _DIRECT_VALUES:
        return magnitude
    prefix = 0
    for shift in range(4 * (magnitude - _DIRECT_VALUES), -1, -4):
        hashed = hash_word(prefix << 9 | shift << 4 | magnitude)
        slot = FIXED_SLOT_COUNT + shift_right(hashed, 64 - slot_bits)
        digit = _code_symbol(decoding, coder, code, table, slot, increment, value >> shift & 15)
        prefix = prefix << 4 | digit
    return prefix


@jit_inline
def _code_symbol(
    decoding: bool,
    coder: Coder,
    code: Bytes,
    table: UInt16s,
    slot: int,
    increment: int,
    symbol: int,
) -> int:
    """Encode `symbol`, or ignore it and decode. Update the counts and return the symbol."""
    offset = slot * SYMBOL_COUNT
    counts = load_vector(_Counts, table, offset)
    total = table[offset + SYMBOL_COUNT - 1] + SYMBOL_COUNT
    scale = int((TOTAL - 1) / total)
    if decoding:
        ends = convert_lanes(_Boundaries, counts + _get_priors()) * scale
        symbol = count_ones(pack_mask(ends <= range_coder.decode_target(coder)) & 0x7FFF)
    begin = (table[offset + max(symbol - 1, 0)] + symbol) * scale * (symbol > 0)
    end = TOTAL if symbol == SYMBOL_COUNT - 1 else (table[offset + symbol] + symbol + 1) * scale
    range_coder.code_interval(decoding, coder, code, begin, end)
    counts = select_lanes(_get_priors() > symbol, counts + increment, counts)
    store_vector(table, offset, counts >> 1 if total > _MAX_TOTAL else counts)
    return symbol
