"""Decodes the frames that the scanner finds, and accounts for every lost range."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, cast
from zlib import crc32

from jmcode.block.history import WrongReferenceError
from jmcode.block.history_registry import HISTORY_METHODS
from jmcode.block.payload import parse_payload
from jmcode.errors import JmcodeError, MemoryLimitError
from jmcode.recovery import prefix
from jmcode.recovery.scanner import DAMAGED_BLOCK, DamagedRange, IntactFrame, Scanner
from jmcode.runtime.buffers import are_equal
from jmcode.stream import decoding
from jmcode.stream.container import Frame, Header
from jmcode.stream.options import Resources, format_memory_error
from jmcode.stream.pool import Pool, Task, defer_errors

_EMPTY = memoryview(b"")
# Other options would avoid these, so they end the recovery and are not reported as losses.
_FATAL_ERRORS = (MemoryLimitError, WrongReferenceError)
_DEPENDENT_METHOD_IDS = {row.id for row in HISTORY_METHODS.values() if row.is_sequential}


class RecoveredRange(NamedTuple):
    """The result for the archive bytes from `start` to `end`."""

    start: int
    end: int
    size: int | None  # Of the original bytes, if a header gives it.
    data: memoryview = _EMPTY
    # Why data was lost. If it is set, `data` is a prefix that no checksum confirms.
    loss_cause: str | None = None
    was_repaired: bool = False


def recover_ranges(
    read_some: Callable[[], bytes], resources: Resources, on_wait: Callable[[], None] = lambda: None
) -> Iterator[RecoveredRange]:
    """Yield the results for the archives that `read_some` returns in chunks, in order."""
    return _merge_losses(_Recovery(resources, on_wait).generate_ranges(read_some))


def _merge_losses(results: Iterator[RecoveredRange]) -> Iterator[RecoveredRange]:
    """Join adjacent blocks that are lost for one cause, such as the frames of a flushed log."""
    pending = None
    for result in results:
        is_lost = result.loss_cause and result.size and not result.data
        if pending and is_lost and result.loss_cause == pending.loss_cause:
            pending = pending._replace(
                end=result.end, size=(pending.size or 0) + (result.size or 0)
            )
            continue
        if pending:
            yield pending
        pending = result if is_lost else None
        if not is_lost:
            yield result
    if pending:
        yield pending


class _Recovery:
    def __init__(self, resources: Resources, on_wait: Callable[[], None]) -> None:
        self._resources, self._on_wait = resources, on_wait
        self._start_archive()

    def generate_ranges(self, read_some: Callable[[], bytes]) -> Iterator[RecoveredRange]:
        scanner = Scanner(read_some, self._resources.memory_limit, self._is_decodable)
        tasks = map(self._make_task, scanner.scan_archive())
        with closing(self._make_pool(self._resources.threads).map(defer_errors(tasks))) as done:
            for task in done:
                if task.owner is None:
                    task.get_result()  # Raises the scanner's error.
                elif isinstance(task.owner, DamagedRange):
                    result = self._recover_damaged_range(task.owner)
                    self._task_factory.skip_lost_frames()
                    yield result
                else:
                    yield _get_decoded_range(task)

    def _start_archive(self) -> None:
        self._task_factory = decoding.DecodingTaskFactory(self._resources, allows_gaps=True)

    def _make_pool(self, threads: int) -> Pool[Any]:
        return Pool(threads, self._resources.memory_limit, self._on_wait)

    def _make_task(self, item: IntactFrame | DamagedRange) -> Task[Any]:
        task: Task[Any] = Task(lambda: None)
        if item.starts_archive:
            self._start_archive()
        if isinstance(item, IntactFrame):
            header = item.frame.header
            try:
                task = self._task_factory.make_task(item.frame)
            except _FATAL_ERRORS:
                raise
            except JmcodeError as error:
                item = DamagedRange(header.offset, item.end, _get_cause(error), header)
        task.owner = item
        task.is_barrier = isinstance(item, DamagedRange)  # It changes the factory's state.
        return task

    def _recover_damaged_range(self, damage: DamagedRange) -> RecoveredRange:
        header, data = damage.header, _EMPTY
        size = header.size if header else None
        try:
            if header and damage.payload_prefix:
                if (decoded := self._decode_prefix(header, damage.payload_prefix)) is None:
                    damage = damage._replace(cause=DAMAGED_BLOCK)
                data = decoded or _EMPTY
        except WrongReferenceError as error:
            if self._resources.reference is None:
                raise
            # No checksum covers this payload, so its reference field may itself be damaged.
            damage = damage._replace(cause=f"{damage.cause}; {_get_cause(error)}")
        except MemoryLimitError:
            raise
        except JmcodeError:  # The cut is inside a payload's header.
            pass
        cause = None if len(data) == size else damage.cause
        return RecoveredRange(damage.start, damage.end, size, data, cause, was_repaired=not cause)

    def _decode_prefix(self, header: Header, payload_prefix: bytes) -> memoryview | None:
        """Return the whole block only if it passes its checksum.

        Return None if no continuation of `payload_prefix` could pass: it has other damage.
        """
        if header.payload_length - len(payload_prefix) <= prefix.MAX_RESTORED_SIZE:
            for payload in prefix.complete_payload(header, payload_prefix):
                (output,) = self._decode_unverified([Frame(header, memoryview(payload))])
                if crc32(output) == header.data_checksum:
                    return output
            return None
        frames = [
            Frame(header, memoryview(payload_prefix.ljust(header.payload_length, byte)))
            for byte in prefix.PADDING_BYTES
        ]
        nodes = [parse_payload(frame.payload, header.size) for frame in frames]
        if not all(map(prefix.is_sequential, nodes)) or nodes[0].describe() != nodes[1].describe():
            return _EMPTY
        outputs = self._decode_unverified(frames)
        for output in outputs:
            if crc32(output) == header.data_checksum:
                return output
        return None if are_equal(*outputs) else prefix.find_certain_prefix(nodes[0], *outputs)

    def _is_decodable(self, frame: Frame) -> bool:
        try:
            decoding.check_block_fits(frame.header, self._resources.memory_limit)
            (data,) = self._decode_unverified([frame])
        except JmcodeError:
            return False
        return crc32(data) == frame.header.data_checksum

    def _decode_unverified(self, frames: list[Frame]) -> list[memoryview]:
        """Decode variants of one frame on threads, so that signal handlers can run."""
        memory = max(map(decoding.compute_decoding_memory, frames))
        if memory > (self._resources.memory_limit or memory):
            raise MemoryLimitError(format_memory_error("decoding a block", memory))
        decode = self._task_factory.decode_unverified
        tasks = (
            Task(partial(decode, frame), size=1, compute_memory=lambda: memory, runs_inline=False)
            for frame in frames
        )
        # Only one thread at a time may copy the state that earlier frames left.
        threads = 1 if frames[0].payload[0] in _DEPENDENT_METHOD_IDS else self._resources.threads
        with closing(self._make_pool(threads).map(tasks)) as done:
            return [task.get_result() for task in done]


def _get_decoded_range(task: Task[decoding.Block]) -> RecoveredRange:
    item = cast(IntactFrame, task.owner)
    header = item.frame.header
    result = RecoveredRange(header.offset, item.end, header.size, was_repaired=item.was_repaired)
    try:
        return result._replace(data=task.get_result().data)
    except _FATAL_ERRORS:
        raise
    except JmcodeError as error:
        is_dependent = item.frame.payload[0] in _DEPENDENT_METHOD_IDS
        cause = "the data depends on a lost block" if is_dependent else _get_cause(error)
        return result._replace(loss_cause=cause)


def _get_cause(error: JmcodeError) -> str:
    """Omit the block number, which is unknown after a lost header."""
    return str(error).partition(" (block ")[0]
