"""Which codec a block gets."""

import gzip
import lzma
import random

import numpy as np
import pytest
import samples
from support import make_arguments

import jmcode
from jmcode.block import registry
from jmcode.block.interface import Stream
from jmcode.block.payload import parse_payload
from jmcode.block.selection import compute_encoder_memory, encode_block
from jmcode.block.settings import MarkovSettings, Settings
from jmcode.codecs.block_sorting import encoder as block_sorting_encoder
from jmcode.codecs.mix import encoder as mix_encoder
from jmcode.kernels.common.interface import Progress
from jmcode.runtime.loader import Cancelled
from jmcode.runtime.progress import track_progress
from jmcode.transforms.deduplication import encoder as deduplication_encoder
from jmcode.transforms.fasta import encoder as fasta_encoder


def wrap_as_fasta(bases):
    return b">one\n" + b"".join(
        bases[offset : offset + 60] + b"\n" for offset in range(0, len(bases), 60)
    )


def generate_with_rare_last(letters):
    return bytes(random.Random(0).choices(letters, [100, 100, 100, 1], k=100_000))


INPUTS = {
    "prose": (samples.generate_prose(60_000), registry.MIX),
    "random": (samples.generate_random_bytes(60_000), registry.STORED),
    "one byte": (b"x", registry.STORED),
    "runs": (b"".join(bytes([n]) * (4000 + 37 * n) for n in range(0, 256, 5)), registry.RUN_LENGTH),
    "period": (b"y\n" * 30_000, registry.MIX),
    "chain": (samples.generate_markov_chain(60_000), registry.MARKOV),
    "wide chain": (samples.generate_markov_chain(200_000, bytes(range(16)), 1), registry.MARKOV),
    "bare bases": (samples.generate_markov_chain(60_000, b"ACGT"), registry.MARKOV),
    "three bases and line ends": (generate_with_rare_last(b"ACG\n"), registry.MARKOV),
    "three bases and N": (generate_with_rare_last(b"ACGN"), registry.MARKOV),
    "genome": (wrap_as_fasta(samples.generate_markov_chain(100_000, b"ACGT")), registry.FASTA),
}


def encode_checked(data, **settings):
    payload = encode_block(Stream(memoryview(data)), Settings(**settings))
    assert parse_payload(payload, len(data)).decode() == data
    return payload


def forbid_encoding(monkeypatch, encoder):
    plan_body = encoder.plan_body

    def plan_failing_body(*arguments):
        return plan_body(*arguments)._replace(encode_body=lambda _: pytest.fail("the codec ran"))

    monkeypatch.setattr(encoder, "plan_body", plan_failing_body)


@pytest.mark.parametrize("preset", ["default", "best"])
@pytest.mark.parametrize(("data", "expected"), INPUTS.values(), ids=INPUTS)
def test_auto_is_not_larger_than_either_model(data, expected, preset):
    payload = encode_checked(data, preset=preset)
    assert payload[0] == expected.id
    for model in ("markov", "mix"):
        forced_size = len(encode_checked(data, preset=preset, model=model))
        assert len(payload) <= forced_size <= len(data) + 1


@pytest.fixture(scope="module")
def long_chain():
    return samples.generate_markov_chain(2_200_000)


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_estimate_excludes_mix_for_markov_source(long_chain, preset, monkeypatch):
    forbid_encoding(monkeypatch, mix_encoder)
    payload = encode_checked(long_chain, preset=preset)
    assert payload[0] == registry.MARKOV.id
    assert len(payload) == pytest.approx(len(encode_checked(long_chain, model="markov")), abs=2)


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_long_bare_markov_source_is_not_split(long_chain, preset):
    bases = long_chain.translate(bytes.maketrans(b"abcd", b"ACGT"))
    assert encode_checked(bases, preset=preset)[0] == registry.MARKOV.id


def test_repeats_outside_sample_keep_mix_as_candidate(long_chain):
    half = long_chain[:1_000_000]
    chunks = [half[offset : offset + 200] for offset in range(0, len(half), 200)]
    data = half + b"".join(reversed(chunks))
    assert len(encode_checked(data)) < 0.8 * len(encode_checked(data, model="markov"))


def generate_rows(rows, count):
    lines = [",".join(map(str, row)).encode() + b"\n" for row in rows]
    return b"".join(random.Random(0).choices(lines, k=count))


def generate_symmetric_matrix(size):
    points = np.random.default_rng(0).normal(size=(size, 5))
    return np.linalg.norm(points[:, None] - points, axis=-1).tobytes()


REPETITIVE_INPUTS = {
    "0/1 rows": generate_rows(np.random.default_rng(0).integers(2, size=(60, 400)), 600),
    "one-hot rows": generate_rows(np.eye(100, dtype=int), 3000),
    "symmetric matrix": generate_symmetric_matrix(150),
    "counter in each KiB": b"".join(index.to_bytes(1024, "little") for index in range(1500)),
}


@pytest.mark.parametrize("data", REPETITIVE_INPUTS.values(), ids=REPETITIVE_INPUTS)
def test_default_is_not_larger_than_xz_or_fastest_on_repetitive_data(data):
    other_size = min(len(lzma.compress(data)), len(encode_checked(data, preset="fastest")))
    assert len(encode_checked(data)) <= 1.05 * other_size


def test_inflated_bytes_have_fallbacks():
    data = REPETITIVE_INPUTS["0/1 rows"]
    assert len(jmcode.compress(gzip.compress(data, 1, mtime=0))) < len(jmcode.compress(data)) + 200


@pytest.mark.parametrize("name", ["prose", "random", "chain"])
def test_fallbacks_are_not_encoded_for_ordinary_data(name, monkeypatch):
    monkeypatch.setattr(deduplication_encoder, "apply_transform", pytest.fail)
    forbid_encoding(monkeypatch, block_sorting_encoder)
    data, expected = INPUTS[name]
    assert encode_checked(data)[0] == expected.id


def test_slow_codec_must_save_one_percent():
    generator, image = random.Random(1), bytearray(2 << 20)
    for start in range(40_960, len(image), 256 << 10):
        image[start : start + 4096] = generator.randbytes(4096)
    assert "markov" not in parse_payload(encode_checked(image), len(image)).describe()


def test_line_ends_are_not_coded_as_a_base():
    assert len(encode_checked((b"A" * 60 + b"\n") * 20_000)) < 100


def test_order_applies_to_bases_of_fasta():
    data = INPUTS["genome"][0][:20_000]
    payload = encode_checked(data, model="markov", markov=MarkovSettings(order=9))
    assert "order 9" in parse_payload(payload, len(data)).describe()


def test_transform_that_does_not_invert_is_dropped(monkeypatch):
    apply_transform = fasta_encoder.apply_transform

    def apply_and_corrupt(*arguments):
        output = apply_transform(*arguments)
        output.streams[-1].data[100] ^= 1
        return output

    monkeypatch.setattr(fasta_encoder, "apply_transform", apply_and_corrupt)
    assert encode_checked(INPUTS["genome"][0])[0] != registry.FASTA.id


def test_memory_estimate_covers_only_codecs_that_can_run():
    size = 1 << 20
    markov_memory = compute_encoder_memory(size, Settings("best", "markov"))
    assert markov_memory == compute_encoder_memory(size, Settings("fast", "markov"))
    assert markov_memory < compute_encoder_memory(size, Settings("best")) / 4


def test_parameter_trials_can_be_cancelled_and_report_no_progress():
    arguments, progress = make_arguments(INPUTS["prose"][0]), Progress()
    with track_progress(progress):
        mix_encoder.plan_body(*arguments)
        assert progress.fraction == 0
        progress.cancelled = 1
        with pytest.raises(Cancelled):
            mix_encoder.plan_body(*arguments)
