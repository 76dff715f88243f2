"""Copies of an engine's state: in full, or copy-on-write for short passes over large tables."""

import ctypes
import mmap
import os
import struct
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, get_args

import numpy as np

from jmcode.codecs.markov.engine import Engine, compute_memory
from jmcode.codecs.markov.model import MAX_SYMBOLS
from jmcode.kernels.markov.layout import ENTRY_WORDS, ROW_WORDS
from jmcode.runtime.buffers import CACHE_LINE

# An engine has fewer arrays than this, each of which is aligned to a cache line.
_MAX_ARRAY_COUNT = 32


def export_state(engine: Engine) -> list[memoryview]:
    """Return views of the bytes that `import_state` needs, without unused capacity."""
    row_count = engine.cursor.row_count
    tables = list(_iterate_arrays(engine.tables))
    if not engine.has_dense_table:
        rows, entries = tables
        tables = [rows[: row_count * ROW_WORDS], entries[: engine.cursor.entry_count * ENTRY_WORDS]]
    arrays = [memoryview(bytes(engine.cursor)), engine.machine.contexts[:row_count], *tables]
    return [array.cast("B") for array in arrays]


def import_state(engine: Engine, state: Sequence[Any]) -> None:
    """Load the result of `export_state` into a new `engine` for the same model."""
    cursor, *sources = state
    ctypes.memmove(ctypes.byref(engine.cursor), bytes(cursor), ctypes.sizeof(engine.cursor))
    targets = [engine.machine.contexts, *_iterate_arrays(engine.tables)]
    for source, target in zip(sources, targets, strict=True):
        target.cast("B")[: len(source)] = source
    rows = np.arange(engine.cursor.row_count)
    np.asarray(engine.machine.row_numbers)[np.asarray(engine.machine.contexts)[rows]] = rows


class Snapshot:
    """The state of `engine` in an anonymous file, with a capacity of `max_pairs`."""

    def __init__(self, engine: Engine, max_pairs: int) -> None:
        self._model, self._max_pairs = engine.model, max_pairs
        self._cursor = type(engine.cursor).from_buffer_copy(engine.cursor)
        self._size = compute_memory(engine.model, MAX_SYMBOLS, max_pairs)
        self._size += _MAX_ARRAY_COUNT * CACHE_LINE
        self._descriptor = os.memfd_create("jmcode-mixture")
        weakref.finalize(self, os.close, self._descriptor)
        os.ftruncate(self._descriptor, self._size)
        import_state(self._map_engine(mmap.MAP_SHARED), export_state(engine))

    def fork_engine(self) -> Engine:
        """Return an independent engine, which copies only the pages that it writes."""
        engine = self._map_engine(mmap.MAP_PRIVATE)
        engine.cursor = type(self._cursor).from_buffer_copy(self._cursor)
        return engine

    def _map_engine(self, flags: int) -> Engine:
        remaining = memoryview(mmap.mmap(self._descriptor, self._size, flags))

        def allocate_array(span_type: Any, length: int, sparse: bool = False) -> Any:
            nonlocal remaining
            item_format = get_args(span_type)[1]
            size = length * struct.calcsize(item_format)
            array, remaining = remaining[:size], remaining[size + -size % CACHE_LINE :]
            return array.cast(item_format)

        return Engine(self._model, MAX_SYMBOLS, self._max_pairs, allocate_array)


def _iterate_arrays(tables: tuple[Any, ...]) -> Iterator[memoryview]:
    for field in tables:
        if isinstance(field, tuple):
            yield from _iterate_arrays(field)
        elif isinstance(field, memoryview):
            yield field
