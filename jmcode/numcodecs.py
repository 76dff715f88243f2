"""The numcodecs codec "jmcode", which numcodecs and Zarr find through an entry point."""

from typing import Any, Unpack

from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray, ndarray_copy

from jmcode.codec_options import check_codec_options
from jmcode.stream.one_shot import compress, decompress
from jmcode.stream.options import Options


class Jmcode(Codec):
    """Takes the keywords of `jmcode.compress`, except `reference`.

    It uses one thread by default, since its callers code many chunks at once.
    """

    codec_id = "jmcode"

    def __init__(self, **keywords: Unpack[Options]) -> None:
        check_codec_options(keywords)
        self.__dict__.update(keywords)  # The base class takes these as the configuration.

    def encode(self, buf: Any) -> bytes:
        return compress(_get_c_order_array(buf), **self._get_keywords())

    def decode(self, buf: Any, out: Any = None) -> Any:
        keywords = self._get_keywords()
        data = decompress(
            _get_c_order_array(buf),
            max_size=None if out is None else ensure_ndarray(out).nbytes,
            threads=keywords["threads"],
            memory_limit=keywords.get("memory_limit"),
        )
        return ndarray_copy(data, out)

    def _get_keywords(self) -> dict[str, Any]:
        return {"threads": 1} | self.__dict__


def _get_c_order_array(buffer: Any) -> Any:
    """Return a view of `buffer` in memory order, which is the order of every numcodecs codec."""
    array = ensure_ndarray(buffer)
    return array.T if array.flags.f_contiguous and not array.flags.c_contiguous else array
