"""Indexes a source by its anchors, and finds a block's matches in it, in linear time."""

from jmcode.kernels.common.interface import CANCELLED, Bytes, Int64s, Progress
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    count_trailing_zeros,
    hash_word,
    load_word,
    multiply_high,
    shift_right,
    wrapping_add,
)
from jmcode.kernels.history_matches.layout import KEY_SIZE, MATCH_FIELDS, Index, Similarity, Source

_CHECK_BITS = 16
_CHECK_MASK = (1 << _CHECK_BITS) - 1
# Keeps every position in a run of zeros from being an anchor.
_ANCHOR_SALT = 0x2545F4914F6CDD1D
# After a mismatch, the previous match's offset is tried for this many bytes.
_MAX_RESUME_GAP = 64
# A match may replace earlier ones within this multiple of its length after its anchor.
_MAX_OVERLAP_RATIO = 4
# The similarity score for the source bytes that an edit replaces or adjoins.
_EDIT_SCORE = 64
# The source of a match is indexed already. After this many bytes, its copy gets one anchor per gap.
_FULLY_INDEXED_SIZE = _SAMPLE_GAP = 4096


@jit_function
def index_bytes(
    data: Bytes, address: int, matches: Int64s, index: Index, progress: Progress
) -> int:
    """Insert the anchors of `data`, which starts at `address`. Those in `matches` are sampled."""
    position, field = _find_anchor(data, 0, index.anchor_bits), 0
    while position <= len(data) - KEY_SIZE:
        if progress.cancelled:
            return CANCELLED
        key = _hash_key(data, position)
        entry = address + position + 1 << _CHECK_BITS | key >> 16 & _CHECK_MASK
        index.entries[multiply_high(key, len(index.entries))] = entry
        position += 1
        while field < len(matches) and matches[field] + matches[field + 1] <= position:
            field += MATCH_FIELDS
        if field < len(matches) and position - matches[field] >= _FULLY_INDEXED_SIZE:
            position += min(_SAMPLE_GAP, matches[field] + matches[field + 1] - position)
        position = _find_anchor(data, position, index.anchor_bits)
    return 0


@jit_function
def find_matches(
    data: Bytes,
    source: Source,
    index: Index,
    min_length: int,
    matches: Int64s,
    similarity: Similarity,
    progress: Progress,
) -> int:
    """Fill `matches` in order, add to `similarity`, and return the number of fields filled."""
    count = covered_end = 0
    position = _find_anchor(data, 0, index.anchor_bits)
    while position <= len(data) - KEY_SIZE:
        if progress.cancelled:
            return CANCELLED
        key = _hash_key(data, position)
        entry = index.entries[multiply_high(key, len(index.entries))]
        address, length = (entry >> _CHECK_BITS) - 1, 0
        if entry & _CHECK_MASK == key >> 16 & _CHECK_MASK:
            length = _measure_forward(data, position, source, address)
        if length < KEY_SIZE:
            position = _find_anchor(data, position + 1, index.anchor_bits)
            continue
        min_start = max(min(covered_end, position - _MAX_OVERLAP_RATIO * length), 0)
        start = position - _measure_backward(data[min_start:position], source, address)
        end, offset = position + length, address - position
        if end - start >= min_length:
            while count and matches[count - MATCH_FIELDS] >= start:
                count -= MATCH_FIELDS
            if count:
                start = max(start, matches[count - 3] + matches[count - 2])
            _add_score(similarity, start + offset, _EDIT_SCORE)
            while start < end:
                matches[count], matches[count + 1] = start, end - start
                matches[count + 2] = start + offset
                count, covered_end = count + MATCH_FIELDS, end
                _add_score(similarity, end + offset - 1, _EDIT_SCORE)
                start, end = _resume_match(data, end, source, offset)
        else:
            _add_score(similarity, address, end - start)
        position = _find_anchor(data, end, index.anchor_bits)
    return count


@jit_function
def _resume_match(data: Bytes, position: int, source: Source, offset: int) -> tuple[int, int]:
    """Return the next range shortly after `position` that matches at `offset`, or an empty one."""
    for start in range(position, min(position + _MAX_RESUME_GAP, len(data))):
        length = _measure_forward(data, start, source, start + offset)
        if length >= KEY_SIZE:
            return start, start + length
    return position, position


@jit_function
def _measure_forward(data: Bytes, position: int, source: Source, address: int) -> int:
    if not source.start <= address < source.end:
        return 0
    left, right = data[position:], source.data[address % len(source.data) :]
    max_length, length = min(len(left), len(right), source.end - address), 0
    while length + 8 <= max_length:
        difference = load_word(left, length) ^ load_word(right, length)
        if difference:
            return length + (count_trailing_zeros(difference) >> 3)
        length += 8
    while length < max_length and left[length] == right[length]:
        length += 1
    return length


@jit_inline
def _measure_backward(data: Bytes, source: Source, address: int) -> int:
    """Return how many of the last bytes of `data` equal those before `address`."""
    end, length = address % len(source.data), 0
    max_length = min(len(data), end, address - source.start)
    while length < max_length and data[len(data) - 1 - length] == source.data[end - 1 - length]:
        length += 1
    return length


@jit_inline
def _add_score(similarity: Similarity, address: int, score: int) -> None:
    if len(similarity.scores):
        similarity.scores[address >> similarity.chunk_bits] += score


@jit_inline
def _find_anchor(data: Bytes, position: int, anchor_bits: int) -> int:
    while position <= len(data) - KEY_SIZE and shift_right(
        hash_word(load_word(data, position) ^ _ANCHOR_SALT), 64 - anchor_bits
    ):
        position += 1
    return position


@jit_inline
def _hash_key(data: Bytes, position: int) -> int:
    key = 0
    for offset in range(0, KEY_SIZE, 8):
        key = hash_word(
            wrapping_add(key ^ shift_right(key, 29), load_word(data, position + offset))
        )
    return key
