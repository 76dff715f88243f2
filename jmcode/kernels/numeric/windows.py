"""Estimates what a window of bytes costs as an array of each width, byte order and alignment."""

from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_trailing_zeros,
    encode_zigzag,
    hash_word,
    load_word,
    shift_right,
    swap_bytes,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.numeric.elements import estimate_log2, wrapping_subtract
from jmcode.kernels.numeric.layout import NOT_NUMERIC, WINDOW_SIZE

# Bytes at the start of a window that are only predicted from, and at its end that are not scored.
_LEAD, _TRAIL = 96, 16
_SCORED_SIZE = WINDOW_SIZE - _LEAD - _TRAIL
# The cost of coding an element's bit length, in 1/4 bits.
_LENGTH_COST = 5
_MATCH_HASH_BITS = 9

_create_counts = define_local_span(Int64s, 1 << _MATCH_HASH_BITS)
_create_values = define_local_span(Int64s, WINDOW_SIZE)


@jit_function
def score_window(data: Bytes, start: int, costs: Int64s) -> int:
    """Set `costs` to the bits for each of HYPOTHESES, and last for a byte-oriented codec.

    `start` is a multiple of 8. Return the distance in bytes at which the window resembles itself.
    """
    window = data[start : start + WINDOW_SIZE]
    values, period = _create_values(), _find_period(window)
    hypothesis, width = 0, 1
    while width <= 8:
        lag = period
        while lag & width - 1:
            lag += period
        lag = lag // width if lag <= _LEAD else 1
        for variant in range(2 * width if width > 1 else 1):
            count = (WINDOW_SIZE - _TRAIL) // width
            for index in range(count):
                word = load_word(window, index * width + (variant & width - 1))
                word = swap_bytes(word) if variant >= width else word << 64 - 8 * width
                values[index] = word & -1 << 64 - 8 * width
            zero_bits = _count_unused_mantissa_bits(values[:count], width)
            cost = _score_lag(values[:count], width, 1, max(zero_bits, 0))
            if lag > 1:
                cost = min(cost, _score_lag(values[:count], width, lag, max(zero_bits, 0)))
            if width >= 4:
                # Floats that end in zero bytes also fit a rotated integer, so they get a discount.
                costs[hypothesis] = cost
                hypothesis += 1
                cost += -(cost >> 4) if zero_bits >= 0 else cost >> 5
            costs[hypothesis] = cost
            hypothesis += 1
        width *= 2
    costs[NOT_NUMERIC] = _estimate_byte_cost(window)
    return period


@jit_function
def _find_period(window: Bytes) -> int:
    best_period, best_score = 1, 1 << 30
    for period in range(1, _LEAD // 2 + 1):
        score = 0
        for position in range(_LEAD, _LEAD + 384):
            score += min(abs(window[position] - window[position - period]), 24)
        if 16 * score < 15 * best_score:
            best_period, best_score = period, score
    return best_period


@jit_function
def _count_unused_mantissa_bits(values: Int64s, width: int) -> int:
    """Return the trailing zeros that left-aligned `values` share, or -1 if they are not floats."""
    exponent_bits, limit = (8, 60) if width == 4 else (11, 200)
    used_bits, balance = 1 << 52, 0
    for index in range(1, len(values) if width >= 4 else 0):
        exponent = shift_right(values[index] << 1, 64 - exponent_bits) - (1 << exponent_bits - 1)
        is_moderate = abs(exponent) < limit
        used_bits |= values[index] if is_moderate else 0
        if values[index] != values[index - 1] and values[index] != 0:
            balance += 1 if is_moderate else -2
    return count_trailing_zeros(used_bits) - (64 - 8 * width) if balance > len(values) >> 4 else -1


@jit_function
def _score_lag(values: Int64s, width: int, lag: int, zero_bits: int) -> int:
    """Return the bits of the differences at `lag` of left-aligned `values`, or of magnitudes."""
    unused_bits, first = 64 - 8 * width + zero_bits, _LEAD // width
    signed_cost = magnitude_cost = change_count = 0
    for index in range(first, len(values)):
        difference = wrapping_subtract(values[index], values[index - lag])
        signed_cost += _count_bits(difference >> unused_bits)
        magnitude_cost += _count_bits(difference << 1 >> unused_bits + 1)
        change_count += int(difference != 0)
    # Records with many constant fields are tables, which the other codecs model better.
    if lag > 1 and 0 < 5 * change_count < 3 * (len(values) - first):
        return 8 * WINDOW_SIZE
    if width > 1:
        signed_cost = min(signed_cost, magnitude_cost + len(values) - first)
    return signed_cost + (change_count * _LENGTH_COST + (len(values) - first) >> 2)


@jit_inline
def _count_bits(difference: int) -> int:
    return bit_length(encode_zigzag(difference))


@jit_function
def _estimate_byte_cost(window: Bytes) -> int:
    """Return the bits at order 0, reduced by the fraction of bytes that a match would predict."""
    counts, words = _create_counts(), _create_counts()
    match_count = literal_count = 0
    for position in range(_LEAD + _SCORED_SIZE):
        word = load_word(window, position)
        slot = shift_right(hash_word(word), 64 - _MATCH_HASH_BITS)
        if position >= _LEAD:
            is_match = words[slot] == word
            match_count += int(is_match)
            literal_count += int(not is_match)
            counts[word >> 56 & 255] += int(not is_match)
        words[slot] = word
    bits = 0.4 * match_count
    for byte in range(256):
        if counts[byte]:  # The constant corrects the bias of an entropy from few samples.
            bits += counts[byte] * estimate_log2(literal_count / counts[byte]) + 0.8
    return int(bits)
