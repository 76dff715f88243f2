"""Finds the steps that floats are multiples of: powers of ten, or any common divisor."""

import math
import struct
from bisect import bisect
from collections.abc import Sequence
from itertools import compress, pairwise
from operator import not_
from typing import NamedTuple

from jmcode.codecs.numeric.engine import count_chunks
from jmcode.codecs.numeric.parameters import MAX_STEP_COUNT
from jmcode.kernels.common.interface import Float64s
from jmcode.kernels.numeric.layout import CHUNK_BITS, MAX_STEP_EXPONENT, Elements, FloatFormat
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_MATCH_STEP = Kernel("numeric.analysis.match_step")
_FLOAT_FORMATS = {4: "f", 8: "d"}
_SEARCH_SIZE = 1024
_MIN_DISTINCT_COUNT = 8
_MAX_FAILED_SEARCHES = 3
_TOLERANCE = 0.05
# Each search needs this many elements to be worth its time.
_ELEMENTS_PER_SEARCH = 1 << 14


class Steps(NamedTuple):
    values: list[float]  # A negative step -d stands for division by d.
    indices: bytes  # One for each chunk.


def find_steps(elements: Elements, form: FloatFormat, fill_value: int, max_searches: int) -> Steps:
    """Return a step for each chunk. Without a common one, it is the spacing of the largest."""
    count = elements.element_count
    chunk_steps = allocate_zeros(Float64s, count_chunks(count))
    found: dict[float, float] = {}
    success_count, failure_count, all_chunks = 0, 0, range(len(chunk_steps))
    max_searches *= form.width in _FLOAT_FORMATS
    for attempt in range(min(max_searches, 1 + count // _ELEMENTS_PER_SEARCH)):
        # Alternate between chunks without a step, and others that may have a larger one.
        unassigned = [*compress(all_chunks, map(not_, chunk_steps))] if found else []
        chunks = unassigned if unassigned and attempt % 3 < 2 else all_chunks
        chunk = chunks[int((0.5 + attempt * 0.618034) % 1 * len(chunks))]
        step = _search_step(_read_magnitudes(elements, chunk, fill_value), form)
        unit = 0 if not step else step if step > 0 else -1 / step
        is_new = unit and all(abs(unit / other - 1) > 1e-6 for other in found)
        if is_new:
            found[unit] = step  # Even without a match, since chunks of zeros take any step.
        if is_new and _MATCH_STEP(elements, form, fill_value, unit, chunk_steps):
            success_count += 1
            failure_count = -2 * success_count
        elif (failure_count := failure_count + 1) >= _MAX_FAILED_SEARCHES:
            break
    _MATCH_STEP(elements, form, fill_value, 0.0, chunk_steps)
    return _index_steps(chunk_steps.tolist(), found, form)


def _index_steps(units: Sequence[float], found: dict[float, float], form: FloatFormat) -> Steps:
    """Each chunk's unit is a key of `found`, or else minus its largest magnitude."""
    positions: dict[float, int] = {}
    indices = bytearray()
    for unit in units:
        step = found[unit] if unit > 0 else _get_spacing(-unit, form)
        if step not in positions and len(positions) < MAX_STEP_COUNT and (unit or not positions):
            positions[step] = len(positions)
        indices.append(positions[step] if step in positions else indices[-1])
    return Steps(list(positions), bytes(indices))


def _get_spacing(magnitude: float, form: FloatFormat) -> float:
    exponent = math.frexp(magnitude)[1] - form.precision
    return math.ldexp(1, max(-MAX_STEP_EXPONENT, min(exponent, MAX_STEP_EXPONENT)))


def _read_magnitudes(elements: Elements, chunk: int, fill_value: int) -> list[float]:
    """Return the distinct positive, finite magnitudes in `chunk`, in ascending order."""
    width, order = elements.width, ">" if elements.is_big_endian else "<"
    count = min(_SEARCH_SIZE, elements.element_count - (chunk << CHUNK_BITS))
    start, item_format = (chunk << CHUNK_BITS) * width, _FLOAT_FORMATS[width]
    values = set(struct.unpack_from(f"{order}{count}{item_format}", elements.data, start))
    values -= {*struct.unpack(f"<{item_format}", fill_value.to_bytes(width, "little", signed=True))}
    ordered = sorted(filter(math.isfinite, set(map(abs, values))))
    return ordered[bisect(ordered, 1e-30) : bisect(ordered, 1e30)]


def _search_step(magnitudes: Sequence[float], form: FloatFormat) -> float:
    """Return the largest step that most `magnitudes` are multiples of, or 0."""
    if len(magnitudes) < _MIN_DISTINCT_COUNT:
        return 0
    probes = magnitudes[:: len(magnitudes) // 32 + 1]
    min_step = 4 * _get_spacing(probes[len(probes) // 2], form)

    def is_common(step: float) -> bool:
        errors = (abs(math.remainder(value / step, 1)) for value in probes if value > step / 2)
        return step >= min_step and sum(error < _TOLERANCE for error in errors) >= 0.9 * len(probes)

    decimal_divisor = next((10.0**power for power in range(19) if is_common(10.0**-power)), 0)
    step, error = _approximate_gcd(magnitudes, form)
    if not (step and is_common(step)) or (decimal_divisor and step * decimal_divisor < 1.5):
        return _choose_operation(probes, decimal_divisor, form) if decimal_divisor else 0
    if step < 1 and abs(1 / round(1 / step) - step) <= 4 * error:
        return _choose_operation(probes, round(1 / step), form)
    return round(step) if step > 0.5 and abs(round(step) - step) <= 4 * error else step


def _choose_operation(values: Sequence[float], divisor: float, form: FloatFormat) -> float:
    """Return the step that reproduces more of `values` exactly: a factor, or minus `divisor`."""
    packer, factor = struct.Struct("f" if form.precision <= 24 else "d"), 1 / divisor
    factors = (factor, packer.unpack(packer.pack(factor))[0])

    def count_exact(step: float) -> int:
        levels = (round(value * divisor) for value in values)
        restored = (level * step if step > 0 else level / -step for level in levels)
        return sum(packer.pack(a) == packer.pack(b) for a, b in zip(restored, values, strict=True))

    return max((-float(divisor), *factors), key=count_exact)


def _approximate_gcd(magnitudes: Sequence[float], form: FloatFormat) -> tuple[float, float]:
    """Run Euclid's algorithm with error bounds on small gaps, then on ever larger values."""
    epsilon = math.ldexp(1, -form.precision)
    lower = magnitudes[: max(len(magnitudes) // 2, _MIN_DISTINCT_COUNT)]
    gaps = sorted((b - a, 2 * epsilon * b) for a, b in pairwise(lower) if b - a > 32 * epsilon * b)
    values = [(value, epsilon * value) for value in magnitudes[:: len(magnitudes) // 16 + 1]]
    targets = sorted(gaps[:8] + gaps[8 :: len(gaps) // 16 + 1] + values)
    (step, error), *others = targets
    for target, target_error in others:
        while True:
            multiple = round(target / step)
            remainder, bound = abs(target - multiple * step), target_error + multiple * error
            if remainder <= 2 * bound or 8 * bound > step:
                break
            target, target_error, step, error = step, error, remainder, bound
        if remainder <= 2 * bound < step / 2 and target_error < multiple * error:
            step, error = target / multiple, target_error / multiple
    return (step, error) if 1e-30 < step < 1e30 else (0, 0)
