"""Scores candidate lengths of a record or of an image's row."""

from numba import types

from jmcode.kernels.common.fixed_point import UInt8x32, subtract_saturated
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.vectors import (
    Vector,
    convert_lanes,
    load_vector,
    min_lanes,
    splat_scalar,
)

UInt16x32 = Vector(types.uint16, 32)

_MAX_DIFFERENCE = 12


@jit_function
def score_strides(data: Bytes, scores: Int64s, window_count: int) -> int:
    """Set `scores[distance]` to the sum of capped byte differences at that distance."""
    spacing = (len(data) - len(scores) - 32) // window_count
    for distance in range(1, len(scores)):
        sums = splat_scalar(UInt16x32, 0)
        for window in range(window_count):
            start = len(scores) + window * spacing
            current, earlier = (
                load_vector(UInt8x32, data, start),
                load_vector(UInt8x32, data, start - distance),
            )
            difference = subtract_saturated(current, earlier) | subtract_saturated(earlier, current)
            sums += convert_lanes(UInt16x32, min_lanes(difference, _MAX_DIFFERENCE))
        for lane in range(32):
            scores[distance] += sums[lane]
    return 0
