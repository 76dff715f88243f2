"""The archive's framing, as docs/format.md specifies it.

An archive is a signature and then frames: a header and a payload for each block. Every header's
checksum continues the previous one, so a frame is valid only at its own index in its own archive.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from zlib import crc32

from jmcode.block.fields import FieldReader, encode_varint
from jmcode.block.interface import MAX_BLOCK_SIZE
from jmcode.errors import JmcodeError, TruncatedError, make_damage_error, make_version_error
from jmcode.stream.byte_io import Read, prepend_bytes

MAGIC = b"\x8aJM"
VERSION = 1
SIGNATURE = MAGIC + bytes([VERSION])

_CHECKSUMS = struct.Struct("<IH")
_HEADER_CHECKSUM = struct.Struct("<I")
_MAX_VARINT_SIZE = 4
_FIXED_FIELDS_SIZE = len(SIGNATURE) + _CHECKSUMS.size + _HEADER_CHECKSUM.size
MAX_HEADER_SIZE = _FIXED_FIELDS_SIZE + 2 * _MAX_VARINT_SIZE
EMPTY_ARCHIVE_SIZE = _FIXED_FIELDS_SIZE + 2
# A payload is at most this many bytes longer than its block.
MAX_PAYLOAD_EXCESS = 64

_OTHER_FORMATS = {
    b"\x1f\x8b": ("a gzip", "gzip -d"),
    b"\xfd7zX": ("an xz", "xz -d"),
    b"\x28\xb5\x2f\xfd": ("a zstd", "zstd -d"),
    b"BZh": ("a bzip2", "bzip2 -d"),
    b"BZ3v": ("a bzip3", "bzip3 -d"),
    b"PK\x03\x04": ("a zip", "unzip"),
    b"7z\xbc\xaf": ("a 7-Zip", "7z x"),
}


class Header(NamedTuple):
    size: int
    last: bool
    payload_length: int
    data_checksum: int
    payload_checksum: int
    # Set by `read_header` and not stored: the frame's number in its file, from 1, and its offset.
    number: int = 0
    offset: int = 0


class Frame(NamedTuple):
    header: Header
    payload: memoryview


class ChainState(NamedTuple):
    """The state of the header checksum chain between two frames."""

    # The previous header's checksum, or None where an archive starts.
    checksum: int | None = None
    follows_archive: bool = False
    # The frames and bytes so far, including the payload of the previous header.
    frame_count: int = 0
    offset: int = 0

    def advance(self, header: Header, checksum: int, header_size: int) -> "ChainState":
        end = self.offset + header_size + header.payload_length
        return ChainState(None if header.last else checksum, header.last, self.frame_count + 1, end)


def make_frame(data: memoryview, payload: bytes, last: bool) -> Frame:
    header = Header(len(data), last, len(payload), crc32(data), compute_payload_checksum(payload))
    return Frame(header, memoryview(payload))


def pack_header(header: Header, chain: ChainState) -> tuple[bytes, ChainState]:
    """Return the serialized `header`, and the chain state for the next header."""
    fields = (
        (SIGNATURE if chain.checksum is None else b"")
        + encode_varint(2 * header.size + header.last)
        + encode_varint(header.payload_length)
        + _CHECKSUMS.pack(header.data_checksum, header.payload_checksum)
    )
    checksum = crc32(fields, chain.checksum or 0)
    packed = fields + _HEADER_CHECKSUM.pack(checksum)
    return packed, chain.advance(header, checksum, len(packed))


def read_header(read: Read, chain: ChainState) -> tuple[Header, ChainState] | None:
    """Return the next header and chain state, or None at EOF after a complete archive."""
    signature = b""
    if chain.checksum is None:
        signature = bytes(read(len(SIGNATURE)))
        if chain.follows_archive and signature.startswith(b"\0"):
            padding_size, start = _skip_padding(read, signature)
            chain = chain._replace(offset=chain.offset + padding_size)
            read = prepend_bytes(start, read)
            signature = bytes(read(len(SIGNATURE)))
        if not signature and chain.follows_archive:
            return None
        _check_magic(signature, chain)
    try:
        return _read_fields(read, signature, chain)
    except JmcodeError as error:
        add_location(error, chain.frame_count + 1, chain.offset)
        raise


def read_frame(read: Read, header: Header) -> Frame:
    payload = memoryview(read(header.payload_length))
    with locate_errors(header):
        if len(payload) != header.payload_length:
            raise TruncatedError
        if compute_payload_checksum(payload) != header.payload_checksum:
            raise make_damage_error("a block's compressed bytes fail their checksum")
    return Frame(header, payload)


def check_data(header: Header, data: memoryview) -> None:
    if len(data) != header.size or crc32(data) != header.data_checksum:
        raise make_damage_error("a block's decoded bytes fail their checksum")


def add_location(error: JmcodeError, number: int, offset: int) -> None:
    error.args = (f"{error} (block {number} at offset {offset})",)


@contextmanager
def locate_errors(header: Header) -> Iterator[None]:
    """Add the number and offset of the frame of `header` to any JmcodeError."""
    try:
        yield
    except JmcodeError as error:
        add_location(error, header.number, header.offset)
        raise


def _skip_padding(read: Read, chunk: bytes) -> tuple[int, bytes]:
    """Return the count of zeros from `chunk` on, and the bytes that were read after them."""
    size = 0
    while chunk and not chunk.lstrip(b"\0"):
        size += len(chunk)
        chunk = bytes(read(EMPTY_ARCHIVE_SIZE))  # Never past the end of a following header.
    start = chunk.lstrip(b"\0")
    return size + len(chunk) - len(start), start


def _read_fields(read: Read, signature: bytes, chain: ChainState) -> tuple[Header, ChainState]:
    lengths = _read_varint(read) + _read_varint(read)
    checksums = bytes(read_exactly(read, _CHECKSUMS.size + _HEADER_CHECKSUM.size))
    fields = signature + lengths + checksums[: _CHECKSUMS.size]
    (checksum,) = _HEADER_CHECKSUM.unpack_from(checksums, _CHECKSUMS.size)
    if checksum != crc32(fields, chain.checksum or 0):
        raise make_damage_error("a block header is corrupt or out of order")
    if signature and signature != SIGNATURE:
        raise make_version_error(f"format {signature[-1]}")
    header = Header(*_parse_lengths(lengths), *_CHECKSUMS.unpack_from(checksums))
    header = header._replace(number=chain.frame_count + 1, offset=chain.offset)
    return header, chain.advance(header, checksum, len(fields) + _HEADER_CHECKSUM.size)


def read_exactly(read: Read, count: int) -> bytes | memoryview:
    data = read(count)
    if len(data) != count:
        raise TruncatedError
    return data


def compute_payload_checksum(payload: bytes | memoryview) -> int:
    """Return the 16-bit CRC that distinguishes damage from a newer codec before decoding."""
    return crc32(payload) & 0xFFFF


def _check_magic(signature: bytes, chain: ChainState) -> None:
    if not signature:
        raise TruncatedError("not a jmcode archive: it is empty")
    if MAGIC.startswith(signature[: len(MAGIC)]):
        if len(signature) < len(SIGNATURE):
            raise TruncatedError
        return
    if chain.follows_archive:
        raise make_damage_error(f"trailing garbage at offset {chain.offset}")
    for magic, (name, command) in _OTHER_FORMATS.items():
        if signature.startswith(magic):
            raise JmcodeError(f"not a jmcode archive but {name} file; use {command}")
    raise JmcodeError("not a jmcode archive")


def _read_varint(read: Read) -> bytes:
    field = b""
    while len(field) < _MAX_VARINT_SIZE:
        field += read_exactly(read, 1)
        if field[-1] < 0x80:
            return field
    raise make_damage_error("a block header is corrupt or out of order")


def _parse_lengths(lengths: bytes) -> tuple[int, bool, int]:
    """Return the block size, the last flag and the payload length."""
    fields = FieldReader(lengths)
    size, last = divmod(fields.read_varint("block size", 0, 1 << 7 * _MAX_VARINT_SIZE), 2)
    if size > MAX_BLOCK_SIZE:
        raise make_damage_error(f"block size is {size}, above the limit of {MAX_BLOCK_SIZE}")
    if size == 0 and not last:
        raise make_damage_error("a block is empty")
    min_length, max_length = (1, size + MAX_PAYLOAD_EXCESS) if size else (0, 0)
    payload_length = fields.read_varint("payload length", min_length, max_length)
    return size, bool(last), payload_length
