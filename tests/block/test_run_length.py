"""The codec for blocks of long runs."""

import random

import pytest
from support import encode_body, parse_body

from jmcode import JmcodeError
from jmcode.block.registry import RUN_LENGTH


def test_body_matches_specification():
    data = b"a" * 300 + b"b" * 305
    body = b"\x02\xac\x02\x03" + int("000" "01100001" "101" "01100010", 2).to_bytes(3)  # fmt: skip
    assert encode_body(RUN_LENGTH, data) == body
    assert parse_body(RUN_LENGTH, body, len(data)).decode() == data


def test_every_byte_value_forms_a_run():
    generator = random.Random(0)
    data = b"".join(bytes([value]) * generator.randint(300, 1323) for value in range(256))
    body = encode_body(RUN_LENGTH, data)
    assert len(body) == 5 + 256 * (10 + 8) // 8
    assert parse_body(RUN_LENGTH, body, len(data)).decode() == data


@pytest.mark.parametrize("data", [b"ab", b"ab" * 999, b"a" * 9999 + b"bc" * 99])
def test_short_runs_are_declined(data):
    assert encode_body(RUN_LENGTH, data) is None


def test_lengths_must_sum_to_block_size():
    with pytest.raises(JmcodeError, match="sum to 500, expected block size 501"):
        parse_body(RUN_LENGTH, encode_body(RUN_LENGTH, bytes(500)), 501)
