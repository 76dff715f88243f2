"""Kernels for the wheel's target against those for other CPUs: CPU time, and equal archives.

Usage: python bench/instruction_sets.py FILE [CPU...]    (default: native)

Each target has its own process, so the times exclude start-up and compiling.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import jmcode

PRESETS = ("fastest", "fast", "default", "best")
ROUND_COUNT = 4


def time_round_trip(cpu: str, source: Path, preset: str) -> tuple[bytes, float, float]:
    """Return the archive, and the CPU seconds to compress and to decompress."""
    os.environ["JMCODE_CPU"] = cpu  # Read when this process loads its first kernel.
    data, start = source.read_bytes(), time.process_time()
    archive = jmcode.compress(data, preset=preset, threads=1)
    middle = time.process_time()
    assert jmcode.decompress(archive, threads=1) == data
    return archive, middle - start, time.process_time() - middle


def compare_cpus(source: Path, preset: str, processes: dict[str, ProcessPoolExecutor]) -> None:
    """Print the default target's times, and those of the other `processes` relative to them."""
    runs: dict[str, list[tuple[bytes, float, float]]] = {cpu: [] for cpu in processes}
    for _ in range(ROUND_COUNT):  # Interleaving spreads timing noise over all targets.
        for cpu, process in processes.items():
            runs[cpu].append(process.submit(time_round_trip, cpu, source, preset).result())
    best = {cpu: [min(column) for column in zip(*runs[cpu], strict=True)] for cpu in runs}
    expected_archive, compression, decompression = best.pop("")
    columns = [f"{compression:.2f} s", f"{decompression:.2f} s"]
    for cpu, (archive, *seconds) in best.items():
        assert archive == expected_archive, f"{cpu} wrote different bytes"
        columns.append(f"{seconds[0] / compression:.2f} and {seconds[1] / decompression:.2f}")
    print(f"| {preset} | {' | '.join(columns)} |", flush=True)


def main(source: Path, cpus: list[str]) -> None:
    print(f"| preset | compress | decompress | {' | '.join(f'`{cpu}`' for cpu in cpus)} |")
    print(f"| --- |{' --: |' * (2 + len(cpus))}")
    processes = {cpu: ProcessPoolExecutor(1, get_context("spawn")) for cpu in ["", *cpus]}
    for preset in PRESETS:
        compare_cpus(source, preset, processes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["native"])
