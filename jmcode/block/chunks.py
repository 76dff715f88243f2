"""Classification of a stream's chunks as text, binary data or random bytes."""

from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.detection.layout import BINARY, CHUNK_SIZE
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_CLASSIFY_CHUNKS = Kernel("detection.chunks.classify_chunks")
_PAIR_COUNT = 1 << 16


def classify_chunks(data: memoryview, max_chi_square: int, repeat_flags: memoryview) -> bytes:
    """Return a kind from `kernels.detection.layout` for each chunk. A partial last one is TEXT.

    A RANDOM chunk has a chi-square of at most `max_chi_square` (about 255 is expected), and 0 in
    `repeat_flags`, since a match model must see both ends of a repeat.
    """
    kinds = bytearray(len(data) // CHUNK_SIZE + 1)
    pair_stamps = allocate_zeros(Bytes, _PAIR_COUNT)
    words = allocate_zeros(UInt32s, len(data) // 128, sparse=True)
    _CLASSIFY_CHUNKS(data, kinds, max_chi_square, pair_stamps, words)
    return bytes(
        min(kind, BINARY) if flag else kind for kind, flag in zip(kinds, repeat_flags, strict=True)
    )
