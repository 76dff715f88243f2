"""What the deduplication kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt32s

# A match is its start, length and distance.
MATCH_FIELDS = 3
# A match's code: a new phrase with a distance, one with a distance delta, or a phrase's index
# plus FIRST_PHRASE_CODE.
ABSOLUTE_CODE, RELATIVE_CODE, FIRST_PHRASE_CODE = range(3)
# The bytes in each sample window of an estimate.
WINDOW_SIZE = 48
# Parsing starts this far, and one key, before a window, to enter it with a match and its distance.
WARM_UP_SIZE = 32


class Index(NamedTuple):
    """A hash table of the `key_length` bytes at one position in 2^anchor_bits."""

    key_length: int
    anchor_bits: int
    anchors: UInt32s


class Matches(NamedTuple):
    """The result of a search. All buffers start as zeros."""

    matches: Int64s
    # The bytes in repeats of any length, indexed by the bit length of the repeat's length.
    repeated_sizes: Int64s
    # For each chunk: 1 if it holds either end of a repeat that is too short for a match.
    short_repeat_flags: Bytes


class Columns(NamedTuple):
    """The match table of the deduplication transform. See docs/format-transforms.md."""

    gaps: UInt32s
    codes: UInt32s
    lengths: UInt32s
    distances: UInt32s
    deltas: UInt32s


class Counts(Record):
    """The used lengths of `Columns` and of the literals."""

    matches: int
    phrases: int
    distances: int
    literals: int


class Parse(NamedTuple):
    """The result of parsing a stream, and the working memory for it. All start as zeros."""

    columns: Columns
    literals: Bytes
    counts: Counts
    # Maps the key at a phrase's start to the phrase's index plus 1.
    phrase_table: UInt32s
    # The position of each phrase.
    sources: UInt32s


class Estimate(Record):
    """Totals for the sample windows of a stream."""

    literal_count: int
    match_bits: int
