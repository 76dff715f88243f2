"""Decoder for matches into the window, which holds the earlier blocks that use this transform."""

from collections.abc import Sequence
from typing import NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.history import MAX_WINDOW_SIZE, History, SharedState, Window, get_turn
from jmcode.errors import make_damage_error
from jmcode.transforms.history_matches import commands

# Addresses and their differences must fit the varints of commands.
MAX_ADDRESS = 1 << 46


class Header(NamedTuple):
    window_size: int
    address: int  # Of the block's first byte. 0 starts a new window.
    stream_sizes: Sequence[int]
    decoded_size: int
    history: History | None

    @property
    def retained_memory(self) -> int:
        return min(self.window_size, self.address + self.decoded_size)


def parse_header(reader: FieldReader, decoded_size: int, history: History | None) -> Header:
    window_size = reader.read_varint("window size", 1, MAX_WINDOW_SIZE)
    address = reader.read_varint("window address", 0, MAX_ADDRESS)
    stream_sizes = commands.read_stream_sizes(reader, decoded_size)
    return Header(window_size, address, stream_sizes, decoded_size, history)


def describe_header(header: Header) -> str:
    mebibytes, remainder = divmod(header.window_size, 1 << 20)
    size = f"{header.window_size} bytes" if remainder else f"{mebibytes} MiB"
    return f"window {size}, {commands.describe_matches(header.stream_sizes, header.decoded_size)}"


def compute_decoder_memory(header: Header) -> int:
    return header.decoded_size if header.stream_sizes[0] else 0


def invert_transform(header: Header, streams: Sequence[memoryview]) -> memoryview:
    with get_turn(header.history).access_state() as state:
        window = _get_window(state, header)
        data = commands.join_streams(streams, window.get_source(), header.decoded_size)
        window.append_bytes(data)
    return data


def _get_window(state: SharedState, header: Header) -> Window:
    if state.window and state.window.size == header.window_size and header.address:
        window = state.window
    else:
        state.window = None  # The old ring is released before the new one is allocated.
        window = state.window = Window(header.window_size)
    if state.allows_gaps:
        # The block's checksum shows whether it copied from a lost block.
        window.end = header.address
    if window.end != header.address:
        raise make_damage_error(
            f"a block continues its window at address {header.address}, expected {window.end}"
        )
    return window
