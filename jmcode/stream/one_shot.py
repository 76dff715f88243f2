"""One-shot compression and decompression."""

import io
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING, Unpack

from jmcode.block.arrays import ArrayLayout, detect_layout, make_byte_view
from jmcode.errors import JmcodeError
from jmcode.stream import container, decoding, options
from jmcode.stream.byte_io import CopyingCursor, Cursor
from jmcode.stream.container import Frame
from jmcode.stream.encoding import EncodingTaskFactory, FrameSerializer
from jmcode.stream.options import EncoderConfig, Options, ResourceOptions
from jmcode.stream.pool import Pool, defer_errors

if TYPE_CHECKING:
    from typing_extensions import Buffer


def compress(data: "Buffer", **keywords: Unpack[Options]) -> bytes:
    """Return the archive of the bytes-like object `data`.

    `preset` is "fastest", "fast", "default", "best" or 0 to 9. `model` is "auto", "markov" or
    "mix". `order`, `tree`, `alpha`, `kappa`, `precision` and `symbols` constrain the Markov model.
    `block_size`, `threads` and `memory_limit` are as in the command. `reference` is data that
    resembles `data`, as bytes or a Reference; decompression needs it too. `window_size` allows
    matches across blocks, up to that distance. An invalid value raises ValueError.
    """
    config = options.parse_options(**keywords)
    return compress_view(make_byte_view(data), config, detect_layout(data))


def compress_view(view: memoryview, config: EncoderConfig, layout: ArrayLayout | None) -> bytes:
    """Return the archive of the bytes in `view`, which hold an array if `layout` is given."""
    factory = EncodingTaskFactory(config, layout)
    tasks = chain(factory.feed(view), factory.finish())
    archive, serializer = io.BytesIO(), FrameSerializer()
    with closing(
        Pool[Frame](config.resources.threads, config.resources.memory_limit).map(tasks)
    ) as done:
        for task in done:
            archive.writelines(serializer.serialize_frame(task.get_result()))
    return archive.getvalue()


def decompress(
    data: "Buffer", *, max_size: int | None = None, **keywords: Unpack[ResourceOptions]
) -> bytes:
    """Return the contents of the archive `data`, or of several concatenated archives.

    Raises JmcodeError if any of it is damaged or foreign, or, before decoding anything,
    if it holds more than `max_size` bytes.
    """
    resources = options.parse_resources(**keywords)
    view = make_byte_view(data)
    if max_size is not None:
        _check_size(view, max_size)
    # Payloads are copied from a buffer that may change after its checksums have been verified.
    read = Cursor(view).read if type(data) is bytes else CopyingCursor(view).read
    tasks = defer_errors(decoding.generate_tasks(read, resources))
    contents = io.BytesIO()
    with closing(
        Pool[decoding.Block](resources.threads, resources.memory_limit).map(tasks)
    ) as done:
        for task in done:
            contents.write(task.get_result().data)
    return contents.getvalue()


def _check_size(archive: memoryview, max_size: int) -> None:
    if max_size < 0:
        raise ValueError(f"max_size must be 0 or more, not {max_size}")
    read = Cursor(archive).read
    size = 0
    for header in decoding.read_headers(read):
        container.read_frame(read, header)
        size += header.size
    if size > max_size:
        raise JmcodeError(f"the archive holds {size} bytes, more than max_size ({max_size})")
