"""The symbol loop for models small enough to keep every row, and with it the Jeffreys offsets."""

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    Progress,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import Coder
from jmcode.kernels.common.scalars import count_trailing_zeros, prefetch_item, report_progress
from jmcode.kernels.common.vectors import (
    convert_lanes,
    load_vector,
    pack_mask,
    select_lanes,
    store_vector,
)
from jmcode.kernels.markov import blend, offsets
from jmcode.kernels.markov.blend import REPORT_INTERVAL, SCALE, Rates
from jmcode.kernels.markov.lanes import INTEGERS, REALS, SINGLES, get_lane_indices, widen_lanes
from jmcode.kernels.markov.layout import (
    DECODE,
    ENCODE,
    LANES,
    MEASURE,
    SEGMENT_WORDS,
    Schedule,
    Symbols,
)
from jmcode.kernels.markov.machine import find_next_row, start_segment
from jmcode.kernels.markov.tables import Cursor, DenseTable, StateMachine, Workspace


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
    table: DenseTable,
    workspace: Workspace,
    schedule: Schedule,
    refresh_interval: int,
) -> int:
    """Encode, decode or measure the `segments` of `symbols`.

    Encoding returns the code's size or OVERFLOW. Measuring fills `predictions`, up to its capacity,
    with a distribution for each position and one for the position after the last.
    """
    size, decoding = machine.alphabet_size, mode == DECODE
    growth_threshold = schedule.growth * len(table.successors) / 4
    if table.priors[size] == 0:
        _initialize_table(table, machine, cursor, workspace, growth_threshold, refresh_interval)
    coder = range_coder.create_coder()
    range_coder.start_coder(decoding, coder, code)
    for index in range(0, len(segments), SEGMENT_WORDS):
        start, stop, row = start_segment(machine, cursor, segments[index:])
        for position in range(start, stop + 1):
            is_refresh_due = cursor.growth >= growth_threshold and cursor.refresh_countdown <= 0
            if is_refresh_due:
                offsets.refresh_offsets(table, size, workspace, schedule, cursor)
                cursor.growth, cursor.refresh_countdown = 0.0, refresh_interval
            if is_refresh_due or position - start & REPORT_INTERVAL - 1 == 0:
                if report_progress(progress, position, symbols.length + 1):
                    return CANCELLED
                if mode == ENCODE and range_coder.has_overflowed(coder, code):
                    return OVERFLOW
            prefetch_item(table.successors, row * size)
            counts, priors = table.counts[row * table.width :], table.priors[row * table.width :]
            rates = blend.compute_rates(cursor, counts[size], _get_prior_sum(priors, size), size)
            if position * size < len(predictions):
                _write_prediction(rates, counts, priors, size, predictions[position * size :])
            if position == stop:
                break
            if decoding:
                symbol = _estimate_symbol(cursor, coder, counts, priors, size)
            else:
                symbol = blend.read_symbol(symbols, position)
            if mode != MEASURE:
                symbol = _code_symbol(decoding, coder, code, rates, counts, priors, size, symbol)
            if decoding:
                blend.write_symbol(symbols, position, symbol)
            _update_counts(cursor, rates, counts[: table.width], priors, symbol, mode == MEASURE)
            row = table.successors[row * size + symbol]
        cursor.row = row
    return range_coder.finish_coder(coder, code) if mode == ENCODE else 0


@jit_inline
def _get_prior_sum(priors: Float32s, symbol_count: int) -> float:
    return priors[symbol_count] + 0.0


@jit_function
def _initialize_table(
    table: DenseTable,
    machine: StateMachine,
    cursor: Cursor,
    workspace: Workspace,
    growth_threshold: float,
    refresh_interval: int,
) -> None:
    size = machine.alphabet_size
    state_count = len(table.successors) // size
    for row in range(state_count):
        for symbol in range(size):
            table.successors[row * size + symbol] = find_next_row(machine, cursor, row, symbol)
            table.priors[row * table.width + symbol + 1] = (symbol + 1) / 2
        workspace.chain.stationary[row] = 1 / state_count
    cursor.growth, cursor.refresh_countdown = growth_threshold, refresh_interval


@jit_function
def _write_prediction(
    rates: Rates, counts: Int32s, priors: Float32s, size: int, row: Float64s
) -> None:
    for symbol in range(size):
        count = float(counts[symbol + 1] - counts[symbol])
        prior = _get_prior_sum(priors, symbol + 1) - _get_prior_sum(priors, symbol)
        row[symbol] = blend.compute_mass(rates, count, prior, 1.0) / SCALE


@jit_inline
def _estimate_symbol(
    cursor: Cursor, coder: Coder, counts: Int32s, priors: Float32s, size: int
) -> int:
    """Return the next decoded symbol, up to rounding error, without a division."""
    rates, row_mass = blend.compute_unscaled_rates(
        cursor, counts[size], _get_prior_sum(priors, size), size
    )
    first = 0
    while True:
        lane_symbols = get_lane_indices(REALS) + first
        count_sums = convert_lanes(REALS, load_vector(INTEGERS, counts, first))
        masses = blend.compute_mass(
            rates, count_sums, widen_lanes(load_vector(SINGLES, priors, first)), lane_symbols
        )
        lanes_below = count_trailing_zeros(
            ~pack_mask(masses * float(coder.range) <= row_mass * coder.low)
        )
        if first + LANES >= size or lanes_below < LANES:
            return min(first + lanes_below, size) - 1
        first += LANES


@jit_inline
def _code_symbol(
    decoding: bool,
    coder: Coder,
    code: Bytes,
    rates: Rates,
    counts: Int32s,
    priors: Float32s,
    size: int,
    symbol: int,
) -> int:
    """Code the interval of `symbol` and return it. The decoder first corrects its estimate."""
    while True:
        begin = blend.compute_boundary(
            rates, counts[symbol], _get_prior_sum(priors, symbol), symbol, size
        )
        end = blend.compute_boundary(
            rates, counts[symbol + 1], _get_prior_sum(priors, symbol + 1), symbol + 1, size
        )
        if decoding and range_coder.is_below(coder, begin):
            symbol -= 1
        elif decoding and not range_coder.is_below(coder, end):
            symbol += 1
        else:
            range_coder.code_interval(decoding, coder, code, begin, end)
            return symbol


@jit_inline
def _update_counts(
    cursor: Cursor, rates: Rates, counts: Int32s, priors: Float32s, symbol: int, is_measuring: bool
) -> None:
    count = counts[symbol + 1] - counts[symbol]
    blend.update_posterior(
        cursor,
        rates,
        count,
        _get_prior_sum(priors, symbol + 1) - _get_prior_sum(priors, symbol),
        is_measuring,
    )
    cursor.growth += 1 / (count + 1)
    cursor.refresh_countdown -= 1
    first = 0
    while first < len(counts):
        sums = load_vector(INTEGERS, counts, first)
        store_vector(
            counts, first, select_lanes(get_lane_indices(INTEGERS) > symbol - first, sums + 1, sums)
        )
        first += LANES
