"""Checks a kernel's arguments against its signature, and packs them into 64-bit words.

A signature is a tuple of (name, type) pairs. A type is "int", "float", a span's item format, a
record's class name, or a nested signature. There is a word for each scalar and each address, in
order, and then one for each span's size in bytes. `kernels.compiler.arguments` derives the
signature and unpacks the words.
"""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any, NoReturn, TypeAlias

from jmcode.runtime.buffers import get_address

Signature: TypeAlias = "Sequence[tuple[str, str | Signature]]"

_SCALAR_FORMATS = {"int": "q", "float": "d"}
_FLOAT_FORMATS = "fd"


class ArgumentPacker:
    """Precomputes a signature's layout, so that a call does no work in Python for a scalar."""

    def __init__(self, kernel_name: str, signature: Signature) -> None:
        # Each row starts with an index in the flattened arguments, and the parameter's path.
        self._tuples: list[tuple[int, str, int]] = []  # The field count.
        self._scalars: list[tuple[int, str, str]] = []  # The type's name.
        self._records: list[tuple[int, str, str]] = []  # The class name.
        self._spans: list[tuple[int, str, str]] = []  # The item format.
        self._word_formats: list[str] = []
        self._add_parameter(kernel_name, signature)
        self._pack_words = struct.Struct("".join(self._word_formats) + "q" * len(self._spans)).pack

    def pack(self, arguments: tuple[Any, ...]) -> tuple[bytes, list[memoryview]]:
        """Return the words, and the buffers that they point to. Raises TypeError on a mismatch."""
        words: list[Any] = [arguments]
        for index, path, field_count in self._tuples:
            fields = words[index]
            if not isinstance(fields, tuple) or len(fields) != field_count:
                raise TypeError(f"{path} must be {field_count} values")
            words[index : index + 1] = fields
        for index, path, class_name in self._records:
            if type(words[index]).__name__ != class_name:
                _raise_type_error(path, class_name, words[index])
            words[index] = ctypes.addressof(words[index])
        buffers = []
        for index, path, item_format in self._spans:
            try:
                view = memoryview(words[index])
            except TypeError:
                _raise_type_error(path, "a buffer", words[index])
            size = view.nbytes
            if size and not (view.format == item_format and view.ndim and view.c_contiguous):
                _check_span(path, item_format, view)
            buffers.append(view)
            words[index] = get_address(view)
            words.append(size)
        try:
            return self._pack_words(*words), buffers
        except (struct.error, TypeError):
            self._check_scalars(words)
            raise

    def _add_parameter(self, path: str, parameter_type: "str | Signature") -> None:
        index = len(self._word_formats)
        if not isinstance(parameter_type, str):
            self._tuples.append((index, path, len(parameter_type)))
            for name, field_type in parameter_type:
                self._add_parameter(f"{path}.{name}", field_type)
            return
        self._word_formats.append(_SCALAR_FORMATS.get(parameter_type, "Q"))
        if parameter_type in _SCALAR_FORMATS:
            self._scalars.append((index, path, parameter_type))
        elif len(parameter_type) == 1:
            self._spans.append((index, path, parameter_type))
        else:
            self._records.append((index, path, parameter_type))

    def _check_scalars(self, words: list[Any]) -> None:
        for index, path, type_name in self._scalars:
            try:
                struct.pack(_SCALAR_FORMATS[type_name], words[index])
            except (struct.error, TypeError):
                _raise_type_error(path, f"a 64-bit {type_name}", words[index])


def _check_span(path: str, item_format: str, view: memoryview) -> None:
    """Accept a buffer whose format differs only in signedness or spelling."""
    expected = struct.calcsize(item_format), item_format in _FLOAT_FORMATS
    actual = view.itemsize, view.format[-1] in _FLOAT_FORMATS
    if not (actual == expected and view.ndim and view.c_contiguous):
        raise TypeError(f"{path} must be a contiguous buffer of format {item_format!r}")


def _raise_type_error(path: str, expected: str, value: object) -> NoReturn:
    raise TypeError(f"{path} must be {expected}, not {type(value).__name__}") from None
