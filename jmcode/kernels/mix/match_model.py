"""The match model: predicts that the next byte equals the one at some distance back.

A match is kept after a miss, until a longer one is found. Candidates come from two hash tables, of
short and of long strings. A search is pipelined over three bytes to hide memory latency: hash and
prefetch the entry, read the entry and prefetch the candidate, then compare.

A hit counter estimates how often the prediction is correct in one context. It holds a probability
in its upper 22 bits and its number of updates in the lower 10.
"""

from jmcode.kernels.common import position_table
from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import (
    bit_length,
    count_ones,
    count_trailing_zeros,
    float_to_bits,
    hash_word,
    load_word,
    multiply_high,
    prefetch_item,
    select_value,
    shift_right,
    swap_bytes,
    wrapping_add,
)
from jmcode.kernels.common.spans import define_local_record
from jmcode.kernels.mix.features import ContextState
from jmcode.kernels.mix.structures import MATCH_CLASS_COUNT, Tables, Tuning

PROBABILITY_BITS = 22
PROBABILITY_ONE = 1 << PROBABILITY_BITS
_COUNT_BITS = 10
_COUNT_MASK = (1 << _COUNT_BITS) - 1
# A new hit counter starts from the prior of its match class, weighted as this many updates.
_PRIOR_COUNT = 2
_PRIOR_SHIFT = 6
# Candidates are compared with the 24 bytes that ContextState holds.
_COMPARED_LENGTH = 24
# The upper limit of the last of 16 length classes.
_MAX_LENGTH = 181


class Match(Record):
    distance: int
    length: int
    # A bit for each recent misprediction, the latest lowest.
    misses: int
    predicted_byte: int
    match_class: int
    counter_index: int
    counter: int
    class_counter_index: int
    hit_map_index: int


class Search(Record):
    """One table's search in progress. Zero means that a stage is empty."""

    hash: int
    distance: int


create_match = define_local_record(Match)
create_search = define_local_record(Search)


@jit_inline
def initialize_match(match: Match, priors: Int64s) -> None:
    match.distance = 1
    for match_class in range(MATCH_CLASS_COUNT):
        priors[match_class] = PROBABILITY_ONE // 2 + (match_class & 15) * (PROBABILITY_ONE // 36)


@jit_inline
def predict_hit_probability(
    match: Match, state: ContextState, hit_counters: UInt32s, priors: Int64s
) -> int:
    """Return the probability of `match.predicted_byte`, strictly between 0 and PROBABILITY_ONE."""
    length_class = bit_length(match.length * match.length)
    miss_class = bit_length(count_ones(match.misses & 0xFFFFFF))
    match.match_class = miss_class << 4 | length_class
    context = (state.recent & 0xFFFF) << 10 | match.predicted_byte << 2 | length_class >> 2
    match.counter_index = multiply_high(hash_word(context), len(hit_counters))
    counter = hit_counters[match.counter_index]
    match.counter = select_value(
        counter == 0, priors[match.match_class] << _COUNT_BITS | _PRIOR_COUNT, counter
    )
    return match.counter >> _COUNT_BITS | 1


@jit_inline
def refine_hit_probability(match: Match, state: ContextState, tables: Tables, first: int) -> int:
    """Combine the hit probability `first` with a second counter's, by an adaptive map."""
    context = state.class_runs << 32 | match.predicted_byte << 8 | match.misses & 3
    match.class_counter_index = multiply_high(hash_word(context), len(tables.class_hit_counters))
    second = _read_counter(tables.class_hit_counters, match.class_counter_index, first)
    levels = _quantize_probability(first) << 4 | _quantize_probability(second)
    match.hit_map_index = levels * MATCH_CLASS_COUNT + match.match_class
    return _read_counter(tables.hit_map, match.hit_map_index, first + second >> 1)


@jit_inline
def update_refinement(match: Match, tuning: Tuning, tables: Tables, byte: int) -> None:
    target = select_value(byte == match.predicted_byte, PROBABILITY_ONE - 1, 0)
    _update_counter(
        tables.class_hit_counters, match.class_counter_index, target, tuning.max_hit_count
    )
    _update_counter(tables.hit_map, match.hit_map_index, target, _COUNT_MASK)


@jit_inline
def compute_log_odds(probability: int) -> int:
    """Return the piecewise linear base-2 log-odds, in 1/1024 bit."""
    return float_to_bits(probability) - float_to_bits(PROBABILITY_ONE - probability) >> 42


@jit_inline
def _quantize_probability(probability: int) -> int:
    return min(max((compute_log_odds(probability) >> 10) + 4, 0), 15)


@jit_inline
def _read_counter(counters: UInt32s, index: int, initial_probability: int) -> int:
    """Return the counter's probability, after initializing the counter if it is new."""
    counter = counters[index]
    counter = select_value(counter == 0, initial_probability << _COUNT_BITS | _PRIOR_COUNT, counter)
    counters[index] = counter
    return counter >> _COUNT_BITS | 1


@jit_inline
def _update_counter(counters: UInt32s, index: int, target: int, max_count: int) -> None:
    probability, count = counters[index] >> _COUNT_BITS, counters[index] & _COUNT_MASK
    probability += target - probability >> bit_length(count)
    counters[index] = probability << _COUNT_BITS | min(count + 1, max_count)


@jit_inline
def update_match(
    match: Match, tuning: Tuning, hit_counters: UInt32s, priors: Int64s, byte: int
) -> None:
    is_hit = byte == match.predicted_byte
    probability, count = match.counter >> _COUNT_BITS, match.counter & _COUNT_MASK
    error = select_value(is_hit, PROBABILITY_ONE - 1, 0) - probability
    if count == _PRIOR_COUNT:
        priors[match.match_class] += error >> _PRIOR_SHIFT
    probability += error >> bit_length(count)
    hit_counters[match.counter_index] = probability << _COUNT_BITS | min(
        count + 1, tuning.max_hit_count
    )
    match.length = select_value(is_hit, min(match.length + 1, _MAX_LENGTH), 0)
    match.misses = match.misses << 1 | int(not is_hit)


@jit_inline
def advance_searches(
    match: Match,
    short: Search,
    long: Search,
    state: ContextState,
    tuning: Tuning,
    tables: Tables,
    data: Bytes,
) -> None:
    """Advance both search pipelines by one byte."""
    if state.position < _COMPARED_LENGTH + 2:
        return
    newer, older = swap_bytes(state.recent), swap_bytes(state.older)
    _advance_search(
        match, short, state, tuning, tables.short_positions, data, _hash_short(tuning, newer)
    )
    if tuning.long_hash_length:
        long_hash = _hash_long(tuning, newer, older)
        _advance_search(match, long, state, tuning, tables.long_positions, data, long_hash)


@jit_inline
def prefetch_searches(tuning: Tuning, tables: Tables, data: Bytes, first: int, count: int) -> None:
    """Encoding: prefetch candidates for `count` positions, and entries for the next `count`."""
    for position in range(max(first, _COMPARED_LENGTH), min(first + count, len(data) - count)):
        current, later = load_word(data, position - 8), load_word(data, position + count - 8)
        _prefetch_search(
            tables.short_positions, data, _hash_short(tuning, current), _hash_short(tuning, later)
        )
        if tuning.long_hash_length:
            this_hash = _hash_long(tuning, current, load_word(data, position - 16))
            later_hash = _hash_long(tuning, later, load_word(data, position + count - 16))
            _prefetch_search(tables.long_positions, data, this_hash, later_hash)


@jit_inline
def _prefetch_search(table: UInt32s, data: Bytes, this_hash: int, later_hash: int) -> None:
    prefetch_item(data, position_table.find_position(table, this_hash))
    position_table.prefetch_entry(table, later_hash)


@jit_inline
def _hash_short(tuning: Tuning, newer: int) -> int:
    return hash_word(shift_right(newer, 64 - 8 * tuning.short_hash_length))


@jit_inline
def _hash_long(tuning: Tuning, newer: int, older: int) -> int:
    oldest = shift_right(older, 128 - 8 * tuning.long_hash_length)
    return hash_word(wrapping_add(shift_right(hash_word(newer), 7), oldest))


@jit_inline
def suspend_searches(short: Search, long: Search) -> None:
    """Skip insertion for a byte coded by a flag: the tables already hold its string."""
    short.hash = long.hash = 0


@jit_inline
def _advance_search(
    match: Match,
    search: Search,
    state: ContextState,
    tuning: Tuning,
    table: UInt32s,
    data: Bytes,
    string_hash: int,
) -> None:
    if search.distance:
        length = _measure_suffix(state, data, state.position - search.distance)
        if length > match.length and length >= tuning.short_hash_length:
            match.distance, match.length, match.misses = search.distance, length, 0
    candidate = position_table.swap_position(table, search.hash, state.position)
    distance = state.position - candidate
    is_candidate = (
        (candidate != 0)
        & (match.length < tuning.sufficient_match_length)
        & (distance != match.distance)
    )
    search.distance = select_value(is_candidate, distance, 0)
    prefetch_item(data, select_value(is_candidate, candidate, 0))
    search.hash = string_hash
    position_table.prefetch_entry(table, string_hash)


@jit_inline
def _measure_suffix(state: ContextState, data: Bytes, end: int) -> int:
    """Return the length of the common suffix of `data[:end]` and the latest 24 bytes."""
    difference = swap_bytes(load_word(data, end - 8)) ^ state.recent
    if difference:
        return count_trailing_zeros(difference) >> 3
    difference = swap_bytes(load_word(data, end - 16)) ^ state.older
    if difference:
        return 8 + (count_trailing_zeros(difference) >> 3)
    return 16 + (count_trailing_zeros(swap_bytes(load_word(data, end - 24)) ^ state.oldest) >> 3)
