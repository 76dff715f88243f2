"""A test for container signatures that spares other data the imports and buffers of a scan."""

import zlib

from jmcode.runtime.loader import Kernel

_FIND_SIGNATURE = Kernel("deflate.signatures.find_signature")
# With more signatures than this, the scan rejects them sooner than `zlib` does.
_MAX_SIGNATURE_COUNT = 64
# The scan accepts no stream that has an error in this many bytes.
_CHECKED_SIZE = 1000
_ZLIB_METHOD = 8


def has_signature(data: memoryview) -> bool:
    """Return False only if a scan would find no stream in `data`."""
    position = -1
    for _ in range(_MAX_SIGNATURE_COUNT):
        position = _FIND_SIGNATURE(data, position + 1)
        if position == len(data):
            return False
        if not _is_invalid_zlib_stream(data, position):
            break
    return True


def _is_invalid_zlib_stream(data: memoryview, position: int) -> bool:
    """A zlib header has two bytes, so most files have one by chance. PNG data is not contiguous."""
    if data[position] & 15 != _ZLIB_METHOD or data[max(position - 4, 0) : position] == b"IDAT":
        return False
    try:
        zlib.decompressobj(-zlib.MAX_WBITS).decompress(data[position + 2 :][:_CHECKED_SIZE])
    except zlib.error:
        return True
    return False
