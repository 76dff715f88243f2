"""The 16-way tree that turns a byte into steps. Common bytes take one step, rare ones three."""

from array import array
from functools import lru_cache
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.mix.structures import LEAF_COUNT, NO_LEAF, NODE_BASE, NODE_COUNT

MAX_COMMON_COUNT = LEAF_COUNT - 1
_BITMAP_BYTES = 32


class Tree(NamedTuple):
    """Both lists are sorted, and there are 16 rare bytes for each common one.

    With neither, the steps are a byte's two nibbles.
    """

    common: bytes = b""
    rare: bytes = b""


def serialize_tree(tree: Tree) -> bytes:
    bitmap = sum(1 << byte for byte in tree.rare).to_bytes(_BITMAP_BYTES, "little")
    return bytes([len(tree.common)]) + tree.common + (bitmap if tree.common else b"")


def read_tree(reader: FieldReader) -> Tree:
    common = reader.read_bytes(
        reader.read_byte("number of common bytes", 0, MAX_COMMON_COUNT), "common bytes"
    )
    bitmap = int.from_bytes(
        reader.read_bytes(_BITMAP_BYTES if common else 0, "rare bytes"), "little"
    )
    rare = bytes(byte for byte in range(bitmap.bit_length()) if bitmap >> byte & 1)
    if len(rare) != LEAF_COUNT * len(common) or len({*common, *rare}) != len(common) + len(rare):
        raise make_damage_error(
            f"byte tree has {len(common)} common and {len(rare)} rare bytes, "
            f"expected {LEAF_COUNT} rare bytes per common byte and no duplicates"
        )
    return Tree(bytes(common), rare)


@lru_cache(maxsize=4)
def build_tables(tree: Tree) -> tuple[bytes, "array[int]"]:
    """Return `Model.routes` and `Model.branches`. Nodes are numbered in breadth-first order."""
    middle_nodes = LEAF_COUNT - len(tree.common)
    links = range(NODE_BASE + 1, NODE_BASE + NODE_COUNT)
    middle = sorted(set(range(256)) - {*tree.common, *tree.rare})
    branches = [*tree.common, *links[:middle_nodes], *middle, *links[middle_nodes:], *tree.rare]
    routes = bytearray([NO_LEAF]) * (NODE_COUNT * 256)
    branch_indices = {branch: index for index, branch in enumerate(branches)}
    for byte in range(256):
        branch = byte
        while branch != NODE_BASE:
            node, leaf = divmod(branch_indices[branch], LEAF_COUNT)
            routes[node << 8 | byte] = leaf
            branch = NODE_BASE + node
    return bytes(routes), array("h", branches)
