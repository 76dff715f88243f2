"""jmcode beside the general-purpose compressors: whole commands, one thread, a file at a time.

Run it in an environment with an installed wheel, so that no command compiles a kernel. The
plot adds the sets `reads` and `arrays`, and needs fqzcomp, pcodec and scipy.

Usage: python bench/peers.py CORPUS [PLOT.png [SKIPPED_COMPRESSOR...]]
"""

import sys
from pathlib import Path
from typing import get_args

import arrays
import reads
from compressors import COMPRESSORS, Result, measure_round_trip, sum_results
from plot import PRESET_LABELS, Panel, plot_panels

from jmcode.block.settings import Preset

TIMED_SETS = ("silesia", "modern")
SMALL_SETS = ("calgary", "canterbury")
MIN_COMPARED_SIZE = 10_000
Results = dict[str, dict[Path, Result]]


def measure_files(files: list[Path], names: list[str]) -> Results:
    """Interleave the compressors `names` on each file, to spread timing noise over all of them."""
    results: Results = {name: {} for name in names}
    for path in files:
        for name in names:
            results[name][path] = measure_round_trip(COMPRESSORS[name], path)
    return results


def print_table(name: str, totals: dict[str, Result], size: int) -> None:
    print(f"\n| {name}, {size:,} bytes | bytes | against xz | compress | decompress | memory |")
    print("| --- | --: | --: | --: | --: | --: |")
    for compressor, result in totals.items():
        print(
            f"| `{compressor}` | {result.size:,} | {result.size / totals['xz -6'].size - 1:+.1%} "
            f"| {result.compress_seconds:.2f} s | {result.decompress_seconds:.2f} s "
            f"| {result.peak_megabytes:.0f} MB |"
        )
    print(flush=True)


def print_size_comparison(runs: list[Results]) -> None:
    ratios = {
        path.name: result.size / min(run["xz -6"][path].size, run["bzip3"][path].size)
        for run in runs
        for path, result in run["jmcode"].items()
        if path.stat().st_size > MIN_COMPARED_SIZE
    }
    larger_files = [f"{name} {ratio - 1:+.1%}" for name, ratio in ratios.items() if ratio >= 1]
    print(
        f"\nThe default is smaller than both xz and bzip3 on {len(ratios) - len(larger_files)} of "
        f"{len(ratios)} files. The others: {', '.join(larger_files)}"
    )


def measure_reads(corpus: Path) -> Panel:
    files = sorted((corpus / "reads").iterdir())
    results = measure_files(files, ["bzip3", *PRESET_LABELS])
    totals = {name: sum_results(by_file.values()) for name, by_file in results.items()}
    totals["fqzcomp"] = sum_results(map(reads.measure_fqzcomp, files))
    return Panel("reads", sum_sizes(files), totals)


def measure_arrays(corpus: Path) -> Panel:
    """Time library calls, since pcodec has no command."""
    files = sorted((corpus / "arrays").iterdir())
    totals = {"pcodec": arrays.sum_results(map(arrays.measure_pcodec, files))}
    for name, preset in zip(PRESET_LABELS, get_args(Preset), strict=True):
        totals[name] = arrays.sum_results(arrays.measure_jmcode(path, preset, 1) for path in files)
    return Panel("arrays", sum_sizes(files), totals)


def sum_sizes(files: list[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def main(corpus: Path, plot_path: str | None = None, *skipped: str) -> None:
    names = [name for name in COMPRESSORS if name not in skipped]
    runs, panels = [], []
    for name in TIMED_SETS:
        files = sorted((corpus / name).iterdir())
        runs.append(measure_files(files, names))
        totals = {label: sum_results(results.values()) for label, results in runs[-1].items()}
        panels.append(Panel(name, sum_sizes(files), totals))
        print_table(name, totals, sum_sizes(files))
    small = [path for name in SMALL_SETS for path in sorted((corpus / name).iterdir())]
    print_size_comparison([*runs, measure_files(small, ["jmcode", "xz -6", "bzip3"])])
    if plot_path:
        plot_panels([*panels, measure_reads(corpus), measure_arrays(corpus)], Path(plot_path))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
