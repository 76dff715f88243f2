"""What the dictionary kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes

MAX_WORD_SIZE = 31
# Buffers that kernels copy words to or from have this many bytes after their contents.
PADDING = 32
WORD_TERMINATOR = ord("\n")
# The role of a byte value in the coded text. CAPITALIZED and UPPER_CASE are also a word's case.
LITERAL, CAPITALIZED, UPPER_CASE, ESCAPE, SHORT_CODE, LONG_CODE = range(6)
# A word in the encoder's table is its count, its position and its size, from the highest bits.
COUNT_SHIFT, POSITION_SHIFT = 32, 5


class CodeBook(NamedTuple):
    roles: Bytes  # One for each byte value.
    # The second byte of a long code is one of the `radix` highest byte values.
    radix: int
