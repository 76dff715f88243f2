import markov_oracles as oracles
import numpy as np
import pytest
from markov_measures import KRICHEVSKY_TROFIMOV, TWO_STATES

from jmcode import JeffreysMixture

TREE = ["1", "10", "00"]
MODELS = {
    "one state": {"alphabet_size": 9, "order": 0},
    "sampled": {"alphabet_size": 2},
    "swept": {"alphabet_size": 8, "order": 2},
    "tree": {"alphabet_size": 2, "tree": TREE},
    "sparse": {"alphabet_size": 256, "order": 2},
}


def draw_symbols(size, length, seed=0):
    return np.random.default_rng(seed).integers(size, size=length)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_rows_steps_and_code_length_agree(model):
    symbols = draw_symbols(model["alphabet_size"], 600)
    mixture = JeffreysMixture(**model, horizon=400)
    rows = mixture.probabilities(symbols)
    assert rows.min() > 0
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert -np.log(rows[range(600), symbols]).sum() == pytest.approx(mixture.code_length(symbols))
    for row, symbol in zip(rows, symbols, strict=True):
        assert np.array_equal(mixture.predict(), row)
        mixture.update(symbol)
    mixture.reset()
    assert np.array_equal(mixture.predict(), rows[0])


def test_update_grows_the_sparse_table():
    symbols, mixture = draw_symbols(256, 6000), JeffreysMixture(256, 2, kappa=0.3)
    for symbol in symbols[:-1]:
        mixture.update(symbol)
    assert np.array_equal(
        mixture.predict(), JeffreysMixture(256, 2, kappa=0.3).probabilities(symbols)[-1]
    )


@pytest.mark.parametrize("precision", ["default", KRICHEVSKY_TROFIMOV], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("size", "tree"),
    [(2, TREE), (2, ["0", "01", "011", "111"]), (3, ["1", "2", "00", "10", "20"])],
)
def test_the_boundary_component_of_a_tree_is_its_closed_form(size, tree, precision):
    machine = oracles.make_tree_machine(size, tree)
    symbols = oracles.generate_dirichlet_source(machine, 0.5, 5000, 0)
    mixture = JeffreysMixture(size, tree=tree, alpha=0.2, kappa=1, precision=precision)
    expected = oracles.compute_dirichlet_length(oracles.count_transitions(machine, symbols), 0.2)
    assert mixture.code_length(symbols) == pytest.approx(expected, rel=1e-10)


def test_a_trees_jeffreys_component_matches_the_count_based_length():
    machine = oracles.make_tree_machine(2, TREE)
    symbols = oracles.generate_sequence(
        machine, np.array([[0.98, 0.02], [0.5, 0.5], [0.9, 0.1]]), 5000, np.random.default_rng(0)
    )
    counts = oracles.count_transitions(machine, symbols)
    exact = oracles.estimate_jeffreys_length(
        machine, counts, oracles.estimate_log_mean_weight(machine, 0 * counts, 50_000)
    )
    assert abs(oracles.compute_dirichlet_length(counts) - exact) > 0.5
    assert JeffreysMixture(2, tree=TREE, kappa=0).code_length(symbols) == pytest.approx(
        exact, abs=0.1
    )


def test_log_odds_recover_from_thousands_of_nats():
    machine = oracles.make_order_machine(4, 6)
    periodic = np.tile(draw_symbols(4, 3000), 20)
    mixture = JeffreysMixture(4, 6, kappa=0.5, precision=KRICHEVSKY_TROFIMOV)
    log_odds = []
    for symbols in periodic, np.concatenate([periodic, draw_symbols(4, 300_000, 1)]):
        counts = oracles.count_transitions(machine, symbols)
        kt = oracles.compute_dirichlet_length(counts)
        log_odds.append(kt - oracles.compute_dirichlet_length(counts, 0.019))
        expected = oracles.compute_modified_length(kt, counts, 0.019, 0.5)
        assert mixture.code_length(symbols) == pytest.approx(expected, abs=1e-5)
    assert log_odds[0] > 2000 and log_odds[1] < -2000


def test_kappa_n_is_the_papers_for_two_states():
    symbols = oracles.generate_two_state_source(0.3, 0.3, 10**5, 0)
    counts = oracles.count_transitions(TWO_STATES, symbols)
    pure = JeffreysMixture(2, kappa=0).code_length(symbols)
    expected = oracles.compute_modified_length(pure, counts, 0.019, len(symbols) ** -0.16)
    assert JeffreysMixture(2).code_length(symbols) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("period", [[0], [1], [0, 1], [1] * 500 + [0] * 500])
@pytest.mark.parametrize("order", [1, 3, 5, 9])
def test_degenerate_sequences_keep_valid_probabilities(period, order):
    rows = JeffreysMixture(2, order, kappa=0).probabilities(np.resize(period, 20_000))
    assert rows.min() > 0
    assert rows.sum(axis=1) == pytest.approx(1)


def test_inputs_of_every_kind():
    mixture = JeffreysMixture(2)
    kinds = (
        b"\0\1\1",
        bytearray(b"\0\1\1"),
        (0, 1, 1),
        np.array([0, 9, 1, 9, 1])[::2],
        [False, True, True],
    )
    assert len({mixture.code_length(symbols) for symbols in kinds}) == 1
    assert mixture.code_length([]) == 0
    assert mixture.probabilities([]).shape == (0, 2)
    assert JeffreysMixture(1).code_length([0] * 9) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: JeffreysMixture(257), "from 1 to 256"),
        (lambda: JeffreysMixture(2, -1), "at least 0"),
        (lambda: JeffreysMixture(2, 1.5), "must be an integer"),
        (lambda: JeffreysMixture(256, 10**9), "the largest that fits is 3"),
        (lambda: JeffreysMixture(2, alpha=0.5), "alpha"),
        (lambda: JeffreysMixture(2, kappa=float("nan")), "kappa"),
        (lambda: JeffreysMixture(2, precision="high"), "precision"),
        (lambda: JeffreysMixture(2, refresh=-1), "refresh"),
        (lambda: JeffreysMixture(2, 2, tree=TREE), "not both"),
        (lambda: JeffreysMixture(2).code_length([0, 2]), "from 0 to 1, not 2"),
        (lambda: JeffreysMixture(2).code_length([0, -1]), "from 0 to 1, not -1"),
        (lambda: JeffreysMixture(2).code_length([0.5]), "integers"),
        (lambda: JeffreysMixture(2).code_length([[0]]), "flat"),
        (lambda: JeffreysMixture(2, method="exact"), "method must be one of"),
        (lambda: JeffreysMixture(2, 6, method="monte-carlo"), "at most 32 states"),
        (lambda: JeffreysMixture(2, 2, initial_context=[1]), "too short"),
        (lambda: JeffreysMixture(2, initial_context=[2]), "from 0 to 1, not 2"),
        (lambda: JeffreysMixture(2, initial_context="10"), "'zeros', 'unknown' or symbols"),
        (lambda: JeffreysMixture(2).fit([0, 1], [3]), "from 0 to 1, not 3"),
        (lambda: JeffreysMixture(2).sample(-1), "at least 0"),
        (lambda: JeffreysMixture(2).decode_symbols(b"", 1 << 40), "at most"),
        (lambda: JeffreysMixture(2).predict(), "horizon"),
        (lambda: JeffreysMixture(2, horizon=5).update(2), "from 0 to 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
