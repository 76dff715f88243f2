"""Seeded sources, and code lengths by routes that share no code with jmcode.

The benchmarks and the tests both check the mixture against these. Logarithms are natural.
"""

import math
from itertools import pairwise

import numba
import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

LOG_TWO_STATE_CONSTANT = math.log(4 * 0.915965594177219)


def make_order_machine(size, order):
    """Return the table of next states, with the all-zeros context as state 0."""
    return np.arange(size ** (order + 1)).reshape(-1, size) % size**order


def sort_states(contexts):
    """Return `contexts` with the all-zeros context first."""
    return sorted(contexts, key=lambda context: context.strip("0") != "")


def make_tree_machine(size, contexts):
    """Return the table of next states for a tree of digit strings."""
    ordered = sort_states(contexts)
    return np.array(
        [
            [
                next(
                    state for state, end in enumerate(ordered) if f"{context}{symbol}".endswith(end)
                )
                for symbol in range(size)
            ]
            for context in ordered
        ]
    )


@numba.njit
def _simulate_chain(machine, cumulative, draws):
    symbols, state = np.empty(len(draws), np.uint8), 0
    for position, draw in enumerate(draws):
        symbol = 0
        while symbol < machine.shape[1] - 1 and draw >= cumulative[state, symbol]:
            symbol += 1
        symbols[position], state = symbol, machine[state, symbol]
    return symbols


def generate_sequence(machine, transitions, length, rng):
    return _simulate_chain(machine, np.cumsum(transitions, axis=1), rng.random(length))


def generate_dirichlet_source(machine, concentration, length, seed):
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet([concentration] * machine.shape[1], len(machine))
    return generate_sequence(machine, transitions, length, rng)


def generate_two_state_source(a, b, length, seed):
    """Return `length` bits, where `a` is P(0 after 1) and `b` is P(1 after 0)."""
    transitions = np.array([[1 - b, b], [a, 1 - a]])
    return generate_sequence(
        make_order_machine(2, 1), transitions, length, np.random.default_rng(seed)
    )


@numba.njit
def count_transitions(machine, symbols):
    counts, state = np.zeros(machine.shape, np.int64), 0
    for symbol in symbols:
        counts[state, symbol] += 1
        state = machine[state, symbol]
    return counts


def count_sequences(sequences, size, is_state):
    """Return dictionaries of counts after each state, and after each history that has no state."""
    transitions, initial = {}, {}
    for sequence in map(tuple, sequences):
        for position, symbol in enumerate(sequence):
            suffixes = (sequence[start:position] for start in range(position, -1, -1))
            state = next(filter(is_state, suffixes), None)
            rows, key = (initial, sequence[:position]) if state is None else (transitions, state)
            rows.setdefault(key, np.zeros(size, np.int64))[symbol] += 1
    return transitions, initial


def stack_rows(rows, size):
    return np.reshape(list(rows.values()), (-1, size))


def compute_likelihood_length(counts):
    totals = counts.sum(axis=1)
    return xlogy(totals, totals).sum() - xlogy(counts, counts).sum()


def compute_dirichlet_length(counts, alpha=0.5):
    """Return the Dirichlet(`alpha`) code length, which is Krichevsky-Trofimov's by default."""
    size = counts.shape[1]
    rows = gammaln(counts.sum(axis=1) + size * alpha) - gammaln(size * alpha)
    return rows.sum() - (gammaln(counts + alpha) - gammaln(alpha)).sum()


def compute_modified_length(jeffreys, counts, alpha, kappa):
    return -logsumexp([-jeffreys, -compute_dirichlet_length(counts, alpha)], b=[1 - kappa, kappa])


def compute_two_state_length(counts):
    """Return the exact Jeffreys code length, by the trapezoid rule in the logits of a and b."""
    (n00, n01), (n10, n11) = counts
    axes = []
    for change, stay in ((n10 + 1, n11 + 0.5), (n01 + 1, n00 + 0.5)):
        width = math.sqrt(1 / change + 1 / stay)
        logits, step = np.linspace(-45 * width, 45 * width, 601, retstep=True)
        logits += math.log(change / stay)
        log_p, log_q = -np.logaddexp(0, -logits), -np.logaddexp(0, logits)
        axes.append((log_p, change * log_p + stay * log_q + math.log(step)))
    (log_a, mass_a), (log_b, mass_b) = axes
    terms = mass_a[:, None] + mass_b - np.logaddexp(log_a[:, None], log_b)
    return LOG_TWO_STATE_CONSTANT - logsumexp(terms)


def make_state_matrix(machine, transitions):
    """Return P for one chain or a stack of them."""
    matrix = np.zeros((*transitions.shape[:-1], len(machine)))
    for symbol in range(machine.shape[1]):
        matrix[..., np.arange(len(machine)), machine[:, symbol]] += transitions[..., symbol]
    return matrix


def solve_stationary(machine, transitions):
    system = np.eye(len(machine)) - make_state_matrix(machine, transitions) + 1
    return np.linalg.solve(np.swapaxes(system, -1, -2), np.ones(len(machine)))


def solve_gradient(machine, transitions):
    """Return the correction of Theorem 2, by dense solves."""
    states, size = machine.shape
    mu = solve_stationary(machine, transitions)
    system = np.eye(states) - make_state_matrix(machine, transitions) + mu
    following = np.linalg.solve(system, 1 / mu - states)[machine]
    mean = (transitions * following).sum(axis=1, keepdims=True)
    return (size - 1) / 2 * mu[:, None] * transitions * (following - mean)


def differentiate_numerically(machine, transitions, step=1e-5):
    """Return the derivative of (d/2) sum log mu in the natural parameters."""
    result = np.empty(machine.shape)
    for cell in np.ndindex(machine.shape):
        moved = np.stack([transitions, transitions])
        moved[:, *cell] *= np.exp([step, -step])
        up, down = np.log(solve_stationary(machine, moved / moved.sum(axis=2, keepdims=True))).sum(
            axis=1
        )
        result[cell] = (machine.shape[1] - 1) / 2 * (up - down) / (2 * step)
    return result


def estimate_log_mean_weight(machine, counts, draws, seed=0):
    """Return log W: the mean of prod mu^(d/2) under the Krichevsky-Trofimov posterior."""
    rng, logs = np.random.default_rng(seed), []
    for _ in range(draws // 1000):
        variates = rng.standard_gamma(counts + 0.5, (1000, *counts.shape))
        mu = solve_stationary(machine, variates / variates.sum(axis=2, keepdims=True))
        logs.append((machine.shape[1] - 1) / 2 * np.log(np.maximum(mu, 1e-300)).sum(axis=1))
    return logsumexp(logs) - math.log(np.size(logs))


def estimate_jeffreys_length(machine, counts, log_prior_weight, draws=10_000):
    """Return the Jeffreys code length as m_KT W(counts) / W(0)."""
    return (
        compute_dirichlet_length(counts)
        - estimate_log_mean_weight(machine, counts, draws)
        + log_prior_weight
    )


def anneal_log_mean_weight(machine, counts, temperature_count, chain_count=16):
    """Return log W by annealed importance sampling, with exact Metropolis moves and dense solves.

    At each temperature, a move redraws random rows from the Krichevsky-Trofimov posterior.
    """
    rng, shapes = np.random.default_rng(0), counts + 0.5

    def draw_transitions():
        variates = rng.standard_gamma(shapes, (chain_count, *shapes.shape))
        return variates / variates.sum(axis=2, keepdims=True)

    def compute_log_weights(transitions):
        mu = np.maximum(solve_stationary(machine, transitions), 1e-300)
        return (machine.shape[1] - 1) / 2 * np.log(mu).sum(axis=1)

    transitions, totals = draw_transitions(), 0
    log_weights = compute_log_weights(transitions)
    for previous, current in pairwise(np.linspace(0, 1, temperature_count + 1) ** 3):
        totals += (current - previous) * log_weights
        fraction = rng.choice([1, 4, 16]) / len(machine)
        is_replaced = rng.random((chain_count, len(machine), 1)) < fraction
        proposed = np.where(is_replaced, draw_transitions(), transitions)
        proposed_weights = compute_log_weights(proposed)
        accepted = current * (log_weights - proposed_weights) < rng.exponential(size=chain_count)
        transitions[accepted], log_weights[accepted] = (
            proposed[accepted],
            proposed_weights[accepted],
        )
    return logsumexp(totals) - math.log(chain_count)
