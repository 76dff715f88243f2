"""Deflate streams through the splitter, the library and the command."""

import io
import random
import tracemalloc
import zlib

import numpy as np
import pytest
from deflate_samples import make_bgzf, make_gzip, make_png, make_zip

import jmcode
from jmcode.runtime import buffers
from jmcode.stream.splitter import Splitter
from jmcode.transforms.deflate.detection import get_inflated
from jmcode.transforms.deflate.engine import iterate_segments
from jmcode.transforms.deflate.prefilter import has_signature

BLOCK_SIZE = 1 << 17
CONTAINERS = {
    "gzip": make_gzip,
    "stored": lambda data: make_gzip(data, 0),
    "fixed": lambda data: make_gzip(data, strategy=zlib.Z_FIXED),
    "bgzf": make_bgzf,
    "png": make_png,
    "small-png-chunks": lambda data: make_png(data, (7, 30)),
    "zip": lambda data: make_zip({"a": data[:5000], "b": data[5000:]}),
}


@pytest.fixture(scope="module")
def long_prose(make_prose):
    return make_prose(700_000, 7)


def split_blocks(data, block_size=BLOCK_SIZE, chunk_size=1 << 30, flushes=False):
    splitter, blocks = Splitter(block_size, inflates=True), []
    for start in range(0, len(data), chunk_size):
        blocks += splitter.feed(memoryview(data)[start : start + chunk_size])
        if flushes:
            blocks += splitter.flush()
    blocks += splitter.flush()
    assert b"".join(block.data for block in blocks) == data
    return blocks


def join_inflated(blocks, depth=0):
    """Return the inflated bytes at `depth`, without the histories."""
    levels = [block.deflate_levels[depth] for block in blocks if block.deflate_levels[depth:]]
    return b"".join(
        get_inflated(level)[segment.inflated_start :][segment.history_size : segment.inflated_size]
        for level in levels
        for segment in iterate_segments(level.segments)
    )


@pytest.mark.parametrize("block_size", [70_001, BLOCK_SIZE])
@pytest.mark.parametrize("name", CONTAINERS)
def test_long_stream_is_inflated_across_blocks(name, block_size, long_prose):
    blocks = split_blocks(CONTAINERS[name](long_prose), block_size)
    assert join_inflated(blocks) == long_prose
    levels = [level for block in blocks for level in block.deflate_levels]
    assert max(len(level.inflated) for level in levels) <= BLOCK_SIZE


@pytest.mark.parametrize("name", ["gzip", "png"])
@pytest.mark.parametrize("chunk_size", [301, 50_001])
def test_stream_continues_after_flush(name, chunk_size, long_prose):
    data = CONTAINERS[name](long_prose[:200_000])
    inflated = join_inflated(split_blocks(data, chunk_size=chunk_size, flushes=True))
    assert long_prose.startswith(inflated)
    assert len(inflated) > 190_000


@pytest.mark.parametrize("name", ["gzip", "bgzf", "png"])
def test_nested_stream_is_inflated_across_blocks(name, make_prose):
    text = make_prose(700_000, 7) * 6
    blocks = split_blocks(make_gzip(CONTAINERS[name](text)), 1 << 20)
    assert join_inflated(blocks, depth=1) == text


@pytest.mark.parametrize("name", ["gzip", "png"])
def test_long_stream_costs_little_more_than_its_contents(name, long_prose):
    data = CONTAINERS[name](long_prose)
    archive = jmcode.compress(data, block_size=1 << 19, threads=1)
    assert len(archive) < 1.08 * len(jmcode.compress(long_prose, block_size=1 << 19))
    assert jmcode.decompress(archive) == data
    compressor = jmcode.Compressor(block_size=1 << 19, threads=3)
    chunks = [compressor.compress(data[start : start + 999]) for start in range(0, len(data), 999)]
    assert b"".join(chunks) + compressor.flush() == archive


@pytest.mark.parametrize("seed", range(6))
def test_mixed_containers_round_trip_with_small_blocks(seed, long_prose):
    generator = random.Random(seed)
    parts = []
    for make_container in generator.sample(list(CONTAINERS.values()), 4):
        part = make_container(long_prose[: generator.choice([10, 6000, 90_000])])
        part = make_gzip(part) if generator.random() < 0.3 else part
        parts.append(part[: generator.choice([len(part), len(part), len(part) // 2])])
    data = b"".join(parts)
    archive = jmcode.compress(data, block_size=generator.randrange(3000, 40_000))
    assert jmcode.decompress(archive) == data


def test_copies_of_a_poorly_predicted_stream_cost_no_more_than_one(long_prose):
    generator, compressor, stream = random.Random(0), zlib.compressobj(), b""
    for start in range(0, 60_000, 300):  # A full flush forgets the matches that are predicted.
        stream += compressor.compress(long_prose[start : start + generator.randrange(300)])
        stream += compressor.flush(zlib.Z_FULL_FLUSH)
    stream += compressor.flush()
    assert len(jmcode.compress(stream * 20)) < 1.05 * len(stream)


def test_prefilter_rejects_only_invalid_streams(long_prose):
    look_alike = b"y = x^2 + 1;" + long_prose[:2000]
    assert not has_signature(memoryview(look_alike * 3))
    for make_container in (zlib.compress, *CONTAINERS.values()):
        assert has_signature(memoryview(look_alike + make_container(long_prose[:5000])[:-9]))


@pytest.mark.parametrize(
    ("options", "max_peak_size"),
    [({"block_size": 1 << 20}, 36 << 20), ({"memory_limit": 128 << 20}, 128 << 20)],
)
def test_highly_compressed_stream_needs_memory_for_one_block(options, max_peak_size, monkeypatch):
    data = make_gzip(bytes(40 << 20))
    jmcode.compress(data[:3000], block_size=1 << 20)  # Loads the kernels.
    monkeypatch.setattr(buffers, "_MIN_MAPPING_SIZE", 1 << 62)
    tracemalloc.start()
    try:
        archive = jmcode.compress(data, threads=1, **options)
        peak_size = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_size < max_peak_size
    assert len(archive) < len(data) / 4
    assert jmcode.decompress(archive) == data


def test_lowered_block_size_reserves_memory_for_the_inflated_bytes():
    data = make_gzip(make_gzip(bytes(9 << 20)) + bytes(4 << 20))
    assert jmcode.decompress(jmcode.compress(data, memory_limit=220 << 20)) == data


@pytest.mark.parametrize(
    ("option", "expected_count"), [("-1", 0), ("--fast", 0), ("-6", 2), ("--best", 2)]
)
def test_list_shows_nested_streams_at_slow_presets(option, expected_count, long_prose, run_command):
    data = make_gzip(make_zip({"a": long_prose[:30_000]}))
    archive = run_command("compress", option, input=data).stdout
    listing = run_command("list", "-v", input=archive, check=True).stdout
    assert listing.count(b"deflate") == expected_count
    assert run_command("decompress", input=archive).stdout == data


def test_inflated_bytes_reach_the_specialised_codecs(run_command):
    generator = np.random.default_rng(0)
    arrays = io.BytesIO()
    np.savez_compressed(
        arrays,
        walk=generator.normal(size=20_000).cumsum(),
        counts=generator.integers(-99, 99, 30_000).cumsum().astype("<i4"),
    )
    bases, scores = (generator.choice(list(values), (1000, 80)) for values in (b"ACGT", b"#5:?BFI"))
    reads = b"".join(
        b"@read%d\n%s\n+\n%s\n" % (index, bytes(list(bases[index])), bytes(list(scores[index])))
        for index in range(1000)
    )
    for data, expected in ((arrays.getvalue(), b"numeric"), (make_gzip(reads), b"deflate, fastq")):
        archive = jmcode.compress(data)
        assert expected in run_command("list", "-v", input=archive).stdout
        assert jmcode.decompress(archive) == data
