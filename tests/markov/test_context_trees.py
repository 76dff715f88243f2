import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jmcode.codecs.markov import contexts, tree_syntax
from jmcode.codecs.markov.contexts import ContextSet
from jmcode.codecs.markov.tree_syntax import parse_tree

DOTTED = [*map(str, range(11)), *(f"{older}.11" for older in range(12))]


def format_leaves(tree):
    size = tree.alphabet_size
    return {
        tree_syntax.format_context(contexts.decode_node(node, size), size)
        for node in contexts.iterate_leaves(tree)
    }


@pytest.mark.parametrize(
    "context_strings", [["1", "10", "00"], ["1", "2", "00", "10", "20"], DOTTED]
)
def test_parsing_and_formatting_are_inverse(context_strings):
    assert format_leaves(parse_tree(context_strings)) == set(context_strings)


def test_a_full_tree_is_a_fixed_order():
    assert parse_tree(["00", " 01", "10", "11"]) == ContextSet(2, 2)
    assert parse_tree([str(symbol) for symbol in range(12)]) == ContextSet(12, 1)


@pytest.mark.parametrize(
    ("context_strings", "message"),
    [
        (["1", "10"], "not a complete suffix set; missing: 00$"),
        (["0", "1", "10", "00"], "suffix of another: 0$"),
        (["1", "1", "0"], "context 1 twice"),
        (["1", "00", "010", "110"], r"not closed.*missing: 01, 11 \(instead of 1\)"),
        (["A", "C"], "must be symbol numbers"),
        (["1", "0" * 25], "the largest that fits is 24"),
        (["0", "1.300"], "symbols run from 0 to 255"),
        ("1,10,00", "list of contexts"),
        ([], "at least one"),
    ],
)
def test_bad_trees_are_refused_with_the_cause(context_strings, message):
    with pytest.raises(ValueError, match=message):
        parse_tree(context_strings)


@given(st.integers(2, 3), st.lists(st.integers(0, 1000), max_size=10))
def test_exactly_the_state_machines_are_accepted_and_closure_makes_one(size, choices):
    alphabet, leaves = "012"[:size], list("012"[:size])
    for choice in choices:
        split = leaves.pop(choice % len(leaves))
        leaves += [older + split for older in alphabet]

    def is_machine(ends):
        steps = itertools.product(ends, alphabet)
        return all((context + symbol).endswith(tuple(ends)) for context, symbol in steps)

    if is_machine(leaves):
        assert format_leaves(parse_tree(leaves)) == set(leaves)
    else:
        with pytest.raises(ValueError, match="not closed"):
            parse_tree(leaves)
    suffixes = {leaf[start:] for leaf in leaves for start in range(1, len(leaf) + 1)}
    splits = [contexts.encode_node(tuple(map(int, suffix)), size) for suffix in suffixes]
    assert is_machine(format_leaves(contexts.make_tree(size, contexts.close_splits(size, splits))))


@given(st.lists(st.text("012.9x", max_size=5), max_size=6))
def test_any_strings_parse_or_raise_value_error(context_strings):
    try:
        tree = parse_tree(context_strings)
    except ValueError:
        return
    assert tree.state_count == len(context_strings)
