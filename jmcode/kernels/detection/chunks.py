"""Classifies each chunk of a stream as text, binary data or random bytes."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.scalars import (
    count_ones,
    hash_word,
    load_word,
    multiply_high,
    shift_right,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import load_vector, pack_mask
from jmcode.kernels.detection.layout import BINARY, CHUNK_SIZE, RANDOM, TEXT

# A random chunk repeats 125 of its byte pairs, with a standard deviation of 11.
_MAX_PAIR_REPEATS = 190
# It repeats under one of its 32 sampled words. Random keys that recur repeat eight or more.
_MAX_WORD_REPEATS = 4
_WORD_SAMPLING_BITS = 7
_MAX_TEXT_CONTROLS = CHUNK_SIZE // 64 - 1

_create_histogram = define_local_span(Int64s, 256)


@jit_function
def classify_chunks(
    data: Bytes, kinds: Bytes, max_chi_square: int, pair_stamps: Bytes, words: UInt32s
) -> int:
    """Write the kind of each whole chunk. `pair_stamps` and `words` are zeroed working memory."""
    for index in range(len(data) // CHUNK_SIZE):
        chunk = data[index * CHUNK_SIZE : (index + 1) * CHUNK_SIZE]
        control_count = high_count = 0
        for start in range(0, CHUNK_SIZE, 32):
            lanes = load_vector(UInt8x32, chunk, start)
            # Zeros pad the members of a tar, and 9 to 13 are white space.
            control_count += count_ones(pack_mask((lanes - 1 < 31) & (lanes - 9 > 4)))
            high_count += count_ones(pack_mask(lanes > 127))
        if control_count <= _MAX_TEXT_CONTROLS:
            kinds[index] = TEXT
            continue
        is_random = (
            abs(2 * high_count - CHUNK_SIZE) < CHUNK_SIZE // 4
            and _compute_chi_square(chunk) <= max_chi_square
            and _count_pair_repeats(chunk, pair_stamps, index % 255 + 1) <= _MAX_PAIR_REPEATS
            and _count_word_repeats(chunk, words) <= _MAX_WORD_REPEATS
        )
        kinds[index] = RANDOM if is_random else BINARY
    return 0


@jit_function
def _compute_chi_square(chunk: Bytes) -> int:
    histogram = _create_histogram()
    for position in range(CHUNK_SIZE):
        histogram[chunk[position]] += 1
    sum_of_squares = 0
    for byte in range(256):
        sum_of_squares += histogram[byte] * histogram[byte]
    return sum_of_squares * 256 // CHUNK_SIZE - CHUNK_SIZE


@jit_function
def _count_pair_repeats(chunk: Bytes, pair_stamps: Bytes, stamp: int) -> int:
    repeat_count = 0
    for position in range(CHUNK_SIZE - 1):
        pair = chunk[position] | chunk[position + 1] << 8
        repeat_count += int(pair_stamps[pair] == stamp)
        pair_stamps[pair] = stamp
    return repeat_count


@jit_function
def _count_word_repeats(chunk: Bytes, words: UInt32s) -> int:
    """Count the sampled four-byte words that occurred in this or an earlier random chunk."""
    repeat_count = 0
    for position in range(CHUNK_SIZE - 7):
        word = load_word(chunk, position) & 0xFFFFFFFF
        if shift_right(hash_word(word), 64 - _WORD_SAMPLING_BITS) == 0:
            index = multiply_high(hash_word(word) << _WORD_SAMPLING_BITS, len(words))
            repeat_count += int(words[index] == word)
            words[index] = word
    return repeat_count
