"""Stream syntax shared by the split and join kernels."""

from jmcode.kernels.common.interface import Bytes, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import define_local_record

# The operand of an extended mark that toggles URACIL. No letter is a control character.
URACIL_TOGGLE = 0
# Eight groups of seven bits, so that sums of varints cannot overflow.
MAX_VARINT_BYTES = 8
# A separator fits one word.
MAX_SEPARATOR_LENGTH = 7

_LINE_FEED = ord("\n")
_CARRIAGE_RETURN = ord("\r")


class LineFormat(Record):
    """Sequence lines hold `width` letters, and each is followed by the separator."""

    width: int
    # The bytes in little-endian order.
    separator: int
    separator_length: int


create_line_format = define_local_record(LineFormat)


@jit_inline
def get_separator_byte(line_format: LineFormat, index: int) -> int:
    return line_format.separator >> 8 * index & 0xFF


@jit_function
def measure_text_line(text: Bytes) -> int:
    """Return the length of `text` up to and including the first CR or LF."""
    for index in range(len(text)):
        if text[index] == _LINE_FEED or text[index] == _CARRIAGE_RETURN:
            return index + 1
    return len(text)
