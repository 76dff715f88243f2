"""Every feature through the command and the library, on one thread, at 1 KB, 1 MB and 100 MB.

Usage: python bench/paths.py FILE [BYTES...]

FILE is at least 100 MB that jmcode was not tuned on, such as a tar of a source tree. The gzip rows
take the gzip file of so many of its bytes. Arrays, FASTA and FASTQ are generated. A cell with two
times has those to compress and to decompress. It needs the extras "numcodecs" and "zarr".
"""

import compileall
import gzip
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import path_inputs
import zarr
from compressors import make_pipe_compressor, measure_round_trip
from timing import JMCODE, time_command

import jmcode
from jmcode.numcodecs import Jmcode
from jmcode.zarr import JmcodeCodec

SIZES = (1000, 10**6, 10**8)
OPTIONS = ("--fastest", "--fast", "-6", "--best", "--model=mix", "--model=markov", "--long")
CHUNK_SIZE = 1 << 16
FLUSH_SIZE = 4096
ZARR_CHUNK_ROWS = 1000
# A call is repeated, and its best time kept, while its total time is below this.
MAX_REPEAT_SECONDS = 1
MAX_RUN_COUNT = 5

# A path's name, and its seconds in one direction or in both.
Rows = Iterator[tuple[str, tuple[float, ...]]]

compress_serially = partial(jmcode.compress, threads=1)
decompress_serially = partial(jmcode.decompress, threads=1)


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Return the result and the best time."""
    times: list[float] = []
    while len(times) < MAX_RUN_COUNT and sum(times) < MAX_REPEAT_SECONDS:
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return result, min(times)


def time_library(
    data: Any,
    compress: Callable[[Any], Any] = compress_serially,
    decompress: Callable[[Any], Any] = decompress_serially,
) -> tuple[float, float]:
    archive, compress_seconds = time_call(compress, data)
    restored, decompress_seconds = time_call(decompress, archive)
    assert bytes(restored) == bytes(data), "the data differs after the round trip"
    return compress_seconds, decompress_seconds


def time_filter(data: bytes, directory: Path, *options: str) -> tuple[float, float]:
    """Time the command in both directions. Decompression gets `options` too, except --model."""
    (directory / "data").write_bytes(data)
    shared = [option for option in options if not option.startswith("--model")]
    compressor = make_pipe_compressor([JMCODE, "-T1", *shared], *options)
    result = measure_round_trip(compressor, directory / "data")
    return result.compress_seconds, result.decompress_seconds


def split_chunks(data: bytes, size: int = CHUNK_SIZE) -> Iterator[bytes]:
    return (data[start : start + size] for start in range(0, len(data), size))


def write_file(data: bytes, flushes: bool = False) -> bytes:
    with jmcode.open(archive := io.BytesIO(), "wb", threads=1) as file:
        for chunk in split_chunks(data, FLUSH_SIZE if flushes else CHUNK_SIZE):
            file.write(chunk)
            if flushes:
                file.flush()
    return archive.getvalue()


def read_lines(archive: bytes) -> bytes:
    with jmcode.open(io.BytesIO(archive), threads=1) as file:
        (contents := io.BytesIO()).writelines(file)
    return contents.getvalue()


def compress_chunks(data: bytes) -> bytes:
    compressor = jmcode.Compressor(threads=1)
    return b"".join(map(compressor.compress, split_chunks(data))) + compressor.flush()


def decompress_chunks(archive: bytes) -> bytes:
    return b"".join(map(jmcode.Decompressor(threads=1).decompress, split_chunks(archive)))


def write_zarr(array: np.ndarray) -> zarr.Array:
    chunks = (min(len(array), ZARR_CHUNK_ROWS), array.shape[1])
    return zarr.create_array({}, data=array, chunks=chunks, compressors=JmcodeCodec())


def recover_truncated(archive: Path, data: bytes) -> None:
    truncated = archive.read_bytes()[:-10]
    result = subprocess.run([JMCODE, "recover", "-T1"], input=truncated, capture_output=True)
    assert result.returncode == 1 and data.startswith(result.stdout)


def time_commands(data: bytes, directory: Path) -> Rows:
    for option in OPTIONS:
        yield f"`jmcode {option}`", time_filter(data, directory, option)
    (reference := directory / "reference").write_bytes(data)
    edited = path_inputs.insert_edits(data)
    yield "`jmcode --reference`", time_filter(edited, directory, f"--reference={reference}")
    (archive := directory / "data.jm").write_bytes(compress_serially(data))
    for name, *arguments in (("test", "-T1", archive), ("list", archive), ("analyze", reference)):
        yield f"`jmcode {name}`", time_call(time_command, [JMCODE, name, *arguments])[1:]
    yield "`jmcode recover`, truncated", time_call(recover_truncated, archive, data)[1:]


def time_interfaces(data: bytes) -> Rows:
    yield "`compress`, `decompress`", time_library(data)
    yield "`Compressor`, `Decompressor`", time_library(data, compress_chunks, decompress_chunks)
    yield "`open`, read by lines", time_library(data, write_file, read_lines)
    yield "`open`, flushed every 4 KiB", time_library(data, partial(write_file, flushes=True))
    yield "`window_size=`", time_library(data, partial(compress_serially, window_size=1 << 30))
    reference = jmcode.Reference(data)
    functions = (partial(f, reference=reference) for f in (compress_serially, decompress_serially))
    yield "`reference=`", time_library(path_inputs.insert_edits(data), *functions)
    yield "`analyze`", time_call(jmcode.analyze, data)[1:]
    yield "`code_length`", time_call(lambda: jmcode.JeffreysMixture(256).code_length(data))[1:]


def time_data_types(data: bytes, directory: Path) -> Rows:
    array = path_inputs.generate_array(len(data))
    np.save(npy_file := io.BytesIO(), array)
    yield "array, command", time_filter(npy_file.getvalue(), directory)
    yield "array, library", time_library(array)
    yield "array, numcodecs", time_library(array, Jmcode().encode, Jmcode().decode)
    with zarr.config.set({"async.concurrency": 1}):
        yield "array, Zarr", time_library(array, write_zarr, lambda stored: stored[:])
    for name, generate_bytes in {
        "FASTA": path_inputs.generate_fasta,
        "FASTQ": path_inputs.generate_fastq,
        "gzip": lambda size: gzip.compress(data, 6, mtime=0),
        "random bytes": os.urandom,
        "zeros": bytes,
    }.items():
        contents = generate_bytes(len(data))
        yield f"{name}, command", time_filter(contents, directory)
        yield f"{name}, library", time_library(contents)


def main(source: Path, sizes: list[int], directory: Path) -> None:
    assert source.stat().st_size >= max(sizes), f"{source} is too small"
    compileall.compile_dir(Path(jmcode.__file__).parent, quiet=1)  # As installing does.
    time_command([JMCODE, "precompile"])
    columns = []
    for size in sizes:
        with source.open("rb") as file:
            data = file.read(size)
        rows = [*time_commands(data, directory), *time_interfaces(data)]
        columns.append(dict([*rows, *time_data_types(data, directory)]))
    print(f"| seconds | {' | '.join(f'{size:,} bytes' for size in sizes)} |")
    print(f"| --- |{' --: |' * len(sizes)}")
    for name in columns[0]:
        cells = (", ".join(f"{seconds:.3g}" for seconds in column[name]) for column in columns)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), list(map(int, sys.argv[2:] or SIZES)), Path(temporary_directory))
