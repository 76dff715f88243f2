"""Archive sizes for seeded inputs, so that an encoder change shows as a diff of sizes.csv.

To accept a change, run: PYTHONPATH=tests python tests/block/test_sizes.py
"""

import csv
from pathlib import Path
from typing import get_args

import pytest
import samples

import jmcode
from jmcode.block.settings import Preset

TABLE_PATH = Path(__file__).with_name("sizes.csv")
INPUT_SIZE = 300_000
GENERATORS = {
    name.removeprefix("generate_"): getattr(samples, name)
    for name in (
        "generate_prose",
        "generate_table",
        "generate_json_lines",
        "generate_records",
        "generate_image",
        "generate_machine_code",
        "generate_random_bytes",
        "generate_markov_chain",
        "generate_genome",
    )
}


def measure_sizes(name):
    data = GENERATORS[name](INPUT_SIZE)
    sizes = {preset: str(len(jmcode.compress(data, preset=preset))) for preset in get_args(Preset)}
    return {"input": name, **sizes}


@pytest.mark.parametrize("name", GENERATORS)
def test_sizes_match_table(name):
    rows = {row["input"]: row for row in csv.DictReader(TABLE_PATH.read_text().splitlines())}
    assert measure_sizes(name) == rows[name]


if __name__ == "__main__":
    with TABLE_PATH.open("w") as file:
        writer = csv.DictWriter(file, ["input", *get_args(Preset)], lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(measure_sizes, GENERATORS))
