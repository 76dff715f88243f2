"""Importing this module registers the compression "jmcode" and the suffix .jm with fsspec."""

import io
from typing import IO, Unpack

from fsspec.compression import register_compression

from jmcode.stream.files import open_binary
from jmcode.stream.options import Options


def _wrap_file(file: IO[bytes], mode: str = "rb", **keywords: Unpack[Options]) -> io.BufferedIOBase:
    # `filesystem.open` returns only this wrapper, and a remote file is not stored until closed.
    return open_binary(file, mode[0], keywords, close_file=True)


register_compression("jmcode", _wrap_file, "jm", force=True)
