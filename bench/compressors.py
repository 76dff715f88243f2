"""The commands of jmcode and its peers, and a timed round trip that checks the bytes.

COMPRESSORS holds the peers found on PATH. If JMCODE_BASELINE names the virtual environment of
release 1.0.0, it also holds "1.0.0 --fast", "1.0.0" and "1.0.0 --best".
"""

import compileall
import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from timing import JMCODE, Cost, time_command

# A command is repeated, and its best time kept, while its total time is below this.
MAX_REPEAT_SECONDS = 2
MAX_RUN_COUNT = 3
BASELINE_DIRECTORY = os.environ.get("JMCODE_BASELINE")
PRESET_OPTIONS = {" --fast": ["--fast"], "": [], " --best": ["--best"]}

# From a source file to a sink file that does not exist yet.
Step = Callable[[Path, Path], Cost]


class Compressor(NamedTuple):
    compress: Step
    decompress: Step


class Result(NamedTuple):
    size: int
    compress_seconds: float
    decompress_seconds: float
    peak_megabytes: float


def make_pipe_compressor(command: list[str], *options: str) -> Compressor:
    return Compressor(
        lambda source, sink: time_command([*command, *options], source, sink),
        lambda source, sink: time_command([*command, "-d"], source, sink),
    )


def make_jmcode_compressor(*options: str) -> Compressor:
    return make_pipe_compressor([JMCODE, "-T1"], *options)


def make_baseline_compressor(*options: str) -> Compressor:
    assert BASELINE_DIRECTORY, "JMCODE_BASELINE must name the virtual environment of release 1.0.0"
    return make_pipe_compressor([str(Path(BASELINE_DIRECTORY, "bin/jmcode")), "-T1"], *options)


def _make_kanzi_compressor(level: int) -> Compressor:
    def run_kanzi(options: list[str], source: Path, sink: Path) -> Cost:
        return time_command(["kanzi", *options, "-j", "1", "-i", source, "-o", sink])

    return Compressor(partial(run_kanzi, ["-c", "-l", str(level)]), partial(run_kanzi, ["-d"]))


_PPMD_OPTIONS = ["-t7z", "-mmt=1", "-mf=off", "-m0=PPMd:o=16:mem=256m"]
_PEERS = {
    "zstd -19": make_pipe_compressor(["zstd", "-T1"], "-19"),
    "bzip2 -9": make_pipe_compressor(["bzip2"], "-9"),
    "xz -6": make_pipe_compressor(["xz", "-T1"], "-6"),
    "7-Zip PPMd": Compressor(
        lambda source, sink: time_command(["7zz", "a", *_PPMD_OPTIONS, sink, source]),
        lambda source, sink: time_command(["7zz", "x", "-mmt=1", "-so", source], sink=sink),
    ),
    "bzip3": make_pipe_compressor(["bzip3", "-j1"], "-e"),
    "zpaq -m5": Compressor(
        lambda source, sink: time_command(["zpaq", "a", sink, source, "-to", "x", "-m5", "-t1"]),
        lambda source, sink: time_command(["zpaq", "x", source, "x", "-to", sink, "-t1"]),
    ),
    "bsc -b64": Compressor(
        lambda source, sink: time_command(["bsc", "e", source, sink, "-b64"]),
        lambda source, sink: time_command(["bsc", "d", source, sink]),
    ),
    "kanzi -l 8": _make_kanzi_compressor(8),
    "kanzi -l 9": _make_kanzi_compressor(9),
}
_PROGRAMS = {name: name.split()[0] for name in _PEERS} | {"7-Zip PPMd": "7zz"}
COMPRESSORS = {name: peer for name, peer in _PEERS.items() if shutil.which(_PROGRAMS[name])}
COMPRESSORS["jmcode --fastest"] = make_jmcode_compressor("--fastest")
for _suffix, _options in PRESET_OPTIONS.items():
    if BASELINE_DIRECTORY:
        COMPRESSORS[f"1.0.0{_suffix}"] = make_baseline_compressor(*_options)
    COMPRESSORS[f"jmcode{_suffix}"] = make_jmcode_compressor(*_options)


def measure_round_trip(compressor: Compressor, source: Path) -> Result:
    with tempfile.TemporaryDirectory() as directory:
        archive, restored = Path(directory, "archive.packed"), Path(directory, "restored")
        compression = _time_fastest_run(compressor.compress, source, archive)
        decompression = _time_fastest_run(compressor.decompress, archive, restored)
        assert filecmp.cmp(source, restored, shallow=False), (
            f"{source} differs after the round trip"
        )
        megabytes = max(compression.peak_megabytes, decompression.peak_megabytes)
        return Result(archive.stat().st_size, compression.seconds, decompression.seconds, megabytes)


def sum_results(results: Iterable[Result]) -> Result:
    sizes, compress, decompress, megabytes = zip(*results, strict=True)
    return Result(sum(sizes), sum(compress), sum(decompress), max(megabytes))


def warm_caches(compressors: Iterable[Compressor], directory: Path) -> None:
    """Compile the bytecode, as installing does, and the kernels for the files in `directory`."""
    compileall.compile_dir(Path(find_spec("jmcode").origin).parent, quiet=1)
    for compressor in compressors:
        for path in directory.iterdir():
            measure_round_trip(compressor, path)


def _time_fastest_run(step: Step, source: Path, sink: Path) -> Cost:
    costs: list[Cost] = []
    while len(costs) < MAX_RUN_COUNT and sum(cost.seconds for cost in costs) < MAX_REPEAT_SECONDS:
        sink.unlink(missing_ok=True)
        costs.append(step(source, sink))
    return min(costs)
