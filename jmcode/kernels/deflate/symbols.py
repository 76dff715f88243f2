"""The symbols and canonical Huffman codes of RFC 1951, section 3.2."""

from jmcode.kernels.common.interface import UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import bit_length, select_value
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import MAX_CODE_LENGTH, MAX_LENGTH, MIN_LENGTH

FIRST_LENGTH_SYMBOL = 257
MAX_LENGTH_SYMBOL = 285
FIXED_LITERAL_CODES = 288
FIXED_DISTANCE_CODES = 32

create_length_counts = define_local_span(UInt16s, MAX_CODE_LENGTH + 2)
create_symbol_array = define_local_span(UInt16s, layout.MAX_CODE_COUNT)


@jit_inline
def get_length_symbol(length: int) -> tuple[int, int]:
    """Return the symbol of a match length, and its number of extra bits."""
    offset = length - MIN_LENGTH
    extra_count = bit_length(offset >> 3)
    symbol = FIRST_LENGTH_SYMBOL + 4 * extra_count + (offset >> extra_count)
    is_max = length == MAX_LENGTH
    return select_value(is_max, MAX_LENGTH_SYMBOL, symbol), select_value(is_max, 0, extra_count)


@jit_inline
def get_distance_symbol(distance: int) -> tuple[int, int]:
    """Return the symbol of a match distance, and its number of extra bits."""
    extra_count = bit_length(distance - 1 >> 2)
    return 2 * extra_count + (distance - 1 >> extra_count), extra_count


@jit_inline
def get_run_format(symbol: int) -> tuple[int, int]:
    """Return the shortest run of a precode symbol, and its number of extra bits."""
    if symbol < layout.REPEAT_PREVIOUS:
        return 1, 0
    return (11, 7) if symbol == layout.REPEAT_LONG_ZEROS else (3, symbol - 14)


@jit_inline
def get_precode_symbol(index: int) -> int:
    """Return the precode symbol whose length is stored at `index`: 16, 17, 18, 0, 8, 7, 9, 6..."""
    if index <= 3:
        return (16 + index) % layout.PRECODE_COUNT
    return 9 - (index >> 1) if index & 1 else 6 + (index >> 1)


@jit_inline
def get_block_header_size(block_type: int) -> int:
    return layout.DYNAMIC_HEADER_SIZE if block_type == layout.DYNAMIC else layout.BLOCK_HEADER_SIZE


@jit_inline
def get_token_count(block: UInt16s) -> int:
    return block[layout.COUNT_HIGH] << 16 | block[layout.COUNT_LOW]


@jit_function
def fill_fixed_lengths(lengths: UInt16s) -> None:
    """Write the fixed code lengths of the literal/length symbols, then of the distance symbols."""
    for symbol in range(FIXED_LITERAL_CODES):
        lengths[symbol] = 9 if 144 <= symbol < 256 else 7 if 256 <= symbol < 280 else 8
    for symbol in range(FIXED_DISTANCE_CODES):
        lengths[FIXED_LITERAL_CODES + symbol] = 5


@jit_function
def assign_codes(lengths: UInt16s, codes: UInt16s) -> int:
    """Write each symbol's code, first bit lowest. Return the Kraft sum times 2^MAX_CODE_LENGTH."""
    next_codes = create_length_counts()
    for symbol in range(len(lengths)):
        next_codes[lengths[symbol]] += 1
    kraft_sum = 0
    for length in range(1, MAX_CODE_LENGTH + 1):
        count = next_codes[length]
        next_codes[length] = 2 * kraft_sum
        kraft_sum = 2 * kraft_sum + count
    for symbol in range(len(lengths)):
        length = lengths[symbol]
        codes[symbol] = _reverse_bits(next_codes[length]) >> 16 - length
        next_codes[length] += 1
    return kraft_sum


@jit_inline
def _reverse_bits(value: int) -> int:
    value = (value & 0x5555) << 1 | value >> 1 & 0x5555
    value = (value & 0x3333) << 2 | value >> 2 & 0x3333
    value = (value & 0x0F0F) << 4 | value >> 4 & 0x0F0F
    return (value & 0xFF) << 8 | value >> 8
