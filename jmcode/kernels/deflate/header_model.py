"""Codes the header of a dynamic block as corrections to the one zlib writes for its tokens."""

from jmcode.kernels.common.interface import Int64s, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.deflate import contexts, layout, symbols
from jmcode.kernels.deflate.corrections import (
    NUMBER_SIZE,
    Model,
    code_expected,
    code_flag,
    code_number,
)
from jmcode.kernels.deflate.huffman import compute_code_lengths, create_counts
from jmcode.kernels.deflate.layout import (
    MAX_CODE_LENGTH,
    MAX_DISTANCE_CODES,
    MAX_LITERAL_CODES,
    PRECODE_COUNT,
    REPEAT_PREVIOUS,
    RUN_SHIFT,
)

# _CODE_COUNT has a number for each of the two alphabets.
_PRECODE_LENGTH_COUNT, _RUN, _CODE_COUNT = (
    contexts.HEADER_FIELD + index * NUMBER_SIZE for index in range(3)
)


@jit_function
def code_dynamic_header(model: Model, block: UInt16s, tokens: UInt16s) -> bool:
    """Code the header fields in `block`. Return False if a decoded field is out of range."""
    counts, expected = create_counts(), symbols.create_symbol_array()
    _count_symbols(tokens, counts)
    lengths = block[layout.CODE_LENGTHS : layout.RUNS]
    total = 0
    for alphabet in range(2):
        first = alphabet * MAX_LITERAL_CODES
        size = MAX_DISTANCE_CODES if alphabet else MAX_LITERAL_CODES
        count = compute_code_lengths(counts[first : first + size], MAX_CODE_LENGTH, expected)
        column = layout.LITERAL_CODE_COUNT + alphabet
        count = code_expected(model, _CODE_COUNT + alphabet * NUMBER_SIZE, count, block[column])
        if not (1 if alphabet else symbols.FIRST_LENGTH_SYMBOL) <= count <= size:
            return False
        block[column] = count
        _code_lengths(model, expected, counts[first:], lengths[total : total + count], alphabet)
        total += count
    precode_counts = create_counts()[:PRECODE_COUNT]
    if not _code_runs(model, block, lengths[:total], precode_counts):
        return False
    compute_code_lengths(precode_counts, layout.MAX_PRECODE_LENGTH, expected)
    precode = block[layout.PRECODE_LENGTHS : layout.CODE_LENGTHS]
    _code_lengths(model, expected, precode_counts, precode, 2)
    count = PRECODE_COUNT
    while count > 4 and not precode[symbols.get_precode_symbol(count - 1)]:
        count -= 1
    count = code_expected(model, _PRECODE_LENGTH_COUNT, count, block[layout.PRECODE_LENGTH_COUNT])
    block[layout.PRECODE_LENGTH_COUNT] = count
    return 4 <= count <= PRECODE_COUNT


@jit_inline
def _count_symbols(tokens: UInt16s, counts: Int64s) -> None:
    counts[layout.END_OF_BLOCK] = 1
    index = 0
    while index < len(tokens):
        symbol = tokens[index]
        if symbol > layout.MATCH_BASE:
            symbol = symbols.get_length_symbol(symbol - layout.MATCH_BASE)[0]
            index += 1
            counts[MAX_LITERAL_CODES + symbols.get_distance_symbol(tokens[index])[0]] += 1
        counts[symbol] += 1
        index += 1


@jit_function
def _code_lengths(
    model: Model, expected: UInt16s, counts: Int64s, lengths: UInt16s, alphabet: int
) -> None:
    """Code whether any length differs from `expected`, and if so each difference modulo 16."""
    differs = False
    for symbol in range(len(lengths)):
        differs |= lengths[symbol] != expected[symbol]
    differs = code_flag(model, contexts.CODE_LENGTH_MISS + alphabet, differs)
    previous_delta = 0
    for symbol in range(len(lengths)):
        delta = lengths[symbol] - expected[symbol] & 15
        count_class = min(counts[symbol], 4) + (counts[symbol] >= 16) + (counts[symbol] >= 128)
        context = contexts.CODE_LENGTH_MISS + 4 + (alphabet * 8 + count_class) * 4
        context += min(previous_delta, 1) + (previous_delta >= 8)
        if differs and code_flag(model, context, delta != 0):
            # 0, 1, 2, 3... stand for the differences 1, -1, 2, -2...
            folded = 2 * delta - 2 if delta <= 8 else 31 - 2 * delta
            context = contexts.CODE_LENGTH_DELTA + min(counts[symbol], 3) * NUMBER_SIZE
            folded = code_number(model, context, folded)
            delta = (-1 - (folded >> 1) if folded & 1 else 1 + (folded >> 1)) & 15
        else:
            delta = 0
        lengths[symbol] = expected[symbol] + delta & 15
        previous_delta = delta


@jit_inline
def _code_runs(model: Model, block: UInt16s, lengths: UInt16s, counts: Int64s) -> bool:
    """Code the precode symbols that encode `lengths`, and count them."""
    literal_count = block[layout.LITERAL_CODE_COUNT]
    index = 0
    while index < len(lengths):
        if index < literal_count:
            expected = _predict_run(lengths[:literal_count], index)
        else:
            expected = _predict_run(lengths[literal_count:], index - literal_count)
        entry = code_expected(model, _RUN, expected, block[layout.RUNS + index])
        symbol, run = entry & (1 << RUN_SHIFT) - 1, entry >> RUN_SHIFT
        if symbol >= PRECODE_COUNT or not 0 < run <= len(lengths) - index:
            return False
        block[layout.RUNS + index] = entry
        counts[symbol] += 1
        index += run
    return True


@jit_function
def _predict_run(lengths: UInt16s, index: int) -> int:
    """Return the entry for the longest run that a precode symbol can express at `index`."""
    length = lengths[index]
    limit = min(6 if length else 138, len(lengths) - index)
    run = 1
    while run < limit and lengths[index + run] == length:
        run += 1
    if run < 3 or (length and (not index or lengths[index - 1] != length)):
        return length | 1 << RUN_SHIFT
    symbol = REPEAT_PREVIOUS if length else layout.REPEAT_SHORT_ZEROS + (run > 10)
    return symbol | run << RUN_SHIFT
