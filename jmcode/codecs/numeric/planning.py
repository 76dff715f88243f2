"""Chooses between the numeric models, with or without a dictionary, and writes the body."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jmcode.block.fields import encode_varint
from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Preset
from jmcode.codecs.numeric import engine, search
from jmcode.codecs.numeric.decoder import BIG_ENDIAN, CATEGORICAL, HAS_DICTIONARY
from jmcode.codecs.numeric.dictionary import Dictionary, build_dictionary
from jmcode.codecs.numeric.geometry import Geometry, find_geometry, has_unaligned_records
from jmcode.codecs.numeric.parameters import CategoricalParameters, serialize_categorical
from jmcode.codecs.numeric.presets import EFFORTS, Effort
from jmcode.codecs.numeric.sampling import has_sparse_values, sample_values
from jmcode.codecs.numeric.search import PredictivePlan
from jmcode.kernels.common.interface import OVERFLOW, Bytes, UInt32s
from jmcode.kernels.numeric.layout import Elements
from jmcode.runtime import progress
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_MEASURE_RECURRENCE = Kernel("numeric.analysis.measure_recurrence")
_DTYPE_PATTERN = re.compile("([<>|])([iuf])([1-8])")
_NANOSECONDS_PER_ELEMENT = 40
# The categorical model is tried if the entropy at order 0 is below this multiple of the best size.
_MAX_ENTROPY_RATIO = 1.25
# Bytes with so few values are symbols rather than numbers, so the other codecs are tried too.
_MAX_SYMBOL_COUNT = 32
# Arrays below this count get a dictionary whatever their sample shows.
_MIN_SAMPLED_COUNT = 1 << 15
# Whatever the fraction in `Effort`, a dictionary of half the elements may have this many entries.
_MIN_ENTRY_LIMIT = 4096
# A dictionary costs time, so the estimate for its ranks is raised by this factor.
_RANK_PENALTY = 1.005
# Without a shape, a short region often has several arrays, which the other codecs adapt to.
_UNSHAPED_SIZE_FACTOR = 4
# The mix engine may model recurring patterns better, unless they span longer rows than this.
_MAX_NEAR_ROW, _PATTERN_SAVING = 1 << 13, 0.15
_BYTE_SAMPLE_DIVISOR = 64
# The fraction of the predictive model's size that a match model would spend on its errors.
_MATCH_OVERHEAD = 0.08


class Plan(NamedTuple):
    estimated_size: float
    model: PredictivePlan | CategoricalParameters
    dictionary: Dictionary | None = None
    packed_dictionary: bytes = b""


def plan_array(stream: Stream, preset: Preset) -> BodyPlan | None:
    """Without a valid `stream.dtype`, the elements are bytes."""
    match = _DTYPE_PATTERN.fullmatch(stream.dtype)
    order, kind, width = (match[1], match[2], int(match[3])) if match else ("|", "u", 1)
    if len(stream.data) % width:
        return None
    elements = Elements(stream.data, len(stream.data) // width, width, order == ">")
    effort, is_float = EFFORTS[preset], kind == "f"
    with progress.mute_progress():
        geometry = find_geometry(elements, is_float, stream.shape)
        dictionary = _try_dictionary(elements, is_float, effort)
        plans = list(_list_plans(elements, is_float, geometry, dictionary, effort))

    def encode_body(size_limit: int) -> bytes | None:
        body, selected = None, _select_plans(plans, geometry, effort)
        if preset == "best":  # More neighbours and contexts can cost size.
            default = EFFORTS["default"]
            with progress.mute_progress():
                others = list(_list_plans(elements, is_float, geometry, dictionary, default))
            selected += _select_plans(others, geometry, default)
        for plan in selected:
            body = _encode_plan(elements, plan, len(body) if body else size_limit) or body
        return body

    return BodyPlan(
        encode_body=encode_body,
        decoding_time=_NANOSECONDS_PER_ELEMENT * elements.element_count,
        estimate_size=lambda: _get_smallest(plans).estimated_size,
        is_conclusive=lambda: _is_conclusive(elements, geometry, plans, effort, bool(stream.shape)),
    )


def _get_smallest(plans: Sequence[Plan]) -> Plan:
    return min(plans, key=lambda plan: plan.estimated_size)


def _select_plans(plans: Sequence[Plan], geometry: Geometry, effort: Effort) -> list[Plan]:
    """Return the plans to encode in full. A categorical plan is the last of `plans`."""
    plan = _get_smallest(plans)
    if isinstance(plan.model, PredictivePlan) or not geometry.row or effort.context_count == 1:
        return [plan]
    # Short trials underestimate what rows and planes predict.
    return [plan, _get_smallest(plans[:-1])]


def _try_dictionary(elements: Elements, is_float: bool, effort: Effort) -> Dictionary | None:
    """Return None if `elements` has too many distinct values, or a sample suggests that."""
    count = elements.element_count
    is_sampled = effort.samples_dictionary and count >= _MIN_SAMPLED_COUNT
    if is_sampled and not has_sparse_values(sample_values(elements)):
        return None
    max_count = max(int(count * effort.max_entry_fraction), min(count // 2, _MIN_ENTRY_LIMIT))
    return build_dictionary(elements, is_float, min(max_count, effort.max_entry_count))


def _list_plans(
    elements: Elements,
    is_float: bool,
    geometry: Geometry,
    dictionary: Dictionary | None,
    effort: Effort,
) -> Iterator[Plan]:
    windows = search.list_trial_windows(elements.element_count, geometry, effort)
    direct = search.plan_predictive(elements, is_float, geometry, windows, effort)
    yield Plan(direct.estimated_size, direct)

    if dictionary is None:
        return
    entries = dictionary.entries
    entry_windows = search.list_trial_windows(entries.element_count, Geometry(), effort)
    entry_plan = search.plan_predictive(entries, is_float, Geometry(), entry_windows, effort)
    packed = entry_plan.encode_array(int(min(direct.estimated_size, len(elements.data))))
    if packed is None:
        return
    packed = encode_varint(entries.element_count) + packed
    ranked = search.plan_predictive(dictionary.ranks, False, geometry, windows, effort)
    yield Plan(len(packed) + _RANK_PENALTY * ranked.estimated_size, ranked, dictionary, packed)

    if dictionary.entropy < _MAX_ENTROPY_RATIO * min(direct.estimated_size, ranked.estimated_size):
        parameters, size = search.plan_categorical(dictionary, geometry, windows, effort)
        yield Plan(len(packed) + _RANK_PENALTY * size, parameters, dictionary, packed)


def _encode_plan(elements: Elements, plan: Plan, size_limit: int) -> bytes | None:
    flags = elements.width - 1 | BIG_ENDIAN * elements.is_big_endian
    flags |= HAS_DICTIONARY * bool(plan.dictionary)
    if isinstance(plan.model, PredictivePlan):
        coded = plan.model.encode_array(size_limit)
    else:
        assert plan.dictionary
        flags |= CATEGORICAL
        coded = _encode_ranks(plan.model, plan.dictionary, size_limit)
    if coded is None or 1 + len(plan.packed_dictionary) + len(coded) >= size_limit:
        return None
    return b"".join((bytes([flags]), plan.packed_dictionary, coded))


def _encode_ranks(
    parameters: CategoricalParameters, dictionary: Dictionary, size_limit: int
) -> bytes | None:
    model = engine.build_categorical(parameters, dictionary.entries.element_count)
    code = allocate_zeros(Bytes, size_limit)
    length = engine.run_categorical(False, model, dictionary.ranks, 0, code)
    return None if length == OVERFLOW else serialize_categorical(parameters) + code[:length]


def _is_conclusive(
    elements: Elements, geometry: Geometry, plans: Sequence[Plan], effort: Effort, has_shape: bool
) -> bool:
    """Return whether general-purpose codecs are unlikely to save `effort.min_saving`."""
    best, dictionary = _get_smallest(plans), plans[-1].dictionary
    has_symbols = dictionary and dictionary.entries.element_count <= _MAX_SYMBOL_COUNT
    if elements.width == 1 and (has_symbols or isinstance(best.model, CategoricalParameters)):
        return False
    has_patterns = isinstance(best.model, CategoricalParameters) and len(best.model.contexts) > 1
    if has_patterns and geometry.row <= _MAX_NEAR_ROW and effort.min_saving < _PATTERN_SAVING:
        return False
    size = len(elements.data)
    if size < effort.min_conclusive_size * (1 if has_shape else _UNSHAPED_SIZE_FACTOR):
        return False
    if not has_shape and has_unaligned_records(elements, geometry):
        return False
    with progress.mute_progress():
        sample_size = min(size // _BYTE_SAMPLE_DIVISOR, effort.max_byte_sample_size)
        byte_size = search.estimate_byte_model(elements, geometry, sample_size)
    plain_size = min(
        plan.estimated_size + plan.model.successor_saving
        for plan in plans
        if isinstance(plan.model, PredictivePlan)
    )
    table = allocate_zeros(UInt32s, math.ceil(elements.element_count / 32))
    unmatched_fraction = 1 - _MEASURE_RECURRENCE(elements.data, elements.width, table) / 1000
    match_size = plain_size * (unmatched_fraction + _MATCH_OVERHEAD)
    # Only the byte model's trial is uncertain enough to need a negative fraction.
    return (
        byte_size >= (1 - effort.min_saving) * best.estimated_size
        and match_size >= (1 - max(effort.min_saving, 0)) * best.estimated_size
    )
