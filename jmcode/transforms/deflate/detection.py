"""Finds the deflate streams of a block, and the streams nested in their inflated bytes."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.kernels.deflate import layout
from jmcode.kernels.deflate.layout import ScanBuffers
from jmcode.transforms.deflate.scanner import (
    MAX_EXPANSION,
    Continuation,
    allocate_buffers,
    scan_buffer,
)

MAX_NESTING = 3
# A continuation's history and a stored block must fit.
MIN_INFLATED_LIMIT = 1 << 17
# No container is shorter.
_MIN_INPUT_SIZE = 12

# One for each level of nesting, outermost first.
Continuations = Sequence[Continuation | None]


class BlockScan(NamedTuple):
    levels: tuple[ScanBuffers, ...]  # Each level's input is the previous level's inflated bytes.
    block_size: int
    continuations: Continuations


def compute_max_inflation_memory(max_size: int) -> int:
    """Return the maximum total of `compute_memory` over the levels that `scan_block` returns."""
    return MAX_NESTING * allocate_buffers(max_size).compute_memory()


def get_inflated(level: ScanBuffers) -> memoryview:
    return level.inflated[: -layout.INFLATED_PADDING]


def scan_block(
    data: memoryview, max_size: int, continuations: Continuations = (), depth: int = MAX_NESTING
) -> BlockScan:
    """Scan the longest start of `data` in which each level inflates to at most `max_size` bytes."""
    continuation = continuations[0] if continuations else None
    if not depth or (len(data) < _MIN_INPUT_SIZE and not continuation):
        return BlockScan((), len(data), ())
    max_size = max(max_size, MIN_INFLATED_LIMIT)
    outer = scan_buffer(data, max_size, continuation)
    if not outer.buffers.segments:
        pending = (outer.continuation, *continuations[1:]) if outer.continuation else ()
        return BlockScan((), outer.scanned_size, pending)
    nested_continuations = list(continuations[1:])
    if continuation and nested_continuations and (nested := nested_continuations[0]):
        nested_continuations[0] = nested._replace(position=len(continuation.history))
    inner = scan_block(get_inflated(outer.buffers), max_size, nested_continuations, depth - 1)
    if inner.block_size < len(get_inflated(outer.buffers)):
        # Nested streams did not fit. End the block earlier, unless that multiplies the expansion.
        limit = max(inner.block_size, MIN_INFLATED_LIMIT)
        shorter = scan_buffer(data, limit, continuation)
        if shorter.buffers.segments and shorter.scanned_size * MAX_EXPANSION >= max_size:
            outer = shorter
            del inner
            inflated = get_inflated(outer.buffers)
            inner = scan_block(inflated, max_size, nested_continuations, depth - 1)
    is_inner_complete = inner.block_size == len(get_inflated(outer.buffers))
    return BlockScan(
        (outer.buffers, *inner.levels),
        outer.scanned_size,
        (outer.continuation, *(inner.continuations if is_inner_complete else ())),
    )
