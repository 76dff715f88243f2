"""Range coding of 16-ary symbols, and the separate stream of raw bits."""

from numba import types

from jmcode.kernels.common.interface import Bytes, Int32s, Record
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.range_coder import TOTAL, Coder, code_interval, decode_target
from jmcode.kernels.common.scalars import count_ones, load_word, select_value, shift_right
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    define_constant,
    load_vector,
    min_lanes,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.numeric.elements import store_word
from jmcode.kernels.numeric.layout import PADDING, SYMBOL_COUNT, Distributions

Float32x16 = Vector(types.float32, SYMBOL_COUNT)
Int32x16 = Vector(types.int32, SYMBOL_COUNT)

# Probability 1 in a cumulative distribution: the largest float32 below TOTAL.
UNIT = float(TOTAL - 128)
# Adaptation gives each symbol at least this much of UNIT.
_FLOOR = 2048.0

get_lane_numbers = define_constant(Int32x16, range(1, SYMBOL_COUNT + 1))
create_boundaries = define_local_span(Int32s, 2 * SYMBOL_COUNT)


class BitCursor(Record):
    position: int  # In bits.
    pending: int  # Encoding: the bits of the incomplete last byte.


create_bit_cursor = define_local_record(BitCursor)


@jit_inline
def code_symbol(
    decoding: bool, coder: Coder, code: Bytes, boundaries: Int32s, cumulative: Lanes, symbol: int
) -> int:
    """Code `symbol`, given the non-decreasing upper ends of the intervals, from 0 to UNIT."""
    ends = convert_lanes(Int32x16, min_lanes(cumulative, UNIT)) + get_lane_numbers()
    store_vector(boundaries, SYMBOL_COUNT, ends)
    if decoding:
        symbol = min(count_ones(pack_mask(ends <= decode_target(coder))), SYMBOL_COUNT - 1)
    end = select_value(symbol == SYMBOL_COUNT - 1, TOTAL, boundaries[SYMBOL_COUNT + symbol])
    code_interval(decoding, coder, code, boundaries[SYMBOL_COUNT - 1 + symbol], end)
    return symbol


@jit_inline
def code_adaptive_symbol(
    decoding: bool,
    coder: Coder,
    code: Bytes,
    boundaries: Int32s,
    distributions: Distributions,
    context: int,
    symbol: int,
) -> int:
    """Code `symbol` with the distribution `context`, and move that towards the symbol."""
    cumulative = load_vector(Float32x16, distributions.cumulative, context * SYMBOL_COUNT)
    symbol = code_symbol(decoding, coder, code, boundaries, cumulative, symbol)
    count = min(distributions.counts[context] + 1.0, distributions.max_count)
    distributions.counts[context] = count
    step = splat_scalar(Float32x16, UNIT - SYMBOL_COUNT * _FLOOR)
    floor = convert_lanes(Float32x16, get_lane_numbers()) * _FLOOR
    target = select_lanes(get_lane_numbers() > symbol, step, 0.0) + floor
    rate = 1.0 / count
    cumulative = cumulative * (1.0 - rate) + target * rate
    store_vector(distributions.cumulative, context * SYMBOL_COUNT, cumulative)
    return symbol


@jit_inline
def code_raw_bits(decoding: bool, cursor: BitCursor, raw: Bytes, count: int, value: int) -> int:
    """Code the low `count` bits of `value`, at most 56. Bits outside `raw` are dropped or zero."""
    index, used = cursor.position >> 3, cursor.position & 7
    mask = (1 << count) - 1
    cursor.position += count
    if index + PADDING > len(raw):
        return 0
    if decoding:
        return shift_right(load_word(raw, index), used) & mask
    word = cursor.pending | (value & mask) << used
    store_word(raw, index, word)
    cursor.pending = shift_right(word, used + count & ~7)
    return value & mask
