"""Prediction of a value and of its error's size, from groups of four adjacent neighbours.

The value's weights follow from recursive weighted least squares, solved at intervals. The scale's
weights follow the gradient of a Laplace likelihood. Both directions learn from past values only.
"""

from numba import types

from jmcode.kernels.common.interface import Float64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.vectors import (
    Lanes,
    Vector,
    define_constant,
    define_shuffle,
    load_vector,
    max_lanes,
    min_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.numeric.layout import (
    GROUP_SIZE,
    MATRIX,
    MEAN_ERRORS,
    MEAN_LEVERAGE,
    MEAN_VALUE,
    SAMPLE_COUNT,
    SCALE_WEIGHTS,
    WEIGHTS,
    Predictor,
)

Float64x4 = Vector(types.float64, GROUP_SIZE)

_SCALE_LEARNING_RATE = 1 / 1024
_MAX_ERROR_RATIO = 4.0
_MAX_STEP_PRODUCT = 256.0
_MEAN_VALUE_RATE = 1 / 256
# An outlier raises a mean to at most this multiple of its recent level.
_MAX_GROWTH = 256.0
# The weights have diverged if the squared error exceeds this multiple of the summed squared
# differences from the base, of the neighbours and the value.
_DIVERGENCE_RATIO = 64.0
_MIN_LEVERAGE_LIMIT = 65536.0
_ABSOLUTE_DAMPING = 4.0
_RELATIVE_DAMPING = 1e-11
# Keeps decaying sums out of the subnormal range, where arithmetic is slow.
_TINY = 1e-100

_get_error_rates = define_constant(Float64x4, (1 / 3, 1 / 12, 1 / 48, 1 / 512))  # type: ignore[arg-type]
_shift_in = define_shuffle((1, 2, 3, 4))
_swap_halves = define_shuffle((2, 3, 0, 1))


@jit_inline
def _sum_lanes(lanes: Lanes) -> float:
    pairs = lanes + _swap_halves(lanes, lanes)
    return pairs[0] + pairs[1]


@jit_inline
def _get_group_start(predictor: Predictor, index: int, group: int) -> int:
    return index - predictor.group_distances[group] & predictor.ring_mask


@jit_inline
def get_past_value(predictor: Predictor, index: int) -> float:
    return predictor.history[(index & predictor.ring_mask) + GROUP_SIZE - 1]


@jit_inline
def predict_value(predictor: Predictor, state: Float64s, index: int) -> tuple[float, float, float]:
    """Return the base that neighbours are relative to, the prediction and the expected error."""
    history, order, distance = predictor.history, predictor.base_order, predictor.base_distance
    base = get_past_value(predictor, index - distance) if order else state[MEAN_VALUE]
    extrapolation, binomial, term = 0.0, float(order), 1
    while term < order:
        binomial = binomial * (term - order) / (term + 1)
        term += 1
        extrapolation += binomial * (get_past_value(predictor, index - term * distance) - base)
    sums = splat_scalar(Float64x4, 0.0)
    scales = load_vector(Float64x4, state, MEAN_ERRORS) * load_vector(
        Float64x4, state, SCALE_WEIGHTS
    )
    group = len(predictor.group_distances)
    while group:  # The nearest group comes last, since it waits for the previous value.
        group -= 1
        start, offset = _get_group_start(predictor, index, group), GROUP_SIZE * group
        weights = load_vector(Float64x4, state, WEIGHTS + offset)
        sums += (load_vector(Float64x4, history, start) - base) * weights
        weights = load_vector(Float64x4, state, SCALE_WEIGHTS + GROUP_SIZE + offset)
        scales += load_vector(Float64x4, predictor.errors, start) * weights
    return base, base + extrapolation + _sum_lanes(sums), _sum_lanes(scales)


@jit_inline
def append_history(predictor: Predictor, index: int, value: float, error_size: float) -> None:
    _append_item(predictor.history, index, predictor.ring_mask, value)
    _append_item(predictor.errors, index, predictor.ring_mask, error_size)


@jit_inline
def _append_item(ring: Float64s, index: int, mask: int, item: float) -> None:
    """Store a whole group, which the CPU can forward to the next load, unlike a single item."""
    previous = load_vector(Float64x4, ring, index - 1 & mask)
    store_vector(ring, index & mask, _shift_in(previous, splat_scalar(Float64x4, item)))


@jit_inline
def update_means(state: Float64s, base_order: int, value: float, error_size: float) -> None:
    means = load_vector(Float64x4, state, MEAN_ERRORS)
    change = (splat_scalar(Float64x4, error_size + _TINY) - means) * _get_error_rates()
    store_vector(state, MEAN_ERRORS, means + change)
    if base_order == 0:
        limit = means[GROUP_SIZE - 1] * _MAX_GROWTH
        deviation = max(min(value - state[MEAN_VALUE], limit), -limit)
        state[MEAN_VALUE] += deviation * _MEAN_VALUE_RATE + _TINY


@jit_function
def clear_means(predictor: Predictor) -> None:
    states = predictor.channel_states
    for start in range(0, len(states), len(states) // predictor.channel_count):
        store_vector(states, start + MEAN_ERRORS, splat_scalar(Float64x4, 0.0))
        states[start + MEAN_VALUE] = 0.0


@jit_inline
def _update_scale_weights(
    state: Float64s, offset: int, errors: Lanes, inverse_scale: float, gradient: float
) -> None:
    weights = load_vector(Float64x4, state, SCALE_WEIGHTS + offset)
    # A step changes the scale by its product with the ratio, so it shrinks for large ratios.
    ratios = errors * inverse_scale
    limits = min_lanes(splat_scalar(Float64x4, _MAX_STEP_PRODUCT) / ratios, _MAX_ERROR_RATIO)
    weights += min_lanes(ratios, limits) * gradient
    store_vector(state, SCALE_WEIGHTS + offset, max_lanes(weights, 0.0))


@jit_inline
def train_predictor(
    predictor: Predictor,
    state: Float64s,
    index: int,
    base: float,
    value: float,
    error: float,
    scale: float,
    unit: float,
) -> None:
    """Learn from the signed `error` at `index`, before its `value` enters the history."""
    features, group_count = predictor.workspace, len(predictor.group_distances)
    scale += unit / 4
    size, inverse_scale = GROUP_SIZE * group_count, 1.0 / scale
    gradient = (min(abs(error) * inverse_scale, _MAX_ERROR_RATIO) - 1.0) * _SCALE_LEARNING_RATE
    means = load_vector(Float64x4, state, MEAN_ERRORS)
    _update_scale_weights(state, 0, means, inverse_scale, gradient)
    store_vector(state, MEAN_ERRORS, min_lanes(means, (means[0] + unit) * _MAX_GROWTH))
    squares = splat_scalar(Float64x4, _TINY)
    for group in range(group_count):
        start, offset = _get_group_start(predictor, index, group), GROUP_SIZE * group
        differences = load_vector(Float64x4, predictor.history, start) - base
        store_vector(features, offset, differences)
        squares += differences * differences
        errors = load_vector(Float64x4, predictor.errors, start)
        _update_scale_weights(state, GROUP_SIZE + offset, errors, inverse_scale, gradient)
    store_vector(features, size, splat_scalar(Float64x4, error))
    norm, max_leverage = _sum_lanes(squares), state[MEAN_LEVERAGE] * _MAX_GROWTH
    weight = min(inverse_scale / (scale + abs(error)), (max_leverage + _MIN_LEVERAGE_LIMIT) / norm)
    state[MEAN_LEVERAGE] += (weight * norm + _TINY - state[MEAN_LEVERAGE]) / 64
    change = abs(value - base) + unit
    if error * error > _DIVERGENCE_RATIO * (norm + change * change):
        _halve_weights(state, size)

    # The matrix has `size` rows: the upper triangle of the covariance, then the right-hand side.
    stride = size + GROUP_SIZE
    for row in range(0, size, GROUP_SIZE):
        factors = load_vector(Float64x4, features, row) * weight
        for column in range(row, stride, GROUP_SIZE):
            lanes = load_vector(Float64x4, features, column)
            for lane in range(GROUP_SIZE):
                cell = MATRIX + (row + lane) * stride + column
                store_vector(
                    state, cell, load_vector(Float64x4, state, cell) + lanes * factors[lane]
                )
    state[SAMPLE_COUNT] += 1.0
    if state[SAMPLE_COUNT] >= predictor.solve_interval:
        state[SAMPLE_COUNT] = 0.0
        _solve_weights(state, predictor.workspace, size, predictor.decay)


@jit_function
def _halve_weights(state: Float64s, size: int) -> None:
    """Least squares cannot correct diverged weights: their errors give each sample no weight."""
    for offset in range(WEIGHTS, WEIGHTS + size, GROUP_SIZE):
        store_vector(state, offset, load_vector(Float64x4, state, offset) * 0.5 + _TINY)


@jit_function
def _solve_weights(state: Float64s, matrix: Float64s, size: int, decay: float) -> None:
    """Add the least-squares correction to the weights, by elimination on a copy in `matrix`."""
    stride = size + GROUP_SIZE
    for row in range(size):
        for cell in range(row * stride + (row & -GROUP_SIZE), (row + 1) * stride, GROUP_SIZE):
            lanes = load_vector(Float64x4, state, MATRIX + cell)
            store_vector(matrix, cell, lanes)
            store_vector(state, MATRIX + cell, lanes * decay + _TINY)
        store_vector(state, MATRIX + row * stride + size, splat_scalar(Float64x4, 0.0))
    for pivot in range(size):
        start = pivot * stride
        damping = state[MATRIX + start + pivot] * _RELATIVE_DAMPING + _ABSOLUTE_DAMPING
        inverse = 1.0 / (abs(matrix[start + pivot]) + damping)
        for row in range(pivot + 1, size):
            factor = matrix[start + row] * inverse
            for column in range(row & -GROUP_SIZE, stride, GROUP_SIZE):
                lanes = load_vector(Float64x4, matrix, row * stride + column)
                lanes -= load_vector(Float64x4, matrix, start + column) * factor
                store_vector(matrix, row * stride + column, lanes)
        matrix[start + pivot] = inverse
    pivot = size
    while pivot:
        pivot -= 1
        correction = matrix[pivot * stride + size] * matrix[pivot * stride + pivot]
        state[WEIGHTS + pivot] += correction
        row = pivot
        while row:
            row -= 1
            matrix[row * stride + size] -= matrix[row * stride + pivot] * correction
