"""The quality, k-mer and integer codecs against sources whose entropy is known."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from read_samples import generate_genome, pack_columns, reverse_complement
from support import encode_body, parse_body

from jmcode import JmcodeError
from jmcode.block.interface import DataType, Stream
from jmcode.block.registry import INTEGERS, KMER, QUALITY
from jmcode.block.settings import Settings
from jmcode.codecs.quality.parameters import MAX_GROUP_SIZE, Parameters, Symbol, Training
from jmcode.codecs.quality.search import encode_scores
from jmcode.kernels.quality.layout import Feature, ReadContext

BASE_CODES = bytes.maketrans(b"ACGT", bytes(range(4)))
parametrize_presets = pytest.mark.parametrize("preset", ["fastest", "fast", "default", "best"])


def decode_body(codec, body, size, context=None):
    node = parse_body(codec, body, size)
    if context:
        node = node._replace(header=node.header._replace(side_information=context))
    return bytes(node.decode())


def encode_and_verify(codec, data, preset="default", context=None):
    hints = {"data_type": DataType.BYTES, "side_information": context}
    body = encode_body(codec, data, Settings(preset), **hints)
    assert decode_body(codec, body, len(data), context) == data
    return body


def make_context(read_lengths, bases=b"\0"):
    return ReadContext(np.array(read_lengths, np.uint32), bases)


def measure_bits_per_score(matrix, preset):
    data, context = (matrix + 33).astype(np.uint8).tobytes(), make_context([*map(len, matrix)])
    return 8 * len(encode_and_verify(QUALITY, data, preset, context)) / matrix.size


def measure_bits_per_base(sequence, preset):
    return 8 * len(encode_and_verify(KMER, sequence.translate(BASE_CODES), preset)) / len(sequence)


@parametrize_presets
@pytest.mark.parametrize("alphabet_size", [1, 4, 41, 94])
def test_independent_scores_cost_their_entropy(preset, alphabet_size):
    probabilities = 0.9 ** np.arange(alphabet_size)
    probabilities /= probabilities.sum()
    matrix = np.random.default_rng(0).choice(alphabet_size, (2000, 100), p=probabilities)
    entropy = -np.log2(probabilities[matrix]).mean()
    assert entropy < measure_bits_per_score(matrix, preset) < 1.025 * entropy + 0.015


@parametrize_presets
def test_markov_scores_cost_their_entropy(preset):
    """Each score is the previous one plus one of four steps. Long reads span rANS chunks."""
    steps = np.random.default_rng(0).integers(4, size=(7, 50_000))
    tolerance = 0.15 if preset == "fastest" else 0.05
    assert 2 < measure_bits_per_score(steps.cumsum(1) % 20, preset) < 2 + tolerance


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_scores_that_depend_on_position_cost_their_entropy(preset):
    rng = np.random.default_rng(0)
    matrix = rng.integers(30, size=100) + rng.integers(2, size=(5000, 100))
    assert 1 < measure_bits_per_score(matrix, preset) < 1.1


@settings(max_examples=50)
@given(st.binary(max_size=90), st.lists(st.integers(0, 99) | st.just(2**32 - 1)), st.binary())
def test_scores_round_trip_with_any_side_information(scores, read_lengths, bases):
    encode_and_verify(
        QUALITY, scores + b"I" * 500, "fast", make_context(read_lengths, bases + b"A")
    )


@parametrize_presets
@pytest.mark.parametrize("alphabet_size", [10, 40, 95])
def test_short_streams_of_many_scores_are_coded(preset, alphabet_size):
    scores = bytes(range(alphabet_size)) + b"\x7f" * 500
    assert len(encode_and_verify(QUALITY, scores, preset)) < len(scores)


def test_more_than_96_distinct_scores_are_declined():
    assert encode_body(QUALITY, bytes(range(96)) * 50)
    assert encode_body(QUALITY, bytes(range(97)) * 50) is None


TERMS = st.tuples(st.sampled_from(Feature), st.sampled_from([1, 2, 7]))
TRAININGS = st.builds(
    Training, *(st.sampled_from(ends) for ends in ([1, 255], [1, 255], [0, 30], [0, 255]))
)


@settings(max_examples=40)
@given(TRAININGS, st.lists(st.tuples(TERMS, TERMS, TERMS), min_size=1, max_size=12), st.randoms())
def test_extreme_parameters_and_deepest_tree_round_trip(training, contexts, rng):
    symbols = [Symbol(score, *rng.choice([(0, 255), (255, 0)])) for score in range(96)]
    symbols[64] = Symbol(64, 255, 255)
    groups = tuple(symbols[:MAX_GROUP_SIZE]), tuple(symbols[MAX_GROUP_SIZE:])
    data = bytes(range(96)) + bytes([63] * 100 + [64] * 4000)
    parameters = Parameters(training, groups, tuple(contexts))
    body = encode_scores(parameters, Stream(memoryview(data)), 10**4)
    assert decode_body(QUALITY, body, len(data)) == data


@parametrize_presets
def test_random_bases_cost_two_bits(preset):
    assert 2 < measure_bits_per_base(generate_genome(600_000), preset) < 2.015


@parametrize_presets
def test_biased_bases_cost_their_entropy(preset):
    sequence = bytes(random.Random(0).choices(b"AAAACCGT", k=300_000))
    assert (
        1.745
        < measure_bits_per_base(sequence, preset)
        < 1.75 * (1.07 if preset == "fastest" else 1.015)
    )


@pytest.mark.parametrize("preset", ["default", "best"])
def test_kmers_are_learned_from_both_strands(preset):
    genome = generate_genome(32_000)
    # Each of the 16 segments has 2,000 bases and then the other strand of the next segment's.
    chunks = [genome[start : start + 2000] for start in range(0, 32_000, 2000)]
    sequence = b"".join(chunks[i - 1] + reverse_complement(chunks[i]) for i in range(16))
    assert 1 < measure_bits_per_base(sequence, preset) < 1.25


def test_other_bytes_are_declined_by_the_kmer_codec():
    assert encode_body(KMER, bytes(999) + b"\4") is None


@pytest.mark.parametrize("bits", [1, 3, 8, 13, 32])
def test_uniform_integers_cost_their_width(bits):
    rng = random.Random(0)
    body = encode_and_verify(INTEGERS, pack_columns([rng.getrandbits(bits) for _ in range(20_000)]))
    assert bits < 8 * len(body) / 20_000 < 1.025 * bits + 0.01


def test_geometric_integers_cost_their_entropy():
    values = np.random.default_rng(0).geometric(0.02, 30_000)
    entropy = -(math.log2(0.02) + (values - 1) * math.log2(0.98)).sum()
    assert entropy < 8 * len(encode_and_verify(INTEGERS, pack_columns(values))) < 1.02 * entropy


def test_constant_and_periodic_columns_cost_almost_nothing():
    data = pack_columns([151] * 100_000, [], [1 << 31, 5, 70_000] * 30_000)
    assert len(encode_and_verify(INTEGERS, data)) < 100


@settings(max_examples=100)
@given(st.lists(st.integers(0, 5) | st.integers(0, 2**32 - 1), min_size=1))
def test_any_words_round_trip(words):
    encode_and_verify(INTEGERS, np.array(words, np.uint32).tobytes())


@pytest.mark.parametrize(
    ("codec", "body", "size", "message"),
    [
        (INTEGERS, b"", 6, "multiple of 4"),
        (KMER, bytes([0, 1, 12, 24, 0]), 1000, "too many"),
        (KMER, bytes([0, 1, 16, 8, 0]), 1000, "order is 16"),
        (KMER, bytes([0, 1, 4, 8, 0]) + bytes(1001), 1000, "1001 bytes"),
        (QUALITY, bytes([1, 1, 0, 0, 1, 1, 0, 0, 0, 1, *[0, 255] * 3]), 1000, "tables"),
        (QUALITY, bytes([1, 1, 0, 0, 9]), 20, "group count is 9"),
    ],
)
def test_invalid_header_is_refused(codec, body, size, message):
    with pytest.raises(JmcodeError, match=message):
        parse_body(codec, body, size).decode()
