"""Inverse of the dictionary transform, as docs/format-transforms.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.dictionary.layout import (
    CAPITALIZED,
    ESCAPE,
    LONG_CODE,
    MAX_WORD_SIZE,
    PADDING,
    SHORT_CODE,
    UPPER_CASE,
    CodeBook,
)
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_EXPAND_TEXT = Kernel("dictionary.expansion.expand_text")
BITMAP_SIZE = 32
FLAG_ROLES = (CAPITALIZED, UPPER_CASE, ESCAPE)
_ENTRY_COUNT = 1 << 16
_MAX_WORD_LIST_SIZE = _ENTRY_COUNT * (MAX_WORD_SIZE + 1)


class Header(NamedTuple):
    decoded_size: int
    stream_sizes: tuple[int, int]  # The word list and the coded text.
    book: CodeBook


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    list_size = reader.read_varint("word list size", 1, min(decoded_size, _MAX_WORD_LIST_SIZE))
    text_size = reader.read_varint("coded text size", 1, decoded_size)
    radix, short_count = reader.read_byte("radix") + 1, reader.read_byte("short code count")
    bitmap = int.from_bytes(reader.read_bytes(BITMAP_SIZE, "reserved values"), "little")
    reserved = bytes(value for value in range(256) if bitmap >> value & 1)
    book = CodeBook(assign_roles(reserved, short_count), radix)
    return Header(decoded_size, (list_size, text_size), book)


def assign_roles(reserved: bytes, short_count: int) -> memoryview:
    """The sorted `reserved` values are the flags, then short codes, then long codes."""
    roles = bytearray(256)
    order = (*FLAG_ROLES, *[SHORT_CODE] * short_count, *[LONG_CODE] * len(reserved))
    for value, role in zip(reserved, order, strict=False):
        roles[value] = role
    return memoryview(roles)


def describe_header(header: Header) -> str:
    return "word dictionary"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size + header.stream_sizes[0] + 4 * _ENTRY_COUNT


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    word_list, text = streams
    data = allocate_zeros(Bytes, header.decoded_size + PADDING)
    words = b"".join((bytes(range(256)), word_list, bytes(PADDING)))
    _EXPAND_TEXT(data, text, words, header.book, allocate_zeros(UInt32s, _ENTRY_COUNT))
    return data[: header.decoded_size]
