"""The stochastic complexity of a model's transitions, by the best method that its size allows."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jmcode.analysis.annealing import estimate_excess_length
from jmcode.analysis.model_counts import CountRows, ModelCounts
from jmcode.analysis.results import Method
from jmcode.codecs.markov import integrals
from jmcode.codecs.markov.contexts import decode_node, encode_context
from jmcode.codecs.markov.counts import SymbolSequence
from jmcode.codecs.markov.engine import Engine
from jmcode.codecs.markov.integrals import Estimate
from jmcode.codecs.markov.model import (
    Model,
    compute_max_offset_gain,
    compute_mixture_length,
    has_offsets,
)
from jmcode.codecs.markov.segments import find_segments
from jmcode.kernels.markov.layout import MEASURE, SAME_CONTEXT

# The code length per symbol of a shorter interval is dominated by its variance.
_MIN_INTERVAL_LENGTH = 100
# A component that is this many nats longer than the other does not change the mixture's length.
_NEGLIGIBLE_COMPONENT_GAP = 20
# Where a pass would take too long, thermodynamic integration is limited to this many cells.
_MAX_QUICK_CELLS = 1 << 14


class Complexity(NamedTuple):
    nats: float
    jeffreys_weight: float
    method: Method
    error: float | None = None
    log_constant: Estimate | None = None
    bounds: tuple[float, float] | None = None


class Effort(NamedTuple):
    allows_pass: bool
    # Importance sampling stops after this many draws times cells, or at this standard error.
    budget: int
    target_error: float
    # Each thermodynamic integral takes this many sweeps times cells.
    sweep_budget: int


class ClosedForms(NamedTuple):
    krichevsky_trofimov: float
    boundary: float


def measure_complexity(
    sequence: SymbolSequence, model: Model, rows: CountRows, closed: ClosedForms, effort: Effort
) -> Complexity:
    contexts = model.contexts
    constant = integrals.estimate_log_constant(contexts, effort.budget, effort.target_error)
    if contexts.state_count == 1:
        complexity = _blend_components(model, closed.krichevsky_trofimov, closed, "exact")
    else:
        complexity = (
            constant and _integrate_counts(model, rows, closed, constant, effort)
        ) or _measure_large_model(sequence, model, rows, closed, effort)
    return complexity._replace(log_constant=constant)


def _measure_large_model(
    sequence: SymbolSequence, model: Model, rows: CountRows, closed: ClosedForms, effort: Effort
) -> Complexity:
    """Return the complexity of a model for which importance sampling is unreliable."""
    contexts, length, jeffreys = model.contexts, sequence.length, closed.krichevsky_trofimov
    state_count, cell_count = contexts.state_count, contexts.cell_count
    if not has_offsets(model.schedule, state_count, cell_count, length):
        return _blend_components(model, jeffreys, closed, "krichevsky-trofimov")
    max_gain = compute_max_offset_gain(
        model.schedule, state_count, contexts.alphabet_size, bool(contexts.splits), length
    )
    if jeffreys - max_gain > closed.boundary - math.log(model.kappa) + _NEGLIGIBLE_COMPONENT_GAP:
        return _blend_components(model, jeffreys, closed, "exact")
    is_affordable = effort.allows_pass or cell_count <= _MAX_QUICK_CELLS
    if is_affordable and (excess := estimate_excess_length(contexts, rows, effort.sweep_budget)):
        jeffreys = max(jeffreys + excess.value, rows.compute_likelihood_length())
        complexity = _blend_components(model, jeffreys, closed, "monte-carlo")
        return complexity._replace(error=excess.error)
    if not effort.allows_pass:
        return _blend_components(model, jeffreys, closed, "krichevsky-trofimov")
    engine, segments = Engine(model, length, 0), find_segments(sequence, contexts).segments
    engine.code_symbols(MEASURE, sequence.get_symbols(), segments=segments.ravel())
    return Complexity(engine.code_length, engine.jeffreys_weight, "sequential")


def measure_profile(
    sequence: SymbolSequence, model: Model, counts: ModelCounts, interval_count: int
) -> Iterator[tuple[int, float]]:
    """Yield the end of each interval of the input, and the mixture's bits per symbol in it.

    The initial symbols share their code length equally.
    """
    length, segments = sequence.length, find_segments(sequence, model.contexts).segments
    engine = Engine(model, length, len(counts.transitions.counts) + len(segments))
    initial_count = max(int(counts.initial.counts.sum()), 1)
    nats_per_initial = counts.initial.compute_krichevsky_trofimov_length() / initial_count
    interval_count = min(interval_count, length // _MIN_INTERVAL_LENGTH + 1)
    edges = sorted({length * index // interval_count for index in range(interval_count + 1)})
    starts, stops = segments[:, 0].copy(), segments[:, 1].copy()
    for start, end in pairwise(edges):
        parts = segments[
            np.searchsorted(stops, start, "right") : np.searchsorted(starts, end)
        ].copy()
        parts[parts[:, 0] < start, 2] = SAME_CONTEXT
        parts[:, :2] = parts[:, :2].clip(start, end)
        nats = (end - start - int((parts[:, 1] - parts[:, 0]).sum())) * nats_per_initial
        nats -= engine.code_length
        engine.code_symbols(MEASURE, sequence.get_symbols(), segments=parts.ravel())
        yield end, max(nats + engine.code_length, 0) / math.log(2) / (end - start)


def _integrate_counts(
    model: Model, rows: CountRows, closed: ClosedForms, constant: Estimate, effort: Effort
) -> Complexity | None:
    size = rows.alphabet_size
    counts = {
        encode_context(decode_node(node, size), size): rows.get_row(index)
        for index, node in enumerate(rows.nodes.tolist())
    }
    integral = integrals.estimate_log_integral(
        model.contexts, counts, effort.budget, effort.target_error
    )
    if integral is None:
        return None
    jeffreys, bounds = constant.value - integral.value, None
    if size == model.contexts.state_count == 2:
        bounds = integrals.compute_two_state_bounds(*counts.get(0, (0, 0)), *counts.get(1, (0, 0)))
        jeffreys = min(max(jeffreys, bounds[0]), bounds[1])
    return _blend_components(model, jeffreys, closed, "monte-carlo")._replace(
        error=math.hypot(constant.error, integral.error), bounds=bounds
    )


def _blend_components(
    model: Model, jeffreys: float, closed: ClosedForms, method: Method
) -> Complexity:
    nats = compute_mixture_length(jeffreys, closed.boundary, model.kappa)
    return Complexity(nats, min((1 - model.kappa) * math.exp(nats - jeffreys), 1.0), method)
