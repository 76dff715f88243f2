"""The compiler process, which `runtime.compilation` starts.

It reads a target and variants from stdin, and writes their compiled kernels to stdout. It takes
the cache's locks itself, so a caller's threads, greenlets and forks never hold one.
"""

import gc
import marshal
import os
import sys
from functools import cache
from importlib import import_module

from jmcode.runtime import cache as kernel_cache
from jmcode.runtime import compilation
from jmcode.runtime.target import Target


def compile_variant(name: str, constants: tuple[int, ...], target: Target) -> bytes:
    """Return a variant's signature and image, marshalled. Another process may have cached them."""
    key = compilation.compute_image_key(name, constants, target)
    with kernel_cache.lock_entries(name):
        if (entry := kernel_cache.read_entry(key)) is None:
            from jmcode.kernels.compiler import linker, optimizer

            signature, symbol, bitcode = marshal.loads(_get_translation(name, len(constants)))
            image = linker.link_object(optimizer.emit_object(bitcode, symbol, constants, target))
            entry = marshal.dumps((signature, image), compilation.MARSHAL_VERSION)
            kernel_cache.write_entry(key, entry)
    return entry


@cache
def _get_translation(name: str, constant_count: int) -> bytes:
    key = compilation.compute_translation_key(name, constant_count)
    if (entry := kernel_cache.read_entry(key)) is None:
        from jmcode.kernels.compiler import translator

        module_name, _, function_name = f"jmcode.kernels.{name}".rpartition(".")
        kernel = getattr(import_module(module_name), function_name)
        translation = translator.translate_kernel(kernel, constant_count)
        entry = marshal.dumps(translation, compilation.MARSHAL_VERSION)
        kernel_cache.write_entry(key, entry)
    return entry


def main() -> None:
    gc.disable()  # Little of what numba allocates is garbage, and collection takes a second.
    sys.modules["scipy"] = None  # type: ignore[assignment]  # numba would import it, for BLAS.
    target_fields, variants = marshal.loads(sys.stdin.buffer.read())
    target = Target(*target_fields)
    entries = [compile_variant(name, constants, target) for name, constants in variants]
    kernel_cache.evict_entries()
    sys.stdout.flush()
    sys.stdout.buffer.write(compilation.RESULT_MARKER + marshal.dumps(entries))
    sys.stdout.flush()
    os._exit(0)  # Freeing numba's objects would take a tenth of the run.


if __name__ == "__main__":
    main()
