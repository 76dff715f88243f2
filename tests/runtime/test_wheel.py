"""The wheel holds every kernel, and runs outside the checkout without numba, LLVM or a cache."""

import ast
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import check
import click
import pytest
from conftest import TIMEOUT_SECONDS

import jmcode
from jmcode.runtime import cache
from jmcode.runtime.precompilation import find_variants
from jmcode.runtime.sources import ROOT_DIRECTORY

KERNEL_VARIABLES = ("JMCODE_BOUNDSCHECK", "JMCODE_CPU")
# Imports every module but the kernels and the optional adapters, and loads what they declare.
LOAD_ALL_KERNELS = """
import importlib, pkgutil, jmcode
from jmcode.runtime import loader
for module in pkgutil.walk_packages(jmcode.__path__, "jmcode."):
    if module.name.split(".")[1] not in ("__main__", "kernels", "fsspec", "numcodecs"):
        importlib.import_module(module.name)
variants = {(kernel.name, row) for kernel in loader.Kernel.declared for row in kernel.variants}
print(len(variants), [variant for variant in variants if not loader.read_precompiled(*variant)])
"""


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    """Build a source distribution, and the wheel from that, through the tests' kernel cache."""
    directory = tmp_path_factory.mktemp("source")
    shutil.copytree(Path(jmcode.__file__).parent, directory / "jmcode")
    for name in ("LICENSE", "README.md", "pyproject.toml", "setup.py"):
        shutil.copy(Path(ROOT_DIRECTORY, name), directory)
    environment = {name: os.environ[name] for name in os.environ if name not in KERNEL_VARIABLES}
    environment["JMCODE_CACHE_DIR"] = os.path.abspath(next(cache.list_directories(create=True)))
    command = [sys.executable, "-m", "build", "--no-isolation", directory]
    subprocess.run(command, env=environment, check=True, timeout=2 * TIMEOUT_SECONDS)
    (path,) = directory.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def run_installed(wheel_path, tmp_path_factory):
    """Run Python with only the wheel and click, and with no directory for a cache."""
    directory = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(directory)
    (directory / "click").symlink_to(Path(click.__file__).parent)

    def run_python(*arguments, data=b"", search_path=(), **variables):
        python_path = os.pathsep.join([str(directory), *search_path])
        environment = {"PYTHONPATH": python_path, "HOME": os.devnull, "TMPDIR": os.devnull}
        return subprocess.run(
            [sys.executable, "-S", *arguments],
            input=data,
            capture_output=True,
            cwd=directory,
            env=environment | variables,
            timeout=TIMEOUT_SECONDS,
        )

    return run_python


def test_wheel_runs_without_compiling(wheel_path, run_installed, make_prose, tmp_path):
    """One test, so that only one pytest-xdist worker builds the wheel."""
    assert wheel_path.name.endswith(f"-py3-none-linux_{platform.machine()}.whl")

    variant_count = len(find_variants())
    result = run_installed("-c", LOAD_ALL_KERNELS, search_path=sys.path, MPLCONFIGDIR=str(tmp_path))
    assert result.stdout.decode() == f"{variant_count} []\n", result.stderr
    result = run_installed("-m", "jmcode", "precompile", search_path=sys.path)
    assert result.stdout.decode().startswith(f"{variant_count} compiled kernels in "), result.stderr

    result = run_installed(check.__file__)
    assert result.stdout.decode() == f"{len(check.DIGESTS)} archives open\n", result.stderr
    text = make_prose(100_000, 1)
    assert run_installed("-m", "jmcode", data=text).stdout == jmcode.compress(text)

    # Precompiled kernels are never used where bounds checks are requested.
    result = run_installed("-m", "jmcode", data=text, JMCODE_BOUNDSCHECK="1")
    assert result.returncode == 1
    assert result.stderr.endswith(b"compiling kernels needs numba, which is not installed\n")


def test_every_kernel_is_declared_at_module_level():
    """The build finds a `Kernel` only if importing its module creates it."""
    module_count = 0
    for path in Path(jmcode.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        module_count += bool(find_declarations(tree))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                assert not find_declarations(node), f"{path}:{node.lineno}"
    assert module_count


def find_declarations(tree):
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func).split(".")[-1] == "Kernel"]
