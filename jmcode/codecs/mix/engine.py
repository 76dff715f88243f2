"""Allocates the tables for a set of model parameters, and runs the symbol loop."""

from array import array
from functools import cache
from itertools import accumulate
from struct import calcsize
from typing import Any

from jmcode.codecs.mix import tree
from jmcode.codecs.mix.format_tables import (
    CONTEXTS,
    COUNTERS,
    ENGINES,
    X86_OPCODE_FORMATS,
    Counter,
    resolve_context,
)
from jmcode.codecs.mix.parameters import Parameters
from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.mix import structures
from jmcode.kernels.mix.structures import LEAF_COUNT, ORDER3_FEATURES, Model, Tables
from jmcode.runtime.buffers import CACHE_LINE, allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

_CODE_BLOCK = Kernel(
    "mix.symbol_loop.code_block",
    [
        (decoding, row.context_count, row.selector_count, row.is_extended)
        for row in ENGINES
        for decoding in (False, True)
    ],
)
_UNDO_WRITES = Kernel("mix.journal.undo_writes")
# The item formats of `Tables`.
_TABLE_FORMATS = "BhhhIIIIIIIhqqq"
_NO_JOURNAL = memoryview(b"").cast("q")
# Bytes from 128 up count as letters, as they mostly are in UTF-8.
_CLASS_MEMBERS = {"a": (*range(97, 123), *range(128, 256)), "A": range(65, 91), "0": range(48, 58)}
_BYTE_CLASSES = bytes.maketrans(
    b"".join(map(bytes, _CLASS_MEMBERS.values())),
    b"".join(name.encode() * len(members) for name, members in _CLASS_MEMBERS.items()),
)


class MixModel:
    """The adaptive state for one sequence of bytes, which may be coded in several calls.

    Each method takes all bytes so far as `data`, and continues after those of the previous call.
    """

    def __init__(self, parameters: Parameters) -> None:
        engine, sizes = ENGINES[parameters.engine], _compute_table_sizes(parameters)
        self.memory = allocate_zeros(Bytes, sum(sizes))
        self._variant = engine.context_count, engine.selector_count, engine.is_extended
        self._model = _build_model(parameters)
        self._small_tables_size = sum(sizes[-structures.SMALL_TABLE_COUNT :])
        tables: list[Any] = [
            self.memory[start : start + size].cast(item_format)  # type: ignore[call-overload]
            for start, size, item_format in zip(
                accumulate(sizes, initial=0), sizes, _TABLE_FORMATS, strict=False
            )
        ]
        self._tables = Tables(*tables)

    def code_bytes(self, decoding: bool, data: Any, code: Any, journal: Any = _NO_JOURNAL) -> int:
        """Fill `data` from `code`, or fill `code` from `data` and return its length or OVERFLOW.

        After OVERFLOW, only `undo_writes` makes the model usable again.
        """
        return self._call_kernel(decoding, data, code, True, journal)

    def train_bytes(self, data: Any, code: Any = b"") -> int:
        """Like encoding with `code_bytes`, but update the model with all of `data` in any case."""
        return self._call_kernel(False, data, code, False, _NO_JOURNAL)

    def create_journal(self) -> memoryview:
        """Return an empty journal: a bit for each cache line of `memory`, in 64-bit words."""
        return allocate_zeros(Int64s, 1 << (len(self.memory) // (64 * CACHE_LINE)).bit_length())

    def undo_writes(self, journal: memoryview, snapshot: memoryview) -> None:
        """Restore `memory` to `snapshot`, given the journal of all calls since, and clear that."""
        _UNDO_WRITES(journal, self.memory, snapshot)
        self.memory[-self._small_tables_size :] = snapshot[-self._small_tables_size :]

    def _call_kernel(self, decoding: bool, data: Any, code: Any, *options: Any) -> int:
        state = self._model, self._tables
        return _CODE_BLOCK(decoding, *self._variant, data, code, *state, *options, get_progress())


def run_engine(decoding: bool, parameters: Parameters, data: Any, code: Any) -> int:
    """Call `MixModel.code_bytes` on a new model."""
    return MixModel(parameters).code_bytes(decoding, data, code)


def compute_table_memory(parameters: Parameters) -> int:
    return sum(_compute_table_sizes(parameters))


def _compute_table_sizes(parameters: Parameters) -> list[int]:
    """Return the size in bytes of each table, which is a multiple of the cache line size."""
    lengths = _compute_table_lengths(parameters)
    return [length * calcsize(code) for length, code in zip(lengths, _TABLE_FORMATS, strict=True)]


def _compute_table_lengths(parameters: Parameters) -> tuple[int, ...]:
    """Return the lengths in the order of `Tables`. They scale with `parameters.slot_bits`."""
    engine, bits = ENGINES[parameters.engine], parameters.slot_bits
    input_count = engine.context_count + 1 + engine.is_extended
    position_count = 1 << min(bits, engine.position_bits)
    return (
        structures.SLOT_BYTES << bits,
        input_count * structures.CONFIDENCE_LEVELS * structures.FILL_LEVELS * LEAF_COUNT,
        input_count * LEAF_COUNT << min(bits - 5, engine.selected_bits),
        LEAF_COUNT << min(bits - 2, 16),
        position_count,
        position_count if engine.tuning.long_hash_length else 16,
        1 << min(bits, engine.hit_counter_bits),
        1 << min(bits - 2, 16),
        1 << min(bits - 2, 18) if _compute_feature_mask(parameters) & ORDER3_FEATURES else 16,
        1 << min(bits - 2, engine.hit_counter_bits) if engine.is_extended else 16,
        structures.HIT_MAP_LENGTH if engine.is_extended else 16,
        (structures.NODE_COUNT + 1) * LEAF_COUNT,  # One spare row completes a cache line.
        structures.MATCH_CLASS_COUNT,
        structures.MAX_FIELDS,
        structures.SAVED_RECORD_COUNT * structures.RECORD_WORDS,
    )


def _compute_feature_mask(parameters: Parameters) -> int:
    mask = 0
    for index in parameters.contexts:
        _, first, second = resolve_context(CONTEXTS[index])
        mask |= 1 << first | 1 << second
    return mask


def _build_model(parameters: Parameters) -> Model:
    contexts = [resolve_context(CONTEXTS[index]) for index in parameters.contexts]
    routes, branches = tree.build_tables(parameters.tree)
    return Model(
        ENGINES[parameters.engine].tuning,
        parameters.layout,
        _compute_feature_mask(parameters),
        memoryview(array("Q", [field for context in contexts for field in context])),
        memoryview(routes),
        memoryview(branches),
        memoryview(_build_count_steps(COUNTERS[parameters.counter])),
        memoryview(_BYTE_CLASSES),
        memoryview(X86_OPCODE_FORMATS),
    )


@cache
def _build_count_steps(counter: Counter) -> bytes:
    """Round the counter's sixteenths once for each dither, in an order that spreads them evenly."""
    offsets = (dither * 7 % structures.DITHER_COUNT for dither in range(structures.DITHER_COUNT))
    return bytes(
        (size + offset) >> 4
        for offset in offsets
        for size in counter.increments + counter.decrements
    )
