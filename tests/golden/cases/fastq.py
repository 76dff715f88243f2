"""Golden archives of the FASTQ transform and the quality, integer and k-mer codecs."""

import random
import zlib
from collections import Counter

from framing import forge_archive
from read_samples import format_reads, generate_irregular_fastq, generate_reads
from support import encode_with_transform

from jmcode.block import registry
from jmcode.block.payload import join_payloads
from jmcode.block.selection import encode_block
from jmcode.block.settings import Settings
from jmcode.codecs.kmer.encoder import encode_bases
from jmcode.codecs.quality.parameters import Parameters, Training
from jmcode.codecs.quality.presets import build_alphabet, group_symbols
from jmcode.codecs.quality.search import encode_scores
from jmcode.kernels.quality.layout import Feature
from jmcode.transforms.fastq.split import split_block


def generate_cases():
    # Over 2^19 bases and scores, so that both rANS codes have several chunks.
    rng = random.Random(0)
    unit = bytes(rng.choices(b"ACGU", k=3000))
    long_reads = [
        (b"r%d" % i, unit[i:] * 6, b"!5" * 2 * 3 * ((3000 - i) // 2)) for i in range(0, 64, 2)
    ]
    cases = {
        "fastq-irregular": (generate_irregular_fastq(), "fastest"),
        "fastq-fast": (format_reads(generate_reads(300, genome_length=20_000)), "fast"),
        "fastq-best": (format_reads(generate_reads(200, max_score=93)), "best"),
        "fastq-long-reads": (format_reads(long_reads), "fast"),
    }
    for name, (data, preset) in cases.items():
        yield name, data, encode_with_transform(registry.FASTQ, data, Settings(preset))
    yield from generate_parameter_cases()


def generate_parameter_cases():
    """Yield bodies with the features and tables that no preset selects."""
    reads = generate_reads(30)
    data = format_reads(reads)
    output = split_block(memoryview(data), "fast")
    text, columns, reference, scores = output.streams
    assert not text.data
    groups = group_symbols(build_alphabet(dict(sorted(Counter(scores.data).items()))))
    terms = [(feature, 5) for feature in Feature]
    contexts = tuple(tuple(terms[start : start + 3]) for start in range(0, len(terms), 3))
    tables = [(2, 4, 1), (6, 12, 0), (11, 12, 1), (15, 15, 1)]
    payloads = [
        encode_block(columns, Settings("fast")),
        bytes([registry.KMER.id]) + encode_bases(tables, reference.data, len(data)),
        bytes([registry.QUALITY.id])
        + encode_scores(Parameters(Training(40, 9, 4, 100), groups, contexts), scores, len(data)),
    ]
    payload = bytes([registry.FASTQ.id]) + output.header + join_payloads(payloads)
    yield "fastq-all-features", data, forge_archive(payload, len(data), zlib.crc32(data))
