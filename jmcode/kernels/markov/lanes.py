"""Vectors of LANES float64 values, and exactly reproducible mathematics on them."""

import math
from typing import Any

from llvmlite import ir
from numba import types

from jmcode.kernels.common import vectors
from jmcode.kernels.common.interface import Float64s
from jmcode.kernels.common.jit import define_instruction, jit_inline
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    max_lanes,
    reinterpret_lanes,
    splat_scalar,
)
from jmcode.kernels.markov.layout import LANES

REALS = Vector(types.float64, LANES)
SINGLES = Vector(types.float32, LANES)
INTEGERS = Vector(types.int32, LANES)
_WORDS = Vector(types.int64, LANES)
_UNSIGNED = Vector(types.uint64, LANES)

_MANTISSA_BITS = 52
_BITS_OF_ONE = 0x3FF << _MANTISSA_BITS
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD
LOG_2 = 0.6931471805599453
_HALF_LOG_2_PI = 0.9189385332046728
# Adding this leaves the nearest integer in a float's lowest bits.
_ROUNDING_BIAS = 1.5 * (1 << _MANTISSA_BITS)


@define_instruction(types.float64, types.float64)
def compute_square_root(builder: Any, value: Any) -> Any:
    """Emit the hardware instruction. numba's `math.sqrt` calls libm."""
    return vectors.call_llvm(builder, "llvm.sqrt.f64", value.type, value)


@define_instruction(REALS, REALS)
def compute_square_roots(builder: Any, lanes: Any) -> Any:
    return vectors.call_llvm(builder, f"llvm.sqrt.v{LANES}f64", lanes.type, lanes)


@define_instruction(REALS, SINGLES)
def widen_lanes(builder: Any, singles: Any) -> Any:
    return builder.fpext(singles, ir.VectorType(ir.DoubleType(), LANES))


@vectors.define_operation(vectors.get_named_type)
def get_lane_indices(context: Any, builder: Any, call: Any, kind: Any) -> Any:
    return context.get_value_type(call.return_type)(list(range(LANES)))


@vectors.define_operation(lambda lanes: types.float64)
def sum_lanes(context: Any, builder: Any, call: Any, lanes: Any) -> Any:
    """Sum `lanes` in index order, which is the same on every CPU."""
    zero = lanes.type.element(0)
    return vectors.call_llvm(
        builder, f"llvm.vector.reduce.fadd.v{LANES}f64", zero.type, zero, lanes
    )


def _define_polynomial(*coefficients: float) -> Any:
    """Return a function that applies Horner's rule. `coefficients` start at the highest power."""

    @define_instruction(REALS, REALS)
    def evaluate(builder: Any, lanes: Any) -> Any:
        total = lanes.type([coefficients[0]] * LANES)
        for coefficient in coefficients[1:]:
            total = builder.fadd(builder.fmul(total, lanes), lanes.type([coefficient] * LANES))
        return total

    return evaluate


# Each series has enough terms for an error of 1e-15 on the range that it is given.
_evaluate_atanh_series = _define_polynomial(*(2 / odd for odd in range(19, 0, -2)))
_evaluate_exp_series = _define_polynomial(
    *(1 / math.factorial(power) for power in range(12, -1, -1))
)
_evaluate_stirling_series = _define_polynomial(-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


@jit_inline
def load_reals(span: Float64s, index: int) -> Lanes:
    return vectors.load_vector(REALS, span, index)


@jit_inline
def splat_real(value: float) -> Lanes:
    return splat_scalar(REALS, value)


@jit_inline
def invert_lanes(lanes: Lanes) -> Lanes:
    return splat_scalar(REALS, 1.0) / lanes


@jit_inline
def compute_log(lanes: Lanes) -> Lanes:
    """Return the natural logarithm of each of `lanes`, which must be positive and normal."""
    bits = reinterpret_lanes(_WORDS, lanes)
    exponent = bits - _BITS_OF_ROOT_HALF >> _MANTISSA_BITS
    near_one = reinterpret_lanes(REALS, bits - (exponent << _MANTISSA_BITS))
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return convert_lanes(
        REALS, convert_lanes(INTEGERS, exponent)
    ) * LOG_2 + ratio * _evaluate_atanh_series(ratio * ratio)


@jit_inline
def compute_exp(lanes: Lanes) -> Lanes:
    """Return the exponential of each of `lanes`, which must be below 700. Clamps at -300."""
    lanes = max_lanes(lanes, -300.0)
    rounded = lanes * (1 / LOG_2) + _ROUNDING_BIAS
    power_of_two = (reinterpret_lanes(_WORDS, rounded) << _MANTISSA_BITS) + _BITS_OF_ONE
    return _evaluate_exp_series(lanes - (rounded - _ROUNDING_BIAS) * LOG_2) * reinterpret_lanes(
        REALS, power_of_two
    )


@jit_inline
def compute_log_gamma(lanes: Lanes) -> Lanes:
    """Return log Gamma of each of `lanes`, which must be at least 32, by Stirling's series."""
    inverse = invert_lanes(lanes)
    tail = inverse * _evaluate_stirling_series(inverse * inverse)
    return (lanes - 0.5) * compute_log(lanes) - lanes + _HALF_LOG_2_PI + tail


@jit_inline
def draw_uniforms(position: int) -> Lanes:
    """Return the outputs of SplitMix64 from `position` on, as reals strictly between 0 and 1."""
    words = (get_lane_indices(_UNSIGNED) + (position + 1)) * 0x9E3779B97F4A7C15
    words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
    words = (words ^ words >> 27) * 0x94D049BB133111EB
    return reinterpret_lanes(REALS, (words ^ words >> 31) >> 12 | _BITS_OF_ONE | 1) - 1.0
