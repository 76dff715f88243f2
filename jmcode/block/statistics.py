"""Statistics of a stream that several encoders use. Each is computed once, on first use."""

from jmcode.block.interface import DataType, Stream
from jmcode.block.settings import Preset

SAMPLE_FRACTIONS: dict[Preset, float] = {
    "fastest": 1 / 96,
    "fast": 1 / 96,
    "default": 1 / 48,
    "best": 1 / 48,
}
# A sample has at least this size, unless that exceeds _MAX_SAMPLE_FRACTION of the stream.
_MIN_SAMPLE_SIZE = 16 << 10
_MAX_SAMPLE_FRACTION = 1 / 4
_SAMPLE_CHUNKS = 4
# Nucleotide models learn slowly, so they are compared on one long chunk.
_NUCLEOTIDE_SAMPLE_SIZE = 512 << 10
DETECTION_SAMPLE_SIZE = 16 << 10
DETECTION_SAMPLE_CHUNKS = 64


class Statistics:
    # `functools.cached_property` would serialize all threads in Python 3.11.
    def __init__(self, stream: Stream, preset: Preset) -> None:
        self._stream, self._preset = stream, preset
        self._sample: bytes | None = None
        self._detection_sample: bytes | None = None

    @property
    def sample(self) -> bytes:
        """A few long chunks. All codecs estimate from them, so that the estimates compare."""
        if self._sample is None:
            data = self._stream.data
            if self._stream.data_type in (DataType.NUCLEOTIDES, DataType.BARE_BASES):
                self._sample = take_sample(data, _NUCLEOTIDE_SAMPLE_SIZE, 1)
            else:
                share = min(_MIN_SAMPLE_SIZE / len(data), _MAX_SAMPLE_FRACTION)
                size = int(max(share, SAMPLE_FRACTIONS[self._preset]) * len(data))
                self._sample = take_sample(data, size, _SAMPLE_CHUNKS)
        return self._sample

    @property
    def detection_sample(self) -> bytes:
        """Many short chunks, for byte frequencies."""
        if self._detection_sample is None:
            self._detection_sample = take_detection_sample(self._stream.data)
        return self._detection_sample


def take_detection_sample(data: memoryview) -> bytes:
    return take_sample(data, DETECTION_SAMPLE_SIZE, DETECTION_SAMPLE_CHUNKS)


def take_sample(data: memoryview, size: int, chunk_count: int) -> bytes:
    """Return about `size` bytes, from the middles of `chunk_count` equal intervals of `data`."""
    if len(data) <= size:
        return bytes(data)
    interval, chunk_size = len(data) // chunk_count, size // chunk_count
    starts = (index * interval + (interval - chunk_size) // 2 & -4 for index in range(chunk_count))
    return b"".join(data[start : start + chunk_size] for start in starts)
