"""Times whole commands. Every benchmark measures through this module."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

JMCODE = str(Path(sys.executable).with_name("jmcode"))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def time_command(
    command: Sequence[str | Path],
    source: Path | None = None,
    sink: Path | None = None,
    repeats: int = 1,
) -> Cost:
    """Return the fastest of `repeats` runs, with stdin from `source` and stdout to `sink`."""
    return min(_run_once(command, source, sink) for _ in range(repeats))


def _run_once(command: Sequence[str | Path], source: Path | None, sink: Path | None) -> Cost:
    with open(source or os.devnull, "rb") as stdin, open(sink or os.devnull, "wb") as stdout:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
