"""Incremental compression and decompression, with the interfaces of `lzma`."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Unpack

from jmcode.block.arrays import make_byte_view
from jmcode.errors import JmcodeError
from jmcode.stream import options
from jmcode.stream.byte_io import Cursor
from jmcode.stream.container import Frame
from jmcode.stream.decoding import Block
from jmcode.stream.encoding import EncodingTaskFactory, FrameSerializer
from jmcode.stream.frame_parser import FrameParser
from jmcode.stream.options import EncoderConfig, Options, ResourceOptions
from jmcode.stream.pool import Pool, Task

if TYPE_CHECKING:
    from typing_extensions import Buffer

Write = Callable[[bytes | memoryview], object]


class Encoder:
    """Writes one archive. After a failed call it rejects input, as bytes may be missing."""

    def __init__(self, config: EncoderConfig) -> None:
        self.failed = False
        self._finished = False
        self._task_factory = EncodingTaskFactory(config)
        self._serializer = FrameSerializer()
        self._pool: Pool[Frame] = Pool(config.resources.threads, config.resources.memory_limit)

    def feed(self, data: memoryview, write: Write) -> None:
        self._run_tasks(self._task_factory.feed(data), write)

    def flush(self, write: Write) -> None:
        """Write frames for all input so far, without ending the archive."""
        self._run_tasks(self._task_factory.flush(), write, wait=True)

    def finish(self, write: Write) -> None:
        self._run_tasks(self._task_factory.finish(), write, wait=True)
        self._finished = True

    def _run_tasks(self, tasks: Iterator[Task[Frame]], write: Write, wait: bool = False) -> None:
        if self.failed or self._finished:
            raise ValueError("an earlier call failed" if self.failed else "already flushed")
        try:
            for task in tasks:
                self._write_frames(self._pool.submit(task), write)
            if wait:
                self._write_frames(self._pool.drain(), write)
        except BaseException:
            self.failed = True
            self._pool.cancel()
            raise

    def _write_frames(self, done: Iterator[Task[Frame]], write: Write) -> None:
        for task in done:
            for chunk in self._serializer.serialize_frame(task.get_result()):
                write(chunk)


class Compressor:
    """Makes the same archive as `jmcode.compress`, with the same keywords, from chunks."""

    def __init__(self, **keywords: Unpack[Options]) -> None:
        self._encoder = Encoder(options.parse_options(**keywords))
        self._lock = threading.Lock()

    def compress(self, data: "Buffer") -> bytes:
        """Consume `data`, and return the frames that are complete, which may be none."""
        chunks: list[bytes | memoryview] = []
        with self._lock:
            self._encoder.feed(make_byte_view(data), chunks.append)
        return b"".join(chunks)

    def flush(self) -> bytes:
        """End the archive and return its remaining bytes."""
        chunks: list[bytes | memoryview] = []
        with self._lock:
            self._encoder.finish(chunks.append)
        return b"".join(chunks)


class Decompressor:
    """Reads one archive from chunks.

    The archive is complete only once `eof` is true. Any trailing data is then in `unused_data`.
    `needs_input` is false while another call could return more without new input.
    """

    def __init__(self, **keywords: Unpack[ResourceOptions]) -> None:
        self.eof = False
        self.needs_input = True
        self.unused_data = b""
        self._resources = options.parse_resources(**keywords)
        self._parser = FrameParser(self._resources)
        self._trailing_data = bytearray()
        self._tasks: deque[Task[Block]] = deque()
        self._output = Cursor(memoryview(b""))
        self._error: BaseException | None = None
        self._lock = threading.Lock()

    def decompress(self, data: "Buffer", max_length: int = -1) -> bytes:
        """Consume `data`, and return verified output of at most `max_length` bytes, if given."""
        view = make_byte_view(data)
        with self._lock:
            if self.eof:
                raise EOFError("already at the end of the archive")
            with self._record_failure():
                self._parse_frames(Cursor(view))
                output = self._read_all() if max_length < 0 else self._read_output(max_length)
            has_output = bool(self._tasks or self._output.remaining)
            self.eof = self._parser.between_archives and not has_output
            self.needs_input = not (has_output or self.eof)
            if self.eof:
                self.unused_data = bytes(self._trailing_data)
            return output

    @contextmanager
    def _record_failure(self) -> Iterator[None]:
        """Make every call after an error fail, because the error may have dropped a block."""
        if self._error:
            raise JmcodeError(f"an earlier call failed: {self._error!r}")
        try:
            yield
        except BaseException as error:
            self._error = error
            raise

    def _parse_frames(self, source: Cursor) -> None:
        while source.remaining and not self._parser.between_archives:
            if task := self._parser.parse_frame(source):
                self._tasks.append(task)
        self._trailing_data += source.remaining

    def _read_all(self) -> bytes:
        return b"".join(
            [self._output.read(len(self._output.remaining)), *self._decode_blocks(len(self._tasks))]
        )

    def _read_output(self, count: int) -> bytes:
        chunks = [self._output.read(count)]
        while (count := count - len(chunks[-1])) and self._tasks:
            self._output = Cursor(*self._decode_blocks(1))
            chunks.append(self._output.read(count))
        return b"".join(chunks)

    def _decode_blocks(self, count: int) -> list[memoryview]:
        if not count:
            return []
        tasks = (self._tasks.popleft() for _ in range(count))
        with closing(
            Pool[Block](self._resources.threads, self._resources.memory_limit).map(tasks)
        ) as done:
            return [task.get_result().data for task in done]
