"""Rebuilds a kernel's typed arguments from the words that `runtime.arguments` packs."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, get_args, get_type_hints

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from jmcode.kernels.common.constants import PARAMETER, load_constant
from jmcode.kernels.common.interface import Record
from jmcode.kernels.common.jit import jit_function
from jmcode.kernels.common.spans import WORD, Span, get_record_type, get_span_type, make_span

WORDS = types.CPointer(types.int64)
_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64}


def make_entry_point(kernel: Any, constant_count: int) -> Any:
    """Return a function that calls `kernel` on `constant_count` constants and packed words."""
    parameters = types.Tuple(_get_field_types(kernel.py_func))

    @intrinsic
    def unpack_arguments(typing_context: Any, words: Any) -> Any:
        def generate_code(context: Any, builder: Any, call: Any, values: Any) -> Any:
            words = _load_words(builder, values[0], 0)
            sizes = _load_words(builder, values[0], _count_words(parameters.types[constant_count:]))
            arguments = [
                _load_parameter(context, builder, numba_type, index)
                if index < constant_count
                else _read_argument(context, builder, numba_type, words, sizes)
                for index, numba_type in enumerate(parameters)
            ]
            return context.make_tuple(builder, parameters, arguments)

        return signature(parameters, WORDS), generate_code

    @jit_function
    def call_kernel(words: Any) -> Any:
        return kernel(*unpack_arguments(words))

    return call_kernel


def describe_signature(annotated: Any) -> tuple[tuple[str, Any], ...]:
    """Return the signature of a function or named tuple, as `runtime.arguments` checks it."""
    return tuple((name, _describe_type(hint)) for name, hint in _get_hints(annotated).items())


def _describe_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return "float" if hint is float else "int"
    if get_args(hint):
        return get_args(hint)[1]
    return hint.__name__ if issubclass(hint, Record) else describe_signature(hint)


def _get_hints(annotated: Any) -> dict[str, Any]:
    hints = get_type_hints(annotated, include_extras=True)
    hints.pop("return", None)
    return hints


def _get_field_types(annotated: Any) -> list[Any]:
    return [_get_numba_type(hint) for hint in _get_hints(annotated).values()]


def _get_numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_args(hint):
        return get_span_type(hint)
    if issubclass(hint, Record):
        return get_record_type(hint)
    return types.BaseTuple.from_types(_get_field_types(hint), hint)


def _count_words(numba_types: Iterable[Any]) -> int:
    return sum(
        _count_words(item) if isinstance(item, types.BaseTuple) else 1 for item in numba_types
    )


def _load_words(builder: Any, pointer: Any, start: int) -> Iterator[Any]:
    return (builder.load(builder.gep(pointer, [WORD(index)])) for index in count(start))


def _load_parameter(context: Any, builder: Any, numba_type: Any, index: int) -> Any:
    value = load_constant(builder, PARAMETER.format(index))
    return context.cast(builder, value, types.int64, numba_type)


def _read_argument(
    context: Any, builder: Any, numba_type: Any, words: Iterator[Any], sizes: Iterator[Any]
) -> Any:
    if isinstance(numba_type, types.BaseTuple):
        fields = [_read_argument(context, builder, field, words, sizes) for field in numba_type]
        return context.make_tuple(builder, numba_type, fields)
    word = next(words)
    if isinstance(numba_type, Span):
        length = builder.udiv(next(sizes), WORD(numba_type.item.bitwidth // 8))
        start = builder.inttoptr(word, cgutils.voidptr_t)
        return make_span(context, builder, numba_type, start, length)
    if isinstance(numba_type, types.Record):
        return builder.inttoptr(word, context.get_value_type(numba_type))
    if numba_type == types.float64:
        return builder.bitcast(word, ir.DoubleType())
    return context.cast(builder, word, types.int64, numba_type)
