"""Division of the input into blocks, for every interface that compresses.

Block boundaries depend on the input's bytes and on calls of `flush`, never on chunk sizes. A block
ends early where its deflate streams have inflated to the block size.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jmcode.block.array_headers import ArrayTracker
from jmcode.block.arrays import ArrayLayout
from jmcode.block.interface import Stream
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime import buffers

if TYPE_CHECKING:
    from jmcode.transforms.deflate.detection import Continuations

# Longer input moves to a mapping of the block size, whose pages are allocated on demand.
_MAX_HEAP_BUFFER_SIZE = 1 << 20


class Splitter:
    """Copies chunks into blocks, so that a caller's buffer never changes under a kernel.

    `layout` describes the whole input, if that is one array. `inflates` says whether the deflate
    transform is a candidate, and `max_inflated_size` replaces the block size as its limit.
    """

    def __init__(
        self,
        block_size: int,
        layout: ArrayLayout | None = None,
        inflates: bool = False,
        max_inflated_size: int | None = None,
    ) -> None:
        self._layout = layout = layout and layout.fit_rows(block_size)
        self._block_size = block_size - (block_size % layout.row_size if layout else 0)
        self._inflates = inflates
        self._max_inflated_size = max_inflated_size or block_size
        self._array_tracker = ArrayTracker()
        self._continuations: Continuations = ()
        self._buffer: bytearray | memoryview = bytearray()
        self._length = 0

    @property
    def is_empty(self) -> bool:
        return not self._length

    def feed(self, chunk: memoryview) -> Iterator[Stream]:
        """Yield the blocks that more input follows. At least one byte stays buffered."""
        while chunk:
            if self._length == self._block_size:
                yield self._take_block()
            capacity = self._block_size - self._length
            self._append(chunk[:capacity])
            chunk = chunk[capacity:]

    def flush(self) -> Iterator[Stream]:
        """Yield all buffered input as blocks, none of them empty. More input may follow."""
        while self._length:
            yield self._take_block()

    def _append(self, chunk: memoryview) -> None:
        end = self._length + len(chunk)
        if end > max(_MAX_HEAP_BUFFER_SIZE, len(self._buffer)):
            start, self._buffer = self._buffer, buffers.allocate_zeros(Bytes, self._block_size)
            self._buffer[: self._length] = start
        self._buffer[self._length : end] = chunk
        self._length = end

    def _take_block(self) -> Stream:
        data = memoryview(self._buffer)[: self._length]
        if layout := self._layout:
            shape = (len(data) // layout.row_size, *layout.shape[1:])
            stream = Stream(data, dtype=layout.dtype, shape=shape, deflate_levels=())
        else:
            stream = self._scan_block(data) if self._inflates else Stream(data)
        self._buffer, self._length = bytearray(), 0
        self._append(data[len(stream.data) :])
        return self._array_tracker.add_hints(stream)

    def _scan_block(self, data: memoryview) -> Stream:
        from jmcode.transforms.deflate.prefilter import has_signature

        if not any(self._continuations) and not has_signature(data):
            return Stream(data, deflate_levels=())
        from jmcode.transforms.deflate.detection import scan_block

        levels, size, self._continuations = scan_block(
            data, self._max_inflated_size, self._continuations
        )
        return Stream(data[: size or len(data)], deflate_levels=levels)
