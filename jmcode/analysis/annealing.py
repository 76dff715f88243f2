"""The Jeffreys code length of a large model from its counts, by thermodynamic integration.

The length is Krichevsky-Trofimov's plus `log W(0) - log W(counts)`, where W is the mean of
`prod_s mu[s]^(d/2)` under the Krichevsky-Trofimov posterior. Importance sampling of W fails beyond
a few dozen states. But along a path of distributions, the derivative of the log normalizing
constant is the mean derivative of the log density. `kernels.markov.annealing` samples that on a
path that starts at a Dirichlet distribution, whose constant is known.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jmcode.analysis.model_counts import CountRows
from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.integrals import Estimate
from jmcode.codecs.markov.segments import Integers
from jmcode.kernels.common.interface import Float64s
from jmcode.kernels.markov.layout import LANES
from jmcode.kernels.markov.tables import Chain, Sampler
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

Reals = NDArray[np.float64]
Successors = NDArray[np.int32]

_SAMPLE_LOG_WEIGHTS = Kernel("markov.annealing.sample_log_weights")
# The standard error comes from this many intervals of the path.
_BATCH_COUNT = 16
# The path starts with this much more shape in each row than Krichevsky-Trofimov has. That is closer
# to its end, and makes nearly absorbing states rare.
_EXTRA_ROW_SHAPE = 0.5
# A chain has mixed when two initial distributions agree to this relative difference in every state.
_MIXING_TOLERANCE = 0.02
# The mixing time is limited to `_MAX_MIXING_WORK / cell count`, clamped to this range.
_MAX_MIXING_WORK, _MIXING_TIME_LIMITS = 1 << 24, (128, 2048)
# A tree's Dirichlet distribution is far from its Jeffreys prior, so that path needs more steps.
_MIN_TREE_PRIOR_STEPS = 64
# The minimum sweeps of a step. A small model of few symbols needs more, since one nearly absorbing
# state then changes the whole stationary distribution.
_MIN_SWEEPS = 8
_MIN_SWEEPS_BY_ALPHABET_SIZE = {2: 40, 3: 16}
_MAX_SMALL_CELLS = 1 << 13
# A tree mixes more slowly for each level by which it is deeper than a balanced tree of its size.
_SWEEPS_PER_EXTRA_LEVEL = 5
# The sequential pass has errors of about this many nats a state.
_MAX_ERROR_PER_STATE = 0.1
# The sampler's step size biases log W(0) by about this fraction, which the error includes.
_RELATIVE_BIAS = 0.02


def estimate_excess_length(contexts: ContextSet, rows: CountRows, budget: int) -> Estimate | None:
    """Return the Jeffreys code length less Krichevsky-Trofimov's, or None if it is unreliable.

    Each integral sweeps about `budget` cells, or more if its minimum number of steps needs that.
    """
    nodes, successors = _list_states(contexts)
    shapes = np.full(successors.shape, 0.5)
    states = np.repeat(np.searchsorted(nodes, rows.nodes), np.diff(rows.starts))
    shapes[states, rows.symbols] += rows.counts
    if not (mixing := _measure_mixing_time(shapes, successors)):
        return None
    mixing_time, stationary = mixing
    sweeps = max(mixing_time - contexts.depth, _compute_min_sweeps(contexts))
    posterior = _integrate_path(shapes, successors, stationary, sweeps, budget)
    prior = _integrate_prior(contexts, budget)
    forward, backward = prior - posterior
    # The first term measures independent noise, and the second a lag common to all batches.
    error = max(math.dist(forward, backward) / 2, abs(float(sum(forward - backward))) / 4)
    if not error < 1 + _MAX_ERROR_PER_STATE * contexts.state_count:
        return None
    bias = _RELATIVE_BIAS * prior.sum() / 2
    return Estimate(float(sum(forward + backward)) / 2, math.hypot(error, bias))


def _integrate_prior(contexts: ContextSet, budget: int) -> Reals:
    """Return the result of `_integrate_path` without counts.

    From order 2 on, log W(0) is proportional to the number of states, to within the sampling error.
    So a large fixed order is scaled up from a lower one.
    """
    reduced = contexts
    while not reduced.splits and reduced.depth > 2 and reduced.cell_count > _MAX_SMALL_CELLS:
        reduced = reduced._replace(depth=reduced.depth - 1)
    if reduced != contexts:
        budget = max(budget, _MIN_SWEEPS * _BATCH_COUNT * contexts.cell_count)
    successors = _list_states(reduced)[1]
    shapes, uniform = np.full(successors.shape, 0.5), np.full(len(successors), 1 / len(successors))
    sweeps, min_steps = _compute_min_sweeps(reduced), _MIN_TREE_PRIOR_STEPS * bool(reduced.splits)
    batches = _integrate_path(shapes, successors, uniform, sweeps, budget, min_steps)
    return batches * (contexts.state_count / reduced.state_count)


def _compute_min_sweeps(contexts: ContextSet) -> int:
    size, is_small = contexts.alphabet_size, contexts.cell_count <= _MAX_SMALL_CELLS
    extra_depth = contexts.depth - math.log(contexts.state_count, size)
    return max(
        _MIN_SWEEPS_BY_ALPHABET_SIZE.get(size, _MIN_SWEEPS) if is_small else _MIN_SWEEPS,
        round(_SWEEPS_PER_EXTRA_LEVEL * extra_depth),
    )


def _list_states(contexts: ContextSet) -> tuple[Integers, Successors]:
    """Return the states' nodes in ascending order, and the index of each cell's next state."""
    size = contexts.alphabet_size
    splits = np.array(contexts.splits or range((contexts.state_count - 1) // (size - 1)))
    nodes = np.setdiff1d(splits[:, None] * size + 1 + np.arange(size), splits, assume_unique=True)
    widths = size ** np.arange(contexts.depth + 2)
    first_nodes = np.cumsum(widths) - widths
    levels = np.searchsorted(first_nodes, nodes, "right") - 1
    # Extend each context by each symbol, and drop the oldest symbols until it is a state.
    targets = (nodes + widths[levels])[:, None] + widths[levels, None] * np.arange(size)
    pending = np.arange(targets.size)
    targets = targets.ravel()
    successors = np.empty(targets.size, np.int32)
    while len(pending):
        successors[pending] = found = np.searchsorted(nodes[:-1], targets)
        is_deeper = nodes[found] != targets
        pending, targets = pending[is_deeper], (targets[is_deeper] - 1) // size
    return nodes, successors.reshape(-1, size)


def _measure_mixing_time(shapes: Reals, successors: Successors) -> tuple[int, Reals] | None:
    """Return the mixing time of the posterior mean chain, and its stationary distribution."""
    transitions, state_count = shapes / shapes.sum(axis=1, keepdims=True), len(shapes)
    targets = successors.ravel().astype(np.intp)
    first: Any
    first, second = np.full(state_count, 1 / state_count), np.eye(1, state_count)[0]
    for mixing_time in range(1, np.clip(_MAX_MIXING_WORK // shapes.size, *_MIXING_TIME_LIMITS)):
        first, second = (
            np.bincount(targets, (transitions * distribution[:, None]).ravel(), state_count)
            for distribution in (first, second)
        )
        if np.all(abs(first - second) < _MIXING_TOLERANCE * first):
            return mixing_time, first
    return None


def _integrate_path(
    shapes: Reals,
    successors: Successors,
    stationary: Reals,
    sweeps: int,
    budget: int,
    min_steps: int = 0,
) -> Reals:
    """Return the batches of a forward and a backward integral, as two rows that each sum to log W.

    Here mu is scaled to mean 1. The sampler lags behind the path, which cancels in the rows' mean.
    """
    state_count, size = shapes.shape
    step_count = max(budget // (2 * sweeps * shapes.size), min_steps, _BATCH_COUNT)
    step_count -= step_count % _BATCH_COUNT
    sampler = _create_sampler(shapes, stationary)
    chain = Chain(
        sampler.transitions[: shapes.size],
        sampler.stationary[:state_count],
        allocate_zeros(Float64s, state_count),
        allocate_zeros(Float64s, state_count),
    )
    # The inverse temperature is the square of a uniform grid, since the integrand is steepest at 0.
    grid = (np.arange(step_count) + 0.5) / step_count
    path, log_weights = np.append(grid, grid[::-1]) ** 2, np.empty(2 * step_count)
    _SAMPLE_LOG_WEIGHTS(
        sampler, chain, successors.ravel(), sweeps, path, log_weights, get_progress()
    )
    log_weights += (
        _sum_log_gamma_ratios(shapes, sampler.extra_shape)
        - _sum_log_gamma_ratios(shapes.sum(axis=1), _EXTRA_ROW_SHAPE)
        + (size - 1) / 2 * state_count * math.log(state_count)
    )
    forward, backward = log_weights.reshape(2, -1)
    terms = np.stack([forward, backward[::-1]]) * 2 * grid / step_count
    return np.asarray(terms.reshape(2, _BATCH_COUNT, -1).sum(axis=2))


def _create_sampler(shapes: Reals, stationary: Reals) -> Sampler:
    """Return a sampler that holds a draw from the start of the path.

    Prior and posterior get the same random numbers, so their errors cancel where counts are few.
    """
    extra_shape, generator = _EXTRA_ROW_SHAPE / shapes.shape[1], np.random.default_rng(0)
    momenta = generator.standard_normal(shapes.size)
    variates = generator.standard_gamma(0.5 + extra_shape, shapes.size)
    variates += generator.standard_gamma(shapes.ravel() - 0.5)
    zeros = np.zeros(shapes.size)
    arrays = shapes.ravel(), variates, momenta, zeros, zeros, zeros, stationary
    return Sampler(extra_shape, *map(_pad_lanes, arrays))


def _sum_log_gamma_ratios(shapes: Reals, increment: float) -> float:
    values, repeats = np.unique(shapes, return_counts=True)
    ratios = [math.lgamma(value + increment) - math.lgamma(value) for value in values.tolist()]
    return float((repeats * ratios).sum())


def _pad_lanes(values: Reals) -> Any:
    return np.append(values, np.ones(-len(values) % LANES)).data
