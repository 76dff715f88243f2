"""Compression with a reference: sizes, the cached model, and missing or wrong references."""

import io
import math
import pickle
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import framing
import numpy as np
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import jmcode
from jmcode import JmcodeError, Reference
from jmcode.block import reference_selection
from jmcode.block.payload import parse_payload
from jmcode.codecs.mix.engine import MixModel
from jmcode.codecs.primed import record_model
from jmcode.codecs.primed.format_tables import make_record_parameters

LINES = samples.generate_json_lines(120_000).splitlines(keepends=True)
TRAINING_DATA, RECORDS = b"".join(LINES[:-200]), LINES[-200:-1]


def check_round_trip(data, reference, **keywords):
    """Return the archive, after decoding it with a new Reference."""
    archive = jmcode.compress(data, reference=reference, **keywords)
    assert jmcode.decompress(archive, reference=reference) == data
    return archive


def describe_first_block(archive):
    frame = next(framing.parse_frames(archive))
    return parse_payload(frame.payload, frame.decoded_size).describe()


def format_fasta(bases, width):
    lines = (bases[start : start + width] + b"\n" for start in range(0, len(bases), width))
    return b">sequence\n" + b"".join(lines)


def test_edited_random_data_costs_only_its_edits():
    rng, reference = random.Random(0), samples.generate_random_bytes(3_000_000)
    data = bytearray(reference[1_000_000:] + reference[:1_000_000])
    for _ in range(100):
        position = rng.randrange(len(data))
        data[position : position + rng.randrange(20)] = rng.randbytes(10)
    assert len(check_round_trip(bytes(data), reference)) < 100 * (10 + 8)


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_primed_text_costs_what_it_adds_to_a_concatenation(preset):
    text = samples.generate_prose(120_000)
    reference, data = text[:90_000], text[90_000:]
    sizes = [len(jmcode.compress(part, preset=preset, model="mix")) for part in (text, reference)]
    size = len(check_round_trip(data, reference, preset=preset))
    assert size < 1.1 * (sizes[0] - sizes[1])
    assert size < 0.9 * len(jmcode.compress(data, preset=preset))


def test_short_copy_from_a_small_reference_is_a_match():
    reference = samples.generate_random_bytes(20_000)
    assert len(check_round_trip(reference[5000:] + b"new", reference)) < 45


def test_similar_part_of_a_large_reference_primes_the_model():
    text = samples.generate_prose(100_000)
    padding = samples.generate_random_bytes(3_000_000)
    # The edits are too dense for matches.
    data = bytes(byte ^ (index % 200 == 0) for index, byte in enumerate(text[:40_000]))
    size = len(check_round_trip(data, padding[:500_000] + text + padding[500_000:]))
    assert size < 0.7 * len(jmcode.compress(data))


def test_mutated_genome_costs_about_the_entropy_of_its_mutations():
    rng, count, rate = random.Random(0), 200_000, 0.01
    bases = bytes(rng.choices(b"ACGT", k=count))
    mutated = bytes(
        rng.choice(b"ACGT".replace(bytes([base]), b"")) if rng.random() < rate else base
        for base in bases
    )
    complement = mutated[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))
    entropy = count * (-rate * math.log2(rate / 3) - (1 - rate) * math.log2(1 - rate)) / 8
    archive = check_round_trip(format_fasta(complement, 70), format_fasta(bases.lower(), 60))
    assert 0.9 * entropy < len(archive) < 1.25 * entropy


def test_long_exact_repeats_of_a_genome_are_in_its_priming_data(monkeypatch):
    monkeypatch.setattr(reference_selection, "_MIN_BASE_PRIMING_SIZE", 0)
    rng = random.Random(0)
    reference = format_fasta(bytes(rng.choices(b"ACGT", k=600_000)), 70)
    new_bases = format_fasta(bytes(rng.choices(b"ACGT", k=4000)), 70)
    archive = check_round_trip(reference[:71_010] + new_bases, reference)
    assert "primed" in describe_first_block(archive)
    assert len(archive) < 4000 / 4 + 250


def test_primed_markov_code_has_the_conditional_code_length():
    sequence = samples.generate_markov_chain(30_000, letters=bytes(range(8)), order=2)
    reference, data = sequence[:28_000], sequence[28_000:]
    keywords = {"order": 2, "alpha": 0.1, "kappa": 0.5}
    archive = check_round_trip(data, reference, **keywords)
    sizes = [len(jmcode.compress(part, **keywords)) for part in (sequence, reference, data)]
    assert "markov order 2, 8 symbols, primed" in describe_first_block(archive)
    assert 0 < len(archive) - (sizes[0] - sizes[1]) < 50
    assert len(archive) < sizes[2]


@pytest.mark.parametrize("size", [1, 100, 100_000, 1_200_000])
@pytest.mark.parametrize("reference", [b"", b"x", TRAINING_DATA], ids=len)
def test_unrelated_reference_is_recorded_at_a_cost_of_six_bytes(size, reference):
    data = samples.generate_random_bytes(size)
    archive = check_round_trip(data, reference)
    assert len(archive) <= len(jmcode.compress(data)) + 6
    assert f"reference {zlib.crc32(reference):08x}" in describe_first_block(archive)


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_records_do_not_depend_on_earlier_calls_or_threads(preset):
    reference = Reference(TRAINING_DATA)

    def compress_record(record):
        return jmcode.compress(record, reference=reference, preset=preset)

    archives = list(map(compress_record, RECORDS))
    assert archives[-1] == jmcode.compress(RECORDS[-1], reference=TRAINING_DATA, preset=preset)
    assert sum(map(len, archives)) < 0.7 * sum(map(len, RECORDS))
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(compress_record, RECORDS[::-1])) == archives[::-1]
        decoded = executor.map(lambda item: jmcode.decompress(item, reference=reference), archives)
        assert list(decoded) == RECORDS


@pytest.mark.parametrize("profile_index", range(3))
def test_undo_restores_every_table(profile_index):
    model = MixModel(make_record_parameters(profile_index, 17))
    model.train_bytes(TRAINING_DATA)
    snapshot, journal = bytes(model.memory), model.create_journal()
    data = TRAINING_DATA + RECORDS[0] + samples.generate_random_bytes(300)
    # Both directions, and an overflow.
    for decoding, code_size in ((False, 1000), (True, 1000), (False, 1)):
        model.code_bytes(decoding, bytearray(data), bytearray(b"\x55" * code_size), journal)
        assert bytes(model.memory) != snapshot
        model.undo_writes(journal, memoryview(snapshot))
        assert bytes(model.memory) == snapshot


def test_reference_is_primed_once(monkeypatch):
    reference = Reference(TRAINING_DATA)
    archive = jmcode.compress(RECORDS[0], reference=reference)
    monkeypatch.setattr(record_model, "MixModel", lambda parameters: pytest.fail("new model"))
    assert jmcode.decompress(archive, reference=reference) == RECORDS[0]
    assert jmcode.compress(RECORDS[0], reference=reference) == archive


def test_reference_copies_mutable_data_and_can_be_pickled():
    buffer = bytearray(TRAINING_DATA)
    reference = Reference(buffer)
    buffer[:] = bytes(len(buffer))
    archive = jmcode.compress(RECORDS[0], reference=reference)
    assert jmcode.decompress(archive, reference=TRAINING_DATA) == RECORDS[0]
    assert jmcode.decompress(archive, reference=pickle.loads(pickle.dumps(reference))) == RECORDS[0]


def test_path_as_reference_is_a_type_error():
    with pytest.raises(TypeError, match=r"reference of type str.*bytes-like object"):
        jmcode.compress(b"data", reference="old.tar")


def test_reference_accepts_the_same_arrays_as_compress():
    times = np.arange(1000).astype("datetime64[s]")
    assert Reference(times).data == times.tobytes()
    assert Reference(times[::2]).data == times[::2].tobytes()
    with pytest.raises(TypeError, match="pointers"):
        Reference(np.array(["a", None], dtype=object))
    with pytest.raises(ValueError, match="Fortran order"):
        Reference(np.zeros((3, 4), order="F"))


@pytest.mark.parametrize("data", [RECORDS[0], TRAINING_DATA], ids=len)
def test_missing_or_wrong_reference_is_named(data):
    archive = jmcode.compress(data, reference=TRAINING_DATA)
    checksum = f"{zlib.crc32(TRAINING_DATA):08x}"
    with pytest.raises(JmcodeError, match=f"needs the reference with checksum {checksum}"):
        jmcode.decompress(archive)
    with pytest.raises(JmcodeError, match=f"wrong reference.*{zlib.crc32(b'x'):08x}.*{checksum}"):
        jmcode.decompress(archive, reference=b"x")


def test_every_interface_takes_a_reference():
    data, keywords = TRAINING_DATA[5000:90_000], {"reference": TRAINING_DATA, "block_size": 30_000}
    archive, file = jmcode.compress(data, **keywords), io.BytesIO()
    assert len(archive) < 120
    compressor = jmcode.Compressor(**keywords)
    assert compressor.compress(data) + compressor.flush() == archive
    with jmcode.open(file, "wb", **keywords) as writer:
        writer.write(data)
    assert file.getvalue() == archive
    assert jmcode.Decompressor(reference=TRAINING_DATA).decompress(archive) == data
    with jmcode.open(io.BytesIO(archive), reference=TRAINING_DATA) as reader:
        reader.seek(70_000)
        assert reader.read() == data[70_000:]


PERIODIC_REFERENCE = Reference(
    b"".join(
        samples.generate_random_bytes(period, period) * (9000 // period) for period in (1, 7, 900)
    )
    + samples.generate_random_bytes(1_100_000)
)
SLICES = st.tuples(st.integers(0, 40_000), st.integers(0, 9000), st.binary(max_size=3))


@settings(max_examples=60)
@given(st.lists(SLICES, min_size=1, max_size=8))
def test_any_arrangement_of_slices_round_trips(slices):
    source = PERIODIC_REFERENCE.data
    data = b"".join(source[start : start + length] + gap for start, length, gap in slices)
    check_round_trip(data[:16_000], PERIODIC_REFERENCE, preset="fast")
