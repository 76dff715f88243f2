"""Reads text whose states are single characters: FASTA, bare bases, or a few characters."""

import re
from string import ascii_letters, ascii_uppercase, digits

import numpy as np

from jmcode.analysis.states import Reading, make_heading_notes
from jmcode.analysis.tokens import LineMode, mark_empty_fields
from jmcode.codecs.markov.counts import SymbolSequence, find_byte_values
from jmcode.kernels.analysis.layout import BREAK, COMMENT, HEADER, SKIP
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_SPLIT_SEQUENCES = Kernel("analysis.characters.split_sequences")

SEPARATORS = b" \t\r\n,;"
TOKENS_HINT = "If whole words or numbers are the states, use --symbols tokens or --column."
_LETTERS, _DIGITS = ascii_letters.encode(), digits.encode()
_GAPS = b"-.~"
_BASES = b"ACGTU"
_AMBIGUITY_CODES = b"NRYKMSWBDHVX"
_SAMPLE_COUNT, _SAMPLE_SIZE = 16, 4096
_MAX_PREAMBLE_SIZE = 1 << 16
# Unless it is a comment, a preamble is at most this much longer than the records.
_MAX_TITLE_SIZE = 200
_FIRST_HEADER = re.compile(rb"(?:^|(?<=[\r\n]))[ \t]*>")
# Of the letters: the fraction of bases and N in nucleotides, and a lower one if the rest are
# ambiguity codes.
_MIN_BASE_FRACTION, _MIN_AMBIGUOUS_BASE_FRACTION = 0.9, 2 / 3
_MIN_HEADERLESS_BASE_FRACTION = 0.99
# Of the bytes in the lines of residues. Prose has more spaces than blocks of ten residues have.
_MAX_FOREIGN_FRACTION, _MAX_SPACE_FRACTION = 0.01, 0.11
# Text with at most this many characters besides separators is a sequence of those characters.
_MAX_CHARACTER_COUNT = 10
_MAX_HEADING_LINES = 4
_LEADING_LINE = re.compile(rb"\s*+([^\r\n]{1,200})[\r\n]\s*+(?=\S)")
_SHORT_FIRST_WORD = re.compile(rb"\s*\S{1,19}\s+\S")


def read_fasta(data: bytes, lines: LineMode | None) -> Reading | None:
    """Return None unless `data` has FASTA records, after at most a short preamble."""
    first_header = _FIRST_HEADER.search(data, 0, _MAX_PREAMBLE_SIZE)
    if first_header is None:
        return None
    preamble, records = (
        data[: first_header.start()].strip(),
        memoryview(data)[first_header.start() :],
    )
    sample = _sample_residue_lines(records)
    is_nucleotide = _is_nucleotide(sample)
    foreign_count = len(sample.translate(None, _LETTERS + _DIGITS + _GAPS + b"* \t"))
    is_prose = sample.count(b" ") + _count_bytes(sample, _DIGITS) / 2 > _MAX_SPACE_FRACTION * len(
        sample
    )
    if foreign_count > _MAX_FOREIGN_FRACTION * len(sample) or (is_prose and not is_nucleotide):
        return None
    is_fastq = preamble.startswith(b"@")
    if is_fastq or 2 * _count_bytes(sample, _LETTERS + _GAPS) < len(sample):
        return None
    if len(preamble) > _MAX_TITLE_SIZE + len(records) and not preamble.startswith((b"#", b";")):
        return None
    notes = ("The text before the first FASTA header is left out.",) if preamble else ()
    return _read_residues(records, sample, lines == "separate")._replace(notes=notes)


def read_characters(data: bytes, lines: LineMode | None, header: bool | None) -> Reading | None:
    """Return None unless `data` is bare bases or a few characters, after any heading."""
    headings, body = _split_heading(data, header)
    notes = make_heading_notes([line.decode(errors="replace") for line in headings])
    is_separate = lines == "separate" or (lines is None and _has_unequal_lines(body))
    values = find_byte_values(memoryview(body))
    sample = _sample_residue_lines(memoryview(body))
    if _are_bare_bases(sample) and not _count_bytes(values, b",;>"):
        return _read_residues(memoryview(body), sample, is_separate)._replace(notes=notes)
    characters = values.translate(None, SEPARATORS)
    are_capitals = characters.isalpha() and characters.isupper() and b" " not in values
    if not (characters and (len(characters) <= _MAX_CHARACTER_COUNT or are_capitals)):
        return None
    if not all(32 < value < 127 for value in characters):
        return None
    has_punctuation = _count_bytes(values, b",;") > 0
    if has_punctuation and _has_adjacent_characters(body):
        return None
    if _SHORT_FIRST_WORD.match(body) and _has_adjacent_characters(body):
        notes += (TOKENS_HINT,)
    if has_punctuation or b"\t" in values:
        body = mark_empty_fields(body.decode(), "\0").encode()
    classes = _make_classes(characters, SEPARATORS, is_separate)
    layout = "each line is a sequence" if is_separate else "line ends are left out"
    return _make_reading(memoryview(body), classes, f"characters; {layout}")._replace(notes=notes)


def _read_residues(data: memoryview, sample: bytes, are_lines_separate: bool) -> Reading:
    is_nucleotide = _is_nucleotide(sample)
    letters = _BASES if is_nucleotide else ascii_uppercase.replace("X", "").encode()
    classes = _make_classes(letters, b" \t\r\n" + _GAPS + _DIGITS, are_lines_separate)
    if is_nucleotide:
        is_rna = _count_bytes(sample, b"Uu") > _count_bytes(sample, b"Tt")
        classes[ord("T")] = classes[ord("U")] = ord("U" if is_rna else "T")
    for letter in letters:
        classes[letter | 32] = classes[letter]
    _add_fasta_classes(classes)
    breaks = "records, lines" if are_lines_separate else "records"
    breaks += " and ambiguous bases" if is_nucleotide else ", X and *"
    read_as = f"residues, without case or gaps; {breaks} separate the sequences"
    return _make_reading(data, classes, read_as)


def _make_classes(symbols: bytes, skipped: bytes, are_lines_separate: bool) -> bytearray:
    classes = bytearray([BREAK]) * 256
    for value in skipped.translate(None, b"\r\n" if are_lines_separate else b""):
        classes[value] = SKIP
    for value in symbols:
        classes[value] = value
    return classes


def _add_fasta_classes(classes: bytearray) -> None:
    classes[ord(">")], classes[ord(";")], classes[ord("#")] = HEADER, COMMENT, COMMENT


def _split_sequences(data: memoryview, classes: bytearray) -> tuple[memoryview, np.ndarray]:
    symbols = allocate_zeros(Bytes, len(data))
    ends = allocate_zeros(Int64s, len(data) // 2 + 1, sparse=True)
    count = _SPLIT_SEQUENCES(data, classes, symbols, ends)
    return symbols[: ends[count - 1] if count else 0], np.array(ends[:count], np.int64)


def _make_reading(data: memoryview, classes: bytearray, read_as: str) -> Reading:
    symbols, ends = _split_sequences(data, classes)
    alphabet = find_byte_values(symbols)
    return Reading(SymbolSequence(symbols, alphabet, ends=ends), tuple(alphabet.decode()), read_as)


def _sample_residue_lines(data: memoryview) -> bytes:
    """Return stripped lines from all over `data`, without headers and comments."""
    stride = len(data) // _SAMPLE_COUNT
    if stride < _SAMPLE_SIZE:
        lines = bytes(data).splitlines()
    else:
        starts = range(0, len(data), stride)
        chunks = [bytes(data[start : start + _SAMPLE_SIZE]).splitlines() for start in starts]
        # The first line of a chunk may be the end of a header.
        lines = [line for chunk in chunks for line in chunk[1:] or chunk]
    return b"".join(
        line.split(b">")[0].strip() for line in lines if not line.startswith((b";", b"#"))
    )


def _count_bytes(data: bytes, values: bytes) -> int:
    return len(data) - len(data.translate(None, values))


def _is_nucleotide(sample: bytes) -> bool:
    letter_count, sample = _count_bytes(sample, _LETTERS), sample.upper()
    is_iupac = _count_bytes(sample, _BASES + _AMBIGUITY_CODES) == letter_count
    min_fraction = _MIN_AMBIGUOUS_BASE_FRACTION if is_iupac else _MIN_BASE_FRACTION
    return _count_bytes(sample, _BASES + b"N") >= min_fraction * letter_count


def _are_bare_bases(sample: bytes) -> bool:
    residues = sample.upper().translate(None, b" \t").replace(b"U", b"T")
    is_pure = _count_bytes(residues, b"ACGTN") >= _MIN_HEADERLESS_BASE_FRACTION * len(residues)
    return is_pure and sum(base in residues for base in b"ACGT") >= 3


def _has_adjacent_characters(text: bytes) -> bool:
    is_character = np.frombuffer(
        text.translate(bytes(v not in SEPARATORS for v in range(256))), bool
    )
    return bool((is_character[1:] & is_character[:-1]).any())


def _has_unequal_lines(text: bytes) -> bool:
    """Return whether the first lines cannot be those of one wrapped sequence."""
    lines = text[:_MAX_PREAMBLE_SIZE].translate(None, b" \t,;").split()
    lengths = list(map(len, lines))
    return len(set(lengths[:-1])) > 1 or (len(lengths) > 1 and lengths[-1] > lengths[0])


def _split_heading(data: bytes, header: bool | None) -> tuple[list[bytes], bytes]:
    """Return the first lines that consist of other characters than the rest, and that rest."""
    lines: list[re.Match[bytes]] = []
    while header is not False and len(lines) < _MAX_HEADING_LINES:
        if not (line := _LEADING_LINE.match(data, lines[-1].end() if lines else 0)):
            break
        lines.append(line)
    while lines and not (header and len(lines) == 1):
        rest = memoryview(data)[lines[-1].end() :]
        values = set(find_byte_values(rest).translate(None, SEPARATORS))
        width = len(bytes(rest[:256]).splitlines()[0].strip())
        if all(_is_heading(line[1].strip(), values, width, len(rest)) for line in lines):
            break
        lines.pop()
    return [line[1] for line in lines], data[lines[-1].end() :] if lines else data


def _is_heading(line: bytes, body_values: set[int], body_width: int, body_size: int) -> bool:
    values = set(line.translate(None, SEPARATORS))
    if body_values <= set(_DIGITS) and not values.isdisjoint(_LETTERS):
        return len(line) < body_size
    novel_count = len(values - body_values)
    is_novel = novel_count >= 2 and 2 * novel_count >= len(values)
    return is_novel and len(line) != body_width and 4 * len(line) <= body_size
