"""Computes the code lengths that zlib assigns to given symbol counts, ties included."""

from jmcode.kernels.common.interface import Int64s, UInt16s
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.deflate.layout import MAX_CODE_COUNT
from jmcode.kernels.deflate.symbols import create_length_counts

# A heap entry is `(weight << _HEIGHT_BITS | height) << _NODE_BITS | node`. Nodes do not break ties.
_NODE_BITS = 10
_HEIGHT_BITS = 9
_NODE_MASK = (1 << _NODE_BITS) - 1
_HEIGHT_MASK = (1 << _HEIGHT_BITS) - 1
_WEIGHT_SHIFT = _NODE_BITS + _HEIGHT_BITS

create_counts = define_local_span(Int64s, MAX_CODE_COUNT)
_create_node_array = define_local_span(UInt16s, 2 * MAX_CODE_COUNT)


@jit_function
def compute_code_lengths(counts: Int64s, max_length: int, lengths: UInt16s) -> int:
    """Write the length of each symbol, and return the highest symbol with a code, plus 1."""
    heap, parents, order = create_counts(), _create_node_array(), _create_node_array()
    size = symbol_count = 0
    for symbol in range(len(counts)):
        lengths[symbol] = 0
        if counts[symbol]:
            size, symbol_count = size + 1, symbol + 1
            heap[size] = counts[symbol] << _WEIGHT_SHIFT | symbol
    while size < 2:  # zlib never writes a code with fewer symbols.
        symbol = symbol_count if symbol_count <= 2 else 0
        size, symbol_count = size + 1, max(symbol_count, symbol + 1)
        heap[size] = 1 << _WEIGHT_SHIFT | symbol
    for index in range(size >> 1, 0, -1):
        _sift_down(heap, size, index, heap[index])
    merge_count = size - 1
    for merge in range(merge_count):
        first = heap[1]
        size -= 1
        _sift_down(heap, size, 1, heap[size + 1])
        second, node = heap[1], len(counts) + merge
        order[2 * merge], order[2 * merge + 1] = first & _NODE_MASK, second & _NODE_MASK
        parents[first & _NODE_MASK] = parents[second & _NODE_MASK] = node
        weight = (first >> _WEIGHT_SHIFT) + (second >> _WEIGHT_SHIFT)
        height = 1 + max(first >> _NODE_BITS & _HEIGHT_MASK, second >> _NODE_BITS & _HEIGHT_MASK)
        _sift_down(heap, size, 1, weight << _WEIGHT_SHIFT | height << _NODE_BITS | node)
    _assign_lengths(order[: 2 * merge_count], parents, max_length, lengths[: len(counts)])
    return symbol_count


@jit_function
def _sift_down(heap: Int64s, size: int, index: int, entry: int) -> None:
    while 2 * index <= size:
        child = 2 * index
        child += (child < size) & (heap[child + 1] >> _NODE_BITS <= heap[child] >> _NODE_BITS)
        if entry >> _NODE_BITS <= heap[child] >> _NODE_BITS:
            break
        heap[index] = heap[child]
        index = child
    heap[index] = entry


@jit_inline
def _assign_lengths(order: UInt16s, parents: UInt16s, max_length: int, lengths: UInt16s) -> None:
    """Set `lengths` to the leaves' depths. `order` lists the nodes below the root, rarest first."""
    depths, length_counts = _create_node_array(), create_length_counts()
    overflow = 0
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        depth = depths[parents[node]] + 1
        overflow += depth > max_length
        depths[node] = depth = min(depth, max_length)
        if node < len(lengths):
            lengths[node] = depth
            length_counts[depth] += 1
    if not overflow:
        return
    # Each step makes a leaf that was too deep the sibling of the deepest leaf above the limit.
    for _ in range(overflow + 1 >> 1):
        length = max_length - 1
        while length > 1 and not length_counts[length]:
            length -= 1
        length_counts[length] -= 1
        length_counts[length + 1] += 2
        length_counts[max_length] -= 1
    length = max_length
    for index in range(len(order)):
        if order[index] < len(lengths):
            while length > 1 and not length_counts[length]:
                length -= 1
            length_counts[length] -= 1
            lengths[order[index]] = length
