"""Payloads: a method ID, its header, and then coded data or the payloads of its streams.

This module parses the whole tree before anything is decoded, and owns the limits on it.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.block.history_registry import HISTORY_METHODS, HistoryMethod
from jmcode.block.interface import (
    MAX_BLOCK_SIZE,
    CodecDecoder,
    SideInformationSource,
    TransformDecoder,
)
from jmcode.block.registry import INTEGERS, METHODS, Codec
from jmcode.errors import make_damage_error, make_version_error

if TYPE_CHECKING:
    from jmcode.block.history import History

MAX_DEPTH = 8
MAX_STREAM_COUNT = 1024
MAX_TOTAL_SIZE = 8 * MAX_BLOCK_SIZE


class CodecNode(NamedTuple):
    decoder: CodecDecoder[Any]
    header: Any
    decoded_size: int
    coded_data: memoryview

    def decode(self) -> memoryview:
        return self.decoder.decode_body(self.header, self.coded_data)

    def describe(self) -> str:
        return self.decoder.describe_header(self.header)

    def compute_memory(self) -> int:
        return self.decoder.compute_decoder_memory(self.header)


class TransformNode(NamedTuple):
    decoder: TransformDecoder[Any]
    header: Any
    decoded_size: int
    children: "list[Node]"  # One for each stream that is not empty.

    def decode(self) -> memoryview:
        children = iter(self.children)
        streams: list[memoryview] = []
        for size in self.header.stream_sizes:
            streams.append(self._decode_child(next(children), streams) if size else memoryview(b""))
        return self.decoder.invert_transform(self.header, streams)

    def _decode_child(self, child: "Node", streams: Sequence[memoryview]) -> memoryview:
        has_field = hasattr(child.header, "side_information")
        if has_field and isinstance(self.decoder, SideInformationSource):
            information = self.decoder.derive_side_information(self.header, streams)
            child = child._replace(header=child.header._replace(side_information=information))
        return child.decode()

    def describe(self) -> str:
        """Describe the transform and the largest of its streams, preferably not a table."""
        largest = max(
            reversed(self.children),
            key=lambda child: (child.decoder is not INTEGERS.load_decoder(), child.decoded_size),
        )
        return f"{self.decoder.describe_header(self.header)}, {largest.describe()}"

    def compute_memory(self) -> int:
        """Streams are decoded in order, and all are held until the transform is inverted."""
        held_sizes = accumulate((child.decoded_size for child in self.children), initial=0)
        steps = [child.compute_memory() for child in self.children]
        if isinstance(self.decoder, SideInformationSource):
            extra_memory = self.decoder.compute_side_information_memory(self.header)
            steps = [memory + extra_memory for memory in steps]
        steps.append(self.decoder.compute_decoder_memory(self.header))
        return max(map(sum, zip(held_sizes, steps, strict=True)))


Node = CodecNode | TransformNode


def parse_payload(
    payload: bytes | memoryview, decoded_size: int, history: "History | None" = None
) -> Node:
    """Check every header in `payload`. The result decodes, describes and sizes the block.

    With `history`, a missing or different reference raises here; without, only on decoding.
    """
    return _Parser(history, set()).parse_node(memoryview(payload), decoded_size, depth=0)


def join_payloads(payloads: Sequence[bytes]) -> bytes:
    """Serialize the payloads of a transform's streams. An empty stream has an empty payload."""
    present = [payload for payload in payloads if payload]
    return b"".join([*(encode_varint(len(payload)) for payload in present[:-1]), *present])


def _split_payloads(reader: FieldReader, sizes: Sequence[int]) -> list[tuple[memoryview, int]]:
    """Invert `join_payloads`, and pair each payload with its decoded size."""
    lengths = [reader.read_varint("payload length", 1, 2 * MAX_BLOCK_SIZE) for _ in sizes[1:]]
    payloads = [reader.read_bytes(length, "nested payload") for length in lengths]
    return list(zip([*payloads, reader.read_remaining()], sizes, strict=True))


class _Parser:
    def __init__(self, history: "History | None", history_methods: set[HistoryMethod]) -> None:
        self._history, self._history_methods = history, history_methods
        self._stream_count = self._total_size = 0

    def parse_node(self, payload: memoryview, decoded_size: int, depth: int) -> Node:
        reader = FieldReader(payload)
        method_id = reader.read_byte("codec ID")
        if method_id in HISTORY_METHODS:
            return self._parse_history_node(HISTORY_METHODS[method_id], reader, decoded_size, depth)
        if method_id not in METHODS:
            raise make_version_error(f"codec {method_id}")
        method = METHODS[method_id]
        if isinstance(method, Codec):
            codec = method.load_decoder()
            header = codec.parse_header(reader, decoded_size)
            return CodecNode(codec, header, decoded_size, reader.read_remaining())
        transform = method.load_decoder()
        header = transform.parse_header(reader, decoded_size)
        sizes = [size for size in header.stream_sizes if size]
        self._check_limits(sizes, depth + 1)
        children = [
            self.parse_node(child, size, depth + 1)
            for child, size in _split_payloads(reader, sizes)
        ]
        return TransformNode(transform, header, decoded_size, children)

    def _parse_history_node(
        self, method: HistoryMethod, reader: FieldReader, decoded_size: int, depth: int
    ) -> Node:
        """Each stream of a history transform has the limits of a whole payload."""
        is_root = not depth and not self._history_methods
        if method in self._history_methods or (method.is_sequential and not is_root):
            raise make_damage_error(f"method {method.name} is nested or repeated in a payload")
        self._history_methods.add(method)
        decoder: Any = method.load_decoder()
        header = decoder.parse_header(reader, decoded_size, self._history)
        if not method.is_transform:
            return CodecNode(decoder, header, decoded_size, reader.read_remaining())
        sizes = [size for size in header.stream_sizes if size]
        children = [
            _Parser(self._history, self._history_methods).parse_node(child, size, depth=0)
            for child, size in _split_payloads(reader, sizes)
        ]
        return TransformNode(decoder, header, decoded_size, children)

    def _check_limits(self, sizes: Sequence[int], depth: int) -> None:
        if not sizes:
            raise make_damage_error("all streams of a transform are empty")
        self._stream_count += len(sizes)
        self._total_size += sum(sizes)
        for name, value, limit in (
            ("transform depth", depth, MAX_DEPTH),
            ("stream count", self._stream_count, MAX_STREAM_COUNT),
            ("stream size", max(sizes), MAX_BLOCK_SIZE),
            ("total size of streams", self._total_size, MAX_TOTAL_SIZE),
        ):
            if value > limit:
                raise make_damage_error(f"{name} is {value}, above the limit of {limit}")
