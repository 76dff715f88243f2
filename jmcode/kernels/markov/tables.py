"""The state of the symbol loops. Model search does not import it, which shortens start-up."""

from typing import NamedTuple

from jmcode.kernels.common.interface import (
    Bytes,
    Float32s,
    Float64s,
    Int32s,
    Record,
    UInt32s,
)


class StateMachine(NamedTuple):
    """A fixed order or an FSMX tree. Rows are assigned to contexts in order of first visit."""

    alphabet_size: int
    context_count: int  # A to the power of the depth.
    is_internal: Bytes  # For a tree, whether each node above the last level has children.
    row_numbers: Int32s  # For each context, its row, or 0. Context 0 has row 0.
    contexts: Int32s  # For each row, its context.


class Cursor(Record):
    """The state of a pass, which persists between calls of a symbol loop."""

    alpha: float
    # The posterior odds of the Jeffreys component are jeffreys / boundary, times
    # 2 ^ (WEIGHT_STEP_BITS * odds_steps).
    jeffreys_weight: float
    boundary_weight: float
    odds_steps: int
    # The smaller of the two weights is kept within these.
    min_weight: float
    max_weight: float
    # The probability of the measured symbols, multiplied by 2 ^ PROBABILITY_STEP_BITS per step.
    probability: float
    probability_steps: int
    row: int
    row_count: int
    entry_count: int
    # Since the last refresh: the summed relative growth of the counts, and the symbols that remain
    # of the refresh interval.
    growth: float
    refresh_countdown: int
    sampling_work: int
    random_position: int
    renewed_cell: int
    # The last Monte Carlo weights add up to exp(weight_scale) * weight_sum.
    weight_scale: float
    weight_sum: float
    weight_square_sum: float


class DenseTable(NamedTuple):
    """Every state's row. Item x of `counts` and `priors` is a sum over the symbols below x."""

    width: int
    counts: Int32s
    priors: Float32s  # Each symbol's is 1/2 plus its offset.
    successors: Int32s  # By cell: row * A + symbol.


class SparseTable(NamedTuple):
    """Only the pairs of state and symbol that have occurred."""

    rows: UInt32s
    entries: UInt32s


class Chain(NamedTuple):
    """Transition probabilities by cell, and the solutions of their two linear systems by state."""

    transitions: Float64s
    stationary: Float64s
    potential: Float64s
    scratch: Float64s


class Workspace(NamedTuple):
    """The state that persists between refreshes, indexed by cell."""

    depth: int
    counts: Float64s
    offsets: Float64s
    gradient: Float64s
    chain: Chain
    shapes: Float64s  # Of the Gamma variates kept in `variates`.
    variates: Float64s
    sums: Float64s


class Sampler(NamedTuple):
    """The state of `annealing`, by cell. Each span is padded with ones to a multiple of LANES."""

    extra_shape: float
    shapes: Float64s
    variates: Float64s
    momenta: Float64s
    curvatures: Float64s
    gradient: Float64s
    # These two share their memory with the `Chain`.
    transitions: Float64s
    stationary: Float64s
