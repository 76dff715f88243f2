"""The symbol loop for models too large for a refresh to be affordable, whose offsets are all 0.

A row lists the symbols that it has seen, roughly by falling count. Their intervals come first,
and those of the other symbols follow in alphabet order. A list moves to the end of the entries
whenever its length reaches a power of two, so each pair needs a capacity of four entries.
"""

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Float64s,
    Int64s,
    Progress,
    UInt32s,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import prefetch_item, report_progress
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.markov import blend
from jmcode.kernels.markov.blend import REPORT_INTERVAL, SCALE, Rates
from jmcode.kernels.markov.layout import (
    DECODE,
    ENCODE,
    ENTRY_WORDS,
    MEASURE,
    ROW_WORDS,
    SEGMENT_WORDS,
    Symbols,
)
from jmcode.kernels.markov.machine import find_next_row, start_segment
from jmcode.kernels.markov.tables import Cursor, SparseTable, StateMachine

_TOTAL, _LENGTH, _START = range(ROW_WORDS)
_COUNT, _LINK = range(ENTRY_WORDS)
_create_flags = define_local_span(Bytes, 256)
# Known symbols give the next contexts of a fixed order, whose index, row and entries are prefetched
# in three stages, this many symbols apart.
_STAGE_DISTANCE = 5
_RING_SIZE = 16
_MIN_PREFETCHED_CONTEXTS = 1 << 17
_create_ring = define_local_span(Int64s, _RING_SIZE)


@jit_function
def code_symbols(
    mode: int,
    symbols: Symbols,
    segments: Int64s,
    code: Bytes,
    predictions: Float64s,
    machine: StateMachine,
    cursor: Cursor,
    progress: Progress,
    table: SparseTable,
) -> int:
    """Do as `dense.code_symbols` does. Also return OVERFLOW when `table` is full."""
    size, decoding = machine.alphabet_size, mode == DECODE
    coder = range_coder.create_coder()
    range_coder.start_coder(decoding, coder, code)
    ring, is_large = _create_ring(), machine.context_count >= _MIN_PREFETCHED_CONTEXTS
    is_prefetching = is_large and not decoding and len(machine.is_internal) == 0
    for index in range(0, len(segments), SEGMENT_WORDS):
        start, stop, row = start_segment(machine, cursor, segments[index:])
        for position in range(start, stop + 1):
            if position - start & REPORT_INTERVAL - 1 == 0:
                if report_progress(progress, position, symbols.length + 1):
                    return CANCELLED
                if mode == ENCODE and range_coder.has_overflowed(coder, code):
                    return OVERFLOW
            if is_prefetching and position + 3 * _STAGE_DISTANCE < stop:
                _prefetch_rows(table, machine, symbols, position + 3 * _STAGE_DISTANCE, ring)
            header = table.rows[row * ROW_WORDS :]
            seen = _get_entries(table, row)
            rates = blend.compute_rates(cursor, header[_TOTAL], size / 2, size)
            if position * size < len(predictions):
                _write_prediction(rates, seen, size, predictions[position * size :])
            if position == stop:
                break
            if decoding:
                symbol, rank, count_below = _find_symbol(
                    rates, seen, size, range_coder.decode_target(coder)
                )
                blend.write_symbol(symbols, position, symbol)
            else:
                symbol, rank, count_below = _rank_symbol(seen, blend.read_symbol(symbols, position))
            count = seen[rank * ENTRY_WORDS + _COUNT] if rank < header[_LENGTH] else 0
            if mode != MEASURE:
                begin, end = (
                    _compute_boundary(rates, count_below, rank, size),
                    _compute_boundary(rates, count_below + count, rank + 1, size),
                )
                range_coder.code_interval(decoding, coder, code, begin, end)
            blend.update_posterior(cursor, rates, count, 0.5, mode == MEASURE)
            header[_TOTAL] += 1
            row = (
                _increment_entry(seen, rank)
                if count
                else _append_entry(table, machine, cursor, row, symbol)
            )
            if row == OVERFLOW:
                return OVERFLOW
        cursor.row = row
    return range_coder.finish_coder(coder, code) if mode == ENCODE else 0


@jit_inline
def _prefetch_rows(
    table: SparseTable, machine: StateMachine, symbols: Symbols, position: int, ring: Int64s
) -> None:
    """Add the context after `position` to `ring`, and advance each stage of prefetching."""
    context = ring[position - 1 & _RING_SIZE - 1] * machine.alphabet_size
    context = (context + blend.read_symbol(symbols, position)) % machine.context_count
    ring[position & _RING_SIZE - 1] = context
    prefetch_item(machine.row_numbers, context)
    row = machine.row_numbers[ring[position - _STAGE_DISTANCE & _RING_SIZE - 1]]
    prefetch_item(table.rows, row * ROW_WORDS)
    prefetch_item(machine.contexts, row)
    row = machine.row_numbers[ring[position - 2 * _STAGE_DISTANCE & _RING_SIZE - 1]]
    prefetch_item(table.entries, table.rows[row * ROW_WORDS + _START] * ENTRY_WORDS)


@jit_inline
def _get_entries(table: SparseTable, row: int) -> UInt32s:
    header = table.rows[row * ROW_WORDS :]
    start = header[_START] * ENTRY_WORDS
    return table.entries[start : start + header[_LENGTH] * ENTRY_WORDS]


@jit_inline
def _compute_boundary(rates: Rates, count: int, symbol_count: int, size: int) -> int:
    return blend.compute_boundary(rates, count, symbol_count / 2, symbol_count, size)


@jit_inline
def _rank_symbol(seen: UInt32s, symbol: int) -> tuple[int, int, int]:
    """Return `symbol`, its rank in the order of intervals, and the sum of the counts before it."""
    rank = count_below = larger_count = 0
    while rank * ENTRY_WORDS < len(seen):
        listed = seen[rank * ENTRY_WORDS + _LINK] & 0xFF
        if listed == symbol:
            return symbol, rank, count_below
        count_below += seen[rank * ENTRY_WORDS + _COUNT]
        larger_count += listed > symbol
        rank += 1
    return symbol, symbol + larger_count, count_below


@jit_inline
def _find_symbol(rates: Rates, seen: UInt32s, size: int, target: int) -> tuple[int, int, int]:
    """Return the result of `_rank_symbol` for the symbol whose interval contains `target`."""
    rank = count_below = 0
    while rank * ENTRY_WORDS < len(seen):
        count_through = count_below + seen[rank * ENTRY_WORDS + _COUNT]
        if target < _compute_boundary(rates, count_through, rank + 1, size):
            return seen[rank * ENTRY_WORDS + _LINK] & 0xFF, rank, count_below
        count_below = count_through
        rank += 1
    unseen = 0
    while target >= _compute_boundary(rates, count_below, rank + unseen + 1, size):
        unseen += 1
    return _select_unseen_symbol(seen, unseen), rank + unseen, count_below


@jit_function
def _select_unseen_symbol(seen: UInt32s, skipped: int) -> int:
    listed = _create_flags()
    for link in range(_LINK, len(seen), ENTRY_WORDS):
        listed[seen[link] & 0xFF] = 1
    symbol = 0
    while listed[symbol] or skipped:
        skipped -= 1 - listed[symbol]
        symbol += 1
    return symbol


@jit_inline
def _increment_entry(seen: UInt32s, rank: int) -> int:
    """Count entry `rank`, swap it with a rarer predecessor, and return the next row."""
    index = rank * ENTRY_WORDS
    count, link = seen[index + _COUNT] + 1, seen[index + _LINK]
    previous_index = max(index - ENTRY_WORDS, 0)
    if count > seen[previous_index + _COUNT] + 1:
        seen[index + _COUNT], seen[index + _LINK] = (
            seen[previous_index + _COUNT],
            seen[previous_index + _LINK],
        )
        seen[previous_index + _LINK] = link
        index = previous_index
    seen[index + _COUNT] = count
    return link >> 8


@jit_function
def _append_entry(
    table: SparseTable, machine: StateMachine, cursor: Cursor, row: int, symbol: int
) -> int:
    """Add an entry for `symbol` to `row`, and return the next row or OVERFLOW."""
    header = table.rows[row * ROW_WORDS :]
    length = header[_LENGTH]
    if length & (length - 1) == 0:
        seen = _get_entries(table, row)
        header[_START] = cursor.entry_count
        cursor.entry_count += max(2 * length, 1)
        if cursor.entry_count * ENTRY_WORDS > len(table.entries):
            return OVERFLOW
        for word in range(len(seen)):
            table.entries[header[_START] * ENTRY_WORDS + word] = seen[word]
    if cursor.row_count == len(machine.contexts):
        return OVERFLOW
    successor = find_next_row(machine, cursor, row, symbol)
    entry = table.entries[(header[_START] + length) * ENTRY_WORDS :]
    entry[_COUNT], entry[_LINK] = 1, successor << 8 | symbol
    header[_LENGTH] += 1
    return successor


@jit_function
def _write_prediction(rates: Rates, seen: UInt32s, size: int, row: Float64s) -> None:
    for symbol in range(size):
        row[symbol] = blend.compute_mass(rates, 0.0, 0.5, 1.0) / SCALE
    for index in range(0, len(seen), ENTRY_WORDS):
        count = float(seen[index + _COUNT])
        row[seen[index + _LINK] & 0xFF] = blend.compute_mass(rates, count, 0.5, 1.0) / SCALE
