"""The codec "jmcode" for Zarr format 3, which Zarr finds through an entry point."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

from zarr.abc.codec import BytesBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer

from jmcode.block.arrays import ArrayLayout, make_byte_view, make_layout
from jmcode.codec_options import check_codec_options
from jmcode.stream import options
from jmcode.stream.one_shot import compress_view, decompress
from jmcode.stream.options import Options


@dataclass(frozen=True, init=False)
class JmcodeCodec(BytesBytesCodec):
    """Takes the keywords of `jmcode.compress`, except `reference`.

    It uses one thread by default, since Zarr codes many chunks at once.
    """

    is_fixed_size = False
    configuration: dict[str, Any] = field(hash=False)

    def __init__(self, **keywords: Unpack[Options]) -> None:
        check_codec_options(keywords)
        object.__setattr__(self, "configuration", dict(keywords))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "jmcode", "configuration": dict(self.configuration)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of an archive depends on its data")

    async def _encode_single(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> Buffer:
        keywords: dict[str, Any] = {"threads": 1} | self.configuration
        config = options.parse_options(**keywords)
        view = make_byte_view(chunk_bytes.as_numpy_array())
        layout = _get_chunk_layout(chunk_spec, len(view))
        archive = await asyncio.to_thread(compress_view, view, config, layout)
        return chunk_spec.prototype.buffer.from_bytes(archive)

    async def _decode_single(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> Buffer:
        keys = self.configuration.keys() & options.ResourceOptions.__optional_keys__
        keywords: dict[str, Any] = {"threads": 1} | {key: self.configuration[key] for key in keys}
        archive = make_byte_view(chunk_bytes.as_numpy_array())
        data = await asyncio.to_thread(decompress, archive, **keywords)
        return chunk_spec.prototype.buffer.from_bytes(data)


def _get_chunk_layout(chunk_spec: ArraySpec, size: int) -> ArrayLayout | None:
    """Return the layout that Zarr's default serializer gives a chunk, if it has `size` bytes."""
    dtype = chunk_spec.dtype.to_native_dtype()
    if size != dtype.itemsize * math.prod(chunk_spec.shape) or dtype.hasobject:
        return None
    return make_layout(dtype.newbyteorder("<"), chunk_spec.shape)
