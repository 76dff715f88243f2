"""The state behind `JeffreysMixture`: an engine, and the position in the current sequence."""

import math
from array import array
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jmcode.codecs.markov import snapshots
from jmcode.codecs.markov.contexts import encode_context, encode_node, is_internal_context
from jmcode.codecs.markov.counts import SymbolSequence
from jmcode.codecs.markov.engine import Engine
from jmcode.codecs.markov.model import Model
from jmcode.codecs.markov.segments import Integers, find_segments
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.markov.layout import (
    DECODE,
    ENCODE,
    MEASURE,
    SAME_CONTEXT,
    SEGMENT_WORDS,
    Symbols,
)
from jmcode.runtime.buffers import allocate_zeros

SymbolArray = NDArray[np.uint8]

_IDENTITY = memoryview(bytes(range(256)))
_NO_SYMBOLS = np.empty(0, np.uint8)
# The range coder spends at most this many bytes on a symbol, and on its last word.
_MAX_SYMBOL_BYTES = 4
_SAMPLE_CHUNK_LENGTH = 1 << 18
# A fork is copy-on-write if the tables have this size, and it adds at most this many symbols.
_MIN_SNAPSHOT_SIZE = 1 << 20
_MAX_SNAPSHOT_LENGTH = 1 << 16


class Predictor:
    """Every method but `predict_symbol` and `fork` advances it past the symbols that it codes.

    Each sequence starts after the symbols `initial_context`. If those determine no state, its
    initial symbols are coded by a Krichevsky-Trofimov estimator for each history.
    """

    def __init__(self, model: Model, initial_context: tuple[int, ...], max_length: int) -> None:
        self._model, self._initial_context, self._max_length = model, initial_context, max_length
        self._size = model.contexts.alphabet_size
        self._max_pairs = self.symbol_count = 0
        self._engine: Engine | None = None
        self._snapshot: snapshots.Snapshot | None = None
        # By `node * alphabet_size + symbol`. Forks share the first, which is never modified.
        self._fitted_initial_counts: Counter[int] = Counter()
        self._observed_initial_counts: Counter[int] = Counter()
        self._initial_nats = 0.0
        self.start_sequence()

    def start_sequence(self) -> None:
        # The symbols of the current sequence, until the engine has entered their state.
        self._history: tuple[int, ...] | None = self._initial_context
        self._next_distribution: NDArray[np.float64] | None = None

    def fit_sequences(self, symbols: SymbolArray, ends: Integers) -> None:
        """Observe the separate, non-empty sequences that end at `ends` in `symbols`."""
        contexts, starts = self._model.contexts, np.append(0, ends[:-1])
        if is_internal_context(contexts, self._initial_context):
            sequence = SymbolSequence(symbols.data, bytes(range(self._size)), ends=ends)
            segments, initial_cells = find_segments(sequence, contexts)
            cells, counts = np.unique(initial_cells, return_counts=True)
            new_counts = Counter(dict(zip(cells.tolist(), counts.tolist(), strict=True)))
            self._fitted_initial_counts = self._fitted_initial_counts + new_counts
        else:
            context = encode_context(self._initial_context, self._size)
            segments = np.column_stack([starts, ends, np.full_like(ends, context)])
        self._run_engine(MEASURE, symbols, segments.ravel())
        is_complete = len(segments) and segments[-1, 1] == len(symbols)
        self._history = None if is_complete else tuple(symbols[starts[-1] :].tolist())

    def predict_symbol(self) -> NDArray[np.float64]:
        if self._next_distribution is None:
            rows = np.empty((1, self._size))
            self.observe_symbols(_NO_SYMBOLS, rows)
            self._next_distribution = rows[0]
        return self._next_distribution.copy()

    def observe_symbol(self, symbol: int) -> None:
        rows = np.empty((2, self._size))
        self.observe_symbols(np.array([symbol], np.uint8), rows)
        self._next_distribution = rows[1]

    def observe_symbols(self, symbols: SymbolArray, predictions: Any = b"") -> None:
        """Continue the sequence. Row t of `predictions` gets the distribution of symbol t."""
        position = 0
        while (history := self._get_initial_history()) is not None:
            first_cell = encode_node(history, self._size) * self._size
            cells = range(first_cell, first_cell + self._size)
            fitted, observed = self._fitted_initial_counts, self._observed_initial_counts
            weights = np.array([fitted[cell] + observed[cell] + 0.5 for cell in cells])
            if position < len(predictions):
                predictions[position] = weights / weights.sum()
            if position == len(symbols):
                return
            symbol = int(symbols[position])
            self._initial_nats -= math.log(weights[symbol] / weights.sum())
            observed[first_cell + symbol] += 1
            self._history, position = (*history, symbol), position + 1
        self._continue_sequence(MEASURE, symbols, position, predictions=predictions)

    def measure_symbols(self, symbols: SymbolArray) -> float:
        """Return the code length of `symbols` in nats."""
        engine, self._initial_nats = self._reserve_capacity(len(symbols) + 1), 0.0
        engine.cursor.probability, engine.cursor.probability_steps = 1.0, 0
        self.observe_symbols(symbols)
        return self._initial_nats + engine.code_length

    def encode_symbols(self, symbols: SymbolArray) -> bytes:
        """Return any initial symbols as one integer, and then the range code of the others."""
        head_length, head_size = self._get_head_sizes(len(symbols))
        head = encode_context(tuple(symbols[:head_length].tolist()), self._size)
        self.observe_symbols(symbols[:head_length])
        code = allocate_zeros(Bytes, _MAX_SYMBOL_BYTES * (len(symbols) + 1), sparse=True)
        code_size = self._continue_sequence(ENCODE, symbols, head_length, code)
        return head.to_bytes(head_size, "big") + code[:code_size]

    def decode_symbols(self, code: memoryview, length: int) -> SymbolArray:
        head_length, head_size = self._get_head_sizes(length)
        symbols, head = np.zeros(length, np.uint8), int.from_bytes(code[:head_size], "big")
        for position in reversed(range(head_length)):
            head, symbols[position] = divmod(head, self._size)
        self.observe_symbols(symbols[:head_length])
        self._continue_sequence(DECODE, symbols, head_length, code[head_size:])
        return symbols

    def sample_symbols(self, length: int, generator: "np.random.Generator") -> SymbolArray:
        """Decode random bytes, which draws each symbol from its predictive distribution."""
        symbols, (head_length, _) = np.zeros(length, np.uint8), self._get_head_sizes(length)
        for position in range(head_length):
            symbols[position] = symbol = generator.choice(self._size, p=self.predict_symbol())
            self.observe_symbol(symbol)
        for start in range(head_length, length, _SAMPLE_CHUNK_LENGTH):
            chunk = symbols[start : start + _SAMPLE_CHUNK_LENGTH]
            code = generator.bytes(_MAX_SYMBOL_BYTES * (len(chunk) + 2))
            self._continue_sequence(DECODE, chunk, 0, code)
        return symbols

    def fork(self, length: int) -> "Predictor":
        """Return an independent copy with capacity for `length` more symbols."""
        forked = object.__new__(Predictor)
        forked.__dict__.update(self.__dict__, _snapshot=None)
        forked._observed_initial_counts = self._observed_initial_counts.copy()
        if self._engine is None:
            return forked
        is_large = sum(map(len, snapshots.export_state(self._engine))) >= _MIN_SNAPSHOT_SIZE
        if is_large and length < _MAX_SNAPSHOT_LENGTH:
            forked._max_pairs = self._compute_max_pairs(_MAX_SNAPSHOT_LENGTH)
            snapshot = self._snapshot or snapshots.Snapshot(self._engine, forked._max_pairs)
            self._snapshot, forked._engine = snapshot, snapshot.fork_engine()
        else:
            forked._reallocate_engine(self._compute_max_pairs(length + 1))
        return forked

    def __getstate__(self) -> dict[str, Any]:
        tables = self._engine and list(map(bytes, snapshots.export_state(self._engine)))
        max_pairs = self._compute_max_pairs(0)
        return self.__dict__ | {"_engine": tables, "_snapshot": None, "_max_pairs": max_pairs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if tables := state["_engine"]:
            self._engine = Engine(self._model, self._max_length, self._max_pairs)
            snapshots.import_state(self._engine, tables)

    def _get_initial_history(self) -> tuple[int, ...] | None:
        """Return the symbols of the current sequence if they determine no state."""
        history = self._history
        is_initial = history is not None and is_internal_context(self._model.contexts, history)
        return history if is_initial else None

    def _get_head_sizes(self, length: int) -> tuple[int, int]:
        """Return how many of the next `length` symbols can be initial, and their size in bytes."""
        history = self._get_initial_history()
        count = 0 if history is None else min(self._model.contexts.depth - len(history), length)
        return count, ((self._size**count - 1).bit_length() + 7) // 8

    def _continue_sequence(
        self, mode: int, symbols: SymbolArray, start: int, code: Any = b"", predictions: Any = b""
    ) -> int:
        history, self._history = self._history, None
        context = SAME_CONTEXT if history is None else encode_context(history, self._size)
        segment = array("q", [start, len(symbols), context])
        return self._run_engine(mode, symbols, segment, code, predictions)

    def _run_engine(
        self,
        mode: int,
        symbols: SymbolArray,
        segments: Any,
        code: Any = b"",
        predictions: Any = b"",
    ) -> int:
        engine = self._reserve_capacity(len(symbols) + len(segments) // SEGMENT_WORDS)
        self.symbol_count += len(symbols)
        self._snapshot = self._next_distribution = None
        sequence = Symbols(symbols.data, False, len(symbols), _IDENTITY)
        return engine.code_symbols(mode, sequence, code, predictions, segments)

    def _compute_max_pairs(self, added_count: int) -> int:
        cursor = self._engine and self._engine.cursor
        used_count = max(cursor.entry_count, cursor.row_count) if cursor else 1
        return min(used_count + added_count, self._model.contexts.cell_count)

    def _reserve_capacity(self, added_count: int) -> Engine:
        """Return the engine, with capacity for `added_count` more transitions and states."""
        max_pairs = self._compute_max_pairs(added_count)
        if self._engine and (self._engine.has_dense_table or max_pairs <= self._max_pairs):
            return self._engine
        return self._reallocate_engine(max(max_pairs, self._compute_max_pairs(self._max_pairs)))

    def _reallocate_engine(self, max_pairs: int) -> Engine:
        engine = Engine(self._model, self._max_length, max_pairs)
        if self._engine:
            snapshots.import_state(engine, snapshots.export_state(self._engine))
        self._engine, self._max_pairs = engine, max_pairs
        return engine
