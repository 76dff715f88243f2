"""Copies bytes between spans, a vector at a time."""

from jmcode.kernels.common.fixed_point import UInt8x32
from jmcode.kernels.common.interface import Bytes
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.vectors import load_vector, store_vector

_VECTOR_SIZE = 32


@jit_inline
def copy_bytes(target: Bytes, source: Bytes, count: int) -> None:
    for start in range(0, count - _VECTOR_SIZE + 1, _VECTOR_SIZE):
        store_vector(target, start, load_vector(UInt8x32, source, start))
    for index in range(count & -_VECTOR_SIZE, count):
        target[index] = source[index]
