"""Reads one column of a CSV or TSV table."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from jmcode.analysis.states import (
    MISSING,
    MISSING_LABELS,
    LeadingRow,
    Reading,
    StateIds,
    StateTable,
    count_heading_rows,
    is_number,
    make_heading_notes,
)
from jmcode.analysis.tokens import iterate_chunks

# A heading, or a number that counts from 1.
Column = str | int

# In order of preference, since decimal commas occur in tables with the other two.
_DELIMITERS = "\t;,"
# The delimiter of a table with one column. `_decode_text` refuses text that contains it.
_NO_DELIMITER = "\0"
_SAMPLE_SIZE = 1 << 18
_MAX_SAMPLE_ROWS = 200
_MAX_LEADING_ROWS = 20
_LINE_END = re.compile(r"\n|$")
_QUOTED_EMPTY_LINE = re.compile(r'""(?<![^\r\n]"")(?![^\r\n])')
_DECIMAL_COMMA_NUMBER = re.compile(r"[+-]?\d+(,\d+)?")


class _Layout(NamedTuple):
    delimiter: str
    rows: list[list[str]]  # The first rows that are not blank.
    header_index: int | None  # In `rows`, if a column is selected by name.


def read_column(
    text: str, column: Column, group: Column | None, delimiter: str | None, header: bool | None
) -> Reading:
    """Return the states in `column`, with separate sequences for each value of `group`."""
    samples = {mark: _sample_rows(text, mark) for mark in delimiter or _DELIMITERS + _NO_DELIMITER}
    samples = {mark: rows for mark, rows in samples.items() if rows}
    if not samples:
        raise ValueError("the table has no rows")
    if delimiter is None and (rows := _sample_rows(text, " ")) and _is_numeric_matrix(rows):
        samples[" "] = rows
    max_width = max(len(row) for rows in samples.values() for row in rows)
    # A number beyond the last column can only be a heading, such as a year.
    columns = [
        str(key) if isinstance(key, int) and key > max_width else key
        for key in (column, group)
        if key is not None
    ]
    if names := [key for key in columns if isinstance(key, str)]:
        layout = _find_named_layout(samples, names)
    else:
        layout = _find_numbered_layout(samples, max(map(int, columns)))
    indices = [_find_column_index(layout, key) for key in columns]
    table = StateTable()
    state_ids, group_ids = _read_rows(text, layout, table, *indices)
    notes: tuple[str, ...] = ()
    if layout.header_index is None and header is not False:
        rows_above = list(_classify_rows(layout, indices[0], table, state_ids, bool(header)))
        count = count_heading_rows(rows_above)
        notes = make_heading_notes([row.text for row in rows_above[:count]])
        state_ids, group_ids = state_ids[count:], group_ids[count:]
    if group is not None:
        state_ids = _group_states(state_ids, group_ids, group)
    return table.make_reading(state_ids, f"column {column} of a table", notes)


def _iterate_rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each row that is not blank."""
    lines = chain.from_iterable(map(_split_lines, iterate_chunks(text, _LINE_END)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if (row and row[0].strip()) or "".join(row).strip():
                yield reader.line_num, row
    except csv.Error as error:
        if strict:
            raise ValueError(f"line {reader.line_num} of the table: {error}") from None


def _split_lines(text: str) -> io.StringIO:
    """A lone quoted empty cell becomes NA, since `csv` would read it like a line of spaces."""
    return io.StringIO(_QUOTED_EMPTY_LINE.sub("NA", text), newline="")


def _sample_rows(text: str, delimiter: str) -> list[list[str]]:
    rows = _iterate_rows(text[:_SAMPLE_SIZE], delimiter, strict=False)
    return [row for _, row in islice(rows, _MAX_SAMPLE_ROWS)]


def _is_numeric_matrix(rows: list[list[str]]) -> bool:
    cells = (cell for row in rows if not row[0].startswith("#") for cell in row)
    return all(cell in MISSING_LABELS or is_number(cell) for cell in cells)


def _normalize_name(name: str) -> str:
    return normalize("NFC", " ".join(name.removeprefix("#").split())).casefold()


def _find_named_layout(samples: dict[str, list[list[str]]], names: Sequence[str]) -> _Layout:
    """Return the layout with the widest first row that has all `names`."""
    required_names, layouts = set(map(_normalize_name, names)), []
    for delimiter, rows in reversed(samples.items()):
        for index, row in enumerate(rows):
            if required_names <= set(map(_normalize_name, row)):
                layouts.append((_count_filled(row), len(row), _Layout(delimiter, rows, index)))
    if not layouts:
        rows = max(samples.values(), key=lambda rows: _get_modal_width(rows)[0])
        first_row = max(rows[:_MAX_LEADING_ROWS], key=_count_filled)
        raise ValueError(
            f"the table has no column {' and '.join(map(repr, names))}; its first full row is "
            f"{', '.join(first_row)[:200]!r}"
        )
    return max(layouts, key=lambda entry: entry[:2])[2]


def _find_numbered_layout(samples: dict[str, list[list[str]]], max_number: int) -> _Layout:
    """Return the layout in which most rows have the same number of columns, above one."""

    def score_delimiter(delimiter: str) -> int:
        width, row_count = _get_modal_width(samples[delimiter])
        return row_count if width > 1 else 0

    delimiter = max(samples, key=score_delimiter)
    if len(samples) > 1 and max_number == 1:
        is_single = not score_delimiter(delimiter)
        if is_single or (delimiter == "," and _has_decimal_commas(samples[","])):
            delimiter = _NO_DELIMITER
    elif not score_delimiter(delimiter):
        delimiter = max(samples, key=lambda mark: max(map(len, samples[mark])))
    return _Layout(delimiter, samples[delimiter], None)


def _has_decimal_commas(rows: list[list[str]]) -> bool:
    """Return whether `rows` are numbers like 0,5 under a heading of one cell."""
    lines = [",".join(row).strip() for row in rows]
    is_value = [
        bool(_DECIMAL_COMMA_NUMBER.fullmatch(line)) or line in MISSING_LABELS for line in lines
    ]
    start = is_value.index(True) if any(is_value) else 0
    if not all(is_value[start:]) or (start and len(rows[start - 1]) > 1):
        return False
    if start == 0 and all(len(row) == 2 for row in rows):
        raise ValueError(
            f"{lines[0][:40]!r} is two columns or a number with a decimal comma; "
            "use --delimiter ',' for the first reading, or --delimiter ';' for the second"
        )
    return True


def _get_modal_width(rows: list[list[str]]) -> tuple[int, int]:
    """Return the most frequent number of cells, and the number of rows that have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))


def _count_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _find_column_index(layout: _Layout, column: Column) -> int:
    if isinstance(column, int):
        if column > (width := max(map(len, layout.rows))):
            raise ValueError(f"the table has {width} columns, so there is no column {column}")
        return column - 1
    header = layout.rows[layout.header_index or 0]
    indices = [index for index, cell in enumerate(header) if cell.strip() == column] or [
        index
        for index, cell in enumerate(header)
        if _normalize_name(cell) == _normalize_name(column)
    ]
    if len(indices) > 1:
        numbers = " and ".join(str(index + 1) for index in indices)
        raise ValueError(f"columns {numbers} are all named {column!r}; select one by its number")
    return indices[0]


def _read_rows(
    text: str, layout: _Layout, table: StateTable, index: int, group_index: int | None = None
) -> tuple[StateIds, np.ndarray]:
    """Return the state ID and the group ID of each row below the header, if that is known."""
    start = 0 if layout.header_index is None else layout.header_index + 1
    header = layout.rows[start - 1] if start else []
    max_width = len(header) or len(text)
    repeated_header = header if len(header) > 1 else None
    state_ids, group_ids, groups = array("h"), array("i"), {"": MISSING}
    for line_number, row in islice(_iterate_rows(text, layout.delimiter, True), start, None):
        if len(row) > max_width and _count_filled(row[max_width:]):
            raise ValueError(
                f"line {line_number} has {len(row)} cells, but the header has {max_width}; "
                "quote the cells that contain the delimiter"
            )
        has_state = index < len(row) and row != repeated_header
        state_ids.append(table[row[index]] if has_state else MISSING)
        if group_index is not None:
            name = row[group_index].strip() if group_index < len(row) else ""
            group_ids.append(groups.setdefault(name, len(groups)))
    return np.asarray(state_ids), np.asarray(group_ids)


def _classify_rows(
    layout: _Layout, index: int, table: StateTable, state_ids: StateIds, has_header: bool
) -> Iterator[LeadingRow]:
    counts = table.count_states(state_ids)
    recurring_labels = table.list_recurring_labels(counts)
    is_numeric = all(map(is_number, recurring_labels))
    max_word_count = max((len(label.split()) for label in recurring_labels), default=1)
    filled_count = Counter(map(_count_filled, layout.rows)).most_common(1)[0][0]
    for row, state_id in zip(layout.rows[:_MAX_LEADING_ROWS], state_ids, strict=False):
        cell = row[index].strip() if index < len(row) else ""
        is_partial = _count_filled(row) < filled_count
        is_unique = bool(recurring_labels) and counts[state_id] == 1
        is_novel = is_partial if state_id == MISSING else is_unique
        is_novel &= not is_number(cell) and not is_number(row[0].strip())
        is_title = (
            is_partial
            or cell.startswith("sep=")
            or is_numeric
            or len(cell.split()) > max_word_count
        )
        if has_header and not (is_novel and is_title):
            is_novel, has_header = True, False
        yield LeadingRow(
            layout.delimiter.join(row),
            is_novel,
            is_title,
            state_id == MISSING and filled_count == 1,
        )


def _group_states(state_ids: StateIds, group_ids: np.ndarray, group: Column) -> StateIds:
    """Return the states of each group in their order, with MISSING between groups."""
    if count := np.count_nonzero((group_ids == MISSING) & (state_ids != MISSING)):
        raise ValueError(f"column {group} is empty in {count} rows that have a state; fill it in")
    order = np.argsort(group_ids, kind="stable")
    return np.insert(state_ids[order], np.flatnonzero(np.diff(group_ids[order])) + 1, MISSING)
