"""Peak memory of `jmcode | jmcode -d` on two streams, one ten times as long, checked by SHA-256.

Usage: python bench/long_stream.py CORPUS [silesia|sparse]...

`silesia` repeats that set at the default preset. `sparse` passes 4 GiB at --fast: it repeats 2 MB
of prose, 2 MB of random bytes and 60 MB of zeros, to keep the run short.
"""

import hashlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import IO

from timing import JMCODE

CHUNK_SIZE = 2_000_000


def generate_silesia(corpus: Path) -> Iterator[bytes]:
    for path in cycle(sorted((corpus / "silesia").iterdir())):
        with path.open("rb") as file:  # A large buffer would count in children's peak memory.
            yield from iter(partial(file.read, CHUNK_SIZE), b"")


def generate_sparse(corpus: Path) -> Iterator[bytes]:
    with (corpus / "silesia/dickens").open("rb") as file:
        prose = file.read(CHUNK_SIZE)
    return cycle([prose, random.Random(0).randbytes(CHUNK_SIZE), *[bytes(CHUNK_SIZE)] * 30])


# Each stream's generator, preset, and shorter size.
STREAMS = {
    "silesia": (generate_silesia, "-6", 100_000_000),
    "sparse": (generate_sparse, "--fast", 500_000_000),
}


def write_stream(pipe: IO[bytes], chunks: Iterator[bytes], size: int) -> bytes:
    digest = hashlib.sha256()
    with pipe:
        while size:
            chunk = next(chunks)[:size]
            size -= pipe.write(chunk)
            digest.update(chunk)
    return digest.digest()


def wait_for_peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss * 1024 / 1e6


def measure_pipeline(chunks: Iterator[bytes], size: int, options: list[str]) -> tuple[float, float]:
    compressor = subprocess.Popen([JMCODE, *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    decompressor = subprocess.Popen(
        [JMCODE, "-d", *options], stdin=compressor.stdout, stdout=subprocess.PIPE
    )
    compressor.stdout.close()
    with ThreadPoolExecutor() as thread:
        input_digest = thread.submit(write_stream, compressor.stdin, chunks, size)
        assert hashlib.file_digest(decompressor.stdout, "sha256").digest() == input_digest.result()
    return wait_for_peak_megabytes(compressor), wait_for_peak_megabytes(decompressor)


def main(corpus: Path, names: list[str]) -> None:
    subprocess.run([JMCODE, "precompile"], check=True, stdout=subprocess.DEVNULL)
    for name in names:
        generate_chunks, preset, short_size = STREAMS[name]
        for size in (short_size, 10 * short_size):
            start = time.perf_counter()
            peaks = measure_pipeline(generate_chunks(corpus), size, [preset, "-T1"])
            memory = "compress {:.0f} MB, decompress {:.0f} MB".format(*peaks)
            print(f"{name}, {size // 10**6:,} MB: {memory}, {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(STREAMS))
