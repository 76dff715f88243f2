"""Allocates the tables of a symbol loop and runs it, for the codec and the predictor."""

import math
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from jmcode.codecs.markov.model import (
    MAX_SYMBOLS,
    Model,
    compute_refresh_interval,
    is_dense,
    is_sampled,
)
from jmcode.kernels.common.interface import Bytes, Float32s, Float64s, Int32s, UInt32s
from jmcode.kernels.markov.layout import (
    ENTRY_WORDS,
    LANES,
    PROBABILITY_STEP_BITS,
    ROW_WORDS,
    SAME_CONTEXT,
    WEIGHT_STEP_BITS,
    Schedule,
    Symbols,
)
from jmcode.kernels.markov.tables import (
    Chain,
    Cursor,
    DenseTable,
    SparseTable,
    StateMachine,
    Workspace,
)
from jmcode.runtime import buffers, progress
from jmcode.runtime.loader import Kernel

_DENSE_LOOP = Kernel("markov.dense.code_symbols")
_SPARSE_LOOP = Kernel("markov.sparse.code_symbols")
# Far enough above the subnormals for any one symbol's update.
_MIN_WEIGHT = 1 / float(1 << 300)
# Lists double as they grow, and their old storage is not reused.
_ENTRIES_PER_PAIR = 4
_Allocate = Callable[..., Any]


class _DenseTables(NamedTuple):
    table: DenseTable
    workspace: Workspace
    schedule: Schedule
    refresh_interval: int


def compute_memory(model: Model, length: int, max_pairs: int) -> int:
    """Return the bytes that an `Engine` with these arguments allocates."""
    sizes = []

    def record_size(span_type: Any, item_count: int, sparse: bool = False) -> None:
        sizes.append(item_count * buffers.allocate_zeros(span_type, 0).itemsize)

    _allocate_tables(model, is_dense(model, length), max_pairs, record_size)
    return sum(sizes)


class Engine:
    """One pass over at most `length` symbols, with at most `max_pairs` distinct transitions."""

    def __init__(
        self,
        model: Model,
        length: int,
        max_pairs: int,
        allocate: _Allocate = buffers.allocate_zeros,
    ) -> None:
        self.model = model
        self.has_dense_table = is_dense(model, length)
        self.machine, self.tables = _allocate_tables(
            model, self.has_dense_table, max_pairs, allocate
        )
        is_mixed = 0 < model.kappa < 1
        self.cursor = Cursor(
            alpha=model.alpha,
            jeffreys_weight=1 - model.kappa,
            boundary_weight=max(model.kappa, _MIN_WEIGHT) if is_mixed else model.kappa,
            min_weight=_MIN_WEIGHT if is_mixed else 0,
            max_weight=math.inf,
            probability=1,
            row_count=1,
        )

    def code_symbols(
        self,
        mode: int,
        symbols: Symbols,
        code: Any = b"",
        predictions: Any = b"",
        segments: Any = None,
    ) -> int:
        """Continue the pass over `symbols`, or over their `segments` as `layout` defines them.

        In a sparse table, each segment with a context of its own counts towards `max_pairs`.
        """
        if segments is None:
            segments = array("q", [0, symbols.length, SAME_CONTEXT])
        arguments = (mode, symbols, segments, code, predictions, self.machine, self.cursor)
        if self.has_dense_table:
            return _DENSE_LOOP(*arguments, progress.get_progress(), *self.tables)
        return _SPARSE_LOOP(*arguments, progress.get_progress(), self.tables)

    @property
    def required_pairs(self) -> int:
        """The minimum `max_pairs` with which a sparse table holds the symbols so far."""
        return max(-(-self.cursor.entry_count // _ENTRIES_PER_PAIR), self.cursor.row_count - 1, 1)

    @property
    def code_length(self) -> float:
        """The code length in nats of the symbols measured so far."""
        scaling = self.cursor.probability_steps * PROBABILITY_STEP_BITS * math.log(2)
        return scaling - math.log(self.cursor.probability)

    @property
    def jeffreys_weight(self) -> float:
        """The posterior weight of the Jeffreys component."""
        cursor = self.cursor
        shift = cursor.odds_steps * WEIGHT_STEP_BITS
        jeffreys = math.ldexp(cursor.jeffreys_weight, min(shift, 0))
        return jeffreys / (jeffreys + math.ldexp(cursor.boundary_weight, min(-shift, 0)))


def _allocate_tables(
    model: Model, has_dense_table: bool, max_pairs: int, allocate: _Allocate
) -> tuple[StateMachine, Any]:
    contexts = model.contexts
    size = contexts.alphabet_size
    # The sparse loop keeps one row in reserve.
    row_count = (
        contexts.state_count if has_dense_table else min(contexts.state_count, max_pairs + 1) + 1
    )
    is_internal = allocate(Bytes, contexts.splits[-1] + 1 if contexts.splits else 0, sparse=True)
    for node in contexts.splits if is_internal else ():
        is_internal[node] = 1
    context_count = size**contexts.depth
    row_numbers = allocate(Int32s, context_count, sparse=row_count < context_count // 8)
    machine = StateMachine(
        size, context_count, is_internal, row_numbers, allocate(Int32s, row_count)
    )
    if not has_dense_table:
        entries = allocate(UInt32s, _ENTRIES_PER_PAIR * max_pairs * ENTRY_WORDS)
        return machine, SparseTable(allocate(UInt32s, row_count * ROW_WORDS), entries)
    width = (size // LANES + 1) * LANES
    sums = allocate(Int32s, row_count * width), allocate(Float32s, row_count * width)
    table = DenseTable(width, *sums, allocate(Int32s, contexts.cell_count))
    refresh_interval = (
        compute_refresh_interval(model.schedule, contexts.cell_count)
        if row_count > 1
        else MAX_SYMBOLS + 1
    )
    return machine, _DenseTables(
        table, _allocate_workspace(model, allocate), model.schedule, refresh_interval
    )


def _allocate_workspace(model: Model, allocate: _Allocate) -> Workspace:
    schedule = model.schedule
    state_count, cell_count = model.contexts.state_count, model.contexts.cell_count
    is_direct = state_count <= schedule.max_direct_states
    lanes = LANES if is_direct else 1
    sampled_cell_count = cell_count if is_sampled(schedule, model.contexts) else 0
    chain = Chain(
        transitions=allocate(Float64s, cell_count * lanes),
        stationary=allocate(Float64s, state_count * lanes),
        potential=allocate(Float64s, state_count * lanes),
        scratch=allocate(Float64s, state_count * state_count * LANES if is_direct else state_count),
    )
    draws = max(4 * schedule.draws // min(cell_count, 16), schedule.min_draws)
    return Workspace(
        depth=model.contexts.depth,
        counts=allocate(Float64s, cell_count),
        offsets=allocate(Float64s, cell_count),
        gradient=allocate(Float64s, cell_count * lanes),
        chain=chain,
        shapes=allocate(Float64s, sampled_cell_count),
        variates=allocate(Float64s, sampled_cell_count * (draws + 3 * LANES)),
        sums=allocate(Float64s, sampled_cell_count * LANES),
    )
