"""Estimates the cost of a stream's matches, by parsing only evenly spaced sample windows.

A sample by itself would show no distant repeats. So the windows' keys go into a small table, and
one pass over the whole stream keeps the latest position of each. Such a table stays in the cache,
which makes the pass about ten times as fast as a full parse.
"""

from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    hash_word,
    multiply_high,
    select_value,
    wrapping_add,
    wrapping_multiply,
)
from jmcode.kernels.deduplication.distances import create_recent_distances, record_distance
from jmcode.kernels.deduplication.layout import WARM_UP_SIZE, WINDOW_SIZE, Estimate
from jmcode.kernels.deduplication.search import find_repeat_end

# A table entry is 32 check bits of a key's hash, above the key's latest position or 0.
_POSITION_BITS = 32
_POSITION_MASK = (1 << _POSITION_BITS) - 1
# What a match costs besides its distance.
_MATCH_BITS = 4
# What a match costs if its distance is recent, or continues an arithmetic progression.
_REGULAR_MATCH_BITS = 2


@jit_function
def parse_windows(
    data: Bytes, key_length: int, table: Int64s, literals: Bytes, estimate: Estimate
) -> int:
    """Fill `estimate` and `literals`, which has WINDOW_SIZE bytes for each window."""
    window_count = len(literals) // WINDOW_SIZE
    interval = len(data) // window_count
    for window in range(window_count):
        start = _get_window_start(window, interval)
        for position in range(start - WARM_UP_SIZE - key_length, start + WINDOW_SIZE):
            key_hash = _hash_key(data, position, key_length)
            table[multiply_high(key_hash, len(table))] = _get_check_bits(key_hash) << _POSITION_BITS
    scanned_end = 0
    for window in range(window_count):
        start = _get_window_start(window, interval)
        _record_positions(data, key_length, table, scanned_end, start - WARM_UP_SIZE - key_length)
        _parse_window(data, key_length, table, start, literals, estimate)
        scanned_end = start + WINDOW_SIZE
    return 0


@jit_inline
def _get_window_start(window: int, interval: int) -> int:
    """A hashed offset keeps the windows out of step with records of a fixed size."""
    return window * interval + interval // 4 + multiply_high(hash_word(window), interval // 2)


@jit_inline
def _parse_window(
    data: Bytes, key_length: int, table: Int64s, start: int, literals: Bytes, estimate: Estimate
) -> None:
    position, end = start - WARM_UP_SIZE - key_length, start + WINDOW_SIZE
    recent_distances, last_distance, last_delta = create_recent_distances(), 0, 0
    while position < end:
        key_hash = _hash_key(data, position, key_length)
        entry = table[multiply_high(key_hash, len(table))]
        distance, length = position - (entry & _POSITION_MASK), 0
        if distance < position:
            length = find_repeat_end(data[: end + key_length], position, distance) - position
        if length < key_length:
            length = 1
            if position >= start:
                literals[estimate.literal_count] = data[position]
                estimate.literal_count += 1
        else:
            delta = distance - last_distance
            is_regular = record_distance(recent_distances, distance) or delta == last_delta
            bits = (
                _REGULAR_MATCH_BITS if is_regular else _MATCH_BITS + bit_length(distance // length)
            )
            estimate.match_bits += bits if position >= start else 0
            last_distance, last_delta = distance, delta
        _record_positions(data, key_length, table, position, min(position + length, end))
        position += length


@jit_function
def _record_positions(data: Bytes, key_length: int, table: Int64s, start: int, end: int) -> None:
    """Store each position from `start` to `end` whose key is in `table`."""
    oldest_factor = 1
    for _ in range(key_length):
        oldest_factor = hash_word(oldest_factor)
    key_hash = _hash_key(data, start, key_length)
    for position in range(start, end):
        slot, check_bits = multiply_high(key_hash, len(table)), _get_check_bits(key_hash)
        is_present = table[slot] >> _POSITION_BITS == check_bits
        table[slot] = select_value(is_present, check_bits << _POSITION_BITS | position, table[slot])
        change = wrapping_multiply(-data[position], oldest_factor)
        key_hash = hash_word(
            wrapping_add(key_hash, wrapping_add(change, data[position + key_length]))
        )


@jit_inline
def _hash_key(data: Bytes, start: int, key_length: int) -> int:
    """Return a polynomial hash, which `_record_positions` updates byte by byte."""
    key_hash = 0
    for position in range(start, start + key_length):
        key_hash = hash_word(wrapping_add(key_hash, data[position]))
    return key_hash


@jit_inline
def _get_check_bits(key_hash: int) -> int:
    return (key_hash >> 16 & 0x7FFFFFFF) | 1
