"""Decoder for stored streams, whose body is the data."""

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error


def parse_header(reader: FieldReader, decoded_size: int) -> memoryview:
    data = reader.read_remaining()
    if len(data) != decoded_size:
        raise make_damage_error(f"a stored block has {len(data)} bytes, expected {decoded_size}")
    return data


def describe_header(header: memoryview) -> str:
    return "stored"


def compute_decoder_memory(header: memoryview) -> int:
    return len(header)


def decode_body(header: memoryview, coded_data: memoryview) -> memoryview:
    return header
