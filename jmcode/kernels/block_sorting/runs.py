"""Converts sorted suffixes to the runs of the Burrows-Wheeler transform, and ranks the runs."""

from numba import types

from jmcode.kernels.block_sorting.layout import Runs
from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, wrapping_multiply
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import Vector, load_vector, pack_mask, select_lanes, store_vector

_GROUP_SIZE = 64
_UInt32x8 = Vector(types.uint32, 8)
_Int8x32 = Vector(types.int8, 32)
# Ranks are stored with this bias, so that signed comparisons order them.
_BIAS = 128
_create_rank_table = define_local_span(Bytes, 256)


@jit_function
def extract_runs(runs: Runs, interval: int, cursors: Int64s) -> int:
    """Replace `runs.entries` by its runs, fill its other buffers, and return the alphabet size.

    The input is the entry of the empty suffix, and then the sorted entries. cursors[k] becomes the
    index in the transform of the suffix at k * `interval`. The transform omits the suffix at 0.
    """
    entries, shift = runs.entries, count_trailing_zeros(interval)
    # A cursor's position times `inverse` is below `limit` modulo 2^32. Few others are.
    inverse, limit = _invert_odd(interval >> shift), len(cursors) << shift
    # `index` is the index in the transform of `entries[row]`, and `previous` is the byte before.
    run_count, row, index, previous = 0, 1, 1, entries[0]
    while row < len(entries):
        end = min(row + _GROUP_SIZE, len(entries))
        if end - row == _GROUP_SIZE and entries[row - 1] & 0xFF == previous:
            changes, may_hold_cursor = _compare_group(entries, row, inverse, limit)
            if not may_hold_cursor:
                while changes:
                    offset = count_trailing_zeros(changes)
                    byte = entries[row + offset] & 0xFF
                    entries[run_count] = index + offset - 1 << 8 | previous
                    run_count, previous, changes = run_count + 1, byte, changes & changes - 1
                row, index = end, index + _GROUP_SIZE
                continue
        for entry_row in range(row, end):
            position, byte = entries[entry_row] >> 8, entries[entry_row] & 0xFF
            if position * inverse & 0xFFFFFFFF < limit and position % interval == 0:
                cursors[position // interval] = index - (position == 0)
                if position == 0:
                    continue
            entries[run_count] = index - 1 << 8 | previous
            run_count, previous, index = run_count + (byte != previous), byte, index + 1
        row = end
    entries[run_count] = index - 1 << 8 | previous
    return _rank_runs(runs, run_count + 1)


@jit_inline
def _invert_odd(value: int) -> int:
    """Return the inverse of `value` modulo 2^32, by Newton's method."""
    inverse = value
    for _ in range(4):
        inverse = wrapping_multiply(inverse, 2 - value * inverse) & 0xFFFFFFFF
    return inverse


@jit_inline
def _compare_group(entries: UInt32s, row: int, inverse: int, limit: int) -> tuple[int, bool]:
    """Return a mask of the entries that change the byte, and whether one may start a cursor."""
    changes, is_candidate = 0, 0
    for offset in range(0, _GROUP_SIZE, 8):
        current = load_vector(_UInt32x8, entries, row + offset)
        difference = current ^ load_vector(_UInt32x8, entries, row + offset - 1)
        changes |= pack_mask(difference << 24 != 0) << offset
        is_candidate |= pack_mask((current >> 8) * inverse < limit)
    return changes, is_candidate != 0


@jit_inline
def _rank_runs(runs: Runs, count: int) -> int:
    """Apply move-to-front from the last run to the first, and return the alphabet size."""
    rank_table, alphabet_size = _create_rank_table(), 0
    for byte in range(256):
        rank_table[byte] = 255 ^ _BIAS
    for run in range(count - 1, -1, -1):
        byte = runs.entries[run] & 0xFF
        if rank_table[byte] ^ _BIAS >= alphabet_size:
            rank_table[byte] = alphabet_size ^ _BIAS
            alphabet_size += 1
        biased_rank = rank_table[byte]
        runs.ranks[run] = biased_rank ^ _BIAS
        for start in range(0, 256, 32):
            ranks = load_vector(_Int8x32, rank_table, start)
            ranks_after = select_lanes(ranks < biased_rank, ranks + 1, ranks)
            store_vector(rank_table, start, select_lanes(ranks != biased_rank, ranks_after, _BIAS))
    runs.ranks[count - 1] = 1
    for byte in range(256):
        runs.alphabet[rank_table[byte] ^ _BIAS] = byte
    return alphabet_size
