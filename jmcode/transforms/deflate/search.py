"""Estimates the parameters of the compressor that wrote each segment."""

import struct
from collections.abc import Iterable, Iterator, Sequence

from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import MAX_LENGTH, WINDOW_SIZE, Parameters, ScanBuffers
from jmcode.runtime.loader import Kernel
from jmcode.transforms.deflate.decoder import MAX_PARAMETER_SETS
from jmcode.transforms.deflate.engine import Segment, allocate_match_tables, iterate_segments

_COUNT_MISSES = Kernel("deflate.trial.count_misses")

_ZLIB_LOOKAHEAD = 262
_NEVER = MAX_LENGTH + 1
_LIBDEFLATE_MULTIPLIER = 0x1E35A7BD
_ZLIB_NG_MULTIPLIER = 0x9E3779B1
# A segment of this size gets its own parameters. Smaller ones share them by their level hint.
_MIN_SEPARATE_SIZE = 256 << 10
_SAMPLE_SIZE = 64 << 10
# Trials may read this fraction of the inflated bytes, plus a constant. Known encoders get more.
_TRIAL_FRACTION = 1 / 4
_MIN_TRIAL_BYTES = 2 << 20
_KNOWN_TRIAL_BYTES = 4 << 20
_TRIAL_OVERHEAD_BYTES = 2048


def _make_zlib_level(level: int, good: int, lazy: int, nice: int, depth: int) -> Parameters:
    common = 0, 15, WINDOW_SIZE - _ZLIB_LOOKAHEAD, 1, 3
    if level <= 3:
        return Parameters(*common, WINDOW_SIZE, good, 0, nice, depth, lazy, 0)
    return Parameters(*common, 4096, good, lazy, nice, depth, MAX_LENGTH, 0)


def _make_libdeflate_level(level: int, nice: int, depth: int) -> Parameters:
    common = _LIBDEFLATE_MULTIPLIER, 16, WINDOW_SIZE, 0, 3
    if level <= 4:
        return Parameters(*common, 4096, _NEVER, 0, nice, depth, MAX_LENGTH, 0)
    return Parameters(*common, 8192, _NEVER, nice, nice, depth, MAX_LENGTH, 1)


def _make_zlib_ng_level(lazy: int, nice: int, depth: int, insert: int) -> Parameters:
    common = _ZLIB_NG_MULTIPLIER, 16, WINDOW_SIZE - _ZLIB_LOOKAHEAD, 1, 4
    return Parameters(*common, 0, _NEVER, lazy, nice, depth, insert, 0)


# Most common first, since a trial ends once it is no better than an earlier one.
_KNOWN_COMPRESSORS = (
    _make_zlib_level(6, 8, 16, 128, 128),
    _make_zlib_level(9, 32, 258, 258, 4096),
    _make_zlib_level(6, 8, 16, 128, 128)._replace(min_length=6),  # Z_FILTERED, as in libpng.
    _make_zlib_level(1, 4, 4, 8, 4),
    _make_zlib_level(2, 4, 5, 16, 8),
    _make_zlib_level(3, 4, 6, 32, 32),
    _make_zlib_level(4, 4, 4, 16, 16),
    _make_zlib_level(5, 8, 16, 32, 32),
    _make_zlib_level(7, 8, 32, 128, 256),
    _make_zlib_level(8, 32, 128, 258, 1024),
    _make_zlib_level(1, 4, 4, 32, 16)._replace(hash_bits=16),  # Microsoft Office.
    _make_libdeflate_level(6, 65, 35),
    _make_libdeflate_level(1, 32, 2)._replace(hash_bits=15, min_length=4),
    _make_libdeflate_level(2, 10, 6),
    _make_libdeflate_level(7, 130, 100),
    _make_zlib_ng_level(0, 128, 128, MAX_LENGTH),
    _make_zlib_ng_level(0, 8, 4, 4),
    # Optimal parsers, whose choices are coded relative to the longest match.
    Parameters(0, 16, WINDOW_SIZE, 0, 3, WINDOW_SIZE, _NEVER, 258, 258, WINDOW_SIZE, MAX_LENGTH, 1),
)
_VARIATIONS: dict[str, Sequence[int]] = {
    "min_length": (4, 6, _NEVER, 5, 8),
    "hash_bits": (16, 14, 12, 10, 8),
    "max_distance": (1, WINDOW_SIZE),
    "max_insert_length": (1, 3, 4, 6, 32, 96, MAX_LENGTH),
    "max_depth": (1, 2, 4, 12, 16, 24, 32, 256, 600, 4096),
    "nice_length": (8, 14, 30, 32, 64, 128, 258),
    "lazy_length": (0, 30, 32, 128, 258),
    "max_short_distance": (0, 4096, WINDOW_SIZE),
    "first_position": (0,),
}


def assign_parameters(level: ScanBuffers) -> tuple[list[Parameters], bool]:
    """Set each segment's PARAMETER_INDEX. Return the sets, and whether no sample has a miss."""
    groups: dict[tuple[int, int], list[tuple[int, Segment]]] = {}
    for index, segment in enumerate(iterate_segments(level.segments)):
        separate_index = index if segment.inflated_size >= _MIN_SEPARATE_SIZE else -1
        groups.setdefault((segment.level_hint, separate_index), []).append((index, segment))
    search = _Search(level)
    indices: dict[Parameters, int] = {}
    for group in sorted(groups.values(), key=lambda rows: -sum(s.inflated_size for _, s in rows)):
        parameters = search.find_parameters([segment for _, segment in group])
        if len(indices) < MAX_PARAMETER_SETS:
            indices.setdefault(parameters, len(indices))
        for index, _ in group:
            cell = index * layout.COLUMN_COUNT + layout.PARAMETER_INDEX
            level.segments[cell] = indices.get(parameters, 0)
    return list(indices), search.is_exact


class _Search:
    def __init__(self, level: ScanBuffers) -> None:
        self._level, self._tables = level, allocate_match_tables()
        self.is_exact = True
        self._budget = _MIN_TRIAL_BYTES + _TRIAL_FRACTION * len(level.inflated)
        # By level hint: the latest result, and its misses for each byte.
        self._results: dict[int, tuple[Parameters, float]] = {}

    def find_parameters(self, segments: Sequence[Segment]) -> Parameters:
        self._samples, self._sample_size = _select_samples(segments)
        hint = segments[0].level_hint
        known = [_apply_hint(parameters, hint) for parameters in _KNOWN_COMPRESSORS]
        self._best, miss_rate = self._results.get(hint, (known[0], 0.0))
        self._miss_count = self._sample_size
        self._tried: set[Parameters] = set()
        self._try_candidates([self._best], _KNOWN_TRIAL_BYTES)
        if self._miss_count > 2 * miss_rate * self._sample_size:
            self._try_candidates(known, _KNOWN_TRIAL_BYTES)
            for field, values in _VARIATIONS.items():
                self._try_candidates(self._vary_best(field, values))
                if field == "hash_bits":
                    self._try_candidates(self._combine_with_best(known))
            self._results[hint] = self._best, self._miss_count / self._sample_size
        self.is_exact &= not self._miss_count
        return self._best

    def _vary_best(self, field: str, values: Sequence[int]) -> Iterator[Parameters]:
        return (self._best._replace(**{field: value}) for value in values)

    def _combine_with_best(self, known: Sequence[Parameters]) -> Iterator[Parameters]:
        """Yield the other levels with the best memory level and strategy."""
        best = self._best
        for parameters in known:
            if parameters.hash_multiplier == best.hash_multiplier:
                yield parameters._replace(hash_bits=best.hash_bits, min_length=best.min_length)

    def _try_candidates(self, candidates: Iterable[Parameters], extra_budget: int = 0) -> None:
        inflated, tokens, _ = self._level
        for parameters in candidates:
            if not self._miss_count or self._budget + extra_budget <= 0:
                return
            if parameters not in self._tried:
                self._tried.add(parameters)
                self._budget -= self._sample_size + _TRIAL_OVERHEAD_BYTES
                count = _COUNT_MISSES(
                    inflated, tokens, self._samples, parameters, self._tables, self._miss_count
                )
                if count < self._miss_count:
                    self._best, self._miss_count = parameters, count


def _apply_hint(parameters: Parameters, hint: int) -> Parameters:
    """Return `parameters` for the window size that a zlib header declares."""
    window_size = 256 << (hint >> 4 & 7)
    if hint >> 16 != layout.ZLIB or not _ZLIB_LOOKAHEAD < window_size < WINDOW_SIZE:
        return parameters
    return parameters._replace(max_distance=window_size - _ZLIB_LOOKAHEAD)


def _select_samples(segments: Sequence[Segment]) -> tuple[memoryview, int]:
    """Return the starts of the largest segments in the form of `count_misses`, and their size."""
    largest = sorted(segments, key=lambda segment: -segment.inflated_size)
    samples = []
    total_size = 0
    for segment in largest:
        start = segment.inflated_start + segment.history_size
        size = min(segment.inflated_size - segment.history_size, _SAMPLE_SIZE - total_size)
        samples.append((segment.token_start, segment.inflated_start, start, start + size))
        total_size += size
        if total_size == _SAMPLE_SIZE:
            break
    packed = b"".join(struct.pack("4q", *sample) for sample in sorted(samples))
    return memoryview(packed).cast("q"), total_size
