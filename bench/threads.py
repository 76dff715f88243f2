"""Two threads against one on 150 MB, each way.

Usage: python bench/threads.py CORPUS [OPTION...]

Release 1.0.0 is measured too, if JMCODE_BASELINE names its virtual environment.
"""

import filecmp
import os
import sys
import tempfile
from pathlib import Path

from compressors import BASELINE_DIRECTORY
from timing import JMCODE, time_command

INPUT_SIZE = 150_000_000
RELEASES = {"jmcode": JMCODE}
if BASELINE_DIRECTORY:
    RELEASES["1.0.0"] = os.path.join(BASELINE_DIRECTORY, "bin/jmcode")


def concatenate_corpus(corpus: Path, path: Path) -> None:
    with path.open("wb") as joined:
        for part in sorted(corpus.glob("*/*")):
            with part.open("rb") as source:  # A buffer would count in children's peak memory.
                os.sendfile(joined.fileno(), source.fileno(), 0, part.stat().st_size)
    assert path.stat().st_size >= INPUT_SIZE, "the corpus is too small"
    os.truncate(path, INPUT_SIZE)


def compare_thread_counts(name: str, command: list[str], source: Path) -> Path:
    outputs = [source.with_name(f"{name} {threads}") for threads in (1, 2)]
    serial, parallel = (
        time_command([*command, f"-T{threads}"], source, output)
        for threads, output in enumerate(outputs, 1)
    )
    assert filecmp.cmp(*outputs, shallow=False), "the bytes depend on the thread count"
    print(
        f"{name}: {serial.seconds:.1f} s in {serial.peak_megabytes:.0f} MB with one thread, "
        f"{parallel.seconds:.1f} s in {parallel.peak_megabytes:.0f} MB with two: "
        f"{serial.seconds / parallel.seconds:.2f} times as fast; "
        f"{parallel.cpu_seconds / parallel.seconds:.2f} cores busy, "
        f"{parallel.cpu_seconds / serial.cpu_seconds:.2f} times the CPU time"
    )
    return outputs[0]


def main(corpus: Path, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "data")
        concatenate_corpus(corpus, source)
        time_command([JMCODE, "precompile"])
        for name, program in RELEASES.items():
            archive = compare_thread_counts(f"{name}, compress", [program, *options], source)
            restored = compare_thread_counts(f"{name}, decompress", [program, "-d"], archive)
            assert filecmp.cmp(source, restored, shallow=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
