"""The offsets by Monte Carlo: the posterior mean of the gradient g (equation 48).

Chains are drawn from the Krichevsky-Trofimov posterior and weighted by the product of
mu[s] ^ (d/2). Two states use the refined proposal of Section VI-B. A Dirichlet draw is a row of
Gamma variates. A cell keeps its variates until its shape changes, or until its round-robin
renewal, without which the same sampling error would accumulate while a count is constant.
"""

from jmcode.kernels.common.interface import Float64s, Int32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.vectors import Lanes, max_lanes, pack_mask, store_vector
from jmcode.kernels.markov import elimination
from jmcode.kernels.markov.lanes import (
    LOG_2,
    compute_exp,
    compute_log,
    compute_square_root,
    draw_uniforms,
    invert_lanes,
    load_reals,
    splat_real,
    sum_lanes,
)
from jmcode.kernels.markov.layout import LANES
from jmcode.kernels.markov.tables import Cursor, Workspace

# The weights are rescaled when one exceeds the reference by this many nats.
_MAX_LOG_WEIGHT = 100.0
# Until a state has been left, the refined shape of leaving it tends to 0, where the proposal
# collapses. The posterior is then nearly flat in the logarithm, which this shape still covers.
_MIN_SHAPE = 1 / 8
# It also replaces NaN, whose bits differ between CPUs.
_MIN_NORMAL = 1e-300


@jit_function
def sample_offsets(
    workspace: Workspace, cursor: Cursor, successors: Int32s, size: int, anchor: int, draws: int
) -> None:
    """Set the offsets from `draws` chains, rounded up to a multiple of LANES."""
    cell_count = len(successors)
    _renew_variates(workspace, cursor, draws)
    reference = -1e300
    total = squares = splat_real(0.0)
    for cell in range(cell_count):
        store_vector(workspace.sums, cell * LANES, total)
    for first in range(0, draws, LANES):
        _normalize_variates(workspace, size, first)
        elimination.solve_gradient(workspace.chain, successors, size, anchor, workspace.gradient)
        log_weights = _compute_log_weights(workspace, size)
        rescaling = splat_real(1.0)
        maximum = _find_max_lane(log_weights)
        if maximum > reference + _MAX_LOG_WEIGHT:
            rescaling, reference = compute_exp(splat_real(reference - maximum)), maximum
        weights = compute_exp(log_weights - reference)
        total = total * rescaling + weights
        squares = squares * rescaling * rescaling + weights * weights
        for cell in range(cell_count):
            weighted = weights * load_reals(workspace.gradient, cell * LANES)
            store_vector(
                workspace.sums,
                cell * LANES,
                load_reals(workspace.sums, cell * LANES) * rescaling + weighted,
            )
    cursor.weight_scale, cursor.weight_sum = reference, sum_lanes(total)
    cursor.weight_square_sum = sum_lanes(squares)
    for cell in range(cell_count):
        workspace.offsets[cell] = (
            sum_lanes(load_reals(workspace.sums, cell * LANES)) / cursor.weight_sum
        )


@jit_inline
def _find_max_lane(lanes: Lanes) -> float:
    maximum: float = lanes[0]
    for lane in range(1, LANES):
        maximum = lanes[lane] if lanes[lane] > maximum else maximum
    return maximum


@jit_inline
def _renew_variates(workspace: Workspace, cursor: Cursor, draws: int) -> None:
    cell_count = len(workspace.counts)
    capacity = len(workspace.variates) // cell_count
    cursor.renewed_cell = (cursor.renewed_cell + 1) % cell_count
    for cell in range(cell_count):
        shape = workspace.counts[cell] + 0.5
        if cell_count == 4 and 1 <= cell <= 2:
            shape = _compute_refined_shape(workspace.counts, cell)
        if shape != workspace.shapes[cell] or cell == cursor.renewed_cell:
            workspace.shapes[cell] = shape
            variates = workspace.variates[cell * capacity :]
            _draw_gamma_variates(variates[: draws + 2 * LANES], shape, cursor)


@jit_inline
def _compute_refined_shape(counts: Float64s, cell: int) -> float:
    """Return the proposal's shape for `cell`, a change of state (equation 60)."""
    leave_probability = (counts[cell] + 1.0) / (counts[cell] + counts[cell ^ 1] + 1.5)
    return_probability = (counts[cell ^ 3] + 1.0) / (counts[cell ^ 3] + counts[cell ^ 2] + 1.5)
    return max(
        counts[cell] + return_probability / (leave_probability + return_probability), _MIN_SHAPE
    )


@jit_function
def _draw_gamma_variates(variates: Float64s, shape: float, cursor: Cursor) -> int:
    """Fill `variates` by Cheng's rejection method. The last LANES items are padding."""
    inverse_scale = compute_square_root(2 * shape - 1) if shape > 1 else shape
    filled = 0
    while filled < len(variates) - LANES:
        uniform = draw_uniforms(cursor.random_position)
        acceptance_uniform = draw_uniforms(cursor.random_position + LANES)
        cursor.random_position += 2 * LANES
        exponent = compute_log(uniform / (splat_real(1.0) - uniform)) * (1 / inverse_scale)
        candidates = compute_exp(exponent) * shape
        acceptance_bound = exponent * (shape + inverse_scale) - candidates + (shape - 2 * LOG_2)
        accepted = pack_mask(compute_log(uniform * uniform * acceptance_uniform) < acceptance_bound)
        for lane in range(LANES):
            variates[filled] = candidates[lane]
            filled += accepted >> lane & 1
    return filled


@jit_inline
def _normalize_variates(workspace: Workspace, size: int, first: int) -> None:
    cell_count = len(workspace.counts)
    capacity = len(workspace.variates) // cell_count
    for row in range(cell_count // size):
        total = splat_real(0.0)
        for cell in range(row * size, (row + 1) * size):
            total += load_reals(workspace.variates, cell * capacity + first)
        inverse = invert_lanes(total)
        for cell in range(row * size, (row + 1) * size):
            probability = load_reals(workspace.variates, cell * capacity + first) * inverse
            store_vector(workspace.chain.transitions, cell * LANES, probability)


@jit_inline
def _compute_log_weights(workspace: Workspace, size: int) -> Lanes:
    cell_count = len(workspace.counts)
    total = splat_real(0.0)
    for state in range(cell_count // size):
        total += compute_log(
            max_lanes(load_reals(workspace.chain.stationary, state * LANES), _MIN_NORMAL)
        )
    total *= (size - 1) / 2
    for cell in range(cell_count):
        shape_excess = workspace.shapes[cell] - (workspace.counts[cell] + 0.5)
        if shape_excess != 0:
            total -= (
                compute_log(load_reals(workspace.chain.transitions, cell * LANES)) * shape_excess
            )
    return total
