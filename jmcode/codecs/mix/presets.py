"""The encoder's parameters for each preset. No archive depends on anything here."""

from enum import Enum, auto
from typing import NamedTuple

from jmcode.block.settings import Preset

# Indices into `format_tables.COUNTERS`.
NONSTATIONARY, STATIONARY = range(2)


class DataClass(Enum):
    """The kinds of data that have a profile."""

    PROSE = auto()
    WORD_CODES = auto()
    SOURCE_CODE = auto()
    MARKUP = auto()
    OTHER_TEXT = auto()
    TABLE = auto()
    COLUMNS = auto()
    X86_CODE = auto()
    MACHINE_CODE = auto()
    OBJECT_CODE = auto()
    BINARY = auto()
    DATABASE = auto()
    RECORDS = auto()
    IMAGE = auto()


class Profile(NamedTuple):
    """Contexts and selectors are names from `format_tables.CONTEXTS`, separated by spaces."""

    contexts: str
    selectors: str
    counter: int


class PresetParameters(NamedTuple):
    engine: int
    max_slot_bits: int
    slots_per_code_byte: int
    # A fitted tree is faster than nibbles but codes worse, so it must save this many steps a byte.
    min_step_saving: float
    # A fitted tree loses most on letters, so data with a larger fraction of them gets nibbles.
    max_tree_letter_fraction: float
    min_match_length: int
    # The chi-square, over 4096 bytes, up to which they are stored. Random bytes have about 255.
    max_chi_square: int
    # Some profiles converge slowly, so a sample trial overestimates their size by this fraction.
    convergence_gains: dict[DataClass, float]
    profiles: dict[DataClass, Profile]


PRESETS: dict[Preset, PresetParameters] = {
    "fast": PresetParameters(
        engine=0,
        max_slot_bits=18,
        slots_per_code_byte=2,
        min_step_saving=0.2,
        max_tree_letter_fraction=1,
        min_match_length=512,
        max_chi_square=700,
        convergence_gains={
            DataClass.PROSE: 0.015,
            DataClass.TABLE: 0.04,
            DataClass.COLUMNS: 0.04,
            DataClass.IMAGE: 0.04,
        },
        profiles={
            DataClass.PROSE: Profile("last3 word", "class_runs", STATIONARY),
            DataClass.WORD_CODES: Profile("last1 last3", "bits_e0e0e0", STATIONARY),
            DataClass.SOURCE_CODE: Profile("last4 last1", "short_class_runs", NONSTATIONARY),
            DataClass.MARKUP: Profile(
                "key+last2 indirect_order3+last1", "class_runs", NONSTATIONARY
            ),
            DataClass.OTHER_TEXT: Profile("last4 indirect_order2+last1", "last2", STATIONARY),
            DataClass.TABLE: Profile(
                "last4 field+field_above", "field+short_class_runs", NONSTATIONARY
            ),
            DataClass.COLUMNS: Profile(
                "above+last3 above+column", "field+short_class_runs", STATIONARY
            ),
            DataClass.X86_CODE: Profile(
                "instruction_field+last1 instruction+previous_instruction",
                "instruction",
                NONSTATIONARY,
            ),
            DataClass.MACHINE_CODE: Profile("last2 bytes34", "last1", NONSTATIONARY),
            DataClass.OBJECT_CODE: Profile("last2 class_runs", "bits_e0e0e0", NONSTATIONARY),
            DataClass.BINARY: Profile("bytes24 last2", "short_class_runs", NONSTATIONARY),
            DataClass.DATABASE: Profile("last2 last4", "last1", STATIONARY),
            DataClass.RECORDS: Profile("above+last1 above+column", "column", NONSTATIONARY),
            DataClass.IMAGE: Profile(
                "pixel_plane+pixel_mean bits_f0f0f0f0", "short_class_runs", STATIONARY
            ),
        },
    ),
    "default": PresetParameters(
        engine=3,
        max_slot_bits=21,
        slots_per_code_byte=4,
        min_step_saving=0.2,
        max_tree_letter_fraction=1,
        min_match_length=2048,
        max_chi_square=480,
        convergence_gains={
            DataClass.PROSE: 0.035,
            DataClass.MARKUP: 0.025,
            DataClass.OTHER_TEXT: 0.04,
            DataClass.TABLE: 0.055,
            DataClass.COLUMNS: 0.05,
            DataClass.MACHINE_CODE: 0.01,
            DataClass.DATABASE: 0.01,
            DataClass.IMAGE: 0.04,
        },
        profiles={
            DataClass.PROSE: Profile(
                "last4 word last6 indirect_order2+last1 last2", "class_runs", STATIONARY
            ),
            DataClass.WORD_CODES: Profile(
                "last2 word last3 last5 last1", "short_class_runs", STATIONARY
            ),
            DataClass.SOURCE_CODE: Profile(
                "last5 indirect_order2+last1 last2 word class_runs",
                "short_class_runs",
                NONSTATIONARY,
            ),
            DataClass.MARKUP: Profile(
                "last5 indirect_order3+last1 field_above+last1 key+last2 predicted_byte+class_runs",
                "class_runs",
                NONSTATIONARY,
            ),
            DataClass.OTHER_TEXT: Profile(
                "last5 indirect_bytes last1 letters+short_class_runs last8", "last2", STATIONARY
            ),
            DataClass.TABLE: Profile(
                "last5 field+field_above field+last2 class_runs+word indirect_order2+last1",
                "field+short_class_runs",
                NONSTATIONARY,
            ),
            DataClass.COLUMNS: Profile(
                "indirect_order3+last1 above+last3 last8+older_bytes column+class_runs"
                " above+around_above",
                "field+short_class_runs",
                STATIONARY,
            ),
            DataClass.X86_CODE: Profile(
                "instruction_field+last3 instruction_field+last1 instruction+previous_opcodes"
                " instruction+previous_instruction instruction",
                "instruction_field",
                NONSTATIONARY,
            ),
            DataClass.MACHINE_CODE: Profile(
                "last2 bytes23 last1 bits_f0f0f0f0 last6", "last1", NONSTATIONARY
            ),
            DataClass.OBJECT_CODE: Profile(
                "last2 bytes23 indirect_order3+last1 predicted_byte last5",
                "bits_e0e0e0",
                NONSTATIONARY,
            ),
            DataClass.BINARY: Profile(
                "bytes24 last2 last8 bytes13 bits_f0f0f0f0", "short_class_runs", NONSTATIONARY
            ),
            DataClass.DATABASE: Profile(
                "bytes48 last2 last3 class_runs indirect_bytes", "bits_e0e0e0", STATIONARY
            ),
            DataClass.RECORDS: Profile(
                "above+two_above last6 above+column above+last1 two_above+column",
                "short_class_runs",
                NONSTATIONARY,
            ),
            DataClass.IMAGE: Profile(
                "pixel_plane+pixel_mean bits_f0f0f0f0 above+two_above last4 pixel_plane+last1",
                "short_class_runs",
                STATIONARY,
            ),
        },
    ),
    "best": PresetParameters(
        engine=4,
        max_slot_bits=24,
        slots_per_code_byte=24,
        min_step_saving=0.65,
        max_tree_letter_fraction=0.4,
        min_match_length=8192,
        max_chi_square=350,
        convergence_gains={
            DataClass.PROSE: 0.015,
            DataClass.OTHER_TEXT: 0.015,
            DataClass.TABLE: 0.04,
            DataClass.COLUMNS: 0.04,
            DataClass.IMAGE: 0.02,
        },
        profiles={
            DataClass.PROSE: Profile(
                "last4 word word+previous_word column+class_runs last2 last6 word+earlier_word"
                " last1 no_feature field_hash bits_f0f0f0f0 column long_class_runs last3",
                "last1 bits_e0e0e0 last2 no_feature",
                STATIONARY,
            ),
            DataClass.WORD_CODES: Profile(
                "last2 word last3 last5 last1 last4 word+earlier_word class_runs+last1"
                " bits_f0f0f0f0 field_hash no_feature word+previous_word column"
                " indirect_order3+last1",
                "field+short_class_runs class_runs last1 short_class_runs",
                STATIONARY,
            ),
            DataClass.SOURCE_CODE: Profile(
                "last5 indirect_order3+last1 last2 word brackets+word long_class_runs"
                " column+class_runs class_runs word+previous_word last3 field_above+last1"
                " indirect_bytes last8+older_bytes last1",
                "short_class_runs class_runs bits_e0e0e0 no_feature",
                NONSTATIONARY,
            ),
            DataClass.MARKUP: Profile(
                "last5 indirect_order3+last1 field_above+last1 key+last2"
                " predicted_byte+class_runs indirect_order2+last1 long_class_runs word class_runs"
                " previous_field+last1 last8+older_bytes brackets+word last8 indirect_bytes",
                "class_runs last2 column match_class",
                NONSTATIONARY,
            ),
            DataClass.OTHER_TEXT: Profile(
                "last5 indirect_bytes last1 last3 last8 indirect_order2+last1 last2"
                " indirect_order1+last1 letters+short_class_runs word+previous_word last4 last6"
                " last8+older_bytes long_class_runs+word",
                "last2 indirect_order1 class_runs short_class_runs",
                STATIONARY,
            ),
            DataClass.TABLE: Profile(
                "last5 field+field_above field+last2 field+field_hash column+class_runs"
                " class_runs+word indirect_order2+last1 long_class_runs last3"
                " column+previous_field word+earlier_word word last1 last8+older_bytes",
                "class_runs field+short_class_runs bits_e0e0e0 column",
                NONSTATIONARY,
            ),
            DataClass.COLUMNS: Profile(
                "indirect_order3+last1 above+last3 last8+older_bytes column+class_runs"
                " above+around_above previous_field+last1 above+two_above above+column"
                " indirect_bytes+predicted_byte field+last2 last4 field_above+field_hash"
                " brackets+word indirect_order2+last1",
                "field+short_class_runs field+field_above class_runs column",
                NONSTATIONARY,
            ),
            DataClass.X86_CODE: Profile(
                "instruction_field instruction_field+last1 instruction+previous_opcodes"
                " instruction+previous_instruction instruction instruction_field+bytes34 bytes23"
                " indirect_bytes bits_f0f0f0f0 last6 instruction_field+last2 indirect_order1+last1"
                " byte2 letters+last1",
                "instruction_field instruction_field+previous_instruction instruction bits_e0e0e0",
                NONSTATIONARY,
            ),
            DataClass.MACHINE_CODE: Profile(
                "last2 bytes23 last1 bits_f0f0f0f0 last6 bytes34 indirect_order1+last1 byte2"
                " bytes13 bytes24 indirect_order2+last1 alignment+bytes48 indirect_order3+last1"
                " indirect_bytes",
                "last1 bits_f0f0 bits_e0e0e0 match_class",
                NONSTATIONARY,
            ),
            DataClass.OBJECT_CODE: Profile(
                "last2 bytes23 indirect_order3+last1 predicted_byte last5 indirect_order1+last1"
                " last6 last1 last4 class_runs bits_f0f0f0f0 bytes34 bytes13 indirect_order2+last1",
                "bits_e0e0e0 short_class_runs last1 match_class",
                NONSTATIONARY,
            ),
            DataClass.BINARY: Profile(
                "bytes24 last2 last8 bytes13 bits_f0f0f0f0 last1 last3 last4 bytes34"
                " indirect_order2+last1 last6 byte2 indirect_order3+last1 indirect_bytes",
                "short_class_runs last1 predicted_byte match_class",
                NONSTATIONARY,
            ),
            DataClass.DATABASE: Profile(
                "bytes48 last2 last3 class_runs alignment+last1 predicted_byte+last2 last4 byte2"
                " word alignment+bytes48 predicted_byte+match_class indirect_order2+last1"
                " bits_f0f0f0f0 indirect_order3+last1",
                "bits_e0e0e0 short_class_runs last1 match_class",
                NONSTATIONARY,
            ),
            DataClass.RECORDS: Profile(
                "above+two_above last6 above+column above+last1 two_above+column last2"
                " above+around_above indirect_order2+last1 predicted_byte pixel_plane column"
                " bits_f0f0f0f0 indirect_order3+last1 indirect_bytes",
                "short_class_runs above last1 match_class",
                NONSTATIONARY,
            ),
            DataClass.IMAGE: Profile(
                "pixel_plane+pixel_mean bits_f0f0f0f0 above+two_above last4 pixel_plane+last1"
                " last6 above+last1 pixel_mean+last1 bytes23 class_runs+last1 alignment+last1"
                " alignment+bytes24 indirect_order3+last1 indirect_bytes",
                "short_class_runs last1 predicted_byte match_class",
                STATIONARY,
            ),
        },
    ),
}
PRESETS["fastest"] = PRESETS["fast"]
