"""Selects model parameters: detects the layout, then codes a sample with each likely profile."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jmcode.block.detection import compute_letter_fraction, is_text
from jmcode.block.interface import DataType, Stream
from jmcode.block.layout import detect_delimiter, detect_strides, has_fixed_line_lengths
from jmcode.block.settings import Preset
from jmcode.block.statistics import Statistics
from jmcode.codecs.mix.engine import run_engine
from jmcode.codecs.mix.format_tables import CONTEXTS
from jmcode.codecs.mix.parameters import (
    MIN_SLOT_BITS,
    Parameters,
    make_line_layout,
    make_record_layout,
)
from jmcode.codecs.mix.presets import PRESETS, DataClass, Profile
from jmcode.codecs.mix.tree import Tree
from jmcode.codecs.mix.tree_fitting import fit_tree
from jmcode.kernels.common.interface import OVERFLOW, Bytes
from jmcode.kernels.mix.structures import Layout
from jmcode.runtime import progress
from jmcode.runtime.buffers import allocate_zeros

# Smaller data gets the first likely profile without a trial, and the nibble tree.
_MIN_TRIAL_SIZE = 16 << 10
_MIN_FITTED_TREE_SIZE = 256 << 10
# Trials size their tables for this compression ratio.
_TRIAL_RATIO = 1 / 8
# Small data gets more slots per byte, because small tables take little time.
_SMALL_DATA_SLOTS_PER_BYTE = 8
_MAX_SMALL_DATA_SLOTS = 1 << 17
_MIN_PROSE_LETTER_FRACTION = 0.5
_WORD_LAYOUT = make_line_layout(ord(" "))


class SearchResult(NamedTuple):
    parameters: Parameters
    # The size of the trial sample and of its shortest code, or 0 if there was no trial.
    sample_size: int = 0
    sample_code_size: int = 0


def search_parameters(stream: Stream, preset: Preset, is_x86: bool) -> SearchResult:
    data = stream.data
    statistics, preset_parameters = Statistics(stream, preset), PRESETS[preset]
    base = make_default_parameters(len(data), preset)._replace(has_x86_filter=is_x86)
    if (
        len(data) >= _MIN_FITTED_TREE_SIZE
        and compute_letter_fraction(statistics.detection_sample)
        <= preset_parameters.max_tree_letter_fraction
    ):
        histogram = Counter(statistics.detection_sample)
        base = base._replace(tree=fit_tree(histogram, preset_parameters.min_step_saving))
    candidates = (
        (data_class, apply_profile(base, preset_parameters.profiles[data_class], layout))
        for data_class, layout in _detect_data_classes(stream, statistics, is_x86)
    )
    if len(data) < _MIN_TRIAL_SIZE:
        return SearchResult(next(candidates)[1])
    sample = statistics.sample
    unsampled_fraction = 1 - len(sample) / len(data)
    trials = []
    for data_class, parameters in candidates:
        code_size = measure_code_size(parameters, sample, preset)
        gain = preset_parameters.convergence_gains.get(data_class, 0)
        if data_class is DataClass.TABLE and parameters.layout == _WORD_LAYOUT:
            gain /= 2  # Without a delimiter, the data is less likely to be a table.
        score = code_size * (1 - unsampled_fraction * gain)
        trials.append((score, parameters, code_size))
    _, best, code_size = min(trials, key=lambda trial: trial[0])
    slot_bits = _compute_slot_bits(len(data), min(code_size / len(sample), 1), preset)
    return SearchResult(best._replace(slot_bits=slot_bits), len(sample), code_size)


def make_default_parameters(size: int, preset: Preset) -> Parameters:
    """Return parameters with the largest tables for `size` bytes, and without contexts."""
    slot_bits = _compute_slot_bits(size, 1, preset)
    return Parameters(PRESETS[preset].engine, 0, False, slot_bits, b"", _WORD_LAYOUT, Tree())


def _compute_slot_bits(size: int, ratio: float, preset: Preset) -> int:
    """The number of distinct contexts grows with the code size, which is `size * ratio`."""
    slot_count = max(
        int(size * ratio * PRESETS[preset].slots_per_code_byte),
        min(size * _SMALL_DATA_SLOTS_PER_BYTE, _MAX_SMALL_DATA_SLOTS),
    )
    return max(MIN_SLOT_BITS, min((slot_count - 1).bit_length(), PRESETS[preset].max_slot_bits))


def apply_profile(base: Parameters, profile: Profile, layout: Layout) -> Parameters:
    names = (*profile.contexts.split(), *profile.selectors.split())
    contexts = bytes(map(CONTEXTS.index, names))
    return base._replace(counter=profile.counter, contexts=contexts, layout=layout)


def measure_code_size(parameters: Parameters, sample: bytes, preset: Preset) -> int:
    slot_bits = _compute_slot_bits(len(sample), _TRIAL_RATIO, preset)
    code = allocate_zeros(Bytes, 2 * len(sample))
    with progress.mute_progress():
        code_size = run_engine(False, parameters._replace(slot_bits=slot_bits), sample, code)
    return len(code) if code_size == OVERFLOW else code_size


def _detect_data_classes(
    stream: Stream, statistics: Statistics, is_x86: bool
) -> Iterator[tuple[DataClass, Layout]]:
    """Yield the data classes to try, the most likely first."""
    if stream.data_type is DataType.WORD_CODES:
        yield DataClass.WORD_CODES, _WORD_LAYOUT
        return
    if is_text(statistics.detection_sample):
        yield DataClass.SOURCE_CODE, _WORD_LAYOUT
        yield DataClass.MARKUP, _WORD_LAYOUT
        is_prose = (
            compute_letter_fraction(statistics.detection_sample) >= _MIN_PROSE_LETTER_FRACTION
        )
        yield DataClass.PROSE if is_prose else DataClass.OTHER_TEXT, _WORD_LAYOUT
        delimiter = detect_delimiter(statistics.detection_sample)
        yield DataClass.TABLE, _WORD_LAYOUT if delimiter is None else make_line_layout(delimiter)
        if has_fixed_line_lengths(statistics.sample):
            yield DataClass.COLUMNS, _WORD_LAYOUT
        return
    yield DataClass.X86_CODE if is_x86 else DataClass.MACHINE_CODE, _WORD_LAYOUT
    yield DataClass.OBJECT_CODE, _WORD_LAYOUT
    if is_x86:
        return
    yield DataClass.BINARY, _WORD_LAYOUT
    yield DataClass.DATABASE, _WORD_LAYOUT
    record_size, row_size, pixel_size = detect_strides(stream.data)
    if record_size:
        yield DataClass.RECORDS, make_record_layout(record_size, pixel_size)
    if row_size:
        yield DataClass.RECORDS, make_record_layout(row_size, pixel_size)
        yield DataClass.IMAGE, make_record_layout(row_size, pixel_size)
