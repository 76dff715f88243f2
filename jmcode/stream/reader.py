"""An archive's contents as a raw, seekable file."""

import io
import os
import select
from bisect import bisect_right
from collections.abc import Generator, Iterator
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from jmcode.block.history_registry import CHAIN_CONTINUATION, WINDOW_MATCHES
from jmcode.errors import JmcodeError
from jmcode.stream import container, decoding
from jmcode.stream.byte_io import PositionalFile, is_seekable, read_fully, wait_for_event
from jmcode.stream.container import ChainState, Header
from jmcode.stream.decoding import Block
from jmcode.stream.options import Resources
from jmcode.stream.pool import Pool, Task, defer_errors

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_EMPTY = memoryview(b"")
_BUFFER_SIZE = 64 << 10
# After a block of this size, waiting briefly for more input is worth it, to keep threads busy.
_MIN_READ_AHEAD_SIZE = 1 << 20
_READ_AHEAD_TIMEOUT_SECONDS = 0.05


class _BlockBoundary(NamedTuple):
    """A block's start: its position in the contents, and the chain state with its offset."""

    position: int
    chain: ChainState
    # The index of the first block of this archive that uses a window, if that is before here.
    window_start: int | None = None


def _may_block(stream: IO[bytes] | None, header: Header) -> bool:
    """Return whether the writer of `stream` may have paused after the frame of `header`."""
    if stream is None:
        return False
    is_large = header.size >= _MIN_READ_AHEAD_SIZE
    try:
        timeout = _READ_AHEAD_TIMEOUT_SECONDS * is_large
        return header.last or not wait_for_event(stream.fileno(), select.POLLIN, timeout)
    except (AttributeError, OSError):
        return not is_large


class Reader(io.RawIOBase):
    """Not thread-safe. `BufferedArchiveReader` wraps it in a BufferedReader, which has a lock."""

    def __init__(self, file: IO[bytes], owns_file: bool, resources: Resources) -> None:
        self._file = file
        self._owns_file = owns_file
        self._resources = resources
        self._read = partial(read_fully, file.read)
        self._position = 0
        self._block, self._block_start = _EMPTY, 0
        self._read_ahead: Generator[Task[Block], None, None] | None = None
        self._error: BaseException | None = None
        self._seekable = is_seekable(file)
        self._start_offset = file.tell() if self._seekable else 0
        self._boundaries = [_BlockBoundary(0, ChainState())]
        # For each scanned block: the index of the earliest block that decoding it depends on.
        self._restart_indices: list[int] = []
        self._process_id = os.getpid()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer).cast("B")
        chunk = self._read_chunk(len(view))
        view[: len(chunk)] = chunk
        return len(chunk)

    def readall(self) -> bytes:
        contents = io.BytesIO()
        while contents.write(self._read_chunk(None)):
            pass
        return contents.getvalue()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Seek by reading only headers. As in lzma, a position is clamped to the contents."""
        self._check_process()
        if whence == io.SEEK_END:
            offset += self._boundaries[self._find_boundary(None)].position
        elif whence == io.SEEK_CUR:
            offset += self._position
        elif whence != io.SEEK_SET:
            raise ValueError(f"whence must be 0, 1 or 2, not {whence}")
        offset = max(offset, 0)
        if not 0 <= offset - self._block_start <= len(self._block):
            restart_position = self._find_restart(offset).position
            offset = min(offset, self._boundaries[-1].position)
            block_end = self._block_start + len(self._block)
            if not (self._read_ahead and restart_position < block_end <= offset):
                self._stop_read_ahead()
                self._block, self._block_start = _EMPTY, offset
        self._position = offset
        return offset

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stop_read_ahead()
            self._block = _EMPTY
            if self._owns_file:
                self._file.close()

    def _check_process(self) -> None:
        """Restart in a forked child, unless reading would move the parent's file offset."""
        if self._process_id != os.getpid():
            if not isinstance(getattr(self._file, "raw", self._file), PositionalFile | io.BytesIO):
                raise ValueError("cannot read from a file object that another process opened")
            self._process_id = os.getpid()
            self._stop_read_ahead()

    def _read_chunk(self, max_count: int | None) -> memoryview:
        while self._position >= self._block_start + len(self._block):
            if not self._load_next_block():
                return _EMPTY
        chunk = self._block[self._position - self._block_start :][:max_count]
        self._position += len(chunk)
        return chunk

    def _load_next_block(self) -> bool:
        self._check_process()
        if self._error:
            raise JmcodeError(f"an earlier read failed: {self._error!r}")
        self._block, self._block_start = _EMPTY, self._block_start + len(self._block)
        try:
            task = next(self._read_ahead or self._start_read_ahead(), None)
            if task:
                self._block = task.get_result().data
        except BaseException as error:
            # The next read must not skip the block. A seekable file retries it.
            self._stop_read_ahead()
            self._error = None if self._seekable else error
            raise
        return task is not None

    def _start_read_ahead(self) -> Generator[Task[Block], None, None]:
        boundary = self._boundaries[0]
        if self._seekable:
            boundary = self._find_restart(self._position)
            self._file.seek(self._start_offset + boundary.chain.offset)
        self._block_start = boundary.position
        may_block = partial(_may_block, None if self._seekable else self._file)
        tasks = decoding.generate_tasks(self._read, self._resources, boundary.chain, may_block)
        self._read_ahead = Pool[Block](self._resources.threads, self._resources.memory_limit).map(
            defer_errors(tasks)
        )
        return self._read_ahead

    def _stop_read_ahead(self) -> None:
        if self._read_ahead:
            self._read_ahead.close()
            self._read_ahead = None

    def _find_restart(self, position: int) -> _BlockBoundary:
        """Return the latest boundary from which `position` and all later bytes can be decoded."""
        index = self._find_boundary(position)
        is_end = index == len(self._restart_indices)
        return self._boundaries[index if is_end else self._restart_indices[index]]

    def _find_boundary(self, position: int | None) -> int:
        """Return the index of the block that holds `position`, or of the end of the last block."""
        boundaries = self._boundaries
        offset = self._file.tell()  # Reading ahead relies on the file's position.
        try:
            while (
                position is None or boundaries[-1].position <= position
            ) and self._scan_next_boundary():
                pass
        finally:
            self._file.seek(offset)
        if position is None:
            return len(boundaries) - 1
        return bisect_right(boundaries, position, key=lambda boundary: boundary.position) - 1

    def _scan_next_boundary(self) -> bool:
        boundary, index = self._boundaries[-1], len(self._boundaries) - 1
        self._file.seek(self._start_offset + boundary.chain.offset)
        parsed = container.read_header(self._read, boundary.chain)
        if not parsed:
            return False
        header, chain = parsed
        method_id = None
        if header.payload_length:
            with container.locate_errors(header):
                method_id = container.read_exactly(self._read, 1)[0]
                self._file.seek(self._start_offset + chain.offset - 1)
                container.read_exactly(self._read, 1)
        window_start = boundary.window_start
        if window_start is None and method_id == WINDOW_MATCHES.id:
            window_start = index
        restart_index = index if window_start is None else window_start
        if method_id == CHAIN_CONTINUATION.id and index:
            restart_index = self._restart_indices[-1]
        self._restart_indices.append(restart_index)
        position = boundary.position + header.size
        self._boundaries.append(
            _BlockBoundary(position, chain, None if header.last else window_start)
        )
        return True


class BufferedArchiveReader(io.BufferedIOBase):
    """A thread-safe Reader with the attributes of `lzma.LZMAFile`.

    It is not an io.BufferedReader, because NumPy would then read the archive through `fileno`.
    """

    mode = "rb"

    def __init__(self, file: IO[bytes], owns_file: bool, resources: Resources) -> None:
        self._file = file
        self._buffer = buffer = io.BufferedReader(Reader(file, owns_file, resources), _BUFFER_SIZE)
        # Bound methods avoid a Python call for each line.
        for name in ("read", "read1", "readinto", "readinto1", "readline", "readlines"):
            setattr(self, name, getattr(buffer, name))

    @property
    def name(self) -> Any:
        return self._file.name

    def fileno(self) -> int:
        return self._file.fileno()

    def readable(self) -> bool:
        return self._buffer.readable()

    def seekable(self) -> bool:
        return self._buffer.seekable()

    def peek(self, size: int = 0) -> bytes:
        return self._buffer.peek(size)

    def tell(self) -> int:
        return self._buffer.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._buffer.seek(offset, whence)

    def close(self) -> None:
        super().close()
        self._buffer.close()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._buffer)

    def __del__(self) -> None:
        """Leave closing to the buffer, which an iterator or a bound method may still use."""
