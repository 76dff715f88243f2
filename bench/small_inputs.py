"""The library's latency, and one command on many small files.

Usage: python bench/small_inputs.py CORPUS

Release 1.0.0 is measured too, if JMCODE_BASELINE names its virtual environment.
"""

import compileall
import statistics
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from threads import RELEASES
from timing import time_command

import jmcode


def time_library_calls(text: bytes) -> None:
    data = text[:1024]
    calls = {
        "compress": partial(jmcode.compress, data),
        "decompress": partial(jmcode.decompress, jmcode.compress(data)),
    }
    for name, call in calls.items():
        seconds = statistics.median(timeit.repeat(call, number=1, repeat=301))
        print(f"| `jmcode.{name}` on 1 KB | {seconds * 1000:.2f} ms |")


def time_new_outputs(command: list[str], inputs: list[Path], outputs: list[Path]) -> float:
    """Return the best of three runs. Replacing `outputs` would add a sync for each."""
    times = []
    for _ in range(3):
        for path in outputs:
            path.unlink(missing_ok=True)
        times.append(time_command([*command, *inputs]).seconds)
    return min(times)


def time_many_files(text: bytes, size: int, directory: Path) -> None:
    paths = [directory / f"{size}-{index}" for index in range(1000)]
    for index, path in enumerate(paths):
        path.write_bytes(text[index * size :][:size])
    for name, program in (RELEASES | {"xz -6": "xz"}).items():
        archives = [path.with_suffix(".xz" if program == "xz" else ".jm") for path in paths]
        times = [time_new_outputs([program, "-k", f"-T{n}"], paths, archives) for n in (0, 1)]
        times.append(time_new_outputs([program, "-dk"], archives, paths))
        print(
            f"| 1,000 files of {size // 1024} KB, {name} | "
            "{:.2f} s, {:.2f} s with `-T1`, {:.2f} s to decompress |".format(*times)
        )


def main(corpus: Path) -> None:
    compileall.compile_dir(Path(jmcode.__file__).parent, quiet=1)  # As installing does.
    text = (corpus / "silesia/dickens").read_bytes()[100_000:]
    print("| what | time |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        time_library_calls(text)
        for size in (1024, 4096):
            time_many_files(text, size, Path(directory))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
