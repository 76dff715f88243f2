"""What `jmcode recover` returns after a flipped bit or a cut, and its time on random bytes.

Usage: python bench/recovery.py CORPUS [flips|cuts|search]...
"""

import random
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

from timing import JMCODE

import jmcode

FLIP_COUNT = 100
CUT_SIZE = 200
CUT_FILES = ("modern/apache_access.log", "modern/nginxplus.jsonl", "calgary/book1")
PRESETS = ("fastest", "fast", "default", "best")


def recover_bytes(archive: bytes) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([JMCODE, "recover"], input=archive, capture_output=True)


def measure_flips(corpus: Path) -> None:
    """Flip random bits: half of them anywhere, and half in the first header."""
    data = (corpus / "modern/apache_access.log").read_bytes()[:200_000]
    block_size = len(data) // 10
    archive = jmcode.compress(data, block_size=block_size)
    block_counts = {data: 10} | {
        data[:start] + data[start + block_size :]: 9 for start in range(0, len(data), block_size)
    }
    generator, outcomes = random.Random(0), Counter[tuple[int | str, int]]()
    for index in range(FLIP_COUNT):
        damaged = bytearray(archive)
        damaged[generator.randrange(len(archive) if index % 2 else 19)] ^= 1 << index // 2 % 8
        result = recover_bytes(damaged)
        outcomes[block_counts.get(result.stdout, "other"), result.returncode] += 1
    print("| flips | exact blocks | exit status |\n| --: | --: | --: |")
    for (block_count, status), count in outcomes.items():
        print(f"| {count} | {block_count} | {status} |")


def measure_cuts(corpus: Path) -> None:
    print("| file | `--fastest` | `--fast` | default | `--best` | `xz -d` |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name in CUT_FILES:
        data = (corpus / name).read_bytes()
        archives = (jmcode.compress(data, preset=preset) for preset in PRESETS)
        outputs = [recover_bytes(archive[:-CUT_SIZE]).stdout for archive in archives]
        xz_archive = subprocess.check_output(["xz"], input=data)[:-CUT_SIZE]
        outputs.append(subprocess.run(["xz", "-d"], input=xz_archive, capture_output=True).stdout)
        assert all(map(data.startswith, outputs)), f"{name}: a recovered byte is wrong"
        fractions = (f"{len(output) / len(data):.2%}" for output in outputs)
        print(f"| {Path(name).name} | {' | '.join(fractions)} |")


def measure_search(corpus: Path) -> None:
    recover_bytes(bytes(100))  # Compiles the kernels.
    print("| random bytes | CPU s |\n| --: | --: |")
    for mebibytes in (16, 64, 256):
        generator = random.Random(mebibytes)
        data = b"".join(generator.randbytes(1 << 20) for _ in range(mebibytes))
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        result = recover_bytes(data)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
        assert (result.returncode, result.stdout) == (1, b"")
        print(f"| {mebibytes} MiB | {seconds:.1f} |")


if __name__ == "__main__":
    measurements = {"flips": measure_flips, "cuts": measure_cuts, "search": measure_search}
    for measurement in sys.argv[2:] or measurements:
        measurements[measurement](Path(sys.argv[1]))
        print()
