import io
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sequences import (
    BASE_CODES,
    FASTA_FRAGMENTS,
    apply_soft_mask,
    format_records,
    generate_dna,
    generate_proteins,
    join_streams,
    make_format_variants,
    mutate_sequence,
    wrap_lines,
    wrap_ragged_lines,
)
from support import make_arguments

import jmcode
from jmcode.transforms.fasta import decoder, encoder, streams
from jmcode.transforms.fasta.alphabets import SequenceKind, build_alphabet
from jmcode.transforms.fasta.detection import detect_kind

CHROMOSOMES = [generate_dna(length, seed) for seed, length in enumerate([40_000, 25_001, 6000])]
CLEAN = format_records(CHROMOSOMES)


def read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * read_varint(stream)


def decode_reference_letters(kind, residues, marks):
    marks, letters, lower, uracil = io.BytesIO(marks), bytearray(), False, False
    residues = iter(residues)

    def append_letters(count):
        for residue in itertools.islice(residues, count):
            letter = bytes([residue if kind else (b"ACGU" if uracil else b"ACGT")[residue]])
            letters.extend(letter.lower() if lower else letter)

    while marks.tell() < len(marks.getvalue()):
        distance, is_extended = divmod(read_varint(marks), 2)
        append_letters(distance)
        if not is_extended:
            lower = not lower
        elif (letter := marks.read(1)) == b"\0":
            uracil = not uracil
        else:
            letters.extend(letter * read_varint(marks))
    append_letters(None)
    return io.BytesIO(letters)


def join_reference(kind, residues, text, layout, marks):
    """Decode the streams as docs/format-fasta.md specifies, independently of the kernel."""
    letters = decode_reference_letters(kind, residues, marks)
    block, text, layout = bytearray(), iter(text), io.BytesIO(layout)
    while layout.tell() < len(layout.getvalue()):
        lines, has_new_format = divmod(read_varint(layout), 2)
        while lines and (byte := next(text, None)) is not None:
            block.append(byte)
            lines -= byte in b"\r\n"
        if has_new_format:
            width, separator = read_varint(layout), layout.read(read_varint(layout))
        if count := read_varint(layout):
            block += wrap_lines(letters.read(count), width, separator)
    return block


def split_and_verify(data):
    kind = detect_kind(memoryview(data))
    outputs = streams.split_streams(memoryview(data), kind)
    assert join_streams(outputs, kind, len(data)) == data
    assert join_reference(kind, *outputs) == data
    return outputs


def get_side_size(outputs):
    return sum(map(len, outputs[1:]))


FORMAT_VARIANTS = {
    **{
        name: data
        for name, data in make_format_variants(CHROMOSOMES).items()
        if "ambiguous" not in name
    },
    "clean": CLEAN,
    "CR": CLEAN.replace(b"\n", b"\r"),
    "lower-case RNA": CLEAN.replace(b"T", b"U").lower(),
    "trailing spaces": CLEAN.replace(b"\n", b"  \n"),
    "comments": b"; a cat\n" + CLEAN,
    "no header": wrap_lines(b"".join(CHROMOSOMES)),
    "bare": b"".join(CHROMOSOMES),
    "one base a line": wrap_lines(b"".join(CHROMOSOMES), 1),
    "wide, then narrow": format_records(CHROMOSOMES[:1], 10**6) + format_records(CHROMOSOMES[1:]),
    "runs of N": format_records([b"N" * 5000 + sequence + b"n" * 70 for sequence in CHROMOSOMES]),
}


@pytest.mark.parametrize("data", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_format_variants_give_equal_residues_and_short_side_streams(data):
    outputs = split_and_verify(data)
    assert outputs.residues == b"".join(CHROMOSOMES).translate(BASE_CODES)
    assert get_side_size(outputs) <= get_side_size(split_and_verify(CLEAN)) + 32


def test_streams_match_the_format_example():
    outputs = split_and_verify(b">chr1\nACGTNN\nNacgtA\nCG\n")
    assert outputs.residues == bytes([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2])
    assert outputs.text == b">chr1\n"
    assert outputs.layout.hex(" ") == "03 06 01 0a 0e"
    assert outputs.marks.hex(" ") == "09 4e 03 00 08"


def test_irregularities_cost_a_few_bytes_each():
    sequence = CHROMOSOMES[0]
    ambiguous = split_and_verify(
        format_records([mutate_sequence(sequence, 0.001, letters=b"RYKM")])
    )
    assert len(ambiguous.residues) == len(sequence) - 40
    assert len(ambiguous.marks) <= 4 * 40

    masked = apply_soft_mask(sequence)
    changes = sum((left ^ right) & 32 > 0 for left, right in itertools.pairwise(masked))
    assert len(split_and_verify(format_records([masked])).marks) <= 2 * changes

    uneven = wrap_ragged_lines(sequence)
    assert len(split_and_verify(uneven).layout) <= 2 * uneven.count(b"\n") + 32

    short = split_and_verify(
        format_records([generate_dna(20 + seed % 100, seed) for seed in range(500)])
    )
    assert len(short.layout) <= 2 * 500 + 3 * 60


def test_proteins_keep_their_letters():
    sequences = generate_proteins(40)
    data = format_records(sequences[:20]) + format_records(sequences[20:]).lower()
    assert split_and_verify(data).residues == b"".join(sequences)


def test_a_block_may_begin_and_end_anywhere():
    data = format_records(
        [generate_dna(700, 1), generate_dna(500, 2), generate_dna(700, 3)]
    ).replace(b"\n", b"\r\n")
    for cut in range(640, 840):
        before, after = split_and_verify(data[:cut]), split_and_verify(data[cut:])
        assert len(before.residues) + len(after.residues) == 1900
        assert get_side_size(before) + get_side_size(after) < 100


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(FASTA_FRAGMENTS) | st.binary(max_size=3)),
    st.sampled_from(SequenceKind),
)
def test_any_bytes_split_reversibly(chunks, kind):
    data = generate_dna(1000) + b"".join(chunks)
    assert join_reference(kind, *streams.split_streams(memoryview(data), kind)) == data


def test_non_invertible_split_is_not_selected(monkeypatch):
    tables = build_alphabet(SequenceKind.NUCLEOTIDES)
    faulty = tables._replace(letters=bytes(tables.letters).replace(b"g", b"G"))
    monkeypatch.setattr(decoder, "build_alphabet", lambda kind: faulty)
    data = CLEAN[:3000] + b"g"
    assert jmcode.decompress(jmcode.compress(data)) == data


def test_a_split_whose_side_streams_overflow_is_declined():
    data = bytes(base | 32 * (index % 2) for index, base in enumerate(CHROMOSOMES[2]))
    assert streams.split_streams(memoryview(data), SequenceKind.NUCLEOTIDES) is None


def test_other_data_is_declined_without_a_kernel(make_prose, monkeypatch):
    monkeypatch.delattr(streams, "_SPLIT_BLOCK")
    fastq = b"".join(
        b"@r\n%s\n+\n%s\n" % (generate_dna(100, seed), b"IHF:" * 25) for seed in range(200)
    )
    words = make_prose(50_000).replace(b" ", b"\n")
    others = [
        make_prose(50_000),
        b"> " + make_prose(900),
        words,
        fastq,
        b"a" * 50_000,
        b"\n",
        b">",
        b"0110",
    ]
    for data in [*others, bytes(50_000), random.Random(0).randbytes(50_000)]:
        assert encoder.apply_transform(*make_arguments(data)) is None
