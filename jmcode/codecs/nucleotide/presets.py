"""The encoder's model parameters for each preset. No archive depends on them."""

from functools import partial

from jmcode.block.settings import Preset
from jmcode.codecs.nucleotide.parameters import (
    FIELD_RANGES,
    ContextModel,
    ModelParameters,
    PhaseModel,
    Seed,
    Tuning,
)

# For a short sequence, the learning rate rises until rate * base count reaches this value.
_MIN_RATE_SIZE_PRODUCT = 1 << 23
_CODON_MODEL = PhaseModel(order=3, switch_probability=6, count_limit_bits=9)
_make_tuning = partial(
    Tuning,
    max_mismatches=9,
    initial_miss_rate=30,
    fast_rate=44,
    slow_rate=11,
    fast_penalty=8,
    slow_penalty=20,
    mismatch_probability=3,
    score_floor_bits=12,
    prior=8,
    learning_rate=40,
)

PRESETS: dict[Preset, ModelParameters] = {
    "fast": ModelParameters(
        _make_tuning(stride_bits=3, hash_lead=6, probe_lead=2, way_bits=2, table_bits=20),
        (Seed(12, 1),),
        (_CODON_MODEL,),
        (),
    ),
    "default": ModelParameters(
        _make_tuning(stride_bits=3, hash_lead=5, probe_lead=2, way_bits=2, table_bits=21),
        (Seed(11, 1), Seed(20, 20)),
        (_CODON_MODEL,),
        (ContextModel(9),),
    ),
    "best": ModelParameters(
        _make_tuning(stride_bits=2, hash_lead=2, probe_lead=1, way_bits=3, table_bits=22),
        (Seed(11, 1), Seed(14, 2), Seed(20, 20)),
        (_CODON_MODEL, PhaseModel(2, 40, 10), PhaseModel(5, 8, 10)),
        (ContextModel(2), ContextModel(9), ContextModel(11)),
    ),
}
PRESETS["fastest"] = PRESETS["fast"]


def select_parameters(preset: Preset, base_count: int) -> ModelParameters:
    """Return the preset, with its table sizes and learning rate adjusted to `base_count`."""
    parameters = PRESETS[preset]
    entry_bits = (base_count >> parameters.tuning.stride_bits).bit_length() + 1
    table_bits = max(
        min(entry_bits, parameters.tuning.table_bits), FIELD_RANGES[Tuning][0].table_bits
    )
    learning_rate = min(
        max(_MIN_RATE_SIZE_PRODUCT // (base_count + 1), parameters.tuning.learning_rate), 255
    )
    return parameters._replace(
        tuning=parameters.tuning._replace(table_bits=table_bits, learning_rate=learning_rate),
        context_models=tuple(
            context for context in parameters.context_models if 1 << 2 * context.order <= base_count
        ),
    )
