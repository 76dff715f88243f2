"""The numeric codec: exact round trips, and code lengths against the entropy of known sources."""

import numpy as np
import pytest
from array_samples import compute_normal_entropy, encode_array, generate_audio, generate_field
from hypothesis import given, settings
from hypothesis import strategies as st
from support import encode_body, parse_body

from jmcode import JmcodeError
from jmcode.block import registry
from jmcode.codecs.numeric import engine
from jmcode.codecs.numeric.decoder import BIG_ENDIAN
from jmcode.codecs.numeric.dictionary import build_dictionary
from jmcode.codecs.numeric.parameters import CategoricalParameters, PredictiveParameters
from jmcode.codecs.numeric.search import PredictivePlan
from jmcode.kernels.numeric import layout

DTYPES = ["|u1", "|i1", *(order + name for order in "<>" for name in ("u2", "i4", "u8", "i8"))]
DTYPES += [order + name for order in "<>" for name in ("f2", "f4", "f8")]
PRESETS = ["fastest", "fast", "default", "best"]


def list_extreme_patterns(width):
    """Return the bits of zeros, subnormals, infinities, NaNs with payloads and integer limits."""
    top = 1 << 8 * width - 1
    infinity = {2: 0x7C00, 4: 0x7F80 << 16, 8: 0x7FF0 << 48}.get(width, 0x70)
    magnitudes = [0, 1, infinity - 1, infinity, infinity + 1, (infinity + top) // 2 + 1, top - 1]
    return magnitudes + [top + magnitude for magnitude in magnitudes]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("preset", ["fastest", "default"])
def test_extreme_values_among_ordinary_ones_are_exact(dtype, preset):
    rng, width = np.random.default_rng(1), np.dtype(dtype).itemsize
    array = (abs(generate_field((5000,), 1)) % 100).round(2).astype(dtype)
    patterns = np.array(list_extreme_patterns(width), f"{dtype[0]}u{width}")
    array.view(patterns.dtype)[rng.integers(0, array.size, 200)] = rng.choice(patterns, 200)
    assert encode_array(array, preset)[0] < 8 * width


@settings(max_examples=150)
@given(st.sampled_from(DTYPES), st.sampled_from(PRESETS), st.data())
def test_short_arrays_of_any_bits_are_exact(dtype, preset, source):
    width = np.dtype(dtype).itemsize
    patterns = st.sampled_from(list_extreme_patterns(width)) | st.integers(0, (1 << 8 * width) - 1)
    values = source.draw(st.lists(patterns, min_size=1, max_size=40))
    array = np.array(values * source.draw(st.integers(1, 30)), f"{dtype[0]}u{width}").view(dtype)
    assert encode_array(array, preset)[1].width == width


@settings(max_examples=150)
@given(st.data())
def test_any_predictive_parameters_are_exact(source):
    distances = st.integers(1, 9) | st.integers(1, 4000)
    kind = source.draw(st.integers(layout.INTEGER, layout.SCALED_FLOAT))
    is_scaled = kind == layout.SCALED_FLOAT
    width = source.draw(st.sampled_from([2, 4, 8]) if is_scaled else st.integers(1, 8))
    patterns = list_extreme_patterns(width) + source.draw(
        st.lists(st.integers(0, (1 << 8 * width) - 1), max_size=20)
    )
    indices = np.random.default_rng(source.draw(st.integers(0, 9))).integers(0, len(patterns), 1100)
    data = b"".join(patterns[index].to_bytes(width) for index in indices)
    parameters = PredictiveParameters(
        kind=kind,
        channel_count=source.draw(st.integers(1, 5)),
        base_distance=source.draw(distances),
        base_order=source.draw(st.integers(0, 8)),
        divisor=source.draw(st.sampled_from([1, 3, 1 << 62])),
        successor_distance=source.draw(st.integers(0, 3)),
        successor_bits=source.draw(st.integers(0, 6)),
        exponent_bits={2: 5, 4: 8}.get(width, 11),
        zero_bits=source.draw(st.sampled_from([0, 3])),
        offset=source.draw(st.integers(-128, 127)),
        fill_value=source.draw(st.sampled_from([None, 0, -1])),
        diagonal_index=source.draw(st.sampled_from([None, 0, 7, 2000])),
        steps=[source.draw(st.sampled_from([2.0**-200, 2.0**200, -10.0])), 1.0] * is_scaled,
        group_distances=source.draw(st.lists(distances, max_size=8)),
        repeat_distances=source.draw(st.lists(distances, max_size=6)),
    )
    elements = layout.Elements(memoryview(data), len(indices), width, True)
    coded = PredictivePlan(elements, parameters, b"\0\1", 0).encode_array(20 * len(data))
    body = bytes([width - 1 | BIG_ENDIAN]) + coded
    assert parse_body(registry.NUMERIC, body, len(data)).decode() == data


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("has_shape", [True, False])
def test_grid_costs_the_entropy_of_its_innovations(preset, has_shape):
    innovations = np.random.default_rng(0).normal(0, 20, (300, 211)).round()
    grid = innovations.cumsum(0).cumsum(1).astype(">i4")
    bits, _ = encode_array(grid, preset, has_shape)
    assert 0 < bits - compute_normal_entropy(20) < 0.3


def test_volume_uses_the_previous_plane():
    rng = np.random.default_rng(0)
    volume = rng.normal(0, 1000, (50, 60)) + rng.normal(0, 4, (40, 50, 60)).round().cumsum(0)
    assert encode_array(volume.round().astype("<i2"))[0] < compute_normal_entropy(4) + 0.5


@pytest.mark.parametrize("has_shape", [True, False])
def test_stereo_costs_the_entropy_of_its_innovations(has_shape):
    bits, _ = encode_array(generate_audio(30000, 30).astype("<i2"), has_shape=has_shape)
    assert 0 < bits - compute_normal_entropy(30) < 0.12


@pytest.mark.parametrize(
    "convert",
    [
        lambda levels: levels / 10**6,
        lambda levels: levels * 0.001,
        lambda levels: (levels / 100).astype("f4"),
        lambda levels: (levels / 2440).astype(">f4"),
        lambda levels: levels * np.pi,
        lambda levels: levels.astype("i8") * 1000 + 1_700_000_000_000_000_007,
    ],
)
def test_common_step_costs_no_more_than_its_integers(convert):
    levels = np.random.default_rng(0).normal(0, 300, 40000).round().cumsum()
    assert 0 < encode_array(convert(levels))[0] - compute_normal_entropy(300) < 0.4


def test_floats_without_a_step_cost_their_entropy():
    array = np.random.default_rng(0).normal(0, 0.02, 60000).astype("f4")
    expected = compute_normal_entropy(0.02) - np.log2(np.spacing(abs(array))).mean()
    assert 0 < encode_array(array)[0] - expected < 0.15


def test_fill_value_costs_almost_nothing():
    grid = (generate_field((200, 200), 5).round() / 100).astype("f4")
    full_bits, _ = encode_array(grid)
    grid[:, 50:150] = -1e34
    assert encode_array(grid)[0] < 0.56 * full_bits


@pytest.mark.parametrize("row", [15, 20, 23, 74, 100, 169])
def test_outlier_does_not_disturb_later_predictions(row):
    """Rows 20, 23, 74 and 169 are in or just before a trial window."""
    grid = generate_field((200, 200), 1).astype("f4")
    clean_bits, _ = encode_array(grid, "fast")
    grid[row, 20] = 3e37
    assert encode_array(grid, "fast")[0] < 1.04 * clean_bits


def test_bfloat16_after_other_bytes_costs_its_entropy():
    bits = np.random.default_rng(0).normal(0, 0.02, 100_000).astype("<f4").view("<u2")[1::2].copy()
    frequencies = np.unique(bits, return_counts=True)[1] / bits.size
    bits[:40] = 0x7878
    assert encode_array(bits.view("<f2"), "fast")[0] < 0.3 - frequencies @ np.log2(frequencies)


def test_floats_with_unused_bits_cost_no_more_than_narrow_ones():
    singles = np.random.default_rng(0).normal(0, 1, 20000).astype("f4")
    assert encode_array(singles.astype("f8"))[0] < 1.002 * encode_array(singles)[0]


def test_step_whose_sampled_elements_are_all_zero_is_exact():
    values = np.random.default_rng(0).integers(1, 999, 90).astype("f4")
    values[1::2] = values[::23] = 0
    assert encode_array(values, "fast")[0] < 32


def test_categories_cost_their_conditional_entropy():
    rng = np.random.default_rng(0)
    successors, state, states = rng.integers(0, 200, (200, 32)), 0, []
    for choice in rng.integers(0, 32, 200_000):
        states.append(state := successors[state, choice])
    bits, header = encode_array(rng.normal(size=200)[states])
    assert isinstance(header.model, CategoricalParameters)
    assert 4.7 < bits < 5.5


@pytest.mark.parametrize("preset", ["fastest", "default"])
@pytest.mark.parametrize(("header_count", "has_shape"), [(0, True), (0, False), (37, False)])
def test_symmetric_matrix_costs_one_triangle(preset, header_count, has_shape):
    matrix = np.random.default_rng(0).normal(0, 1000, (200, 200)).round().astype("<i4")
    array = np.triu(matrix) + np.triu(matrix, 1).T
    array = np.append(array[0, :header_count], array) if header_count else array
    assert 0 < encode_array(array, preset, has_shape)[0] - compute_normal_entropy(1000) / 2 < 0.25


def test_rows_of_a_symmetric_matrix_use_the_transposed_elements_among_them():
    matrix = np.random.default_rng(0).normal(0, 1000, (300, 300)).round().astype("<i4")
    rows = (np.triu(matrix) + np.triu(matrix, 1).T)[100:]
    assert 0 < encode_array(rows)[0] - compute_normal_entropy(1000) * 2 / 3 < 0.25


@pytest.mark.parametrize("preset", ["fastest", "default"])
def test_wide_table_costs_the_entropy_of_its_columns(preset):
    rng = np.random.default_rng(0)
    deviations = 10 ** rng.integers(1, 6, 60)
    table = rng.normal(0, deviations, (2000, 60)).round().astype("<i4")
    assert 0 < encode_array(table, preset)[0] - compute_normal_entropy(deviations).mean() < 0.3


def test_sorted_column_among_random_ones_does_not_diverge():
    table = np.random.default_rng(1).integers(0, 1 << 32, (40_000, 5)).astype("<u4")
    table[:, 0].sort()
    elements = layout.Elements(memoryview(table.tobytes()), table.size, 4, False)
    parameters = PredictiveParameters(channel_count=5, base_distance=5, group_distances=(1, 5, 9))
    code = PredictivePlan(elements, parameters, b"", 0).encode_array(2 * table.nbytes)
    entropy = 32 - np.log2(len(table) / np.e) / 5
    assert 0 < 8 * len(code) / table.size - entropy < 0.6


def test_colliding_keys_give_no_dictionary():
    """A key below 2^29 has the hash key * multiplier^2, so these all have the first slots."""
    keys = np.arange(1 << 22, dtype="u8")
    colliding = keys[keys * np.uint64(0x9E3779B97F4A7C15**2 % 2**64) < 1 << 51]
    for values, is_accepted in ((colliding, False), (keys[: len(colliding)], True)):
        elements = layout.Elements(memoryview(values.tobytes()), len(values), 8, False)
        assert bool(build_dictionary(elements, False, 1000)) == is_accepted


def test_counter_and_polynomial_are_nearly_free():
    counter = np.arange(200_000)
    sizes = [encode_array(counter, preset)[0] for preset in PRESETS]
    assert max(sizes) <= 1.02 * min(sizes) < 0.01
    assert encode_array(counter**2)[0] < 0.05


def test_random_bits_are_not_compressed():
    data = np.random.default_rng(0).bytes(1 << 16)
    assert encode_body(registry.NUMERIC, data, size_limit=len(data), dtype="<f4") is None


def test_rank_outside_the_dictionary_is_refused():
    array = np.random.default_rng(0).choice([1.1, 2e9, -7.7, np.pi, 1e-9], 3000)
    body = encode_body(registry.NUMERIC, array.tobytes(), dtype="<f8")
    assert body[1] == 5
    with pytest.raises(JmcodeError, match="a rank is outside 0 to 3"):
        parse_body(registry.NUMERIC, body[:1] + b"\4" + body[2:], array.nbytes).decode()


def test_priors_are_increasing_and_complete():
    cumulative = np.frombuffer(engine._build_priors()[0], "f4").reshape(-1, layout.SYMBOL_COUNT)
    assert (np.diff(cumulative) > 0).all()
    assert (cumulative[:, -1] == 2**31 - 128).all()
