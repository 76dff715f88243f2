"""The cache of compiled kernels on disk. Any failure to read or write it only costs compiling.

An entry is a digest of its key and contents, then the contents. It is executable code, so it is
read only if it belongs to this user or root and nobody else can write to it.
"""

import fcntl
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MAX_CACHE_BYTES = 128 << 20
# A process that is suspended while it compiles delays the others by at most this long.
LOCK_TIMEOUT_SECONDS = 120

_DIGEST_SIZE = hashlib.sha256().digest_size
# Entries and their temporary files. The directory may hold other files, which are never deleted.
_ENTRY_NAME_PATTERN = r"[\w.]+-[0-9a-f]{32}(\.\w+\.tmp)?"
_OPEN_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK


def read_entry(key: str) -> bytes | None:
    found = find_entry(key)
    return found[1] if found else None


def find_entry(key: str) -> tuple[str, bytes] | None:
    """Return the directory and the contents of the valid entry for `key`, if there is one."""
    for directory in list_directories():
        path = os.path.join(directory, key)
        with suppress(OSError), open(path, "rb", opener=_open_without_blocking) as file:
            status = os.fstat(file.fileno())
            if status.st_uid in (0, os.geteuid()) and not status.st_mode & 0o022:
                digest, contents = file.read(_DIGEST_SIZE), file.read()
                if digest == _compute_digest(key, contents):
                    return directory, contents
    return None


def write_entry(key: str, contents: bytes) -> None:
    """Store an entry in the first directory that accepts it, replacing a file of any owner."""
    for directory in list_directories(create=True):
        path = os.path.join(directory, key)
        temporary_path = f"{path}.{os.urandom(8).hex()}.tmp"
        try:
            with open(temporary_path, "xb", opener=_open_without_blocking) as file:
                file.write(_compute_digest(key, contents) + contents)
            os.replace(temporary_path, path)
            return
        except OSError:
            with suppress(OSError):
                os.unlink(temporary_path)


@contextmanager
def lock_entries(kernel_name: str) -> Iterator[None]:
    """Wait until no other process is compiling `kernel_name`, and exclude them meanwhile."""
    for directory in list_directories(create=True):
        path = os.path.join(directory, f"{kernel_name}.lock")
        try:
            descriptor = _open_without_blocking(path, os.O_RDWR | os.O_CREAT)
        except OSError:
            continue
        try:
            _wait_for_lock(descriptor)
            yield
        finally:
            os.close(descriptor)
        return
    yield


def evict_entries() -> None:
    """Delete the least recently used entries beyond MAX_CACHE_BYTES."""
    for directory in list_directories():
        entries = []
        with suppress(OSError):
            for name in os.listdir(directory):
                if re.fullmatch(_ENTRY_NAME_PATTERN, name):
                    with suppress(OSError):
                        status = os.lstat(path := os.path.join(directory, name))
                        entries.append(
                            (max(status.st_atime, status.st_mtime), status.st_size, path)
                        )
        total_size = 0
        for _, size, path in sorted(entries, reverse=True):
            total_size += size
            if total_size > MAX_CACHE_BYTES:
                with suppress(OSError):
                    os.unlink(path)


def list_directories(create: bool = False) -> Iterator[str]:
    """Yield the configured directory, then a private one for when that cannot be written."""
    cache_home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(cache_home):  # The XDG specification says to ignore a relative path.
        cache_home = os.path.expanduser("~/.cache")
    directory = os.environ.get("JMCODE_CACHE_DIR")
    if not directory and os.path.isabs(cache_home):
        directory = os.path.join(cache_home, "jmcode")
    if directory:
        if create:
            with suppress(OSError):
                os.makedirs(directory, 0o700, exist_ok=True)
        yield directory
    directory = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"jmcode-{os.geteuid()}")
    if create:
        with suppress(OSError):
            os.mkdir(directory, 0o700)
    try:
        status = os.lstat(directory)
    except OSError:
        return
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid():
        yield directory


def _wait_for_lock(descriptor: int) -> None:
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    with suppress(OSError):  # The file system has no locks.
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.05)


def _open_without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | _OPEN_FLAGS, 0o644)


def _compute_digest(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()
