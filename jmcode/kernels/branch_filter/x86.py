"""Makes the relative addresses in x86 code absolute, so that references to a target are equal."""

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_function, jit_inline

_ADDRESS_MASK = (1 << 25) - 1


@jit_function
def convert_addresses(data: Bytes, origin: int, is_inverse: bool) -> int:
    """Convert `data` in place, as if it began at offset `origin`.

    Only addresses within 16 MiB change, and they stay in that range. Every operand is skipped,
    changed or not, so both directions find the same instructions.
    """
    position = 0
    while position + 7 <= len(data):
        opcode_size = _get_opcode_size(data[position:])
        position += max(opcode_size, 1)
        if opcode_size:
            operand = data[position:]
            if operand[3] == 0 or operand[3] == 0xFF:
                _convert_operand(operand, origin + position, is_inverse)
            position += 4
    return 0


@jit_inline
def _get_opcode_size(code: Bytes) -> int:
    """Return the bytes before the address of a call, a jump, or a 64-bit mov or lea; else 0."""
    if code[0] & 0xFE == 0xE8:
        return 1
    is_load = (code[1] == 0x8B) | (code[1] == 0x8D)
    return 3 if (code[0] & 0xFB == 0x48) & is_load & (code[2] & 0xC7 == 5) else 0


@jit_inline
def _convert_operand(operand: Bytes, position: int, is_inverse: bool) -> None:
    """Convert one address. The absolute form is big-endian, so its high byte predicts the rest.

    Object files leave 0 for the linker. It stays 0, and the address that would have become 0
    takes the value that this frees.
    """
    high, low = (0, 2) if is_inverse else (2, 0)
    address = (operand[3] & 1) << 24 | operand[high] << 16 | operand[1] << 8 | operand[low]
    offset = (-position if is_inverse else position) & _ADDRESS_MASK
    if address:
        address = address + offset & _ADDRESS_MASK or offset
    operand[low], operand[1], operand[high] = address >> 16, address >> 8, address
    operand[3] = -(address >> 24)
