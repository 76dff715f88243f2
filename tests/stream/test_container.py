import bz2
import gzip
import itertools
import lzma
import zlib

import framing
import pytest
from samples import generate_random_bytes

import jmcode
from jmcode import JmcodeError
from jmcode.block import selection
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.stream import decoding


def compress_to_frames(data):
    return [frame for frame, _ in framing.split_frames(jmcode.compress(data, block_size=100))]


def test_the_bytes_are_those_of_the_specification():
    data = generate_random_bytes(300)
    first, check = framing.build_frame(
        0, 200, False, b"\0" + data[:200], zlib.crc32(data[:200]), framing.SIGNATURE
    )
    second, _ = framing.build_frame(check, 100, True, b"\0" + data[200:], zlib.crc32(data[200:]))
    assert jmcode.compress(data, block_size=200) == first + second


def test_the_empty_archive():
    assert jmcode.compress(b"") == framing.forge_archive(b"", 0)
    assert jmcode.decompress(framing.forge_archive(b"", 0)) == b""


def test_the_largest_block_costs_22_bytes_of_framing(monkeypatch):
    monkeypatch.setattr(selection, "encode_block", lambda stream, settings: b"\0" + stream.data)
    data = bytes(MAX_BLOCK_SIZE)
    archive = jmcode.compress(data, block_size=len(data))
    assert len(archive) == 22 + 1 + len(data)
    assert jmcode.decompress(archive) == data


@pytest.mark.parametrize("size", [4095, 4096, 4097])
def test_random_data_around_a_block_grows_by_framing_only(size):
    archive = jmcode.compress(generate_random_bytes(size), block_size=4096)
    assert len(archive) == size + (19 if size <= 4096 else 19 + 13)
    assert jmcode.decompress(archive) == generate_random_bytes(size)


def test_truncation_at_any_offset_is_detected():
    archive = jmcode.compress(generate_random_bytes(300), block_size=100)
    for end in range(1, len(archive)):
        with pytest.raises(JmcodeError, match="truncated"):
            jmcode.decompress(archive[:end])


@pytest.mark.parametrize(
    "data",
    [generate_random_bytes(300), generate_random_bytes(100) * 4],
    ids=["distinct", "identical"],
)
def test_only_the_original_order_of_blocks_decodes(data):
    frames = compress_to_frames(data)
    for count in range(len(frames) + 2):
        for chosen in itertools.product(frames, repeat=count):
            if list(chosen) != frames:
                with pytest.raises(JmcodeError):
                    jmcode.decompress(framing.SIGNATURE + b"".join(chosen))


@pytest.mark.parametrize("index", range(3))
def test_a_block_from_another_archive_is_detected(index):
    frames, foreign_frames = (
        compress_to_frames(generate_random_bytes(300)),
        compress_to_frames(generate_random_bytes(300, seed=1)),
    )
    frames[index] = foreign_frames[index]
    with pytest.raises(JmcodeError, match="out of order"):
        jmcode.decompress(framing.SIGNATURE + b"".join(frames))


def test_concatenated_archives_decode_as_one():
    parts = [b"", b"one", b"", generate_random_bytes(250), b""]
    concatenated = b"".join(jmcode.compress(part, block_size=100) for part in parts)
    assert jmcode.decompress(concatenated) == b"".join(parts)


@pytest.mark.parametrize(
    "tail", [b"\0\n", b"\n", b"\x8a", b"garbage", framing.forge_archive(b"\0a", 1)]
)
def test_trailing_data_must_be_an_archive(tail):
    with pytest.raises(JmcodeError):
        jmcode.decompress(jmcode.compress(b"data") + tail)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b"plain text", "^not a jmcode archive$"),
        (gzip.compress(b"a", mtime=0), "gzip -d"),
        (lzma.compress(b"a"), "xz -d"),
        (bz2.compress(b"a"), "bzip2 -d"),
        (b"\x28\xb5\x2f\xfd\0", "zstd -d"),
    ],
)
def test_foreign_files_are_named(data, message):
    with pytest.raises(JmcodeError, match=message):
        jmcode.decompress(data)


def test_damage_and_a_newer_jmcode_give_different_errors():
    for newer in (
        framing.forge_archive(b"\0a", 1, signature=b"\x8aJM\2"),
        framing.forge_archive(b"\xf0a", 1),
    ):
        with pytest.raises(JmcodeError, match="newer"):
            jmcode.decompress(newer)
    archive = jmcode.compress(b"a")
    for version_or_codec in (3, len(archive) - 2):
        damaged = bytearray(archive)
        damaged[version_or_codec] ^= 0x40
        with pytest.raises(JmcodeError, match="damaged"):
            jmcode.decompress(damaged)


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (framing.forge_archive(b"\0", MAX_BLOCK_SIZE + 1), "above the limit"),
        (framing.forge_archive(b"\0", 1 << 40), "header is corrupt"),
        (framing.forge_archive(b"", 10, length=75), "payload length"),
        (framing.forge_archive(b"", 10), "payload length"),
        (framing.forge_archive(b"\0", 0), "payload length"),
        (framing.build_frame(0, 0, False, b"", 0, framing.SIGNATURE)[0], "empty"),
        (framing.forge_archive(b"\0a", 1, zlib.crc32(b"b")), "decoded bytes fail"),
    ],
)
def test_forged_headers_are_rejected(archive, message):
    with pytest.raises(JmcodeError, match=message):
        jmcode.decompress(archive)


def test_limits_are_enforced_before_decoding(monkeypatch, make_prose):
    archive = jmcode.compress(make_prose(3000), block_size=1000)
    assert jmcode.decompress(archive, max_size=3000, memory_limit=1 << 30) == make_prose(3000)
    monkeypatch.setattr(decoding, "_decode_frame", lambda *block: pytest.fail("decoded"))
    with pytest.raises(JmcodeError, match="holds 3000 bytes"):
        jmcode.decompress(archive, max_size=2999)
    with pytest.raises(JmcodeError, match=r"needs \d+ MiB"):
        jmcode.decompress(archive, memory_limit=1100)
    unread_payload = framing.forge_archive(b"", 32 << 20, length=32 << 20)
    with pytest.raises(JmcodeError, match="needs 64 MiB"):
        jmcode.decompress(unread_payload, memory_limit=1 << 20)
