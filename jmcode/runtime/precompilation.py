"""Finds every declared kernel and compiles all of them in parallel, for the build or the cache."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

from jmcode.runtime import cache, loader
from jmcode.runtime.compilation import Variant, compile_variants, compute_image_key
from jmcode.runtime.sources import ROOT_DIRECTORY
from jmcode.runtime.target import Target, get_target

_PACKAGE_DIRECTORY = Path(ROOT_DIRECTORY, "jmcode")
# Each takes about 300 MB, and a container may see far more cores than it has memory for.
_MAX_PROCESS_COUNT = 8


def find_variants() -> list[Variant]:
    """Import each module that declares a `Kernel`, and return the variants of all kernels."""
    for path in sorted(_PACKAGE_DIRECTORY.rglob("*.py")):
        if b"Kernel(" in path.read_bytes():
            parts = path.relative_to(ROOT_DIRECTORY).with_suffix("").parts
            import_module(".".join(parts).removesuffix(".__init__"))
    return sorted(
        {(kernel.name, row) for kernel in loader.Kernel.declared for row in kernel.variants}
    )


def compile_in_parallel(variants: list[Variant], target: Target) -> dict[Variant, bytes]:
    """Compile `variants` through the cache, with one process for each kernel package.

    A package's kernels share functions, which their process translates once.
    """
    packages: dict[str, list[Variant]] = {}
    for variant in variants:
        packages.setdefault(variant[0].partition(".")[0], []).append(variant)
    # Starting with the largest keeps every core busy until the end.
    batches = [packages[name] for name in sorted(packages, key=_measure_source_size, reverse=True)]
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MAX_PROCESS_COUNT)) as executor:
        results = executor.map(partial(compile_variants, target=target), batches)
        return {
            variant: entry
            for batch, entries in zip(batches, results, strict=True)
            for variant, entry in zip(batch, entries, strict=True)
        }


def fill_cache() -> Counter[str]:
    """Cache the variants that the wheel lacks. Return how many variants each directory holds."""
    counts, target, missing = Counter[str](), get_target(), []
    for variant in find_variants():
        if loader.read_precompiled(*variant):
            counts[loader.PRECOMPILED_DIRECTORY] += 1
        else:
            missing.append(variant)
    for variant in compile_in_parallel(missing, target):
        if not (found := cache.find_entry(compute_image_key(*variant, target))):
            raise RuntimeError("cannot write the kernel cache; set JMCODE_CACHE_DIR to a directory")
        counts[found[0]] += 1
    return counts


def write_precompiled(directory: str, target: Target) -> None:
    """Write every kernel for `target` below `directory`, where the loader looks for it."""
    for variant, entry in compile_in_parallel(find_variants(), target).items():
        path = Path(loader.get_precompiled_path(directory, target.cpu, *variant))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(entry)


def _measure_source_size(package_name: str) -> int:
    paths = (_PACKAGE_DIRECTORY / "kernels" / package_name).rglob("*.py")
    return sum(path.stat().st_size for path in paths)
