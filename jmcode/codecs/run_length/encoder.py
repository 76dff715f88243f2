"""Encoder for lists of runs. They are faster than a Markov model, and usually shorter."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jmcode.block.fields import encode_varint
from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics
from jmcode.codecs.run_length.decoder import VALUE_BITS, get_max_run_count

# The scan stops once the run count exceeds the format's limit for the bytes so far by this much.
_MAX_EXCESS_RUNS = 8
_NANOSECONDS_PER_BYTE = 1
_MEMORY_PER_RUN = 256


class Run(NamedTuple):
    value: int
    length: int


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    return _MEMORY_PER_RUN * (get_max_run_count(input_size) + _MAX_EXCESS_RUNS)


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan | None:
    size, runs = len(stream.data), list(_find_leading_runs(stream.data))
    if sum(run.length for run in runs) < size or len(runs) > get_max_run_count(size):
        return None
    body = _pack_runs(runs)
    return BodyPlan(
        encode_body=lambda size_limit: body if len(body) < size_limit else None,
        decoding_time=_NANOSECONDS_PER_BYTE * size,
        estimate_size=lambda: len(body),
    )


def _find_leading_runs(data: memoryview) -> Iterator[Run]:
    position = count = 0
    while position < len(data) and count < get_max_run_count(position) + _MAX_EXCESS_RUNS:
        match = re.compile(b"\\x%02x+" % data[position]).match(data, position)
        assert match
        yield Run(data[position], match.end() - position)
        position, count = match.end(), count + 1


def _pack_runs(runs: Sequence[Run]) -> bytes:
    lengths = [run.length for run in runs]
    min_length = min(lengths)
    length_bits = (max(lengths) - min_length).bit_length()
    width = length_bits + VALUE_BITS
    bits = "".join(
        f"{length - min_length << VALUE_BITS | value:0{width}b}" for value, length in runs
    )
    packed = int(bits, 2).to_bytes(-(-len(bits) // 8))
    return encode_varint(len(runs)) + encode_varint(min_length) + bytes([length_bits]) + packed
