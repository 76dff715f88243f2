"""The recursion of the linear-time suffix sort, whose steps are in `kernels.block_sorting`."""

from jmcode.kernels.block_sorting.layout import PAIR_ROW_SIZE, Level, Reduction
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Int64s, UInt32s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Cancelled, Kernel
from jmcode.runtime.progress import get_progress

_SORT_BYTES = Kernel("block_sorting.byte_sort.sort_bytes")
_SORT_NAMES = Kernel("block_sorting.name_sort.sort_names")
_INVERT_PERMUTATION = Kernel("block_sorting.lms.invert_permutation")
_FILTER_SUBSTRINGS = Kernel("block_sorting.substring_filter.filter_substrings")
_ASSIGN_NAMES = Kernel("block_sorting.substring_filter.assign_names")
# A shorter text fits in the processor's cache, where filtering saves nothing.
_MIN_FILTERED_SIZE = 256 << 10
_MAX_CACHE_SLOTS = 1 << 17


def sort_suffixes(text: memoryview, suffixes: memoryview) -> None:
    """Fill `suffixes` with each suffix's position << 8 | preceding byte, in sorted order."""
    level = _create_byte_level(suffixes)
    name_starts = _reduce_filtered_text(text, level) if len(text) >= _MIN_FILTERED_SIZE else None
    if name_starts is None:
        _run_stage(_SORT_BYTES, False, text, level)
        _sort_reduced_text(level, spare=suffixes[:0])
    else:
        lms_count = level.reduction.lms_count
        _sort_names(level, name_starts, spare=suffixes[lms_count:-lms_count])
    _run_stage(_SORT_BYTES, True, text, level)


def _create_level(suffixes: memoryview, starts: memoryview, pointers: memoryview) -> Level:
    lms_bitmap = allocate_zeros(Int64s, len(suffixes) // 64 + 1)
    return Level(suffixes, lms_bitmap, starts, pointers, Reduction())


def _create_byte_level(suffixes: memoryview) -> Level:
    pair_starts = allocate_zeros(UInt32s, 256 * PAIR_ROW_SIZE + 1)
    return _create_level(suffixes, pair_starts, allocate_zeros(UInt32s, 2 * 256))


def _run_stage(sort: Kernel, is_final: bool, text: memoryview, level: Level) -> None:
    """A stage takes under 0.3 s, so cancellation is checked only between stages."""
    if get_progress().cancelled:
        raise Cancelled
    sort(is_final, text, level)


def _reduce_filtered_text(text: memoryview, level: Level) -> memoryview | None:
    """Write the reduced text and return its bucket starts, unless filtering leaves over half."""
    filtered = allocate_zeros(Bytes, len(text) // 2 + 1)
    cache = allocate_zeros(Int64s, 2 * min(len(text) // 64 + 1, _MAX_CACHE_SLOTS))
    size = _FILTER_SUBSTRINGS(text, level, cache, filtered)
    if size == OVERFLOW:
        return None
    filtered_level = _create_byte_level(level.suffixes[:size])
    _run_stage(_SORT_BYTES, False, filtered[:size], filtered_level)
    names = filtered_level.suffixes[-filtered_level.reduction.lms_count :]
    name_starts = allocate_zeros(UInt32s, filtered_level.reduction.name_count + 1)
    _ASSIGN_NAMES(level.suffixes[-level.reduction.lms_count :], names, name_starts)
    return name_starts


def _sort_reduced_text(parent: Level, spare: memoryview) -> None:
    """Sort the suffixes of the text that `name_substrings` left in `parent.suffixes`."""
    suffixes = parent.suffixes
    length, name_count = parent.reduction.lms_count, parent.reduction.name_count
    if name_count == length:
        _INVERT_PERMUTATION(suffixes[len(suffixes) - length :], suffixes[:length])
        return
    starts, spare = _take_entries(max(spare, suffixes[length:-length], key=len), name_count + 1)
    starts[:name_count], starts[name_count] = suffixes[:name_count], length
    _sort_names(parent, starts, spare)


def _sort_names(parent: Level, name_starts: memoryview, spare: memoryview) -> None:
    """Sort the suffixes of the text at the end of `parent.suffixes` into its start."""
    length = parent.reduction.lms_count
    pointers, spare = _take_entries(spare, len(name_starts) - 1)
    text = parent.suffixes[-length:]
    level = _create_level(parent.suffixes[:length], name_starts, pointers)
    _run_stage(_SORT_NAMES, False, text, level)
    _sort_reduced_text(level, spare)
    _run_stage(_SORT_NAMES, True, text, level)


def _take_entries(spare: memoryview, count: int) -> tuple[memoryview, memoryview]:
    """Return `count` entries, from `spare` if it has enough, and the rest of `spare`."""
    if count > len(spare):
        return allocate_zeros(UInt32s, count), spare
    return spare[:count], spare[count:]
