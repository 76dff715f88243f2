"""Removes repeated LMS substrings from a text of bytes, so that only the rest need sorting.

The filtered text is a sequence of substrings, each from one LMS position to another. The
byte 255 separates them, which keeps the type of every suffix. A cache finds most repeats; a
substring that it misses is merely sorted twice.
"""

from numba import types

from jmcode.kernels.block_sorting import lms
from jmcode.kernels.block_sorting.layout import Level
from jmcode.kernels.common.fixed_point import UInt8x16
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    count_ones,
    hash_word,
    multiply_high,
    prefetch_item,
)
from jmcode.kernels.common.vectors import (
    Vector,
    define_constant,
    load_vector,
    reinterpret_lanes,
    select_lanes,
    store_vector,
)

_SEPARATOR = 255
_KEY_LANES = 16
# A cache slot is two words: a substring padded with separators, and its number in the low bits.
_NUMBER_BITS = 24
_MAX_CACHED_LENGTH = 13
_PREFETCH_DISTANCE = 16
_Int64x2 = Vector(types.int64, 2)
_get_lane_numbers = define_constant(UInt8x16, range(_KEY_LANES))


@jit_function
def filter_substrings(text: Bytes, level: Level, cache: Int64s, filtered: Bytes) -> int:
    """Write the filtered text, and return its length, or OVERFLOW if it does not fit.

    `level.suffixes` then ends with each LMS substring's number among those of the filtered text.
    """
    lms.mark_lms_positions(text, level.lms_bitmap)
    lms_count = 0
    for index in range(len(level.lms_bitmap)):
        lms_count += count_ones(level.lms_bitmap[index])
    if lms_count < 2:
        return OVERFLOW
    level.reduction.lms_count = lms_count
    numbers = level.suffixes[len(text) - lms_count :]
    lms.list_lms_positions(level.lms_bitmap, numbers)
    # The last LMS position of the filtered text, its number, and its position in `text`.
    end = end_number = copied_end = -1
    for index in range(lms_count):
        if index + _PREFETCH_DISTANCE + _KEY_LANES < lms_count:
            prefetch_item(cache, _find_slot(text, numbers, index + _PREFETCH_DISTANCE, cache)[0])
        start = numbers[index]
        is_adjacent = start == copied_end
        number = end_number + 1 - is_adjacent
        if index + _KEY_LANES < lms_count and numbers[index + 1] - start < _MAX_CACHED_LENGTH:
            slot, first, second = _find_slot(text, numbers, index, cache)
            if cache[slot] ^ first | (cache[slot + 1] ^ second) >> _NUMBER_BITS == 0:
                numbers[index] = cache[slot + 1] ^ second
                continue
            cache[slot], cache[slot + 1] = first, second | number
        target = end + 2 - 2 * is_adjacent
        copied_end = numbers[index + 1] if index + 1 < lms_count else len(text) - 1
        filtered[end + 1], end = _SEPARATOR, target + copied_end - start
        if end + _KEY_LANES >= len(filtered):
            return OVERFLOW
        _copy_bytes(text[start:], filtered[target:], copied_end + 1 - start)
        numbers[index], end_number = number, number + 1
    return end + 1


@jit_inline
def _find_slot(text: Bytes, positions: UInt32s, index: int, cache: Int64s) -> tuple[int, int, int]:
    """Return the slot for the substring at positions[index], and the two words of its key."""
    symbols = load_vector(UInt8x16, text, positions[index])
    is_inside = _get_lane_numbers() <= positions[index + 1] - positions[index]
    words = reinterpret_lanes(_Int64x2, select_lanes(is_inside, symbols, _SEPARATOR))
    slot = 2 * multiply_high(hash_word(hash_word(words[0]) ^ words[1]), len(cache) >> 1)
    return slot, words[0], words[1] << _NUMBER_BITS


@jit_inline
def _copy_bytes(source: Bytes, target: Bytes, length: int) -> None:
    """Copy `length` bytes, and up to _KEY_LANES - 1 more."""
    if length <= _KEY_LANES <= len(source):
        store_vector(target, 0, load_vector(UInt8x16, source, 0))
    else:
        for index in range(length):
            target[index] = source[index]


@jit_function
def assign_names(numbers: UInt32s, names: UInt32s, bucket_starts: UInt32s) -> int:
    """Replace each of `numbers` by that item of `names`, and fill the zeroed `bucket_starts`."""
    for index in range(len(numbers)):
        prefetch_item(names, numbers[min(index + lms.PREFETCH_DISTANCE, len(numbers) - 1)])
        numbers[index] = name = names[numbers[index]]
        bucket_starts[name] += 1
    lms.accumulate_counts(bucket_starts)
    return 0
