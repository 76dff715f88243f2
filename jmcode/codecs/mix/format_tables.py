"""The tables that model parameters index. Archives depend on them, so they are append-only."""

from functools import cache
from typing import NamedTuple

from jmcode.kernels.mix import structures
from jmcode.kernels.mix.structures import X86_HAS_MODRM, X86_IS_PREFIX, Tuning


class Engine(NamedTuple):
    """The counts and `is_extended` are fixed at compile time. The sizes are upper limits."""

    context_count: int
    selector_count: int
    position_bits: int
    selected_bits: int
    hit_counter_bits: int
    tuning: Tuning
    is_extended: bool = False


class Counter(NamedTuple):
    """The steps of a logarithmic count in sixteenths, indexed by its upper four bits."""

    increments: tuple[int, ...]
    decrements: tuple[int, ...]


ENGINES = (
    Engine(
        context_count=2,
        selector_count=1,
        position_bits=18,
        selected_bits=11,
        hit_counter_bits=16,
        tuning=Tuning(
            initial_weight=4096,
            initial_match_weight=6758,
            decaying_rate=5650,
            base_rate=1500,
            rate_half_life=20000,
            bias_rate=160,
            short_hash_length=6,
            long_hash_length=0,
            sufficient_match_length=16,
            flag_min_length=1,
            flag_max_miss_probability=700000,
            max_hit_count=255,
        ),
    ),
    Engine(
        context_count=5,
        selector_count=1,
        position_bits=19,
        selected_bits=11,
        hit_counter_bits=16,
        tuning=Tuning(
            initial_weight=1872,
            initial_match_weight=6758,
            decaying_rate=3532,
            base_rate=585,
            rate_half_life=20000,
            bias_rate=100,
            short_hash_length=6,
            long_hash_length=14,
            sufficient_match_length=24,
            flag_min_length=2,
            flag_max_miss_probability=250000,
            max_hit_count=255,
        ),
    ),
    Engine(
        context_count=12,
        selector_count=3,
        position_bits=22,
        selected_bits=13,
        hit_counter_bits=18,
        tuning=Tuning(
            initial_weight=936,
            initial_match_weight=4224,
            decaying_rate=750,
            base_rate=156,
            rate_half_life=32000,
            bias_rate=100,
            short_hash_length=4,
            long_hash_length=12,
            sufficient_match_length=16,
            flag_min_length=4,
            flag_max_miss_probability=50000,
            max_hit_count=255,
        ),
    ),
    Engine(
        context_count=5,
        selector_count=1,
        position_bits=19,
        selected_bits=11,
        hit_counter_bits=18,
        tuning=Tuning(
            initial_weight=1872,
            initial_match_weight=6758,
            decaying_rate=2500,
            base_rate=520,
            rate_half_life=20000,
            bias_rate=70,
            short_hash_length=6,
            long_hash_length=16,
            sufficient_match_length=24,
            flag_min_length=2,
            flag_max_miss_probability=250000,
            max_hit_count=255,
        ),
    ),
    Engine(
        context_count=14,
        selector_count=4,
        position_bits=22,
        selected_bits=13,
        hit_counter_bits=20,
        tuning=Tuning(
            initial_weight=800,
            initial_match_weight=4224,
            decaying_rate=750,
            base_rate=200,
            rate_half_life=32000,
            bias_rate=60,
            short_hash_length=4,
            long_hash_length=12,
            sufficient_match_length=16,
            flag_min_length=4,
            flag_max_miss_probability=45000,
            max_hit_count=255,
            new_row_rate=800,
            gain_rate=600,
        ),
        is_extended=True,
    ),
)

# The format of each x86 opcode, and then of each one that follows 0x0F: a prefix (p), or an
# immediate of 0 to 4 bytes (. b w t d), or a ModRM byte and an immediate of 0, 1 or 4 (m M D).
_X86_OPCODES = """
    mmmmbd..mmmmbd.. mmmmbd..mmmmbd.. mmmmbdp.mmmmbdp. mmmmbdp.mmmmbdp.
    pppppppppppppppp ................ ..mmppppdDbM.... bbbbbbbbbbbbbbbb
    MDMMmmmmmmmmmmmm ................ dddd....bd...... bbbbbbbbdddddddd
    MMw.mmMDt.w..b.. mmmmbb..mmmmmmmm bbbbbbbbdd.b.... p.pp..MD......mm
    mmmm.........m.M mmmmmmmmmmmmmmmm mmmm....mmmmmmmm ........m.M.....
    mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm MMMMmmm.mm..mmmm
    dddddddddddddddd mmmmmmmmmmmmmmmm ...mMm.....mMmmm mmmmmmmmmmMmmmmm
    mmMmMMMm........ mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm
"""
_X86_FORMATS = bytes([*range(5), *(X86_HAS_MODRM | size for size in (0, 1, 4)), X86_IS_PREFIX])
X86_OPCODE_FORMATS = _X86_OPCODES.encode().translate(
    bytes.maketrans(b".bwtdmMDp", _X86_FORMATS), b" \n"
)

COUNTERS = (
    # For nonstationary data.
    Counter(
        increments=(1008, 480, 429, 384, 213, 118, 65, 35, 19, 12, 8, 5, 6, 9, 12, 16),
        decrements=(0, 1, 6, 18, 68, 259, 273, 288, 304, 433, 617, 880, 966, 1061, 1166, 1280),
    ),
    # For stationary data.
    Counter(
        increments=(662, 298, 203, 138, 77, 43, 30, 21, 14, 11, 8, 6, 8, 10, 13, 16),
        decrements=(0, 1, 4, 10, 17, 28, 43, 67, 103, 191, 352, 651, 771, 913, 1081, 1280),
    ),
)

# Terms are joined by "+". `last3` is the last three bytes, `bytes24` the second and fourth last,
# `bits_f0` a mask over the last eight, and any other term a feature of `kernels.mix.structures`.
CONTEXTS = (
    "above",
    "above+around_above",
    "above+column",
    "above+last1",
    "above+two_above",
    "indirect_order1+last1",
    "indirect_order2+last1",
    "alignment+bytes24",
    "alignment+bytes48",
    "alignment+last1",
    "bits_e0e0e0",
    "bits_f0f0",
    "bits_f0f0f0f0",
    "byte2",
    "bytes13",
    "bytes23",
    "bytes24",
    "bytes34",
    "column",
    "column+last1",
    "field+field_above",
    "field+field_hash",
    "field+last2",
    "field+short_class_runs",
    "field_above+field_hash",
    "field_above+last1",
    "predicted_byte",
    "predicted_byte+last1",
    "predicted_byte+last2",
    "key+last2",
    "last1",
    "last2",
    "last3",
    "last4",
    "last5",
    "last6",
    "last8",
    "last8+older_bytes",
    "pixel_mean+last1",
    "pixel_plane",
    "pixel_plane+last1",
    "pixel_plane+pixel_mean",
    "class_runs",
    "class_runs+last1",
    "class_runs+word",
    "short_class_runs",
    "two_above+column",
    "word",
    "word+previous_word",
    "above+last3",
    "brackets+word",
    "bytes48",
    "column+class_runs",
    "column+previous_field",
    "field_hash",
    "indirect_bytes",
    "indirect_bytes+predicted_byte",
    "indirect_order1",
    "indirect_order3+last1",
    "instruction",
    "instruction+previous_instruction",
    "instruction+previous_opcodes",
    "instruction_field",
    "instruction_field+bytes34",
    "instruction_field+last1",
    "instruction_field+last2",
    "instruction_field+last3",
    "instruction_field+previous_instruction",
    "letters+last1",
    "letters+short_class_runs",
    "long_class_runs",
    "long_class_runs+word",
    "match_class",
    "no_feature",
    "predicted_byte+class_runs",
    "predicted_byte+match_class",
    "previous_field+last1",
    "word+earlier_word",
)


@cache
def resolve_context(name: str) -> tuple[int, ...]:
    """Return the byte mask and the two features of the context `name`."""
    mask, features = 0, []
    for term in name.split("+"):
        if term.startswith("last"):
            mask |= (1 << 8 * int(term[-1])) - 1
        elif term.startswith("byte"):
            mask |= sum(0xFF << 8 * (int(distance) - 1) for distance in term if distance.isdigit())
        elif term.startswith("bits_"):
            mask |= int(term.removeprefix("bits_"), 16)
        else:
            features.append(getattr(structures, term.upper()))
    return (mask, *features, structures.NO_FEATURE, structures.NO_FEATURE)[:3]
