"""Recovery from damage at known offsets, compared with the original blocks."""

import io
import itertools
import random
import zlib
from functools import partial

import framing
import pytest
import samples
from samples import generate_random_bytes
from support import encode_with_transform

import jmcode
from jmcode.block.history import WrongReferenceError
from jmcode.block.history_registry import HISTORY_METHODS
from jmcode.block.registry import BLOCK_SORTING, DEDUPLICATION, METHODS
from jmcode.errors import MemoryLimitError, NewerFormatError
from jmcode.kernels.recovery.layout import MAX_METHOD_ID
from jmcode.recovery.decoding import recover_ranges
from jmcode.recovery.window import Window
from jmcode.stream import container, options

BLOCK_SIZE = 300


def recover_archive(archive, **keywords):
    """Return the verified output, the unverified output, and the ranges with a loss."""
    read_some = partial(io.BytesIO(archive).read, 1000)
    ranges = list(recover_ranges(read_some, options.parse_resources(**keywords)))
    losses = [result for result in ranges if result.loss_cause]
    verified = b"".join(result.data for result in ranges if not result.loss_cause)
    return verified, b"".join(result.data for result in losses), losses


class Sample:
    """An archive of ten blocks, with the offset of each frame and of its end."""

    def __init__(self, data, block_size=BLOCK_SIZE, **keywords):
        self.data, self.block_size = data, block_size
        self.archive = jmcode.compress(data, block_size=block_size, **keywords)
        sizes = [len(frame) for frame, _ in framing.split_frames(self.archive)]
        self.offsets = [0, *list(itertools.accumulate(sizes, initial=4))[1:]]

    def omit_blocks(self, *indices):
        starts = enumerate(range(0, len(self.data), self.block_size))
        kept = [start for index, start in starts if index not in indices]
        return b"".join(self.data[start : start + self.block_size] for start in kept)

    def overwrite_headers(self, *indices, filler=b"\xaa" * 12):
        archive = bytearray(self.archive)
        for index in indices:
            start = self.offsets[index] + (0 if index else 4)
            archive[start : start + len(filler)] = filler
        return archive


@pytest.fixture(scope="module")
def ten_blocks():
    return Sample(samples.generate_json_lines(10 * BLOCK_SIZE))


def test_intact_archives_have_no_loss(ten_blocks):
    archive = (
        ten_blocks.archive + bytes(5000) + jmcode.compress(b"") + ten_blocks.archive + bytes(3)
    )
    assert recover_archive(archive) == (ten_blocks.data * 2, b"", [])


def test_one_flipped_bit_costs_at_most_its_block():
    sample = Sample(generate_random_bytes(50), block_size=5)
    for index, (start, end) in enumerate(itertools.pairwise(sample.offsets)):
        for offset, bit in itertools.product(range(start, end), (0, 3, 7)):
            archive = bytearray(sample.archive)
            archive[offset] ^= 1 << bit
            verified, unverified, losses = recover_archive(archive)
            if offset < end - 6:  # In the header, which is repaired.
                assert (verified, losses) == (sample.data, [])
            else:
                assert (verified, unverified) == (sample.omit_blocks(index), b"")
                assert [loss[:3] for loss in losses] == [(start, end, 5)]


@pytest.mark.parametrize("filler", [bytes(12), b"\xaa" * 12, b"\x21" * 12])
@pytest.mark.parametrize("indices", [(0,), (4,), (8,), (9,), (3, 4), (3, 5), (0, 2, 4, 6, 8)])
def test_blocks_after_and_between_destroyed_headers_are_found(ten_blocks, indices, filler):
    verified, unverified, losses = recover_archive(
        ten_blocks.overwrite_headers(*indices, filler=filler)
    )
    assert (verified, unverified) == (ten_blocks.omit_blocks(*indices), b"")
    assert (losses[0].start, losses[-1].end) == (
        ten_blocks.offsets[indices[0]],
        ten_blocks.offsets[indices[-1] + 1],
    )


@pytest.mark.parametrize(
    ("first", "last", "offset_in_frame", "inserted"),
    [(3, 3, 20, b""), (3, 3, 20, b"?" * 999), (3, 5, 20, b""), (3, 3, 0, b""), (8, 8, 20, b"")],
)
def test_deleted_and_inserted_bytes_cost_only_their_blocks(
    ten_blocks, first, last, offset_in_frame, inserted
):
    start, end = (
        ten_blocks.offsets[first] + offset_in_frame,
        ten_blocks.offsets[last + 1] - offset_in_frame,
    )
    verified, unverified, losses = recover_archive(
        ten_blocks.archive[:start] + inserted + ten_blocks.archive[end:]
    )
    assert (verified, unverified) == (ten_blocks.omit_blocks(*range(first, last + 1)), b"")
    assert losses[0].start == ten_blocks.offsets[first]


@pytest.mark.parametrize("offset_in_frame", [0, 5, 20])
def test_an_archive_appended_to_a_truncated_one_is_found(ten_blocks, offset_in_frame):
    archive = (
        ten_blocks.archive[: ten_blocks.offsets[2] + offset_in_frame]
        + jmcode.compress(b"appended") * 2
    )
    verified, unverified, losses = recover_archive(archive)
    assert (verified, unverified) == (ten_blocks.data[: 2 * BLOCK_SIZE] + b"appended" * 2, b"")
    assert losses


def test_an_archive_inside_a_stored_block_is_not_unpacked():
    inner = jmcode.compress(generate_random_bytes(200, seed=1), block_size=50)
    data = generate_random_bytes(50) + inner + generate_random_bytes(50, seed=2)
    archive = framing.forge_archive(b"\0" + data, len(data), zlib.crc32(data))
    assert recover_archive(archive[:-20])[:2] == (b"", data[:-20])
    assert recover_archive(archive[:-1] + b"?" + b"garbage")[:2] == (b"", b"")


def test_truncation_at_any_offset_gives_a_growing_prefix_and_a_loss():
    sample, previous_size = Sample(samples.generate_prose(1200), block_size=600), 0
    for size in range(0, len(sample.archive), 3):
        verified, unverified, losses = recover_archive(sample.archive[:size])
        output = verified + unverified
        assert sample.data.startswith(output) and len(output) >= previous_size
        assert losses or verified == sample.data
        previous_size = len(output)
    assert previous_size > 1100


def generate_fasta(size):
    bases = samples.generate_markov_chain(size, b"ACGT")
    return b">name\n" + b"".join(bases[start : start + 60] + b"\n" for start in range(0, size, 60))


@pytest.mark.parametrize("zero_fill", [0, 200, 10_000])
@pytest.mark.parametrize(
    ("generate", "keywords"),
    [
        (samples.generate_json_lines, {}),
        (samples.generate_prose, {"preset": "best"}),
        (samples.generate_prose, {"preset": "fast", "model": "mix"}),
        (samples.generate_machine_code, {}),
        (samples.generate_markov_chain, {"order": 2}),
        (generate_fasta, {}),
        (generate_random_bytes, {}),
    ],
)
def test_a_truncated_block_gives_most_of_its_data(generate, keywords, zero_fill):
    data = generate(150_000)
    archive = jmcode.compress(data, **keywords)[:-200] + bytes(zero_fill)
    verified, unverified, (loss,) = recover_archive(archive)
    assert verified == b"" and data.startswith(unverified)
    assert len(unverified) >= 0.9 * len(data) and loss.size == len(data)


@pytest.mark.parametrize("size", [1, 255, 256, 65_536 + 63, 1 << 24])
def test_the_search_agrees_with_zlib_after_a_discard(size):
    payload = b"\0" + generate_random_bytes(size)
    frame, _ = framing.build_frame(0, size, False, payload, 0)
    window = Window(partial(io.BytesIO(b"\x7f" * 1001 + frame).read, 1 << 20))
    assert window.find_frame(0, 500) is None
    window.discard_before(500)
    assert window.find_frame(500, 1002) == 1001


def test_the_search_accepts_every_method():
    assert max(*METHODS, *HISTORY_METHODS) <= MAX_METHOD_ID


@pytest.mark.parametrize("archive", [b"", bytes(9999), generate_random_bytes(1 << 20)], ids=len)
def test_nothing_is_recovered_from_other_data(archive):
    verified, unverified, losses = recover_archive(archive)
    assert (verified, unverified) == (b"", b"")
    assert [loss[:3] for loss in losses] == [(0, len(archive), None)]


def test_overlapping_payloads_are_checked_in_linear_time(monkeypatch):
    claim = framing.forge_archive(b"\0", 1 << 20, length=1 << 20)
    archive = (claim + jmcode.compress(b"a")) * 3000 + bytes(1 << 20)
    sizes, compute_checksum = [], container.compute_payload_checksum
    monkeypatch.setattr(
        container,
        "compute_payload_checksum",
        lambda payload: sizes.append(len(payload)) or compute_checksum(payload),
    )
    recover_archive(archive)
    assert sum(sizes) < 300 << 20


def test_limits_and_newer_formats_are_errors_and_not_losses(ten_blocks):
    with pytest.raises(MemoryLimitError):
        recover_archive(ten_blocks.archive, memory_limit=400)
    with pytest.raises(NewerFormatError):
        recover_archive(framing.forge_archive(b"\0a", 1, signature=b"\x8aJM\2"))


@pytest.mark.parametrize("offset_in_frame", [0, 30])
def test_a_long_window_loses_only_the_blocks_that_copy_from_a_lost_one(offset_in_frame):
    blocks = [generate_random_bytes(8000, seed) for seed in (0, 1, 2, 1, 0, 2)]
    sample = Sample(b"".join(blocks), 8000, window_size=1 << 20)
    assert len(sample.archive) < 25_000
    start = sample.offsets[1] + offset_in_frame
    verified, unverified, losses = recover_archive(
        sample.archive[:start] + bytes(12) + sample.archive[start + 12 :]
    )
    assert (verified, unverified) == (sample.omit_blocks(1, 3), b"")
    assert losses[-1][2:] == (8000, b"", "the data depends on a lost block", False)


@pytest.mark.parametrize(
    ("generate", "has_prefix"),
    [(samples.generate_json_lines, True), (samples.generate_arm64_code, False)],
)
def test_only_unfiltered_literals_give_a_prefix_below_matches(generate, has_prefix):
    rng, literals = random.Random(0), generate(40_000)
    keys = [rng.randbytes(400) for _ in range(4)]
    starts = range(0, len(literals), 42)
    data = b"".join(literals[start : start + 42] + rng.choice(keys) for start in starts)
    archive = encode_with_transform(DEDUPLICATION, data)
    for cut_size in range(5, 200, 13):
        _, unverified, _ = recover_archive(archive[:-cut_size])
        assert data.startswith(unverified) and bool(unverified) == has_prefix


def test_a_truncated_block_is_decoded_with_its_window():
    first = samples.generate_prose(40_000)
    data = first + first[:20_000] + samples.generate_prose(20_000, seed=1)
    archive = jmcode.compress(data, block_size=40_000, window_size=1 << 20)
    verified, unverified, _ = recover_archive(archive[:-200])
    assert verified == first and len(unverified) > 36_000
    assert data.startswith(verified + unverified)


def test_a_truncated_block_is_decoded_with_its_reference():
    reference, data = (
        samples.generate_prose(60_000)[:30_000],
        samples.generate_prose(60_000)[25_000:],
    )
    archive = jmcode.compress(data, reference=reference)
    _, unverified, _ = recover_archive(archive[:-200], reference=reference)
    assert data.startswith(unverified) and len(unverified) > 0.9 * len(data)
    for cut in (archive, archive[:-200]):
        with pytest.raises(WrongReferenceError):
            recover_archive(cut)


def test_a_damaged_reference_field_in_a_truncated_block_loses_only_that_block():
    reference, data = samples.generate_prose(2000), samples.generate_json_lines(2 * BLOCK_SIZE)
    archive = bytearray(jmcode.compress(data, reference=reference, block_size=BLOCK_SIZE))
    archive[archive.rindex(zlib.crc32(reference).to_bytes(4, "little"))] ^= 1
    verified, unverified, (loss,) = recover_archive(archive[:-10], reference=reference)
    assert (verified, unverified) == (data[:BLOCK_SIZE], b"")
    assert "truncated; wrong reference" in loss.loss_cause


def test_a_flushed_log_is_recovered_up_to_the_damage_and_from_the_next_archive():
    lines, file, offsets = samples.generate_json_lines(4000).splitlines(True), io.BytesIO(), []
    with jmcode.open(file, "w") as log:
        for line in lines:
            log.write(line)
            log.flush()
            offsets.append(file.tell())
    archive, data = file.getvalue(), b"".join(lines)
    for size in range(offsets[19], offsets[22]):
        verified, unverified, losses = recover_archive(archive[:size])
        assert data.startswith(verified + unverified) and losses
        assert verified.count(b"\n") >= sum(offset <= size for offset in offsets)
    damaged = bytearray(archive[: offsets[40]] + archive)
    damaged[offsets[20] - 1] ^= 0xFF
    verified, unverified, losses = recover_archive(damaged)
    assert (verified, unverified) == (b"".join(lines[:20]) + data, b"")
    assert [loss.size for loss in losses] == [len(lines[20]), len(b"".join(lines[21:41])), None]


def test_random_edits_never_cost_an_untouched_frame(ten_blocks):
    blocks = [ten_blocks.data[start : start + BLOCK_SIZE] for start in range(0, 3000, BLOCK_SIZE)]
    frames = [frame for frame, _ in framing.split_frames(ten_blocks.archive)]
    for seed in range(100):
        generator, archive = random.Random(seed), bytearray(ten_blocks.archive)
        for _ in range(generator.randint(1, 4)):
            start, size = generator.randrange(len(archive)), generator.choice([1, 5, 40, 200])
            filler = generator.choice([b"", bytes(size), generator.randbytes(size)])
            archive[start : start + generator.choice([0, size, size])] = filler
        verified, _, losses = recover_archive(archive)
        recovered = [block for block in blocks if block in verified]
        assert verified == b"".join(recovered) and (losses or verified == ten_blocks.data), seed
        untouched = {block for block, frame in zip(blocks, frames, strict=True) if frame in archive}
        assert untouched <= set(recovered), seed


@pytest.mark.parametrize("cut_size", [3, 20, 2000])
def test_a_truncated_block_sorted_block_gives_no_unverified_byte(cut_size):
    data = samples.generate_prose(40_000)
    archive = jmcode.compress(data, preset="fastest")
    assert framing.split_frames(archive)[0][1][0] == BLOCK_SORTING.id
    verified, unverified, (loss,) = recover_archive(archive[:-cut_size])
    assert (verified, unverified, loss.size) == (b"", b"", len(data))


@pytest.mark.parametrize("preset", ["fastest", "default"])
@pytest.mark.parametrize("size", [1, 2])
def test_two_missing_bytes_are_restored_only_at_the_end(preset, size):
    data = samples.generate_prose(20_000)
    archive = jmcode.compress(data, preset=preset)
    assert recover_archive(archive[:-size]) == (data, b"", [])
    for start in range(100, len(archive) - 10, 997):
        verified, unverified, _ = recover_archive(archive[:start] + archive[start + size :])
        assert (verified, unverified) == (b"", b"")


def test_a_block_that_ends_before_its_missing_bytes_is_damaged_and_not_truncated():
    data = samples.generate_prose(5000)
    _, payload = framing.split_frames(jmcode.compress(data, model="mix"))[0]
    archive = framing.forge_archive(bytes(payload) + b"?" * 99, len(data), zlib.crc32(data) ^ 1)
    verified, unverified, (loss,) = recover_archive(archive[:-10])
    assert (verified, unverified, loss.loss_cause) == (b"", b"", "the block is damaged")
