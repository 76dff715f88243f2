"""Learns an FSMX tree: prunes by code length, then closes the result into a state machine.

Pruning ignores the cost of closure: a deep split with a small gain in a rare context can force many
splits in common ones. If closure adds many, trees pruned with a penalty per split are tried too.
"""

import math

from jmcode.codecs.markov import contexts
from jmcode.codecs.markov.contexts import MAX_SPLITS, ContextSet
from jmcode.codecs.markov.counts import CodeLengths, ContextCounts
from jmcode.kernels.markov.layout import LANES

# In nats, one for each lane.
_PENALTIES = (0, 0.5, 1, 2, 4, 8, 16, 32)
# Larger penalties are skipped once closure multiplies the splits by at most this factor.
_MAX_CLOSURE_GROWTH = 1.1


def learn_tree(
    context_counts: ContextCounts, alpha: float, describes_last_level: bool = False
) -> ContextSet:
    """Return the best closed tree found under Dirichlet(`alpha`). It may be a fixed order."""
    size, alphas = len(context_counts.sequence.alphabet), (alpha,) * LANES
    prunings = context_counts.compute_lengths(alphas, None, _PENALTIES, describes_last_level)
    trees: list[ContextSet] = []
    for lane in range(LANES):
        pruned = _get_kept_splits(prunings, lane, size)
        closed = contexts.close_splits(size, pruned)
        if len(closed) <= MAX_SPLITS and (tree := contexts.make_tree(size, closed)) not in trees:
            trees.append(tree)
        if len(closed) <= _MAX_CLOSURE_GROWTH * len(pruned):
            break
    if len(trees) == 1:
        return trees[0]

    def compute_cost(tree: ContextSet) -> float:
        nats = context_counts.compute_lengths(alphas, tree).get_lengths(tree)[0]
        return nats + compute_description_length(tree, describes_last_level)

    return min(trees, key=compute_cost, default=ContextSet(size, 0))


def compute_description_length(tree: ContextSet, describes_last_level: bool) -> float:
    """Return the nats of a bit for each node of `tree`.

    A header, which states the depth, omits the root, the last level and the whole of a fixed order.
    """
    size = tree.alphabet_size
    if not describes_last_level:
        return len(contexts.list_described_splits(tree)) * size * math.log(2)
    return (1 + (tree.state_count - 1) // max(size - 1, 1) * size) * math.log(2)


def _get_kept_splits(prunings: CodeLengths, lane: int, size: int) -> set[int]:
    kept: set[int] = set()
    for entry in reversed(prunings.splits):  # Parents come first.
        node = entry >> LANES
        if entry >> lane & 1 and (node == 0 or (node - 1) // size in kept):
            kept.add(node)
    return kept
