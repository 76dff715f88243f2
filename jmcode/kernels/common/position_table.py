"""A hash table of strings' previous positions. An entry is a position above its check bits."""

from jmcode.kernels.common.interface import UInt32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import multiply_high, prefetch_item, select_value

_CHECK_BITS = 5
_CHECK_MASK = (1 << _CHECK_BITS) - 1


@jit_inline
def find_position(table: UInt32s, string_hash: int) -> int:
    """Return the previous position stored for `string_hash`, or 0 if the check bits differ."""
    entry = table[multiply_high(string_hash, len(table))]
    return select_value(
        entry & _CHECK_MASK == _get_check_bits(string_hash), entry >> _CHECK_BITS, 0
    )


@jit_inline
def swap_position(table: UInt32s, string_hash: int, position: int) -> int:
    """Store `position` for `string_hash`, and return the previous position or 0."""
    previous = find_position(table, string_hash)
    table[multiply_high(string_hash, len(table))] = position << _CHECK_BITS | _get_check_bits(
        string_hash
    )
    return previous


@jit_inline
def prefetch_entry(table: UInt32s, string_hash: int) -> None:
    prefetch_item(table, multiply_high(string_hash, len(table)))


@jit_inline
def _get_check_bits(string_hash: int) -> int:
    return string_hash >> 32 & _CHECK_MASK
