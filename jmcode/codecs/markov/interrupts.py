"""Keeps the main thread responsive to Ctrl-C while kernels run."""

import threading
from collections.abc import Callable
from typing import TypeVar

from jmcode.kernels.common.interface import Progress
from jmcode.runtime.progress import track_progress

_Result = TypeVar("_Result")
_POLL_SECONDS = 0.05
# A cancelled worker that is still in numpy after this time exits at its next kernel call.
_CANCEL_TIMEOUT_SECONDS = 0.1


def call_interruptibly(function: Callable[[], _Result]) -> _Result:
    """Run `function` in a worker thread, and cancel its kernels if the wait for it raises."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    progress, finished = Progress(), threading.Event()
    results: list[_Result] = []
    errors: list[BaseException] = []

    def run_function() -> None:
        try:
            with track_progress(progress):
                results.append(function())
        except BaseException as error:
            errors.append(error)
        finally:
            finished.set()

    try:
        threading.Thread(target=run_function, daemon=True).start()
        # A signal that another thread receives does not end an untimed wait.
        while not finished.wait(_POLL_SECONDS):
            pass
    finally:
        progress.cancelled = 1
        finished.wait(_CANCEL_TIMEOUT_SECONDS)
    if errors:
        raise errors.pop()
    return results.pop()
