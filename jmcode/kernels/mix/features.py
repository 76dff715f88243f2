"""Computes the features that contexts hash, from the bytes that precede the next one.

Each feature is stored multiplied by its own odd constant, so that a context can add features.
Features that no context uses are not updated.
"""

from jmcode.kernels.common.interface import Bytes, Int64s, Record, UInt32s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.scalars import (
    hash_word,
    multiply_high,
    select_value,
    shift_right,
    wrapping_add,
    wrapping_multiply,
)
from jmcode.kernels.common.spans import define_local_record, define_local_span
from jmcode.kernels.mix import structures as names
from jmcode.kernels.mix import x86_parser
from jmcode.kernels.mix.structures import ORDER3_FEATURES, Layout, Model, Tables

_WORD_HISTORY_FEATURES = 1 << names.LETTERS | 1 << names.EARLIER_WORD
_WORD_FEATURES = (
    1 << names.WORD | 1 << names.PREVIOUS_WORD | 1 << names.KEY | _WORD_HISTORY_FEATURES
)
_INDIRECT_FEATURES = 1 << names.INDIRECT_ORDER1 | 1 << names.INDIRECT_ORDER2 | ORDER3_FEATURES
_X86_FEATURES = sum(1 << feature for feature in range(names.INSTRUCTION, names.BRACKETS))
_FIELD_FEATURES = (
    1 << names.FIELD | 1 << names.FIELD_HASH | 1 << names.FIELD_ABOVE | 1 << names.PREVIOUS_FIELD
)
_PIXEL_FEATURES = 1 << names.PIXEL_MEAN | 1 << names.PIXEL_PLANE
_COLUMN_FEATURES = sum(1 << feature for feature in range(names.COLUMN, names.AROUND_ABOVE + 1))
_ROW_FEATURES = _COLUMN_FEATURES | _FIELD_FEATURES | _PIXEL_FEATURES

_LINE_FEED = 10
_LETTER_CLASS = ord("a")
_LOWER_CASE_BIT = 32
# The characters that end a key, as in `key: value`, `key=`, `key(` and `key>`, all below 64.
_KEY_TERMINATORS = sum(1 << character for character in b":=(>")
_MAX_COLUMN = 255
_QUOTE = ord('"')


class ContextState(Record):
    position: int
    # The last 24 bytes, the latest lowest in `recent`.
    recent: int
    older: int
    oldest: int
    # The classes of the last runs of bytes: lower case, upper case, digits, or the byte itself.
    class_runs: int
    word: int
    previous_word: int
    # The last word that preceded a character in _KEY_TERMINATORS.
    key: int
    row_start: int
    row_above: int
    row_two_above: int
    field: int
    field_hash: int
    # The position in the previous row with the same field index and offset.
    field_above: int
    # The x86 parser's state, its last complete state, and the last opcodes at 9 bits each.
    instruction: int
    previous_instruction: int
    previous_opcodes: int
    # The unclosed brackets and quotes, the innermost lowest.
    brackets: int
    # The last letters without the bytes between them, the latest lowest.
    letters: int
    # The word before `previous_word`.
    earlier_word: int
    # The hash of the last complete field that was not empty.
    previous_field: int


create_context_state = define_local_record(ContextState)
create_features = define_local_span(Int64s, len(names.FEATURES))


@jit_inline
def update_context_state(
    state: ContextState, model: Model, tables: Tables, byte: int, commit: bool
) -> None:
    """Advance `state` by `byte`. The tables change only if `commit` is set."""
    byte_class = model.byte_classes[byte]
    if commit and model.feature_mask & _INDIRECT_FEATURES:
        _update_indirect_histories(state, tables.indirect_histories, byte)
        if model.feature_mask & ORDER3_FEATURES:
            index = get_order3_index(state, tables.order3_histories)
            tables.order3_histories[index] = tables.order3_histories[index] << 8 | byte
    state.position += 1
    state.oldest = state.oldest << 8 | shift_right(state.older, 56)
    state.older = state.older << 8 | shift_right(state.recent, 56)
    state.recent = state.recent << 8 | byte
    class_runs = state.class_runs
    state.class_runs = select_value(
        class_runs & 0xFF == byte_class, class_runs, class_runs << 8 | byte_class
    )
    if model.feature_mask & _WORD_FEATURES:
        is_letter = byte_class | _LOWER_CASE_BIT == _LETTER_CLASS
        if model.feature_mask & _WORD_HISTORY_FEATURES:
            _update_word_history(state, byte, is_letter)
        _update_word(state, byte, is_letter)
    if model.feature_mask & _ROW_FEATURES:
        _update_row(state, model.layout, tables.field_starts, byte, commit)
    if model.feature_mask & _X86_FEATURES:
        _update_instruction(state, model, byte)
    if model.feature_mask & 1 << names.BRACKETS:
        _update_brackets(state, byte)


@jit_inline
def compute_features(
    state: ContextState,
    model: Model,
    tables: Tables,
    data: Bytes,
    predicted_byte: int,
    match_class: int,
    features: Int64s,
) -> None:
    """Fill `features` for the byte at `state.position`."""
    _set_feature(features, names.CLASS_RUNS, state.class_runs & 0xFFFFFFFF)
    _set_feature(features, names.SHORT_CLASS_RUNS, state.class_runs & 0xFFFF)
    _set_feature(features, names.PREDICTED_BYTE, predicted_byte)
    _set_feature(features, names.OLDER_BYTES, state.older & 0xFFFFFF)
    _set_feature(features, names.ALIGNMENT, state.position & 3)
    _set_feature(features, names.MATCH_CLASS, match_class)
    _set_feature(features, names.LONG_CLASS_RUNS, state.class_runs)
    if model.feature_mask & _WORD_FEATURES:
        _set_feature(features, names.WORD, state.word)
        _set_feature(features, names.PREVIOUS_WORD, state.previous_word)
        _set_feature(features, names.KEY, state.key)
        if model.feature_mask & _WORD_HISTORY_FEATURES:
            _set_feature(features, names.LETTERS, state.letters & 0xFFFFFFFF)
            _set_feature(features, names.EARLIER_WORD, state.earlier_word)
    if model.feature_mask & _INDIRECT_FEATURES:
        _compute_indirect_features(state, model, tables, features)
    if model.feature_mask & _X86_FEATURES:
        _set_feature(features, names.INSTRUCTION, state.instruction)
        _set_feature(features, names.INSTRUCTION_FIELD, state.instruction & 0xFF)
        _set_feature(features, names.PREVIOUS_INSTRUCTION, state.previous_instruction)
        _set_feature(features, names.PREVIOUS_OPCODES, state.previous_opcodes & (1 << 27) - 1)
    if model.feature_mask & 1 << names.BRACKETS:
        _set_feature(features, names.BRACKETS, state.brackets & 0xFFFF)
    if model.feature_mask & _COLUMN_FEATURES:
        _compute_column_features(state, model, data, features)
    if model.feature_mask & _FIELD_FEATURES:
        _compute_field_features(state, data, features)
    if model.feature_mask & _PIXEL_FEATURES:
        _compute_pixel_features(state, model.layout, data, features)


@jit_inline
def hash_context(state: ContextState, model: Model, features: Int64s, index: int) -> int:
    context = model.contexts[3 * index :]
    masked = wrapping_add(hash_word(state.recent & context[0]), _derive_multiplier(-1 - index))
    return wrapping_add(masked, wrapping_add(features[context[1]], features[context[2]]))


@jit_inline
def _set_feature(features: Int64s, feature: int, value: int) -> None:
    features[feature] = wrapping_multiply(value, _derive_multiplier(feature))


@jit_inline
def _derive_multiplier(seed: int) -> int:
    return hash_word(shift_right(hash_word(seed), 17)) | 1


@jit_inline
def get_pair_index(state: ContextState, indirect_histories: UInt32s) -> int:
    return multiply_high(hash_word(state.recent & 0xFFFF), len(indirect_histories))


@jit_inline
def get_order3_index(state: ContextState, order3_histories: UInt32s) -> int:
    return multiply_high(hash_word(state.recent & 0xFFFFFF), len(order3_histories))


@jit_inline
def _compute_indirect_features(
    state: ContextState, model: Model, tables: Tables, features: Int64s
) -> None:
    histories = tables.indirect_histories
    order1 = histories[state.recent & 0xFF] >> 16
    order2 = histories[get_pair_index(state, histories)] & 0xFFFF
    _set_feature(features, names.INDIRECT_ORDER1, order1)
    _set_feature(features, names.INDIRECT_ORDER2, order2)
    if model.feature_mask & ORDER3_FEATURES:
        order3 = tables.order3_histories[get_order3_index(state, tables.order3_histories)] & 0xFFFF
        last_bytes = (order1 & 0xFF) << 16 | (order2 & 0xFF) << 8 | order3 & 0xFF
        _set_feature(features, names.INDIRECT_ORDER3, order3)
        _set_feature(features, names.INDIRECT_BYTES, last_bytes)


@jit_inline
def _update_indirect_histories(state: ContextState, indirect_histories: UInt32s, byte: int) -> None:
    """Record `byte` in the order-2 history (low half) and the order-1 history (high half)."""
    pair = get_pair_index(state, indirect_histories)
    indirect_histories[pair] = (
        indirect_histories[pair] & 0xFFFF0000 | (indirect_histories[pair] << 8 & 0xFF00) | byte
    )
    last = state.recent & 0xFF
    indirect_histories[last] = (
        indirect_histories[last] & 0xFFFF
        | (indirect_histories[last] << 8 & 0xFF000000)
        | byte << 16
    )


@jit_inline
def _update_word_history(state: ContextState, byte: int, is_letter: bool) -> None:
    state.letters = select_value(is_letter, state.letters << 8 | byte, state.letters)
    state.earlier_word = select_value(
        is_letter | (state.word == 0), state.earlier_word, state.previous_word
    )


@jit_inline
def _update_word(state: ContextState, byte: int, is_letter: bool) -> None:
    word = state.word
    state.previous_word = select_value(is_letter | (word == 0), state.previous_word, word)
    state.word = select_value(is_letter, hash_word(wrapping_add(word, byte | _LOWER_CASE_BIT)), 0)
    ends_key = (byte < 64) & (_KEY_TERMINATORS >> (byte & 63) & 1 == 1)
    state.key = select_value(
        ends_key, state.previous_word, select_value(byte == _LINE_FEED, 0, state.key)
    )


@jit_inline
def _update_instruction(state: ContextState, model: Model, byte: int) -> None:
    state.instruction = x86_parser.advance_parser(state.instruction, model.x86_opcode_formats, byte)
    if x86_parser.is_complete(state.instruction):
        state.previous_opcodes = state.previous_opcodes << 9 | x86_parser.get_opcode(
            state.instruction
        )
        state.previous_instruction, state.instruction = state.instruction, 0


@jit_inline
def _update_brackets(state: ContextState, byte: int) -> None:
    brackets, is_quote = state.brackets, byte == _QUOTE
    opens = (byte == ord("(")) | (byte == ord("<")) | (byte | 32 == ord("{")) | is_quote
    closes = (byte == ord(")")) | (byte == ord(">")) | (byte | 32 == ord("}"))
    closes |= is_quote & (brackets & 0xFF == _QUOTE)
    pushed = select_value(opens, brackets << 8 | byte, brackets)
    state.brackets = select_value(closes, shift_right(brackets, 8), pushed)


@jit_inline
def _update_row(
    state: ContextState, layout: Layout, field_starts: Int64s, byte: int, commit: bool
) -> None:
    position = state.position
    ends_row = position - state.row_start == layout.stride if layout.stride else byte == _LINE_FEED
    if ends_row:
        state.row_two_above = state.row_above
        state.row_above = state.row_start
        state.row_start = position
    if ends_row or byte == layout.delimiter:
        state.field = 0 if ends_row else min(state.field + 1, names.MAX_FIELDS - 1)
        state.previous_field = select_value(
            state.field_hash == 0, state.previous_field, state.field_hash
        )
        state.field_hash = 0
        state.field_above = field_starts[state.field]
        if commit:
            field_starts[state.field] = position
    else:
        state.field_hash = hash_word(wrapping_add(state.field_hash, byte + 1))
        state.field_above += 1


@jit_inline
def _read_previous(state: ContextState, data: Bytes, position: int) -> int:
    """Return the byte at `position`, or 0 if `position` is not before `state.position`."""
    return data[position] if 0 <= position < state.position else 0


@jit_inline
def _compute_column_features(
    state: ContextState, model: Model, data: Bytes, features: Int64s
) -> None:
    column = state.position - state.row_start
    above, two_above = state.row_above + column, state.row_two_above + column
    _set_feature(
        features, names.COLUMN, column if model.layout.stride else min(column, _MAX_COLUMN)
    )
    _set_feature(features, names.ABOVE, data[above] if above < state.row_start else 256)
    _set_feature(features, names.TWO_ABOVE, data[two_above] if two_above < state.row_above else 256)
    around = _read_previous(state, data, above - 1) << 8 | _read_previous(state, data, above + 1)
    _set_feature(features, names.AROUND_ABOVE, around)


@jit_inline
def _compute_field_features(state: ContextState, data: Bytes, features: Int64s) -> None:
    _set_feature(features, names.FIELD, state.field)
    _set_feature(features, names.FIELD_HASH, state.field_hash)
    _set_feature(features, names.PREVIOUS_FIELD, state.previous_field)
    above = state.field_above
    matches_one = _read_previous(state, data, above - 1) == state.recent & 0xFF
    matches_two = matches_one & (_read_previous(state, data, above - 2) == state.recent >> 8 & 0xFF)
    match_length = int(matches_one) + int(matches_two)
    _set_feature(
        features, names.FIELD_ABOVE, _read_previous(state, data, above) << 2 | match_length
    )


@jit_inline
def _compute_pixel_features(
    state: ContextState, layout: Layout, data: Bytes, features: Int64s
) -> None:
    """Set two predictions of a sample from the same byte of its neighbours."""
    width = layout.pixel_bytes
    above = state.position - layout.stride
    west = state.recent >> 8 * (width - 1) & 0xFF
    north = _read_previous(state, data, above)
    slope = _read_previous(state, data, above + width) - _read_previous(state, data, above - width)
    phase = (state.position % 3 if width == 3 else state.position & width - 1) << 8
    _set_feature(features, names.PIXEL_MEAN, phase | (west + north) >> 3)
    _set_feature(features, names.PIXEL_PLANE, phase | (west + north + slope) >> 2 & 0xFF)
