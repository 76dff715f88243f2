import io
import os
import random
import subprocess
import sys
import tarfile
from types import SimpleNamespace
from unittest.mock import Mock
from zlib import crc32

import framing
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jmcode
from jmcode import JmcodeError
from jmcode.block import selection
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.stream import decoding


class ShortIOStream(io.RawIOBase):
    """Like a pipe, it cannot seek and moves only a few bytes a call."""

    def __init__(self, data=b""):
        self.inner = io.BytesIO(data)

    def readinto(self, buffer):
        return self.inner.readinto(memoryview(buffer)[:7])

    def write(self, data):
        return self.inner.write(data[:7])


@pytest.fixture(scope="module")
def concatenated_archive(make_prose):
    """3,000 bytes, as three archives of which one is empty."""
    parts = (make_prose(3000)[:1700], b"", make_prose(3000)[1700:])
    return b"".join(jmcode.compress(part, block_size=500) for part in parts)


def test_write_append_and_exclusive_modes(tmp_path):
    path = tmp_path / "a.jm"
    for name, mode, data in [
        (path, "x", b"old"),
        (str(path), "wb", b"one"),
        (bytes(path), "a", b"2"),
    ]:
        with jmcode.open(name, mode) as file:
            assert file.write(data) == file.tell() == len(data)
    assert path.read_bytes() == jmcode.compress(b"one") + jmcode.compress(b"2")
    with jmcode.open(path) as file:
        assert file.read() == b"one2"
    with pytest.raises(FileExistsError):
        jmcode.open(path, "x")


def test_text_modes(tmp_path):
    with jmcode.open(tmp_path / "a.jm", "wt", encoding="utf-16-le", newline="\r\n") as file:
        file.write("één\ntwee\n")
    assert jmcode.decompress((tmp_path / "a.jm").read_bytes()) == "één\r\ntwee\r\n".encode(
        "utf-16-le"
    )
    with jmcode.open(tmp_path / "a.jm", "rt", encoding="utf-16-le") as file:
        assert list(file) == ["één\n", "twee\n"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("first", [("wt", "é"), ("at", "é"), ("wt", "")])
def test_text_has_one_byte_order_mark(tmp_path, encoding, first):
    for mode, text in (first, ("at", "more")):
        with jmcode.open(tmp_path / "a.jm", mode, encoding=encoding) as file:
            file.writelines(text)
    expected = (first[1] + "more").encode(encoding)
    assert jmcode.decompress((tmp_path / "a.jm").read_bytes()) == expected


@pytest.mark.parametrize(
    ("mode", "keywords"),
    [
        ("w+", {}),
        ("wbt", {}),
        ("w", {"encoding": "utf-8"}),
        ("w", {"preset": 12}),
        ("wt", {"encoding": "no such"}),
        ("r", {"preset": 1}),
    ],
)
def test_bad_arguments_leave_the_file_unchanged(tmp_path, mode, keywords):
    (tmp_path / "a").write_bytes(b"precious")
    with pytest.raises((ValueError, LookupError)):
        jmcode.open(tmp_path / "a", mode, **keywords)
    assert (tmp_path / "a").read_bytes() == b"precious"


def test_a_callers_file_may_do_short_io_and_stays_open(make_prose):
    sink = ShortIOStream()
    with jmcode.open(sink, "w", block_size=400) as file:
        file.write(make_prose(1000)[:500])
        file.write(make_prose(1000)[500:])
    assert sink.inner.getvalue() == jmcode.compress(make_prose(1000), block_size=400)
    source = ShortIOStream(sink.inner.getvalue())
    with jmcode.open(source) as file:
        assert not file.seekable()
        assert file.read() == make_prose(1000)
    assert not sink.closed and not source.closed


def test_a_complete_archive_is_read_while_its_pipe_stays_open(make_prose):
    reading, writing = os.pipe()
    os.write(writing, jmcode.compress(make_prose(20_000)))
    os.set_blocking(reading, False)  # So that reading too far fails, and does not hang.
    with open(reading, "rb", 0) as pipe, open(writing, "wb"):
        counted = Mock(wraps=pipe)
        with jmcode.open(counted, threads=4) as file:
            assert file.read(20_000) == make_prose(20_000)
            reads = counted.read.call_count
            with pytest.raises(BlockingIOError):
                file.read(1)
            assert counted.read.call_count == reads + 1


def test_a_full_non_blocking_pipe_is_an_error_and_a_bare_write_method_is_enough():
    data, chunks = random.Random(0).randbytes(200_000), []
    with jmcode.open(SimpleNamespace(write=chunks.append), "w") as file:
        file.write(data)
    assert b"".join(chunks) == jmcode.compress(data)
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with open(reading, "rb"), open(writing, "wb", 0) as pipe:
        file = jmcode.open(pipe, "w")
        file.write(data)
        with pytest.raises(BlockingIOError):
            file.close()


def test_a_closed_file_rejects_writes():
    file = jmcode.open(io.BytesIO(), "w")
    file.close()
    file.close()
    with pytest.raises(ValueError, match="closed"):
        file.write(b"late")


def test_after_a_failed_write_the_archive_is_truncated(monkeypatch):
    sink = io.BytesIO()
    with jmcode.open(sink, "w", block_size=10) as file:
        file.write(bytes(25))
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(selection, "encode_block", lambda data, settings: 1 / 0)
            file.write(bytes(25))
    with pytest.raises(JmcodeError, match="truncated"):
        jmcode.decompress(sink.getvalue())


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3100), st.sampled_from([0, 1, 2]), st.integers(0, 1200))))
def test_seeking_agrees_with_a_plain_file(make_prose, concatenated_archive, seeks):
    source = io.BytesIO(b"prefix" + concatenated_archive)
    source.seek(6)
    with jmcode.open(source) as buffered:
        # Without the buffer, which would hold everything, and with it.
        for file in (buffered._buffer.raw, buffered):
            for position, whence, count in seeks:
                origin = (0, file.tell(), 3000)[whence]
                assert file.seek(position - origin, whence) == min(position, 3000)
                data = file.read(count)
                assert data == make_prose(3000)[position:][: len(data)]
                assert data or not count or position >= 3000
            file.seek(0)


def test_seeking_decodes_only_the_block_that_is_read(make_prose, concatenated_archive, monkeypatch):
    decoded, decode = [], decoding._decode_frame
    monkeypatch.setattr(
        decoding, "_decode_frame", lambda *block: decoded.append(1) or decode(*block)
    )
    with jmcode.open(io.BytesIO(concatenated_archive), threads=1) as file:
        assert file.seek(0, io.SEEK_END) == 3000
        file.seek(2300)
        assert file.read(10) == make_prose(3000)[2300:2310]
    assert len(decoded) == 1


@pytest.mark.parametrize("kind", [io.BytesIO, ShortIOStream])
def test_valid_blocks_are_returned_before_a_persistent_error(make_prose, kind):
    archive = bytearray(jmcode.compress(make_prose(900), block_size=300))
    archive[len(framing.split_frames(archive)[0][0]) + 25] ^= 1
    with jmcode.open(kind(archive)) as file:
        assert file.read(300) == make_prose(900)[:300]
        for _ in range(2):
            with pytest.raises(JmcodeError):
                file.read()


def test_seeking_to_the_end_detects_truncation(concatenated_archive):
    with (
        jmcode.open(io.BytesIO(concatenated_archive[:-1])) as file,
        pytest.raises(JmcodeError, match="trunc"),
    ):
        file.seek(0, io.SEEK_END)


def test_positions_past_4_gib():
    size, count = MAX_BLOCK_SIZE, 80
    frames, check = [], 0
    for index in range(count + 1):
        signature = b"" if index else framing.SIGNATURE
        block = (4, True, b"\0tail", crc32(b"tail")) if index == count else (size, False, b"\0", 0)
        frame, check = framing.build_frame(check, *block, signature)
        frames.append(frame)
    with jmcode.open(io.BytesIO(b"".join(frames))) as file:
        assert file.seek(-3, io.SEEK_END) == size * count + 1
        assert file.read() == b"ail"


def test_tarfile_round_trip(tmp_path, make_prose):
    (tmp_path / "member").write_bytes(make_prose(3000))
    with jmcode.open(tmp_path / "t.jm", "w") as file, tarfile.open(fileobj=file, mode="w") as tar:
        tar.add(tmp_path / "member", "member")
    with jmcode.open(tmp_path / "t.jm") as file, tarfile.open(fileobj=file) as tar:
        assert tar.extractfile("member").read() == make_prose(3000)


def test_files_that_are_never_closed_are_finished_at_exit(tmp_path):
    program = """
import io, fsspec, jmcode.fsspec
files = [
    jmcode.open("ours.jm", "wt"),
    io.TextIOWrapper(io.BufferedWriter(jmcode.open("wrapped.jm", "w"))),
    fsspec.filesystem("file").open("fsspec.jm", "wt", compression="infer"),
]
for file in files:
    file.write("word " * 9000)
    file.write("!")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    contents = [jmcode.decompress(path.read_bytes()) for path in tmp_path.iterdir()]
    assert contents == [b"word " * 9000 + b"!"] * 3


def test_a_forked_child_adds_nothing_to_its_parents_archive(tmp_path):
    program = """
import os, jmcode
with jmcode.open("a.jm", "w", block_size=4) as file:
    file.write(b"parent")
    if os.fork():
        os.wait()
    else:
        file.write(b"child")
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"another process opened" in result.stderr
    assert jmcode.decompress((tmp_path / "a.jm").read_bytes()) == b"parent"
