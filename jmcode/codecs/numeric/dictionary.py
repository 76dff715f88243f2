"""The sorted distinct values of an array, and each element's rank among them."""

from typing import NamedTuple

from jmcode.codecs.numeric.engine import allocate_elements, make_span
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Int64s, UInt32s
from jmcode.kernels.numeric.layout import PADDING, Elements, get_rank_width
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_RANK_ELEMENTS = Kernel("numeric.dictionary.rank_elements")


class Dictionary(NamedTuple):
    entries: Elements
    ranks: Elements
    entropy: float  # Of all ranks at order 0, in bytes.


def build_dictionary(elements: Elements, is_float: bool, max_entry_count: int) -> Dictionary | None:
    """Return None if `elements` has more than `max_entry_count` distinct values."""
    count, width = elements.element_count, elements.width
    max_entry_count = min(max_entry_count, 1 << 8 * width)
    table = allocate_zeros(UInt32s, 3 * (max_entry_count + 1))
    keys = allocate_zeros(Int64s, max_entry_count + 1, sparse=True)
    counts = allocate_zeros(Int64s, 2 * len(keys), sparse=True)
    entries, bits = allocate_elements(max_entry_count, width), make_span("d", [0])
    ranks = allocate_zeros(Bytes, count * get_rank_width(max_entry_count) + PADDING)
    entry_count = _RANK_ELEMENTS(elements, is_float, table, keys, counts, entries, ranks, bits)
    if entry_count == OVERFLOW:
        return None
    return Dictionary(
        entries._replace(element_count=entry_count),
        Elements(ranks, count, get_rank_width(entry_count), False),
        bits[0] / 8,
    )
