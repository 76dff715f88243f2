"""The FASTQ transform against a reference decoder, and the code lengths of its streams."""

import math
import random
from contextlib import suppress
from functools import cache

import pytest
import samples
from fastq_reference import join_reference
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from read_samples import (
    format_reads,
    generate_genome,
    generate_irregular_fastq,
    generate_reads,
    generate_scores,
)
from support import make_arguments

import jmcode
from jmcode.block.fields import FieldReader
from jmcode.block.interface import Stream
from jmcode.block.payload import parse_payload
from jmcode.block.selection import encode_block
from jmcode.block.settings import Settings
from jmcode.codecs.integers.encoder import encode_columns
from jmcode.kernels.common.interface import Progress
from jmcode.kernels.fastq.layout import COLUMN_COUNT
from jmcode.runtime.loader import Cancelled
from jmcode.runtime.progress import track_progress
from jmcode.transforms.fastq import decoder, encoder, split

READS = generate_reads(600)
CLEAN = format_reads(READS)
PRESETS = ["fastest", "fast", "default", "best"]


def transform_and_verify(data):
    output = encoder.apply_transform(*make_arguments(data))
    header = decoder.parse_header(FieldReader(output.header), len(data))
    streams = [stream.data for stream in output.streams]
    assert bytes(decoder.invert_transform(header, streams)) == data
    assert join_reference(header, streams) == data
    return header, streams


@cache
def transform_irregular_fastq():
    return transform_and_verify(generate_irregular_fastq())


def measure_columns(data):
    return len(encode_columns(transform_and_verify(data)[1][1], len(data)))


def measure_size(data, **options):
    archive = jmcode.compress(data, **options)
    assert jmcode.decompress(archive) == data
    return len(archive)


def translate_letters(source, target):
    table = bytes.maketrans(source, target)
    return format_reads((name, letters.translate(table), line) for name, letters, line in READS)


FORMAT_VARIANTS = {
    "CRLF": format_reads(READS, b"\r\n"),
    "repeated name": format_reads(READS, repeats_name=True),
    "wrapped": format_reads(READS, width=60),
    "wrapped exactly": format_reads(READS, b"\r\n", width=50),
    "RNA": translate_letters(b"T", b"U"),
    "lower case": translate_letters(b"ACGTN", b"acgtn"),
}


@pytest.mark.parametrize("data", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_format_variants_cost_a_few_bytes(data):
    assert transform_and_verify(data)[0].text_size == 0
    assert measure_size(data, preset="fast") < measure_size(CLEAN, preset="fast") + 32


def test_only_malformed_records_are_text():
    header, (text, *_) = transform_irregular_fastq()
    assert header.read_count == 28
    assert text == b"IIII\n@malformed\nACGT\n+\nII\n@truncated\nAC"


def test_block_may_begin_and_end_at_any_offset():
    reads = [
        (name, letters, b"@+"[index % 2 :][:1] + scores[1:])
        for index, (name, letters, scores) in enumerate(READS[:12])
    ]
    data = format_reads(reads, b"\r\n")
    record_size = len(data) // 12 + 1
    for cut in range(1, record_size + 50):
        header, _ = transform_and_verify(data[cut:-cut])
        assert header.read_count >= 8
        assert header.text_size < 2 * record_size


def test_records_may_span_blocks():
    assert measure_size(CLEAN, preset="fast", block_size=70_001) < len(CLEAN) / 5


@pytest.mark.parametrize("error_rate", [0, 0.01])
def test_reads_are_assembled_into_their_genome(error_rate):
    header, _ = transform_and_verify(format_reads(generate_reads(1500, error_rate=error_rate)))
    assert 4900 < header.reference_size < 5000 * (1.001 + 10 * error_rate)


def test_unrelated_reads_are_not_assembled():
    reads = [(b"r", generate_genome(50, seed), b"I" * 50) for seed in range(3000)]
    header, _ = transform_and_verify(format_reads(reads))
    assert (header.contigs_size, header.reference_size) == (0, 150_000)


def test_columns_cost_the_entropy_of_names_and_positions():
    reads = generate_reads(6000, length=50, error_rate=0)
    # For each pair: the x step, y, the position, the strand and the fragment size.
    entropy = 3000 * (3 + 12 + math.log2(4900) + 1 + math.log2(101)) / 8
    assert entropy < measure_columns(format_reads(reads)) < 1.12 * entropy


def test_counter_names_cost_almost_nothing():
    reads = [(b"SRR01.%d %d/1" % (index, index), b"A" * 20, b"I" * 20) for index in range(5000)]
    assert measure_columns(format_reads(reads)) < 250


def test_hexadecimal_names_cost_four_bits_per_digit():
    rng = random.Random(0)
    names = [b"%08x-%012x ch=7" % (rng.getrandbits(32), rng.getrandbits(48)) for _ in range(2000)]
    data = format_reads((name, b"A" * 80, b"I" * 80) for name in names)
    assert 20_000 < measure_columns(data) < 21_000


def test_differences_are_free_where_the_score_predicts_them():
    rng, reads = random.Random(0), []
    for name, letters, scores in generate_reads(1000, error_rate=0):
        reads.append((name, letters, scores.translate(bytes.maketrans(b"#", b"$"))))
    masked = []
    for name, letters, scores in reads:
        index = rng.randrange(20, 30)
        masked.append(
            (
                name,
                letters[:index] + b"N" + letters[index + 1 :],
                scores[:index] + b"#" + scores[index + 1 :],
            )
        )
    assert measure_columns(format_reads(masked)) < measure_columns(format_reads(reads)) + 100


def test_repeated_score_lines_are_stored_once():
    header, _ = transform_and_verify(format_reads(READS[:50] * 3))
    assert header.score_count <= 55 * 100
    constant = [(name, letters, b"I" * 100) for name, letters, _ in READS[:50]]
    assert transform_and_verify(format_reads(constant))[0].score_count == 50 * 100


@pytest.mark.parametrize("preset", PRESETS[1:])
def test_scores_that_depend_on_the_bases_cost_almost_nothing(preset):
    table = bytes.maketrans(b"ACGT", b"5?IS")
    reads = generate_reads(3000, error_rate=0)
    dependent = format_reads(
        (name, letters, letters.translate(table)) for name, letters, _ in reads
    )
    constant = format_reads((name, letters, b"I" * 100) for name, letters, _ in reads)
    extra_bytes = measure_size(dependent, preset=preset) - measure_size(constant, preset=preset)
    assert 8 * extra_bytes / 300_000 < 0.2


def test_repeated_records_cost_almost_nothing():
    data = format_reads(READS[:100])
    assert measure_size(data * 8) < 1.3 * measure_size(data)


def test_long_reads_are_detected_and_transformed():
    rng = random.Random(0)
    reads = [
        (b"r%d" % i, generate_genome(40_000, i), generate_scores(rng, 40_000, 90)) for i in range(3)
    ]
    data = format_reads(reads)[1000:]
    assert transform_and_verify(data)[0].read_count == 2


def test_slower_presets_are_not_larger():
    data = format_reads(generate_reads(1000))
    payloads = [encode_block(Stream(memoryview(data)), Settings(preset)) for preset in PRESETS]
    for payload in payloads:
        node = parse_payload(payload, len(data))
        assert node.describe().startswith("fastq, qualities")
        assert bytes(node.decode()) == data
    assert len(payloads[3]) <= len(payloads[2]) < len(payloads[0])


def test_other_data_is_declined_without_a_kernel(monkeypatch):
    monkeypatch.delattr(split, "_PARSE_RECORDS")
    diff = b"".join(b"+" + line + b"\n" for line in samples.generate_prose(9000).split(b"."))
    fasta = b">chr1\n" + generate_genome(50_000)
    for data in (diff, fasta, samples.generate_table(9000), bytes(9000), b"\n+" * 9000, b"@"):
        assert encoder.apply_transform(*make_arguments(data)) is None


def test_assembly_can_be_cancelled():
    with track_progress(Progress(cancelled=1)), pytest.raises(Cancelled):
        encoder.apply_transform(*make_arguments(CLEAN))


FRAGMENTS = st.sampled_from(
    [
        b"@",
        b"+",
        b"\n",
        b"\r\n",
        b"\r",
        b"ACGT",
        b"IIII",
        b"007",
        b"9" * 11,
        b":",
        b"\n+\n",
        b"@r\nAC\n+\nII\n",
    ]
) | st.binary(max_size=2)
TEXTS = st.lists(FRAGMENTS, max_size=40).map(b"".join)
PREFIX = format_reads(READS[:16])


@settings(max_examples=100)
@given(TEXTS)
def test_any_suffix_is_inverted(suffix):
    transform_and_verify(PREFIX + suffix)


@settings(max_examples=100)
@given(st.lists(TEXTS, max_size=4), st.sampled_from([b"\n", b"\r\n"]))
def test_any_name_is_part_of_a_record(names, line_ending):
    reads = [(name.replace(b"\n", b" ") + b".", *READS[0][1:]) for name in names * 2]
    header, _ = transform_and_verify(PREFIX + format_reads(reads, line_ending, repeats_name=True))
    assert header.text_size == 0


WORDS = st.integers(0, 130) | st.sampled_from([266, 1 << 27, 1 << 31, (1 << 32) - 1])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 999), WORDS), max_size=3))
def test_forged_streams_are_refused_or_fill_the_block(limit_memory, edits):
    header, streams = transform_irregular_fastq()
    forged = [memoryview(bytearray(stream)) for stream in streams]
    for index, word in edits:
        forged[1].cast("I")[1 + COLUMN_COUNT + index % header.value_count] = word
    with suppress(jmcode.JmcodeError):
        assert len(decoder.derive_side_information(header, forged[:3]).bases) == header.score_count
    with suppress(jmcode.JmcodeError):
        assert len(decoder.invert_transform(header, forged)) == header.decoded_size


@pytest.mark.parametrize("field", ["decoded_size", "contigs_size"])
@pytest.mark.parametrize("error", [-1, 1])
def test_inconsistent_header_is_refused(field, error):
    header, streams = transform_irregular_fastq()
    with pytest.raises(jmcode.JmcodeError, match="damaged"):
        decoder.invert_transform(
            header._replace(**{field: getattr(header, field) + error}), streams
        )
