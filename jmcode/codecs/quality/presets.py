"""The encoder's quality model for each preset. No archive depends on these values."""

from collections.abc import Mapping
from math import log2

from jmcode.block.settings import Preset
from jmcode.codecs.quality.parameters import (
    MAX_GROUP_SIZE,
    Context,
    Parameters,
    Symbol,
    Training,
)
from jmcode.kernels.quality.layout import RADIX, TERM_COUNT, Feature

# The bin count of a feature that is a symbol is limited to the alphabet size.
_ALL = 256
# The contexts of "best" are added to those of "default".
_SHORT_READ_CONTEXTS: dict[Preset, tuple[Context, ...]] = {
    "fastest": (((Feature.SYMBOL_1, _ALL), (Feature.FAST_MEAN, 4), (Feature.PAST_BASES, 4)),),
    "fast": (
        ((Feature.SYMBOL_1, _ALL), (Feature.FAST_MEAN, 4), (Feature.RUN_LENGTH, 4)),
        ((Feature.REMAINING, 256), (Feature.READ_MEAN, 8)),
        ((Feature.PAST_BASES, 16), (Feature.NEXT_BASES, 4), (Feature.SLOW_MEAN, 4)),
    ),
    "default": (
        ((Feature.SYMBOL_1, _ALL), (Feature.LEVEL_2, 4), (Feature.READ_PARITY, 2)),
        ((Feature.REMAINING, 256),),
        ((Feature.FAST_MEAN, 8), (Feature.VARIATION, 8), (Feature.READ_MEAN, 16)),
        ((Feature.PAST_BASES, 64), (Feature.NEXT_BASES, 16)),
        ((Feature.PAST_BASES, 16), (Feature.NEXT_BASES, 4), (Feature.LEVEL_1, 16)),
    ),
    "best": (
        ((Feature.MAXIMUM, 16), (Feature.SLOW_MEAN, 16), (Feature.PAST_BASES, 4)),
        ((Feature.LEVEL_2, 16), (Feature.LEVEL_3, 8), (Feature.LEVEL_4, 4)),
        ((Feature.PAST_BASES, 256), (Feature.READ_MEAN, 4)),
        ((Feature.POSITION, 128), (Feature.LEVEL_1, 8)),
    ),
}
_LONG_READ_CONTEXTS: dict[Preset, tuple[Context, ...]] = {
    "fastest": (((Feature.LEVEL_1, 16), (Feature.PAST_BASES, 16), (Feature.NEXT_BASES, 4)),),
    "fast": (
        ((Feature.SYMBOL_1, _ALL), (Feature.LEVEL_2, 4), (Feature.READ_MEAN, 8)),
        ((Feature.PAST_BASES, 64), (Feature.NEXT_BASES, 16)),
        ((Feature.PAST_BASES, 16), (Feature.NEXT_BASES, 4), (Feature.LEVEL_1, 8)),
    ),
    "default": (
        ((Feature.SYMBOL_1, _ALL), (Feature.LEVEL_2, 8)),
        ((Feature.FAST_MEAN, 8), (Feature.VARIATION, 8), (Feature.READ_MEAN, 16)),
        ((Feature.PAST_BASES, 64), (Feature.NEXT_BASES, 16)),
        ((Feature.PAST_BASES, 16), (Feature.NEXT_BASES, 4), (Feature.LEVEL_1, 16)),
        ((Feature.PAST_BASES, 256), (Feature.LEVEL_1, 8)),
    ),
    "best": (
        ((Feature.PAST_BASES, 256), (Feature.NEXT_BASES, 16)),
        ((Feature.LEVEL_2, 16), (Feature.LEVEL_3, 8), (Feature.PAST_BASES, 16)),
    ),
}
_MIN_LONG_READ_LENGTH = 400
_TRAINING: dict[Preset, Training] = {
    "fastest": Training(learning_rate=128, rate_delay=1, warmup_bits=11, min_update_fraction=8),
    "fast": Training(64, 1, 13, 16),
    "default": Training(28, 1, 0, 255),
    "best": Training(20, 1, 0, 255),
}
# A short stream may gain from a higher learning rate, or from fewer contexts.
_MAX_SHORT_STREAM_SIZE = 1 << 19
_SHORT_STREAM_TRAINING = Training(64, 1, 0, 255)
_SCORE_CONTEXTS: tuple[Context, ...] = (((Feature.SYMBOL_1, _ALL),), ((Feature.READ_MEAN, 16),))
# A symbol's level is a weighted mean of its rank and its quantile.
_RANK_FRACTION = 0.5
_TOTAL_BITS = 24
# A score in a group of more than RADIX may need a third digit, which delays all segments.
_DEEP_GROUP_PENALTY = 100


def list_parameters(
    preset: Preset, histogram: Mapping[int, int], mean_read_length: int
) -> list[Parameters]:
    """Return the models to try. `histogram` has each score's count, in ascending order of scores.

    "best" also tries the models of "default", so that it is never the larger.
    """
    groups = group_symbols(build_alphabet(histogram))
    is_long = mean_read_length >= _MIN_LONG_READ_LENGTH
    table = _LONG_READ_CONTEXTS if is_long else _SHORT_READ_CONTEXTS
    models = [(_TRAINING[preset], table[preset])]
    if preset == "best":
        default = table["default"]
        models = [(_TRAINING[preset], default + table[preset]), (_TRAINING["default"], default)]
    if preset in ("default", "best") and sum(histogram.values()) <= _MAX_SHORT_STREAM_SIZE:
        models += [(_SHORT_STREAM_TRAINING, table[name]) for name in ("default", "fast")]
        models.append((_TRAINING["default"], _SCORE_CONTEXTS))
    return [
        Parameters(training, groups, tuple(fit_context(item, len(histogram)) for item in contexts))
        for training, contexts in models
    ]


def fit_context(context: Context, alphabet_size: int) -> Context:
    """Return `context` with TERM_COUNT terms, and no more bins than a symbol can select."""
    terms = [
        (feature, min(bin_count, alphabet_size) if feature <= Feature.SYMBOL_2 else bin_count)
        for feature, bin_count in context
    ]
    return (*terms, *[(0, 1)] * (TERM_COUNT - len(terms)))


def build_alphabet(histogram: Mapping[int, int]) -> list[Symbol]:
    total, lower_count, alphabet = sum(histogram.values()), 0, []
    for rank, (score, count) in enumerate(histogram.items()):
        quantile = (lower_count + count / 2) / total
        level = _RANK_FRACTION * (rank + 0.5) / len(histogram) + (1 - _RANK_FRACTION) * quantile
        bias = max(round(4 * (_TOTAL_BITS + log2(count / total))), 0)
        alphabet.append(Symbol(score, int(256 * level), bias))
        lower_count += count
    return alphabet


def group_symbols(alphabet: list[Symbol]) -> tuple[tuple[Symbol, ...], ...]:
    """Merge neighbouring symbols, the rarest first, until at most RADIX groups remain."""
    groups: list[tuple[Symbol, ...]] = [(symbol,) for symbol in alphabet]
    counts = [2 ** (symbol.bias / 4) for symbol in alphabet]

    def get_merge_cost(index: int) -> tuple[bool, float]:
        size = len(groups[index]) + len(groups[index + 1])
        penalty = _DEEP_GROUP_PENALTY if size > RADIX else 1
        return size > MAX_GROUP_SIZE, penalty * (counts[index] + counts[index + 1])

    while len(groups) > RADIX:
        index = min(range(len(groups) - 1), key=get_merge_cost)
        groups[index] += groups.pop(index + 1)
        counts[index] += counts.pop(index + 1)
    return tuple(groups)
