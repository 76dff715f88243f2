"""The first stage of compiling: numba translates one kernel to LLVM bitcode."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core.registry import cpu_target

from jmcode.kernels.compiler.arguments import WORDS, describe_signature, make_entry_point

# Operations that become libm calls on some target, or whose result depends on the target.
_INEXACT = re.compile(
    r"@\"?llvm\.(log|exp(?!e)|pow|a?sin|a?cos|a?tan|fma|fmuladd|floor|ceil|trunc)"
    r"|@\"?llvm\.(rint|round|nearbyint)"
    r"|= frem\b|\b(fast|reassoc|contract|arcp|afn|nnan|ninf|nsz) (float|double|<)"
)


def translate_kernel(kernel: Any, constant_count: int) -> tuple[Any, str, bytes]:
    """Return the signature after `constant_count` parameters, the entry's symbol and the bitcode.

    Raises RuntimeError if the results of `kernel` could depend on the machine.
    """
    _memoize_numba_queries()
    entry = make_entry_point(kernel, constant_count)
    entry.compile(types.int64(WORDS))
    result = entry.overloads[(WORDS,)]
    module = llvm.parse_assembly("")
    for library in _find_libraries(result.library):
        source = library.get_llvm_str()
        if inexact := _INEXACT.search(source):
            raise RuntimeError(f"kernel is not bit-exact: {inexact[0]}")
        module.link_in(llvm.parse_assembly(source))
    module.verify()
    signature = describe_signature(kernel.py_func)[constant_count:]
    return signature, result.fndesc.llvm_func_name, module.as_bitcode()


def _find_libraries(root: Any) -> list[Any]:
    """Return `root` and its transitive callees. numba's own libraries include their callees."""
    libraries = [root]
    for library in libraries:
        callees = dict.fromkeys(getattr(library, "callees", ()))
        libraries += [callee for callee in callees if callee not in libraries]
    return libraries


@cache
def _memoize_numba_queries() -> None:
    """Cache two pure functions that otherwise take a third of the time to translate."""
    types.Function.get_call_type = _memoize_call_type(types.Function.get_call_type)
    context = cpu_target.target_context
    context.get_abi_sizeof = cache(context.get_abi_sizeof)


def _memoize_call_type(get_call_type: Callable[..., Any]) -> Callable[..., Any]:
    signatures: dict[Any, Any] = {}

    def get_cached_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        # Equal function types keep separate tables of implementations, hence the identity.
        key = id(function), function, tuple(arguments), tuple(dict(keywords).items())
        if key not in signatures:
            signatures[key] = get_call_type(function, context, arguments, keywords)
        return signatures[key]

    return get_cached_call_type
