"""The check that data appended to a file will be readable."""

import io
import os
import stat
from contextlib import suppress
from typing import IO, Any, NamedTuple

from jmcode.errors import JmcodeError
from jmcode.stream import container
from jmcode.stream.container import ChainState

_MAX_CACHE_ENTRIES = 256


class _FrameLocation(NamedTuple):
    """A header, and the chain state before and after it."""

    before: ChainState
    after: ChainState
    header: container.Header


# Each file's last frame at its previous check, by device and inode. Resuming from there keeps the
# time linear for a log that is reopened for each record.
_last_frames: dict[tuple[int, int], _FrameLocation] = {}


def check_appendable(file: Any, *, allow_prefix: bool) -> None:
    """Raise JmcodeError if `file`, which may be write-only, does not end in a complete archive.

    With `allow_prefix`, a file that does not start with an archive is accepted.
    """
    if isinstance(file, io.BytesIO):
        _check_contents(io.BytesIO(file.getvalue()), None, allow_prefix)
        return
    # Nothing can be checked without a regular file and permission to read it.
    with suppress(AttributeError, io.UnsupportedOperation, PermissionError, FileNotFoundError):
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            with open(f"/proc/self/fd/{file.fileno()}", "rb") as contents:
                _check_contents(contents, (status.st_dev, status.st_ino), allow_prefix)


def _check_contents(file: IO[bytes], key: tuple[int, int] | None, allow_prefix: bool) -> None:
    start = file.read(len(container.MAGIC))
    if not start or (allow_prefix and not container.MAGIC.startswith(start)):
        return
    try:
        last_frame = _find_last_frame(file, _last_frames.get(key) if key else None)
    except JmcodeError as error:
        is_archive = container.MAGIC.startswith(start)
        remedy = "; restore its contents with jmcode recover" if is_archive else ""
        error.args = (f"cannot append: {error}{remedy}",)
        raise
    if key:
        if len(_last_frames) >= _MAX_CACHE_ENTRIES:
            _last_frames.clear()
        _last_frames[key] = last_frame


def _find_last_frame(file: IO[bytes], known: _FrameLocation | None) -> _FrameLocation:
    """Verify every header from `known` on, if the file still has it, and the last payload."""
    frame = None
    if known:
        with suppress(JmcodeError):
            frame = _read_frame_at(file, known.before)
    if frame is None or frame != known:
        frame = _read_frame_at(file, ChainState())
    assert frame
    while following := _read_frame_at(file, frame.after):
        frame = following
    file.seek(frame.after.offset - frame.header.payload_length)
    container.read_frame(file.read, frame.header)
    return frame


def _read_frame_at(file: IO[bytes], chain: ChainState) -> _FrameLocation | None:
    file.seek(chain.offset)
    parsed = container.read_header(file.read, chain)
    return parsed and _FrameLocation(chain, parsed[1], parsed[0])
