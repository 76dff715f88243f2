"""Each preset and its peers on FASTQ files: whole commands, one thread.

Usage: python bench/reads.py CORPUS [FASTQ...]

With FASTQ files, it measures them in place of CORPUS/reads. `--only NAME` selects compressors.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from compressors import (
    COMPRESSORS,
    MAX_RUN_COUNT,
    Compressor,
    Result,
    measure_round_trip,
    sum_results,
    warm_caches,
)
from timing import time_command

_PEERS = ("bzip3", "1.0.0")
_WARM_UP_SIZE = 200_000


def measure_fqzcomp(source: Path) -> Result:
    """Measure fqzcomp without a comparison, since it does not restore every file exactly."""
    with tempfile.TemporaryDirectory() as directory:
        archive, restored = Path(directory, "archive"), Path(directory, "restored")
        compression, decompression = (
            time_command(["fqzcomp", "-P", *arguments], repeats=MAX_RUN_COUNT)
            for arguments in ([source, archive], ["-d", archive, restored])
        )
        megabytes = max(compression.peak_megabytes, decompression.peak_megabytes)
        return Result(archive.stat().st_size, compression.seconds, decompression.seconds, megabytes)


def print_row(name: str, results: list[Result]) -> None:
    total = sum_results(results)
    sizes = " | ".join(f"{result.size:,}" for result in [*results, total])
    print(
        f"| `{name}` | {sizes} | {total.compress_seconds:.2f} s "
        f"| {total.decompress_seconds:.2f} s | {total.peak_megabytes:.0f} MB |",
        flush=True,
    )


def select_compressors(names: list[str] | None) -> dict[str, Compressor]:
    return {
        name: compressor
        for name, compressor in COMPRESSORS.items()
        if (name in names if names else name in _PEERS or "jmcode" in name)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--only", action="append", metavar="NAME")
    options = parser.parse_args()
    paths = options.files or sorted((options.corpus / "reads").iterdir())
    print(
        f"| | {' | '.join(path.name for path in paths)} | total | compress | decompress | memory |"
    )
    print(f"| --- |{' --: |' * (len(paths) + 4)}")
    if shutil.which("fqzcomp"):
        print_row("fqzcomp -P", [measure_fqzcomp(path) for path in paths])
    compressors = select_compressors(options.only)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "sample").write_bytes(paths[-1].read_bytes()[:_WARM_UP_SIZE])
        warm_caches(compressors.values(), Path(directory))
    for name, compressor in compressors.items():
        print_row(name, [measure_round_trip(compressor, path) for path in paths])


if __name__ == "__main__":
    main()
