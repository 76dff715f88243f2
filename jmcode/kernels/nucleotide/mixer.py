"""Mixes the models' log-probabilities into one distribution, and learns the weights online.

    p(base) is proportional to 2 ** sum(weight[i] * input[i][base])

Each input has a weight for every confidence level of the match models and every variant. A context
model's variant is its count level; otherwise it is the match models' last two hits or misses.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import Float32s, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    load_vector,
    max_lanes,
    min_lanes,
    reinterpret_lanes,
    store_vector,
)
from jmcode.kernels.nucleotide.arithmetic import (
    EXPONENT_BIAS,
    LOG2_SCALE,
    MANTISSA_BITS,
    FloatX4,
    IntX4,
    approximate_exp2,
    sum_lanes,
)
from jmcode.kernels.nucleotide.context_models import LEVEL_COUNT
from jmcode.kernels.nucleotide.layout import MAX_INPUTS

# The match models' total score is below 2^5. Scores below 2^-19 share one level.
_CONFIDENCE_LEVELS = 24
_MIN_EXPONENT = EXPONENT_BIAS + 5 - _CONFIDENCE_LEVELS
_WEIGHTS_PER_INPUT = _CONFIDENCE_LEVELS * LEVEL_COUNT
# Keeps every product in the update well above the subnormals.
_MAX_LOGIT = 30 * LOG2_SCALE

create_weights = define_local_span(Float32s, MAX_INPUTS * _WEIGHTS_PER_INPUT)
create_inputs = define_local_span(Float32s, 4 * MAX_INPUTS)
create_weight_indices = define_local_span(Int64s, MAX_INPUTS)


class Mixer(NamedTuple):
    weights: Float32s
    # For the current base: each input, and the index of its weight.
    inputs: Float32s
    weight_indices: Int64s


@jit_function
def initialize_weights(weights: Float32s, index: int, weight: float) -> None:
    for weight_index in range(_WEIGHTS_PER_INPUT):
        weights[index * _WEIGHTS_PER_INPUT + weight_index] = weight


@jit_inline
def quantize_confidence(scores: Lanes) -> int:
    exponent = reinterpret_lanes(IntX4, sum_lanes(scores))[0] >> MANTISSA_BITS
    return max(exponent - _MIN_EXPONENT, 0)


@jit_inline
def apply_weight(
    mixer: Mixer, index: int, log_probabilities: Lanes, confidence: int, variant: int
) -> Lanes:
    weight_index = index * _WEIGHTS_PER_INPUT + confidence * LEVEL_COUNT + variant
    mixer.weight_indices[index] = weight_index
    store_vector(mixer.inputs, 4 * index, log_probabilities)
    return log_probabilities * mixer.weights[weight_index]


@jit_inline
def compute_mixture(logits: Lanes) -> Lanes:
    """Return the unnormalised probability of each base."""
    return approximate_exp2(FloatX4, IntX4, min_lanes(max_lanes(logits, -_MAX_LOGIT), _MAX_LOGIT))


@jit_inline
def update_weight(mixer: Mixer, index: int, errors: Lanes) -> None:
    """Take a gradient descent step on the code length. `errors` include the learning rate."""
    mixer.weights[mixer.weight_indices[index]] += sum_lanes(
        errors * load_vector(FloatX4, mixer.inputs, 4 * index)
    )[0]
