"""Lossless compression with the modified Jeffreys mixture and context mixing."""

from importlib import import_module
from typing import TYPE_CHECKING

from jmcode.errors import JmcodeError

if TYPE_CHECKING:
    from jmcode.analysis import analyze
    from jmcode.block.reference import Reference
    from jmcode.codecs.markov.mixture import JeffreysMixture, log_jeffreys_constant
    from jmcode.stream.files import open
    from jmcode.stream.incremental import Compressor, Decompressor
    from jmcode.stream.one_shot import compress, decompress

__version__ = "2.0.0"
__all__ = [
    "Compressor",
    "Decompressor",
    "JeffreysMixture",
    "JmcodeError",
    "Reference",
    "analyze",
    "compress",
    "decompress",
    "log_jeffreys_constant",
    "open",
]

# Names are imported on first use, so that LLVM and numpy load only when needed.
_MODULE_NAMES = {
    "Compressor": "stream.incremental",
    "Decompressor": "stream.incremental",
    "JeffreysMixture": "codecs.markov.mixture",
    "Reference": "block.reference",
    "analyze": "analysis",
    "compress": "stream.one_shot",
    "decompress": "stream.one_shot",
    "log_jeffreys_constant": "codecs.markov.mixture",
    "open": "stream.files",
}

if not TYPE_CHECKING:  # Type checkers would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _MODULE_NAMES:
            raise AttributeError(f"module 'jmcode' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"jmcode.{_MODULE_NAMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
