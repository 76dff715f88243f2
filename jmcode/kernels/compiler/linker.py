"""The last stage of compiling: an ELF object becomes an image that runs at any page address."""

import struct
from typing import NamedTuple

from jmcode.kernels.compiler.entry import ENTRY_SYMBOL, IMPORT_PREFIX
from jmcode.runtime.image import Image

_SHT_SYMTAB, _SHT_RELA, _SHT_NOBITS = 2, 4, 8
_SHF_ALLOC = 2
_PAGE_BITS = 12

# Relocation types, from the two architectures' ELF ABIs. Their numbers do not overlap.
_ABSOLUTE_64 = (1, 257)  # R_X86_64_64, R_AARCH64_ABS64
_RELATIVE_32 = (2, 4, 261)  # R_X86_64_PC32, R_X86_64_PLT32, R_AARCH64_PREL32
_AARCH64_PAGE = 275  # ADR_PREL_PG_HI21
_AARCH64_BRANCH = (282, 283)  # JUMP26, CALL26
# ADD_ABS_LO12_NC and LDST{8,16,32,64,128}_ABS_LO12_NC, with the log2 of the access size.
_AARCH64_PAGE_OFFSET_SHIFTS = {277: 0, 278: 0, 284: 1, 285: 2, 286: 3, 299: 4}


class _Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    file_offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int

    def read_contents(self, elf: bytes) -> bytes:
        if self.type == _SHT_NOBITS:
            return bytes(self.size)
        return elf[self.file_offset : self.file_offset + self.size]


def link_object(elf: bytes) -> Image:
    """Concatenate the sections of `elf` and apply its relocations.

    Raises RuntimeError if it references an external symbol other than the imports.
    """
    table_offset, section_count = struct.unpack_from("<40xQ12xH", elf)
    table = elf[table_offset : table_offset + 64 * section_count]
    sections = [_Section(*fields) for fields in struct.iter_unpack("<IIQQQQIIQQ", table)]
    code, section_offsets = bytearray(), {}
    for index, section in enumerate(sections):
        if section.flags & _SHF_ALLOC:
            code += bytes(-len(code) % max(section.alignment, 64))
            section_offsets[index] = len(code)
            code += section.read_contents(elf)
    symbols = _read_symbols(elf, sections, section_offsets)
    pointers: list[tuple[int, int | str]] = []
    for section in sections:
        if section.type != _SHT_RELA or section.info not in section_offsets:
            continue
        for offset, kind, index, addend in struct.iter_unpack("<QIIq", section.read_contents(elf)):
            offset += section_offsets[section.info]
            name, symbol_offset = symbols[index]
            if name.startswith(IMPORT_PREFIX):
                pointers.append((offset, name.removeprefix(IMPORT_PREFIX)))
            elif symbol_offset is None:
                raise RuntimeError(f"kernel references the external symbol {name}")
            elif kind in _ABSOLUTE_64:
                pointers.append((offset, symbol_offset + addend))
            else:
                _apply_relocation(code, offset, kind, symbol_offset + addend)
    entry_offset = dict(symbols)[ENTRY_SYMBOL]
    assert entry_offset is not None
    return bytes(code), entry_offset, pointers


def _read_symbols(
    elf: bytes, sections: list[_Section], section_offsets: dict[int, int]
) -> list[tuple[str, int | None]]:
    """Return each symbol's name and its offset in the image, which is None if it is undefined."""
    (table,) = (section for section in sections if section.type == _SHT_SYMTAB)
    names = sections[table.link].read_contents(elf)
    return [
        (
            names[name_offset : names.index(0, name_offset)].decode(),
            section_offsets[index] + value if index in section_offsets else None,
        )
        for name_offset, index, value in struct.iter_unpack("<I2xHQ8x", table.read_contents(elf))
    ]


def _apply_relocation(code: bytearray, offset: int, kind: int, destination: int) -> None:
    """Make the 32-bit field or instruction at `offset` refer to the offset `destination`."""
    if kind in _RELATIVE_32:
        bits = (destination - offset) & 0xFFFFFFFF
    elif kind in _AARCH64_BRANCH:
        bits = (destination - offset) >> 2 & 0x3FFFFFF
    elif kind == _AARCH64_PAGE:
        pages = (destination >> _PAGE_BITS) - (offset >> _PAGE_BITS)
        bits = (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5
    elif kind in _AARCH64_PAGE_OFFSET_SHIFTS:
        bits = destination % (1 << _PAGE_BITS) >> _AARCH64_PAGE_OFFSET_SHIFTS[kind] << 10
    else:
        raise RuntimeError(f"unsupported ELF relocation type {kind}")
    struct.pack_into("<I", code, offset, struct.unpack_from("<I", code, offset)[0] | bits)
