"""Encoder for mix bodies: segments the stream, selects parameters, and codes each part."""

from functools import cache, partial
from typing import NamedTuple

from jmcode.block.fields import encode_varint
from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Preset, Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.mix import segments
from jmcode.codecs.mix.engine import compute_table_memory, run_engine
from jmcode.codecs.mix.parameter_search import (
    SearchResult,
    make_default_parameters,
    measure_code_size,
    search_parameters,
)
from jmcode.codecs.mix.parameters import serialize_parameters
from jmcode.codecs.mix.presets import PRESETS
from jmcode.codecs.mix.segmentation import gather_part, split_block
from jmcode.codecs.mix.segments import STORED, Segment
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.runtime.buffers import allocate_zeros
from jmcode.transforms.branch_filter.detection import is_x86_code

_NANOSECONDS_PER_MODELLED_BYTE: dict[Preset, int] = {
    "fastest": 80,
    "fast": 80,
    "default": 150,
    "best": 450,
}
# A sample does not represent a stream with a larger fraction in repeats or stored segments.
_MAX_UNSAMPLED_FRACTION = 1 / 256
_MIN_PART_FRACTION = 0.9
# A repeat counts if coding its bytes again costs more than this.
_MATCH_COST_BYTES = 6


class Part(NamedTuple):
    """The concatenated segments of one modelled kind, and their parameters."""

    data: memoryview
    search_result: SearchResult


class Plan(NamedTuple):
    data: memoryview
    segments: list[Segment]
    repeated_sizes: list[int]
    parts: list[Part]


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the tables, the gathered parts and the code."""
    parameters = make_default_parameters(input_size, settings.preset)
    return compute_table_memory(parameters) + 2 * input_size


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan:
    plan = plan_parts(stream, settings.preset)
    modelled_size = sum(len(part.data) for part in plan.parts)
    time = len(stream.data) + _NANOSECONDS_PER_MODELLED_BYTE[settings.preset] * modelled_size
    return BodyPlan(
        partial(encode_parts, plan),
        time,
        partial(_estimate_size, plan),
        cache(partial(_measure_sample_rate, plan, statistics, settings.preset)),
    )


def plan_parts(stream: Stream, preset: Preset) -> Plan:
    data = stream.data
    segment_list, repeated_sizes = split_block(
        stream, PRESETS[preset].min_match_length, PRESETS[preset].max_chi_square
    )
    parts = []
    for kind in segments.list_modelled_kinds(segment_list):
        part = gather_part(data, segment_list, kind)
        if is_x86 := is_x86_code(part):
            if part.obj is data.obj:  # The filter works in place.
                part = memoryview(bytearray(part))
            segments.convert_addresses(part, segment_list, kind, is_inverse=False)
        parts.append(Part(part, search_parameters(stream._replace(data=part), preset, is_x86)))
    return Plan(data, segment_list, repeated_sizes, parts)


def encode_parts(plan: Plan, size_limit: int) -> bytes | None:
    data, segment_list, _, parts = plan
    chunks: list[bytes | memoryview] = [segments.serialize_segments(segment_list)]
    chunks += (
        data[start : start + size] for kind, start, size, _ in segment_list if kind == STORED
    )
    for part in parts:
        chunks.append(serialize_parameters(part.search_result.parameters))
        code = allocate_zeros(Bytes, max(0, size_limit - sum(map(len, chunks))), sparse=True)
        length = run_engine(False, part.search_result.parameters, part.data, code)
        if length == OVERFLOW:
            return None
        chunks += (b"" if part is parts[-1] else encode_varint(length), code[:length])
    return b"".join(chunks) if sum(map(len, chunks)) < size_limit else None


def _measure_sample_rate(plan: Plan, statistics: Statistics, preset: Preset) -> float | None:
    """Return None unless one part holds nearly all of the stream."""
    if len(plan.parts) != 1 or len(plan.parts[0].data) < _MIN_PART_FRACTION * len(plan.data):
        return None
    (part,) = plan.parts
    if not part.search_result.sample_size:
        return None
    if len(part.data) == len(plan.data):
        return part.search_result.sample_code_size / part.search_result.sample_size
    # The part's own sample holds other bytes than the one that other codecs measure.
    sample = statistics.sample
    if not sample:  # A stream of a few bytes has none.
        return None
    return measure_code_size(part.search_result.parameters, sample, preset) / len(sample)


def _estimate_size(plan: Plan) -> float | None:
    if len(plan.parts) != 1 or not plan.parts[0].search_result.sample_size:
        return None
    (part,) = plan.parts
    rate = part.search_result.sample_code_size / part.search_result.sample_size
    repeated_size = sum(
        size
        for length_bits, size in enumerate(plan.repeated_sizes)
        if rate * (1 << length_bits) / 2 > _MATCH_COST_BYTES
    )
    if repeated_size + len(plan.data) - len(part.data) > _MAX_UNSAMPLED_FRACTION * len(plan.data):
        return None
    return rate * len(plan.data)
