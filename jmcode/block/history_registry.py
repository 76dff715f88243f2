"""The methods that depend on a history. They share the ID space of `registry`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from jmcode.block.fields import FieldReader

if TYPE_CHECKING:
    from jmcode.block.history import History


class HistoryDecoder(Protocol):
    """A codec's or transform's decoder, except that its header holds the block's history."""

    def parse_header(
        self, reader: FieldReader, decoded_size: int, history: "History | None"
    ) -> Any: ...


class HistoryMethod(NamedTuple):
    id: int
    name: str
    load_decoder: Callable[[], HistoryDecoder]
    is_transform: bool
    # Whether it uses the SharedState. Such a method may only be the root of a payload.
    is_sequential: bool


def _load_reference_matches_decoder() -> HistoryDecoder:
    from jmcode.transforms.history_matches import reference_decoder

    return reference_decoder


def _load_window_matches_decoder() -> HistoryDecoder:
    from jmcode.transforms.history_matches import window_decoder

    return window_decoder


def _load_primed_decoder() -> HistoryDecoder:
    from jmcode.codecs.primed import decoder

    return decoder


def _load_chain_continuation_decoder() -> HistoryDecoder:
    from jmcode.codecs.flush_chain import continuation_decoder

    return continuation_decoder


def _load_chain_start_decoder() -> HistoryDecoder:
    from jmcode.codecs.flush_chain import start_decoder

    return start_decoder


REFERENCE_MATCHES = HistoryMethod(
    17, "reference_matches", _load_reference_matches_decoder, True, False
)
WINDOW_MATCHES = HistoryMethod(18, "window_matches", _load_window_matches_decoder, True, True)
PRIMED = HistoryMethod(19, "primed", _load_primed_decoder, False, False)
CHAIN_CONTINUATION = HistoryMethod(
    20, "chain_continuation", _load_chain_continuation_decoder, False, True
)
CHAIN_START = HistoryMethod(21, "chain_start", _load_chain_start_decoder, False, True)

HISTORY_METHODS = {
    row.id: row
    for row in (REFERENCE_MATCHES, WINDOW_MATCHES, PRIMED, CHAIN_CONTINUATION, CHAIN_START)
}
