"""The models that a primed body can name. Archives depend on them, so they are append-only."""

from functools import cache
from typing import NamedTuple

from jmcode.codecs.mix.format_tables import CONTEXTS
from jmcode.codecs.mix.parameters import Parameters, make_line_layout
from jmcode.codecs.mix.tree import Tree

# The first field of a body. Values from RECORD_BASE up index RECORD_PROFILES.
MIX, NUCLEOTIDE, MARKOV, MARKOV_ON_BASES, RECORD_BASE = range(5)
MAX_RECORD_SIZE = 1 << 16
MAX_RECORD_PRIMING_BITS = 22


class RecordProfile(NamedTuple):
    """Mix parameters for blocks that are too short to spell them out."""

    engine: int
    min_slot_bits: int
    contexts: str


RECORD_PROFILES = (
    RecordProfile(0, 16, "last4 last1 short_class_runs"),
    RecordProfile(1, 17, "last5 indirect_order2+last1 last2 word class_runs short_class_runs"),
    RecordProfile(
        2,
        19,
        "last5 indirect_order2+last1 predicted_byte+last2 word class_runs word+previous_word last3"
        " field_above+last1 field+field_hash last8 last1 bits_f0f0f0f0"
        " field+short_class_runs last1 bits_e0e0e0",
    ),
)


@cache
def make_record_parameters(profile_index: int, priming_bits: int) -> Parameters:
    engine, min_slot_bits, names = RECORD_PROFILES[profile_index]
    contexts = bytes(map(CONTEXTS.index, names.split()))
    slot_bits = max(min_slot_bits, priming_bits - 2)
    return Parameters(engine, 0, False, slot_bits, contexts, make_line_layout(ord(" ")), Tree())
