"""Allocates the buffers of the interleaved rANS coder."""

from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import OVERFLOW, Int32s, UInt16s
from jmcode.kernels.common.rans_layout import CHUNK_LENGTH, SEGMENT_COUNT, Buffers
from jmcode.runtime.buffers import allocate_zeros


def create_encoder_buffers(
    symbol_count: int, max_intervals_per_symbol: int, capacity: int
) -> Buffers:
    """Return buffers for a code of at most `capacity` bytes."""
    chunk_length = min(CHUNK_LENGTH, symbol_count * max_intervals_per_symbol // SEGMENT_COUNT)
    chunk_length += max_intervals_per_symbol
    return Buffers(
        code=allocate_zeros(UInt16s, max(min(capacity, symbol_count), 0) // 2, sparse=True),
        intervals=allocate_zeros(Int32s, chunk_length * SEGMENT_COUNT),
        chunk_code=allocate_zeros(UInt16s, (chunk_length + 2) * SEGMENT_COUNT),
    )


def finish_body(header: bytes, buffers: Buffers, word_count: int) -> bytes | None:
    """Return `header` and the code, or None if the kernel's result `word_count` is OVERFLOW."""
    return None if word_count == OVERFLOW else header + buffers.code[:word_count].cast("B")


def create_decoder_buffers(symbol_count: int, code: memoryview) -> Buffers:
    """Return a padded copy of `code`, which may have at most one byte for each symbol."""
    if len(code) > symbol_count:
        raise make_damage_error(f"rANS code has {len(code)} bytes for {symbol_count} symbols")
    words = allocate_zeros(UInt16s, len(code) // 2 + 2 * SEGMENT_COUNT + 1)
    words.cast("B")[: len(code)] = code
    return Buffers(words, intervals=memoryview(b""), chunk_code=memoryview(b""))
