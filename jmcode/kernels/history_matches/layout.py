"""Types that the history match kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s

# A match is its start in the block, its length, and the address of its source.
MATCH_FIELDS = 3
# An anchor's hash covers this many bytes. No match is shorter.
KEY_SIZE = 32
MAX_COMMAND_SIZE = 15


class Source(NamedTuple):
    """The bytes at addresses `start` to `end`. Address a is at `data[a % len(data)]`."""

    data: Bytes
    start: int
    end: int


class Index(NamedTuple):
    """A hash table of anchors, which are one position in 2^anchor_bits, chosen by content."""

    # An entry is an address plus one, above 16 bits of its hash.
    entries: Int64s
    anchor_bits: int


class Similarity(NamedTuple):
    """For each 2^chunk_bits bytes of a source: how many unmatched bytes of a block resemble it."""

    scores: Int64s
    chunk_bits: int
