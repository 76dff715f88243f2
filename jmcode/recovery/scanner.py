"""Divides a damaged archive into intact frames and damaged ranges, in linear time."""

import re
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple
from zlib import crc32

from jmcode.errors import JmcodeError, NewerFormatError
from jmcode.recovery.window import Window
from jmcode.stream import container
from jmcode.stream.byte_io import Cursor
from jmcode.stream.container import MAX_HEADER_SIZE, SIGNATURE, ChainState, Frame, Header
from jmcode.stream.decoding import check_block_fits

_HEADER_PATTERN = re.compile(rb"((?:[\x80-\xff]{0,3}[\0-\x7f]){2}.{6})(.{4})", re.DOTALL)
_SEARCH_STEP_SIZE = 1 << 20
_PADDING_STEP_SIZE = 4096
# A file system or tar may replace or follow a cut by zeros. A shorter run is taken as data.
_MIN_ZERO_FILL_SIZE = 32
# Bytes checked or decoded in vain are limited, so that overlapping headers take linear time.
_MAX_INITIAL_WASTE = 256 << 20
_MAX_WASTE_PER_BYTE = 8
DAMAGED_BLOCK = "the block is damaged"
_MISSING_BLOCKS = "blocks are missing or out of order"
_MISSING_END = "the end of the archive is missing"

_Parsed = tuple[Header, ChainState]


class IntactFrame(NamedTuple):
    frame: Frame
    end: int
    was_repaired: bool
    starts_archive: bool


class DamagedRange(NamedTuple):
    """The archive bytes from `start` to `end`. `header` is that of the one block in them."""

    start: int
    end: int
    cause: str
    header: Header | None = None
    payload_prefix: bytes = b""  # What remains of a truncated payload.
    starts_archive: bool = False


class Scanner:
    """`is_decodable` says whether a frame that no other header confirms has valid data."""

    def __init__(
        self,
        read_some: Callable[[], bytes],
        memory_limit: int | None,
        is_decodable: Callable[[Frame], bool],
    ) -> None:
        self._window = Window(read_some, memory_limit)
        self._memory_limit = memory_limit
        self._is_decodable = is_decodable
        self._wasted_bytes = 0
        self._block_size = 0  # Of the latest intact frame.

    def scan_archive(self) -> Iterator[IntactFrame | DamagedRange]:
        chain, parsed = ChainState(), None
        while True:
            start, was_repaired = chain.offset, False
            self._window.discard_before(start)
            if not parsed and chain.follows_archive:
                chain = chain._replace(offset=self._skip_padding(start))
                if self._is_eof(chain.offset):
                    return
            parsed = parsed or self._read_header(chain, is_strict=True)
            if not parsed:
                parsed = self._repair_header(chain)
                was_repaired = parsed is not None
            if not parsed:
                parsed, end = self._resynchronize(chain)
                yield DamagedRange(start, end, _describe_gap(start, end, chain, parsed))
                if not parsed:
                    return
            chain, parsed = yield from self._scan_payload(parsed, was_repaired)
            if self._window.load_until(chain.offset) < chain.offset:
                return

    def _scan_payload(
        self, parsed: _Parsed, was_repaired: bool
    ) -> Generator[IntactFrame | DamagedRange, None, tuple[ChainState, _Parsed | None]]:
        """Return the state after the payload, and the next header if it starts inside it."""
        header, chain = parsed
        check_block_fits(header, self._memory_limit)
        frame, starts_archive = self._read_frame(parsed), _has_signature(parsed)
        if _is_intact(frame):
            self._block_size = header.size
            yield IntactFrame(frame, chain.offset, was_repaired, starts_archive)
            return chain, None
        resumed = self._search_payload(parsed)
        damage = self._describe_payload(frame, chain, resumed)
        yield damage._replace(starts_archive=starts_archive)
        if resumed:
            chain = chain._replace(offset=damage.end)
            if not (header.last or self._read_header(chain)):
                yield DamagedRange(damage.end, damage.end, _MISSING_BLOCKS)
        elif damage.end < chain.offset and not header.last:
            yield DamagedRange(damage.end, damage.end, _MISSING_END)
        return chain, resumed

    def _is_eof(self, offset: int) -> bool:
        return self._window.load_until(offset + 1) == offset

    def _can_waste(self, offset: int) -> bool:
        return self._wasted_bytes <= _MAX_INITIAL_WASTE + _MAX_WASTE_PER_BYTE * offset

    def _skip_padding(self, offset: int) -> int:
        while chunk := self._window.read_at(offset, _PADDING_STEP_SIZE):
            if remaining := chunk.lstrip(b"\0"):
                return offset + len(chunk) - len(remaining)
            offset += len(chunk)
            self._window.discard_before(offset)
        return offset

    def _has_only_zeros_after(self, offset: int) -> bool:
        chunks = map(
            partial(self._window.read_at, count=_PADDING_STEP_SIZE),
            range(offset, offset + self._window.lookahead_size, _PADDING_STEP_SIZE),
        )
        return not any(chunk.lstrip(b"\0") for chunk in takewhile(bool, chunks))

    def _read_header(self, chain: ChainState, is_strict: bool = False) -> _Parsed | None:
        return _parse_header(self._window.read_at(chain.offset, MAX_HEADER_SIZE), chain, is_strict)

    def _read_frame(self, parsed: _Parsed) -> Frame:
        header, chain = parsed
        payload = self._window.read_at(chain.offset - header.payload_length, header.payload_length)
        return Frame(header, memoryview(payload))

    def _repair_header(self, chain: ChainState) -> _Parsed | None:
        """Return the header that passes its checksum with a new signature or one bit flipped."""
        data = self._window.read_at(chain.offset, MAX_HEADER_SIZE)
        value = int.from_bytes(data)
        variants = [(value ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
        if chain.checksum is None:
            variants.append(SIGNATURE + data[len(SIGNATURE) :])
        return next(filter(None, (_parse_header(variant, chain) for variant in variants)), None)

    def _resynchronize(self, chain: ChainState) -> tuple[_Parsed | None, int]:
        """Return the next frame from `chain.offset` on and its offset, or None and that of EOF."""
        if parsed := self._read_header(ChainState(offset=chain.offset)):
            return parsed, chain.offset
        start = chain.offset
        while (end := self._window.load_until(start + _SEARCH_STEP_SIZE)) > start:
            self._window.discard_before(start - len(SIGNATURE))
            if parsed := self._find_frame(start, end, chain.offset):
                return parsed, parsed[0].offset
            start = end
        return None, end

    def _find_frame(self, start: int, end: int, min_offset: int) -> _Parsed | None:
        """Return the first frame from `start` to `end` that more than 16 checksum bits confirm."""
        while (offset := self._window.find_frame(start, end)) is not None:
            # Bytes of 0x80 and above before a header also parse as the low bits of its size.
            data = self._window.read_at(offset, MAX_HEADER_SIZE)
            start = offset + next(index for index, byte in enumerate(data) if byte < 0x80) + 1
            offsets = range(start - 1, offset - 1, -1)
            for signature_offset in (offset - len(SIGNATURE) for offset in offsets):
                chain = ChainState(offset=signature_offset)
                if signature_offset >= min_offset and (parsed := self._read_header(chain)):
                    return parsed
            candidates = [_parse_unchained(data[index - offset :], index) for index in offsets]
            if parsed := self._select_candidate(list(filter(None, candidates))):
                return parsed
        return None

    def _select_candidate(self, candidates: list[_Parsed]) -> _Parsed | None:
        """Choose among headers that differ only in their size, by decoding if necessary."""
        candidates.sort(key=lambda parsed: parsed[0].size != self._block_size)
        confirmed = [parsed for parsed in candidates if self._has_valid_successor(parsed[1])]
        if len(confirmed) != 1:
            for header, chain in confirmed or candidates:
                if self._can_waste(header.offset):
                    if self._is_decodable(self._read_frame((header, chain))):
                        return header, chain
                    self._wasted_bytes += header.size + header.payload_length
        return confirmed[0] if confirmed else None

    def _has_valid_successor(self, chain: ChainState) -> bool:
        return bool(self._read_header(chain)) or (
            chain.follows_archive and self._is_eof(chain.offset)
        )

    def _search_payload(self, parsed: _Parsed) -> _Parsed | None:
        """Return a frame that starts inside a damaged payload, because bytes of it are missing.

        A stored payload may contain an archive, whose frames must not be taken for blocks.
        """
        header, chain = parsed
        if self._has_valid_successor(chain) or not self._can_waste(chain.offset):
            return None
        start = min_offset = chain.offset - header.payload_length
        end = self._window.load_until(chain.offset)
        self._wasted_bytes += end - start
        while candidate := self._find_frame(start, end, min_offset):
            if not header.last and self._read_header(chain._replace(offset=candidate[0].offset)):
                return candidate
            if (start := self._find_chain_break(candidate[1], chain.offset)) < 0:
                return candidate
        return None

    def _find_chain_break(self, chain: ChainState, limit: int) -> int:
        """Return where the headers from `chain` become invalid, or -1 if they pass `limit`."""
        while parsed := self._read_header(chain):
            if chain.offset >= limit:
                return -1
            chain = parsed[1]
        return -1 if self._has_valid_successor(chain) else chain.offset

    def _describe_payload(
        self, frame: Frame, chain: ChainState, resumed: _Parsed | None
    ) -> DamagedRange:
        header = frame.header
        end = resumed[0].offset if resumed else self._window.load_until(chain.offset)
        prefix = bytes(frame.payload).rstrip(b"\0")
        if len(frame.payload) - len(prefix) < _MIN_ZERO_FILL_SIZE:
            prefix = bytes(frame.payload)
        if resumed or len(prefix) == header.payload_length or not self._has_only_zeros_after(end):
            return DamagedRange(header.offset, end, DAMAGED_BLOCK, header)
        return DamagedRange(header.offset, end, "the block is truncated", header, prefix)


def _has_signature(parsed: _Parsed) -> bool:
    header, chain = parsed
    unsigned_header, _ = container.pack_header(header, ChainState(0))
    return chain.offset - header.offset - header.payload_length > len(unsigned_header)


def _is_intact(frame: Frame) -> bool:
    checksum = container.compute_payload_checksum(frame.payload)
    header = frame.header
    return (len(frame.payload), checksum) == (header.payload_length, header.payload_checksum)


def _parse_header(data: bytes, chain: ChainState, is_strict: bool = False) -> _Parsed | None:
    """Return None if `data` starts with no valid header. `is_strict` rejects a newer format."""
    try:
        return container.read_header(Cursor(memoryview(data)).read, chain)
    except JmcodeError as error:
        if is_strict and isinstance(error, NewerFormatError):
            raise
        return None


def _parse_unchained(data: bytes, offset: int) -> _Parsed | None:
    """Parse a header whose predecessor is lost, and so whose own checksum cannot be verified."""
    match = _HEADER_PATTERN.match(data)
    assert match
    fields, checksum = match[1], int.from_bytes(match[2], "little")
    parsed = _parse_header(
        fields + crc32(fields).to_bytes(4, "little"), ChainState(0, offset=offset)
    )
    if not parsed or parsed[0].last:
        return parsed
    return parsed[0], parsed[1]._replace(checksum=checksum)


def _describe_gap(start: int, end: int, chain: ChainState, resumed: _Parsed | None) -> str:
    if start < end:
        return (
            "no valid block header" if resumed or not chain.follows_archive else "trailing garbage"
        )
    return _MISSING_BLOCKS if resumed else _MISSING_END
