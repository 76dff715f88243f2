"""Codes the length and the rank of each run, in both directions.

The decoder keeps the bytes in a queue, in the order of their next runs. A run's rank is the index
at which its byte returns to the queue. So the byte is known first, and is the main context.
"""

from itertools import accumulate
from typing import NamedTuple

from numba import types

from jmcode.kernels.block_sorting import ans_coder, class_model
from jmcode.kernels.block_sorting.ans_coder import MIN_STATE, STATE_WORDS
from jmcode.kernels.block_sorting.class_model import (
    CLASS_COUNT,
    UInt16x16,
    compare_starts,
    predict_class,
)
from jmcode.kernels.block_sorting.layout import (
    BATCH_RUNS,
    CHUNK_RUNS,
    INVALID,
    WORD_PADDING,
    Code,
    Runs,
)
from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import (
    CANCELLED,
    OVERFLOW,
    Bytes,
    Progress,
    Record,
    UInt16s,
    UInt32s,
)
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import report_progress
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.common.vectors import (
    Vector,
    define_constant,
    define_shuffle,
    load_vector,
    select_lanes,
    store_vector,
)

# The number of extra bits of each class. The first class starts at 1.
_LENGTH_WIDTHS = (0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 11, 13)
_RANK_WIDTHS = (0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6)
# A longer run is split. This rank says that the same byte follows.
_MAX_LENGTH = sum(1 << width for width in _LENGTH_WIDTHS)
_SAME_BYTE_RANK = 256
_ENTRY_LANES = 16

_UInt32x16 = Vector(types.uint32, _ENTRY_LANES)
_get_length_starts = define_constant(
    UInt16x16, accumulate((1 << width for width in _LENGTH_WIDTHS[:-1]), initial=1)
)
_get_rank_starts = define_constant(
    UInt16x16, accumulate((1 << width for width in _RANK_WIDTHS[:-1]), initial=1)
)
_get_length_widths = define_constant(UInt16x16, _LENGTH_WIDTHS)
_get_rank_widths = define_constant(UInt16x16, _RANK_WIDTHS)
# What a length class adds to the mean, which resolves short runs more finely.
_get_length_levels = define_constant(UInt16x16, (min(48 * n + 8, 255) for n in range(CLASS_COUNT)))
_get_entry_offsets = define_constant(_UInt32x16, range(0, _ENTRY_LANES << 8, 1 << 8))
_get_lane_numbers = define_constant(UInt8x32, range(32))
_shift_lanes = define_shuffle(range(1, 33))

# Offsets into the span of class constants.
_LENGTH_CLASSES, _RANK_CLASSES, _LENGTH_LEVELS = range(0, 6 * CLASS_COUNT, 2 * CLASS_COUNT)
_create_constants = define_local_span(UInt16s, 5 * CLASS_COUNT)
# Offsets into the span of each byte's history. Classes and their means are scaled by 16.
_LAST_LENGTH, _MEAN_LENGTH, _LAST_RANK, _MEAN_RANK = range(0, 1024, 256)
_create_history = define_local_span(Bytes, 1024)
_create_queue = define_local_span(Bytes, 256 + 32)
_create_counts = define_local_span(UInt32s, 256)


class _State(Record):
    """The scalars that carry over from one run to the next."""

    end: int  # The total length of the runs so far.
    run: int  # Encoding: the index in `Runs.entries`.
    byte: int  # Decoding: the first byte of the queue.
    length_class: int
    rank_class: int
    mean_rank: int
    length_state: int
    rank_state: int
    position: int  # The index of the next word when decoding, and of the next step when encoding.


class _Tables(NamedTuple):
    length_model: UInt16s
    rank_model: UInt16s
    constants: UInt16s
    history: Bytes
    queue: Bytes
    counts: UInt32s


_create_state = define_local_record(_State)


@jit_function
def code_runs(decoding: bool, runs: Runs, code: Code, rates: Bytes, progress: Progress) -> int:
    """Return the length of the code in words, or OVERFLOW, or INVALID when decoding."""
    tables = _Tables(
        class_model.create_model(),
        class_model.create_model(),
        _create_constants(),
        _create_history(),
        _create_queue(),
        _create_counts(),
    )
    _initialize_tables(tables, runs.alphabet)
    state, run_count, word_count = _create_state(), 0, 0
    state.byte = runs.alphabet[0]
    while state.end < runs.size:
        if report_progress(progress, state.end, runs.size):
            return CANCELLED
        state.position = 0
        if decoding:
            state.length_state = ans_coder.read_state(code.words, word_count)
            state.rank_state = ans_coder.read_state(code.words, word_count + STATE_WORDS)
            state.position = word_count + 2 * STATE_WORDS
        for _ in range(CHUNK_RUNS // BATCH_RUNS):
            class_model.set_rates(tables.length_model, rates, run_count)
            class_model.set_rates(tables.rank_model, rates[3:], run_count)
            run_count += BATCH_RUNS
            for _ in range(BATCH_RUNS):
                _code_run(decoding, runs, code, tables, state)
                if state.end >= runs.size:
                    break
            if decoding and state.position > len(code.words) - WORD_PADDING:
                return INVALID
            if state.end >= runs.size:
                break
        if not decoding:
            word_count = _append_chunk(code, state.position, word_count)
            if word_count == OVERFLOW:
                return OVERFLOW
        elif state.end <= runs.size and state.length_state == state.rank_state == MIN_STATE:
            word_count = state.position
        else:
            return INVALID
    for byte in range(len(runs.counts)):
        runs.counts[byte] = tables.counts[byte]
    return word_count


@jit_inline
def _code_run(decoding: bool, runs: Runs, code: Code, tables: _Tables, state: _State) -> None:
    byte = state.byte if decoding else runs.entries[state.run] & 0xFF
    own = tables.history[byte:]
    length_contexts = (
        byte,
        own[_MEAN_LENGTH] & 0xF0 | own[_LAST_LENGTH],
        own[_MEAN_RANK] & 0xF0 | state.length_class,
    )
    rank_contexts = (
        byte,
        own[_MEAN_RANK] & 0xF0 | state.mean_rank >> 4,
        own[_LAST_RANK] << 4 | state.rank_class,
    )
    length = rank = 0
    if not decoding:
        length, rank = (runs.entries[state.run] >> 8) + 1 - state.end, runs.ranks[state.run]
        if length > _MAX_LENGTH:
            length, rank = _MAX_LENGTH, _SAME_BYTE_RANK
        else:
            state.run += 1
    length, state.length_class, state.length_state = _code_value(
        decoding, code, state, state.length_state, tables.length_model, length_contexts,
        tables.constants[_LENGTH_CLASSES:], length,
    )  # fmt: skip
    rank, state.rank_class, state.rank_state = _code_value(
        decoding, code, state, state.rank_state, tables.rank_model, rank_contexts,
        tables.constants[_RANK_CLASSES:], rank,
    )  # fmt: skip
    state.mean_rank += 16 * state.rank_class + 15 - state.mean_rank >> 3
    _update_history(own, tables.constants, state.length_class, state.rank_class)
    if decoding:
        _write_entries(runs.entries, state.end, length, tables.counts[byte] << 8 | byte)
        tables.counts[byte] += length
        if rank < _SAME_BYTE_RANK:
            # Reading the next byte first keeps the queue's update off the critical path.
            state.byte = tables.queue[1]
            _requeue_byte(tables.queue, byte, rank)
    state.end += length


@jit_inline
def _code_value(
    decoding: bool,
    code: Code,
    state: _State,
    ans_state: int,
    model: UInt16s,
    contexts: tuple[int, int, int],
    classes: UInt16s,
    value: int,
) -> tuple[int, int, int]:
    """Code `value` as a class and extra bits. Return the value, the class and the ANS state."""
    is_reached = compare_starts(load_vector(UInt16x16, classes, 0), value)
    number, begin, frequency = predict_class(decoding, model, contexts, is_reached, ans_state)
    start, width = classes[number], classes[CLASS_COUNT + number]
    if decoding:
        extra_bits, ans_state, state.position = ans_coder.decode_step(
            ans_state, begin, frequency, width, code.words, state.position
        )
        return start + extra_bits, number, ans_state
    code.steps[state.position] = ans_coder.pack_step(begin, frequency, width, value - start)
    state.position += 1
    return value, number, ans_state


@jit_function
def _append_chunk(code: Code, step_count: int, word_count: int) -> int:
    """Append the code of the buffered steps to `word_count` words, and return the new count."""
    chunk = code.chunk_words[ans_coder.encode_chunk(code.steps[:step_count], code.chunk_words) :]
    if word_count + len(chunk) > len(code.words):
        return OVERFLOW
    for index in range(len(chunk)):
        code.words[word_count + index] = chunk[index]
    return word_count + len(chunk)


@jit_inline
def _initialize_tables(tables: _Tables, alphabet: Bytes) -> None:
    class_model.initialize_model(tables.length_model)
    class_model.initialize_model(tables.rank_model)
    for index in range(len(alphabet)):
        tables.queue[index] = alphabet[index]
    constants = tables.constants
    store_vector(constants, _LENGTH_CLASSES, _get_length_starts())
    store_vector(constants, _LENGTH_CLASSES + CLASS_COUNT, _get_length_widths())
    store_vector(constants, _RANK_CLASSES, _get_rank_starts())
    store_vector(constants, _RANK_CLASSES + CLASS_COUNT, _get_rank_widths())
    store_vector(constants, _LENGTH_LEVELS, _get_length_levels())


@jit_inline
def _update_history(own: Bytes, constants: UInt16s, length_class: int, rank_class: int) -> None:
    own[_LAST_LENGTH] = length_class
    own[_MEAN_LENGTH] += constants[_LENGTH_LEVELS + length_class] - own[_MEAN_LENGTH] >> 2
    own[_LAST_RANK] = rank_class
    own[_MEAN_RANK] += 16 * rank_class + 12 - own[_MEAN_RANK] >> 2


@jit_inline
def _write_entries(entries: UInt32s, start: int, length: int, first_entry: int) -> None:
    """Write `length` consecutive entries, and up to _ENTRY_LANES - 1 more."""
    values = _get_entry_offsets() + first_entry
    store_vector(entries, start, values)
    while length > _ENTRY_LANES:
        start, length = start + _ENTRY_LANES, length - _ENTRY_LANES
        values += _ENTRY_LANES << 8
        store_vector(entries, start, values)


@jit_inline
def _requeue_byte(queue: Bytes, byte: int, rank: int) -> None:
    """Remove the first byte of `queue`, and insert `byte` at index `rank`."""
    start, current = 0, load_vector(UInt8x32, queue, 0)
    while True:
        following = load_vector(UInt8x32, queue, start + 32)
        shifted = _shift_lanes(current, following)
        if rank < 32:
            break
        store_vector(queue, start, shifted)
        start, rank, current = start + 32, rank - 32, following
    current = select_lanes(_get_lane_numbers() < rank, shifted, current)
    store_vector(queue, start, select_lanes(_get_lane_numbers() != rank, current, byte))
