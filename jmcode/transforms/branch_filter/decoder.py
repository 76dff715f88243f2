"""Inverse of the branch filter transform, as docs/format-transforms.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.transforms.branch_filter.x86 import convert_x86_addresses

X86, ARM64 = range(2)
_NAMES = ("x86", "ARM64")
_FILTERS = (convert_x86_addresses, Kernel("branch_filter.arm64.convert_addresses"))


class Header(NamedTuple):
    architecture: int
    alignment: int
    stream_sizes: tuple[int]


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    architecture = reader.read_index("branch filter", len(_FILTERS))
    return Header(architecture, reader.read_byte("code alignment", 0, 3), (decoded_size,))


def describe_header(header: Header) -> str:
    return f"{_NAMES[header.architecture]} filter"


def compute_decoder_memory(header: Header) -> int:
    return header.stream_sizes[0]


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    return convert_copy(header, streams[0], is_inverse=True)


def convert_copy(header: Header, data: memoryview, is_inverse: bool) -> memoryview:
    converted = allocate_zeros(Bytes, len(data))
    converted[:] = data
    _FILTERS[header.architecture](converted[header.alignment :], 0, is_inverse)
    return converted
