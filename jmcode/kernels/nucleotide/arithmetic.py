"""Vector types, sums and logarithms for the nucleotide model.

A 4-lane vector has a lane for each base; a 16-lane vector, for each match model or HMM state.
"""

from typing import Any

from numba import types

from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    define_shuffle,
    max_lanes,
    reinterpret_lanes,
    splat_scalar,
)
from jmcode.kernels.nucleotide.layout import LANE_COUNT

MANTISSA_BITS = 23
EXPONENT_BIAS = 127
_BITS_OF_ONE = EXPONENT_BIAS << MANTISSA_BITS
# Logarithms are in units of a float's least significant bit, so that they need no scaling.
LOG2_SCALE = 1 << MANTISSA_BITS

FloatX4, IntX4 = Vector(types.float32, 4), Vector(types.int32, 4)
FloatX16, IntX16 = Vector(types.float32, LANE_COUNT), Vector(types.int32, LANE_COUNT)
_ByteX4 = Vector(types.uint8, 4)
_Word = Vector(types.uint32, 1)


def _repeat_per_group(*sources: int) -> list[int]:
    return [start + source for start in range(0, LANE_COUNT, 4) for source in sources]


_swap_neighbours = define_shuffle([1, 0, 3, 2])
swap_pairs = define_shuffle([2, 3, 0, 1])
_shift_one_lane = define_shuffle([4, 0, 1, 2])
_shift_two_lanes = define_shuffle([4, 4, 0, 1])
_get_low_half, _get_high_half = define_shuffle([*range(8)]), define_shuffle([*range(8, 16)])
_get_low_quarter, _get_high_quarter = define_shuffle([*range(4)]), define_shuffle([*range(4, 8)])
_zip_low = define_shuffle(_repeat_per_group(0, LANE_COUNT, 1, LANE_COUNT + 1))
_zip_high = define_shuffle(_repeat_per_group(2, LANE_COUNT + 2, 3, LANE_COUNT + 3))
_zip_low_pairs = define_shuffle(_repeat_per_group(0, 1, LANE_COUNT, LANE_COUNT + 1))
_zip_high_pairs = define_shuffle(_repeat_per_group(2, 3, LANE_COUNT + 2, LANE_COUNT + 3))


@jit_inline
def unpack_bytes(packed: int) -> Lanes:
    """Return the four low bytes of `packed` as floats, lowest first."""
    return convert_lanes(FloatX4, reinterpret_lanes(_ByteX4, splat_scalar(_Word, packed)))


@jit_inline
def approximate_log2(values: Lanes) -> Lanes:
    """Return log2 in units of 1 / LOG2_SCALE: exact at powers of two, and linear between them."""
    return convert_lanes(FloatX4, reinterpret_lanes(IntX4, values) - _BITS_OF_ONE)


@jit_inline
def approximate_exp2(float_type: Any, integer_type: Any, values: Lanes) -> Lanes:
    """Invert `approximate_log2`, for exponents from -126 to 126."""
    return reinterpret_lanes(float_type, convert_lanes(integer_type, values) + _BITS_OF_ONE)


@jit_inline
def sum_lanes(values: Lanes) -> Lanes:
    """Return the sum of four `values` in every lane."""
    pairs = values + _swap_neighbours(values, values)
    return pairs + swap_pairs(pairs, pairs)


@jit_inline
def compute_prefix_sums(values: Lanes) -> Lanes:
    zeros = splat_scalar(FloatX4, 0)
    pairs = values + _shift_one_lane(values, zeros)
    return pairs + _shift_two_lanes(pairs, zeros)


@jit_inline
def sum_four_vectors(for_a: Lanes, for_c: Lanes, for_g: Lanes, for_t: Lanes) -> Lanes:
    """Return the sums of four 16-lane vectors as a 4-lane vector."""
    first = _zip_low(for_a, for_c) + _zip_high(for_a, for_c)
    second = _zip_low(for_g, for_t) + _zip_high(for_g, for_t)
    groups = _zip_low_pairs(first, second) + _zip_high_pairs(first, second)
    halves = _get_low_half(groups, groups) + _get_high_half(groups, groups)
    return _get_low_quarter(halves, halves) + _get_high_quarter(halves, halves)


@jit_inline
def reduce_max(lanes: Lanes) -> float:
    halves = max_lanes(_get_low_half(lanes, lanes), _get_high_half(lanes, lanes))
    values = max_lanes(_get_low_quarter(halves, halves), _get_high_quarter(halves, halves))
    pairs = max_lanes(values, _swap_neighbours(values, values))
    return max_lanes(pairs, swap_pairs(pairs, pairs))[0]
