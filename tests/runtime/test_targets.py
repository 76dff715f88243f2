"""Kernels give the same results on every target and in every floating-point mode."""

import ctypes
import platform
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from llvmlite import ir
from numba import types
from probes import compile_probe

from jmcode.kernels.common.interface import Bytes, Float64s
from jmcode.kernels.common.jit import define_instruction, jit_inline
from jmcode.kernels.common.spans import WORD
from jmcode.kernels.common.vectors import call_llvm
from jmcode.runtime import cpuid
from jmcode.runtime.target import select_target

requires_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 only")
MXCSR_INDEX = 7  # In glibc's and musl's fenv_t, as 32-bit words.
MXCSR_MODES = {"upward": 0x4000, "downward": 0x2000, "flush to zero": 0x8000, "DAZ": 0x40}


@jit_inline
def divide_pairs(operands: Float64s, quotients: Float64s) -> int:
    for index in range(len(quotients)):
        quotients[index] = operands[2 * index] / operands[2 * index + 1]
    return 0


@contextmanager
def set_mxcsr_bits(bits):
    library, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    library.fegetenv(saved)
    changed = type(saved)(*saved)
    changed[MXCSR_INDEX] |= bits
    library.fesetenv(changed)
    try:
        yield
    finally:
        library.fesetenv(saved)


@requires_x86_64
@pytest.mark.parametrize("bits", MXCSR_MODES.values(), ids=MXCSR_MODES)
def test_kernels_ignore_and_restore_the_floating_point_mode(bits):
    kernel = compile_probe(divide_pairs)
    operands, quotients = np.array([1, 3, 1, 10, 1e-300, 1e10, 1e-310, 1e-10]), np.empty(4)
    expected = operands[::2] / operands[1::2]
    with set_mxcsr_bits(bits), np.errstate(all="ignore"):
        kernel(operands, quotients)
        in_callers_mode = operands[::2] / operands[1::2]
    assert quotients.tobytes() == expected.tobytes()
    assert in_callers_mode.tobytes() != expected.tobytes()


@requires_x86_64
def test_cpuid_agrees_with_linux():
    required = "abm avx avx2 bmi1 bmi2 cx16 f16c fma lahf_lm movbe pni popcnt sse4_1 sse4_2 ssse3"
    flags = Path("/proc/cpuinfo").read_text().split()
    assert cpuid.supports_x86_64_v3() == set(required.split()).issubset(flags)


@requires_x86_64
def test_cpu_without_a_required_feature_gets_generic_code(monkeypatch):
    # Bit 16 of this register is reserved, so no CPU has it.
    monkeypatch.setattr(cpuid, "_V3_FEATURES", (*cpuid._V3_FEATURES, (1, cpuid._ECX, (16,))))
    assert select_target(None, checks_bounds=False).cpu == "generic"


@jit_inline
def clear_bytes(data: Bytes) -> int:
    for index in range(len(data)):  # LLVM turns this loop into a call to memset.
        data[index] = 0
    return len(data)


def test_kernel_can_call_memset():
    data = bytearray(b"x" * 1000)
    kernel = compile_probe(clear_bytes, target=select_target(None, checks_bounds=False))
    assert kernel(memoryview(data)[1:-1]) == 998
    assert data == b"x" + bytes(998) + b"x"


@define_instruction(types.int64)
def call_rand(builder):
    return builder.sext(call_llvm(builder, "rand", ir.IntType(32)), WORD)


@define_instruction(types.float64, types.float64)
def call_log(builder, value):
    return call_llvm(builder, "llvm.log.f64", value.type, value)


@jit_inline
def use_external_function() -> int:
    return call_rand()


@jit_inline
def use_libm(values: Float64s) -> int:
    values[0] = call_log(values[0])
    return 0


@pytest.mark.parametrize(
    ("function", "message"),
    [(use_external_function, "external symbol rand"), (use_libm, "not bit-exact")],
)
def test_machine_dependent_kernel_is_rejected(function, message):
    with pytest.raises(RuntimeError, match=message):
        compile_probe(function)
