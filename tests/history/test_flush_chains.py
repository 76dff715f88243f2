"""Flushed blocks that continue one model."""

import io
import random
import zlib

import framing
import pytest
import samples

import jmcode
from jmcode.block.history_registry import CHAIN_START
from jmcode.codecs.flush_chain import encoder

LINES = samples.generate_json_lines(100_000).splitlines(keepends=True)
TEXT = b"".join(LINES)


def write_flushed(chunks, **keywords):
    file = io.BytesIO()
    with jmcode.open(file, "wb", **keywords) as writer:
        for chunk in chunks:
            writer.write(chunk)
            writer.flush()
    return file.getvalue()


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_flush_costs_a_frame_header_and_two_bytes(preset):
    archive = write_flushed(LINES, preset=preset)
    assert jmcode.decompress(archive) == TEXT
    unflushed_size = len(jmcode.compress(TEXT, preset=preset, model="mix"))
    assert len(archive) < 1.15 * unflushed_size + 15 * len(LINES)


def test_payloads_are_smaller_than_flushed_deflate():
    deflater = zlib.compressobj(9)
    chunks = [deflater.compress(line) + deflater.flush(zlib.Z_SYNC_FLUSH) for line in LINES]
    payloads = [frame.payload for frame in framing.parse_frames(write_flushed(LINES))]
    assert sum(map(len, payloads)) < 0.7 * sum(map(len, chunks))


def test_each_flush_can_be_decoded_at_once():
    file, decompressor, offset = io.BytesIO(), jmcode.Decompressor(), 0
    with jmcode.open(file, "wb") as writer:
        for line in LINES[:50]:
            writer.write(line)
            writer.flush()
            assert decompressor.decompress(file.getvalue()[offset:]) == line
            offset = file.tell()


def test_chain_is_primed_on_the_reference():
    reference, lines = b"".join(LINES[:-20]), LINES[-20:]
    archive = write_flushed(lines, reference=reference)
    assert len(archive) < len(write_flushed(lines)) - 100
    assert jmcode.decompress(archive, reference=reference) == b"".join(lines)


def test_full_chain_is_replaced(monkeypatch):
    monkeypatch.setattr(encoder, "_CAPACITY_BITS", 15)
    archive = write_flushed(LINES, preset="fast")
    assert [frame.payload[:1] for frame in framing.parse_frames(archive)].count(
        bytes([CHAIN_START.id])
    ) == 4
    assert jmcode.decompress(archive) == TEXT


@pytest.mark.parametrize("keywords", [{}, {"window_size": 1 << 20}, {"model": "markov"}], ids=str)
def test_any_flush_sizes_round_trip_and_seek(keywords):
    rng = random.Random(0)
    sources = [TEXT, samples.generate_random_bytes(100_000)]
    sizes = rng.choices([1, 2, 3, 63, 64, 65, 1000, 20_000, 70_000], k=40)
    chunks = [rng.choice(sources)[rng.randrange(1000) :][:size] for size in sizes]
    data = b"".join(chunks)
    archive = write_flushed(chunks, block_size=68_000, preset="fast", **keywords)
    assert jmcode.decompress(archive, threads=4) == data
    with jmcode.open(io.BytesIO(archive)) as file:
        for position in rng.sample(range(len(data)), 6):
            file.seek(position)
            assert file.read() == data[position:]


def test_memory_limit_counts_the_chain():
    archive = write_flushed(LINES[:3])
    with pytest.raises(jmcode.JmcodeError, match=r"needs \d\d MiB"):
        jmcode.decompress(archive, memory_limit=8 << 20)
    limit = encoder.compute_retained_memory("best") - 1
    archive = write_flushed(LINES[:3], preset="best", memory_limit=limit)
    assert jmcode.decompress(archive, memory_limit=8 << 20) == b"".join(LINES[:3])
