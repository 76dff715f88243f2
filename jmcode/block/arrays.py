"""The bytes and the element layout of a caller's buffer. NumPy is never imported."""

import math
import sys
from typing import Any, NamedTuple

# The NumPy kind of each numeric `struct` format character.
_FORMAT_KINDS = (
    dict.fromkeys("bhilqn", "i") | dict.fromkeys("BHILQN", "u") | dict.fromkeys("efd", "f")
)
_NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"
_BYTE_ORDERS = {"<": "<", ">": ">", "!": ">"}


class ArrayLayout(NamedTuple):
    """The element type, as a NumPy type string such as "<f4", and the shape in C order."""

    dtype: str
    shape: tuple[int, ...]

    @property
    def row_size(self) -> int:
        """The bytes for one index of the first dimension."""
        return int(self.dtype[2:]) * math.prod(self.shape[1:])

    def fit_rows(self, block_size: int) -> "ArrayLayout | None":
        """Merge leading dimensions until a row fits in `block_size`, if an element does."""
        if self.row_size <= block_size:
            return self
        if len(self.shape) == 1:
            return None
        merged_shape = (self.shape[0] * self.shape[1], *self.shape[2:])
        return self._replace(shape=merged_shape).fit_rows(block_size)


def make_layout(dtype: Any, shape: tuple[int, ...]) -> ArrayLayout | None:
    """Return the layout for a NumPy `dtype`, or None if it is not numeric."""
    order, kind, size = dtype.str[0], dtype.kind, dtype.itemsize
    if kind == "c":
        kind, size, shape = "f", size // 2, (*shape, 2)
    if dtype.name == "bfloat16":
        kind = "u"
    return _make_numeric_layout(order, "i" if kind in "mM" else kind, size, shape)


def detect_layout(data: Any) -> ArrayLayout | None:
    """Return the layout of a NumPy array or typed buffer, or None for plain bytes."""
    if _is_numpy_array(data):
        return make_layout(data.dtype, data.shape)
    view = memoryview(data)
    order = _BYTE_ORDERS.get(view.format[0], _NATIVE_ORDER)
    kind = _FORMAT_KINDS.get(view.format.lstrip("@=<>!"), "V")
    return _make_numeric_layout(order, kind, view.itemsize, view.shape or ())


def make_byte_view(data: Any) -> memoryview:
    """Return `data` as flat bytes, copied only if it has gaps.

    A Fortran-order array raises ValueError, as in `lzma`: its elements have two plausible orders.
    """
    if type(data) is bytes:
        return memoryview(data)
    if _is_numpy_array(data):
        if data.dtype.hasobject:
            raise TypeError(f"an array of dtype {data.dtype} holds pointers, not bytes")
        if data.dtype.kind in "mMV":  # The buffer protocol has no format for datetimes.
            data = data.view(f"V{data.dtype.itemsize}")
    view = memoryview(data)
    if view.c_contiguous and view.nbytes:
        return view.cast("B")
    if view.f_contiguous and view.nbytes:
        if type(data).__name__ == "PickleBuffer":  # The pickle format specifies memory order.
            return memoryview(data.raw())
        raise ValueError(
            "the buffer is not C-contiguous but in Fortran order; pass its transpose for "
            "memory order, or numpy.ascontiguousarray(array) for row order"
        )
    return memoryview(view.tobytes())


def _is_numpy_array(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("numpy"), "ndarray", ()))


def _make_numeric_layout(
    order: str, kind: str, size: int, shape: tuple[int, ...]
) -> ArrayLayout | None:
    shape = tuple(length for length in shape if length != 1)
    if kind not in "iuf" or size > 8 or 0 in shape or len(shape) < (2 if size == 1 else 1):
        return None
    return ArrayLayout(f"{'|' if size == 1 else order}{kind}{size}", shape)
