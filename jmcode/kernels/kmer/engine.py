"""The symbol loop for bases, for both directions. A vector lane is a segment of the input.

Each table refines the prediction of the one before it, starting from 1/4:

    p[i](base) = (count[i](base) + alpha[i] * p[i - 1](base)) / (total count[i] + alpha[i])

Each segment learns each concentration alpha by gradient descent on the code length under p[i].
"""

from typing import NamedTuple

from numba import types

from jmcode.kernels.common import rans
from jmcode.kernels.common.interface import CANCELLED, OVERFLOW, Bytes, Float32s, Int32s, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.rans import TOTAL, Cursor
from jmcode.kernels.common.rans_layout import CHUNK_LENGTH, SEGMENT_COUNT, Buffers
from jmcode.kernels.common.scalars import prefetch_item, report_progress
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    load_vector,
    max_lanes,
    min_lanes,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.kmer.layout import LINE_BITS, MAX_TABLE_COUNT, Model

_INITIAL_ALPHA, _MIN_ALPHA, _MAX_ALPHA = 4.0, 1 / 16, 1024.0
_HASH_MULTIPLIER = 0x2F0B4A87
# Below TOTAL by the 4 that keep intervals from being empty, and by a margin for rounding.
_SCALE = TOTAL - 5.0

_Floats, _Integers = Vector(types.float32, SEGMENT_COUNT), Vector(types.int32, SEGMENT_COUNT)
_create_integers = define_local_span(Int32s, MAX_TABLE_COUNT * SEGMENT_COUNT)
_create_floats = define_local_span(Float32s, MAX_TABLE_COUNT * SEGMENT_COUNT)
_create_lanes = define_local_span(Int32s, SEGMENT_COUNT)


class _Scratch(NamedTuple):
    # A vector for each table: the slot, its counts, alpha, and 1 / (total count + alpha).
    slots: Int32s
    counts: Int32s
    alphas: Float32s
    reciprocals: Float32s
    # The other strand's slot and base, which are counted one step late, after a prefetch.
    pending_slots: Int32s
    pending_bases: Int32s
    states: Int32s


@jit_function
def code_bases(
    decoding: bool, bases: Bytes, buffers: Buffers, model: Model, progress: Progress
) -> int:
    """Encode `bases` and return the code's word count or OVERFLOW, or decode them.

    OVERFLOW also means that a byte is not a base. The last base pads the segments to equal lengths.
    """
    scratch = _Scratch(
        _create_integers(),
        _create_integers(),
        _create_floats(),
        _create_floats(),
        _create_integers(),
        _create_integers(),
        rans.create_states(),
    )
    for index in range(len(scratch.alphas)):
        scratch.alphas[index] = _INITIAL_ALPHA
    step_count = (len(bases) + SEGMENT_COUNT - 1) // SEGMENT_COUNT
    cursor, lanes, all_bits = rans.create_cursor(), _create_lanes(), 0
    # The last 16 bases with the newest lowest, and their complements with the newest highest.
    history = complements = splat_scalar(_Integers, 0)
    for first_step in range(0, step_count, CHUNK_LENGTH):
        if report_progress(progress, first_step, step_count):
            return CANCELLED
        rans.start_chunk(decoding, scratch.states, cursor, buffers)
        for step in range(first_step, min(first_step + CHUNK_LENGTH, step_count)):
            if not decoding:
                for segment in range(SEGMENT_COUNT):
                    lanes[segment] = bases[min(segment * step_count + step, len(bases) - 1)]
                    all_bits |= lanes[segment]
            _load_counts(model, scratch, history)
            symbols = load_vector(_Integers, lanes, 0) & 3
            symbols = _code_symbols(decoding, cursor, buffers, model, scratch, symbols)
            if decoding:
                store_vector(lanes, 0, symbols)
                for segment in range(SEGMENT_COUNT):
                    bases[min(segment * step_count + step, len(bases) - 1)] = lanes[segment]
            history = history << 2 | symbols
            complements = complements >> 2 & 0x3FFFFFFF | (symbols ^ 3) << 30
            _update_tables(model, scratch, symbols, complements)
        if not rans.finish_chunk(decoding, cursor, buffers) or all_bits > 3:
            return OVERFLOW
    return cursor.position


@jit_inline
def _get_slots(model: Model, table: int, history: Lanes) -> Lanes:
    context_bits, slot_bits = 2 * model.orders[table], model.slot_bits[table]
    contexts = history & (1 << context_bits) - 1
    if context_bits > slot_bits:
        lines = (contexts >> LINE_BITS) * _HASH_MULTIPLIER >> 32 - slot_bits
        contexts = (lines ^ contexts & (1 << LINE_BITS) - 1) & (1 << slot_bits) - 1
    return contexts + model.offsets[table]


@jit_inline
def _load_counts(model: Model, scratch: _Scratch, history: Lanes) -> None:
    """Load each table's counts, and prefetch the cache lines that it needs two steps later."""
    upcoming = _create_lanes()
    for table in range(len(model.orders)):
        first = table * SEGMENT_COUNT
        store_vector(scratch.slots, first, _get_slots(model, table, history))
        for index in range(first, first + SEGMENT_COUNT):
            scratch.counts[index] = model.slots[scratch.slots[index]]
        if model.slot_bits[table] > 14:
            store_vector(upcoming, 0, _get_slots(model, table, history << LINE_BITS))
            for segment in range(SEGMENT_COUNT):
                prefetch_item(model.slots, upcoming[segment])


@jit_inline
def _get_count(counts: Lanes, base: Lanes) -> Lanes:
    return convert_lanes(_Floats, counts >> base * 8 & 255)


@jit_inline
def _code_symbols(
    decoding: bool,
    cursor: Cursor,
    buffers: Buffers,
    model: Model,
    scratch: _Scratch,
    symbols: Lanes,
) -> Lanes:
    """Encode `symbols`, or ignore them and decode. Return the symbols."""
    # The cumulative probabilities up to A, C and G.
    sum_a = splat_scalar(_Floats, 0.25)
    sum_c, sum_g = sum_a * 2, sum_a * 3
    for first in range(0, len(model.orders) * SEGMENT_COUNT, SEGMENT_COUNT):
        counts = load_vector(_Integers, scratch.counts, first)
        alphas = load_vector(_Floats, scratch.alphas, first)
        count_a = _get_count(counts, 0)
        count_c = count_a + _get_count(counts, 1)
        count_g = count_c + _get_count(counts, 2)
        reciprocals = splat_scalar(_Floats, 1) / (count_g + _get_count(counts, 3) + alphas)
        store_vector(scratch.reciprocals, first, reciprocals)
        sum_a = (count_a + alphas * sum_a) * reciprocals
        sum_c = (count_c + alphas * sum_c) * reciprocals
        sum_g = (count_g + alphas * sum_g) * reciprocals
    end_a = convert_lanes(_Integers, sum_a * _SCALE) + 1
    end_c = convert_lanes(_Integers, sum_c * _SCALE) + 2
    end_g = convert_lanes(_Integers, sum_g * _SCALE) + 3
    if decoding:
        targets, ones = rans.get_targets(scratch.states), splat_scalar(_Integers, 1)
        symbols = select_lanes(targets >= end_a, ones, 0) + select_lanes(targets >= end_c, ones, 0)
        symbols += select_lanes(targets >= end_g, ones, 0)
    is_odd, is_low = symbols & 1 == 1, symbols < 2
    begins = select_lanes(
        is_low, select_lanes(is_odd, end_a, 0), select_lanes(is_odd, end_g, end_c)
    )
    high_ends = select_lanes(symbols == 2, end_g, TOTAL)
    ends = select_lanes(is_low, select_lanes(is_odd, end_c, end_a), high_ends)
    rans.code_intervals(decoding, scratch.states, cursor, buffers, begins, ends)
    return symbols


@jit_inline
def _update_tables(model: Model, scratch: _Scratch, symbols: Lanes, complements: Lanes) -> None:
    probabilities = splat_scalar(_Floats, 0.25)
    for table in range(len(model.orders)):
        first = table * SEGMENT_COUNT
        counts = load_vector(_Integers, scratch.counts, first)
        alphas = load_vector(_Floats, scratch.alphas, first)
        reciprocals = load_vector(_Floats, scratch.reciprocals, first)
        prior_counts = alphas * probabilities
        posterior_counts = _get_count(counts, symbols) + prior_counts
        probabilities = posterior_counts * reciprocals
        # The derivative of log p[i] with respect to log alpha.
        gradients = prior_counts / posterior_counts - alphas * reciprocals
        alphas += alphas * gradients * model.learning_rate
        store_vector(scratch.alphas, first, min_lanes(max_lanes(alphas, _MIN_ALPHA), _MAX_ALPHA))
        _store_counts(model, scratch.slots[first:], counts, symbols)
        if model.both_strands[table]:
            _update_other_strand(model, scratch, table, complements)


@jit_inline
def _update_other_strand(model: Model, scratch: _Scratch, table: int, complements: Lanes) -> None:
    first, counts = table * SEGMENT_COUNT, _create_lanes()
    slots = scratch.pending_slots[first:]
    for segment in range(SEGMENT_COUNT):
        counts[segment] = model.slots[slots[segment]]
    bases = load_vector(_Integers, scratch.pending_bases, first)
    _store_counts(model, slots, load_vector(_Integers, counts, 0), bases)
    kmers = complements >> 30 - 2 * model.orders[table]
    store_vector(scratch.pending_bases, first, kmers & 3)
    store_vector(slots, 0, _get_slots(model, table, kmers >> 2))
    for segment in range(SEGMENT_COUNT):
        prefetch_item(model.slots, slots[segment])


@jit_inline
def _store_counts(model: Model, slots: Int32s, counts: Lanes, bases: Lanes) -> None:
    """Store `counts` plus one for `bases`. If segments share a slot, the last one's is kept."""
    is_full = counts >> bases * 8 & 255 == 255
    counts = select_lanes(is_full, counts >> 1 & 0x7F7F7F7F, counts)
    lanes = _create_lanes()
    store_vector(lanes, 0, counts + (splat_scalar(_Integers, 1) << bases * 8))
    for segment in range(SEGMENT_COUNT):
        model.slots[slots[segment]] = lanes[segment]
