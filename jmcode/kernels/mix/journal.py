"""Saves the symbol loop's records between calls, and undoes a call's writes to the tables.

A journal is a bitmap of modified cache lines, indexed by their addresses modulo its size. Its
length is a power of two that covers all tables. An empty journal disables logging.
"""

from typing import Any

from numba import types
from numba.core.typing import signature
from numba.extending import intrinsic

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, wrapping_add
from jmcode.kernels.common.spans import WORD, Span, get_item_pointer
from jmcode.kernels.common.vectors import load_vector, store_vector

_LINE_BITS = 6


@intrinsic
def view_record(typing_context: Any, words: Span, record: Any) -> Any:
    """Return the start of the Int64s `words` as a record of the same type as `record`."""

    def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
        start = get_item_pointer(context, builder, values[0], WORD(0), WORD(record.size // 8))
        return builder.bitcast(start, context.get_value_type(record))

    return signature(record, words, record), generate_code


@intrinsic
def _get_item_address(typing_context: Any, table: Span, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.ptrtoint(get_item_pointer(context, builder, *values), WORD)

    return signature(types.int64, table, types.int64), generate_code


@jit_inline
def log_write(journal: Int64s, table: Any, index: int) -> None:
    """Mark the cache line that contains `table[index]` as modified."""
    line = _get_item_address(table, index) >> _LINE_BITS
    journal[line >> 6 & len(journal) - 1] |= 1 << (line & 63)


@jit_function
def undo_writes(journal: Int64s, memory: Bytes, snapshot: Bytes) -> int:
    """Copy marked lines from `snapshot` to `memory`, which holds the tables. Clear `journal`."""
    base, offset_mask = _get_item_address(memory, 0), (64 * len(journal) << _LINE_BITS) - 1
    for index in range(len(journal)):
        word = journal[index]
        while word:
            offset = (64 * index + count_trailing_zeros(word) << _LINE_BITS) - base & offset_mask
            store_vector(memory, offset, load_vector(UInt8x32, snapshot, offset))
            store_vector(memory, offset + 32, load_vector(UInt8x32, snapshot, offset + 32))
            word &= wrapping_add(word, -1)
        journal[index] = 0
    return 0
