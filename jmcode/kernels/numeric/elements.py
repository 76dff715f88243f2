"""Loads and stores of array elements, and their conversions to integers and floats."""

from typing import Any

from llvmlite import ir
from numba import types

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import define_instruction, jit_function, jit_inline
from jmcode.kernels.common.scalars import float_to_bits, load_word, select_value, swap_bytes
from jmcode.kernels.common.vectors import Vector, splat_scalar, store_vector
from jmcode.kernels.numeric.layout import Elements, FloatFormat

_Int64x1 = Vector(types.int64, 1)


@define_instruction(types.int64, types.int64, types.int64)
def wrapping_subtract(builder: Any, left: Any, right: Any) -> Any:
    return builder.sub(left, right)


@define_instruction(types.float64, types.int64)
def bits_to_float(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.DoubleType())


@jit_inline
def decode_magnitude(element: int, form: FloatFormat) -> float:
    """Return the absolute value of a float. In a narrow format, infinity and NaN become finite."""
    magnitude_bits = element & ~(-1 << 8 * form.width - 1)
    return bits_to_float(magnitude_bits << 53 - form.precision - form.zero_bits) * form.bias_factor


@jit_inline
def encode_magnitude(value: float, form: FloatFormat) -> int:
    """Return the bits of the float nearest to the non-negative `value`, with ties rounded up."""
    dropped_bits = 53 - form.precision
    bits = float_to_bits(value * form.inverse_bias_factor) + (1 << dropped_bits >> 1)
    return bits >> dropped_bits << form.zero_bits


@jit_inline
def extend_sign(value: int, width: int) -> int:
    return value << 64 - 8 * width >> 64 - 8 * width


@jit_inline
def order_float(element: int, width: int) -> int:
    """Convert between sign-magnitude and two's complement. Negative zero maps to the minimum."""
    negated = wrapping_subtract(-1 << 8 * width - 1, element)
    return select_value(element < 0, negated | -1 << 8 * width - 1, element)


@jit_inline
def round_to_integer(value: float) -> int:
    """Return the nearest integer, with ties rounded up. `value` must be within +-2^62."""
    truncated = int(value)
    fraction = value - float(truncated)
    return truncated + int(fraction >= 0.5) - int(fraction < -0.5)


@jit_inline
def estimate_log2(value: float) -> float:
    """Return the binary logarithm of a positive `value`, within 0.01."""
    bits = float_to_bits(value)
    fraction = (bits & (1 << 52) - 1) / (1 << 52)
    return (bits >> 52) - 1023 + fraction * (1.3466 - 0.3466 * fraction)


@jit_inline
def load_element(elements: Elements, index: int) -> int:
    """Return the element at `index`, sign-extended."""
    data, position, unused_bits = elements.data, index * elements.width, 64 - 8 * elements.width
    word = load_word(data, position) if position + 8 <= len(data) else _load_tail(data, position)
    return (swap_bytes(word) if elements.is_big_endian else word << unused_bits) >> unused_bits


@jit_function
def _load_tail(data: Bytes, position: int) -> int:
    word, index = 0, len(data)
    while index > position:
        index -= 1
        word = word << 8 | data[index]
    return word


@jit_inline
def store_word(data: Bytes, position: int, word: int) -> None:
    store_vector(data, position, splat_scalar(_Int64x1, word))


@jit_inline
def store_element(elements: Elements, index: int, element: int) -> None:
    """Store `element`, and overwrite up to seven bytes after it."""
    if elements.is_big_endian:
        element = swap_bytes(element << 64 - 8 * elements.width)
    store_word(elements.data, index * elements.width, element)
