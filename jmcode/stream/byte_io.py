"""Byte buffers, and I/O on files whose reads and writes may be short."""

import errno
import io
import os
import select
from collections.abc import Callable
from typing import IO, Any

# Returns the requested number of bytes, or fewer at the end of the input.
Read = Callable[[int], bytes | memoryview]

# A disk write delays signal handlers until it returns, so its size is limited.
_MAX_WRITE_SIZE = 1 << 20


def read_fully(read: Callable[[int], bytes | None], count: int) -> bytes:
    """Return `count` bytes, or fewer only at the end of the file."""
    chunks = []
    while count and (chunk := read(count)) != b"":
        if chunk is None:
            raise BlockingIOError(errno.EAGAIN, "the file is non-blocking and has no data yet")
        chunks.append(chunk)
        count -= len(chunk)
    return b"".join(chunks)


def write_fully(write: Callable[[memoryview], int], data: bytes | memoryview) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[write(remaining[:_MAX_WRITE_SIZE]) :]


def is_seekable(file: IO[bytes]) -> bool:
    """Return whether `file`, which may implement only `read` or `write`, can seek."""
    return hasattr(file, "seekable") and file.seekable()


def prepend_bytes(prefix: bytes, read: Read) -> Read:
    """Return a function that reads `prefix`, and then continues with `read`."""
    cursor = Cursor(memoryview(prefix))

    def read_with_prefix(count: int) -> bytes:
        start = bytes(cursor.read(count))
        return start + read(count - len(start)) if len(start) < count else start

    return read_with_prefix


def wait_for_event(descriptor: int, event: int, timeout: float | None = None) -> bool:
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(None if timeout is None else 1000 * timeout))


class PositionalFile(io.RawIOBase):
    """A read-only file with its own offset. That of the descriptor is shared after a fork."""

    def __init__(self, file: io.FileIO) -> None:
        self.name = file.name
        self._file = file
        self._offset = 0

    def fileno(self) -> int:
        return self._file.fileno()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        super().close()
        self._file.close()

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self.fileno(), [buffer], self._offset)
        self._offset += count
        return count

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._offset if whence == io.SEEK_CUR else self._file.seek(0, io.SEEK_END)
        self._offset = offset
        return offset


class Cursor:
    """Reads from memory as from a file, without copying."""

    def __init__(self, data: memoryview) -> None:
        self.remaining = data

    def read(self, count: int) -> memoryview:
        chunk, self.remaining = self.remaining[:count], self.remaining[count:]
        return chunk


class CopyingCursor(Cursor):
    def read(self, count: int) -> memoryview:
        return memoryview(bytes(super().read(count)))
