"""The types and statuses that kernels share with their callers.

A span is a memoryview outside a kernel. Inside, it supports `len`, indexing and slicing with
non-negative indices, and its integers load as int64.
"""

import ctypes
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

if TYPE_CHECKING:
    from _ctypes import _PyCStructType as _StructureType

    _Integers: TypeAlias = memoryview[int]
    _Floats: TypeAlias = memoryview[float]
else:
    _StructureType = type(ctypes.Structure)
    _Integers = _Floats = memoryview

Bytes: TypeAlias = Annotated[_Integers, "B"]
UInt16s: TypeAlias = Annotated[_Integers, "H"]
UInt32s: TypeAlias = Annotated[_Integers, "I"]
Int16s: TypeAlias = Annotated[_Integers, "h"]
Int32s: TypeAlias = Annotated[_Integers, "i"]
Int64s: TypeAlias = Annotated[_Integers, "q"]
Float32s: TypeAlias = Annotated[_Floats, "f"]
Float64s: TypeAlias = Annotated[_Floats, "d"]

# The coded data did not fit in the output buffer.
OVERFLOW = -1
# `Kernel` raises `loader.Cancelled` instead of returning this status.
CANCELLED = -(1 << 62)
# The entry point returns this if a bounds check fails, and `Kernel` raises IndexError.
OUT_OF_BOUNDS = CANCELLED + 1


class _RecordType(_StructureType):
    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        scalars = {int: ctypes.c_int64, float: ctypes.c_double}
        if cls.__annotations__:
            cls._fields_ = [(field, scalars[hint]) for field, hint in cls.__annotations__.items()]


class Record(ctypes.Structure, metaclass=_RecordType):
    """Mutable named scalars, declared as `int` or `float` annotations, that start at zero."""


class Progress(Record):
    """A kernel sets `fraction`, from 0 to 1, and returns CANCELLED once `cancelled` is set."""

    fraction: float
    cancelled: int
    muted: int  # Not zero while a trial runs, which leaves `fraction` unchanged.
