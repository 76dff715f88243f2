"""Makes the targets of ARM64 BL and ADRP instructions absolute."""

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function, jit_inline

_BL_MASK = (1 << 26) - 1
# Only an ADRP whose page offset fits these bits, signed, is converted. Few other words match.
_PAGE_BITS = 18
_PAGE_MASK = (1 << _PAGE_BITS) - 1


@jit_function
def convert_addresses(data: Bytes, origin: int, is_inverse: bool) -> int:
    """Convert the little-endian words of `data` in place, as if it began at offset `origin`."""
    sign = -1 if is_inverse else 1
    for start in range(0, len(data) - 3, 4):
        code = data[start:]
        if code[3] & 0xFC != 0x94 and code[3] & 0x9F != 0x90:
            continue
        word = code[0] | code[1] << 8 | code[2] << 16 | code[3] << 24
        if code[3] & 0xFC == 0x94:
            offset = sign * (origin + start >> 2)
            word = word & ~_BL_MASK | _add_offset(word & _BL_MASK, offset, _BL_MASK)
        else:
            word = _convert_page(word, sign * (origin + start >> 12))
        code[0], code[1], code[2], code[3] = word, word >> 8, word >> 16, word >> 24
    return 0


@jit_inline
def _convert_page(word: int, offset: int) -> int:
    page = word >> 29 & 3 | (word >> 5 & 0x7FFFF) << 2
    high_bits = page >> _PAGE_BITS - 1
    if high_bits != 0 and high_bits != 0xF:
        return word
    page = _add_offset(page & _PAGE_MASK, offset, _PAGE_MASK)
    page |= -(page >> _PAGE_BITS - 1) << _PAGE_BITS
    return word & 0x9F00001F | (page & 3) << 29 | (page >> 2 & 0x7FFFF) << 5


@jit_inline
def _add_offset(address: int, offset: int, mask: int) -> int:
    """As in the x86 filter, 0 stays 0, and the address that would become 0 becomes `offset`."""
    return (address + offset & mask or offset & mask) if address else 0
