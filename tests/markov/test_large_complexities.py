import math

import markov_figures as figures
import markov_measures as measures
import markov_oracles as oracles
import numpy as np
import pytest
from scipy.special import gammaln

import jmcode


@pytest.mark.parametrize(("size", "shape", "length", "expected"), figures.EXCESS_LENGTHS)
def test_integration_agrees_with_annealed_importance_sampling(size, shape, length, expected):
    symbols = oracles.generate_dirichlet_source(measures.make_machine(size, shape), 2, length, 0)
    estimate = measures.integrate_excess_length(size, shape, symbols)
    assert estimate.value == pytest.approx(expected, abs=0.6 if isinstance(shape, int) else 6)
    assert estimate.value == pytest.approx(expected, abs=3.5 * estimate.error)


def test_high_orders_of_skewed_symbols_cost_more_than_krichevsky_trofimov():
    symbols = np.random.default_rng(0).choice(4, 2_000_000, p=[0.33, 0.17, 0.17, 0.33])
    # With mu scaled to mean 1, log W(0) is proportional to the number of states.
    machine = oracles.make_order_machine(4, 2)
    prior = oracles.estimate_log_mean_weight(machine, np.zeros(machine.shape), 20_000)
    prior_per_state = prior / 16 + 1.5 * math.log(16)
    for candidate in jmcode.analyze(symbols, max_order=6).candidates[5:7]:
        # With many counts, mu has nearly a Dirichlet posterior, in which W is a closed form.
        counts = oracles.count_transitions(oracles.make_order_machine(4, candidate.order), symbols)
        shapes, state_count = counts.sum(axis=1) + 2, candidate.states
        posterior = (gammaln(shapes + 1.5) - gammaln(shapes) + 1.5 * math.log(state_count)).sum()
        posterior -= gammaln(shapes.sum() + 1.5 * state_count) - gammaln(shapes.sum())
        excess = candidate.stochastic_complexity - candidate.krichevsky_trofimov
        expected = prior_per_state * state_count - posterior
        assert expected > 0
        assert excess == pytest.approx(expected, abs=0.02 * state_count)
        assert candidate.standard_error < 0.02 * state_count


def test_a_dominant_boundary_component_gives_the_exact_length():
    machine = oracles.make_order_machine(40, 1)
    symbols = oracles.generate_dirichlet_source(machine, 0.03, 50_000, 0)
    analysis = jmcode.analyze(symbols, max_order=1)
    mixture = jmcode.JeffreysMixture(
        len(analysis.alphabet), horizon=len(symbols), initial_context="unknown"
    )
    expected = mixture.code_length(analysis.index_states(symbols))
    assert (analysis.winner.order, analysis.winner.method) == (1, "exact")
    assert analysis.winner.stochastic_complexity == pytest.approx(expected, abs=1e-4)


def test_a_chain_that_mixes_too_slowly_gets_the_sequential_pass():
    # Two disjoint alphabets, of which each is used for half of the input.
    symbols = np.random.default_rng(0).integers(17, size=2_000_000, dtype=np.uint8)
    symbols[len(symbols) // 2 :] += 17
    winner = jmcode.analyze(symbols, max_order=1, alpha=0.49).winner
    mixture = jmcode.JeffreysMixture(34, alpha=0.49, initial_context="unknown")
    assert winner.method == "sequential"
    assert winner.stochastic_complexity == pytest.approx(mixture.code_length(symbols), abs=1e-3)
