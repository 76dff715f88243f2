"""Finds repeats, by indexing only content-defined anchor positions."""

from jmcode.kernels.common import position_table
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    hash_word,
    load_word,
    shift_right,
    wrapping_add,
)
from jmcode.kernels.deduplication.layout import MATCH_FIELDS, Index, Matches
from jmcode.kernels.detection.layout import CHUNK_SIZE

# Periodic data may have no anchor, so the gap between anchors is limited to this many mean gaps.
_MAX_GAP_RATIO = 8
_MAX_PERIOD = 64


@jit_function
def find_matches(data: Bytes, min_length: int, index: Index, result: Matches) -> int:
    """Fill `result` with the repeats of `min_length` bytes or more, and return their count."""
    match_count = covered_end = 0
    position = find_anchor(data, index, 1)
    while position < get_search_end(data, index):
        start, end, distance = find_repeat(data, index, position, covered_end)
        if end - start >= index.key_length:
            result.repeated_sizes[bit_length(end - start)] += end - start
            covered_end = end
        if end - start >= min_length:
            match = result.matches[MATCH_FIELDS * match_count :]
            match[0], match[1], match[2] = start, end - start, distance
            match_count += 1
        elif end - start >= index.key_length:
            result.short_repeat_flags[position // CHUNK_SIZE] = 1
            result.short_repeat_flags[(position - distance) // CHUNK_SIZE] = 1
        position = find_anchor(data, index, max(end, position + 1))
    return match_count


@jit_inline
def get_search_end(data: Bytes, index: Index) -> int:
    """Return the position from which a key is too close to the end of `data` to be hashed."""
    return len(data) - max(index.key_length, 8)


@jit_inline
def find_anchor(data: Bytes, index: Index, position: int) -> int:
    """Return the first anchor from `position` on, or at least `get_search_end`."""
    stop = min(position + (_MAX_GAP_RATIO << index.anchor_bits) - 1, get_search_end(data, index))
    mask = ~shift_right(-1, index.anchor_bits)
    while position < stop and _hash_key_ends(data, index, position) & mask:
        position += 1
    return position


@jit_inline
def find_repeat(data: Bytes, index: Index, position: int, min_start: int) -> tuple[int, int, int]:
    """Insert the anchor at `position`. Return the start, end and distance of a repeat around it."""
    key_hash = hash_key(data, index, position)
    distance = position - position_table.swap_position(index.anchors, key_hash, position)
    if not 0 < distance < position:  # A parser that steps back meets its own later anchors.
        return position, position, 0
    end = find_repeat_end(data, position, distance)
    if end - position >= distance:
        distance = _find_min_period(data, position, distance)
    start = position
    while start > max(min_start, distance) and data[start - 1] == data[start - 1 - distance]:
        start -= 1
    return start, end, distance


@jit_inline
def hash_key(data: Bytes, index: Index, position: int) -> int:
    key_hash = _hash_key_ends(data, index, position)
    for offset in range(0, index.key_length - 8, 8):
        key_hash = hash_word(
            wrapping_add(shift_right(key_hash, 11), load_word(data, position + offset))
        )
    # The upper bits of an anchor's first hash are all zeros.
    return hash_word(shift_right(key_hash, 11))


@jit_inline
def _hash_key_ends(data: Bytes, index: Index, position: int) -> int:
    """Hash the first and last eight bytes of a key. One word has too few values in 0/1 data."""
    first = load_word(data, position) << 8 * max(8 - index.key_length, 0)
    last = load_word(data, position + max(index.key_length - 8, 0))
    return hash_word(first ^ (shift_right(last, 3) if index.key_length > 8 else 0))


@jit_inline
def find_repeat_end(data: Bytes, end: int, distance: int) -> int:
    while end + 8 <= len(data) and load_word(data, end) == load_word(data, end - distance):
        end += 8
    while end < len(data) and data[end] == data[end - distance]:
        end += 1
    return end


@jit_inline
def _find_min_period(data: Bytes, start: int, period: int) -> int:
    """Anchors may be many periods apart. A match at the minimum period can start earlier."""
    end = start + period
    for divisor in range(1, min(period, _MAX_PERIOD)):
        if period % divisor == 0 and find_repeat_end(data[:end], start, divisor) == end:
            return divisor
    return period
