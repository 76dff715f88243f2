"""Tracks the position within an x86 instruction, for the features of machine code.

The parser covers the common 32- and 64-bit encodings. After data or a rare encoding it is out of
step for a few instructions, which costs only size.
"""

from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.mix.structures import X86_HAS_MODRM, X86_IS_PREFIX, X86_OPERAND_MASK

# A parser state holds, from the lowest bits: the operand bytes that remain (4 bits), the next
# field (4 bits), the opcode (9 bits), the ModRM byte and the last prefix.
_OPCODE, _SECOND_OPCODE, _MODRM, _SIB, _OPERANDS = range(5)
_FIELD_SHIFT, _OPCODE_SHIFT, _MODRM_SHIFT, _PREFIX_SHIFT = 4, 8, 17, 25
_ESCAPE, _OPERAND_SIZE_PREFIX = 0x0F, 0x66


@jit_inline
def advance_parser(state: int, opcode_formats: Bytes, byte: int) -> int:
    """Return the state after `byte`. `is_complete` tells whether it ends the instruction."""
    field, remaining = state >> _FIELD_SHIFT & 15, state & 15
    if field == _OPERANDS:
        return state - 1
    state &= -1 << _OPCODE_SHIFT
    if field <= _SECOND_OPCODE:
        opcode = field << 8 | byte
        opcode_format = opcode_formats[opcode]
        if opcode_format & X86_IS_PREFIX:
            return byte << _PREFIX_SHIFT
        if opcode == _ESCAPE:
            return state | _SECOND_OPCODE << _FIELD_SHIFT
        state, remaining = state | opcode << _OPCODE_SHIFT, opcode_format & X86_OPERAND_MASK
        if remaining == 4 and state >> _PREFIX_SHIFT == _OPERAND_SIZE_PREFIX:
            remaining = 2
        field = _MODRM if opcode_format & X86_HAS_MODRM else _OPERANDS
    elif field == _MODRM:
        mode, opcode = byte >> 6, get_opcode(state)
        if opcode & 0x1FE == 0xF6 and byte & 0x38:  # In this group only `test` has an immediate.
            remaining = 0
        remaining += 1 if mode == 1 else 4 if mode == 2 or byte & 0xC7 == 5 else 0
        state |= byte << _MODRM_SHIFT
        field = _SIB if mode < 3 and byte & 7 == 4 else _OPERANDS
    else:
        remaining += 4 if state >> _MODRM_SHIFT & 0xC0 == 0 and byte & 7 == 5 else 0
        field = _OPERANDS
    return state | field << _FIELD_SHIFT | remaining


@jit_inline
def get_opcode(state: int) -> int:
    return state >> _OPCODE_SHIFT & 0x1FF


@jit_inline
def is_complete(state: int) -> bool:
    return state & 0xFF == _OPERANDS << _FIELD_SHIFT
