"""Runs the corrections kernel in either direction."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jmcode.kernels.common.interface import Int64s, UInt16s, UInt32s
from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import MatchTables, Parameters, ScanBuffers
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

_CODE_SEGMENTS = Kernel("deflate.segments.code_segments")
# The match tables and the context entries.
TABLE_MEMORY = 2 << 20


class Segment(NamedTuple):
    """A row of the segment table. `layout` describes the columns."""

    gap_size: int
    header_size: int
    container: int
    parameter_index: int
    history_size: int
    inflated_size: int
    start_bit: int
    prefix_size: int
    first_chunk_size: int
    separator_count: int
    end_padding: int
    compressed_size: int
    inflated_start: int
    token_start: int
    input_start: int
    input_end: int
    level_hint: int


def iterate_segments(table: memoryview) -> Iterator[Segment]:
    return map(Segment._make, struct.iter_unpack(f"{layout.COLUMN_COUNT}q", table))


def allocate_match_tables() -> MatchTables:
    level_count = len(layout.GRAM_SIZES)
    return MatchTables(
        allocate_zeros(UInt32s, level_count << layout.GRAM_HASH_BITS),
        allocate_zeros(UInt16s, level_count * layout.RING_SIZE),
        allocate_zeros(UInt32s, 2 << layout.MAX_HASH_BITS),
        allocate_zeros(UInt16s, layout.RING_SIZE),
    )


def code_segments(
    decoding: bool,
    buffers: ScanBuffers,
    parameter_sets: Sequence[Parameters],
    code: memoryview,
    output: memoryview,
    assumes_hits: bool = False,
) -> int:
    values = [value for parameters in parameter_sets for value in parameters]
    parameter_table = memoryview(struct.pack(f"{len(values)}q", *values)).cast("q")
    entries = allocate_zeros(Int64s, layout.CONTEXT_COUNT)
    tables = allocate_match_tables()
    arguments = *buffers, parameter_table, tables, entries, code, output, get_progress()
    return _CODE_SEGMENTS(decoding, assumes_hits, *arguments)
