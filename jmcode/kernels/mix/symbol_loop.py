"""The mix engine's symbol loop, for both directions.

A byte that the match model predicts with high probability costs one flag. Any other is coded as a
path through a 16-way tree, in one to three steps. At each step the contexts' slots and the match
give inputs to the mixer, whose 15 log-odds become one range-coder interval.

The loop resumes where its last call on the same tables ended, with a new range code.
"""

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import CANCELLED, OVERFLOW, Bytes, Int64s, Progress
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import report_progress
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.mix import features, leaf_coder, match_model, mixer
from jmcode.kernels.mix.context_records import (
    FLAG_WIDTH,
    PREDICTED_BYTE,
    RECORD_LENGTH,
    ContextModel,
    precompute_record,
    prefetch_speculatively,
    record_contexts,
    record_prediction,
    transfer_records,
    update_context_model,
)
from jmcode.kernels.mix.step_coder import Predictor, code_step
from jmcode.kernels.mix.structures import LEAF_COUNT, NODE_BASE, Model, Tables, Tuning, Variant

_BATCH_SIZE = 64
# Slots up to this size stay in the CPU's cache.
_CACHED_SLOT_BYTES = 4 << 20

_create_ring = define_local_span(Int64s, _BATCH_SIZE * RECORD_LENGTH)


@jit_inline
def code_block(
    decoding: bool,
    context_count: int,
    selector_count: int,
    is_extended: bool,
    data: Bytes,
    code: Bytes,
    model: Model,
    tables: Tables,
    stops_on_overflow: bool,
    journal: Int64s,
    progress: Progress,
) -> int:
    """Fill `data` from `code`, or fill `code` from `data` and return its length or OVERFLOW.

    Only the bytes after those that `tables` have seen are coded.
    """
    variant = Variant(decoding, context_count, selector_count, is_extended)
    context_model = ContextModel(
        features.create_context_state(),
        features.create_features(),
        match_model.create_match(),
        match_model.create_search(),
        match_model.create_search(),
        journal,
    )
    predictor = Predictor(
        range_coder.create_coder(),
        mixer.Paths(
            mixer.create_path_vectors(), mixer.create_path_vectors(), mixer.create_path_vectors()
        ),
        mixer.Workspace(
            mixer.create_input_vectors(),
            mixer.create_input_vectors(),
            mixer.create_offsets(),
            mixer.create_offsets(),
            mixer.create_offsets(),
        ),
        leaf_coder.create_starts(),
        journal,
    )
    ring = _create_ring()
    transfer_records(context_model, tables.saved_records, False)
    start = context_model.state.position
    if start == 0:
        match_model.initialize_match(context_model.match, tables.match_priors)
        mixer.initialize_weights(tables.weights, model.tuning, context_count)
    mixer.initialize_paths(predictor.paths)
    range_coder.start_coder(decoding, predictor.coder, code)
    mixed_count = 0
    for first in range(start, len(data), _BATCH_SIZE):
        if report_progress(progress, first - start, len(data) - start):
            return CANCELLED
        if not decoding and stops_on_overflow and range_coder.has_overflowed(predictor.coder, code):
            return OVERFLOW
        batch = range(first, min(first + _BATCH_SIZE, len(data)))
        if not decoding:
            if mixed_count > _BATCH_SIZE // 8:
                match_model.prefetch_searches(model.tuning, tables, data, first, _BATCH_SIZE)
            mixed_count = 0
            for position in batch:
                mixed_count += precompute_record(
                    variant, context_model, model, tables, data, _get_record(ring, position)
                )
        rate = _compute_learning_rate(model.tuning, first)
        for position in batch:
            record = _get_record(ring, 0 if decoding else position)
            _code_byte(
                variant, context_model, predictor, model, tables, data, code, record, position, rate
            )
    transfer_records(context_model, tables.saved_records, True)
    return 0 if decoding else range_coder.finish_coder(predictor.coder, code)


@jit_inline
def _get_record(ring: Int64s, position: int) -> Int64s:
    return ring[(position & _BATCH_SIZE - 1) * RECORD_LENGTH :]


@jit_inline
def _compute_learning_rate(tuning: Tuning, position: int) -> int:
    decayed = tuning.decaying_rate * tuning.rate_half_life // (tuning.rate_half_life + position)
    return tuning.base_rate + decayed


@jit_inline
def _code_byte(
    variant: Variant,
    context_model: ContextModel,
    predictor: Predictor,
    model: Model,
    tables: Tables,
    data: Bytes,
    code: Bytes,
    record: Int64s,
    position: int,
    rate: int,
) -> None:
    decoding = variant.decoding
    hit_probability = (
        record_prediction(variant, context_model, model, tables, record) if decoding else 0
    )
    byte = record[PREDICTED_BYTE] if decoding else data[position]
    is_mixed = record[FLAG_WIDTH] == 0 or range_coder.code_bit(
        decoding, predictor.coder, code, record[FLAG_WIDTH], byte != record[PREDICTED_BYTE]
    )
    if is_mixed:
        if decoding:
            record_contexts(variant, context_model, model, tables, data, record, hit_probability)
            if len(tables.slots) > _CACHED_SLOT_BYTES:
                prefetch_speculatively(variant, context_model, model, tables, data, record)
        branch = NODE_BASE
        while branch >= NODE_BASE:
            node = branch - NODE_BASE
            leaf = model.routes[node << 8 | byte]
            leaf = code_step(
                variant, predictor, model, tables, code, record, node, leaf, position, rate
            )
            branch = model.branches[node * LEAF_COUNT + leaf]
        byte = branch
    if decoding:
        data[position] = byte
        update_context_model(variant, context_model, model, tables, data, byte, is_mixed)
