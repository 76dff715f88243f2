"""Decoder for a later block of a flush chain. Its body is only the code."""

from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.history import History, get_turn
from jmcode.errors import make_damage_error


class Header(NamedTuple):
    decoded_size: int
    history: History | None


def parse_header(reader: FieldReader, decoded_size: int, history: History | None) -> Header:
    return Header(decoded_size, history)


def describe_header(header: Header) -> str:
    return "mix, continued"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size


def decode_body(header: Header, coded_data: memoryview) -> memoryview:
    with get_turn(header.history).access_state() as state:
        # An exception leaves the model inconsistent, so the state regains it only on success.
        chain, state.chain = state.chain, None
        if chain is None:
            raise make_damage_error("a flushed block has no start of its chain before it")
        data = chain.decode_block(coded_data, header.decoded_size)
        state.chain = chain
    return data
