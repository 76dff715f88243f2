"""The blocks of the golden archives, as inputs for the contract tests and the fuzzer."""

import zlib
from functools import cache
from typing import NamedTuple

import check
import framing

import jmcode
from jmcode.block.history import History
from jmcode.block.payload import TransformNode, parse_payload

MAX_SEED_PAYLOAD_SIZE = 2048
MAX_SEED_DECODED_SIZE = 64 << 10


class Block(NamedTuple):
    payload: bytes
    decoded_size: int


def read_first_block(name):
    archive = (check.DIRECTORY / name).read_bytes()
    frame = next(framing.parse_frames(archive))
    return Block(frame.payload, frame.decoded_size)


BLOCKS = {name: read_first_block(name) for name in check.DIGESTS}
SEEDS = {
    name: block
    for name, block in BLOCKS.items()
    if 0 < len(block.payload) <= MAX_SEED_PAYLOAD_SIZE
    and block.decoded_size <= MAX_SEED_DECODED_SIZE
}


def parse_block(block):
    return parse_payload(*block, History(check.REFERENCE))


@cache
def decode_seed(name):
    return bytes(parse_block(SEEDS[name]).decode())


def iterate_nodes(node):
    yield node
    if isinstance(node, TransformNode):
        for child in node.children:
            yield from iterate_nodes(child)


def forge_seed(name, edits, decoded_size=None):
    """Return an archive of the seed with valid checksums and an edited payload.

    An edit is (position, removed byte count, inserted bytes).
    """
    data, payload = decode_seed(name), bytearray(SEEDS[name].payload)
    for position, removed_count, inserted in edits:
        position %= len(payload) + 1
        payload[position : position + removed_count] = inserted
    return framing.forge_archive(bytes(payload), decoded_size or len(data), zlib.crc32(data))


def get_error_message(archive, expected):
    """Return the message of the JmcodeError, or None if `archive` decodes to `expected`."""
    try:
        decoded = jmcode.decompress(archive, reference=check.REFERENCE)
    except jmcode.JmcodeError as error:
        return str(error)
    assert decoded == expected
    return None
