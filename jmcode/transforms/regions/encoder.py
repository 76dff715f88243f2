"""The forward regions transform: takes arrays from a hint, from a file header, or by detection."""

import math

from jmcode.block.array_headers import Region, parse_array_header
from jmcode.block.fields import encode_varint
from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

_MIN_DETECTED_SIZE = 32 << 10
_MIN_HINTED_SIZE = 64
_MAX_WHITE_SPACE_FRACTION = 1 / 80


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the other bytes, and the check that the transform inverts."""
    return 2 * input_size


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    data, regions = stream.data, _find_regions(stream, statistics)
    if not regions:
        return None
    if regions[0].size == len(data):
        hints = stream._replace(data_type=DataType.NUMERIC, dtype=regions[0].dtype)
        return TransformOutput(b"", [hints._replace(shape=regions[0].shape)])
    header, gaps, arrays, position = [bytes([len(regions)])], [], [], 0
    for start, size, dtype, shape in regions:
        header += (encode_varint(start - position), encode_varint(size))
        gaps.append(data[position:start])
        position = start + size
        arrays.append(Stream(data[start:position], DataType.NUMERIC, dtype, shape))
    other = Stream(memoryview(b"".join((*gaps, data[position:]))))
    return TransformOutput(b"".join(header), [other, *arrays])


def _may_hold_arrays(stream: Stream, statistics: Statistics) -> bool:
    """A bright image has no control bytes, so it is detected as text, without white space."""
    if stream.data_type is not DataType.TEXT:
        return stream.data_type is DataType.BINARY
    sample = statistics.detection_sample
    return sample.count(b" ") + sample.count(b"\n") < _MAX_WHITE_SPACE_FRACTION * len(sample)


def _find_regions(stream: Stream, statistics: Statistics) -> list[Region]:
    size = len(stream.data)
    if stream.dtype[2:].isdecimal():
        array_size = int(stream.dtype[2:]) * math.prod(stream.shape) if stream.shape else size
        region: Region | None = Region(stream.array_offset, array_size, stream.dtype, stream.shape)
    else:
        region = parse_array_header(stream.data)
    region = region and region.clip(0, size)
    regions = [region] if region and region.size >= _MIN_HINTED_SIZE else []
    start = regions[0].start + regions[0].size if regions else 0
    if size - start >= _MIN_DETECTED_SIZE and _may_hold_arrays(stream, statistics):
        from jmcode.transforms.regions.detection import detect_regions

        regions += detect_regions(stream.data, start)
    return regions
