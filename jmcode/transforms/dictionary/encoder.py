"""The forward dictionary transform: selects the words and their codes."""

from array import array
from itertools import chain
from typing import NamedTuple

from jmcode.block.detection import compute_letter_fraction
from jmcode.block.fields import encode_varint
from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.dictionary.layout import (
    COUNT_SHIFT,
    MAX_WORD_SIZE,
    POSITION_SHIFT,
    WORD_TERMINATOR,
)
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.transforms.dictionary.decoder import BITMAP_SIZE, FLAG_ROLES, assign_roles

_COUNT_WORDS = Kernel("dictionary.words.count_words")
_REPLACE_WORDS = Kernel("dictionary.words.replace_words")
_MIN_WORD_COUNT = 10
_MIN_LONG_WORD_SIZE = 3
_RADIX = 96
_MIN_SHORT_CODES = 32
# A byte value is reserved for codes if it is unprintable and at most this fraction is escaped.
_MAX_ESCAPED_FRACTION = 1 / 20_000
_BYTES_PER_SLOT = 32
_MAX_SLOTS = 1 << 18
# Block sorting gains about 2% on marked-up text too, but that does not justify the time.
_MIN_LETTER_FRACTION = 0.65
_MIN_SPACE_FRACTION = 0.06
# On source code, word codes help block sorting but cost the slower mix engines 4% to 7%.
_SOURCE_CODE_PUNCTUATION = b"_{}();=#*/<>"
_MAX_PUNCTUATION_FRACTION = 0.05
_MAX_SIZE_RATIO = 0.75


class _Word(NamedTuple):
    spelling: bytes
    hash: int


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the coded text, and the table and list of words."""
    return 2 * input_size + 64 * _count_slots(input_size)


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    sample = statistics.detection_sample
    if compute_letter_fraction(sample) < _MIN_LETTER_FRACTION:
        return None
    if sample.count(b" ") < _MIN_SPACE_FRACTION * len(sample):
        return None
    punctuation_fraction = 1 - len(sample.translate(None, _SOURCE_CODE_PUNCTUATION)) / len(sample)
    if settings.preset in ("default", "best") and punctuation_fraction > _MAX_PUNCTUATION_FRACTION:
        return None
    output = replace_words(stream.data)
    if output is None or len(output.streams[1].data) > _MAX_SIZE_RATIO * len(stream.data):
        return None
    return output


def replace_words(data: memoryview) -> TransformOutput | None:
    """Return None if `data` has no frequent word, or uses too many byte values."""
    words, histogram = _find_frequent_words(data)
    reserved = bytes(
        value
        for value in (*range(32), *range(127, 256))
        if histogram[value] <= _MAX_ESCAPED_FRACTION * len(data)
    )
    code_values = reserved[len(FLAG_ROLES) :]
    if not words or len(code_values) < _MIN_SHORT_CODES:
        return None
    long_count = min(len(words) // _RADIX, len(code_values) - _MIN_SHORT_CODES)
    short_count = len(code_values) - long_count
    long_words = [word for word in words[short_count:] if len(word.spelling) >= _MIN_LONG_WORD_SIZE]
    # In alphabetical order, the list compresses well and related words share a first code byte.
    words = sorted(words[:short_count]) + sorted(long_words[: long_count * _RADIX])
    long_codes = (
        1 << 16 | second << 8 | first
        for first in code_values[short_count:]
        for second in range(256 - _RADIX, 256)
    )
    pairs = zip(
        (word.hash for word in words), chain(code_values[:short_count], long_codes), strict=False
    )
    codes = array("q", chain.from_iterable(pairs))
    table = allocate_zeros(Int64s, 8 * len(words) + 64)
    text = allocate_zeros(Bytes, 2 * len(data) + 2)
    size = _REPLACE_WORDS(data, codes, table, assign_roles(reserved, short_count), reserved, text)
    word_list = memoryview(bytes([WORD_TERMINATOR]).join(word.spelling for word in words))
    bitmap = sum(1 << value for value in reserved).to_bytes(BITMAP_SIZE, "little")
    header = encode_varint(len(word_list)) + encode_varint(size)
    header += bytes([_RADIX - 1, short_count]) + bitmap
    outputs = [Stream(word_list, DataType.BYTES), Stream(text[:size], DataType.WORD_CODES)]
    return TransformOutput(header, outputs)


def _count_slots(size: int) -> int:
    return min(size // _BYTES_PER_SLOT + 64, _MAX_SLOTS)


def _find_frequent_words(data: memoryview) -> tuple[list[_Word], memoryview]:
    """Return the words, the most frequent first, and the counts of the bytes outside them."""
    table = allocate_zeros(Int64s, 2 * _count_slots(len(data)))
    frequent = allocate_zeros(Int64s, len(table), sparse=True)
    histogram = allocate_zeros(Int64s, 256)
    end = 2 * _COUNT_WORDS(data, table, _MIN_WORD_COUNT, frequent, histogram)
    words = []
    for value, word_hash in sorted(zip(frequent[1:end:2], frequent[:end:2], strict=True))[::-1]:
        start = (value & (1 << COUNT_SHIFT) - 1) >> POSITION_SHIFT
        words.append(_Word(bytes(data[start : start + (value & MAX_WORD_SIZE)]).lower(), word_hash))
    return words, histogram
