"""Atomic output, so that no error, signal or race damages an existing file."""

import errno
import fcntl
import os
import re
import select
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from jmcode.cli import messages
from jmcode.cli.attributes import copy_attributes
from jmcode.cli.inputs import Input
from jmcode.cli.messages import FileError
from jmcode.cli.request import STANDARD_STREAM, Request
from jmcode.cli.sparse import find_holes
from jmcode.stream.byte_io import wait_for_event, write_fully

_FATAL_SIGNALS = ("INT", "TERM", "HUP", "QUIT", "PIPE", "XCPU", "ALRM", "USR1", "USR2")
_EXISTS = "already exists; use -f to replace it"
_IS_INPUT = "is the input itself; choose another output"
_TEMPORARY_NAME = ".jmcode-{}.tmp"
_temporary_files: set[str] = set()


def prepare_outputs(request: Request) -> None:
    """Do what must precede the first write for `request`."""
    install_signal_handlers()
    if not request.quiet:
        messages.install_compile_notice()
    if request.stdout:
        _check_stdout_is_not_input(request.files)


def install_signal_handlers() -> None:
    for name in _FATAL_SIGNALS:
        number = getattr(signal, f"SIG{name}")
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _handle_fatal_signal)


def _handle_fatal_signal(number: int, frame: FrameType | None) -> None:
    for path in _temporary_files:
        with suppress(OSError):
            os.unlink(path)
    messages.clear_status()
    # A shell stops its script only if the child terminates by the signal itself.
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # PID 1 of a container ignores the signal.


def is_temporary_file(path: str) -> bool:
    return re.fullmatch(_TEMPORARY_NAME.format("[0-9a-f]{16}"), os.path.basename(path)) is not None


@contextmanager
def _attach_filename(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = name
        raise


class Output:
    """A stream, device or FIFO, which is written directly."""

    def __init__(self, name: str, descriptor: int) -> None:
        self.name = name
        self.descriptor = descriptor
        self._open = True
        self._is_sparse = False

    def reject_terminal(self) -> None:
        if os.isatty(self.descriptor):
            raise FileError("will not write an archive to a terminal; use -o, or -f", self.name)

    def enable_holes(self) -> None:
        """Skip pages of zeros from now on, if writes go to the end of a regular file."""
        status = os.fstat(self.descriptor)
        self._is_sparse = (
            stat.S_ISREG(status.st_mode)
            and not fcntl.fcntl(self.descriptor, fcntl.F_GETFL) & os.O_APPEND
            and os.lseek(self.descriptor, 0, os.SEEK_CUR) == status.st_size
        )

    def write(self, data: bytes | memoryview) -> None:
        view, position = memoryview(data), 0
        with _attach_filename(self.name):
            if self._is_sparse:
                for start, end in find_holes(view, os.lseek(self.descriptor, 0, os.SEEK_CUR)):
                    write_fully(self._write_some, view[position:start])
                    offset, position = os.lseek(self.descriptor, end - start, os.SEEK_CUR), end
                    if end == len(view):
                        os.ftruncate(self.descriptor, offset)
            write_fully(self._write_some, view[position:])

    def _write_some(self, data: memoryview) -> int:
        try:
            return os.write(self.descriptor, data)
        except BlockingIOError:  # Another process made the shared descriptor non-blocking.
            wait_for_event(self.descriptor, select.POLLOUT)
            return 0

    def commit(self, source: Input, sync: bool) -> None:
        with _attach_filename(self.name):
            self._close()

    def discard(self) -> None:
        """Close the output and remove any uncommitted temporary file."""
        with suppress(OSError):
            self._close()

    def _close(self) -> None:
        if self._open:
            self._open = False
            os.close(self.descriptor)


class NewFile(Output):
    """A private temporary file in the target's directory, renamed to the target on commit."""

    def __init__(self, path: str, replace: bool) -> None:
        self.has_all_permissions = False
        self._replace = replace
        self._directory = os.path.dirname(path) or os.curdir
        # Registered before it is created, so that the signal handler always removes it.
        self._temporary = os.path.join(self._directory, _TEMPORARY_NAME.format(os.urandom(8).hex()))
        _temporary_files.add(self._temporary)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        super().__init__(path, os.open(self._temporary, flags, 0o600))

    def commit(self, source: Input, sync: bool) -> None:
        with _attach_filename(self.name):
            self.has_all_permissions = copy_attributes(source, self.descriptor)
            # After a crash, a rename must not have replaced a file by an empty one.
            if sync or (self._replace and os.path.lexists(self.name)):
                os.fsync(self.descriptor)
            self._close()
            self._move_into_target()
            if sync:
                _sync_directory(self._directory)

    def discard(self) -> None:
        super().discard()
        with suppress(OSError):
            os.unlink(self._temporary)
        _temporary_files.discard(self._temporary)

    def _move_into_target(self) -> None:
        if not self._replace:
            # Unlike a rename, a link fails if the name was created in the meantime.
            # On file systems without hard links, only an existence check is possible.
            with suppress(OSError):
                os.link(self._temporary, self.name)
                return os.unlink(self._temporary)
            if os.path.lexists(self.name):
                raise FileError(_EXISTS, self.name)
        os.replace(self._temporary, self.name)


def _sync_directory(directory: str) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot.
            raise
    finally:
        os.close(descriptor)


class Target:
    """An output path. The constructor validates it without changing the file system.

    A device or FIFO needs no `force` if the user `named` it.
    """

    def __init__(self, path: str, source: Input, *, force: bool, named: bool) -> None:
        self._path = path
        self._force = force
        self.name = messages.STDOUT_NAME if path == STANDARD_STREAM else path
        with _attach_filename(self.name):
            status = os.fstat(1) if path == STANDARD_STREAM else _stat_if_exists(path)
        self._stream = _find_standard_stream(path, status)
        mode = status.st_mode if status else stat.S_IFREG
        holds_data = stat.S_ISREG(mode) or stat.S_ISBLK(mode)
        self.is_new_file = stat.S_ISREG(mode) and self._stream is None
        if status and os.path.samestat(status, source.status) and _is_storage_or_fifo(mode):
            raise FileError(_IS_INPUT, self.name)
        if stat.S_ISDIR(mode):
            raise FileError("is a directory; name a file to write", self.name)
        is_implicitly_allowed = self._stream is not None or (named and status and not holds_data)
        if not (force or is_implicitly_allowed) and os.path.lexists(path):
            raise FileError(_EXISTS, self.name)

    @classmethod
    def from_request(cls, request: Request, source: Input, path: str) -> "Target":
        """Return the target `path` for `source`. It may not be the request's reference."""
        named = bool(request.get_named_output(source.path))
        status = os.fstat(1) if path == STANDARD_STREAM else _stat_if_exists(path)
        if status and _is_storage_or_fifo(status.st_mode) and request.is_reference(status):
            name = messages.STDOUT_NAME if path == STANDARD_STREAM else path
            raise FileError("is the reference; choose another output", name)
        return cls(path, source, force=request.force, named=named)

    def open(self) -> Output:
        with _attach_filename(self.name):
            if self.is_new_file:
                return NewFile(self._path, self._force)
            if self._stream is not None:
                return Output(self.name, os.dup(self._stream))
            return Output(self.name, os.open(self._path, os.O_WRONLY | os.O_NOCTTY))


def _check_stdout_is_not_input(paths: Iterable[str]) -> None:
    """Raise if standard output is one of `paths`, before a write corrupts a later input."""
    output = os.fstat(1)
    for path in paths:
        with suppress(OSError):
            status = os.fstat(0) if path == STANDARD_STREAM else os.stat(path)
            if stat.S_ISREG(output.st_mode) and os.path.samestat(status, output):
                raise FileError(_IS_INPUT)


def _is_storage_or_fifo(mode: int) -> bool:
    """Return False for a terminal, a socket or /dev/null, which can be input and output."""
    return not (stat.S_ISCHR(mode) or stat.S_ISSOCK(mode))


def _stat_if_exists(path: str) -> os.stat_result | None:
    """Return the status of the file that `path` resolves to, or None if there is none."""
    try:
        return os.stat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ELOOP):
            return None
        raise


def _find_standard_stream(path: str, status: os.stat_result | None) -> int | None:
    """Return the descriptor that `path` refers to, if it is - or a link such as /dev/stdout."""
    if path == STANDARD_STREAM:
        return 1
    if status and stat.S_ISREG(status.st_mode) and os.path.islink(path):
        for descriptor in (1, 2, 0):
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None
