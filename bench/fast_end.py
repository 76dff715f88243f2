"""The two fastest presets beside bsc and release 1.0.0: whole commands on one thread.

Usage: python bench/fast_end.py CORPUS {fastest,fast,worst} [SET...]

`fastest` and `fast` time the sets silesia and modern, or the given ones. `worst` times the
block-sorting encoder alone on inputs that are hard to sort.
"""

import compileall
import filecmp
import random
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from compressors import COMPRESSORS
from timing import Cost

import jmcode
from jmcode.codecs.block_sorting.encoder import encode_parts

SECTIONS = {
    "fastest": ("bsc -b64", "jmcode --fastest"),
    "fast": ("1.0.0 --fast", "jmcode --fast"),
}
RUN_COUNT = 2
# The archive's size, the CPU seconds of each direction, and the peak megabytes.
Row = tuple[float, float, float, float]


def measure_file(names: Sequence[str], source: Path) -> dict[str, Row]:
    """Run the compressors `names` in turn, to spread timing noise over all of them."""
    costs: dict[str, list[tuple[Cost, Cost]]] = {name: [] for name in names}
    sizes = {}
    for name in [*names] * RUN_COUNT:
        with tempfile.TemporaryDirectory() as directory:
            archive, restored = Path(directory, "archive"), Path(directory, "restored")
            compress, decompress = COMPRESSORS[name]
            costs[name].append((compress(source, archive), decompress(archive, restored)))
            assert filecmp.cmp(source, restored, shallow=False), f"{name} changed {source}"
            sizes[name] = archive.stat().st_size
    return {
        name: (
            sizes[name],
            min(pair[0].cpu_seconds for pair in pairs),
            min(pair[1].cpu_seconds for pair in pairs),
            min(max(cost.peak_megabytes for cost in pair) for pair in pairs),
        )
        for name, pairs in costs.items()
    }


def print_row(label: str, peer: Row, own: Row) -> None:
    print(
        f"| {label} | {peer[0]:,} | {own[0]:,} | {own[0] / peer[0] - 1:+.1%} "
        f"| {own[1]:.2f} s, {peer[1] / own[1]:.2f}x | {own[2]:.2f} s, {peer[2] / own[2]:.2f}x "
        f"| {own[3]:.0f} MB |",
        flush=True,
    )


def compare_compressors(names: Sequence[str], directory: Path) -> None:
    print(
        f"\n| {directory.name} | `{names[0]}` | `{names[1]}` "
        "| size | compress | decompress | memory |"
    )
    print("| --- | --: | --: | --: | --: | --: | --: |")
    results = []
    for path in sorted(directory.iterdir()):
        results.append(measure_file(names, path))
        print_row(path.name, *results[-1].values())
    columns = (list(zip(*(result[name] for result in results), strict=True)) for name in names)
    print_row("total", *((*map(sum, column[:3]), max(column[3])) for column in columns))


def generate_hard_inputs(size: int) -> Iterator[tuple[str, bytes]]:
    rng = random.Random(0)
    yield "one run", bytes(size)
    yield "period 2", b"ab" * (size // 2)
    yield "period 1,000", rng.randbytes(1000) * (size // 1000)
    shorter, fibonacci, thue_morse = b"a", b"ab", b"a"
    while len(fibonacci) < size:
        shorter, fibonacci = fibonacci, fibonacci + shorter
    yield "Fibonacci word", fibonacci[:size]
    while len(thue_morse) < size:
        thue_morse += thue_morse.translate(bytes.maketrans(b"ab", b"ba"))
    yield "Thue-Morse word", thue_morse[:size]
    yield "random bytes, twice", rng.randbytes(size // 2) * 2
    yield "random bytes", rng.randbytes(size)
    alternating = bytearray(rng.randbytes(size).translate(bytes(range(128)) * 2))
    alternating[::2] = alternating[::2].translate(bytes(range(128, 256)) * 2)
    yield "random, high and low in turn", bytes(alternating)


def compare_hard_inputs(text: bytes) -> None:
    def time_encoder(data: bytes) -> float:
        start = time.process_time()
        encode_parts(memoryview(data), 2 * len(data))
        return (time.process_time() - start) / len(data)

    print("| input | encoding, ns per byte | against text |\n| --- | --: | --: |")
    for name, data in generate_hard_inputs(len(text)):
        pairs = [(time_encoder(data), time_encoder(text)) for _ in range(RUN_COUNT)]
        seconds, text_seconds = map(min, zip(*pairs, strict=True))
        print(f"| {name} | {seconds * 1e9:.0f} | {seconds / text_seconds:.2f} |", flush=True)


def main(corpus: str, section: str, *sets: str) -> None:
    compileall.compile_dir(Path(jmcode.__file__).parent, quiet=1)
    if section == "worst":
        compare_hard_inputs(Path(corpus, "silesia/dickens").read_bytes())
        return
    for name in sets or ("silesia", "modern"):
        compare_compressors(SECTIONS[section], Path(corpus, name))


if __name__ == "__main__":
    main(*sys.argv[1:])
