"""Finds zlib streams, gzip members and zip entries, and inflates each into a segment."""

from jmcode.kernels.common.interface import Bytes, Int64s, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import swap_bytes
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.inflate import (
    build_fixed_tables,
    create_tables,
    inflate_stream,
    peek_bits,
)
from jmcode.kernels.deflate.layout import (
    BUFFER_FULL,
    COLUMN_COUNT,
    COMPLETE,
    INVALID,
    PNG_FOUND,
    TRUNCATED,
    ScanBuffers,
    ScanState,
)
from jmcode.kernels.deflate.signatures import GZIP_FIRST_BYTE, ZIP_FIRST_BYTE, find_signature

# Other data is not valid deflate data for this long, so no checksum needs to confirm it. A zlib
# header and a stored or fixed block occur by chance, so they need the second size.
_MIN_UNCONFIRMED_SIZE = 1024
_MIN_AMBIGUOUS_SIZE = 66 << 10
# False starts may cost this much work for each input byte. Beyond that, the scan skips input.
_WORK_PER_BYTE = 8
_INITIAL_WORK = 1 << 18
_ATTEMPT_WORK = 32
_PNG_WORK = 1024
_IDAT = int.from_bytes(layout.PNG_DATA_TYPE, "little")
_BGZF_SUBFIELD = int.from_bytes(b"BC\2\0", "little")
_MAX_GZIP_STRING_SIZE = 4096
_ADLER_MODULUS = 65521


@jit_function
def scan_streams(data: Bytes, buffers: ScanBuffers, state: ScanState, is_prepared: bool) -> int:
    """Append the streams from `state.position` on, until one needs the caller; return its status.

    With `is_prepared`, inflate only the stream that the next row of the segment table describes.
    """
    tables = create_tables()
    build_fixed_tables(tables)
    while True:
        row = buffers.segments[state.segment_count * COLUMN_COUNT :]
        if not is_prepared:
            min_position = (state.wasted_work - _INITIAL_WORK) // _WORK_PER_BYTE
            start = find_signature(data, min(max(state.position, min_position), len(data)))
            if start == len(data):
                return COMPLETE
            state.signature_position, state.position = start, start + 1
            state.is_accepted = 0
            if len(row) < 2 * COLUMN_COUNT:
                return BUFFER_FULL
            state.wasted_work += _ATTEMPT_WORK
            if not _parse_header(data, start, row, state):
                continue
            if row[layout.CONTAINER] == layout.ZLIB and _read_integer(data, start - 4, 4) == _IDAT:
                state.wasted_work += _PNG_WORK
                return PNG_FOUND
        status = _append_segment(data, buffers, tables, row, state)
        if is_prepared or status in (TRUNCATED, BUFFER_FULL):
            return status


@jit_inline
def _append_segment(
    source: Bytes, buffers: ScanBuffers, tables: UInt16s, row: Int64s, state: ScanState
) -> int:
    """Inflate the stream at the row's INPUT_START, and keep it unless it is a false start."""
    start = row[layout.INPUT_START]
    state.bit_position = 8 * start + row[layout.START_BIT]
    state.inflated_end = state.inflated_size + row[layout.HISTORY_SIZE]
    state.token_end, state.work = state.token_count, 0
    status = inflate_stream(source, buffers, tables, state)
    end = state.bit_position + 7 >> 3
    inflated = buffers.inflated[state.inflated_size : state.inflated_end]
    size = end - start - row[layout.PREFIX_SIZE]
    is_zlib = row[layout.CONTAINER] == layout.ZLIB
    is_ambiguous = is_zlib and _read_integer(source, start, 1) >> 1 & 3 != layout.DYNAMIC
    min_size = _MIN_AMBIGUOUS_SIZE if is_ambiguous else _MIN_UNCONFIRMED_SIZE
    is_accepted = size > 0 and end - start >= min_size
    if status == COMPLETE and not is_accepted:
        is_accepted = size > 0 and (not is_zlib or _has_checksum(source, end, inflated))
    elif status == BUFFER_FULL and not state.segment_count:
        is_accepted = size > 0
    state.is_accepted = is_accepted = is_accepted and len(inflated) > row[layout.HISTORY_SIZE]
    state.wasted_work += state.work if status == INVALID else 0
    if not is_accepted:
        state.wasted_work += end - start + len(inflated)
        return status
    if status != COMPLETE:
        row[layout.CONTAINER] = layout.RAW
    row[layout.END_PADDING] = source[end - 1] >> state.bit_position - 8 * (end - 1)
    row[layout.INFLATED_START], row[layout.INFLATED_SIZE] = state.inflated_size, len(inflated)
    row[layout.TOKEN_START] = state.token_count
    row[layout.INPUT_END], row[layout.COMPRESSED_SIZE] = end, end - start
    state.position = end
    state.inflated_size, state.token_count = state.inflated_end, state.token_end
    state.segment_count += 1
    return status


@jit_inline
def _has_checksum(source: Bytes, position: int, inflated: Bytes) -> bool:
    """Return whether the Adler-32 of `inflated`, at most 64 MiB, is at `position`."""
    low, high = 1, 0
    for index in range(len(inflated)):
        low += inflated[index]
        high += low
    expected = high % _ADLER_MODULUS << 16 | low % _ADLER_MODULUS
    return _read_integer(source, position, 4) == swap_bytes(expected << 32)


@jit_inline
def _parse_header(data: Bytes, start: int, row: Int64s, state: ScanState) -> bool:
    """Fill `row` from the header at `start`. Return whether deflate data may follow it."""
    for column in range(COLUMN_COUNT):
        row[column] = 0
    if data[start] == GZIP_FIRST_BYTE:
        end = _skip_gzip_header(data, start, state)
        is_bgzf = end == start + 18 and _read_integer(data, start + 12, 4) == _BGZF_SUBFIELD
        container = layout.BGZF if is_bgzf else layout.GZIP
        hint = _read_integer(data, start + 8, 2)
    elif data[start] == ZIP_FIRST_BYTE:
        flags = _read_integer(data, start + 6, 2)
        is_encrypted, method = flags & 1, _read_integer(data, start + 8, 2)
        if _read_integer(data, start + 3, 1) != 4 or is_encrypted or method != 8:
            return False
        end = start + 30 + _read_integer(data, start + 26, 2) + _read_integer(data, start + 28, 2)
        container = layout.ZIP_WITH_DESCRIPTOR if flags & 8 else layout.ZIP
        hint = flags & 6 | _read_integer(data, start + 4, 1) << 8
    else:
        end, container, hint = start + 2, layout.ZLIB, _read_integer(data, start, 2)
    row[layout.CONTAINER], row[layout.LEVEL_HINT] = container, container << 16 | hint
    row[layout.INPUT_START], row[layout.HEADER_SIZE] = end, end - start
    return end <= len(data)


@jit_inline
def _skip_gzip_header(data: Bytes, start: int, state: ScanState) -> int:
    """Return the end of the header (RFC 1952), or a position past `data` if it is invalid."""
    flags, position = _read_integer(data, start + 3, 1), start + 10
    if flags >= 32:
        return len(data) + 1
    if flags & 4:
        position += 2 + _read_integer(data, position, 2)
    for _ in range((flags >> 3 & 1) + (flags >> 4)):  # The name and the comment.
        limit = min(position + _MAX_GZIP_STRING_SIZE, len(data))
        while position < limit and data[position]:
            position += 1
            state.wasted_work += 1
        position += 1
    return position + (flags & 2)


@jit_function
def _read_integer(data: Bytes, position: int, size: int) -> int:
    """Return a little-endian integer of at most 7 bytes. Bytes outside `data` are zero."""
    return peek_bits(data, 8 * position) & (1 << 8 * size) - 1 if position >= 0 else 0
