"""The array type of kernels: a pointer and a length.

Unlike numba's arrays, a span has no reference count and no wrap-around for negative indices, and
its integers load as int64, so that mixed signedness never turns arithmetic into floats.
"""

import operator
from typing import Any, get_args

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from jmcode.kernels.common.constants import CHECKS_BOUNDS, load_flag
from jmcode.kernels.common.interface import Record

WORD = ir.IntType(64)
CACHE_LINE = 64


class Span(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        self.loaded = types.int64 if isinstance(item, types.Integer) else item
        super().__init__(f"Span({item})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        members = [("start", types.CPointer(span.item)), ("length", types.int64)]
        super().__init__(manager, span, members)


def get_span_type(annotation: Any) -> Span:
    """Return the numba type for one of the span aliases in `interface`."""
    return Span(from_dtype(np.dtype(get_args(annotation)[1])))


def get_record_type(record: type[Record]) -> Any:
    return from_dtype(np.dtype(record))


def make_span(context: Any, builder: Any, span: Span, start: Any, length: Any) -> Any:
    start = builder.bitcast(start, context.get_value_type(types.CPointer(span.item)))
    return cgutils.make_anonymous_struct(builder, [start, length])


def get_item_pointer(context: Any, builder: Any, span: Any, index: Any, count: Any = None) -> Any:
    """Return a pointer to `count` items (default 1) at `index`, with the optional bounds check."""
    length = builder.extract_value(span, 1)
    if count is None:
        is_out_of_bounds = builder.icmp_unsigned(">=", index, length)
    else:
        is_out_of_bounds = builder.or_(
            builder.icmp_unsigned(">", index, length),
            builder.icmp_unsigned(">", count, builder.sub(length, index)),
        )
    with cgutils.if_unlikely(
        builder, builder.and_(load_flag(builder, CHECKS_BOUNDS), is_out_of_bounds)
    ):
        context.call_conv.return_exc(builder)
    return builder.gep(builder.extract_value(span, 0), [index], inbounds=True)


@infer_global(len)
class _LengthTyping(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*arguments) if isinstance(arguments[0], Span) else None


@infer_global(operator.getitem)
class _LoadTyping(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        span, index = arguments
        if isinstance(span, Span) and index == types.slice2_type:
            return signature(span, span, index)
        if isinstance(span, Span) and isinstance(index, types.Integer):
            return signature(span.loaded, span, types.int64)
        return None


@infer_global(operator.setitem)
class _StoreTyping(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        span, index, item = arguments
        if isinstance(span, Span) and isinstance(index, types.Integer):
            return signature(types.none, span, types.int64, item)
        return None


@lower_builtin(len, Span)
def _lower_length(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@lower_builtin(operator.getitem, Span, types.Integer)
def _lower_load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = builder.load(get_item_pointer(context, builder, *values))
    return context.cast(builder, item, call.args[0].item, call.return_type)


@lower_builtin(operator.getitem, Span, types.SliceType)
def _lower_slice(context: Any, builder: Any, call: Any, values: Any) -> Any:
    bounds = context.make_helper(builder, call.args[1], values[1])
    span_length = builder.extract_value(values[0], 1)
    stop = builder.select(
        builder.icmp_signed("<", bounds.stop, span_length), bounds.stop, span_length
    )
    length = builder.sub(stop, bounds.start)
    start = get_item_pointer(context, builder, values[0], bounds.start, length)
    return make_span(context, builder, call.return_type, start, length)


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _lower_store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = context.cast(builder, values[2], call.args[2], call.args[0].item)
    builder.store(item, get_item_pointer(context, builder, values[0], values[1]))
    return context.get_dummy_value()


def define_local_record(record: type[Record]) -> Any:
    """Define a kernel function that returns a zeroed `record` on its caller's stack.

    It is valid until that caller returns, and stays in registers if passed only to inlined code.
    """
    record_type = get_record_type(record)

    @intrinsic
    def allocate_local(typing_context: Any) -> Any:
        def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
            memory = _allocate_stack(builder, WORD, record_type.size // 8)
            return builder.bitcast(memory, context.get_value_type(record_type))

        return signature(record_type), generate_code

    return allocate_local


@intrinsic
def copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
        cgutils.raw_memcpy(builder, values[0], values[1], WORD(source.size), 1)
        return context.get_dummy_value()

    return signature(types.none, source, source), generate_code


def define_local_span(annotation: Any, length: int) -> Any:
    """Define a kernel function that returns a zeroed span of `length` items on the stack."""
    span = get_span_type(annotation)

    @intrinsic
    def allocate_local(typing_context: Any) -> Any:
        def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
            memory = _allocate_stack(builder, context.get_data_type(span.item), length)
            return make_span(context, builder, span, memory, WORD(length))

        return signature(span), generate_code

    return allocate_local


def _allocate_stack(builder: Any, item: Any, length: int) -> Any:
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(item, length))
    memory.align = CACHE_LINE
    # LLVM expands a store of a zero array item by item, which takes seconds for a long one.
    size = builder.ptrtoint(builder.gep(memory.type(None), [WORD(1)]), WORD)
    cgutils.memset(builder, memory, size, 0)
    return memory
