import copy
import math
import os
import pickle
import signal
import threading
import time

import markov_oracles as oracles
import numpy as np
import pytest

import jmcode
from jmcode import JeffreysMixture

TREE = ["1", "10", "00"]
MODELS = {
    "one state": {"alphabet_size": 9, "order": 0},
    "sampled": {"alphabet_size": 2},
    "tree": {"alphabet_size": 2, "tree": TREE},
    "unknown past": {"alphabet_size": 3, "order": 3, "initial_context": "unknown"},
    "unknown past, tree": {"alphabet_size": 2, "tree": TREE, "initial_context": "unknown"},
    "large dense": {"alphabet_size": 4, "order": 7},
    "small sparse": {"alphabet_size": 5, "order": 2, "method": "krichevsky-trofimov"},
    "large sparse": {"alphabet_size": 256, "order": 2},
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def draw_symbols(model, length, seed=0):
    generator = np.random.default_rng(seed)
    return np.minimum(*generator.integers(model["alphabet_size"], size=(2, length)))


@each_model
@pytest.mark.parametrize("fitted_length", [1, 200_000])
def test_results_are_conditional_and_leave_the_mixture_unchanged(model, fitted_length):
    symbols = draw_symbols(model, fitted_length + 300)
    seen, new = symbols[:fitted_length], symbols[fitted_length:]
    unfitted = JeffreysMixture(**model, kappa=0.3)
    expected = unfitted.code_length(symbols) - unfitted.code_length(seen)
    mixture = JeffreysMixture(**model, kappa=0.3).fit(seen)
    rows = mixture.probabilities(new)
    for _ in range(2):
        assert mixture.code_length(new) == pytest.approx(expected, abs=1e-6)
    assert -np.log(rows[range(300), new]).sum() == pytest.approx(expected, abs=1e-6)
    for row, symbol in zip(rows[:20], new, strict=False):
        assert np.array_equal(mixture.predict(), row)
        mixture.update(symbol)
    assert np.array_equal(mixture.probabilities(new[20:]), rows[20:])


@each_model
@pytest.mark.parametrize("duplicate", [copy.copy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_are_equal_and_independent(model, duplicate):
    symbols = draw_symbols(model, 2000)
    original = JeffreysMixture(**model).fit(symbols)
    expected = original.probabilities(symbols)
    clone = duplicate(original)
    assert np.array_equal(clone.probabilities(symbols), expected)
    assert not np.array_equal(clone.fit(symbols).probabilities(symbols), expected)
    assert np.array_equal(original.probabilities(symbols), expected)


@each_model
@pytest.mark.parametrize("length", [0, 1, 2, 3000])
def test_the_code_round_trips_and_has_the_code_length(model, length):
    symbols = draw_symbols(model, length, 1)
    fitted = JeffreysMixture(**model).fit(draw_symbols(model, 5000))
    for mixture in JeffreysMixture(**model), fitted, copy.copy(fitted).start_sequence():
        code = mixture.encode_symbols(symbols)
        assert len(code) == pytest.approx(mixture.code_length(symbols) / math.log(256), abs=3)
        assert np.array_equal(copy.copy(mixture).decode_symbols(code, length), symbols)
        assert mixture.decode_symbols(b"\xff" * 9, 50).max() < model["alphabet_size"]


@pytest.mark.parametrize("states", [["0", "1"], ["00", "01", "10", "11"], TREE])
@pytest.mark.parametrize("initial_context", ["unknown", [1, 0]])
@pytest.mark.parametrize("method", ["auto", "krichevsky-trofimov"])
def test_fit_counts_no_transition_between_sequences(states, initial_context, method):
    generator = np.random.default_rng(0)
    sequences = [list(generator.binomial(1, 0.3, generator.integers(6))) for _ in range(200)]
    contexts = {tuple(map(int, state)) for state in states}

    def compute_expected_length(sequences):
        past = [] if initial_context == "unknown" else initial_context
        with_past = [past + sequence for sequence in sequences]
        transitions, initial = oracles.count_sequences(with_past, 2, contexts.__contains__)
        if past:
            for state, row in oracles.count_sequences([past], 2, contexts.__contains__)[0].items():
                transitions[state] -= len(sequences) * row
        nats = oracles.compute_dirichlet_length(oracles.stack_rows(transitions, 2), 0.2)
        return nats + (not past) * oracles.compute_dirichlet_length(oracles.stack_rows(initial, 2))

    options = {"tree": states, "method": method, "initial_context": initial_context}
    mixture = JeffreysMixture(2, alpha=0.2, kappa=1, **options)
    mixture.fit(*sequences[:100]).fit(*sequences[100:]).start_sequence()
    new = [0, 0, 1, 1, 0, 1]
    expected = compute_expected_length([*sequences, new]) - compute_expected_length(sequences)
    assert mixture.code_length(new) == pytest.approx(expected)


@pytest.mark.parametrize("initial_context", ["zeros", "unknown"])
def test_samples_have_the_mixtures_distribution(initial_context):
    mixture = JeffreysMixture(2, kappa=0.3, method="formula", initial_context=initial_context)
    mixture.fit([1, 1, 1, 0], [1]).start_sequence()
    samples = [mixture.sample(3, seed) @ [4, 2, 1] for seed in range(800)]
    outcomes = np.arange(8)[:, None] >> [2, 1, 0] & 1
    expected = 800 * np.exp([-mixture.code_length(outcome) for outcome in outcomes])
    # The 0.999 quantile of chi-squared with 7 degrees of freedom.
    assert ((np.bincount(samples, minlength=8) - expected) ** 2 / expected).sum() < 24.3


def test_a_long_sample_follows_the_fitted_chain_and_its_seed():
    mixture = JeffreysMixture(2).fit(oracles.generate_two_state_source(0.1, 0.3, 10**6, 0))
    sample = mixture.sample(600_000, seed=1)
    counts = oracles.count_transitions(oracles.make_order_machine(2, 1), sample)
    assert counts[[1, 0], [0, 1]] / counts.sum(axis=1)[::-1] == pytest.approx([0.1, 0.3], abs=0.005)
    assert np.array_equal(mixture.sample(1000, seed=1), mixture.sample(1000, seed=1))
    assert not np.array_equal(mixture.sample(1000), mixture.sample(1000))


@pytest.mark.parametrize(("method", "tolerance"), [("formula", 0.5), ("monte-carlo", 0.1)])
def test_each_method_is_near_the_exact_length_from_a_given_context(method, tolerance):
    symbols = oracles.generate_two_state_source(0.02, 0.4, 5000, 0)
    counts = oracles.count_transitions(oracles.make_order_machine(2, 1), symbols)
    counts[:, symbols[0]] += [-1, 1]
    nats = JeffreysMixture(2, kappa=0, method=method, initial_context=[1]).code_length(symbols)
    assert nats == pytest.approx(oracles.compute_two_state_length(counts), abs=tolerance)
    assert nats != JeffreysMixture(2, kappa=0, initial_context=[1]).code_length(symbols)
    baseline = JeffreysMixture(2, method="krichevsky-trofimov", initial_context=[1])
    assert baseline.code_length(symbols) == pytest.approx(oracles.compute_dirichlet_length(counts))


@pytest.mark.parametrize("name", ["fit", "code_length", "encode_symbols", "sample", "analyze"])
def test_an_interrupt_cancels_the_call_and_changes_nothing(name):
    symbols = np.random.default_rng(0).integers(256, size=30_000_000, dtype=np.uint8)
    mixture = JeffreysMixture(256).fit(symbols[:1000])
    expected, thread_count = mixture.predict(), threading.active_count()
    function = jmcode.analyze if name == "analyze" else getattr(mixture, name)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            function(len(symbols) if name == "sample" else symbols)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    deadline = time.monotonic() + 60
    while threading.active_count() > thread_count:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert np.array_equal(mixture.probabilities([0])[0], expected)
