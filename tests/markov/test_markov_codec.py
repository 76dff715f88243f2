import math

import markov_oracles as oracles
import numpy as np
import pytest
from support import parse_body

import jmcode
from jmcode.block.fields import FieldReader
from jmcode.block.interface import DataType, Stream
from jmcode.block.registry import MARKOV
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.codecs.markov import encoder, engine, header, search
from jmcode.codecs.markov.contexts import BIT_ALPHABET
from jmcode.codecs.markov.counts import MAX_PAIRS, MAX_QUICK_PAIRS, SymbolSequence, count_contexts
from jmcode.codecs.markov.model import SCHEDULES

ALPHAS = (0.5, 0.3, 0.1, 0.05, 0.019, 0.01, 0.001, 1e-9)


def generate_source(size, order, length, concentration=0.5):
    return oracles.generate_dirichlet_source(
        oracles.make_order_machine(size, order), concentration, length, 0
    )


def encode_and_verify(data, **settings):
    """Return the body, after checking that it decodes to `data`."""
    data = memoryview(bytes(data))
    body = memoryview(encoder.encode_data(data, MarkovSettings(**settings), 5 * len(data) + 10**4))
    assert parse_body(MARKOV, body, len(data)).decode() == data
    return body


def describe_model(data, **settings):
    return parse_body(MARKOV, encode_and_verify(data, **settings), len(data)).describe()


@pytest.mark.parametrize(
    ("size", "length", "as_bits", "depth"),
    [
        (2, 500, False, 24),
        (5, 9000, False, 10),
        (256, 9000, False, 3),
        (2, 8000, True, 12),
        (4, 2_000_000, False, 8),
        (100, 900_000, False, 1),
        (2, 8 * 600_000, True, 16),
    ],
)
def test_context_counts_give_the_closed_form_of_every_order(size, length, as_bits, depth):
    symbols = generate_source(size, 1, length, 20)
    data = memoryview(np.packbits(symbols) if as_bits else symbols)
    context_counts = count_contexts(
        SymbolSequence(data, BIT_ALPHABET if as_bits else bytes(range(size)), as_bits)
    )
    assert context_counts.depth == depth
    lengths = context_counts.compute_lengths(ALPHAS)
    for order in (order for order in range(depth + 1) if size ** (order + 1) <= 1 << 18):
        counts = oracles.count_transitions(oracles.make_order_machine(size, order), symbols)
        expected = [oracles.compute_dirichlet_length(counts, alpha) for alpha in ALPHAS]
        assert list(lengths.by_order[order]) == pytest.approx(expected, rel=1e-9)
        assert lengths.pairs_by_order[order] == np.count_nonzero(counts) <= MAX_PAIRS


@pytest.mark.parametrize(("size", "order"), [(2, 1), (4, 4), (7, 2), (8, 1), (16, 1), (16, 4)])
def test_an_archive_is_within_56_bytes_of_the_code_length(size, order):
    symbols = generate_source(size, order, 200_000)
    archive = jmcode.compress(symbols, model="markov", order=order, alpha=0.019)
    nats = jmcode.JeffreysMixture(size, order).code_length(symbols)
    assert 0 < len(archive) - nats / math.log(256) <= 56
    assert jmcode.decompress(archive) == symbols.tobytes()


def test_the_search_finds_order_width_and_tree():
    assert describe_model(generate_source(5, 2, 50_000) * 9) == "markov order 2, 5 symbols"
    assert describe_model(np.packbits(generate_source(2, 1, 80_000, 3))) == "markov order 1, bits"
    gaps = np.random.default_rng(0).choice([3, 17], 20_000)
    renewal = np.packbits(np.isin(np.arange(gaps.sum()), np.cumsum(gaps)))
    assert describe_model(renewal, symbols="bits") == "markov tree of 17 contexts, depth 16, bits"


def test_counting_is_exhaustive_where_deeper_contexts_gain():
    deep = memoryview(generate_source(4, 9, 3_000_000))
    assert count_contexts(SymbolSequence(deep, bytes(range(4)))).depth > 9
    mixed = np.random.default_rng(0).bytes(600_000) + b"abcabdabe" * 100_000
    records = np.random.default_rng(0).integers(256, size=(200_000, 6), dtype=np.uint8)
    for data, depth in (mixed, 3), (np.tile(records, 3).tobytes(), 3), (mixed[:600_000], 1):
        assert count_contexts(SymbolSequence(memoryview(data), bytes(range(256)))).depth == depth


def test_bits_are_left_out_only_where_they_cannot_win(make_prose):
    for data in (
        make_prose(40),
        make_prose(20_000),
        np.packbits(generate_source(2, 9, 80_000)).tobytes(),
    ):
        as_bytes = search.Search(
            SymbolSequence(memoryview(data), bytes(sorted(set(data)))), MarkovSettings()
        )
        assert as_bytes.min_nats_as_bits + 30 < len(
            encode_and_verify(data, symbols="bits")
        ) * math.log(256)


def test_no_forced_order_or_alpha_beats_the_search(make_prose):
    data = make_prose(30_000)
    best = len(encode_and_verify(data))
    forced = [{"order": order} for order in range(6)] + [{"symbols": "bits"}]
    forced += [{"alpha": alpha} for alpha in (0.001, 0.019, 0.1, 0.49)]
    assert best <= min(len(encode_and_verify(data, **settings)) for settings in forced)
    assert encoder.estimate_body_size(memoryview(data), MarkovSettings()) == pytest.approx(
        best, rel=0.05
    )


@pytest.mark.parametrize("length", [1, 2, 9, 100, 3000, 50_000])
def test_the_limit_only_decides_whether_there_is_a_result(make_prose, length):
    for data in (
        make_prose(length),
        generate_source(2, 6, length, 8),
        generate_source(4, 3, length, 8),
        b"a" * length,
    ):
        body, view = encode_and_verify(data), memoryview(bytes(data))
        assert encoder.encode_data(view, MarkovSettings(), len(body) + 1) == body
        assert encoder.encode_data(view, MarkovSettings(), len(body)) is None
        searches = search.start_searches(view, MarkovSettings())
        assert search.select_model(searches).min_nats <= len(body) * math.log(256)


@pytest.mark.parametrize("length", [1000, 100_000])
def test_the_bound_rules_out_random_bytes_without_a_symbol_loop(monkeypatch, length):
    monkeypatch.setattr(engine, "Engine", lambda *arguments: pytest.fail("a symbol loop ran"))
    data = memoryview(np.random.default_rng(0).bytes(length))
    assert encoder.encode_data(data, MarkovSettings(), length) is None


@pytest.mark.parametrize(
    "settings",
    [
        {"order": 0, "kappa": 0},
        {"order": 2, "kappa": 1, "alpha": 1e-9},
        {"order": 3, "alpha": 0.1234567891, "kappa": 1e-15},
        {"order": 24, "symbols": "bits"},
        {"order": 1, "symbols": "bits", "precision": "reference"},
        {"tree": ("1", "10", "00")},
        {"tree": ("1", *("1" + "0" * run for run in range(1, 20)), "0" * 20)},
    ],
)
def test_forced_settings_reach_the_header(settings):
    data = np.random.default_rng(0).bytes(300)
    model = header.read_header(FieldReader(encode_and_verify(data, **settings)), len(data)).model
    assert model.contexts.depth == settings.get("order", max(map(len, settings.get("tree", [""]))))
    for name in settings.keys() & {"alpha", "kappa"}:
        assert getattr(model, name) == settings[name]
    assert (model.schedule == SCHEDULES["reference"]) == ("precision" in settings)


@pytest.mark.parametrize(
    ("size", "length", "model", "schedule"),
    [
        (8, 2000, "auto", "formula"),
        (2, 2000, "auto", "formula"),
        (2, 1 << 22, "auto", "default"),
        (8, 2000, "markov", "default"),
        (2, 2000, "markov", "default"),
    ],
)
def test_long_input_and_the_requested_codec_use_monte_carlo(size, length, model, schedule):
    symbols = generate_source(size, 1, length)
    settings = Settings(model=model, markov=MarkovSettings(order=1, alpha=0.019))
    plan = encoder.plan_body(Stream(symbols.data, DataType.BYTES), None, settings)
    body = memoryview(plan.encode_body(length))
    assert parse_body(MARKOV, body, length).decode() == symbols.tobytes()
    assert header.read_header(FieldReader(body), length).model.schedule == SCHEDULES[schedule]
    nats = jmcode.JeffreysMixture(size).code_length(symbols)
    assert 0 < len(body) - nats / math.log(256) < 12 + size


def test_a_forced_order_may_exceed_max_pairs(monkeypatch):
    monkeypatch.setattr("jmcode.codecs.markov.counts.MAX_PAIRS", MAX_QUICK_PAIRS)
    data = np.random.default_rng(0).bytes(600_000) + bytes(5_000_000)
    body = encode_and_verify(data, order=3)
    assert parse_body(MARKOV, body, len(data)).describe() == "markov order 3, 256 symbols"
    assert parse_body(MARKOV, body, len(data)).compute_memory() < 130 << 20


def test_a_tree_may_name_symbols_that_a_block_lacks():
    assert describe_model(b"\xff" * 50, tree=("1", "2", "00", "10", "20")).endswith("3 symbols")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 4}, "too large for 256 symbols; the largest that fits is 3"),
        ({"order": 25}, "the largest that fits is 24"),
        ({"order": -1}, "negative"),
        ({"order": 1, "tree": ("0", "1")}, "not both"),
        ({"tree": ("0", "1", "2")}, "for 3 symbols, but the data has 256"),
        ({"tree": ("0", "1", "2"), "symbols": "bits"}, "bits are 2"),
        ({"tree": ("1", "10")}, "missing: 00"),
        ({"alpha": 0.0}, "alpha"),
        ({"kappa": 2.0}, "kappa"),
        ({"symbols": "words"}, "symbols"),
    ],
)
def test_settings_that_cannot_be_met(settings, message):
    with pytest.raises(ValueError, match=message):
        jmcode.compress(bytes(range(256)), model="markov", **settings)
