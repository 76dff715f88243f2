"""The symbol loop, for both directions."""

from typing import NamedTuple

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Float32s,
    Int64s,
    Progress,
    Record,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import TOTAL, Coder
from jmcode.kernels.common.scalars import count_ones, report_progress
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    convert_lanes,
    pack_mask,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.nucleotide import (
    context_models,
    history,
    match_finder,
    match_models,
    mixer,
    phase_models,
)
from jmcode.kernels.nucleotide.arithmetic import (
    LOG2_SCALE,
    FloatX4,
    IntX4,
    approximate_log2,
    compute_prefix_sums,
    sum_lanes,
    swap_pairs,
    unpack_bytes,
)
from jmcode.kernels.nucleotide.history import BASES_PER_WORD, RecentBases
from jmcode.kernels.nucleotide.layout import (
    LANE_COUNT,
    MAX_PHASE_MODELS,
    MAX_SEEDS,
    MAX_WAYS,
    MatchFinder,
    Model,
)
from jmcode.kernels.nucleotide.match_finder import Lookup
from jmcode.kernels.nucleotide.match_models import MatchModels
from jmcode.kernels.nucleotide.mixer import Mixer

_REPORT_INTERVAL = 1 << 16
# Below TOTAL by more than float32 can round up, so the last base's interval is never empty.
_SCALE = float(TOTAL - 4096)

# The inputs: the match models' scores; the same scores after a transition mutation, which swaps
# A with G and C with T; the phase models; and the context models.
_MATCH_INPUT, _TRANSITION_INPUT, _FIRST_PHASE_INPUT = range(3)
# The weights start as a plain product of experts, divided equally within each kind of model.
_MATCH_WEIGHT, _PHASE_WEIGHT, _CONTEXT_WEIGHT = 0.3, 0.6, 0.2


class _MixerContext(Record):
    """The match models' results on the previous bases, which select the mixer weights."""

    confidence: int
    last_two_misses: int


class _Scratch(NamedTuple):
    mixer: Mixer
    posteriors: Float32s
    # The reciprocal of each phase model's probability for each base.
    reciprocals: Float32s
    lookup: Lookup
    boundaries: Int64s


_create_mixer_context = define_local_record(_MixerContext)
_create_posteriors = define_local_span(Float32s, MAX_PHASE_MODELS * LANE_COUNT)
_create_reciprocals = define_local_span(Float32s, MAX_PHASE_MODELS * 4)
_create_seed_array = define_local_span(Int64s, MAX_SEEDS)
_create_offsets = define_local_span(Int64s, MAX_SEEDS * MAX_WAYS)
_create_boundaries = define_local_span(Int64s, 5)


@jit_function
def code_bases(
    decoding: bool,
    bases: Bytes,
    code: Bytes,
    indexed_count: int,
    primed_count: int,
    model: Model,
    progress: Progress,
) -> int:
    """Encode and return the code's length, or decode and return 0.

    OVERFLOW means that the code does not fit, or that a byte is not a base.
    """
    scratch = _Scratch(
        Mixer(mixer.create_weights(), mixer.create_inputs(), mixer.create_weight_indices()),
        _create_posteriors(),
        _create_reciprocals(),
        Lookup(_create_seed_array(), _create_seed_array(), _create_offsets()),
        _create_boundaries(),
    )
    coder, recent, mixer_context = (
        range_coder.create_coder(),
        history.create_recent_bases(),
        _create_mixer_context(),
    )
    matches, candidates = match_models.create_match_models(), scratch.lookup.offsets[:0]
    _initialize_model(model, scratch)
    range_coder.start_coder(decoding, coder, code)
    if _index_bases(model.finder, scratch.lookup, recent, bases[:indexed_count], progress):
        return CANCELLED
    for position in range(indexed_count, len(bases)):
        if position % _REPORT_INTERVAL == 0:
            if report_progress(progress, position, len(bases)):
                return CANCELLED
            if not decoding and range_coder.has_overflowed(coder, code):
                return OVERFLOW
        if not decoding and bases[position] > 3:
            return OVERFLOW
        if position >= BASES_PER_WORD:
            matches, candidates = _find_matches(
                model, scratch.lookup, matches, candidates, recent, position
            )
        scores = match_models.score_bases(matches, model.match_parameters)
        mixture = _predict_base(model, scratch, scores, recent.newest_low, mixer_context)
        base = bases[position]
        if position >= primed_count:
            base = _code_base(decoding, coder, code, scratch.boundaries, mixture, base)
            if decoding:
                bases[position] = base
        _update_models(model, scratch, mixture, recent.newest_low, base)
        _update_mixer_context(mixer_context, scores, base)
        matches = match_models.update_miss_rates(matches, model.match_parameters, base)
        history.append_base(recent, base)
    return 0 if decoding else range_coder.finish_coder(coder, code)


@jit_inline
def _index_bases(
    finder: MatchFinder, lookup: Lookup, recent: RecentBases, bases: Bytes, progress: Progress
) -> bool:
    """Run only the match finder's stages of `_find_matches`. Return whether it was cancelled."""
    for position in range(len(bases)):
        if position >= BASES_PER_WORD:
            update_distance = -position & finder.stride - 1
            if update_distance == finder.probe_lead:
                match_finder.probe_buckets(finder, lookup)
            if update_distance == 0:
                history.store_recent_bases(finder.history, recent, position)
                if progress.cancelled:
                    return True
            if update_distance == finder.hash_lead:
                match_finder.hash_seeds(finder, lookup, recent, position)
        history.append_base(recent, bases[position])
    return False


@jit_inline
def _count_models(model: Model) -> tuple[int, int]:
    return len(model.phase_models.slot_offsets) - 1, len(model.context_models.slot_offsets) - 1


@jit_inline
def _initialize_model(model: Model, scratch: _Scratch) -> None:
    phase_model_count, context_count = _count_models(model)
    phase_models.initialize_models(model.phase_models, scratch.posteriors)
    weights = scratch.mixer.weights
    mixer.initialize_weights(weights, _MATCH_INPUT, _MATCH_WEIGHT)
    for index in range(phase_model_count):
        mixer.initialize_weights(
            weights, _FIRST_PHASE_INPUT + index, _PHASE_WEIGHT / phase_model_count
        )
    for index in range(context_count):
        weight = _CONTEXT_WEIGHT / context_count
        mixer.initialize_weights(weights, _FIRST_PHASE_INPUT + phase_model_count + index, weight)
    scratch.boundaries[4] = TOTAL


@jit_inline
def _find_matches(
    model: Model,
    lookup: Lookup,
    matches: MatchModels,
    candidates: Int64s,
    recent: RecentBases,
    position: int,
) -> tuple[MatchModels, Int64s]:
    """Run the three lookup stages once per stride. `candidates` carries the probe result."""
    update_distance = -position & model.finder.stride - 1
    if update_distance == model.finder.probe_lead:
        candidates = match_finder.probe_buckets(model.finder, lookup)
    if update_distance == 0:
        history.store_recent_bases(model.finder.history, recent, position)
        matches = match_models.load_predictions(matches, model.finder, position)
        for index in range(len(candidates)):
            matches = match_models.admit_candidate(
                matches, model.match_parameters, model.finder, recent, position, candidates[index]
            )
    if update_distance == model.finder.hash_lead:
        match_finder.hash_seeds(model.finder, lookup, recent, position)
    return matches, candidates


@jit_inline
def _predict_base(
    model: Model, scratch: _Scratch, scores: Lanes, recent_bases: int, mixer_context: _MixerContext
) -> Lanes:
    phase_model_count, context_count = _count_models(model)
    confidence, misses = mixer_context.confidence, mixer_context.last_two_misses
    log_scores = approximate_log2(scores)
    logits = mixer.apply_weight(
        scratch.mixer, _MATCH_INPUT, log_scores, confidence, misses
    ) + mixer.apply_weight(
        scratch.mixer, _TRANSITION_INPUT, swap_pairs(log_scores, log_scores), confidence, misses
    )
    for context in range(context_count):
        counts, level = context_models.predict_base(model.context_models, context, recent_bases)
        index = _FIRST_PHASE_INPUT + phase_model_count + context
        logits = logits + mixer.apply_weight(
            scratch.mixer, index, approximate_log2(counts), confidence, level
        )
    for phase_model in range(phase_model_count):
        probabilities = phase_models.predict_base(
            model.phase_models, phase_model, scratch.posteriors, recent_bases
        )
        store_vector(scratch.reciprocals, 4 * phase_model, splat_scalar(FloatX4, 1) / probabilities)
        index = _FIRST_PHASE_INPUT + phase_model
        logits = logits + mixer.apply_weight(
            scratch.mixer, index, approximate_log2(probabilities), confidence, misses
        )
    return mixer.compute_mixture(logits)


@jit_inline
def _code_base(
    decoding: bool, coder: Coder, code: Bytes, boundaries: Int64s, mixture: Lanes, base: int
) -> int:
    """Encode `base`, or ignore it and decode. Return the base."""
    prefix_sums, total = compute_prefix_sums(mixture), sum_lanes(mixture)
    ends = convert_lanes(IntX4, prefix_sums * _SCALE / total)
    for index in range(3):
        boundaries[index + 1] = ends[index] + index + 1
    if decoding:
        # This estimate is nearly always right, so the CPU speculates past the exact division.
        base = count_ones(pack_mask(prefix_sums < total * (coder.low / coder.range)) & 0b111)
        if not _contains_code(coder, boundaries, base):
            base = 0
            while not _contains_code(coder, boundaries, base):
                base += 1
    range_coder.code_interval(decoding, coder, code, boundaries[base], boundaries[base + 1])
    return base


@jit_inline
def _contains_code(coder: Coder, boundaries: Int64s, base: int) -> bool:
    begin, end = boundaries[base], boundaries[base + 1]
    return range_coder.is_below(coder, end) and not range_coder.is_below(coder, begin)


@jit_inline
def _update_models(
    model: Model, scratch: _Scratch, mixture: Lanes, recent_bases: int, base: int
) -> None:
    phase_model_count, context_count = _count_models(model)
    for phase_model in range(phase_model_count):
        reciprocal = scratch.reciprocals[4 * phase_model + base]
        phase_models.update_model(
            model.phase_models, phase_model, scratch.posteriors, recent_bases, base, reciprocal
        )
    for context in range(context_count):
        context_models.update_counts(model.context_models, context, recent_bases, base)
    errors = (unpack_bytes(1 << 8 * base) - mixture / sum_lanes(mixture)) * (
        model.learning_rate / LOG2_SCALE
    )
    for index in range(_FIRST_PHASE_INPUT + phase_model_count + context_count):
        mixer.update_weight(scratch.mixer, index, errors)


@jit_inline
def _update_mixer_context(mixer_context: _MixerContext, scores: Lanes, base: int) -> None:
    missed = (scores + scores - sum_lanes(scores))[base] < 0
    mixer_context.last_two_misses = (mixer_context.last_two_misses << 1 | missed) & 3
    mixer_context.confidence = mixer.quantize_confidence(scores)
