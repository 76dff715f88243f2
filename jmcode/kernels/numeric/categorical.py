"""The categorical model's loop, for both directions, and the expansion of ranks to elements.

A rank is coded as hexadecimal digits. Each digit's distribution is a linear mixture of its
frequencies in hashed contexts, with weights that are learned for each level of confidence.
"""

from numba import types

from jmcode.kernels.common.interface import CANCELLED, OVERFLOW, Bytes, Float32s, Int64s, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import (
    create_coder,
    finish_coder,
    has_overflowed,
    start_coder,
)
from jmcode.kernels.common.scalars import (
    bit_length,
    hash_word,
    report_progress,
    shift_right,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Vector,
    convert_lanes,
    define_constant,
    load_vector,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.numeric.elements import load_element, store_element
from jmcode.kernels.numeric.layout import (
    CONFIDENCE_LEVELS,
    CONTEXT_DISTANCE_COUNT,
    MAX_CONTEXT_COUNT,
    MAX_DIGIT_COUNT,
    SLOT_SIZE,
    SYMBOL_COUNT,
    WEIGHT_SET_COUNT,
    CategoricalModel,
    Elements,
)
from jmcode.kernels.numeric.symbols import (
    UNIT,
    Float32x16,
    code_symbol,
    create_boundaries,
    get_lane_numbers,
)

UInt16x16 = Vector(types.uint16, SYMBOL_COUNT)

_LAST, _CHECK = SYMBOL_COUNT - 1, SYMBOL_COUNT
# A context that has this many counts, all of one digit, excludes the later contexts.
_MIN_DECISIVE_COUNT = 32
_WARM_UP_COUNT, _TRAINING_INTERVAL = 1 << 14, 8
_LEARNING_RATE = 1 / 16
_MIN_WEIGHT, _MAX_WEIGHT = 1 / (1 << 16), float(1 << 20)

_get_digits = define_constant(UInt16x16, range(SYMBOL_COUNT))
_get_ones = define_constant(UInt16x16, [1] * SYMBOL_COUNT)
_create_integers = define_local_span(Int64s, MAX_CONTEXT_COUNT)


@jit_function
def code_ranks(
    decoding: bool,
    ranks: Elements,
    start: int,
    model: CategoricalModel,
    code: Bytes,
    progress: Progress,
) -> int:
    """Code the ranks from index `start`. When encoding, return the code's length or OVERFLOW."""
    coder, boundaries, weights = create_coder(), create_boundaries(), model.weights
    hashes, slots, weight_indices = _create_integers(), _create_integers(), _create_integers()
    start_coder(decoding, coder, code)
    context_count = len(model.contexts) // (1 + CONTEXT_DISTANCE_COUNT)
    channel, rank = start % model.channel_count, 0

    for index in range(start, ranks.element_count):
        if index & 4095 == 0:
            if report_progress(progress, index, ranks.element_count):
                return CANCELLED
            if not decoding and has_overflowed(coder, code):
                return OVERFLOW
        for context in range(context_count):
            hashes[context] = _hash_context(ranks, model.contexts, context, index, channel)
        if not decoding:
            rank = load_element(ranks, index)
        is_training = index - start < _WARM_UP_COUNT or index % _TRAINING_INTERVAL == 0
        prefix, weight_set = 1, (channel & WEIGHT_SET_COUNT - 1) * MAX_DIGIT_COUNT
        for position in range(model.digit_count):
            # The mixture starts as one count for each digit.
            mixture, used_count = convert_lanes(Float32x16, get_lane_numbers()), 0
            while used_count < context_count:
                slot = _find_slot(model, hashes[used_count], prefix)
                counts, total = load_vector(UInt16x16, model.slots, slot), model.slots[slot + _LAST]
                is_mixed = pack_mask((counts != 0) & (counts != total)) != 0
                row = (weight_set + position) * MAX_CONTEXT_COUNT + used_count
                weight_index = row * CONFIDENCE_LEVELS + 2 * bit_length(total) + int(is_mixed)
                mixture += convert_lanes(Float32x16, counts) * weights[weight_index]
                slots[used_count], weight_indices[used_count] = slot, weight_index
                used_count += 1
                if not is_mixed and total >= _MIN_DECISIVE_COUNT:
                    break

            digit = rank >> 4 * (model.digit_count - 1 - position) & 15
            factor = splat_scalar(Float32x16, UNIT)[0] / mixture[_LAST]
            digit = code_symbol(decoding, coder, code, boundaries, mixture * factor, digit)
            prefix = prefix << 4 | digit
            if is_training:
                width = boundaries[SYMBOL_COUNT + digit] - boundaries[_LAST + digit]
                for context in range(used_count):
                    gradient = _compute_gradient(model, slots[context], digit, width) * factor
                    _update_weight(weights, weight_indices[context], gradient)
            for context in range(used_count):
                _count_digit(model, slots[context], digit)
        if decoding:
            store_element(ranks, index, prefix ^ 1 << 4 * model.digit_count)
        channel = channel + 1 if channel + 1 < model.channel_count else 0
    return 0 if decoding else finish_coder(coder, code)


@jit_inline
def _hash_context(ranks: Elements, contexts: Int64s, context: int, index: int, channel: int) -> int:
    fields = contexts[context * (1 + CONTEXT_DISTANCE_COUNT) :]
    hashed = hash_word(channel * MAX_CONTEXT_COUNT + context + 1)
    field = 1
    while field <= CONTEXT_DISTANCE_COUNT and 0 < fields[field] <= index:
        rank = load_element(ranks, index - fields[field]) & (1 << 8 * ranks.width) - 1
        hashed = hash_word(hashed ^ shift_right(hashed, 32) ^ rank >> fields[0])
        field += 1
    return hashed


@jit_inline
def _find_slot(model: CategoricalModel, context_hash: int, prefix: int) -> int:
    """Return the offset of the counts after the digits `prefix`, cleared if they were another's."""
    hashed = hash_word(context_hash ^ prefix)
    slot, check = shift_right(hashed, 63 - model.slot_bits) >> 1, hashed >> 24 & 0xFFFF
    slot *= SLOT_SIZE
    if model.slots[slot + _CHECK] != check:
        model.slots[slot + _CHECK] = check
        store_vector(model.slots, slot, splat_scalar(UInt16x16, 0))
    return slot


@jit_inline
def _compute_gradient(model: CategoricalModel, slot: int, digit: int, width: int) -> float:
    """Return the slope of the log of the interval `width` in the slot's scaled weight."""
    count = model.slots[slot + digit] - model.slots[slot + max(digit - 1, 0)] * int(digit > 0)
    return count / width - model.slots[slot + _LAST] * (1 / UNIT)


@jit_inline
def _update_weight(weights: Float32s, index: int, gradient: float) -> None:
    weight = float(weights[index])
    weight += weight * max(min(weight * gradient, 1.0), -1.0) * _LEARNING_RATE
    weights[index] = min(max(weight, _MIN_WEIGHT), _MAX_WEIGHT)


@jit_inline
def _count_digit(model: CategoricalModel, slot: int, digit: int) -> None:
    counts = load_vector(UInt16x16, model.slots, slot)
    if model.slots[slot + _LAST] >= model.count_limit:
        counts = counts >> 1
    store_vector(model.slots, slot, counts + select_lanes(_get_digits() >= digit, _get_ones(), 0))


@jit_function
def expand_ranks(ranks: Elements, dictionary: Elements, elements: Elements) -> int:
    """Fill `elements`. Return 1 if a rank is outside `dictionary`, and otherwise 0."""
    for index in range(ranks.element_count):
        rank = load_element(ranks, index) & (1 << 8 * ranks.width) - 1
        if rank >= dictionary.element_count:
            return 1
        store_element(elements, index, load_element(dictionary, rank))
    return 0
