"""Langevin sampling on a path from a Dirichlet distribution to the Jeffreys posterior.

A row of `eta` is a normalized row of Gamma variates. At inverse temperature b, the logarithms y of
the variates have the density

    prod exp(shape y - exp(y)) * prod eta^((1 - b) extra_shape) * prod mu^(b d/2)

The gradient of the last factor's logarithm is b times the g of Theorem 2. The integrator is BAOAB,
with one mass for each cell. Only reports use this, so it is not part of the format.
"""

from jmcode.kernels.common.interface import CANCELLED, Float64s, Int32s, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import report_progress
from jmcode.kernels.common.vectors import store_vector
from jmcode.kernels.markov.lanes import (
    compute_exp,
    compute_log,
    compute_square_roots,
    draw_uniforms,
    invert_lanes,
    load_reals,
    splat_real,
    sum_lanes,
)
from jmcode.kernels.markov.layout import LANES
from jmcode.kernels.markov.sweeps import iterate_gradient
from jmcode.kernels.markov.tables import Chain, Sampler

_STEP_SIZE = 0.5
# A step keeps this fraction of the momentum. The noise, a difference of two uniform variates,
# restores its variance to 1.
_MOMENTUM_DECAY = 0.7
_NOISE_SCALE = (6 * (1 - _MOMENTUM_DECAY**2)) ** 0.5
# The mean square of a force is the mean curvature, so a moving average of it adds to the mass.
_CURVATURE_RATE = 1 / 64


@jit_function
def sample_log_weights(
    sampler: Sampler,
    chain: Chain,
    successors: Int32s,
    sweeps: int,
    inverse_temperatures: Float64s,
    log_weights: Float64s,
    progress: Progress,
) -> int:
    """Take a step at each of `inverse_temperatures`, and return 0 or CANCELLED.

    `log_weights` gets the derivative of the log density in b at each step.
    """
    size = len(successors) // len(chain.stationary)
    for step in range(len(inverse_temperatures)):
        if report_progress(progress, step, len(inverse_temperatures)):
            return CANCELLED
        _normalize_rows(sampler.variates, chain.transitions, size)
        iterate_gradient(chain, successors, size, sweeps, sampler.gradient)
        log_weights[step] = (
            _sum_logs(sampler.stationary) * ((size - 1) / 2)
            - _sum_logs(sampler.transitions) * sampler.extra_shape
        )
        _advance_cells(sampler, size, inverse_temperatures[step], 2 * step * len(sampler.shapes))
    return 0


@jit_inline
def _normalize_rows(variates: Float64s, transitions: Float64s, size: int) -> None:
    for first in range(0, len(transitions), size):
        total = 0.0
        for cell in range(first, first + size):
            total += variates[cell]
        inverse = 1.0 / total
        for cell in range(first, first + size):
            transitions[cell] = variates[cell] * inverse


@jit_inline
def _sum_logs(values: Float64s) -> float:
    total = splat_real(0.0)
    for first in range(0, len(values), LANES):
        total += compute_log(load_reals(values, first))
    result: float = sum_lanes(total)
    return result


@jit_inline
def _advance_cells(
    sampler: Sampler, size: int, inverse_temperature: float, random_position: int
) -> None:
    extra_shape = (1 - inverse_temperature) * sampler.extra_shape
    for first in range(0, len(sampler.shapes), LANES):
        shapes, variates = load_reals(sampler.shapes, first), load_reals(sampler.variates, first)
        force = load_reals(sampler.gradient, first) * inverse_temperature
        force += load_reals(sampler.transitions, first) * (-size * extra_shape) + extra_shape
        curvature = load_reals(sampler.curvatures, first)
        curvature += (force * force - curvature) * _CURVATURE_RATE
        step_size = invert_lanes(compute_square_roots(shapes + curvature + 0.5)) * _STEP_SIZE
        momentum = load_reals(sampler.momenta, first) + (shapes - variates + force) * step_size
        position = random_position + 2 * first
        noise = draw_uniforms(position) - draw_uniforms(position + LANES)
        renewed = momentum * _MOMENTUM_DECAY + noise * _NOISE_SCALE
        variates *= compute_exp((momentum + renewed) * step_size * 0.5)
        store_vector(sampler.variates, first, variates)
        store_vector(sampler.momenta, first, renewed)
        store_vector(sampler.curvatures, first, curvature)
