"""Chooses the parameters of each numeric model, by coding windows of the array."""

from collections.abc import Sequence
from functools import reduce
from operator import gt, or_
from typing import NamedTuple

from jmcode.block.fields import encode_varint
from jmcode.codecs.numeric import engine, sampling
from jmcode.codecs.numeric.dictionary import Dictionary
from jmcode.codecs.numeric.geometry import Geometry
from jmcode.codecs.numeric.parameters import (
    MAX_BASE_ORDER,
    MAX_DISTANCE,
    CategoricalParameters,
    Context,
    PredictiveParameters,
    serialize_predictive,
)
from jmcode.codecs.numeric.presets import Effort
from jmcode.codecs.numeric.steps import find_steps
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.numeric import layout
from jmcode.kernels.numeric.layout import CHUNK_BITS, PADDING, Elements
from jmcode.runtime.buffers import allocate_zeros

_MAX_TRIAL_COUNT = 1 << 16
# A trial window spans at least this many rows, if they are short enough to be in trials at all.
_TRIAL_ROW_COUNT = 4
_TRIAL_GROUP_COUNT = 3
_TRIAL_COUNT_PER_CHANNEL = 256
# A slower alternative must be smaller by this factor.
_MIN_GAIN = 0.997
# So must another mapping that is larger in most windows, by this factor. One outlier can explain
# a smaller gain, and it weighs far more in a trial than in the whole array.
_MINORITY_GAIN = 0.9
_MARGIN_PER_ELEMENT = 1 / 4
_MIN_CONTEXT_GAIN = 0.98
# The formats for each width. Two bytes may be a float16 or a bfloat16.
_EXPONENT_BITS = {2: (5, 8), 4: (8,), 8: (11,)}
_MAX_SLOT_BITS = 19
_MAX_SUCCESSOR_BITS = 14


class PredictivePlan(NamedTuple):
    elements: Elements
    parameters: PredictiveParameters
    step_indices: bytes
    estimated_size: float
    successor_saving: float = 0  # What `estimated_size` would grow by without successors.

    def encode_array(self, size_limit: int) -> bytes | None:
        """Return the parameters, range code and raw bits, or None if `size_limit` is too small."""
        code, raw = (allocate_zeros(Bytes, size_limit + PADDING) for _ in range(2))
        code_size, raw_size, _ = engine.run_predictive(
            False, self.parameters, self.elements, self.step_indices, code, raw
        )
        if code_size == OVERFLOW:
            return None
        fields = (encode_varint(code_size), code[:code_size], encode_varint(raw_size))
        return b"".join((serialize_predictive(self.parameters), *fields, raw[:raw_size]))


def list_trial_windows(count: int, geometry: Geometry, effort: Effort) -> list[range]:
    size = min(int(count * effort.trial_fraction), _MAX_TRIAL_COUNT)
    rows_size = 4 * _TRIAL_ROW_COUNT * geometry.row
    channels_size = min(_TRIAL_COUNT_PER_CHANNEL * geometry.channel_count, count // 8)
    size = max(size, rows_size * (rows_size <= count // 16), channels_size, 1)
    return sampling.list_windows(count, size)


class _Trials:
    """Keeps the plan whose code for `windows` is shortest.

    The chunks just before a window fill the history. Only the first such warm-up counts, as the
    cost of starting.
    """

    def __init__(self, elements: Elements, windows: Sequence[range], row: int) -> None:
        self._factor = elements.element_count / sum(map(len, windows))
        self._chunks: list[int] = []
        # For each window, the indices in `_chunks` of its warm-up and of its first own chunk.
        self._warm_ups: list[tuple[int, int]] = []
        for window in windows:
            first, index = window.start >> CHUNK_BITS, len(self._chunks)
            warm_up_count = min(engine.count_chunks(row + 1), first)
            self._warm_ups.append((index, index + warm_up_count))
            self._chunks += range(first - warm_up_count, engine.count_chunks(window.stop))
        count = min(len(self._chunks) << CHUNK_BITS, elements.element_count)
        self._buffers = [allocate_zeros(Bytes, 2 * count * elements.width + 256) for _ in range(2)]
        self._window_sizes: list[int] = []  # Of the best plan.
        self.best = PredictivePlan(elements, PredictiveParameters(), b"", float("inf"))

    def try_plan(self, parameters: PredictiveParameters, indices: bytes, factor: float = 1) -> bool:
        """Keep `parameters` if their size is below `factor` times the best."""
        elements, chunks, (code, raw) = self.best.elements, self._chunks, self._buffers
        code_size, raw_size, starts = engine.run_predictive(
            False, parameters, elements, indices, code, raw, chunks
        )
        size, window_sizes = len(code) * self._factor, []
        if code_size != OVERFLOW:
            ends = [*(starts[start] for start, _ in self._warm_ups[1:]), code_size + raw_size]
            pairs = zip(self._warm_ups, ends, strict=True)
            window_sizes = [end - starts[first] for (_, first), end in pairs]
            size = starts[self._warm_ups[0][1]] + max(sum(window_sizes), 1) * self._factor
        loss_count = sum(map(gt, window_sizes, self._window_sizes))
        if parameters.kind != self.best.parameters.kind and 2 * loss_count > len(window_sizes):
            factor *= _MINORITY_GAIN
        # Estimates of very short codes are imprecise, so `factor` also applies to a margin.
        margin = _MARGIN_PER_ELEMENT * elements.element_count
        if is_better := size + margin < factor * (self.best.estimated_size + margin):
            self.best = PredictivePlan(self.best.elements, parameters, indices, size)
            self._window_sizes = window_sizes
        return is_better

    def try_change(self, factor: float, **changes: object) -> bool:
        parameters = self.best.parameters._replace(**changes)  # type: ignore[arg-type]
        return self.try_plan(parameters, self.best.step_indices, factor)


def plan_predictive(
    elements: Elements, is_float: bool, geometry: Geometry, windows: Sequence[range], effort: Effort
) -> PredictivePlan:
    """Choose the mapping, then the repeats, then the base of the prediction."""
    values = sampling.sample_values(elements)
    fill_value = sampling.find_fill_value(values)
    pixel, row, plane = geometry
    is_row_in_trial = 0 < _TRIAL_ROW_COUNT * row <= len(windows[0])
    near = Geometry(pixel, row if is_row_in_trial else 0)
    initial = PredictiveParameters(
        channel_count=pixel,
        base_distance=pixel,
        training_interval=max(effort.training_interval, 4),
        fill_value=fill_value,
        group_distances=near.list_group_distances(min(effort.group_count, _TRIAL_GROUP_COUNT)),
        state_distances=near.list_state_distances(),
    )
    trials = _Trials(elements, windows, near.row)
    others = [value for value in values if value != fill_value] or values
    _try_mappings(trials, initial, is_float, others, effort)
    if fill_value is not None:
        trials.try_change(1 / _MIN_GAIN, fill_value=None)
    repeat_distances = [pixel, *filter(None, [row]), 2 * pixel][: effort.group_count]
    if trials.try_change(_MIN_GAIN, repeat_distances=repeat_distances) and plane:
        repeat_distances.append(plane)
    _try_transposition(trials, row if pixel == 1 else 0)
    _try_bases(trials, near, geometry)
    size_without_successors = trials.best.estimated_size
    successor_bits = min(elements.element_count.bit_length() - 6, _MAX_SUCCESSOR_BITS)
    if successor_bits > 0 and len(set(values)) < len(values):
        distance = row if pixel == 1 and row and not near.row else 1
        trials.try_change(_MIN_GAIN, successor_distance=distance, successor_bits=successor_bits)

    parameters = trials.best.parameters
    group_count = effort.group_count if parameters.group_distances else 0
    parameters = parameters._replace(
        training_interval=effort.training_interval,
        solve_interval=effort.solve_interval,
        decay=effort.decay,
        group_distances=geometry.list_group_distances(group_count),
        state_distances=geometry.list_state_distances(),
    )
    saving = size_without_successors - trials.best.estimated_size
    return trials.best._replace(parameters=parameters, successor_saving=saving)


def _try_mappings(
    trials: _Trials,
    initial: PredictiveParameters,
    is_float: bool,
    values: list[int],
    effort: Effort,
) -> None:
    elements = trials.best.elements
    for exponent_bits in _EXPONENT_BITS.get(elements.width, ()) if is_float else ():
        used_bits = reduce(or_, values) | 1 << 8 * elements.width - exponent_bits - 1
        zero_bits = (used_bits & -used_bits).bit_length() - 1
        for unused_bits in sorted({0, zero_bits}):
            form = engine.make_float_format(elements.width, exponent_bits, unused_bits)
            steps = find_steps(elements, form, initial.fill_value or 0, effort.max_step_searches)
            scaled = initial._replace(
                kind=layout.SCALED_FLOAT,
                exponent_bits=exponent_bits,
                zero_bits=unused_bits,
                steps=steps.values,
            )
            trials.try_plan(scaled, steps.indices)
    if is_float:
        sign_bit = 1 << 8 * elements.width - 1
        values = [value if value >= 0 else -(value + sign_bit) for value in values]
    offsets, divisor = sampling.list_offsets(values, elements.width)
    kind = layout.ORDERED_FLOAT if is_float else layout.INTEGER
    for offset in offsets[: 1 if is_float else 2]:
        trials.try_plan(initial._replace(kind=kind, offset=offset, divisor=divisor), b"")


def _try_transposition(trials: _Trials, row: int) -> None:
    """Try the transposed element as the first repeat, if the array may be a symmetric matrix."""
    elements, parameters = trials.best[:2]
    if diagonal := sampling.find_diagonal(elements, row):
        distances = [diagonal.order, *parameters.repeat_distances]
        trials.try_change(_MIN_GAIN, repeat_distances=distances, diagonal_index=diagonal.start)


def _try_bases(trials: _Trials, near: Geometry, geometry: Geometry) -> None:
    """Try the models without regression, and then polynomial extrapolation.

    Short windows underestimate what the previous rows predict, and have only the `near` neighbours.
    """
    if near.row and near.channel_count == 1:
        trials.try_change(_MIN_GAIN, base_distance=near.row)
    regression = trials.best
    is_independent = trials.try_change(1 / _MIN_GAIN, base_order=0, group_distances=())
    if is_independent and geometry != near:
        groups = regression.parameters.group_distances
        parameters = trials.best.parameters._replace(group_distances=groups)
        trials.best = trials.best._replace(parameters=parameters)
    elif not geometry.row:
        trials.try_change(1 / _MIN_GAIN, base_order=1, group_distances=())
    if not near.row and regression.estimated_size < regression.elements.element_count / 8:
        trials.try_change(1, base_order=2, group_distances=())
    if trials.best is regression and regression.elements.width == 8:
        order = 3
        while order <= MAX_BASE_ORDER and trials.try_change(_MIN_GAIN, base_order=order):
            order += 2


def plan_categorical(
    dictionary: Dictionary, geometry: Geometry, windows: Sequence[range], effort: Effort
) -> tuple[CategoricalParameters, float]:
    """Return the parameters and the estimated size of the ranks."""
    ranks, entry_count = dictionary.ranks, dictionary.entries.element_count
    pixel, row, plane = geometry
    coarse = max((entry_count - 1).bit_length() - 5, 1)
    if row:
        contexts = [(row,), (pixel,), (row, 2 * row), (pixel, row), (pixel, 2 * pixel)]
        contexts.append((plane, pixel, row) if plane else (pixel, row, row + pixel))
    elif pixel > 1:
        contexts = [(1,), (1, 2), (pixel,), (1, 2, 3), (1, pixel), (pixel, 2 * pixel)]
    else:
        contexts = [(1,), (1, 2), (1, 2, 3), (2,)]
    choices = [Context(), *(Context(each) for each in contexts if max(each) <= MAX_DISTANCE)]
    choices.insert(6, Context((pixel, row or 2 * pixel), coarse))
    context_count = effort.context_count + (pixel > 1)
    slot_bits = min(64 * entry_count**2, ranks.element_count * context_count // 2).bit_length()
    parameters = CategoricalParameters(
        pixel, min(slot_bits, _MAX_SLOT_BITS), 1 << 13, choices[:context_count]
    )
    # At order 0 the whole array's entropy is known. Learning a frequency costs about a byte.
    plain = parameters._replace(
        slot_bits=min(4 + (entry_count * pixel).bit_length(), parameters.slot_bits),
        contexts=choices[:1],
    )
    plain_size = _estimate_categorical(plain, ranks, entry_count, windows)
    convergence = min((dictionary.entropy + entry_count) / plain_size, 1)
    if context_count > 1:
        size = _estimate_categorical(parameters, ranks, entry_count, windows)
        if size < _MIN_CONTEXT_GAIN * plain_size:
            return parameters, size * convergence
    return plain, plain_size * convergence


def estimate_byte_model(elements: Elements, geometry: Geometry, sample_size: int) -> float:
    """Return the size under a model of bytes in contexts, as general-purpose codecs have."""
    data, _, width, _ = elements
    period = width * geometry.channel_count
    contexts = [Context(each) for each in ((), (1,), (1, 2, 3), (period,), (1, period))]
    parameters = CategoricalParameters(width, _MAX_SLOT_BITS, 1 << 10, contexts)
    windows = sampling.list_windows(len(data), sample_size)
    return _estimate_categorical(parameters, Elements(data, len(data), 1, False), 256, windows)


def _estimate_categorical(
    parameters: CategoricalParameters, ranks: Elements, entry_count: int, windows: Sequence[range]
) -> float:
    """Code `windows`. Counts converge slowly, so first learn from the ranks before each."""
    sample_count = sum(map(len, windows))
    slot_bits = (2 * sample_count * len(parameters.contexts)).bit_length()
    parameters = parameters._replace(slot_bits=min(parameters.slot_bits, slot_bits))
    model = engine.build_categorical(parameters, entry_count)
    code, size = allocate_zeros(Bytes, 20 * len(windows[0]) + 64), 1
    for window in windows:
        earlier, part = (ranks._replace(element_count=end) for end in (window.start, window.stop))
        engine.run_categorical(False, model, earlier, max(window.start - len(window), 0), code)
        size += engine.run_categorical(False, model, part, window.start, code)
    return size * ranks.element_count / sample_count
