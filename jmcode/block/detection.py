"""Detection of a stream's data type from its contents. A wrong result costs only size or time."""

from jmcode.block.interface import DataType
from jmcode.block.statistics import take_detection_sample
from jmcode.transforms.fasta.detection import detect_kind

_NON_CONTROL_BYTES = bytes([0, *range(9, 14), *range(32, 256)])
_LETTERS = bytes([*range(ord("A"), ord("Z") + 1), *range(ord("a"), ord("z") + 1), *range(128, 256)])
_MAX_CONTROL_FRACTION = 1 / 64
# Zeros pad the members of a tar, so text may have many.
_MAX_ZERO_FRACTION = 1 / 4
_SCAN_CHUNK_SIZE = 1 << 16


def detect_data_type(data: memoryview) -> DataType:
    if detect_kind(data) is not None:
        return DataType.BARE_BASES if _has_at_most_values(data, 4) else DataType.FASTA
    return DataType.TEXT if is_text(take_detection_sample(data)) else DataType.BINARY


def is_text(sample: bytes) -> bool:
    control_fraction = len(sample.translate(None, _NON_CONTROL_BYTES)) / len(sample)
    return control_fraction < _MAX_CONTROL_FRACTION and sample.count(0) < _MAX_ZERO_FRACTION * len(
        sample
    )


def compute_letter_fraction(sample: bytes) -> float:
    """Bytes from 128 up count as letters, as they mostly are in UTF-8."""
    return 1 - len(sample.translate(None, _LETTERS)) / len(sample)


def _has_at_most_values(data: memoryview, max_count: int) -> bool:
    values = b""
    for start in range(0, len(data), _SCAN_CHUNK_SIZE):
        values += bytes(set(bytes(data[start : start + _SCAN_CHUNK_SIZE]).translate(None, values)))
        if len(values) > max_count:
            return False
    return True
