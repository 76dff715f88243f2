"""Calls the kernel that splits a FASTA block into streams."""

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.fasta.layout import StreamOffsets, Streams
from jmcode.runtime import buffers
from jmcode.runtime.loader import Kernel
from jmcode.transforms.fasta.alphabets import SequenceKind, build_alphabet
from jmcode.transforms.fasta.decoder import get_max_stream_sizes

_SPLIT_BLOCK = Kernel("fasta.split.split_block")


def split_streams(data: memoryview, kind: SequenceKind) -> Streams | None:
    """Return the streams of `data`, or None if one exceeds the format's size limit."""
    residue_size, *side_sizes = get_max_stream_sizes(len(data))
    outputs = Streams(
        buffers.allocate_zeros(Bytes, residue_size),
        *(buffers.allocate_zeros(Bytes, length, sparse=True) for length in side_sizes),
    )
    offsets = StreamOffsets()
    if _SPLIT_BLOCK(data, build_alphabet(kind), outputs, offsets):
        return None
    return Streams(
        *(stream[: getattr(offsets, name)] for name, stream in outputs._asdict().items())
    )
