"""The forward branch filter transform."""

from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics
from jmcode.transforms.branch_filter.decoder import ARM64, X86, Header, convert_copy
from jmcode.transforms.branch_filter.detection import find_arm64_alignment, is_x86_code


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    return input_size


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    data = stream.data
    if (alignment := find_arm64_alignment(data)) is not None:
        header = Header(ARM64, alignment, (len(data),))
    # At the other presets, the mix codec filters x86 code itself, segment by segment.
    elif settings.preset == "fastest" and is_x86_code(data):
        header = Header(X86, 0, (len(data),))
    else:
        return None
    converted = convert_copy(header, data, is_inverse=False)
    return TransformOutput(bytes(header[:2]), [Stream(converted, DataType.BINARY)])
