"""The decorators that mark kernel functions. None of them allows fastmath."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import intrinsic

from jmcode.kernels.common.pipeline import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": KernelCompiler,
}


def jit_inline(function: Function) -> Function:
    """Compile `function` always inlined, so constants fold and local records stay in registers."""
    return cast(Function, njit(forceinline=True, **_OPTIONS)(function))


def jit_function(function: Function) -> Function:
    """Compile `function`, and let LLVM decide whether to inline it."""
    return cast(Function, njit(**_OPTIONS)(function))


def define_instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a kernel function of numba types `parameters`."""

    def define_intrinsic(emit: Callable[..., Any]) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        def resolve_types(typing_context: Any, *argument_types: Any) -> Any:
            return result(*parameters), generate_code

        # numba reads the number of arguments from the signature.
        resolve_types.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        resolve_types.__name__ = emit.__name__
        return intrinsic(resolve_types)

    return define_intrinsic
