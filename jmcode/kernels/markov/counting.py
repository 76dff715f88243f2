"""Counts each pair of a context and the symbol after it, in one pass.

A window packs the last `depth + 1` symbols, the newest highest, below the flag of a short history.
Windows are counted in a hash table until that is half full. The caller then resumes with a larger
table or a smaller depth.
"""

from jmcode.kernels.common.interface import CANCELLED, Bytes, Int32s, Int64s, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    hash_word,
    load_word,
    prefetch_item,
    report_progress,
    shift_right,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.markov.layout import COUNT_BITS, MAX_BIT_DEPTH, RADIX_BITS, CountingState

_CHUNK_SIZE = 1 << 20
# The slots of this many windows are prefetched.
_BATCH_SIZE = 64
_COUNT_MASK = (1 << COUNT_BITS) - 1
_create_batch = define_local_span(Int64s, _BATCH_SIZE)
_create_buckets = define_local_span(Int32s, (1 << RADIX_BITS) + 1)


@jit_function
def mark_values(data: Bytes, present: Bytes) -> None:
    aligned_size = len(data) & -8
    for position in range(0, aligned_size, 8):
        word = load_word(data, position)
        for shift in range(0, 64, 8):
            present[word >> shift & 0xFF] = 1
    for position in range(aligned_size, len(data)):
        present[data[position]] = 1


@jit_function
def count_bytes(
    data: Bytes,
    ranks: Bytes,
    ends: Int64s,
    state: CountingState,
    table: Int64s,
    pairs: Int64s,
    progress: Progress,
) -> int:
    """Add to the earlier `pairs`, from `state.position` on, until `pairs` would overflow.

    The sequences in `data` stop at `ends`. `table` is empty, a power of two long, and twice as long
    as `pairs`.
    """
    bits, position = state.symbol_bits, state.position
    newest_shift, shift = bits * state.depth, 65 - bit_length(len(table))
    is_direct = 1 << newest_shift + bits + state.flag_bits <= len(pairs)
    free_slots = len(pairs) - _reinsert_pairs(state, table, pairs, shift, is_direct)
    batch = _create_batch()
    while position < len(data) and (is_direct or free_slots > 0):
        if report_progress(progress, 0, 1):
            return CANCELLED
        while ends[state.sequence_index] <= position:
            state.sequence_index += 1
        start = ends[state.sequence_index - 1] if state.sequence_index else 0
        stop = min(position + _CHUNK_SIZE, ends[state.sequence_index])
        window, flag = state.flag_bits << newest_shift, 0
        for past_position in range(max(position - state.depth, start), position):
            window = window >> bits | ranks[data[past_position]] << newest_shift
        if position < start + state.depth:
            stop, flag = min(stop, start + state.depth), state.flag_bits << newest_shift + bits
        while is_direct and position < stop:
            window = window >> bits | ranks[data[position]] << newest_shift
            _add_direct_window(table, window | flag, 1)
            position += 1
        while free_slots > 0 and position < stop:
            length = min(_BATCH_SIZE, free_slots, stop - position)
            for index in range(length):
                window = window >> bits | ranks[data[position + index]] << newest_shift
                batch[index] = window | flag
                prefetch_item(table, _hash_to_slot(window | flag, shift))
            for index in range(length):
                slot = _hash_to_slot(batch[index], shift)
                free_slots -= _add_window(table, slot, batch[index], 1)
            position += length
    state.position = position
    return 0


@jit_inline
def _add_direct_window(table: Int64s, window: int, count: int) -> None:
    table[window] = (table[window] | window << COUNT_BITS) + count


@jit_inline
def _hash_to_slot(window: int, shift: int) -> int:
    return shift_right(hash_word(window), shift)


@jit_inline
def _add_window(table: Int64s, slot: int, window: int, count: int) -> bool:
    """Add `count` to `window`, probing linearly from `slot`. Return whether it is new."""
    while True:
        entry = table[slot]
        if entry - 1 >> COUNT_BITS == window:  # Never in an empty slot, even for window 0.
            table[slot] = entry + count
            return False
        if entry == 0:
            table[slot] = window << COUNT_BITS | count
            return True
        slot = slot + 1 & len(table) - 1


@jit_inline
def _reinsert_pairs(
    state: CountingState, table: Int64s, pairs: Int64s, shift: int, is_direct: bool
) -> int:
    """Insert `pairs` as windows of `state.depth`, and return the number of distinct windows."""
    distinct_count = 0
    for index in range(state.pair_count):
        prefetch_item(
            table,
            _hash_to_slot(
                _get_window(state, pairs[min(index + _BATCH_SIZE, len(pairs) - 1)]), shift
            ),
        )
        window = _get_window(state, pairs[index])
        slot = window if is_direct else _hash_to_slot(window, shift)
        distinct_count += _add_window(table, slot, window, pairs[index] & _COUNT_MASK)
    return distinct_count


@jit_inline
def _get_window(state: CountingState, pair: int) -> int:
    """Return the window of `pair`, without the context digits beyond `state.depth`."""
    bits, field_bits = state.symbol_bits, state.symbol_bits + state.flag_bits
    context, dropped_bits = pair >> COUNT_BITS + field_bits, bits * (state.pair_depth - state.depth)
    # A short history that loses its marker is complete at the new depth.
    kept_bits = bits if context & (1 << dropped_bits) - 1 else field_bits
    field = pair >> COUNT_BITS & (1 << kept_bits) - 1
    return field << bits * state.depth | context >> dropped_bits


@jit_function
def count_bits(
    data: Bytes, reversed_bytes: Bytes, state: CountingState, table: Int64s, nibbles: Bytes
) -> None:
    """Count bits in `table`, through `nibbles` unless that is empty. It is faster on long data.

    `reversed_bytes` maps a byte to its bit reversal. `nibbles` has 8-bit counters, for locality.
    """
    depth, start = state.depth, min(MAX_BIT_DEPTH // 8 * state.flag_bits, len(data))
    window = 1 << depth
    for position in range(8 * start):
        window = window >> 1 | (data[position >> 3] >> (~position & 7) & 1) << depth
        _add_direct_window(table, window | (2 << depth if position < depth else 0), 1)
    window = 0
    for position in range(start):
        window = window >> 8 | reversed_bytes[data[position]] << depth
    for position in range(start, len(data)):
        window = window >> 8 | reversed_bytes[data[position]] << depth
        _add_nibble(table, nibbles, window & (16 << depth) - 1, depth)
        _add_nibble(table, nibbles, window >> 4, depth)
    for window in range(len(nibbles)):
        if nibbles[window]:
            _add_bit_windows(table, window, depth, nibbles[window])
    state.position = len(data)


@jit_inline
def _add_nibble(table: Int64s, nibbles: Bytes, wide_window: int, depth: int) -> None:
    if len(nibbles):
        nibbles[wide_window] += 1
        if nibbles[wide_window] == 0:
            _add_bit_windows(table, wide_window, depth, 256)
    else:
        _add_bit_windows(table, wide_window, depth, 1)


@jit_inline
def _add_bit_windows(table: Int64s, wide_window: int, depth: int, count: int) -> None:
    for shift in range(4):
        _add_direct_window(table, wide_window >> shift & (2 << depth) - 1, count)


@jit_function
def collect_pairs(state: CountingState, table: Int64s, pairs: Int64s) -> None:
    """Move the windows of `table` to `pairs`, which clears `table`."""
    pair_count, bits = 0, state.symbol_bits
    for slot in range(len(table)):
        if pair_count < len(pairs):
            pairs[pair_count] = table[slot]
        pair_count += table[slot] != 0
        table[slot] = 0
    context_bits = bits * state.depth
    for index in range(pair_count):
        window = pairs[index] >> COUNT_BITS
        pair = (window & (1 << context_bits) - 1) << bits + state.flag_bits | window >> context_bits
        pairs[index] += pair - window << COUNT_BITS
    state.pair_count, state.pair_depth = pair_count, state.depth


@jit_function
def sort_by_context(state: CountingState, table: Int64s, pairs: Int64s) -> None:
    """Radix-sort `pairs`. The cleared `table` is scratch space, and is cleared again."""
    lowest = COUNT_BITS + state.symbol_bits + state.flag_bits
    source, target = pairs[: state.pair_count], table[: state.pair_count]
    for shift in range(lowest, lowest + state.symbol_bits * state.depth, RADIX_BITS):
        _sort_by_digit(source, target, shift)
        source, target = target, source
    for index in range(len(source)):
        pairs[index] = source[index]
        table[index] = 0


@jit_function
def _sort_by_digit(source: Int64s, target: Int64s, shift: int) -> None:
    starts = _create_buckets()
    mask = (1 << RADIX_BITS) - 1
    for index in range(len(source)):
        starts[(source[index] >> shift & mask) + 1] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for index in range(len(source)):
        bucket = source[index] >> shift & mask
        target[starts[bucket]] = source[index]
        starts[bucket] += 1
