"""Interleaved rANS with one 31-bit state for each segment, renormalised by 16-bit words.

A chunk is the states, high word first, and then the words in the order that the decoder reads
them. The encoder records a chunk's intervals, and codes them in reverse.
"""

from numba import types

from jmcode.kernels.common.interface import OVERFLOW, Int32s, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.rans_layout import SEGMENT_COUNT, Buffers
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    load_vector,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)

TOTAL_BITS = 14
TOTAL = 1 << TOTAL_BITS
_STATE_BITS = 31
_WORD_BITS = 16
_MIN_STATE = 1 << _STATE_BITS - _WORD_BITS

_Integers, _Doubles = Vector(types.int32, SEGMENT_COUNT), Vector(types.float64, SEGMENT_COUNT)
create_states = define_local_span(Int32s, SEGMENT_COUNT)


class Cursor(Record):
    position: int  # In `Buffers.code`.
    interval_count: int  # Per segment, in the current chunk.


create_cursor = define_local_record(Cursor)


@jit_inline
def start_chunk(decoding: bool, states: Int32s, cursor: Cursor, buffers: Buffers) -> None:
    cursor.interval_count = 0
    if decoding:
        words = buffers.code[min(cursor.position, len(buffers.code) - 2 * SEGMENT_COUNT) :]
        for segment in range(SEGMENT_COUNT):
            states[segment] = words[2 * segment] << _WORD_BITS | words[2 * segment + 1]
        cursor.position += 2 * SEGMENT_COUNT


@jit_inline
def finish_chunk(decoding: bool, cursor: Cursor, buffers: Buffers) -> bool:
    """Return False if the encoder's chunk does not fit in `buffers.code`."""
    if not decoding:
        cursor.position = _encode_chunk(buffers, cursor.interval_count, cursor.position)
    return cursor.position != OVERFLOW


@jit_inline
def get_targets(states: Int32s) -> Lanes:
    """Decoding: return the integers below TOTAL that the next intervals contain."""
    return load_vector(_Integers, states, 0) & TOTAL - 1


@jit_inline
def code_intervals(
    decoding: bool, states: Int32s, cursor: Cursor, buffers: Buffers, begins: Lanes, ends: Lanes
) -> None:
    """Record one interval for each segment, or consume those that the decoder has found."""
    if decoding:
        values = (load_vector(_Integers, states, 0) >> TOTAL_BITS) * (ends - begins)
        values += get_targets(states) - begins
        is_low = values < _MIN_STATE
        words = buffers.code[min(cursor.position, len(buffers.code) - SEGMENT_COUNT) :]
        mask, word_count = pack_mask(is_low), 0
        for segment in range(SEGMENT_COUNT):
            states[segment] = words[word_count]
            word_count += mask >> segment & 1
        refilled = values << _WORD_BITS | load_vector(_Integers, states, 0)
        store_vector(states, 0, select_lanes(is_low, refilled, values))
        cursor.position += word_count
    else:
        offset = cursor.interval_count * SEGMENT_COUNT
        store_vector(buffers.intervals, offset, begins << _WORD_BITS | ends - begins)
    cursor.interval_count += 1


@jit_function
def _encode_chunk(buffers: Buffers, interval_count: int, position: int) -> int:
    """Write the recorded intervals' code at `position`. Return its end, or OVERFLOW."""
    words, start, lanes = buffers.chunk_code, len(buffers.chunk_code), create_states()
    states = splat_scalar(_Integers, _MIN_STATE)
    for index in range(interval_count - 1, -1, -1):
        intervals = load_vector(_Integers, buffers.intervals, index * SEGMENT_COUNT)
        frequencies = intervals & 0xFFFF
        is_high = states >> _STATE_BITS - TOTAL_BITS >= frequencies
        store_vector(lanes, 0, states)
        mask = pack_mask(is_high)
        for segment in range(SEGMENT_COUNT - 1, -1, -1):
            words[start - 1] = lanes[segment]
            start -= mask >> segment & 1
        states = select_lanes(is_high, states >> _WORD_BITS, states)
        ratios = convert_lanes(_Doubles, states) / convert_lanes(_Doubles, frequencies)
        quotients = convert_lanes(_Integers, ratios)
        states += (quotients << TOTAL_BITS) - quotients * frequencies + (intervals >> _WORD_BITS)
    start -= 2 * SEGMENT_COUNT
    for segment in range(SEGMENT_COUNT):
        words[start + 2 * segment] = states[segment] >> _WORD_BITS
        words[start + 2 * segment + 1] = states[segment]
    if len(words) - start > len(buffers.code) - position:
        return OVERFLOW
    for index in range(len(words) - start):
        buffers.code[position + index] = words[start + index]
    return position + len(words) - start
