"""Codec selection: estimates and encodes the candidates in `strategies`, and keeps the best."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from jmcode.block.detection import detect_data_type
from jmcode.block.fields import FieldReader
from jmcode.block.interface import BodyPlan, DataType, FallbackEncoder, Stream, TransformOutput
from jmcode.block.payload import join_payloads, parse_payload
from jmcode.block.registry import DEFLATE, METHODS, STORED, Codec, Transform
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.block.statistics import Statistics
from jmcode.block.strategies import Candidate, Fallback, Policy, find_candidates, find_fallbacks
from jmcode.errors import JmcodeError
from jmcode.runtime.buffers import are_equal

# A candidate that decodes more than _SLOW_TIME_RATIO times as slowly as another must be smaller
# by the factor _SLOW_SIZE_RATIO.
_SLOW_TIME_RATIO = 4
_SLOW_SIZE_RATIO = 0.99
# A body meets its estimate if it is at most this many times as long.
_ESTIMATE_TOLERANCE = 1.02
# A fallback replaces a result of at least _MIN_FALLBACK_SIZE bytes if it is smaller by this factor.
_FALLBACK_SIZE_RATIO = 0.97
_MIN_FALLBACK_SIZE = 256
# No header and code are shorter than a transform's output stream of this size.
_MAX_STORED_STREAM_SIZE = 16


class _Option(NamedTuple):
    candidate: Candidate
    plan: BodyPlan
    is_conclusive: Callable[[], bool] = lambda: True


class _Choice(NamedTuple):
    method_id: int
    body: bytes | memoryview
    decoding_time: float | None = None
    is_conclusive: bool = False


def encode_block(stream: Stream, settings: Settings) -> bytes:
    """Return the payload for 1 to MAX_BLOCK_SIZE bytes. It is at most one byte longer."""
    return _Selector(stream, settings, ancestors=()).encode_payload()


@lru_cache
def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Return the maximum bytes that `encode_block` allocates for one codec and one transform."""
    methods = {row.method for stage in find_candidates(settings, input_size) for row in stage}
    methods |= {row.candidate.method for row in find_fallbacks(settings, input_size)}
    peaks = {Codec: 0, Transform: 0}
    for method in methods:
        assert method.load_encoder
        memory = method.load_encoder().compute_encoder_memory(input_size, settings)
        peaks[type(method)] = max(peaks[type(method)], memory)
    return sum(peaks.values())


def is_invertible(transform: Transform, output: TransformOutput, data: memoryview) -> bool:
    """Return whether the decoder of `transform` rebuilds `data` from `output`."""
    decoder, streams = transform.load_decoder(), [stream.data for stream in output.streams]
    try:
        header = decoder.parse_header(FieldReader(output.header), len(data))
        return list(header.stream_sizes) == list(map(len, streams)) and are_equal(
            decoder.invert_transform(header, streams), data
        )
    except JmcodeError:
        return False


class _Selector:
    """Selection for one stream. `ancestors` are the transforms that produced it."""

    def __init__(self, stream: Stream, settings: Settings, ancestors: Sequence[Transform]) -> None:
        if ancestors and stream.data_type is not DataType.NUCLEOTIDES:
            # Constraints such as the order refer to the user's symbols, not to derived streams.
            settings = settings._replace(markov=MarkovSettings())
        if stream.data_type is DataType.UNKNOWN:
            stream = stream._replace(data_type=detect_data_type(stream.data))
        self._stream, self._settings, self._ancestors = stream, settings, ancestors
        self._statistics = Statistics(stream, settings.preset)
        is_stored = bool(ancestors) and len(stream.data) <= _MAX_STORED_STREAM_SIZE
        self._planned_stage: list[_Option] = []
        self._stages = iter(() if is_stored else find_candidates(settings, len(stream.data)))

    def estimate_size(self) -> float | None:
        if not self._plan_stage():
            return len(self._stream.data)
        sizes = _estimate_sizes(self._planned_stage)
        return None if sizes is None or min(sizes) == math.inf else min(sizes)

    def encode_payload(self) -> bytes:
        best = _Choice(STORED.id, self._stream.data)
        while not best.is_conclusive:
            try:
                if not self._plan_stage():
                    break
                best = _encode_stage(self._planned_stage, best, len(self._stream.data))
            except ValueError:
                # A constraint that fits a transform's output may not fit the untransformed bytes.
                if best.method_id == STORED.id:
                    raise
                break
        if all(ancestor is DEFLATE for ancestor in self._ancestors):
            for fallback in find_fallbacks(self._settings, len(self._stream.data)):
                best = self._try_fallback(fallback, best)
        return bytes([best.method_id]) + best.body

    def _try_fallback(self, fallback: Fallback, best: _Choice) -> _Choice:
        stream, method, size = self._stream, fallback.candidate.method, len(best.body)
        ratios = [
            ratio for fraction, ratio in fallback.limits if size <= fraction * len(stream.data)
        ]
        if (
            not ratios
            or size < _MIN_FALLBACK_SIZE
            or stream.data_type not in fallback.candidate.data_types
            or METHODS[best.method_id] not in fallback.result_methods
        ):
            return best
        encoder = method.load_encoder and method.load_encoder()
        assert isinstance(encoder, FallbackEncoder)
        if encoder.estimate_size(stream, self._statistics) < max(ratios) * size:
            for option in self._plan_candidates([fallback.candidate]):
                if body := option.plan.encode_body(int(_FALLBACK_SIZE_RATIO * size)):
                    return _Choice(method.id, body)
        return best

    def _plan_stage(self) -> bool:
        """Plan the next stage that has an applicable candidate, unless one is planned."""
        while not self._planned_stage and (stage := next(self._stages, None)) is not None:
            self._planned_stage = _filter_by_sample_rate(list(self._plan_candidates(stage)))
        return bool(self._planned_stage)

    def _plan_candidates(self, stage: Sequence[Candidate]) -> Iterator[_Option]:
        stream, statistics, settings = self._stream, self._statistics, self._settings
        rows: dict[int, Candidate] = {}
        for row in stage:
            is_allowed = self._ancestors.count(row.method) < row.max_nesting
            if stream.data_type in row.data_types and is_allowed:
                rows.setdefault(row.method.id, row)
        for row in rows.values():
            if isinstance(row.method, Codec):
                assert row.method.load_encoder
                if plan := row.method.load_encoder().plan_body(stream, statistics, settings):
                    yield _Option(row, plan, plan.is_conclusive)
            elif output := row.method.load_encoder().apply_transform(stream, statistics, settings):
                if output.streams[0].data is stream.data and not output.header:
                    self._stream = output.streams[0]
                    continue
                ancestors = (*self._ancestors, row.method)
                trial = _TransformTrial(stream, output, settings, ancestors)
                plan = BodyPlan(trial.encode_body, None, trial.estimate_size)
                yield _Option(row, plan, partial(output.is_conclusive, trial.payload_sizes))


class _TransformTrial:
    """Encodes the output streams of the last transform in `ancestors`."""

    def __init__(
        self,
        stream: Stream,
        output: TransformOutput,
        settings: Settings,
        ancestors: Sequence[Transform],
    ) -> None:
        self.payload_sizes: list[int] = []
        self._data, self._output, self._transform = stream.data, output, ancestors[-1]
        self._selectors = [
            _Selector(child, settings, ancestors) if child.data else None
            for child in output.streams
        ]

    def estimate_size(self) -> float | None:
        total = float(len(self._output.header))
        for selector in filter(None, self._selectors):
            if (size := selector.estimate_size()) is None:
                return None
            total += size
        return total

    def encode_body(self, size_limit: int) -> bytes | None:
        output = self._output
        if not (output.is_checked or is_invertible(self._transform, output, self._data)):
            return None
        payloads = [selector.encode_payload() if selector else b"" for selector in self._selectors]
        self.payload_sizes += map(len, payloads)
        body = self._output.header + join_payloads(payloads)
        return body if len(body) < size_limit and self._is_within_limits(body) else None

    def _is_within_limits(self, body: bytes) -> bool:
        try:
            parse_payload(bytes([self._transform.id]) + body, len(self._data))
        except JmcodeError:
            return False
        return True


def _filter_by_sample_rate(options: list[_Option]) -> list[_Option]:
    """Return the options that remain after the policy IF_LOWEST_SAMPLE_RATE is applied."""
    others = [
        option for option in options if option.candidate.policy is not Policy.IF_LOWEST_SAMPLE_RATE
    ]
    if len(others) == len(options):
        return options
    rated = [option for option in others if option.plan.measure_sample_rate() is not None]
    if not rated:
        return others
    best = min(options, key=lambda option: option.plan.measure_sample_rate() or math.inf)
    return (
        others if best in rated else [best, *(option for option in others if option not in rated)]
    )


def _encode_stage(options: list[_Option], best: _Choice, stored_size: int) -> _Choice:
    """Encode `options` by their policies, and remove each, so that its memory is released."""
    estimate = _sort_by_estimate(options) if len(options) > 1 else None
    is_first, is_estimate_met = True, False
    while options:
        candidate, plan, is_conclusive = options.pop(0)
        if candidate.policy is Policy.IF_LOWEST_ESTIMATE and not is_first:
            continue
        if candidate.policy is Policy.UNLESS_ESTIMATE_HIGHER and is_estimate_met:
            continue
        size_limit = len(best.body) * _get_size_factor(plan.decoding_time, best.decoding_time)
        body = plan.encode_body(min(math.ceil(size_limit), stored_size))
        if body is not None:
            best = _Choice(candidate.method.id, body, plan.decoding_time, is_conclusive())
            if is_first and estimate is not None:
                is_estimate_met = len(body) <= estimate * _ESTIMATE_TOLERANCE
        is_first = False
    return best


def _sort_by_estimate(options: list[_Option]) -> float | None:
    """Sort `options` and return the first one's estimate, or keep the order and return None."""
    sizes = _estimate_sizes(options)
    if sizes is None:
        return None
    times = [option.plan.decoding_time for option in options]
    fastest = min((time for time in times if time is not None), default=None)
    order = sorted(
        range(len(options)),
        key=lambda index: sizes[index] / _get_size_factor(times[index], fastest),
    )
    options[:] = [options[index] for index in order]
    return sizes[order[0]]


def _estimate_sizes(options: Sequence[_Option]) -> list[float] | None:
    """Return None if an option that only an estimate could exclude has no estimate."""
    sizes = []
    for option in options:
        size = option.plan.estimate_size()
        if size is None and option.candidate.policy is Policy.UNLESS_ESTIMATE_HIGHER:
            return None
        sizes.append(math.inf if size is None else size)
    return sizes


def _get_size_factor(time: float | None, other_time: float | None) -> float:
    """Return the multiple of another candidate's size that a candidate must stay below."""
    if time is None or other_time is None:
        return 1
    if time > _SLOW_TIME_RATIO * other_time:
        return _SLOW_SIZE_RATIO
    return 1 / _SLOW_SIZE_RATIO if other_time > _SLOW_TIME_RATIO * time else 1
