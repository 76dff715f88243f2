"""Reads the untrusted columns of a FASTQ block, and locates each read in the reference."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt32s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import decode_zigzag
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.fastq import layout
from jmcode.kernels.fastq.bases import expand_bases
from jmcode.kernels.fastq.layout import COLUMN_COUNT, INVALID_STREAMS


class State(Record):
    # Nonzero once the streams are known to be invalid.
    error_flags: int
    output_offset: int
    text_offset: int
    score_offset: int
    # In the reference: the next unassembled read, and the previous assembled read.
    next_position: int
    position: int
    strand: int
    line_format: int


class Columns(NamedTuple):
    words: UInt32s
    # For each column, the index in `words` of its next value, and of its end.
    offsets: Int64s
    ends: Int64s


create_state = define_local_record(State)
create_column_array = define_local_span(Int64s, COLUMN_COUNT)
_create_alphabet = define_local_span(Bytes, 16)


@jit_function
def expand_reads(
    words: UInt32s, reference: Bytes, contigs_size: int, lengths: UInt32s, bases: Bytes
) -> int:
    """Write each read's score count and its reference bases, without those that repeat scores.

    Return 0 or INVALID_STREAMS. `words` has more than COLUMN_COUNT items.
    """
    state, alphabet = create_state(), _create_alphabet()
    columns = Columns(words, create_column_array(), create_column_array())
    if not locate_columns(columns):
        return INVALID_STREAMS
    for code in range(4):
        alphabet[code] = code
    state.next_position = contigs_size
    for read in range(len(lengths)):
        flags = read_value(state, columns, layout.FLAGS_COLUMN)
        length = read_value(state, columns, layout.READ_LENGTH_COLUMN)
        source, is_reversed = locate_read(state, columns, flags, reference, length)
        if not flags & layout.REPEATS_SCORES:
            if state.error_flags or length > len(bases):
                return INVALID_STREAMS
            expand_bases(source, is_reversed, alphabet, bases)
            lengths[read], bases = length, bases[length:]
    return 0


@jit_function
def locate_columns(columns: Columns) -> bool:
    """Set the offsets and ends. Return whether the column lengths match `columns.words`."""
    end = 1 + COLUMN_COUNT
    for column in range(COLUMN_COUNT):
        columns.offsets[column] = end
        end += columns.words[1 + column]
        columns.ends[column] = end
    return columns.words[0] == COLUMN_COUNT and end == len(columns.words)


@jit_inline
def read_value(state: State, columns: Columns, column: int) -> int:
    offset = columns.offsets[column]
    if offset == columns.ends[column]:
        state.error_flags = 1
        return 0
    columns.offsets[column] = offset + 1
    return columns.words[offset]


@jit_inline
def locate_read(
    state: State, columns: Columns, flags: int, reference: Bytes, length: int
) -> tuple[Bytes, bool]:
    """Return the read's range of `reference`, and whether it is the reverse complement."""
    strand = flags & layout.REVERSED
    if flags & layout.ABSOLUTE:
        state.position = position = read_value(state, columns, layout.ABSOLUTE_COLUMN)
        state.strand = strand
    elif flags & layout.RELATIVE:
        distance = decode_zigzag(read_value(state, columns, layout.RELATIVE_COLUMN))
        state.position = position = state.position + (-distance if state.strand else distance)
        state.strand = strand = strand ^ state.strand
    else:
        position = state.next_position
        state.next_position += length
    if not 0 <= position <= len(reference) - length:
        state.error_flags = 1
        return reference[:0], False
    return reference[position : position + length], strand != 0
