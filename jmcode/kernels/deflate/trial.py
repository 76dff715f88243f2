"""Counts the tokens that a set of parameters mispredicts, for the encoder's search."""

from jmcode.kernels.common.interface import Bytes, Int64s, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.deflate import layout, symbols
from jmcode.kernels.deflate.layout import MatchTables, Parameters
from jmcode.kernels.deflate.matcher import (
    MATCH,
    Matcher,
    commit_match,
    create_matcher_state,
    predict_token,
    start_segment,
)
from jmcode.kernels.deflate.token_model import read_token


@jit_function
def count_misses(
    inflated: Bytes,
    tokens: UInt16s,
    samples: Int64s,
    parameters: Parameters,
    tables: MatchTables,
    max_count: int,
) -> int:
    """Return the number of mispredicted tokens, or `max_count` if that is lower.

    Each sample is four values: a segment's TOKEN_START and INFLATED_START, the position of its
    first token, and the position to stop at. Samples are in ascending order.
    """
    for index in range(len(tables.gram_heads)):
        tables.gram_heads[index] = 0
    for index in range(1 << layout.MAX_HASH_BITS):
        tables.chain_heads[index] = 0
    matcher = Matcher(inflated, tables, parameters, create_matcher_state())
    count = 0
    for index in range(len(samples) >> 2):
        sample = samples[4 * index :]
        start_segment(matcher.state, sample[1], sample[3])
        count += _count_sample_misses(matcher, tokens[sample[0] :], sample[2], max_count - count)
    return count


@jit_inline
def _count_sample_misses(matcher: Matcher, tokens: UInt16s, position: int, max_count: int) -> int:
    state = matcher.state
    count = index = remaining_count = 0
    while position < state.end and count < max_count:
        if not remaining_count:
            block = tokens[index:]
            index += symbols.get_block_header_size(block[layout.BLOCK_TYPE])
            if block[layout.BLOCK_TYPE] == layout.STORED:
                position += symbols.get_token_count(block)
            else:
                remaining_count = symbols.get_token_count(block)
            continue
        length, distance = read_token(tokens, index)
        if position + length > state.end:
            break
        if predict_token(matcher, position) == MATCH:
            count += length != state.length or distance != state.distance
        else:
            count += distance != 0
        commit_match(matcher, position, length)
        index += 1 + (distance != 0)
        position += length
        remaining_count -= 1
    return count
