"""Splits text into words, counts them in a hash table, and replaces them with codes.

A table has a hash and a value for each slot. Words with equal hashes count as one, which the
check that the transform inverts would find.
"""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    count_trailing_zeros,
    hash_word,
    load_word,
    multiply_high,
    select_value,
    shift_right,
)
from jmcode.kernels.common.vectors import load_vector, pack_mask
from jmcode.kernels.dictionary.layout import (
    CAPITALIZED,
    COUNT_SHIFT,
    LITERAL,
    MAX_WORD_SIZE,
    POSITION_SHIFT,
    UPPER_CASE,
)

# No word starts in this many last bytes, so that vector loads stay in bounds.
_TAIL_SIZE = 96
# The first byte of UTF-8 punctuation and symbols, which are three-byte words of their own.
_SYMBOL_LEAD = 0xE2
_CASE_BITS = 0x2020202020202020
_MAX_PROBES = 8
_POSITION_MASK = (1 << COUNT_SHIFT - POSITION_SHIFT) - 1


@jit_function
def count_words(
    data: Bytes, table: Int64s, min_count: int, frequent: Int64s, histogram: Int64s
) -> int:
    """Write the hash and value of each word with `min_count` or more to `frequent`.

    Return the number of those words. `histogram` counts the bytes outside them.
    """
    position = 0
    while position < len(data) - _TAIL_SIZE:
        start, size, case = _find_word(data, position)
        for index in range(position, start):
            histogram[data[index]] += 1
        position = start + size
        if size > 1:
            word_hash = _hash_folded(data[start:], size, case)
            slot = _find_slot(table, word_hash)
            if table[slot] == 0:
                table[slot], table[slot + 1] = word_hash, start << POSITION_SHIFT | size
            table[slot + 1] += int(table[slot] == word_hash) << COUNT_SHIFT
        elif size:
            histogram[data[start]] += 1
    word_count = 0
    for slot in range(0, len(table), 2):
        value = table[slot + 1]
        if value >> COUNT_SHIFT >= min_count:
            frequent[2 * word_count], frequent[2 * word_count + 1] = table[slot], value
            word_count += 1
        else:
            word = data[value >> POSITION_SHIFT & _POSITION_MASK :]
            for index in range(value & MAX_WORD_SIZE):
                histogram[word[index]] += value >> COUNT_SHIFT
    return word_count


@jit_function
def replace_words(
    data: Bytes, codes: Int64s, table: Int64s, roles: Bytes, flags: Bytes, text: Bytes
) -> int:
    """Write the coded text, and return its size. `text` holds twice `data`, and `table` is zeros.

    `codes` has each word's hash and code: one byte, or two with the second at bit 8 and bit 16
    set. `flags` has the byte values of CAPITALIZED, UPPER_CASE and ESCAPE.
    """
    for index in range(0, len(codes), 2):
        slot = _find_slot(table, codes[index])
        table[slot], table[slot + 1] = codes[index], codes[index + 1]
    position = size = 0
    while position < len(data):
        end = start = len(data)
        code = case = -1
        if position < len(data) - _TAIL_SIZE:
            start, word_size, case = _find_word(data, position)
            word_hash = _hash_folded(data[start:], word_size, case)
            slot, end = _find_slot(table, word_hash), start + word_size
            code = table[slot + 1] if table[slot] == word_hash else -1
        for index in range(position, start if code >= 0 else end):
            text[size] = flags[2]
            size += int(roles[data[index]] != LITERAL)
            text[size] = data[index]
            size += 1
        if code >= 0:
            text[size] = flags[case >> 1]
            size += int(case != 0)
            text[size], text[size + 1] = code, code >> 8
            size += 1 + (code >> 16)
        position = end
    return size


@jit_inline
def _find_word(data: Bytes, position: int) -> tuple[int, int, int]:
    """Return the start, size and case of the next word. The size is 0 if none starts nearby."""
    lanes = load_vector(UInt8x32, data, position)
    letters = pack_mask(((lanes | 0x20) - ord("a") < 26) | (lanes > 127))
    start = position + count_trailing_zeros(letters | 1 << 32)
    lanes = load_vector(UInt8x32, data, start)
    if lanes[0] == _SYMBOL_LEAD:
        return start, 3 if lanes[1] & lanes[2] > 127 else 1, 0
    upper = pack_mask(lanes - ord("A") < 26)
    lower = pack_mask((lanes - ord("a") < 26) | ((lanes > 127) & (lanes != _SYMBOL_LEAD)))
    if upper & 3 == 3:
        size = count_trailing_zeros(~upper)
        # In "HTTPServer", the last capital starts the next word.
        return start, min(size - (lower >> size & 1), MAX_WORD_SIZE), UPPER_CASE
    size = count_trailing_zeros(~(lower | upper & 1))
    return start, min(size, MAX_WORD_SIZE), (upper & 1) * CAPITALIZED


@jit_inline
def _hash_folded(word: Bytes, size: int, case: int) -> int:
    """Return an odd hash of the first `size` bytes of `word` in lower case."""
    case_bits = select_value(case == UPPER_CASE, _CASE_BITS, 0)
    chunk, word_hash = load_word(word, 0) | case_bits | (case & CAPITALIZED) << 5, size
    while size > 8:
        word_hash = hash_word(word_hash ^ chunk)
        word_hash ^= shift_right(word_hash, 29)
        word, size = word[8:], size - 8
        chunk = load_word(word, 0) | case_bits
    word_hash = hash_word(word_hash) ^ chunk << (64 - 8 * size & 63)
    return hash_word(word_hash ^ shift_right(word_hash, 32)) | 1


@jit_inline
def _find_slot(table: Int64s, word_hash: int) -> int:
    """Return the index of the word's slot, of an empty one, or else of the last one probed."""
    slot = 2 * multiply_high(word_hash, len(table) // 2 - _MAX_PROBES)
    last = slot + 2 * _MAX_PROBES
    while table[slot] != word_hash and table[slot] != 0 and slot < last:
        slot += 2
    return slot
