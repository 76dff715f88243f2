"""Codes the segment table and every segment's blocks. The decoder also writes the deflate data."""

from jmcode.kernels.common.interface import CANCELLED, Bytes, Int64s, Progress, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.range_coder import create_coder, finish_coder, start_coder
from jmcode.kernels.deflate import contexts, layout, symbols
from jmcode.kernels.deflate.corrections import NUMBER_SIZE, Model, code_expected, code_flag
from jmcode.kernels.deflate.header_model import code_dynamic_header
from jmcode.kernels.deflate.layout import COLUMN_COUNT, DAMAGED, MatchTables
from jmcode.kernels.deflate.matcher import (
    Matcher,
    create_matcher_state,
    load_parameters,
    start_segment,
)
from jmcode.kernels.deflate.token_model import Cursor, code_tokens, create_cursor
from jmcode.kernels.deflate.writer import (
    BitWriter,
    create_writer,
    write_bits,
    write_coded_block,
    write_stored_block,
)

_TOKEN_COUNT, _STORED_SIZE, _STORED_PADDING, _BLOCK_FLAGS = (
    contexts.BLOCK_FIELD + index * NUMBER_SIZE for index in range(4)
)
_CUT_TOKEN_COUNT = 256


@jit_function
def code_segments(
    decoding: bool,
    assumes_hits: bool,
    inflated: Bytes,
    tokens: UInt16s,
    segments: Int64s,
    parameter_table: Int64s,
    tables: MatchTables,
    entries: Int64s,
    code: Bytes,
    output: Bytes,
    progress: Progress,
) -> int:
    """Return the length of `code`, or when decoding that of `output`, or a negative status.

    The decoder fills `segments`, and `tokens` holds one block at a time. With `assumes_hits`,
    the encoder runs the matcher only where a block is cut, and the caller must check the result.
    """
    coder, state, cursor = create_coder(), create_matcher_state(), create_cursor()
    model, writer = Model(decoding, coder, code, entries), create_writer()
    start_coder(decoding, coder, code)
    cursor.assumes_hits = assumes_hits
    for index in range(len(segments) // COLUMN_COUNT):
        row = segments[index * COLUMN_COUNT :]
        for column in range(layout.CODED_COLUMN_COUNT):
            previous = segments[(index - 1) * COLUMN_COUNT + column] if index else 0
            context = contexts.COLUMN + column * NUMBER_SIZE
            row[column] = code_expected(model, context, previous, row[column])
        start, end = state.end, state.end + row[layout.INFLATED_SIZE]
        cursor.position = row[layout.INFLATED_START] = start
        cursor.position += row[layout.HISTORY_SIZE]
        if (
            not cursor.position < end <= len(inflated) - layout.INFLATED_PADDING
            or row[layout.PARAMETER_INDEX] * layout.PARAMETER_COUNT >= len(parameter_table)
            or row[layout.START_BIT] > 7
        ):
            return DAMAGED
        start_segment(state, start, end)
        cursor.is_assumed = cursor.assumes_hits and not cursor.uncertain_count
        parameters = load_parameters(parameter_table, row[layout.PARAMETER_INDEX])
        output_start, writer.bit_count = writer.position, row[layout.START_BIT]
        matcher = Matcher(inflated, tables, parameters, state)
        segment_tokens = tokens[row[layout.TOKEN_START] :]
        status = _code_blocks(model, matcher, cursor, segment_tokens, output, writer, progress)
        if status < 0:
            return status
        if decoding:
            write_bits(output, writer, row[layout.END_PADDING], -writer.bit_count & 7)
            row[layout.COMPRESSED_SIZE] = writer.position - output_start
    return writer.position if decoding else finish_coder(coder, code)


@jit_inline
def _code_blocks(
    model: Model,
    matcher: Matcher,
    cursor: Cursor,
    block: UInt16s,
    output: Bytes,
    writer: BitWriter,
    progress: Progress,
) -> int:
    """Code the blocks of one segment, the first of which starts `block`. Return 0 or a status."""
    while True:
        if progress.cancelled:
            return CANCELLED
        count = _code_block_fields(model, cursor, block)
        block_type, start = block[layout.BLOCK_TYPE], cursor.position
        size = symbols.get_block_header_size(block_type)
        if block_type == layout.STORED:
            cursor.position += count if count >= 0 else matcher.state.end - start
            if cursor.position > min(matcher.state.end, start + layout.MAX_STORED_SIZE):
                return DAMAGED
            if model.decoding:
                write_stored_block(output, writer, block, matcher.data[start : cursor.position])
        else:
            if cursor.assumes_hits:
                cut_count = _CUT_TOKEN_COUNT * block[layout.IS_CUT]
                cursor.assumed_count = symbols.get_token_count(block) + 1 - cut_count
                # After a cut, pigz inserts the positions that it had skipped.
                if cut_count and matcher.parameters.max_insert_length < layout.MAX_LENGTH:
                    cursor.assumes_hits = 0
            entry_count = code_tokens(model, matcher, cursor, block[size:], count, progress)
            if entry_count < 0:
                return entry_count
            tokens = block[size : size + entry_count]
            size += entry_count
            if block_type == layout.DYNAMIC and not code_dynamic_header(model, block, tokens):
                return DAMAGED
            if model.decoding:
                write_coded_block(output, writer, block, tokens)
        if writer.position > len(output):
            return DAMAGED
        if block[layout.IS_LAST_BLOCK]:
            return 0
        if not model.decoding:
            block = block[size:]


@jit_inline
def _code_block_fields(model: Model, cursor: Cursor, block: UInt16s) -> int:
    """Code the fields that every block has. Return its token count, or -1 for the last block."""
    is_last = code_flag(model, _BLOCK_FLAGS, block[layout.IS_LAST_BLOCK] != 0)
    context = _BLOCK_FLAGS + 1 + 4 * is_last
    block[layout.IS_LAST_BLOCK] = is_last
    differs = code_flag(model, context, block[layout.FINAL_BIT] != is_last)
    block[layout.FINAL_BIT] = is_last ^ differs
    block[layout.IS_OPEN] = is_last and code_flag(model, context + 1, block[layout.IS_OPEN] != 0)
    block_type = layout.DYNAMIC
    if code_flag(model, context + 2, block[layout.BLOCK_TYPE] != layout.DYNAMIC):
        block_type = int(code_flag(model, context + 3, block[layout.BLOCK_TYPE] == layout.FIXED))
    block[layout.BLOCK_TYPE] = block_type
    count = symbols.get_token_count(block)
    if block_type == layout.STORED:
        padding = code_expected(model, _STORED_PADDING, 0, block[layout.STORED_PADDING])
        block[layout.STORED_PADDING] = padding
    if is_last:
        return -1
    if block_type != layout.DYNAMIC:
        return code_expected(model, _STORED_SIZE, 0, count)
    count = code_expected(model, _TOKEN_COUNT, cursor.previous_token_count, count)
    cursor.previous_token_count = count
    return count
