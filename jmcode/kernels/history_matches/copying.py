"""Splits a block into commands and literals, and joins them again.

A command is three varints: a literal count, a match length, and the zigzag-coded difference of the
match's address from the address that continues the previous match.
"""

from jmcode.kernels.common.copying import copy_bytes
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.scalars import decode_zigzag, encode_zigzag
from jmcode.kernels.history_matches.layout import MATCH_FIELDS, Source

_MAX_VARINT_BITS = 49


@jit_function
def split_block(data: Bytes, matches: Int64s, commands: Bytes, literals: Bytes) -> int:
    """Fill `commands` and `literals`, and return the size of the commands."""
    position = next_address = command_size = literal_size = 0
    for index in range(0, len(matches), MATCH_FIELDS):
        start, length, address = matches[index], matches[index + 1], matches[index + 2]
        literal_count = start - position
        copy_bytes(literals[literal_size:], data[position:], literal_count)
        delta = address - (next_address + literal_count)
        for value in (literal_count, length, encode_zigzag(delta)):
            while value >= 0x80:
                commands[command_size] = value | 0x80
                command_size, value = command_size + 1, value >> 7
            commands[command_size] = value
            command_size += 1
        literal_size += literal_count
        position, next_address = start + length, address + length
    copy_bytes(literals[literal_size:], data[position:], len(data) - position)
    return command_size


@jit_function
def join_block(commands: Bytes, literals: Bytes, source: Source, data: Bytes) -> int:
    """Fill `data`. Return 0, or one more than the position at which a command is invalid."""
    position = next_address = offset = literal_size = 0
    while offset < len(commands):
        literal_count, offset = _read_varint(commands, offset)
        length, offset = _read_varint(commands, offset)
        delta, offset = _read_varint(commands, offset)
        address = next_address + literal_count + decode_zigzag(delta)
        if (
            offset > len(commands)
            or literal_count > len(literals) - literal_size
            or not 0 < length <= len(data) - position - literal_count
            or not source.start <= address <= source.end - length
            or address % len(source.data) + length > len(source.data)
        ):
            return position + 1
        copy_bytes(data[position:], literals[literal_size:], literal_count)
        position, literal_size = position + literal_count, literal_size + literal_count
        copy_bytes(data[position:], source.data[address % len(source.data) :], length)
        position, next_address = position + length, address + length
    if len(data) - position != len(literals) - literal_size:
        return position + 1
    copy_bytes(data[position:], literals[literal_size:], len(data) - position)
    return 0


@jit_function
def _read_varint(commands: Bytes, offset: int) -> tuple[int, int]:
    """Return a value and the next offset, which exceeds `len(commands)` if there is no value."""
    value = shift = 0
    while offset < len(commands) and shift < _MAX_VARINT_BITS:
        value |= (commands[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if commands[offset - 1] < 0x80:
            return value, offset
    return 0, len(commands) + 1
