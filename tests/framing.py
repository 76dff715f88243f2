"""An independent implementation of the container in docs/format.md, to parse and forge archives."""

import zlib
from typing import NamedTuple

SIGNATURE = b"\x8aJM\x01"
CHECKSUMS_SIZE = 10


class Frame(NamedTuple):
    serialized: bytes
    payload: bytes
    decoded_size: int


def encode_varint(value):
    groups = [value >> shift & 127 for shift in range(0, value.bit_length() or 1, 7)]
    return bytes([group + 128 for group in groups[:-1]] + groups[-1:])


def decode_varint(data, position):
    """Return the value at `position` and the position after it."""
    end = next(index for index in range(position, len(data)) if data[index] < 128) + 1
    return sum((byte & 127) << 7 * index for index, byte in enumerate(data[position:end])), end


def build_frame(previous_check, size, last, payload, data_check, signature=b"", length=None):
    """Return a frame with valid header and payload checksums, and its header checksum."""
    fields = signature + encode_varint(2 * size + last)
    fields += encode_varint(len(payload) if length is None else length)
    fields += data_check.to_bytes(4, "little") + zlib.crc32(payload).to_bytes(4, "little")[:2]
    check = zlib.crc32(fields, previous_check)
    return fields + check.to_bytes(4, "little") + payload, check


def forge_archive(payload, size, data_check=0, signature=SIGNATURE, length=None):
    """Return a one-block archive that passes every check that precedes decoding."""
    return build_frame(0, size, True, payload, data_check, signature, length)[0]


def parse_frames(archive):
    """Yield the frames of one archive, without the signature."""
    start = len(SIGNATURE)
    while start < len(archive):
        size_and_last, position = decode_varint(archive, start)
        payload_length, position = decode_varint(archive, position)
        end = position + CHECKSUMS_SIZE + payload_length
        yield Frame(archive[start:end], archive[end - payload_length : end], size_and_last // 2)
        start = end


def split_frames(archive):
    """Return each frame's bytes and its payload."""
    return [(frame.serialized, frame.payload) for frame in parse_frames(archive)]
