"""Inflates the deflate streams in one buffer, and tracks the stream that continues past it."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, UInt16s
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import BUFFER_FULL, TRUNCATED, ScanBuffers, ScanState
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_SCAN_STREAMS = Kernel("deflate.scan.scan_streams")
# The most that deflate expands: 258 bytes for two bits.
MAX_EXPANSION = 1032
_BYTES_PER_SEGMENT = 256
_MIN_SEGMENT_CAPACITY = 1024
# When the buffers are full, a stream with a smaller fraction of them moves to the next block.
_MIN_SPLIT_FRACTION = 1 / 16


class Continuation(NamedTuple):
    """From `start_bit` on, `prefix` and the next input are a deflate stream after `history`."""

    history: bytes
    prefix: bytes
    start_bit: int
    level_hint: int
    chunk_size: int | None  # In PNG data: the bytes before the next separator.
    position: int = 0  # In the next input.


class ScanResult(NamedTuple):
    buffers: ScanBuffers  # Cut to their contents, and the inflated bytes' padding.
    scanned_size: int  # The streams after it did not fit.
    continuation: Continuation | None  # Of the stream that is open at `scanned_size`.


def allocate_buffers(max_size: int) -> ScanBuffers:
    """Return buffers for `max_size` inflated bytes. Their pages are allocated on demand."""
    segment_capacity = max(max_size // _BYTES_PER_SEGMENT, _MIN_SEGMENT_CAPACITY)
    return ScanBuffers(
        allocate_zeros(Bytes, max_size, sparse=True),
        allocate_zeros(UInt16s, max_size + 2, sparse=True),
        allocate_zeros(Int64s, segment_capacity * layout.COLUMN_COUNT, sparse=True),
    )


def scan_buffer(data: memoryview, max_size: int, continuation: Continuation | None) -> ScanResult:
    """Inflate streams in `data` to at most `max_size` bytes, starting with `continuation`."""
    return _Scanner(data, max_size, continuation).scan_streams()


class _Scanner:
    def __init__(self, data: memoryview, max_size: int, continuation: Continuation | None) -> None:
        if not continuation:
            max_size = min(max_size, MAX_EXPANSION * (len(data) + 1))
        self._buffers = allocate_buffers(max_size)
        self._data, self._continuation = data, continuation
        self._state = ScanState()
        self._scanned_size = len(data)

    def scan_streams(self) -> ScanResult:
        state, (inflated, tokens, segments) = self._state, self._buffers
        status = layout.COMPLETE
        if continuation := self._continuation:
            status = self._inflate_continuation(continuation)
        while status not in (TRUNCATED, BUFFER_FULL):
            self._continuation = None
            status = _SCAN_STREAMS(
                self._data, ScanBuffers(inflated, tokens[:-2], segments), state, False
            )
            if status == layout.COMPLETE:
                break
            row = self._get_row(state.segment_count - state.is_accepted)
            start, hint = row[layout.INPUT_START], row[layout.LEVEL_HINT]
            if status == layout.PNG_FOUND:
                chunk_size = int.from_bytes(self._data[max(start - 10, 0) : start - 6]) - 2
                stream = Continuation(b"", b"", 0, hint, max(chunk_size, 0), start)
                status = self._inflate_continuation(stream, state.signature_position)
            else:
                stream = Continuation(b"", b"", 0, hint, None)
                self._suspend_stream(status, self._data, start, stream, state.signature_position)
        # The matcher hashes the padding, which is zero in the decoder.
        padding = inflated[state.inflated_size :][: layout.INFLATED_PADDING]
        padding[:] = bytes(len(padding))
        buffers = ScanBuffers(
            inflated[: state.inflated_size + layout.INFLATED_PADDING],
            tokens[: state.token_count + 2],
            segments[: state.segment_count * layout.COLUMN_COUNT],
        )
        return ScanResult(buffers, self._scanned_size, self._continuation)

    def _get_row(self, index: int) -> memoryview:
        return self._buffers.segments[index * layout.COLUMN_COUNT :][: layout.COLUMN_COUNT]

    def _inflate_continuation(self, stream: Continuation, signature_position: int = 0) -> int:
        """Join the prefix and the chunks of `stream`, inflate them, and return the status."""
        state, (inflated, tokens, segments) = self._state, self._buffers
        chunks = _find_chunks(self._data, stream.position, stream.chunk_size)
        source = memoryview(b"".join([stream.prefix, *(self._data[a:b] for a, b in chunks)]))
        inflated[state.inflated_size :][: len(stream.history)] = stream.history
        row = self._get_row(state.segment_count)
        row[layout.INPUT_START], row[layout.START_BIT] = 0, stream.start_bit
        row[layout.HISTORY_SIZE], row[layout.PREFIX_SIZE] = len(stream.history), len(stream.prefix)
        row[layout.LEVEL_HINT] = stream.level_hint
        status = _SCAN_STREAMS(source, ScanBuffers(inflated, tokens[:-2], segments), state, True)
        if state.is_accepted:
            _locate_segment(row, chunks)
        end = chunks[-1][1]
        if stream.chunk_size is not None:
            state.position = end  # Each PNG chunk is joined only once, so the time is linear.
        else:
            state.position = row[layout.INPUT_END] if state.is_accepted else stream.position
        if status == TRUNCATED and end + layout.SEPARATOR_SIZE <= len(self._data):
            return layout.INVALID  # The PNG data ends before its stream.
        if status not in (TRUNCATED, BUFFER_FULL):
            return status
        if status == TRUNCATED and end < len(self._data):
            self._scanned_size = end
        elif status == BUFFER_FULL and state.is_accepted:
            end = chunks[row[layout.SEPARATOR_COUNT]][1]
        self._suspend_stream(status, source, 0, stream, signature_position)
        if self._continuation and stream.chunk_size is not None:
            self._continuation = self._continuation._replace(chunk_size=end - self._scanned_size)
        return status

    def _suspend_stream(
        self, status: int, source: memoryview, start: int, stream: Continuation, header_start: int
    ) -> None:
        """Set the block's end and the continuation, for `stream` at `source[start:]`."""
        state = self._state
        self._continuation = None
        if not state.is_accepted:
            if status == BUFFER_FULL:
                self._scanned_size = header_start
            elif len(source) - start <= layout.MAX_PREFIX_SIZE:
                self._continuation = stream._replace(prefix=bytes(source[start:]), position=0)
            return
        row = self._get_row(state.segment_count - 1)
        if status == BUFFER_FULL:
            is_small = row[layout.INFLATED_SIZE] < _MIN_SPLIT_FRACTION * len(self._buffers.inflated)
            if is_small and state.segment_count > 1:
                state.segment_count -= 1
                state.inflated_size = row[layout.INFLATED_START]
                state.token_count = row[layout.TOKEN_START]
                self._scanned_size = header_start
                return
            self._scanned_size = row[layout.INPUT_END]
            source = source[: start + row[layout.COMPRESSED_SIZE]]
        history = self._buffers.inflated[row[layout.INFLATED_START] : state.inflated_size]
        self._continuation = Continuation(
            bytes(history[-layout.WINDOW_SIZE :]),
            *_make_prefix(source, state),
            stream.level_hint,
            None,
        )


def _find_chunks(data: memoryview, start: int, size: int | None) -> list[tuple[int, int]]:
    """Return the ranges of consecutive PNG data chunks. The last may extend past `data`."""
    chunks = [(start, len(data) if size is None else start + size)]
    while (separator := data[chunks[-1][1] :][: layout.SEPARATOR_SIZE])[8:] == layout.PNG_DATA_TYPE:
        start = chunks[-1][1] + layout.SEPARATOR_SIZE
        chunks.append((start, start + int.from_bytes(separator[4:8])))
    return chunks


def _locate_segment(row: memoryview, chunks: list[tuple[int, int]]) -> None:
    """Set the input offsets and chunk columns of a segment that was inflated from `chunks`."""
    size = row[layout.COMPRESSED_SIZE] - row[layout.PREFIX_SIZE]
    row[layout.INPUT_START] = chunks[0][0]
    for start, end in chunks:
        if size <= end - start:
            row[layout.INPUT_END] = start + size
            return
        size -= end - start
        row[layout.FIRST_CHUNK_SIZE] = chunks[0][1] - chunks[0][0]
        row[layout.SEPARATOR_COUNT] += 1


def _make_prefix(source: memoryview, state: ScanState) -> tuple[bytes, int]:
    """Return the open block's header joined to the unread bits of `source`, and the first bit."""
    header_size = state.header_end_bit - state.header_start_bit
    header = _extract_bits(source, state.header_start_bit, header_size)
    unread_size = 8 * len(source) - state.bit_position
    bits = header | _extract_bits(source, state.bit_position, unread_size) << header_size
    start_bit = -(header_size + unread_size) % 8
    byte_count = (start_bit + header_size + unread_size) // 8
    return (bits << start_bit).to_bytes(byte_count, "little"), start_bit


def _extract_bits(source: memoryview, start: int, count: int) -> int:
    word = int.from_bytes(source[start >> 3 : start + count + 7 >> 3], "little")
    return word >> (start & 7) & (1 << count) - 1
