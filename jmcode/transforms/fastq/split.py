"""Calls the kernels that split a FASTQ block into streams."""

from collections.abc import Sequence
from functools import partial

from jmcode.block.fields import encode_varint
from jmcode.block.interface import DataType, Stream, TransformOutput
from jmcode.block.settings import Preset
from jmcode.kernels.common.interface import Bytes, UInt16s, UInt32s
from jmcode.kernels.fastq.layout import COLUMN_COUNT, VECTOR_SIZE, Assembler, Log, Reads, Sizes
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress
from jmcode.transforms.fastq.decoder import (
    ALPHABETS,
    Header,
    derive_side_information,
    get_alphabet_table,
)

_PARSE_RECORDS = Kernel("fastq.parser.parse_records")
_ASSEMBLE_READS = Kernel("fastq.assembler.assemble_reads")
_ENCODE_READS = Kernel("fastq.differences.encode_reads")
_MARK_DUPLICATES = Kernel("fastq.duplicates.mark_duplicates")
_REMOVE_DUPLICATES = Kernel("fastq.duplicates.remove_duplicates")
_SORT_COLUMNS = Kernel("fastq.log.sort_columns")

_ANCHORS_PER_READ: dict[Preset, int] = {"fastest": 2, "fast": 3, "default": 6, "best": 6}
# Shorter reads get fewer anchors, which bounds the assembler's memory.
_MIN_BASES_PER_ANCHOR = 12
_BASES_PER_MISMATCH = 20
_DUPLICATE_SLOTS_PER_READ = 4
# Longer reads have too many insertions and deletions for ungapped assembly.
_ASSEMBLED_MEAN_LENGTHS = range(24, 600)
_MAX_CONTIG_LENGTH = 1 << 20
# The transform declines a block with shorter records on average, or with more column values.
_MIN_RECORD_SIZE = 24
_MIN_BYTES_PER_VALUE = 4
_MIN_CONCLUSIVE_SIZE = 1 << 16
_MAX_TEXT_FRACTION = 1 / 2
# Where whole records repeat, a match model would also copy their names and positions.
_MAX_REPEATED_COLUMN_FRACTION = 1 / 12
_MAX_STORED_TEXT_FRACTION = 1 / 16384
_ALPHABET_SAMPLE_SIZE = 1 << 14


def split_block(data: memoryview, preset: Preset) -> TransformOutput | None:
    """Return None if `data` has no bases, or exceeds the limits on records or column values."""
    reads = _allocate_reads(len(data))
    capacity = min(len(data), len(data) // _MIN_BYTES_PER_VALUE + COLUMN_COUNT)
    log = Log(allocate_zeros(UInt16s, capacity), allocate_zeros(UInt32s, capacity))
    text, sizes = allocate_zeros(Bytes, len(data), sparse=True), Sizes()
    if _PARSE_RECORDS(data, reads, text, log, sizes) or not sizes.base_count:
        return None
    reads = reads._replace(lengths=reads.lengths[: sizes.read_count])
    slot_count = _DUPLICATE_SLOTS_PER_READ * sizes.read_count
    duplicate_count = _MARK_DUPLICATES(reads, allocate_zeros(UInt32s, slot_count), log, sizes)
    alphabet_index = _select_alphabet(reads.letters[: sizes.base_count])
    reference = _build_reference(reads, alphabet_index, log, sizes, preset)
    if sizes.value_count > capacity:
        return None
    columns = allocate_zeros(UInt32s, 1 + COLUMN_COUNT + sizes.value_count)
    _SORT_COLUMNS(log._replace(columns=log.columns[: sizes.value_count]), columns)
    score_count = _REMOVE_DUPLICATES(reads) if duplicate_count else sizes.base_count
    scores = reads.scores[:score_count]
    del reads, log  # To lower the peak memory.
    counts = [sizes.read_count, score_count, sizes.text_size, sizes.value_count]
    fields = [alphabet_index, *counts, sizes.reference_size, sizes.contigs_size]
    streams = [
        Stream(text[: sizes.text_size], _get_text_type(sizes.text_size, len(data))),
        Stream(columns.cast("B"), DataType.INTEGER_COLUMNS),
        Stream(reference, DataType.READ_BASES),
    ]
    context = derive_side_information(Header(len(data), *fields), [item.data for item in streams])
    streams.append(Stream(scores, DataType.QUALITIES, side_information=context))
    header = b"".join(map(encode_varint, fields))
    repeated_fraction = duplicate_count / sizes.read_count if preset in ("default", "best") else 0
    return TransformOutput(
        header, streams, partial(_is_conclusive, len(data), sizes.text_size, repeated_fraction)
    )


def _is_conclusive(
    block_size: int, text_size: int, repeated_fraction: float, payload_sizes: Sequence[int]
) -> bool:
    """Return False if the untransformed bytes may have the shorter code."""
    return (
        block_size >= _MIN_CONCLUSIVE_SIZE
        and text_size <= _MAX_TEXT_FRACTION * block_size
        and repeated_fraction * payload_sizes[1]
        <= _MAX_REPEATED_COLUMN_FRACTION * sum(payload_sizes)
    )


def _get_text_type(text_size: int, block_size: int) -> DataType:
    """Store the partial records at the ends of a large block, so that no text model is loaded."""
    return DataType.CODED if text_size <= _MAX_STORED_TEXT_FRACTION * block_size else DataType.BYTES


def _allocate_reads(block_size: int) -> Reads:
    read_capacity, base_capacity = block_size // _MIN_RECORD_SIZE + 1, block_size // 2 + VECTOR_SIZE
    return Reads(
        lengths=allocate_zeros(UInt32s, read_capacity, sparse=True),
        offsets=allocate_zeros(UInt32s, read_capacity, sparse=True),
        flags=allocate_zeros(Bytes, read_capacity, sparse=True),
        positions=allocate_zeros(UInt32s, read_capacity, sparse=True),
        letters=allocate_zeros(Bytes, base_capacity),
        scores=allocate_zeros(Bytes, base_capacity),
    )


def _select_alphabet(letters: memoryview) -> int:
    sample = bytes(letters[:: len(letters) // _ALPHABET_SAMPLE_SIZE + 1])
    other_counts = [len(sample.translate(None, alphabet)) for alphabet in ALPHABETS]
    return other_counts.index(min(other_counts))


def _build_reference(
    reads: Reads, alphabet_index: int, log: Log, sizes: Sizes, preset: Preset
) -> memoryview:
    """Assemble `reads`, append their column values to `log`, and return the reference."""
    capacity = sizes.base_count + VECTOR_SIZE
    reference = allocate_zeros(Bytes, capacity)
    if (mean_length := sizes.base_count // sizes.read_count) in _ASSEMBLED_MEAN_LENGTHS:
        anchors_per_read = min(_ANCHORS_PER_READ[preset], mean_length // _MIN_BASES_PER_ANCHOR)
        _ASSEMBLE_READS(
            reads, _create_assembler(sizes, anchors_per_read), reference, sizes, get_progress()
        )
    expected = allocate_zeros(Bytes, capacity, sparse=True)
    _ENCODE_READS(reads, get_alphabet_table(alphabet_index), reference, expected, log, sizes)
    return reference[: sizes.reference_size]


def _create_assembler(sizes: Sizes, anchors_per_read: int) -> Assembler:
    anchor_count = anchors_per_read * sizes.read_count
    consensus_size = 2 * (min(sizes.base_count, _MAX_CONTIG_LENGTH) + VECTOR_SIZE)
    return Assembler(
        anchors_per_read=anchors_per_read,
        bases_per_mismatch=_BASES_PER_MISMATCH,
        slots=allocate_zeros(UInt32s, 3 * anchor_count + 64),
        filter_bits=allocate_zeros(Bytes, 2 * anchor_count),
        links=allocate_zeros(UInt32s, anchor_count),
        rejection_counts=allocate_zeros(Bytes, sizes.read_count),
        members=allocate_zeros(UInt32s, sizes.read_count),
        consensus=allocate_zeros(Bytes, consensus_size, sparse=True),
        margins=allocate_zeros(Bytes, consensus_size, sparse=True),
    )
