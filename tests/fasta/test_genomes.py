"""FASTA through the library and codec selection."""

import pytest
from sequences import (
    format_records,
    generate_dna,
    make_format_variants,
    make_irregular_files,
    reverse_complement,
)

import jmcode
from jmcode.block import detection
from jmcode.block.interface import Stream
from jmcode.block.payload import parse_payload
from jmcode.block.selection import encode_block
from jmcode.block.settings import Settings

CHROMOSOMES = [generate_dna(60_000, 1), generate_dna(30_000, 2)]
FORMAT_VARIANTS = make_format_variants(CHROMOSOMES)
IRREGULAR_FILES = make_irregular_files(generate_dna(100_000))
parametrize_presets = pytest.mark.parametrize("preset", ["fast", "default"])


def measure_size(data, **options):
    archive = jmcode.compress(data, **options)
    assert jmcode.decompress(archive) == data
    return len(archive)


def describe_block(data, preset):
    payload = encode_block(Stream(memoryview(data)), Settings(preset))
    return parse_payload(payload, len(data)).describe()


@parametrize_presets
def test_format_variants_cost_under_one_percent(preset):
    clean = measure_size(format_records(CHROMOSOMES), preset=preset)
    assert clean < 90_000 / 4 + 100
    for name, data in FORMAT_VARIANTS.items():
        assert measure_size(data, preset=preset) < 1.01 * clean, name


@parametrize_presets
@pytest.mark.parametrize("name", IRREGULAR_FILES)
def test_transform_reduces_size_of_irregular_files(name, preset, monkeypatch):
    transformed_size = measure_size(IRREGULAR_FILES[name], preset=preset)
    monkeypatch.setattr(detection, "detect_kind", lambda data: None)
    assert transformed_size < measure_size(IRREGULAR_FILES[name], preset=preset)


def test_header_and_line_ending_may_cross_a_block_boundary():
    for length in range(3920, 3970):
        data = format_records([generate_dna(length), generate_dna(3000, 1)]).replace(b"\n", b"\r\n")
        assert measure_size(data, preset="fast", block_size=4096) < (length + 3000) / 4 + 150


def test_each_preset_selects_expected_codec():
    genome = format_records([*CHROMOSOMES, reverse_complement(CHROMOSOMES[1][:2000])])
    assert describe_block(genome, "fast").startswith("fasta nucleotides, markov")
    assert describe_block(genome, "default").startswith("fasta nucleotides, mix of bases")
    assert describe_block(IRREGULAR_FILES["four strains"], "fast").startswith(
        "fasta nucleotides, mix of bases"
    )
