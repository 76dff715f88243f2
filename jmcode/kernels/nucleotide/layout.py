"""Types shared by the nucleotide kernels and their callers. See docs/format-fasta.md."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Float32s, Int32s, Int64s, UInt32s

# The number of match models, and of the states of a phase model.
LANE_COUNT = 16
# A phase model has a slot for each context: a vector for each base, and one of counts.
PHASE_SLOT_SIZE = 5 * LANE_COUNT
MAX_SEEDS = 4
MAX_WAYS = 16
MAX_PHASE_MODELS = 3
MAX_CONTEXT_MODELS = 4
# A bucket's entry has 26 bits for a position.
MAX_BASES = 1 << 26
# The match models give two mixer inputs; each phase model and context model gives one.
MAX_INPUTS = 2 + MAX_PHASE_MODELS + MAX_CONTEXT_MODELS
# Bytes of history beyond the two strands, so that a word can be read at any position.
HISTORY_PADDING = 16


class MatchFinder(NamedTuple):
    """Finds earlier occurrences of the most recent bases, on either strand."""

    # Bases between candidate updates.
    stride: int
    # How many bases before an update its seeds are hashed, and its buckets probed. Hashing
    # is the last of the stages at one position, so a lead of 0 is a whole stride.
    hash_lead: int
    probe_lead: int
    way_count: int
    table_bits: int
    # One of each for every seed.
    spans: Int64s
    masks: Int64s
    # A table of buckets for every seed.
    tables: UInt32s
    # Two bits a base: the sequence so far, and from the far end its reverse complement.
    history: Bytes


class MatchParameters(NamedTuple):
    """The admission and weighting of match models."""

    max_mismatches: int
    initial_miss_rate: float
    fast_rate: float
    slow_rate: float
    fast_penalty: float
    slow_penalty: float
    # The fraction of a match model's weight for each other base, and a score added to all bases.
    mismatch_probability: float
    score_floor: float


class PhaseModels(NamedTuple):
    # Each model's first slot in `table`, and then the total slot count.
    slot_offsets: Int32s
    switch_probabilities: Float32s
    count_limits: Float32s
    table: Float32s


class ContextModels(NamedTuple):
    # Each model's first slot in `counts`, and then the total slot count.
    slot_offsets: Int32s
    prior: float
    counts: UInt32s


class Model(NamedTuple):
    finder: MatchFinder
    match_parameters: MatchParameters
    phase_models: PhaseModels
    context_models: ContextModels
    learning_rate: float
