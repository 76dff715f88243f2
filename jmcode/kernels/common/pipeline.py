"""A numba pipeline that stops at LLVM IR.

numba's own pipeline links, optimises and JIT-compiles every function together with its callees.
Kernels need none of that, nor closures, reference counts or rewrites. Omitting them halves the
time to translate a kernel.
"""

from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class SourceLibrary:
    """Replaces numba's `CodeLibrary`: holds one function's IR as text, and its callees."""

    recorded_timings = None

    def __init__(self, codegen: Any) -> None:
        self.create_ir_module = codegen._create_empty_module
        self.codegen = self  # numba calls `library.codegen.set_env`.
        self.callees: list[Any] = []
        self._source = ""
        self._reload_init: set[Any] = set()

    def add_ir_module(self, module: Any) -> None:
        self._source = str(module)

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def get_llvm_str(self) -> str:
        return self._source

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def set_env(self, name: str, environment: Any) -> None:
        """Discard `environment`, which only code that uses Python objects reads."""


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        self.state.library = SourceLibrary(self.state.targetctx.codegen())
        manager = PassManager("kernel")
        for compiler_pass in _PASSES:
            manager.add_pass(compiler_pass)
        manager.finalize()
        return [manager]
