"""The speed of the Markov codec and of analyze, as whole commands on one thread.

Usage: python bench/markov_speed.py CORPUS
"""

import filecmp
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import markov_oracles as oracles
import numpy as np
from markov_rules import compute_formula_length
from timing import JMCODE, Cost, time_command

import jmcode

REPEATS = 3


def write_bases(path: Path, length: int) -> Path:
    symbols = oracles.generate_dirichlet_source(oracles.make_order_machine(4, 4), 2, length, 0)
    np.frombuffer(b"ACGT", np.uint8)[symbols].tofile(path)
    return path


def compare_with_bzip2(source: Path, scratch: Path, *options: str) -> None:
    archive, restored = scratch / "archive", scratch / "restored"
    compress = [JMCODE, "compress", "-T1", "--model", "markov", *options]
    costs = {
        "compress": time_command(compress, source, archive, REPEATS),
        "decompress": time_command([JMCODE, "decompress", "-T1"], archive, restored, REPEATS),
    }
    if not filecmp.cmp(source, restored, shallow=False):
        sys.exit(f"{source} differs after a round trip")
    peer = time_command(["bzip2", "-9"], source, None, REPEATS).seconds
    print(
        f"{source.name} {' '.join(options)}: {archive.stat().st_size:,} bytes; bzip2 {peer:.2f} s"
    )
    for name, cost in costs.items():
        print(f"  {name} {cost.seconds:.2f} s, {peer / cost.seconds:.2f} times as fast")


def compare_with_exact_update() -> None:
    machine = oracles.make_order_machine(2, 10)
    symbols = oracles.generate_dirichlet_source(machine, 8, 10**6, 0)
    mixture = jmcode.JeffreysMixture(2, 10, kappa=0)

    def time_call(function, *arguments) -> float:
        return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=REPEATS))

    start_up = time_call(compute_formula_length, machine, symbols[:0], False)
    baseline = (time_call(compute_formula_length, machine, symbols[:5000], False) - start_up) / 5000
    own = time_call(mixture.code_length, symbols) / len(symbols)
    print(
        f"1,024 states: {own * 1e9:.0f} ns a symbol against the papers' {baseline * 1e9:,.0f}, "
        f"{baseline / own:,.0f} times as fast"
    )


def time_analyze_in_subprocess(source: Path) -> Cost:
    """A child's peak memory starts at its parent's, and this process is large."""
    script = (
        "import sys, timing; print(*timing.time_command([timing.JMCODE, 'analyze'], sys.argv[1]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, source], cwd=Path(__file__).parent
    )
    return Cost(*map(float, printed.split()))


def measure_analyze_scaling(scratch: Path) -> None:
    small, large = (
        time_analyze_in_subprocess(write_bases(scratch / "bases", length))
        for length in (10**7, 10**8)
    )
    print(
        f"analyze, 10 MB and 100 MB: {small.seconds:.2f} s and {large.seconds:.2f} s, "
        f"{small.peak_megabytes:.0f} MB and {large.peak_megabytes:.0f} MB"
    )


def main(corpus: Path, scratch: Path) -> None:
    bases = write_bases(scratch / "order-4", 30_000_000)
    compare_with_bzip2(bases, scratch, "--order", "4")
    compare_with_bzip2(bases, scratch)
    compare_with_bzip2(corpus / "silesia/dickens", scratch)
    compare_with_exact_update()
    measure_analyze_scaling(scratch)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1]), Path(directory))
