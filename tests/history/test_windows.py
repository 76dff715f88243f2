"""Matches across blocks: sizes, threads, memory limits and seeking."""

import gzip
import io
import random

import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import jmcode
from jmcode import JmcodeError
from jmcode.block.history import MAX_WINDOW_SIZE
from jmcode.stream import decoding

UNIQUE = samples.generate_random_bytes(300_000)
DATA = UNIQUE + samples.generate_prose(30_000) + UNIQUE[1234:]
KEYWORDS = {"block_size": 50_000, "window_size": 1 << 20, "preset": "fast"}


@pytest.fixture(scope="module")
def window_archive():
    return jmcode.compress(DATA, **KEYWORDS)


def test_duplicate_in_an_earlier_block_is_matched(window_archive):
    assert jmcode.decompress(window_archive) == DATA
    assert (
        len(window_archive)
        < len(jmcode.compress(DATA[:330_000], block_size=50_000, preset="fast")) + 400
    )


def test_duplicate_outside_the_window_is_not_matched():
    archive = jmcode.compress(DATA, **KEYWORDS | {"window_size": 200_000})
    assert len(archive) > 2 * len(UNIQUE)
    assert jmcode.decompress(archive) == DATA


def test_duplicate_that_is_a_small_part_of_its_block_is_matched():
    data = UNIQUE[:90_000] + UNIQUE[:5000]
    assert len(jmcode.compress(data, **KEYWORDS)) < 90_100


def test_deflate_streams_between_matches_are_still_inflated():
    text = samples.generate_prose(60_000)
    data = UNIQUE[:50_000] + UNIQUE[:20_000] + gzip.compress(text, mtime=0)
    archive = jmcode.compress(data, block_size=50_000, window_size=1 << 20)
    assert len(archive) < 50_200 + len(jmcode.compress(text))
    assert jmcode.decompress(archive) == data


def test_single_block_needs_no_window():
    assert jmcode.compress(UNIQUE, window_size=1 << 30) == jmcode.compress(UNIQUE)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_bytes_do_not_depend_on_threads_or_chunks(window_archive, threads):
    compressor = jmcode.Compressor(threads=threads, **KEYWORDS)
    chunks = [
        compressor.compress(DATA[start : start + 7777]) for start in range(0, len(DATA), 7777)
    ]
    assert b"".join(chunks) + compressor.flush() == window_archive
    assert jmcode.decompress(window_archive, threads=threads) == DATA


def test_window_and_reference_combine():
    reference = samples.generate_random_bytes(100_000, seed=1)
    data = UNIQUE[:60_000] + reference + UNIQUE[:60_000] + reference
    archive = jmcode.compress(data, reference=reference, **KEYWORDS)
    assert len(archive) < 61_000
    assert jmcode.decompress(archive, reference=reference) == data


def test_window_may_exceed_the_installed_memory():
    archive = jmcode.compress(DATA, **KEYWORDS | {"window_size": MAX_WINDOW_SIZE})
    assert jmcode.decompress(archive) == DATA


def test_memory_limit_counts_the_window():
    data = samples.generate_random_bytes(8 << 20)
    archive = jmcode.compress(data, block_size=1 << 19, window_size=1 << 30, preset="fast")
    assert jmcode.decompress(archive, memory_limit=10 << 20) == data
    with pytest.raises(JmcodeError, match="needs 5 MiB"):
        jmcode.decompress(archive, memory_limit=4 << 20)
    with pytest.raises(ValueError, match="lower the window size"):
        jmcode.compress(b"data", window_size=1 << 30, memory_limit=1 << 30)


@pytest.mark.parametrize("window_size", [-1, 0, 1023, 1 << 40])
def test_window_size_has_limits(window_size):
    with pytest.raises(ValueError, match="the window size must be from"):
        jmcode.compress(b"data", window_size=window_size)


def test_seek_in_concatenated_archives(window_archive):
    rng, contents = random.Random(0), DATA + b"plain" + DATA
    with jmcode.open(
        io.BytesIO(window_archive + jmcode.compress(b"plain") + window_archive)
    ) as file:
        for position in [*rng.sample(range(len(contents)), 12), len(contents), len(DATA) - 1]:
            assert file.seek(position) == position
            assert file.read(70_000) == contents[position : position + 70_000]


def test_forward_seeks_decode_each_block_once(window_archive, monkeypatch):
    block_numbers, decode_frame = [], decoding._decode_frame

    def record_block(frame, node):
        block_numbers.append(frame.header.number)
        return decode_frame(frame, node)

    monkeypatch.setattr(decoding, "_decode_frame", record_block)
    with jmcode.open(io.BytesIO(window_archive), threads=1) as file:
        for position in range(0, len(DATA), 150_000):
            file.seek(position)
            assert file.read(10) == DATA[position : position + 10]
    assert block_numbers == list(range(1, 14))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 6000), st.integers(1, 6000)), min_size=2, max_size=12),
    st.integers(1024, 20_000),
    st.integers(500, 9000),
)
def test_ring_buffer_wraps_at_any_position(slices, window_size, block_size):
    data = b"".join(UNIQUE[start : start + length] for start, length in slices)
    archive = jmcode.compress(data, window_size=window_size, block_size=block_size, preset="fast")
    assert jmcode.decompress(archive) == data
