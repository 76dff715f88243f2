"""Extracts sequences of characters from text, by a table of byte classes."""

from jmcode.kernels.analysis.layout import BREAK, COMMENT, HEADER, SKIP
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline


@jit_function
def split_sequences(data: Bytes, classes: Bytes, symbols: Bytes, ends: Int64s) -> int:
    """Write `symbols` and the `ends` of the non-empty sequences, and return how many there are.

    `symbols` is as long as `data`, and `ends` has more than half that length.
    """
    position = length = last_end = sequence_count = 0
    while position <= len(data):
        byte_class = classes[data[position]] if position < len(data) else BREAK
        if byte_class < SKIP:
            symbols[length] = byte_class
            length += 1
        elif byte_class == COMMENT and (position == 0 or _is_line_end(data[position - 1])):
            position = _find_last_in_line(data, position)
        elif byte_class != SKIP:
            if length > last_end:
                ends[sequence_count] = last_end = length
                sequence_count += 1
            if byte_class == HEADER:
                position = _find_last_in_line(data, position)
        position += 1
    return sequence_count


@jit_inline
def _is_line_end(value: int) -> bool:
    return value == 10 or value == 13


@jit_inline
def _find_last_in_line(data: Bytes, position: int) -> int:
    while position + 1 < len(data) and not _is_line_end(data[position + 1]):
        position += 1
    return position
