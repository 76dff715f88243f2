"""Decoder for matches into a reference."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.history import History, ReferenceField, read_reference_field
from jmcode.kernels.history_matches.layout import Source
from jmcode.transforms.history_matches import commands


class Header(NamedTuple):
    reference_field: ReferenceField
    stream_sizes: Sequence[int]
    decoded_size: int


def parse_header(reader: FieldReader, decoded_size: int, history: History | None) -> Header:
    reference_field = read_reference_field(reader, history)
    return Header(reference_field, commands.read_stream_sizes(reader, decoded_size), decoded_size)


def describe_header(header: Header) -> str:
    matches = commands.describe_matches(header.stream_sizes, header.decoded_size)
    return f"{header.reference_field.describe()}, {matches}"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size if header.stream_sizes[0] else 0


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    data = memoryview(header.reference_field.get_reference().data)
    return commands.join_streams(streams, Source(data, 0, len(data)), header.decoded_size)
