"""Detection of rows and fields: delimiters and line lengths in text, strides in binary data."""

from collections import Counter
from typing import NamedTuple

from jmcode.kernels.common.interface import Int64s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

MIN_STRIDED_SIZE = 4096
_SCORE_STRIDES = Kernel("detection.strides.score_strides")
_DELIMITERS = b"\t,;|"
_MAX_PIXEL_SIZE = 4
_MAX_RECORD_SIZE = 64
_MAX_ROW_SIZE = 1 << 13
# A multiple of the stride scores about as well as the stride itself.
_STRIDE_TOLERANCE = 1.05
# A stride is significant if its score is below this fraction of the median distance's.
_MAX_RELATIVE_SCORE = 0.93
_COMMON_LINE_LENGTHS = 4
_LINE_SAMPLE_SIZE = 64 << 10


class Strides(NamedTuple):
    """Distances in bytes at which the data resembles itself, or 0 where none is significant."""

    record_size: int
    row_size: int
    pixel_size: int  # The best distance from 1 to 4, significant or not.


def detect_delimiter(sample: bytes) -> int | None:
    """Return the field delimiter of a text table, if one occurs more than once per line."""
    delimiter = max(_DELIMITERS, key=sample.count)
    return delimiter if sample.count(delimiter) > sample.count(b"\n") else None


def has_fixed_line_lengths(sample: bytes) -> bool:
    """Return whether a few lengths account for more than half of the lines."""
    lengths = Counter(map(len, sample[:_LINE_SAMPLE_SIZE].split(b"\n")))
    common_count = sum(count for _, count in lengths.most_common(_COMMON_LINE_LENGTHS))
    return 2 * common_count > lengths.total()


def detect_strides(data: memoryview) -> Strides:
    """Return the strides of `data`, which must have at least MIN_STRIDED_SIZE bytes."""
    scores = allocate_zeros(Int64s, min(len(data) // 16, _MAX_ROW_SIZE) + 1)
    _SCORE_STRIDES(data, scores, min(len(data) >> 9, 256))
    max_score = _MAX_RELATIVE_SCORE * sorted(scores)[len(scores) // 2]

    def find_best(distances: range) -> int:
        best = min(distances, key=scores.__getitem__)
        return next(
            distance
            for distance in distances
            if best % distance == 0 and scores[distance] <= scores[best] * _STRIDE_TOLERANCE
        )

    record_size = find_best(range(3, _MAX_RECORD_SIZE + 1))
    row_size = find_best(range(_MAX_RECORD_SIZE + 1, len(scores)))
    return Strides(
        record_size if scores[record_size] < max_score else 0,
        row_size if scores[row_size] < max_score else 0,
        find_best(range(1, _MAX_PIXEL_SIZE + 1)),
    )
