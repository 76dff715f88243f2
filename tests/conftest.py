"""Every test runs on kernels that check their indices, and so does every child process."""

import os

os.environ.setdefault("JMCODE_BOUNDSCHECK", "1")

import subprocess
import sys
from functools import cache
from pathlib import Path

import hypothesis
import pytest
import samples
from support import limit_address_space

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Long enough to compile kernels on a busy machine. It only turns a hang into a failure.
TIMEOUT_SECONDS = 300


def pytest_sessionstart(session):
    """Compile all kernels in parallel before a full run, so that no worker waits for another."""
    config = session.config
    is_full_run = config.args_source is not config.ArgsSource.ARGS and not config.option.keyword
    if is_full_run and not (config.option.collectonly or hasattr(config, "workerinput")):
        subprocess.run([sys.executable, "-m", "jmcode", "precompile"], check=True)


@pytest.fixture(scope="session", autouse=True)
def prepend_command_path():
    """Put the `jmcode` command of the environment under test first on PATH."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield


@pytest.fixture
def run_command(tmp_path):
    """Run the real command in `tmp_path`. Keywords go to `subprocess.run`."""

    def run_jmcode(*arguments, **keywords):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path}
        if "stdin" not in keywords:
            defaults["input"] = b""
        command = ["jmcode", *arguments]
        return subprocess.run(command, timeout=TIMEOUT_SECONDS, **defaults | keywords)

    return run_jmcode


@pytest.fixture(scope="session")
def make_prose():
    """`make_prose(size, seed)` is `samples.generate_prose`, cached."""
    return cache(samples.generate_prose)


@pytest.fixture
def limit_memory():
    with limit_address_space():
        yield
