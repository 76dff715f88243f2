"""Builds the kernels' tables from model parameters, and calls them in either direction."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from jmcode.codecs.numeric.parameters import (
    MAX_DISTANCE,
    CategoricalParameters,
    PredictiveParameters,
)
from jmcode.kernels.common.interface import Bytes, Float64s, Int64s, UInt16s
from jmcode.kernels.numeric import layout
from jmcode.kernels.numeric.layout import GROUP_SIZE, SYMBOL_COUNT, Elements
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

_CODE_ELEMENTS = Kernel("numeric.predictive.code_elements", [(False,), (True,)])
_CODE_RANKS = Kernel("numeric.categorical.code_ranks", [(False,), (True,)])

# The initial frequencies of the symbols, and how many observations they count for.
_RESIDUAL_PRIOR = (160, 140, 120, 100, 82, 66, 52, 40, 54, 32, 30, 16, 5, 4, 2, 2), 24.0
_UNIFORM_PRIOR = (1,) * SYMBOL_COUNT, 0.5
_UNIT = (1 << 31) - 128
# The initial weights of the four mean errors.
_SCALE_WEIGHTS = (0.375, 0.375, 0.125, 0.125)


class CodeSizes(NamedTuple):
    code_size: int  # OVERFLOW if the code and the raw bits do not fit.
    raw_size: int
    chunk_starts: Sequence[int]  # The bytes of both before each chunk.


def allocate_elements(count: int, width: int, is_big_endian: bool = False) -> Elements:
    data = allocate_zeros(Bytes, count * width + layout.PADDING)
    return Elements(data, count, width, is_big_endian)


def make_span(item_format: str, items: Iterable[float]) -> "memoryview[Any]":
    return memoryview(array(item_format, items))


def make_float_format(width: int, exponent_bits: int, zero_bits: int) -> layout.FloatFormat:
    factor = 1 << 1024 - (1 << exponent_bits - 1)
    precision = 8 * width - exponent_bits - zero_bits
    return layout.FloatFormat(width, precision, zero_bits, float(factor), 1 / factor)


def run_predictive(
    decoding: bool,
    parameters: PredictiveParameters,
    elements: Elements,
    step_indices: bytes | memoryview,
    code: memoryview,
    raw: memoryview,
    chunks: Iterable[int] | None = None,
) -> CodeSizes:
    """Decode into `elements`, or encode into `code` and `raw`. A trial encodes only `chunks`."""
    mapping = layout.Mapping(
        parameters.kind,
        elements.width,
        make_float_format(elements.width, parameters.exponent_bits, parameters.zero_bits),
        parameters.offset,
        parameters.divisor,
        make_span("d", parameters.steps),
        memoryview(step_indices),
    )
    predictor = _build_predictor(parameters, elements.element_count)
    repeats = layout.Repeats(
        has_fill=parameters.fill_value is not None,
        fill_value=parameters.fill_value or 0,
        distances=make_span("q", parameters.repeat_distances),
        diagonal_index=-1 if parameters.diagonal_index is None else parameters.diagonal_index,
        state_distances=make_span("q", parameters.state_distances),
        states=allocate_zeros(Bytes, predictor.ring_mask + 1),
        successor_distance=parameters.successor_distance,
        successors=allocate_zeros(Int64s, layout.SUCCESSOR_COUNT << parameters.successor_bits),
        outcomes=allocate_zeros(Bytes, 1 << parameters.successor_bits),
    )
    cumulative, counts = (memoryview(bytearray(table)).cast("f") for table in _build_priors())
    distributions = layout.Distributions(cumulative, counts, 1 << parameters.max_count_bits)
    model = layout.PredictiveModel(mapping, predictor, repeats, distributions)
    chunk_span = make_span("q", chunks or range(count_chunks(elements.element_count)))
    sizes = allocate_zeros(Int64s, len(chunk_span) + 1)
    size = _CODE_ELEMENTS(decoding, elements, chunk_span, model, code, raw, sizes, get_progress())
    return CodeSizes(size, sizes[-1], sizes[:-1])


def count_chunks(element_count: int) -> int:
    return (element_count - 1 >> layout.CHUNK_BITS) + 1


def compute_predictive_memory(parameters: PredictiveParameters, element_count: int) -> int:
    states = (parameters.channel_count + 1) * _get_state_size(parameters)
    priors = 4 * (SYMBOL_COUNT + 1) * layout.DISTRIBUTION_COUNT
    successors = 8 * layout.SUCCESSOR_COUNT + 1 << parameters.successor_bits
    rings = 17 * _get_ring_size(parameters, element_count)
    return rings + 8 * states + 17 * count_chunks(element_count) + priors + successors


def build_categorical(
    parameters: CategoricalParameters, entry_count: int
) -> layout.CategoricalModel:
    padding = (0,) * layout.CONTEXT_DISTANCE_COUNT
    rows = [(each.shift, *each.distances, *padding) for each in parameters.contexts]
    weights = array("f", (64 / (1 << level // 4) for level in range(layout.CONFIDENCE_LEVELS)))
    weights *= layout.WEIGHT_SET_COUNT * layout.MAX_DIGIT_COUNT * layout.MAX_CONTEXT_COUNT
    return layout.CategoricalModel(
        digit_count=max((entry_count - 1).bit_length() + 3 >> 2, 1),
        channel_count=parameters.channel_count,
        contexts=make_span("q", (field for row in rows for field in row[: 1 + len(padding)])),
        count_limit=parameters.count_limit,
        slot_bits=parameters.slot_bits,
        slots=allocate_zeros(UInt16s, layout.SLOT_SIZE << parameters.slot_bits),
        weights=memoryview(weights),
    )


def run_categorical(
    decoding: bool, model: layout.CategoricalModel, ranks: Elements, start: int, code: memoryview
) -> int:
    """Fill `ranks` from index `start`, or fill `code` and return its length or OVERFLOW."""
    return _CODE_RANKS(decoding, ranks, start, model, code, get_progress())


def compute_categorical_memory(slot_bits: int) -> int:
    return 2 * layout.SLOT_SIZE << slot_bits


def _get_ring_size(parameters: PredictiveParameters, element_count: int) -> int:
    """Older items wrap around, so the size is part of the format."""
    distances = (
        parameters.base_distance * parameters.base_order,
        *parameters.group_distances,
        *parameters.repeat_distances,
        *parameters.state_distances,
    )
    return 1 << (min(max(distances), element_count, MAX_DISTANCE) + GROUP_SIZE).bit_length()


def _get_state_size(parameters: PredictiveParameters) -> int:
    size = GROUP_SIZE * len(parameters.group_distances)
    return layout.MATRIX + size * (size + GROUP_SIZE)


def _build_predictor(parameters: PredictiveParameters, element_count: int) -> layout.Predictor:
    ring_size, state_size = _get_ring_size(parameters, element_count), _get_state_size(parameters)
    states = allocate_zeros(Float64s, parameters.channel_count * state_size)
    for start in range(layout.SCALE_WEIGHTS, len(states), state_size):
        states[start : start + GROUP_SIZE] = make_span("d", _SCALE_WEIGHTS)
    return layout.Predictor(
        channel_count=parameters.channel_count,
        base_distance=parameters.base_distance,
        base_order=parameters.base_order,
        group_distances=make_span("q", parameters.group_distances),
        training_interval=parameters.training_interval,
        solve_interval=parameters.solve_interval,
        decay=parameters.decay / 256,
        ring_mask=ring_size - 1,
        history=allocate_zeros(Float64s, ring_size + GROUP_SIZE),
        errors=allocate_zeros(Float64s, ring_size + GROUP_SIZE),
        channel_states=states,
        workspace=allocate_zeros(Float64s, state_size),
    )


@cache
def _build_priors() -> tuple[bytes, bytes]:
    """Return the initial cumulative distributions and their counts, as float32."""
    cumulative = counts = b""
    for (frequencies, count), length in (
        (_RESIDUAL_PRIOR, layout.ADJUSTMENT_CONTEXTS),
        (_UNIFORM_PRIOR, layout.DISTRIBUTION_COUNT - layout.ADJUSTMENT_CONTEXTS),
    ):
        ends = ((_UNIT * end // sum(frequencies)) & -128 for end in accumulate(frequencies))
        cumulative += array("f", ends).tobytes() * length
        counts += array("f", [count]).tobytes() * length
    return cumulative, counts
