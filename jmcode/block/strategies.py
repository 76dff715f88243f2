"""The table of candidates for each preset, model and data type. No archive depends on it."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, get_args

from jmcode.block import registry
from jmcode.block.interface import MAX_BLOCK_SIZE, DataType
from jmcode.block.registry import Codec, Transform
from jmcode.block.settings import Model, Preset, Settings

BLOCK_SIZES: dict[Preset, int] = {
    "fastest": 16 << 20,
    "fast": 16 << 20,
    "default": 32 << 20,
    "best": MAX_BLOCK_SIZE,
}


class Policy(Enum):
    """When a candidate is encoded, if its stage has other candidates."""

    ALWAYS = auto()
    # Unless another candidate has a lower estimate, and its body meets that estimate.
    UNLESS_ESTIMATE_HIGHER = auto()
    IF_LOWEST_ESTIMATE = auto()
    # In place of the other candidates that have a sample rate, if its own is the lowest.
    IF_LOWEST_SAMPLE_RATE = auto()


class Candidate(NamedTuple):
    method: Codec | Transform
    data_types: tuple[DataType, ...]
    policy: Policy = Policy.UNLESS_ESTIMATE_HIGHER
    presets: tuple[Preset, ...] = get_args(Preset)
    models: tuple[Model, ...] = ("auto",)
    min_size: int = 1
    # How many times a transform may occur on one path of the payload tree.
    max_nesting: int = 1


class Fallback(NamedTuple):
    """A candidate that is selected by the size of a block's result, after all stages."""

    candidate: Candidate
    # Pairs (fraction, ratio). If the result is at most `fraction` of the block, the candidate is
    # encoded if its estimate is below `ratio` times the result.
    limits: tuple[tuple[float, float], ...]
    # The result must be by one of these methods.
    result_methods: tuple[Codec | Transform, ...]


_TEXT = (DataType.TEXT,)
_BINARY = (DataType.BINARY,)
_FASTA = (DataType.FASTA,)
_BARE = (DataType.BARE_BASES,)
_NUCLEOTIDES = (DataType.NUCLEOTIDES,)
_NUMERIC = (DataType.NUMERIC,)
_GENERAL = (*_TEXT, *_BINARY, *_FASTA, *_NUMERIC, DataType.BYTES, DataType.WORD_CODES)
_BY_RATE = Policy.IF_LOWEST_SAMPLE_RATE
_FASTEST: tuple[Preset, ...] = ("fastest",)
_SLOW_PRESETS: tuple[Preset, ...] = ("default", "best")
_MIX_MODELS: tuple[Model, ...] = ("auto", "mix")

# Stages run in order, until one has a conclusive result. The candidates of a stage compete. A
# method's first matching row in a stage applies.
STAGES: Sequence[Sequence[Candidate]] = (
    (Candidate(registry.DEFLATE, _TEXT + _BINARY, presets=_SLOW_PRESETS, max_nesting=3),),
    (
        # Quality scores are often the letters of bases, so FASTQ may be detected as FASTA.
        Candidate(registry.FASTQ, _TEXT + _FASTA, min_size=1 << 10),
        Candidate(registry.QUALITY, (DataType.QUALITIES,)),
        Candidate(registry.INTEGERS, (DataType.INTEGER_COLUMNS,)),
        Candidate(registry.KMER, (DataType.READ_BASES,)),
        Candidate(registry.NUCLEOTIDE, (DataType.READ_BASES,), presets=_SLOW_PRESETS),
    ),
    (
        Candidate(registry.FASTA, _FASTA, models=get_args(Model)),
        Candidate(registry.FASTA, _BARE, models=_MIX_MODELS),
        Candidate(registry.NUCLEOTIDE, _NUCLEOTIDES, models=_MIX_MODELS),
        Candidate(registry.MARKOV, _BARE + _NUCLEOTIDES, Policy.ALWAYS, models=("auto", "markov")),
    ),
    (Candidate(registry.BRANCH_FILTER, _BINARY, min_size=8 << 10),),
    (Candidate(registry.REGIONS, (*_TEXT, *_BINARY, DataType.BYTES), min_size=128),),
    (Candidate(registry.NUMERIC, _NUMERIC),),
    (
        Candidate(
            registry.DEDUPLICATION, _TEXT + _BINARY + _NUMERIC, presets=_FASTEST, min_size=64 << 10
        ),
    ),
    (
        Candidate(registry.DICTIONARY, _TEXT, presets=_FASTEST, min_size=256 << 10),
        Candidate(registry.DICTIONARY, _TEXT, presets=("fast", "default"), min_size=1 << 20),
        Candidate(registry.DICTIONARY, _TEXT, presets=("best",), min_size=8 << 20),
    ),
    (
        Candidate(registry.BLOCK_SORTING, _GENERAL, Policy.ALWAYS, _FASTEST, min_size=16 << 10),
        # A transform's short side streams do not justify loading the mix engine.
        Candidate(registry.BLOCK_SORTING, (DataType.BYTES,), Policy.ALWAYS, _FASTEST),
        Candidate(registry.MARKOV, _GENERAL, Policy.IF_LOWEST_ESTIMATE, _FASTEST, min_size=1 << 20),
    ),
    (
        Candidate(registry.RUN_LENGTH, _GENERAL + _BARE, Policy.ALWAYS),
        Candidate(registry.MIX, _GENERAL + _BARE, models=_MIX_MODELS),
        Candidate(registry.BLOCK_SORTING, _GENERAL, _BY_RATE, ("fast",), min_size=512 << 10),
        # Not for text: `recover` can decode a prefix of a truncated mix body, but not of this one.
        Candidate(registry.BLOCK_SORTING, _BINARY, _BY_RATE, ("default",), min_size=512 << 10),
        Candidate(registry.MARKOV, _GENERAL, Policy.ALWAYS, models=("markov",)),
        Candidate(registry.MARKOV, _GENERAL, Policy.ALWAYS, _SLOW_PRESETS),
        Candidate(registry.MARKOV, _GENERAL, Policy.IF_LOWEST_ESTIMATE),
    ),
)

_DETECTED = _TEXT + _BINARY + _NUMERIC
_MIX_PRESETS: tuple[Preset, ...] = ("fast", *_SLOW_PRESETS)
_DEDUPLICATION = Candidate(
    registry.DEDUPLICATION, _DETECTED, presets=_MIX_PRESETS, min_size=32 << 10
)
_MODELS = (registry.MIX, registry.MARKOV)
_OTHER_GENERAL_METHODS = (
    registry.STORED,
    registry.BLOCK_SORTING,
    registry.BRANCH_FILTER,
    registry.DICTIONARY,
    registry.REGIONS,
    registry.NUMERIC,
)
# Estimates are too high for very compressible data, which also takes little time to try.
_DEDUPLICATION_LIMITS = ((1 / 64, 2), (1 / 256, 16))

# These find the distant repeats and long contexts that samples and the mix engine miss.
FALLBACKS: Sequence[Fallback] = (
    Fallback(
        _DEDUPLICATION._replace(presets=_SLOW_PRESETS),
        ((1, 1.1), *_DEDUPLICATION_LIMITS),
        (*_MODELS, *_OTHER_GENERAL_METHODS),
    ),
    Fallback(
        _DEDUPLICATION._replace(presets=("fast",)),
        ((1, 0.99), *_DEDUPLICATION_LIMITS),
        (*_MODELS, registry.STORED),
    ),
    Fallback(
        _DEDUPLICATION._replace(method=registry.BLOCK_SORTING),
        ((1 / 64, 2),),
        (*_MODELS, registry.DEDUPLICATION),
    ),
)


def find_candidates(settings: Settings, size: int) -> Iterator[list[Candidate]]:
    """Yield the rows of each stage that `settings` allow for a stream of `size` bytes."""
    for stage in STAGES:
        yield [row for row in stage if _is_allowed(row, settings, size)]


def find_fallbacks(settings: Settings, size: int) -> list[Fallback]:
    return [row for row in FALLBACKS if _is_allowed(row.candidate, settings, size)]


def _is_allowed(row: Candidate, settings: Settings, size: int) -> bool:
    return settings.preset in row.presets and settings.model in row.models and size >= row.min_size
