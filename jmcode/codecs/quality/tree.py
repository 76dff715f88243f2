"""Builds the kernel's tables for the tree of quality scores."""

from array import array
from collections.abc import Sequence

from jmcode.codecs.quality.parameters import Symbol
from jmcode.kernels.quality.layout import DIGIT_BITS, END_NODE, LOGIT_OF_ONE, LOGIT_SCALE, RADIX

Group = Sequence[Symbol]

# Biases are relative to this value, so that logits start in the middle of their range.
_BIAS_OFFSET = 96
_UNUSED_BIAS = -32


class Tree:
    """The tables `paths`, `children` and `biases` of `Model`. Leaves are in alphabet order."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.paths, self.children, self.biases = array("I", bytes(1024)), array("I"), array("f")
        self.alphabet_size = 0
        self._append_node()  # END_NODE
        self._set_child(END_NODE, 0, END_NODE, _BIAS_OFFSET)
        self._add_subtree(groups, path=0, depth=0)

    def _append_node(self) -> int:
        node = len(self.children) // RADIX
        self.children.extend([END_NODE] * RADIX)
        self.biases.extend([_scale_bias(_UNUSED_BIAS)] * RADIX)
        return node

    def _set_child(self, node: int, digit: int, entry: int, bias: int) -> None:
        self.children[node * RADIX + digit] = entry
        self.biases[node * RADIX + digit] = _scale_bias(bias)

    def _add_subtree(self, groups: Sequence[Group], path: int, depth: int) -> int:
        node = self._append_node()
        for digit, group in enumerate(groups):
            child_path = path | digit << DIGIT_BITS * depth
            if len(group) == 1:
                score, level, _ = group[0]
                entry = END_NODE | score << 8 | self.alphabet_size << 16 | level << 24
                self.paths[score] = child_path
                self.alphabet_size += 1
            else:
                subgroups = [group[index : index + 1] for index in range(RADIX - 1)]
                subgroups.append(group[RADIX - 1 :])
                entry = self._add_subtree(list(filter(None, subgroups)), child_path, depth + 1)
            self._set_child(node, digit, entry, _sum_biases(group))
        return node


def _sum_biases(group: Group) -> int:
    """Return about the bias of the total frequency of `group`, in integer arithmetic."""
    total = sum((4 + symbol.bias % 4) << symbol.bias // 4 for symbol in group)
    exponent = total.bit_length() - 3
    return 4 * exponent + (total >> exponent) - 4


def _scale_bias(bias: int) -> int:
    return LOGIT_OF_ONE + (bias - _BIAS_OFFSET) * LOGIT_SCALE // 4
