"""Predicts the next token as a hash-chain compressor with given `Parameters` would choose it.

Such a compressor takes the nearest of the longest matches among the first `max_depth` entries of a
chain. If it inserts every position, the chain need not be walked: an entry's depth is the
difference of two insertion counts, and the matches come from the much shorter chains of longer
strings, the grams. Otherwise its chains are short, and the matcher walks them.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s, Record
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_trailing_zeros,
    hash_word,
    load_word,
    select_value,
    shift_right,
    wrapping_multiply,
)
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.deflate.layout import (
    GRAM_HASH_BITS,
    GRAM_SIZES,
    MAX_HASH_BITS,
    MAX_LENGTH,
    MIN_LENGTH,
    PARAMETER_COUNT,
    RING_SIZE,
    WINDOW_SIZE,
    MatchTables,
    Parameters,
)

_SHORT_GRAM, _MEDIUM_GRAM, _LONG_GRAM = GRAM_SIZES
_RING_MASK = RING_SIZE - 1
_BATCH_SIZE = 1 << 13
# The searches share this many steps for each inflated byte, which bounds the time on any input.
_STEPS_PER_BYTE = 32
_INITIAL_STEPS = 1 << 16
# Predictions: a literal for lack of a match, a literal in place of a match, or the match.
NO_MATCH, REJECTED, DEFERRED, MATCH = range(4)


class MatcherState(Record):
    start: int  # Of the segment's history.
    end: int
    gram_end: int  # Positions below it are in the gram chains.
    chain_end: int  # Positions below it have been inserted or skipped.
    step_count: int
    # The match at the current position.
    length: int
    distance: int
    # The match of the lazy search, at `next_position`.
    next_position: int
    next_length: int
    next_distance: int


create_matcher_state = define_local_record(MatcherState)


class Matcher(NamedTuple):
    data: Bytes
    tables: MatchTables
    parameters: Parameters
    state: MatcherState


@jit_inline
def load_parameters(table: Int64s, index: int) -> Parameters:
    row = table[index * PARAMETER_COUNT :]
    return Parameters(
        row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10],
        row[11],
    )  # fmt: skip


@jit_inline
def start_segment(state: MatcherState, start: int, end: int) -> None:
    state.start = state.gram_end = state.chain_end = start
    state.end, state.next_position = end, -1


@jit_inline
def predict_token(matcher: Matcher, position: int) -> int:
    """Return the prediction for `position`, and set `state.length` and `state.distance`."""
    parameters, state = matcher.parameters, matcher.state
    length, distance = state.next_length, state.next_distance
    if position != state.next_position:
        length, distance = _find_match(matcher, position, MIN_LENGTH, parameters.max_depth)
    state.length, state.distance = length, distance
    if not distance:
        return NO_MATCH
    if _is_rejected(parameters, length, distance):
        return REJECTED
    if length >= parameters.lazy_length:
        return MATCH
    depth = parameters.max_depth >> (2 if length >= parameters.good_length else 0)
    next_length, next_distance = _find_match(
        matcher,
        position + 1,
        length + 1 - parameters.weighs_distance,
        depth >> parameters.weighs_distance,
    )
    if not next_distance:
        return MATCH
    if parameters.weighs_distance:
        gain = 4 * (next_length - length) + bit_length(distance) - bit_length(next_distance)
        if gain <= 2:
            return MATCH
    state.next_position = position + 1
    state.next_length, state.next_distance = next_length, next_distance
    return DEFERRED


@jit_inline
def commit_match(matcher: Matcher, position: int, length: int) -> None:
    """Skip the positions inside the actual match at `position`, if the compressor does."""
    if length > matcher.parameters.max_insert_length:
        _insert_positions(matcher, position + 1)
        matcher.state.chain_end = position + length


@jit_inline
def _is_rejected(parameters: Parameters, length: int, distance: int) -> bool:
    is_far = (length == MIN_LENGTH) & (distance > parameters.max_short_distance)
    return is_far | (length < parameters.min_length)


@jit_inline
def _find_match(matcher: Matcher, position: int, min_length: int, depth: int) -> tuple[int, int]:
    """Return the length and distance of the compressor's match, or zeros."""
    parameters, state = matcher.parameters, matcher.state
    max_length = min(state.end - position, MAX_LENGTH)
    if min_length > max_length:
        return 0, 0
    history_size = position - state.start - parameters.first_position
    max_distance = min(parameters.max_distance, history_size)
    if parameters.max_insert_length < MAX_LENGTH:
        return _walk_chain(matcher, position, min_length, max_length, max_distance, depth)
    index_grams(matcher, position)
    counts = matcher.tables.chain_links
    nice_length = min(parameters.nice_length, max_length)
    length = distance = 0
    while length < nice_length:
        candidate = find_candidate(matcher, position, min_length, distance, max_distance)
        if not candidate:
            break
        candidate_length = measure_match(matcher.data, position, candidate, max_length)
        rank = counts[position & _RING_MASK] - counts[position - candidate & _RING_MASK] & 0xFFFF
        # A compressor with a 4-byte hash finds a 3-byte match in another table, if at all.
        is_chained = candidate_length > MIN_LENGTH or not parameters.hash_multiplier
        # zlib reaches its maximum distance only from the head of a chain.
        if is_chained and rank > (1 if candidate == parameters.max_distance else depth):
            break
        length, distance, min_length = candidate_length, candidate, candidate_length + 1
    return length, distance


@jit_inline
def find_candidate(
    matcher: Matcher, position: int, length: int, previous: int, max_distance: int
) -> int:
    """Return the lowest distance above `previous` with a match of at least `length`, or 0.

    `previous` is 0 or a distance with a match of at least `length` - 1.
    """
    data, state = matcher.data, matcher.state
    level = (length >= _MEDIUM_GRAM) + (length >= _LONG_GRAM)
    gram_size = _SHORT_GRAM + select_value(length >= _MEDIUM_GRAM, _MEDIUM_GRAM - _SHORT_GRAM, 0)
    gram_size = select_value(length >= _LONG_GRAM, _LONG_GRAM, gram_size)
    links = matcher.tables.gram_links[level * RING_SIZE :]
    # The last gram of the match is the most selective, since `previous` failed there.
    gram = position + length - gram_size
    distance = links[gram & _RING_MASK]
    if 4 * distance < previous and length > gram_size:
        gram = position
        distance = previous + links[gram - previous & _RING_MASK]
    step_count, max_step_count = state.step_count, _INITIAL_STEPS + _STEPS_PER_BYTE * position
    mask = shift_right(-1, 64 - 8 * min(length, 8))
    first_word = load_word(data, position)
    result = 0
    while distance <= max_distance and step_count < max_step_count:
        step_count += 1
        if not (load_word(data, position - distance) ^ first_word) & mask and distance > previous:
            if length <= 8:
                result = distance
                break
            match_length = measure_match(data, position, distance, length)
            step_count += match_length >> 4
            if match_length == length:
                result = distance
                break
        distance += links[gram - distance & _RING_MASK]
    state.step_count = step_count
    return result


@jit_inline
def measure_match(data: Bytes, position: int, distance: int, max_length: int) -> int:
    length = 0
    while length < max_length:
        start = position + length
        difference = load_word(data, start) ^ load_word(data, start - distance)
        if difference:
            return min(length + (count_trailing_zeros(difference) >> 3), max_length)
        length += 8
    return max_length


@jit_inline
def _walk_chain(
    matcher: Matcher, position: int, min_length: int, max_length: int, max_distance: int, depth: int
) -> tuple[int, int]:
    data, links, state = matcher.data, matcher.tables.chain_links, matcher.state
    _insert_positions(matcher, position + 1)
    nice_length = min(matcher.parameters.nice_length, max_length)
    length = distance = 0
    candidate = links[position & _RING_MASK]
    depth = min(depth, _INITIAL_STEPS + _STEPS_PER_BYTE * position - state.step_count)
    while candidate <= max_distance and depth > 0:
        candidate_length = measure_match(data, position, candidate, max_length)
        state.step_count += 1 + (candidate_length >> 4)
        if candidate_length >= min_length:
            length, distance, min_length = candidate_length, candidate, candidate_length + 1
            if length >= nice_length:
                break
        candidate += links[position - candidate & _RING_MASK]
        depth -= 1
        max_distance = min(max_distance, matcher.parameters.max_distance - 1)
    return length, distance


@jit_inline
def _insert_positions(matcher: Matcher, end: int) -> None:
    heads, links = matcher.tables.chain_heads, matcher.tables.chain_links
    for position in range(matcher.state.chain_end, end):
        bucket = _hash_string(matcher.parameters, load_word(matcher.data, position))
        links[position & _RING_MASK] = min(position + RING_SIZE - heads[bucket], _RING_MASK)
        heads[bucket] = position + RING_SIZE
    matcher.state.chain_end = max(matcher.state.chain_end, end)


@jit_inline
def index_grams(matcher: Matcher, position: int) -> None:
    """Make the gram chains cover the window and the longest match at `position`."""
    if matcher.state.gram_end < min(position + MAX_LENGTH, matcher.state.end):
        _index_batch(matcher, position)


@jit_function
def _index_batch(matcher: Matcher, position: int) -> None:
    data, tables, parameters, state = matcher
    start = max(state.gram_end, position - WINDOW_SIZE)
    end = state.gram_end = min(position + _BATCH_SIZE, state.end)
    for level in range(len(GRAM_SIZES)):
        heads = tables.gram_heads[level << GRAM_HASH_BITS :]
        links = tables.gram_links[level * RING_SIZE :]
        multiplier = hash_word(1 << 64 - 8 * GRAM_SIZES[level])
        for index in range(start, end):
            product = wrapping_multiply(load_word(data, index), multiplier)
            bucket = shift_right(product, 64 - GRAM_HASH_BITS)
            links[index & _RING_MASK] = min(index + RING_SIZE - heads[bucket], _RING_MASK)
            heads[bucket] = index + RING_SIZE
    if parameters.max_insert_length >= MAX_LENGTH:
        counts = tables.chain_heads[1 << MAX_HASH_BITS :]
        for index in range(start, end):
            bucket = _hash_string(parameters, load_word(data, index))
            count = counts[bucket] + 1
            tables.chain_links[index & _RING_MASK] = counts[bucket] = count


@jit_inline
def _hash_string(parameters: Parameters, word: int) -> int:
    bits = parameters.hash_bits
    if parameters.hash_multiplier:
        return (wrapping_multiply(word, parameters.hash_multiplier) & 0xFFFFFFFF) >> 32 - bits
    shift = (bits + 2) // 3
    combined = (word & 0xFF) << 2 * shift ^ (word >> 8 & 0xFF) << shift ^ word >> 16 & 0xFF
    return combined & (1 << bits) - 1
