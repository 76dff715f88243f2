"""The half of the mix engine that depends only on the data: the match and the context hashes.

A byte's context hashes and match prediction form its context record. The decoder computes a record
just before its use. The encoder precomputes a batch of records, and prefetches their slots.
"""

from typing import Any, NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.range_coder import TOTAL_BITS
from jmcode.kernels.common.scalars import multiply_high, prefetch_item, select_value
from jmcode.kernels.common.spans import copy_record
from jmcode.kernels.mix import features, match_model, mixer
from jmcode.kernels.mix.journal import log_write, view_record
from jmcode.kernels.mix.match_model import PROBABILITY_BITS, PROBABILITY_ONE
from jmcode.kernels.mix.structures import (
    MATCH_CLASS_COUNT,
    NODE_BASE,
    RECORD_WORDS,
    Model,
    Tables,
    Variant,
)

# A context record: these fields, then a hash for each context and selector.
PREDICTED_BYTE, FLAG_WIDTH, MATCH_INPUT, CONFIDENCE_LEVEL, MATCH_CLASS, HASHES = range(6)
_MAX_SELECTORS = 4
RECORD_LENGTH = HASHES + mixer.MAX_CONTEXTS + _MAX_SELECTORS

# The match's input, in 1/1024 bit, and its confidence levels.
_MIN_INPUT, _MEDIUM_INPUT, _HIGH_INPUT, _EXCLUDED_INPUT = 256, 2 << 10, 5 << 10, -4 << 10
NO_MATCH_LEVEL, _EXCLUDED_LEVEL, _LOW_LEVEL = range(3)


class ContextModel(NamedTuple):
    """The state that depends only on the data, so that the encoder can precompute it."""

    state: features.ContextState
    feature_values: Int64s
    match: match_model.Match
    short_search: match_model.Search
    long_search: match_model.Search
    journal: Int64s


@jit_inline
def transfer_records(context_model: ContextModel, words: Int64s, is_saving: bool) -> None:
    _transfer_record(context_model.state, words, is_saving)
    _transfer_record(context_model.match, words[RECORD_WORDS:], is_saving)
    _transfer_record(context_model.short_search, words[2 * RECORD_WORDS :], is_saving)
    _transfer_record(context_model.long_search, words[3 * RECORD_WORDS :], is_saving)


@jit_inline
def _transfer_record(record: Any, words: Int64s, is_saving: bool) -> None:
    if is_saving:
        copy_record(view_record(words, record), record)
    else:
        copy_record(record, view_record(words, record))


@jit_inline
def precompute_record(
    variant: Variant,
    context_model: ContextModel,
    model: Model,
    tables: Tables,
    data: Bytes,
    record: Int64s,
) -> bool:
    byte = data[context_model.state.position]
    hit_probability = record_prediction(variant, context_model, model, tables, record)
    is_mixed = record[FLAG_WIDTH] == 0 or byte != record[PREDICTED_BYTE]
    if is_mixed:
        record_contexts(variant, context_model, model, tables, data, record, hit_probability)
        _prefetch_second_step(variant, model, tables, record, byte)
    update_context_model(variant, context_model, model, tables, data, byte, is_mixed)
    return is_mixed


@jit_inline
def record_prediction(
    variant: Variant, context_model: ContextModel, model: Model, tables: Tables, record: Int64s
) -> int:
    """Record the predicted byte, and the width of its flag's interval or 0 for no flag."""
    tuning, match = model.tuning, context_model.match
    hit_probability = match_model.predict_hit_probability(
        match, context_model.state, tables.hit_counters, tables.match_priors
    )
    if variant.is_extended:
        hit_probability = match_model.refine_hit_probability(
            match, context_model.state, tables, hit_probability
        )
    has_flag = (hit_probability > PROBABILITY_ONE - tuning.flag_max_miss_probability) & (
        match.length >= tuning.flag_min_length
    )
    record[PREDICTED_BYTE] = match.predicted_byte
    record[FLAG_WIDTH] = select_value(has_flag, hit_probability << TOTAL_BITS - PROBABILITY_BITS, 0)
    return hit_probability


@jit_inline
def record_contexts(
    variant: Variant,
    context_model: ContextModel,
    model: Model,
    tables: Tables,
    data: Bytes,
    record: Int64s,
    hit_probability: int,
) -> None:
    match = context_model.match
    features.compute_features(
        context_model.state,
        model,
        tables,
        data,
        match.predicted_byte,
        match.match_class,
        context_model.feature_values,
    )
    for index in range(variant.context_count + variant.selector_count):
        record[HASHES + index] = features.hash_context(
            context_model.state, model, context_model.feature_values, index
        )
    _prefetch_slots(variant, tables, record, 0)
    log_odds = match_model.compute_log_odds(hit_probability)
    confidence_level = _LOW_LEVEL + int(log_odds >= _MEDIUM_INPUT) + int(log_odds >= _HIGH_INPUT)
    # After a miss flag, the predicted byte is an excluded symbol.
    is_excluded = record[FLAG_WIDTH] != 0
    record[MATCH_INPUT] = select_value(is_excluded, _EXCLUDED_INPUT, max(log_odds, _MIN_INPUT))
    record[CONFIDENCE_LEVEL] = select_value(is_excluded, _EXCLUDED_LEVEL, confidence_level)
    record[MATCH_CLASS] = select_value(is_excluded, MATCH_CLASS_COUNT - 1, match.match_class)


@jit_inline
def _prefetch_slots(variant: Variant, tables: Tables, record: Int64s, node: int) -> None:
    for context in range(variant.context_count):
        node_hash = mixer.hash_node(record[HASHES + context], node)
        prefetch_item(tables.slots, mixer.get_slot_start(tables.slots, node_hash))


@jit_inline
def _prefetch_second_step(
    variant: Variant, model: Model, tables: Tables, record: Int64s, byte: int
) -> None:
    node = model.branches[model.routes[byte]] - NODE_BASE
    if node >= 0:
        _prefetch_slots(variant, tables, record, node)


@jit_inline
def prefetch_speculatively(
    variant: Variant,
    context_model: ContextModel,
    model: Model,
    tables: Tables,
    data: Bytes,
    record: Int64s,
) -> None:
    """Decoding: prefetch the slots that are needed next if the predicted byte is correct."""
    predicted_byte, future = context_model.match.predicted_byte, features.create_context_state()
    _prefetch_second_step(variant, model, tables, record, predicted_byte)
    data[context_model.state.position] = predicted_byte
    copy_record(future, context_model.state)
    features.update_context_state(future, model, tables, predicted_byte, False)
    next_prediction = data[future.position - context_model.match.distance]
    features.compute_features(
        future,
        model,
        tables,
        data,
        next_prediction,
        context_model.match.match_class,
        context_model.feature_values,
    )
    for context in range(variant.context_count):
        context_hash = features.hash_context(future, model, context_model.feature_values, context)
        prefetch_item(tables.slots, mixer.get_slot_start(tables.slots, context_hash))


@jit_inline
def update_context_model(
    variant: Variant,
    context_model: ContextModel,
    model: Model,
    tables: Tables,
    data: Bytes,
    byte: int,
    is_mixed: bool,
) -> None:
    match, state = context_model.match, context_model.state
    if len(context_model.journal):
        _log_context_writes(context_model, tables)
    if variant.is_extended:
        match_model.update_refinement(match, model.tuning, tables, byte)
    match_model.update_match(match, model.tuning, tables.hit_counters, tables.match_priors, byte)
    features.update_context_state(state, model, tables, byte, True)
    if is_mixed:
        short, long = context_model.short_search, context_model.long_search
        match_model.advance_searches(match, short, long, state, model.tuning, tables, data)
    else:
        match_model.suspend_searches(context_model.short_search, context_model.long_search)
    match.predicted_byte = data[state.position - match.distance]


@jit_inline
def _log_context_writes(context_model: ContextModel, tables: Tables) -> None:
    """Log the entries that the next `update_context_model` may write."""
    journal, state, histories = (
        context_model.journal,
        context_model.state,
        tables.indirect_histories,
    )
    log_write(journal, tables.hit_counters, context_model.match.counter_index)
    log_write(journal, histories, features.get_pair_index(state, histories))
    log_write(journal, histories, state.recent & 0xFF)
    order3_histories = tables.order3_histories
    log_write(journal, order3_histories, features.get_order3_index(state, order3_histories))
    log_write(journal, tables.class_hit_counters, context_model.match.class_counter_index)
    log_write(journal, tables.hit_map, context_model.match.hit_map_index)
    short, long = tables.short_positions, tables.long_positions
    log_write(journal, short, multiply_high(context_model.short_search.hash, len(short)))
    log_write(journal, long, multiply_high(context_model.long_search.hash, len(long)))
