"""Predicts the 15 binary decisions of one node, one per vector lane, and updates the model.

A slot holds one context's statistics at one node: a 16-bit checksum in lane 0, and for each
decision two bytes, the logarithms of its discounted counts of zeros and of ones. Their difference
is the context's input to the mixer. The first increment is large, like the mixture's boundary
prior: a deterministic context gets more confidence than its count alone would give.

An input's weight is a sum of rows. The slot's fill level and the match's confidence level select
one, and each selector selects another. Inputs are in 1/1024 bit and weights in 1/8192.
"""

from typing import NamedTuple

from jmcode.kernels.common.fixed_point import (
    Int16x16,
    UInt8x16,
    UInt8x32,
    add_saturated,
    define_pair_difference,
    look_up_lanes,
    multiply_rounded,
    subtract_saturated,
)
from jmcode.kernels.common.interface import Bytes, Int16s, Int64s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_ones,
    load_word,
    multiply_high,
    select_value,
    wrapping_add,
    wrapping_multiply,
)
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import (
    Lanes,
    define_constant,
    define_shuffle,
    load_vector,
    pack_mask,
    reinterpret_lanes,
    select_lanes,
    splat_scalar,
    store_vector,
)
from jmcode.kernels.mix.leaf_coder import PROBABILITY_SCALE, clamp_log_odds
from jmcode.kernels.mix.structures import (
    CONFIDENCE_LEVELS,
    DITHER_COUNT,
    FILL_LEVELS,
    LEAF_COUNT,
    SLOT_BYTES,
    Tables,
    Tuning,
)

MAX_CONTEXTS = 16
_MAX_INPUTS = MAX_CONTEXTS + 2
_ROWS_PER_INPUT = CONFIDENCE_LEVELS * FILL_LEVELS
# The extra learning rate of a selected row halves each time that its use count doubles from this.
_NEW_ROW_USE_BITS = 7
_CHECKSUM_SHIFT = 23
_NODE_SALT = 0x5FB21C651E98DF25

_subtract_counts = define_pair_difference(48)
_get_first_lane_one = define_constant(Int16x16, [1] + [0] * 15)
_replace_first_lane = define_shuffle([16, *range(1, 16)])


class Paths(NamedTuple):
    """For each leaf and for NO_LEAF, a vector over the decisions on its path."""

    # +1 where the path takes the 1 branch, -1 where it takes the 0 branch.
    signs: Int16s
    # Byte masks for the count of the branch that is taken, and of the opposite branch.
    taken: Int16s
    opposite: Int16s


class Workspace(NamedTuple):
    """Intermediate values of a prediction, which the update reuses."""

    counts: Int16s
    inputs: Int16s
    slot_starts: Int64s
    weight_starts: Int64s
    selected_starts: Int64s


create_path_vectors = define_local_span(Int16s, (LEAF_COUNT + 1) * LEAF_COUNT)
create_input_vectors = define_local_span(Int16s, _MAX_INPUTS * LEAF_COUNT)
create_offsets = define_local_span(Int64s, _MAX_INPUTS)


@jit_function
def initialize_paths(paths: Paths) -> None:
    for leaf in range(LEAF_COUNT):
        heap_index = LEAF_COUNT + leaf
        while heap_index > 1:
            lane, bit = leaf * LEAF_COUNT + (heap_index >> 1), heap_index & 1
            paths.signs[lane] = 2 * bit - 1
            paths.taken[lane] = 0xFF << 8 * bit
            paths.opposite[lane] = 0xFF00 >> 8 * bit
            heap_index >>= 1


@jit_function
def initialize_weights(weights: Int16s, tuning: Tuning, context_count: int) -> None:
    for row in range((context_count + 1) * _ROWS_PER_INPUT):
        is_match = row >= context_count * _ROWS_PER_INPUT
        weight = tuning.initial_match_weight if is_match else tuning.initial_weight
        store_vector(weights, row * LEAF_COUNT, splat_scalar(Int16x16, weight))


@jit_inline
def hash_node(context_hash: int, node: int) -> int:
    return wrapping_add(context_hash, wrapping_multiply(node, _NODE_SALT))


@jit_inline
def get_slot_start(slots: Bytes, node_hash: int) -> int:
    return multiply_high(node_hash, len(slots)) & -SLOT_BYTES


@jit_inline
def read_slot(
    workspace: Workspace,
    slots: Bytes,
    context: int,
    node_hash: int,
    confidence_level: int,
    is_two_way: bool,
) -> None:
    """Set the input of `context`. A slot with a different checksum is treated as empty."""
    start = get_slot_start(slots, node_hash)
    if is_two_way:
        start = _select_slot(slots, start, node_hash >> _CHECKSUM_SHIFT & 0xFFFF)
    stored = load_vector(Int16x16, slots, start)
    checksum = splat_scalar(Int16x16, node_hash >> _CHECKSUM_SHIFT)
    counts = select_lanes(splat_scalar(Int16x16, stored[0]) == checksum, stored, 0)
    pairs = reinterpret_lanes(UInt8x32, counts)
    fill_level = count_ones(pack_mask(pairs != 0) >> LEAF_COUNT)
    store_vector(workspace.counts, context * LEAF_COUNT, _replace_first_lane(counts, checksum))
    workspace.slot_starts[context] = start
    set_input(workspace, context, _subtract_counts(pairs), confidence_level, fill_level)


@jit_inline
def _select_slot(slots: Bytes, first: int, checksum: int) -> int:
    """Return the slot with `checksum` in the cache line of `first`, or else the less used one."""
    second = first ^ SLOT_BYTES
    # Bytes 2 and 3 are the counts of the first decision, which every use of a slot updates.
    is_less_used = slots[second + 2] + slots[second + 3] < slots[first + 2] + slots[first + 3]
    start = select_value(is_less_used, second, first)
    start = select_value(load_word(slots, second) & 0xFFFF == checksum, second, start)
    return select_value(load_word(slots, first) & 0xFFFF == checksum, first, start)


@jit_inline
def set_input(
    workspace: Workspace, index: int, value: Lanes, confidence_level: int, fill: int
) -> None:
    store_vector(workspace.inputs, index * LEAF_COUNT, value)
    workspace.weight_starts[index] = (
        index * _ROWS_PER_INPUT + confidence_level * FILL_LEVELS + fill
    ) * LEAF_COUNT


@jit_inline
def select_weights(
    workspace: Workspace, tables: Tables, input_count: int, selector: int, node_hash: int
) -> None:
    rows = len(tables.selected_weights) // (input_count * LEAF_COUNT)
    workspace.selected_starts[selector] = multiply_high(node_hash, rows) * input_count * LEAF_COUNT


@jit_inline
def predict_log_odds(
    workspace: Workspace, tables: Tables, input_count: int, selector_count: int, bias_start: int
) -> Lanes:
    log_odds = load_vector(Int16x16, tables.biases, bias_start) >> 2
    for index in range(input_count):
        weight = load_vector(Int16x16, tables.weights, workspace.weight_starts[index])
        for selector in range(selector_count):
            start = workspace.selected_starts[selector] + index * LEAF_COUNT
            weight = add_saturated(weight, load_vector(Int16x16, tables.selected_weights, start))
        term = multiply_rounded(load_vector(Int16x16, workspace.inputs, index * LEAF_COUNT), weight)
        log_odds = add_saturated(log_odds, term)
    return log_odds


@jit_inline
def apply_gain(gains: Int16s, node: int, log_odds: Lanes) -> Lanes:
    """Multiply each decision's log-odds by 1 + gain / 8192, to calibrate the mixer's confidence."""
    gain = load_vector(Int16x16, gains, node * LEAF_COUNT)
    return add_saturated(log_odds, multiply_rounded(clamp_log_odds(log_odds) << 2, gain))


@jit_inline
def train_gain(gains: Int16s, node: int, log_odds: Lanes, scaled_error: Lanes) -> None:
    change = multiply_rounded(clamp_log_odds(log_odds) << 2, scaled_error)
    update_weights(gains, node * LEAF_COUNT, change)


@jit_inline
def compute_error(paths: Paths, leaf: int, zero_probabilities: Lanes) -> Lanes:
    signs = load_vector(Int16x16, paths.signs, leaf * LEAF_COUNT)
    zeros = select_lanes(signs < 0, splat_scalar(Int16x16, PROBABILITY_SCALE), 0)
    return select_lanes(signs != 0, zero_probabilities - zeros, 0)


@jit_inline
def update_weights(rows: Int16s, start: int, change: Lanes) -> None:
    store_vector(rows, start, add_saturated(load_vector(Int16x16, rows, start), change))


@jit_inline
def train_mixer(
    workspace: Workspace, tables: Tables, input_count: int, selector_count: int, scaled_error: Lanes
) -> None:
    """Take one step of gradient descent on the code length."""
    for index in range(input_count):
        change = multiply_rounded(
            load_vector(Int16x16, workspace.inputs, index * LEAF_COUNT), scaled_error
        )
        update_weights(tables.weights, workspace.weight_starts[index], change)
        for selector in range(selector_count):
            update_weights(
                tables.selected_weights,
                workspace.selected_starts[selector] + index * LEAF_COUNT,
                change,
            )


@jit_inline
def train_new_rows_faster(
    workspace: Workspace,
    tables: Tables,
    input_count: int,
    selector_count: int,
    error: Lanes,
    rate: int,
    new_row_rate: int,
) -> None:
    """Like `train_mixer`, with a rate for each selected row. Lane 0 counts the row's uses."""
    train_mixer(workspace, tables, input_count, 0, scale_error(error, rate))
    for selector in range(selector_count):
        row = tables.selected_weights[workspace.selected_starts[selector] :]
        extra_rate = new_row_rate >> bit_length(row[0] >> _NEW_ROW_USE_BITS)
        scaled_error = scale_error(error, (rate >> 1) + extra_rate)
        for index in range(input_count):
            inputs = load_vector(Int16x16, workspace.inputs, index * LEAF_COUNT)
            change = multiply_rounded(inputs, scaled_error)
            change = change | _get_first_lane_one() if index == 0 else change
            update_weights(row, index * LEAF_COUNT, change)


@jit_inline
def scale_error(error: Lanes, rate: int) -> Lanes:
    return multiply_rounded(error, splat_scalar(Int16x16, rate))


@jit_inline
def get_fill_signature(workspace: Workspace, context_count: int) -> int:
    """Return two bits for each context's slot: whether it is empty, deterministic or neither."""
    signature = 0
    for context in range(context_count):
        signature = signature << 2 | min(
            workspace.weight_starts[context] // LEAF_COUNT & FILL_LEVELS - 1, 2
        )
    return signature


@jit_inline
def update_counts(
    workspace: Workspace,
    slots: Bytes,
    context_count: int,
    paths: Paths,
    leaf: int,
    steps: Bytes,
    position: int,
) -> None:
    """Increment the counts on the path to `leaf`, and discount the opposite counts."""
    dither = (position & DITHER_COUNT - 1) * 32
    increments, decrements = (
        load_vector(UInt8x16, steps, dither),
        load_vector(UInt8x16, steps, dither + 16),
    )
    taken = load_vector(UInt8x32, paths.taken, leaf * LEAF_COUNT)
    opposite = load_vector(UInt8x32, paths.opposite, leaf * LEAF_COUNT)
    for context in range(context_count):
        counts = load_vector(UInt8x32, workspace.counts, context * LEAF_COUNT)
        sizes = counts >> 4
        counts = add_saturated(counts, look_up_lanes(increments, sizes) & taken)
        counts = subtract_saturated(counts, look_up_lanes(decrements, sizes) & opposite)
        store_vector(slots, workspace.slot_starts[context], counts)
