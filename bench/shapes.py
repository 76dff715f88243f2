"""Sizes on many shapes of data: each preset against xz -6, bzip3 and the faster presets.

Usage: python bench/shapes.py [NAME_PATTERN [SEED]]
"""

import random
import re
import subprocess
import sys
from typing import get_args

from shape_generators import SHAPES

import jmcode
from jmcode.block.settings import Preset

PRESETS = get_args(Preset)
PEERS = (["xz", "-6", "-T1"], ["bzip3", "-e"])


def measure_size(data: bytes, preset: Preset) -> int:
    archive = jmcode.compress(data, preset=preset, threads=1)
    assert jmcode.decompress(archive, threads=1) == data
    return len(archive)


def main(pattern: str = "", seed: str = "0") -> None:
    print(f"| shape | xz | bzip3 | {' | '.join(PRESETS)} | default / peer | slower / faster |")
    print("| --- |" + " --: |" * 8)
    for name, generate in SHAPES.items():
        if re.search(pattern, name):
            data = generate(random.Random(int(seed)))
            peer_sizes = [len(subprocess.check_output(peer, input=data)) for peer in PEERS]
            sizes = [measure_size(data, preset) for preset in PRESETS]
            peer_ratio = sizes[PRESETS.index("default")] / min(peer_sizes)
            preset_ratio = max(sizes[index] / min(sizes[:index]) for index in range(1, len(sizes)))
            cells = " | ".join(f"{size:,}" for size in peer_sizes + sizes)
            print(f"| {name} | {cells} | {peer_ratio:.2f} | {preset_ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
