"""The mix codec: code sizes against other coders and entropies, segmentation and headers."""

import bz2
import lzma
import math
import random
from array import array
from collections import Counter
from itertools import pairwise

import pytest
import samples
from probes import compile_probe
from support import encode_body, parse_body

from jmcode import JmcodeError
from jmcode.block.fields import FieldReader
from jmcode.block.interface import Stream
from jmcode.block.registry import MIX
from jmcode.block.settings import Settings
from jmcode.codecs.mix.encoder import plan_parts
from jmcode.codecs.mix.engine import run_engine
from jmcode.codecs.mix.format_tables import CONTEXTS, ENGINES, resolve_context
from jmcode.codecs.mix.parameter_search import apply_profile
from jmcode.codecs.mix.presets import PRESETS
from jmcode.codecs.mix.segments import BINARY, MATCH, STORED, TEXT, sum_lengths
from jmcode.codecs.mix.tree import Tree, build_tables, read_tree, serialize_tree
from jmcode.kernels.common.fixed_point import Int16x16
from jmcode.kernels.common.interface import Int16s, UInt32s
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.range_coder import TOTAL
from jmcode.kernels.common.vectors import load_vector, store_vector
from jmcode.kernels.mix import leaf_coder
from jmcode.kernels.mix.structures import LEAF_COUNT, NO_LEAF, NODE_BASE

GENERATORS = [
    samples.generate_prose,
    samples.generate_table,
    samples.generate_json_lines,
    samples.generate_records,
    samples.generate_image,
]


def check_round_trip(data, preset="default"):
    """Return the body, after checking that it decodes to `data`."""
    body = encode_body(MIX, data, Settings(preset))
    assert parse_body(MIX, body, len(data)).decode() == data
    return body


def select_parameters(data, preset="default"):
    (part,) = plan_parts(Stream(memoryview(data)), preset).parts
    return part.search_result.parameters


def compute_code_size(parameters, data):
    return run_engine(False, parameters, data, bytearray(2 * len(data)))


@pytest.mark.parametrize("generate_data", [*GENERATORS, samples.generate_machine_code])
def test_fast_is_smaller_than_xz_and_other_presets_than_bzip2(generate_data):
    data = generate_data(300_000)
    presets = ("fast", "default", "best")
    fast, default, best = (len(check_round_trip(data, preset)) for preset in presets)
    assert best < fast < len(lzma.compress(data))
    assert max(default, best) < min(fast, len(bz2.compress(data)))


@pytest.mark.parametrize("preset", PRESETS)
def test_independent_bytes_cost_little_more_than_their_entropy(preset):
    data = bytes(random.Random(0).choices(range(40), [0.8**k for k in range(40)], k=400_000))
    entropy = -sum(n * math.log2(n / len(data)) for n in Counter(data).values()) / 8
    assert entropy < len(check_round_trip(data, preset)) < 1.03 * entropy


@pytest.mark.parametrize("preset", PRESETS)
def test_short_inputs_round_trip(preset):
    text = samples.generate_json_lines(150)
    for length in range(1, len(text)):
        check_round_trip(text[:length], preset)


def test_size_limit_is_exclusive():
    data = memoryview(samples.generate_prose(5000))
    body = check_round_trip(data)
    assert encode_body(MIX, data, size_limit=len(body) + 1) == body
    assert encode_body(MIX, data, size_limit=len(body)) is None


def test_stride_and_delimiter_are_detected():
    assert select_parameters(samples.generate_records(200_000)).layout.stride == 13
    assert select_parameters(samples.generate_image(200_000, width=300)).layout.stride == 300
    assert select_parameters(samples.generate_table(200_000)).layout.delimiter == ord(",")


@pytest.mark.parametrize("generate_data", GENERATORS)
def test_trial_selects_a_profile_within_two_percent_of_the_smallest(generate_data):
    data = generate_data(400_000)
    selected = select_parameters(data)
    sizes = [
        compute_code_size(apply_profile(selected, profile, selected.layout), data)
        for profile in PRESETS["default"].profiles.values()
    ]
    assert compute_code_size(selected, data) < 1.02 * min(sizes)


def test_best_fits_the_tree_to_digits_but_not_to_letters():
    digits = bytes(random.Random(0).choices(b"0123456789 ", k=300_000))
    assert set(digits) <= set(select_parameters(digits, "best").tree.common)
    assert select_parameters(samples.generate_prose(300_000), "best").tree == Tree()


def test_two_way_slots_lose_less_in_a_full_table():
    data = samples.generate_prose(100_000)
    two_way = select_parameters(data, "best")
    direct_mapped = two_way._replace(
        engine=2, contexts=two_way.contexts[:12] + two_way.contexts[-3:]
    )
    two_way_loss, direct_mapped_loss = (
        compute_code_size(parameters._replace(slot_bits=15), data)
        / compute_code_size(parameters, data)
        for parameters in (two_way, direct_mapped)
    )
    assert two_way_loss < 0.95 * direct_mapped_loss


def test_x86_filter_makes_call_targets_predictable():
    data = samples.generate_machine_code(200_000)
    assert select_parameters(data).has_x86_filter
    assert not select_parameters(samples.generate_records(200_000)).has_x86_filter
    # Each call follows four of 40 instructions and has one of 20 targets.
    entropy = data.count(b"\xe8") * (4 * math.log2(40) + math.log2(20)) / 8
    assert len(check_round_trip(data)) < 1.25 * entropy


def test_x86_filter_does_not_modify_the_input():
    data = bytearray(samples.generate_machine_code(50_000))
    plan_parts(Stream(memoryview(data)), "default")
    assert data == samples.generate_machine_code(50_000)


@pytest.mark.parametrize("preset", PRESETS)
def test_duplicate_random_data_becomes_a_match(preset):
    random_bytes = samples.generate_random_bytes(300_001)
    data = random_bytes + samples.generate_random_bytes(9999, seed=1) + random_bytes
    assert len(check_round_trip(data, preset)) < 310_000 + 400


def test_short_repeats_in_random_data_are_modelled():
    rng = random.Random(0)
    keys = [rng.randbytes(64) for _ in range(4000)]
    assert len(check_round_trip(b"".join(keys + rng.sample(keys, len(keys))))) < 0.7 * 2 * 64 * 4000


@pytest.mark.parametrize("width", [4, 8])
def test_recurring_random_keys_are_modelled(width):
    rng = random.Random(0)
    keys = [rng.randbytes(width) for _ in range(20_000)]
    data = b"".join(rng.choices(keys, k=250_000))
    assert len(check_round_trip(data)) < 0.8 * len(data)


def test_random_data_around_text_is_stored():
    text = samples.generate_prose(100_000)
    data = (
        samples.generate_random_bytes(200_000)
        + text
        + samples.generate_random_bytes(200_000, seed=1)
    )
    assert len(check_round_trip(data)) < 400_000 + 1.04 * len(check_round_trip(text))
    assert sum_lengths(plan_parts(Stream(memoryview(data)), "default").segments, STORED) > 390_000


def test_dependent_bytes_with_a_uniform_histogram_are_modelled():
    rng = random.Random(0)
    data = bytearray([0])
    while len(data) < 100_000:
        data.append(data[-1] + rng.choice([1, 3, 101]) & 0xFF)
    assert len(check_round_trip(bytes(data))) < 0.3 * len(data)


@pytest.mark.parametrize("period", [1, 2, 7, 1000])
def test_periodic_data_becomes_matches(period):
    data = samples.generate_random_bytes(period) * (3_000_000 // period)
    segments = plan_parts(Stream(memoryview(data)), "fast").segments
    assert sum_lengths(segments, MATCH) > 0.99 * len(data)
    assert len(check_round_trip(data, "fast")) < 1.1 * period + 60


def test_text_and_binary_data_get_separate_parameters():
    text, code = samples.generate_prose(300_000), samples.generate_machine_code(300_000)
    data = text[:150_000] + code + text[150_000:]
    segments = plan_parts(Stream(memoryview(data)), "default").segments
    assert {segment.kind for segment in segments} == {TEXT, BINARY}
    assert len(check_round_trip(data)) < 1.03 * (
        len(check_round_trip(text)) + len(check_round_trip(code))
    )


@pytest.mark.parametrize("common", [0, 1, 7, 14, 15])
def test_tree_has_one_path_for_each_byte(common):
    shuffled = random.Random(common).sample(range(256), 256)
    rare = shuffled[common : common + LEAF_COUNT * common]
    tree = Tree(bytes(sorted(shuffled[:common])), bytes(sorted(rare)))
    assert read_tree(FieldReader(serialize_tree(tree))) == tree
    routes, branches = build_tables(tree)
    for byte in range(256):
        branch, steps = NODE_BASE, 0
        while branch >= NODE_BASE:
            node, steps = branch - NODE_BASE, steps + 1
            branch = branches[node * LEAF_COUNT + routes[node << 8 | byte]]
        assert branch == byte
        assert steps == (1 if byte in tree.common else 3 if byte in tree.rare else 2)
        assert routes[byte::256].count(NO_LEAF) == 17 - steps


def test_tree_with_a_duplicate_byte_is_rejected():
    with pytest.raises(JmcodeError, match="no duplicates"):
        read_tree(FieldReader(serialize_tree(Tree(b"\3", bytes(range(16))))))


def test_profiles_have_the_context_counts_of_their_engines():
    for preset in PRESETS.values():
        engine = ENGINES[preset.engine]
        for profile in preset.profiles.values():
            assert len(profile.contexts.split()) == engine.context_count
            assert len(profile.selectors.split()) == engine.selector_count


def test_contexts_are_distinct():
    assert len({resolve_context(name) for name in CONTEXTS}) == len(CONTEXTS)


def test_unknown_engine_is_a_version_error():
    body = bytearray(check_round_trip(samples.generate_prose(1000)))
    body[1] = len(ENGINES)
    with pytest.raises(JmcodeError, match="newer"):
        parse_body(MIX, body, 1000)


def test_leaf_intervals_are_nonempty_for_any_log_odds():
    """The decoder's search and the coder both need strictly increasing starts from 0."""

    @jit_function
    def compute_starts(log_odds: Int16s, starts: UInt32s) -> int:
        even, odd = leaf_coder._compute_leaf_starts(
            leaf_coder.clamp_log_odds(load_vector(Int16x16, log_odds, 0))
        )
        store_vector(starts, 0, even)
        store_vector(starts, 8, odd)
        return 0

    kernel, rng, output = compile_probe(compute_starts), random.Random(0), array("I", bytes(64))
    for _ in range(20_000):
        spread = rng.choice([300, 3000, 6000, 32767])
        log_odds = array("h", (rng.randint(-spread, spread) for _ in range(LEAF_COUNT)))
        kernel(log_odds, output)
        starts = [output[leaf // 2 + leaf % 2 * 8] for leaf in range(LEAF_COUNT)]
        widths = [end - start for start, end in pairwise([*starts, TOTAL])]
        assert starts[0] == 0 and min(widths) > 2000
        # The kernel's 2^x is linear between integers, so each of four decisions is within 6.2%.
        leaf, expected = rng.randrange(LEAF_COUNT), 1.0
        for depth in range(4):
            node = LEAF_COUNT + leaf >> depth
            odds = 2 ** (max(-20, min(20, log_odds[node >> 1] / 256)))
            expected *= (odds if node & 1 else 1) / (1 + odds)
        assert (widths[leaf] - 4096) / TOTAL == pytest.approx(expected, rel=0.28, abs=1e-6)
