"""Memory for kernels. It avoids numpy, whose import takes longer than coding a small file."""

import ctypes
import mmap
import struct
from contextlib import suppress
from typing import Any

HUGE_PAGE = 2 << 20
CACHE_LINE = 64
# Below this, clearing heap memory is quicker than faulting in fresh pages.
_MIN_MAPPING_SIZE = HUGE_PAGE
# Linux's value on x86-64 and ARM64. The mmap module has this constant only from Python 3.13 on.
_MAP_NORESERVE = 0x4000


class _BufferView(ctypes.Structure):
    """CPython's Py_buffer, of which only the first field is read."""

    _fields_ = (("address", ctypes.c_size_t), ("rest", ctypes.c_size_t * 15))


_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyBuffer_Release", ctypes.pythonapi))
_compare_memory = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_size_t)(
    ("memcmp", ctypes.pythonapi)
)
_wrap_first_byte = ctypes.c_char.from_buffer
_EMPTY_BUFFER = _BufferView()
_EMPTY_ADDRESS = ctypes.addressof(_EMPTY_BUFFER)


def are_equal(left: memoryview, right: memoryview) -> bool:
    """Compare contiguous byte buffers. `==` on memoryviews is slow and holds the GIL."""
    return len(left) == len(right) and not _compare_memory(
        get_address(left), get_address(right), len(left)
    )


def get_address(view: "memoryview[Any]") -> int:
    """Return the address of a contiguous buffer, which is valid while `view` is alive."""
    if not view.nbytes:
        return _EMPTY_ADDRESS
    if not view.readonly:  # Three times as fast as the general case.
        return ctypes.addressof(_wrap_first_byte(view))
    exported = _BufferView()
    _get_buffer(view, ctypes.byref(exported), 0)
    start: int = exported.address
    _release_buffer(ctypes.byref(exported))
    return start


def allocate_zeros(
    span_type: Any, length: int, *, sparse: bool = False, overcommit: bool = False
) -> "memoryview[Any]":
    """Return `length` zeroed items of `span_type`, aligned to a cache line.

    Large buffers get huge pages, unless they are `sparse`: mostly never touched. With
    `overcommit`, the size may exceed the installed memory.
    """
    item_format = span_type.__metadata__[0]
    size = length * struct.calcsize(item_format)
    use_huge_pages = size >= HUGE_PAGE and not sparse
    alignment = HUGE_PAGE if use_huge_pages else CACHE_LINE
    if size < _MIN_MAPPING_SIZE:
        memory = memoryview(bytearray(size + alignment))
    else:
        memory = memoryview(_map_memory(size + alignment, use_huge_pages, overcommit))
    start = -get_address(memory) % alignment
    return memory[start : start + size].cast(item_format)


def _map_memory(size: int, use_huge_pages: bool, overcommit: bool) -> mmap.mmap:
    try:
        mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE * overcommit)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size} bytes") from error
    with suppress(AttributeError, OSError):  # Only advice, and only on Linux.
        mapping.madvise(mmap.MADV_HUGEPAGE if use_huge_pages else mmap.MADV_NOHUGEPAGE)
    return mapping
