import gzip
import json
import os
import resource
import subprocess
import sys
from functools import partial

import pytest
from commandline import assert_failure, assert_success, list_directory, start_process, wait_for_exit

import jmcode
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.cli import app, batch
from jmcode.cli.parameters import Size
from jmcode.stream import system_limits


@pytest.fixture
def parse_command(monkeypatch):
    """Return the request and operation for a command line, without running it."""

    def parse_command(line):
        calls = []
        monkeypatch.setattr(
            batch, "run_batch", lambda request, operation: not calls.append((request, operation))
        )
        assert app.dispatch_command.main(line.split(), standalone_mode=False) == 0
        return calls[0]

    return parse_command


def test_files_round_trip_silently_and_inputs_stay(run_command, tmp_path, make_prose):
    contents = {"empty": b"", "one": b"1", "run": b"a" * 999, "text": make_prose(20_000)}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    assert assert_success(run_command("compress", *contents)) == b""
    for name, data in contents.items():
        assert (tmp_path / f"{name}.jm").read_bytes() == jmcode.compress(data)
        (tmp_path / name).unlink()
    assert assert_success(run_command("decompress", *list_directory(tmp_path))) == b""
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents
    assert len(list_directory(tmp_path)) == 8


@pytest.mark.parametrize(
    ("compression", "decompression"), [("", "-d"), ("compress -", "compress -d")]
)
def test_filters_round_trip(run_command, make_prose, compression, decompression):
    archive = assert_success(run_command(*compression.split(), input=make_prose(3000)))
    assert archive == jmcode.compress(make_prose(3000))
    assert (
        assert_success(run_command(*decompression.split(), input=archive + archive))
        == make_prose(3000) * 2
    )


def test_threads_do_not_change_the_bytes(run_command, make_prose):
    expected = jmcode.compress(make_prose(200_000), block_size=20 << 10, threads=1)
    assert (
        assert_success(run_command("-T3", "--block-size", "20KiB", input=make_prose(200_000)))
        == expected
    )
    assert assert_success(run_command("-dT3", input=expected)) == make_prose(200_000)


@pytest.mark.parametrize("program", ["jmcode", "jmcode compress", "jmcode -1 -T2"])
def test_tar_round_trips(tmp_path, make_prose, program):
    (tmp_path / "file").write_bytes(make_prose(3000))
    subprocess.run(["tar", "-I", program, "-cf", "t.jm", "file"], cwd=tmp_path, check=True)
    assert make_prose(3000) in jmcode.decompress((tmp_path / "t.jm").read_bytes())
    unpacked = subprocess.check_output(["tar", "-I", program, "-xOf", "t.jm"], cwd=tmp_path)
    assert unpacked == make_prose(3000)


def test_sort_compresses_its_temporary_files(tmp_path):
    lines = [b"%05d\n" % (number * 7919 % 3000) for number in range(3000)]
    (tmp_path / "lines").write_bytes(b"".join(lines))
    command = ["sort", "-S", "100K", "-T", ".", "--parallel=1", "lines"]
    output = subprocess.check_output([*command, "--compress-program=jmcode"], cwd=tmp_path)
    assert output == b"".join(sorted(lines))
    # The buffer is small enough that sort does call the program.
    assert subprocess.run([*command, "--compress-program=false"], cwd=tmp_path).returncode


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("compress", Settings()),
        ("-3", Settings("fast")),
        ("--best -5", Settings("default")),
        ("-1 --best", Settings("best")),
        ("-0", Settings("fastest")),
        ("--fastest", Settings("fastest")),
        ("-dz9en", Settings("best")),
        ("compress -9vc --model mix", Settings("best", "mix")),
        ("--order 0 --kappa 0", Settings(model="markov", markov=MarkovSettings(order=0, kappa=0))),
        (
            "--tree 1,10,00 --alpha 0.1 --precision reference --symbols bits",
            Settings(
                model="markov",
                markov=MarkovSettings(None, ("1", "10", "00"), 0.1, None, "reference", "bits"),
            ),
        ),
    ],
)
def test_options_become_settings(parse_command, line, settings):
    assert parse_command(line)[1].config.settings == settings


def test_options_combine(parse_command):
    request, operation = parse_command("-dfvcT3 --memory-limit 1.5GiB --rm -k a b")
    assert request.force and request.verbose and request.stdout and not request.remove
    assert request.files == ("a", "b")
    assert operation.reads_archives and operation.resources[:2] == (3, 3 << 29)


@pytest.mark.parametrize("text", ["65536", "64k", "64 KB", "64KiB\r", " 0.0625M "])
def test_size_spellings_are_parsed(text):
    assert Size()(text) == 65536


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("compres a", "neither a command"),
        ("--rm test a", "before its options"),
        ("compress --nope", "--nope"),
        ("compress -T-1", "threads"),
        ("compress --model mix --order 2", "markov"),
        ("compress --block-size 1x", "not a size"),
        ("compress --block-size 1G", "block size"),
        ("compress -c -o out", "mutually exclusive"),
        ("compress -o out a b", "one input"),
        ("test --rm a.jm", "--rm"),
        ("-t --rm a.jm", "--rm"),
        ("-lo out a.jm", "-o"),
        ("-M 101%", "percentage"),
        ("-S a/b", "suffix"),
        ("--suffix=", "suffix"),
        ("-ro out a", "one input"),
        ("--json", "--list"),
    ],
)
def test_usage_errors(capfd, monkeypatch, tmp_path, line, phrase):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["jmcode", *line.split()])
    status = app.run_app()
    result = subprocess.CompletedProcess(line, status, stderr=capfd.readouterr().err.encode())
    assert_failure(result, phrase, "--help", status=2)


@pytest.mark.parametrize("threads", ["-T1", "-T4"])
def test_later_files_run_after_failures(run_command, tmp_path, make_prose, threads):
    archive = jmcode.compress(make_prose(3000), block_size=300)
    (tmp_path / "truncated.jm").write_bytes(archive[:-1])
    (tmp_path / "flipped.jm").write_bytes(archive[:40] + b"??" + archive[42:])
    (tmp_path / "gzip.jm").write_bytes(gzip.compress(b"a"))
    (tmp_path / "nameless").write_bytes(archive)
    (tmp_path / "directory.jm").mkdir()
    (tmp_path / "good.jm").write_bytes(archive)
    before = list_directory(tmp_path)
    causes = {
        "missing.jm": "No such file",
        "truncated.jm": "truncated",
        "flipped.jm": "damaged",
        "gzip.jm": "gzip -d",
        "nameless": "-o",
        "directory.jm": "tar",
    }
    result = run_command(*causes, "good.jm", "-d", threads)
    assert result.returncode == 1
    for line, (name, cause) in zip(
        result.stderr.decode().splitlines(), causes.items(), strict=True
    ):
        assert line.startswith(f"jmcode: {name}: ") and cause in line
    assert list_directory(tmp_path) == sorted([*before, "good"])
    assert (tmp_path / "good").read_bytes() == make_prose(3000)


def test_only_checked_blocks_reach_the_output(run_command, make_prose):
    archive = jmcode.compress(make_prose(900), block_size=300)
    result = run_command("-dT4", input=archive[:-2] + b"??")
    assert_failure(result, "(stdin)", "damaged")
    assert result.stdout == make_prose(900)[:600]


def test_finished_blocks_do_not_wait_for_idle_input(tmp_path, make_prose):
    archive = jmcode.compress(make_prose(900), block_size=300)
    with start_process(tmp_path, "jmcode", "-dT8") as process:
        process.stdin.write(archive[:-5])
        assert process.stdout.read(300) + process.stdout.read(300) == make_prose(900)[:600]
        assert assert_success(wait_for_exit(process, archive[-5:])) == make_prose(900)[600:]


@pytest.mark.parametrize(("testing", "listing"), [("test", "list"), ("-t", "-l")])
def test_test_and_list(run_command, tmp_path, make_prose, testing, listing):
    archive = jmcode.compress(make_prose(3000), block_size=2000)
    (tmp_path / "a.jm").write_bytes(archive)
    (tmp_path / "bad.jm").write_bytes(archive + b"junk")
    assert assert_success(run_command(testing, "a.jm")) == b""
    assert_failure(run_command(testing, "bad.jm", "a.jm"), "bad.jm", "trailing garbage")
    assert list_directory(tmp_path) == ["a.jm", "bad.jm"]
    result = run_command(listing, "bad.jm", "a.jm")
    assert_failure(result, "bad.jm")
    _, partial_total, _, _, total, first, second = (
        line.split() for line in result.stdout.decode().splitlines()
    )
    assert partial_total == [*total[:-1], "bad.jm", "(incomplete)"]
    assert total[:3] == [str(len(archive)), "3000", f"{len(archive) / 3000:.3f}"]
    assert (total[-1], first[1], second[1]) == ("a.jm", "2000", "1000")


def test_verbose_names_each_blocks_model(run_command):
    data = b"".join(bytes([n * n % 251]) for n in range(100))
    lines = run_command("-v", "--block-size", "60", input=data).stderr.decode().splitlines()
    assert lines == [
        "jmcode: (stdin): block 1: 60 bytes in 61, stored",
        "jmcode: (stdin): block 2: 40 bytes in 41, stored",
        "jmcode: (stdin): 100 -> 130 bytes, ratio 1.300",
    ]


def test_the_markov_options_reach_the_block(run_command):
    result = run_command("-v", "--tree", "1,10,00", "--symbols", "bits", input=b"\0\0\xff" * 300)
    assert result.stdout and b"markov tree of 3 contexts" in result.stderr
    assert b"markov tree of 3 contexts" in assert_success(run_command("list", input=result.stdout))


def test_impossible_models_are_rejected_and_leave_nothing(run_command, tmp_path):
    (tmp_path / "a").write_bytes(bytes(range(256)))
    assert_failure(run_command("compress", "--alpha", "0.5", "a"), "alpha", status=2)
    assert_failure(
        run_command("compress", "--order", "5", "--symbols", "bytes", "a"),
        "a: ",
        "order",
        "largest",
    )
    assert list_directory(tmp_path) == ["a"]


def test_the_memory_limit_names_the_amount(run_command, make_prose):
    archive = jmcode.compress(make_prose(20_000))
    assert_failure(run_command("-d", "--memory-limit", "25K", input=archive), "MiB of memory")


def test_unusual_file_names(run_command, tmp_path):
    unusual_names = [b"a b", b"-dash", b"caf\xe9", b"n" * 250, b"new\nline", b"list"]
    for name in unusual_names:
        (tmp_path / os.fsdecode(name)).write_bytes(name)
    assert_success(run_command("--rm", "--", *reversed(unusual_names)))
    assert_success(
        run_command("decompress", "--rm", "--", *(name + b".jm" for name in unusual_names))
    )
    assert {bytes(path.name, "utf-8", "surrogateescape") for path in tmp_path.iterdir()} == {
        path.read_bytes() for path in tmp_path.iterdir()
    } == set(unusual_names)  # fmt: skip


def test_an_archive_named_dash_decompresses_to_a_file(run_command, tmp_path):
    (tmp_path / "-.jm").write_bytes(jmcode.compress(b"dash"))
    assert assert_success(run_command("-d", "--", "-.jm")) == b""
    assert (tmp_path / "-").read_bytes() == b"dash"


def test_queued_files_hold_no_descriptor(run_command, tmp_path, make_prose):
    for number in range(40):
        (tmp_path / f"{number:02}").write_bytes(b"small" if number else make_prose(200_000))
    limit_descriptors = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (16, 16))
    assert_success(
        run_command("-T64", "--model=mix", *list_directory(tmp_path), preexec_fn=limit_descriptors)
    )
    assert len(list_directory(tmp_path)) == 80


def test_names_in_messages_are_escaped(run_command, tmp_path):
    name = b"\x1b[2J\n\xff\xc3\xa9\xe2\x80\xae"
    assert_failure(run_command("compress", name), "\\x1b[2J\\n\\xffé\\u202e")
    (tmp_path / os.fsdecode(name)).write_bytes(jmcode.compress(b""))
    assert assert_success(run_command("list", "-q", name)).endswith(
        "\\x1b[2J\\n\\xffé\\u202e\n".encode()
    )


def test_help_version_and_completion(run_command):
    assert b"Examples:" in assert_success(run_command("--help"))
    version = subprocess.check_output([sys.executable, "-m", "jmcode", "--version"])
    assert version.decode() == f"jmcode {jmcode.__version__}\n"
    for words, completion in [
        ("jmcode dec", "decompress"),
        ("jmcode compress --model ma", "markov"),
    ]:
        environment = os.environ | {
            "_JMCODE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert assert_success(run_command(env=environment)).decode() == f"plain,{completion}\n"


def test_coding_imports_no_slow_modules(run_command, make_prose):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    compression = run_command(input=make_prose(4000), env=environment)
    decompression = run_command("-d", input=compression.stdout, env=environment)
    imported = {
        line.split()[-1]
        for line in (compression.stderr + decompression.stderr).decode().splitlines()
    }
    assert "click" in imported and decompression.stdout == make_prose(4000)
    assert not imported & {"numpy", "numba", "logging", "concurrent.futures"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-M0", None),
        ("-M max", None),
        ("-M 50%", system_limits.get_usable_memory() // 2),
        ("--memlimit=1G", 1 << 30),
        ("--memory 2K -Q --no-adjust", 2048),
        ("--memlimit-compress=1M --memlimit-decompress=2M --to-stdout", 1 << 20),
        ("--memlimit-compress=1M --memlimit-decompress=2M --uncompress", 2 << 20),
    ],
)
def test_memory_limits_have_the_forms_of_xz(parse_command, line, expected):
    assert parse_command(line)[1].resources.memory_limit == expected


def test_only_input_that_needs_too_much_memory_is_rejected(run_command, tmp_path):
    (tmp_path / "large").write_bytes(bytes(32 << 20))
    (tmp_path / "small").write_bytes(b"data")
    assert_failure(run_command("-M", "40M", "large", "small"), "large: ", "MiB of memory")
    assert list_directory(tmp_path) == ["large", "small", "small.jm"]


def test_a_missing_first_file_does_not_stop_the_others(run_command, tmp_path):
    (tmp_path / "present").write_bytes(b"data")
    assert_failure(run_command("tests", "present"), "tests: No such file")
    assert list_directory(tmp_path) == ["present", "present.jm"]


def test_a_custom_suffix_is_added_and_removed(run_command, tmp_path):
    (tmp_path / "a").write_bytes(b"one")
    (tmp_path / "b.jm").write_bytes(jmcode.compress(b"two"))
    assert_success(run_command("--rm", "-S", "_z", "a"))
    assert_failure(run_command("-S", "_z", "a_z"), "already ends in _z")
    assert_success(run_command("-d", "--rm", "--suffix=_z", "a_z", "b.jm"))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a": b"one",
        "b": b"two",
    }


def test_recursion_selects_regular_files_by_suffix(run_command, tmp_path):
    logs = tmp_path / "logs"
    (logs / "b/empty").mkdir(parents=True)
    (logs / "a").write_bytes(b"1")
    (logs / "b/old.jm").write_bytes(jmcode.compress(b"2"))
    (logs / "c").write_bytes(b"3")
    (logs / "link").symlink_to(tmp_path)
    os.mkfifo(logs / "fifo")
    assert assert_success(run_command("-dcfr", "logs")) == b"123"
    assert assert_success(run_command("-dcr", "logs")) == b"2"
    assert assert_success(run_command("-r", "logs/b/empty", input=b"not read")) == b""
    assert_success(run_command("-r", "--rm", "logs"))
    assert list_directory(logs) == ["a.jm", "b", "c.jm", "fifo", "link"]
    assert len(assert_success(run_command("list", "-qr", "logs")).splitlines()) == 3
    assert_success(run_command("-dr", "--rm", "logs"))
    assert [(logs / name).read_bytes() for name in ("a", "b/old", "c")] == [b"1", b"2", b"3"]


def test_dcf_copies_other_input_but_reports_damage(run_command, tmp_path):
    contents = {"a": b"", "b": b"\x8aJ", "c": gzip.compress(b"x"), "d": b"line\n" * 200_000}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    assert assert_success(run_command("-dcf", *contents)) == b"".join(contents.values())
    assert_failure(run_command("-dc", "d"), "not a jmcode archive")
    assert_failure(run_command("-dcf", input=jmcode.compress(b"data")[:-1]), "truncated")


def test_list_prints_json(run_command, tmp_path):
    archive = jmcode.compress(b"abcd", block_size=3)
    (tmp_path / "a.jm").write_bytes(archive)
    result = run_command("list", "--json", "a.jm", "-", "missing", input=archive[:-1])
    complete, truncated, missing = json.loads(result.stdout)
    first = {"number": 1, "offset": 0, "compressed_size": 4, "original_size": 3, "memory": 7}
    second = {"number": 2, "offset": 20, "compressed_size": 2, "original_size": 1, "memory": 3}
    blocks = [block | {"model": "stored"} for block in (first, second)]
    totals = {"compressed_size": 34, "original_size": 4, "memory": 7}
    assert complete == {"name": "a.jm", **totals, "error": None, "blocks": blocks}
    assert truncated["blocks"] == [blocks[0], second | {"memory": 0, "model": "truncated"}]
    assert "block 2 at offset 20" in truncated["error"]
    assert (result.returncode, missing["error"]) == (1, "No such file or directory")


def test_list_continues_after_a_damaged_payload(run_command):
    archive = jmcode.compress(b"abcd", block_size=3)
    result = run_command("list", input=archive[:17] + b"?" + archive[18:])
    assert_failure(result, "block 1 at offset 0")
    labels = [line.split()[-1] for line in result.stdout.splitlines()[1:]]
    assert labels == [b"(incomplete)", b"unreadable", b"stored"]
