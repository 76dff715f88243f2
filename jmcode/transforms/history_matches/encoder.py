"""Finds a block's matches in a reference or a window, and splits the block at them."""

from typing import NamedTuple

from jmcode.block.fields import encode_varint
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.history_matches.layout import (
    KEY_SIZE,
    MATCH_FIELDS,
    MAX_COMMAND_SIZE,
    Index,
    Similarity,
    Source,
)
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

_INDEX_BYTES = Kernel("history_matches.search.index_bytes")
_FIND_MATCHES = Kernel("history_matches.search.find_matches")
_SPLIT_BLOCK = Kernel("history_matches.copying.split_block")
_MIN_ANCHOR_BITS = 5
# An index has two entries for each anchor, and so at most 128 MiB.
_MAX_ANCHOR_COUNT_BITS = 23
_ENTRY_SIZE = 8
_EMPTY = memoryview(b"").cast("q")
_NO_SIMILARITY = Similarity(_EMPTY, 0)


class Split(NamedTuple):
    commands: memoryview
    literals: memoryview
    matches: memoryview = _EMPTY

    def serialize_sizes(self) -> bytes:
        literal_size = encode_varint(len(self.literals)) if self.commands else b""
        return encode_varint(len(self.commands)) + literal_size


def make_trivial_split(data: memoryview) -> Split:
    return Split(data[:0], data)


def create_index(source_size: int) -> Index:
    entry_count, anchor_bits = _compute_index_shape(source_size)
    return Index(allocate_zeros(Int64s, entry_count), anchor_bits)


def compute_index_memory(source_size: int) -> int:
    return _ENTRY_SIZE * _compute_index_shape(source_size)[0]


def compute_split_memory(input_size: int) -> int:
    """Count the matches, and the commands and literals, which are no larger than the input."""
    return 8 * MATCH_FIELDS * (input_size // KEY_SIZE) + input_size


def index_bytes(
    index: Index, data: bytes | memoryview, address: int, matches: memoryview = _EMPTY
) -> None:
    _INDEX_BYTES(data, address, matches, index, get_progress())


def split_block(
    data: memoryview,
    source: Source,
    index: Index,
    min_length: int,
    similarity: Similarity = _NO_SIMILARITY,
) -> Split:
    """Remove the matches of `min_length` bytes or more, and their continuations after edits."""
    matches = allocate_zeros(Int64s, MATCH_FIELDS * (len(data) // KEY_SIZE), sparse=True)
    field_count = _FIND_MATCHES(
        data, source, index, min_length, matches, similarity, get_progress()
    )
    if not field_count:
        return make_trivial_split(data)
    matches = matches[:field_count]
    commands = allocate_zeros(Bytes, MAX_COMMAND_SIZE * (field_count // MATCH_FIELDS))
    literals = allocate_zeros(Bytes, len(data) - sum(matches[1::MATCH_FIELDS]))
    return Split(commands[: _SPLIT_BLOCK(data, matches, commands, literals)], literals, matches)


def _compute_index_shape(source_size: int) -> tuple[int, int]:
    anchor_bits = max(_MIN_ANCHOR_BITS, (source_size - 1).bit_length() - _MAX_ANCHOR_COUNT_BITS)
    return 2 * (source_size >> anchor_bits) or 1, anchor_bits
