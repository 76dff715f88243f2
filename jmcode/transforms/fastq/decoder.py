"""Inverse of the FASTQ transform, as docs/format-fastq.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.integers.decoder import WORD_SIZE
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.fastq.layout import COLUMN_COUNT, Streams
from jmcode.kernels.quality.layout import ReadContext
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

ALPHABETS = (b"ACGT", b"ACGU", b"acgt", b"acgu")
_EXPAND_READS = Kernel("fastq.reader.expand_reads")
_JOIN_STREAMS = Kernel("fastq.join.join_streams")


class Header(NamedTuple):
    decoded_size: int
    alphabet_index: int
    read_count: int
    score_count: int
    text_size: int
    value_count: int
    reference_size: int
    contigs_size: int

    @property
    def stream_sizes(self) -> tuple[int, int, int, int]:
        """The sizes of the text, columns, reference and score streams."""
        return (
            self.text_size,
            WORD_SIZE * (1 + COLUMN_COUNT + self.value_count),
            self.reference_size,
            self.score_count,
        )


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    alphabet_index = reader.read_index("FASTQ alphabet", len(ALPHABETS))
    # A record has at least 6 bytes, and 2 more for each score.
    read_count = reader.read_varint("read count", 1, decoded_size // 6)
    score_count = reader.read_varint("score count", 0, decoded_size // 2 - 3 * read_count)
    text_size = reader.read_varint("size of FASTQ text", 0, decoded_size - 2 * score_count)
    value_count = reader.read_varint("column value count", 0, decoded_size)
    reference_size = reader.read_varint("reference size", 0, decoded_size // 2)
    contigs_size = reader.read_varint("size of contigs", 0, reference_size)
    sizes = read_count, score_count, text_size, value_count, reference_size, contigs_size
    return Header(decoded_size, alphabet_index, *sizes)


def describe_header(header: Header) -> str:
    return "fastq"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size + header.score_count + WORD_SIZE * header.read_count


def get_alphabet_table(alphabet_index: int) -> bytes:
    """Return the letter of each base code, padded to the 16 bytes of a vector."""
    return ALPHABETS[alphabet_index] * 4


def compute_side_information_memory(header: Header) -> int:
    return header.score_count + WORD_SIZE * header.read_count


def derive_side_information(header: Header, streams: Sequence[memoryview]) -> ReadContext | None:
    """Return the read lengths and bases, if `streams` are all those before the scores."""
    if len(streams) != len(header.stream_sizes) - 1:
        return None
    _, columns, reference = streams
    context = ReadContext(
        allocate_zeros(UInt32s, header.read_count), allocate_zeros(Bytes, header.score_count)
    )
    if _EXPAND_READS(columns.cast("I"), reference, header.contigs_size, *context):
        raise make_damage_error(f"FASTQ reads do not match {header.score_count} scores")
    return context


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    text, columns, reference, scores = streams
    inputs = Streams(text, columns.cast("I"), reference, scores)
    data = allocate_zeros(Bytes, header.decoded_size)
    letters = allocate_zeros(Bytes, header.score_count, sparse=True)
    score_offsets = allocate_zeros(UInt32s, header.read_count)
    alphabet = get_alphabet_table(header.alphabet_index)
    if _JOIN_STREAMS(data, alphabet, header.contigs_size, inputs, letters, score_offsets):
        raise make_damage_error(f"FASTQ streams do not match block size {header.decoded_size}")
    return data
