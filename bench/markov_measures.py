"""Measurements of the mixture against the oracles, for the tests and the benchmarks."""

import itertools
import math
from functools import cache

import markov_oracles as oracles
import numpy as np

import jmcode
from jmcode import JeffreysMixture
from jmcode.analysis.annealing import estimate_excess_length
from jmcode.analysis.model_counts import count_models
from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.counts import SymbolSequence, count_contexts
from jmcode.codecs.markov.engine import Engine
from jmcode.codecs.markov.model import SCHEDULES, Model
from jmcode.codecs.markov.tree_syntax import parse_tree
from jmcode.kernels.markov.layout import MEASURE

DEFAULT, REFERENCE = SCHEDULES["default"], SCHEDULES["reference"]
FORMULA_ONLY = SCHEDULES["formula"]
KRICHEVSKY_TROFIMOV = DEFAULT._replace(max_corrected_cells=0)
TWO_STATES = oracles.make_order_machine(2, 1)
ALPHA = 0.019

MIN_SPLIT_GAIN = 40
PLANTED_ORDERS = [(2, 0), (2, 1), (2, 2), (2, 4), (3, 1), (3, 2), (4, 1), (4, 3)]
PLANTED_TREES = [
    (2, ["1", "10", "00"]),
    (2, ["0", "01", "011", "111"]),
    (2, ["1", "10", "100", "1000", "10000", "00000"]),
    (2, ["11", "01", "10", "100", "000"]),
    (3, ["1", "2", "00", "10", "20"]),
    (4, ["0", "1", "3", "02", "12", "22", "32"]),
]


def measure_pure_length(size, order, symbols, precision="default", **options):
    return JeffreysMixture(size, order, kappa=0, precision=precision, **options).code_length(
        symbols
    )


def compute_regret(nats, counts):
    """Return the regret as the papers tabulate it for two states."""
    return nats - oracles.compute_likelihood_length(counts) - math.log(counts.sum() / (2 * math.pi))


def measure_two_state_lengths(symbols, precision):
    """Return computed and exact code lengths, each of the pure and of the modified mixture."""
    counts = oracles.count_transitions(TWO_STATES, symbols)
    kappa = len(symbols) ** -0.16
    exact = oracles.compute_two_state_length(counts)
    modified = JeffreysMixture(2, alpha=ALPHA, kappa=kappa, precision=precision)
    return (
        np.array([measure_pure_length(2, 1, symbols, precision), modified.code_length(symbols)]),
        np.array([exact, oracles.compute_modified_length(exact, counts, ALPHA, kappa)]),
    )


@cache
def generate_scored_sources(size, order, length, count, prior_draws):
    """Return sequences from Dirichlet(1) sources, each with its count-based code length."""
    machine = oracles.make_order_machine(size, order)
    prior = oracles.estimate_log_mean_weight(machine, np.zeros(machine.shape), prior_draws)
    sequences = [
        oracles.generate_dirichlet_source(machine, 1, length, seed) for seed in range(count)
    ]
    return [
        (
            symbols,
            oracles.estimate_jeffreys_length(
                machine, oracles.count_transitions(machine, symbols), prior, 2000
            ),
        )
        for symbols in sequences
    ]


def measure_mean_error(size, order, sources, precision):
    errors = [
        measure_pure_length(size, order, symbols, precision) - exact for symbols, exact in sources
    ]
    return np.abs(errors).mean()


def make_machine(size, shape):
    """Return the state machine of `shape`, an order or a tree."""
    is_order = isinstance(shape, int)
    return (oracles.make_order_machine if is_order else oracles.make_tree_machine)(size, shape)


def anneal_excess_length(size, shape, symbols):
    """Return the oracle's Jeffreys code length less Krichevsky-Trofimov's."""
    machine = make_machine(size, shape)
    counts = oracles.count_transitions(machine, symbols)
    prior_steps, posterior_steps = (1500, 300) if isinstance(shape, int) else (12_000, 6000)
    prior = oracles.anneal_log_mean_weight(machine, np.zeros_like(counts), prior_steps)
    return prior - oracles.anneal_log_mean_weight(machine, counts, posterior_steps)


def integrate_excess_length(size, shape, symbols):
    """Return the estimate of the same difference that `analyze` makes for a winner."""
    contexts = ContextSet(size, shape) if isinstance(shape, int) else parse_tree(shape, size)
    sequence = SymbolSequence(symbols.data, bytes(range(size)), ends=np.array([len(symbols)]))
    (counts,) = count_models(count_contexts(sequence, contexts.depth), [contexts])
    return estimate_excess_length(contexts, counts.transitions, 1 << 25)


def run_engine(size, order, symbols, schedule=DEFAULT):
    engine = Engine(Model(ContextSet(size, order), ALPHA, 0.0, schedule), 1 << 29, 0)
    engine.code_symbols(
        MEASURE, SymbolSequence(memoryview(symbols), bytes(range(size))).get_symbols()
    )
    return engine


def measure_offset_errors(size, order, symbols):
    """Return the offsets' errors after `symbols`, and their values from a dense solve."""
    machine = oracles.make_order_machine(size, order)
    table = run_engine(size, order, symbols).tables.table
    priors = np.diff(np.reshape(table.priors, (-1, table.width))[:, : size + 1].astype(float))
    fractions = oracles.count_transitions(machine, symbols) + priors
    solved = oracles.solve_gradient(machine, fractions / fractions.sum(axis=1, keepdims=True))
    return priors - 0.5 - solved, solved


def get_last_gradient(size, order, symbols, schedule):
    """Return the chain at which the kernels last evaluated the correction, and its value."""
    workspace = run_engine(size, order, symbols, schedule).tables.workspace
    shape = (size**order, size, -1)
    return np.reshape(workspace.chain.transitions, shape)[..., 0], np.reshape(
        workspace.gradient, shape
    )[..., 0]


def evaluate_equation_12(transitions):
    """Return the offset of a change of state, from state 0 and from state 1."""
    b, a = transitions[0, 1], transitions[1, 0]
    return (1 - b) * (0.5 - b / (a + b)), (1 - a) * (0.5 - a / (a + b))


def measure_all_sequences(length, precision):
    """Return the computed, exact, KT and maximum-likelihood lengths of each binary sequence."""
    exact = cache(lambda *counts: oracles.compute_two_state_length(np.reshape(counts, (2, 2))))
    rows = []
    for bits in itertools.product((0, 1), repeat=length):
        symbols = np.array(bits, np.uint8)
        counts = oracles.count_transitions(TWO_STATES, symbols)
        closed = oracles.compute_dirichlet_length(counts), oracles.compute_likelihood_length(counts)
        rows.append((measure_pure_length(2, 1, symbols, precision), exact(*counts.flat), *closed))
    return np.array(rows).T


def _generate_identifiable_source(size, contexts, length, seed):
    """Draw sources until every split gains MIN_SPLIT_GAIN nats in expectation."""
    rng, machine = np.random.default_rng(seed), oracles.make_tree_machine(size, contexts)
    families = {}
    for state, context in enumerate(oracles.sort_states(contexts)):
        families.setdefault(context[1:], []).append(state)
    while True:
        transitions = rng.dirichlet([2] * size, len(machine))
        expected = length * oracles.solve_stationary(machine, transitions)[:, None] * transitions
        losses = [
            oracles.compute_likelihood_length(expected[leaves].sum(axis=0, keepdims=True))
            - oracles.compute_likelihood_length(expected[leaves])
            for leaves in families.values()
            if len(leaves) == size
        ]
        if min(losses, default=MIN_SPLIT_GAIN) >= MIN_SPLIT_GAIN:
            return oracles.generate_sequence(machine, transitions, length, rng)


def is_model_recovered(size, contexts, length, seed):
    analysis = jmcode.analyze(
        _generate_identifiable_source(size, contexts, length, seed), max_contexts=None
    )
    return {"".join(context.symbols) for context in analysis.contexts} == set(contexts)


def is_order_recovered(seed, length):
    size, order = PLANTED_ORDERS[seed % len(PLANTED_ORDERS)]
    contexts = ["".join(word) for word in itertools.product("0123"[:size], repeat=order)]
    return is_model_recovered(size, contexts, length, seed)


def is_tree_recovered(seed, length):
    return is_model_recovered(*PLANTED_TREES[seed % len(PLANTED_TREES)], length, seed)


def select_iid_order(seed, max_length):
    """Return the order selected for i.i.d. input over 2 to 20 symbols, skewed if `seed` is odd."""
    rng = np.random.default_rng(seed)
    size, length = round(2 * 10 ** rng.random()), round(50 * (max_length / 50) ** rng.random())
    probabilities = rng.dirichlet([0.7] * size) if seed % 2 else None
    return jmcode.analyze(rng.choice(size, length, p=probabilities)).winner.order
