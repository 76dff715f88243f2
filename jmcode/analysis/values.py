"""Reads lists, arrays and pandas Series of states, and lists of those."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from jmcode.analysis.states import (
    MISSING,
    Reading,
    StateIds,
    TooManyStatesError,
    check_length,
    split_at_missing,
)
from jmcode.codecs.markov.contexts import MAX_ALPHABET_SIZE

_CHUNK_LENGTH = 1 << 20
_SHAPE_ERROR = "data must be bytes, text, a flat sequence of states, or a list of such sequences"


class _ValueTable(dict[Any, int]):
    """Maps a value to a state ID, and assigns IDs to new values."""

    def __missing__(self, value: Any) -> int:
        if _is_missing(value):
            return MISSING
        if _is_sequence(value):
            raise ValueError(_SHAPE_ERROR)
        if len(self) == MAX_ALPHABET_SIZE:
            raise TooManyStatesError
        return self.setdefault(value, len(self))


def read_values(data: Any) -> Reading:
    if hasattr(data, "columns"):
        raise ValueError("data is a table; pass one column, or a list of sequences")
    if not _is_sequence(data):
        raise ValueError(_SHAPE_ERROR)
    is_nested = _is_sequence(next(iter(data), None))
    sequences = list(data) if is_nested else [data]
    if not all(map(_is_sequence, sequences)):
        raise ValueError(_SHAPE_ERROR)
    lengths = np.fromiter(map(len, sequences), np.int64)
    check_length(int(lengths.sum()))
    table = _ValueTable()
    try:
        state_ids = np.concatenate([np.empty(0, np.int16), *_encode_sequences(sequences, table)])
    except TypeError:
        raise ValueError(_SHAPE_ERROR) from None
    values = np.asarray(list(table))
    try:
        distinct_values, ranks = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("states must all be numbers or all be strings") from None
    state_ids = np.append(ranks, MISSING).astype(np.int16)[state_ids]
    if is_nested:
        state_ids = np.insert(state_ids, np.cumsum(lengths), MISSING)
    return split_at_missing(state_ids, list(map(str, distinct_values)), "states")


def _encode_sequences(sequences: Sequence[Any], table: _ValueTable) -> Iterator[StateIds]:
    arrays = list(map(_get_plain_array, sequences))
    dtypes = {None if values is None else values.dtype.kind for values in arrays}
    if None in dtypes or len(dtypes) > 1:
        values = chain.from_iterable(map(_iterate_values, sequences))
        while chunk := list(islice(values, _CHUNK_LENGTH)):
            yield np.fromiter(map(table.__getitem__, chunk), np.int16, len(chunk))
        return
    joined = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    for start in range(0, len(joined), _CHUNK_LENGTH):
        yield _encode_array(joined[start : start + _CHUNK_LENGTH], table)


def _encode_array(values: np.ndarray, table: _ValueTable) -> StateIds:
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < _CHUNK_LENGTH:
        indices = values.astype(np.intp)
        counts = np.bincount(indices)
        state_ids = np.zeros(len(counts), np.int16)
        state_ids[counts > 0] = [table[value] for value in np.flatnonzero(counts).tolist()]
        return state_ids[indices]
    distinct_values = np.unique(values)
    state_ids = np.array([table[value] for value in distinct_values], np.int16)
    return state_ids[np.searchsorted(distinct_values, values)]


def _get_plain_array(sequence: Any) -> Any:
    """Return `sequence` as an array, if it is one and holds numbers or strings. Otherwise None."""
    dtype = getattr(sequence, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biufUS" or np.ma.isMA(sequence):
        return None
    if sequence.ndim != 1:
        raise ValueError(_SHAPE_ERROR)
    return np.asarray(sequence)


def _iterate_values(sequence: Any) -> Iterable[Any]:
    return sequence.tolist() if hasattr(sequence, "tolist") else sequence


def _is_sequence(value: Any) -> bool:
    is_scalar = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return not is_scalar and (isinstance(value, Sequence) or hasattr(value, "__array__"))


def _is_missing(value: Any) -> bool:
    # The comparison is False for a state, True for NaN and NaT, and NA for pandas' NA.
    is_unequal = value != value
    return value is None or not isinstance(is_unequal, bool | np.bool_) or bool(is_unequal)
