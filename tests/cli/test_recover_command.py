import gzip
from pathlib import Path

import framing
from commandline import assert_failure, assert_success, list_directory
from samples import generate_random_bytes

import jmcode

DATA = generate_random_bytes(400)
# Frames start at the offsets 0, 118, 232 and 346, and each payload has 101 bytes.
ARCHIVE = jmcode.compress(DATA, block_size=100)


def test_the_report_lists_each_lost_range(run_command, tmp_path):
    damaged = ARCHIVE[:150] + b"??" + ARCHIVE[152:-10]
    (tmp_path / "a.jm").write_bytes(damaged)
    result = run_command("recover", "a.jm")
    assert result.returncode == 1
    assert result.stderr.decode().replace("jmcode: a.jm: ", "").splitlines() == [
        "lost original bytes 100 to 199 (archive bytes 118 to 231): the block is damaged",
        "output bytes 200 to 289 have no checksum, "
        "and are right only if truncation is the block's only damage",
        "lost original bytes 390 to 399 (archive bytes 346 to 449): the block is truncated",
        "recovered 290 bytes",
    ]
    assert (tmp_path / "a").read_bytes() == DATA[:100] + DATA[200:390]
    assert (tmp_path / "a.jm").read_bytes() == damaged


def test_offsets_refer_to_the_output_after_a_loss_of_unknown_size(run_command):
    result = run_command("recover", input=ARCHIVE[:118] + bytes(20) + ARCHIVE[138:-1] + b"?")
    assert (result.returncode, result.stdout) == (1, DATA[:100] + DATA[200:300])
    assert b"lost an unknown number of bytes at output offset 100 " in result.stderr
    assert b"lost 100 bytes at output offset 200 " in result.stderr


def test_the_status_is_0_if_nothing_is_lost(run_command):
    assert assert_success(run_command("recover", input=ARCHIVE)) == DATA
    result = run_command("recover", input=ARCHIVE[:118] + b"\xc9" + ARCHIVE[119:])
    assert (result.returncode, result.stdout) == (0, DATA)
    assert b"repaired the block at archive offset 118" in result.stderr


def test_no_file_is_changed_or_created_without_a_result(run_command, tmp_path):
    (tmp_path / "a.jm").write_bytes(ARCHIVE[:-1])
    assert_failure(run_command("recover", "-f", "a.jm", "-o", "./a.jm"), "input itself")
    assert_failure(run_command("recover", "--rm", "a.jm"), "--rm", status=2)
    result = run_command("recover", "-fo", "a.jm", input=gzip.compress(b"other"))
    assert result.returncode == 1 and b"nothing could be recovered" in result.stderr
    assert list_directory(tmp_path) == ["a.jm"] and (tmp_path / "a.jm").read_bytes() == ARCHIVE[:-1]


def test_other_commands_name_the_block_and_the_remedy(run_command):
    assert_failure(run_command("test", input=ARCHIVE[:-1]), "block 4 at offset 346", "recover")


def test_archives_of_release_1_0_0_are_recovered(run_command):
    paths = (Path(__file__).parents[1] / "golden/1.0.0").glob("*.jm")
    archives = [path.read_bytes() for path in sorted(paths) if path.stat().st_size < 2000]
    archives = [archive for archive in archives if len(framing.split_frames(archive)) == 1]
    assert len(archives) >= 5
    result = run_command("recover", input=b"".join(b"garbage" + archive for archive in archives))
    assert (result.returncode, result.stdout) == (1, jmcode.decompress(b"".join(archives)))
