"""Detects FASTQ from a few short samples. Other data imports nothing more and loads no kernel."""

from jmcode.block.interface import Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

_SAMPLE_COUNT = 3
_SAMPLE_SIZE = 2048
# A sample within a long read is extended to this size at most, to find its separator line.
_MAX_SAMPLE_SIZE = 1 << 20
_LETTERS = b"ACGTUNacgtun."
_SCORES = bytes(range(ord("!"), ord("~") + 1))
# This many bytes before a separator line must be mostly nucleotide letters.
_CHECKED_LENGTH = 16
_MIN_LETTER_COUNT = 12
# The assembler's consensus, and the rounding to huge pages.
_MAX_OTHER_MEMORY = 12 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the parsed reads (5/3), the log of column values (3/2) and the columns (1).

    The assembler takes less than the columns, and checking the inverse less than this sum.
    """
    return 17 * input_size // 4 + min(4 * input_size, _MAX_OTHER_MEMORY)


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    if not is_fastq(stream.data):
        return None
    from jmcode.transforms.fastq.split import split_block

    return split_block(stream.data, settings.preset)


def is_fastq(data: memoryview) -> bool:
    """Return whether most samples have a sequence line and then "+". A wrong result costs time."""
    starts = range(0, len(data), len(data) // _SAMPLE_COUNT + 1)
    return 2 * sum(_has_separator_line(data[start:]) for start in starts) > len(starts)


def _has_separator_line(data: memoryview) -> bool:
    sample = bytes(data[:_SAMPLE_SIZE])
    if sample.count(b" ") < _SAMPLE_SIZE // 64 and len(sample.translate(None, _SCORES)) < 64:
        sample = bytes(data[:_MAX_SAMPLE_SIZE])
    end = sample.find(b"\n+", _CHECKED_LENGTH)
    while end >= 0:
        letters = sample[end - _CHECKED_LENGTH : end]
        if len(letters) - len(letters.translate(None, _LETTERS)) >= _MIN_LETTER_COUNT:
            return True
        end = sample.find(b"\n+", end + 1)
    return False
