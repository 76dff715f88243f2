"""The set of contexts that a model conditions on: a fixed order, or an FSMX tree.

Tree nodes are numbered as `kernels.markov.layout` says.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jmcode.kernels.markov.layout import MAX_DEPTH

MAX_ALPHABET_SIZE = 256
MAX_CONTEXTS = 1 << MAX_DEPTH
MAX_SPLITS = 1 << 18
BIT_ALPHABET = b"\0\1"


class ContextSet(NamedTuple):
    alphabet_size: int
    depth: int
    # A tree's internal nodes, in ascending order. A fixed order has none.
    splits: tuple[int, ...] = ()

    @property
    def state_count(self) -> int:
        if self.splits:
            return 1 + len(self.splits) * (self.alphabet_size - 1)
        return int(self.alphabet_size**self.depth)

    @property
    def cell_count(self) -> int:
        return self.state_count * self.alphabet_size

    def describe(self) -> str:
        if self.splits:
            return f"tree of {self.state_count} contexts, depth {self.depth}"
        return f"order {self.depth}"

    def make_internal_flags(self) -> bytearray:
        flags = bytearray(self.splits[-1] + 1 if self.splits else 0)
        for node in self.splits:
            flags[node] = 1
        return flags


def compute_max_order(alphabet_size: int) -> int:
    return max(order for order in range(MAX_DEPTH + 1) if alphabet_size**order <= MAX_CONTEXTS)


def make_fixed_order(alphabet_size: int, order: int) -> ContextSet:
    check_depth(alphabet_size, order, "order")
    return ContextSet(alphabet_size, order)


def check_depth(alphabet_size: int, depth: int, name: str) -> None:
    if depth < 0:
        raise ValueError(f"{name} must not be negative, but is {depth}")
    if depth > (max_order := compute_max_order(alphabet_size)):
        raise ValueError(
            f"{name} {depth} is too large for {alphabet_size} symbols; "
            f"the largest that fits is {max_order}"
        )


def make_tree(alphabet_size: int, splits: Iterable[int]) -> ContextSet:
    """Return the model with internal nodes `splits`: a fixed order if they fill every level."""
    nodes = tuple(sorted(splits))
    depth = len(decode_node(nodes[-1], alphabet_size)) + 1 if nodes else 0
    is_full = len(nodes) == _get_first_node(depth, alphabet_size)
    return ContextSet(alphabet_size, depth, () if is_full else nodes)


def encode_node(context: tuple[int, ...], alphabet_size: int) -> int:
    """Return the node of `context`, whose most recent symbol is last."""
    node = 0
    for symbol in reversed(context):
        node = node * alphabet_size + 1 + symbol
    return node


def encode_context(context: tuple[int, ...], alphabet_size: int) -> int:
    """Return the kernels' number for `context`, whose most recent symbol is last."""
    return sum(symbol * int(alphabet_size**age) for age, symbol in enumerate(reversed(context)))


def is_internal_context(contexts: ContextSet, context: tuple[int, ...]) -> bool:
    """Return whether `context` is too short to determine a state."""
    if not contexts.splits:
        return len(context) < contexts.depth
    node = encode_node(context, contexts.alphabet_size)
    index = bisect_left(contexts.splits, node)
    return contexts.splits[index : index + 1] == (node,)


def decode_node(node: int, alphabet_size: int) -> tuple[int, ...]:
    symbols = []
    while node:
        node, symbol = divmod(node - 1, alphabet_size)
        symbols.append(symbol)
    return tuple(symbols)


def iterate_leaves(contexts: ContextSet) -> Iterator[int]:
    size = contexts.alphabet_size
    if not contexts.splits:
        first = _get_first_node(contexts.depth, size)
        return iter(range(first, first + contexts.state_count))
    internal = set(contexts.splits)
    children = (node * size + 1 + symbol for node in contexts.splits for symbol in range(size))
    return (child for child in children if child not in internal)


def close_splits(alphabet_size: int, splits: Iterable[int]) -> set[int]:
    """Return the smallest superset of `splits` for which a state and a symbol fix the next state.

    That holds when an internal context stays internal without its most recent symbol.
    """
    closed = set(splits)
    depth = len(decode_node(max(closed, default=0), alphabet_size))
    for level in range(depth, 0, -1):
        first, width = _get_first_node(level, alphabet_size), alphabet_size ** (level - 1)
        end = first + width * alphabet_size
        closed |= {first - width + (node - first) % width for node in closed if first <= node < end}
    return closed


def list_described_splits(contexts: ContextSet) -> list[int]:
    """Return the internal nodes whose children could be internal too."""
    end = _get_first_node(contexts.depth - 1, contexts.alphabet_size)
    return [node for node in contexts.splits if node < end]


def _get_first_node(level: int, alphabet_size: int) -> int:
    return sum(alphabet_size**above for above in range(level))
