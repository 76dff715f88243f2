"""Data that a writer accepted is stored, however the writer or its process ends."""

import ctypes
import gc
import io
import os
import pickle
import platform
import subprocess
import sys
import threading

import framing
import numpy as np
import pytest
from samples import generate_random_bytes

import jmcode
from jmcode import JmcodeError
from jmcode.stream import container, decoding


@pytest.fixture
def run_program(tmp_path):
    """Run Python source in `tmp_path`, require a silent success, and return the data in a.jm."""

    def run_source(source):
        command = [sys.executable, "-W", "error::ResourceWarning", "-c", source]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")
        return jmcode.decompress((tmp_path / "a.jm").read_bytes())

    return run_source


@pytest.mark.parametrize("mode", ["wb", "wt"])
def test_flush_stores_everything_written_so_far(tmp_path, mode):
    path, expected = tmp_path / "a.jm", b""
    with jmcode.open(path, mode, block_size=10) as file:
        for line in ("one\n", "", "ten bytes\n", "longer than a block\n"):
            file.write(line if mode == "wt" else line.encode())
            file.flush()
            expected += line.encode()
            decompressor = jmcode.Decompressor()
            assert decompressor.decompress(path.read_bytes()) == expected
            assert not decompressor.eof
    assert jmcode.decompress(path.read_bytes()) == expected


def test_closing_a_text_file_adds_no_frame(tmp_path):
    with jmcode.open(tmp_path / "a.jm", "wt") as file:
        file.write("text")
    assert (tmp_path / "a.jm").read_bytes() == jmcode.compress(b"text")


def test_flushed_data_crosses_a_pipe_that_stays_open(make_prose):
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, False)  # Reading too far then fails instead of hanging.
    with (
        open(read_descriptor, "rb", 0) as source,
        open(write_descriptor, "wb") as sink,
        jmcode.open(sink, "w") as writer,
        jmcode.open(source, threads=4) as reader,
    ):
        for seed in range(2):
            writer.write(make_prose(20_000, seed))
            writer.flush()
            assert reader.read(20_000) == make_prose(20_000, seed)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize(
    "open_file",
    [
        lambda path: jmcode.open(path, "wt"),
        lambda path: io.TextIOWrapper(jmcode.open(path, "wb")),
        lambda path: io.TextIOWrapper(jmcode.open(io.BufferedWriter(io.FileIO(path, "w")), "wb")),
    ],
)
def test_a_writer_in_a_reference_cycle_stores_its_data(tmp_path, open_file):
    cycle = [open_file(tmp_path / "a.jm")]
    cycle.append(cycle)
    cycle[0].write("line\n" * 1000)
    del cycle
    gc.collect()
    assert jmcode.decompress((tmp_path / "a.jm").read_bytes()) == b"line\n" * 1000


def test_exit_handlers_and_finalizers_can_write(run_program, tmp_path):
    source = """
import atexit
atexit.register(lambda: log.file.write("handler " * 1000))
import jmcode
class Log:
    def __del__(self):
        self.file.write("finalizer")
        self.file.close()
log = Log()
log.file = jmcode.open("a.jm", "wt")
log.file.write("main ")
"""
    assert run_program(source) == b"main " + b"handler " * 1000 + b"finalizer"
    assert (tmp_path / "a.jm").stat().st_size < 200


def test_a_text_write_in_a_forked_child_fails(run_program):
    source = """
import os, sys, jmcode
with jmcode.open("a.jm", "wt") as file:
    file.write("parent")
    if not os.fork():
        try:
            file.write("child")
        except ValueError:
            sys.exit(7)
        sys.exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
"""
    assert run_program(source) == b"parent"


@pytest.mark.parametrize(("file", "child_status"), [('"a.jm"', 0), ("source", 7)])
def test_a_forked_reader_does_not_move_its_parent(run_program, tmp_path, file, child_status):
    chunks = [generate_random_bytes(4077, seed) for seed in range(40)]
    (tmp_path / "a.jm").write_bytes(b"".join(map(jmcode.compress, chunks)))
    source = f"""
import os, jmcode
with open("a.jm", "rb") as source, jmcode.open({file}, threads=1) as file:
    expected = jmcode.open("a.jm").read()
    start = file.read(10)
    if not os.fork():
        try:
            os._exit(start + file.read() != expected)
        except ValueError:
            os._exit(7)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == {child_status}
    assert start + file.read() == expected
"""
    assert run_program(source) == b"".join(chunks)


def test_appending_to_a_truncated_archive_is_rejected(tmp_path):
    path, archive = tmp_path / "a.jm", jmcode.compress(generate_random_bytes(30), block_size=10)
    for size in range(1, len(archive)):
        path.write_bytes(archive)
        jmcode.open(path, "a").close()
        path.write_bytes(archive[:size])
        with open(path, "ab") as write_only:
            for file in (path, write_only, io.BytesIO(archive[:size])):
                with pytest.raises(JmcodeError, match=r"cannot append.*jmcode recover"):
                    jmcode.open(file, "a")
        assert path.read_bytes() == archive[:size]
    path.write_bytes(b"plain text")
    with pytest.raises(JmcodeError, match="not a jmcode archive"):
        jmcode.open(path, "a")


def test_repeated_appends_read_a_constant_number_of_headers(tmp_path, monkeypatch):
    calls, read_header = [], container.read_header
    monkeypatch.setattr(container, "read_header", lambda *a: calls.append(1) or read_header(*a))
    for _ in range(50):
        with jmcode.open(tmp_path / "a.jm", "a") as file:
            file.write(b"x")
    assert len(calls) <= 3 * 50
    assert jmcode.decompress((tmp_path / "a.jm").read_bytes()) == b"x" * 50


@pytest.mark.parametrize("size", [1, 3, 4, 5, 19, 20, 21, 10_240])
def test_zero_padding_may_follow_an_archive(tmp_path, size):
    path = tmp_path / "a.jm"
    path.write_bytes(jmcode.compress(b"one") + bytes(size))
    assert jmcode.decompress(path.read_bytes(), max_size=3) == b"one"
    for data in (b"", b"two"):
        with jmcode.open(path, "a") as file:
            file.write(data)
    with jmcode.open(path) as file:
        assert file.seek(-2, io.SEEK_END) == 4
        assert file.read() == b"wo"
    with pytest.raises(JmcodeError, match="not a jmcode archive"):
        jmcode.decompress(bytes(size) + jmcode.compress(b"one"))


def test_errors_name_the_block_and_its_offset():
    archive = jmcode.compress(generate_random_bytes(300), block_size=100)
    offset = 4 + len(framing.split_frames(archive)[0][0])
    for index in (offset + 3, offset + 50):
        damaged = bytearray(archive)
        damaged[index] ^= 1
        for data in (damaged, archive[:index]):
            with pytest.raises(JmcodeError, match=rf"\(block 2 at offset {offset}\)$"):
                jmcode.decompress(data)


def test_truncation_is_an_eof_error_that_can_be_pickled():
    with pytest.raises(EOFError) as caught:
        jmcode.open(io.BytesIO(jmcode.compress(b"data")[:-1])).read()
    assert isinstance(caught.value, JmcodeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_files_have_the_attributes_of_lzma_files(tmp_path):
    path, values = tmp_path / "a.jm", np.arange(1000)
    for mode in ("wb", "rb"):
        with jmcode.open(path, mode, preset=None) as file:
            assert (file.name, file.mode) == (str(path), mode)
            assert os.path.samestat(os.fstat(file.fileno()), path.stat())
            if mode == "wb":
                np.save(file, values)
            else:
                np.testing.assert_array_equal(np.load(file), values)
                assert file.seek(-(10**6), io.SEEK_END) == 0


def test_an_iterator_keeps_its_file_open():
    assert [line for line in jmcode.open(io.BytesIO(jmcode.compress(b"a\nb")))] == [b"a\n", b"b"]


def test_decoders_never_see_a_mutable_archive(monkeypatch):
    archive, check_data = bytearray(jmcode.compress(b"data")), container.check_data

    def check_and_modify(header, data):
        check_data(header, data)
        archive[-1] ^= 1

    monkeypatch.setattr(container, "check_data", check_and_modify)
    assert jmcode.decompress(archive) == b"data"


def test_a_small_markov_block_is_decoded_on_an_interruptible_thread(monkeypatch):
    names, decode_frame = [], decoding._decode_frame

    def record_thread(frame, node):
        names.append(threading.current_thread().name)
        return decode_frame(frame, node)

    monkeypatch.setattr(decoding, "_decode_frame", record_thread)
    jmcode.decompress(jmcode.compress(b"abc" * 99, order=1) + jmcode.compress(b"a"))
    assert sorted(names) == sorted(["jmcode", threading.current_thread().name])


@pytest.mark.parametrize("keywords", [{}, {"order": 1, "alpha": 0.1}])
@pytest.mark.parametrize("size", [1000, 20_000])
def test_the_rounding_mode_changes_no_byte(make_prose, size, keywords):
    data, upward = make_prose(size), {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]
    expected = jmcode.compress(data, **keywords)
    assert ctypes.pythonapi.fesetround(upward) == 0
    try:
        actual = jmcode.compress(data, **keywords), jmcode.decompress(expected)
        assert ctypes.pythonapi.fegetround() == upward
    finally:
        ctypes.pythonapi.fesetround(0)
    assert actual == (expected, data)


def test_a_dropped_writer_ends_its_archive_at_once(tmp_path):
    jmcode.open(tmp_path / "a.jm", "wb").write(b"data")
    assert (tmp_path / "a.jm").read_bytes() == jmcode.compress(b"data")
