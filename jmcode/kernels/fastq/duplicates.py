"""Removes the scores of reads that repeat an earlier read's, as in simulated or merged data."""

from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import hash_word, load_word, shift_right
from jmcode.kernels.fastq.bases import are_equal
from jmcode.kernels.fastq.layout import DUPLICATE_COLUMN, REPEATS_SCORES, Log, Reads, Sizes
from jmcode.kernels.fastq.log import append_value

# Scores that change less often than this cost the quality codec no more than a reference does.
_MIN_CHANGE_COUNT = 12
_CHECK_BITS = 8
_CHECK_MASK = (1 << _CHECK_BITS) - 1


@jit_function
def mark_duplicates(reads: Reads, table: UInt32s, log: Log, sizes: Sizes) -> int:
    """Set REPEATS_SCORES and append the read distances. Return the number of duplicates.

    `table` is zeroed. An entry is 1 plus a read index, above check bits from the hash.
    """
    duplicate_count = 0
    for read in range(len(reads.lengths)):
        scores, hashed = _get_scores(reads, read), 0
        for offset in range(0, len(scores) - 7, 8):
            hashed = hash_word(hashed ^ shift_right(hashed, 32) ^ load_word(scores, offset))
        slot, check = shift_right(hashed, 32) * len(table) >> 32, hashed >> 24 & _CHECK_MASK
        source = (table[slot] >> _CHECK_BITS) - 1
        if (
            source >= 0
            and table[slot] & _CHECK_MASK == check
            and _count_changes(scores) >= _MIN_CHANGE_COUNT
            and are_equal(scores, _get_scores(reads, source))
        ):
            reads.flags[read] |= REPEATS_SCORES
            append_value(log, sizes, DUPLICATE_COLUMN, read - source)
            duplicate_count += 1
        table[slot] = read + 1 << _CHECK_BITS | check
    return duplicate_count


@jit_function
def remove_duplicates(reads: Reads) -> int:
    """Compact `reads.scores` and return the score count."""
    score_count = 0
    for read in range(len(reads.lengths)):
        if reads.flags[read] & REPEATS_SCORES:
            continue
        scores, output = _get_scores(reads, read), reads.scores[score_count:]
        for index in range(len(scores)):
            output[index] = scores[index]
        score_count += len(scores)
    return score_count


@jit_inline
def _get_scores(reads: Reads, read: int) -> Bytes:
    return reads.scores[reads.offsets[read] :][: reads.lengths[read]]


@jit_inline
def _count_changes(scores: Bytes) -> int:
    count = 0
    for index in range(1, len(scores)):
        count += scores[index] != scores[index - 1]
    return count
