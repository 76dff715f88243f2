"""The word dictionary transform."""

import random
import re

import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from support import make_arguments

from jmcode.block.fields import FieldReader
from jmcode.block.settings import Settings
from jmcode.transforms.dictionary import decoder, encoder


def expand_by_specification(header, word_list, text):
    """docs/format-transforms.md, read literally."""
    radix, short_count, bitmap = (
        header[-34] + 1,
        header[-33],
        int.from_bytes(header[-32:], "little"),
    )
    capitalized, upper_case, escape, *codes = (v for v in range(256) if bitmap >> v & 1)
    keys = [bytes([first]) for first in codes[:short_count]]
    keys += [bytes([a, b]) for a in codes[short_count:] for b in range(256 - radix, 256)]
    words = dict(zip(keys, word_list.split(b"\n"), strict=False))
    data, flipped_count, stream = bytearray(), 0, iter(text)
    for first in stream:
        if first in (capitalized, upper_case):
            flipped_count = 1 if first == capitalized else 31
            continue
        if first == escape:
            token = bytes([next(stream)])
        elif first in codes:
            token = words.get(bytes([first])) or words[bytes([first, next(stream)])]
        else:
            token = bytes([first])
        data += bytes(byte ^ 32 for byte in token[:flipped_count]) + token[flipped_count:]
        flipped_count = 0
    return data


def replace_and_check(data):
    output = encoder.replace_words(memoryview(data))
    streams = [stream.data for stream in output.streams]
    assert expand_by_specification(output.header, *map(bytes, streams)) == data
    header = decoder.parse_header(FieldReader(output.header), len(data))
    assert decoder.invert_transform(header, streams) == data
    return list(map(bytes, streams))


def test_each_frequent_word_takes_one_or_two_bytes():
    data = samples.generate_prose(200_000)
    words = re.findall(rb"[a-z]+", data)
    word_list, text = replace_and_check(data)
    assert len(set(word_list.split())) > 400
    assert len(text) < len(data) - sum(map(len, words)) + 2 * len(words)


def test_case_forms_fraction_one_word():
    word_list, text = replace_and_check(b"Whale whale WHALE " * 1000)
    assert word_list == b"whale"
    assert len(text) < 8 * 1000 + 96


def test_words_of_other_scripts_are_replaced():
    letters = dict(zip(range(97, 123), range(0x430, 0x44A), strict=True))
    data = samples.generate_prose(100_000).decode().translate(letters).encode()
    assert len(replace_and_check(data)[1]) < 0.3 * len(data)


@pytest.mark.parametrize(
    ("preset", "is_applied"), [("fastest", True), ("default", False), ("best", False)]
)
def test_source_code_is_declined_at_the_slower_presets(preset, is_applied):
    prose = samples.generate_prose(100_000)
    source_code = prose.replace(b", ", b"_t(*").replace(b".\n", b");}\n")
    settings = Settings(preset)
    assert encoder.apply_transform(*make_arguments(prose, settings)) is not None
    output = encoder.apply_transform(*make_arguments(source_code, settings))
    assert (output is not None) == is_applied


FRAGMENTS = [b" ", b"a", b"AB", b"Word", b"x" * 31, b"\xe2", b"\xe2\x80\x94", b"\n", b"\1", b"\xd0"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=30))
def test_any_fragments_invert(fragments):
    replace_and_check(b"frequent " * 300 + b"".join(fragments) * 12)


@pytest.mark.parametrize(
    "data",
    [
        samples.generate_random_bytes(50_000),
        samples.generate_table(50_000),
        bytes(random.Random(0).choices(b"abcdefghijklmnopqrstuvwxyz   ", k=50_000)),
    ],
    ids=["random bytes", "table", "random letters"],
)
def test_data_without_frequent_words_is_declined(data):
    assert encoder.apply_transform(*make_arguments(data)) is None
