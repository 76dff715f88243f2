"""Signals at random moments of `jmcode --rm`: nothing may be lost, and it must stop promptly.

Usage: python bench/interrupts.py CORPUS [small|large]...
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from timing import JMCODE

import jmcode

TRIAL_COUNT = 60
SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_trial(
    files: dict[str, bytes], source: str, signal_number: int, delay: float
) -> tuple[float, str]:
    """Signal the command after `delay`. Return its time to exit, and which files remain."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, source).write_bytes(files[source])
        command = "decompress" if source.endswith(".jm") else "compress"
        # Python prints a traceback for a SIGINT in its own first milliseconds.
        process_options = {"cwd": directory, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([JMCODE, command, "--rm", source], **process_options) as process:
            try:
                process.wait(delay)
            except subprocess.TimeoutExpired:
                process.send_signal(signal_number)
            signal_time = time.perf_counter()
        seconds = time.perf_counter() - signal_time
        remaining = {path.name: path.read_bytes() for path in Path(directory).iterdir()}
    has_expected_status = process.returncode in (0, -signal_number)
    assert has_expected_status or signal_number == signal.SIGINT, "the command failed"
    final_names = remaining.keys() & files.keys()
    assert final_names, "the input was lost"
    assert all(remaining[name] == files[name] for name in final_names), (
        "a partial file has a final name"
    )
    assert remaining.keys() == final_names or signal_number == signal.SIGKILL, (
        "a temporary file was left"
    )
    if len(final_names) == 2:
        return seconds, "both"
    return seconds, "input" if source in final_names else "output"


def main(corpus: Path, sections: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # In case our shell ignores it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The commands would inherit nohup's setting.
    generator, outcomes, slowest = random.Random(0), Counter(), 0.0
    text = (corpus / "silesia/dickens").read_bytes()
    # A small file spends its time on the disk, and a large one in kernels.
    inputs = {"small": (text[:20_000], 4 * TRIAL_COUNT), "large": (text, TRIAL_COUNT // 3)}
    for data, trial_count in (inputs[name] for name in sections or inputs):
        files = {"data": data, "data.jm": jmcode.compress(data)}
        for source in files:
            run_trial(files, source, signal.SIGKILL, 600)  # Compiles the kernels.
            start = time.perf_counter()
            run_trial(files, source, signal.SIGKILL, 600)
            duration = time.perf_counter() - start
            for index in range(trial_count):
                delay = generator.uniform(0.1, 1.05) * duration
                seconds, outcome = run_trial(files, source, SIGNALS[index % len(SIGNALS)], delay)
                outcomes[outcome] += 1
                slowest = max(slowest, seconds)
    print(f"{outcomes.total()} runs, none lost or partial; left: {dict(outcomes)}")
    print(f"slowest stop: {slowest * 1000:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
