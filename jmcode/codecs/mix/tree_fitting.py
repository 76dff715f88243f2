"""Fits the byte tree to a histogram."""

from collections import Counter
from itertools import accumulate

from jmcode.codecs.mix.tree import MAX_COMMON_COUNT, Tree
from jmcode.kernels.mix.structures import LEAF_COUNT


def fit_tree(histogram: Counter[int], min_saving: float) -> Tree:
    """Return the tree with the fewest steps, if it saves over `min_saving` steps per byte."""
    ranked = sorted(range(256), key=lambda byte: -histogram[byte])
    cumulative = [0, *accumulate(histogram[byte] for byte in ranked)]

    def count_saved_steps(common_count: int) -> int:
        rare_total = cumulative[256] - cumulative[256 - LEAF_COUNT * common_count]
        return cumulative[common_count] - rare_total

    common_count = max(range(MAX_COMMON_COUNT + 1), key=count_saved_steps)
    if count_saved_steps(common_count) <= min_saving * cumulative[256]:
        return Tree()
    common, rare = ranked[:common_count], ranked[256 - LEAF_COUNT * common_count :]
    return Tree(bytes(sorted(common)), bytes(sorted(rare)))
