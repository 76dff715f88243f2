"""Finds frames by their payload checksum, in constant time for each offset.

CRC-32 is linear: crc(b) = crc(a + b) XOR crc(a) * x^(8 * len(b)), modulo its polynomial. Running
CRCs at both ends of a payload therefore give its checksum without reading it.
"""

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.recovery.layout import (
    CHECKPOINT_INTERVAL,
    LENGTH_BYTES,
    MAX_METHOD_ID,
    NOT_FOUND,
    CrcTables,
)

_POLYNOMIAL = 0xEDB88320
_ONE = 1 << 31  # Bit 31 is the coefficient of x^0.
_MASK = 0xFFFFFFFF
_CHECKSUMS_SIZE = 10
_MIN_HEADER_SIZE = 2 + _CHECKSUMS_SIZE


@jit_function
def fill_tables(tables: CrcTables) -> int:
    step = _ONE >> 8
    for value in range(256):
        tables.remainders[value] = _multiply_polynomials(value, step)
    for digit in range(LENGTH_BYTES):
        power = _ONE
        for value in range(256):
            tables.powers[256 * digit + value] = power
            power = _multiply_polynomials(power, step)
        step = power
    return 0


@jit_function
def fill_checkpoints(data: Bytes, tables: CrcTables, start: int, end: int) -> int:
    """Compute the checkpoints from index `start`, which is positive, to `end`."""
    for index in range(start, end):
        tables.checkpoints[index] = _extend_crc(data, tables, index - 1, CHECKPOINT_INTERVAL)
    return 0


@jit_function
def find_frame(
    data: Bytes, tables: CrcTables, start: int, end: int, max_size: int, max_excess: int
) -> int:
    """Return the first offset before `end` with valid lengths and a matching payload checksum."""
    for offset in range(start, min(end, len(data) - _MIN_HEADER_SIZE)):
        size_field, position = _read_varint(data, offset)
        length, position = _read_varint(data, position)
        size, payload = size_field >> 1, position + _CHECKSUMS_SIZE
        if not (0 < size <= max_size and 0 < length <= min(size + max_excess, len(data) - payload)):
            continue
        if data[payload] > MAX_METHOD_ID:
            continue
        checksum = data[position + 4] | data[position + 5] << 8
        if _compute_crc(data, tables, payload, length) & 0xFFFF == checksum:
            return offset
    return NOT_FOUND


@jit_function
def _read_varint(data: Bytes, position: int) -> tuple[int, int]:
    """Return the value, or 0 if it is too long, and the position after it."""
    value = 0
    for index in range(LENGTH_BYTES):
        byte = data[position + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    return 0, position


@jit_function
def _compute_crc(data: Bytes, tables: CrcTables, start: int, length: int) -> int:
    before, after = (
        _get_running_crc(data, tables, start),
        _get_running_crc(data, tables, start + length),
    )
    for digit in range(LENGTH_BYTES):
        value = length >> 8 * digit & 0xFF
        if value != 0:
            before = _multiply_polynomials(before, tables.powers[256 * digit + value])
    return before ^ after


@jit_function
def _get_running_crc(data: Bytes, tables: CrcTables, offset: int) -> int:
    return _extend_crc(data, tables, offset // CHECKPOINT_INTERVAL, offset % CHECKPOINT_INTERVAL)


@jit_function
def _extend_crc(data: Bytes, tables: CrcTables, index: int, count: int) -> int:
    """Return the running CRC `count` bytes after the checkpoint `index`."""
    register = tables.checkpoints[index] ^ _MASK
    for offset in range(index * CHECKPOINT_INTERVAL, index * CHECKPOINT_INTERVAL + count):
        register = tables.remainders[(register ^ data[offset]) & 0xFF] ^ register >> 8
    return register ^ _MASK


@jit_function
def _multiply_polynomials(left: int, right: int) -> int:
    product = 0
    for degree in range(32):
        product ^= right & -(left >> 31 - degree & 1)
        right = right >> 1 ^ _POLYNOMIAL & -(right & 1)
    return product
