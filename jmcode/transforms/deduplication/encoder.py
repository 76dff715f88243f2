"""The forward deduplication transform.

At the fastest preset it removes long repeats, for a codec that has no match model. At the others it
is a fallback for keys and rows that recur, which a match model is slow to recognize.
"""

from array import array

from jmcode.block.fields import encode_varint
from jmcode.block.interface import MAX_BLOCK_SIZE, DataType, Stream, TransformOutput
from jmcode.block.settings import Settings
from jmcode.block.statistics import Statistics
from jmcode.kernels.common.interface import Bytes, UInt32s
from jmcode.kernels.deduplication.layout import Columns, Counts, Index, Parse
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress, mute_progress
from jmcode.transforms.deduplication import estimation, matches
from jmcode.transforms.deduplication.decoder import PREFIX_WORDS, WORD_SIZE, Header

_PARSE_MATCHES = Kernel("deduplication.parsing.parse_matches")
_MIN_LONG_MATCH_LENGTH = 256
# Removing less does not justify the second stream and the copy.
_MIN_MATCHED_FRACTION = 1 / 16
# The match table takes at most this many bytes for each input byte.
_MAX_TABLE_RATIO = 2
# A match that defines a phrase takes this many words of the table, and any other half as many.
_PHRASE_WORDS = 4


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    """Count the literals, the match table and either its joined copy or the hash tables."""
    if settings.preset == "fastest":
        return input_size + input_size // 2
    table_size = min(_MAX_TABLE_RATIO * input_size, MAX_BLOCK_SIZE)
    index_size = matches.compute_index_memory(input_size, anchor_bits=0)
    return input_size + table_size + max(table_size, index_size + table_size // 2)


def estimate_size(stream: Stream, statistics: Statistics) -> float:
    min_length = estimation.choose_min_length(statistics.detection_sample)
    return estimation.estimate_deduplicated_size(
        stream.data, min(min_length, estimation.MAX_KEY_LENGTH)
    )


def apply_transform(
    stream: Stream, statistics: Statistics, settings: Settings
) -> TransformOutput | None:
    data = stream.data
    min_length = _MIN_LONG_MATCH_LENGTH
    if settings.preset != "fastest":
        min_length = min(estimation.choose_min_length(statistics.detection_sample), min_length)
    key_length, anchor_bits = matches.LONG_MATCH_KEY_LENGTH, matches.compute_anchor_bits(min_length)
    if min_length < _MIN_LONG_MATCH_LENGTH:
        key_length, anchor_bits = (
            min(min_length, estimation.MAX_KEY_LENGTH),
            max(anchor_bits - 1, 0),
        )
    columns, literals, counts = _parse_matches(
        data, min_length, matches.create_index(len(data), key_length, anchor_bits)
    )
    if counts.literals >= (1 - _MIN_MATCHED_FRACTION) * len(data):
        return None
    header = Header(len(data), counts.matches, counts.phrases, counts.distances, counts.literals)
    lengths = header.column_lengths
    used_columns = (column[:length] for column, length in zip(columns, lengths, strict=True))
    table = memoryview(b"".join((array("I", (len(columns), *lengths)), *used_columns)))
    streams = [Stream(table, DataType.INTEGER_COLUMNS), Stream(literals, stream.data_type)]
    return TransformOutput(b"".join(map(encode_varint, header[1:])), streams)


def _parse_matches(
    data: memoryview, min_length: int, index: Index
) -> tuple[Columns, memoryview, Counts]:
    max_words = min(_MAX_TABLE_RATIO * len(data), MAX_BLOCK_SIZE) // WORD_SIZE - PREFIX_WORDS
    max_matches = len(data) // min_length
    max_phrases = min(max_matches, max(max_words, 0) // _PHRASE_WORDS)
    parse = Parse(
        columns=Columns(
            *(allocate_zeros(UInt32s, max_matches, sparse=True) for _ in Columns._fields)
        ),
        literals=allocate_zeros(Bytes, len(data), sparse=True),
        counts=Counts(),
        phrase_table=allocate_zeros(UInt32s, max_phrases + 1, sparse=True),
        sources=allocate_zeros(UInt32s, max_phrases, sparse=True),
    )
    with mute_progress():
        _PARSE_MATCHES(data, min_length, max_words, index, parse, get_progress())
    return parse.columns, parse.literals[: parse.counts.literals], parse.counts
