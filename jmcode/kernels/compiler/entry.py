"""The LLVM IR around every kernel: its entry point, and its calls to the C library.

The entry point sets the default floating-point mode (round to nearest, no flush to zero, no traps)
and restores the caller's, because a kernel's arithmetic is part of the format.
"""

from jmcode.kernels.common.interface import OUT_OF_BOUNDS

ENTRY_SYMBOL = "jmcode_entry"
KERNEL_SYMBOL = "jmcode_kernel"
# An undefined symbol with this prefix stands for the C library's function of the remaining name.
IMPORT_PREFIX = "jmcode_import_"

# numba's calling convention: a status, and pointers to the result and to an exception.
_ENTRY = f"""
declare i32 @{KERNEL_SYMBOL}(ptr, ptr, ptr)
define i64 @{ENTRY_SYMBOL}(ptr %words) nounwind {{
  %result = alloca i64
  %exception = alloca ptr
  %caller_mode = call i64 @exchange_mode(i64 DEFAULT_MODE)
  %status = call i32 @{KERNEL_SYMBOL}(ptr %result, ptr %exception, ptr %words)
  call i64 @exchange_mode(i64 %caller_mode)
  %value = load i64, ptr %result
  %succeeded = icmp eq i32 %status, 0
  %returned = select i1 %succeeded, i64 %value, i64 {OUT_OF_BOUNDS}
  ret i64 %returned
}}
"""
_EXCHANGE_MXCSR = """
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
define internal i64 @exchange_mode(i64 %mode) nounwind {
  %register = alloca i64
  store i64 0, ptr %register
  call void @llvm.x86.sse.stmxcsr(ptr %register)
  %previous = load i64, ptr %register
  store i64 %mode, ptr %register
  call void @llvm.x86.sse.ldmxcsr(ptr %register)
  ret i64 %previous
}
"""
_EXCHANGE_FPCR = """
declare i64 @llvm.aarch64.get.fpcr()
declare void @llvm.aarch64.set.fpcr(i64)
define internal i64 @exchange_mode(i64 %mode) nounwind {
  %previous = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpcr(i64 %mode)
  ret i64 %previous
}
"""
_MODE_REGISTERS = {"x86_64": (_EXCHANGE_MXCSR, 0x1F80), "aarch64": (_EXCHANGE_FPCR, 0)}

# LLVM emits calls to these three functions. Each jumps through a pointer that the loader sets.
_IMPORTS = {"memset": "i32", "memcpy": "ptr", "memmove": "ptr"}
_IMPORT_STUB = """
declare void @{prefix}{name}()
@{name}_pointer = internal global ptr @{prefix}{name}
define hidden ptr @{name}(ptr %destination, {source_type} %source, i64 %size) nounwind {{
  %function = load volatile ptr, ptr @{name}_pointer
  %result = tail call ptr %function(ptr %destination, {source_type} %source, i64 %size)
  ret ptr %result
}}
"""


def generate_entry_module(architecture: str) -> str:
    """Return the IR that defines `int64_t jmcode_entry(int64_t *words)` on `architecture`."""
    exchange_mode, default_mode = _MODE_REGISTERS[architecture]
    stubs = [
        _IMPORT_STUB.format(prefix=IMPORT_PREFIX, name=name, source_type=source_type)
        for name, source_type in _IMPORTS.items()
    ]
    return "".join([_ENTRY.replace("DEFAULT_MODE", str(default_mode)), exchange_mode, *stubs])
