"""The deflate transform alone. zlib and gzip write its inputs and give the expected contents."""

import random
import shutil
import subprocess
import time
import zlib

import pytest
from deflate_samples import make_bgzf, make_deflate, make_gzip, make_png, make_zip
from support import make_arguments

from jmcode.block.fields import FieldReader
from jmcode.errors import JmcodeError
from jmcode.kernels.common.interface import Progress
from jmcode.runtime.loader import Cancelled
from jmcode.runtime.progress import track_progress
from jmcode.transforms.deflate import decoder, encoder, engine
from jmcode.transforms.deflate.detection import get_inflated, scan_block

MAX_SIZE = 4 << 20


def invert_output(header, streams, size):
    return decoder.invert_transform(decoder.parse_header(FieldReader(header), size), streams)


def transform_bytes(data):
    """Return the corrections, the residual and the inflated bytes, after checking the inverse."""
    levels = scan_block(memoryview(data), MAX_SIZE).levels
    output = encoder.apply_transform(*make_arguments(data, deflate_levels=levels))
    if output is None:
        assert not levels, "the inflater accepted a stream that does not invert"
        return None
    streams = [stream.data for stream in output.streams]
    assert invert_output(output.header, streams, len(data)) == data
    return bytes(streams[0]), bytes(streams[1]), b"".join(streams[2:])


@pytest.fixture(scope="module")
def mixed_contents(make_prose):
    """Prose, runs, and bytes with a geometric distribution, whose codes reach the length limit."""
    generator = random.Random(1)
    skewed = bytes(int(generator.expovariate(0.35)) for _ in range(40_000))
    runs = b"".join(generator.randbytes(1) * generator.randrange(400) for _ in range(100))
    return make_prose(120_000, 1) + runs + skewed


@pytest.mark.parametrize("level", range(10))
def test_zlib_levels_need_almost_no_corrections(level, mixed_contents):
    corrections, residual, inflated = transform_bytes(zlib.compress(mixed_contents, level))
    assert inflated == mixed_contents
    assert residual[2:] == bytes(4)
    assert len(corrections) < 64


@pytest.mark.parametrize(
    "keywords",
    [
        {"memory_level": 9},
        {"memory_level": 1},
        {"window_bits": 10},
        {"strategy": zlib.Z_FILTERED},
        {"strategy": zlib.Z_HUFFMAN_ONLY},
        {"strategy": zlib.Z_RLE},
        {"strategy": zlib.Z_FIXED},
        {"flush_interval": 10_000},
    ],
    ids=str,
)
def test_zlib_options_cost_under_half_a_percent(keywords, mixed_contents):
    corrections, _, inflated = transform_bytes(make_deflate(mixed_contents, **keywords))
    assert inflated == mixed_contents
    assert len(corrections) < 0.005 * len(mixed_contents)


@pytest.mark.parametrize(
    ("command", "max_fraction"),
    [
        ("gzip -1", 0.005),
        ("gzip -9", 0.005),
        ("gzip --rsyncable", 0.005),
        ("pigz -b 32", 0.005),
        ("libdeflate-gzip -6", 0.02),
        ("libdeflate-gzip -12", 0.04),
        ("7zz a -tgzip -so -si unused", 0.04),
    ],
)
def test_other_compressors_invert(command, max_fraction, mixed_contents):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command} is not installed")
    corrections, _, inflated = transform_bytes(
        subprocess.check_output(command.split(), input=mixed_contents)
    )
    assert inflated == mixed_contents
    assert len(corrections) < max_fraction * len(mixed_contents)


def test_miss_after_the_sample_is_corrected(make_prose):
    text = make_prose(200_000, 2)
    compressor = zlib.compressobj()
    data = compressor.compress(text[:150_000]) + compressor.flush(zlib.Z_FULL_FLUSH)
    data += compressor.compress(text[150_000:]) + compressor.flush()
    assert transform_bytes(data)[2] == text


@pytest.mark.parametrize("offset", [0, 1, 29, 30, 31, 32, 33, 1000])
def test_streams_are_found_at_any_offset(offset, make_prose):
    parts = [make_prose(300 * (index + 1), index) for index in range(5)]
    containers = [
        make_gzip(parts[0]),
        make_zip({"a": parts[1]}),
        make_png(parts[2], (100, 1, 37)),
        make_bgzf(parts[3], 500),
        zlib.compress(parts[4]),
    ]
    filler = random.Random(offset).randbytes(offset)
    assert transform_bytes(filler + filler.join(containers))[2] == b"".join(parts)


def test_every_zlib_header_is_found():
    body = zlib.compress(b"abc" * 50)[2:]
    headers = [value for value in range(0, 1 << 15, 31) if value & 0x0F20 == 0x0800]
    data = b"".join(header.to_bytes(2) + body for header in headers)
    assert transform_bytes(data)[2] == b"abc" * 50 * len(headers)


def test_gzip_header_fields_are_skipped():
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0abc" + b"name\0comment\0" + b"\1\2"
    _, residual, inflated = transform_bytes(header + make_gzip(b"text " * 20)[10:])
    assert (residual, inflated) == (header + bytes(8), b"text " * 20)


@pytest.mark.parametrize("has_descriptors", [False, True])
def test_zip_checksums_leave_the_residual(has_descriptors, make_prose):
    members = {f"file{index}": make_prose(500 + index, index) for index in range(20)}
    data = make_zip(members, has_descriptors)
    _, residual, _ = transform_bytes(data)
    checksums = [zlib.crc32(member).to_bytes(4, "little") for member in members.values()]
    assert all(data.count(checksum) == 2 for checksum in checksums)
    assert not any(checksum in residual for checksum in checksums)


def test_png_checksums_leave_the_residual(mixed_contents):
    data = make_png(mixed_contents, (1000,))
    _, residual, inflated = transform_bytes(data)
    assert inflated == mixed_contents
    assert residual.count(bytes(4) + (1000).to_bytes(4) + b"IDAT") >= data.count(b"IDAT") - 3


def test_png_in_stored_blocks_does_not_break_the_outer_stream(mixed_contents):
    image = make_png(mixed_contents)
    levels = scan_block(memoryview(make_gzip(image, 0)), MAX_SIZE).levels
    assert [bytes(get_inflated(level)) for level in levels] == [image, mixed_contents]


def test_data_without_streams_is_declined(mixed_contents):
    encrypted = bytearray(make_zip({"a": mixed_contents}))
    encrypted[6] |= 1
    wrong_checksum = zlib.compress(mixed_contents[:500])[:-1] + b"?"
    uniform = random.Random(3).randbytes(2 << 20)
    stored_lookalike = b"x\1\0\xff\xff\0\0" + mixed_contents
    truncated = make_gzip(mixed_contents)[:500]
    for data in (
        mixed_contents,
        uniform,
        bytes(encrypted),
        wrong_checksum,
        stored_lookalike,
        truncated,
    ):
        assert transform_bytes(data) is None


def test_truncated_stream_keeps_its_valid_start(mixed_contents):
    data = make_gzip(mixed_contents)[:20_000]
    assert transform_bytes(data)[2] == zlib.decompressobj(31).decompress(data)


def test_damaged_stream_does_not_affect_its_neighbours(mixed_contents):
    damaged = make_gzip(mixed_contents)[:10] + b"\7" + mixed_contents[:100]
    data = make_gzip(mixed_contents[:5000]) + damaged + make_gzip(mixed_contents[5000:])
    _, residual, inflated = transform_bytes(data)
    assert inflated == mixed_contents
    assert damaged in residual


def test_inflater_agrees_with_zlib_on_mutated_streams(mixed_contents):
    generator = random.Random(4)
    accepted_count = 0
    for _ in range(400):
        start = generator.randrange(len(mixed_contents))
        text = mixed_contents[start : start + generator.choice([40, 600, 5000])]
        data = bytearray(make_gzip(text, generator.choice([0, 1, 6]), flush_interval=2000))
        for _ in range(generator.randint(1, 3)):
            data[generator.randrange(10, len(data))] ^= 1 << generator.randrange(8)
        result = transform_bytes(bytes(data))
        oracle = zlib.decompressobj(-15)
        try:
            expected = oracle.decompress(data[10:])
        except zlib.error:
            continue
        if oracle.eof and result:
            accepted_count += 1
            assert result[2] == expected
    assert accepted_count > 100


def test_forged_corrections_are_refused_or_harmless(mixed_contents):
    data = (
        make_zip({"a": mixed_contents[:900]})
        + make_png(mixed_contents[:900], (99,))
        + make_gzip(b"a", 0)
    )
    output = encoder.apply_transform(*make_arguments(data))
    corrections, *streams = (stream.data for stream in output.streams)
    generator = random.Random(5)
    error_count = 0
    for _ in range(500):
        forged = bytes(corrections[: generator.randrange(len(corrections))])
        forged += generator.randbytes(99)
        try:
            restored = invert_output(output.header, [memoryview(forged), *streams], len(data))
            assert len(restored) == len(data)
        except JmcodeError:
            error_count += 1
    assert error_count > 250


@pytest.mark.parametrize(
    "pattern",
    [
        b"x\x9c",
        b"\x1f\x8b\x08\x08",
        b"PK\3\4\0\0\0\0\x08\0",
        b"\0\0\0\2IDATx\x9c\0\0\0\0",
        b"x\x01\0\xfd\xff\2\0",
        zlib.compress(bytes(500_000))[:-4],
        b"\0\0\0\x09IDAT" + zlib.compress(b"a") + bytes(4),
    ],
    ids=range(7),
)
def test_false_starts_take_bounded_time(pattern):
    scan_block(memoryview(pattern * 9), MAX_SIZE)  # Loads the kernel.
    data = memoryview(pattern * (MAX_SIZE // len(pattern)))
    start = time.thread_time()
    scan_block(data, MAX_SIZE)
    assert time.thread_time() - start < 5  # Quadratic time would be minutes or hours.


def test_nesting_stops_at_three_levels(mixed_contents):
    data = mixed_contents
    for _ in range(6):
        data = make_gzip(data)
    assert len(scan_block(memoryview(data), MAX_SIZE).levels) == 3


def test_kernel_can_be_cancelled(mixed_contents):
    with track_progress(Progress(cancelled=1)), pytest.raises(Cancelled):
        transform_bytes(make_gzip(mixed_contents))


def test_segment_fields_match_the_table():
    level = scan_block(memoryview(b"..." + make_gzip(b"abc" * 9)), MAX_SIZE).levels[0]
    (segment,) = engine.iterate_segments(level.segments)
    assert (segment.input_start, segment.header_size, segment.inflated_size) == (13, 10, 27)
