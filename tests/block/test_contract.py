"""What every registered codec and transform guarantees. The inputs come from the goldens."""

import subprocess
import sys
import tracemalloc
from functools import cache

import pytest
import seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from support import encode_body, limit_address_space, make_arguments, parse_body

import jmcode
from jmcode.block.fields import FieldReader
from jmcode.block.history_registry import CHAIN_CONTINUATION, HISTORY_METHODS
from jmcode.block.registry import METHODS, Codec, Transform
from jmcode.block.settings import Settings
from jmcode.block.strategies import STAGES
from jmcode.kernels.common.interface import Progress
from jmcode.runtime import buffers
from jmcode.runtime.loader import Cancelled
from jmcode.runtime.progress import track_progress

MAX_INPUT_SIZE = 400_000
# Python objects and small constant tables, which the estimates leave out.
MEMORY_TOLERANCE = 256 << 10
# A codec that is faster than this finishes any block in under half a second.
MAX_UNINTERRUPTIBLE_NANOSECONDS = 5
ENCODER_MODULES = {"encoder", "detection", "presets", "search", "selection", "statistics"}
# Seeds are first blocks, so none continues a chain.
DECODED_METHODS = METHODS | HISTORY_METHODS
del DECODED_METHODS[CHAIN_CONTINUATION.id]


def parametrize_methods(kind=object, needs_encoder=True):
    rows = [
        row
        for row in (METHODS if needs_encoder else DECODED_METHODS).values()
        if isinstance(row, kind) and (not needs_encoder or row.load_encoder)
    ]
    return pytest.mark.parametrize("method", rows, ids=lambda row: row.name)


def find_nodes(method, blocks):
    return {
        name: node
        for name, block in blocks.items()
        if 0 < block.decoded_size <= MAX_INPUT_SIZE
        for node in seeds.iterate_nodes(seeds.parse_block(block))
        if node.decoder is method.load_decoder()
    }


def run_encoder(method, data, user_settings, data_type):
    arguments = make_arguments(data, user_settings, data_type=data_type)
    encoder = method.load_encoder()
    if isinstance(method, Codec):
        return encoder.plan_body(*arguments)
    return encoder.apply_transform(*arguments)


@cache
def find_input(method):
    """Return the largest golden data that the encoder accepts, with settings and a data type."""
    nodes = find_nodes(method, seeds.BLOCKS).values()
    rows = [row for stage in STAGES for row in stage if row.method == method]
    for node in sorted(nodes, key=lambda node: -node.decoded_size):
        data = bytes(node.decode())
        for row in rows:
            user_settings = Settings("default" if "default" in row.presets else row.presets[0])
            for data_type in row.data_types:
                if run_encoder(method, data, user_settings, data_type):
                    return data, user_settings, data_type
    pytest.fail(f"no strategy row of {method.name} accepts any of its golden inputs")


def measure_peak_memory(monkeypatch, function):
    function()  # Loads the kernels.
    monkeypatch.setattr(buffers, "_MIN_MAPPING_SIZE", 1 << 62)
    monkeypatch.setattr(buffers, "HUGE_PAGE", 1 << 62)
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@parametrize_methods(Codec)
def test_codec_round_trips_and_obeys_size_limit(method):
    data, user_settings, data_type = find_input(method)

    def encode_with_limit(size_limit):
        return encode_body(method, data, user_settings, size_limit, data_type=data_type)

    body = encode_with_limit(len(data))
    assert parse_body(method, body, len(data)).decode() == data
    assert encode_with_limit(len(body) + 1) == body
    for size_limit in (len(body), len(body) // 2, 1):
        assert encode_with_limit(size_limit) is None


@parametrize_methods(Transform)
def test_transform_inverts_and_leaves_input_unchanged(method):
    data, user_settings, data_type = find_input(method)
    mutable = bytearray(data)
    output = run_encoder(method, mutable, user_settings, data_type)
    decoder, reader = method.load_decoder(), FieldReader(output.header)
    header = decoder.parse_header(reader, len(data))
    assert reader.position == len(output.header)
    assert list(header.stream_sizes) == [len(stream.data) for stream in output.streams]
    assert decoder.invert_transform(header, [stream.data for stream in output.streams]) == data
    assert mutable == data


@parametrize_methods()
def test_encoder_memory_is_within_estimate(method, monkeypatch):
    data, user_settings, data_type = find_input(method)

    def encode_input():
        result = run_encoder(method, data, user_settings, data_type)
        if isinstance(method, Codec):
            result.encode_body(len(data))

    estimate = method.load_encoder().compute_encoder_memory(len(data), user_settings)
    assert measure_peak_memory(monkeypatch, encode_input) <= estimate + MEMORY_TOLERANCE


@parametrize_methods(needs_encoder=False)
def test_decoder_memory_is_within_estimate(method, monkeypatch):
    node = max(find_nodes(method, seeds.BLOCKS).values(), key=lambda node: node.decoded_size)
    estimate = node.compute_memory() + getattr(node.header, "retained_memory", 0)
    assert measure_peak_memory(monkeypatch, node.decode) <= estimate + MEMORY_TOLERANCE


@parametrize_methods(Codec)
def test_slow_codec_can_be_cancelled(method):
    data, user_settings, data_type = find_input(method)
    plan = run_encoder(method, data, user_settings, data_type)
    if plan.decoding_time <= MAX_UNINTERRUPTIBLE_NANOSECONDS * len(data):
        pytest.skip("the codec is too fast to need cancellation")
    node = parse_body(method, plan.encode_body(len(data)), len(data))
    with track_progress(Progress(cancelled=1)):
        with pytest.raises(Cancelled):
            encode_body(method, data, user_settings, data_type=data_type)
        with pytest.raises(Cancelled):
            node.decode()


# Most of a parser's decisions depend on its first bytes.
POSITIONS = st.integers(0, 24) | st.integers(0, seeds.MAX_SEED_PAYLOAD_SIZE)
EDITS = st.lists(st.tuples(POSITIONS, st.integers(0, 3), st.binary(max_size=3)), max_size=3)


@parametrize_methods(needs_encoder=False)
def test_forged_payload_raises_or_decodes_correctly(method):
    names = sorted(find_nodes(method, seeds.SEEDS))
    assert names, f"{method.name} has no golden archive that is small enough to be a seed"

    @settings(max_examples=200)
    @given(st.sampled_from(names), EDITS, st.none() | st.integers(1, 3000))
    def check_forgery(name, edits, decoded_size):
        archive = seeds.forge_seed(name, edits, decoded_size)
        message = seeds.get_error_message(archive, seeds.decode_seed(name))
        assert "compressed bytes" not in (message or ""), "the forgery did not reach a decoder"

    with limit_address_space():
        check_forgery()


@parametrize_methods(needs_encoder=False)
def test_decoder_imports_no_encoder(method):
    program = f"import sys, {method.load_decoder().__name__}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    own_modules = [name for name in modules if name.startswith("jmcode.")]
    assert not [name for name in own_modules if name.rpartition(".")[2] in ENCODER_MODULES]


@pytest.mark.parametrize("keywords", [{"preset": "fast"}, {}, {"preset": "best"}, {"order": 3}])
@pytest.mark.parametrize("name", ["mix-default", "markov-order-3", "fasta-markov", "fasta-bases"])
def test_every_length_to_300_round_trips(name, keywords):
    data = seeds.decode_seed(f"1.0.0/{name}.jm") * 2
    for length in range(301):
        archive = jmcode.compress(data[:length], **keywords)
        assert len(archive) <= length + 19
        assert jmcode.decompress(archive) == data[:length]
