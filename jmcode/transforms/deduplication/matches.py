"""The search for long-range matches, which any encoder may use."""

from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.deduplication.layout import MATCH_FIELDS, Index, Matches
from jmcode.kernels.detection.layout import CHUNK_SIZE
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_FIND_MATCHES = Kernel("deduplication.search.find_matches")
LONG_MATCH_KEY_LENGTH = 16
_MAX_INDEX_MEMORY = 32 << 20
_MAX_ANCHOR_BITS = 7


def compute_index_memory(data_size: int, anchor_bits: int) -> int:
    """Return the bytes for two 32-bit entries per anchor."""
    return min(8 * data_size >> anchor_bits, _MAX_INDEX_MEMORY)


def create_index(data_size: int, key_length: int, anchor_bits: int) -> Index:
    entry_count = compute_index_memory(data_size, anchor_bits) // 4 + 1
    return Index(key_length, anchor_bits, allocate_zeros(UInt32s, entry_count))


def compute_anchor_bits(min_length: int) -> int:
    """Return the sparsest indexing that gives a match of `min_length` about four anchors."""
    return min(min_length.bit_length() - 3, _MAX_ANCHOR_BITS)


def find_matches(data: memoryview, min_length: int) -> Matches:
    """Return non-overlapping matches of `min_length` (16 or more) bytes and longer, in order."""
    result = Matches(
        matches=allocate_zeros(Int64s, MATCH_FIELDS * (len(data) // min_length), sparse=True),
        repeated_sizes=allocate_zeros(Int64s, len(data).bit_length() + 1),
        short_repeat_flags=allocate_zeros(Bytes, len(data) // CHUNK_SIZE + 1),
    )
    index = create_index(len(data), LONG_MATCH_KEY_LENGTH, compute_anchor_bits(min_length))
    match_count = _FIND_MATCHES(data, min_length, index, result)
    return result._replace(matches=result.matches[: MATCH_FIELDS * match_count])
