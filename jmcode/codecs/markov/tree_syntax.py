"""Parses and formats contexts, which are written with the most recent symbol last.

Up to ten symbols, each is one digit: `10` is a 1 and then a 0. Larger alphabets put dots between
numbers: `12.0`.
"""

from collections.abc import Collection, Iterable, Sequence

from jmcode.codecs.markov import contexts
from jmcode.codecs.markov.contexts import MAX_ALPHABET_SIZE, MAX_SPLITS, ContextSet

_DIGIT_COUNT = 10
_MAX_NAMED_CONTEXTS = 8


def parse_tree(context_strings: Sequence[str], alphabet_size: int | None = None) -> ContextSet:
    """Parse and check an FSMX tree. `alphabet_size` defaults to the largest symbol plus one."""
    if isinstance(context_strings, str) or not all(
        isinstance(word, str) for word in context_strings
    ):
        raise ValueError('a tree is a list of contexts, such as ["1", "10", "00"]')
    words = [word.strip() for word in context_strings]
    if not words:
        raise ValueError("a tree needs at least one context")
    is_dotted = _is_dotted(words, alphabet_size)
    parsed = [_parse_context(word, is_dotted) for word in words]
    largest = max(max(context, default=0) for context in parsed)
    size = alphabet_size or min(max(largest + 1, 2), MAX_ALPHABET_SIZE)
    if largest >= size:
        raise ValueError(f"the tree has symbol {largest}, but symbols run from 0 to {size - 1}")
    contexts.check_depth(size, max(map(len, parsed)), "tree depth")
    splits = _find_splits(parsed, size)
    _check_closed(splits, size)
    return contexts.make_tree(size, splits)


def format_context(context: tuple[int, ...], alphabet_size: int) -> str:
    return ("." if alphabet_size > _DIGIT_COUNT else "").join(map(str, context))


def _is_dotted(words: list[str], alphabet_size: int | None) -> bool:
    # Order 1 on a large alphabet has no dots.
    is_order_one = set(words) == set(map(str, range(len(words))))
    return is_order_one or (alphabet_size or 0) > _DIGIT_COUNT or any("." in word for word in words)


def _parse_context(word: str, is_dotted: bool) -> tuple[int, ...]:
    parts = word.split(".") if is_dotted and word else list(word)
    if not all(part.isascii() and part.isdigit() and len(part) <= 3 for part in parts):
        raise ValueError(
            f"context {word[:40]!r} must be symbol numbers: digits as in 10, "
            "or for more than ten symbols, numbers between dots as in 12.0"
        )
    return tuple(map(int, parts))


def _find_splits(parsed: list[tuple[int, ...]], size: int) -> set[int]:
    """Return the internal nodes, after checking that `parsed` is a complete suffix set."""
    leaves: set[int] = set()
    splits: set[int] = set()
    for context in parsed:
        if (node := contexts.encode_node(context, size)) in leaves:
            raise ValueError(f"the tree has context {_format_nodes([node], size)} twice")
        leaves.add(node)
        while node and (node := (node - 1) // size) not in splits:
            splits.add(node)
    if len(splits) > MAX_SPLITS:
        raise ValueError(f"a tree may have at most {MAX_SPLITS} internal nodes")
    if overlapping := leaves & splits:
        raise ValueError(
            f"no context may be a suffix of another: {_format_nodes(overlapping, size)}"
        )
    if missing := _list_children(splits, size) - splits - leaves:
        raise ValueError(
            f"the tree is not a complete suffix set; missing: {_format_nodes(missing, size)}"
        )
    return splits


def _check_closed(splits: set[int], size: int) -> None:
    closed = contexts.close_splits(size, splits)
    if added := closed - splits:
        too_short = added & _list_children(splits, size)
        missing = _list_children(added, size) - closed
        raise ValueError(
            "the tree is not closed under state transitions; "
            f"missing: {_format_nodes(missing, size)} (instead of {_format_nodes(too_short, size)})"
        )


def _list_children(nodes: Iterable[int], size: int) -> set[int]:
    return {node * size + 1 + symbol for node in nodes for symbol in range(size)}


def _format_nodes(nodes: Collection[int], size: int) -> str:
    shown = sorted(nodes)[:_MAX_NAMED_CONTEXTS]
    names = ", ".join(
        format_context(contexts.decode_node(node, size), size) or "''" for node in shown
    )
    return names if len(shown) == len(nodes) else f"{names} and {len(nodes) - len(shown)} more"
