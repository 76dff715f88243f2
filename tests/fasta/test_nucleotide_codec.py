"""The nucleotide codec against sources whose entropy is known."""

import math
import random

import numpy as np
import pytest
from sequences import BASE_CODES, generate_dna, mutate_sequence, reverse_complement
from support import parse_body

from jmcode import JmcodeError
from jmcode.block.fields import FieldReader
from jmcode.block.registry import NUCLEOTIDE
from jmcode.block.settings import Settings
from jmcode.codecs.nucleotide import decoder, encoder
from jmcode.codecs.nucleotide.parameters import (
    ContextModel,
    Seed,
    parse_parameters,
    serialize_parameters,
)
from jmcode.codecs.nucleotide.presets import PRESETS, select_parameters
from jmcode.kernels.common.interface import Progress
from jmcode.runtime import buffers, loader, progress

ORIGINAL = generate_dna(100_000)
parametrize_presets = pytest.mark.parametrize("preset", PRESETS)


def encode_sequence(sequence, preset="default"):
    data = memoryview(sequence.translate(BASE_CODES))
    body = encoder.encode_bases(select_parameters(preset, len(data)), data, len(data) + 100)
    assert parse_body(NUCLEOTIDE, body, len(data)).decode() == data
    return body


def measure_bits_per_base(sequence, preset):
    return 8 * len(encode_sequence(sequence, preset)) / len(sequence)


def measure_bits_per_copied_base(copy, preset):
    return (
        8
        * (len(encode_sequence(ORIGINAL + copy, preset)) - len(encode_sequence(ORIGINAL, preset)))
        / len(copy)
    )


@parametrize_presets
def test_random_bases_cost_two_bits(preset):
    assert 2 < measure_bits_per_base(ORIGINAL, preset) < 2.015


@parametrize_presets
@pytest.mark.parametrize("strand", [bytes, reverse_complement], ids=["forward", "reverse"])
@pytest.mark.parametrize("rate", [0, 0.02, 0.1])
def test_a_copy_costs_its_substitutions(preset, strand, rate):
    entropy = rate and -rate * math.log2(rate / 3) - (1 - rate) * math.log2(1 - rate)
    assert (
        entropy
        < measure_bits_per_copied_base(strand(mutate_sequence(ORIGINAL, rate)), preset)
        < entropy + 0.04
    )


@parametrize_presets
def test_a_copy_is_found_again_after_insertions_and_deletions(preset):
    chunks = [
        ORIGINAL[offset : offset + 1000 + offset % 7 - 3]
        for offset in range(0, len(ORIGINAL), 1000)
    ]
    assert measure_bits_per_copied_base(b"".join(chunks), preset) < 0.12


@parametrize_presets
def test_many_distant_copies_together_predict_better_than_one(preset):
    family = [mutate_sequence(ORIGINAL[:5000], 0.08, seed) for seed in range(12)]
    lengths = [len(encode_sequence(b"".join(family[:count]), preset)) for count in (1, 2, 11, 12)]
    assert lengths[3] - lengths[2] < 0.75 * (lengths[1] - lengths[0])


@parametrize_presets
def test_codon_phase_is_learned_and_recovered_after_frame_shifts(preset):
    """The entropy is that of a coder which is told each base's phase."""
    generator = np.random.default_rng(0)
    probabilities = np.array([[0.4, 0.1, 0.4, 0.1], [0.3, 0.3, 0.1, 0.3], [0.1, 0.4, 0.3, 0.2]])
    phases = np.concatenate([(np.arange(2000) + shift) % 3 for shift in range(150)])
    drawn = (generator.random(len(phases))[:, None] > probabilities.cumsum(1)[phases, :3]).sum(1)
    entropy = -np.log2(probabilities[phases, drawn]).mean()
    assert (
        entropy < measure_bits_per_base(drawn.astype(np.uint8).tobytes(), preset) < entropy + 0.025
    )


@parametrize_presets
def test_runs_and_short_periods_cost_almost_nothing(preset):
    for unit in (b"A", b"CA", b"TTAGGG", generate_dna(171)):
        assert measure_bits_per_base(unit * (200_000 // len(unit)), preset) < 0.01


@parametrize_presets
def test_short_sequences_round_trip(preset):
    for length in range(1, 140):
        encode_sequence(ORIGINAL[:length], preset)


def test_size_limit_is_exact_and_non_base_bytes_are_declined():
    data = memoryview(ORIGINAL[:3000].translate(BASE_CODES))
    parameters = select_parameters("default", len(data))
    body = encoder.encode_bases(parameters, data, 3000)
    assert encoder.encode_bases(parameters, data, len(body) + 1) == body
    for limit in (len(body), 30, 1):
        assert encoder.encode_bases(parameters, data, limit) is None
    assert encoder.encode_bases(parameters, memoryview(bytes(data) + b"\4"), 3000) is None


@parametrize_presets
def test_declared_memory_equals_allocated_memory(preset, monkeypatch):
    body, allocated, allocate_zeros = encode_sequence(ORIGINAL, preset), [], buffers.allocate_zeros

    def record_allocation(*arguments):
        allocated.append(allocate_zeros(*arguments))
        return allocated[-1]

    node = parse_body(NUCLEOTIDE, body, len(ORIGINAL))
    monkeypatch.setattr(buffers, "allocate_zeros", record_allocation)
    monkeypatch.setattr(decoder, "allocate_zeros", record_allocation)
    node.decode()
    assert node.compute_memory() == sum(view.nbytes for view in allocated)
    assert encoder.compute_encoder_memory(1000, Settings(preset)) < 1 << 19
    assert encoder.compute_encoder_memory(1 << 26, Settings(preset)) > 1 << 19


def test_each_field_is_refused_outside_its_range():
    parameters = PRESETS["best"]
    assert parse_parameters(FieldReader(serialize_parameters(parameters))) == parameters
    invalid = [
        parameters._replace(seeds=parameters.seeds * 2),
        parameters._replace(phase_models=parameters.phase_models * 2),
    ]
    invalid += [
        parameters._replace(tuning=parameters.tuning._replace(table_bits=25)),
        parameters._replace(tuning=parameters.tuning._replace(stride_bits=1)),
        parameters._replace(tuning=parameters.tuning._replace(stride_bits=4)),
        parameters._replace(context_models=(ContextModel(13),)),
        parameters._replace(seeds=(Seed(12, 0),)),
    ]
    for body in [b"", serialize_parameters(parameters)[:-1], *map(serialize_parameters, invalid)]:
        with pytest.raises(JmcodeError, match="damaged"):
            parse_body(NUCLEOTIDE, body, 1 << 26)


@pytest.mark.parametrize("preset", PRESETS)
def test_tables_are_refused_only_if_too_large_for_the_block(preset):
    for size in ((1 << bits) + offset for bits in range(1, 26) for offset in (-1, 0)):
        assert (
            parse_body(
                NUCLEOTIDE, serialize_parameters(select_parameters(preset, size)), size
            ).compute_memory()
            > size
        )
    with pytest.raises(JmcodeError, match="too large"):
        parse_body(NUCLEOTIDE, serialize_parameters(PRESETS["best"]), 1000)


def test_coding_can_be_cancelled():
    with progress.track_progress(Progress(cancelled=1)), pytest.raises(loader.Cancelled):
        encode_sequence(ORIGINAL)


def test_only_long_copies_make_a_sequence_repetitive():
    generator = random.Random(0)
    repeat_offsets = [generator.randrange(90_000) for _ in range(2000)]
    cases = {
        ORIGINAL: False,
        ORIGINAL[:10]: False,
        ORIGINAL + b"".join(ORIGINAL[start : start + 30] for start in repeat_offsets): False,
        ORIGINAL + mutate_sequence(ORIGINAL, 0.01): True,
    }
    for sequence, repetitive in cases.items():
        assert encoder.is_repetitive(memoryview(sequence.translate(BASE_CODES))) == repetitive
