"""The inverse Burrows-Wheeler transform. Many cursors advance in turn, to overlap cache misses."""

from jmcode.kernels.block_sorting.layout import INVALID, MAX_CURSOR_COUNT, Runs
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import prefetch_item
from jmcode.kernels.common.spans import define_local_span

_create_cursors = define_local_span(Int64s, MAX_CURSOR_COUNT)
_create_first_rows = define_local_span(Int64s, 256)


@jit_function
def invert_transform(runs: Runs, interval: int, starts: Int64s, text: Bytes) -> int:
    """Fill `text`, and return 0, or INVALID if a cursor does not end at its index in `starts`.

    starts[k] belongs to the suffix at k * `interval`, and must be below len(text). Cursor k writes
    the `interval` bytes from that position, last byte first.
    """
    rows, first_rows = _create_cursors(), _create_first_rows()
    for byte in range(255):
        first_rows[byte + 1] = first_rows[byte] + runs.counts[byte]
    last_cursor, primary_row = len(starts) - 1, starts[0]
    for cursor in range(last_cursor):
        rows[cursor] = _get_row(starts[cursor + 1], primary_row)
    rows[last_cursor] = _get_row(0, primary_row)
    for offset in range(interval - 1, -1, -1):
        position = offset
        for cursor in range(last_cursor + (last_cursor * interval + offset < len(text))):
            entry = runs.entries[rows[cursor] + (rows[cursor] < primary_row)]
            text[position] = entry
            rows[cursor] = row = first_rows[entry & 0xFF] + (entry >> 8)
            prefetch_item(runs.entries, row + (row < primary_row))
            position += interval
    for cursor in range(1, len(starts)):
        if rows[cursor] != _get_row(starts[cursor], primary_row):
            return INVALID
    return 0 if rows[0] == primary_row else INVALID


@jit_inline
def _get_row(index: int, primary_row: int) -> int:
    """Return the row of `index` in the transform, which starts with the empty suffix's row, -1."""
    return index - (index <= primary_row)
