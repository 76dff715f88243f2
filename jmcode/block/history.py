"""The earlier bytes that a block may depend on: a reference, a window and a flush chain.

Blocks that use the window or the chain are coded on several threads. They take turns at that shared
state, in the order of their frames.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from jmcode.block.fields import FieldReader
from jmcode.block.reference import Reference
from jmcode.errors import JmcodeError
from jmcode.kernels.common.interface import Bytes
from jmcode.runtime.buffers import allocate_zeros

if TYPE_CHECKING:
    from jmcode.codecs.flush_chain.chain import Chain
    from jmcode.kernels.history_matches.layout import Source

MAX_WINDOW_SIZE = 64 << 30
_FORK_CHECK_INTERVAL_SECONDS = 1


class WrongReferenceError(JmcodeError):
    """An intact archive needs a reference that the caller did not give."""


class Window:
    """A ring buffer of the last `size` bytes. Its pages are allocated as it fills."""

    def __init__(self, size: int) -> None:
        self.size, self.end = size, 0
        self._ring = allocate_zeros(Bytes, size, overcommit=True)

    def get_source(self) -> "Source":
        from jmcode.kernels.history_matches.layout import Source

        return Source(self._ring, max(self.end - self.size, 0), self.end)

    def append_bytes(self, data: memoryview) -> None:
        self.end += len(data)
        data = data[-self.size :]
        start = (self.end - len(data)) % self.size
        head, tail = data[: self.size - start], data[self.size - start :]
        self._ring[start : start + len(head)] = head
        self._ring[: len(tail)] = tail


class _ReadOnlyWindow(Window):
    def __init__(self, window: Window) -> None:
        self.size, self.end, self._ring = window.size, window.end, window._ring

    def append_bytes(self, data: memoryview) -> None:
        pass


class SharedState:
    """A window or a flush chain, as blocks leave it for later ones. Recovery `allows_gaps`."""

    def __init__(self, allows_gaps: bool = False) -> None:
        self.allows_gaps = allows_gaps
        self.retained_memory = 0  # As of the latest turn that has been reserved.
        self.window: Window | None = None
        self.window_index: Any = None  # The encoder's index of `window`.
        self.chain: Chain | None = None
        self._last_turn = threading.Event()
        self._last_turn.set()

    def reserve_turn(self) -> "Turn":
        """Return the turn after all earlier ones. The caller must end it, even after an error."""
        previous, self._last_turn = self._last_turn, threading.Event()
        return Turn(self, previous, self._last_turn)

    def copy_state(self) -> "SharedState":
        """Wait for all turns, and return a state on which one block decodes without effect."""
        state = SharedState()
        with self.reserve_turn().access_state():
            state.window = self.window and _ReadOnlyWindow(self.window)
            state.chain = self.chain and self.chain.copy_chain()
        return state


class Turn(NamedTuple):
    """One block's exclusive access to a SharedState."""

    state: SharedState
    previous_ended: threading.Event
    ended: threading.Event

    @contextmanager
    def access_state(self) -> Iterator[SharedState]:
        """Wait for the previous turn. This turn ends with the `with` block."""
        try:
            while not self.previous_ended.wait(_FORK_CHECK_INTERVAL_SECONDS):
                if threading.active_count() == 1 and not self.previous_ended.is_set():
                    raise RuntimeError("the previous block's thread was lost; reopen the archive")
            yield self.state
        finally:
            self.ended.set()

    def end_turn(self) -> None:
        if not self.ended.is_set():
            with self.access_state():
                pass


class History(NamedTuple):
    """What the decoder of one block is given."""

    reference: Reference | None = None
    turn: Turn | None = None


class ReferenceField(NamedTuple):
    """A header's reference checksum. `reference` is None if the header is only described."""

    checksum: int
    reference: Reference | None

    def get_reference(self) -> Reference:
        return _check_reference(self.checksum, self.reference)

    def describe(self) -> str:
        return f"reference {self.checksum:08x}"


def serialize_checksum(reference: Reference) -> bytes:
    return reference.checksum.to_bytes(4, "little")


def read_reference_field(reader: FieldReader, history: History | None) -> ReferenceField:
    checksum = int.from_bytes(reader.read_bytes(4, "reference checksum"), "little")
    return ReferenceField(checksum, history and _check_reference(checksum, history.reference))


def get_turn(history: History | None) -> Turn:
    """Return the block's turn. A block that is decoded alone is the first of its archive."""
    return history.turn if history and history.turn else SharedState().reserve_turn()


def _check_reference(checksum: int, reference: Reference | None) -> Reference:
    if reference is None:
        raise WrongReferenceError(
            f"the archive needs the reference with checksum {checksum:08x}; "
            "give it with --reference or reference="
        )
    if reference.checksum != checksum:
        raise WrongReferenceError(
            f"wrong reference: its checksum is {reference.checksum:08x}, "
            f"but the archive needs {checksum:08x}"
        )
    return reference
