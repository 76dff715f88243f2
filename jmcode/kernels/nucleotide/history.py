"""The bases coded so far, two bits each: A, C, G and T are 0 to 3, so a complement is `~base`.

The history holds both strands. Base i is at position i, and its complement at `end - 1 - i`, so a
repeat on either strand is read forwards.
"""

from numba import types

from jmcode.kernels.common.interface import Bytes, Record
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import load_word, shift_right
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.common.vectors import Vector, splat_scalar, store_vector
from jmcode.kernels.nucleotide.layout import HISTORY_PADDING

BASES_PER_WORD = 32
# A read starts inside a byte, so only this many of its bases are always valid.
BASES_PER_READ = 28

_Word = Vector(types.int64, 1)


class RecentBases(Record):
    """The last 32 bases, in both bit orders."""

    newest_low: int
    newest_high: int


create_recent_bases = define_local_record(RecentBases)


@jit_inline
def append_base(recent: RecentBases, base: int) -> None:
    recent.newest_low = recent.newest_low << 2 | base
    recent.newest_high = shift_right(recent.newest_high, 2) | base << 62


@jit_inline
def get_end_position(history: Bytes) -> int:
    return 4 * (len(history) - HISTORY_PADDING)


@jit_inline
def store_recent_bases(history: Bytes, recent: RecentBases, position: int) -> None:
    """Write `recent` to both strands. `position` is a multiple of 4, and at least 32."""
    store_vector(history, (position - BASES_PER_WORD) >> 2, splat_scalar(_Word, recent.newest_high))
    store_vector(
        history,
        (get_end_position(history) - position) >> 2,
        splat_scalar(_Word, ~recent.newest_low),
    )


@jit_inline
def read_bases(history: Bytes, position: int) -> int:
    """Return the bases from `position` on, with the first in the lowest bits."""
    return shift_right(load_word(history, position >> 2), 2 * (position & 3))
