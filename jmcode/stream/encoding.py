"""Creation of the tasks that each encode one block, and serialization of their frames."""

from collections.abc import Callable, Iterator
from functools import partial

from jmcode.block.arrays import ArrayLayout
from jmcode.block.history import SharedState, Turn
from jmcode.block.interface import MAX_BLOCK_SIZE, DataType, Stream
from jmcode.block.registry import STORED
from jmcode.block.settings import MarkovSettings
from jmcode.stream import container
from jmcode.stream.container import ChainState, Frame
from jmcode.stream.options import EncoderConfig
from jmcode.stream.pool import Task
from jmcode.stream.splitter import Splitter

# A task on the calling thread delays signal handlers, and a transform may expand its block.
_MAX_INLINE_SIZE = 2048
_MAX_INLINE_MIX_SIZE = 16 << 10
_MAX_INLINE_REFERENCE_SIZE = 1 << 20
# A larger flushed block gains more from codec selection than from the earlier blocks' model.
_MAX_CHAIN_BLOCK_SIZE = 64 << 10
_MAX_CHAIN_TEXT_SIZE = 1 << 20


class EncodingTaskFactory:
    """Converts the input of one archive, in chunks of any size, into a task for each block."""

    def __init__(self, config: EncoderConfig, layout: ArrayLayout | None = None) -> None:
        self._config = config
        self._splitter = Splitter(
            config.block_size, layout, config.is_deflate_enabled(), config.max_inflated_size
        )
        self._unflushed_size = 0
        self._has_blocks = False
        self._window_state: SharedState | None = None
        self._chain_state: SharedState | None = None

    def feed(self, chunk: memoryview) -> Iterator[Task[Frame]]:
        """Return tasks for the blocks that `chunk` completes, after checking the memory limit."""
        self._config.check_block_memory(self._unflushed_size + len(chunk))
        self._unflushed_size += len(chunk)
        return (self._make_task(stream, last=False) for stream in self._splitter.feed(chunk))

    def flush(self) -> Iterator[Task[Frame]]:
        """Yield tasks for all buffered input, without ending the archive."""
        self._unflushed_size = 0
        return (
            self._make_task(stream, last=False, is_flushed=True)
            for stream in self._splitter.flush()
        )

    def finish(self) -> Iterator[Task[Frame]]:
        """Yield the remaining tasks. The last block is empty if no input is buffered."""
        splitter = self._splitter
        streams = [Stream(memoryview(b""))] if splitter.is_empty else splitter.flush()
        yield from map(self._make_remaining_task, streams)
        self._window_state = self._chain_state = None

    def _make_remaining_task(self, stream: Stream) -> Task[Frame]:
        last = self._splitter.is_empty
        return self._make_task(stream, last, is_flushed=last and self._chain_state is not None)

    def _make_task(self, stream: Stream, last: bool, is_flushed: bool = False) -> Task[Frame]:
        config, size = self._config, len(stream.data)
        reference, has_blocks, self._has_blocks = config.resources.reference, self._has_blocks, True
        levels = stream.deflate_levels or ()
        max_size = max([size, *(len(level.inflated) for level in levels)])
        inflation_memory = sum(level.compute_memory() for level in levels)
        if levels:
            config.check_block_memory(max_size, inflation_memory)
        max_inline_size = _MAX_INLINE_SIZE
        if reference:  # Indexing a large reference takes long.
            is_small = len(reference.data) <= _MAX_INLINE_REFERENCE_SIZE
            max_inline_size = _MAX_INLINE_MIX_SIZE * is_small
        runs_inline = max_size <= max_inline_size and config.settings.markov == MarkovSettings()
        encode_payload, turn = partial(_encode_block, config=config), None
        if size and is_flushed and not levels and _suits_chain(stream, config):
            runs_inline = size <= _MAX_INLINE_MIX_SIZE
            self._chain_state = self._chain_state or SharedState()
            turn = self._chain_state.reserve_turn()
            encode_payload = partial(_encode_in_chain, config=config, turn=turn)
        else:
            self._chain_state = None
            # The only block of an archive has no use for a window.
            if size and config.window_size and (has_blocks or not last):
                self._window_state = self._window_state or SharedState()
                turn = self._window_state.reserve_turn()
                encode_payload = partial(_encode_in_window, config=config, turn=turn)
        task = Task(
            partial(_encode_frame, encode_payload, stream, last, turn),
            size=size,
            compute_memory=lambda: config.compute_block_memory(max_size) + inflation_memory,
            runs_inline=runs_inline,
        )
        task.retained_memory = (
            config.compute_retained_memory() if config.resources.memory_limit else 0
        )
        return task


def _suits_chain(stream: Stream, config: EncoderConfig) -> bool:
    """Return whether the flushed block `stream` continues a model, without codec selection."""
    if config.settings.model == "markov" or config.settings.markov != MarkovSettings():
        return False
    if limit := config.resources.memory_limit:
        from jmcode.codecs.flush_chain.encoder import compute_retained_memory

        if (
            compute_retained_memory(config.settings.preset) + config.compute_retained_memory()
            > limit
        ):
            return False
    if len(stream.data) <= _MAX_CHAIN_BLOCK_SIZE:
        return True
    from jmcode.block.detection import detect_data_type

    return (
        len(stream.data) <= _MAX_CHAIN_TEXT_SIZE
        and not (config.resources.reference or config.window_size)
        and detect_data_type(stream.data) is DataType.TEXT
    )


# Decompression never imports an encoder, so these functions import theirs.
def _encode_block(stream: Stream, config: EncoderConfig) -> bytes:
    if reference := config.resources.reference:
        from jmcode.block.reference_selection import encode_with_reference

        return encode_with_reference(stream, config.settings, reference)
    from jmcode.block.selection import encode_block

    return encode_block(stream, config.settings)


def _encode_in_window(stream: Stream, config: EncoderConfig, turn: Turn) -> bytes:
    from jmcode.block.window_selection import encode_with_window

    assert config.window_size
    encode_literals = partial(_encode_block, config=config)
    return encode_with_window(stream, config.settings, config.window_size, turn, encode_literals)


def _encode_in_chain(stream: Stream, config: EncoderConfig, turn: Turn) -> bytes:
    from jmcode.codecs.flush_chain.encoder import encode_payload

    with turn.access_state() as state:
        return encode_payload(
            stream.data, config.settings.preset, config.resources.reference, state
        )


def _encode_frame(
    encode_payload: Callable[[Stream], bytes], stream: Stream, last: bool, turn: Turn | None
) -> Frame:
    try:
        return container.make_frame(
            stream.data, encode_payload(stream) if stream.data else b"", last
        )
    finally:
        if turn:
            turn.end_turn()


class FrameSerializer:
    """Serializes the frames of one archive in order."""

    def __init__(self) -> None:
        self._chain = ChainState()

    def serialize_frame(self, frame: Frame) -> tuple[bytes, memoryview]:
        header, self._chain = container.pack_header(frame.header, self._chain)
        return header, frame.payload


def generate_stored_archives(data: memoryview) -> Iterator[bytes | memoryview]:
    """Yield the chunks of complete, uncompressed archives of `data`. This imports nothing."""
    for start in range(0, len(data), MAX_BLOCK_SIZE):
        payload = bytes([STORED.id]) + data[start : start + MAX_BLOCK_SIZE]
        frame = container.make_frame(memoryview(payload)[1:], payload, last=True)
        yield from FrameSerializer().serialize_frame(frame)
