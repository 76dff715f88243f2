"""The model parameters of one part of a mix body, and their serialization."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.codecs.mix.format_tables import CONTEXTS, COUNTERS, ENGINES
from jmcode.codecs.mix.tree import Tree, read_tree, serialize_tree
from jmcode.errors import make_damage_error
from jmcode.kernels.mix.structures import Layout

MIN_SLOT_BITS = 10
MAX_SLOT_BITS = 24
MAX_STRIDE = 1 << 16
MAX_PIXEL_BYTES = 4
# Limits the tables that a short forged block can request.
_MAX_SLOTS_PER_BYTE_BITS = 6


class Parameters(NamedTuple):
    """`engine`, `counter` and `contexts` are indices into `format_tables`."""

    engine: int
    counter: int
    has_x86_filter: bool
    slot_bits: int
    contexts: bytes
    layout: Layout
    tree: Tree


def compute_max_slot_bits(size: int) -> int:
    return max(MIN_SLOT_BITS, min(MAX_SLOT_BITS, size.bit_length() + _MAX_SLOTS_PER_BYTE_BITS))


def serialize_parameters(parameters: Parameters) -> bytes:
    engine, counter, has_x86_filter, slot_bits, contexts, layout, tree = parameters
    return b"".join(
        (
            bytes([engine, counter, has_x86_filter, slot_bits]),
            contexts,
            encode_varint(layout.stride),
            bytes([layout.pixel_bytes if layout.stride else layout.delimiter]),
            serialize_tree(tree),
        )
    )


def read_parameters(reader: FieldReader, size: int) -> Parameters:
    """Read and check the parameters for a part of `size` bytes."""
    engine = reader.read_index("mix engine", len(ENGINES))
    counter = reader.read_index("counter", len(COUNTERS))
    has_x86_filter = bool(reader.read_index("filter", 2))
    slot_bits = reader.read_byte("table size", MIN_SLOT_BITS, compute_max_slot_bits(size))
    count = ENGINES[engine].context_count + ENGINES[engine].selector_count
    contexts = bytes(reader.read_index("context", len(CONTEXTS)) for _ in range(count))
    if stride := reader.read_varint("stride", 0, MAX_STRIDE):
        layout = make_record_layout(stride, reader.read_byte("pixel size", 1, MAX_PIXEL_BYTES))
    else:
        layout = make_line_layout(reader.read_byte("delimiter"))
    tree = read_tree(reader)
    return Parameters(engine, counter, has_x86_filter, slot_bits, contexts, layout, tree)


def read_plain_parameters(reader: FieldReader, size: int) -> Parameters:
    """Like `read_parameters`, where the format allows no filter."""
    parameters = read_parameters(reader, size)
    if parameters.has_x86_filter:
        raise make_damage_error("mix filter is 1, expected 0 in a block that has a history")
    return parameters


def make_record_layout(stride: int, pixel_bytes: int) -> Layout:
    return Layout(stride, delimiter=-1, pixel_bytes=pixel_bytes)


def make_line_layout(delimiter: int) -> Layout:
    return Layout(0, delimiter, pixel_bytes=1)
