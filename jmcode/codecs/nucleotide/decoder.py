"""Decoder for nucleotide bodies: model parameters and then the range code."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.codecs.nucleotide import engine
from jmcode.codecs.nucleotide.parameters import ModelParameters, parse_parameters
from jmcode.errors import make_damage_error
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.nucleotide.layout import MAX_BASES
from jmcode.runtime.buffers import allocate_zeros

# The limit on tables, so that a small stream cannot allocate much.
_MAX_FIXED_TABLE_MEMORY = 8 << 20
_MAX_TABLE_MEMORY_PER_BASE = 256


class Header(NamedTuple):
    parameters: ModelParameters
    base_count: int


def parse_header(reader: FieldReader, decoded_size: int) -> Header:
    if decoded_size > MAX_BASES:
        raise make_damage_error(f"a block has {decoded_size} bases, more than {MAX_BASES}")
    header = Header(parse_parameters(reader), decoded_size)
    memory = engine.compute_table_memory(*header)
    if memory > _MAX_FIXED_TABLE_MEMORY + _MAX_TABLE_MEMORY_PER_BASE * decoded_size:
        raise make_damage_error(f"tables of {memory} bytes are too large for {decoded_size} bases")
    return header


def describe_header(header: Header) -> str:
    spans = "/".join(str(seed.span) for seed in header.parameters.seeds)
    return f"mix of bases, seeds {spans or 'none'}"


def compute_decoder_memory(header: Header) -> int:
    return header.base_count + engine.compute_table_memory(*header)


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    bases = allocate_zeros(Bytes, header.base_count)
    engine.code_bases(True, header.parameters, bases, coded_data)
    return bases
