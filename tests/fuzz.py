"""Decodes edited copies of the small golden archives, with repaired checksums.

Usage: python tests/fuzz.py [SECONDS_PER_SEED [RANDOM_SEED [NAME_PATTERN]]]

Kernels check their indices, memory is limited, and a case that hangs ends the run. Each case must
raise JmcodeError or decode to the original.
"""

import faulthandler
import os
import random
import re
import sys
import time
from pathlib import Path

os.environ["JMCODE_BOUNDSCHECK"] = "1"
sys.path.append(str(Path(__file__).with_name("golden")))

import seeds
from framing import encode_varint
from support import limit_address_space

CASE_TIMEOUT_SECONDS = 120
# Every truncation and bit flip is tried in this many leading bytes of a payload.
SYSTEMATIC_SIZE = 64
EXTREME_VARINTS = [
    encode_varint((1 << bits) + step) for bits in (0, 7, 8, 16, 24, 31, 32, 62) for step in (-1, 0)
]
PAYLOADS = [seed.payload for seed in seeds.SEEDS.values()]


def generate_systematic_edits(payload):
    for position, byte in enumerate(payload[:SYSTEMATIC_SIZE]):
        yield position, len(payload), b""
        for bit in range(8):
            yield position, 1, bytes([byte ^ 1 << bit])


def generate_random_edit(generator):
    other_payload = generator.choice(PAYLOADS)
    inserted = generator.choice(
        [
            generator.randbytes(1),
            bytes([generator.randrange(32)]),
            generator.randbytes(generator.randrange(9)),
            generator.choice(EXTREME_VARINTS),
            other_payload[generator.randrange(len(other_payload)) :][: generator.randrange(60)],
        ]
    )
    removed_count = generator.choice([0, 1, 1, len(inserted), len(inserted), 1000])
    position = generator.randrange(generator.choice([8, 24, seeds.MAX_SEED_PAYLOAD_SIZE]))
    return position, removed_count, inserted


def generate_archives(name, seconds, generator):
    for edit in generate_systematic_edits(seeds.SEEDS[name].payload):
        yield seeds.forge_seed(name, [edit])
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        edits = [generate_random_edit(generator) for _ in range(generator.randrange(4))]
        decoded_size = generator.choice([None, None, None, int(2 ** generator.uniform(0, 16))])
        yield seeds.forge_seed(name, edits, decoded_size)


def fuzz_seed(name, seconds, generator):
    case_count = fault_count = 0
    max_seconds = 0.0
    for archive in generate_archives(name, seconds, generator):
        faulthandler.dump_traceback_later(CASE_TIMEOUT_SECONDS, exit=True)
        start = time.process_time()  # Excludes the compiler, which is a child process.
        try:
            seeds.get_error_message(archive, seeds.decode_seed(name))
        except Exception as error:
            fault_count += 1
            print(f"FAULT {error!r}: {archive.hex()}")
        max_seconds = max(max_seconds, time.process_time() - start)
        case_count += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{name:44}{case_count:8}{max_seconds:9.2f}{fault_count:8}", flush=True)
    return fault_count


def main(seconds="5", random_seed="0", pattern=""):
    faulthandler.enable()
    generator = random.Random(int(random_seed))
    names = [name for name in seeds.SEEDS if re.search(pattern, name)]
    print(f"{'seed':44}{'cases':>8}{'worst s':>9}{'faults':>8}")
    with limit_address_space():
        fault_count = sum(fuzz_seed(name, float(seconds), generator) for name in names)
    sys.exit(bool(fault_count))


if __name__ == "__main__":
    main(*sys.argv[1:])
