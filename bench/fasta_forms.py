"""Measures the cost of FASTA formatting variants, and the gain from the FASTA transform.

Usage: python bench/fasta_forms.py CORPUS [FASTA...]

Further files are added to the second table.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import jmcode
from jmcode.block import detection

PRESETS = ("fast", "default", "best")
# Small enough for the general-purpose codecs at every preset.
IRREGULAR_BASE_COUNT = 1_000_000


def format_records(sequences: Iterable[bytes], width: int = 60) -> bytes:
    lines = []
    for index, sequence in enumerate(sequences):
        lines.append(b">seq%d sample" % index)
        lines += (sequence[start : start + width] for start in range(0, len(sequence), width))
    return b"\n".join(lines) + b"\n"


def split_randomly(sequence: bytes, min_length: int, max_length: int) -> Iterator[bytes]:
    generator, end = random.Random(0), 0
    while end < len(sequence):
        start, end = end, end + generator.randint(min_length, max_length)
        yield sequence[start:end]


def substitute_letters(sequence: bytes, rate: float, letters: bytes, seed: int = 0) -> bytes:
    generator, result = random.Random(seed), bytearray(sequence)
    for index in generator.sample(range(len(result)), round(rate * len(result))):
        result[index] = generator.choice(letters)
    return bytes(result)


def make_variants(bases: bytes) -> dict[str, bytes]:
    clean = format_records([bases])
    return {
        "CRLF": clean.replace(b"\n", b"\r\n"),
        "lower case": clean.lower(),
        "RNA": clean.replace(b"T", b"U"),
        "unwrapped": format_records([bases], len(bases)),
        "byte-order mark": b"\xef\xbb\xbf" + clean,
        "blank lines": clean.replace(b"\n", b"\n\n"),
        "no final newline": clean[:-1],
        "1 in 10,000 ambiguous": format_records([substitute_letters(bases, 1e-4, b"RYKMSWN")]),
    }


def make_irregular_files(bases: bytes) -> dict[str, bytes]:
    chunks = enumerate(split_randomly(bases, 20, 600))
    masked = b"".join(chunk.lower() if index % 2 else chunk for index, chunk in chunks)
    strain = bases[: len(bases) // 4]
    protein = bytes(random.Random(0).choices(b"ACDEFGHIKLMNPQRSTVWY", k=len(bases) // 3))
    return {
        "ragged lines": b"\n".join([b">ragged", *split_randomly(bases, 40, 80), b""]),
        "soft-masked": format_records([masked]),
        "many short records": format_records(split_randomly(bases, 1, 200)),
        "four strains": format_records(
            substitute_letters(strain, 0.01, b"ACGT", seed) for seed in range(4)
        ),
        "proteins": format_records(split_randomly(protein, 50, 600)),
    }


def measure_size(data: bytes, **options: Any) -> int:
    archive = jmcode.compress(data, **options)
    assert jmcode.decompress(archive) == data
    return len(archive)


def measure_transform_ratio(data: bytes, **options: Any) -> float:
    with mock.patch.object(detection, "detect_kind", return_value=None):
        untransformed_size = measure_size(data, **options)
    return measure_size(data, **options) / untransformed_size


def print_heading(title: str) -> None:
    print(f"\n{title}\n{'':26}" + "".join(f"{preset:>10}" for preset in PRESETS))


def print_row(name: str, ratios: Iterable[float], digits: int) -> None:
    print(f"{name:26}" + "".join(f"{ratio - 1:+10.{digits}%}" for ratio in ratios), flush=True)


def main(corpus: Path, extra_paths: list[Path]) -> None:
    bases = b"".join((corpus / "genomes/ecoli_k12.fa").read_bytes().splitlines()[1:])
    clean = {preset: measure_size(format_records([bases]), preset=preset) for preset in PRESETS}
    print_heading("E. coli, relative to the clean file")
    for name, data in make_variants(bases).items():
        print_row(name, (measure_size(data, preset=key) / clean[key] for key in PRESETS), 3)

    print_heading("With the transform, relative to without it")
    files = make_irregular_files(bases[:IRREGULAR_BASE_COUNT])
    cases: list[tuple[str, bytes, dict[str, int]]] = [(*item, {}) for item in files.items()]
    cases.append(("records that span blocks", files["soft-masked"], {"block_size": 100_000}))
    cases += [(path.name, path.read_bytes(), {}) for path in extra_paths]
    for name, data, options in cases:
        ratios = (measure_transform_ratio(data, preset=key, **options) for key in PRESETS)
        print_row(name, ratios, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
