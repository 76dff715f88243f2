"""Builds the kernel's tables from model parameters, and calls it in either direction."""

from array import array
from collections.abc import Callable, Iterable
from itertools import accumulate
from struct import calcsize
from typing import Any, get_args

from jmcode.codecs.nucleotide.parameters import ModelParameters, Seed, Tuning
from jmcode.kernels.common.interface import Bytes, Float32s, UInt32s
from jmcode.kernels.nucleotide.layout import (
    HISTORY_PADDING,
    PHASE_SLOT_SIZE,
    ContextModels,
    MatchFinder,
    MatchParameters,
    Model,
    PhaseModels,
)
from jmcode.runtime import buffers, progress
from jmcode.runtime.loader import Kernel

_CODE_BASES = Kernel("nucleotide.engine.code_bases", [(False,), (True,)])


def code_bases(
    decoding: bool,
    parameters: ModelParameters,
    bases: memoryview,
    code: memoryview,
    indexed_count: int = 0,
    primed_count: int = 0,
) -> int:
    """Fill `bases` from `code`, or fill `code` from `bases` and return its length or OVERFLOW.

    The first `primed_count` bases are given, not coded. The first `indexed_count` of those only
    enter the match finder, and the others train all models.
    """
    model = _build_model(parameters, len(bases), buffers.allocate_zeros)
    counts = indexed_count, primed_count
    return _CODE_BASES(decoding, bases, code, *counts, model, progress.get_progress())


def compute_table_memory(parameters: ModelParameters, base_count: int) -> int:
    sizes: list[int] = []
    _build_model(
        parameters,
        base_count,
        lambda span, length: sizes.append(length * calcsize(get_args(span)[1])),
    )
    return sum(sizes)


def _build_model(
    parameters: ModelParameters, base_count: int, allocate: Callable[[Any, int], Any]
) -> Model:
    tuning = parameters.tuning
    finder = MatchFinder(
        stride=1 << tuning.stride_bits,
        hash_lead=tuning.hash_lead,
        probe_lead=tuning.probe_lead,
        way_count=1 << tuning.way_bits,
        table_bits=tuning.table_bits,
        spans=_make_span("q", (seed.span for seed in parameters.seeds)),
        masks=_make_span("q", map(_build_seed_mask, parameters.seeds)),
        tables=allocate(UInt32s, len(parameters.seeds) << tuning.table_bits),
        history=allocate(Bytes, 2 * -(-base_count // 4) + HISTORY_PADDING),
    )
    slots = _compute_offsets(1 << 2 * phase_model.order for phase_model in parameters.phase_models)
    phase_models = PhaseModels(
        slot_offsets=slots,
        switch_probabilities=_make_span(
            "f", (phase_model.switch_probability / 4096 for phase_model in parameters.phase_models)
        ),
        count_limits=_make_span(
            "f", (1 << phase_model.count_limit_bits for phase_model in parameters.phase_models)
        ),
        table=allocate(Float32s, PHASE_SLOT_SIZE * slots[-1]),
    )
    slots = _compute_offsets(1 << 2 * context.order for context in parameters.context_models)
    context_models = ContextModels(slots, tuning.prior / 16, allocate(UInt32s, slots[-1]))
    return Model(
        finder,
        _scale_match_parameters(tuning),
        phase_models,
        context_models,
        tuning.learning_rate / 16384,
    )


def _scale_match_parameters(tuning: Tuning) -> MatchParameters:
    return MatchParameters(
        max_mismatches=tuning.max_mismatches,
        initial_miss_rate=tuning.initial_miss_rate / 256,
        fast_rate=tuning.fast_rate / 256,
        slow_rate=tuning.slow_rate / 256,
        fast_penalty=tuning.fast_penalty,
        slow_penalty=tuning.slow_penalty,
        mismatch_probability=tuning.mismatch_probability / 256,
        score_floor=1 / (1 << tuning.score_floor_bits),
    )


def _build_seed_mask(seed: Seed) -> int:
    """Return a mask that is equal on both strands. A base's low bit is 1 for pyrimidines."""
    depths = [min(age + 1, seed.span - age) for age in range(seed.span)]
    return sum((1 if depth % seed.period else 3) << 2 * age for age, depth in enumerate(depths))


def _compute_offsets(lengths: Iterable[int]) -> memoryview:
    return _make_span("i", accumulate(lengths, initial=0))


def _make_span(item_format: str, items: Iterable[float]) -> "memoryview[Any]":
    return memoryview(array(item_format, items))
