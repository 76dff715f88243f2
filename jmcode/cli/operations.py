"""The steps that differ between compressing and decompressing a file."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from jmcode.stream import decoding
from jmcode.stream.container import MAGIC, Frame
from jmcode.stream.encoding import EncodingTaskFactory, FrameSerializer
from jmcode.stream.frame_parser import FrameParser
from jmcode.stream.options import EncoderConfig, Resources
from jmcode.stream.pool import Task


class BlockOutput(NamedTuple):
    frame: Frame | None  # None for input that is passed through.
    output: tuple[bytes | memoryview, ...]


class TaskFactory(Protocol):
    def feed(self, chunk: memoryview) -> Iterator[Task[Any]]: ...

    def finish(self) -> Iterator[Task[Any]]: ...


class Operation(Protocol):
    resources: Resources
    reads_archives: bool
    writes_output: bool

    def make_task_factory(self) -> TaskFactory:
        """Return the object that converts one input's chunks into tasks."""

    def get_block_output(self, result: Any, serializer: FrameSerializer) -> BlockOutput:
        """Return the frame and the output chunks for a task's `result`."""


class CompressOperation:
    reads_archives = False
    writes_output = True

    def __init__(self, config: EncoderConfig) -> None:
        self.resources = config.resources
        self.config = config

    def make_task_factory(self) -> EncodingTaskFactory:
        return EncodingTaskFactory(self.config)

    def get_block_output(self, result: Frame, serializer: FrameSerializer) -> BlockOutput:
        return BlockOutput(result, serializer.serialize_frame(result))


class DecompressOperation:
    """With `passes_through`, an input that is not an archive is copied unchanged."""

    reads_archives = True

    def __init__(self, resources: Resources, writes_output: bool, passes_through: bool) -> None:
        self.resources = resources
        self.writes_output = writes_output
        self._passes_through = passes_through

    def make_task_factory(self) -> TaskFactory:
        parser = FrameParser(self.resources)
        return _PassThroughFilter(parser) if self._passes_through else parser

    def get_block_output(
        self, result: decoding.Block | memoryview, serializer: FrameSerializer
    ) -> BlockOutput:
        if isinstance(result, memoryview):
            return BlockOutput(None, (result,))
        return BlockOutput(result.frame, (result.data,))


class _PassThroughFilter:
    """Gives an input that starts with the magic to `parser`, and copies any other."""

    def __init__(self, parser: TaskFactory) -> None:
        self._parser = parser
        self._start = b""
        self._is_archive: bool | None = None

    def feed(self, chunk: memoryview) -> Iterator[Task[Any]]:
        if self._is_archive is None:
            self._start += chunk
            if len(self._start) < len(MAGIC) and MAGIC.startswith(self._start):
                return iter(())
            self._is_archive = self._start.startswith(MAGIC)
            chunk, self._start = memoryview(self._start), b""
        return self._parser.feed(chunk) if self._is_archive else _generate_copy_task(chunk)

    def finish(self) -> Iterator[Task[Any]]:
        if self._is_archive:
            return self._parser.finish()
        return _generate_copy_task(memoryview(self._start))


def _generate_copy_task(chunk: memoryview) -> Iterator[Task[memoryview]]:
    yield Task(lambda: chunk, size=len(chunk))
