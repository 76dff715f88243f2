"""A vectorised search for the first bytes of zlib, gzip and zip headers."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function, jit_inline
from jmcode.kernels.common.scalars import count_trailing_zeros
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.common.vectors import load_vector, pack_mask

GZIP_FIRST_BYTE = 0x1F
ZIP_FIRST_BYTE = 0x50
_LANES = 32
_SIGNATURE_SIZE = 3

_create_tail = define_local_span(Bytes, 2 * _LANES)


@jit_function
def find_signature(data: Bytes, position: int) -> int:
    """Return the first position from `position` on that may start a header, or `len(data)`."""
    while position + _LANES + _SIGNATURE_SIZE <= len(data):
        mask = _match_signatures(data, position)
        if mask:
            return position + count_trailing_zeros(mask)
        position += _LANES
    tail = _create_tail()
    for index in range(position, len(data)):
        tail[index - position] = data[index]
    mask = _match_signatures(tail, 0)
    return position + count_trailing_zeros(mask) if mask else len(data)


@jit_inline
def _match_signatures(data: Bytes, position: int) -> int:
    first = load_vector(UInt8x32, data, position)
    second = load_vector(UInt8x32, data, position + 1)
    third = load_vector(UInt8x32, data, position + 2)
    # RFC 1950: 256 * first + second is a multiple of 31. With method 8 and no preset dictionary,
    # it is congruent to `residue`, which is from 2 to 67.
    residue = (first >> 2) + (second & 31) + (second >> 5)
    is_multiple = pack_mask(residue == 31) | pack_mask(residue == 62)
    is_zlib = pack_mask((first & 0x8F ^ 8) | (second & 0x20) == 0) & is_multiple
    is_gzip = pack_mask((first ^ GZIP_FIRST_BYTE) | (second ^ 0x8B) | (third ^ 8) == 0)
    is_zip = pack_mask((first ^ ZIP_FIRST_BYTE) | (second ^ 0x4B) | (third ^ 3) == 0)
    return is_zlib | is_gzip | is_zip
