"""Property tests on forged input. Set FASTA_FUZZ_EXAMPLES=20000 for a long run."""

import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sequences import (
    BASE_CODES,
    FASTA_FRAGMENTS,
    generate_dna,
    join_streams,
    mutate_sequence,
    reverse_complement,
)

from jmcode import JmcodeError
from jmcode.block.fields import encode_varint
from jmcode.codecs.nucleotide import decoder, encoder
from jmcode.codecs.nucleotide.parameters import (
    FIELD_RANGES,
    MAX_SPAN_PLUS_STRIDE,
    ContextModel,
    ModelParameters,
    PhaseModel,
    Seed,
    Tuning,
    serialize_parameters,
)
from jmcode.kernels.fasta.layout import Streams
from jmcode.kernels.nucleotide.layout import MAX_CONTEXT_MODELS, MAX_PHASE_MODELS, MAX_SEEDS
from jmcode.transforms.fasta import streams
from jmcode.transforms.fasta.alphabets import SequenceKind

pytestmark = pytest.mark.usefixtures("limit_memory")
fuzz_settings = settings(
    max_examples=int(os.environ.get("FASTA_FUZZ_EXAMPLES", 100)),
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

blocks = st.lists(st.sampled_from(FASTA_FRAGMENTS) | st.binary(max_size=3)).map(b"".join)
varints = (st.integers(0, 9) | st.sampled_from([2**31, 2**32, 2**56 - 1, 2**63])).map(encode_varint)
edits = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 30), st.integers(0, 2), varints | st.binary()),
    max_size=3,
)


def draw_record(kind):
    """Draw valid field values, with a bias to the bounds."""
    ranges = zip(*FIELD_RANGES[kind], strict=True)
    return st.builds(kind, *(st.sampled_from(bounds) | st.integers(*bounds) for bounds in ranges))


@st.composite
def draw_parameters(draw):
    tuning = draw(draw_record(Tuning))
    max_span = MAX_SPAN_PLUS_STRIDE - (1 << tuning.stride_bits)
    seeds = draw(st.lists(draw_record(Seed), max_size=MAX_SEEDS))
    return ModelParameters(
        tuning._replace(table_bits=min(tuning.table_bits, 14)),
        [seed._replace(span=min(seed.span, max_span)) for seed in seeds],
        draw(st.lists(draw_record(PhaseModel), max_size=MAX_PHASE_MODELS)),
        draw(st.lists(draw_record(ContextModel), max_size=MAX_CONTEXT_MODELS)),
    )


@st.composite
def draw_repeats(draw):
    unit = generate_dna(draw(st.integers(1, 200)), draw(st.integers(0, 9)))
    copies = [unit, reverse_complement(unit), mutate_sequence(unit, 0.1), b"A" * 50, b"T" * 50]
    return b"".join(draw(st.lists(st.sampled_from(copies), min_size=1))).translate(BASE_CODES)


def decode_bases(parameters, code, size):
    """Skip the limit on table sizes, so that short sequences can test the largest tables."""
    return decoder.decode_body(decoder.Header(parameters, size), memoryview(code))


@fuzz_settings
@given(blocks, st.sampled_from(SequenceKind), edits, st.integers(-2, 2))
def test_forged_streams_are_refused_or_fill_the_block(block, kind, edits, size_error):
    data = block + b"\n" + generate_dna(2 * len(block) + 40)
    split = streams.split_streams(memoryview(data), kind)
    assert join_streams(split, kind, len(data)) == data
    forged = [bytearray(stream) for stream in split]
    for stream, index, removed, inserted in edits:
        forged[stream][index : index + removed] = inserted
    with suppress(JmcodeError):
        joined = join_streams(Streams(*forged), kind, len(data) + size_error)
        assert len(joined) == len(data) + size_error


@fuzz_settings
@given(blocks)
def test_arbitrary_suffix_round_trips(block):
    data = generate_dna(8 * len(block) + 1) + block
    assert (
        join_streams(
            streams.split_streams(memoryview(data), SequenceKind(0)), SequenceKind(0), len(data)
        )
        == data
    )


@fuzz_settings
@given(draw_parameters(), draw_repeats())
def test_all_valid_parameters_round_trip(parameters, data):
    body = encoder.encode_bases(parameters, memoryview(data), 4 * len(data) + 100)
    assert (
        decode_bases(parameters, body[len(serialize_parameters(parameters)) :], len(data)) == data
    )


@fuzz_settings
@given(draw_parameters(), st.binary() | st.just(b"\xff" * 99), st.integers(1, 3000))
def test_any_code_decodes_to_bases(parameters, code, size):
    assert max(decode_bases(parameters, code, size)) <= 3
