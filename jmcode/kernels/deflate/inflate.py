"""An inflater that also records the block headers and tokens, and can stop at any token."""

from jmcode.kernels.common.fixed_point import UInt8x16
from jmcode.kernels.common.interface import Bytes, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import load_word, shift_right
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import load_vector, store_vector
from jmcode.kernels.deflate import layout, symbols
from jmcode.kernels.deflate.layout import (
    BUFFER_FULL,
    COMPLETE,
    INVALID,
    MAX_CODE_LENGTH,
    MAX_LENGTH,
    TRUNCATED,
    ScanBuffers,
    ScanState,
)

# A decoding table maps the next _ROOT_BITS bits to `symbol << 4 | code length`. For a longer code
# the entry has length 0, and its upper bits are the offset of a subtable for the remaining bits.
_ROOT_BITS = 10
_SUBTABLE_BITS = MAX_CODE_LENGTH - _ROOT_BITS
_ROOT_MASK = (1 << _ROOT_BITS) - 1
_SUBTABLE_SIZE = 1 << _SUBTABLE_BITS
# In a complete code, a subtable has at least two symbols.
_DISTANCE_TABLE = (1 << _ROOT_BITS) + layout.MAX_LITERAL_CODES // 2 * _SUBTABLE_SIZE
_TABLE_PAIR_SIZE = _DISTANCE_TABLE + (1 << _ROOT_BITS) + 16 * _SUBTABLE_SIZE
create_tables = define_local_span(UInt16s, 2 * _TABLE_PAIR_SIZE)
_UNUSED_CODE = 511 << 4 | 1
_COPY_SIZE = 16
# A token may write this many bytes.
_OUTPUT_MARGIN = MAX_LENGTH + _COPY_SIZE + layout.INFLATED_PADDING
_MAX_TOKEN_BITS = 48
_TABLE_WORK = 256


@jit_function
def build_fixed_tables(tables: UInt16s) -> None:
    """Fill the first half of `tables`. The second half is for the current dynamic block."""
    lengths = symbols.create_symbol_array()
    symbols.fill_fixed_lengths(lengths)
    _build_table(lengths[: symbols.FIXED_LITERAL_CODES], tables)
    _build_table(lengths[symbols.FIXED_LITERAL_CODES :], tables[_DISTANCE_TABLE:])


@jit_function
def inflate_stream(source: Bytes, buffers: ScanBuffers, tables: UInt16s, state: ScanState) -> int:
    """Inflate from `state.bit_position`, advancing `state` past everything that is valid.

    Matches may refer to the bytes from `state.inflated_size` on. Return why inflation stopped.
    """
    tokens = buffers.tokens
    last_block = -1
    while True:
        start, start_bit = state.token_end, state.bit_position
        state.header_start_bit = state.header_end_bit = start_bit
        status = _inflate_block(source, buffers, tables, state)
        if status != COMPLETE and (state.token_end == start or status == INVALID):
            state.work += state.bit_position - start_bit >> 3
            state.token_end, state.bit_position = start, start_bit
            state.header_end_bit = start_bit
            break
        # zlib and gzip end a block when it has a multiple of 128 tokens, or one less.
        tokens[start + layout.IS_CUT] = tokens[start + layout.COUNT_LOW] + 1 & 127 > 1
        last_block = start
        if status != COMPLETE or tokens[start + layout.FINAL_BIT]:
            break
    if last_block >= 0:
        tokens[last_block + layout.IS_LAST_BLOCK] = 1
        tokens[last_block + layout.IS_CUT] = status != COMPLETE
    return status


@jit_inline
def _inflate_block(source: Bytes, buffers: ScanBuffers, tables: UInt16s, state: ScanState) -> int:
    if state.token_end + layout.DYNAMIC_HEADER_SIZE + 2 > len(buffers.tokens):
        return BUFFER_FULL
    block = buffers.tokens[state.token_end :]
    flags = _read_bits(source, state, 3)
    block_type = flags >> 1
    block[layout.BLOCK_TYPE], block[layout.FINAL_BIT] = block_type, flags & 1
    block[layout.IS_LAST_BLOCK] = block[layout.IS_OPEN] = 0
    if block_type == layout.STORED:
        return _copy_stored_block(source, buffers.inflated, block, state)
    is_valid = block_type == layout.FIXED
    if block_type == layout.DYNAMIC:
        tables = tables[_TABLE_PAIR_SIZE:]
        is_valid = _read_dynamic_header(source, block, tables, state)
    if state.bit_position > 8 * len(source):
        return TRUNCATED
    if not is_valid:
        return INVALID
    state.header_end_bit = state.bit_position
    state.token_end += symbols.get_block_header_size(block_type)
    return _inflate_tokens(source, buffers, tables, block, state)


@jit_inline
def _copy_stored_block(source: Bytes, inflated: Bytes, block: UInt16s, state: ScanState) -> int:
    block[layout.STORED_PADDING] = _read_bits(source, state, -state.bit_position & 7)
    size, complement = _read_bits(source, state, 16), _read_bits(source, state, 16)
    start = state.bit_position >> 3
    if start <= len(source) and size ^ complement != 0xFFFF:
        return INVALID
    if start + size > len(source):
        return TRUNCATED
    if state.inflated_end + size + _OUTPUT_MARGIN > len(inflated):
        return BUFFER_FULL
    output = inflated[state.inflated_end :]
    for index in range(size):
        output[index] = source[start + index]
    block[layout.COUNT_LOW], block[layout.COUNT_HIGH] = size, 0
    state.bit_position += 8 * size
    state.inflated_end += size
    state.token_end += layout.BLOCK_HEADER_SIZE
    return COMPLETE


@jit_inline
def _read_dynamic_header(source: Bytes, block: UInt16s, tables: UInt16s, state: ScanState) -> bool:
    counts = _read_bits(source, state, 14)
    literal_count, distance_count = 257 + (counts & 31), 1 + (counts >> 5 & 31)
    if literal_count > layout.MAX_LITERAL_CODES or distance_count > layout.MAX_DISTANCE_CODES:
        return False
    precode_count = 4 + (counts >> 10)
    block[layout.LITERAL_CODE_COUNT] = literal_count
    block[layout.DISTANCE_CODE_COUNT] = distance_count
    block[layout.PRECODE_LENGTH_COUNT] = precode_count
    precode = block[layout.PRECODE_LENGTHS : layout.CODE_LENGTHS]
    for index in range(layout.PRECODE_COUNT):
        length = _read_bits(source, state, 3 if index < precode_count else 0)
        precode[symbols.get_precode_symbol(index)] = length
    if not _build_table(precode, tables):
        return False
    state.work += _TABLE_WORK
    lengths = block[layout.CODE_LENGTHS : layout.CODE_LENGTHS + literal_count + distance_count]
    index = 0
    while index < len(lengths):
        entry = _look_up_code(tables, peek_bits(source, state.bit_position))
        state.bit_position += entry & 15
        symbol = entry >> 4
        if entry == _UNUSED_CODE or (symbol == layout.REPEAT_PREVIOUS and not index):
            return False
        run, extra_count = symbols.get_run_format(symbol)
        run += _read_bits(source, state, extra_count)
        if index + run > len(lengths):
            return False
        block[layout.RUNS + index] = symbol | run << layout.RUN_SHIFT
        length = symbol if symbol < layout.REPEAT_PREVIOUS else 0
        for _ in range(run):
            lengths[index] = lengths[index - 1] if symbol == layout.REPEAT_PREVIOUS else length
            index += 1
    return _build_table(lengths[:literal_count], tables) and _build_table(
        lengths[literal_count:], tables[_DISTANCE_TABLE:]
    )


@jit_function
def _build_table(lengths: UInt16s, table: UInt16s) -> bool:
    """Return False unless the code is complete, empty or a single one-bit code."""
    codes = symbols.create_symbol_array()
    kraft_sum = symbols.assign_codes(lengths, codes)
    if kraft_sum != 1 << MAX_CODE_LENGTH:
        length_sum = 0
        for symbol in range(len(lengths)):
            length_sum += lengths[symbol]
        if length_sum > 1:
            return False
    for index in range(1 << _ROOT_BITS):
        table[index] = _UNUSED_CODE
    subtable_count = 0
    for symbol in range(len(lengths)):
        length, index = lengths[symbol], codes[symbol]
        step, end = 1 << length, 1 << _ROOT_BITS if length else 0
        if length > _ROOT_BITS:
            if table[index & _ROOT_MASK] == _UNUSED_CODE:
                table[index & _ROOT_MASK] = subtable_count << 4
                subtable_count += 1
            start = _get_subtable_start(table[index & _ROOT_MASK])
            index, step = start + (index >> _ROOT_BITS), step >> _ROOT_BITS
            end = start + _SUBTABLE_SIZE
        while index < end:
            table[index] = symbol << 4 | length
            index += step
    return True


@jit_function
def _inflate_tokens(
    source: Bytes, buffers: ScanBuffers, tables: UInt16s, block: UInt16s, state: ScanState
) -> int:
    inflated, tokens = buffers.inflated, buffers.tokens
    distance_table = tables[_DISTANCE_TABLE:]
    bit, position, index = state.bit_position, state.inflated_end, state.token_end
    history_start = state.inflated_size
    count = 0
    status = BUFFER_FULL
    while position + _OUTPUT_MARGIN <= len(inflated) and index + 2 <= len(tokens):
        bits = peek_bits(source, bit)
        entry = _look_up_code(tables, bits)
        symbol, bit_count = entry >> 4, entry & 15
        length, distance = 1, 0
        if symbol > layout.END_OF_BLOCK:
            length, distance, bit_count = _decode_match(distance_table, symbol, bits, bit_count)
        if bit + bit_count > 8 * len(source):
            status = TRUNCATED
            break
        if distance > position - history_start:
            status = TRUNCATED if bit + _MAX_TOKEN_BITS > 8 * len(source) else INVALID
            break
        bit += bit_count
        if symbol < layout.END_OF_BLOCK:
            inflated[position] = tokens[index] = symbol
            index += 1
        elif symbol == layout.END_OF_BLOCK:
            status = COMPLETE
            break
        else:
            _copy_match(inflated, position, length, distance)
            tokens[index], tokens[index + 1] = layout.MATCH_BASE + length, distance
            index += 2
        position += length
        count += 1
    block[layout.COUNT_LOW], block[layout.COUNT_HIGH] = count, count >> 16
    block[layout.IS_OPEN] = status != COMPLETE
    state.bit_position, state.token_end = bit, index
    if status == INVALID:
        state.work += position - state.inflated_end
    else:
        state.inflated_end = position
    if status == COMPLETE:
        state.header_start_bit = state.header_end_bit = bit
    return status


@jit_inline
def _decode_match(table: UInt16s, symbol: int, bits: int, bit_count: int) -> tuple[int, int, int]:
    """Return the length, distance and total bit count. An invalid match has a huge distance."""
    index = min(symbol, symbols.MAX_LENGTH_SYMBOL) - symbols.FIRST_LENGTH_SYMBOL
    extra_count = max((index >> 2) - 1, 0)
    length = layout.MIN_LENGTH + (index - 4 * extra_count << extra_count)
    if symbol >= symbols.MAX_LENGTH_SYMBOL:
        length, extra_count = MAX_LENGTH, 0
    length += bits >> bit_count & (1 << extra_count) - 1
    bit_count += extra_count
    entry = _look_up_code(table, bits >> bit_count)
    bit_count += entry & 15
    index = entry >> 4
    # Symbol 284 with 31 extra also means 258. No compressor writes it, and tokens cannot hold it.
    if index >= layout.MAX_DISTANCE_CODES or (
        length == MAX_LENGTH and symbol != symbols.MAX_LENGTH_SYMBOL
    ):
        return length, 1 << 40, bit_count
    extra_count = max((index >> 1) - 1, 0)
    distance = 1 + (index - 2 * extra_count << extra_count)
    return length, distance + (bits >> bit_count & (1 << extra_count) - 1), bit_count + extra_count


@jit_inline
def _copy_match(inflated: Bytes, position: int, length: int, distance: int) -> None:
    """Copy in vectors, each of which has `step` valid bytes."""
    end, step = position + length, min(distance, _COPY_SIZE)
    while position < end:
        store_vector(inflated, position, load_vector(UInt8x16, inflated, position - distance))
        position += step
        if step < _COPY_SIZE:
            distance *= 2
            step = min(distance, _COPY_SIZE)


@jit_inline
def _look_up_code(table: UInt16s, bits: int) -> int:
    entry = table[bits & _ROOT_MASK]
    if not entry & 15:
        entry = table[_get_subtable_start(entry) + (bits >> _ROOT_BITS & _SUBTABLE_SIZE - 1)]
    return entry


@jit_inline
def _get_subtable_start(entry: int) -> int:
    return (1 << _ROOT_BITS) + (entry >> 4) * _SUBTABLE_SIZE


@jit_function
def _read_bits(source: Bytes, state: ScanState, count: int) -> int:
    state.bit_position += count
    return peek_bits(source, state.bit_position - count) & (1 << count) - 1


@jit_inline
def peek_bits(source: Bytes, bit: int) -> int:
    """Return at least 57 bits from `bit` on, with zeros past the end of `source`."""
    if (bit >> 3) + 8 <= len(source):
        return shift_right(load_word(source, bit >> 3), bit & 7)
    # LLVM does not vectorise this form of the loop, which would slow compiling in every caller.
    word, index = 0, len(source)
    while index > bit >> 3:
        index -= 1
        word = word << 8 | source[index]
    return word >> (bit & 7)
