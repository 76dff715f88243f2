"""Opening, reading and removing an input."""

import os
import select
import stat
from contextlib import suppress

from jmcode.cli.messages import STDIN_NAME, FileError
from jmcode.cli.request import STANDARD_STREAM
from jmcode.stream.byte_io import read_fully, wait_for_event

# Large enough to make system calls cheap, and small enough to stay in the processor's cache.
_CHUNK_SIZE = 256 << 10
ACL_ATTRIBUTE = "system.posix_acl_access"


def get_display_name(path: str) -> str:
    return STDIN_NAME if path == STANDARD_STREAM else path


def read_reference(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise FileError(f"cannot read the reference: {error.strerror}", path or "''") from None


class Input:
    """A file, or standard input. With `regular_only`, anything that is not a file is refused."""

    def __init__(self, path: str, *, regular_only: bool = False) -> None:
        self.path = path
        self.is_stdin = path == STANDARD_STREAM
        self.consumed = 0
        # Stat before opening, since opening a FIFO blocks until it has a writer.
        mode = (os.fstat(0) if self.is_stdin else os.stat(path)).st_mode
        if stat.S_ISDIR(mode):
            raise FileError(
                "is a directory; use -r for each file, or tar -I jmcode -cf DIR.tar.jm DIR"
            )
        if regular_only and not stat.S_ISREG(mode):
            raise FileError("is not a regular file; name the output with -o, or use -c")
        self.descriptor = os.dup(0) if self.is_stdin else os.open(path, os.O_RDONLY | os.O_NOCTTY)
        self.status = os.fstat(self.descriptor)
        self.is_regular = stat.S_ISREG(self.status.st_mode)
        self.extended_attributes = _read_attributes(self.descriptor) if self.is_regular else {}

    def reject_terminal(self) -> None:
        if os.isatty(self.descriptor):
            raise FileError("will not read an archive from a terminal; name a file, or use -f")

    def is_ready(self, timeout: float | None) -> bool:
        """Wait up to `timeout` seconds, and return whether a read would not block."""
        return self.is_regular or wait_for_event(self.descriptor, select.POLLIN, timeout)

    def read_some(self, max_count: int = _CHUNK_SIZE) -> bytes:
        while True:
            try:
                chunk = os.read(self.descriptor, max_count)
            except BlockingIOError:  # Another process made the shared descriptor non-blocking.
                self.is_ready(None)
            else:
                self.consumed += len(chunk)
                if not chunk and self.is_regular:
                    self._check_not_truncated()
                return chunk

    def read(self, count: int) -> bytes:
        return read_fully(self.read_some, count)

    def _check_not_truncated(self) -> None:
        """At EOF, reject a file that shrank. Files in /proc and /sys never match their size."""
        old, new = self.status, os.fstat(self.descriptor)
        position = os.lseek(self.descriptor, 0, os.SEEK_CUR)
        was_modified = (old.st_size, old.st_mtime_ns) != (new.st_size, new.st_mtime_ns)
        expected_size = max(old.st_size, position)
        if was_modified and (size := min(new.st_size, position)) < expected_size:
            raise FileError(f"shrank from {expected_size} to {size} bytes while it was read")

    def is_removable(self) -> bool:
        """Return whether the path is a regular file, and not a link such as /dev/stdin."""
        return self.is_regular and not self.is_stdin and not os.path.islink(self.path)

    def remove(self) -> None:
        """Remove the file, unless its name or its contents changed since it was opened."""
        if self.consumed != self.status.st_size or _has_changed(self.status, os.lstat(self.path)):
            raise FileError("changed while it was read, so it was not removed")
        try:
            os.unlink(self.path)
        except OSError as error:
            raise FileError(
                f"cannot be removed ({error.strerror}); its output is complete"
            ) from None

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1


def _read_attributes(descriptor: int) -> dict[str, bytes]:
    """Return the ACL and the user attributes. Those of other namespaces are system policy."""
    attributes = {}
    with suppress(OSError):
        for name in os.listxattr(descriptor):
            if name == ACL_ATTRIBUTE or name.startswith("user."):
                with suppress(OSError):
                    attributes[name] = os.getxattr(descriptor, name)
    return attributes


def _has_changed(old: os.stat_result, new: os.stat_result) -> bool:
    same_file = os.path.samestat(old, new)
    same_contents = (old.st_size, old.st_mtime_ns) == (new.st_size, new.st_mtime_ns)
    # The change time detects a writer that restored the mtime. Removing a link also updates it.
    same_change_time = old.st_ctime_ns == new.st_ctime_ns or old.st_nlink != new.st_nlink
    return not (same_file and same_contents and same_change_time)
