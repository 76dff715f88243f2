"""Codes the tokens of a block as corrections to the matcher's predictions."""

from jmcode.kernels.common.interface import CANCELLED, Progress, Record, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import bit_length
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.deflate import contexts
from jmcode.kernels.deflate.corrections import (
    NUMBER_SIZE,
    Model,
    code_flag,
    code_flag_inline,
    code_number,
)
from jmcode.kernels.deflate.layout import DAMAGED, MATCH_BASE, MAX_LENGTH, MIN_LENGTH, WINDOW_SIZE
from jmcode.kernels.deflate.matcher import (
    MATCH,
    Matcher,
    commit_match,
    find_candidate,
    index_grams,
    predict_token,
)

# After a miss, this many tokens are coded in contexts that describe the prediction.
_UNCERTAIN_TOKEN_COUNT = 128
_MAX_RANK = 256


class Cursor(Record):
    position: int  # In the inflated bytes.
    uncertain_count: int
    previous_outcome: int  # 0 for a hit, 1 for an unexpected literal, 2 for an unexpected match.
    previous_token_count: int
    # Encoder only: tokens may be coded as hits without running the matcher.
    assumes_hits: int
    assumed_count: int  # Remaining in the block.
    is_assumed: int


create_cursor = define_local_record(Cursor)


@jit_function
def code_tokens(
    model: Model, matcher: Matcher, cursor: Cursor, tokens: UInt16s, count: int, progress: Progress
) -> int:
    """Code `count` tokens, or up to the segment's end. Return the number of entries or a status."""
    data, state = matcher.data, matcher.state
    position, index = cursor.position, 0
    is_assumed = cursor.is_assumed != 0
    while count and position < state.end:
        if index + 2 > len(tokens):
            return DAMAGED
        if progress.cancelled:
            return CANCELLED
        actual_length, actual_distance = (0, 0) if model.decoding else read_token(tokens, index)
        prediction, length, distance = MATCH, actual_length, actual_distance
        if not is_assumed:
            prediction = predict_token(matcher, position)
            length, distance = (state.length, state.distance) if prediction == MATCH else (1, 0)
        is_miss = (actual_length != length) | (actual_distance != distance)
        context = contexts.CONFIDENT_MISS
        if cursor.uncertain_count:
            cursor.uncertain_count -= 1
            context = contexts.TOKEN_MISS + _get_miss_context(matcher, cursor, prediction)
        cursor.previous_outcome = 0
        if code_flag_inline(model, context, is_miss):
            length, distance = _code_miss(
                model, matcher, position, prediction, actual_length, actual_distance
            )
            if not length:
                return DAMAGED
            cursor.uncertain_count = _UNCERTAIN_TOKEN_COUNT
            cursor.previous_outcome = 2 if distance else 1
        if model.decoding:
            tokens[index] = MATCH_BASE + length if distance else data[position]
            tokens[index + 1] = distance
        commit_match(matcher, position, length)
        index += 1 + (distance != 0)
        position += length
        count -= 1
        cursor.assumed_count -= 1
        # After a match no lazy search is pending, so the matcher can stop or start.
        if distance:
            is_assumed = cursor.assumed_count > 0 and not cursor.uncertain_count
    cursor.position, cursor.is_assumed = position, is_assumed
    return index


@jit_inline
def read_token(tokens: UInt16s, index: int) -> tuple[int, int]:
    """Return a token's length and distance, which are 1 and 0 for a literal."""
    return (tokens[index] - MATCH_BASE, tokens[index + 1]) if tokens[index] > MATCH_BASE else (1, 0)


@jit_inline
def _get_length_class(length: int) -> int:
    """Return a class below 16."""
    return max(length - 2, 0) if length < 12 else 6 + bit_length(length)


@jit_inline
def _get_miss_context(matcher: Matcher, cursor: Cursor, prediction: int) -> int:
    state = matcher.state
    context = (cursor.previous_outcome * 4 + prediction) * 16 + _get_length_class(state.length)
    return context * 16 + (bit_length(state.distance) >> 1)


@jit_function
def _code_miss(
    model: Model, matcher: Matcher, position: int, prediction: int, length: int, distance: int
) -> tuple[int, int]:
    """Code a token that was not predicted. Return its length and distance, or zeros if invalid."""
    state = matcher.state
    length_class = _get_length_class(state.length)
    context = contexts.IS_LITERAL + length_class * 16 + (bit_length(state.distance) >> 1)
    if prediction == MATCH and code_flag(model, context, not distance):
        return 1, 0
    base = max(state.length, MIN_LENGTH)
    context = prediction * 16 + length_class
    if code_flag(model, contexts.IS_LONGER + context, length > base):
        context = contexts.LENGTH_DELTA + (64 + context) * NUMBER_SIZE
        length = base + 1 + code_number(model, context, length - base - 1)
    else:
        context = contexts.LENGTH_DELTA + context * NUMBER_SIZE
        length = base - code_number(model, context, base - length)
    if not MIN_LENGTH <= length <= min(state.end - position, MAX_LENGTH):
        return 0, 0
    distance = _code_distance(model, matcher, position, prediction, length, distance)
    return (length, distance) if distance else (0, 0)


@jit_inline
def _code_distance(
    model: Model, matcher: Matcher, position: int, prediction: int, length: int, distance: int
) -> int:
    """Code a flag for each distance that matches `length` bytes. Return it, or 0 if invalid."""
    data, state = matcher.data, matcher.state
    index_grams(matcher, position)
    max_distance = min(position - state.start, WINDOW_SIZE)
    end = position + length
    candidate = 0
    for rank in range(_MAX_RANK):
        candidate = find_candidate(matcher, position, length, candidate, max_distance)
        if not candidate:
            break
        is_expected = candidate == state.distance
        if is_expected and prediction == MATCH and length == state.length:
            continue
        is_maximal = length == MAX_LENGTH or end == state.end or data[end] != data[end - candidate]
        context = (bit_length(rank) * 2 + is_expected) * 2 + is_maximal
        context = context * 8 + (length >= state.length) * 4 + min(length - MIN_LENGTH, 3)
        if code_flag(model, contexts.IS_CANDIDATE + context, candidate == distance):
            return candidate
    distance = code_number(model, contexts.DISTANCE, distance)
    return distance if distance <= max_distance else 0
