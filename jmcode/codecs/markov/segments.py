"""Splits sequences with an unknown past into initial symbols and transitions.

A symbol is initial if the symbols before it in its sequence do not determine a state, which is
when they are the context of an internal node.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.counts import SymbolSequence

Integers = NDArray[np.int64]


class Segmentation(NamedTuple):
    # A row for each sequence that reaches a state: the start and stop of its transitions, and the
    # context before them.
    segments: Integers
    # For each initial symbol, `node * alphabet_size + symbol`.
    initial_cells: Integers


def find_segments(sequence: SymbolSequence, contexts: ContextSet) -> Segmentation:
    size, ends = contexts.alphabet_size, np.asarray(sequence.ends)
    # For each sequence without a state so far: its index, position, end, context and node.
    zeros = np.zeros_like(ends)
    pending = np.stack([np.arange(len(ends)), np.append(0, ends)[:-1], ends, zeros, zeros])
    splits, complete, initial_cells = np.array(contexts.splits), [], [zeros[:0]]
    for level in range(contexts.depth):
        if contexts.splits and not (is_internal := np.isin(pending[4], splits)).all():
            complete.append(pending[:, ~is_internal])
            pending = pending.compress(is_internal, axis=1)
        if not (has_symbol := pending[1] < pending[2]).all():
            pending = pending.compress(has_symbol, axis=1)
        _, positions, _, histories, nodes = pending
        symbols = _take_symbols(sequence, positions)
        initial_cells.append(nodes * size + symbols)
        positions += 1
        histories[:] = histories * size + symbols
        nodes += (symbols + 1) * size**level
    rows = np.concatenate([*complete, pending], axis=1)
    segments = np.ascontiguousarray(rows[1:4, np.argsort(rows[0], kind="stable")].T)
    return Segmentation(segments, np.concatenate(initial_cells))


def _take_symbols(sequence: SymbolSequence, positions: Integers) -> Integers:
    data = np.asarray(sequence.data)
    if sequence.as_bits:
        return data[positions >> 3] >> (~positions & 7) & 1
    return np.asarray(sequence.get_symbols().translation)[data[positions]].astype(np.int64)
