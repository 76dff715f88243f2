"""Parses a stream greedily into literals and matches.

A match that is given by its distance and length defines a phrase. A later match of the same bytes
gives only the phrase's index, so a key that recurs costs about the logarithm of the key count.
"""

from jmcode.kernels.common import position_table
from jmcode.kernels.common.copying import copy_bytes
from jmcode.kernels.common.interface import CANCELLED, Bytes, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import encode_zigzag, report_progress
from jmcode.kernels.deduplication.distances import create_recent_distances, record_distance
from jmcode.kernels.deduplication.layout import (
    ABSOLUTE_CODE,
    FIRST_PHRASE_CODE,
    RELATIVE_CODE,
    Columns,
    Counts,
    Index,
    Parse,
)
from jmcode.kernels.deduplication.search import (
    find_anchor,
    find_repeat,
    find_repeat_end,
    get_search_end,
    hash_key,
)

# A known phrase replaces a repeat that is up to this many times as long.
_MAX_LENGTH_RATIO = 3
# A distance is given as a delta if it is this many times as large as that.
_MIN_DELTA_RATIO = 16


@jit_function
def parse_matches(
    data: Bytes, min_length: int, max_words: int, index: Index, parse: Parse, progress: Progress
) -> int:
    """Fill `parse`. Once its columns would exceed `max_words` in all, the rest is literals."""
    columns, literals, counts, phrase_table, sources = parse
    covered_end = last_distance = last_delta = 0
    recent_distances = create_recent_distances()
    search_end = get_search_end(data, index)
    position = find_anchor(data, index, 1)
    while position < search_end and 2 * (counts.matches + counts.phrases + 2) <= max_words:
        if report_progress(progress, position, len(data)):
            return CANCELLED
        start, end, distance = find_repeat(data, index, position, covered_end)
        if end - start < min_length:
            position = find_anchor(data, index, max(end - index.key_length, position) + 1)
            continue
        key_hash, length = hash_key(data, index, start), end - start
        if last_distance and _is_repeat(data, start, start - last_distance, length):
            distance = last_distance
        phrase = position_table.find_position(phrase_table, key_hash) - 1
        is_known = phrase >= 0 and _is_repeat(data, start, sources[phrase], columns.lengths[phrase])
        is_recent = record_distance(recent_distances, distance)
        if is_known and not is_recent and length <= _MAX_LENGTH_RATIO * columns.lengths[phrase]:
            code, length = FIRST_PHRASE_CODE + phrase, columns.lengths[phrase]
        else:
            delta = distance - last_distance
            is_relative = delta == last_delta or _MIN_DELTA_RATIO * abs(delta) <= distance
            code = RELATIVE_CODE if is_relative else ABSOLUTE_CODE
            sources[counts.phrases] = start - distance
            _append_phrase(columns, counts, length, is_relative, delta if is_relative else distance)
            last_distance, last_delta = distance, delta
            if not is_known:
                position_table.swap_position(phrase_table, key_hash, counts.phrases)
        columns.gaps[counts.matches], columns.codes[counts.matches] = start - covered_end, code
        counts.matches += 1
        _append_literals(literals, counts, data[covered_end:start])
        covered_end = start + length
        position = find_anchor(data, index, covered_end)
    _append_literals(literals, counts, data[covered_end:])
    return 0


@jit_inline
def _is_repeat(data: Bytes, start: int, source: int, length: int) -> bool:
    return find_repeat_end(data[: start + length], start, start - source) == start + length


@jit_inline
def _append_phrase(
    columns: Columns, counts: Counts, length: int, is_relative: bool, distance_or_delta: int
) -> None:
    if is_relative:
        columns.deltas[counts.phrases - counts.distances] = encode_zigzag(distance_or_delta)
    else:
        columns.distances[counts.distances] = distance_or_delta
        counts.distances += 1
    columns.lengths[counts.phrases] = length
    counts.phrases += 1


@jit_inline
def _append_literals(literals: Bytes, counts: Counts, source: Bytes) -> None:
    copy_bytes(literals[counts.literals :], source, len(source))
    counts.literals += len(source)
