"""Detects the x86-64 instruction set by CPUID. Under an emulator, /proc/cpuinfo is the host's."""

import ctypes

from jmcode.runtime.image import map_image

# void run_cpuid(uint32_t leaf, uint32_t registers[3])
_CPUID = (
    b"\x53"  # push rbx
    b"\x89\xf8"  # mov eax, edi
    b"\x31\xc9"  # xor ecx, ecx
    b"\x0f\xa2"  # cpuid
    b"\x89\x06"  # mov [rsi], eax
    b"\x89\x5e\x04"  # mov [rsi + 4], ebx
    b"\x89\x4e\x08"  # mov [rsi + 8], ecx
    b"\x5b"  # pop rbx
    b"\xc3"  # ret
)
# uint32_t run_xgetbv(void)
_XGETBV = (
    b"\x31\xc9"  # xor ecx, ecx
    b"\x0f\x01\xd0"  # xgetbv
    b"\xc3"  # ret
)
_EAX, _EBX, _ECX = range(3)
# The leaf, the register and the bits of each feature that the x86-64 psABI lists for level 3.
_V3_FEATURES = (
    # SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX, F16C
    (1, _ECX, (0, 9, 12, 13, 19, 20, 22, 23, 26, 27, 28, 29)),
    (7, _EBX, (3, 5, 8)),  # BMI1, AVX2, BMI2
    (0x80000001, _ECX, (0, 5)),  # LAHF, LZCNT
)
# The bits of XCR0 that say that the operating system saves the SSE and AVX registers.
_VECTOR_STATE = 0b110


def supports_x86_64_v3() -> bool:
    address = map_image((_CPUID + _XGETBV, 0, []))
    function_type = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p)
    run_cpuid, run_xgetbv = function_type(address), function_type(address + len(_CPUID))
    registers = (ctypes.c_uint32 * 3)()
    run_cpuid(0, registers)
    if registers[_EAX] < 7:  # The highest leaf.
        return False
    for leaf, register, bits in _V3_FEATURES:
        run_cpuid(leaf, registers)
        if not all(registers[register] >> bit & 1 for bit in bits):
            return False
    return bool(run_xgetbv(0, None) & _VECTOR_STATE == _VECTOR_STATE)
