"""The lower levels of the suffix sort: induced sorting of a reduced text, which holds names.

An entry is a suffix's position with flags. Most buckets are small, so the scans ignore buckets.
"""

from jmcode.kernels.block_sorting import lms
from jmcode.kernels.block_sorting.layout import Level
from jmcode.kernels.block_sorting.lms import POSITION_MASK, PREFETCH_DISTANCE
from jmcode.kernels.common.interface import UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros, prefetch_item, select_value

# The preceding suffix is S-type.
_AFTER_S_TYPE = 1 << 31
_LMS = 1 << 30


@jit_function
def sort_names(is_final: int, text: UInt32s, level: Level) -> int:
    """Reduce `text`, or if `is_final`, sort it given the reduced text's sorted suffixes."""
    suffixes = level.suffixes
    _reset_pointers(level, 1)
    if is_final:
        _insert_sorted_seeds(text, level)
    else:
        lms.mark_lms_positions(text, level.lms_bitmap)
        _insert_seeds(text, level)
    _reset_pointers(level, 0)
    last, heads = len(text) - 1, level.bucket_pointers
    suffixes[heads[text[last]]] = last | (text[last - 1] < text[last]) * _AFTER_S_TYPE
    heads[text[last]] += 1
    _induce_suffixes(text, suffixes, heads, 1)
    _reset_pointers(level, 1)
    _induce_suffixes(text, suffixes, level.bucket_pointers, -1)
    if not is_final:
        lms_count = 0
        for index in range(len(suffixes)):
            entry = suffixes[index]
            suffixes[lms_count] = entry & POSITION_MASK
            lms_count += entry & _LMS != 0
        level.reduction.lms_count = lms_count
        level.reduction.name_count = lms.name_substrings(
            text, level.lms_bitmap, suffixes, lms_count
        )
    return 0


@jit_function
def _reset_pointers(level: Level, offset: int) -> None:
    """Point to the start of each bucket, or with an `offset` of 1, to its end."""
    for name in range(len(level.bucket_pointers)):
        level.bucket_pointers[name] = level.bucket_starts[name + offset]


@jit_inline
def _clear_entries(entries: UInt32s) -> None:
    for index in range(len(entries)):
        entries[index] = 0


@jit_inline
def _insert_seeds(text: UInt32s, level: Level) -> None:
    _clear_entries(level.suffixes)
    for index in range(len(level.lms_bitmap)):
        bits = level.lms_bitmap[index]
        while bits:
            position = 64 * index + count_trailing_zeros(bits)
            target = level.bucket_pointers[text[position]] - 1
            level.bucket_pointers[text[position]] = target
            level.suffixes[target] = position
            bits &= bits - 1


@jit_inline
def _insert_sorted_seeds(text: UInt32s, level: Level) -> None:
    suffixes, lms_count = level.suffixes, level.reduction.lms_count
    positions = suffixes[len(suffixes) - lms_count :]
    lms.list_lms_positions(level.lms_bitmap, positions)
    lms.look_up_entries(suffixes[:lms_count], positions)
    _clear_entries(suffixes[lms_count:])
    for index in range(lms_count - 1, -1, -1):
        prefetch_item(text, suffixes[max(index - PREFETCH_DISTANCE, 0)])
        position = suffixes[index]
        target = level.bucket_pointers[text[position]] - 1
        level.bucket_pointers[text[position]] = target
        suffixes[index] = 0
        suffixes[target] = position


@jit_inline
def _get_source(suffixes: UInt32s, index: int, step: int) -> int:
    """Return the position that a scan induces from the entry at `index`, or a negative for none."""
    entry = suffixes[min(index, len(suffixes) - 1) if step > 0 else max(index, 0)]
    return (entry << 32 >> 32) - 1 if step > 0 else entry - _AFTER_S_TYPE - 1


@jit_inline
def _induce_suffixes(text: UInt32s, suffixes: UInt32s, pointers: UInt32s, step: int) -> None:
    """Induce the L-type suffixes if `step` is 1, or the S-type suffixes if it is -1."""
    for count in range(len(suffixes)):
        index = count if step > 0 else len(suffixes) - 1 - count
        prefetch_item(text, max(_get_source(suffixes, index + PREFETCH_DISTANCE * step, step), 0))
        prefetch_item(
            pointers,
            text[max(_get_source(suffixes, index + PREFETCH_DISTANCE // 2 * step, step), 0)],
        )
        position = _get_source(suffixes, index, step)
        if position >= 0:
            name, previous_name = text[position], text[max(position - 1, 0)]
            target = pointers[name] - (step < 0)
            pointers[name] += step
            if step > 0:
                flag = (previous_name < name) * _AFTER_S_TYPE
            else:
                flag = select_value(previous_name > name, _LMS, _AFTER_S_TYPE)
            suffixes[target] = position | flag
