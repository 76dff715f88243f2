"""Structures and constants that the numeric kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Float32s, Float64s, Int64s, UInt16s

# How elements map to the integers that the predictive model codes.
INTEGER, ORDERED_FLOAT, SCALED_FLOAT = range(3)
# Each chunk of 2^CHUNK_BITS scaled floats selects its own step.
CHUNK_BITS = 10
MAX_STEP_EXPONENT = 200

SYMBOL_COUNT = 16
# Kernels store whole words, so outputs are this many bytes longer than their contents.
PADDING = 8

GROUP_SIZE = 4
MAX_GROUP_COUNT = 8
STATE_NEIGHBOUR_COUNT = 5
SUCCESSOR_COUNT = 8
MAX_REPEAT_COUNT = SYMBOL_COUNT - SUCCESSOR_COUNT - 2

# The first distribution of each kind, in the predictive model's table.
RESIDUAL_CONTEXTS = 0
ADJUSTMENT_CONTEXTS = RESIDUAL_CONTEXTS + 512
ESCAPE_CONTEXTS = ADJUSTMENT_CONTEXTS + 64
STEP_CONTEXTS = ESCAPE_CONTEXTS + 16
REPEAT_CONTEXTS = STEP_CONTEXTS + 17
DISTRIBUTION_COUNT = REPEAT_CONTEXTS + (1 << 2 * STATE_NEIGHBOUR_COUNT)

# Offsets in the state of one channel's predictor.
WEIGHTS = 0
SCALE_WEIGHTS = WEIGHTS + GROUP_SIZE * MAX_GROUP_COUNT
MEAN_ERRORS = SCALE_WEIGHTS + GROUP_SIZE * (MAX_GROUP_COUNT + 1)
MEAN_VALUE = MEAN_ERRORS + GROUP_SIZE
SAMPLE_COUNT = MEAN_VALUE + 1
MEAN_LEVERAGE = MEAN_VALUE + 2
MATRIX = MEAN_VALUE + GROUP_SIZE

MAX_CONTEXT_COUNT = 8
CONTEXT_DISTANCE_COUNT = 3
# The dimensions of the categorical model's weights, with MAX_CONTEXT_COUNT.
WEIGHT_SET_COUNT, MAX_DIGIT_COUNT, CONFIDENCE_LEVELS = 8, 5, 32
# A slot of the categorical model has cumulative counts, a hash check and an unused item.
SLOT_SIZE = SYMBOL_COUNT + 2

# Detection scores each width, byte order, alignment and kind, and last of all plain bytes.
HYPOTHESES = [(1, False, 0, False)] + [
    (width, is_big_endian, alignment, is_float)
    for width in (2, 4, 8)
    for is_big_endian in (False, True)
    for alignment in range(width)
    for is_float in (False, True)[: width // 2]
]
NOT_NUMERIC = len(HYPOTHESES)
WINDOW_SIZE = 768


def get_rank_width(entry_count: int) -> int:
    return 1 if entry_count <= 1 << 8 else 2 if entry_count <= 1 << 16 else 4


class Elements(NamedTuple):
    data: Bytes
    element_count: int
    width: int
    is_big_endian: bool


class FloatFormat(NamedTuple):
    """A binary float, of whose significand `precision` bits are in use."""

    width: int
    precision: int
    zero_bits: int  # The unused low bits of the significand.
    # Times 2^(1023 - bias), a float64 with the same exponent and significand is the value.
    bias_factor: float
    inverse_bias_factor: float


class Mapping(NamedTuple):
    kind: int
    width: int
    float_format: FloatFormat
    offset: int
    divisor: int
    steps: Float64s  # A negative step -d stands for division by d.
    step_indices: Bytes  # One for each chunk. The decoder ignores their values.


class Predictor(NamedTuple):
    channel_count: int
    base_distance: int
    base_order: int
    group_distances: Int64s
    training_interval: int
    solve_interval: int
    decay: float
    # Ring buffers. The group that ends with item i starts at index i & ring_mask.
    ring_mask: int
    history: Float64s
    errors: Float64s
    channel_states: Float64s
    workspace: Float64s


class Repeats(NamedTuple):
    has_fill: bool
    fill_value: int
    distances: Int64s
    diagonal_index: int  # Unless it is negative, `distances[0]` is the order of symmetric matrices.
    state_distances: Int64s
    states: Bytes  # A ring buffer.
    successor_distance: int
    successors: Int64s
    outcomes: Bytes  # For each list of successors.


class Distributions(NamedTuple):
    cumulative: Float32s
    counts: Float32s
    max_count: float


class PredictiveModel(NamedTuple):
    mapping: Mapping
    predictor: Predictor
    repeats: Repeats
    distributions: Distributions


class CategoricalModel(NamedTuple):
    digit_count: int
    channel_count: int
    contexts: Int64s  # For each context, a right shift and CONTEXT_DISTANCE_COUNT distances.
    count_limit: int
    slot_bits: int
    slots: UInt16s
    weights: Float32s
