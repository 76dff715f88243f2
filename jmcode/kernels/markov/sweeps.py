"""The gradient that `elimination` defines, for one large chain, at O(L A) a sweep.

Both linear systems start from their last solutions, since the chain has barely moved.
"""

from jmcode.kernels.common.interface import Float64s, Int32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.markov.elimination import MIN_PROBABILITY
from jmcode.kernels.markov.tables import Chain

# The fraction of the old value that a sweep keeps, without which a periodic chain never converges.
_RETAINED_FRACTION = 0.125


@jit_function
def iterate_gradient(
    chain: Chain, successors: Int32s, size: int, sweeps: int, gradient: Float64s
) -> None:
    for _ in range(sweeps):
        _advance_stationary(chain, successors, size)
    for _ in range(sweeps):
        _advance_potential(chain, successors, size)
    for state in range(len(chain.stationary)):
        mean = _compute_mean_next_potential(chain, successors, size, state)
        weight = chain.stationary[state] * ((size - 1) / 2)
        for cell in range(state * size, (state + 1) * size):
            gain = chain.potential[successors[cell]] - mean
            gradient[cell] = weight * chain.transitions[cell] * gain


@jit_inline
def _advance_stationary(chain: Chain, successors: Int32s, size: int) -> None:
    stationary, updated = chain.stationary, chain.scratch
    for state in range(len(stationary)):
        updated[state] = MIN_PROBABILITY + _RETAINED_FRACTION * stationary[state]
    for state in range(len(stationary)):
        outflow = (1 - _RETAINED_FRACTION) * stationary[state]
        for cell in range(state * size, (state + 1) * size):
            updated[successors[cell]] += outflow * chain.transitions[cell]
    for state in range(len(stationary)):
        stationary[state] = updated[state]


@jit_inline
def _advance_potential(chain: Chain, successors: Int32s, size: int) -> None:
    potential, updated = chain.potential, chain.scratch
    state_count = len(potential)
    level = 0.0
    for state in range(state_count):
        source = 1.0 / chain.stationary[state] - state_count
        solved = source + _compute_mean_next_potential(chain, successors, size, state)
        updated[state] = _RETAINED_FRACTION * potential[state] + (1 - _RETAINED_FRACTION) * solved
        level += chain.stationary[state] * updated[state]
    for state in range(state_count):
        potential[state] = updated[state] - level


@jit_inline
def _compute_mean_next_potential(chain: Chain, successors: Int32s, size: int, state: int) -> float:
    mean = 0.0
    for cell in range(state * size, (state + 1) * size):
        mean += chain.transitions[cell] * chain.potential[successors[cell]]
    return mean
