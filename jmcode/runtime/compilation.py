"""Compiles kernels on demand, through the cache.

Compiling happens in a child process, so the caller never imports numba, numpy or LLVM.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import PathFinder
from typing import TypeAlias

from jmcode.runtime import cache as kernel_cache
from jmcode.runtime.progress import compile_listeners
from jmcode.runtime.sources import ROOT_DIRECTORY, hash_sources
from jmcode.runtime.target import Target

# A kernel's name, and the values of its leading parameters.
Variant: TypeAlias = tuple[str, tuple[int, ...]]

# Every supported Python reads this version, so they can share a cache and a wheel.
MARSHAL_VERSION = 4
# Precedes the result on the child's stdout, where other code may also print.
RESULT_MARKER = b"\0jmcode result\0"

_COMPILER_PACKAGE = "jmcode.kernels.compiler"
_PATH_VARIABLES = ("JMCODE_CACHE_DIR", "TMPDIR")


def compile_variants(variants: Sequence[Variant], target: Target) -> list[bytes]:
    """Return each variant's marshalled signature and image. One process compiles all misses."""
    entries = {
        variant: kernel_cache.read_entry(compute_image_key(*variant, target))
        for variant in variants
    }
    if missing := [variant for variant, entry in entries.items() if entry is None]:
        for name in dict(missing):
            for listener in compile_listeners:
                listener(name)
        entries.update(zip(missing, _run_worker(missing, target), strict=True))
    return [entry for entry in entries.values() if entry]


def compute_translation_key(name: str, constant_count: int) -> str:
    return _compute_key(name, constant_count, ["translator"])


def compute_image_key(name: str, constants: tuple[int, ...], target: Target) -> str:
    return _compute_key(name, (constants, target.fields), ["translator", "optimizer", "linker"])


def _compute_key(name: str, parameters: object, stages: list[str]) -> str:
    """Return a key that covers `parameters`, the sources of the kernel and `stages`, and numba."""
    module_names = [f"{_COMPILER_PACKAGE}.{stage}" for stage in stages]
    digest = hash_sources([f"jmcode.kernels.{name.rpartition('.')[0]}", *module_names])
    versions = _read_version_file("numba") + _read_version_file("llvmlite")
    key = hashlib.sha256(repr((name, parameters)).encode() + digest + versions)
    return f"{name}-{key.hexdigest()[:32]}"


@cache
def _read_version_file(package_name: str) -> bytes:
    specification = PathFinder.find_spec(package_name)
    if not (specification and specification.origin):
        raise RuntimeError(f"compiling kernels needs {package_name}, which is not installed")
    with open(os.path.join(os.path.dirname(specification.origin), "_version.py"), "rb") as file:
        return file.read()


def _run_worker(variants: list[Variant], target: Target) -> list[bytes]:
    import subprocess

    names = ", ".join(dict(variants))
    try:
        worker = subprocess.run(
            # -S skips site hooks. The search path is in the environment.
            [_find_interpreter(), "-P", "-S", "-m", f"{_COMPILER_PACKAGE}.worker"],
            input=marshal.dumps((target.fields, variants), MARSHAL_VERSION),
            capture_output=True,
            env=_make_worker_environment(),
            cwd=os.path.dirname(__file__),  # numba reads settings from its working directory.
        )
    except OSError as error:
        raise RuntimeError(f"cannot compile {names}: {error}") from error
    # The status alone proves nothing: where SIGCHLD is ignored, it is always 0.
    result = worker.stdout.partition(RESULT_MARKER)[2]
    if worker.returncode or not result:
        cause = worker.stderr.decode(errors="replace") or f"status {worker.returncode}"
        raise RuntimeError(f"cannot compile {names}:\n{cause}")
    entries: list[bytes] = marshal.loads(result)
    return entries


def _find_interpreter() -> str:
    """Return a Python of this version. Under uWSGI, `sys.executable` is the host program."""
    if os.path.basename(sys.executable or "").startswith("python"):
        return sys.executable
    version = f"{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
    return os.path.join(sys.base_exec_prefix, "bin", f"python{version}")


def _make_worker_environment() -> dict[str, str]:
    # The user's numba settings must not reach the arithmetic.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    for name in _PATH_VARIABLES:
        if environment.get(name):
            environment[name] = os.path.abspath(environment[name])
    search_path = list(map(os.path.abspath, sys.path))
    if ROOT_DIRECTORY not in search_path:  # An editable installation has an import hook instead.
        search_path.insert(0, ROOT_DIRECTORY)
    return environment | {
        "NUMBA_OPT": "0",  # The optimizer handles the whole kernel once.
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(search_path),
    }
