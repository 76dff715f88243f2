"""The CPU time of analyze against release 1.0.0, and of fitting and scoring a mixture.

Usage: JMCODE_BASELINE=VENV python bench/markov_analyze.py CORPUS [INPUT...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import markov_oracles as oracles
import numpy as np
from timing import JMCODE, time_command

import jmcode

REPEATS = 3


def generate_symbols(size: int, order: int, length: int) -> np.ndarray:
    return oracles.generate_dirichlet_source(oracles.make_order_machine(size, order), 2, length, 0)


def generate_bases(length: int) -> bytes:
    return np.frombuffer(b"ACGT", np.uint8)[generate_symbols(4, 4, length)].tobytes()


def generate_records(count: int, length: int) -> bytes:
    bases = generate_bases(count * length)
    starts = range(0, len(bases), length)
    return b"".join(b">read%d\n%s\n" % (start, bases[start : start + length]) for start in starts)


def generate_tokens() -> bytes:
    return "\n".join(np.array(["sun", "rain", "cloud"])[generate_symbols(3, 2, 2_000_000)]).encode()


def compare_commands(corpus: Path, path: Path, names: list[str]) -> None:
    inputs = {
        "flips": (lambda: (generate_symbols(2, 0, 10_000) + ord("0")).tobytes(), "auto"),
        "ecoli": ((corpus / "genomes/ecoli_k12.fa").read_bytes, "auto"),
        "chrX": ((corpus / "genomes/human_chrX_10M.fa").read_bytes, "auto"),
        "dickens": ((corpus / "silesia/dickens").read_bytes, "auto"),
        "bits": (lambda: np.packbits(generate_symbols(2, 8, 80_000_000)).tobytes(), "bits"),
        "tokens": (generate_tokens, "tokens"),
        "records-12": (lambda: generate_records(100_000, 12), "auto"),
        "records-100": (lambda: generate_records(100_000, 100), "auto"),
        "bases-100M": (lambda: generate_bases(10**8), "auto"),
    }
    commands = JMCODE, Path(os.environ["JMCODE_BASELINE"], "bin/jmcode")
    print("| input | jmcode | 1.0.0 |\n| --- | --: | --: |")
    for name in names or inputs:
        generate_input, symbols = inputs[name]
        path.write_bytes(generate_input())
        runs = [
            [
                time_command([command, "analyze", "--symbols", symbols], path).cpu_seconds
                for command in commands
            ]
            for _ in range(REPEATS)
        ]
        seconds, baseline_seconds = np.min(runs, axis=0)
        print(f"| `{name}` | {seconds:.2f} | {baseline_seconds:.2f} |", flush=True)


def measure_fitting(corpus: Path) -> None:
    lines = (corpus / "genomes/ecoli_k12.fa").read_bytes().splitlines()[1:]
    symbols = b"".join(lines).translate(bytes.maketrans(b"ACGT", bytes(range(4))))
    print("\n| order | `fit`, seconds | `code_length` of 150 bases, ms |\n| --- | --: | --: |")
    for order in 2, 5, 8, 11:
        start = time.process_time()
        mixture = jmcode.JeffreysMixture(4, order).fit(symbols)
        fit_seconds = time.process_time() - start
        mixture.code_length(symbols[:150])
        start = time.process_time()
        for index in range(200):
            mixture.code_length(symbols[150 * index : 150 * (index + 1)])
        milliseconds = (time.process_time() - start) / 200 * 1000
        print(f"| {order} | {fit_seconds:.2f} | {milliseconds:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        compare_commands(Path(sys.argv[1]), Path(directory, "input"), sys.argv[2:])
    measure_fitting(Path(sys.argv[1]))
