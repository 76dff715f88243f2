"""The transition counts of one model, from the context counts."""

import math
from typing import NamedTuple

import numpy as np

from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.counts import ContextCounts
from jmcode.codecs.markov.segments import Integers
from jmcode.kernels.markov.layout import COUNT_BITS


class CountRows(NamedTuple):
    """The non-zero counts of symbols after contexts, sorted by the context's node."""

    alphabet_size: int
    nodes: Integers
    starts: Integers  # Of each node's symbols and counts, and then their end.
    symbols: Integers
    counts: Integers

    def compute_totals(self) -> Integers:
        return np.diff(np.append(0, np.cumsum(self.counts))[self.starts])

    def compute_likelihood_length(self) -> float:
        totals = np.repeat(self.compute_totals(), np.diff(self.starts))
        return float(np.sum(self.counts * np.log(totals / self.counts)))

    def compute_krichevsky_trofimov_length(self) -> float:
        rows = _sum_log_rising_factorials(self.compute_totals(), self.alphabet_size / 2)
        return rows - _sum_log_rising_factorials(self.counts, 0.5)

    def get_row(self, index: int) -> list[int]:
        cells = slice(self.starts[index], self.starts[index + 1])
        counts = np.zeros(self.alphabet_size, np.int64)
        counts[self.symbols[cells]] = self.counts[cells]
        return list(map(int, counts))


class ModelCounts(NamedTuple):
    transitions: CountRows
    # The symbols whose history is too short to determine a state, by that history.
    initial: CountRows


class _Windows(NamedTuple):
    """Distinct histories of at most `depth` symbols, the most recent highest, and next symbols."""

    depth: int
    histories: Integers
    history_lengths: Integers
    symbols: Integers
    counts: Integers


def count_models(context_counts: ContextCounts, models: list[ContextSet]) -> list[ModelCounts]:
    """Return the counts of each of `models`. Deeper ones come first, so that windows merge."""
    bits, windows = context_counts.state.symbol_bits, _unpack_windows(context_counts)
    results = {}
    for index, model in sorted(enumerate(models), key=lambda item: -item[1].depth):
        if model.depth < windows.depth:
            windows = _shorten_windows(windows, model.depth, bits)
        results[index] = _count_model(windows, model, bits)
    return [results[index] for index in range(len(models))]


def _unpack_windows(context_counts: ContextCounts) -> _Windows:
    bits, depth = context_counts.state.symbol_bits, context_counts.depth
    pairs = np.asarray(context_counts.pairs)
    histories, lengths = pairs >> COUNT_BITS + bits + 1, np.full(len(pairs), depth)
    short = np.flatnonzero(pairs >> COUNT_BITS + bits & 1)
    markers = histories[short] & -histories[short]
    histories[short] -= markers
    lengths[short] = depth - 1 - np.bitwise_count(markers - 1).astype(np.int64) // bits
    symbols = pairs >> COUNT_BITS & (1 << bits) - 1
    return _Windows(depth, histories, lengths, symbols, pairs & (1 << COUNT_BITS) - 1)


def _shorten_windows(windows: _Windows, depth: int, bits: int) -> _Windows:
    histories = windows.histories >> bits * (windows.depth - depth)
    keys = (histories << 5 | np.minimum(windows.history_lengths, depth)) << 8 | windows.symbols
    keys, counts = _merge_counts(keys, windows.counts)
    return _Windows(depth, keys >> 13, keys >> 8 & 31, keys & 0xFF, counts)


def _count_model(windows: _Windows, model: ContextSet, bits: int) -> ModelCounts:
    size, splits = model.alphabet_size, np.array(model.splits)
    nodes = np.zeros_like(windows.histories)
    is_initial = np.zeros(len(nodes), bool)
    indices = np.arange(len(nodes))
    for level in range(model.depth):
        if model.splits:
            indices = indices[np.isin(nodes[indices], splits)]
        has_symbol = windows.history_lengths[indices] > level
        is_initial[indices[~has_symbol]] = True
        indices = indices[has_symbol]
        digits = windows.histories[indices] >> bits * (windows.depth - 1 - level) & (1 << bits) - 1
        nodes[indices] = nodes[indices] * size + 1 + digits
    keys = nodes << 8 | windows.symbols
    parts = (
        _make_rows(size, keys[mask], windows.counts[mask]) for mask in (~is_initial, is_initial)
    )
    return ModelCounts(*parts)


def _make_rows(size: int, keys: Integers, counts: Integers) -> CountRows:
    keys, counts = _merge_counts(keys, counts)
    starts = _find_run_starts(keys >> 8)
    return CountRows(size, keys[starts] >> 8, np.append(starts, len(keys)), keys & 0xFF, counts)


def _merge_counts(keys: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """Return the distinct `keys` in ascending order, and the sum of `counts` for each."""
    order = np.argsort(keys, kind="stable")  # Timsort, since `keys` are nearly sorted.
    keys = keys[order]
    starts = _find_run_starts(keys)
    return keys[starts], np.add.reduceat(counts[order], starts)


def _find_run_starts(values: Integers) -> Integers:
    return np.flatnonzero(np.diff(values, prepend=-1))


def _sum_log_rising_factorials(counts: Integers, prior: float) -> float:
    values, repeats = np.unique(counts, return_counts=True)
    terms = zip(values.tolist(), repeats.tolist(), strict=True)
    return sum(
        repeat * (math.lgamma(value + prior) - math.lgamma(prior)) for value, repeat in terms
    )
