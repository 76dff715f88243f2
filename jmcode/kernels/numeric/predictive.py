"""The predictive model's loop, for both directions. docs/format-numeric.md specifies it.

An element is a fill value, a repeat of a neighbour, or a level plus an adjustment. A level is an
integer, coded as its difference from a prediction, in units of the expected error.
"""

from typing import NamedTuple

from jmcode.kernels.common.fixed_point import UInt8x16
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Float64s,
    Int32s,
    Int64s,
    Progress,
    Record,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import (
    Coder,
    create_coder,
    finish_coder,
    start_coder,
)
from jmcode.kernels.common.scalars import (
    bit_length,
    count_ones,
    decode_zigzag,
    encode_zigzag,
    float_to_bits,
    report_progress,
    select_value,
    shift_right,
    wrapping_add,
    wrapping_multiply,
)
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.common.vectors import define_constant, pack_mask
from jmcode.kernels.numeric.elements import (
    decode_magnitude,
    encode_magnitude,
    extend_sign,
    load_element,
    order_float,
    round_to_integer,
    store_element,
    wrapping_subtract,
)
from jmcode.kernels.numeric.layout import (
    ADJUSTMENT_CONTEXTS,
    CHUNK_BITS,
    ESCAPE_CONTEXTS,
    INTEGER,
    MEAN_ERRORS,
    ORDERED_FLOAT,
    PADDING,
    REPEAT_CONTEXTS,
    RESIDUAL_CONTEXTS,
    SCALED_FLOAT,
    STEP_CONTEXTS,
    Distributions,
    Elements,
    Mapping,
    PredictiveModel,
)
from jmcode.kernels.numeric.regression import (
    append_history,
    clear_means,
    get_past_value,
    predict_value,
    train_predictor,
    update_means,
)
from jmcode.kernels.numeric.repeats import (
    FIRST_SUCCESSOR,
    NOT_REPEATED,
    find_repeat,
    find_successor_list,
    get_repeat_context,
    is_transposed,
    resolve_repeat,
    update_repeats,
)
from jmcode.kernels.numeric.symbols import (
    BitCursor,
    code_adaptive_symbol,
    code_raw_bits,
    create_bit_cursor,
    create_boundaries,
)

_ESCAPE = 15
# Symbols 0 to 14 cover the quotients below 128, in buckets. This has a digit for each symbol.
_BUCKET_BITS = 0x653321100000000
_UPPER_BUCKET_STARTS = int.from_bytes(bytes([8, 10, 12, 16, 24, 32, 64]), "little")
_MAX_LEVEL = float(1 << 62)
_ROUNDING_TERM = float(3 << 51)
_MIN_SCALE, _MAX_SCALE = 1 / 32, float(1 << 49)
_MIN_SCALE_CLASS = 4 * (1023 - 5)
# The first class with a scale of 2 or more. Each further factor of 2 adds a raw bit.
_FIRST_SHIFTED_CLASS = 24
# After a chunk whose step is this much larger, the running means describe outliers.
_MAX_UNIT_RATIO = 4096.0
# In these first chunks, every element trains the predictor.
_WARM_UP_CHUNK_COUNT = 1

_get_bucket_ends = define_constant(UInt8x16, (*range(1, 9), 10, 12, 16, 24, 32, 64, 128, 255))


class Status(Record):
    step: float
    unit: float  # The value of one level.
    inverse_unit: float
    countdown: int  # The pixels until the next one that trains the predictor.
    adjustment_class: int


_create_status = define_local_record(Status)


class Streams(NamedTuple):
    coder: Coder
    code: Bytes
    cursor: BitCursor
    raw: Bytes
    boundaries: Int32s
    distributions: Distributions


@jit_function
def code_elements(
    decoding: bool,
    elements: Elements,
    chunks: Int64s,
    model: PredictiveModel,
    code: Bytes,
    raw: Bytes,
    sizes: Int64s,
    progress: Progress,
) -> int:
    """Code `chunks` of `elements`. When encoding, return the code's length or OVERFLOW.

    Encoding sets `sizes` to the total bytes before each chunk, and then to those of `raw`.
    """
    coder, cursor, status = create_coder(), create_bit_cursor(), _create_status()
    start_coder(decoding, coder, code)
    streams = Streams(coder, code, cursor, raw, create_boundaries(), model.distributions)
    mapping, predictor, repeats, _ = model
    has_repeats = repeats.has_fill or len(repeats.distances) + repeats.successor_distance > 0
    state_size = len(predictor.channel_states) // predictor.channel_count
    status.step = status.unit = status.inverse_unit = 1.0
    element = symbol = context = successor_list = 0

    for chunk_index in range(len(chunks)):
        if report_progress(progress, chunk_index, len(chunks)):
            return CANCELLED
        if not decoding:
            sizes[chunk_index] = coder.position + (cursor.position >> 3)
            if sizes[chunk_index] > len(code):
                return OVERFLOW
        if mapping.kind == SCALED_FLOAT:
            previous_unit = status.unit
            _code_step(decoding, streams, mapping, chunks[chunk_index], status)
            if status.unit * _MAX_UNIT_RATIO < previous_unit:
                clear_means(predictor)
        start = chunks[chunk_index] << CHUNK_BITS
        interval = predictor.training_interval if chunk_index >= _WARM_UP_CHUNK_COUNT else 1
        channel = start % predictor.channel_count
        for index in range(start, min(start + (1 << CHUNK_BITS), elements.element_count)):
            state = predictor.channel_states[channel * state_size :]
            if not decoding:
                element = load_element(elements, index)
            if has_repeats:
                if repeats.successor_distance:
                    successor_list = find_successor_list(elements, repeats, index, channel)
                context = get_repeat_context(repeats, index, successor_list)
                if not decoding:
                    symbol = find_repeat(elements, repeats, index, successor_list, element)
                symbol = _code_symbol(decoding, streams, REPEAT_CONTEXTS + context, symbol)
            if symbol == NOT_REPEATED:
                is_edge = context & 15 != 0
                element = _code_element(
                    decoding, streams, model, status, state, index, is_edge, element
                )
            else:
                element, source = resolve_repeat(elements, repeats, index, successor_list, symbol)
                value = get_past_value(predictor, source)
                if symbol >= FIRST_SUCCESSOR or is_transposed(repeats, symbol):
                    value = _quantize_element(mapping, element, status) * status.unit
                append_history(predictor, index, value, state[MEAN_ERRORS + 1])
            if has_repeats:
                update_repeats(repeats, index, successor_list, symbol, element)
            if decoding:
                store_element(elements, index, element)
            channel += 1
            if channel == predictor.channel_count:
                channel = 0
                status.countdown = status.countdown - 1 if status.countdown else interval - 1

    if decoding:
        return 0
    raw_size = sizes[len(chunks)] = cursor.position + 7 >> 3
    return OVERFLOW if raw_size + PADDING > len(raw) else finish_coder(coder, code)


@jit_inline
def _code_element(
    decoding: bool,
    streams: Streams,
    model: PredictiveModel,
    status: Status,
    state: Float64s,
    index: int,
    is_edge: bool,
    element: int,
) -> int:
    """Predict, code and learn from an element that is not a repeat."""
    mapping, predictor, _, _ = model
    base, prediction, scale = predict_value(predictor, state, index)
    level = 0 if decoding else _quantize_element(mapping, element, status)
    inverse_unit = status.inverse_unit
    level = _code_level(
        decoding, streams, prediction * inverse_unit, scale * inverse_unit, is_edge, level
    )
    restored = _restore_element(mapping, level, status.step)
    if mapping.kind == SCALED_FLOAT or mapping.divisor > 1:
        restored = _code_adjustment(decoding, streams, mapping, status, level, restored, element)
    value = level * status.unit
    error = value - prediction
    if status.countdown == 0:
        train_predictor(predictor, state, index, base, value, error, scale, status.unit)
    update_means(state, predictor.base_order, value, abs(error))
    append_history(predictor, index, value, abs(error))
    if not decoding:
        return element
    return restored if mapping.kind == INTEGER else order_float(restored, mapping.width)


@jit_inline
def _code_symbol(decoding: bool, streams: Streams, context: int, symbol: int) -> int:
    coder, code, _, _, boundaries, distributions = streams
    return code_adaptive_symbol(decoding, coder, code, boundaries, distributions, context, symbol)


@jit_inline
def _code_byte(decoding: bool, streams: Streams, context: int, value: int, high_mask: int) -> int:
    """Code a high digit, reduced by `high_mask`, and then a low digit in its context."""
    result, shift = 0, 4
    while shift >= 0:
        digit = _code_symbol(decoding, streams, context, value >> shift & 15)
        context += 1 + (digit & high_mask)
        result, shift = result << 4 | digit, shift - 4
    return result & (high_mask << 4 | 15)


@jit_inline
def _code_step(
    decoding: bool, streams: Streams, mapping: Mapping, chunk: int, status: Status
) -> None:
    step_index = 0
    if len(mapping.steps) > 1:
        step_index = _code_byte(decoding, streams, STEP_CONTEXTS, mapping.step_indices[chunk], 15)
    step = status.step = mapping.steps[min(step_index, len(mapping.steps) - 1)]
    status.unit, status.inverse_unit = (step, 1.0 / step) if step > 0 else (-1.0 / step, -step)


@jit_inline
def _code_escape(decoding: bool, streams: Streams, context: int, value: int) -> int:
    """Code an unsigned 64-bit `value` above 0: the position of its top bit, then the others."""
    top = _code_byte(decoding, streams, context, bit_length(value) - 1, 3)
    low = code_raw_bits(decoding, streams.cursor, streams.raw, min(top, 32), value)
    high = code_raw_bits(decoding, streams.cursor, streams.raw, max(top - 32, 0), value >> 32)
    return 1 << top | high << 32 | low


@jit_inline
def _find_bucket(quotient: int) -> int:
    limited = select_value(quotient & -128 != 0, 128, quotient)
    return count_ones(pack_mask(_get_bucket_ends() <= limited))


@jit_inline
def _get_bucket_start(symbol: int) -> int:
    return select_value(symbol < 8, symbol, _UPPER_BUCKET_STARTS >> 8 * (symbol & 7) & 255)


@jit_inline
def _code_level(
    decoding: bool, streams: Streams, prediction: float, scale: float, is_edge: bool, level: int
) -> int:
    """Code `level` by its rank in order of distance from `prediction`."""
    prediction = prediction if prediction > -_MAX_LEVEL else -_MAX_LEVEL
    prediction = prediction if prediction < _MAX_LEVEL else _MAX_LEVEL
    rounded = prediction + _ROUNDING_TERM - _ROUNDING_TERM
    nearest, fraction = int(rounded), prediction - rounded
    flip = -int(fraction > 0)
    scale = scale if scale > _MIN_SCALE else _MIN_SCALE
    scale = scale if scale < _MAX_SCALE else _MAX_SCALE
    scale_class = (float_to_bits(scale) >> 50) - _MIN_SCALE_CLASS
    shift = max(scale_class - _FIRST_SHIFTED_CLASS + 4 >> 2, 0)
    if shift:
        context = 4 * _FIRST_SHIFTED_CLASS + 4 * min(shift, 39) + (scale_class & 3)
    else:
        context = 4 * scale_class + min(int(abs(fraction) * 8), 3)

    rank = encode_zigzag(wrapping_subtract(wrapping_subtract(level, nearest) ^ flip, flip))
    quotient = shift_right(rank, shift)
    symbol = 0 if decoding else _find_bucket(quotient)
    context = RESIDUAL_CONTEXTS + 2 * context + int(is_edge)
    symbol = _code_symbol(decoding, streams, context, symbol)
    if symbol == _ESCAPE:
        rank = _code_escape(decoding, streams, ESCAPE_CONTEXTS, rank)
    else:
        start = _get_bucket_start(symbol) << shift
        bit_count = (_BUCKET_BITS >> 4 * symbol & 15) + shift
        offset = wrapping_subtract(rank, start)
        rank = start + code_raw_bits(decoding, streams.cursor, streams.raw, bit_count, offset)
    if not decoding:
        return level
    return wrapping_add(nearest, wrapping_subtract(decode_zigzag(rank) ^ flip, flip))


@jit_inline
def _quantize_element(mapping: Mapping, element: int, status: Status) -> int:
    width = mapping.width
    if mapping.kind == SCALED_FLOAT:
        scaled = decode_magnitude(element, mapping.float_format) * status.inverse_unit
        scaled *= 1 | element >> 63
        return round_to_integer(scaled) if abs(scaled) < _MAX_LEVEL else 0
    if mapping.kind == ORDERED_FLOAT:
        element = order_float(element, width)
    level = extend_sign(wrapping_subtract(element, mapping.offset), width)
    return level // mapping.divisor if mapping.divisor > 1 else level


@jit_inline
def _restore_element(mapping: Mapping, level: int, step: float) -> int:
    """Return the element that `level` stands for, as an ordered integer."""
    width = mapping.width
    if mapping.kind == SCALED_FLOAT:
        product = abs(level * step if step > 0 else level / step)
        bits = encode_magnitude(product, mapping.float_format)
        return extend_sign(select_value(level < 0, -bits, bits), width)
    return extend_sign(
        wrapping_add(wrapping_multiply(level, mapping.divisor), mapping.offset), width
    )


@jit_inline
def _code_adjustment(
    decoding: bool,
    streams: Streams,
    mapping: Mapping,
    status: Status,
    level: int,
    restored: int,
    element: int,
) -> int:
    """Code the difference of `element` from `restored`. Return it as an ordered integer."""
    # The number of a float's low bits that its level leaves open, give or take one.
    open_bits, width = 0, mapping.width
    if mapping.kind == SCALED_FLOAT:
        precision = mapping.float_format.precision
        open_bits = min(max(precision - bit_length(level ^ level >> 63), 0), 14) if level else 15
    if mapping.kind >= ORDERED_FLOAT:
        element = order_float(element, width)
    difference = extend_sign(wrapping_subtract(element, restored), width)
    zero_bits = mapping.float_format.zero_bits
    folded = encode_zigzag(difference >> zero_bits)
    length = _ESCAPE if difference & (1 << zero_bits) - 1 else min(bit_length(folded), _ESCAPE)
    context = ADJUSTMENT_CONTEXTS + 4 * open_bits + status.adjustment_class
    length = _code_symbol(decoding, streams, context, length)
    if length == _ESCAPE:
        folded = _code_escape(decoding, streams, ESCAPE_CONTEXTS + 8, encode_zigzag(difference))
        difference = decode_zigzag(folded)
    else:
        low = code_raw_bits(decoding, streams.cursor, streams.raw, max(length - 1, 0), folded)
        difference = decode_zigzag(1 << length >> 1 | low) << zero_bits
    if decoding:
        element = extend_sign(wrapping_add(restored, difference), width)
    status.adjustment_class = (status.adjustment_class << 1 | int(length > 2)) & 3
    return element
