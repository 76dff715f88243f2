"""Adaptive binary models for the corrections: flags and numbers, each in a context."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import TOTAL, Coder, code_bit
from jmcode.kernels.common.scalars import bit_length

# An entry is (frequency of 0 - _INITIAL_FREQUENCY) << _COUNT_BITS | count, so it starts as zero.
_INITIAL_FREQUENCY = 3 * TOTAL // 4
_COUNT_BITS = 8
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_MIN_FREQUENCY = 1 << 10
_MAX_NUMBER_BITS = 28
# The contexts that a number takes: its unary bit length, then the bits below the leading one.
NUMBER_SIZE = 64


class Model(NamedTuple):
    decoding: bool
    coder: Coder
    code: Bytes
    entries: Int64s


@jit_inline
def code_flag_inline(model: Model, context: int, flag: bool) -> bool:
    entry = model.entries[context]
    frequency, count = _INITIAL_FREQUENCY + (entry >> _COUNT_BITS), entry & _MAX_COUNT
    flag = code_bit(model.decoding, model.coder, model.code, frequency, flag)
    error = (_MIN_FREQUENCY if flag else TOTAL - _MIN_FREQUENCY) - frequency
    if count == _MAX_COUNT:
        model.entries[context] = entry + (error >> _COUNT_BITS << _COUNT_BITS)
    else:
        model.entries[context] = entry + (error // (count + 2) << _COUNT_BITS) + 1
    return flag


@jit_function
def code_flag(model: Model, context: int, flag: bool) -> bool:
    """Code `flag` and return it. The decoder ignores the argument, here and below."""
    return code_flag_inline(model, context, flag)


@jit_function
def code_number(model: Model, context: int, number: int) -> int:
    """Code a number below 2^_MAX_NUMBER_BITS in the NUMBER_SIZE contexts from `context` on."""
    size = 0
    while size < _MAX_NUMBER_BITS and code_flag(model, context + size, size < bit_length(number)):
        size += 1
    result = min(size, 1)
    for shift in range(size - 2, -1, -1):
        # The first bit depends on the size. The others share a context if only zeros precede them.
        index = size if shift == size - 2 else _MAX_NUMBER_BITS + 1 + (result & result - 1 == 0)
        result += result + code_flag(model, context + 32 + index, number >> shift & 1 != 0)
    return result


@jit_function
def code_expected(model: Model, context: int, expected: int, number: int) -> int:
    """Code whether `number` differs from `expected`, and if so the number."""
    if code_flag(model, context + NUMBER_SIZE - 1, number != expected):
        return code_number(model, context, number)
    return expected
