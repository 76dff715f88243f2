"""Golden archives of the deduplication, branch filter and dictionary transforms."""

import random

import samples
from support import encode_with_transform

from jmcode.block import registry
from jmcode.block.settings import Settings


def generate_cases():
    prose = samples.generate_prose(1000)
    sentence = "The THE the — Жук жук ещё, HTTPServer and camelCase words. ".encode()
    generator = random.Random(0)
    keys = [generator.randbytes(generator.randint(10, 20)).hex().encode() for _ in range(20)]
    copies = b"".join(keys[index] + keys[index + 1] + b"-" * index for index in range(19))
    cases = {
        "deduplication-phrases": (
            registry.DEDUPLICATION,
            b"".join(keys) + copies + b"".join(generator.choices(keys, k=200)),
        ),
        "deduplication": (registry.DEDUPLICATION, prose + bytes(2000) + prose[50:] + b"end"),
        "branch-filter-x86": (registry.BRANCH_FILTER, samples.generate_machine_code(2500)),
        "branch-filter-arm64": (
            registry.BRANCH_FILTER,
            b"\0\0" + samples.generate_arm64_code(4500),
        ),
        "dictionary": (registry.DICTIONARY, sentence * 40 + prose + b"\x01\x02\xff"),
        "dictionary-long-codes": (
            registry.DICTIONARY,
            samples.generate_prose(40_000) + sentence * 20,
        ),
    }
    for name, (transform, data) in cases.items():
        preset = "fastest" if name in ("branch-filter-x86", "deduplication") else "default"
        model = "auto" if transform is registry.DEDUPLICATION else "mix"
        yield name, data, encode_with_transform(transform, data, Settings(preset, model))
