"""Types and constants shared by the FASTQ kernels and their callers. See docs/format-fastq.md."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Record, UInt16s, UInt32s

# Status: the streams do not decode to exactly the block size.
INVALID_STREAMS = -2

# Bits of a value in FLAGS_COLUMN. A read with neither position flag is next in the reference.
ABSOLUTE, RELATIVE, REVERSED, HAS_DIFFERENCES, HAS_NEW_FORMAT, HAS_TEXT, REPEATS_SCORES = (
    1 << n for n in range(7)
)
# Bits of a value in FORMAT_COLUMN. The line width, or 0 if lines are not wrapped, is above them.
CRLF, REPEATS_NAME = 1, 2
WIDTH_SHIFT = 2

# A name's fields each have a 2-bit operation, relative to the same field of the previous name.
MAX_FIELD_COUNT = 32
FIELDS_PER_WORD = 16
SAME, DELTA, NUMBER, TEMPLATE = range(4)
TEMPLATES_PER_FIELD = 64
# Differences from the reference are counted apart for each class: see `get_difference_class`.
CLASS_COUNT = 128
# A smaller difference value is an XOR of base codes. Otherwise it is this value plus the byte.
FIRST_BYTE_VALUE = 4

FLAGS_COLUMN, FORMAT_COLUMN, TEXT_COLUMN, ABSOLUTE_COLUMN, RELATIVE_COLUMN = range(5)
DUPLICATE_COLUMN, READ_LENGTH_COLUMN, OPERATION_COLUMNS = range(5, 8)
(
    DELTA_COLUMNS,
    NUMBER_COLUMNS,
    TEMPLATE_COLUMNS,
    SUFFIX_COLUMNS,
    LENGTH_COLUMNS,
    PREFIX_COLUMNS,
    GAP_COLUMNS,
) = (OPERATION_COLUMNS + 2 + index * MAX_FIELD_COUNT for index in range(7))
DIFFERENCE_COLUMNS = GAP_COLUMNS + CLASS_COUNT
COLUMN_COUNT = DIFFERENCE_COLUMNS + CLASS_COUNT

VECTOR_SIZE = 32
# Reads of other lengths are not assembled.
MIN_ASSEMBLED_LENGTH, MAX_ASSEMBLED_LENGTH = VECTOR_SIZE, 1024


class Streams(NamedTuple):
    text: Bytes
    columns: UInt32s
    # Contigs and then the unassembled reads, as bytes 0 to 3.
    reference: Bytes
    scores: Bytes


class Reads(NamedTuple):
    """The encoder's view of the records. `letters` and `scores` have VECTOR_SIZE spare bytes."""

    lengths: UInt32s
    # Each read's offset in `letters` and `scores`.
    offsets: UInt32s
    # The format flags from parsing, and later all flags.
    flags: Bytes
    # Where an assembled read starts in the reference.
    positions: UInt32s
    letters: Bytes
    scores: Bytes


class Log(NamedTuple):
    """The encoder's column values in order of creation. Values past the end are only counted."""

    columns: UInt16s
    values: UInt32s


class Sizes(Record):
    """How much the encoder's kernels have written."""

    read_count: int
    base_count: int
    text_size: int
    value_count: int
    contigs_size: int
    reference_size: int


class Assembler(NamedTuple):
    """The working memory and settings of the assembler. All tables start zeroed."""

    anchors_per_read: int
    # An overlap must have this many bases for each mismatch of two confident bases.
    bases_per_mismatch: int
    # A hash table of pairs: a k-mer, and a link to the list of its anchors.
    slots: UInt32s
    # A Bloom filter of those k-mers, with one hash function.
    filter_bits: Bytes
    # For each anchor, the link to the next in its list.
    links: UInt32s
    rejection_counts: Bytes
    # The reads of the current contig, its consensus, and the vote margin of each base.
    members: UInt32s
    consensus: Bytes
    margins: Bytes
