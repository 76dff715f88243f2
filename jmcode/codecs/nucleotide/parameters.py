"""The model parameters in the header of a nucleotide body."""

from typing import Any, NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.nucleotide.layout import (
    MAX_CONTEXT_MODELS,
    MAX_PHASE_MODELS,
    MAX_SEEDS,
    MAX_WAYS,
)


class Tuning(NamedTuple):
    """docs/format-fasta.md gives each field's meaning and scale."""

    stride_bits: int
    hash_lead: int
    probe_lead: int
    way_bits: int
    table_bits: int
    max_mismatches: int
    initial_miss_rate: int
    fast_rate: int
    slow_rate: int
    fast_penalty: int
    slow_penalty: int
    mismatch_probability: int
    score_floor_bits: int
    prior: int
    learning_rate: int


class Seed(NamedTuple):
    """Of `span` bases, each `period`th from an end must match; others may differ by transitions."""

    span: int
    period: int


class PhaseModel(NamedTuple):
    order: int
    switch_probability: int
    count_limit_bits: int


class ContextModel(NamedTuple):
    order: int


class ModelParameters(NamedTuple):
    tuning: Tuning
    seeds: tuple[Seed, ...]
    phase_models: tuple[PhaseModel, ...]
    context_models: tuple[ContextModel, ...]


# The minimum and maximum of every field.
FIELD_RANGES: dict[type, tuple[Any, Any]] = {
    Tuning: (
        Tuning(2, 0, 0, 0, 4, 0, 0, 1, 1, 0, 0, 1, 4, 1, 0),
        Tuning(
            4, 15, 15, MAX_WAYS.bit_length() - 1, 24, 28, 255, 128, 128, 32, 48, 64, 30, 255, 255
        ),
    ),
    Seed: (Seed(4, 1), Seed(28, 28)),
    PhaseModel: (PhaseModel(0, 1, 4), PhaseModel(6, 255, 16)),
    ContextModel: (ContextModel(1), ContextModel(12)),
}
# A seed must fit in a word at any age within the stride.
MAX_SPAN_PLUS_STRIDE = 32


def serialize_parameters(parameters: ModelParameters) -> bytes:
    header = bytearray(parameters.tuning)
    for records in parameters[1:]:
        header += bytes([len(records), *(field for record in records for field in record)])
    return bytes(header)


def parse_parameters(reader: FieldReader) -> ModelParameters:
    parameters = ModelParameters(
        _read_record(reader, Tuning),
        _read_records(reader, Seed, MAX_SEEDS),
        _read_records(reader, PhaseModel, MAX_PHASE_MODELS),
        _read_records(reader, ContextModel, MAX_CONTEXT_MODELS),
    )
    stride = 1 << parameters.tuning.stride_bits
    if any(seed.span + stride > MAX_SPAN_PLUS_STRIDE for seed in parameters.seeds):
        raise make_damage_error(f"seed span plus stride {stride} exceeds {MAX_SPAN_PLUS_STRIDE}")
    return parameters


def _read_records(reader: FieldReader, record_type: Any, max_count: int) -> tuple[Any, ...]:
    count = reader.read_byte(f"{record_type.__name__} count", 0, max_count)
    return tuple(_read_record(reader, record_type) for _ in range(count))


def _read_record(reader: FieldReader, record_type: Any) -> Any:
    names = (f"{record_type.__name__}.{name}" for name in record_type._fields)
    return record_type(*map(reader.read_byte, names, *FIELD_RANGES[record_type]))
