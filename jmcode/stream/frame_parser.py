"""Incremental parsing of frames from chunks of any size."""

import re
from collections.abc import Iterator

from jmcode.errors import TruncatedError
from jmcode.stream import container, decoding
from jmcode.stream.byte_io import Cursor
from jmcode.stream.container import ChainState, Header
from jmcode.stream.decoding import Block
from jmcode.stream.options import Resources
from jmcode.stream.pool import Task

_NONZERO_BYTE = re.compile(b"[^\0]")


class FrameParser:
    def __init__(self, resources: Resources) -> None:
        self._memory_limit = resources.memory_limit
        self._task_factory = decoding.DecodingTaskFactory(resources)
        self._chain = ChainState()
        self._header: Header | None = None
        # The start of a header or, once that is known, of its payload.
        self._buffer = bytearray()

    @property
    def between_archives(self) -> bool:
        return self._chain.follows_archive and not (self._header or self._buffer)

    def feed(self, chunk: memoryview) -> Iterator[Task[Block]]:
        source = Cursor(chunk)
        while source.remaining:
            if task := self.parse_frame(source):
                yield task

    def finish(self) -> Iterator[Task[Block]]:
        """Raise JmcodeError unless the input ends after a complete archive."""
        if self._header:
            container.read_frame(Cursor(memoryview(self._buffer)).read, self._header)
        container.read_header(Cursor(memoryview(self._buffer)).read, self._chain)
        return iter(())

    def parse_frame(self, source: Cursor) -> Task[Block] | None:
        """Consume `source` up to the end of one frame. Return its task if it is complete."""
        header = self._header = self._header or self._parse_header(source)
        if header is None:
            return None
        self._buffer += source.read(header.payload_length - len(self._buffer))
        if len(self._buffer) < header.payload_length:
            return None
        frame = container.read_frame(Cursor(memoryview(self._buffer)).read, header)
        self._header, self._buffer = None, bytearray()
        return self._task_factory.make_task(frame)

    def _parse_header(self, source: Cursor) -> Header | None:
        if self.between_archives:
            nonzero = _NONZERO_BYTE.search(source.remaining)
            size = len(source.read(nonzero.start() if nonzero else len(source.remaining)))
            self._chain = self._chain._replace(offset=self._chain.offset + size)
        candidate = self._buffer + source.remaining[: container.MAX_HEADER_SIZE]
        cursor = Cursor(memoryview(bytes(candidate)))
        try:
            parsed = container.read_header(cursor.read, self._chain)
        except TruncatedError:
            parsed = None
        source.read(len(candidate) - len(cursor.remaining) - len(self._buffer))
        self._buffer = bytearray() if parsed else candidate
        if not parsed:
            return None
        header, self._chain = parsed
        decoding.check_block_fits(header, self._memory_limit)
        return header
