"""The compression, decompression or verification of one input."""

import stat
from collections import deque
from contextlib import ExitStack
from typing import Any

from jmcode.cli import messages
from jmcode.cli.inputs import Input, get_display_name
from jmcode.cli.messages import FileError
from jmcode.cli.operations import Operation
from jmcode.cli.outputs import NewFile, Output, Target
from jmcode.cli.progress_bar import ProgressBar, format_ratio
from jmcode.cli.request import Request
from jmcode.stream import decoding
from jmcode.stream.container import Frame
from jmcode.stream.encoding import FrameSerializer
from jmcode.stream.pool import POLL_INTERVAL_SECONDS, Task, Tasks, defer_errors


class FileJob:
    """`generate_tasks` only reads, and may run ahead. `write` and `commit` run in file order."""

    def __init__(self, path: str, request: Request, operation: Operation) -> None:
        self.name = get_display_name(path)
        self.exit_stack = ExitStack()
        self.failed = False
        self._path = path
        self._request = request
        self._operation = operation
        self._target: Target | None = None
        self._output: Output | None = None
        self._serializer = FrameSerializer()
        self._unwritten: deque[Task[Any]] = deque()
        self._block_count = self._consumed = self._original = self._produced = 0

    def generate_tasks(self) -> Tasks[Any]:
        """Yield at least one task, which fails if the input cannot be opened."""
        for task in defer_errors(self._read_tasks()):
            if task:
                task.owner = self
                if self._operation.reads_archives and task.size > task.input_size:
                    task.runs_inline = False  # Many small archives then use all cores.
                self._unwritten.append(task)
            yield task
            if self.failed:
                return

    def write(self, task: Task[Any]) -> None:
        self._unwritten.popleft()
        result = task.get_result()
        if isinstance(result, _Opened):
            return self._open_output()
        frame, chunks = self._operation.get_block_output(result, self._serializer)
        for chunk in chunks:
            self._produced += len(chunk)
            if self._output:
                self._output.write(chunk)
        self._block_count += 1
        self._consumed += task.input_size
        self._original += task.size
        if frame and self._request.verbose:
            self._report_block(frame)

    def commit(self) -> None:
        request, source = self._request, self._source
        removes = request.remove and isinstance(self._output, NewFile) and source.is_removable()
        if self._output:
            self._output.commit(source, sync=removes)
        if removes:
            assert isinstance(self._output, NewFile)
            if not self._output.has_all_permissions:
                raise FileError(
                    "kept, as its ACL or its setuid, setgid or sticky bit was not copied"
                )
            if request.is_reference(source.status):
                raise FileError("kept, as it is the reference")
            source.remove()
        elif request.remove and not source.is_stdin and not request.quiet:
            messages.print_message(
                f"{self.name}: kept, as --rm works only from a regular file to a new one"
            )
        if request.verbose:
            self._report_sizes()

    def abort(self) -> None:
        self.failed = True
        while self._unwritten:
            self._unwritten.pop().cancel()

    def show_progress(self) -> None:
        tasks = self._unwritten
        self._progress_bar.update(
            self._consumed + sum(task.input_size * task.progress.fraction for task in tasks),
            self._original + sum(task.size * task.progress.fraction for task in tasks),
        )

    def _read_tasks(self) -> Tasks[Any]:
        self._open_input()
        # An output that cannot be opened should fail before any long work.
        yield Task(_Opened)
        task_factory = self._operation.make_task_factory()
        while True:
            if not self._source.is_ready(POLL_INTERVAL_SECONDS):
                yield None
            elif chunk := self._source.read_some():
                yield from task_factory.feed(memoryview(chunk))
            else:
                break
        self._source.close()  # Many jobs may be queued, and descriptors are limited.
        yield from task_factory.finish()

    def _open_input(self) -> None:
        request, operation = self._request, self._operation
        named = request.get_named_output(self._path)
        source = self._source = Input(
            self._path, regular_only=operation.writes_output and not named
        )
        self.exit_stack.callback(source.close)
        if stat.S_ISFIFO(source.status.st_mode) and request.is_reference(source.status):
            raise FileError("is the pipe that the reference was read from")
        if operation.reads_archives and not request.force:
            source.reject_terminal()
        if operation.writes_output:
            derive_path = request.remove_suffix if operation.reads_archives else request.add_suffix
            path = named or derive_path(self._path)
            self._target = Target.from_request(request, source, path)
        self._progress_bar = ProgressBar(
            self.name, source.status.st_size if source.is_regular else 0
        )

    def _open_output(self) -> None:
        if self._target:
            self._output = self._target.open()
            self.exit_stack.callback(self._output.discard)
            if not (self._operation.reads_archives or self._request.force):
                self._output.reject_terminal()
            if self._operation.reads_archives and not self._request.no_sparse:
                self._output.enable_holes()

    def _report_block(self, frame: Frame) -> None:
        messages.print_message(
            f"{self.name}: block {self._block_count}: {frame.header.size:,} bytes "
            f"in {frame.header.payload_length:,}, {decoding.describe_frame(frame)}"
        )

    def _report_sizes(self) -> None:
        consumed, produced = self._source.consumed, self._produced
        compressed = consumed if self._operation.reads_archives else produced
        messages.print_message(
            f"{self.name}: {consumed:,} -> {produced:,} bytes, "
            f"ratio {format_ratio(compressed, self._original)}"
        )


class _Opened:
    """The result of a file's first task, at which the output is opened."""
