"""The top level of the suffix sort: induced sorting of a text of bytes.

An entry is a suffix's position above the byte that precedes it, so the sorted entries hold the
Burrows-Wheeler transform. Buckets are divided by the second byte. Each scanned suffix can then put
its predecessor at its final index whatever the predecessor's type, and the scans need no test.
"""

from jmcode.kernels.block_sorting import lms
from jmcode.kernels.block_sorting.layout import PAIR_ROW_SIZE, Level
from jmcode.kernels.block_sorting.lms import PREFETCH_DISTANCE
from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, prefetch_item
from jmcode.kernels.common.spans import define_local_span

_WRITE_PREFETCH_DISTANCE = 32
_create_pointers = define_local_span(Int64s, 256)


@jit_function
def sort_bytes(is_final: int, text: Bytes, level: Level) -> int:
    """Reduce `text`, or if `is_final`, sort it given the reduced text's sorted suffixes."""
    if _get_bucket_end(level, 255) == 0:
        _count_pairs(text, level.bucket_starts)
    for byte in range(256):
        level.bucket_pointers[byte] = _get_bucket_end(level, byte)
    if is_final:
        _insert_sorted_seeds(text, level)
    else:
        lms.mark_lms_positions(text, level.lms_bitmap)
        _insert_seeds(text, level)
    _induce_from_left(text, level)
    _induce_from_right(text, level)
    if not is_final:
        lms_count = _collect_lms_positions(level)
        level.reduction.lms_count = lms_count
        level.reduction.name_count = lms.name_substrings(
            text, level.lms_bitmap, level.suffixes, lms_count
        )
    return 0


@jit_inline
def _count_pairs(text: Bytes, pair_starts: UInt32s) -> None:
    for position in range(len(text) - 1):
        pair_starts[text[position] * PAIR_ROW_SIZE + text[position + 1] + 1] += 1
    pair_starts[text[len(text) - 1] * PAIR_ROW_SIZE] = 1
    lms.accumulate_counts(pair_starts)


@jit_inline
def _get_bucket_end(level: Level, byte: int) -> int:
    return level.bucket_starts[(byte + 1) * PAIR_ROW_SIZE]


@jit_inline
def _insert_seeds(text: Bytes, level: Level) -> None:
    """Put the LMS suffixes at the ends of their buckets, from `level.bucket_pointers` on."""
    seed_starts = level.bucket_pointers
    for index in range(len(level.lms_bitmap)):
        bits = level.lms_bitmap[index]
        while bits:
            position = 64 * index + count_trailing_zeros(bits)
            target = seed_starts[text[position]] - 1
            seed_starts[text[position]] = target
            prefetch_item(level.suffixes, target - _WRITE_PREFETCH_DISTANCE)
            level.suffixes[target] = position << 8 | text[position - 1]
            bits &= bits - 1


@jit_inline
def _insert_sorted_seeds(text: Bytes, level: Level) -> None:
    suffixes, source = level.suffixes, level.reduction.lms_count
    entries = suffixes[len(suffixes) - source :]
    for index in range(lms.list_lms_positions(level.lms_bitmap, entries)):
        position = entries[index]
        entries[index] = position << 8 | text[position - 1]
        level.bucket_pointers[text[position]] -= 1
    lms.look_up_entries(suffixes[:source], entries)
    for byte in range(255, -1, -1):
        for target in range(_get_bucket_end(level, byte) - 1, level.bucket_pointers[byte] - 1, -1):
            source -= 1
            suffixes[target] = suffixes[source]


@jit_inline
def _induce_from_left(text: Bytes, level: Level) -> None:
    """Scan each bucket's L-type suffixes, and then its seeds."""
    suffixes, heads, last = level.suffixes, _create_pointers(), len(text) - 1
    suffixes[level.bucket_starts[text[last] * PAIR_ROW_SIZE]] = last << 8 | text[max(last - 1, 0)]
    for byte in range(256):
        for first in range(256):
            heads[first] = level.bucket_starts[first * PAIR_ROW_SIZE + byte + 1]
        index = level.bucket_starts[byte * PAIR_ROW_SIZE]
        while index < heads[byte]:
            _induce_predecessor(text, suffixes, heads, index, 1)
            index += 1
        for index in range(level.bucket_pointers[byte], _get_bucket_end(level, byte)):
            _induce_predecessor(text, suffixes, heads, index, 1)


@jit_inline
def _induce_from_right(text: Bytes, level: Level) -> None:
    """Scan each bucket's S-type suffixes."""
    tails = _create_pointers()
    for byte in range(255, -1, -1):
        for first in range(256):
            tails[first] = level.bucket_starts[first * PAIR_ROW_SIZE + byte + 2] - 1
        index = _get_bucket_end(level, byte) - 1
        while index > tails[byte]:
            _induce_predecessor(text, level.suffixes, tails, index, -1)
            index -= 1
        level.bucket_pointers[256 + byte] = index + 1


@jit_inline
def _induce_predecessor(
    text: Bytes, suffixes: UInt32s, pointers: Int64s, index: int, step: int
) -> None:
    prefetch_item(suffixes, index + 8 * step * PREFETCH_DISTANCE)
    ahead = index + step * PREFETCH_DISTANCE
    ahead = min(ahead, len(suffixes) - 1) if step > 0 else max(ahead, 0)
    prefetch_item(text, (suffixes[ahead] >> 8) - 2)
    position, byte = suffixes[index] >> 8, suffixes[index] & 0xFF
    target = pointers[byte]
    prefetch_item(suffixes, target + step * _WRITE_PREFETCH_DISTANCE)
    if position > 1:
        pointers[byte] = target + step
        suffixes[target] = position - 1 << 8 | text[position - 2]
    elif position:
        pointers[byte] = target + step
        suffixes[target] = 0


@jit_inline
def _collect_lms_positions(level: Level) -> int:
    suffixes, count = level.suffixes, 0
    for byte in range(256):
        for index in range(level.bucket_pointers[256 + byte], _get_bucket_end(level, byte)):
            entry = suffixes[index]
            suffixes[count] = entry >> 8
            count += entry & 0xFF > byte
    return count
