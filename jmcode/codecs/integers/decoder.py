"""Decoder for columns of 32-bit integers. The body is a range code with no header."""

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes, UInt16s
from jmcode.kernels.integers.layout import FIXED_SLOT_COUNT, MAX_DIGIT_SLOT_BITS, SYMBOL_COUNT
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress, mute_progress

WORD_SIZE = 4
_CODE_COLUMNS = Kernel("integers.columns.code_columns", [(False,), (True,)])


def parse_header(reader: FieldReader, decoded_size: int) -> int:
    if decoded_size % WORD_SIZE:
        raise make_damage_error(f"integer stream size {decoded_size} is not a multiple of 4")
    return decoded_size


def describe_header(decoded_size: int) -> str:
    return "integer columns"


def compute_decoder_memory(decoded_size: int) -> int:
    return decoded_size + 2 * _get_table_length(decoded_size)


def decode_body(decoded_size: int, coded_data: memoryview) -> memoryview:
    data = allocate_zeros(Bytes, decoded_size)
    code_columns(True, data, coded_data)
    return data


def code_columns(decoding: bool, data: memoryview, code: memoryview) -> int:
    """Fill `data` from `code`, or fill `code` from `data` and return its length or OVERFLOW."""
    table = allocate_zeros(UInt16s, _get_table_length(len(data)))
    with mute_progress():
        return _CODE_COLUMNS(decoding, data.cast("I"), code, table, get_progress())


def _get_table_length(size: int) -> int:
    slot_bits = min((size // WORD_SIZE).bit_length() + 4, MAX_DIGIT_SLOT_BITS)
    return (FIXED_SLOT_COUNT + (1 << slot_bits)) * SYMBOL_COUNT
