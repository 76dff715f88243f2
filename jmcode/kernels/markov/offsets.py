"""Refreshes the Jeffreys offsets of a dense table, by Monte Carlo or by Theorem 2's formula."""

from jmcode.kernels.common.interface import Int32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.vectors import store_vector
from jmcode.kernels.markov import elimination, sampling, sweeps
from jmcode.kernels.markov.lanes import splat_real
from jmcode.kernels.markov.layout import LANES, Schedule
from jmcode.kernels.markov.tables import Cursor, DenseTable, Workspace

# With this cap, rounding a row's sums to float32 leaves every probability positive.
_MAX_OFFSET = 1024.0
# A Monte Carlo mean is positive in expectation, so its lower bound only limits sampling error.
_MIN_SAMPLED_FRACTION = 1 / 16


@jit_function
def refresh_offsets(
    table: DenseTable, size: int, workspace: Workspace, schedule: Schedule, cursor: Cursor
) -> None:
    cell_count = len(table.successors)
    min_count, anchor = _read_counts(table, size, workspace)
    draws = max(4 * schedule.draws // (min(cell_count, 16) * (1 + min_count)), schedule.min_draws)
    cost = draws * cell_count * (cell_count // size + 2)
    is_within_budget = cursor.sampling_work + cost <= schedule.sampling_budget
    if len(workspace.variates) and min_count < schedule.formula_threshold and is_within_budget:
        cursor.sampling_work += cost
        sampling.sample_offsets(workspace, cursor, table.successors, size, anchor, draws)
        _clamp_offsets(workspace, _MIN_SAMPLED_FRACTION)
    else:
        for _ in range(schedule.rounds):
            _apply_formula(workspace, table.successors, size, anchor, schedule)
    _write_priors(table, size, workspace)


@jit_inline
def _read_counts(table: DenseTable, size: int, workspace: Workspace) -> tuple[int, int]:
    """Return the smallest count and the most visited state."""
    min_count, top_state = 1 << 62, 0
    for state in range(len(workspace.counts) // size):
        sums = table.counts[state * table.width :]
        for symbol in range(size):
            count = sums[symbol + 1] - sums[symbol]
            workspace.counts[state * size + symbol] = count
            min_count = min(min_count, count)
        if sums[size] > table.counts[top_state * table.width + size]:
            top_state = state
    return min_count, top_state


@jit_inline
def _apply_formula(
    workspace: Workspace, successors: Int32s, size: int, anchor: int, schedule: Schedule
) -> None:
    """Take one damped step towards the fixed point: offsets that equal g at their own estimate."""
    state_count = len(successors) // size
    is_direct = state_count <= schedule.max_direct_states
    for state in range(state_count):
        total = 0.0
        for cell in range(state * size, (state + 1) * size):
            total += workspace.counts[cell] + 0.5 + workspace.offsets[cell]
        inverse = 1.0 / total
        for cell in range(state * size, (state + 1) * size):
            estimate = (workspace.counts[cell] + 0.5 + workspace.offsets[cell]) * inverse
            if is_direct:
                store_vector(workspace.chain.transitions, cell * LANES, splat_real(estimate))
            else:
                workspace.chain.transitions[cell] = estimate
    if is_direct:
        elimination.solve_gradient(workspace.chain, successors, size, anchor, workspace.gradient)
    else:
        sweeps.iterate_gradient(
            workspace.chain, successors, size, schedule.sweeps, workspace.gradient
        )
    stride = LANES if is_direct else 1
    damping_count = schedule.stiffness * workspace.depth * ((size - 1) / 2)
    for state in range(state_count):
        total = size / 2
        for cell in range(state * size, (state + 1) * size):
            total += workspace.counts[cell]
        step_size = schedule.damping * total / (total + damping_count)
        for cell in range(state * size, (state + 1) * size):
            workspace.offsets[cell] += step_size * (
                workspace.gradient[cell * stride] - workspace.offsets[cell]
            )
    _clamp_offsets(workspace, schedule.min_count_fraction)


@jit_function
def _clamp_offsets(workspace: Workspace, min_count_fraction: float) -> None:
    """Keep every probability positive for any output of the solvers, including NaN."""
    for cell in range(len(workspace.offsets)):
        min_offset = max((min_count_fraction - 1.0) * (workspace.counts[cell] + 0.5), -_MAX_OFFSET)
        offset = workspace.offsets[cell]
        workspace.offsets[cell] = min(offset, _MAX_OFFSET) if offset > min_offset else min_offset


@jit_inline
def _write_priors(table: DenseTable, size: int, workspace: Workspace) -> None:
    for state in range(len(workspace.offsets) // size):
        total = 0.0
        for symbol in range(size):
            total += 0.5 + workspace.offsets[state * size + symbol]
            table.priors[state * table.width + symbol + 1] = total
