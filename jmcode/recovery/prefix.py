"""Decodes the part of a block that the start of its payload determines.

Range decoding is monotonic: the symbols for any continuation of a code lie between those for a
continuation of 0x00 bytes and those for one of 0xFF bytes. Their common prefix is therefore right.
"""

from typing import Any
from zlib import crc32

from jmcode.block.history_registry import HISTORY_METHODS
from jmcode.block.payload import Node, TransformNode
from jmcode.block.registry import METHODS, STORED
from jmcode.runtime.buffers import are_equal
from jmcode.stream.container import Header

# The payload checksum has 16 bits, and so determines this many missing bytes.
MAX_RESTORED_SIZE = 2
PADDING_BYTES = (b"\0", b"\xff")
# These insert matches between their literals, so a margin in their output may cover no literal.
_MATCH_TRANSFORMS = ("deduplication", "reference_matches", "window_matches")
# Codecs that range-code their symbols in order, and transforms whose output so far depends only on
# their last stream so far. Block sorting, for one, has no such prefix.
_SEQUENTIAL_METHODS = {
    "stored",
    "markov",
    "mix",
    "nucleotide",
    "fasta",
    "branch_filter",
    "dictionary",
    *_MATCH_TRANSFORMS,
    "primed",
    "chain_start",
    "chain_continuation",
}
# Two different symbols may expand to bytes that start alike, as words and branch addresses do.
_CODEC_MARGIN = 8
_TRANSFORM_MARGIN = 64


def complete_payload(header: Header, payload_prefix: bytes) -> list[bytes]:
    """Return each payload that starts with `payload_prefix` and has the checksum in `header`."""
    size, checksum = header.payload_length - len(payload_prefix), crc32(payload_prefix)
    suffixes = (value.to_bytes(size) for value in range(1 << 8 * size))
    return [
        payload_prefix + suffix
        for suffix in suffixes
        if crc32(suffix, checksum) & 0xFFFF == header.payload_checksum
    ]


def is_sequential(node: Node, is_below_matches: bool = False) -> bool:
    """Return whether the last bytes of a payload affect only the last bytes of its block."""
    rows: list[Any] = [*METHODS.values(), *HISTORY_METHODS.values()]
    name = next(row.name for row in rows if node.decoder is row.load_decoder())
    if name not in _SEQUENTIAL_METHODS or (is_below_matches and _expands_symbols(name, node)):
        return False
    is_below_matches |= name in _MATCH_TRANSFORMS
    return not isinstance(node, TransformNode) or is_sequential(node.children[-1], is_below_matches)


def _expands_symbols(name: str, node: Node) -> bool:
    """Return whether a missing symbol can change the bytes just before the first difference."""
    if name == "mix":
        return any(part.parameters.has_x86_filter for part in node.header.parts)
    return name in ("branch_filter", "dictionary")


def find_certain_prefix(node: Node, low: memoryview, high: memoryview) -> memoryview:
    """Return the prefix determined by `low` and `high`, the outputs for both PADDING_BYTES."""
    start, end = 0, min(len(low), len(high))
    while start < end:
        middle = (start + end + 1) // 2
        if are_equal(low[start:middle], high[start:middle]):
            start = middle
        else:
            end = middle - 1
    if node.decoder is not STORED.load_decoder():
        start -= _TRANSFORM_MARGIN if isinstance(node, TransformNode) else _CODEC_MARGIN
    return low[: max(start, 0)]
