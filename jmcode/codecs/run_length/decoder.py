"""Decoder for lists of runs, as docs/format.md specifies them."""

from array import array
from collections.abc import Sequence

from jmcode.block.fields import FieldReader
from jmcode.errors import make_damage_error

VALUE_BITS = 8
_MIN_MEAN_LENGTH = 256
_MAX_LENGTH_BITS = 26


def get_max_run_count(size: int) -> int:
    return size // _MIN_MEAN_LENGTH + 1


def parse_header(reader: FieldReader, decoded_size: int) -> Sequence[int]:
    """Return `length << VALUE_BITS | value` for each run, in a compact array."""
    count = reader.read_varint("run count", 1, get_max_run_count(decoded_size))
    min_length = reader.read_varint("minimum run length", 1, decoded_size)
    width = reader.read_byte("run length width", 0, _MAX_LENGTH_BITS) + VALUE_BITS
    packed = int.from_bytes(reader.read_bytes(-(-count * width // 8), "run list"))
    bits = f"{packed:0{count * width}b}"[-count * width :]
    entries = (int(bits[start : start + width], 2) for start in range(0, len(bits), width))
    runs = array("Q", (entry + (min_length << VALUE_BITS) for entry in entries))
    if (total := _sum_lengths(runs)) != decoded_size:
        raise make_damage_error(f"run lengths sum to {total}, expected block size {decoded_size}")
    return runs


def describe_header(header: Sequence[int]) -> str:
    return f"runs, {len(header)} in all"


def compute_decoder_memory(header: Sequence[int]) -> int:
    return 2 * _sum_lengths(header) + 8 * len(header)


def decode_body(header: Sequence[int], coded_data: memoryview) -> memoryview:
    data, start = bytearray(_sum_lengths(header)), 0
    for run in header:
        length = run >> VALUE_BITS
        memoryview(data)[start : start + length] = bytes([run & 0xFF]) * length
        start += length
    return memoryview(data)


def _sum_lengths(runs: Sequence[int]) -> int:
    return sum(run >> VALUE_BITS for run in runs)
