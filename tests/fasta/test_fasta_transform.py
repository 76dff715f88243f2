import lzma

import pytest
from sequences import (
    apply_soft_mask,
    format_records,
    generate_dna,
    generate_proteins,
    wrap_ragged_lines,
)
from support import make_arguments, parse_body

from jmcode import JmcodeError
from jmcode.block.interface import DataType
from jmcode.block.payload import join_payloads
from jmcode.block.registry import FASTA
from jmcode.transforms.fasta.encoder import apply_transform

GENOME = generate_dna(80_000)


def store_streams(streams):
    return join_payloads([b"\0" + bytes(stream) if stream else b"" for stream in streams])


def encode_stored(data):
    output = apply_transform(*make_arguments(data))
    return output.header + store_streams(stream.data for stream in output.streams)


def test_body_matches_the_format_example():
    data = b">chr1\nACGTNN\nNacgtA\nCG\n"
    header = bytes.fromhex("00 0b 06 05 05 07 06 06")
    side_streams = b"\0>chr1\n" + bytes.fromhex("00 03 06 01 0a 0e 00 09 4e 03 00 08")
    body = header + side_streams + bytes([0, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2])
    assert encode_stored(data) == body
    assert parse_body(FASTA, body, len(data)).decode() == data


@pytest.mark.parametrize(
    ("data", "stream_count", "residue_type", "name"),
    [
        (GENOME, 2, DataType.NUCLEOTIDES, "nucleotides"),
        (format_records([apply_soft_mask(GENOME)]), 4, DataType.NUCLEOTIDES, "nucleotides"),
        (format_records(generate_proteins(30)), 3, DataType.BYTES, "protein"),
    ],
    ids=["bare", "soft-masked", "proteins"],
)
def test_streams_have_expected_data_types(data, stream_count, residue_type, name):
    streams = apply_transform(*make_arguments(data)).streams
    data_types = [stream.data_type for stream in streams if stream.data]
    assert data_types == [DataType.BYTES] * (stream_count - 1) + [residue_type]
    node = parse_body(FASTA, encode_stored(data), len(data))
    assert node.decode() == data
    assert node.describe() == f"fasta {name}, stored"


def test_decoder_memory_includes_streams_and_output():
    data = format_records([GENOME])
    stream_size = len(GENOME) + len(b">seq0 sample\n") + 7
    node = parse_body(FASTA, encode_stored(data), len(data))
    assert node.compute_memory() == stream_size + len(data)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (format_records([GENOME]), True),
        (format_records([apply_soft_mask(GENOME)]), True),
        (wrap_ragged_lines(GENOME), True),
        (GENOME, False),
        (format_records([GENOME[:5000]]), False),
        (format_records([GENOME[:3000] * 30]), False),
        (format_records(generate_proteins(300)), False),
        (
            b"".join(
                b">%s\n%s\n" % (generate_dna(20, n), generate_dna(20, n)) for n in range(4000)
            ),
            False,
        ),
    ],
    ids=["genome", "masked", "ragged", "bare", "short", "repeats", "proteins", "long headers"],
)
def test_transform_is_conclusive_only_for_long_high_entropy_sequences(data, expected):
    output = apply_transform(*make_arguments(data))
    sizes = [len(lzma.compress(stream.data)) if stream.data else 0 for stream in output.streams]
    assert output.is_conclusive(sizes) == expected


def build_body(residues=b"\0\1", text=b"", layout=b"\1\2\1\n\2", marks=b"", kind=0):
    side_streams = [text, layout, marks]
    sizes = [len(residues), *map(len, side_streams)]
    return bytes([kind, *sizes]) + store_streams([*side_streams, residues])


INVALID_BODIES = {
    "unknown kind": build_body(kind=2),
    "no residues": build_body(residues=b""),
    "more residues than bytes": build_body(residues=bytes(4)),
    "text and residues too long": build_body(text=b"ab"),
    "layout past its limit": build_body(layout=bytes(18)),
    "residue left over": build_body(residues=bytes(3)),
    "residue missing": build_body(residues=b"\0"),
    "text left over": build_body(text=b">"),
    "text missing": build_body(layout=b"\3\2\1\n\2"),
    "layout left over": build_body(layout=b"\1\2\1\n\2\0"),
    "block not filled": build_body(layout=b"\1\2\0\2"),
    "block overfilled": build_body(layout=b"\1\1\1\n\2"),
    "empty segment": build_body(layout=b"\0\0\1\2\1\n\2"),
    "no line format": build_body(layout=b"\0\2"),
    "long separator": build_body(layout=b"\1\2\x08" + b"\n" * 8 + b"\2"),
    "unterminated varint": build_body(layout=b"\xff" * 12),
    "mark past the end": build_body(marks=b"\6"),
    "truncated mark": build_body(marks=b"\1"),
    "run past the end": build_body(residues=b"\0", marks=b"\3N\2"),
}


@pytest.mark.parametrize("body", INVALID_BODIES.values(), ids=INVALID_BODIES)
def test_a_body_with_one_defect_is_refused(body):
    assert parse_body(FASTA, build_body(), 3).decode() == b"AC\n"
    with pytest.raises(JmcodeError, match="damaged"):
        parse_body(FASTA, body, 3).decode()
