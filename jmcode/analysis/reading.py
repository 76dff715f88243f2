"""Chooses how to turn the input into sequences of symbols."""

import codecs
import gzip
import io
import re
import zlib
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from jmcode.analysis.characters import SEPARATORS, TOKENS_HINT, read_characters, read_fasta
from jmcode.analysis.states import (
    BYTE_LABELS,
    MISSING_LABELS,
    SAVETXT_NUMBER,
    Reading,
    TooManyStatesError,
    check_length,
)
from jmcode.analysis.tables import Column, read_column
from jmcode.analysis.tokens import AmbiguousLinesError, LineMode, read_tokens, split_tokens
from jmcode.analysis.values import read_values
from jmcode.codecs.markov.contexts import BIT_ALPHABET
from jmcode.codecs.markov.counts import SymbolSequence, find_byte_values
from jmcode.codecs.markov.model import MAX_SYMBOLS

SymbolKind = Literal["auto", "bytes", "bits", "tokens"]

_GZIP_MAGIC = b"\x1f\x8b\x08"
_INFLATE_CHUNK_SIZE = 1 << 22
_UTF16_START = re.compile(rb"\xff\xfe(?:[\t-~]\0){2}|\xfe\xff(?:\0[\t-~]){2}")
_NUMBER_SAMPLE_SIZE = 1 << 14
_MAX_HEADING_LINES = 4
# Longer strings of digits, and those with a leading zero, are more likely wrapped characters.
_SHORT_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,3})(?:\.\d+)?(?:[eE][+-]?\d+)?")
# Byte input with more distinct values than this is not suspected of being tokens.
_MAX_HINTED_VALUES = 32


class ReadOptions(NamedTuple):
    symbols: SymbolKind = "auto"
    column: Column | None = None
    group: Column | None = None
    delimiter: str | None = None
    lines: LineMode | None = None
    header: bool | None = None


def check_options(options: ReadOptions) -> None:
    symbols, column, group, delimiter, lines, _ = options
    if symbols not in get_args(SymbolKind):
        raise ValueError(f"symbols must be one of {get_args(SymbolKind)}, not {symbols!r}")
    if lines not in (None, *get_args(LineMode)):
        raise ValueError(f"lines must be one of {get_args(LineMode)}, not {lines!r}")
    for name, key in ("column", column), ("group", group):
        if not (key is None or isinstance(key, str) or (isinstance(key, int) and key >= 1)):
            raise ValueError(f"{name} must be a heading or a number from 1, not {key!r}")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one character other than a quote, not {delimiter!r}")
    if column is None and (group, delimiter) != (None, None):
        raise ValueError("group and delimiter need a column")
    if column is not None and lines is not None:
        raise ValueError("give a column or lines, not both")
    if symbols in ("bytes", "bits") and options != ReadOptions(symbols):
        raise ValueError(f"column, lines and header do not apply to {symbols}")


def read_input(data: Any, options: ReadOptions) -> Reading:
    check_options(options)
    if isinstance(data, str):
        data = data.encode()
    if not isinstance(data, bytes | bytearray | memoryview):
        if options not in (ReadOptions("auto"), ReadOptions("tokens")):
            raise ValueError(f"these options need bytes or text, not {type(data).__name__}")
        return read_values(data)
    data = bytes(data)
    notes: tuple[str, ...] = ()
    is_gzip = data.startswith(_GZIP_MAGIC)
    if is_gzip and options.symbols in ("bytes", "bits"):
        notes = (f"This gzip file is not decompressed, since --symbols is {options.symbols}.",)
    elif is_gzip:
        data, notes = _inflate_gzip(data), ("These are the contents of a gzip file.",)
    check_length(len(data) * (8 if options.symbols == "bits" else 1))
    reading = _read_file(data, options)
    return reading._replace(notes=notes + reading.notes)


def _inflate_gzip(data: bytes) -> bytes:
    contents = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while contents.tell() <= MAX_SYMBOLS and (chunk := file.read(_INFLATE_CHUNK_SIZE)):
                contents.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(
            f"damaged gzip file: {error}; --symbols bytes reads it without decompressing"
        ) from None
    check_length(contents.tell())
    return contents.getvalue()


def _read_file(data: bytes, options: ReadOptions) -> Reading:
    symbols, column, group, delimiter, lines, header = options
    if symbols == "bits":
        sequence = SymbolSequence(memoryview(data), BIT_ALPHABET, True, np.array([8 * len(data)]))
        return Reading(sequence, ("0", "1"), "bits")
    if symbols == "bytes":
        return _read_bytes(data)
    if _UTF16_START.match(data):
        raise ValueError("the text is UTF-16; save it as UTF-8, or use --symbols bytes")
    if column is not None:
        return read_column(_decode_text(data), column, group, delimiter, header)
    if symbols == "tokens":
        return read_tokens(_decode_text(data), lines, header)
    text = data.removeprefix(codecs.BOM_UTF8)
    reading = (
        read_fasta(text, lines)
        or _read_numbers(text, lines, header)
        or read_characters(text, lines, header)
    )
    if reading is None and (lines or header):
        raise ValueError("--lines and --header need --symbols tokens for this input")
    return reading or _read_bytes(data)


def _decode_text(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"the text must be UTF-8, and byte {error.start} is not; save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise ValueError("the text must be UTF-8, without zero bytes; save the file as UTF-8")
    return text


def _read_numbers(data: bytes, lines: LineMode | None, header: bool | None) -> Reading | None:
    """Read recurring numbers as tokens, unless each is one digit. Return None for other data."""
    sample = data[:_NUMBER_SAMPLE_SIZE].decode("latin-1")
    rows = [tokens for line in sample.splitlines() if (tokens := split_tokens(line))]
    if rows and len(data) > _NUMBER_SAMPLE_SIZE:
        rows[-1].pop()
    is_numeric = [all(map(_is_short_number, row)) for row in rows]
    start = is_numeric.index(True) if any(is_numeric[: _MAX_HEADING_LINES + 1]) else len(rows)
    tokens = [token for row in rows[start:] for token in row]
    if not all(is_numeric[start:]) or all(len(token) == 1 for token in tokens):
        return None
    is_savetxt = any(map(SAVETXT_NUMBER.fullmatch, tokens))
    if not is_savetxt and (len(set(tokens)) == len(tokens) or (lines and len(tokens) == len(rows))):
        return None
    try:
        return read_tokens(_decode_text(data), lines, header)
    except ValueError as error:
        if is_savetxt and isinstance(error, AmbiguousLinesError | TooManyStatesError):
            raise
        return None


def _is_short_number(token: str) -> bool:
    token = token.strip('"')
    return token in MISSING_LABELS or _SHORT_NUMBER.fullmatch(token) is not None


def _read_bytes(data: bytes) -> Reading:
    values = find_byte_values(memoryview(data))
    has_separators = 0 < len(values.translate(None, SEPARATORS)) < len(values) <= _MAX_HINTED_VALUES
    note = f"Line ends, spaces and commas count as symbols here. {TOKENS_HINT}"
    labels = tuple(BYTE_LABELS[value] for value in values)
    sequence = SymbolSequence(memoryview(data), values, ends=np.array([len(data)]))
    return Reading(sequence, labels, "bytes", (note,) if has_separators else ())
