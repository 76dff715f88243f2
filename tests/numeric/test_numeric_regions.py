"""How arrays reach the numeric codec: by hints, by file headers and by detection."""

import numpy as np
import pytest
import samples
from array_samples import (
    compute_normal_entropy,
    generate_audio,
    generate_field,
    pack_npy,
    pack_wav,
)

import jmcode
from jmcode.block.array_headers import Region, parse_array_header
from jmcode.stream.splitter import Splitter
from jmcode.transforms.regions.detection import detect_regions


def compress_checked(data, **keywords):
    archive = jmcode.compress(data, **keywords)
    assert jmcode.decompress(archive) == bytes(data)
    return len(archive)


@pytest.mark.parametrize(
    ("array", "dtype", "shape"),
    [
        (np.zeros((3, 4), ">f4"), ">f4", (3, 4)),
        (np.zeros((3, 4), "<i2", order="F"), "<i2", (4, 3)),
        (np.zeros(5, "<c16"), "<f8", (5, 2)),
        (np.zeros(5, "<M8[ns]"), "<i8", (5,)),
        (np.zeros((2, 3, 3), "u1"), "|u1", (2, 3, 3)),
    ],
)
def test_npy_header_gives_memory_order(array, dtype, shape):
    data = pack_npy(array)
    expected = Region(len(data) - array.nbytes, array.nbytes, dtype, shape)
    assert parse_array_header(memoryview(data)) == expected


@pytest.mark.parametrize("array", [np.zeros(9, "S4"), np.zeros(9, "i4,f4"), np.zeros((0, 3))])
def test_npy_header_without_numbers_gives_no_array(array):
    assert parse_array_header(memoryview(pack_npy(array))) is None


def test_unterminated_shape_is_ignored_without_backtracking():
    header = pack_npy(np.zeros(9)).partition(b"(")[0] + b"(" + b"1" * 500
    assert parse_array_header(memoryview(header)) is None


def test_every_truncation_of_a_header_is_parsed_or_ignored():
    for data in (pack_npy(np.zeros((4, 4))), pack_wav(np.zeros((8, 2)), 2)):
        regions = {parse_array_header(memoryview(data[:size])) for size in range(len(data))}
        assert regions == {None, parse_array_header(memoryview(data))}


def test_later_blocks_get_the_type_and_alignment():
    data = pack_wav(np.zeros((1000, 2)), 3) + bytes(3000)
    splitter = Splitter(2500)
    blocks = [*splitter.feed(memoryview(data)), *splitter.flush()]
    # The samples occupy bytes 56 to 6056.
    assert [(block.dtype, block.array_offset) for block in blocks] == [
        ("<i3", 56),
        ("<i3", 1),
        ("<i3", 0),
        ("", 0),
    ]
    assert blocks[2].shape == (176, 2)


@pytest.mark.parametrize("width", [2, 3, 4])
def test_wav_in_several_blocks_costs_its_entropy(width):
    frames = generate_audio(40000, 30)
    size = compress_checked(pack_wav(frames, width), block_size=70_001)
    assert 8 * size / frames.size < compute_normal_entropy(30) + 0.35


@pytest.mark.parametrize("dtype", [b"'>f8'", b"'<c8'", b"'<u2'"])
@pytest.mark.parametrize("shape", [b"(7, 99999999)", b"(1, 1, 1, 17)", b"(9999999, 11)"])
def test_incorrect_header_costs_only_size(dtype, shape):
    data = pack_npy(generate_field((1000, 10), 9).astype("<i4"))
    data = data.replace(b"'<i4'", dtype).replace(b"(1000, 10), }   ", shape + b", }")
    assert compress_checked(data) < len(data)


def test_array_argument_gives_its_shape():
    grid = np.random.default_rng(0).normal(0, 20, (40, 100)).round().cumsum(0).cumsum(1)
    assert 8 * compress_checked(grid) / grid.size < compute_normal_entropy(20) + 1


@pytest.mark.parametrize("dtype", ["<i2", ">i2", "<i4", ">f4", "<f4", "<f8", ">i8"])
@pytest.mark.parametrize("offset", [40_000, 40_003])
def test_array_between_text_is_located(dtype, offset):
    array = generate_field((60000,), 30).astype(dtype)
    text = samples.generate_prose(offset)
    (region,) = detect_regions(memoryview(text + array.tobytes() + text), 0)
    assert region.dtype == dtype
    assert (region.start - offset) % array.itemsize == 0
    assert abs(region.start - offset) < 1024
    assert abs(region.size - array.nbytes) < 2048


def test_integer_valued_floats_keep_their_alignment():
    array = generate_field((30000,), 30).round().astype(">f8")
    assert detect_regions(memoryview(array.tobytes()), 0) == [Region(0, array.nbytes, ">f8", ())]


@pytest.mark.parametrize(
    "generate",
    [
        samples.generate_random_bytes,
        samples.generate_machine_code,
        samples.generate_prose,
        samples.generate_markov_chain,
    ],
)
def test_other_data_has_no_regions(generate):
    assert detect_regions(memoryview(generate(200_000)), 0) == []


@pytest.mark.parametrize("preset", ["fastest", "fast", "default"])
def test_recurring_rows_cost_little_more_than_once(preset):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 200)).cumsum(1)
    table = rows[rng.integers(0, len(rows), 400)]
    assert compress_checked(table, preset=preset) < 1.4 * rows.nbytes


@pytest.mark.parametrize("preset", ["fastest", "fast"])
@pytest.mark.parametrize("step_size", [1, 5])
def test_copies_of_a_smooth_array_cost_little_more_than_one(preset, step_size):
    walk = np.random.default_rng(0).normal(scale=step_size, size=40_000).cumsum().astype("i2")
    single_size = compress_checked(walk.tobytes(), preset=preset)
    assert compress_checked(np.tile(walk, 12).tobytes(), preset=preset) < 2 * single_size


def test_records_of_an_odd_size_reach_the_other_codecs():
    rng, count = np.random.default_rng(0), 60_000
    records = np.zeros(count, "<u4,<f4,<u2,u1")
    records["f0"], records["f2"] = np.arange(count), np.arange(count) % 11
    records["f1"], records["f3"] = rng.normal(size=count), rng.integers(4, size=count)
    # The float has about 26.5 bits of entropy, and the last field 2.
    assert compress_checked(records.tobytes(), preset="fast") < 4 * count


def test_slower_presets_are_not_larger():
    grid = generate_field((200, 300), 1).astype("f4").tobytes()
    fast, default, best = (compress_checked(grid, preset=p) for p in ("fast", "default", "best"))
    assert best <= default <= 1.002 * fast
