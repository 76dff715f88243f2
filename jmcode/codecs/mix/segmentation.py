"""Splits a block into text, binary data, stored segments and long-range matches."""

import re
from collections.abc import Iterator, Sequence

from jmcode.block.chunks import classify_chunks
from jmcode.block.interface import DataType, Stream
from jmcode.codecs.mix.segments import BINARY, MATCH, STORED, TEXT, Segment, sum_lengths
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.deduplication.layout import MATCH_FIELDS
from jmcode.kernels.detection import layout as chunk_layout
from jmcode.kernels.detection.layout import CHUNK_SIZE
from jmcode.runtime.buffers import allocate_zeros
from jmcode.transforms.deduplication.matches import find_matches

_SEGMENT_KINDS = {chunk_layout.TEXT: TEXT, chunk_layout.BINARY: BINARY, chunk_layout.RANDOM: STORED}
# Text and binary data are separated only in runs of this many chunks, and only if such runs of
# each kind cover _MIN_KIND_FRACTION of the block.
_MIN_RUN_LENGTH = 16
_MIN_KIND_FRACTION = 1 / 16
_RUN_PATTERN = re.compile(b"\x00+|\x01+|\x02+")
# Storing this many unmatched bytes costs less than model parameters and a code.
_MAX_STORED_REMAINDER = 48


def split_block(
    stream: Stream, min_match_length: int, max_chi_square: int
) -> tuple[list[Segment], list[int]]:
    """Return the segments in order, and `Matches.repeated_sizes`."""
    data = stream.data
    if len(data) < CHUNK_SIZE:
        return [Segment(TEXT, 0, len(data))], []
    matches, repeated_sizes, repeat_flags = find_matches(data, min_match_length)
    if stream.data_type is DataType.WORD_CODES:  # Its codes would look like binary data.
        kinds = bytes([TEXT]) * len(repeat_flags)
    else:
        kinds = _smooth_kinds(classify_chunks(data, max_chi_square, repeat_flags))
    segments: list[Segment] = []
    position = 0
    for index in range(0, len(matches), MATCH_FIELDS):
        match = Segment(MATCH, *matches[index : index + MATCH_FIELDS])
        segments += (*_split_by_kind(kinds, position, match.start), match)
        position = match.start + match.length
    segments += _split_by_kind(kinds, position, len(data))
    if len(data) - sum_lengths(segments, MATCH) <= _MAX_STORED_REMAINDER:
        segments = [
            segment if segment.kind == MATCH else segment._replace(kind=STORED)
            for segment in segments
        ]
    return segments, repeated_sizes.tolist()


def gather_part(data: memoryview, segments: Sequence[Segment], kind: int) -> memoryview:
    """Concatenate the segments of `kind`. A single segment is returned as a view of `data`."""
    selected = [segment for segment in segments if segment.kind == kind]
    if len(selected) == 1:
        return data[selected[0].start :][: selected[0].length]
    part, position = allocate_zeros(Bytes, sum_lengths(segments, kind)), 0
    for _, start, length, _ in selected:
        part[position : position + length] = data[start : start + length]
        position += length
    return part


def _smooth_kinds(chunk_kinds: bytes) -> bytes:
    """Return segment kinds. A short run of text or binary chunks takes the last long run's kind."""
    runs = [(_SEGMENT_KINDS[run[0][0]], len(run[0])) for run in _RUN_PATTERN.finditer(chunk_kinds)]
    long_run_counts = dict.fromkeys(_SEGMENT_KINDS.values(), 0)
    for kind, length in runs:
        long_run_counts[kind] += length if length >= _MIN_RUN_LENGTH else 0
    min_count = _MIN_KIND_FRACTION * len(chunk_kinds)
    is_separated = min(long_run_counts[TEXT], long_run_counts[BINARY]) >= min_count
    kinds, current_kind = bytearray(), TEXT
    for kind, length in runs:
        if is_separated and kind != STORED and length >= _MIN_RUN_LENGTH:
            current_kind = kind
        kinds += bytes([STORED if kind == STORED else current_kind]) * length
    return bytes(kinds)


def _split_by_kind(kinds: bytes, start: int, end: int) -> Iterator[Segment]:
    if start < end:
        for run in _RUN_PATTERN.finditer(kinds, start // CHUNK_SIZE, (end - 1) // CHUNK_SIZE + 1):
            run_start = max(start, run.start() * CHUNK_SIZE)
            yield Segment(run[0][0], run_start, min(end, run.end() * CHUNK_SIZE) - run_start)
