"""The distances to an element's neighbours, from a shape or from the data."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jmcode.codecs.numeric.engine import make_span
from jmcode.codecs.numeric.parameters import MAX_CHANNEL_COUNT, MAX_DISTANCE
from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.numeric.layout import GROUP_SIZE, Elements
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_SCORE_DISTANCES = Kernel("numeric.analysis.score_distances")
# More channels than this, in elements, are used only for the columns of a table.
_MAX_PIXEL_SIZE = 32
_MIN_ELEMENTS_PER_CHANNEL = 256
_MIN_SEARCHED_COUNT = 256
# A searched row is at most this many times as long as that of a square.
_MAX_ASPECT_RATIO = 5
# Planes may be separated by this many other elements, such as the time in a NetCDF record.
_MAX_PLANE_GAP = 4
# The elements that are compared in a search, and in a test of significance.
_SEARCH_ANCHOR_COUNT, _TEST_ANCHOR_COUNT = 512, 4096
# A distance is significant if it saves this many bits per element, beyond the sampling error.
_MIN_SAVING = 0.15


class Geometry(NamedTuple):
    """Distances in elements to the previous pixel, row and plane. The last two may be 0."""

    channel_count: int = 1
    row: int = 0
    plane: int = 0

    def list_group_distances(self, max_count: int) -> list[int]:
        """Return disjoint groups that cover the most useful neighbours."""
        pixel, row, plane = self
        neighbours = [1, pixel]
        if row:
            neighbours += [row, row + pixel, row - pixel, plane, 2 * row, 2 * pixel]
            neighbours += [plane + row, plane - row] if plane else []
            neighbours += [2 * plane, row - 2 * pixel, 3 * row, 2 * row + pixel, 2 * row - pixel]
        neighbours += [plane, 2 * pixel, 3 * pixel, *range(1, 64)]
        starts: list[int] = []
        for distance in neighbours:
            is_covered = any(0 <= distance - start < GROUP_SIZE for start in starts)
            if 0 < distance <= MAX_DISTANCE and not is_covered and len(starts) < max_count:
                # Where it can, a group begins one element after the neighbour.
                is_free = distance > 1 and all(distance - start != GROUP_SIZE for start in starts)
                starts.append(distance - 1 if is_free else distance)
        return starts

    def list_state_distances(self) -> list[int]:
        pixel, row, plane = self
        if not row:
            return [pixel, 2 * pixel, 3 * pixel, 1 if pixel > 1 else 4, plane or 5 * pixel]
        last = plane or (2 * pixel if pixel == 1 else 1)
        return [pixel, row, max(row - pixel, 1), min(row + pixel, MAX_DISTANCE), last]


def find_geometry(elements: Elements, is_float: bool, shape: Sequence[int]) -> Geometry:
    """Use `shape` if it has several dimensions, and search the data otherwise."""
    count = elements.element_count
    strides = [math.prod(shape[index:]) for index in range(len(shape) - 1, 0, -1)]
    strides = [stride for stride in dict.fromkeys(strides) if 1 < stride < min(count, MAX_DISTANCE)]
    max_channel_count = min(_MAX_PIXEL_SIZE, count // _MIN_ELEMENTS_PER_CHANNEL)
    if strides:
        has_channels = strides[0] <= (max_channel_count if len(strides) == 1 else 4)
        if len(strides) == 1 and not has_channels:
            has_channels = _has_distinct_columns(elements, is_float, strides[0])
        return Geometry(*([] if has_channels else [1]), *strides[: 2 + has_channels])
    if count < _MIN_SEARCHED_COUNT or len(shape) > 1:
        return Geometry()
    pixel = _find_channel_count(elements, is_float, max_channel_count)
    rows = range(4 * pixel + 1, min(count // 16, _MAX_ASPECT_RATIO * math.isqrt(count * pixel)))
    row = _find_distance(elements, is_float, pixel, rows, 0)
    if not row:
        return Geometry(pixel)
    multiples = range(8 * row, min(count // 2, MAX_DISTANCE - _MAX_PLANE_GAP, 2048 * row), row)
    planes = (start + gap for start in multiples for gap in range(min(_MAX_PLANE_GAP + 1, row)))
    return Geometry(pixel, row, _find_distance(elements, is_float, pixel, planes, row))


def has_unaligned_records(elements: Elements, geometry: Geometry) -> bool:
    """Return whether the bytes have a period that is no whole number of elements."""
    data, _, width, _ = elements
    if width == 1 or geometry.channel_count == 1:
        return False
    pixel_size = width * geometry.channel_count
    period = _find_channel_count(Elements(data, len(data), 1, False), False, pixel_size)
    return period > width and period % width != 0


def _score_distances(
    elements: Elements, is_float: bool, lag: int, distances: Iterable[int], min_survivors: int
) -> dict[int, float]:
    """Return the mean bits of the differences at the best of the ascending `distances`."""
    span = make_span("q", distances)
    scores = allocate_zeros(Int64s, len(span))
    max_count = _SEARCH_ANCHOR_COUNT if len(span) > min_survivors else _TEST_ANCHOR_COUNT
    anchor_count = min(max_count, elements.element_count // 4)
    count = _SCORE_DISTANCES(elements, is_float, lag, span, scores, min_survivors, anchor_count)
    return {span[index]: scores[index] / anchor_count for index in range(count)}


def _get_min_saving(elements: Elements) -> float:
    anchor_count = min(_TEST_ANCHOR_COUNT, elements.element_count // 4)
    return _MIN_SAVING + (4 + 3 * elements.width) / math.sqrt(anchor_count)


def _has_distinct_columns(elements: Elements, is_float: bool, row: int) -> bool:
    """Return whether the array is a table: its columns differ, and adjacent ones as much as any."""
    max_row = min(MAX_CHANNEL_COUNT, elements.element_count // _MIN_ELEMENTS_PER_CHANNEL)
    if not _MAX_PIXEL_SIZE < row <= max_row:
        return False
    scores = _score_distances(elements, is_float, 0, (1, row // 3, row), 3)
    return scores[1] - scores[row] > max(_get_min_saving(elements), scores[row // 3] - scores[1])


def _find_channel_count(elements: Elements, is_float: bool, max_count: int) -> int:
    scores = _score_distances(elements, is_float, 0, range(1, max_count + 1), max_count)
    best = min(scores, key=scores.__getitem__)
    max_score = scores[best] + _get_min_saving(elements)
    return next(each for each in scores if best % each == 0 and scores[each] <= max_score)


def _find_distance(
    elements: Elements, is_float: bool, lag: int, distances: Iterable[int], row: int
) -> int:
    """Return the distance with the most similar gradients, or 0 if not significant."""
    candidates = list(distances)
    if len(candidates) < 8:
        return 0
    scores = _score_distances(elements, is_float, lag, candidates, 8)
    best = min(scores, key=scores.__getitem__)
    # Smooth data is similar at any short distance, so the best must score below those near it.
    offset = 3 * row or max(2, best // 8) + lag
    nearby = [distance for distance in (best - offset, best, best + offset) if distance > 0]
    scores = _score_distances(elements, is_float, lag, nearby, 3)
    best_score = scores.pop(best)
    return best if best_score < min(scores.values()) - _get_min_saving(elements) else 0
