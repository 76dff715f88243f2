"""The forward deflate transform."""

from collections.abc import Sequence
from itertools import chain, pairwise

from jmcode.block.fields import encode_varint
from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.registry import DEFLATE
from jmcode.block.selection import is_invertible
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import SEPARATOR_SIZE, Parameters, ScanBuffers
from jmcode.runtime.buffers import allocate_zeros
from jmcode.transforms.deflate import containers, engine
from jmcode.transforms.deflate.decoder import MAX_INFLATED_STREAMS
from jmcode.transforms.deflate.detection import get_inflated
from jmcode.transforms.deflate.search import assign_parameters

# Other candidates are tried too if the segments grow by more than this fraction of the payload.
_MAX_LOSS_FRACTION = 1 / 256
# They are also tried above this fraction of corrections, which each copy of a stream repeats.
_MAX_CORRECTIONS_FRACTION = 1 / 20
# A continued stream repeats bytes of the previous block, which outweigh a small block's gain.
_MAX_REPEATED_RATIO = 16
_MAX_TABLE_CODE_SIZE = 1024
# An array of this size gets its own stream, where its header declares its type and shape.
_MIN_ARRAY_SIZE = 16 << 10
_ARRAY_SIGNATURES = (b"\x93NUMPY", b"RIFF")


def build_output(data: memoryview, levels: tuple[ScanBuffers, ...]) -> TransformOutput | None:
    """Return the checked output for the segments of `data`, which are in the first level."""
    level = levels[0]
    repeated_size = level.segments[layout.HISTORY_SIZE] + level.segments[layout.PREFIX_SIZE]
    if repeated_size > _MAX_REPEATED_RATIO * len(data):
        return None
    residual = _extract_residual(data, level.segments)
    containers.convert_fields(residual, level.segments, level.inflated, is_inverse=False)
    parts = [get_inflated(level)] if levels[1:] else _split_inflated(level)
    streams = [Stream(memoryview(residual), deflate_levels=())]
    streams += (Stream(part, deflate_levels=levels[1:]) for part in parts)
    compressed_size = len(data) - len(residual)
    parameter_sets, is_exact = assign_parameters(level)
    # The check runs the matcher anyway. If the samples have no miss, that one run may be enough.
    for assumes_hits in (True, False) if is_exact else (False,):
        code = allocate_zeros(Bytes, compressed_size + _MAX_TABLE_CODE_SIZE, sparse=True)
        size = engine.code_segments(
            False, level, parameter_sets, code, memoryview(b""), assumes_hits
        )
        if size < 0:
            return None
        all_streams = [Stream(code[:size], DataType.CODED), *streams]
        output = _make_output(level, parameter_sets, all_streams, compressed_size)
        if is_invertible(DEFLATE, output, data):
            return output._replace(is_checked=True)
    return None


def _make_output(
    level: ScanBuffers,
    parameter_sets: Sequence[Parameters],
    streams: Sequence[Stream],
    compressed_size: int,
) -> TransformOutput:
    counts = len(level.segments) // layout.COLUMN_COUNT, level.segments[layout.PREFIX_SIZE]
    sizes = [len(stream.data) for stream in streams]
    fields = [*chain(*parameter_sets), *sizes[:2], len(sizes) - 2, *sizes[2:]]
    header = b"".join(
        [*map(encode_varint, counts), bytes([len(parameter_sets)]), *map(encode_varint, fields)]
    )

    def is_conclusive(payload_sizes: Sequence[int]) -> bool:
        loss = len(header) + sum(payload_sizes) - payload_sizes[1] - compressed_size
        has_few_corrections = payload_sizes[0] <= _MAX_CORRECTIONS_FRACTION * sum(payload_sizes)
        return has_few_corrections and loss <= _MAX_LOSS_FRACTION * sum(payload_sizes)

    return TransformOutput(header, streams, is_conclusive)


def _extract_residual(data: memoryview, table: memoryview) -> bytearray:
    """Return the bytes outside the segments, and set each segment's GAP_SIZE."""
    residual = bytearray()
    position = 0
    for index, segment in enumerate(engine.iterate_segments(table)):
        gap_size = segment.input_start - segment.header_size - position
        table[index * layout.COLUMN_COUNT + layout.GAP_SIZE] = gap_size
        residual += data[position : segment.input_start]
        position, size = segment.input_start, segment.first_chunk_size
        for _ in range(segment.separator_count):
            separator = data[position + size :][:SEPARATOR_SIZE]
            residual += containers.convert_separator(separator, data[position : position + size])
            position, size = position + size + SEPARATOR_SIZE, containers.get_chunk_size(separator)
        position = segment.input_end
    residual += data[position:]
    return residual


def _split_inflated(level: ScanBuffers) -> list[memoryview]:
    inflated = get_inflated(level)
    arrays = []
    for segment in engine.iterate_segments(level.segments):
        start, size = segment.inflated_start, segment.inflated_size
        if size >= _MIN_ARRAY_SIZE and bytes(inflated[start:][:8]).startswith(_ARRAY_SIGNATURES):
            arrays.append((size, start))
    cuts = {0, len(inflated)}
    for size, start in sorted(arrays, reverse=True):
        if len(cuts) < MAX_INFLATED_STREAMS:
            cuts |= {start, start + size}
    return [inflated[start:end] for start, end in pairwise(sorted(cuts))]
