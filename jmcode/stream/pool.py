"""A thread pool that yields tasks in submission order, within thread and memory limits.

The calling thread only waits, so it can handle signals and show progress while kernels run.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar, cast

from jmcode.kernels.common.interface import Progress
from jmcode.runtime import progress
from jmcode.stream import system_limits
from jmcode.stream.float_environment import call_in_default_environment

Result = TypeVar("Result")

POLL_INTERVAL_SECONDS = 0.1


class Task(Generic[Result]):
    """One block's work. `run` releases the input, and `get_result` releases the result."""

    def __init__(
        self,
        work: Callable[[], Result],
        *,
        size: int = 0,
        compute_memory: Callable[[], int] = lambda: 0,
        runs_inline: bool = True,
    ) -> None:
        self.size = size  # Of the original block.
        self.input_size = size
        # Called only if tasks overlap, because an estimate imports every candidate's encoder.
        self.compute_memory = compute_memory
        self.retained_memory = 0  # Shared with other tasks: a window, a flush chain, an index.
        self.runs_inline = runs_inline
        self.is_barrier = False  # Whether `map` yields it before fetching another task.
        self.owner: object = None
        self.progress = Progress()
        self.done = False
        self.process_id = 0  # Of the process that runs the task.
        self._work = [work]
        self._result: list[Result | Exception] = []

    def run(self) -> None:
        try:
            with progress.track_progress(self.progress):
                self._result.append(call_in_default_environment(self._work.pop()))
        except Exception as error:
            self._result.append(error)
        self.progress.fraction = 1.0
        self.done = True
        if self.progress.cancelled:
            self._result.clear()

    def cancel(self) -> None:
        """Stop the kernels and drop the result, whose traceback could keep a model in memory."""
        self.progress.cancelled = 1
        self._result.clear()

    def get_result(self) -> Result:
        if isinstance(self._result[0], Exception):
            raise cast(Exception, self._result.pop())
        return cast(Result, self._result.pop())


# None means that the input is idle, which lets the pool yield the tasks that have finished.
Tasks = Iterator[Task[Result] | None]


def defer_errors(tasks: Tasks[Result]) -> Tasks[Result]:
    """Convert an error raised by `tasks` into a failed task, so that it is raised in order."""
    try:
        yield from tasks
    except Exception as error:
        failure: list[Any] = [error]
        yield Task(failure.pop)


class Pool(Generic[Result]):
    """`threads` of 0 means the usable cores. `on_wait` is called a few times a second."""

    def __init__(
        self,
        threads: int,
        memory_limit: int | None,
        on_wait: Callable[[], None] = lambda: None,
    ) -> None:
        self._pending: deque[Task[Result]] = deque()
        self._threads = threads or system_limits.count_usable_cores()
        self._memory_budget = memory_limit or system_limits.get_memory_budget()
        self._has_memory_limit = bool(memory_limit)
        self._on_wait = on_wait
        self._finished: SimpleQueue[None] = SimpleQueue()

    def map(self, tasks: Tasks[Result]) -> Generator[Task[Result], None, None]:
        """Run `tasks` and yield each when done. Closing the generator cancels the others."""
        try:
            for task in tasks:
                yield from self.submit(task) if task else self._poll()
                if task and task.is_barrier:
                    yield from self.drain()
            yield from self.drain()
        finally:
            self.cancel()

    def submit(self, task: Task[Result]) -> Iterator[Task[Result]]:
        """Start a task, then yield finished ones until a thread is free for another."""
        yield from self._collect(lambda: self._sum_memory(task) <= self._memory_budget)
        self._pending.append(task)
        self._start(task)
        yield from self._collect(self._has_capacity)

    def drain(self) -> Iterator[Task[Result]]:
        return self._collect(lambda: False)

    def cancel(self) -> None:
        while self._pending:
            self._pending.pop().cancel()

    def _poll(self) -> Iterator[Task[Result]]:
        self._on_wait()
        return self._collect(lambda: True)

    def _sum_memory(self, new_task: Task[Result]) -> int:
        """Fewer threads do not reduce retained memory, so the default budget excludes it."""
        tasks = [*self._pending, new_task]
        retained_memory = max(task.retained_memory for task in tasks) * self._has_memory_limit
        return retained_memory + sum(task.compute_memory() for task in tasks)

    def _has_capacity(self) -> bool:
        """Let finished tasks queue behind a slow one, so that it does not idle other threads."""
        running_count = sum(not task.done for task in self._pending)
        data_task_count = sum(task.size > 0 for task in self._pending)
        max_count = 2 * self._threads - 1
        has_queue_capacity = data_task_count < max_count and len(self._pending) < 2 * max_count
        return running_count < self._threads and has_queue_capacity

    def _collect(self, can_return: Callable[[], bool]) -> Iterator[Task[Result]]:
        while self._pending:
            if self._pending[0].done:
                yield self._pending.popleft()
            elif can_return():
                return
            elif self._pending[0].process_id != os.getpid():
                raise RuntimeError("a block's thread was lost in a fork; reopen in the child")
            else:
                with suppress(Empty):
                    self._finished.get(timeout=POLL_INTERVAL_SECONDS)
                self._on_wait()

    def _start(self, task: Task[Result]) -> None:
        task.process_id = os.getpid()
        if not task.runs_inline and not sys.is_finalizing():
            with suppress(RuntimeError):  # The system's thread limit is reached.
                return threading.Thread(target=self._run, args=(task,), name="jmcode").start()
        task.run()

    def _run(self, task: Task[Result]) -> None:
        task.run()
        self._finished.put(None)
