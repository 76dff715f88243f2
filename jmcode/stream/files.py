"""`jmcode.open`."""

import io
import os
from contextlib import ExitStack
from typing import IO, Any, Literal, Unpack, overload

from jmcode.stream import options
from jmcode.stream.appending import check_appendable
from jmcode.stream.byte_io import PositionalFile
from jmcode.stream.options import Options, ResourceOptions
from jmcode.stream.reader import BufferedArchiveReader
from jmcode.stream.writer import TextModeWriter, TextWriter, Writer

File = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes] | io.IOBase


@overload
def open(file: File, mode: Literal["r", "rb"] = "rb", **keywords: Unpack[Options]) -> IO[bytes]: ...
@overload
def open(
    file: File, mode: Literal["w", "wb", "a", "ab", "x", "xb"], **keywords: Unpack[Options]
) -> IO[bytes]: ...
@overload
def open(
    file: File,
    mode: Literal["rt", "wt", "at", "xt"],
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **keywords: Unpack[Options],
) -> io.TextIOWrapper: ...
@overload
def open(
    file: File,
    mode: str,
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **keywords: Unpack[Options],
) -> IO[Any]: ...
def open(
    file: Any,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **keywords: Unpack[Options],
) -> Any:
    """Open an archive, given a path or a binary file object, which is then left open.

    The mode is r, w, a or x, and then b (the default) or t. Writing takes the keywords of
    `jmcode.compress`; reading takes `threads`, `memory_limit` and `reference`.
    """
    action, kind = mode[:1], mode[1:]
    if action not in ("r", "w", "a", "x") or kind not in ("", "b", "t"):
        raise ValueError(f"invalid mode {mode!r}")
    if kind == "t":
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)  # Fail before truncating a file.
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline need a text mode, such as rt")
    binary: Any = open_binary(file, action, keywords, for_text=kind == "t")
    if kind != "t":
        return binary
    return (io.TextIOWrapper if action == "r" else TextWriter)(binary, encoding, errors, newline)


def open_binary(
    file: Any, action: str, keywords: Any, *, close_file: bool = False, for_text: bool = False
) -> io.BufferedIOBase:
    """Open `file` for `action` (r, w, a or x). `keywords` are validated before it is opened."""
    is_path = isinstance(file, str | bytes | os.PathLike)
    owns_file = is_path or close_file
    method = "read" if action == "r" else "write"
    if not is_path and (not hasattr(file, method) or isinstance(file, io.TextIOBase)):
        raise TypeError(f"expected a path or a binary file object, not {type(file).__name__}")
    if action == "r":
        writing_keys = Options.__optional_keys__ - ResourceOptions.__optional_keys__
        if extra := [key for key in keywords.keys() & writing_keys if keywords[key] is not None]:
            raise ValueError(f"{min(extra)} is only for writing")
        resources = options.parse_resources(
            **{key: value for key, value in keywords.items() if key not in writing_keys}
        )
        return BufferedArchiveReader(
            _open_for_reading(file) if is_path else file, owns_file, resources
        )
    config = options.parse_options(**keywords)
    with ExitStack() as stack:
        if is_path:  # Unbuffered, because a forked child would write its copy of a buffer.
            file = stack.enter_context(io.FileIO(os.fspath(file), action))
        if action == "a":
            check_appendable(file, allow_prefix=not is_path)
        stack.pop_all()
    if for_text:
        return TextModeWriter(file, owns_file, config, appending=action == "a")
    return Writer(file, owns_file, config)


def _open_for_reading(path: Any) -> IO[bytes]:
    file = io.FileIO(os.fspath(path))
    return io.BufferedReader(PositionalFile(file) if file.seekable() else file)
