"""Compiles kernel functions that tests define, with the product's compiler."""

from jmcode.kernels.compiler import linker, optimizer, translator
from jmcode.runtime import loader
from jmcode.runtime.target import get_target


def compile_probe(function, *constants, target=None):
    """Return a callable for an annotated kernel `function`, with leading `constants` fixed."""
    signature, symbol, bitcode = translator.translate_kernel(function, len(constants))
    elf = optimizer.emit_object(bitcode, symbol, constants, target or get_target())
    return loader.load_function(function.__name__, signature, linker.link_object(elf))
