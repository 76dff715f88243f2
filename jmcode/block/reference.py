"""Reference data that both the compressor and the decompressor have."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar
from zlib import crc32

from jmcode.block.arrays import make_byte_view

if TYPE_CHECKING:
    from typing_extensions import Buffer

Value = TypeVar("Value")

_MAX_CACHE_ENTRIES = 6
# Signal handlers run between chunks.
_CHECKSUM_CHUNK_SIZE = 64 << 20


class Reference:
    """Data that resembles the input. Pass it as `reference=` to compress and to decompress.

    It keeps its index and primed models for later calls, and any number of threads may share it.
    `data` is copied unless it is `bytes`. `checksum` is its CRC-32, which archives record.
    """

    def __init__(self, data: "Buffer") -> None:
        try:
            self.data = data if isinstance(data, bytes) else make_byte_view(data).tobytes()
        except TypeError as error:
            raise TypeError(f"invalid reference of type {type(data).__name__}: {error}") from None
        self.checksum = 0
        for start in range(0, len(self.data), _CHECKSUM_CHUNK_SIZE):
            chunk = memoryview(self.data)[start : start + _CHECKSUM_CHUNK_SIZE]
            self.checksum = crc32(chunk, self.checksum)
        self._cache: dict[Hashable, Any] = {}
        # One for each process, because a fork may copy a lock that is held.
        self._locks: dict[int, threading.Lock] = {}

    def __repr__(self) -> str:
        return f"<jmcode.Reference of {len(self.data)} bytes, checksum {self.checksum:08x}>"

    def __reduce__(self) -> tuple[type["Reference"], tuple[bytes]]:
        return Reference, (self.data,)

    def get_cached(self, build_value: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `build_value(data, *arguments)`, which is called once for all threads."""
        key = build_value, arguments
        value: Value | None = self._cache.get(key)
        if value is None:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                value = self._cache.get(key)
                if value is None:
                    if len(self._cache) == _MAX_CACHE_ENTRIES:
                        del self._cache[next(iter(self._cache))]
                    value = self._cache[key] = build_value(self.data, *arguments)
        return value
