import dataclasses
import json
import math
import pickle

import markov_measures as measures
import markov_oracles as oracles
import numpy as np
import pytest

import jmcode
from jmcode.codecs.markov.counts import SymbolSequence, count_contexts
from jmcode.codecs.markov.pruning import learn_tree

BITS = oracles.generate_two_state_source(0.1, 0.3, 20_000, 0)
TREE = ["1", "2", "00", "10", "20"]
TREE_SYMBOLS = oracles.generate_dirichlet_source(oracles.make_tree_machine(3, TREE), 4, 20_000, 0)


def split_randomly(symbols, count):
    return np.split(symbols, np.sort(np.random.default_rng(0).integers(len(symbols), size=count)))


def test_two_states_against_the_oracles():
    analysis = jmcode.analyze(BITS, segments=10)
    counts = np.bincount(2 * BITS[:-1] + BITS[1:]).reshape(2, 2)
    winner, exact = analysis.winner, oracles.compute_two_state_length(counts)
    kappa, initial = len(BITS) ** -0.16, math.log(2)
    modified = oracles.compute_modified_length(exact, counts, 0.019, kappa)
    likelihood = oracles.compute_likelihood_length(counts) + initial
    assert (winner.name, winner.parameters, winner.gap) == ("order 1", 2, 0)
    assert (winner.initial_length, winner.description) == pytest.approx((initial, 3 * math.log(2)))
    assert winner.maximum_likelihood == pytest.approx(likelihood)
    assert winner.stochastic_complexity == pytest.approx(modified + initial, abs=0.001)
    assert winner.aic == pytest.approx(2 * likelihood + 4)
    assert winner.bic == pytest.approx(2 * likelihood + 2 * math.log(len(BITS)))
    assert winner.jeffreys_weight == pytest.approx(
        (1 - kappa) * math.exp(modified - exact), abs=1e-4
    )
    assert winner.jeffreys_bounds[0] <= exact + initial <= winner.jeffreys_bounds[1]
    assert winner.minimax_regret == pytest.approx(
        math.log(counts.sum() / 2 / math.pi) + 1.2985, abs=1e-4
    )
    assert [context.counts for context in analysis.contexts] == [tuple(counts[1]), tuple(counts[0])]
    assert analysis.contexts[0].stationary == pytest.approx(0.75, abs=0.02)
    assert analysis.entropy_rate == pytest.approx(0.3965, abs=0.02)
    assert [candidate.order for candidate in analysis.candidates] == [0, 1, 2, 3, 4]
    bits = sum(rate for _, rate in analysis.profile) * len(BITS) / 10
    assert bits * math.log(2) == pytest.approx(modified + initial, abs=0.1)


def test_the_posterior_follows_from_complexity_and_prior():
    candidates = jmcode.analyze(BITS[:25]).candidates
    weights = [
        math.exp(-candidate.stochastic_complexity) / 2 ** (2 * candidate.states - 1)
        for candidate in candidates
    ]
    posteriors = [candidate.posterior for candidate in candidates]
    assert posteriors == pytest.approx(np.array(weights) / sum(weights))
    assert sorted(posteriors)[-2] > 0.001


@pytest.mark.parametrize("break_count", [0, 3000])
def test_every_method_agrees_with_the_predictor(break_count):
    sequences = split_randomly(TREE_SYMBOLS, break_count)
    analysis = jmcode.analyze(sequences, max_order=10, segments=7)
    methods = {candidate.method for candidate in analysis.candidates}
    assert methods == {"exact", "monte-carlo", "krichevsky-trofimov"}
    assert analysis.winner.is_tree
    for candidate in analysis.candidates[:: 3 if break_count else 1]:
        shape = {"tree": TREE} if candidate.is_tree else {"order": candidate.order}
        mixture = jmcode.JeffreysMixture(3, **shape, horizon=20_000, initial_context="unknown")
        if not break_count:
            expected = mixture.code_length(TREE_SYMBOLS)
            # The sequential pass approximates the offsets of a large model.
            tolerance = 0.6 + 0.1 * candidate.states * (candidate.method == "monte-carlo")
            assert candidate.stochastic_complexity == pytest.approx(expected, abs=tolerance)
        assert candidate.approximate == (candidate.order > 0)
    lengths = np.diff([0, *(end for end, _ in analysis.profile)])
    nats = lengths @ [rate for _, rate in analysis.profile] * math.log(2)
    assert nats == pytest.approx(analysis.winner.stochastic_complexity, abs=1)


@pytest.mark.parametrize("size", [3, 256])
def test_counts_and_closed_forms_of_separate_sequences(size):
    symbols = (
        TREE_SYMBOLS[:5000] if size == 3 else np.random.default_rng(1).integers(256, size=3000)
    )
    sequences = split_randomly(symbols, 1000)
    analysis = jmcode.analyze(sequences, max_order=5, max_contexts=None)
    assert analysis.sequence_count == sum(len(sequence) > 0 for sequence in sequences)
    tree = {tuple(map(int, context)) for context in TREE}
    assert analysis.winner.is_tree == (size == 3)
    for candidate in analysis.candidates:

        def is_state(context, candidate=candidate):
            return context in tree if candidate.is_tree else len(context) == candidate.order

        transitions, initial = oracles.count_sequences(sequences, size, is_state)
        counts = oracles.stack_rows(transitions, size)
        nats = oracles.compute_dirichlet_length(oracles.stack_rows(initial, size))
        assert candidate.initial_length == pytest.approx(nats)
        assert candidate.maximum_likelihood == pytest.approx(
            nats + oracles.compute_likelihood_length(counts)
        )
        assert candidate.krichevsky_trofimov == pytest.approx(
            nats + oracles.compute_dirichlet_length(counts)
        )
        if candidate is analysis.winner:
            listed = {tuple(map(int, row.symbols)): row.counts for row in analysis.contexts}
            assert listed == {state: tuple(row) for state, row in transitions.items()}


def test_counts_of_separate_sequences_survive_a_reduction_of_the_depth():
    symbols = np.random.default_rng(0).integers(4, size=1_500_000, dtype=np.uint8)
    ends = np.arange(15, len(symbols) + 1, 15)
    counts = count_contexts(SymbolSequence(symbols.data, bytes(range(4)), ends=ends))
    assert counts.depth == 8 < counts.abandoned_depth
    rows = symbols.reshape(-1, 15).astype(np.int64)

    def compute_length(windows):
        cells = windows @ 4 ** np.arange(windows.shape[-1])[::-1]
        table = np.bincount(cells.ravel(), minlength=4 ** windows.shape[-1]).reshape(-1, 4)
        return oracles.compute_dirichlet_length(table)

    expected = compute_length(np.lib.stride_tricks.sliding_window_view(rows, 9, axis=1))
    expected += sum(compute_length(rows[:, :length]) for length in range(1, 9))
    assert counts.compute_lengths([0.5] * 8).by_order[8][0] == pytest.approx(expected, rel=1e-10)


def test_renaming_the_states_changes_no_length():
    sequences = split_randomly(TREE_SYMBOLS, 50)
    original = jmcode.analyze(sequences)
    renamed = jmcode.analyze([(sequence + 1) % 3 for sequence in sequences])
    for before, after in zip(original.candidates, renamed.candidates, strict=True):
        assert (before.name, before.states) == (after.name, after.states)
        assert before.maximum_likelihood == pytest.approx(after.maximum_likelihood)
        tolerance = 5 * (before.standard_error or 0.001)
        assert before.stochastic_complexity == pytest.approx(
            after.stochastic_complexity, abs=tolerance
        )


def test_independent_symbols_get_order_0():
    orders = [measures.select_iid_order(seed, max_length=5000) for seed in range(20)]
    assert orders.count(0) >= 19


@pytest.mark.parametrize("seed", range(len(measures.PLANTED_ORDERS)))
def test_planted_orders_are_recovered(seed):
    assert measures.is_order_recovered(seed, 50_000)


@pytest.mark.parametrize("seed", range(len(measures.PLANTED_TREES)))
def test_planted_trees_are_recovered(seed):
    assert measures.is_tree_recovered(seed, 50_000)


def test_a_tree_is_found_in_deep_counts():
    tree = ["0", "1", "3", "02", "12", "22", "32"]
    symbols = oracles.generate_dirichlet_source(
        oracles.make_tree_machine(4, tree), 50, 3_000_000, 0
    )
    counts = count_contexts(SymbolSequence(memoryview(symbols), bytes(range(4))), 12)
    assert learn_tree(counts, 0.5).state_count == 7


def test_the_minimax_bound_needs_ten_transitions_per_cell_and_sequence():
    def list_bounded_orders(data):
        candidates = jmcode.analyze(data, max_order=5).candidates
        return [candidate.order for candidate in candidates if candidate.minimax_regret is not None]

    assert list_bounded_orders(BITS[:20]) == [0]
    assert list_bounded_orders(BITS[:100]) == [0, 1, 2]
    assert list_bounded_orders([BITS[:50], BITS[50:100]]) == [0, 1]


@pytest.mark.parametrize("as_bits", [False, True])
def test_the_built_mixture_predicts_the_winners_counts(as_bits):
    if as_bits:
        analysis = jmcode.analyze(np.packbits(BITS).tobytes(), "bits")
    else:
        analysis = jmcode.analyze(
            "".join(f">\n{'A' * 9}{'C' * 6}G\n" for _ in range(300)), max_order=1
        )
    mixture = pickle.loads(pickle.dumps(analysis)).build_mixture()
    for context in analysis.contexts:
        rows = mixture.probabilities([*analysis.index_states(context.symbols), 0])
        assert rows[-1] == pytest.approx(context.transitions, abs=0.002)
    assert rows[0][0] == pytest.approx(0.75 - BITS[0] / 2 if as_bits else 300.5 / 301.5)
    with pytest.raises(ValueError, match="'T' is not in the alphabet"):
        analysis.index_states("T")


def test_text_that_was_read_as_bytes_can_be_indexed():
    text = "The café is open, and quiet.\n"
    analysis = jmcode.analyze(text * 20)
    expected = np.unique(list(text.encode()), return_inverse=True)[1].tolist()
    assert analysis.index_states(text).tolist() == expected
    assert analysis.index_states(text.encode()).tolist() == expected
    assert jmcode.analyze("ACGT" * 20).index_states(b"TA").tolist() == [3, 0]


@pytest.mark.parametrize("data", [b"", b"a", b"a" * 1000, [], [7]])
def test_nothing_to_predict(data):
    analysis = jmcode.analyze(data, segments=5)
    assert (analysis.length, analysis.winner.name, analysis.entropy_rate) == (
        len(data),
        "order 0",
        0,
    )
    assert analysis.winner.stochastic_complexity == pytest.approx(0, abs=1e-9)
    assert analysis.notes


@pytest.mark.parametrize(
    ("arguments", "data", "status", "message"),
    [
        (["--symbols", "tokens"], " ".join(map(str, range(300))).encode(), 1, "more than 256"),
        (["--column", "x"], b"a,b\n1,2\n", 1, "no column 'x'"),
        (["missing"], b"", 1, "missing: No such file"),
        (["--alpha", "0.5"], b"", 2, "alpha"),
        (["--group", "id"], b"", 2, "need a column"),
        (["--plot", "picture.bmp"], b"", 2, ".png"),
    ],
)
def test_the_command_refuses_in_one_line(run_command, arguments, data, status, message):
    result = run_command("analyze", *arguments, input=data)
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (status, b"", 1)
    assert message in result.stderr.decode()


def test_the_report_marks_the_winner_and_escapes_user_text(run_command):
    table = b"\x1b[1m\n" + b"\x1b[31m\nb\nb\n" * 300
    report = run_command("analyze", "--column", "\x1b[1m", input=table).stdout.decode()
    assert "\x1b" not in report and "\\x1b[31m" in report
    assert sum(line.startswith("* tree") for line in report.splitlines()) == 3
    assert "Lemma 3" in report and "posterior" in report


def test_json_and_plot(run_command, tmp_path):
    text = "".join(f"{index // 50};$\\x{symbol}$\n" for index, symbol in enumerate(BITS[:400]))
    (tmp_path / "$a_{$").write_text(text)
    options = "--column", "2", "--group", "1", "--json", "--plot", "fit.png"
    result = run_command("analyze", *options, "$a_{$")
    expected = dataclasses.asdict(jmcode.analyze(text, column=2, group=1, segments=400))
    assert json.loads(result.stdout) == json.loads(json.dumps(expected))
    assert expected["sequence_count"] == 8
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
