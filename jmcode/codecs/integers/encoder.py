"""Encoder for columns of integers. It imports its engine on first use, to keep start-up short."""

from functools import partial

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

_NANOSECONDS_PER_BYTE = 10
_TABLE_MEMORY_PER_BYTE, _MAX_TABLE_MEMORY = 256, 5 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    return 2 * input_size + min(_TABLE_MEMORY_PER_BYTE * input_size, _MAX_TABLE_MEMORY)


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan | None:
    from jmcode.codecs.integers.decoder import WORD_SIZE

    data = stream.data
    if len(data) % WORD_SIZE:
        return None
    return BodyPlan(partial(encode_columns, data), _NANOSECONDS_PER_BYTE * len(data), lambda: None)


def encode_columns(data: memoryview, size_limit: int) -> bytes | None:
    from jmcode.codecs.integers.decoder import code_columns
    from jmcode.kernels.common.interface import OVERFLOW, Bytes
    from jmcode.runtime.buffers import allocate_zeros

    code = allocate_zeros(Bytes, max(size_limit - 1, 0), sparse=True)
    length = code_columns(False, data, code)
    return None if length == OVERFLOW or length >= size_limit else bytes(code[:length])
