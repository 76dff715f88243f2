"""The progress record that the current thread's kernels report to, and compile notices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from jmcode.kernels.common.interface import Progress

# Each is called with a kernel's name before a caller waits for that kernel to be compiled.
compile_listeners: list[Callable[[str], None]] = []

_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


def get_progress() -> Progress:
    return _current.get() or Progress()


@contextmanager
def track_progress(progress: Progress) -> Iterator[None]:
    """Let another thread watch and cancel the kernels that run inside the `with` block."""
    token = _current.set(progress)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def mute_progress() -> Iterator[None]:
    """Keep trial runs from changing the reported fraction. They can still be cancelled."""
    progress = get_progress()
    progress.muted += 1
    try:
        yield
    finally:
        progress.muted -= 1
