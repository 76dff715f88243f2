"""Scalar machine instructions for which Python has no operator."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from jmcode.kernels.common.interface import Progress
from jmcode.kernels.common.jit import define_instruction, jit_inline
from jmcode.kernels.common.spans import WORD, Span, get_item_pointer

_INT32 = ir.IntType(32)
_INT128 = ir.IntType(128)
# 2^64 divided by the golden ratio, as a signed word.
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)


@define_instruction(types.int64, types.int64, types.int64)
def shift_right(builder: Any, value: Any, bits: Any) -> Any:
    """Shift `value` right logically by `bits`, which must be below 64."""
    return builder.lshr(value, bits)


@define_instruction(types.int64, types.int64, types.int64)
def wrapping_add(builder: Any, left: Any, right: Any) -> Any:
    """Add modulo 2^64. With numba's `+` and `*`, signed overflow is undefined behaviour."""
    return builder.add(left, right)


@define_instruction(types.int64, types.int64, types.int64)
def wrapping_multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.mul(left, right)


@define_instruction(types.int64, types.int64, types.int64)
def multiply_high(builder: Any, left: Any, right: Any) -> Any:
    """Return the upper word of the unsigned 128-bit product."""
    product = builder.mul(builder.zext(left, _INT128), builder.zext(right, _INT128))
    return builder.trunc(builder.lshr(product, _INT128(64)), WORD)


@define_instruction(types.int64, types.int64)
def bit_length(builder: Any, value: Any) -> Any:
    return builder.sub(WORD(64), builder.ctlz(value, cgutils.false_bit))


@define_instruction(types.int64, types.int64)
def count_trailing_zeros(builder: Any, value: Any) -> Any:
    return builder.cttz(value, cgutils.false_bit)


@define_instruction(types.int64, types.int64)
def count_ones(builder: Any, value: Any) -> Any:
    return builder.ctpop(value)


@define_instruction(types.int64, types.int64)
def swap_bytes(builder: Any, value: Any) -> Any:
    return builder.bswap(value)


@define_instruction(types.int64, types.boolean, types.int64, types.int64)
def select_value(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select `if_true` or `if_false` without a branch, for an unpredictable `condition`."""
    selected = builder.select(condition, if_true, if_false)
    selected.set_metadata("unpredictable", builder.module.add_metadata([]))
    return selected


@define_instruction(types.int64, types.float64)
def float_to_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, WORD)


@intrinsic
def load_word(typing_context: Any, data: Span, index: Any) -> Any:
    """Return the eight bytes at `data[index:]` as a little-endian integer."""

    def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
        start = get_item_pointer(context, builder, values[0], values[1], WORD(8))
        return builder.load(builder.bitcast(start, WORD.as_pointer()), align=1)

    return signature(types.int64, data, types.int64), generate_code


@intrinsic
def prefetch_item(typing_context: Any, span: Span, index: Any) -> Any:
    """Prefetch the cache line of `span[index]`. An `index` out of bounds is safe."""

    def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
        item = builder.gep(builder.extract_value(values[0], 0), [values[1]])
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, high_locality, as_data = _INT32(0), _INT32(3), _INT32(1)
        pointer = builder.bitcast(item, cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, high_locality, as_data])
        return context.get_dummy_value()

    return signature(types.none, span, types.int64), generate_code


@jit_inline
def hash_word(value: int) -> int:
    """Return a multiplicative hash, whose upper bits depend on all bits of `value`."""
    return wrapping_multiply(value, _HASH_MULTIPLIER)


@jit_inline
def encode_zigzag(value: int) -> int:
    """Map 0, -1, 1, -2 and so on to the unsigned words 0, 1, 2, 3."""
    return value << 1 ^ value >> 63


@jit_inline
def decode_zigzag(value: int) -> int:
    return shift_right(value, 1) ^ -(value & 1)


@jit_inline
def report_progress(progress: Progress, done: int, total: int) -> bool:
    """Set `progress.fraction` to done / total, and return whether the kernel is cancelled."""
    if not progress.muted:
        progress.fraction = done / total
    return progress.cancelled != 0
