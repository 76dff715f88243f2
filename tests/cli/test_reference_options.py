import subprocess

import pytest
from commandline import assert_failure, assert_success
from samples import generate_random_bytes

import jmcode

REFERENCE = generate_random_bytes(20_000)
DATA = REFERENCE[5000:] + b"new"


@pytest.fixture(autouse=True)
def write_files(tmp_path):
    (tmp_path / "ref").write_bytes(REFERENCE)
    (tmp_path / "a").write_bytes(DATA)
    (tmp_path / "hard").hardlink_to(tmp_path / "ref")
    (tmp_path / "soft").symlink_to("ref")


def test_every_command_takes_the_reference(run_command, tmp_path):
    assert_success(run_command("--reference", "ref", "a"))
    assert (tmp_path / "a.jm").read_bytes() == jmcode.compress(DATA, reference=REFERENCE)
    assert (tmp_path / "a.jm").stat().st_size < len(DATA) / 10
    for command in (["-dc"], ["decompress", "-c"], ["recover", "-c"], ["test"]):
        output = assert_success(run_command(*command, "--reference=ref", "a.jm"))
        assert output == (b"" if command == ["test"] else DATA)
        assert_failure(run_command(*command, "a.jm"), "--reference")
    assert_failure(run_command("-t", "--reference=a", "a.jm"), "wrong reference")
    assert_failure(run_command("-c", "--reference=missing", "a"), "missing: cannot read")


@pytest.mark.parametrize("name", ["ref", "hard", "soft"])
def test_the_reference_is_never_overwritten(run_command, tmp_path, name):
    archive = jmcode.compress(b"other")
    for command in ("compress", "decompress", "recover"):
        result = run_command(command, "--reference=ref", "-fo", name, input=archive)
        assert_failure(result, "is the reference")
    with open(tmp_path / name, "ab") as file:
        assert_failure(run_command("--reference=ref", "-c", "a", stdout=file), "is the reference")
    assert (tmp_path / name).read_bytes() == REFERENCE


@pytest.mark.parametrize("name", ["ref", "soft"])
def test_the_reference_is_never_removed(run_command, tmp_path, name):
    assert_failure(run_command("--rm", "--reference", name, "ref", "a"), "ref: kept")
    assert (tmp_path / "ref").read_bytes() == REFERENCE and not (tmp_path / "a").exists()


def test_one_pipe_cannot_be_both_reference_and_input(run_command):
    assert_failure(run_command("--reference=/dev/stdin", input=DATA), "pipe")


def test_long_sets_the_window_and_tar_may_pass_it_in_both_directions(run_command, tmp_path):
    for option, size in (("--long", 1 << 30), ("--window-size=1M", 1 << 20)):
        archive = assert_success(run_command(option, "--block-size=20000", input=REFERENCE * 2))
        assert archive == jmcode.compress(REFERENCE * 2, block_size=20_000, window_size=size)
    command = ["tar", "-I", "jmcode --long", "-f", "t.jm"]
    subprocess.run([*command, "-c", "a"], cwd=tmp_path, check=True)
    assert subprocess.check_output([*command, "-xO"], cwd=tmp_path) == DATA
