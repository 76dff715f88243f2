"""Compares the fixed orders and a learned tree by their posterior probabilities."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jmcode.analysis.complexity import ClosedForms, Effort, measure_complexity, measure_profile
from jmcode.analysis.model_counts import CountRows, ModelCounts, count_models
from jmcode.analysis.reading import ReadOptions, SymbolKind, read_input
from jmcode.analysis.results import Analysis, Candidate, Context, TrainingData
from jmcode.analysis.states import Reading
from jmcode.analysis.tables import Column
from jmcode.analysis.tokens import LineMode
from jmcode.codecs.markov.contexts import ContextSet, compute_max_order, decode_node
from jmcode.codecs.markov.counts import ContextCounts, SymbolSequence, count_contexts
from jmcode.codecs.markov.integrals import TARGET_ERROR, Estimate
from jmcode.codecs.markov.interrupts import call_interruptibly
from jmcode.codecs.markov.model import (
    PAPER_ALPHA,
    SCHEDULES,
    Model,
    check_priors,
    compute_max_offset_gain,
    compute_minimax_kappa,
)
from jmcode.codecs.markov.pruning import compute_description_length, learn_tree
from jmcode.kernels.markov.layout import LANES

# Without `max_order`, the list ends this many orders above the best one.
_EXTRA_ORDER_COUNT = 3
# If passes for all the models cover at most this many symbols, each model gets one.
_MAX_TOTAL_PASS_LENGTH = 1 << 26
# A model this many nats behind has a negligible posterior, and gets a larger Monte Carlo error.
_NEGLIGIBLE_GAP = 5
_FULL_EFFORT = Effort(
    allows_pass=True, budget=1 << 22, target_error=TARGET_ERROR, sweep_budget=1 << 25
)
_REDUCED_EFFORT = Effort(
    allows_pass=False, budget=1 << 21, target_error=0.005, sweep_budget=1 << 22
)
# Theorem 1 is asymptotic. Its bound is given from this many transitions per cell and sequence.
_MIN_TRANSITIONS_PER_CELL = 10
_INITIAL_CONTEXT = (
    "The past of each sequence is unknown. Symbols that precede its first complete context are "
    "not counted as transitions, but every code length includes them."
)


class _Entry(NamedTuple):
    model: Model
    closed: ClosedForms  # Including the initial symbols.
    description: float

    @property
    def approximate_total(self) -> float:
        return min(self.closed) + self.description


def analyze(
    data: Any,
    symbols: SymbolKind = "auto",
    *,
    max_order: int | None = None,
    alpha: float = PAPER_ALPHA,
    max_contexts: int | None = 32,
    segments: int = 0,
    column: Column | None = None,
    group: Column | None = None,
    delimiter: str | None = None,
    lines: LineMode | None = None,
    header: bool | None = None,
) -> Analysis:
    """Find the Markov model that describes `data` best.

    `data` is the bytes or text of a file, a sequence of states, or a list of such sequences.
    `column`, `group`, `delimiter`, `lines` and `header` say how to read a file, as the command's
    options do. `max_contexts` limits the winner's listed contexts; None lists all that occur. With
    `segments`, the result's `profile` has the bits per symbol in up to that many intervals.
    """
    check_priors(alpha, None)
    counts = {"max_order": max_order, "max_contexts": max_contexts, "segments": segments}
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int | np.integer) and count >= 0):
            raise ValueError(f"{name} must be an integer, 0 or more, not {count!r}")
    options = ReadOptions(symbols, column, group, delimiter, lines, header)
    return call_interruptibly(
        lambda: _analyze_reading(
            read_input(data, options), max_order, alpha, max_contexts, segments
        )
    )


def _analyze_reading(
    reading: Reading, max_order: int | None, alpha: float, max_contexts: int | None, segments: int
) -> Analysis:
    sequence = reading.sequence
    if not reading.labels:
        sequence = sequence._replace(alphabet=b"\0")
    # No sequence has a transition from a longer context.
    max_depth = int(np.diff(sequence.ends, prepend=0).max(initial=1)) - 1
    max_depth = max_depth if len(sequence.alphabet) > 1 else 0
    depth = (
        None
        if max_order is None
        else min(int(max_order), compute_max_order(len(sequence.alphabet)))
    )
    context_counts = count_contexts(sequence, depth if sequence.length else 0, max_depth)
    entries = _list_entries(context_counts, alpha, list_all=max_order is not None)
    model_counts = count_models(context_counts, [entry.model.contexts for entry in entries])
    candidates = _measure_candidates(sequence, entries, model_counts)
    best = min(range(len(entries)), key=lambda index: candidates[index].gap)
    winner, model, counts = candidates[best], entries[best].model, model_counts[best]
    transition_count = max(int(counts.transitions.counts.sum()), 1)
    needs_depth = max_order is not None or winner.order == context_counts.depth
    is_depth_limited = needs_depth and context_counts.depth not in (max_order, max_depth)
    return Analysis(
        length=sequence.length,
        sequence_count=len(sequence.ends) if sequence.length else 0,
        alphabet=reading.labels,
        read_as=reading.read_as,
        initial_context=_INITIAL_CONTEXT,
        alpha=alpha,
        candidates=tuple(candidates),
        winner=winner,
        contexts=_list_contexts(counts.transitions, reading.labels, max_contexts),
        visited_contexts=len(counts.transitions.nodes),
        entropy_rate=counts.transitions.compute_likelihood_length() / transition_count,
        profile=tuple(measure_profile(sequence, model, counts, segments) if segments else ()),
        notes=reading.notes + _make_notes(context_counts, is_depth_limited),
        training_data=TrainingData(
            model.contexts,
            np.asarray(sequence.data),
            sequence.alphabet,
            sequence.as_bits,
            sequence.ends,
        ),
    )


def _list_entries(context_counts: ContextCounts, alpha: float, list_all: bool) -> list[_Entry]:
    """Return the orders to list, and the learned tree unless it is a fixed order."""
    sequence, alphas = context_counts.sequence, (0.5,) + (alpha,) * (LANES - 1)

    def make_entry(contexts: ContextSet, nats: Sequence[float]) -> _Entry:
        kappa = compute_minimax_kappa(contexts, alpha, sequence.length)
        model = Model(contexts, alpha, kappa, SCHEDULES["default"])
        description = compute_description_length(contexts, describes_last_level=True)
        return _Entry(model, ClosedForms(*nats[:2]), description)

    lengths = context_counts.compute_lengths(alphas, describes_last_level=True)
    entries = [
        make_entry(ContextSet(len(sequence.alphabet), order), nats)
        for order, nats in enumerate(lengths.by_order)
    ]
    if not list_all:
        best = min(entries, key=lambda entry: entry.approximate_total)
        del entries[best.model.contexts.depth + _EXTRA_ORDER_COUNT + 1 :]
    best_lane = int(lengths.tree[1] < lengths.tree[0])
    if lengths.tree_splits[best_lane] > 1:
        tree = learn_tree(context_counts, alphas[best_lane], describes_last_level=True)
        if tree.splits:
            entries.append(make_entry(tree, context_counts.compute_lengths(alphas, tree).tree))
    return entries


def _measure_candidates(
    sequence: SymbolSequence, entries: list[_Entry], model_counts: list[ModelCounts]
) -> list[Candidate]:
    """Measure in order of approximate length, with less effort for a model that cannot win."""
    measured, min_total = {}, math.inf
    allow_all_passes = sequence.length * len(entries) <= _MAX_TOTAL_PASS_LENGTH
    for index, entry in sorted(enumerate(entries), key=lambda item: item[1].approximate_total):
        schedule, contexts = entry.model.schedule, entry.model.contexts
        size, is_tree = contexts.alphabet_size, bool(contexts.splits)
        gain = compute_max_offset_gain(
            schedule, contexts.state_count, size, is_tree, sequence.length
        )
        min_gap = entry.approximate_total - gain - min_total
        effort = _FULL_EFFORT
        if min_gap >= _NEGLIGIBLE_GAP:
            effort = _REDUCED_EFFORT._replace(allows_pass=allow_all_passes)
        measured[index] = _measure_candidate(sequence, entry, model_counts[index], effort)
        min_total = min(min_total, measured[index].gap)
    candidates = [measured[index] for index in range(len(entries))]
    gaps = [candidate.gap - min_total for candidate in candidates]
    total_weight = sum(math.exp(-gap) for gap in gaps)
    return [
        replace(candidate, gap=gap, posterior=math.exp(-gap) / total_weight)
        for candidate, gap in zip(candidates, gaps, strict=True)
    ]


def _measure_candidate(
    sequence: SymbolSequence, entry: _Entry, counts: ModelCounts, effort: Effort
) -> Candidate:
    """Return a candidate whose gap is still measured from 0, and which has no posterior yet."""
    contexts, rows = entry.model.contexts, counts.transitions
    initial_length = counts.initial.compute_krichevsky_trofimov_length()
    closed = ClosedForms(*(nats - initial_length for nats in entry.closed))
    complexity = measure_complexity(sequence, entry.model, rows, closed, effort)
    nats = max(complexity.nats, 0.0) + initial_length
    likelihood = rows.compute_likelihood_length() + initial_length
    parameters, bounds = contexts.cell_count - contexts.state_count, complexity.bounds
    bound = _compute_minimax_regret(contexts, rows, len(sequence.ends), complexity.log_constant)
    return Candidate(
        name=f"tree, depth {contexts.depth}" if contexts.splits else contexts.describe(),
        is_tree=bool(contexts.splits),
        order=contexts.depth,
        states=contexts.state_count,
        parameters=parameters,
        initial_length=initial_length,
        maximum_likelihood=likelihood,
        stochastic_complexity=nats,
        regret=nats - likelihood,
        description=entry.description,
        gap=nats + entry.description,
        posterior=math.nan,
        jeffreys_weight=complexity.jeffreys_weight,
        method=complexity.method,
        approximate=complexity.method != "exact",
        standard_error=complexity.error,
        minimax_regret=bound.value if bound else None,
        minimax_regret_error=bound.error if bound else None,
        jeffreys_bounds=bounds and (bounds[0] + initial_length, bounds[1] + initial_length),
        krichevsky_trofimov=max(entry.closed.krichevsky_trofimov, 0.0),
        aic=2 * likelihood + 2 * parameters,
        bic=2 * likelihood + parameters * math.log(max(sequence.length, 1)),
    )


def _compute_minimax_regret(
    contexts: ContextSet, rows: CountRows, sequence_count: int, log_constant: Estimate | None
) -> Estimate | None:
    parameters, count = contexts.cell_count - contexts.state_count, int(rows.counts.sum())
    min_count = _MIN_TRANSITIONS_PER_CELL * contexts.cell_count * sequence_count
    if log_constant is None or not parameters or count < max(min_count, 1):
        return None
    regret = parameters / 2 * math.log(count / (2 * math.pi)) + log_constant.value
    return Estimate(regret, log_constant.error) if regret > 0 else None


def _list_contexts(
    rows: CountRows, labels: Sequence[str], max_count: int | None
) -> tuple[Context, ...]:
    totals, contexts = rows.compute_totals(), []
    transition_count = int(totals.sum())
    for index in np.argsort(-totals, kind="stable")[:max_count]:
        symbols = decode_node(int(rows.nodes[index]), rows.alphabet_size)
        counts, total = rows.get_row(index), int(totals[index])
        contexts.append(
            Context(
                symbols=tuple(labels[symbol] for symbol in symbols),
                counts=tuple(counts),
                transitions=tuple(count / total for count in counts),
                stationary=total / transition_count,
            )
        )
    return tuple(contexts)


def _make_notes(context_counts: ContextCounts, is_depth_limited: bool) -> tuple[str, ...]:
    sequence, depth = context_counts.sequence, context_counts.depth
    if not sequence.length:
        return ("The input has no symbols, so every code length is 0.",)
    if len(sequence.alphabet) == 1:
        return ("Only one symbol occurs, so there is nothing to predict.",)
    if not is_depth_limited:
        return ()
    if context_counts.abandoned_depth:
        return (f"Contexts longer than {depth} symbols were not tried; --max-order asks for them.",)
    return (f"Contexts longer than {depth} symbols are past the size limit.",)
