"""The transition counts of a sequence, and the closed-form code lengths that follow from them."""

from array import array
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

from jmcode.codecs.markov.contexts import MAX_SPLITS, ContextSet, compute_max_order
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.markov import layout
from jmcode.kernels.markov.layout import LANES, MAX_BIT_DEPTH, MAX_DEPTH, Symbols
from jmcode.runtime import buffers, progress
from jmcode.runtime.loader import Kernel

_COUNT_AND_SCORE = Kernel("markov.count_and_score.run_task")
# Counting uses the greatest depth that has at most this many distinct transitions.
MAX_PAIRS = 1 << 22
# Above this many, counting is slow. Unless it is exhaustive, it continues only for short contexts
# that recur.
MAX_QUICK_PAIRS = 1 << 19
_SHORT_DEPTH = 4
# Deeper contexts are counted if the last level saved _LARGE_GAIN of the code, or at least _MIN_GAIN
# and _GAIN_GROWTH times as much as the level before, as happens just below a source's true order.
_LARGE_GAIN, _MIN_GAIN, _GAIN_GROWTH = 0.02, 0.002, 3
_MIN_CAPACITY = 1 << 17
COARSE_ALPHAS = (0.5, 0.3, 0.12, 0.05, 0.02, 0.008, 0.003, 0.001)
# From this many bytes on, counting nibbles saves more time than scanning their table takes.
_MIN_NIBBLE_COUNTING_SIZE = 1 << 19
_REVERSED_BYTES = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))
_UNUSED = b""
_UNUSED_SCORES = (_UNUSED, _UNUSED, 0, _UNUSED, _UNUSED, _UNUSED, _UNUSED)
# The bits of a counted pair above its count.
_MAX_KEY_BITS = 63 - layout.COUNT_BITS


class SymbolSequence(NamedTuple):
    """Bytes read as symbols: their bits, or their ranks in `alphabet`."""

    data: memoryview
    alphabet: bytes
    as_bits: bool = False
    # If given, int64 positions at which separate sequences end, each with an unknown past. Bits are
    # always one sequence. Otherwise the past is all symbol 0.
    ends: Any = None

    @property
    def length(self) -> int:
        return len(self.data) * (8 if self.as_bits else 1)

    def get_symbols(self) -> Symbols:
        ranks = bytes.maketrans(self.alphabet, bytes(range(len(self.alphabet))))
        return Symbols(self.data, self.as_bits, self.length, memoryview(ranks))


class CodeLengths(NamedTuple):
    """Code lengths in nats, one for each of LANES Dirichlet priors."""

    by_order: list[Sequence[float]]
    pairs_by_order: Sequence[int]
    tree: Sequence[float]
    tree_splits: Sequence[float]
    splits: Sequence[int]

    def get_lengths(self, contexts: ContextSet) -> Sequence[float]:
        """Return the lengths of the scored tree, or of an order, clamped to the counted depth."""
        return self.tree if contexts.splits else self.by_order[: contexts.depth + 1][-1]


def find_byte_values(data: memoryview) -> bytes:
    """Return the byte values that occur in `data`, in ascending order."""
    present = bytearray(256)
    _run_task(layout.FIND_ALPHABET, data, present)
    return bytes(compress(range(256), present))


def count_contexts(
    sequence: SymbolSequence, depth: int | None = None, max_depth: int = MAX_DEPTH
) -> "ContextCounts":
    """Count `sequence`, exhaustively if `depth` is given or if deeper contexts are promising."""
    is_exhaustive = depth is not None
    if depth is None:
        size, length_bits = len(sequence.alphabet), sequence.length.bit_length()
        depth = length_bits - 1 if sequence.as_bits else compute_max_order(size)
    counts = ContextCounts(sequence, min(depth, max_depth), is_exhaustive)
    if counts.abandoned_depth is None or not _is_deeper_promising(counts):
        return counts
    return ContextCounts(sequence, counts.abandoned_depth, is_exhaustive=True)


def _is_deeper_promising(context_counts: "ContextCounts") -> bool:
    nats = [min(lengths) for lengths in context_counts.compute_lengths(COARSE_ALPHAS).by_order]
    *_, earlier, last = 0, *(1 - deep / shallow for shallow, deep in pairwise(nats))
    return last > min(_LARGE_GAIN, max(_GAIN_GROWTH * earlier, _MIN_GAIN))


class ContextCounts:
    """Counts transitions up to `depth`, or the greatest depth that the limits allow."""

    def __init__(self, sequence: SymbolSequence, depth: int, is_exhaustive: bool) -> None:
        self.sequence = sequence
        size, length_bits = len(sequence.alphabet), sequence.length.bit_length()
        depth = min(depth, MAX_BIT_DEPTH) if sequence.as_bits else depth
        symbol_bits, flag_bits = max(size - 1, 1).bit_length(), int(sequence.ends is not None)
        depth = min(depth, (_MAX_KEY_BITS - flag_bits) // symbol_bits - 1)
        self.state = layout.CountingState(size, symbol_bits, flag_bits, depth)
        # The first depth that was abandoned although exhaustive counting might reach it.
        self.abandoned_depth: int | None = None
        window_count = 1 << symbol_bits * (depth + 1) + flag_bits
        capacity = min(window_count, 1 << length_bits)
        if sequence.as_bits:
            self._pairs = buffers.allocate_zeros(Int64s, capacity)
            is_long = len(sequence.data) > _MIN_NIBBLE_COUNTING_SIZE
            nibbles = buffers.allocate_zeros(Bytes, 16 << depth if is_long else 0)
            table = buffers.allocate_zeros(Int64s, window_count)
            tables = _UNUSED, self.state, table, self._pairs, nibbles
            _run_task(layout.COUNT_BIT_PAIRS, sequence.data, _REVERSED_BYTES, *tables)
        else:
            expected_count = max(1 << length_bits >> 3, _MIN_CAPACITY)
            self._pairs = buffers.allocate_zeros(
                Int64s, min(capacity, expected_count, MAX_QUICK_PAIRS)
            )
            self._count_bytes(is_exhaustive)

    def _count_bytes(self, is_exhaustive: bool) -> None:
        data, state, ranks = self.sequence.data, self.state, self.sequence.get_symbols().translation
        table = buffers.allocate_zeros(Int64s, 2 * len(self._pairs))
        ends = self.sequence.ends if state.flag_bits else array("q", [len(data)])
        while True:
            _run_task(layout.COUNT_BYTE_PAIRS, data, ranks, ends, state, table, self._pairs)
            if state.position == len(data):
                return
            capacity = len(self._pairs)
            is_recurring = state.depth <= _SHORT_DEPTH and 2 * capacity <= state.position
            max_capacity = (
                MAX_PAIRS
                if capacity >= MAX_QUICK_PAIRS and (is_exhaustive or is_recurring)
                else MAX_QUICK_PAIRS
            )
            if capacity < max_capacity:
                larger = buffers.allocate_zeros(Int64s, min(4 * capacity, max_capacity))
                larger[:capacity] = self._pairs
                self._pairs, table = larger, buffers.allocate_zeros(Int64s, 2 * len(larger))
                continue
            if capacity < MAX_PAIRS and self.abandoned_depth is None:
                self.abandoned_depth = state.depth
            state.depth -= 1

    @property
    def depth(self) -> int:
        return self.state.depth

    @property
    def pairs(self) -> memoryview:
        """Packed as in `layout`, and sorted by context with the most recent symbol highest."""
        return self._pairs[: self.state.pair_count]

    def compute_lengths(
        self,
        alphas: Sequence[float],
        contexts: ContextSet | None = None,
        penalties: Sequence[float] = (0,) * LANES,
        describes_last_level: bool = False,
    ) -> CodeLengths:
        """Score every order and the tree `contexts`, or if that is None, a pruned tree."""
        level_count = self.depth + 1
        is_internal = b"" if contexts is None else contexts.make_internal_flags() or b"\0"
        capacity = 0 if is_internal else min(level_count * self.state.pair_count, MAX_SPLITS)
        by_order = array("d", bytes(8 * LANES * level_count))
        tree_scores, pairs = array("d", bytes(16 * LANES)), array("q", bytes(8 * level_count))
        splits = buffers.allocate_zeros(Int64s, capacity + 1, sparse=True)
        priors = array("d", alphas), array("d", penalties), self.depth - 1 + describes_last_level
        scores = (*priors, by_order, pairs, tree_scores, splits)
        count = _run_task(
            layout.SCORE, is_internal, state=self.state, pairs=self._pairs, scores=scores
        )
        rows: list[Sequence[float]] = [
            by_order[start : start + LANES] for start in range(0, len(by_order), LANES)
        ]
        return CodeLengths(rows, pairs, tree_scores[:LANES], tree_scores[LANES:], splits[:count])


def _run_task(
    task: int,
    data: Any,
    ranks: Any = _UNUSED,
    ends: Any = _UNUSED,
    state: Any = None,
    table: Any = _UNUSED,
    pairs: Any = _UNUSED,
    nibbles: Any = _UNUSED,
    scores: Any = _UNUSED_SCORES,
) -> int:
    state = state or layout.CountingState()
    return _COUNT_AND_SCORE(
        task, data, ranks, ends, state, table, pairs, nibbles, scores, progress.get_progress()
    )
