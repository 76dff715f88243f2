"""Each preset and its peers on the set `arrays`: library calls on one thread, in CPU seconds.

Usage: python bench/arrays.py CORPUS [PRESET...]

jmcode gets each file as bytes. pcodec gets each array in the file with its type. The benchmark
needs scipy and pcodec, and uses `flac` on PATH and the venv in JMCODE_BASELINE if they are there.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jmcode


class Result(NamedTuple):
    size: int
    compression_time: float
    decompression_time: float


def time_call(function, argument, repeat_count):
    times = []
    for _ in range(repeat_count):
        start = time.process_time()
        result = function(argument)
        times.append(time.process_time() - start)
    return result, min(times)


def measure_jmcode(path: Path, preset: str, repeat_count: int = 3) -> Result:
    data, compress = path.read_bytes(), partial(jmcode.compress, preset=preset, threads=1)
    archive, compression_time = time_call(compress, data, repeat_count)
    decompress = partial(jmcode.decompress, threads=1)
    decoded, decompression_time = time_call(decompress, archive, repeat_count)
    assert decoded == data
    return Result(len(archive), compression_time, decompression_time)


def measure_baseline(path: Path) -> Result:
    python = Path(os.environ["JMCODE_BASELINE"], "bin", "python")
    return Result(*json.loads(subprocess.check_output([python, __file__, "--one-file", path])))


def load_arrays(path: Path) -> list:
    import numpy as np
    from scipy.io import netcdf_file, wavfile

    if path.suffix == ".cdf":
        arrays = [variable.data for variable in netcdf_file(path, mmap=False).variables.values()]
    elif path.suffix == ".npy":
        table = np.load(path)
        arrays = list(table) if table.ndim == 2 else [table]
    elif path.suffix == ".wav":
        arrays = [wavfile.read(path)[1]]
    else:
        arrays = [np.fromfile(path, ">f4", offset=40)]
    return [array.astype(array.dtype.newbyteorder("=")).ravel() for array in arrays]


def measure_pcodec(path: Path) -> Result:
    from pcodec import ChunkConfig, standalone

    results = []
    for array in load_arrays(path):
        compress = partial(standalone.simple_compress, config=ChunkConfig())
        archive, compression_time = time_call(compress, array, 3)
        decompression_time = time_call(standalone.simple_decompress, archive, 3)[1]
        results.append(Result(len(archive), compression_time, decompression_time))
    return sum_results(results)


def sum_results(results) -> Result:
    return Result(*map(sum, zip(*results, strict=True)))


def main(corpus: Path, presets: list[str]) -> None:
    compressors = {"pcodec": measure_pcodec}
    if "JMCODE_BASELINE" in os.environ:
        compressors["1.0.0"] = measure_baseline
    compressors |= {preset: partial(measure_jmcode, preset=preset) for preset in presets}
    print(f"| | {' | '.join(compressors)} |\n| --- |{' --: |' * len(compressors)}")
    rows = []
    for path in sorted((corpus / "arrays").iterdir()):
        rows.append([measure(path) for measure in compressors.values()])
        print(f"| {path.name} | {' | '.join(f'{each.size:,}' for each in rows[-1])} |", flush=True)
    sizes, *times = zip(*map(sum_results, zip(*rows, strict=True)), strict=True)
    print(f"| total | {' | '.join(f'{size:,}' for size in sizes)} |")
    for name, seconds in zip(("compress", "decompress"), times, strict=True):
        print(f"| {name} | {' | '.join(f'{each:.2f} s' for each in seconds)} |")
    if shutil.which("flac"):
        command = ["flac", "-8", "--silent", "--stdout", corpus / "arrays" / "music.wav"]
        size = len(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        print(f"\nflac -8 on music.wav: {size:,}")


if __name__ == "__main__":
    if sys.argv[1] == "--one-file":
        jmcode.decompress(jmcode.compress(Path(sys.argv[2]).read_bytes()[: 1 << 18]))
        print(json.dumps(measure_jmcode(Path(sys.argv[2]), "default", repeat_count=1)))
    else:
        main(Path(sys.argv[1]), sys.argv[2:] or ["fastest", "fast", "default"])
