"""Serialization of header fields."""

from jmcode.errors import make_damage_error, make_version_error

MAX_VARINT_BYTES = 9


def encode_varint(value: int) -> bytes:
    """Return `value` at seven bits per byte, lowest first. The top bit marks a continuation."""
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


class FieldReader:
    """Reads untrusted fields in order. A value outside its range raises JmcodeError."""

    def __init__(self, source: bytes | memoryview) -> None:
        self._source = memoryview(source)
        self.position = 0

    def read_bytes(self, count: int, name: str) -> memoryview:
        field = self._source[self.position : self.position + count]
        if len(field) != count:
            raise make_damage_error(f"{name} has {len(field)} bytes, expected {count}")
        self.position += count
        return field

    def read_byte(self, name: str, low: int = 0, high: int = 255) -> int:
        return _check_range(self.read_bytes(1, name)[0], name, low, high)

    def read_index(self, name: str, count: int) -> int:
        """Read a one-byte index into a format table of `count` entries, which may grow later."""
        index = self.read_byte(name)
        if index >= count:
            raise make_version_error(f"{name} {index}")
        return index

    def read_varint(self, name: str, low: int, high: int) -> int:
        value = 0
        for index in range(MAX_VARINT_BYTES):
            byte = self.read_byte(name)
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return _check_range(value, name, low, high)
        raise make_damage_error(f"{name} is longer than {MAX_VARINT_BYTES} bytes")

    def read_remaining(self) -> memoryview:
        remaining, self.position = self._source[self.position :], len(self._source)
        return remaining


def _check_range(value: int, name: str, low: int, high: int) -> int:
    if not low <= value <= high:
        raise make_damage_error(f"{name} is {value}, outside {low} to {high}")
    return value
