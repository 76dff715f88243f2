"""Compiling on demand: a stale, damaged or unwritable cache costs a compilation at most."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import TIMEOUT_SECONDS

import jmcode
from jmcode.runtime import cache

KERNEL_SOURCE = """
import os
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.other.helper import get_constant

with open(os.path.join(os.path.dirname(__file__), "translations.log"), "a") as log:
    log.write("translated\\n")
print("output from the compiler process", flush=True)

@jit_inline
def add_constant(value: int, adds: bool) -> int:
    return value + get_constant() if adds else value
"""
HELPER_SOURCE = """
from jmcode.kernels.common.jit import jit_inline

@jit_inline
def get_constant() -> int:
    return {}
"""
PROGRAM = """
import sys
from jmcode.runtime import loader, progress
progress.compile_listeners.append(lambda name: print("compiled", end=" "))
kernel = loader.Kernel("sample.entry.add_constant", [(40,), (50,)])
print(kernel(int(sys.argv[1]), True), end="")
assert not {"llvmlite", "numba", "numpy"} & sys.modules.keys()
"""
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change an owner")


class Installation:
    """A copy of the package with a small kernel whose helper is in another kernel package."""

    def __init__(self, directory):
        self.directory, self.cache = directory, directory / "cache"
        self.kernels = directory / "jmcode/kernels"

    def run_program(self, prologue="", value=40, **variables):
        defaults = {"JMCODE_CACHE_DIR": str(self.cache), "TMPDIR": str(self.directory)}
        return subprocess.check_output(
            [sys.executable, "-c", prologue + PROGRAM, str(value)],
            cwd=self.directory,
            env=os.environ | defaults | variables,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def list_entries(self):
        return set(self.cache.glob("*-*"))

    def get_image_entry(self):
        """Return the entry that holds machine code, not LLVM bitcode."""
        (path,) = (path for path in self.list_entries() if b"BC\xc0\xde" not in path.read_bytes())
        return path

    def count_translations(self):
        return (self.kernels / "sample/translations.log").read_text().count("\n")


@pytest.fixture(scope="module")
def template_installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("installation"))
    shutil.copytree(Path(jmcode.__file__).parent, installation.directory / "jmcode")
    for package in ("sample", "other"):
        (installation.kernels / package).mkdir()
        (installation.kernels / package / "__init__.py").touch()
    (installation.kernels / "sample/entry.py").write_text(KERNEL_SOURCE)
    (installation.kernels / "other/helper.py").write_text(HELPER_SOURCE.format(2))
    assert installation.run_program(PYTHONDONTWRITEBYTECODE="1") == "compiled 42"
    return installation


@pytest.fixture
def warm_installation(template_installation, tmp_path):
    return Installation(shutil.copytree(template_installation.directory, tmp_path / "copy"))


def test_warm_cache_compiles_nothing(warm_installation):
    assert warm_installation.run_program() == "42"


def test_key_covers_imports_across_packages_despite_equal_size_and_mtime(warm_installation):
    helper, old_contents = (
        warm_installation.kernels / "other/helper.py",
        warm_installation.get_image_entry().read_bytes(),
    )
    old_entries, status = warm_installation.list_entries(), helper.stat()
    helper.write_text(HELPER_SOURCE.format(3))
    os.utime(helper, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert warm_installation.run_program() == "compiled 43"
    # The old code is also rejected under the new key.
    for path in old_entries:
        path.unlink()
    warm_installation.get_image_entry().write_bytes(old_contents)
    assert warm_installation.run_program() == "compiled 43"


def test_variants_and_targets_fraction_one_translation(warm_installation):
    assert warm_installation.run_program(value=50) == "compiled 52"
    assert (
        warm_installation.run_program(JMCODE_BOUNDSCHECK="0", JMCODE_CPU="generic") == "compiled 42"
    )
    assert warm_installation.count_translations() == 1


def test_concurrent_processes_compile_once(warm_installation):
    shutil.rmtree(warm_installation.cache)
    with ThreadPoolExecutor(4) as executor:
        outputs = list(executor.map(warm_installation.run_program, [""] * 4))
    assert {output.removeprefix("compiled ") for output in outputs} == {"42"}
    assert warm_installation.count_translations() == 2


@pytest.mark.parametrize(
    "damage_entry",
    [
        pytest.param(lambda path: os.truncate(path, 100), id="truncated"),
        pytest.param(lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?"), id="changed"),
        pytest.param(lambda path: path.chmod(0o666), id="writable by others"),
        pytest.param(lambda path: os.chown(path, 1234, -1), id="other owner", marks=requires_root),
    ],
)
def test_untrusted_entry_is_replaced(warm_installation, damage_entry):
    damage_entry(warm_installation.get_image_entry())
    assert warm_installation.run_program() == "compiled 42"
    assert warm_installation.run_program() == "42"


def test_embedding_host_and_site_hook_do_not_affect_compiling(warm_installation):
    warm_installation.get_image_entry().unlink()
    (warm_installation.directory / "sitecustomize.py").write_text(
        "print('hook', end=' ', flush=True)"
    )
    prologue = "import sys; sys.executable = '/bin/false'"
    assert (
        warm_installation.run_program(prologue, PYTHONPATH=str(warm_installation.directory))
        == "hook compiled 42"
    )
    assert warm_installation.run_program() == "42"


def test_compiling_under_gevent(warm_installation):
    warm_installation.get_image_entry().unlink()
    assert (
        warm_installation.run_program("from gevent import monkey; monkey.patch_all()")
        == "compiled 42"
    )


def test_kernel_runs_with_no_writable_directory(warm_installation):
    unwritable = str(
        warm_installation.kernels / "sample/entry.py/cache"
    )  # Below a file, which stops root too.
    assert (
        warm_installation.run_program(JMCODE_CACHE_DIR=unwritable, TMPDIR=unwritable)
        == "compiled 42"
    )


def test_compiler_failure_is_detected_with_sigchld_ignored(warm_installation):
    (warm_installation.kernels / "other/helper.py").write_text("raise SystemExit(1)")
    entries = warm_installation.list_entries()
    with pytest.raises(subprocess.CalledProcessError) as failure:
        warm_installation.run_program(
            "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
        )
    assert failure.value.returncode == 1  # An exception, not a crash.
    assert warm_installation.list_entries() == entries


@pytest.fixture
def isolate_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("JMCODE_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.mark.usefixtures("isolate_cache")
@pytest.mark.parametrize(
    ("variable", "value", "expected_directory"),
    [
        ("JMCODE_CACHE_DIR", "{}/own", "own"),
        ("XDG_CACHE_HOME", "{}/xdg", "xdg/jmcode"),
        ("XDG_CACHE_HOME", "relative", "home/.cache/jmcode"),
        ("XDG_CACHE_HOME", "", "home/.cache/jmcode"),
        ("HOME", os.devnull, f"jmcode-{os.geteuid()}"),
    ],
)
def test_cache_directory(tmp_path, monkeypatch, variable, value, expected_directory):
    monkeypatch.setenv(variable, value.format(tmp_path))
    cache.write_entry("key", b"contents")
    assert list(tmp_path.rglob("key")) == [tmp_path / expected_directory / "key"]
    assert cache.read_entry("key") == b"contents"


@requires_root
@pytest.mark.usefixtures("isolate_cache")
def test_temporary_directory_of_another_owner_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", os.devnull)
    (tmp_path / "jmcode-0").mkdir()
    os.chown(tmp_path / "jmcode-0", 1234, -1)
    cache.write_entry("key", b"contents")
    assert not list(tmp_path.rglob("key*"))


@pytest.mark.usefixtures("isolate_cache")
def test_eviction_deletes_only_the_least_recently_used_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 2500)
    directory = tmp_path / "home/.cache/jmcode"
    keys = [f"sample.kernel-{index:032x}" for index in range(4)]
    for name, access_time in zip([*keys, "notes.txt"], [50, 20, 30, 40, 10], strict=True):
        cache.write_entry(name, bytes(1000))
        os.utime(directory / name, (access_time, 0))
    cache.evict_entries()
    assert set(os.listdir(directory)) == {keys[0], keys[3], "notes.txt"}
