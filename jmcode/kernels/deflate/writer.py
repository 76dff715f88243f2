"""Writes a block header and its tokens as deflate data."""

from numba import types

from jmcode.kernels.common.interface import Bytes, Record, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import copy_record, define_local_record
from jmcode.kernels.common.vectors import Vector, splat_scalar, store_vector
from jmcode.kernels.deflate import layout, symbols

_Word = Vector(types.int64, 1)


class BitWriter(Record):
    position: int  # May pass the end of the output, which then receives no more bytes.
    bits: int
    bit_count: int  # Below 8.


create_writer = define_local_record(BitWriter)


@jit_function
def write_bits(output: Bytes, writer: BitWriter, value: int, count: int) -> None:
    """Write the low `count` bits of `value`. `output` has 8 bytes of padding."""
    _append_bits(output, writer, value & (1 << count) - 1, count)


@jit_inline
def _append_bits(output: Bytes, writer: BitWriter, value: int, count: int) -> None:
    bits, count = writer.bits | value << writer.bit_count, writer.bit_count + count
    store_vector(output, min(writer.position, len(output) - 8), splat_scalar(_Word, bits))
    writer.position += count >> 3
    writer.bits, writer.bit_count = bits >> (count & ~7), count & 7


@jit_function
def write_stored_block(output: Bytes, writer: BitWriter, block: UInt16s, contents: Bytes) -> None:
    write_bits(output, writer, block[layout.FINAL_BIT], 3)
    write_bits(output, writer, block[layout.STORED_PADDING], -writer.bit_count & 7)
    write_bits(output, writer, len(contents) | ~len(contents) << 16, 32)
    for index in range(min(len(contents), len(output) - writer.position)):
        output[writer.position + index] = contents[index]
    writer.position += len(contents)


@jit_function
def write_coded_block(output: Bytes, writer: BitWriter, block: UInt16s, tokens: UInt16s) -> None:
    lengths, codes = symbols.create_symbol_array(), symbols.create_symbol_array()
    distance_start = symbols.FIXED_LITERAL_CODES
    write_bits(output, writer, block[layout.FINAL_BIT] | block[layout.BLOCK_TYPE] << 1, 3)
    if block[layout.BLOCK_TYPE] == layout.FIXED:
        symbols.fill_fixed_lengths(lengths)
    else:
        _write_dynamic_header(output, writer, block)
        literal_count = block[layout.LITERAL_CODE_COUNT]
        for index in range(literal_count + block[layout.DISTANCE_CODE_COUNT]):
            symbol = index if index < literal_count else index - literal_count + distance_start
            lengths[symbol] = block[layout.CODE_LENGTHS + index]
    symbols.assign_codes(lengths[:distance_start], codes)
    symbols.assign_codes(lengths[distance_start:], codes[distance_start:])
    local_writer = create_writer()
    copy_record(local_writer, writer)
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token < layout.MATCH_BASE:
            bits, count = codes[token], lengths[token]
        else:
            index += 1
            bits, count = _encode_match(lengths, codes, token - layout.MATCH_BASE, tokens[index])
        _append_bits(output, local_writer, bits, count)
        index += 1
    copy_record(writer, local_writer)
    if not block[layout.IS_OPEN]:
        write_bits(output, writer, codes[layout.END_OF_BLOCK], lengths[layout.END_OF_BLOCK])


@jit_inline
def _encode_match(lengths: UInt16s, codes: UInt16s, length: int, distance: int) -> tuple[int, int]:
    symbol, extra_count = symbols.get_length_symbol(length)
    extra = length - layout.MIN_LENGTH & (1 << extra_count) - 1
    bits, count = codes[symbol] | extra << lengths[symbol], lengths[symbol] + extra_count
    symbol, extra_count = symbols.get_distance_symbol(distance)
    symbol += symbols.FIXED_LITERAL_CODES
    extra = distance - 1 & (1 << extra_count) - 1
    bits |= (codes[symbol] | extra << lengths[symbol]) << count
    return bits, count + lengths[symbol] + extra_count


@jit_inline
def _write_dynamic_header(output: Bytes, writer: BitWriter, block: UInt16s) -> None:
    literal_count = block[layout.LITERAL_CODE_COUNT]
    distance_count = block[layout.DISTANCE_CODE_COUNT]
    precode_count = block[layout.PRECODE_LENGTH_COUNT]
    counts = literal_count - 257 | distance_count - 1 << 5 | precode_count - 4 << 10
    write_bits(output, writer, counts, 14)
    precode = block[layout.PRECODE_LENGTHS : layout.CODE_LENGTHS]
    for index in range(precode_count):
        write_bits(output, writer, precode[symbols.get_precode_symbol(index)], 3)
    codes = symbols.create_symbol_array()
    symbols.assign_codes(precode, codes)
    index = 0
    while index < literal_count + distance_count:
        entry = block[layout.RUNS + index]
        symbol, run = entry & (1 << layout.RUN_SHIFT) - 1, entry >> layout.RUN_SHIFT
        min_run, extra_count = symbols.get_run_format(symbol)
        bits = codes[symbol] | run - min_run << precode[symbol]
        write_bits(output, writer, bits, precode[symbol] + extra_count)
        index += run
