"""Isolation of Python's float arithmetic from the caller's floating-point environment."""

import ctypes
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_FE_DFL_ENV = ctypes.c_void_p(-1)
_Environment = ctypes.c_uint64 * 16  # Larger than fenv_t on every supported platform.


def call_in_default_environment(function: Callable[..., Result], *arguments: object) -> Result:
    """Call `function` with rounding to nearest and subnormals, which model tables depend on."""
    saved = _Environment()
    ctypes.pythonapi.fegetenv(saved)
    try:
        ctypes.pythonapi.fesetenv(_FE_DFL_ENV)
        return function(*arguments)
    finally:
        ctypes.pythonapi.fesetenv(saved)
