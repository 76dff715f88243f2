"""Constants and argument types that the mix kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int16s, Int64s, UInt32s

# A byte is a path through a tree of NODE_COUNT nodes, each with LEAF_COUNT branches.
LEAF_COUNT = 16
NODE_COUNT = 17
# In a route: the byte does not pass through this node.
NO_LEAF = LEAF_COUNT
# In a branch table: values from here up refer to node `value - NODE_BASE`, not to a byte.
NODE_BASE = 256

SLOT_BYTES = 32
# The match's confidence level and the number of nonzero leaf counts in a slot select a weight.
CONFIDENCE_LEVELS = 8
FILL_LEVELS = 32
# The classes of match, by length and by recent misses.
MATCH_CLASS_COUNT = 128
# Count steps have this many roundings, used in rotation, which gives them fractional sizes.
DITHER_COUNT = 16
MAX_FIELDS = 256
RECORD_WORDS = 32
SAVED_RECORD_COUNT = 4
SMALL_TABLE_COUNT = 4

# The features that a context may hash besides the last eight bytes; `features` computes them.
# Their values seed the hashes, so new ones go at the end.
(
    NO_FEATURE,
    CLASS_RUNS,
    SHORT_CLASS_RUNS,
    PREDICTED_BYTE,
    OLDER_BYTES,
    ALIGNMENT,
    WORD,
    PREVIOUS_WORD,
    KEY,
    INDIRECT_ORDER1,
    INDIRECT_ORDER2,
    COLUMN,
    ABOVE,
    TWO_ABOVE,
    AROUND_ABOVE,
    FIELD,
    FIELD_HASH,
    FIELD_ABOVE,
    PIXEL_MEAN,
    PIXEL_PLANE,
    MATCH_CLASS,
    LONG_CLASS_RUNS,
    INSTRUCTION,
    INSTRUCTION_FIELD,
    PREVIOUS_INSTRUCTION,
    PREVIOUS_OPCODES,
    BRACKETS,
    INDIRECT_ORDER3,
    INDIRECT_BYTES,
    LETTERS,
    EARLIER_WORD,
    PREVIOUS_FIELD,
) = FEATURES = range(32)
# The features that need `Tables.order3_histories`.
ORDER3_FEATURES = 1 << INDIRECT_ORDER3 | 1 << INDIRECT_BYTES

# The format of an x86 opcode: the size of its immediate operand, and two flags.
X86_OPERAND_MASK, X86_HAS_MODRM, X86_IS_PREFIX = 7, 8, 16
# One entry for each match class and each pair of 16 hit probability levels.
HIT_MAP_LENGTH = MATCH_CLASS_COUNT << 8


class Variant(NamedTuple):
    """The parameters that are fixed at compile time."""

    decoding: bool
    context_count: int
    selector_count: int
    is_extended: bool


class Tuning(NamedTuple):
    """The model's hyperparameters. docs/format-mix.md gives their scales."""

    initial_weight: int
    initial_match_weight: int
    decaying_rate: int
    base_rate: int
    rate_half_life: int
    bias_rate: int
    short_hash_length: int
    long_hash_length: int
    sufficient_match_length: int
    flag_min_length: int
    flag_max_miss_probability: int
    max_hit_count: int
    # For extended engines only.
    new_row_rate: int = 0
    gain_rate: int = 0


class Layout(NamedTuple):
    """The arrangement of the data, for the row, field and pixel features."""

    # The length of a row; 0 means that line feeds end rows.
    stride: int
    delimiter: int
    pixel_bytes: int


class Model(NamedTuple):
    """The read-only inputs of the symbol loop."""

    tuning: Tuning
    layout: Layout
    # A bit for each feature in use.
    feature_mask: int
    # For each context and then each selector: a mask for the last eight bytes, and two features.
    contexts: Int64s
    # The leaf that each byte takes at each node, and where each leaf of each node leads.
    routes: Bytes
    branches: Int16s
    # For each dither: 16 increments and 16 decrements, by the upper four bits of a count.
    count_steps: Bytes
    byte_classes: Bytes
    x86_opcode_formats: Bytes


class Tables(NamedTuple):
    """The adaptive tables. All start as zeros; hash tables have power-of-two lengths."""

    slots: Bytes
    weights: Int16s
    selected_weights: Int16s
    biases: Int16s
    short_positions: UInt32s
    long_positions: UInt32s
    hit_counters: UInt32s
    indirect_histories: UInt32s
    order3_histories: UInt32s
    class_hit_counters: UInt32s
    hit_map: UInt32s
    # The last SMALL_TABLE_COUNT tables are not journaled.
    gains: Int16s
    match_priors: Int64s
    field_starts: Int64s
    # The symbol loop's records between calls, at intervals of RECORD_WORDS.
    saved_records: Int64s
