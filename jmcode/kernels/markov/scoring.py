"""Closed-form Dirichlet code lengths of every order, and of a tree, from sorted pairs.

One walk visits every context that occurs, children before parents, and keeps a row of counts for
each level. A row with counts n[x] and total n costs, in nats,

    log Gamma(n + A alpha) - log Gamma(A alpha) - sum_x (log Gamma(n[x] + alpha) - log Gamma(alpha))

Symbols whose whole history is an internal node's context form that node's initial row, which is
coded with alpha = 1/2 in every lane.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Float64s, Int32s, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import Lanes, pack_mask, select_lanes, store_vector
from jmcode.kernels.markov.lanes import (
    LOG_2,
    compute_log,
    compute_log_gamma,
    load_reals,
    splat_real,
)
from jmcode.kernels.markov.layout import (
    COUNT_BITS,
    COVERING_ORDER,
    LANES,
    MAX_DEPTH,
    TABULATED_COUNTS,
    CountingState,
    Scores,
)

# The initial row of a node on level k is stored as level `depth + 1 + k`.
_LEVEL_COUNT = 2 * MAX_DEPTH + 2

# A row takes A items, and A to the power of the depth is at most 2 ^ MAX_DEPTH.
_create_rows = define_local_span(Int32s, 7 * 256)
_create_levels = define_local_span(Int64s, _LEVEL_COUNT)
_create_level_lanes = define_local_span(Float64s, _LEVEL_COUNT * LANES)
_create_lookup = define_local_span(Float64s, (TABULATED_COUNTS + 2) * LANES)


class _Path(NamedTuple):
    """The open node at each level."""

    size: int
    nodes: Int64s
    counts: Int32s
    seen_symbols: Int32s  # The symbols whose count is not 0.
    lengths: Int64s
    subtree_costs: Float64s  # Summed over the children closed so far.
    subtree_splits: Float64s


@jit_function
def score_contexts(pairs: Int64s, state: CountingState, is_internal: Bytes, scores: Scores) -> int:
    """Score the tree that `is_internal` gives, down to the counted depth.

    If that is empty, prune a tree, list its splits and return their number.
    """
    size, depth, bits = state.alphabet_size, state.depth, state.symbol_bits
    path = _Path(
        size,
        _create_levels(),
        _create_rows(),
        _create_rows(),
        _create_levels(),
        _create_level_lanes(),
        _create_level_lanes(),
    )
    by_cell, by_row = _create_lookup(), _create_lookup()
    _tabulate_log_gamma(by_cell, load_reals(scores.alphas, 0))
    _tabulate_log_gamma(by_row, load_reals(scores.alphas, 0) * size)
    initial_by_cell, initial_by_row = _create_lookup(), _create_lookup()
    _tabulate_log_gamma(initial_by_cell, splat_real(0.5))
    _tabulate_log_gamma(initial_by_row, splat_real(0.5 * size))
    context_shift = COUNT_BITS + bits + state.flag_bits
    open_level = split_count = 0
    splits_before = _create_levels()
    state.covering_nats = 0.0
    for index in range(len(pairs)):
        context, field = pairs[index] >> context_shift, pairs[index] >> COUNT_BITS
        for level in range(open_level, depth):
            digit = context >> bits * (depth - 1 - level) & (1 << bits) - 1
            path.nodes[level + 1] = path.nodes[level] * size + 1 + digit
            splits_before[level + 1] = split_count
        is_initial = field >> bits & state.flag_bits
        level = 2 * depth - count_trailing_zeros(context) // bits if is_initial else depth
        _add_count(path, level, field & (1 << bits) - 1, pairs[index] & (1 << COUNT_BITS) - 1)
        is_last = index + 1 == len(pairs)
        difference = 0 if is_last else context ^ pairs[index + 1] >> context_shift
        open_level = depth
        while difference or (is_last and open_level >= 0):
            if path.lengths[depth + 1 + open_level]:
                _close_initial_row(path, open_level, depth, initial_by_cell, initial_by_row, scores)
            if open_level == COVERING_ORDER:
                state.covering_nats += _compute_likelihood_length(path, open_level)
            scores.pairs_by_order[open_level] += path.lengths[open_level]
            cost = _close_row(path, open_level, open_level - 1, by_cell, by_row)
            _add_lanes(scores.by_order, open_level, cost)
            lanes = _close_node(path, open_level, depth, cost, is_internal, scores)
            if lanes:
                scores.splits[split_count] = path.nodes[open_level] << LANES | lanes
                split_count = min(split_count + 1, len(scores.splits) - 1)
            else:
                split_count = splits_before[open_level]
            difference >>= bits
            open_level -= 1
    return split_count


@jit_function
def _tabulate_log_gamma(lookup: Float64s, prior: Lanes) -> None:
    """Store log Gamma(n + prior) - log Gamma(prior) for small n, log Gamma(prior) and `prior`."""
    total = splat_real(0.0)
    for count in range(TABULATED_COUNTS):
        store_vector(lookup, count * LANES, total)
        total += compute_log(prior + count)
    store_vector(
        lookup, TABULATED_COUNTS * LANES, compute_log_gamma(prior + TABULATED_COUNTS) - total
    )
    store_vector(lookup, (TABULATED_COUNTS + 1) * LANES, prior)


@jit_inline
def _compute_log_rising_factorial(lookup: Float64s, count: int) -> Lanes:
    if count < TABULATED_COUNTS:
        return load_reals(lookup, count * LANES)
    prior = load_reals(lookup, (TABULATED_COUNTS + 1) * LANES)
    return compute_log_gamma(prior + count) - load_reals(lookup, TABULATED_COUNTS * LANES)


@jit_inline
def _add_count(path: _Path, level: int, symbol: int, count: int) -> None:
    row = level * path.size
    if path.counts[row + symbol] == 0:
        path.seen_symbols[row + path.lengths[level]] = symbol
        path.lengths[level] += 1
    path.counts[row + symbol] += count


@jit_function
def _compute_likelihood_length(path: _Path, level: int) -> float:
    row, total, nats = level * path.size, 0, 0.0
    for index in range(row, row + path.lengths[level]):
        count = path.counts[row + path.seen_symbols[index]]
        total += count
        if count > 1:
            nats -= count * compute_log(splat_real(float(count)))[0]
    nats += total * compute_log(splat_real(float(total)))[0]
    return nats


@jit_inline
def _add_lanes(sums: Float64s, level: int, lanes: Lanes) -> None:
    store_vector(sums, level * LANES, load_reals(sums, level * LANES) + lanes)


@jit_function
def _close_initial_row(
    path: _Path, level: int, depth: int, by_cell: Float64s, by_row: Float64s, scores: Scores
) -> None:
    """Charge the initial row on `level` to its node's subtree, and to every deeper order."""
    cost = _close_row(path, depth + 1 + level, level, by_cell, by_row)
    _add_lanes(path.subtree_costs, level, cost)
    for order in range(level + 1, depth + 1):
        _add_lanes(scores.by_order, order, cost)


@jit_inline
def _close_row(
    path: _Path, level: int, parent_level: int, by_cell: Float64s, by_row: Float64s
) -> Lanes:
    """Move the counts of `level` to `parent_level`, unless that is -1, and return their cost."""
    row, total, cost = level * path.size, 0, splat_real(0.0)
    for index in range(row, row + path.lengths[level]):
        symbol = path.seen_symbols[index]
        count = path.counts[row + symbol]
        path.counts[row + symbol] = 0
        total += count
        cost -= _compute_log_rising_factorial(by_cell, count)
        if parent_level >= 0:
            _add_count(path, parent_level, symbol, count)
    cost += _compute_log_rising_factorial(by_row, total)
    path.lengths[level] = 0
    return cost


@jit_inline
def _close_node(
    path: _Path, level: int, depth: int, cost: Lanes, is_internal: Bytes, scores: Scores
) -> int:
    """Make the node a leaf or keep its children. Return the lanes in which pruning keeps them."""
    offset, node = level * LANES, path.nodes[level]
    split_cost = load_reals(path.subtree_costs, offset)
    if len(is_internal):
        is_split = level < depth and node < len(is_internal) and is_internal[node] != 0
        kept = splat_real(1.0 if is_split else 0.0) > 0.0
    else:
        description = path.size * LOG_2 if level < scores.described_depth else 0.0
        split_cost += load_reals(scores.penalties, 0) + description
        kept = (split_cost if level < depth else cost) < cost
    cost = select_lanes(kept, split_cost, cost)
    splits = select_lanes(kept, load_reals(path.subtree_splits, offset) + 1.0, 0.0)
    store_vector(path.subtree_costs, offset, splat_real(0.0))
    store_vector(path.subtree_splits, offset, splat_real(0.0))
    if level:
        _add_lanes(path.subtree_costs, level - 1, cost)
        _add_lanes(path.subtree_splits, level - 1, splits)
    else:
        store_vector(scores.tree, 0, cost)
        store_vector(scores.tree, LANES, splits)
    return 0 if len(is_internal) else pack_mask(kept)
