"""Encoder for nucleotide bodies."""

from functools import cache

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Preset, Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.nucleotide import engine
from jmcode.codecs.nucleotide.parameters import ModelParameters, serialize_parameters
from jmcode.codecs.nucleotide.presets import select_parameters
from jmcode.kernels.common.interface import OVERFLOW, Bytes, UInt32s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import mute_progress

_COUNT_REPEATED_BASES = Kernel("nucleotide.repeats.count_repeated_bases")
_NANOSECONDS_PER_BASE: dict[Preset, int] = {"fastest": 60, "fast": 60, "default": 100, "best": 250}
# Single genomes have 1% to 3% in long repeats; a few strains of one species have 10% or more.
_MIN_REPEATED_FRACTION = 0.04
# Below this size, an estimate saves too little time.
_MIN_ESTIMATED_SIZE = 2 << 20
# Up to this size, "best" also tries the default model, which learns sooner.
_MAX_RETRIED_SIZE = 1 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the tables, and the code at two bits per base."""
    model_parameters = select_parameters(settings.preset, input_size)
    return engine.compute_table_memory(model_parameters, input_size) + input_size // 4


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan | None:
    data, preset = stream.data, settings.preset
    is_fast = preset in ("fastest", "fast") and settings.model == "auto"
    if is_fast and not is_repetitive(data):
        return None

    @cache
    def estimate_size() -> float | None:
        if is_fast or len(data) < _MIN_ESTIMATED_SIZE or is_repetitive(data):
            return None
        sample = memoryview(statistics.sample)
        with mute_progress():
            body = encode_bases(select_parameters(preset, len(sample)), sample, len(sample))
        return len(body) / len(sample) * len(data) if body else None

    def encode_body(size_limit: int) -> bytes | None:
        body = encode_bases(select_parameters(preset, len(data)), data, size_limit)
        if preset == "best" and len(data) <= _MAX_RETRIED_SIZE:
            parameters = select_parameters("default", len(data))
            return encode_bases(parameters, data, len(body) if body else size_limit) or body
        return body

    return BodyPlan(encode_body, _NANOSECONDS_PER_BASE[preset] * len(data), estimate_size)


def is_repetitive(data: memoryview) -> bool:
    """Return whether so much of `data` repeats that match models beat any Markov model."""
    seen = allocate_zeros(UInt32s, 1 << (len(data) >> 7).bit_length())
    return _COUNT_REPEATED_BASES(data, seen) > _MIN_REPEATED_FRACTION * len(data)


def encode_bases(
    model_parameters: ModelParameters, data: memoryview, size_limit: int
) -> bytes | None:
    header = serialize_parameters(model_parameters)
    if size_limit <= len(header):
        return None
    code = allocate_zeros(Bytes, size_limit - len(header) - 1, sparse=True)
    length = engine.code_bases(False, model_parameters, data, code)
    return None if length == OVERFLOW else header + code[:length]
