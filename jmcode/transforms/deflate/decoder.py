"""Inverse of the deflate transform, as docs/format-deflate.md specifies it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes, Int64s, UInt16s
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import SEPARATOR_SIZE, Parameters, ScanBuffers
from jmcode.runtime.buffers import allocate_zeros
from jmcode.transforms.deflate import containers, engine

MAX_SEGMENT_COUNT = 1 << 18
MAX_PARAMETER_SETS = 255
MAX_INFLATED_STREAMS = 64
_MIN_PARAMETERS = Parameters(0, 1, 1, 0, 3, 0, 0, 0, 3, 1, 1, 0)
_MAX_PARAMETERS = Parameters(0xFFFFFFFF, 16, 32768, 1, 259, 32768, 259, 258, 258, 32768, 258, 1)
# A table row, and the Python objects of its container fields.
SEGMENT_MEMORY = 512
_OUTPUT_PADDING = 8


class Header(NamedTuple):
    decoded_size: int
    segment_count: int
    compressed_size: int  # Of all segments, with their prefixes.
    parameter_sets: Sequence[Parameters]
    # The corrections, the residual, and one or more consecutive parts of the inflated bytes.
    stream_sizes: Sequence[int]


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    segment_count = reader.read_varint("segment count", 1, min(decoded_size, MAX_SEGMENT_COUNT))
    prefix_size = reader.read_varint("prefix size", 0, layout.MAX_PREFIX_SIZE)
    parameter_sets = [
        Parameters(*map(reader.read_varint, Parameters._fields, _MIN_PARAMETERS, _MAX_PARAMETERS))
        for _ in range(reader.read_byte("parameter set count", 1, MAX_PARAMETER_SETS))
    ]
    corrections_size = reader.read_varint("size of corrections", 0, MAX_BLOCK_SIZE)
    residual_size = reader.read_varint("size of residual", 0, decoded_size - 1)
    inflated_sizes: list[int] = []
    for _ in range(reader.read_byte("inflated stream count", 1, MAX_INFLATED_STREAMS)):
        max_size = MAX_BLOCK_SIZE - sum(inflated_sizes)
        inflated_sizes.append(reader.read_varint("inflated size", 1, max_size))
    compressed_size = decoded_size - residual_size + prefix_size
    sizes = (corrections_size, residual_size, *inflated_sizes)
    return Header(decoded_size, segment_count, compressed_size, parameter_sets, sizes)


def describe_header(header: Header) -> str:
    count = header.segment_count
    return "deflate" if count == 1 else f"deflate ({count} streams)"


def compute_decoder_memory(header: Header) -> int:
    _, residual_size, *inflated_sizes = header.stream_sizes
    # The padded copy of the inflated bytes, and at most one token entry for each.
    inflated_memory = 3 * sum(inflated_sizes)
    output_memory = residual_size + header.compressed_size + header.decoded_size
    segment_memory = SEGMENT_MEMORY * header.segment_count
    return engine.TABLE_MEMORY + inflated_memory + output_memory + segment_memory


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    corrections, masked_residual, *parts = streams
    inflated_size = sum(map(len, parts))
    buffers = ScanBuffers(
        _join_chunks(iter(parts), inflated_size, layout.INFLATED_PADDING),
        allocate_zeros(UInt16s, layout.DYNAMIC_HEADER_SIZE + inflated_size + 2, sparse=True),
        allocate_zeros(Int64s, header.segment_count * layout.COLUMN_COUNT),
    )
    compressed = allocate_zeros(Bytes, header.compressed_size + _OUTPUT_PADDING)
    size = engine.code_segments(True, buffers, header.parameter_sets, corrections, compressed)
    if size != header.compressed_size:
        raise make_damage_error(f"deflate corrections do not give {header.compressed_size} bytes")
    _check_segments(buffers.segments, len(masked_residual))
    residual = bytearray(masked_residual)
    containers.convert_fields(residual, buffers.segments, buffers.inflated, is_inverse=True)
    chunks = _interleave_chunks(buffers.segments, memoryview(residual), compressed)
    return _join_chunks(chunks, header.decoded_size, 0)


def _check_segments(table: memoryview, residual_size: int) -> None:
    required_size = 0
    for segment in engine.iterate_segments(table):
        if segment.container > layout.ZIP_WITH_DESCRIPTOR:
            raise make_damage_error(f"deflate container type is {segment.container}")
        required_size += segment.gap_size + segment.header_size
        required_size += SEPARATOR_SIZE * segment.separator_count
    if required_size > residual_size:
        raise make_damage_error(
            f"deflate segments need {required_size} residual bytes, found {residual_size}"
        )


def _interleave_chunks(
    table: memoryview, residual: memoryview, compressed: memoryview
) -> Iterator[memoryview | bytearray]:
    for segment in engine.iterate_segments(table):
        size = segment.gap_size + segment.header_size
        yield residual[:size]
        residual = residual[size:]
        data = compressed[segment.prefix_size : segment.compressed_size]
        compressed = compressed[segment.compressed_size :]
        size = segment.first_chunk_size
        for _ in range(segment.separator_count):
            yield data[:size]
            yield containers.convert_separator(residual[:SEPARATOR_SIZE], data[:size])
            data, size = data[size:], containers.get_chunk_size(residual)
            residual = residual[SEPARATOR_SIZE:]
        yield data
    yield residual


def _join_chunks(chunks: Iterator[memoryview | bytearray], size: int, padding: int) -> memoryview:
    """Concatenate `chunks`, which must have `size` bytes in all."""
    joined = allocate_zeros(Bytes, size + padding)
    end = 0
    for chunk in chunks:
        start, end = end, end + len(chunk)
        if end <= size:
            joined[start:end] = chunk
    if end != size:
        raise make_damage_error(f"deflate segments and residual have {end} bytes, expected {size}")
    return joined
