"""The result of reading, and the numbering of labelled states that the readers share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from jmcode.codecs.markov.contexts import MAX_ALPHABET_SIZE
from jmcode.codecs.markov.counts import SymbolSequence
from jmcode.codecs.markov.model import MAX_SYMBOLS

StateIds = NDArray[np.int16]

# The state ID of a missing value, which ends a sequence.
MISSING = -1
MISSING_LABELS = frozenset(["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A"])
BYTE_LABELS = tuple(chr(value) if 32 < value < 127 else f"\\x{value:02x}" for value in range(256))
# Headings and titles may add this many labels, until they are removed.
_MAX_HEADING_LABELS = 256
_NUMBER = re.compile(r"[+-]?(?:\d++(?:[.,]\d*+)?|\.\d++)(?:[eE][+-]?\d++)?")
# The default format of `numpy.savetxt`.
SAVETXT_NUMBER = re.compile(r"-?\d\.\d{18}e[+-]\d+")
# A state that occurs once is pointed out if the states occur this often on average.
_MIN_MEAN_COUNT = 10
_CHUNK_LENGTH = 1 << 20
_MAX_NAMED_LABELS = 8
_MAX_NAMED_LENGTH = 40


class Reading(NamedTuple):
    sequence: SymbolSequence
    labels: tuple[str, ...]
    read_as: str
    notes: tuple[str, ...] = ()


class TooManyStatesError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"more than {MAX_ALPHABET_SIZE} distinct states, which is the limit; merge some, or "
            "select the column of states with --column"
        )


class LeadingRow(NamedTuple):
    """One of the first rows of a file, as evidence of a title or a heading."""

    text: str
    is_novel: bool  # It does not look like the data below it.
    is_title: bool  # If it is novel, a heading may still follow it.
    is_missing: bool  # It has only missing values, which may separate a title from a heading.


class StateTable(dict[str, int]):
    """Maps the text of a token or a cell to a state ID, and assigns IDs to new labels."""

    def __init__(self) -> None:
        self.ids_by_label: dict[str, int] = {}

    def __missing__(self, text: str) -> int:
        label = normalize("NFC", " ".join(_unquote_text(text.strip()).split()))
        if SAVETXT_NUMBER.fullmatch(label):
            label = repr(float(label)).removesuffix(".0")
        if label in MISSING_LABELS:
            self[text] = MISSING
        else:
            self[text] = self.ids_by_label.setdefault(label, len(self.ids_by_label))
        if len(self.ids_by_label) > MAX_ALPHABET_SIZE + _MAX_HEADING_LABELS:
            raise TooManyStatesError
        return self[text]

    def encode_texts(self, texts: Sequence[str]) -> StateIds:
        return np.fromiter(map(self.__getitem__, texts), np.int16, len(texts))

    def list_recurring_labels(self, counts: NDArray[np.int64]) -> list[str]:
        return [label for label, state_id in self.ids_by_label.items() if counts[state_id] > 1]

    def count_states(self, state_ids: StateIds) -> NDArray[np.int64]:
        """Return the count of each state ID. That of MISSING is last."""
        counts = np.zeros(len(self.ids_by_label) + 1, np.int64)
        # `bincount` widens its input to 64 bits, and holds the GIL while it does.
        for start in range(0, len(state_ids), _CHUNK_LENGTH):
            chunk = state_ids[start : start + _CHUNK_LENGTH]
            counts += np.bincount(chunk + 1, minlength=len(counts))
        return np.roll(counts, -1)

    def make_reading(self, state_ids: StateIds, read_as: str, notes: Iterable[str]) -> Reading:
        counts = self.count_states(state_ids)
        label_counts = {
            label: counts[state_id]
            for label, state_id in self.ids_by_label.items()
            if counts[state_id]
        }
        labels = sorted(label_counts, key=_make_sort_key)
        ranks = np.full(len(counts), MISSING, np.int16)
        ranks[[self.ids_by_label[label] for label in labels]] = range(len(labels))
        notes = (*notes, *_make_label_notes(labels, label_counts))
        return split_at_missing(ranks[state_ids], labels, read_as, notes)


def split_at_missing(
    ranks: StateIds, labels: Sequence[str], read_as: str, notes: tuple[str, ...] = ()
) -> Reading:
    """Return the sequences between the MISSING values of `ranks`, which index `labels`."""
    if len(labels) > MAX_ALPHABET_SIZE:
        raise TooManyStatesError
    is_missing = ranks == MISSING
    symbols, breaks = ranks.astype(np.uint8), np.flatnonzero(is_missing)
    symbols = symbols[~is_missing] if len(breaks) else symbols
    check_length(len(symbols))
    ends = np.append(breaks - np.arange(len(breaks)), len(symbols))
    ends = ends[np.diff(ends, prepend=0) > 0]
    sequence = SymbolSequence(symbols.data, bytes(range(len(labels))), ends=ends)
    return Reading(sequence, tuple(labels), read_as, notes)


def count_heading_rows(rows: Sequence[LeadingRow]) -> int:
    """Return how many of `rows` are titles, followed by at most one heading."""
    count, allows_heading = 0, True
    for index, row in enumerate(rows):
        if row.is_missing and count and allows_heading:
            continue
        if not row.is_novel:
            break
        if row.is_title or allows_heading:
            count = index + 1
        allows_heading = row.is_title
    return count


def make_heading_notes(lines: Sequence[str]) -> tuple[str, ...]:
    note = f"Left out as a title or heading, which --no-header prevents: {_format_labels(lines)}"
    return (note,) if lines else ()


def check_length(length: int) -> None:
    if length > MAX_SYMBOLS:
        raise ValueError(f"more than {MAX_SYMBOLS:,} symbols, which is the limit; analyze a part")


def is_number(label: str) -> bool:
    return _NUMBER.fullmatch(normalize("NFKC", label)) is not None


def _unquote_text(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _make_sort_key(label: str) -> tuple[bool, float, str]:
    value = _normalize_label(label)
    return (False, value, label) if isinstance(value, float) else (True, 0, label)


def _normalize_label(label: str) -> float | str:
    """Return a value that is equal for two spellings of one state."""
    if is_number(label):
        return float(normalize("NFKC", label).replace(",", "."))
    return normalize("NFKC", label).casefold().rstrip(".")


def _make_label_notes(labels: Sequence[str], counts: dict[str, int]) -> Iterator[str]:
    singletons = [label for label in labels if counts[label] == 1]
    if singletons and sum(counts.values()) > _MIN_MEAN_COUNT * len(labels):
        yield f"These states occur only once: {_format_labels(singletons)}"
    values = list(map(_normalize_label, labels))
    if similar := [
        label for label, value in zip(labels, values, strict=True) if values.count(value) > 1
    ]:
        yield f"These similar labels are different states: {_format_labels(similar)}"


def _format_labels(labels: Sequence[str]) -> str:
    named = ", ".join(label[:_MAX_NAMED_LENGTH] for label in labels[:_MAX_NAMED_LABELS])
    return named + (", ..." if len(labels) > _MAX_NAMED_LABELS else "")
