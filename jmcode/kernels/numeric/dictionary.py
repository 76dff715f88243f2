"""Replaces elements by their ranks among the distinct values."""

from jmcode.kernels.common.interface import OVERFLOW, Bytes, Float64s, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import hash_word, multiply_high, shift_right
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.numeric import layout
from jmcode.kernels.numeric.elements import (
    estimate_log2,
    load_element,
    order_float,
    store_element,
    store_word,
)
from jmcode.kernels.numeric.layout import Elements

get_rank_width = jit_inline(layout.get_rank_width)

# At a load factor of 1/3, a longer probe sequence means that the keys collide systematically.
_MAX_PROBE_COUNT = 256

_create_offsets = define_local_span(Int64s, 257)


@jit_function
def rank_elements(
    elements: Elements,
    is_float: bool,
    table: UInt32s,
    keys: Int64s,
    counts: Int64s,
    dictionary: Elements,
    ranks: Bytes,
    entropy: Float64s,
) -> int:
    """Fill `dictionary` in ascending order, `ranks`, and `entropy[0]` with the bits at order 0.

    Return the number of distinct values, or OVERFLOW if they do not fit in `keys` or `table`.
    `table` is three times as long as `keys`, and `counts` twice as long. Both are zeroed.
    """
    key_count, width, count = 0, elements.width, elements.element_count
    number_width = get_rank_width(len(keys) - 1)
    previous = number = 0
    for index in range(count):
        key = _load_key(elements, index, is_float)
        if key != previous or index == 0:
            previous, slot = key, _find_slot(table, keys, key)
            if slot < 0:
                return OVERFLOW
            if table[slot] == 0:
                keys[key_count] = key
                key_count += 1
                table[slot] = key_count
                # At a quarter of the capacity, stop if under 1/17 of the elements were repeats.
                is_distinct = key_count == len(keys) >> 2 > 4096 and 16 * index < 17 * key_count
                if key_count == len(keys) or is_distinct:
                    return OVERFLOW
            number = table[slot] - 1
        counts[number] += 1
        store_word(ranks, index * number_width, number)
    for index in range(key_count):
        entropy[0] += counts[index] * estimate_log2(count / counts[index])
        counts[len(keys) + index] = keys[index]

    # Replace the numbers, which are in order of first occurrence, by ranks.
    sorted_keys = counts[len(keys) : len(keys) + key_count]
    _sort_keys(sorted_keys, counts)
    for rank in range(key_count):
        key = sorted_keys[rank]
        counts[table[_find_slot(table, keys, key)] - 1] = rank
        store_element(dictionary, rank, order_float(key, width) if is_float else key)
    numbers, rank_width = Elements(ranks, count, number_width, False), get_rank_width(key_count)
    for index in range(count):
        rank = counts[load_element(numbers, index) & (1 << 8 * number_width) - 1]
        ranks[index * rank_width] = rank
        if rank_width > 1:
            ranks[index * rank_width + 1] = rank >> 8
        if rank_width > 2:
            ranks[index * rank_width + 2], ranks[index * rank_width + 3] = rank >> 16, 0
    return key_count


@jit_inline
def _load_key(elements: Elements, index: int, is_float: bool) -> int:
    element = load_element(elements, index)
    return order_float(element, elements.width) if is_float else element


@jit_inline
def _find_slot(table: UInt32s, keys: Int64s, key: int) -> int:
    """Return the slot that holds the index of `key` plus one, or the empty slot for it, or -1."""
    slot = multiply_high(hash_word(hash_word(key) ^ shift_right(key, 29)), len(table))
    for _ in range(_MAX_PROBE_COUNT):
        if not table[slot] or keys[table[slot] - 1] == key:
            return slot
        slot = slot + 1 if slot + 1 < len(table) else 0
    return -1


@jit_function
def _sort_keys(keys: Int64s, scratch: Int64s) -> None:
    """Sort by radix. An even number of passes leaves the result in `keys`."""
    source, target, offsets = keys, scratch[: len(keys)], _create_offsets()
    for shift in range(0, 64, 8):
        sign = 128 if shift == 56 else 0
        for digit in range(257):
            offsets[digit] = 0
        for index in range(len(source)):
            offsets[(source[index] >> shift & 255 ^ sign) + 1] += 1
        for digit in range(256):
            offsets[digit + 1] += offsets[digit]
        for index in range(len(source)):
            digit = source[index] >> shift & 255 ^ sign
            target[offsets[digit]] = source[index]
            offsets[digit] += 1
        source, target = target, source
