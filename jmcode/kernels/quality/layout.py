"""Types and constants shared by the quality kernel and its callers. See docs/format-fastq.md."""

from enum import IntEnum
from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Float32s, Int32s, UInt32s

# A score is a path in a tree with this many children per node. A digit selects one child.
RADIX = 8
DIGIT_BITS = 3
# A segment whose score is complete stays at END_NODE while other segments code further digits.
END_NODE, ROOT_NODE = 0, 1
# A path fits 30 bits.
MAX_DEPTH = 10
MAX_CONTEXT_COUNT = 12
TERM_COUNT = 3
# A logit is the bit pattern of its frequency as a float32, so it rises by this much per doubling.
LOGIT_SCALE = 1 << 23
LOGIT_OF_ONE = 127 * LOGIT_SCALE


class Feature(IntEnum):
    """What is known before a score. Each is from 0 to 255; levels are quantized scores."""

    SYMBOL_1 = 0
    SYMBOL_2 = 1
    LEVEL_1 = 2
    LEVEL_2 = 3
    LEVEL_3 = 4
    LEVEL_4 = 5
    FAST_MEAN = 6
    SLOW_MEAN = 7
    READ_MEAN = 8
    MAXIMUM = 9
    VARIATION = 10
    RUN_LENGTH = 11
    POSITION = 12
    REMAINING = 13
    READ_PARITY = 14
    PREVIOUS_MEAN = 15
    PAST_BASES = 16
    NEXT_BASES = 17


class ReadContext(NamedTuple):
    """The side information of a stream of scores."""

    read_lengths: UInt32s
    # The base of each score, from 0 to 3.
    bases: Bytes


class Model(NamedTuple):
    alphabet_size: int
    # For each score, its digits with the first lowest.
    paths: Int32s
    # For each node and digit, four bytes: the child node and, if that is END_NODE, the score, its
    # index in the alphabet and its level.
    children: Int32s
    # For each context, TERM_COUNT pairs of a feature and its bin count.
    terms: Int32s
    # Each context's first bin.
    bin_offsets: Int32s
    # A row of RADIX logits for each node.
    biases: Float32s
    # A row of RADIX logits for each bin and node, and the learning rate of each logit.
    weights: Float32s
    rates: Float32s
    initial_rate: float
    rate_decay: float
    # Weights are updated in a fraction max(warmup_steps / step, min_update_fraction) of the steps.
    warmup_steps: int
    min_update_fraction: float
