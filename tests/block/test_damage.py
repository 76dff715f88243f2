"""Accidental damage to an archive of every kind of block is reported as damage."""

import pytest
import seeds

MAX_ARCHIVE_SIZE = 400


@pytest.mark.parametrize(
    "name", [name for name, seed in seeds.SEEDS.items() if len(seed.payload) < MAX_ARCHIVE_SIZE]
)
def test_every_truncation_and_bit_flip_is_refused(name):
    archive, data = seeds.forge_seed(name, []), seeds.decode_seed(name)
    assert seeds.get_error_message(archive, data) is None
    for end in range(1, len(archive)):
        assert "truncated" in seeds.get_error_message(archive[:end], data)
    for bit in range(8 * len(archive)):
        flipped = bytearray(archive)
        flipped[bit // 8] ^= 1 << bit % 8
        assert "newer" not in seeds.get_error_message(flipped, data)
