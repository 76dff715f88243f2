"""The two streams of both match transforms: commands and literals."""

from collections.abc import Sequence

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.history_matches.layout import Source
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_JOIN_BLOCK = Kernel("history_matches.copying.join_block")


def read_stream_sizes(reader: FieldReader, decoded_size: int) -> tuple[int, int]:
    """Without commands, the literals are the block."""
    if command_size := reader.read_varint("size of match commands", 0, decoded_size):
        return command_size, reader.read_varint("size of literals", 0, decoded_size - command_size)
    return 0, decoded_size


def describe_matches(stream_sizes: Sequence[int], decoded_size: int) -> str:
    return f"{100 * (decoded_size - stream_sizes[1]) // decoded_size}% matched"


def join_streams(streams: Sequence[memoryview], source: Source, decoded_size: int) -> memoryview:
    commands, literals = streams
    if not commands:
        return literals
    data = allocate_zeros(Bytes, decoded_size)
    if status := _JOIN_BLOCK(commands, literals, source, data):
        raise make_damage_error(
            f"the match at position {status - 1} is outside the block of {decoded_size} bytes, "
            f"its {len(literals)} literals or history addresses {source.start} to {source.end}"
        )
    return data
