"""A file that compresses what is written to it, and ends its archive however it is released."""

import atexit
import errno
import gc
import io
import os
import threading
from contextlib import ExitStack
from functools import partial
from typing import IO, TYPE_CHECKING, Any
from weakref import WeakSet

from jmcode.block.arrays import make_byte_view
from jmcode.stream.byte_io import is_seekable, write_fully
from jmcode.stream.container import EMPTY_ARCHIVE_SIZE
from jmcode.stream.encoding import generate_stored_archives
from jmcode.stream.incremental import Encoder
from jmcode.stream.options import EncoderConfig

if TYPE_CHECKING:
    from typing_extensions import Buffer

_writers: "WeakSet[Writer]" = WeakSet()
# The garbage collector finalizes a reference cycle in no useful order. A sink in this set is not
# part of the cycle, so it and its file stay open until all finalizers in the cycle have run.
_open_sinks: "set[_Sink]" = set()


def _write_some(file: IO[bytes], data: memoryview) -> int:
    """Write `data` and return the count. Many file-like objects need bytes and return None."""
    count: int | None = file.write(bytes(data))
    if count is None and isinstance(file, io.RawIOBase):
        raise BlockingIOError(errno.EAGAIN, "the file is non-blocking and is full")
    return len(data) if count is None else count


class _Sink:
    """The encoder and the file of a Writer. Deallocation closes it."""

    def __init__(self, file: IO[bytes], owns_file: bool, config: EncoderConfig) -> None:
        self.file = file
        self.owns_file = owns_file
        self.process_id = os.getpid()
        self._write = partial(write_fully, partial(_write_some, file))
        self._encoder: Encoder | None = Encoder(config)
        self._is_closed = False

    def write(self, data: memoryview) -> None:
        if self._encoder:
            self._encoder.feed(data, self._write)
            return
        for chunk in generate_stored_archives(data):  # Encoders may be unloaded by now.
            self._write(chunk)
        self.flush()

    def flush(self) -> None:
        if self._encoder:
            self._encoder.flush(self._write)
        if hasattr(self.file, "flush"):
            self.file.flush()

    def end_archive(self) -> None:
        """After a failed write, omit the last frame, so that the archive is truncated."""
        if self._encoder and not self._encoder.failed:
            self._encoder.finish(self._write)
            self._encoder = None
            self.flush()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        is_inherited = self.process_id != os.getpid()
        try:
            if not is_inherited:
                self.end_archive()
        finally:
            if self.owns_file and (not is_inherited or isinstance(self.file, io.FileIO)):
                self.file.close()

    def __del__(self) -> None:
        self.close()


class Writer(io.BufferedIOBase):
    """`flush` stores all data written so far, and `close` ends the archive.

    In a forked child the file is closed, because the child has a copy of the buffered block.
    """

    mode = "wb"

    def __init__(self, file: IO[bytes], owns_file: bool, config: EncoderConfig) -> None:
        # Set while `close` is imminent, so that a wrapper's final flush does not end a block.
        self.is_closing = False
        self._position = 0
        self._lock = threading.Lock()
        self._sink = _Sink(file, owns_file, config)
        _open_sinks.add(self._sink)
        _writers.add(self)

    @property
    def name(self) -> Any:
        return self._sink.file.name

    def fileno(self) -> int:
        self._check_open()
        return self._sink.file.fileno()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        self._check_open()
        return self._position

    def write(self, data: "Buffer") -> int:
        view = make_byte_view(data)
        with self._lock:
            self._check_open()
            self._sink.write(view)
            self._position += len(view)
        return len(view)

    def flush(self) -> None:
        self._check_open()
        if not self.is_closing:
            with self._lock:
                self._sink.flush()

    def close(self) -> None:
        self.is_closing = True
        with self._lock:
            super().close()
            _open_sinks.discard(self._sink)
            self._sink.close()

    def __del__(self) -> None:
        if _open_sinks:  # None once the interpreter has cleared this module.
            _open_sinks.discard(self._sink)

    def close_in_child(self) -> None:
        """Discard buffered data, which the parent stores. A wrapper's writes then fail too."""
        self._lock = threading.Lock()
        self.close()

    def end_archive_at_exit(self) -> None:
        """Store all data, including that in wrappers, while imports and kernels still work."""
        self.is_closing = True
        with ExitStack() as stack:
            stack.callback(self._end_archive)
            _register_wrapper_flushes(self, stack)

    def _end_archive(self) -> None:
        if self._sink.owns_file and not isinstance(self._sink.file, io.FileIO):
            return self.close()  # A remote file is stored only when it is closed.
        # The file stays open for the finalizers of global objects.
        with self._lock:
            self._sink.end_archive()

    def _check_open(self) -> None:
        if self.closed:
            if self._sink.process_id != os.getpid():
                raise ValueError("cannot write to an archive that another process opened")
            raise ValueError("I/O operation on closed file")


class TextModeWriter(Writer):
    """A TextIOWrapper writes a byte-order mark if, and only if, a seekable file is at 0."""

    def __init__(
        self, file: IO[bytes], owns_file: bool, config: EncoderConfig, appending: bool
    ) -> None:
        super().__init__(file, owns_file, config)
        if appending:
            self._position = int(not is_seekable(file) or file.tell() > EMPTY_ARCHIVE_SIZE)

    def seekable(self) -> bool:
        return True


class TextWriter(io.TextIOWrapper):
    """Gives the same archive as one binary write of the encoded text, unless it is flushed."""

    def close(self) -> None:
        buffer: Any = self.buffer
        buffer.is_closing = True
        super().close()


def _register_wrapper_flushes(file: io.IOBase, stack: ExitStack) -> None:
    """Make `stack` flush the open buffers that wrap `file`, outermost first."""
    for wrapper in gc.get_referrers(file):
        if isinstance(wrapper, io.TextIOWrapper | io.BufferedWriter):
            stack.callback(wrapper.flush)
            _register_wrapper_flushes(wrapper, stack)


def _close_inherited_writers() -> None:
    for writer in list(_writers):
        writer.close_in_child()


class _ExitHook:
    """Ends open archives when it is deallocated.

    `atexit` releases its arguments after it has run all handlers, including those that were
    registered before this module was imported, such as `logging.shutdown`.
    """

    def __del__(self) -> None:
        with ExitStack() as stack:
            for writer in list(_writers):
                if not writer.closed:
                    stack.callback(writer.end_archive_at_exit)


atexit.register(id, _ExitHook())
os.register_at_fork(after_in_child=_close_inherited_writers)
