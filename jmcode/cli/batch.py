"""Processes files on one thread pool.

Reading and coding run ahead into later files, so that small files keep every thread busy.
All file system changes happen on the main thread, in argument order.
"""

import os
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, cast

from jmcode.cli import messages, outputs
from jmcode.cli.file_job import FileJob
from jmcode.cli.operations import Operation
from jmcode.cli.request import DEFAULT_SUFFIX, Request
from jmcode.stream.pool import Pool, Task


def run_batch(request: Request, operation: Operation) -> bool:
    """Apply `operation` to the files of `request`, and return whether all succeeded."""
    outputs.prepare_outputs(request)
    paths = request.files
    # Reading ahead is wrong if one file's output is another's input, as in a.jm.jm a.jm.
    names = set(map(os.path.basename, paths))
    chained = operation.reads_archives and any(
        name + suffix in names for name in names for suffix in (request.suffix, DEFAULT_SUFFIX)
    )
    groups = [(path,) for path in paths] if chained else [paths]
    return all([_Batch(request, operation).run(group) for group in groups])


class _Batch:
    def __init__(self, request: Request, operation: Operation) -> None:
        self._request = request
        self._operation = operation
        self._shows_progress = request.shows_progress
        self._current: FileJob | None = None

    def run(self, paths: tuple[str, ...]) -> bool:
        jobs = (FileJob(path, self._request, self._operation) for path in paths)
        pool: Pool[Any] = Pool(
            self._operation.resources.threads,
            self._operation.resources.memory_limit,
            on_wait=self._show_progress,
        )
        done = pool.map(chain.from_iterable(job.generate_tasks() for job in jobs))
        tasks_by_job = groupby(done, lambda task: cast(FileJob, task.owner))
        return all([self._finish_job(job, tasks) for job, tasks in tasks_by_job])

    def _finish_job(self, job: FileJob, tasks: Iterator[Task[Any]]) -> bool:
        self._current = job
        try:
            with job.exit_stack:
                for task in tasks:
                    job.write(task)
                    self._show_progress()
                job.commit()
        except messages.EXPECTED_ERRORS as error:
            job.abort()
            messages.report_error(job.name, error)
        self._current = None
        messages.clear_status()
        return not job.failed

    def _show_progress(self) -> None:
        if self._shows_progress and self._current:
            self._current.show_progress()
