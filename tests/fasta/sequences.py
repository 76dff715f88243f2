"""Seeded sequences and FASTA files for the tests."""

import random
from itertools import pairwise

from jmcode.transforms.fasta.decoder import Header, invert_transform

BASE_CODES = bytes.maketrans(b"ACGT", bytes(range(4)))
# Random concatenations of these cover every branch of the split kernel.
FASTA_FRAGMENTS = b"ACGTACGTACGTACGTACGT|A|acg|NN|U|R|>id x|\n|\r\n| |\0|\xff".split(b"|")
_COMPLEMENTS = bytes.maketrans(b"ACGT", b"TGCA")


def generate_dna(length, seed=0):
    return bytes(random.Random(seed).choices(b"ACGT", k=length))


def reverse_complement(sequence):
    return sequence.translate(_COMPLEMENTS)[::-1]


def mutate_sequence(sequence, rate, seed=0, letters=b"ACGT"):
    """Return a copy with a different one of `letters` at a fraction `rate` of the positions."""
    generator, copy = random.Random(seed), bytearray(sequence)
    for index in generator.sample(range(len(copy)), round(rate * len(copy))):
        copy[index] = generator.choice(letters.replace(copy[index : index + 1], b""))
    return bytes(copy)


def wrap_lines(sequence, width=60, separator=b"\n"):
    return b"".join(
        sequence[offset : offset + width] + separator for offset in range(0, len(sequence), width)
    )


def format_records(sequences, width=60):
    return b"".join(
        b">seq%d sample\n" % number + wrap_lines(sequence, width)
        for number, sequence in enumerate(sequences)
    )


def wrap_ragged_lines(sequence, seed=0):
    generator, lines, offset = random.Random(seed), [], 0
    while offset < len(sequence):
        lines.append(sequence[offset : offset + generator.randint(40, 80)])
        offset += len(lines[-1])
    return b"\n".join(lines) + b"\n"


def apply_soft_mask(sequence, seed=0):
    generator, chunks, offset = random.Random(seed), [], 0
    while offset < len(sequence):
        chunk = sequence[offset : offset + generator.randint(20, 600)]
        chunks.append(chunk.lower() if len(chunks) % 2 else chunk)
        offset += len(chunk)
    return b"".join(chunks)


def generate_proteins(count, seed=0):
    generator = random.Random(seed)
    lengths = (generator.randint(50, 600) for _ in range(count))
    return [b"M" + bytes(generator.choices(b"ACDEFGHIKLMNPQRSTVWY", k=n)) for n in lengths]


def make_format_variants(chromosomes):
    """Return the same genome in several formatting conventions."""
    clean = format_records(chromosomes)
    return {
        "CRLF": clean.replace(b"\n", b"\r\n"),
        "lower case": clean.lower(),
        "RNA": clean.replace(b"T", b"U"),
        "unwrapped": format_records(chromosomes, width=len(clean)),
        "byte-order mark": b"\xef\xbb\xbf" + clean,
        "blank lines": b"\n" + clean.replace(b"\n>", b"\n\n>") + b"\n\n",
        "double spaced": clean.replace(b"\n", b"\n\n"),
        "no final newline": clean[:-1],
        "1 in 10,000 ambiguous": format_records(
            [mutate_sequence(sequence, 1e-4, letters=b"RYKMSWN") for sequence in chromosomes]
        ),
    }


def make_irregular_files(sequence):
    cuts = sorted(random.Random(0).sample(range(len(sequence)), len(sequence) // 100))
    strain = sequence[: len(sequence) // 4]
    return {
        "ragged lines": b">ragged\n" + wrap_ragged_lines(sequence),
        "soft-masked": format_records([apply_soft_mask(sequence)]),
        "many short records": format_records(sequence[start:end] for start, end in pairwise(cuts)),
        "four strains": format_records(mutate_sequence(strain, 0.01, seed) for seed in range(4)),
        "proteins": format_records(generate_proteins(len(sequence) // 1000)),
    }


def join_streams(streams, kind, size):
    residues, *side_streams = streams
    return invert_transform(Header(kind, size, ()), [*side_streams, residues])
