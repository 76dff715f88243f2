"""The deflate transform: sizes and CPU times, against coding the inflated bytes directly.

Usage: python bench/containers.py CORPUS [files|compressors|plain|long]...

`files` measures CORPUS/containers. `compressors` measures the corrections for each deflate
compressor on PATH. `plain` measures the cost of searching data that has no deflate streams.
`long` measures the command on gzip files of one and of several blocks.
"""

import argparse
import filecmp
import shutil
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from compressors import BASELINE_DIRECTORY, make_baseline_compressor
from timing import JMCODE, time_command

import jmcode
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.transforms.deflate.detection import get_inflated, scan_block
from jmcode.transforms.deflate.forward import build_output

Result = TypeVar("Result")

_RUN_COUNT = 2
_SAMPLE_FILES = ("silesia/dickens", "silesia/ooffice", "silesia/nci", "reads/short_reads.fastq")
_SAMPLE_SIZE = 1 << 20
_PLAIN_FILES = (
    "canterbury/alice29.txt",
    "silesia/dickens",
    "reads/srr059298.fastq",
    "arrays/flights_f64.npy",
)
_COMMANDS = (
    *(f"gzip -{level}" for level in (1, 6, 9)),
    *(f"pigz -{level}" for level in (1, 6, 9)),
    *(f"libdeflate-gzip -{level}" for level in (1, 6, 9, 12)),
    *(f"igzip -c -{level}" for level in (1, 3)),
    "7zz a -tgzip -so -si unused",
)


def time_call(function: Callable[[], Result]) -> tuple[float, Result]:
    """Return the lowest CPU time of _RUN_COUNT calls, and the result."""
    times = []
    for _ in range(_RUN_COUNT):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def measure_round_trip(data: bytes) -> tuple[int, float, float]:
    compress_seconds, archive = time_call(partial(jmcode.compress, data, threads=1))
    decompress_seconds, restored = time_call(partial(jmcode.decompress, archive, threads=1))
    assert restored == data
    return len(archive), compress_seconds, decompress_seconds


def measure_baseline_size(path: Path) -> str:
    if not BASELINE_DIRECTORY:
        return ""
    with tempfile.TemporaryDirectory() as directory:
        archive = Path(directory, "archive")
        make_baseline_compressor().compress(path, archive)
        return f"{archive.stat().st_size:,}"


def print_files(corpus: Path) -> None:
    print("| file | size | 1.0.0 | jmcode | inflated bytes | compress | decompress |")
    print(f"| --- |{' --: |' * 6}")
    for path in sorted((corpus / "containers").iterdir()):
        data = path.read_bytes()
        inflated = bytes(get_inflated(scan_block(memoryview(data), MAX_BLOCK_SIZE).levels[0]))
        size, *times = measure_round_trip(data)
        direct_size, *direct_times = measure_round_trip(inflated)
        cells = [path.name, f"{len(data):,}", measure_baseline_size(path), f"{size:,}"]
        cells.append(f"{direct_size:,}")
        cells += (f"{a:.2f} s, {a / b:.2f}x" for a, b in zip(times, direct_times, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)


def compress_with_command(command: str, data: bytes) -> bytes:
    return subprocess.check_output(command.split(), input=data)


def print_compressors(corpus: Path) -> None:
    samples = [(corpus / name).read_bytes()[:_SAMPLE_SIZE] for name in _SAMPLE_FILES]
    compressors = {f"zlib {level}": partial(zlib.compress, level=level) for level in (1, 6, 9)}
    for command in _COMMANDS:
        if shutil.which(command.split()[0]):
            compressors[command.replace(" -c", "").partition(" a ")[0]] = partial(
                compress_with_command, command
            )
    print(f"| compressor | {' | '.join(Path(name).name for name in _SAMPLE_FILES)} |")
    print(f"| --- |{' --: |' * len(samples)}")
    for name, compress in compressors.items():
        cells = []
        for sample in samples:
            data = memoryview(compress(sample))
            output = build_output(data, scan_block(data, MAX_BLOCK_SIZE).levels)
            assert output, f"the stream from {name} does not invert"
            overhead = len(output.header) + len(output.streams[0].data)
            cells.append(f"{overhead / len(sample):.3%}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def print_plain(corpus: Path) -> None:
    print("| file | search | compress | fraction |\n| --- | --: | --: | --: |")
    for name in _PLAIN_FILES:
        data = (corpus / name).read_bytes()
        search_seconds, _ = time_call(partial(scan_block, memoryview(data), MAX_BLOCK_SIZE))
        seconds, _ = time_call(partial(jmcode.compress, data, threads=1))
        print(
            f"| {Path(name).name} | {1000 * search_seconds:.2f} ms | {1000 * seconds:.0f} ms "
            f"| {search_seconds / seconds:.2%} |"
        )


def print_long(corpus: Path) -> None:
    reads = zlib.decompress((corpus / "containers/SRR059298_subset.fastq.gz").read_bytes(), 31)
    print("| inflated size | gzip size | ratio | compress | decompress | peak memory |")
    print(f"|{' --: |' * 6}")
    for repeat_count in (1, 12, 118):
        with tempfile.TemporaryDirectory() as directory:
            source, archive, restored = (Path(directory, name) for name in ("gz", "jm", "out"))
            compressor = zlib.compressobj(1, wbits=31)
            with source.open("wb") as output:
                output.writelines(compressor.compress(reads) for _ in range(repeat_count))
                output.write(compressor.flush())
            costs = (
                time_command([JMCODE, "-T2"], source, archive),
                time_command([JMCODE, "-T2", "-d"], archive, restored),
            )
            assert filecmp.cmp(source, restored, shallow=False)
            size = source.stat().st_size
            cells = [f"{repeat_count * len(reads):,}", f"{size:,}"]
            cells.append(f"{archive.stat().st_size / size:.3f}")
            cells += (f"{cost.cpu_seconds:.1f} s" for cost in costs)
            cells.append(f"{max(cost.peak_megabytes for cost in costs):.0f} MB")
            print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    tables = {
        "files": print_files,
        "compressors": print_compressors,
        "plain": print_plain,
        "long": print_long,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tables", nargs="*", default=list(tables))
    options = parser.parse_args()
    for name in options.tables:
        tables[name](options.corpus)
        print()


if __name__ == "__main__":
    main()
