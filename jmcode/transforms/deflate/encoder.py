"""Entry points of the deflate encoder. Every block reaches them, so they import little."""

from jmcode.block.interface import Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics

# The match tables, and the buffers for the minimum limit on inflated bytes.
_FIXED_MEMORY = 6 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Cover a stream without `deflate_levels`. `ScanBuffers.compute_memory` covers the levels."""
    return _FIXED_MEMORY + 2 * input_size


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    levels = stream.deflate_levels
    if levels is None:
        from jmcode.transforms.deflate.detection import MIN_INFLATED_LIMIT, scan_block

        levels = scan_block(stream.data, MIN_INFLATED_LIMIT).levels
    if not levels:
        return None
    from jmcode.transforms.deflate.forward import build_output

    return build_output(stream.data, levels)
