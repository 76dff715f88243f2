"""Round trips, code lengths, forged bodies and selection of the block-sorting codec."""

import bz2
import random

import pytest
import samples
from support import parse_body

import jmcode
from jmcode.block.fields import encode_varint
from jmcode.block.interface import Stream
from jmcode.block.payload import parse_payload
from jmcode.block.registry import BLOCK_SORTING, MARKOV
from jmcode.block.selection import encode_block
from jmcode.block.settings import Settings
from jmcode.codecs.block_sorting.encoder import encode_parts

PROSE = samples.generate_prose(200_000)


def encode_checked(data, **keywords):
    body = encode_parts(memoryview(data), 2 * len(data) + 1000, **keywords)
    assert parse_body(BLOCK_SORTING, body, len(data)).decode() == data
    return body


def parse_header(data):
    return parse_body(BLOCK_SORTING, encode_checked(data), len(data)).header


def decode_forged(header, **changes):
    part = header.parts[0]._replace(**changes)
    body = b"".join(
        [
            header.rates,
            *map(encode_varint, (part.size, part.interval, *part.cursors)),
            bytes([len(part.alphabet) - 1]),
            part.alphabet,
            encode_varint(len(part.code) // 4),
            part.code,
        ]
    )
    return parse_body(BLOCK_SORTING, body, part.size).decode()


def test_every_length_to_100_round_trips():
    for length in range(1, 101):
        encode_checked(PROSE[:length])


def test_header_holds_the_transform_of_banana():
    (part,) = parse_header(b"banana").parts
    # The suffixes sort as a, ana, anana, banana, na, nana, so the transform is "annbaa".
    assert (part.cursors, bytes(part.alphabet)) == ([3], b"anb")


@pytest.mark.parametrize("length", [16, 17, 2441, 2442, 10_633, 10_634, 21_266, 200_000])
def test_long_run_is_short(length):
    assert len(encode_checked(b"z" * length)) < 50 + length / 2000


def test_random_bytes_grow_by_under_two_percent():
    data = samples.generate_random_bytes(300_000)
    assert len(data) < len(encode_checked(data)) < 1.02 * len(data)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_uniform_symbols_cost_little_over_their_entropy(bits):
    data = bytes(random.Random(bits).choices(range(1 << bits), k=300_000))
    assert 1 < 8 * len(encode_checked(data)) / (bits * len(data)) < 1.03


def test_prose_is_smaller_than_with_bzip2():
    assert len(encode_checked(PROSE)) < 0.98 * len(bz2.compress(PROSE))


def test_long_input_is_split_into_equal_parts():
    body = encode_checked(PROSE, max_part_size=90_000)
    parts = parse_body(BLOCK_SORTING, body, len(PROSE)).header.parts
    assert [part.size for part in parts] == [66_667, 66_667, 66_666]


def test_forged_cursor_is_refused():
    header = parse_header(PROSE)
    cursors = header.parts[0].cursors
    assert len(cursors) > 1 and decode_forged(header) == PROSE
    for index in range(len(cursors)):
        for value in (0, cursors[index] + 1, len(PROSE) - 1, len(PROSE), 1 << 40):
            with pytest.raises(jmcode.JmcodeError, match="cursor ind"):
                decode_forged(header, cursors=[*cursors[:index], value, *cursors[index + 1 :]])


@pytest.mark.parametrize("size", [1, 9999, 10_001, 70_000])
def test_run_that_does_not_fill_its_part_is_refused(size):
    with pytest.raises(jmcode.JmcodeError, match="do not decode to runs"):
        decode_forged(parse_header(bytes(10_000)), size=size, interval=size, cursors=[0])


def test_forged_code_is_refused():
    header, rng = parse_header(PROSE[:30_000]), random.Random(0)
    code = bytes(header.parts[0].code)
    forgeries = [code[:16], code[:-4], code + bytes(4), bytes(len(code)), b"\xff" * len(code)]
    forgeries += (code[: 4 * index] + rng.randbytes(400) for index in range(50))
    for forgery in forgeries:
        with pytest.raises(jmcode.JmcodeError, match="do not decode to runs"):
            decode_forged(header, code=forgery)


def test_forged_rates_are_refused():
    header = parse_header(PROSE[:30_000])
    for rates in (bytes(6), b"\xff" * 6):
        with pytest.raises(jmcode.JmcodeError, match="do not decode to runs"):
            decode_forged(header._replace(rates=rates))


def describe_selection(data, preset):
    payload = encode_block(Stream(memoryview(data)), Settings(preset))
    return parse_payload(payload, len(data)).describe()


def test_fastest_selects_block_sorting():
    assert "block sorting" in describe_selection(samples.generate_json_lines(100_000), "fastest")


def test_fastest_stores_random_bytes():
    assert describe_selection(samples.generate_random_bytes(1 << 20), "fastest") == "stored"


def test_fastest_does_not_model_random_bytes_for_a_small_gain():
    data = PROSE[:20_000] + samples.generate_random_bytes(1 << 20)
    assert "markov" not in describe_selection(data, "fastest")


def test_fastest_codes_a_markov_source_with_the_mixture():
    data = samples.generate_markov_chain(1 << 20)
    assert encode_block(Stream(memoryview(data)), Settings("fastest"))[0] == MARKOV.id


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_slower_presets_keep_the_mix_codec_for_logs(preset):
    assert "block sorting" not in describe_selection(samples.generate_json_lines(1 << 20), preset)


def test_fast_selects_block_sorting_where_it_is_smaller():
    # Contexts of more than four bytes, without word boundaries, are beyond the fast mix profiles.
    rng = random.Random(0)
    words = [bytes(rng.choices(b"01", k=16)) for _ in range(30)]
    data = b"".join(rng.choices(words, k=40_000))
    assert "block sorting" in describe_selection(data, "fast")
    assert len(jmcode.compress(data, preset="fast")) < len(
        jmcode.compress(data, preset="fast", model="mix")
    )
