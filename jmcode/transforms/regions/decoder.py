"""Inverse of the regions transform, as docs/format-numeric.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros

MAX_REGION_COUNT = 255


class Header(NamedTuple):
    gap_sizes: Sequence[int]  # Of the other bytes before each region.
    stream_sizes: Sequence[int]  # The other bytes, and then each region.


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    gap_sizes, region_sizes, remaining = [], [], decoded_size
    for _ in range(reader.read_byte("region count", 1, MAX_REGION_COUNT)):
        gap_sizes.append(reader.read_varint("gap size", 0, remaining))
        region_sizes.append(reader.read_varint("region size", 1, remaining - gap_sizes[-1]))
        remaining -= gap_sizes[-1] + region_sizes[-1]
    return Header(gap_sizes, [sum(gap_sizes) + remaining, *region_sizes])


def describe_header(header: Header) -> str:
    count = len(header.gap_sizes)
    return f"{count} region{'s' * (count > 1)}"


def compute_decoder_memory(header: Header) -> int:
    return sum(header.stream_sizes)


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    other, *regions = streams
    data, position = allocate_zeros(Bytes, sum(header.stream_sizes)), 0
    for gap_size, region in zip(header.gap_sizes, regions, strict=True):
        for part in (other[:gap_size], region):
            data[position : position + len(part)] = part
            position += len(part)
        other = other[gap_size:]
    data[position:] = other
    return data
