"""Quick versions of bench/markov_accuracy.py."""

import markov_figures as figures
import markov_measures as measures
import markov_oracles as oracles
import numpy as np
import pytest
from markov_measures import (
    DEFAULT,
    FORMULA_ONLY,
    KRICHEVSKY_TROFIMOV,
    TWO_STATES,
    measure_pure_length,
)
from scipy import stats

import jmcode
from jmcode.codecs.markov import integrals
from jmcode.codecs.markov.contexts import ContextSet


@pytest.mark.parametrize(("counts", "exact"), figures.TWO_STATE_LENGTHS)
def test_exact_two_state_lengths(counts, exact):
    assert oracles.compute_two_state_length(np.reshape(counts, (2, 2))) == pytest.approx(
        exact, abs=2e-6
    )
    lower, upper = integrals.compute_two_state_bounds(*counts)
    assert lower - 1e-6 <= exact <= upper + 1e-6
    integral = integrals.estimate_log_integral(
        ContextSet(2, 1), {0: counts[:2], 1: counts[2:]}, 1 << 20
    )
    actual = integrals.LOG_TWO_STATE_CONSTANT - integral.value
    assert actual == pytest.approx(exact, abs=5 * integral.error + 1e-5)


@pytest.mark.parametrize("row", range(0, len(figures.TABLES_2013), 2))
def test_tables_at_the_default_precision(row):
    symbols = oracles.generate_two_state_source(*figures.TABLES_2013[row][:2], 10**6, row)
    computed, exact = measures.measure_two_state_lengths(symbols, "default")
    assert computed == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.3), (0.001, 0.001)])
def test_tables_at_the_reference_precision(a, b):
    symbols = oracles.generate_two_state_source(a, b, 10**4, 1)
    exact = oracles.compute_two_state_length(oracles.count_transitions(TWO_STATES, symbols))
    assert measure_pure_length(2, 1, symbols, "reference") == pytest.approx(exact, abs=0.02)


def test_every_short_sequence():
    computed, exact, _, _ = measures.measure_all_sequences(6, "reference")
    assert computed == pytest.approx(exact, abs=0.02)
    assert np.exp(-computed).sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(("size", "order", "max_error"), [(2, 2, 0.15), (4, 1, 0.15), (4, 2, 0.4)])
def test_error_falls_as_draws_increase(size, order, max_error):
    sources = measures.generate_scored_sources(size, order, 5000, 6, 20_000)
    few = DEFAULT._replace(draws=32, min_draws=8)
    errors = [
        measures.measure_mean_error(size, order, sources, schedule) for schedule in (few, DEFAULT)
    ]
    assert errors[1] < min(errors[0], max_error)


def test_the_formula_beats_krichevsky_trofimov_at_32_states():
    sources = measures.generate_scored_sources(2, 5, 20_000, 6, 20_000)
    formula, kt = (
        measures.measure_mean_error(2, 5, sources, schedule)
        for schedule in (FORMULA_ONLY, KRICHEVSKY_TROFIMOV)
    )
    assert formula < kt / 2


@pytest.mark.parametrize(("size", "order", "gain"), [(4, 4, 58), (2, 10, 150)])
def test_large_models(size, order, gain):
    machine = oracles.make_order_machine(size, order)
    symbols = oracles.generate_dirichlet_source(machine, 8, 10**6, 0)
    kt = oracles.compute_dirichlet_length(oracles.count_transitions(machine, symbols))
    assert kt - measure_pure_length(size, order, symbols) == pytest.approx(gain, rel=0.07)
    for checkpoint in 10**4, 10**6:
        errors, _ = measures.measure_offset_errors(size, order, symbols[:checkpoint])
        assert errors.std() < 0.02
        assert abs(errors).max() < 0.1


def test_frequent_refreshes_are_stable_in_a_deep_model():
    machine = oracles.make_order_machine(2, 10)
    symbols = oracles.generate_dirichlet_source(machine, 8, 3000, 0)
    kt = oracles.compute_dirichlet_length(oracles.count_transitions(machine, symbols))
    assert measure_pure_length(2, 10, symbols, refresh=0) < min(
        measure_pure_length(2, 10, symbols), kt - 50
    )


@pytest.mark.parametrize(("size", "order"), [(2, 1), (2, 3), (3, 2), (5, 1)])
@pytest.mark.parametrize(
    "solver", [{}, {"max_direct_states": 1, "sweeps": 500}], ids=["GTH", "sweeps"]
)
def test_the_correction_equals_finite_differences(size, order, solver):
    machine = oracles.make_order_machine(size, order)
    symbols = oracles.generate_dirichlet_source(machine, 2, 300, 0)
    chain, actual = measures.get_last_gradient(
        size, order, symbols, FORMULA_ONLY._replace(**solver)
    )
    assert actual == pytest.approx(oracles.differentiate_numerically(machine, chain), abs=1e-7)


@pytest.mark.parametrize(("a", "b"), [(0.2, 0.6), (1e-5, 3e-5), (0.99999, 0.9999)])
def test_the_correction_is_equation_12_even_on_sticky_and_periodic_chains(a, b):
    symbols = oracles.generate_two_state_source(a, b, 10**6, 0)
    chain, actual = measures.get_last_gradient(2, 1, symbols, FORMULA_ONLY)
    assert (actual[0, 1], actual[1, 0]) == pytest.approx(
        measures.evaluate_equation_12(chain), abs=1e-10
    )


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.9), (0.001, 0.5), (0.001, 0.001)])
def test_the_schedule_is_close_to_a_refresh_after_every_symbol(a, b):
    symbols = oracles.generate_two_state_source(a, b, 10**4, 0)
    every = measure_pure_length(2, 1, symbols, refresh=0)
    assert 0 < abs(measure_pure_length(2, 1, symbols) - every) < 0.1


@pytest.mark.parametrize("zeros", [0, 1, 7, 10**6])
def test_the_variates_have_the_gamma_distribution(zeros):
    schedule = DEFAULT._replace(draws=1 << 16)
    workspace = measures.run_engine(
        3, 1, np.zeros(zeros, np.uint8), schedule._replace(sampling_budget=1 << 40, growth=0.1)
    ).tables.workspace
    assert workspace.shapes[0] == pytest.approx(zeros + 0.5, rel=0.3)
    assert (
        stats.kstest(workspace.variates[:20_000], stats.gamma(workspace.shapes[0]).cdf).pvalue
        > 0.001
    )


@pytest.mark.parametrize(("model", "expected"), figures.LOG_CONSTANTS)
def test_log_jeffreys_constant(model, expected):
    assert jmcode.log_jeffreys_constant(**model) == pytest.approx(expected, abs=0.01)


def test_log_jeffreys_constant_is_exact_or_refused_at_the_extremes():
    assert jmcode.log_jeffreys_constant(2, 0) == pytest.approx(np.log(np.pi))
    with pytest.raises(ValueError, match="no reliable estimate for 256 states"):
        jmcode.log_jeffreys_constant(4, 4)


@pytest.mark.parametrize(("a", "b", "_", "published"), figures.TABLE_2001[::3])
def test_krichevsky_trofimov_regret_of_2001(a, b, _, published):
    sequences = [oracles.generate_two_state_source(a, b, 10**4, seed) for seed in range(30)]
    regrets = [
        measures.compute_regret(
            measure_pure_length(2, 1, bits, KRICHEVSKY_TROFIMOV),
            oracles.count_transitions(TWO_STATES, bits),
        )
        for bits in sequences
    ]
    assert np.mean(regrets) == pytest.approx(published, abs=0.02)
