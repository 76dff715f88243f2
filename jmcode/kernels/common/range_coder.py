"""The range coder that all models share.

A model gives each symbol an interval [start, end) of the integers below TOTAL. The intervals are
not empty, and together they cover 0 to TOTAL. The coder's range stays in [2^31, 2^63) and is split
by a full-width product, so no probability is lost to rounding. Output is big-endian 32-bit words,
the last without its trailing zero bytes: the decoder reads zeros past the end of its input.

`decoding` selects the direction in every function, so one symbol loop serves both.
"""

from jmcode.kernels.common.interface import OVERFLOW, Bytes, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    multiply_high,
    select_value,
    shift_right,
    wrapping_add,
)
from jmcode.kernels.common.spans import define_local_record

TOTAL_BITS = 31
TOTAL = 1 << TOTAL_BITS
_FULL_RANGE = (1 << 63) - 1
_WORD_BYTES = 4


class Coder(Record):
    # Encoding: the interval's low end, with a pending carry in bit 63.
    # Decoding: the code value minus that low end.
    low: int
    range: int
    position: int


create_coder = define_local_record(Coder)


@jit_inline
def start_coder(decoding: bool, coder: Coder, code: Bytes) -> None:
    coder.range = _FULL_RANGE
    if decoding:
        # The first word of the code is 32 bits and the range is 63, so the decoder runs 31 bits
        # into the next word and keeps its lowest bit for later.
        first = _read_word(code, 0) << 31 | _read_word(code, _WORD_BYTES) >> 1
        coder.low = min(first, _FULL_RANGE - 1)
        coder.position = _WORD_BYTES


@jit_inline
def is_below(coder: Coder, boundary: int) -> bool:
    """Decoding: return whether the next symbol's interval ends at or before `boundary`."""
    return coder.low < _scale_boundary(coder, boundary)


@jit_inline
def decode_target(coder: Coder) -> int:
    """Decoding: return the integer below TOTAL that the next symbol's interval contains."""
    estimate = int(float(coder.low) / float(coder.range) * TOTAL)
    while is_below(coder, estimate):
        estimate -= 1
    while not is_below(coder, estimate + 1):
        estimate += 1
    return estimate


@jit_inline
def code_interval(decoding: bool, coder: Coder, code: Bytes, begin: int, end: int) -> None:
    """Encode a symbol's interval, or consume it once the decoder has found the symbol."""
    low_offset = _scale_boundary(coder, begin)
    _narrow_interval(decoding, coder, code, low_offset, _scale_boundary(coder, end) - low_offset)


@jit_inline
def code_bit(decoding: bool, coder: Coder, code: Bytes, zero_frequency: int, bit: bool) -> bool:
    """Code a bit whose 0 has the interval [0, zero_frequency). The decoder ignores `bit`."""
    split = _scale_boundary(coder, zero_frequency)
    if decoding:
        bit = coder.low >= split
    _narrow_interval(
        decoding,
        coder,
        code,
        select_value(bit, split, 0),
        select_value(bit, coder.range - split, split),
    )
    return bit


@jit_inline
def has_overflowed(coder: Coder, code: Bytes) -> bool:
    """Encoding: return whether the output is already longer than the buffer `code`."""
    return coder.position > len(code)


@jit_inline
def finish_coder(coder: Coder, code: Bytes) -> int:
    """Encoding: end the code, and return its length or OVERFLOW."""
    return _flush_code(code, coder.position, coder.low, coder.range)


@jit_inline
def _scale_boundary(coder: Coder, boundary: int) -> int:
    return multiply_high(coder.range << 1, boundary << 32)


@jit_inline
def _narrow_interval(
    decoding: bool, coder: Coder, code: Bytes, low_offset: int, width: int
) -> None:
    coder.low = coder.low - low_offset if decoding else wrapping_add(coder.low, low_offset)
    coder.range = width
    if width < TOTAL:
        if decoding:
            kept_bit = _read_word(code, coder.position) & 1
            next_word = _read_word(code, coder.position + _WORD_BYTES)
            coder.low = coder.low << 32 | kept_bit << 31 | next_word >> 1
        else:
            _write_word(code, coder.position, coder.low)
            coder.low = (coder.low & (TOTAL - 1)) << 32
        coder.position += _WORD_BYTES
        coder.range = width << 32


@jit_inline
def _read_word(code: Bytes, position: int) -> int:
    if position + _WORD_BYTES <= len(code):
        high_half = code[position] << 24 | code[position + 1] << 16
        return high_half | code[position + 2] << 8 | code[position + 3]
    return _read_last_word(code, position)


@jit_function
def _read_last_word(code: Bytes, position: int) -> int:
    word = 0
    for index in range(position, len(code)):
        word |= code[index] << 8 * (position + _WORD_BYTES - 1 - index)
    return word


@jit_function
def _write_word(code: Bytes, position: int, low: int) -> None:
    """Write the top word of `low`, after carrying into the bytes before it."""
    if position > len(code):
        return
    index = position
    while low < 0 and index > 0:
        index -= 1
        code[index] += 1
        if code[index] != 0:
            break
    for offset in range(min(_WORD_BYTES, len(code) - position)):
        code[position + offset] = low >> (55 - 8 * offset)


@jit_function
def _flush_code(code: Bytes, position: int, low: int, width: int) -> int:
    """Write the interval's value with the most trailing zeros, which always fits in one word."""
    zeros = (1 << bit_length(width) - 1) - 1
    value = wrapping_add(low, zeros) & ~zeros
    word = shift_right(value, 31) & 0xFFFFFFFF
    length = position + _WORD_BYTES
    while length > position and word & 0xFF == 0:
        word >>= 8
        length -= 1
    if length > len(code):
        return OVERFLOW
    _write_word(code, position, value)
    return length
