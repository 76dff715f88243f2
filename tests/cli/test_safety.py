"""No error, signal or race may cause data loss."""

import errno
import os
import random
import resource
import signal
import stat
import struct
import subprocess

import pytest
from commandline import (
    assert_failure,
    assert_success,
    list_directory,
    make_device,
    start_process,
    wait_for_exit,
    wait_until,
)
from hypothesis import given
from hypothesis import strategies as st

import jmcode
from jmcode.cli import batch, outputs
from jmcode.cli.operations import CompressOperation
from jmcode.cli.request import Request
from jmcode.cli.sparse import find_holes
from jmcode.stream import options

DATA = b"the only copy\n"


@pytest.fixture
def input_path(tmp_path):
    (tmp_path / "a").write_bytes(DATA)
    return tmp_path / "a"


@pytest.fixture
def compress_in_process(tmp_path, monkeypatch, capfd):
    """Compress the file `a` in this process, where system calls can be watched. Return stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(outputs, "install_signal_handlers", lambda: None)

    def compress_in_process(**keywords):
        succeeded = batch.run_batch(
            Request(("a",), **keywords), CompressOperation(options.parse_options())
        )
        errors = capfd.readouterr().err
        assert succeeded == (not errors)
        return errors

    return compress_in_process


def patch_before_call(monkeypatch, name, action):
    real = getattr(os, name)
    monkeypatch.setattr(os, name, lambda *arguments: (action(*arguments), real(*arguments))[1])


def make_failing_call(number):
    def raise_error(*arguments):
        raise OSError(number, os.strerror(number))

    return raise_error


def wait_for_partial_output(directory):
    return wait_until(
        lambda: [path for path in directory.glob(".jmcode-*") if path.stat().st_size]
    )[0]


def test_an_existing_output_needs_force(run_command, input_path, tmp_path):
    (tmp_path / "a.jm").write_bytes(b"old")
    assert_failure(run_command("compress", "a"), "a.jm", "-f")
    assert (tmp_path / "a.jm").read_bytes() == b"old"
    assert_success(run_command("compress", "-f", "a"))
    assert (tmp_path / "a.jm").read_bytes() == jmcode.compress(DATA)


def test_a_dangling_link_needs_force_and_is_not_followed(run_command, input_path, tmp_path):
    (tmp_path / "a.jm").symlink_to("nowhere")
    assert_failure(run_command("compress", "a"), "already exists")
    assert_success(run_command("compress", "-f", "a"))
    assert list_directory(tmp_path) == ["a", "a.jm"] and not (tmp_path / "a.jm").is_symlink()


def test_a_bad_archive_forced_over_a_good_file_leaves_it(
    run_command, input_path, tmp_path, make_prose
):
    (tmp_path / "a.jm").write_bytes(jmcode.compress(make_prose(900), block_size=300)[:-1])
    assert_failure(run_command("decompress", "-f", "--rm", "a.jm"), "truncated")
    assert list_directory(tmp_path) == ["a", "a.jm"] and input_path.read_bytes() == DATA


@pytest.mark.parametrize("output", ["./a", "hard", "soft"])
def test_the_input_is_never_the_output(run_command, input_path, tmp_path, output):
    (tmp_path / "hard").hardlink_to(input_path)
    (tmp_path / "soft").symlink_to(input_path)
    assert_failure(run_command("compress", "-f", "--rm", "a", "-o", output), "input itself")
    assert input_path.read_bytes() == DATA


def test_the_input_is_never_the_output_through_redirection(run_command, input_path, tmp_path):
    (tmp_path / "b").write_bytes(b"another")
    with input_path.open("ab") as appending, input_path.open("rb") as reading:
        assert_failure(run_command("-fc", "b", "a", stdout=appending), "input itself")
        assert_failure(run_command("-fo", "a", stdin=reading), "input itself")
    assert input_path.read_bytes() == DATA


def test_one_files_output_may_be_the_next_input(run_command, tmp_path):
    (tmp_path / "a.jm").write_bytes(jmcode.compress(b"stale"))
    (tmp_path / "a.jm.jm").write_bytes(jmcode.compress(jmcode.compress(DATA)))
    assert_success(run_command("-df", "--rm", "a.jm.jm", tmp_path / "a.jm"))
    assert list_directory(tmp_path) == ["a"] and (tmp_path / "a").read_bytes() == DATA


def test_a_device_is_written_and_the_input_kept(run_command, input_path, tmp_path):
    null = make_device(tmp_path, "null")
    assert_success(run_command("compress", "-q", "--rm", "a", "-o", null))
    assert_success(run_command("compress", "-f", "a", "-o", null))
    assert stat.S_ISCHR(os.stat(null).st_mode) and input_path.exists()
    assert_failure(
        run_command("compress", "a", "-o", make_device(tmp_path, "full")), "full: No space left"
    )


def test_a_full_standard_output(run_command, input_path):
    with open(os.open("/dev/full", os.O_WRONLY), "wb") as full:
        assert_failure(run_command("-c", "a", stdout=full), "(stdout): No space left")
        assert_failure(
            run_command("list", input=jmcode.compress(b""), stdout=full), "(stdout): No space left"
        )


def test_a_fifo_is_written_but_read_only_with_a_named_output(run_command, input_path, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with start_process(tmp_path, "cat", "fifo") as reader:
        assert_success(run_command("compress", "a", "-o", "fifo"))
        assert wait_for_exit(reader).stdout == jmcode.compress(DATA)
    assert_failure(run_command("compress", "fifo"), "not a regular file")
    assert (tmp_path / "fifo").is_fifo()


def test_a_link_to_standard_output_is_written_through(run_command, input_path, tmp_path):
    (tmp_path / "stdout").symlink_to("/dev/fd/1")
    with open(tmp_path / "redirected", "wb") as redirected:
        assert_success(run_command("-f", "a", "-o", "stdout", stdout=redirected))
    assert (tmp_path / "stdout").is_symlink()
    assert (tmp_path / "redirected").read_bytes() == jmcode.compress(DATA)


def test_process_substitution_and_closed_streams(input_path, tmp_path):
    script = "jmcode -o b.jm <(cat a) && jmcode a <&- >&- 2>&- && ! jmcode -c a >&- 2>&-"
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    for name in ("a.jm", "b.jm"):
        assert (tmp_path / name).read_bytes() == jmcode.compress(DATA)


def test_mode_times_and_owner_are_copied(run_command, input_path, tmp_path):
    input_path.chmod(0o640)
    os.utime(input_path, ns=(1_000_000_001, 2_000_000_002))
    if os.geteuid() == 0:
        os.chown(input_path, 1234, 5678)
    assert_success(run_command("compress", "a"))
    source, copy = input_path.stat(), (tmp_path / "a.jm").stat()
    assert (copy.st_mode, copy.st_uid, copy.st_gid) == (0o100640, source.st_uid, source.st_gid)
    assert (copy.st_atime_ns, copy.st_mtime_ns) == (1_000_000_001, 2_000_000_002)


def test_another_group_gains_no_rights(compress_in_process, input_path, tmp_path, monkeypatch):
    input_path.chmod(0o664)
    monkeypatch.setattr(os, "fchown", make_failing_call(errno.EPERM))
    assert not compress_in_process()
    assert (tmp_path / "a.jm").stat().st_mode == 0o100644


def test_the_output_is_private_until_it_is_complete(tmp_path):
    with start_process(
        tmp_path, "jmcode", "-T1", "--block-size=4", "-o", "out", umask=0o027
    ) as process:
        process.stdin.write(DATA)
        assert wait_for_partial_output(tmp_path).stat().st_mode == 0o100600
        assert not (tmp_path / "out").exists()
        assert_success(wait_for_exit(process))
    assert list_directory(tmp_path) == ["out"] and (tmp_path / "out").stat().st_mode == 0o100640


@pytest.mark.parametrize("links", [True, False])
def test_a_concurrently_created_output_is_not_replaced(
    compress_in_process, input_path, tmp_path, monkeypatch, links
):
    if not links:
        monkeypatch.setattr(os, "link", make_failing_call(errno.EPERM))
    assert not compress_in_process(output="free")
    patch_before_call(monkeypatch, "fchmod", lambda *_: (tmp_path / "a.jm").write_bytes(b"theirs"))
    assert "already exists" in compress_in_process(remove=True)
    assert list_directory(tmp_path) == ["a", "a.jm", "free"]
    assert (tmp_path / "a.jm").read_bytes() == b"theirs"


def test_rm_waits_for_the_file_and_its_directory_to_be_synced(
    compress_in_process, input_path, tmp_path, monkeypatch
):
    synced = []

    def record_sync(descriptor):
        synced.append(
            (os.fstat(descriptor).st_ino, input_path.exists(), (tmp_path / "a.jm").exists())
        )

    patch_before_call(monkeypatch, "fsync", record_sync)
    assert not compress_in_process(remove=True)
    archive, directory = (tmp_path / "a.jm").stat().st_ino, tmp_path.stat().st_ino
    assert synced == [(archive, True, False), (directory, True, True)]
    assert list_directory(tmp_path) == ["a.jm"]


def test_rm_keeps_the_input_if_syncing_fails(
    compress_in_process, input_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "fsync", make_failing_call(errno.EIO))
    assert "a.jm: Input/output error" in compress_in_process(remove=True)
    assert list_directory(tmp_path) == ["a"]


def test_rm_reports_a_failed_removal(compress_in_process, input_path, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "unlink", make_failing_call(errno.EACCES))
    assert "a: cannot be removed (Permission denied)" in compress_in_process(
        remove=True, force=True
    )
    assert list_directory(tmp_path) == ["a", "a.jm"]


@pytest.mark.parametrize("change", ["rewritten", "replaced"])
def test_rm_keeps_an_input_that_changed(
    compress_in_process, input_path, tmp_path, monkeypatch, change
):
    os.utime(input_path, (1, 1))

    def modify_input(descriptor):
        if change == "replaced":
            input_path.unlink()
        input_path.write_bytes(DATA.upper())

    patch_before_call(monkeypatch, "fsync", modify_input)
    assert "changed" in compress_in_process(remove=True)
    assert input_path.read_bytes() == DATA.upper()


def test_rm_removes_hard_links_and_leaves_symbolic_ones(run_command, input_path, tmp_path):
    (tmp_path / "hard").hardlink_to(input_path)
    (tmp_path / "soft").symlink_to(input_path)
    assert_success(run_command("-qT4", "--rm", "soft", "a", "hard"))
    assert list_directory(tmp_path) == ["a.jm", "hard.jm", "soft", "soft.jm"]


def test_rm_never_applies_with_c(run_command, input_path):
    result = run_command("--rm", "-c", "a")
    assert (
        result.stdout == jmcode.compress(DATA) and b"kept" in result.stderr and input_path.exists()
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_the_old_file_and_no_partial_one(input_path, tmp_path, number):
    def reset_signals():
        for signal_number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(signal_number, signal.SIG_DFL)

    with start_process(
        tmp_path, "jmcode", "-T1", "--block-size=4", "-fo", "a", preexec_fn=reset_signals
    ) as process:
        process.stdin.write(DATA)
        temporary = wait_for_partial_output(tmp_path)
        process.send_signal(number)
        assert process.wait() == -number and process.stderr.read() == b""
    assert input_path.read_bytes() == DATA
    assert temporary.exists() == (number == signal.SIGKILL)


def test_nohup_is_respected(tmp_path):
    with start_process(
        tmp_path, "nohup", "jmcode", "-T1", "--block-size=4", "-o", "out"
    ) as process:
        process.stdin.write(DATA)
        wait_for_partial_output(tmp_path)
        process.send_signal(signal.SIGHUP)
        assert_success(wait_for_exit(process))
    assert jmcode.decompress((tmp_path / "out").read_bytes()) == DATA


def test_running_out_of_space_leaves_only_the_input(run_command, tmp_path):
    (tmp_path / "a.jm").write_bytes(jmcode.compress(random.Random(0).randbytes(5000)))
    result = run_command(
        "-d", "--rm", "a.jm", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
    )
    assert_failure(result, "a: File too large")
    assert list_directory(tmp_path) == ["a.jm"]


def test_a_closed_pipe_is_silent(run_command, input_path):
    reading, writing = os.pipe()
    os.close(reading)
    result = run_command("-c", "a", stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_non_blocking_pipes_lose_nothing(tmp_path):
    data = random.Random(0).randbytes(300_000)

    def set_non_blocking():
        os.set_blocking(0, False)
        os.set_blocking(1, False)

    with start_process(tmp_path, "jmcode", "-d", preexec_fn=set_non_blocking) as process:
        assert assert_success(wait_for_exit(process, jmcode.compress(data))) == data


ACL_NAME = "system.posix_acl_access"
# user::rw- user:12345:rw- group::--- mask::rw- other::---
ACL_ENTRIES = [(1, 6, -1), (2, 6, 12345), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ACL_ENTRIES)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        pytest.skip(f"the file system does not support {name}: {error}")


def test_special_bits_acl_and_user_attributes_survive_rm(run_command, input_path):
    set_attribute(input_path, ACL_NAME, ACL)
    set_attribute(input_path, "user.origin", b"here")
    input_path.chmod(0o7660)
    assert_success(run_command("--rm", "a"))
    assert_success(run_command("-d", "--rm", "a.jm"))
    assert input_path.stat().st_mode == 0o107660
    assert [os.getxattr(input_path, name) for name in (ACL_NAME, "user.origin")] == [ACL, b"here"]


def test_rm_keeps_a_file_whose_acl_is_not_copied(compress_in_process, input_path, monkeypatch):
    set_attribute(input_path, ACL_NAME, ACL)
    monkeypatch.setattr(os, "setxattr", make_failing_call(errno.ENOTSUP))
    assert "a: kept" in compress_in_process(remove=True)
    assert input_path.exists() and os.stat("a.jm").st_mode == 0o100600


def test_setuid_never_applies_to_another_owner(compress_in_process, input_path, monkeypatch):
    input_path.chmod(0o6755)
    monkeypatch.setattr(os, "fchown", make_failing_call(errno.EPERM))
    assert "a: kept" in compress_in_process(remove=True)
    assert input_path.exists() and os.stat("a.jm").st_mode == 0o100755


def test_a_default_acl_gives_no_access_to_the_output(run_command, input_path, tmp_path):
    input_path.chmod(0o640)
    set_attribute(tmp_path, "system.posix_acl_default", ACL)
    assert_success(run_command("a"))
    assert ACL_NAME not in os.listxattr(tmp_path / "a.jm")


def test_force_syncs_before_it_replaces(compress_in_process, input_path, tmp_path, monkeypatch):
    (tmp_path / "a.jm").write_bytes(b"old")
    contents = []
    patch_before_call(
        monkeypatch, "fsync", lambda _: contents.append((tmp_path / "a.jm").read_bytes())
    )
    assert not compress_in_process(force=True)
    assert contents == [b"old"]


def test_rm_accepts_a_directory_that_cannot_sync(compress_in_process, input_path, monkeypatch):
    def reject_directory(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    patch_before_call(monkeypatch, "fsync", reject_directory)
    assert not compress_in_process(remove=True)
    assert os.listdir() == ["a.jm"]


def test_an_input_that_shrinks_is_an_error(compress_in_process, input_path, monkeypatch):
    patch_before_call(monkeypatch, "read", lambda *_: os.truncate(input_path, 3))
    assert f"shrank from {len(DATA)} to 3 bytes" in compress_in_process()
    assert os.listdir() == ["a"]


def test_files_whose_size_is_nominal_are_read(run_command):
    for path in ("/proc/version", "/sys/devices/system/cpu/online"):
        with open(path, "rb") as file:
            assert jmcode.decompress(assert_success(run_command("-c", path))) == file.read()


def test_restored_files_are_sparse(run_command, tmp_path):
    data = (b"x" + bytes((1 << 20) - 2)) * 4
    (tmp_path / "a.jm").write_bytes(jmcode.compress(data, block_size=999_999))
    assert_success(run_command("-d", "a.jm"))
    assert_success(run_command("-d", "--no-sparse", "a.jm", "-o", "dense"))
    for name, mode in (("redirected", "wb"), ("appended", "ab"), ("dense", "r+b")):
        with open(tmp_path / name, mode) as file:
            assert_success(run_command("-dc", "a.jm", stdout=file))
    outputs = [tmp_path / name for name in ("a", "redirected", "appended", "dense")]
    assert all(path.read_bytes() == data for path in outputs)
    assert all(path.stat().st_blocks * 512 < len(data) / 20 for path in outputs[:2])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9000))), st.integers(0, 5000))
def test_holes_are_exactly_the_aligned_zero_pages(runs, offset):
    data = b"".join(bytes([value]) * length for value, length in runs)
    pages = range(-offset % 4096, len(data), 4096)
    expected = [page for page in pages if data[page : page + 4096] == bytes(4096)]
    holes = find_holes(memoryview(data), offset)
    assert [page for start, end in holes for page in range(start, end, 4096)] == expected
