"""The forward FASTA transform."""

from collections.abc import Sequence

from jmcode.block.fields import encode_varint
from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics
from jmcode.transforms.fasta.alphabets import SequenceKind
from jmcode.transforms.fasta.detection import detect_kind
from jmcode.transforms.fasta.streams import split_streams

# The split is conclusive for long nucleotide sequences that make up most of the payload. Otherwise
# headers may predict residues, or the transform's own fields may matter.
_MIN_CONCLUSIVE_SIZE = 1 << 16
_MAX_SIDE_FRACTION = 1 / 8
_MIN_BITS_PER_BASE = 1


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    return input_size


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    # A tree or a symbol width refers to the untransformed bytes.
    if settings.markov.tree is not None or settings.markov.symbols is not None:
        return None
    kind = detect_kind(stream.data)
    if kind is None or (streams := split_streams(stream.data, kind)) is None:
        return None
    residues, *side_streams = streams
    if not residues:
        return None
    base_count = len(residues) if kind is SequenceKind.NUCLEOTIDES else 0

    def is_conclusive(payload_sizes: Sequence[int]) -> bool:
        return (
            _MIN_CONCLUSIVE_SIZE <= base_count < len(stream.data)
            and sum(payload_sizes[:-1]) <= _MAX_SIDE_FRACTION * sum(payload_sizes)
            and 8 * payload_sizes[-1] >= _MIN_BITS_PER_BASE * base_count
        )

    header = bytes([kind]) + b"".join(encode_varint(len(data)) for data in streams)
    outputs = [Stream(data, DataType.BYTES) for data in side_streams]
    outputs.append(Stream(residues, DataType.NUCLEOTIDES if base_count else DataType.BYTES))
    return TransformOutput(header, outputs, is_conclusive)
