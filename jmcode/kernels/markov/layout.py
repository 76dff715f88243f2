"""The types that the Markov kernels share with their callers.

A context is a number in base A whose lowest digit is the most recent symbol. The nodes of a
context tree are numbered breadth first: the root is 0, and `node * A + 1 + symbol` extends a
node's context one symbol further into the past.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import (
    Bytes,
    Float64s,
    Int64s,
    Record,
)

LANES = 8
# A model has at most 2 ^ MAX_DEPTH contexts.
MAX_DEPTH = 24

# The modes of a symbol loop.
ENCODE, DECODE, MEASURE = range(3)
# The tasks of `count_and_score`.
FIND_ALPHABET, COUNT_BYTE_PAIRS, COUNT_BIT_PAIRS, SCORE = range(4)

# A power of two by which the smaller posterior weight is multiplied before it can underflow.
WEIGHT_STEP_BITS = 100
# The same for the probability of the sequence so far.
PROBABILITY_STEP_BITS = 500

# A row of a sparse table is its total count, and the length and start of its list of entries.
ROW_WORDS = 3
# An entry is a count, and the next row above the symbol's eight bits.
ENTRY_WORDS = 2

# A segment of a sequence is its start, its stop, and the context at its start or SAME_CONTEXT.
SEGMENT_WORDS = 3
SAME_CONTEXT = -1

# A counted pair holds its context, then any flag, then its symbol, then this many bits of count.
# The flag marks a symbol whose history in its sequence is shorter than the depth. Its context then
# has a digit 1 before that history, and zeros before that.
COUNT_BITS = 30
RADIX_BITS = 9
MAX_BIT_DEPTH = 16
# Bytes of this order can express every model of their bits.
COVERING_ORDER = MAX_BIT_DEPTH // 8
# Scoring looks up log-gamma for counts below this.
TABULATED_COUNTS = 32


class Schedule(NamedTuple):
    """When and how the Jeffreys offsets are computed."""

    # A refresh is due once the counts have grown by this fraction, summed over any four cells.
    # 0 is the papers' update after every symbol.
    growth: float
    # A model of C cells has at least `min(C * refresh_interval_per_cell, 8) * C` symbols
    # between refreshes.
    refresh_interval_per_cell: float
    # Models of more cells than this have no offsets.
    max_corrected_cells: int
    # Monte Carlo takes `draws / min(cells / 4, 4) / (1 + smallest count)` draws, and at least
    # `min_draws`. It applies up to `max_sampled_states` states and `max_sampled_cells` cells, until
    # every count has reached `formula_threshold` or `sampling_budget` is exhausted. A draw costs
    # `cell_count * (state_count + 2)` of that budget.
    draws: int
    min_draws: int
    max_sampled_states: int
    max_sampled_cells: int
    formula_threshold: int
    sampling_budget: int
    # The formula takes `rounds` steps. Each moves a state's offsets towards their value by the
    # fraction `damping / (1 + stiffness * depth * (d/2) / (n[s] + A/2))`, since at small counts a
    # deep model's gradient reacts strongly to the offsets, and longer steps would oscillate.
    rounds: int
    damping: float
    stiffness: float
    # Above `max_direct_states` states, each round takes `sweeps` sweeps of both linear systems.
    max_direct_states: int
    sweeps: int
    # The formula leaves each symbol at least this fraction of its Krichevsky-Trofimov count.
    min_count_fraction: float


class Symbols(NamedTuple):
    """A sequence of bytes, or of their bits with the highest first."""

    data: Bytes
    as_bits: bool
    length: int
    translation: Bytes  # From byte to symbol, or the reverse when decoding.


class CountingState(Record):
    """The position of counting, and the packing and number of the counted pairs."""

    alphabet_size: int
    symbol_bits: int
    flag_bits: int  # 1 if short histories are flagged, or 0 if they are padded with symbol 0.
    depth: int
    position: int  # In bytes.
    sequence_index: int
    pair_count: int
    pair_depth: int  # More than `depth` until counting has resumed at that depth.
    # Scoring stores the maximum-likelihood length of order COVERING_ORDER here.
    covering_nats: float


class Scores(NamedTuple):
    """Code lengths in nats under LANES Dirichlet priors at once, one in each lane."""

    alphas: Float64s
    penalties: Float64s  # The cost of each split, in addition to its description length.
    described_depth: int  # A split costs a bit for each child on a level up to this one.
    by_order: Float64s
    pairs_by_order: Int64s
    tree: Float64s  # The tree's code length, then the number of its internal nodes.
    splits: Int64s  # A node, above a bit mask of the lanes in which pruning kept its children.
