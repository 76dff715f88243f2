"""The parameters that determine the mixture's probabilities."""

import math
from typing import NamedTuple

from jmcode.codecs.markov.contexts import ContextSet
from jmcode.kernels.markov.layout import Schedule

PAPER_ALPHA = 0.019
UNLIMITED = 1 << 62
MIN_ALPHA = 1e-9
# Counts are 32-bit integers.
MAX_SYMBOLS = (1 << 30) - 1
# With this many symbols for each cell, the sweeps of a refresh are a small part of the time.
_MAX_REFRESH_INTERVAL_PER_CELL = 8

# Archives name these by their index in SCHEDULES, so they never change.
_DEFAULT = Schedule(
    growth=1 / 16,
    refresh_interval_per_cell=1 / (1 << 14),
    max_corrected_cells=1 << 19,
    draws=4096,
    min_draws=128,
    max_sampled_states=16,
    max_sampled_cells=64,
    formula_threshold=8,
    sampling_budget=1 << 27,
    rounds=2,
    damping=0.75,
    stiffness=1.0,
    max_direct_states=32,
    sweeps=8,
    min_count_fraction=0.25,
)
_REFERENCE = _DEFAULT._replace(
    growth=1 / 256,
    refresh_interval_per_cell=1 / (1 << 20),
    max_corrected_cells=1 << 20,
    draws=32768,
    min_draws=1024,
    max_sampled_states=32,
    formula_threshold=100,
    sampling_budget=1 << 33,
    rounds=3,
)
SCHEDULES = {"default": _DEFAULT, "reference": _REFERENCE, "formula": _DEFAULT._replace(draws=0)}


class Model(NamedTuple):
    contexts: ContextSet
    alpha: float
    kappa: float
    schedule: Schedule


def compute_minimax_kappa(contexts: ContextSet, alpha: float, length: int) -> float:
    """Return Theorem 1's kappa_n, at 0.998 of the largest allowed exponent, and at most 1/2."""
    state_count = contexts.state_count
    exponent = 0.998 * (0.5 - alpha) / (max(contexts.depth, 1) * (2 * state_count - 1))
    return float(min((max(state_count - 1, 1) / max(length, 1)) ** exponent, 0.5))


def compute_refresh_interval(schedule: Schedule, cell_count: int) -> int:
    """Return the minimum number of symbols before and between refreshes."""
    return int(
        min(cell_count * schedule.refresh_interval_per_cell, _MAX_REFRESH_INTERVAL_PER_CELL)
        * cell_count
    )


def has_offsets(schedule: Schedule, state_count: int, cell_count: int, length: int) -> bool:
    """Return whether the Jeffreys offsets are refreshed within `length` symbols."""
    return (
        state_count > 1
        and cell_count <= schedule.max_corrected_cells
        and compute_refresh_interval(schedule, cell_count) < length
    )


def is_sampled(schedule: Schedule, contexts: ContextSet) -> bool:
    """Return whether `schedule` uses Monte Carlo for `contexts` while counts are small."""
    return (
        schedule.draws > 0
        and 1 < contexts.state_count <= min(schedule.max_sampled_states, schedule.max_direct_states)
        and contexts.cell_count <= schedule.max_sampled_cells
    )


def compute_max_offset_gain(
    schedule: Schedule, state_count: int, size: int, is_tree: bool, length: int
) -> float:
    """Return the maximum nats that the Jeffreys component can gain on Krichevsky-Trofimov.

    The gain is log W(counts) - log W(0), where W is the posterior mean of prod mu[s]^(d/2). It is
    greatest when mu is uniform: under d / 2A a state for a fixed order, and under 2 a cell for an
    unbalanced tree, whose prior mu is far from uniform.
    """
    if not has_offsets(schedule, state_count, state_count * size, length):
        return 0
    return 2 * state_count * size if is_tree else state_count * (size - 1) / (2 * size)


def compute_mixture_length(jeffreys: float, boundary: float, kappa: float) -> float:
    """Return the code length of the mixture, from those of its two components."""
    parts = [(jeffreys, 1 - kappa), (boundary, kappa)]
    costs = [nats - math.log(weight) for nats, weight in parts if weight]
    return min(costs) - math.log(sum(math.exp(min(costs) - cost) for cost in costs))


def get_schedule(precision: str) -> Schedule:
    if precision not in ("default", "reference"):
        raise ValueError(f"precision must be 'default' or 'reference', not {precision!r}")
    return SCHEDULES[precision]


def check_priors(alpha: float | None, kappa: float | None) -> None:
    if alpha is not None and not MIN_ALPHA <= alpha < 0.5:
        raise ValueError(f"alpha must be below 1/2 and at least {MIN_ALPHA}, not {alpha}")
    if kappa is not None and not 0 <= kappa <= 1:
        raise ValueError(f"kappa must be from 0 to 1, not {kappa}")


def is_dense(model: Model, length: int) -> bool:
    state_count, cell_count = model.contexts.state_count, model.contexts.cell_count
    return state_count == 1 or has_offsets(model.schedule, state_count, cell_count, length)
