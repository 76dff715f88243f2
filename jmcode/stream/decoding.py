"""Creation of the tasks that each decode and verify one block."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from jmcode.block import registry
from jmcode.block.history import History, SharedState, Turn
from jmcode.block.history_registry import CHAIN_CONTINUATION, CHAIN_START, PRIMED, WINDOW_MATCHES
from jmcode.block.payload import Node, parse_payload
from jmcode.block.reference import Reference
from jmcode.errors import MemoryLimitError
from jmcode.stream import container
from jmcode.stream.byte_io import Read
from jmcode.stream.container import ChainState, Frame, Header
from jmcode.stream.float_environment import call_in_default_environment
from jmcode.stream.options import Resources, format_memory_error
from jmcode.stream.pool import Task

_START = ChainState()
# A task on the calling thread delays signal handlers, so it must take only milliseconds.
_MAX_INLINE_SIZE = 16 << 10


class Block(NamedTuple):
    frame: Frame
    data: memoryview


class DecodingTaskFactory:
    """Converts frames, in their order, into tasks. Each task must be started, in that order too.

    With `allows_gaps`, a block that copies nothing from a lost one decodes after the loss.
    """

    def __init__(self, resources: Resources, allows_gaps: bool = False) -> None:
        self._resources, self._allows_gaps = resources, allows_gaps
        self._has_lost_frames = False
        # By the ID of the method that starts them: the window and the flush chain in use.
        self._states: dict[int, SharedState] = {}

    def make_task(self, frame: Frame) -> Task[Block]:
        limit, reference = self._resources.memory_limit, self._resources.reference
        state = self._select_state(frame)
        node = _parse_frame(frame, None if state else History(reference))
        if state:
            state.retained_memory = _get_retained_memory(node) or state.retained_memory
        memory = _compute_block_memory(frame, node)
        retained_memory = sum(state.retained_memory for state in self._states.values())
        if frame.header.last:
            self._states.clear()
        if limit and memory + retained_memory > limit:
            message = format_memory_error("decoding a block", memory + retained_memory)
            with container.locate_errors(frame.header):
                raise MemoryLimitError(message)
        if state:
            work = partial(_decode_in_turn, frame, reference, state.reserve_turn())
            memory += frame.header.size  # The growth of the state.
        else:
            work = partial(_decode_frame, frame, node)
        task = Task(
            work,
            size=frame.header.size,
            compute_memory=lambda: memory,
            runs_inline=_has_short_decoding_time(frame, node),
        )
        task.input_size, task.retained_memory = len(frame.payload), retained_memory
        return task

    def skip_lost_frames(self) -> None:
        """Record that frames before the next one are missing, or have failed."""
        self._has_lost_frames = True
        self._states.pop(CHAIN_START.id, None)

    def decode_unverified(self, frame: Frame) -> memoryview:
        """Decode the next frame without its checksum, and leave the window and chain unchanged."""
        is_continuation = frame.payload[0] == CHAIN_CONTINUATION.id
        state = self._states.get(CHAIN_START.id if is_continuation else WINDOW_MATCHES.id)
        is_intact = state is not None and not self._has_lost_frames
        turn = (state.copy_state() if state and is_intact else SharedState()).reserve_turn()
        history = History(self._resources.reference, turn)
        return parse_payload(frame.payload, frame.header.size, history).decode()

    def _select_state(self, frame: Frame) -> SharedState | None:
        """Return the state that `frame` uses. A flush chain ends at any other frame."""
        method_id = frame.payload[0] if frame.payload else None
        if method_id == CHAIN_CONTINUATION.id:
            method_id = CHAIN_START.id
        else:
            self._states.pop(CHAIN_START.id, None)
        if method_id is None or method_id not in (CHAIN_START.id, WINDOW_MATCHES.id):
            return None
        if method_id not in self._states:
            self._states[method_id] = SharedState(self._allows_gaps)
        return self._states[method_id]


def read_headers(read: Read, chain: ChainState = _START) -> Iterator[Header]:
    """Yield the headers of concatenated archives. The caller must consume each payload."""
    while parsed := container.read_header(read, chain):
        header, chain = parsed
        yield header


def generate_tasks(
    read: Read,
    resources: Resources,
    chain: ChainState = _START,
    may_block: Callable[[Header], bool] = lambda header: False,
) -> Iterator[Task[Block]]:
    """Yield a task per frame. `may_block` says whether reading past a frame may wait for long."""
    factory = DecodingTaskFactory(resources)
    for header in read_headers(read, chain):
        check_block_fits(header, resources.memory_limit)
        task = factory.make_task(container.read_frame(read, header))
        task.is_barrier = may_block(header)
        yield task


def check_block_fits(header: Header, memory_limit: int | None) -> None:
    """Reject a block whose payload alone, or data alone, exceeds `memory_limit`, before parsing."""
    if memory_limit and max(header.payload_length, header.size) > memory_limit:
        required_bytes = header.payload_length + header.size
        with container.locate_errors(header):
            raise MemoryLimitError(format_memory_error("buffering a block", required_bytes))


def compute_decoding_memory(frame: Frame) -> int:
    """Return the bytes that decoding needs, with the window or chain that the frame declares."""
    node = _parse_frame(frame)
    return _compute_block_memory(frame, node) + _get_retained_memory(node)


def describe_frame(frame: Frame) -> str:
    node = _parse_frame(frame)
    return node.describe() if node else "empty"


def _parse_frame(frame: Frame, history: History | None = None) -> Node | None:
    if not frame.header.size:
        return None
    with container.locate_errors(frame.header):
        return call_in_default_environment(parse_payload, frame.payload, frame.header.size, history)


def _compute_block_memory(frame: Frame, node: Node | None) -> int:
    return len(frame.payload) + call_in_default_environment(node.compute_memory) if node else 0


def _get_retained_memory(node: Node | None) -> int:
    return getattr(node and node.header, "retained_memory", 0)


def _has_short_decoding_time(frame: Frame, node: Node | None) -> bool:
    """A transform's streams may be far larger than the block, and a Markov schedule slow."""
    if not node or frame.header.size > _MAX_INLINE_SIZE:
        return not node
    if frame.payload[0] == PRIMED.id:
        return bool(node.header.has_short_priming)
    method = registry.METHODS.get(frame.payload[0])
    is_fast_codec = isinstance(method, registry.Codec) and method is not registry.MARKOV
    return is_fast_codec or frame.payload[0] == CHAIN_CONTINUATION.id


def _decode_frame(frame: Frame, node: Node | None) -> Block:
    with container.locate_errors(frame.header):
        data = memoryview(node.decode() if node else b"")
        container.check_data(frame.header, data)
    return Block(frame, data)


def _decode_in_turn(frame: Frame, reference: Reference | None, turn: Turn) -> Block:
    try:
        return _decode_frame(frame, _parse_frame(frame, History(reference, turn)))
    finally:
        turn.end_turn()
