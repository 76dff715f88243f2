import os
import pty
import re
import select
import signal
import termios

import pytest
from commandline import assert_failure, assert_success, start_process, wait_for_exit, wait_until

import jmcode


class Terminal:
    def __init__(self):
        self.master_descriptor, self.device = pty.openpty()
        self._output = b""

    def read_output(self):
        while select.select([self.master_descriptor], [], [], 0.05)[0]:
            self._output += os.read(self.master_descriptor, 1 << 16)
        return self._output


@pytest.fixture
def pseudo_terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.master_descriptor)
    os.close(terminal.device)


def test_bare_jmcode_prints_help(run_command, pseudo_terminal):
    assert_success(run_command(stdin=pseudo_terminal.device, stdout=pseudo_terminal.device))
    assert b"Usage: jmcode" in pseudo_terminal.read_output()


@pytest.mark.parametrize("arguments", [[], ["compress"]])
def test_archives_are_not_written_to_a_terminal(run_command, pseudo_terminal, arguments):
    assert_failure(
        run_command(*arguments, input=b"data", stdout=pseudo_terminal.device), "terminal", "-f"
    )
    assert pseudo_terminal.read_output() == b""


def test_force_writes_an_archive_and_text_needs_none(run_command, pseudo_terminal):
    assert_success(run_command("-f", input=b"data", stdout=pseudo_terminal.device))
    assert_success(
        run_command("-d", input=jmcode.compress(b"plain"), stdout=pseudo_terminal.device)
    )
    assert re.fullmatch(rb"\x8aJM.*plain", pseudo_terminal.read_output(), re.DOTALL)


@pytest.mark.parametrize("command", ["decompress", "test", "list"])
def test_archives_are_not_read_from_a_terminal(run_command, pseudo_terminal, command):
    assert_failure(run_command(command, stdin=pseudo_terminal.device), "terminal", "-f")


def test_typed_text_ends_at_one_ctrl_d(run_command, pseudo_terminal):
    os.write(pseudo_terminal.master_descriptor, b"typed\n\x04")
    assert assert_success(run_command("compress", stdin=pseudo_terminal.device)) == jmcode.compress(
        b"typed\n"
    )


def test_long_work_shows_progress_and_erases_it(tmp_path, pseudo_terminal):
    termios.tcsetwinsize(pseudo_terminal.device, (24, 50))
    name = "long-name-" * 9
    (tmp_path / name).write_bytes(os.urandom(2 << 20))
    command = ["jmcode", "-1c", "--block-size=16K", name]
    with start_process(tmp_path, *command, stderr=pseudo_terminal.device) as process:
        # The work is as slow as its reader.
        wait_until(
            lambda: process.stdout.read(8 << 10) and b"left" in pseudo_terminal.read_output()
        )
        assert wait_for_exit(process).returncode == 0
    *lines, last = pseudo_terminal.read_output().decode().split("\r\x1b[K")
    assert re.fullmatch(r"[-a-z]+: \d+%, .+B, .+B/s, \d+:\d\d left", lines[-1])
    assert len(lines[-1]) < 50 and last == ""


def test_a_first_run_prints_a_compile_notice(tmp_path, pseudo_terminal, make_prose):
    (tmp_path / "a").write_bytes(make_prose(3000))
    cold_cache_options = {"env": os.environ | {"JMCODE_CACHE_DIR": "cache"}, "process_group": 0}
    with start_process(
        tmp_path, "jmcode", "a", stderr=pseudo_terminal.device, **cold_cache_options
    ) as process:
        wait_until(lambda: pseudo_terminal.read_output() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert re.fullmatch(rb"jmcode: compiling[^\n]*\n(\r\x1b\[K.*)?", pseudo_terminal.read_output())
    assert set(os.listdir(tmp_path)) <= {"a", "cache"}
