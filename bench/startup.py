"""Installation time, first commands with no writable directory, and warm commands on 4 KB.

Usage: python bench/startup.py CORPUS VENV

If the directory VENV does not exist, this creates it and times `pip install` of this checkout.
Otherwise it times the commands of that installation.
Warm commands are compared with release 1.0.0 if JMCODE_BASELINE names its virtual environment.
"""

import os
import statistics
import sys
import tempfile
import venv
from pathlib import Path

from compressors import BASELINE_DIRECTORY
from timing import time_command

FIRST_INPUT_SIZE = 100_000
WARM_INPUT_SIZE = 4096
ROUND_COUNT = 41
FIRST_OPTIONS = ("--fastest", "--fast", "-6", "--best", "--model=markov")


def time_installation(environment: Path) -> None:
    venv.create(environment, with_pip=True)
    checkout = Path(__file__).resolve().parents[1]
    cost = time_command(
        ["env", "-u", "JMCODE_CACHE_DIR", environment / "bin/pip", "install", checkout]
    )
    print(f"| `pip install .` | {cost.seconds:.0f} s ({cost.cpu_seconds:.0f} CPU s) |")


def time_first_commands(program: Path, corpus: Path, directory: Path) -> None:
    """Run every preset on a prefix of two files of each set. No kernel could be cached."""
    command = ["env", "-i", f"HOME={os.devnull}", f"TMPDIR={os.devnull}", program]
    source, archive, times = directory / "prefix", directory / "prefix.jm", {}
    for subset in sorted(path for path in corpus.iterdir() if path.is_dir()):
        files = sorted(path for path in subset.iterdir() if path.is_file())
        for path in files[:1] + files[-1:]:
            with path.open("rb") as file:
                source.write_bytes(file.read(FIRST_INPUT_SIZE))
            for option in FIRST_OPTIONS:
                label = f"`{option}` on {path.name}"
                times[label] = time_command([*command, option], source, archive).seconds
                times[f"`-d` after {label}"] = time_command([*command, "-d"], archive).seconds
    slowest = max(times, key=times.__getitem__)
    print(
        f"| First command on 100 KB | {statistics.median(times.values()):.2f} s, the median of "
        f"{len(times)}; the slowest, {slowest}, {times[slowest]:.2f} s |"
    )
    analysis = time_command([*command, "analyze", source])
    print(f"| First `analyze` on 100 KB | {analysis.seconds:.2f} s |")


def time_warm_commands(program: Path, corpus: Path, directory: Path) -> None:
    source = directory / "text"
    source.write_bytes((corpus / "silesia/dickens").read_bytes()[100_000:][:WARM_INPUT_SIZE])
    programs = [program, *([Path(BASELINE_DIRECTORY, "bin/jmcode")] if BASELINE_DIRECTORY else [])]
    archives = [directory / f"{index}.jm" for index in range(len(programs))]
    for path, archive in zip(programs, archives, strict=True):
        time_command([path], source, archive)
    for action, inputs in (("compress", [source] * len(programs)), ("decompress", archives)):
        # Interleaving spreads timing noise over both programs.
        rounds = [
            [
                time_command([path, action], data).seconds
                for path, data in zip(programs, inputs, strict=True)
            ]
            for _ in range(ROUND_COUNT)
        ]
        seconds, *baseline = map(statistics.median, zip(*rounds, strict=True))
        ratio = f", {seconds / baseline[0]:.2f} of release 1.0.0's time" if baseline else ""
        print(f"| Warm `{action}` on 4 KB | {seconds * 1000:.0f} ms{ratio} |")


def main(corpus: Path, environment: Path) -> None:
    print("| what | time |\n| --- | --- |")
    if not environment.exists():
        time_installation(environment)
        return
    with tempfile.TemporaryDirectory() as directory:
        time_first_commands(environment / "bin/jmcode", corpus, Path(directory))
        time_warm_commands(environment / "bin/jmcode", corpus, Path(directory))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
