"""Codon-phase models: hidden Markov models that learn the reading frame without supervision.

A model has 16 states, each with its own order-k emission probabilities. Twelve states form four
cycles of three, which converge to classes of gene on either strand; the other four are
self-loops. Every state has a small probability of switching to any state. The prediction is the
mixture of emissions under the state posterior, and each state is updated with its posterior weight.
"""

from jmcode.kernels.common.interface import Float32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import hash_word, shift_right
from jmcode.kernels.common.vectors import (
    Lanes,
    define_shuffle,
    load_vector,
    min_lanes,
    store_vector,
)
from jmcode.kernels.nucleotide.arithmetic import FloatX16, sum_four_vectors
from jmcode.kernels.nucleotide.context_models import get_slot_index
from jmcode.kernels.nucleotide.layout import LANE_COUNT, PHASE_SLOT_SIZE, PhaseModels

_CYCLIC_STATE_COUNT = 12
# A slot's rows are the four bases' probabilities, and then the observation counts.
_COUNT_ROW = 4
_PRIOR_COUNT = 4
# Breaks symmetry: states with equal initial probabilities would stay equal.
_INITIAL_PERTURBATION = 1 / 4096
# The update target for the other three bases, so that no probability decays to a subnormal.
_MIN_PROBABILITY = 2.0**-20

_advance_cycles = define_shuffle(
    [state - state % 3 + (state + 1) % 3 for state in range(_CYCLIC_STATE_COUNT)]
    + [*range(_CYCLIC_STATE_COUNT, LANE_COUNT)]
)


@jit_function
def initialize_models(models: PhaseModels, posteriors: Float32s) -> None:
    first = models.table[:PHASE_SLOT_SIZE]
    for index in range(len(first)):
        hashed = hash_word(index + 1)
        perturbation = hash_word(hashed ^ shift_right(hashed, 29)) >> 56
        first[index] = (
            1 / 4 + perturbation * _INITIAL_PERTURBATION
            if index < _COUNT_ROW * LANE_COUNT
            else _PRIOR_COUNT
        )
    for index in range(PHASE_SLOT_SIZE, len(models.table)):
        models.table[index] = models.table[index - PHASE_SLOT_SIZE]
    for index in range(len(posteriors)):
        posteriors[index] = 1 / LANE_COUNT


@jit_inline
def predict_base(
    models: PhaseModels, model_index: int, posteriors: Float32s, recent_bases: int
) -> Lanes:
    """Return the probability of each base."""
    slot, posterior = (
        _get_slot(models, model_index, recent_bases),
        _load_row(posteriors, model_index),
    )
    return sum_four_vectors(
        posterior * _load_row(slot, 0),
        posterior * _load_row(slot, 1),
        posterior * _load_row(slot, 2),
        posterior * _load_row(slot, 3),
    )


@jit_inline
def update_model(
    models: PhaseModels,
    model_index: int,
    posteriors: Float32s,
    recent_bases: int,
    base: int,
    reciprocal: float,
) -> None:
    """Update the posterior and emissions. `reciprocal` is 1 / the model's probability of `base`."""
    slot, switch_probability = (
        _get_slot(models, model_index, recent_bases),
        models.switch_probabilities[model_index],
    )
    emission = _load_row(slot, base)
    posterior = _load_row(posteriors, model_index) * emission * reciprocal
    advanced = _advance_cycles(posterior, posterior)
    store_vector(
        posteriors,
        LANE_COUNT * model_index,
        advanced * (1 - switch_probability) + switch_probability / LANE_COUNT,
    )

    counts = min_lanes(_load_row(slot, _COUNT_ROW) + posterior, models.count_limits[model_index])
    rate = posterior / counts
    store_vector(slot, LANE_COUNT * _COUNT_ROW, counts)
    for row in range(4):
        store_vector(
            slot,
            LANE_COUNT * row,
            _load_row(slot, row) - (_load_row(slot, row) - _MIN_PROBABILITY) * rate,
        )
    store_vector(slot, LANE_COUNT * base, emission - (emission - 1) * rate)


@jit_inline
def _get_slot(models: PhaseModels, model_index: int, recent_bases: int) -> Float32s:
    return models.table[
        PHASE_SLOT_SIZE * get_slot_index(models.slot_offsets, model_index, recent_bases) :
    ]


@jit_inline
def _load_row(rows: Float32s, index: int) -> Lanes:
    return load_vector(FloatX16, rows, LANE_COUNT * index)
