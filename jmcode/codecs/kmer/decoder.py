"""Decoder for k-mer bodies: model parameters and then the rANS code."""

from array import array
from itertools import accumulate
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.rans_buffers import create_decoder_buffers
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes, Int32s
from jmcode.kernels.common.rans_layout import Buffers
from jmcode.kernels.kmer.layout import LINE_BITS, MAX_ORDER, MAX_TABLE_COUNT, MIN_ORDER, Model
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

_CODE_BASES = Kernel("kmer.engine.code_bases", [(False,), (True,)])
_MAX_SLOT_BITS = 24
# So that a small stream cannot allocate much.
_MAX_SLOTS_PER_BASE = 64
_SLOT_SIZE = 4


class Table(NamedTuple):
    order: int
    slot_bits: int
    both_strands: int


class Header(NamedTuple):
    base_count: int
    learning_rate: int  # In 1,024ths.
    tables: list[Table]


_MIN_TABLE, _MAX_TABLE = Table(MIN_ORDER, LINE_BITS, 0), Table(MAX_ORDER, _MAX_SLOT_BITS, 1)


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    learning_rate = reader.read_byte("learning rate")
    tables = [
        Table(*map(reader.read_byte, Table._fields, _MIN_TABLE, _MAX_TABLE))
        for _ in range(reader.read_byte("k-mer table count", 1, MAX_TABLE_COUNT))
    ]
    slot_count = 1 << max(table.slot_bits for table in tables)
    if slot_count > _MAX_SLOTS_PER_BASE * decoded_size:
        raise make_damage_error(f"{slot_count} slots are too many for {decoded_size} bases")
    return Header(decoded_size, learning_rate, tables)


def describe_header(header: Header) -> str:
    return "k-mer counts, orders " + "/".join(str(table.order) for table in header.tables)


def compute_decoder_memory(header: Header) -> int:
    return 2 * header.base_count + sum(_SLOT_SIZE << table.slot_bits for table in header.tables)


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    buffers = create_decoder_buffers(header.base_count, coded_data)
    bases = allocate_zeros(Bytes, header.base_count)
    code_bases(True, header, bases, buffers)
    return bases


def code_bases(decoding: bool, header: Header, bases: memoryview, buffers: Buffers) -> int:
    """Decode `bases`, or encode them and return the code's word count or OVERFLOW."""
    return _CODE_BASES(decoding, bases, buffers, _build_model(header), get_progress())


def _build_model(header: Header) -> Model:
    *offsets, slot_count = accumulate((1 << table.slot_bits for table in header.tables), initial=0)
    orders, slot_bits, both_strands = (
        memoryview(array("i", values)) for values in zip(*header.tables, strict=True)
    )
    slots, rate = allocate_zeros(Int32s, slot_count), header.learning_rate / 1024
    return Model(orders, slot_bits, both_strands, memoryview(array("i", offsets)), slots, rate)
