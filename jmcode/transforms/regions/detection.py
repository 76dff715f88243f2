"""Finds numeric arrays in binary data, with their width, byte order, alignment and kind."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from jmcode.block.array_headers import Region
from jmcode.kernels.common.interface import Int64s
from jmcode.kernels.numeric.layout import HYPOTHESES, NOT_NUMERIC, WINDOW_SIZE
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.transforms.regions.decoder import MAX_REGION_COUNT

_SCORE_WINDOW = Kernel("numeric.windows.score_window")
# A few probe windows decide whether the denser scan runs. Each spacing is a minimum, in bytes.
_MAX_PROBE_COUNT, _PROBE_SPACING = 48, 64 << 10
_MIN_PROBE_COUNT = 5
_MAX_WINDOW_COUNT, _WINDOW_SPACING = 192, 4 << 10
# Less than this fraction or size of arrays is usually the tables of an executable.
_MIN_NUMERIC_FRACTION, _MIN_NUMERIC_SIZE = 1 / 3, 4 << 20
_MIN_REGION_SIZE = 16 << 10
# The bits that a change of hypothesis costs, in the scan.
_SWITCH_COST = 1200
# The estimate for other codecs is too high for records and tables, which they model better.
_BYTE_COST_FACTOR = 0.97
# A window whose bytes cost less than this is nearly constant, and fits any hypothesis.
_MIN_INFORMATIVE_COST = 600


def detect_regions(data: memoryview, start: int) -> list[Region]:
    """Return the largest arrays in `data[start:]`, in order."""
    probes = _spread_windows(start, len(data), _MAX_PROBE_COUNT, _PROBE_SPACING)
    probe_costs = (_score_window(data, position) for position in probes)
    informative = [costs for costs in probe_costs if costs[NOT_NUMERIC] > _MIN_INFORMATIVE_COST]
    numeric_count = sum(map(_is_numeric, informative))
    numeric_size = (len(data) - start) * numeric_count // len(probes)
    if (
        numeric_count <= _MIN_NUMERIC_FRACTION * len(informative)
        and numeric_size < _MIN_NUMERIC_SIZE
    ):
        return []
    positions = _spread_windows(start, len(data), _MAX_WINDOW_COUNT, _WINDOW_SPACING)
    costs = [_score_window(data, position) for position in positions]
    regions = sorted(_list_regions(data, start, positions, costs), key=lambda each: -each.size)
    return sorted(regions[: MAX_REGION_COUNT - 1])


def _spread_windows(start: int, end: int, max_count: int, min_spacing: int) -> list[int]:
    count = max(min((end - start) // min_spacing, max_count), _MIN_PROBE_COUNT)
    length = end - start - WINDOW_SIZE - 8
    return [start + 7 + (2 * index + 1) * length // (2 * count) & -8 for index in range(count)]


def _score_window(data: memoryview, position: int) -> list[int]:
    costs = allocate_zeros(Int64s, NOT_NUMERIC + 1)
    _SCORE_WINDOW(data, position, costs)
    costs[NOT_NUMERIC] = int(costs[NOT_NUMERIC] * _BYTE_COST_FACTOR)
    return costs.tolist()


def _is_numeric(costs: Sequence[int]) -> bool:
    return min(costs) < costs[NOT_NUMERIC]


def _label_windows(costs: Sequence[Sequence[int]]) -> list[int]:
    """Return the hypothesis of each window on the cheapest path, by Viterbi's algorithm."""
    totals = [[0] * (NOT_NUMERIC + 1)]
    for window in costs:
        limit = min(totals[-1]) + _SWITCH_COST
        if window[NOT_NUMERIC] <= _MIN_INFORMATIVE_COST:
            window = [0] * len(window)
        pairs = zip(totals[-1], window, strict=True)
        totals.append([(total if total < limit else limit) + cost for total, cost in pairs])
    labels = [NOT_NUMERIC]
    for row in reversed(totals[1:]):
        is_switch = row[labels[-1]] > min(row) + (_SWITCH_COST if len(labels) > 1 else 0)
        labels.append(row.index(min(row)) if is_switch else labels[-1])
    return labels[:0:-1]


def _list_regions(
    data: memoryview, start: int, positions: Sequence[int], costs: Sequence[Sequence[int]]
) -> Iterator[Region]:
    labels, index = _label_windows(costs), 0
    for label, run in groupby(labels):
        index += len(list(run))
        if index < len(labels):
            end = _find_boundary(data, positions[index - 1], positions[index], label, labels[index])
        else:
            end = len(data)
        if label != NOT_NUMERIC and end - start >= _MIN_REGION_SIZE:
            width, is_big_endian, alignment, is_float = HYPOTHESES[label]
            start += (alignment - start) % width
            size = (end - start) // width * width
            is_float |= width == 2 and _is_half_float(data[start : start + size], is_big_endian)
            dtype = f"{'>' if is_big_endian else '<'}{'f' if is_float else 'i'}{width}"
            yield Region(start, size, dtype, ())
        start = end


def _find_boundary(data: memoryview, low: int, high: int, before: int, after: int) -> int:
    """Return by bisection where the hypothesis `before` ends and `after` begins."""
    while high - low > 64:
        middle = (low + high) // 2 & -8
        costs = _score_window(data, middle)
        low, high = (middle, high) if costs[before] <= costs[after] else (low, middle)
    return high + WINDOW_SIZE // 2


def _is_half_float(data: memoryview, is_big_endian: bool) -> bool:
    """Return whether 16-bit elements have a sign bit, with similar magnitudes for both signs."""
    starts = range(0, len(data), 2 * (len(data) // 401 + 1))
    values = {
        int.from_bytes(data[at : at + 2], "big" if is_big_endian else "little") for at in starts
    }
    negatives = sorted(value - 0x8000 for value in values if value > 0x8000)
    positives = sorted(value for value in values if 0 < value < 0x8000)
    if min(len(negatives), len(positives)) < len(values) / 8 + 1:
        return False
    return abs(negatives[len(negatives) // 2] - positives[len(positives) // 2]) < 0x800
