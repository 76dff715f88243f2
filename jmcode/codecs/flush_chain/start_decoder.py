"""Decoder for the first block of a flush chain, which holds the chain's parameters."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.history import History, ReferenceField, get_turn, read_reference_field
from jmcode.codecs.flush_chain import chain
from jmcode.codecs.mix.parameters import Parameters, read_plain_parameters

# Tables are limited as for a block of this size, since a chain may end after its first byte.
_MAX_TABLE_SCALE = 1 << 15


class Header(NamedTuple):
    capacity: int
    priming_size: int
    reference_field: ReferenceField | None
    parameters: Parameters
    decoded_size: int
    history: History | None

    @property
    def retained_memory(self) -> int:
        return chain.compute_chain_memory(self.parameters, self.capacity)


def parse_header(reader: FieldReader, decoded_size: int, history: History | None) -> Header:
    capacity = 1 << reader.read_byte("chain capacity bits", 0, chain.MAX_CAPACITY_BITS)
    priming_size = reader.read_varint("priming size", 0, min(capacity, chain.MAX_PRIMING_SIZE))
    reference_field = read_reference_field(reader, history) if priming_size else None
    parameters = read_plain_parameters(reader, min(capacity, _MAX_TABLE_SCALE))
    return Header(capacity, priming_size, reference_field, parameters, decoded_size, history)


def describe_header(header: Header) -> str:
    prefix = f"{header.reference_field.describe()}, " if header.reference_field else ""
    return f"{prefix}mix, start of a flush chain"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size + header.priming_size


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    priming_data = b""
    if header.reference_field:
        priming_data = header.reference_field.get_reference().data[-header.priming_size :]
    with get_turn(header.history).access_state() as state:
        state.chain = None
        new_chain = chain.Chain(header.parameters, header.capacity, priming_data)
        data = new_chain.decode_block(coded_data, header.decoded_size)
        state.chain = new_chain
    return data
