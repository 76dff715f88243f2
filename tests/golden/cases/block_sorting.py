"""Golden archives of the block-sorting codec."""

import zlib

import samples
from framing import forge_archive

from jmcode.block.registry import BLOCK_SORTING
from jmcode.codecs.block_sorting.encoder import encode_parts


def generate_cases():
    prose = samples.generate_prose(30_000)
    all_length_classes = b"".join(bytes([bits]) * (3 << bits) for bits in range(12))
    cases = {
        "block-sorting": prose[:2000],
        "block-sorting-one-byte": b"x",
        "block-sorting-all-classes": samples.generate_random_bytes(900) + all_length_classes,
        "block-sorting-cursors": prose * 5 + samples.generate_records(20_000),
    }
    for name, data in cases.items():
        payload = bytes([BLOCK_SORTING.id]) + encode_parts(memoryview(data), len(data) + 100)
        yield name, data, forge_archive(payload, len(data), zlib.crc32(data))
    data = prose[:500] * 300
    body = encode_parts(memoryview(data), len(data), max_part_size=80_000)
    payload = bytes([BLOCK_SORTING.id]) + body
    yield "block-sorting-two-parts", data, forge_archive(payload, len(data), zlib.crc32(data))
