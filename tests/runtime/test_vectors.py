"""Vector operations against numpy. The golden archives cover the portable implementations."""

import numpy as np
from numba import types
from probes import compile_probe

from jmcode.kernels.common import fixed_point as fixed
from jmcode.kernels.common import vectors
from jmcode.kernels.common.fixed_point import Int16x16, UInt8x16, UInt8x32
from jmcode.kernels.common.interface import Bytes, Float32s, Int16s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.vectors import Vector, load_vector, store_vector

Float32x16 = Vector(types.float32, 16)
reverse_lanes = vectors.define_shuffle(range(15, -1, -1))
subtract_pairs = fixed.define_pair_difference(48)


@jit_inline
def apply_operations(operands: Int16s, shorts: Int16s, octets: Bytes, floats: Float32s) -> int:
    left, right = load_vector(Int16x16, operands, 0), load_vector(Int16x16, operands, 16)
    pairs = vectors.reinterpret_lanes(UInt8x32, left)
    store_vector(shorts, 0, (left * right + 3 - (left >> 2)) ^ (right << 1 & left))
    store_vector(shorts, 16, fixed.add_saturated(left, right))
    store_vector(shorts, 32, fixed.multiply_rounded(left, right))
    store_vector(shorts, 48, subtract_pairs(pairs))
    store_vector(shorts, 64, vectors.select_lanes(left < right, reverse_lanes(left, left), 7))
    store_vector(shorts, 80, vectors.min_lanes(vectors.max_lanes(left, right), 1000))
    store_vector(octets, 0, fixed.look_up_lanes(load_vector(UInt8x16, operands, 16), pairs >> 4))
    store_vector(octets, 32, fixed.subtract_saturated(pairs, vectors.splat_scalar(UInt8x32, 100)))
    store_vector(floats, 0, vectors.convert_lanes(Float32x16, left) / 3 + 1)
    return vectors.pack_mask(left >= right) + (right[5] << 16)


def test_operations_equal_numpy():
    run_operations = compile_probe(apply_operations)
    rng = np.random.default_rng(0)
    for trial in range(50):
        operands = rng.integers(-32768, 32768, 32, np.int16)
        operands[[0, 16]] = -32768 if trial % 2 else 32767
        left, right = operands.reshape(2, 16)
        wide, pairs = left.astype(int), left.view(np.uint8).astype(int)
        shorts, octets = np.empty((6, 16), np.int16), np.empty((2, 32), np.uint8)
        floats = np.empty(16, np.float32)
        result = run_operations(operands, shorts, octets, floats)
        assert shorts.tolist() == [
            ((left * right + 3 - (left >> 2)) ^ (right << 1 & left)).tolist(),
            np.clip(wide + right, -32768, 32767).tolist(),
            ((wide * right + (1 << 14)) >> 15).astype(np.int16).tolist(),
            (48 * (pairs[1::2] - pairs[::2])).tolist(),
            np.where(left < right, left[::-1], 7).tolist(),
            np.minimum(np.maximum(left, right), 1000).tolist(),
        ]
        assert np.array_equal(octets, [right.view(np.uint8)[pairs >> 4], (pairs - 100).clip(0)])
        assert np.array_equal(floats, left.astype(np.float32) / 3 + 1)
        assert result == (left >= right) @ (1 << np.arange(16)) + (int(right[5]) << 16)
