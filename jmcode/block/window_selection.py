"""Encoding of a block whose matches may point into a window of earlier blocks."""

from collections.abc import Callable

from jmcode.block.fields import encode_varint
from jmcode.block.history import Turn, Window
from jmcode.block.history_registry import WINDOW_MATCHES
from jmcode.block.interface import Stream
from jmcode.block.reference_selection import accept_split, serialize_split
from jmcode.block.settings import Settings
from jmcode.transforms.history_matches import encoder as matches

# Shorter matches cost more in lost context than they save.
_MIN_MATCH_LENGTH = 1024


def encode_with_window(
    stream: Stream,
    settings: Settings,
    window_size: int,
    turn: Turn,
    encode_literals: Callable[[Stream], bytes],
) -> bytes:
    """Search and extend the window during `turn`. Entropy coding then runs in parallel."""
    with turn.access_state() as state:
        if state.window is None:
            state.window, state.window_index = (
                Window(window_size),
                matches.create_index(window_size),
            )
        source = state.window.get_source()
        split = matches.split_block(stream.data, source, state.window_index, _MIN_MATCH_LENGTH)
        matches.index_bytes(state.window_index, stream.data, source.end, split.matches)
        state.window.append_bytes(stream.data)
    split, literals = accept_split(stream, split, settings)
    literal_payload = encode_literals(literals) if literals.data else b""
    header = bytes([WINDOW_MATCHES.id]) + encode_varint(window_size) + encode_varint(source.end)
    return header + serialize_split(split, literal_payload, settings)
