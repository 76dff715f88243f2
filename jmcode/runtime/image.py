"""Maps linked machine code into executable memory."""

import ctypes
import mmap
import os
import struct
from typing import TypeAlias

# The code, its entry point's offset, and the 64-bit pointers that the loader sets. Each pointer
# has an offset, and a destination that is an offset in the code or a C library function's name.
Image: TypeAlias = tuple[bytes, int, list[tuple[int, int | str]]]

_C_LIBRARY = ctypes.CDLL(None, use_errno=True)
_C_LIBRARY.mprotect.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)
# Code stays mapped for the life of the process.
_mappings: list[mmap.mmap] = []


def map_image(image: Image) -> int:
    """Return the address of the entry point of a read-only, executable copy of `image`."""
    code, entry_offset, pointers = image
    mapping = mmap.mmap(-1, len(code), flags=mmap.MAP_PRIVATE)
    mapping.write(code)
    base_address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
    for offset, destination in pointers:
        if isinstance(destination, str):
            address = ctypes.addressof(ctypes.c_char.in_dll(_C_LIBRARY, destination))
        else:
            address = base_address + destination
        struct.pack_into("Q", mapping, offset, address)
    if _C_LIBRARY.mprotect(base_address, len(code), mmap.PROT_READ | mmap.PROT_EXEC):
        error_number = ctypes.get_errno()
        raise OSError(error_number, f"cannot map kernel code: {os.strerror(error_number)}")
    _mappings.append(mapping)
    return base_address + entry_offset
