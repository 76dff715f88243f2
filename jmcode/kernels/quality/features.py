"""The features of the next score, and the context bins they select. A vector lane is a segment."""

from typing import NamedTuple

from numba import types

from jmcode.kernels.common.interface import Bytes, Int32s, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.rans_layout import SEGMENT_COUNT
from jmcode.kernels.common.scalars import count_trailing_zeros
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    load_vector,
    max_lanes,
    min_lanes,
    pack_mask,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.quality.layout import TERM_COUNT, Feature, Model

(
    _SYMBOL_1,
    _SYMBOL_2,
    _LEVEL_1,
    _LEVEL_2,
    _LEVEL_3,
    _LEVEL_4,
    _FAST_MEAN,
    _SLOW_MEAN,
    _READ_MEAN,
    _MAXIMUM,
    _VARIATION,
    _RUN_LENGTH,
    _POSITION,
    _REMAINING,
    _READ_PARITY,
    _PREVIOUS_MEAN,
    _PAST_BASES,
    _NEXT_BASES,
) = map(int, Feature)
# Further state: the scores coded and left in the read, and the bases from 3 before the score to
# 2 after it, with the last highest.
_CODED_COUNT, _LEFT_COUNT, _BASE_WINDOW = range(len(Feature), len(Feature) + 3)
# Features have 8 fraction bits, for the moving averages.
_ONE = 256
_MAX_FEATURE = 255 * _ONE
_MAX_READ_LENGTH = 1 << 30
_MAX_MEAN_WINDOW = 256

_Integers, _Floats = Vector(types.int32, SEGMENT_COUNT), Vector(types.float32, SEGMENT_COUNT)
create_values = define_local_span(Int32s, (_BASE_WINDOW + 1) * SEGMENT_COUNT)
_create_lanes = define_local_span(Int32s, SEGMENT_COUNT)
create_read_indices = define_local_span(Int64s, SEGMENT_COUNT)


class State(NamedTuple):
    # A vector for each feature and each further state variable.
    values: Int32s
    # For each segment, the index in `read_lengths` of its next read.
    read_indices: Int64s
    read_lengths: UInt32s
    bases: Bytes


@jit_function
def start_segments(state: State, segment_length: int) -> None:
    """Find each segment's first read. A segment that starts within a read starts a new history."""
    read_index = read_end = 0
    for segment in range(SEGMENT_COUNT):
        while read_end < segment * segment_length and read_index < len(state.read_lengths):
            read_end += state.read_lengths[read_index]
            read_index += 1
        state.read_indices[segment] = read_index
        left_count = min(max(read_end - segment * segment_length, 0), _MAX_READ_LENGTH)
        state.values[_LEFT_COUNT * SEGMENT_COUNT + segment] = left_count


@jit_inline
def _start_reads(state: State, segment_mask: int) -> None:
    """Move each segment in `segment_mask` to its next read that is not empty."""
    while segment_mask:
        segment = count_trailing_zeros(segment_mask)
        segment_mask &= segment_mask - 1
        values = state.values[segment:]
        index, length = state.read_indices[segment], 0
        while length == 0 and index < len(state.read_lengths):
            length = min(state.read_lengths[index], _MAX_READ_LENGTH)
            index += 1
        state.read_indices[segment] = index
        values[_PREVIOUS_MEAN * SEGMENT_COUNT] = values[_READ_MEAN * SEGMENT_COUNT]
        for feature in range(_READ_PARITY):
            values[feature * SEGMENT_COUNT] = 0
        values[_READ_PARITY * SEGMENT_COUNT] = (index & 1) * _MAX_FEATURE
        values[_CODED_COUNT * SEGMENT_COUNT] = 0
        values[_LEFT_COUNT * SEGMENT_COUNT] = length if length else _MAX_READ_LENGTH


@jit_inline
def advance_bases(state: State, step: int, segment_length: int) -> None:
    """Shift the base that is 2 after score `step` of each segment into its window."""
    next_bases = _create_lanes()
    for segment in range(SEGMENT_COUNT):
        index = min(segment * segment_length + step + 2, len(state.bases) - 1)
        next_bases[segment] = state.bases[index]
    window = (
        _load_feature(state, _BASE_WINDOW) >> 2 | (load_vector(_Integers, next_bases, 0) & 3) << 10
    )
    _store_feature(state, _BASE_WINDOW, window)
    _store_feature(state, _PAST_BASES, (window & 255) * _ONE)
    _store_feature(state, _NEXT_BASES, (window >> 2 & 0xC0 | window >> 6 & 0x30) * _ONE)


@jit_inline
def select_bins(state: State, model: Model, bins: Int32s) -> None:
    """Write a vector of bin indices to `bins` for each context."""
    _start_reads(state, pack_mask(_load_feature(state, _LEFT_COUNT) == 0))
    _store_feature(state, _POSITION, min_lanes(_load_feature(state, _CODED_COUNT), 255) * _ONE)
    _store_feature(state, _REMAINING, min_lanes(_load_feature(state, _LEFT_COUNT) - 1, 255) * _ONE)
    for context in range(len(model.bin_offsets)):
        index = splat_scalar(_Integers, 0)
        for term in range(TERM_COUNT * context, TERM_COUNT * (context + 1)):
            bin_count = model.terms[2 * term + 1]
            index = index * bin_count + (
                _load_feature(state, model.terms[2 * term]) * bin_count >> 16
            )
        store_vector(bins, context * SEGMENT_COUNT, index + model.bin_offsets[context])


@jit_inline
def update_features(state: State, alphabet_size: int, leaves: Lanes) -> None:
    """Append a score to each segment's history. `leaves` are entries of `Model.children`."""
    # Rounding up gives each symbol its own bin, if there are `alphabet_size` bins.
    symbol = (leaves >> 16 & 255) * ((_ONE * _ONE + alphabet_size - 1) // alphabet_size)
    level, last_level = (leaves >> 24 & 255) * _ONE, _load_feature(state, _LEVEL_1)
    longer_run = min_lanes(_load_feature(state, _RUN_LENGTH) + 8 * _ONE, _MAX_FEATURE)
    _store_feature(
        state, _RUN_LENGTH, select_lanes(symbol == _load_feature(state, _SYMBOL_1), longer_run, 0)
    )
    _store_feature(state, _SYMBOL_2, _load_feature(state, _SYMBOL_1))
    _store_feature(state, _SYMBOL_1, symbol)
    for feature in range(_LEVEL_4, _LEVEL_1, -1):
        _store_feature(state, feature, _load_feature(state, feature - 1))
    _store_feature(state, _LEVEL_1, level)
    _store_feature(state, _MAXIMUM, max_lanes(_load_feature(state, _MAXIMUM) - _ONE, level))

    count = _load_feature(state, _CODED_COUNT) + 1
    rate = splat_scalar(_Floats, 1) / convert_lanes(_Floats, min_lanes(count, _MAX_MEAN_WINDOW))
    _update_mean(state, _FAST_MEAN, level, max_lanes(rate, 1 / 4))
    _update_mean(state, _SLOW_MEAN, level, max_lanes(rate, 1 / 16))
    _update_mean(state, _READ_MEAN, level, rate)
    change = select_lanes(count > 1, max_lanes(level - last_level, last_level - level), 0)
    _update_mean(state, _VARIATION, min_lanes(change * 2, _MAX_FEATURE), max_lanes(rate, 1 / 16))
    _store_feature(state, _CODED_COUNT, count)
    _store_feature(state, _LEFT_COUNT, _load_feature(state, _LEFT_COUNT) - 1)


@jit_inline
def _update_mean(state: State, feature: int, value: Lanes, rate: Lanes) -> None:
    mean = _load_feature(state, feature)
    step = convert_lanes(_Integers, convert_lanes(_Floats, value - mean) * rate)
    _store_feature(state, feature, mean + step)


@jit_inline
def _load_feature(state: State, feature: int) -> Lanes:
    return load_vector(_Integers, state.values, feature * SEGMENT_COUNT)


@jit_inline
def _store_feature(state: State, feature: int, value: Lanes) -> None:
    store_vector(state.values, feature * SEGMENT_COUNT, value)
