import array
import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jmcode
from jmcode import JmcodeError
from jmcode.block import selection
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.stream import options


def split_chunks(data, cuts):
    boundaries = [0, *sorted(cuts), len(data)]
    return [data[start:end] for start, end in pairwise(boundaries)]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"x",
        b"x" * 5000,
        bytearray(b"mutable"),
        memoryview(b"every other byte")[::2],
        array.array("d", [1.5, 2.5]),
        np.arange(12, dtype=">i4").reshape(3, 4),
        np.arange(12).reshape(3, 4)[:, ::2],
        np.zeros((0, 3)),
    ],
    ids=lambda data: type(data).__name__,
)
def test_any_bytes_like_object_round_trips(data):
    archive = jmcode.compress(data)
    assert type(archive) is bytes
    assert jmcode.decompress(bytearray(archive)) == memoryview(data).tobytes()


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({}, Settings()),
        ({"preset": None}, Settings()),
        ({"preset": 0}, Settings("fastest")),
        ({"preset": 3}, Settings("fast")),
        ({"preset": 4}, Settings("default")),
        ({"preset": 6}, Settings("default")),
        ({"preset": 7}, Settings("best")),
        ({"order": 0}, Settings(model="markov", markov=MarkovSettings(order=0))),
        ({"kappa": 0, "model": "auto"}, Settings(markov=MarkovSettings(kappa=0))),
        ({"tree": ["0", "1"]}, Settings(model="markov", markov=MarkovSettings(tree=("0", "1")))),
    ],
)
def test_keywords_become_settings(keywords, expected):
    assert options.parse_options(**keywords).settings == expected


@pytest.mark.parametrize(
    "keywords",
    [
        {"preset": -1},
        {"preset": "ultra"},
        {"model": "lzma"},
        {"model": "mix", "order": 1},
        {"precision": "high"},
        {"symbols": "words"},
        {"tree": "1,10,00"},
        {"block_size": 0},
        {"block_size": MAX_BLOCK_SIZE + 1},
        {"threads": -1},
        {"memory_limit": 0},
    ],
    ids=str,
)
def test_a_bad_argument_is_a_value_error(keywords):
    with pytest.raises(ValueError):
        jmcode.compress(b"", **keywords)


def test_the_memory_limit_applies_to_the_blocks_that_occur():
    data, limit = bytes(8 << 20), 64 << 20
    assert jmcode.compress(b"data", memory_limit=limit) == jmcode.compress(b"data")
    with pytest.raises(ValueError, match=r"needs \d+ MiB.*block size"):
        jmcode.compress(data, memory_limit=limit // 4)
    archive = jmcode.compress(data[: 1 << 16], memory_limit=limit, block_size=1 << 14)
    assert archive == jmcode.compress(data[: 1 << 16], block_size=1 << 14)


# The lowest limits that release 1.0.0 accepted.
@pytest.mark.parametrize(
    ("preset", "block_size", "limit_mib"),
    [
        ("fastest", None, 208),
        ("fast", None, 208),
        ("default", None, 240),
        ("best", None, 743),
        ("fast", 64 << 20, 304),
        ("default", 16 << 20, 208),
        ("default", 1 << 20, 82),
        ("default", 64 << 10, 36),
        ("best", 4 << 20, 563),
        ("best", 64 << 10, 87),
    ],
)
def test_the_memory_limit_lowers_the_block_size(preset, block_size, limit_mib):
    data = bytes(min(4 * (block_size or 1 << 30), 17 << 20))
    for contents in (data, gzip.compress(data, mtime=0)):
        keywords = {"preset": preset, "block_size": block_size, "memory_limit": limit_mib << 20}
        archive = jmcode.compress(contents, **keywords)
        assert jmcode.decompress(archive, memory_limit=limit_mib << 20) == contents


def test_the_memory_limit_lowers_the_inflated_size_before_the_block_size():
    config = options.parse_options()
    limit = config.compute_block_memory(config.block_size) + (400 << 20)
    fitted = options.parse_options(memory_limit=limit)
    assert fitted.block_size == config.block_size > fitted.max_inflated_size


def test_a_sufficient_memory_limit_keeps_the_default_block_size():
    data = bytes(33 << 20)
    assert jmcode.compress(data, memory_limit=2 << 30) == jmcode.compress(data)


def test_a_chunk_above_the_memory_limit_does_not_lose_earlier_chunks():
    compressor = jmcode.Compressor(memory_limit=40 << 20)
    compressor.compress(b"earlier")
    with pytest.raises(ValueError, match="needs"):
        compressor.compress(bytes(32 << 20))
    assert jmcode.decompress(compressor.flush()) == b"earlier"


def test_wrong_types_and_names_are_type_errors():
    with pytest.raises(TypeError):
        jmcode.compress("text")
    with pytest.raises(TypeError, match="level"):
        jmcode.compress(b"", level=3)


@settings(max_examples=30)
@given(st.integers(0, 12), st.lists(st.integers(0, 1200), max_size=6), st.integers(1, 4))
def test_the_bytes_depend_on_neither_chunks_nor_threads(make_prose, hundreds, cuts, threads):
    data = make_prose(1200)[: 100 * hundreds]
    compressor = jmcode.Compressor(block_size=400, threads=threads)
    archive = b"".join(map(compressor.compress, split_chunks(data, cuts))) + compressor.flush()
    assert archive == jmcode.compress(data, block_size=400, threads=1)


def test_chunks_of_a_block_that_exceeds_the_heap_buffer():
    data = np.random.default_rng(0).bytes(3 << 20)
    compressor = jmcode.Compressor(preset="fast", block_size=2 << 20)
    parts = split_chunks(data, range(300_000, len(data), 300_000))
    archive = b"".join(map(compressor.compress, parts)) + compressor.flush()
    assert archive == jmcode.compress(data, preset="fast", block_size=2 << 20)


def test_a_compressor_rejects_input_after_a_flush_or_a_failure(monkeypatch):
    compressor = jmcode.Compressor()
    compressor.flush()
    with pytest.raises(ValueError, match="flushed"):
        compressor.compress(b"more")
    compressor = jmcode.Compressor(block_size=2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(selection, "encode_block", lambda data, settings: 1 / 0)
        compressor.compress(b"abcde")
    with pytest.raises(ValueError, match="failed"):
        compressor.flush()


def test_decoding_in_one_byte_chunks(make_prose):
    archive = jmcode.compress(make_prose(900), block_size=300)
    decompressor, output = jmcode.Decompressor(), b""
    for byte in archive:
        assert decompressor.needs_input and not decompressor.eof
        output += decompressor.decompress(bytes([byte]))
    assert output == make_prose(900)
    assert decompressor.eof and not decompressor.needs_input
    with pytest.raises(EOFError):
        decompressor.decompress(b"")


@pytest.mark.parametrize("max_length", [1, 299, 300, 301, 900, 5000])
def test_max_length_is_filled_and_never_exceeded(make_prose, max_length):
    decompressor = jmcode.Decompressor()
    assert (
        decompressor.decompress(jmcode.compress(make_prose(900), block_size=300) + b"next", 0)
        == b""
    )
    outputs = []
    while not decompressor.eof:
        assert not decompressor.needs_input and decompressor.unused_data == b""
        outputs.append(decompressor.decompress(b"", max_length))
    assert outputs == split_chunks(make_prose(900), range(max_length, 900, max_length))
    assert decompressor.unused_data == b"next"


def test_a_decompressor_takes_the_empty_archive():
    decompressor = jmcode.Decompressor()
    assert decompressor.decompress(jmcode.compress(b""), 10) == b""
    assert decompressor.eof


def test_a_decompressor_never_recovers_from_damage(make_prose):
    archive = bytearray(jmcode.compress(make_prose(900), block_size=300))
    archive[30] ^= 1
    decompressor = jmcode.Decompressor()
    for data in (archive, b""):
        with pytest.raises(JmcodeError, match="checksum"):
            decompressor.decompress(data)
    assert not decompressor.eof


def test_many_threads_may_call_at_once(make_prose):
    inputs = [make_prose(3000 * (seed + 1), seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as threads:
        archives = list(threads.map(jmcode.compress, inputs))
        assert list(threads.map(jmcode.decompress, archives)) == inputs
    assert archives == [jmcode.compress(data) for data in inputs]


def test_threads_may_fraction_a_compressor():
    records = [b"%05d" % number * 500 for number in range(40)]
    compressor = jmcode.Compressor()
    with ThreadPoolExecutor(4) as threads:
        assert not any(threads.map(compressor.compress, records))
    data = jmcode.decompress(compressor.flush())
    assert sorted(split_chunks(data, range(2500, len(data), 2500))) == records


def test_names_load_only_when_used():
    program = "import sys, jmcode; print({'llvmlite', 'numpy', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"
    assert all(getattr(jmcode, name).__name__ == name for name in jmcode.__all__)
    assert not hasattr(jmcode, "missing")
