"""A range variant of asymmetric numeral systems (rANS), with 64-bit states and 32-bit words.

One step codes an interval of the integers below TOTAL, and up to 15 extra bits. Decoding needs no
division and no branch, and takes half the instructions of the range coder. The encoder must work
backwards, so it buffers the steps of a chunk.
"""

from typing import Any

from numba import types

from jmcode.kernels.common.interface import Int64s, UInt32s
from jmcode.kernels.common.jit import define_instruction, jit_function, jit_inline
from jmcode.kernels.common.scalars import select_value

TOTAL_BITS = 16
TOTAL = 1 << TOTAL_BITS
# Between steps, a state is in [MIN_STATE, 2^63). A chunk ends with both states at MIN_STATE.
MIN_STATE = 1 << 31
STATE_WORDS = 2


@define_instruction(types.int64, types.int64, types.int64)
def _divide_unsigned(builder: Any, dividend: Any, divisor: Any) -> Any:
    return builder.udiv(dividend, divisor)


@jit_inline
def read_state(words: UInt32s, position: int) -> int:
    return (words[position + 1] & 0x7FFFFFFF) << 32 | words[position]


@jit_inline
def decode_step(
    state: int, begin: int, frequency: int, width: int, words: UInt32s, position: int
) -> tuple[int, int, int]:
    """Consume the interval that holds state % TOTAL. Return the extra bits, state and position."""
    state = frequency * (state >> TOTAL_BITS) + (state & TOTAL - 1) - begin
    extra_bits, state = state & (1 << width) - 1, state >> width
    is_low = state < MIN_STATE
    return extra_bits, select_value(is_low, state << 32 | words[position], state), position + is_low


@jit_inline
def pack_step(begin: int, frequency: int, width: int, extra_bits: int) -> int:
    return extra_bits << 40 | width << 32 | frequency << 16 | begin


@jit_function
def encode_chunk(steps: Int64s, words: UInt32s) -> int:
    """Code `steps` with two states in turn, into the end of `words`. Return the first index."""
    first_state = second_state = MIN_STATE
    position = len(words)
    for index in range(len(steps) - 2, -1, -2):
        second_state, position = _encode_step(second_state, steps[index + 1], words, position)
        first_state, position = _encode_step(first_state, steps[index], words, position)
    position -= 2 * STATE_WORDS
    words[position], words[position + 1] = first_state, first_state >> 32
    words[position + 2], words[position + 3] = second_state, second_state >> 32
    return position


@jit_inline
def _encode_step(state: int, step: int, words: UInt32s, position: int) -> tuple[int, int]:
    begin, frequency, width = step & 0xFFFF, step >> 16 & 0xFFFF, step >> 32 & 63
    is_high = state >> 63 - TOTAL_BITS - width >= frequency
    words[position - 1] = state
    state = select_value(is_high, state >> 32, state) << width | step >> 40
    quotient = _divide_unsigned(state, frequency)
    return state + quotient * (TOTAL - frequency) + begin, position - is_high
