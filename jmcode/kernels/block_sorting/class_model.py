"""An adaptive model of 16 classes: the sum of three cumulative distributions, one per context.

A distribution is a row of 16 lanes, in which lane k is the weight of the classes below k.
"""

from numba import types

from jmcode.kernels.block_sorting.ans_coder import TOTAL
from jmcode.kernels.common.fixed_point import Int16x16, multiply_rounded
from jmcode.kernels.common.interface import Bytes, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_ones
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    define_constant,
    load_vector,
    pack_mask,
    reinterpret_lanes,
    select_lanes,
    splat_scalar,
    store_vector,
)

CLASS_COUNT = 16
UInt16x16 = Vector(types.uint16, CLASS_COUNT)
_Int8x32 = Vector(types.int8, 32)
_ROW_WEIGHT = (TOTAL - CLASS_COUNT) // 3
_CONTEXT_COUNT = 256
# A model's span holds three tables of rows, the rate of each, and the last prediction.
_TABLE_SIZE = _CONTEXT_COUNT * CLASS_COUNT
_RATES = 3 * _TABLE_SIZE
_BOUNDARIES = _RATES + 3 * CLASS_COUNT
# Rates start at five times their final values, and the excess halves after this many runs.
_WARM_UP_RUNS = 4096

create_model = define_local_span(UInt16s, _BOUNDARIES + CLASS_COUNT + 1)
_get_class_numbers = define_constant(Int16x16, range(CLASS_COUNT))


@jit_function
def initialize_model(model: UInt16s) -> None:
    for index in range(0, _RATES, CLASS_COUNT):
        store_vector(model, index, _get_class_numbers() * (_ROW_WEIGHT // CLASS_COUNT))


@jit_function
def set_rates(model: UInt16s, final_rates: Bytes, run: int) -> None:
    """Set the adaptation rates at `run`. `final_rates` are in units of 2^-12."""
    factor = 8 * 256 + 32 * 256 * _WARM_UP_RUNS // (_WARM_UP_RUNS + run)
    for table in range(3):
        rate = splat_scalar(Int16x16, final_rates[table] * factor >> 8)
        store_vector(model, _RATES + CLASS_COUNT * table, rate)


@jit_inline
def compare_starts(starts: Lanes, value: int) -> Lanes:
    """Return -1 in each lane of `starts` that is at most `value` % TOTAL, and 0 in the others."""
    return select_lanes(starts <= value, splat_scalar(Int16x16, -1), 0)


@jit_inline
def predict_class(
    decoding: bool, model: UInt16s, contexts: tuple[int, int, int], is_reached: Lanes, state: int
) -> tuple[int, int, int]:
    """Return a class and its interval's start and size, and adapt the rows of `contexts` to it.

    The class is the last lane set in `is_reached`, or when decoding, the one that `state` selects.
    """
    first_index = CLASS_COUNT * contexts[0]
    second_index = CLASS_COUNT * contexts[1] + _TABLE_SIZE
    third_index = CLASS_COUNT * contexts[2] + 2 * _TABLE_SIZE
    first = load_vector(Int16x16, model, first_index)
    second = load_vector(Int16x16, model, second_index)
    third = load_vector(Int16x16, model, third_index)
    starts = reinterpret_lanes(UInt16x16, first + _get_class_numbers() + second + third)
    store_vector(model, _BOUNDARIES, starts)
    if decoding:
        is_reached = compare_starts(starts, state)
    number = (count_ones(pack_mask(reinterpret_lanes(_Int8x32, is_reached) < 0)) >> 1) - 1
    begin = model[_BOUNDARIES + number]
    frequency = model[_BOUNDARIES + number + 1] - begin & TOTAL - 1

    target = (is_reached ^ -1) & _ROW_WEIGHT
    store_vector(model, first_index, _adapt_row(model, 0, first, target))
    store_vector(model, second_index, _adapt_row(model, 1, second, target))
    store_vector(model, third_index, _adapt_row(model, 2, third, target))
    return number, begin, frequency


@jit_inline
def _adapt_row(model: UInt16s, table: int, row: Lanes, target: Lanes) -> Lanes:
    rate = load_vector(Int16x16, model, _RATES + CLASS_COUNT * table)
    return row + multiply_rounded(target - row, rate)
