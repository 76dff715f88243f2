"""Encoder for block-sorted bodies."""

from functools import cache, partial

from jmcode.block.fields import encode_varint
from jmcode.block.interface import BodyPlan, DataType, Stream
from jmcode.block.settings import Preset, Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.block_sorting.decoder import CODE_RUNS
from jmcode.codecs.block_sorting.suffix_sort import sort_suffixes
from jmcode.kernels.block_sorting.layout import CHUNK_RUNS, MAX_PART_SIZE, Code, Runs
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Int64s, UInt32s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress, mute_progress

_EXTRACT_RUNS = Kernel("block_sorting.runs.extract_runs")
_RATES = bytes([120, 40, 40, 180, 60, 60])
_CURSOR_COUNT = 64
# A part that fits in the cache gains less from more cursors than their indices cost.
_MIN_CURSOR_INTERVAL = 1 << 16
# Binary data may be held three times, before and after two transforms, and needs large buckets.
_MAX_BINARY_PART_SIZE = 12 << 20
_NANOSECONDS_PER_BYTE = 15
# From this size, data whose sample is incompressible is left to a codec with stored segments.
_MIN_SAMPLED_SIZE = 1 << 20
# The fast preset accepts a larger sample, for half the time and since the gap shrinks with length.
# The default needs a 2% lower rate, because nothing can be recovered from a truncated body.
_SAMPLE_RATE_FACTORS: dict[Preset, float] = {"fast": 0.9, "default": 1.02}
# A sample has little context, so its rate overestimates the size of nearly all real data.
_ESTIMATE_FACTOR = 0.95
# The byte pair tables, the substring cache and the buffers for one chunk of runs.
_FIXED_MEMORY = 4 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the code, and one part's suffixes, buckets and ranks."""
    return 2 * input_size + 7 * min(input_size, MAX_PART_SIZE) + _FIXED_MEMORY


def estimate_size(stream: Stream, statistics: Statistics) -> float:
    return _extrapolate_size(_measure_sample_rate(statistics), len(stream.data))


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan:
    data = stream.data
    measure_sample_rate = cache(partial(_measure_sample_rate, statistics))

    def project_sample_rate() -> float | None:
        rate = measure_sample_rate()
        return rate and rate * _SAMPLE_RATE_FACTORS.get(settings.preset, 1)

    def encode_body(size_limit: int) -> bytes | None:
        is_incompressible = len(data) >= _MIN_SAMPLED_SIZE and measure_sample_rate() is None
        is_binary = stream.data_type is DataType.BINARY
        max_part_size = _MAX_BINARY_PART_SIZE if is_binary else MAX_PART_SIZE
        return None if is_incompressible else encode_parts(data, size_limit, max_part_size)

    time = _NANOSECONDS_PER_BYTE * len(data)
    return BodyPlan(
        encode_body,
        time,
        lambda: _extrapolate_size(measure_sample_rate(), len(data)),
        project_sample_rate,
    )


def _measure_sample_rate(statistics: Statistics) -> float | None:
    """Return None if the sample is incompressible."""
    sample = memoryview(statistics.sample)
    with mute_progress():
        body = encode_parts(sample, len(sample))
    return None if body is None else len(body) / len(sample)


def _extrapolate_size(sample_rate: float | None, data_size: int) -> float:
    return _ESTIMATE_FACTOR * (sample_rate or 1) * data_size


def encode_parts(
    data: memoryview, size_limit: int, max_part_size: int = MAX_PART_SIZE
) -> bytes | None:
    part_count = -(-len(data) // max_part_size)
    part_size = -(-len(data) // part_count)
    chunks: list[bytes | memoryview] = [_RATES]
    for start in range(0, len(data), part_size):
        part = _encode_part(data[start : start + part_size], size_limit - sum(map(len, chunks)))
        if part is None:
            return None
        chunks += part
    return b"".join(chunks) if sum(map(len, chunks)) < size_limit else None


def _encode_part(text: memoryview, size_limit: int) -> list[bytes | memoryview] | None:
    # An odd multiple of the cache line size spreads the cursors' output over the cache sets.
    interval = min(
        max(len(text) // _CURSOR_COUNT + 127 & -128, _MIN_CURSOR_INTERVAL) + 64, len(text)
    )
    cursors = allocate_zeros(Int64s, -(-len(text) // interval))
    runs = _transform_text(text, interval, cursors)
    max_steps = 2 * min(len(text), CHUNK_RUNS)
    code = Code(
        words=allocate_zeros(UInt32s, min(max(size_limit, 0) // 4, 2 * len(text) + 4), sparse=True),
        steps=allocate_zeros(Int64s, max_steps),
        chunk_words=allocate_zeros(UInt32s, max_steps + 4),
    )
    word_count = CODE_RUNS(False, runs, code, _RATES, get_progress())
    if word_count == OVERFLOW:
        return None
    return [
        *map(encode_varint, (len(text), interval, *cursors)),
        bytes([len(runs.alphabet) - 1]),
        runs.alphabet,
        encode_varint(word_count),
        code.words[:word_count].cast("B"),
    ]


def _transform_text(text: memoryview, interval: int, cursors: memoryview) -> Runs:
    entries = allocate_zeros(UInt32s, len(text) + 1)
    entries[0] = text[-1]
    sort_suffixes(text, entries[1:])
    ranks = allocate_zeros(Bytes, len(text))
    runs = Runs(len(text), entries, allocate_zeros(Bytes, 256), ranks, memoryview(b""))
    return runs._replace(alphabet=runs.alphabet[: _EXTRACT_RUNS(runs, interval, cursors)])
