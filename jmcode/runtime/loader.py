"""Declares, loads and calls kernels."""

import ctypes
import marshal
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, ClassVar

from jmcode.kernels.common.interface import CANCELLED, OUT_OF_BOUNDS
from jmcode.runtime.arguments import ArgumentPacker, Signature
from jmcode.runtime.image import Image, map_image
from jmcode.runtime.target import GENERIC_CPU, get_target

# The build writes it. An editable installation has none.
PRECOMPILED_DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(__file__)), "precompiled")

_ENTRY_TYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)


class Cancelled(Exception):
    """A kernel stopped because its progress record was cancelled."""


class Kernel:
    """The function `jmcode.kernels.<name>`, loaded on first use. Declare it at module level.

    Each of `variants` gives values for the leading parameters, which are fixed at compile time.
    Call it with all parameters, as its annotations say. It releases the GIL and returns an int.
    """

    declared: ClassVar[list["Kernel"]] = []

    def __init__(self, name: str, variants: Iterable[tuple[int, ...]] = ((),)) -> None:
        self.name = name
        self.variants = list(dict.fromkeys(tuple(map(int, variant)) for variant in variants))
        self._constant_count = len(self.variants[0])
        self._functions: dict[tuple[int, ...], Callable[..., int]] = {}
        Kernel.declared.append(self)

    def __call__(self, *arguments: Any) -> int:
        constants = arguments[: self._constant_count]
        function = self._functions.get(constants) or self._load_variant(constants)
        return function(*arguments[self._constant_count :])

    def _load_variant(self, constants: tuple[int, ...]) -> Callable[..., int]:
        """Takes no lock, which a fork could copy. Threads that race each map an equal copy."""
        if constants not in self.variants:
            raise TypeError(f"kernel {self.name} declares no variant {constants}")
        constants = tuple(map(int, constants))
        entry = read_precompiled(self.name, constants)
        if entry is None:
            from jmcode.runtime.compilation import compile_variants

            (entry,) = compile_variants([(self.name, constants)], get_target())
        return self._functions.setdefault(
            constants, load_function(self.name, *marshal.loads(entry))
        )


def get_precompiled_path(directory: str, cpu: str, name: str, constants: tuple[int, ...]) -> str:
    return os.path.join(directory, cpu, "_".join([name, *map(str, constants)]) + ".bin")


def load_function(name: str, signature: Signature, image: Image) -> Callable[..., int]:
    """Map `image`, and return a function that checks its arguments and calls it."""
    entry = _ENTRY_TYPE(map_image(image))
    pack_arguments = ArgumentPacker(name, signature).pack

    def call_entry(*arguments: Any) -> int:
        words, _buffers = pack_arguments(arguments)
        result: int = entry(words)
        if result == CANCELLED:
            raise Cancelled
        if result == OUT_OF_BOUNDS:
            raise IndexError(f"kernel {name} went out of bounds")
        return result

    return call_entry


def read_precompiled(name: str, constants: tuple[int, ...]) -> bytes | None:
    """Return a variant from the installed wheel, if it has one that suits this process."""
    target = get_target()
    if target.checks_bounds or target.features:
        return None
    # A wheel that was built on an older CPU holds generic code, which runs on any.
    for cpu in [target.cpu] if os.environ.get("JMCODE_CPU") else [target.cpu, GENERIC_CPU]:
        path = get_precompiled_path(PRECOMPILED_DIRECTORY, cpu, name, constants)
        with suppress(FileNotFoundError), open(path, "rb") as file:
            return file.read()
    return None
