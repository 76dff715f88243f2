"""Golden archives of the deflate transform. Generating them needs `libdeflate-gzip`."""

import random
import subprocess
import sys
from pathlib import Path

import samples

import jmcode

sys.path.append(str(Path(__file__).parents[2] / "deflate"))

from deflate_samples import make_bgzf, make_deflate, make_gzip, make_png, make_zip


def run_libdeflate(data, level):
    return subprocess.check_output(["libdeflate-gzip", f"-{level}"], input=data)


def generate_cases():
    prose, long_prose = samples.generate_prose(1500), samples.generate_prose(50_000)
    generator = random.Random(0)
    skewed = bytes(int(generator.expovariate(0.7)) for _ in range(30_000))
    members = {"a.txt": prose[:700], "b.txt": prose[300:]}
    cases = {
        "gzip": make_gzip(prose),
        "zip": make_zip(members) + make_zip(members, has_descriptors=True),
        "png": make_png(prose, (200, 1, 90)),
        "nested": make_gzip(make_bgzf(prose * 2, 1500) + make_deflate(prose, 0)),
        "misses": run_libdeflate(prose, 12) + make_deflate(prose, 1, flush_interval=400),
        "levels": b"".join(make_deflate(long_prose + skewed, level) for level in (2, 6, 9)),
        "other-parsers": run_libdeflate(long_prose, 6) + run_libdeflate(long_prose, 12),
    }
    for name, data in cases.items():
        yield f"deflate-{name}", data, jmcode.compress(data)
    lines = [prose[start : start + 70] for start in range(0, 560, 70)]
    data = make_png(b"".join(generator.choices(lines, k=8000)), (500,))
    yield "deflate-continued", data, jmcode.compress(data, block_size=1 << 18)
