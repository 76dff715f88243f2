"""Samples of an array, and what they show about its values."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jmcode.kernels.numeric.layout import CHUNK_BITS, Elements

_SAMPLE_SIZE = 512
_GOLDEN_RATIO = 0.6180339887498949
_MIN_FILL_FRACTION = 1 / 100
_MIN_MATRIX_ORDER = 16
# In a matrix of more blocks than this, few transposed elements are in the same block.
_MAX_MATRIX_BLOCKS = 16


class Diagonal(NamedTuple):
    order: int  # Of the square matrix.
    start: int  # The index of an element on its diagonal.


def sample_values(elements: Elements) -> list[int]:
    """Return scattered elements as signed integers. No row length aligns with their spacing."""
    data, count, width, is_big_endian = elements
    size = min(count, _SAMPLE_SIZE, 64 + count // 64)
    starts = (int(index * _GOLDEN_RATIO % 1 * count) * width for index in range(size))
    return [
        int.from_bytes(data[at : at + width], "big" if is_big_endian else "little", signed=True)
        for at in starts
    ]


def find_fill_value(values: Sequence[int]) -> int | None:
    """Return the most frequent of `values`, if it is frequent enough to be a fill value."""
    counts = Counter(values)
    value, count = counts.most_common(1)[0]
    return value if count >= max(3, _MIN_FILL_FRACTION * len(values)) else None


def has_sparse_values(values: Sequence[int]) -> bool:
    """Return whether pairs of `values` are equal more often than they differ by one."""
    counts = Counter(values)
    del counts[counts.most_common(1)[0][0]]
    equal_count = sum(count * (count - 1) // 2 for count in counts.values())
    adjacent_count = sum(count * counts[value + 1] for value, count in counts.items())
    return equal_count > max(adjacent_count, 1)


def list_offsets(values: Sequence[int], width: int) -> tuple[list[int], int]:
    """Return the values that may be the middle of the range of `values`, and their common step."""
    modulus, ordered = 1 << 8 * width, sorted(set(values))
    divisor = math.gcd(*(value - ordered[0] for value in ordered)) if len(ordered) > 8 else 1
    if ordered[-1] - ordered[0] > modulus // 2:  # They may be signed or unsigned.
        centres = [0, -modulus // 2] if width < 8 else [0]
    elif max(-ordered[0], ordered[-1]) < min(modulus // 4, 1 << 32):
        centres = [0]
    else:
        centres = [(ordered[0] + ordered[-1]) // 2]
    if not 1 < divisor <= min(modulus // 4, 1 << 62):
        return centres, 1
    return [ordered[max(bisect(ordered, centre) - 1, 0)] for centre in centres], divisor


def find_diagonal(elements: Elements, row: int) -> Diagonal | None:
    """Return where a matrix may be symmetric. `row` is the estimated row length, or 0.

    A whole matrix may follow a short header, and a block may start anywhere in a larger one.
    """
    data, count, width, _ = elements

    def is_symmetric(order: int, start: int, offset: int) -> bool:
        right, below = (start + offset) * width, (start + offset * order) * width
        return data[right : right + width] == data[below : below + width]

    root = math.isqrt(count)
    for order, max_start in ((root, count - root * root), (row, row)):
        if order < _MIN_MATRIX_ORDER or order * order > _MAX_MATRIX_BLOCKS * count:
            continue
        for start in range(max_start + 1):
            if is_symmetric(order, start, 1) or is_symmetric(order, start, 2):
                matches = [is_symmetric(order, start, each) for each in range(3, _MIN_MATRIX_ORDER)]
                if 2 * sum(matches) > len(matches):
                    return Diagonal(order, start)
    return None


def list_windows(count: int, size: int) -> list[range]:
    """Return up to four spread ranges of at least `size` indices in all, in whole chunks."""
    length = -(-size // (4 << CHUNK_BITS)) << CHUNK_BITS
    if 4 * length >= count:
        return [range(count)]
    starts = (((2 * index + 1) * count // 8 - length // 2) & -1 << CHUNK_BITS for index in range(4))
    return [range(start, start + length) for start in starts]
