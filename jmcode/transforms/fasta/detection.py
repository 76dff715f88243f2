"""Detects FASTA and its sequence kind from a few short samples of a block."""

from jmcode.transforms.fasta.alphabets import (
    BASES,
    COMMON_NUCLEOTIDE_BYTES,
    COMMON_PROTEIN_BYTES,
    SequenceKind,
)

_SAMPLE_COUNT = 16
_SAMPLE_SIZE = 512
# Headers distinguish protein from a word list, and no protein is this long.
_HEADER_SEARCH_SIZE = 1 << 16
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Above the fraction of nucleotide letters in text, and in FASTQ, where it is at most one half.
_MIN_NUCLEOTIDE_FRACTION = 0.75
_MIN_PROTEIN_FRACTION = 0.97


def detect_kind(data: memoryview) -> SequenceKind | None:
    """Return the kind of sequence in `data`, or None. A wrong result costs only time."""
    samples = _take_samples(data)
    sequence = b"".join(_get_sequence_lines(samples))
    if _compute_fraction(sequence, COMMON_NUCLEOTIDE_BYTES) >= _MIN_NUCLEOTIDE_FRACTION:
        # A single line with fewer than three distinct bases is not a sequence.
        has_line_breaks = any(len(sample.splitlines()) > 1 for sample in samples)
        return SequenceKind.NUCLEOTIDES if has_line_breaks or _has_three_bases(sequence) else None
    if _compute_fraction(sequence, COMMON_PROTEIN_BYTES) >= _MIN_PROTEIN_FRACTION and _has_header(
        data
    ):
        return SequenceKind.PROTEIN
    return None


def _take_samples(data: memoryview) -> list[bytes]:
    """Return evenly spaced chunks without their first partial line, which may be a header's."""
    stride = len(data) // _SAMPLE_COUNT
    if stride < _SAMPLE_SIZE:
        return [bytes(data).removeprefix(_BYTE_ORDER_MARK)]
    starts = range(stride // 2, len(data), stride)
    chunks = (bytes(data[start : start + _SAMPLE_SIZE]) for start in starts)
    return [chunk.replace(b"\r", b"\n").split(b"\n", 1)[-1] for chunk in chunks]


def _get_sequence_lines(samples: list[bytes]) -> list[bytes]:
    lines = b"\n".join(samples).splitlines()
    return [line.strip() for line in lines if not line.startswith((b">", b";"))]


def _has_header(data: memoryview) -> bool:
    start = b"\n" + bytes(data[:_HEADER_SEARCH_SIZE]).removeprefix(_BYTE_ORDER_MARK)
    return b"\n>" in start or b"\r>" in start


def _has_three_bases(sequence: bytes) -> bool:
    letters = sequence.upper().replace(b"U", b"T")
    return sum(base in letters for base in BASES) >= 3


def _compute_fraction(sequence: bytes, letters: bytes) -> float:
    return (len(sequence) - len(sequence.translate(None, letters))) / max(len(sequence), 1)
