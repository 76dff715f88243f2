"""The constants and buffer layouts that the deflate kernels share with their callers."""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt16s, UInt32s

WINDOW_SIZE = 1 << 15
MIN_LENGTH = 3
MAX_LENGTH = 258
MAX_STORED_SIZE = 0xFFFF
MAX_PREFIX_SIZE = 1 << 17
END_OF_BLOCK = 256
MAX_LITERAL_CODES = 286
MAX_DISTANCE_CODES = 30
PRECODE_COUNT = 19
MAX_CODE_LENGTH = 15
MAX_PRECODE_LENGTH = 7
# The precode symbols that stand for runs of code lengths.
REPEAT_PREVIOUS, REPEAT_SHORT_ZEROS, REPEAT_LONG_ZEROS = 16, 17, 18
STORED, FIXED, DYNAMIC = range(3)

# A token buffer holds, for each deflate block, a block header and then the block's tokens. A
# literal is one entry. A match is two: MATCH_BASE plus its length, and its distance.
MATCH_BASE = 256
(
    BLOCK_TYPE,
    FINAL_BIT,
    IS_LAST_BLOCK,  # Of its segment.
    IS_OPEN,  # The segment ends before the block's end-of-block code.
    IS_CUT,  # Encoder only: a flush or the input's end follows, so its last matches may be short.
    COUNT_LOW,  # The number of tokens, or of stored bytes.
    COUNT_HIGH,
    STORED_PADDING,
    BLOCK_HEADER_SIZE,
) = range(9)
# Only a dynamic block has the remaining header fields.
LITERAL_CODE_COUNT = BLOCK_HEADER_SIZE
DISTANCE_CODE_COUNT = LITERAL_CODE_COUNT + 1
PRECODE_LENGTH_COUNT = DISTANCE_CODE_COUNT + 1
PRECODE_LENGTHS = PRECODE_LENGTH_COUNT + 1
CODE_LENGTHS = PRECODE_LENGTHS + PRECODE_COUNT
MAX_CODE_COUNT = 320
# At each index where a precode symbol starts: the symbol | its run length << RUN_SHIFT.
RUNS = CODE_LENGTHS + MAX_CODE_COUNT
RUN_SHIFT = 5
DYNAMIC_HEADER_SIZE = RUNS + MAX_CODE_COUNT

# A segment is the part of one deflate stream that lies in the transform's input. These are the
# columns of the segment table. Those before CODED_COLUMN_COUNT are part of the format.
(
    GAP_SIZE,  # Residual bytes between the previous segment and this one's container header.
    HEADER_SIZE,  # Of the container header.
    CONTAINER,
    PARAMETER_INDEX,
    HISTORY_SIZE,  # Leading inflated bytes that precede the segment, for matches to refer to.
    INFLATED_SIZE,  # Includes the history.
    START_BIT,
    PREFIX_SIZE,  # Leading compressed bytes that are not part of the input.
    FIRST_CHUNK_SIZE,  # Compressed bytes before the first PNG chunk separator.
    SEPARATOR_COUNT,
    END_PADDING,  # The bits of the last compressed byte that follow the segment.
    COMPRESSED_SIZE,  # Includes the prefix.
    INFLATED_START,
    TOKEN_START,
    INPUT_START,
    INPUT_END,
    LEVEL_HINT,  # What the container header says about the compressor.
    COLUMN_COUNT,
) = range(18)
CODED_COLUMN_COUNT = COMPRESSED_SIZE
RAW, ZLIB, GZIP, BGZF, ZIP, ZIP_WITH_DESCRIPTOR = range(6)
# Between two PNG data chunks: the first one's CRC, and the second one's size and type.
SEPARATOR_SIZE = 12
PNG_DATA_TYPE = b"IDAT"

# Why the inflater or the scan stopped.
COMPLETE, TRUNCATED, BUFFER_FULL, INVALID, PNG_FOUND = range(5)
# The status of `code_segments` for corrections that describe no valid segment.
DAMAGED = -2

# The matcher indexes every string of each of these sizes.
GRAM_SIZES = (3, 5, 8)
GRAM_HASH_BITS = 15
MAX_HASH_BITS = 16
RING_SIZE = 1 << 16
# Word loads may read this far past the inflated bytes.
INFLATED_PADDING = 8
CONTEXT_COUNT = 1 << 14


class Parameters(NamedTuple):
    """Describes how a compressor chooses matches."""

    hash_multiplier: int  # For a hash of 4 bytes. 0 selects zlib's hash of 3 bytes.
    hash_bits: int
    max_distance: int
    first_position: int  # The lowest position that a match can refer to.
    min_length: int
    max_short_distance: int  # For matches of MIN_LENGTH.
    good_length: int  # From this length on, the lazy search has a quarter of the depth.
    lazy_length: int  # From this length on, there is no lazy search.
    nice_length: int  # A search stops at this length.
    max_depth: int  # Of a hash chain.
    max_insert_length: int  # Only the first position of a longer match enters the hash chains.
    weighs_distance: int  # Whether the lazy choice depends on the distances.


PARAMETER_COUNT = len(Parameters._fields)


class MatchTables(NamedTuple):
    gram_heads: UInt32s
    gram_links: UInt16s
    chain_heads: UInt32s
    chain_links: UInt16s


class ScanBuffers(NamedTuple):
    inflated: Bytes
    tokens: UInt16s
    segments: Int64s

    def compute_memory(self) -> int:
        """Return the bytes of these buffers, and of a nested level's residual and corrections.

        The inverse is checked before any codec runs, in less memory than a block is allowed.
        """
        return 2 * len(self.inflated) + self.tokens.nbytes + self.segments.nbytes


class ScanState(Record):
    position: int  # In the input: where the search for signatures continues.
    inflated_size: int
    token_count: int
    segment_count: int
    wasted_work: int  # Spent on false starts, in units of about one byte.
    # The remaining fields describe the latest stream. Bit positions refer to its source.
    signature_position: int
    is_accepted: int
    bit_position: int
    header_start_bit: int  # Of the open block. Equal to `header_end_bit` if no block is open.
    header_end_bit: int
    inflated_end: int
    token_end: int
    work: int
