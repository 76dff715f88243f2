"""What the block-sorting kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt32s

# A position and a byte share one 32-bit entry.
MAX_PART_SIZE = 1 << 24
# Byte pairs are indexed by the first byte, and then by the end of the text or the second byte.
PAIR_ROW_SIZE = 257
# The runs between two updates of the rates, and between two restarts of the ANS states.
BATCH_RUNS = 256
CHUNK_RUNS = 1 << 16
# The decoder checks its position once per batch, and a run's length after writing it. So it needs
# spare words for a batch and two states, and spare entries for the longest run.
WORD_PADDING = 2 * BATCH_RUNS + 4
ENTRY_PADDING = 11 << 10
MAX_CURSOR_COUNT = 64
# One rate for each of the three contexts of a run length, and then of a rank.
RATE_COUNT = 6
# A decoding kernel found an inconsistency.
INVALID = -2


class Reduction(Record):
    """The length and the alphabet size of a level's reduced text."""

    lms_count: int
    name_count: int


class Level(NamedTuple):
    """The state of one level of the recursion of the suffix sort."""

    # One entry per symbol of the text.
    suffixes: UInt32s
    lms_bitmap: Int64s
    # The first index in `suffixes` for each byte pair or name, and then the text's length.
    bucket_starts: UInt32s
    # The next index to fill in each bucket.
    bucket_pointers: UInt32s
    reduction: Reduction


class Code(NamedTuple):
    """The code of a part, and the encoder's buffers for one chunk."""

    words: UInt32s
    steps: Int64s
    chunk_words: UInt32s


class Runs(NamedTuple):
    """The runs of a part's transform, which has `size` bytes."""

    size: int
    # Encoding: each run's last index << 8 | byte. Decoding: for each index, the number of earlier
    # occurrences of its byte << 8 | byte.
    entries: UInt32s
    # The distinct bytes, in the order of their first runs.
    alphabet: Bytes
    # Encoding: for each run, the number of distinct bytes before the next run of its byte.
    ranks: Bytes
    # Decoding: the count of each byte.
    counts: UInt32s
