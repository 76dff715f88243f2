"""References, long windows and flushes, next to zstd, lrzip and zlib.

Usage: python bench/references.py CORPUS [snapshots] [records] [flush] [long] [duplicates]

`records` needs the zstandard package. `long` takes about 8 CPU minutes, most of them in the peers,
and 2 GB of temporary files. Each of the others takes under a minute.
"""

import filecmp
import io
import json
import os
import sys
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from timing import JMCODE, time_command

import jmcode

SNAPSHOTS = (("django-5.2.1.tar", "django-5.2.2.tar"), ("COL.fa", "USA300_FPR3757.fa"))
TRAINING_SIZE = 300_000
DICTIONARY_SIZES = (16 << 10, 32 << 10, 112_640)
RECORD_COUNT = 1000
TAR_SIZE = 500_000_000
COMMAND_COLUMNS = ("command", "bytes", "compress", "decompress")
Command = Sequence[str | Path]


def print_row(*cells: object) -> None:
    print(
        f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in cells)} |"
    )


def print_heading(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n| --- |{' --: |' * (len(cells) - 1)}")


def measure_commands(
    name: str, compress: Command, decompress: Command, source: Path, directory: Path, repeats: int
) -> None:
    """Print the size, CPU times and memory of a round trip from stdin to stdout."""
    archive, output = directory / "archive", directory / "output"
    costs = [
        time_command(compress, source, archive, repeats),
        time_command(decompress, archive, output, repeats),
    ]
    assert filecmp.cmp(source, output, shallow=False), f"{name} changed {source}"
    cells = (f"{cost.cpu_seconds:.2f} s, {cost.peak_megabytes:.0f} MB" for cost in costs)
    print_row(source.name, name, archive.stat().st_size, *cells)
    sys.stdout.flush()


def measure_snapshots(corpus: Path, directory: Path) -> None:
    print_heading("file", *COMMAND_COLUMNS)
    for reference_name, name in SNAPSHOTS:
        reference, source = corpus / "snapshots" / reference_name, corpus / "snapshots" / name
        own, peer = [JMCODE, "--reference", str(reference)], ["zstd", f"--patch-from={reference}"]
        measure_commands("jmcode", own, [*own, "-d"], source, directory, 3)
        compress: Command = [*peer, "-19", "-c", source]
        measure_commands("zstd -19", compress, [*peer, "-d"], source, directory, 1)


def read_records(corpus: Path) -> dict[str, list[bytes]]:
    modern = corpus / "modern"
    records = {
        name: (modern / name).read_bytes().splitlines(keepends=True)
        for name in ("apache_access.log", "birdstrikes.csv", "nginxplus.jsonl")
    }
    features = json.loads((modern / "earthquakes.json").read_bytes())["features"]
    return records | {"earthquakes.json": [json.dumps(item).encode() + b"\n" for item in features]}


def time_calls(
    function: Callable[[bytes], bytes], inputs: Sequence[bytes]
) -> tuple[list[bytes], str]:
    """Return the results, and the mean CPU time of a call in the best of three passes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        outputs = list(map(function, inputs))
        seconds.append(time.process_time() - start)
    return outputs, f"{1000 * min(seconds) / len(inputs):.3f} ms"


def measure_records(corpus: Path, directory: Path) -> None:
    import zstandard

    print_heading("records", "mean bytes", "zstd -19", "jmcode", "compress", "decompress")
    for name, records in read_records(corpus).items():
        count = size = 0
        while size < TRAINING_SIZE:
            count, size = count + 1, size + len(records[count])
        training, rest = records[:count], records[count:]
        inputs = rest[:: len(rest) // RECORD_COUNT or 1]
        dictionaries = (zstandard.train_dictionary(size, [*training]) for size in DICTIONARY_SIZES)
        peers = (zstandard.ZstdCompressor(19, item, write_checksum=True) for item in dictionaries)
        peer_size = min(sum(len(peer.compress(record)) for record in inputs) for peer in peers)
        reference = jmcode.Reference(b"".join(training))
        archives, compress_time = time_calls(partial(jmcode.compress, reference=reference), inputs)
        outputs, decompress_time = time_calls(
            partial(jmcode.decompress, reference=reference), archives
        )
        assert outputs == inputs
        sizes = sum(map(len, inputs)), peer_size, sum(map(len, archives))
        print_row(
            name, *(f"{size / len(inputs):.1f}" for size in sizes), compress_time, decompress_time
        )


def measure_flush(corpus: Path, directory: Path) -> None:
    print_heading("file", "lines", "gzip", "jmcode", "write and flush", "decompress")
    for name, lines in read_records(corpus).items():
        deflater = zlib.compressobj(9, wbits=31)
        chunks = [deflater.compress(line) + deflater.flush(zlib.Z_SYNC_FLUSH) for line in lines]
        file, start = io.BytesIO(), time.process_time()
        with jmcode.open(file, "wb") as writer:
            for line in lines:
                writer.write(line)
                writer.flush()
        middle = time.process_time()
        assert jmcode.decompress(file.getvalue()) == b"".join(lines)
        seconds = middle - start, time.process_time() - middle
        gzip_size = sum(map(len, chunks)) + len(deflater.flush())
        times = (f"{1000 * total / len(lines):.3f} ms" for total in seconds)
        print_row(name, len(lines), gzip_size, file.tell(), *times)


def measure_long(corpus: Path, directory: Path) -> None:
    """The tar holds backups of three corpus sets, in alternating order, up to TAR_SIZE."""
    paths = sorted(
        path for name in ("silesia", "modern", "snapshots") for path in (corpus / name).iterdir()
    )
    source = directory / "backups.tar"
    with tarfile.open(source, "w") as archive:
        for index, path in enumerate((paths + paths[::-1]) * 2):
            if archive.offset < TAR_SIZE:
                archive.add(path, f"{index // len(paths)}/{path.name}")
    print_heading(f"file of {source.stat().st_size:,} bytes", *COMMAND_COLUMNS)
    zstd = ["zstd", "--long=30", "-T0"]
    commands: dict[str, tuple[Command, Command]] = {
        "jmcode --long": ([JMCODE, "--long"], [JMCODE, "-d"]),
        "jmcode --long --fast": ([JMCODE, "--long", "--fast"], [JMCODE, "-d"]),
        "lrzip": (["lrzip", "-Q", "-o", "-", source], ["lrzip", "-Q", "-d"]),
        "zstd -19 --long=30": ([*zstd, "-19"], [*zstd, "-d"]),
    }
    for name, (compress, decompress) in commands.items():
        measure_commands(name, compress, decompress, source, directory, 1)


def measure_duplicates(corpus: Path, directory: Path) -> None:
    """Time 40 MB of random bytes, and 13 copies of them. The difference is the duplicates."""
    data = os.urandom(40_000_000)
    print_heading("file", *COMMAND_COLUMNS)
    for count in (1, 13):
        source = directory / f"{count} x 40 MB"
        with source.open("wb") as file:
            file.writelines([data] * count)
        measure_commands("jmcode --long", [JMCODE, "--long"], [JMCODE, "-d"], source, directory, 2)


BENCHMARKS = {
    "snapshots": measure_snapshots,
    "records": measure_records,
    "flush": measure_flush,
    "long": measure_long,
    "duplicates": measure_duplicates,
}

if __name__ == "__main__":
    for benchmark in sys.argv[2:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            BENCHMARKS[benchmark](Path(sys.argv[1]), Path(temporary_directory))
