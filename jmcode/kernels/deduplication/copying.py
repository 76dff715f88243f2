"""Rebuilds a stream from literals and matches, as docs/format-transforms.md specifies."""

from jmcode.kernels.common.copying import copy_bytes
from jmcode.kernels.common.interface import OVERFLOW, Bytes, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import decode_zigzag
from jmcode.kernels.deduplication.layout import (
    ABSOLUTE_CODE,
    FIRST_PHRASE_CODE,
    RELATIVE_CODE,
    Columns,
)


@jit_function
def join_matches(data: Bytes, columns: Columns, literals: Bytes, sources: UInt32s) -> int:
    """Fill `data`, and `sources` with each phrase's position. Return 0, or OVERFLOW on damage."""
    position = phrase_count = distance = 0
    distances, deltas = columns.distances, columns.deltas
    for match in range(len(columns.gaps)):
        gap, code = columns.gaps[match], columns.codes[match]
        start, phrase = position + gap, code - FIRST_PHRASE_CODE
        if code == ABSOLUTE_CODE and len(distances):
            distance, distances = distances[0], distances[1:]
        elif code == RELATIVE_CODE and len(deltas):
            distance, deltas = distance + decode_zigzag(deltas[0]), deltas[1:]
        elif not 0 <= phrase < phrase_count:
            return OVERFLOW
        if phrase < 0:
            if not 0 < distance <= start:
                return OVERFLOW
            phrase, sources[phrase_count] = phrase_count, start - distance
            phrase_count += 1
        end = start + columns.lengths[phrase]
        if gap > len(literals) or end > len(data):
            return OVERFLOW
        copy_bytes(data[position:], literals, gap)
        _copy_match(data, sources[phrase], start, end)
        literals, position = literals[gap:], end
    if position + len(literals) != len(data):
        return OVERFLOW
    copy_bytes(data[position:], literals, len(literals))
    return 0


@jit_inline
def _copy_match(data: Bytes, source: int, start: int, end: int) -> None:
    while start < end:  # An overlapping source repeats, and doubles with each copy.
        count = min(start - source, end - start)
        copy_bytes(data[start:], data[source:], count)
        start += count
