"""The deduplication transform."""

import math
import random
from array import array

import pytest
import samples
from support import make_arguments, parse_body

from jmcode import JmcodeError
from jmcode.block import registry
from jmcode.block.fields import FieldReader
from jmcode.block.interface import Stream
from jmcode.block.selection import encode_block, is_invertible
from jmcode.block.settings import Settings
from jmcode.transforms.deduplication import decoder, encoder, estimation

FASTEST = Settings("fastest")
ABSOLUTE, RELATIVE, FIRST_PHRASE = range(3)


def make_table(*columns):
    words = [len(columns), *map(len, columns), *(word for column in columns for word in column)]
    return memoryview(array("I", words).tobytes())


def join_matches(size, literals, gaps, codes, lengths, distances=(), deltas=()):
    header = decoder.Header(size, len(gaps), len(lengths), len(distances), len(literals))
    table = make_table(gaps, codes, lengths, distances, deltas)
    return decoder.invert_transform(header, (table, memoryview(literals)))


def generate_keys(key_size, key_count, total_count, alphabet=bytes(range(256))):
    generator = random.Random(key_size)
    keys = [bytes(generator.choices(alphabet, k=key_size)) for _ in range(key_count)]
    return b"".join(generator.choices(keys, k=total_count))


def test_only_the_first_copy_remains():
    chunk = samples.generate_random_bytes(20_000)
    output = encoder.apply_transform(*make_arguments(chunk + chunk + b"end", FASTEST))
    assert output.streams[0].data == make_table([20_000], [ABSOLUTE], [20_000], [20_000], [])
    assert output.streams[1].data == chunk + b"end"


def test_data_without_long_repeats_is_declined():
    arguments = make_arguments(samples.generate_prose(100_000), FASTEST)
    assert encoder.apply_transform(*arguments) is None


def test_overlapping_match_repeats_its_source():
    assert join_matches(104, b"xab!", [3], [ABSOLUTE], [100], [2]) == b"x" + b"ab" * 51 + b"!"


def test_phrases_and_deltas_decode_as_specified():
    codes = [ABSOLUTE, RELATIVE, FIRST_PHRASE, RELATIVE, FIRST_PHRASE + 1]
    data = join_matches(18, b"abcdef-", [6, 0, 1, 0, 0], codes, [2, 3, 1], [6], [1, 6])
    # The distances are 6, 6 - 1 and 6 - 1 + 3.
    assert data == b"abcdef" + b"ab" + b"def" + b"-" + b"ab" + b"a" + b"def"


@pytest.mark.parametrize(
    "columns",
    [
        ([3], [ABSOLUTE], [100], [0], []),
        ([3], [ABSOLUTE], [100], [4], []),
        ([5], [ABSOLUTE], [100], [1], []),
        ([3], [ABSOLUTE], [99], [1], []),
        ([3], [ABSOLUTE], [102], [1], []),
        ([3], [RELATIVE], [100], [], [1]),
        ([3], [RELATIVE], [100], [1], []),
        ([3], [FIRST_PHRASE], [100], [1], []),
        ([3, 0], [ABSOLUTE, ABSOLUTE], [50], [1], []),
        ([3, 0], [ABSOLUTE, FIRST_PHRASE + 1], [50], [1], []),
    ],
)
def test_match_that_does_not_fit_is_damage(columns):
    with pytest.raises(JmcodeError, match="do not fit block size 104"):
        join_matches(104, b"xab!", *columns)


@pytest.mark.parametrize("seed", range(40))
def test_any_parse_inverts_and_has_a_valid_header(seed):
    generator = random.Random(seed)
    alphabet = generator.randbytes(generator.choice([1, 2, 16, 256]))
    data = generate_keys(generator.randint(50, 150), generator.randint(1, 30), 300 + seed, alphabet)
    stream, *arguments = make_arguments(data)
    output = encoder.apply_transform(stream, *arguments)
    assert decoder.parse_header(FieldReader(output.header), len(data)).literal_count < len(data)
    assert is_invertible(registry.DEDUPLICATION, output, stream.data)


@pytest.mark.parametrize("preset", ["fastest", "default"])
def test_known_phrase_that_ends_before_its_anchor_inverts(preset):
    generator = random.Random(0)
    source = samples.generate_json_lines(3000)
    data = b"".join(source[: generator.randint(256, 900)] + b"\0" for _ in range(400))
    stream, *arguments = make_arguments(data + samples.generate_table(9000), Settings(preset))
    output = encoder.apply_transform(stream, *arguments)
    assert is_invertible(registry.DEDUPLICATION, output, stream.data)


def test_full_match_table_leaves_the_rest_as_literals():
    generator = random.Random(0)
    source = generator.randbytes(20_000)
    starts = (generator.randrange(len(source) - 4) for _ in range(60_000))
    stream, *arguments = make_arguments(
        source + b"".join(source[offset : offset + 4] for offset in starts)
    )
    output = encoder.apply_transform(stream, *arguments)
    assert 1.99 < len(output.streams[0].data) / len(stream.data) <= 2
    assert is_invertible(registry.DEDUPLICATION, output, stream.data)


@pytest.mark.parametrize("preset", ["fast", "default"])
@pytest.mark.parametrize(
    ("key_size", "key_count", "total_count"),
    [(8, 3000, 40_000), (16, 9000, 20_000)],
    ids=["short keys", "keys that a sample does not repeat"],
)
def test_recurring_keys_cost_about_their_entropy(key_size, key_count, total_count, preset):
    data = generate_keys(key_size, key_count, total_count)
    distinct_count = len(
        {data[offset : offset + key_size] for offset in range(0, len(data), key_size)}
    )
    key_bits = distinct_count * key_size * 8
    index_bits = (total_count - distinct_count) * math.log2(distinct_count)
    payload = encode_block(Stream(memoryview(data)), Settings(preset))
    assert len(payload) < 1.15 * (key_bits + index_bits) / 8
    assert parse_body(registry.DEDUPLICATION, payload[1:], len(data)).decode() == data


@pytest.mark.parametrize(
    ("data", "expected_length", "expected_bits"),
    [
        (samples.generate_random_bytes(300_000), 4, 8),
        (samples.generate_random_bytes(150_000).hex().encode(), 7, 4),
        (bytes(random.Random(0).choices(b"01", k=300_000)), 28, 1),
    ],
    ids=["bytes", "hexadecimal", "binary digits"],
)
def test_estimate_counts_a_distant_copy_once(data, expected_length, expected_bits):
    stream, statistics, _ = make_arguments(data)
    assert estimation.choose_min_length(statistics.detection_sample) == expected_length
    assert encoder.estimate_size(stream, statistics) == math.inf
    size_with_copy = encoder.estimate_size(*make_arguments(data + data[::-1] + data)[:2])
    assert size_with_copy == pytest.approx(2 * len(data) * expected_bits / 8, rel=0.1)
