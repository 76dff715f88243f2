"""Reads text whose states are the words between commas, semicolons and white space."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from jmcode.analysis.states import (
    MISSING,
    LeadingRow,
    Reading,
    StateIds,
    StateTable,
    count_heading_rows,
    is_number,
    make_heading_notes,
)

LineMode = Literal["joined", "separate"]

_CHUNK_SIZE = 1 << 20
_MAX_LEADING_LINES = 8
# A short line with any blank lines after it, if it is not the last.
_LEADING_LINE = re.compile(r"\s*+([^\n]{1,300})\n(\s*+)(?=\S)")
_TOKEN = re.compile(r'"[^"\n]*"|[^\s,;"]+')
_QUOTED_TOKEN = re.compile(r'"[^"\n]*"')
_ANY_LINE_END = re.compile(r"\r?\n|\r|$")
_TWO_TOKENS = re.compile(r"[^\s,;](?:[^\S\n]|[,;])++[^\s,;]")
_EMPTY_FIELDS = re.compile(r'"[^"\n]*"|((?:[,;] *+[,;]|\t *+\t)[,;\t ]*+)')
# A title has at most this fraction of the tokens of a single line of states below it.
_MAX_TITLE_FRACTION = 1 / 4


class AmbiguousLinesError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "several lines have several tokens, which is ambiguous; use --column NAME for a table, "
            "--column 1 for one state a line with spaces or commas in it, --lines separate for "
            "one sequence a line, or --lines joined for one wrapped sequence"
        )


def read_tokens(text: str, lines: LineMode | None, header: bool | None) -> Reading:
    if "\r" in text:  # In chunks, since a string method delays Ctrl-C until it returns.
        chunks = iterate_chunks(text, _ANY_LINE_END)
        text = "".join(chunk.replace("\r\n", "\n").replace("\r", "\n") for chunk in chunks)
    leading_lines, body = _split_leading_lines(text)
    table, is_separate = StateTable(), lines == "separate"
    parts = [
        table.encode_texts(split_tokens(f"{line[1]}\n", is_separate)) for line in leading_lines
    ]
    is_multiline, has_wide_line = "\n" in body, False
    boundary = re.compile(r"\n|$" if is_multiline or '"' in body else r"[\s,;]++|$")
    for chunk in iterate_chunks(body, boundary):
        has_wide_line = has_wide_line or _has_wide_line(chunk)
        if lines is None and is_multiline and has_wide_line:
            raise AmbiguousLinesError
        parts.append(table.encode_texts(split_tokens(chunk, is_separate)))
    state_ids = np.concatenate([np.empty(0, np.int16), *parts])
    heading_count = 0
    if lines is None and header is not False:
        rows = _classify_lines(leading_lines, table, state_ids, has_wide_line)
        heading_count = count_heading_rows(list(rows))
    if header:
        heading_count = min(max(heading_count, 1), len(leading_lines))
    kept_lines = [line[1] for line in leading_lines[heading_count:]]
    if lines is None and kept_lines and (has_wide_line or any(map(_has_wide_line, kept_lines))):
        raise AmbiguousLinesError
    notes = make_heading_notes([line[1] for line in leading_lines[:heading_count]])
    return table.make_reading(state_ids[sum(map(len, parts[:heading_count])) :], "tokens", notes)


def split_tokens(text: str, are_lines_separate: bool = False) -> list[str]:
    """Return the tokens of `text`, with NA for each empty field and, optionally, line end."""
    text = mark_empty_fields(text, " NA ")
    if are_lines_separate:
        text = text.replace("\n", " NA\n")
    if '"' in text:
        return _TOKEN.findall(text)
    return text.replace(",", " ").replace(";", " ").split()


def mark_empty_fields(text: str, marker: str) -> str:
    """Replace each run of empty fields inside a line with `marker`. Others are only padding."""

    def replace_fields(match: re.Match[str]) -> str:
        start, end = match.span()
        is_inside = text[start - 1 : start].strip("\r\n") and text[end : end + 1].strip()
        return marker if match[1] and is_inside else match[0]

    fields = text.replace(" ", "").replace(";", ",")
    return _EMPTY_FIELDS.sub(replace_fields, text) if ",," in fields or "\t\t" in fields else text


def _split_leading_lines(text: str) -> tuple[list[re.Match[str]], str]:
    lines: list[re.Match[str]] = []
    position = 0
    while len(lines) < _MAX_LEADING_LINES and (line := _LEADING_LINE.match(text, position)):
        lines.append(line)
        position = line.end()
    return lines, text[position:].strip()


def iterate_chunks(text: str, boundary: re.Pattern[str]) -> Iterator[str]:
    """Yield chunks of `text` that end with a match of `boundary`, which must also match its end."""
    start = 0
    while start < len(text) and (match := boundary.search(text, start + _CHUNK_SIZE)):
        yield text[start : match.end()]
        start = match.end()


def _has_wide_line(text: str) -> bool:
    """Return whether a line of `text` has more than one token."""
    if text.isascii() and not any(separator in text for separator in " \t,;"):
        return False
    return _TWO_TOKENS.search(_QUOTED_TOKEN.sub("_", text)) is not None


def _classify_lines(
    lines: list[re.Match[str]], table: StateTable, state_ids: StateIds, is_body_wide: bool
) -> Iterator[LeadingRow]:
    counts = table.count_states(state_ids)
    recurring_labels = table.list_recurring_labels(counts)
    is_numeric = all(map(is_number, recurring_labels))
    for line in lines if recurring_labels else ():
        tokens = [token for token in split_tokens(line[1]) if table[token] != MISSING]
        words = [token for token in tokens if not is_number(token.strip('"'))]
        novel_count = sum(counts[table[word]] == 1 for word in words)
        is_novel = 2 * novel_count > len(tokens if is_body_wide else words)
        if is_body_wide and len(tokens) > _MAX_TITLE_FRACTION * len(state_ids):
            is_novel = False
        is_comment = line[1].startswith("# ")
        is_title = tokens != [line[1].strip()] or "\n" in line[2] or is_numeric
        yield LeadingRow(line[1], is_novel or is_comment, is_title, not tokens)
