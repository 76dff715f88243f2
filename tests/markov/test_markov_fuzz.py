"""Fuzzes the header, the tree parser and the decoders.

JMCODE_FUZZ_EXAMPLES sets the number of cases for each test.
"""

import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import parse_body

from jmcode.block.registry import MARKOV
from jmcode.block.settings import MarkovSettings
from jmcode.codecs.markov import contexts, encoder, header
from jmcode.codecs.markov.header import Header
from jmcode.codecs.markov.model import SCHEDULES, Model
from jmcode.errors import JmcodeError

examples = settings(max_examples=int(os.environ.get("JMCODE_FUZZ_EXAMPLES", "100")))
sizes = st.sampled_from([1, 2, 3, 4, 7, 8, 9, 16, 31, 32, 33, 255, 256])
alphas = st.sampled_from([1e-9, 0.019, 0.499999999999999])
kappas = st.sampled_from([0.0, 1e-15, 0.5, 0.999999999999999, 1.0])
codes = st.binary(max_size=300) | st.sampled_from([b"\xff" * 300, b"\x80"])
edits = st.lists(
    st.tuples(st.integers(0, 60), st.integers(0, 2), st.binary(max_size=2)), max_size=2
)


pytestmark = pytest.mark.usefixtures("limit_memory")


@st.composite
def draw_context_set(draw):
    size = draw(sizes)
    max_depth = contexts.compute_max_order(size)
    if size == 1 or draw(st.booleans()):
        return contexts.ContextSet(size, draw(st.integers(0, 3) | st.integers(0, max_depth)))
    words = st.lists(st.integers(0, size - 1), max_size=max_depth - 1)
    splits = {
        contexts.encode_node(tuple(word[start:]), size)
        for word in draw(st.lists(words, min_size=1, max_size=3))
        for start in range(len(word) + 1)
    }
    return contexts.make_tree(size, contexts.close_splits(size, splits))


@st.composite
def draw_forged_body(draw):
    """Return a valid header and an arbitrary code, with a few edits, and the decoded size."""
    shape, precision = (
        draw(draw_context_set()),
        draw(st.sampled_from(["default"] * 6 + ["formula"] * 3 + ["reference"])),
    )
    model = Model(shape, draw(alphas), draw(kappas), SCHEDULES[precision])
    as_bits = shape.alphabet_size == 2 and draw(st.booleans())
    size = draw(st.integers(1, 5) if precision == "reference" else st.integers(1, 5000))
    length = size * (8 if as_bits else 1)
    pairs = min(length, shape.cell_count, draw(st.sampled_from([1, 20, length])))
    alphabet = bytes(range(shape.alphabet_size))
    body = header.write_header(Header(model, alphabet, as_bits, pairs), length) + draw(codes)
    for offset, removed, inserted in draw(edits):
        body = body[:offset] + inserted + body[offset + removed :]
    return memoryview(body), size


@examples
@given(draw_forged_body() | st.tuples(st.binary(max_size=40).map(memoryview), st.integers(1, 99)))
def test_any_body_is_refused_or_decodes_to_its_size(case):
    body, size = case
    try:
        node = parse_body(MARKOV, body, size)
        assert node.compute_memory() < 100 << 20
        assert node.describe().startswith("markov")
        assert len(node.decode()) == size
    except JmcodeError:
        pass


@examples
@given(sizes, st.integers(1, 3000), st.integers(1, 40), st.none() | st.integers(0, 3), kappas)
def test_any_data_round_trips(size, length, max_run_length, order, kappa):
    generator = random.Random(length)
    runs = (
        bytes([generator.randrange(size)]) * generator.randint(1, max_run_length)
        for _ in range(length)
    )
    data = memoryview(b"".join(runs)[:length])
    body = encoder.encode_data(data, MarkovSettings(order=order, kappa=kappa), 1 << 20)
    assert parse_body(MARKOV, body, length).decode() == data


@pytest.mark.parametrize("mask", [1, 3, 255])
def test_counting_reduces_its_depth_when_the_table_is_full(mask):
    data = memoryview(
        random.Random(0).randbytes(700_000).translate(bytes(value & mask for value in range(256)))
    )
    expected = len(data) * mask.bit_length() / 8
    assert encoder.estimate_body_size(data, MarkovSettings()) == pytest.approx(expected, abs=20)
