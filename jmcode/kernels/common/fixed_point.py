"""Integer vector operations whose instructions LLVM does not select from generic code.

Each has a portable implementation, which defines the result, and uses the instruction if present.
"""

from typing import Any

from llvmlite import ir
from numba import types

from jmcode.kernels.common.constants import select_by_feature
from jmcode.kernels.common.spans import WORD
from jmcode.kernels.common.vectors import (
    Vector,
    call_llvm,
    define_operation,
    get_first_type,
    shuffle_values,
)

Int16x16 = Vector(types.int16, 16)
UInt8x16 = Vector(types.uint8, 16)
UInt8x32 = Vector(types.uint8, 32)

_INT16X16 = ir.VectorType(ir.IntType(16), 16)
_INT32X16 = ir.VectorType(ir.IntType(32), 16)
_HALVES = (range(16), range(16, 32))


def _call_saturating(builder: Any, vector: Vector, name: str, left: Any, right: Any) -> Any:
    sign = "s" if vector.is_signed else "u"
    suffix = f"v{vector.lanes}i{vector.item.bitwidth}"
    return call_llvm(builder, f"llvm.{sign}{name}.sat.{suffix}", left.type, left, right)


@define_operation(get_first_type)
def add_saturated(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
    return _call_saturating(builder, call.return_type, "add", left, right)


@define_operation(get_first_type)
def subtract_saturated(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
    return _call_saturating(builder, call.return_type, "sub", left, right)


@define_operation(get_first_type)
def multiply_rounded(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
    """Return (left * right + 2^14) >> 15 for each Int16x16 lane, with wraparound."""
    avx2 = call_llvm(builder, "llvm.x86.avx2.pmul.hr.sw", _INT16X16, left, right)
    product = builder.mul(builder.sext(left, _INT32X16), builder.sext(right, _INT32X16))
    rounded = builder.ashr(builder.add(product, _INT32X16([1 << 14] * 16)), _INT32X16([15] * 16))
    return select_by_feature(builder, "avx2", avx2, builder.trunc(rounded, _INT16X16))


def define_pair_difference(scale: int) -> Any:
    """Define a function from UInt8x32 to Int16x16: `scale` * (odd byte - even byte) per pair."""
    assert 0 < scale < 128

    @define_operation(lambda pairs: Int16x16)
    def subtract_pairs(context: Any, builder: Any, call: Any, pairs: Any) -> Any:
        factors = pairs.type([-scale, scale] * 16)
        avx2 = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", _INT16X16, pairs, factors)
        pair_words = builder.bitcast(pairs, _INT16X16)
        odd, even = (
            builder.lshr(pair_words, _INT16X16([8] * 16)),
            builder.and_(pair_words, _INT16X16([255] * 16)),
        )
        portable = builder.mul(builder.sub(odd, even), _INT16X16([scale] * 16))
        return select_by_feature(builder, "avx2", avx2, portable)

    return subtract_pairs


@define_operation(lambda table, indices: UInt8x32)
def look_up_lanes(context: Any, builder: Any, call: Any, table: Any, indices: Any) -> Any:
    """Return table[index] for each lane of `indices` (UInt8x32, below 16); `table` is UInt8x16."""
    doubled = shuffle_values(builder, table, table, range(32))
    avx2 = call_llvm(builder, "llvm.x86.avx2.pshuf.b", indices.type, doubled, indices)
    halves = [shuffle_values(builder, indices, indices, half) for half in _HALVES]
    name = "llvm.aarch64.neon.tbl1.v16i8"
    low, high = (call_llvm(builder, name, table.type, table, half) for half in halves)
    neon = shuffle_values(builder, low, high, range(32))
    portable = indices.type(None)
    for lane in map(WORD, range(32)):
        item = builder.extract_element(table, builder.extract_element(indices, lane))
        portable = builder.insert_element(portable, item, lane)
    return select_by_feature(
        builder, "avx2", avx2, select_by_feature(builder, "neon", neon, portable)
    )
