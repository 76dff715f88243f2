"""The steps of the suffix sort that are the same for a text of bytes and a text of names.

The sort is SA-IS (Nong, Zhang and Chan, 2009). A suffix is S-type if it is smaller than the next
suffix, and otherwise L-type. The empty suffix is the smallest. An LMS position holds an S-type
suffix that follows an L-type one, and an LMS substring runs from one such position to the next.
"""

from typing import Any

from jmcode.kernels.common.interface import Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_trailing_zeros,
    prefetch_item,
    shift_right,
)
from jmcode.kernels.common.spans import WORD, get_item_pointer
from jmcode.kernels.common.vectors import Vector, define_operation, pack_mask

PREFETCH_DISTANCE = 64
# Removes the flags from an entry of a sorted text of names.
POSITION_MASK = (1 << 30) - 1
_LANES = 8


@define_operation(lambda text, position: Vector(text.item, _LANES))
def _load_symbols(context: Any, builder: Any, call: Any, text: Any, position: Any) -> Any:
    start = get_item_pointer(context, builder, text, position, WORD(_LANES))
    vector_type = context.get_value_type(call.return_type)
    return builder.load(builder.bitcast(start, vector_type.as_pointer()), align=1)


@jit_inline
def mark_lms_positions(text: Any, lms_bitmap: Int64s) -> None:
    """Set the bit of each LMS position in `lms_bitmap`, which has len(text) // 64 + 1 words."""
    next_types = 0
    for index in range(len(lms_bitmap) - 1, -1, -1):
        s_types, is_equal = _compare_neighbours(text, 64 * index)
        # Within a run of one symbol, a suffix has the type of the next suffix.
        s_types |= is_equal & next_types << 63
        for step in range(6):
            s_types |= is_equal & shift_right(s_types, 1 << step)
            is_equal &= shift_right(is_equal, 1 << step)
        lms_bitmap[index] = s_types & ~(s_types << 1 | 1)
        if index + 1 < len(lms_bitmap):
            lms_bitmap[index + 1] |= next_types & 1 & ~shift_right(s_types, 63)
        next_types = s_types


@jit_inline
def _compare_neighbours(text: Any, start: int) -> tuple[int, int]:
    """Return masks of the 64 symbols from `start` that are below, and equal to, the next."""
    is_less = is_equal = 0
    if start + 64 < len(text):
        for bit in range(0, 64, _LANES):
            left, right = _load_symbols(text, start + bit), _load_symbols(text, start + bit + 1)
            is_less |= pack_mask(left < right) << bit
            is_equal |= pack_mask(left == right) << bit
    else:
        for bit in range(len(text) - 1 - start):
            is_less |= (text[start + bit] < text[start + bit + 1]) << bit
            is_equal |= (text[start + bit] == text[start + bit + 1]) << bit
    return is_less, is_equal


@jit_function
def list_lms_positions(lms_bitmap: Int64s, positions: UInt32s) -> int:
    """Write the LMS positions in ascending order, and return their count."""
    count = 0
    for index in range(len(lms_bitmap)):
        bits = lms_bitmap[index]
        while bits:
            positions[count] = 64 * index + count_trailing_zeros(bits)
            count += 1
            bits &= bits - 1
    return count


@jit_inline
def name_substrings(text: Any, lms_bitmap: Int64s, suffixes: UInt32s, lms_count: int) -> int:
    """Name the sorted LMS substrings in suffixes[:lms_count] by rank, and return the name count.

    Afterwards `suffixes` starts with the bucket start of each name, and ends with the reduced
    text: the names in text order.
    """
    names = suffixes[lms_count:]
    name_count = previous = previous_length = 0
    for index in range(lms_count):
        ahead = suffixes[min(index + PREFETCH_DISTANCE, lms_count - 1)]
        prefetch_item(text, ahead)
        prefetch_item(text, ahead + _LANES - 1)
        prefetch_item(lms_bitmap, ahead >> 6)
        prefetch_item(names, ahead >> 1)
        position = suffixes[index]
        length = _measure_substring(lms_bitmap, position)
        suffixes[name_count] = index
        name_count += (length != previous_length) | _is_different(text, position, previous, length)
        names[position >> 1] = name_count - 1
        previous, previous_length = position, length
    _gather_names(lms_bitmap, names)
    return name_count


@jit_inline
def _measure_substring(lms_bitmap: Int64s, position: int) -> int:
    """Return the length of the LMS substring at `position`, or 1 for the last, which is unique."""
    index, bit = position >> 6, position & 63
    next_word = lms_bitmap[min(index + 1, len(lms_bitmap) - 1)] * (index + 1 < len(lms_bitmap))
    bits = shift_right(shift_right(lms_bitmap[index], 1), bit) | next_word << 63 - bit
    if bits:
        return count_trailing_zeros(bits) + 2
    for later in range(index + 1, len(lms_bitmap)):
        if lms_bitmap[later]:
            return 64 * later + count_trailing_zeros(lms_bitmap[later]) + 1 - position
    return 1


@jit_inline
def _is_different(text: Any, left: int, right: int, length: int) -> bool:
    """Compare the `length` symbols at `left` with those at `right`, which may pass the end."""
    while max(left, right) + _LANES <= len(text):
        mismatches = pack_mask(_load_symbols(text, left) != _load_symbols(text, right))
        if length <= _LANES or mismatches:
            return count_trailing_zeros(mismatches | 1 << _LANES) < length
        left, right, length = left + _LANES, right + _LANES, length - _LANES
    while length and right < len(text) and text[left] == text[right]:
        left, right, length = left + 1, right + 1, length - 1
    return length > 0


@jit_function
def _gather_names(lms_bitmap: Int64s, names: UInt32s) -> None:
    """Move the name of each LMS position, at half that position, to the end of `names`."""
    end = len(names)
    for index in range(len(lms_bitmap) - 1, -1, -1):
        bits = lms_bitmap[index]
        while bits:
            bit = bit_length(bits) - 1
            end -= 1
            names[end] = names[32 * index + (bit >> 1)]
            bits ^= 1 << bit


@jit_function
def look_up_entries(indices: UInt32s, entries: UInt32s) -> None:
    """Replace each of `indices`, without its flags, by that item of `entries`."""
    for index in range(len(indices)):
        ahead = indices[min(index + PREFETCH_DISTANCE, len(indices) - 1)]
        prefetch_item(entries, ahead & POSITION_MASK)
        indices[index] = entries[indices[index] & POSITION_MASK]


@jit_function
def accumulate_counts(counts: UInt32s) -> None:
    """Replace each of `counts` by the sum of those before it."""
    total = 0
    for index in range(len(counts)):
        counts[index], total = total, total + counts[index]


@jit_function
def invert_permutation(text: UInt32s, suffixes: UInt32s) -> int:
    """Sort the suffixes of a `text` whose names are all different."""
    for position in range(len(text)):
        suffixes[text[position]] = position
    return 0
