"""The papers' own update after every symbol, as a baseline for speed and accuracy.

It keeps Z, the inverse of I - P + 1/L. A symbol changes one row of P, so Sherman and Morrison's
formula updates Z in O(L^2). The stationary distribution is the mean of Z's rows.
"""

import math

import numba
import numpy as np


@numba.njit(fastmath=True)
def compute_formula_length(machine, symbols, multiplicative):
    """Return the code length of Theorem 2's formula at the Krichevsky-Trofimov estimate."""
    states, size = machine.shape
    counts = np.full(machine.shape, 0.5)
    system = np.eye(states) + 1 / states
    for state in range(states):
        for following in machine[state]:
            system[state, following] -= 1 / size
    inverse = np.ascontiguousarray(np.linalg.inv(system))
    stationary = inverse.sum(axis=0) / states
    state, nats = 0, 0.0
    for symbol in symbols:
        row = counts[state]
        estimate = row / row.sum()
        potential = inverse[machine[state]] @ (1 / stationary - states)
        offsets = (size - 1) / 2 * stationary[state] * estimate * (potential - estimate @ potential)
        if multiplicative:
            fractions = row * np.exp(np.clip(offsets / row, -50, 50))
        else:
            fractions = np.maximum(row + offsets, row / 4)
        nats -= math.log(fractions[symbol] / fractions.sum())
        row[symbol] += 1
        _change_row(inverse, stationary, state, machine[state], row / row.sum() - estimate)
        state = machine[state, symbol]
    return nats


@numba.njit(fastmath=True)
def _change_row(inverse, stationary, state, columns, change):
    moved = change @ inverse[columns]
    moved /= 1 - moved[state]
    stationary += stationary[state] * moved
    for row in inverse:
        factor = row[state]
        for column in range(len(row)):
            row[column] += factor * moved[column]
