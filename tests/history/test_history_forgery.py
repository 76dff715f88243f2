"""Forged matches, priming ranges and dependencies between frames, with valid checksums."""

import io
import zlib

import framing
import pytest
import samples
from framing import encode_varint

import jmcode
from jmcode import JmcodeError
from jmcode.stream.container import make_frame
from jmcode.stream.decoding import DecodingTaskFactory
from jmcode.stream.options import parse_resources

REFERENCE = samples.generate_random_bytes(5000)
CHECKSUM = zlib.crc32(REFERENCE).to_bytes(4, "little")


def join_varints(*values):
    return b"".join(map(encode_varint, values))


def build_streams(command, literals):
    """Return the sizes and stored payloads for one command: literal count, length and delta."""
    literal_count, length, delta = command
    commands = join_varints(literal_count, length, 2 * delta if delta >= 0 else -2 * delta - 1)
    sizes = join_varints(len(commands), len(literals), len(commands) + 1)
    return sizes + b"\0" + commands + b"\0" + literals


def build_window_payload(address, streams, window_size=4000):
    return b"\x12" + join_varints(window_size, address) + streams


def build_archive(blocks):
    """Return an archive of (payload, data) pairs."""
    archive, check = b"", 0
    for index, (payload, data) in enumerate(blocks):
        signature, is_last = b"" if index else framing.SIGNATURE, index == len(blocks) - 1
        frame, check = framing.build_frame(
            check, len(data), is_last, payload, zlib.crc32(data), signature
        )
        archive += frame
    return archive


def write_chain(lines):
    """Return the (payload, data) pairs of `lines`, flushed one at a time."""
    file = io.BytesIO()
    with jmcode.open(file, "wb") as writer:
        for line in lines:
            writer.write(line)
            writer.flush()
    frames = list(framing.parse_frames(file.getvalue()))[:-1]
    return [(frame.payload, line) for frame, line in zip(frames, lines, strict=True)]


FIRST_BLOCK = build_window_payload(0, b"\0\0" + REFERENCE), REFERENCE


def test_payloads_built_from_the_specification_decode():
    data = b"ab" + REFERENCE[1002:1100] + b"c"
    streams = build_streams((2, 98, 1000), b"abc")
    archive = build_archive([(b"\x11" + CHECKSUM + streams, data)])
    assert jmcode.decompress(archive, reference=REFERENCE) == data
    archive = build_archive([FIRST_BLOCK, (build_window_payload(5000, streams), data)])
    assert jmcode.decompress(archive) == REFERENCE + data


INVALID_COMMANDS = [
    (2, 98, -3),
    (2, 98, 4901),
    (2, 98, 1 << 46),
    (2, 98, 1 << 60),
    (2, 0, 1000),
    (2, 97, 1000),
    (2, 99, 1000),
    (2, 1 << 40, 1000),
    (4, 97, 1000),
    (1 << 40, 98, 1000),
]


@pytest.mark.parametrize("command", INVALID_COMMANDS, ids=str)
def test_match_outside_the_reference_or_block_is_damage(command):
    archive = build_archive([(b"\x11" + CHECKSUM + build_streams(command, b"abc"), bytes(101))])
    with pytest.raises(JmcodeError, match="damaged archive: the match at"):
        jmcode.decompress(archive, reference=REFERENCE)


# Before the window's start, and across the end of its ring buffer.
@pytest.mark.parametrize("command", [*INVALID_COMMANDS, (2, 98, 997), (2, 98, 3950)], ids=str)
def test_match_outside_the_window_is_damage(command):
    payload = build_window_payload(5000, build_streams(command, b"abc"))
    with pytest.raises(JmcodeError, match="damaged archive: the match at"):
        jmcode.decompress(build_archive([FIRST_BLOCK, (payload, bytes(101))]))


@pytest.mark.parametrize(("address", "window_size"), [(4999, 4000), (5001, 4000), (5000, 4001)])
def test_block_that_does_not_continue_its_window_is_damage(address, window_size):
    block = build_window_payload(address, b"\0\0abc", window_size), b"abc"
    with pytest.raises(JmcodeError, match="damaged archive: a block continues its window"):
        jmcode.decompress(build_archive([FIRST_BLOCK, block]))


def test_window_does_not_outlast_its_archive():
    block = build_window_payload(5000, b"\0\0abc"), b"abc"
    with pytest.raises(JmcodeError, match="address 5000, expected 0"):
        jmcode.decompress(build_archive([FIRST_BLOCK]) + build_archive([block]))


@pytest.mark.parametrize(
    "payload",
    [
        b"\x11" + CHECKSUM + b"\0" + build_window_payload(0, b"\0\0abc"),
        b"\x11" + CHECKSUM + b"\0\x11" + CHECKSUM + b"\0\0abc",
        build_window_payload(0, b"\0\x14abc"),
    ],
)
def test_nested_history_method_is_damage(payload):
    with pytest.raises(JmcodeError, match="nested or repeated"):
        jmcode.decompress(build_archive([(payload, b"abc")]), reference=REFERENCE)


@pytest.mark.parametrize(
    ("excerpt", "message"),
    [((12, 1, 2, 1, 100), "reaches address 8192"), ((12, 1, 0, 2, 4999), "has 5000 bytes")],
)
def test_priming_range_outside_the_reference_is_damage(excerpt, message):
    mix_parameters = bytes([0, 0, 0, 10, 0, 0, 0, 0, 32, 0])
    payload = b"\x13\0" + CHECKSUM + join_varints(*excerpt) + mix_parameters
    with pytest.raises(JmcodeError, match=message):
        jmcode.decompress(build_archive([(payload, b"abc")]), reference=REFERENCE)


def test_broken_chain_is_damage():
    start, second, third = write_chain(samples.generate_json_lines(1000).splitlines()[:3])
    assert jmcode.decompress(build_archive([start, second])) == start[1] + second[1]
    for archive, message in [
        (build_archive([second]), "no start of its chain"),
        (build_archive([start]) + build_archive([second]), "no start of its chain"),
        (build_archive([start, (b"\0a", b"a"), second]), "no start of its chain"),
        (build_archive([start, third]), "fail their checksum"),
        (build_archive([start, (b"\x14", bytes(1 << 24))]), "its chain has 16777"),
    ]:
        with pytest.raises(JmcodeError, match=message):
            jmcode.decompress(archive)


def run_task(factory, payload, data):
    task = factory.make_task(make_frame(memoryview(data), payload, last=False))
    task.run()
    return task.get_result().data


def test_block_after_a_gap_decodes_unless_it_copies_from_the_gap():
    factory = DecodingTaskFactory(parse_resources(), allows_gaps=True)
    run_task(factory, *FIRST_BLOCK)
    factory.skip_lost_frames()
    data = b"ab" + REFERENCE[4002:4100] + b"c"
    payload = build_window_payload(6000, build_streams((2, 98, 4000), b"abc"))
    assert run_task(factory, payload, data) == data
    with pytest.raises(JmcodeError, match="fail their checksum"):
        run_task(factory, build_window_payload(6101, build_streams((2, 98, 5500), b"abc")), data)


def test_unverified_decoding_leaves_the_state_unchanged():
    streams = build_streams((2, 98, 1000), b"abc")
    window_blocks = (
        FIRST_BLOCK,
        (build_window_payload(5000, streams), b"ab" + REFERENCE[1002:1100] + b"c"),
    )
    for first, (payload, data) in (window_blocks, write_chain([b"first line\n", b"first lime\n"])):
        factory = DecodingTaskFactory(parse_resources())
        run_task(factory, *first)
        for _ in range(2):
            assert factory.decode_unverified(make_frame(memoryview(data), payload, True)) == data
        assert run_task(factory, payload, data) == data
