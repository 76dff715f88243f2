"""Expresses each read as a range of the reference and its differences from that range."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import encode_zigzag
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import load_vector, pack_mask, store_vector
from jmcode.kernels.fastq.bases import (
    expand_bases,
    get_base_code,
    get_difference_class,
)
from jmcode.kernels.fastq.layout import (
    ABSOLUTE,
    ABSOLUTE_COLUMN,
    CLASS_COUNT,
    DIFFERENCE_COLUMNS,
    FIRST_BYTE_VALUE,
    FLAGS_COLUMN,
    GAP_COLUMNS,
    HAS_DIFFERENCES,
    READ_LENGTH_COLUMN,
    RELATIVE,
    RELATIVE_COLUMN,
    REVERSED,
    VECTOR_SIZE,
    Log,
    Reads,
    Sizes,
)
from jmcode.kernels.fastq.log import append_value

# Mates of a pair, and neighbours in a sorted file, are mostly closer than this.
_MAX_RELATIVE_DISTANCE = 512

_create_gaps = define_local_span(Int64s, CLASS_COUNT)


@jit_function
def encode_reads(
    reads: Reads, alphabet: Bytes, reference: Bytes, expected: Bytes, log: Log, sizes: Sizes
) -> int:
    """Append unassembled reads to `reference`, and each read's values to `log`.

    `expected` is scratch space. It and `reference` have the capacity of `reads.letters`.
    """
    gaps, previous_position, previous_flags = _create_gaps(), 0, 0
    sizes.reference_size = sizes.contigs_size
    for read in range(len(reads.lengths)):
        flags, length, position = reads.flags[read], reads.lengths[read], reads.positions[read]
        letters, is_assembled = reads.letters[reads.offsets[read] :], flags & ABSOLUTE != 0
        is_reversed = flags & REVERSED != 0
        if is_assembled:
            distance = position - previous_position
            distance = -distance if previous_flags & REVERSED else distance
            previous_position, previous_flags, was_reversed = position, flags, previous_flags
            if abs(distance) < min(_MAX_RELATIVE_DISTANCE, sizes.contigs_size >> 4):
                flags ^= ABSOLUTE | RELATIVE | was_reversed & REVERSED
                append_value(log, sizes, RELATIVE_COLUMN, encode_zigzag(distance))
            else:
                append_value(log, sizes, ABSOLUTE_COLUMN, position)
        else:
            position = sizes.reference_size
            sizes.reference_size += length
            for offset in range(0, length, VECTOR_SIZE):
                codes = get_base_code(load_vector(UInt8x32, letters, offset))
                store_vector(reference, position + offset, codes)
        expand_bases(reference[position : position + length], is_reversed, alphabet, expected)
        if _has_differences(letters, expected, length):
            flags |= HAS_DIFFERENCES
            scores = reads.scores[reads.offsets[read] :][:length]
            _encode_differences(letters, expected, scores, is_assembled, alphabet, gaps, log, sizes)
        append_value(log, sizes, FLAGS_COLUMN, flags)
        append_value(log, sizes, READ_LENGTH_COLUMN, length)
    return 0


@jit_inline
def _has_differences(letters: Bytes, expected: Bytes, length: int) -> bool:
    for offset in range(0, length, VECTOR_SIZE):
        differs = load_vector(UInt8x32, letters, offset) != load_vector(UInt8x32, expected, offset)
        if pack_mask(differs) & (1 << min(length - offset, VECTOR_SIZE)) - 1:
            return True
    return False


@jit_inline
def _encode_differences(
    letters: Bytes,
    expected: Bytes,
    scores: Bytes,
    is_assembled: bool,
    alphabet: Bytes,
    gaps: Int64s,
    log: Log,
    sizes: Sizes,
) -> None:
    """`gaps` counts the matching letters of each class since the last difference in that class."""
    for index in range(len(scores)):
        letter, letter_class = letters[index], get_difference_class(scores[index], is_assembled)
        if letter == expected[index]:
            gaps[letter_class] += 1
            continue
        value = FIRST_BYTE_VALUE + letter
        if alphabet[get_base_code(letter)] == letter:
            value = get_base_code(letter ^ expected[index])
        append_value(log, sizes, GAP_COLUMNS + letter_class, gaps[letter_class])
        append_value(log, sizes, DIFFERENCE_COLUMNS + letter_class, value)
        gaps[letter_class] = 0
