"""Helpers for the command's tests."""

import os
import stat
import subprocess
import time
from contextlib import contextmanager

import pytest
from conftest import TIMEOUT_SECONDS


def assert_success(result):
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def assert_failure(result, *phrases, status=1):
    """Assert one line on standard error that has every phrase."""
    (line,) = result.stderr.decode().splitlines()
    assert result.returncode == status and line.startswith("jmcode: ")
    for phrase in phrases:
        assert phrase in line


def list_directory(directory):
    return sorted(os.listdir(directory))


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


@contextmanager
def start_process(directory, *command, **keywords):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=directory, bufsize=0, **pipes | keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_exit(process, data=None):
    stdout, stderr = process.communicate(data, timeout=TIMEOUT_SECONDS)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def make_device(directory, name):
    """Return /dev/NAME, or for root a copy of it, so that a bug cannot damage the real device."""
    if os.geteuid():
        return f"/dev/{name}"
    path = directory / name
    try:
        os.mknod(path, stat.S_IFCHR | 0o666, os.stat(f"/dev/{name}").st_rdev)
        os.close(os.open(path, os.O_WRONLY))
    except PermissionError:
        pytest.skip("cannot make a device here")
    return str(path)
