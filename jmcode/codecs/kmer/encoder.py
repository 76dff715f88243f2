"""Encoder for k-mer bodies. It imports its engine on first use, to keep start-up short."""

from functools import partial

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Preset, Settings
from jmcode.block.statistics import Statistics

_NANOSECONDS_PER_TABLE = 5
_LEARNING_RATE = 96
# The fields of `decoder.Table`: order, slot_bits and both_strands.
_TableFields = tuple[int, int, int]
_TABLES: dict[Preset, list[_TableFields]] = {
    "fastest": [(7, 14, 0)],
    "fast": [(5, 10, 0), (11, 22, 0)],
    "default": [(5, 10, 0), (11, 22, 1)],
    "best": [(5, 10, 0), (11, 22, 1)],
}
_RANS_MEMORY_PER_BASE, _MAX_RANS_MEMORY = 12, 6 << 20


def compute_encoder_memory(input_size: int, settings: Settings) -> int:
    tables = select_tables(settings.preset, input_size)
    rans_memory = min(_RANS_MEMORY_PER_BASE * input_size, _MAX_RANS_MEMORY)
    return input_size + sum(4 << slot_bits for _, slot_bits, _ in tables) + rans_memory


def plan_body(stream: Stream, statistics: Statistics, settings: Settings) -> BodyPlan:
    tables = select_tables(settings.preset, len(stream.data))
    decoding_time = _NANOSECONDS_PER_TABLE * len(tables) * len(stream.data)
    return BodyPlan(partial(encode_bases, tables, stream.data), decoding_time, lambda: None)


def select_tables(preset: Preset, base_count: int) -> list[_TableFields]:
    """Return the preset's tables, with at most 16 slots for each base."""
    max_bits = base_count.bit_length() + 3
    return [(order, min(bits, max_bits), strands) for order, bits, strands in _TABLES[preset]]


def encode_bases(tables: list[_TableFields], bases: memoryview, size_limit: int) -> bytes | None:
    from jmcode.codecs.kmer.decoder import Header, Table, code_bases
    from jmcode.codecs.rans_buffers import create_encoder_buffers, finish_body

    header = Header(len(bases), _LEARNING_RATE, [Table(*fields) for fields in tables])
    fields = bytes([header.learning_rate, len(tables)]) + b"".join(map(bytes, tables))
    buffers = create_encoder_buffers(len(bases), 1, size_limit - len(fields) - 1)
    return finish_body(fields, buffers, code_bases(False, header, bases, buffers))
