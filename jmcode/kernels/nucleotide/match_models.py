"""Sixteen match models, whose weighted predictions score the next base.

A match model keeps its offset through any number of substitutions. Its weight falls exponentially
with two moving averages of its misses. A better candidate replaces the least reliable model.
"""

from typing import NamedTuple

from numba import types

from jmcode.kernels.common.interface import Int32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import count_ones, shift_right
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    load_vector,
    pack_mask,
    reinterpret_lanes,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.nucleotide import history
from jmcode.kernels.nucleotide.arithmetic import (
    LOG2_SCALE,
    FloatX16,
    IntX16,
    approximate_exp2,
    reduce_max,
    sum_four_vectors,
)
from jmcode.kernels.nucleotide.history import BASES_PER_READ, RecentBases
from jmcode.kernels.nucleotide.layout import LANE_COUNT, MatchFinder, MatchParameters

_RANDOM_MISS_RATE = 0.75
# The miss value of a hit. It is nonzero so that no average decays to a subnormal.
_MIN_MISS_VALUE = 2.0**-30
_BASE_LOW_BITS = 0x5555555555555555

_LaneMask, _LaneBits = Vector(types.boolean, LANE_COUNT), Vector(types.uint16, 1)
_create_row = define_local_span(Int32s, LANE_COUNT)


class MatchModels(NamedTuple):
    # Each model's match position minus the current position.
    offsets: Lanes
    # The next 16 predictions, the first lowest.
    predicted_bases: Lanes
    fast_miss_rates: Lanes
    slow_miss_rates: Lanes


@jit_inline
def create_match_models() -> MatchModels:
    zeros, miss_rates = splat_scalar(IntX16, 0), splat_scalar(FloatX16, _RANDOM_MISS_RATE)
    return MatchModels(zeros, zeros, miss_rates, miss_rates)


@jit_inline
def score_bases(matches: MatchModels, parameters: MatchParameters) -> Lanes:
    """Return the sum of the models' weighted predictions for each base."""
    log_weights = matches.fast_miss_rates * (-LOG2_SCALE * parameters.fast_penalty)
    log_weights -= matches.slow_miss_rates * (LOG2_SCALE * parameters.slow_penalty)
    weights = approximate_exp2(FloatX16, IntX16, log_weights)
    mismatch_weights = weights * parameters.mismatch_probability
    predicted = matches.predicted_bases & 3
    scores = sum_four_vectors(
        select_lanes(predicted == 0, weights, mismatch_weights),
        select_lanes(predicted == 1, weights, mismatch_weights),
        select_lanes(predicted == 2, weights, mismatch_weights),
        select_lanes(predicted == 3, weights, mismatch_weights),
    )
    return scores + parameters.score_floor


@jit_inline
def update_miss_rates(matches: MatchModels, parameters: MatchParameters, base: int) -> MatchModels:
    hit = matches.predicted_bases & 3 == base
    return MatchModels(
        matches.offsets,
        matches.predicted_bases >> 2,
        _update_average(matches.fast_miss_rates, hit, parameters.fast_rate),
        _update_average(matches.slow_miss_rates, hit, parameters.slow_rate),
    )


@jit_inline
def _update_average(misses: Lanes, hit: Lanes, rate: float) -> Lanes:
    return misses * (1 - rate) + select_lanes(hit, splat_scalar(FloatX16, _MIN_MISS_VALUE), rate)


@jit_inline
def load_predictions(matches: MatchModels, finder: MatchFinder, position: int) -> MatchModels:
    row = _create_row()
    store_vector(row, 0, matches.offsets)
    for index in range(LANE_COUNT):
        row[index] = history.read_bases(
            finder.history, min(position + row[index], history.get_end_position(finder.history))
        )
    return MatchModels(
        matches.offsets,
        load_vector(IntX16, row, 0),
        matches.fast_miss_rates,
        matches.slow_miss_rates,
    )


@jit_inline
def admit_candidate(
    matches: MatchModels,
    parameters: MatchParameters,
    finder: MatchFinder,
    recent: RecentBases,
    position: int,
    offset: int,
) -> MatchModels:
    """Replace the worst model by the match at `offset`, if that has a lower miss rate."""
    match_position = position + offset
    if (
        match_position < BASES_PER_READ
        or match_position > history.get_end_position(finder.history)
        or -finder.stride < offset <= 0
    ):
        return matches
    match_context = history.read_bases(finder.history, match_position - BASES_PER_READ) << 8
    differences = (match_context ^ recent.newest_high) & ~0xFF
    misses = (differences | differences >> 1) & _BASE_LOW_BITS
    mismatch_count = count_ones(misses)
    if (mismatch_count > parameters.max_mismatches) | (pack_mask(matches.offsets == offset) != 0):
        return matches
    slow_miss_rates = parameters.initial_miss_rate + mismatch_count * (1 / BASES_PER_READ)
    max_miss_rate = reduce_max(matches.slow_miss_rates)
    if slow_miss_rates >= max_miss_rate:
        return matches
    # The mismatch counts in the last 4, 8 and 16 bases approximate the fast moving average.
    recent_mismatches = (
        _count_recent_mismatches(misses, 4)
        + _count_recent_mismatches(misses, 8)
        + _count_recent_mismatches(misses, 16)
    )
    fast_miss_rates = parameters.initial_miss_rate / 2 + recent_mismatches * (1 / BASES_PER_READ)
    worst_lanes = pack_mask(matches.slow_miss_rates == max_miss_rate)
    keep_mask = reinterpret_lanes(_LaneMask, splat_scalar(_LaneBits, ~(worst_lanes & -worst_lanes)))
    return MatchModels(
        select_lanes(keep_mask, matches.offsets, offset),
        select_lanes(
            keep_mask, matches.predicted_bases, history.read_bases(finder.history, match_position)
        ),
        select_lanes(keep_mask, matches.fast_miss_rates, fast_miss_rates),
        select_lanes(keep_mask, matches.slow_miss_rates, slow_miss_rates),
    )


@jit_inline
def _count_recent_mismatches(misses: int, base_count: int) -> int:
    return count_ones(shift_right(misses, 64 - 2 * base_count))
