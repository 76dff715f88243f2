"""Portable SIMD vectors. LLVM splits them to fit the CPU, and every CPU computes the same lanes.

Vectors support `+ - * / & | ^ << >>`, comparisons and `vector[lane]`. A scalar right operand
is broadcast to every lane. Integer lanes wrap around.
"""

import inspect
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from jmcode.kernels.common.spans import WORD, get_item_pointer

# The annotation of a vector value.
Lanes = Any


class Vector(types.Type):
    def __init__(self, item: Any, lanes: int) -> None:
        self.item = item
        self.lanes = lanes
        self.is_float = isinstance(item, types.Float)
        self.is_signed = getattr(item, "signed", False)
        super().__init__(f"Vector({item} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        item = manager.lookup(vector.item).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.lanes))


def define_operation(get_result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(context, builder, call, *values)` into a kernel function.

    `get_result_type` maps the types of the arguments to the type of the result.
    """

    def define_intrinsic(emit: Callable[..., Any]) -> Any:
        def resolve_types(typing_context: Any, *argument_types: Any) -> Any:
            call = signature(
                get_result_type(*argument_types), *map(types.unliteral, argument_types)
            )
            return call, lambda context, builder, call, values: emit(
                context, builder, call, *values
            )

        parameters = list(inspect.signature(emit).parameters.values())
        resolve_types.__signature__ = inspect.Signature(parameters[2:])  # type: ignore[attr-defined]
        resolve_types.__name__ = emit.__name__
        return intrinsic(resolve_types)

    return define_intrinsic


def get_first_type(first: Any, *others: Any) -> Any:
    return first


def get_named_type(vector_type: Any, *others: Any) -> Any:
    return vector_type.instance_type


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    function_type = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), values)


def shuffle_values(builder: Any, left: Any, right: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(order))(order))


def _broadcast_operand(
    context: Any, builder: Any, value: Any, value_type: Any, vector: Vector
) -> Any:
    """Return `value` as a `vector`, broadcast to every lane if it is a scalar."""
    if isinstance(value_type, Vector):
        assert value_type == vector, f"operand type {value_type} differs from {vector}"
        return value
    empty = context.get_value_type(vector)(None)
    first_lane = builder.insert_element(
        empty, context.cast(builder, value, value_type, vector.item), WORD(0)
    )
    return shuffle_values(builder, first_lane, empty, [0] * vector.lanes)


def _get_vector_pointer(
    context: Any, builder: Any, span_type: Any, span: Any, index: Any, vector: Vector
) -> Any:
    item_count = vector.lanes * vector.item.bitwidth // span_type.item.bitwidth
    start = get_item_pointer(context, builder, span, index, WORD(item_count))
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())


@define_operation(get_named_type)
def load_vector(
    context: Any, builder: Any, call: Any, vector_type: Any, span: Any, index: Any
) -> Any:
    """Load a `vector_type` from `span[index:]`, whatever the span's item type."""
    pointer = _get_vector_pointer(context, builder, call.args[1], span, index, call.return_type)
    return builder.load(pointer, align=1)


@define_operation(lambda *argument_types: types.none)
def store_vector(context: Any, builder: Any, call: Any, span: Any, index: Any, vector: Any) -> Any:
    pointer = _get_vector_pointer(context, builder, call.args[0], span, index, call.args[2])
    builder.store(vector, pointer, align=1)
    return context.get_dummy_value()


@define_operation(get_named_type)
def splat_scalar(context: Any, builder: Any, call: Any, vector_type: Any, scalar: Any) -> Any:
    return _broadcast_operand(context, builder, scalar, call.args[1], call.return_type)


@define_operation(get_named_type)
def reinterpret_lanes(context: Any, builder: Any, call: Any, vector_type: Any, vector: Any) -> Any:
    return builder.bitcast(vector, context.get_value_type(call.return_type))


@define_operation(get_named_type)
def convert_lanes(context: Any, builder: Any, call: Any, vector_type: Any, vector: Any) -> Any:
    """Convert each lane. Floats are truncated, and must be in range: overflow varies by CPU."""
    source, result = call.args[1], call.return_type
    if source.is_float:
        cast = builder.fptosi
    elif result.is_float:
        cast = builder.sitofp if source.is_signed else builder.uitofp
    elif result.item.bitwidth < source.item.bitwidth:
        cast = builder.trunc
    else:
        cast = builder.sext if source.is_signed else builder.zext
    return cast(vector, context.get_value_type(result))


@define_operation(lambda mask, if_true, if_false: if_true)
def select_lanes(
    context: Any, builder: Any, call: Any, mask: Any, if_true: Any, if_false: Any
) -> Any:
    other = _broadcast_operand(context, builder, if_false, call.args[2], call.return_type)
    return builder.select(mask, if_true, other)


@define_operation(lambda mask: types.int64)
def pack_mask(context: Any, builder: Any, call: Any, mask: Any) -> Any:
    """Return the lanes of `mask` as the bits of an integer, lane 0 lowest."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), WORD)


@define_operation(get_first_type)
def min_lanes(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
    right = _broadcast_operand(context, builder, right, call.args[1], call.return_type)
    return builder.select(_compare_lanes(builder, call.return_type, "<", left, right), left, right)


@define_operation(get_first_type)
def max_lanes(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
    right = _broadcast_operand(context, builder, right, call.args[1], call.return_type)
    return builder.select(_compare_lanes(builder, call.return_type, ">", left, right), left, right)


def define_constant(vector: Vector, lanes: Iterable[int]) -> Any:
    """Define a kernel function without parameters that returns a `vector` of `lanes`."""
    values = list(lanes)

    @define_operation(lambda: vector)
    def get_constant(context: Any, builder: Any, call: Any) -> Any:
        return context.get_value_type(vector)(values)

    return get_constant


def define_shuffle(lanes: Iterable[int]) -> Any:
    """Define a kernel function that selects `lanes` from the concatenation of two vectors."""
    order = list(lanes)

    @define_operation(lambda left, right: Vector(left.item, len(order)))
    def shuffle_lanes(context: Any, builder: Any, call: Any, left: Any, right: Any) -> Any:
        return shuffle_values(builder, left, right, order)

    return shuffle_lanes


def _compare_lanes(builder: Any, vector: Vector, relation: str, left: Any, right: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(relation, left, right)
    compare = builder.icmp_signed if vector.is_signed else builder.icmp_unsigned
    return compare(relation, left, right)


def _define_operator(function: Any, get_result_type: Callable[[Vector], Any], emit: Any) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, argument_types: Any, keywords: Any) -> Any:
            if isinstance(argument_types[0], Vector):
                return signature(
                    get_result_type(argument_types[0]),
                    argument_types[0],
                    types.unliteral(argument_types[1]),
                )
            return None

    lower_builtin(function, Vector, types.Any)(emit)


def _define_arithmetic(name: str, signed: str, unsigned: str, floating: str = "") -> None:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        vector = call.args[0]
        method = floating if vector.is_float else signed if vector.is_signed else unsigned
        right = _broadcast_operand(context, builder, values[1], call.args[1], vector)
        return getattr(builder, method)(values[0], right)

    for function in (getattr(operator, f"__{name}__"), getattr(operator, f"i{name}")):
        _define_operator(function, get_first_type, emit)


def _define_comparison(function: Any, relation: str) -> None:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        right = _broadcast_operand(context, builder, values[1], call.args[1], call.args[0])
        return _compare_lanes(builder, call.args[0], relation, values[0], right)

    _define_operator(function, lambda vector: Vector(types.boolean, vector.lanes), emit)


def _extract_lane(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = builder.extract_element(*values)
    return context.cast(builder, item, call.args[0].item, call.return_type)


_define_arithmetic("add", "add", "add", "fadd")
_define_arithmetic("sub", "sub", "sub", "fsub")
_define_arithmetic("mul", "mul", "mul", "fmul")
_define_arithmetic("truediv", "", "", "fdiv")
_define_arithmetic("and", "and_", "and_")
_define_arithmetic("or", "or_", "or_")
_define_arithmetic("xor", "xor", "xor")
_define_arithmetic("lshift", "shl", "shl")
_define_arithmetic("rshift", "ashr", "lshr")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_operator(operator.getitem, lambda v: v.item if v.is_float else types.int64, _extract_lane)
