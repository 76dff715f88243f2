"""Measurements from which the encoder chooses steps and neighbours."""

from jmcode.kernels.common.interface import Bytes, Float64s, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    encode_zigzag,
    hash_word,
    load_word,
    multiply_high,
    shift_right,
)
from jmcode.kernels.numeric.elements import (
    decode_magnitude,
    extend_sign,
    load_element,
    order_float,
    round_to_integer,
    wrapping_subtract,
)
from jmcode.kernels.numeric.layout import CHUNK_BITS, Elements, FloatFormat

_STEP_SAMPLE_STRIDE = 23
_STEP_TOLERANCE = 0.1
_FIRST_ROUND_ANCHORS = 16
_RECURRENCE_SAMPLING_BITS = 6
# A tuple recurs by chance if its elements differ from each other by fewer bits than this.
_MIN_TUPLE_BITS = 28
# One in _LONG_TUPLE_INTERVAL of the others is extended to this size, and stands for them all.
_LONG_TUPLE_SIZE, _LONG_TUPLE_INTERVAL = 192, 8


@jit_function
def match_step(
    elements: Elements, form: FloatFormat, fill_value: int, step: float, chunk_steps: Float64s
) -> int:
    """Raise to `step` the entry of each chunk that is mostly multiples of it. Return their count.

    With `step` 0, instead set each entry that is 0 to minus the largest magnitude in its chunk.
    """
    match_count = 0
    infinity = decode_magnitude(-1 << form.precision + form.zero_bits - 1, form)
    for chunk in range(len(chunk_steps)):
        if chunk_steps[chunk] > 0 and chunk_steps[chunk] >= step:
            continue
        index, end = chunk << CHUNK_BITS, min(chunk + 1 << CHUNK_BITS, elements.element_count)
        balance, largest = 0, 0.0
        while index < end and balance > -16:
            element = load_element(elements, index)
            magnitude = decode_magnitude(element, form)
            index += _STEP_SAMPLE_STRIDE if step else 1
            if element == fill_value or not 0 < magnitude < infinity:
                continue
            largest = max(largest, magnitude)
            if step:
                level = round_to_integer(min(magnitude / step, 1e18))
                is_multiple = level > 0 and abs(magnitude / step - level) < _STEP_TOLERANCE
                balance += 1 if is_multiple else -4
        # A step below the spacing of the floats would leave levels unused.
        if not step:
            chunk_steps[chunk] = -largest
        elif balance >= 0 and largest < step * (1 << form.precision):
            chunk_steps[chunk] = step
            match_count += int(largest > 0)
    return match_count


@jit_function
def score_distances(
    elements: Elements,
    is_float: bool,
    lag: int,
    distances: Int64s,
    scores: Int64s,
    min_survivors: int,
    max_anchors: int,
) -> int:
    """Add to `scores` the bits by which elements differ from those at each of `distances`.

    With a `lag`, also compare gradients over it. While more than `min_survivors` remain, rounds
    of doubling length drop the worse distances. Return the survivors' count; they are at the front.
    """
    first = distances[len(distances) - 1] + lag + 1
    count, round_end = len(distances), _FIRST_ROUND_ANCHORS
    anchor_count = attempt = 0
    while anchor_count < max_anchors and attempt < 16 * max_anchors:
        attempt += 1
        index = first + multiply_high(hash_word(attempt), elements.element_count - first)
        if load_element(elements, index) == load_element(elements, index - max(lag, 1)):
            continue
        value = _load_ordered(elements, is_float, index)
        earlier = _load_ordered(elements, is_float, index - lag)
        for choice in range(count):
            source = index - distances[choice]
            difference = wrapping_subtract(value, _load_ordered(elements, is_float, source))
            scores[choice] += _count_bits(difference, elements.width)
            if lag:
                other = wrapping_subtract(earlier, _load_ordered(elements, is_float, source - lag))
                scores[choice] += _count_bits(wrapping_subtract(difference, other), elements.width)
        anchor_count += 1
        if anchor_count == round_end:
            round_end *= 2
            count = _drop_distances(distances, scores, count) if count > min_survivors else count
            count = _drop_distances(distances, scores, count) if count > min_survivors else count
    return count


@jit_inline
def _load_ordered(elements: Elements, is_float: bool, index: int) -> int:
    element = load_element(elements, index)
    return order_float(element, elements.width) if is_float else element


@jit_inline
def _count_bits(difference: int, width: int) -> int:
    difference = extend_sign(difference, width)
    return bit_length(encode_zigzag(difference))


@jit_function
def _drop_distances(distances: Int64s, scores: Int64s, count: int) -> int:
    """Keep the distances whose score is at most the mean, or the first half if all are equal."""
    total = kept = 0
    for choice in range(count):
        total += scores[choice]
    for choice in range(count):
        if scores[choice] * count <= total:
            distances[kept], scores[kept] = distances[choice], scores[choice]
            kept += 1
    return kept if kept < count else count + 1 >> 1


@jit_function
def measure_recurrence(data: Bytes, width: int, table: UInt32s) -> int:
    """Return the fraction, in 1/1000, of the information in element tuples that occurred before.

    A tuple has 12 bytes, or 24 for 8-byte elements. Its hash decides whether it is sampled.
    """
    span, total, recurring = 24 if width == 8 else 12, 1, 0
    position, min_bits = 0, min(_MIN_TUPLE_BITS, 96 // width)
    while position + span <= len(data):
        hashed = hash_word(load_word(data, position) ^ load_word(data, position + span - 8) << 1)
        if shift_right(hashed, 64 - _RECURRENCE_SAMPLING_BITS) == 1:
            bits = _count_changed_bits(data[position : position + span], width)
            total += bits
            if bits >= min_bits:
                recurring += bits * _swap_tuple(data[position : position + span], table)
            elif bits and hashed >> 32 & _LONG_TUPLE_INTERVAL - 1 == 0:
                long_tuple = data[position : position + _LONG_TUPLE_SIZE]
                if _count_changed_bits(long_tuple, width) >= min_bits:
                    recurring += _LONG_TUPLE_INTERVAL * bits * _swap_tuple(long_tuple, table)
        position += width
    return min(1000 * recurring // total, 1000)


@jit_inline
def _swap_tuple(elements: Bytes, table: UInt32s) -> bool:
    """Insert the hash of `elements`, and return whether it was present."""
    hashed = 0
    for offset in range(0, len(elements) - 7, 4):
        hashed = hash_word(hashed ^ shift_right(hashed, 32) ^ load_word(elements, offset))
    slot, check = multiply_high(hashed, len(table)), hashed >> 8 & 0xFFFFFFFF
    is_present = table[slot] == check
    table[slot] = check
    return is_present


@jit_inline
def _count_changed_bits(data: Bytes, width: int) -> int:
    bits, position = 0, width
    while position < len(data):
        bits += bit_length(abs(data[position] - data[position - width]))
        position += 1
    return bits
