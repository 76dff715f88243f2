"""Codes one of a node's 16 leaves from the log-odds of the node's 15 binary decisions.

Decisions are numbered as a heap: lane 1 is the root, lane i has the children 2i and 2i + 1, and
leaf j is 16 + j. Lane 0 is unused. Log-odds are in 1/256 bit.
"""

from numba import types

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.fixed_point import Int16x16
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.range_coder import TOTAL, Coder
from jmcode.kernels.common.scalars import count_ones
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    convert_lanes,
    define_constant,
    define_shuffle,
    max_lanes,
    min_lanes,
    pack_mask,
    reinterpret_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.mix.structures import LEAF_COUNT

Float32x8 = Vector(types.float32, 8)
Int32x8 = Vector(types.int32, 8)
Int32x16 = Vector(types.int32, 16)

PROBABILITY_SCALE = 32767
_MAX_LOG_ODDS = 20 * 256
_FLOAT_ONE_BITS = 127 << 23
# Added to the width of each leaf's interval. Rounding moves a start by at most a quarter of it.
_MARGIN = 4096
_SCALED_TOTAL = float(TOTAL - LEAF_COUNT * _MARGIN)
_PAIR_COUNT = LEAF_COUNT // 2

# With one lane per pair of sibling leaves: shuffles that gather the pair's decision at each depth,
# and shuffles that select the first vector for a 0 branch and the second for a 1 branch.
_gather_first, _gather_second, _gather_third = (
    define_shuffle((_PAIR_COUNT + pair) >> height + 1 for pair in range(_PAIR_COUNT))
    for height in (2, 1, 0)
)
_select_by_first, _select_by_second, _select_by_third = (
    define_shuffle(pair + _PAIR_COUNT * (pair >> height & 1) for pair in range(_PAIR_COUNT))
    for height in (2, 1, 0)
)
_gather_upper, _gather_last = (
    define_shuffle(range(_PAIR_COUNT)),
    define_shuffle(range(_PAIR_COUNT, LEAF_COUNT)),
)
_join_halves = define_shuffle(range(LEAF_COUNT))
_get_even_margins = define_constant(Int32x8, range(0, LEAF_COUNT * _MARGIN, 2 * _MARGIN))

# The starts of the even leaves, then TOTAL, then the starts of the odd leaves.
create_starts = define_local_span(UInt32s, LEAF_COUNT + 1)


@jit_inline
def code_leaf(
    decoding: bool, coder: Coder, code: Bytes, starts: UInt32s, log_odds: Lanes, leaf: int
) -> int:
    even, odd = _compute_leaf_starts(clamp_log_odds(log_odds))
    store_vector(starts, 0, even)
    starts[_PAIR_COUNT] = TOTAL
    store_vector(starts, _PAIR_COUNT + 1, odd)
    if decoding:
        target = range_coder.decode_target(coder)
        leaf = (
            LEAF_COUNT
            - 1
            - count_ones(pack_mask(even > target))
            - count_ones(pack_mask(odd > target))
        )
    range_coder.code_interval(
        decoding, coder, code, _get_start(starts, leaf), _get_start(starts, leaf + 1)
    )
    return leaf


@jit_inline
def compute_zero_probabilities(log_odds: Lanes) -> Lanes:
    """Return the probability of 0 for each decision, scaled by PROBABILITY_SCALE."""
    clamped = clamp_log_odds(log_odds)
    upper = _compute_zero_probability(_gather_upper(clamped, clamped), PROBABILITY_SCALE)
    last = _compute_zero_probability(_gather_last(clamped, clamped), PROBABILITY_SCALE)
    return convert_lanes(Int16x16, convert_lanes(Int32x16, _join_halves(upper, last)))


@jit_inline
def _get_start(starts: UInt32s, leaf: int) -> int:
    return starts[(leaf >> 1) + (leaf & 1) * (_PAIR_COUNT + 1)]


@jit_inline
def clamp_log_odds(log_odds: Lanes) -> Lanes:
    return min_lanes(max_lanes(log_odds, -_MAX_LOG_ODDS), _MAX_LOG_ODDS)


@jit_inline
def _compute_zero_probability(log_odds: Lanes, scale: float) -> Lanes:
    """Return `scale / (1 + 2^log_odds)`. A shift into the exponent gives a piecewise linear 2^x."""
    odds = reinterpret_lanes(Float32x8, (convert_lanes(Int32x8, log_odds) << 15) + _FLOAT_ONE_BITS)
    return splat_scalar(Float32x8, scale) / (odds + 1)


@jit_inline
def _compute_leaf_starts(log_odds: Lanes) -> tuple[Lanes, Lanes]:
    """Return the interval starts of the even and of the odd leaves."""
    zeros, ones = splat_scalar(Float32x8, 0), splat_scalar(Float32x8, 1)
    first = _compute_zero_probability(_gather_first(log_odds, log_odds), _SCALED_TOTAL)
    second = _compute_zero_probability(_gather_second(log_odds, log_odds), 1)
    third = _compute_zero_probability(_gather_third(log_odds, log_odds), 1)
    last = _compute_zero_probability(_gather_last(log_odds, log_odds), 1)
    half = _select_by_first(first, splat_scalar(Float32x8, _SCALED_TOTAL) - first)
    quarter = half * _select_by_second(second, ones - second)
    even = _select_by_first(zeros, first) + half * _select_by_second(zeros, second)
    even += quarter * _select_by_third(zeros, third)
    odd = even + quarter * (_select_by_third(third, ones - third) * last)
    margins = _get_even_margins()
    return convert_lanes(Int32x8, even) + margins, convert_lanes(Int32x8, odd) + (margins + _MARGIN)
