"""Chooses the shortest match worth removing, and estimates the size that results."""

import math

from jmcode.kernels.common.interface import Bytes, Int64s, UInt16s
from jmcode.kernels.deduplication.layout import WARM_UP_SIZE, WINDOW_SIZE, Estimate
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_ESTIMATE_CODE_BITS = Kernel("detection.entropy.estimate_code_bits")
_PARSE_WINDOWS = Kernel("deduplication.estimation.parse_windows")
# A match is worth removing if its bytes would take this many bits as literals.
_MIN_MATCH_BITS = 28
_MIN_LENGTH = 4
MAX_KEY_LENGTH = 64
# Each window needs an interval of this size, with the keys on both sides of it.
_MIN_WINDOW_INTERVAL = 1024
_MAX_WINDOW_COUNT = 256
_TABLE_ENTRIES_PER_KEY = 3
# Data without repeats has up to an eighth of its bytes in chance matches.
_MAX_LITERAL_FRACTION = 7 / 8


def choose_min_length(sample: bytes) -> int:
    """Return 4 for random bytes, about 8 for text, and 56 for rows of 0 and 1."""
    length = round(_MIN_MATCH_BITS * len(sample) / max(_estimate_code_bits(sample), 1))
    return max(length, _MIN_LENGTH)


def estimate_deduplicated_size(data: memoryview, key_length: int) -> float:
    """Return the bytes for the matches and literals, or infinity if the matches are few."""
    window_count = min(len(data) // _MIN_WINDOW_INTERVAL, _MAX_WINDOW_COUNT)
    key_count = window_count * (WARM_UP_SIZE + WINDOW_SIZE + key_length)
    table = allocate_zeros(Int64s, _TABLE_ENTRIES_PER_KEY * key_count)
    literals, estimate = allocate_zeros(Bytes, window_count * WINDOW_SIZE), Estimate()
    _PARSE_WINDOWS(data, key_length, table, literals, estimate)
    if estimate.literal_count > _MAX_LITERAL_FRACTION * len(literals):
        return math.inf
    bits = estimate.match_bits + _estimate_code_bits(literals[: estimate.literal_count])
    return bits / 8 * len(data) / len(literals)


def _estimate_code_bits(sample: bytes | memoryview) -> int:
    counts = allocate_zeros(UInt16s, 1 << 16), allocate_zeros(UInt16s, 1 << 8)
    return min(_ESTIMATE_CODE_BITS(sample, *counts), 8 * len(sample))
