"""The Jeffreys integral from counts alone, for reports. The codec never uses this.

    I(counts) = integral of prod_s mu[s]^(d/2) prod_x eta[s,x]^(n[s,x] - 1/2)

I(0) is the constant C_J of Theorem 1, and the Jeffreys mixture is I(counts) / I(0).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.counts import SymbolSequence
from jmcode.codecs.markov.engine import Engine
from jmcode.codecs.markov.model import SCHEDULES, UNLIMITED, Model
from jmcode.kernels.markov.layout import MEASURE

# Four times Catalan's constant (Appendix D).
LOG_TWO_STATE_CONSTANT = math.log(4 * 0.915965594177219015)
MAX_STATES = 32
_BATCH_SIZE = 1024
TARGET_ERROR = 0.001
# With fewer effective draws than this, the standard error cannot be trusted either.
_MIN_EFFECTIVE_DRAWS = 400


class Estimate(NamedTuple):
    value: float
    error: float  # The standard error; 0 for a closed form.


@lru_cache
def estimate_log_constant(
    contexts: ContextSet, budget: int, target_error: float = TARGET_ERROR
) -> Estimate | None:
    if contexts.cell_count == 4 and contexts.state_count == 2:
        return Estimate(LOG_TWO_STATE_CONSTANT, 0.0)
    return estimate_log_integral(contexts, {}, budget, target_error)


def estimate_log_integral(
    contexts: ContextSet,
    counts: Mapping[int, Sequence[int]],
    budget: int,
    target_error: float = TARGET_ERROR,
) -> Estimate | None:
    """Estimate log I for `counts`, rows by context, from at most `budget` draws times cells.

    Return None if the importance weights vary too much for a reliable estimate.
    """
    size = contexts.alphabet_size
    if contexts.state_count == 1:
        return Estimate(compute_log_beta(count + 0.5 for count in counts.get(0, [0] * size)), 0.0)
    if contexts.state_count > MAX_STATES:
        return None
    engine = _create_sampler(contexts, counts)
    scale, total, squares = -math.inf, 0.0, 0.0
    for batch_count in range(1, max(budget // (_BATCH_SIZE * contexts.cell_count), 1) + 1):
        cursor = _draw_batch(engine).cursor
        new_scale = max(scale, cursor.weight_scale)
        old_factor, new_factor = (
            math.exp(scale - new_scale),
            math.exp(cursor.weight_scale - new_scale),
        )
        total = total * old_factor + cursor.weight_sum * new_factor
        squares = squares * old_factor**2 + cursor.weight_square_sum * new_factor**2
        scale, effective_draws = new_scale, total**2 / squares
        error = math.sqrt(max(1 / effective_draws - 1 / (batch_count * _BATCH_SIZE), 0))
        if error < target_error:
            break
    if not effective_draws >= _MIN_EFFECTIVE_DRAWS:
        return None
    shapes = engine.tables.workspace.shapes
    proposal = sum(
        compute_log_beta(shapes[start : start + size]) for start in range(0, len(shapes), size)
    )
    return Estimate(proposal + scale + math.log(total / (batch_count * _BATCH_SIZE)), error)


def compute_two_state_bounds(n00: int, n01: int, n10: int, n11: int) -> tuple[float, float]:
    """Return Lemma 3's bounds on the Jeffreys code length. nXY counts Y after X."""
    a, b = (n10 + 1) / (n10 + n11 + 1.5), (n01 + 1) / (n00 + n01 + 1.5)
    mu0, mu1 = a / (a + b), b / (a + b)
    common = LOG_TWO_STATE_CONSTANT + math.log(a + b)
    upper = common - compute_log_beta([n10 + 1, n11 + 0.5]) - compute_log_beta([n01 + 1, n00 + 0.5])
    lower = (
        common - compute_log_beta([n10 + mu1, n11 + 0.5]) - compute_log_beta([n01 + mu0, n00 + 0.5])
    )
    return lower - mu0 * math.log(a) - mu1 * math.log(b), upper


def compute_log_beta(shapes: Iterable[float]) -> float:
    shapes = list(shapes)
    return sum(map(math.lgamma, shapes)) - math.lgamma(sum(shapes))


def _create_sampler(contexts: ContextSet, counts: Mapping[int, Sequence[int]]) -> Engine:
    """Return an engine that holds `counts`, and whose every refresh is one batch of draws."""
    schedule = SCHEDULES["default"]._replace(
        refresh_interval_per_cell=0.0,
        draws=_BATCH_SIZE,
        min_draws=_BATCH_SIZE,
        max_sampled_states=MAX_STATES,
        max_sampled_cells=contexts.cell_count,
        formula_threshold=UNLIMITED,
        sampling_budget=UNLIMITED,
    )
    engine = _draw_batch(Engine(Model(contexts, 0.25, 0.0, schedule), 1, 0))
    table = engine.tables.table
    for row, context in enumerate(engine.machine.contexts):
        for symbol, total in enumerate(accumulate(counts.get(context, ())), 1):
            table.counts[row * table.width + symbol] = total
    return engine


def _draw_batch(engine: Engine) -> Engine:
    shapes = engine.tables.workspace.shapes.cast("B")
    shapes[:] = bytes(len(shapes))  # Invalidate the cached variates.
    engine.cursor.growth = math.inf
    engine.code_symbols(MEASURE, SymbolSequence(memoryview(b""), b"").get_symbols())
    return engine
