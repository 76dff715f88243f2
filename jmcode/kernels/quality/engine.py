"""The symbol loop for quality scores, for both directions.

    p(digit) is proportional to 2 ** (bias[node][digit] + sum(weights[bin i][node][digit]))

The weights learn by gradient descent on the code length. Each step codes one score of every
segment. Logits are summed with a lane for each digit, and then transposed, so that the softmax,
the search and the entropy coder run with a lane for each segment.
"""

from typing import NamedTuple

from numba import types

from jmcode.kernels.common import rans
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Float32s,
    Int32s,
    Progress,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.rans import TOTAL, Cursor
from jmcode.kernels.common.rans_layout import CHUNK_LENGTH, SEGMENT_COUNT, Buffers
from jmcode.kernels.common.scalars import hash_word, report_progress, shift_right
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    define_shuffle,
    load_vector,
    max_lanes,
    min_lanes,
    pack_mask,
    reinterpret_lanes,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.quality import features
from jmcode.kernels.quality.features import State
from jmcode.kernels.quality.layout import (
    DIGIT_BITS,
    END_NODE,
    LOGIT_OF_ONE,
    LOGIT_SCALE,
    MAX_CONTEXT_COUNT,
    RADIX,
    ROOT_NODE,
    Model,
    ReadContext,
)

# Within this range, no frequency, sum or quotient overflows or is subnormal.
_MIN_LOGIT, _MAX_LOGIT = LOGIT_OF_ONE - 32 * LOGIT_SCALE, LOGIT_OF_ONE + 32 * LOGIT_SCALE

_Row = Vector(types.float32, RADIX)
_Floats, _Integers = Vector(types.float32, SEGMENT_COUNT), Vector(types.int32, SEGMENT_COUNT)
_zip_low, _zip_high = (
    define_shuffle([lane + start for lane in (0, 8, 1, 9, 4, 12, 5, 13)]) for start in (0, 2)
)
_zip_low_pairs, _zip_high_pairs = (
    define_shuffle([lane + start for lane in (0, 1, 8, 9, 4, 5, 12, 13)]) for start in (0, 2)
)
_join_low_halves, _join_high_halves = (
    define_shuffle([lane + start for lane in (0, 1, 2, 3, 8, 9, 10, 11)]) for start in (0, 4)
)
_create_indices = define_local_span(Int32s, MAX_CONTEXT_COUNT * SEGMENT_COUNT)
_create_matrix = define_local_span(Float32s, RADIX * SEGMENT_COUNT)
_create_block = define_local_span(Float32s, RADIX * RADIX)
_create_lanes = define_local_span(Int32s, SEGMENT_COUNT)


class _Scratch(NamedTuple):
    # For each context and segment: the bin, and the row for the current node.
    bins: Int32s
    rows: Int32s
    # A vector for each digit: its logits, then frequencies, then errors.
    by_digit: Float32s
    # For each segment: the current node, the entry of the child, and the rANS state.
    nodes: Int32s
    entries: Int32s
    states: Int32s


@jit_function
def code_scores(
    decoding: bool,
    scores: Bytes,
    context: ReadContext,
    buffers: Buffers,
    model: Model,
    progress: Progress,
) -> int:
    """Encode `scores` and return the code's word count or OVERFLOW, or decode them.

    `context.bases` must not be empty.
    """
    state = State(
        features.create_values(),
        features.create_read_indices(),
        context.read_lengths,
        context.bases,
    )
    scratch = _Scratch(
        _create_indices(),
        _create_indices(),
        _create_matrix(),
        _create_lanes(),
        _create_lanes(),
        rans.create_states(),
    )
    for index in range(len(model.rates)):
        model.rates[index] = model.initial_rate
    step_count = (len(scores) + SEGMENT_COUNT - 1) // SEGMENT_COUNT
    features.start_segments(state, step_count)
    cursor, step = rans.create_cursor(), 0
    while step < step_count:
        if report_progress(progress, step, step_count):
            return CANCELLED
        rans.start_chunk(decoding, scratch.states, cursor, buffers)
        while step < step_count and cursor.interval_count < CHUNK_LENGTH:
            features.advance_bases(state, step, step_count)
            features.select_bins(state, model, scratch.bins)
            leaves = _code_step(decoding, scores, cursor, buffers, model, scratch, step, step_count)
            features.update_features(state, model.alphabet_size, leaves)
            step += 1
        if not rans.finish_chunk(decoding, cursor, buffers):
            return OVERFLOW
    return cursor.position


@jit_inline
def _code_step(
    decoding: bool,
    scores: Bytes,
    cursor: Cursor,
    buffers: Buffers,
    model: Model,
    scratch: _Scratch,
    step: int,
    step_count: int,
) -> Lanes:
    """Code score `step` of each segment, and return their entries in `model.children`.

    The last score also pads the segments to equal lengths.
    """
    entries, last_index = scratch.entries, len(scores) - 1
    if not decoding:
        for segment in range(SEGMENT_COUNT):
            entries[segment] = model.paths[scores[min(segment * step_count + step, last_index)]]
    paths, leaves = load_vector(_Integers, entries, 0), splat_scalar(_Integers, ROOT_NODE)
    # A Weyl sequence, unlike a fixed interval, cannot share a period with the read length.
    phase = shift_right(hash_word(step), 48) * 2.0**-16
    is_training = phase < model.min_update_fraction or phase * step < model.warmup_steps
    while pack_mask(leaves & 255 != END_NODE):
        nodes = leaves & 255
        _sum_logits(model, scratch, nodes)
        digits, reciprocals = _code_digits(decoding, cursor, buffers, scratch, paths & RADIX - 1)
        if is_training:
            _update_weights(model, scratch, digits, reciprocals)
        store_vector(entries, 0, nodes * RADIX + digits)
        for segment in range(SEGMENT_COUNT):
            entries[segment] = model.children[entries[segment]]
        leaves = select_lanes(nodes == END_NODE, leaves, load_vector(_Integers, entries, 0))
        paths >>= DIGIT_BITS
    if decoding:
        store_vector(entries, 0, leaves >> 8)
        for segment in range(SEGMENT_COUNT):
            scores[min(segment * step_count + step, last_index)] = entries[segment]
    return leaves


@jit_inline
def _sum_logits(model: Model, scratch: _Scratch, nodes: Lanes) -> None:
    """Write the logits of each segment's node to `scratch.by_digit`."""
    context_count, node_count = len(model.bin_offsets), len(model.children) // RADIX
    store_vector(scratch.nodes, 0, nodes * RADIX)
    for offset in range(0, context_count * SEGMENT_COUNT, SEGMENT_COUNT):
        rows = load_vector(_Integers, scratch.bins, offset) * node_count + nodes
        store_vector(scratch.rows, offset, rows * RADIX)
    for first in range(0, SEGMENT_COUNT, RADIX):
        block = _create_block()
        for index in range(RADIX):
            biases = load_vector(_Row, model.biases, scratch.nodes[first + index])
            store_vector(block, index * RADIX, biases)
        for context in range(context_count):
            for index in range(RADIX):
                offset = scratch.rows[context * SEGMENT_COUNT + first + index]
                logits = load_vector(_Row, block, index * RADIX)
                store_vector(
                    block, index * RADIX, logits + load_vector(_Row, model.weights, offset)
                )
        _transpose_block(block, RADIX, scratch.by_digit[first:], SEGMENT_COUNT)


@jit_inline
def _code_digits(
    decoding: bool, cursor: Cursor, buffers: Buffers, scratch: _Scratch, digits: Lanes
) -> tuple[Lanes, Lanes]:
    """Encode `digits`, or ignore them and decode. Return them, and 1 / the total frequencies."""
    totals = splat_scalar(_Floats, 0)
    for offset in range(0, RADIX * SEGMENT_COUNT, SEGMENT_COUNT):
        logits = load_vector(_Floats, scratch.by_digit, offset)
        bits = convert_lanes(_Integers, min_lanes(max_lanes(logits, _MIN_LOGIT), _MAX_LOGIT))
        store_vector(scratch.by_digit, offset, bits)
        totals += reinterpret_lanes(_Floats, bits)
    reciprocals = splat_scalar(_Floats, 1) / totals
    scales = reciprocals * (TOTAL - RADIX)
    targets, sums = rans.get_targets(scratch.states), splat_scalar(_Floats, 0)
    begins = found = splat_scalar(_Integers, 0)
    ends = splat_scalar(_Integers, TOTAL)
    for digit in range(1, RADIX):
        sums += load_vector(_Floats, scratch.by_digit, (digit - 1) * SEGMENT_COUNT)
        boundaries = convert_lanes(_Integers, sums * scales) + digit
        is_before = boundaries > targets if decoding else digits < digit
        begins = select_lanes(is_before, begins, boundaries)
        ends = select_lanes(is_before, min_lanes(ends, boundaries), ends)
        found = select_lanes(is_before, found, found + 1)
    rans.code_intervals(decoding, scratch.states, cursor, buffers, begins, ends)
    return found if decoding else digits, reciprocals


@jit_inline
def _update_weights(model: Model, scratch: _Scratch, digits: Lanes, reciprocals: Lanes) -> None:
    """Take an AdaGrad step: a weight's rate falls with the root of its summed squared errors."""
    decays = splat_scalar(_Row, model.rate_decay)
    for digit in range(RADIX):
        frequencies = load_vector(_Floats, scratch.by_digit, digit * SEGMENT_COUNT)
        observed = select_lanes(digits == digit, splat_scalar(_Floats, 1), 0)
        store_vector(scratch.by_digit, digit * SEGMENT_COUNT, observed - frequencies * reciprocals)
    for first in range(0, SEGMENT_COUNT, RADIX):
        block = _create_block()
        _transpose_block(scratch.by_digit[first:], SEGMENT_COUNT, block, RADIX)
        for context in range(len(model.bin_offsets)):
            for index in range(RADIX):
                offset = scratch.rows[context * SEGMENT_COUNT + first + index]
                weights = load_vector(_Row, model.weights, offset)
                rates = load_vector(_Row, model.rates, offset)
                steps = load_vector(_Row, block, index * RADIX) * rates
                store_vector(model.weights, offset, weights + steps)
                store_vector(model.rates, offset, rates - rates * decays * (steps * steps))


@jit_inline
def _transpose_block(source: Float32s, source_stride: int, target: Float32s, stride: int) -> None:
    """Transpose 8 rows of 8 floats, which start at multiples of the strides."""
    halves = _create_block()
    for first in range(0, RADIX, 4):
        a = load_vector(_Row, source, first * source_stride)
        b = load_vector(_Row, source, (first + 1) * source_stride)
        c = load_vector(_Row, source, (first + 2) * source_stride)
        d = load_vector(_Row, source, (first + 3) * source_stride)
        store_vector(halves, first * RADIX, _zip_low_pairs(_zip_low(a, b), _zip_low(c, d)))
        store_vector(halves, (first + 1) * RADIX, _zip_high_pairs(_zip_low(a, b), _zip_low(c, d)))
        store_vector(halves, (first + 2) * RADIX, _zip_low_pairs(_zip_high(a, b), _zip_high(c, d)))
        store_vector(halves, (first + 3) * RADIX, _zip_high_pairs(_zip_high(a, b), _zip_high(c, d)))
    for index in range(4):
        top = load_vector(_Row, halves, index * RADIX)
        bottom = load_vector(_Row, halves, (index + 4) * RADIX)
        store_vector(target, index * stride, _join_low_halves(top, bottom))
        store_vector(target, (index + 4) * stride, _join_high_halves(top, bottom))
