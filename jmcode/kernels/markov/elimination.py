"""The gradient of Theorem 2 by direct elimination, for LANES small chains at once.

With stationary distribution mu and the solution h of (I - P) h = 1/mu - L,

    g[s,x] = (d/2) mu[s] eta[s,x] (h[next[s,x]] - sum_y eta[s,y] h[next[s,y]])

The elimination is Grassmann, Taksar and Heyman's. It never subtracts, so it stays accurate on
sticky and periodic chains. Every span here holds LANES values for each of its items.
"""

from jmcode.kernels.common.interface import Float64s, Int32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.vectors import store_vector
from jmcode.kernels.markov.lanes import invert_lanes, load_reals, splat_real
from jmcode.kernels.markov.layout import LANES
from jmcode.kernels.markov.tables import Chain

# Keeps quotients finite where probabilities have underflowed.
MIN_PROBABILITY = 1e-100


@jit_function
def solve_gradient(
    chain: Chain, successors: Int32s, size: int, anchor: int, gradient: Float64s
) -> None:
    """Fill in the chain's solutions, which are rotated to start at state `anchor`, and g.

    h is 0 at the anchor. That must be a common state, since h is huge at rare ones.
    """
    state_count = len(successors) // size
    _fill_matrix(chain, successors, size, anchor)
    _eliminate_states(chain.scratch, state_count)
    _solve_stationary(chain, state_count)
    _solve_potential(chain, state_count)
    for state in range(state_count):
        mean = splat_real(0.0)
        for cell in range(state * size, (state + 1) * size):
            potential = load_reals(
                chain.potential, _get_rotated_index(successors[cell], anchor, state_count)
            )
            mean += load_reals(chain.transitions, cell * LANES) * potential
        weight = load_reals(chain.stationary, _get_rotated_index(state, anchor, state_count)) * (
            (size - 1) / 2
        )
        for cell in range(state * size, (state + 1) * size):
            gain = (
                load_reals(
                    chain.potential, _get_rotated_index(successors[cell], anchor, state_count)
                )
                - mean
            )
            store_vector(
                gradient, cell * LANES, weight * load_reals(chain.transitions, cell * LANES) * gain
            )


@jit_inline
def _get_rotated_index(state: int, anchor: int, state_count: int) -> int:
    return (state - anchor if state >= anchor else state - anchor + state_count) * LANES


@jit_inline
def _fill_matrix(chain: Chain, successors: Int32s, size: int, anchor: int) -> None:
    state_count = len(successors) // size
    for item in range(state_count * state_count):
        store_vector(chain.scratch, item * LANES, splat_real(0.0))
    for state in range(state_count):
        row = chain.scratch[_get_rotated_index(state, anchor, state_count) * state_count :]
        for cell in range(state * size, (state + 1) * size):
            column = _get_rotated_index(successors[cell], anchor, state_count)
            store_vector(row, column, load_reals(chain.transitions, cell * LANES))


@jit_inline
def _eliminate_states(matrix: Float64s, state_count: int) -> None:
    """Leave multipliers above the diagonal, and on it the inverse of each state's outflow."""
    for last in range(state_count - 1, 0, -1):
        pivot_row = matrix[last * state_count * LANES :]
        outflow = splat_real(MIN_PROBABILITY)
        for column in range(last):
            outflow += load_reals(pivot_row, column * LANES)
        inverse = invert_lanes(outflow)
        store_vector(pivot_row, last * LANES, inverse)
        for state in range(last):
            row = matrix[state * state_count * LANES :]
            multiplier = load_reals(row, last * LANES) * inverse
            if multiplier[0] > 0.0:  # The lanes have the same zeros.
                store_vector(row, last * LANES, multiplier)
                for column in range(last):
                    index = column * LANES
                    store_vector(
                        row,
                        index,
                        load_reals(row, index) + multiplier * load_reals(pivot_row, index),
                    )


@jit_inline
def _solve_stationary(chain: Chain, state_count: int) -> None:
    total = splat_real(1.0)
    store_vector(chain.stationary, 0, total)
    for state in range(1, state_count):
        inflow = splat_real(MIN_PROBABILITY)
        for source in range(state):
            multiplier = load_reals(chain.scratch, (source * state_count + state) * LANES)
            inflow += load_reals(chain.stationary, source * LANES) * multiplier
        store_vector(chain.stationary, state * LANES, inflow)
        total += inflow
    inverse = invert_lanes(total)
    for state in range(state_count):
        store_vector(
            chain.stationary, state * LANES, load_reals(chain.stationary, state * LANES) * inverse
        )


@jit_inline
def _solve_potential(chain: Chain, state_count: int) -> None:
    for state in range(state_count - 1, 0, -1):
        row = chain.scratch[state * state_count * LANES :]
        source = invert_lanes(load_reals(chain.stationary, state * LANES)) - state_count
        for later in range(state + 1, state_count):
            source += load_reals(row, later * LANES) * load_reals(chain.potential, later * LANES)
        store_vector(chain.potential, state * LANES, source)
    store_vector(chain.potential, 0, splat_real(0.0))
    for state in range(1, state_count):
        row = chain.scratch[state * state_count * LANES :]
        total = load_reals(chain.potential, state * LANES)
        for earlier in range(1, state):
            total += load_reals(row, earlier * LANES) * load_reals(chain.potential, earlier * LANES)
        store_vector(chain.potential, state * LANES, total * load_reals(row, state * LANES))
