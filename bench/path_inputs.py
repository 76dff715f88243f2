"""Seeded generators for the data types that have their own codecs, at any size."""

import numpy as np

READ_LENGTH = 100
LINE_LENGTH = 60
_BASES = np.frombuffer(b"ACGT", np.uint8)


def generate_array(size: int) -> np.ndarray:
    """Return a two-dimensional random walk of float32, in about `size` bytes."""
    column_count = min(int((size // 4) ** 0.5), 1000)
    steps = np.random.default_rng(0).standard_normal((size // 4 // column_count, column_count), "f")
    return steps.cumsum(0).cumsum(1)


def generate_genome(length: int) -> np.ndarray:
    """Return skewed bases, whose last quarter repeats the first with 2% substitutions."""
    generator = np.random.default_rng(0)
    bases = np.frombuffer(b"AAACCGGTTT", np.uint8)[generator.integers(10, size=length, dtype="u1")]
    count = length // 4
    bases[-count:] = bases[:count]
    bases[generator.integers(length - count, length, count // 50)] = generator.choice(
        _BASES, count // 50
    )
    return bases


def generate_fasta(size: int) -> bytes:
    lines = generate_genome(size // (LINE_LENGTH + 1) * LINE_LENGTH).reshape(-1, LINE_LENGTH)
    return b">chromosome\n" + np.insert(lines, LINE_LENGTH, ord("\n"), axis=1).tobytes()


def generate_fastq(size: int) -> bytes:
    """Return reads that cover a genome ten times, with qualities that fall along each read."""
    generator = np.random.default_rng(0)
    read_count = size // (2 * READ_LENGTH + 20)
    genome = generate_genome(read_count * READ_LENGTH // 10 + 2 * READ_LENGTH).tobytes()
    starts = generator.integers(len(genome) - READ_LENGTH, size=read_count).tolist()
    drops = generator.integers(8, size=(read_count, READ_LENGTH), dtype="u1") == 0
    noise = generator.integers(4, size=drops.shape, dtype="u1")
    qualities = ord("J") - np.minimum(drops.cumsum(1, "u1") + noise, 40)
    return b"".join(
        b"@run.%d\n%s\n+\n%s\n" % (index, genome[start : start + READ_LENGTH], scores.tobytes())
        for index, (start, scores) in enumerate(zip(starts, qualities, strict=True))
    )


def insert_edits(data: bytes) -> bytes:
    """Return a version of `data` with a short insertion in the middle of every 100 KB."""
    step = min(len(data), 100_000)
    cuts = range(-step // 2, len(data), step)
    return b"".join(b"%d" % cut + data[max(cut, 0) : cut + step] for cut in cuts)
