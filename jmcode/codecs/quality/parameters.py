"""The model parameters in the header of a quality body."""

from math import prod
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error
from jmcode.kernels.quality.layout import MAX_CONTEXT_COUNT, MAX_DEPTH, RADIX, TERM_COUNT, Feature

# A feature, and the number of equal bins that it is quantized to.
Term = tuple[int, int]
Context = tuple[Term, ...]


class Symbol(NamedTuple):
    score: int
    level: int
    bias: int  # 4 * log2 of the initial frequency.


class Training(NamedTuple):
    """docs/format-fastq.md gives each field's meaning and scale."""

    learning_rate: int
    rate_delay: int
    warmup_bits: int
    min_update_fraction: int


class Parameters(NamedTuple):
    training: Training
    # The symbols below each child of the root.
    groups: tuple[tuple[Symbol, ...], ...]
    contexts: tuple[Context, ...]


_MIN_TRAINING, _MAX_TRAINING = Training(1, 1, 0, 0), Training(255, 255, 30, 255)
MAX_ALPHABET_SIZE = 96
# Each node of a group but the last has RADIX - 1 leaves and a link to the next.
MAX_GROUP_SIZE = (MAX_DEPTH - 1) * (RADIX - 1) + 1


def count_bins(context: Context) -> int:
    return prod(bin_count for _, bin_count in context)


def serialize_parameters(parameters: Parameters) -> bytes:
    header = bytearray([*parameters.training, len(parameters.groups)])
    for group in parameters.groups:
        header += bytes([len(group)]) + b"".join(map(bytes, group))
    header.append(len(parameters.contexts))
    for context in parameters.contexts:
        header += b"".join(bytes([feature, bin_count - 1]) for feature, bin_count in context)
    return bytes(header)


def parse_parameters(reader: FieldReader) -> Parameters:
    training = Training(*map(reader.read_byte, Training._fields, _MIN_TRAINING, _MAX_TRAINING))
    groups = tuple(
        tuple(
            Symbol(*reader.read_bytes(3, "quality symbol"))
            for _ in range(reader.read_byte("quality group size", 1, MAX_GROUP_SIZE))
        )
        for _ in range(reader.read_byte("quality group count", 1, RADIX))
    )
    if (alphabet_size := sum(map(len, groups))) > MAX_ALPHABET_SIZE:
        raise make_damage_error(
            f"quality alphabet size {alphabet_size} exceeds {MAX_ALPHABET_SIZE}"
        )
    contexts = tuple(
        tuple(
            (reader.read_index("quality feature", len(Feature)), reader.read_byte("bin count") + 1)
            for _ in range(TERM_COUNT)
        )
        for _ in range(reader.read_byte("quality context count", 1, MAX_CONTEXT_COUNT))
    )
    return Parameters(training, groups, contexts)
