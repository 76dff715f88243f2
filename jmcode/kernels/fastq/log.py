"""Collects column values in order of creation, and sorts them into columns."""

from jmcode.kernels.common.interface import UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.fastq.layout import COLUMN_COUNT, Log, Sizes

_create_offsets = define_local_span(UInt32s, COLUMN_COUNT)


@jit_inline
def append_value(log: Log, sizes: Sizes, column: int, value: int) -> None:
    index = sizes.value_count
    sizes.value_count = index + 1
    if index < len(log.values):
        log.columns[index] = column
        log.values[index] = value


@jit_function
def sort_columns(log: Log, words: UInt32s) -> int:
    """Write the column count, the column lengths and the columns to the zeroed `words`."""
    words[0] = COLUMN_COUNT
    for index in range(len(log.columns)):
        words[1 + log.columns[index]] += 1
    offsets, offset = _create_offsets(), 1 + COLUMN_COUNT
    for column in range(COLUMN_COUNT):
        offsets[column] = offset
        offset += words[1 + column]
    for index in range(len(log.columns)):
        column = log.columns[index]
        words[offsets[column]] = log.values[index]
        offsets[column] += 1
    return 0
