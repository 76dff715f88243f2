"""The limits on a payload tree."""

import tracemalloc

import pytest
from framing import encode_varint

from jmcode import JmcodeError
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.block.payload import MAX_DEPTH, parse_payload
from jmcode.block.registry import FASTA


def nest_fasta(depth, size=4):
    header = bytes([FASTA.id, 0]) + encode_varint(size) + bytes(3)
    return header * depth + b"\0" + bytes(4)


def test_depth_is_limited():
    assert parse_payload(nest_fasta(MAX_DEPTH), 4).describe().endswith("stored")
    with pytest.raises(JmcodeError, match=f"transform depth is {MAX_DEPTH + 1}"):
        parse_payload(nest_fasta(MAX_DEPTH + 1), 4)


def test_total_size_is_limited():
    size = MAX_BLOCK_SIZE
    runs = b"\5\1" + encode_varint(size // 2) + b"\0\0"
    sizes = b"".join(map(encode_varint, (size, 0, size // 2, size // 2)))
    level = bytes([FASTA.id, 0]) + sizes + bytes([len(runs)]) * 2 + runs * 2
    with pytest.raises(JmcodeError, match="total size of streams"):
        parse_payload(level * 5, size)


def test_unknown_id_is_reported_as_newer():
    with pytest.raises(JmcodeError, match="newer"):
        parse_payload(bytes([255]), 1)


@pytest.mark.parametrize(
    "payload",
    [
        b"\x02\x06" + b"\x07\x01" * 16_000 + b"\x03\x01\0",  # Mix: one byte, and matches of one.
        b"\x05\x80\x20\x80\x02\x00" + bytes(4096),  # 4,096 runs of 256 bytes.
    ],
    ids=["segments", "runs"],
)
def test_parsing_long_lists_takes_a_fraction_of_the_block_size(payload):
    size = 1 << 20
    assert parse_payload(payload, size).decode() == bytes(size)
    tracemalloc.start()
    try:
        parse_payload(payload, size)
        assert tracemalloc.get_traced_memory()[1] < size / 5
    finally:
        tracemalloc.stop()
