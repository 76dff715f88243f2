"""Codes one 16-way step of a byte: mixes the inputs, codes the leaf and updates the model."""

from typing import NamedTuple

from jmcode.kernels.common.fixed_point import Int16x16
from jmcode.kernels.common.interface import Bytes, Int64s, UInt32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.range_coder import Coder
from jmcode.kernels.common.scalars import hash_word, select_value, wrapping_add
from jmcode.kernels.common.vectors import load_vector, splat_scalar
from jmcode.kernels.mix import leaf_coder, mixer
from jmcode.kernels.mix.context_records import (
    CONFIDENCE_LEVEL,
    HASHES,
    MATCH_CLASS,
    MATCH_INPUT,
    NO_MATCH_LEVEL,
    PREDICTED_BYTE,
)
from jmcode.kernels.mix.journal import log_write
from jmcode.kernels.mix.structures import (
    LEAF_COUNT,
    MATCH_CLASS_COUNT,
    NO_LEAF,
    Model,
    Tables,
    Variant,
)

_CONSTANT_INPUT = 1024
# An extended engine's last selector also hashes the fill levels of this many contexts.
_FILL_CONTEXTS = 6


class Predictor(NamedTuple):
    """The range coder and the mixer's working memory."""

    coder: Coder
    paths: mixer.Paths
    workspace: mixer.Workspace
    leaf_starts: UInt32s
    journal: Int64s


@jit_inline
def code_step(
    variant: Variant,
    predictor: Predictor,
    model: Model,
    tables: Tables,
    code: Bytes,
    record: Int64s,
    node: int,
    leaf: int,
    position: int,
    rate: int,
) -> int:
    """Code one leaf of `node` and update the model. The decoder ignores `leaf`."""
    workspace, paths, tuning = predictor.workspace, predictor.paths, model.tuning
    input_count, selector_count = _count_inputs(variant), variant.selector_count
    predicted_leaf = model.routes[node << 8 | record[PREDICTED_BYTE]]
    _set_inputs(variant, predictor, tables, record, node, predicted_leaf)
    _select_weights(variant, workspace, tables, record, node)
    bias_row = (node * (LEAF_COUNT + 1) + predicted_leaf) * (MATCH_CLASS_COUNT + 1)
    bias_start = (bias_row + record[MATCH_CLASS]) * LEAF_COUNT & len(tables.biases) - 1
    log_odds = mixed = mixer.predict_log_odds(
        workspace, tables, input_count, selector_count, bias_start
    )
    if variant.is_extended:
        log_odds = mixer.apply_gain(tables.gains, node, mixed)

    leaf = leaf_coder.code_leaf(
        variant.decoding, predictor.coder, code, predictor.leaf_starts, log_odds, leaf
    )

    error = mixer.compute_error(paths, leaf, leaf_coder.compute_zero_probabilities(log_odds))
    if variant.is_extended:
        mixer.train_gain(tables.gains, node, mixed, mixer.scale_error(error, tuning.gain_rate))
        mixer.train_new_rows_faster(
            workspace, tables, input_count, selector_count, error, rate, tuning.new_row_rate
        )
    else:
        mixer.train_mixer(
            workspace, tables, input_count, selector_count, mixer.scale_error(error, rate)
        )
    mixer.update_weights(tables.biases, bias_start, mixer.scale_error(error, tuning.bias_rate))
    mixer.update_counts(
        workspace, tables.slots, variant.context_count, paths, leaf, model.count_steps, position
    )
    if len(predictor.journal):
        _log_step_writes(variant, predictor.journal, workspace, tables, bias_start)
    return leaf


@jit_inline
def _count_inputs(variant: Variant) -> int:
    """The inputs are the contexts, the match and, in an extended engine, a constant."""
    return variant.context_count + 1 + int(variant.is_extended)


@jit_inline
def _set_inputs(
    variant: Variant,
    predictor: Predictor,
    tables: Tables,
    record: Int64s,
    node: int,
    predicted_leaf: int,
) -> None:
    workspace, context_count = predictor.workspace, variant.context_count
    confidence_level = select_value(
        predicted_leaf == NO_LEAF, NO_MATCH_LEVEL, record[CONFIDENCE_LEVEL]
    )
    for context in range(context_count):
        node_hash = mixer.hash_node(record[HASHES + context], node)
        mixer.read_slot(
            workspace, tables.slots, context, node_hash, confidence_level, variant.is_extended
        )
    predicted_path = load_vector(Int16x16, predictor.paths.signs, predicted_leaf * LEAF_COUNT)
    mixer.set_input(
        workspace, context_count, predicted_path * record[MATCH_INPUT], confidence_level, node
    )
    if variant.is_extended:
        constant = splat_scalar(Int16x16, _CONSTANT_INPUT)
        mixer.set_input(workspace, context_count + 1, constant, confidence_level, node)


@jit_inline
def _select_weights(
    variant: Variant, workspace: mixer.Workspace, tables: Tables, record: Int64s, node: int
) -> None:
    for selector in range(variant.selector_count):
        node_hash = mixer.hash_node(record[HASHES + variant.context_count + selector], node)
        if variant.is_extended and selector == variant.selector_count - 1:
            signature = mixer.get_fill_signature(
                workspace, min(variant.context_count, _FILL_CONTEXTS)
            )
            node_hash = wrapping_add(node_hash, hash_word(signature))
        mixer.select_weights(workspace, tables, _count_inputs(variant), selector, node_hash)


@jit_inline
def _log_step_writes(
    variant: Variant, journal: Int64s, workspace: mixer.Workspace, tables: Tables, bias_start: int
) -> None:
    log_write(journal, tables.biases, bias_start)
    for context in range(variant.context_count):
        log_write(journal, tables.slots, workspace.slot_starts[context])
    for index in range(_count_inputs(variant)):
        log_write(journal, tables.weights, workspace.weight_starts[index])
        for selector in range(variant.selector_count):
            start = workspace.selected_starts[selector] + index * LEAF_COUNT
            log_write(journal, tables.selected_weights, start)
