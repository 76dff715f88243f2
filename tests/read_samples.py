"""Seeded sequencing reads and FASTQ files for the tests and the golden archives."""

import random
from array import array

_COMPLEMENTS = bytes.maketrans(b"ACGT", b"TGCA")


def generate_genome(length, seed=0):
    return bytes(random.Random(seed).choices(b"ACGT", k=length))


def reverse_complement(sequence):
    return sequence.translate(_COMPLEMENTS)[::-1]


def generate_scores(rng, length, max_score=40):
    """Return a random walk of Phred+33 scores."""
    scores, score = bytearray(), max_score
    for step in rng.choices([-9, -1, 0, 1, 2], k=length):
        score = min(max(score + step, 2), max_score)
        scores.append(33 + score)
    return bytes(scores)


def generate_reads(count, length=100, genome_length=5000, error_rate=0.005, max_score=40, seed=0):
    """Return (name, letters, scores) tuples: Illumina-like pairs from both strands."""
    rng, genome, reads, x = random.Random(seed), generate_genome(genome_length, seed), [], 1000
    while len(reads) < count:
        size = min(rng.randint(length, 3 * length), genome_length)
        start = rng.randint(0, genome_length - size)
        fragment = rng.choice([bytes, reverse_complement])(genome[start : start + size])
        x, y = x + rng.randrange(8), rng.randrange(1000, 5096)
        for mate, strand in enumerate([fragment, reverse_complement(fragment)], 1):
            letters = bytearray(strand[:length])
            for index in range(length):
                if rng.random() < error_rate:
                    letters[index] = rng.choice(b"ACGTN")
            name = b"M01:7:FC0A:1:1101:%d:%d %d:N:0:ACGT" % (x, y, mate)
            reads.append((name, bytes(letters), generate_scores(rng, length, max_score)))
    return reads[:count]


def format_reads(reads, line_ending=b"\n", repeats_name=False, width=None):
    def wrap_line(line):
        step = width or len(line) or 1
        return [line[start : start + step] for start in range(0, len(line) or 1, step)]

    return b"".join(
        line + line_ending
        for name, letters, scores in reads
        for line in (
            b"@" + name,
            *wrap_line(letters),
            b"+" + name * repeats_name,
            *wrap_line(scores),
        )
    )


def generate_irregular_fastq():
    """Return a short file that uses every record flag, format flag and name operation."""
    reads = generate_reads(24, length=40, genome_length=150, error_rate=0.02)
    name, letters, scores = reads[0]
    unusual = [
        (b"", b"", b""),
        (b"a.007-" * 20, letters[:9].lower(), scores[:9]),
        (name, generate_genome(40, 1), scores),
        (b"0f3a9c12-0041 4294967296", b"NRY-", b"!~@+"),
    ]
    return (
        b"IIII\n"
        + format_reads(reads[:12])
        + format_reads(unusual)
        + b"@malformed\nACGT\n+\nII\n"
        + format_reads(reads[12:18], b"\r\n", repeats_name=True)
        + format_reads(reads[18:], width=25)
        + b"@truncated\nAC"
    )


def pack_columns(*columns):
    """Return the input of the integer codec."""
    values = (value for column in columns for value in column)
    return array("I", [len(columns), *map(len, columns), *values]).tobytes()
