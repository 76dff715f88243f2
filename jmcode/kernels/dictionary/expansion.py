"""Expands coded text. Any input stays in bounds; the block's checksum finds a wrong one."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.vectors import load_vector, store_vector
from jmcode.kernels.dictionary.layout import (
    CAPITALIZED,
    ESCAPE,
    LITERAL,
    LONG_CODE,
    MAX_WORD_SIZE,
    PADDING,
    POSITION_SHIFT,
    SHORT_CODE,
    UPPER_CASE,
    WORD_TERMINATOR,
    CodeBook,
)

_CASE_BIT = 0x20


@jit_function
def expand_text(data: Bytes, text: Bytes, words: Bytes, book: CodeBook, entries: UInt32s) -> int:
    """Fill `data`, less its padding, from `text`.

    `words` holds the 256 byte values, the word list and padding. `entries` has 2^16 zeros.
    """
    _index_words(words, book, entries)
    position = size = case = 0
    while position < len(text) and size < len(data) - PADDING:
        first = text[position]
        role = book.roles[first]
        if CAPITALIZED <= role <= UPPER_CASE:
            position, case = position + 1, role
            continue
        has_second = int((role == ESCAPE) | (role == LONG_CODE))
        second = text[min(position + 1, len(text) - 1)] & -has_second
        position += 1 + has_second
        entry = entries[first << 8 | second if has_second else first << 8 | first]
        word = load_vector(UInt8x32, words, entry >> POSITION_SHIFT)
        store_vector(data, size, word)
        if case == CAPITALIZED:
            data[size] = word[0] ^ _CASE_BIT
        elif case == UPPER_CASE:
            store_vector(data, size, word ^ _CASE_BIT)
        size, case = size + (entry & MAX_WORD_SIZE), 0
    return 0


@jit_inline
def _index_words(words: Bytes, book: CodeBook, entries: UInt32s) -> None:
    """Assign the words to the codes in order. A one-byte token is indexed as that byte twice."""
    position, end = 256, len(words) - PADDING
    for first in range(256):
        role = book.roles[first]
        if role == LITERAL:
            entries[first << 8 | first] = first << POSITION_SHIFT | 1
        elif role == ESCAPE:
            for second in range(256):
                entries[first << 8 | second] = second << POSITION_SHIFT | 1
        elif role >= SHORT_CODE:
            seconds = (
                range(first, first + 1) if role == SHORT_CODE else range(256 - book.radix, 256)
            )
            for second in seconds:
                start = position
                while position < end and words[position] != WORD_TERMINATOR:
                    position += 1
                size = min(position - start, MAX_WORD_SIZE)
                entries[first << 8 | second] = start << POSITION_SHIFT | size
                position = min(position + 1, end)
