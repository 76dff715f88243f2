"""Random access to the unconsumed part of an input that can only be read forwards."""

import sys
from collections.abc import Callable

from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.kernels.common.interface import UInt32s
from jmcode.kernels.recovery.layout import CHECKPOINT_INTERVAL, LENGTH_BYTES, NOT_FOUND, CrcTables
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.stream.container import MAX_HEADER_SIZE, MAX_PAYLOAD_EXCESS

_FILL_TABLES = Kernel("recovery.search.fill_tables")
_FILL_CHECKPOINTS = Kernel("recovery.search.fill_checkpoints")
_FIND_FRAME = Kernel("recovery.search.find_frame")

_MAX_FRAME_SIZE = MAX_HEADER_SIZE + MAX_BLOCK_SIZE + MAX_PAYLOAD_EXCESS
# Signal handlers run between kernel calls, so each call covers at most this many offsets.
_STEP_SIZE = 256 << 10
_CRC_SIZE = 4


class Window:
    """`read_some` returns the next chunk, or nothing at EOF. Offsets count from the first byte."""

    def __init__(self, read_some: Callable[[], bytes], memory_limit: int | None = None) -> None:
        # A longer payload and its block would exceed the limit.
        self.lookahead_size = min((memory_limit or sys.maxsize) // 2, _MAX_FRAME_SIZE)
        self._read_some = read_some
        self._is_at_eof = False
        self._start = 0  # The offset of `_data`, a multiple of CHECKPOINT_INTERVAL.
        self._data = bytearray()
        self._checkpoints = bytearray(_CRC_SIZE)
        self._tables: CrcTables | None = None

    def load_until(self, offset: int) -> int:
        """Buffer the input up to `offset`. Return that offset, or that of an earlier EOF."""
        while self._start + len(self._data) < offset and not self._is_at_eof:
            chunk = self._read_some()
            self._is_at_eof = not chunk
            self._data += chunk
        return min(offset, self._start + len(self._data))

    def read_at(self, offset: int, count: int) -> bytes:
        assert offset >= self._start
        self.load_until(offset + count)
        return bytes(memoryview(self._data)[offset - self._start :][:count])

    def discard_before(self, offset: int) -> None:
        count = max(self.load_until(offset) - self._start, 0) // CHECKPOINT_INTERVAL
        self._start += count * CHECKPOINT_INTERVAL
        del self._data[: count * CHECKPOINT_INTERVAL]
        del self._checkpoints[: count * _CRC_SIZE]
        self._checkpoints = self._checkpoints or bytearray(_CRC_SIZE)

    def find_frame(self, start: int, end: int) -> int | None:
        """Return the first offset from `start` to `end` whose payload checksum matches."""
        for offset in range(start, end, _STEP_SIZE):
            step_end = min(offset + _STEP_SIZE, end)
            self.load_until(step_end + self.lookahead_size)
            data, tables = memoryview(self._data), self._update_tables()
            limits = offset - self._start, step_end - self._start
            index = _FIND_FRAME(data, tables, *limits, MAX_BLOCK_SIZE, MAX_PAYLOAD_EXCESS)
            del data, tables  # A bytearray with a view cannot be resized.
            if index != NOT_FOUND:
                return self._start + index
        return None

    def _update_tables(self) -> CrcTables:
        if not self._tables:
            lengths = 256, 256 * LENGTH_BYTES, 1
            self._tables = CrcTables(*(allocate_zeros(UInt32s, length) for length in lengths))
            _FILL_TABLES(self._tables)
        old_count = len(self._checkpoints) // _CRC_SIZE
        count = len(self._data) // CHECKPOINT_INTERVAL + 1
        self._checkpoints += bytes(_CRC_SIZE * (count - old_count))
        tables = self._tables._replace(checkpoints=memoryview(self._checkpoints).cast("I"))
        for start in range(old_count, count, _STEP_SIZE):
            _FILL_CHECKPOINTS(memoryview(self._data), tables, start, min(start + _STEP_SIZE, count))
        return tables
