"""Kernel calls are checked against the kernel's annotations."""

from typing import NamedTuple

import numpy as np
import pytest
from probes import compile_probe

from jmcode.kernels.common.interface import Float64s, Int32s, Progress, Record
from jmcode.kernels.common.jit import jit_inline


class Term(NamedTuple):
    values: Int32s
    index: int


class OtherRecord(Record):
    count: int


@jit_inline
def add_term(addend: int, term: Term, scale: float, output: Float64s, progress: Progress) -> int:
    output[0] = scale * len(term.values)
    progress.fraction = scale
    return addend + term.values[term.index]


@pytest.fixture(scope="module")
def compiled_kernel():
    return compile_probe(add_term)


def make_arguments(**overrides):
    term = Term(np.array([10, 20, 30], np.int32), 1)
    defaults = {"addend": 5, "term": term, "scale": 0.5, "output": np.zeros(1)}
    return [*(defaults | {"progress": Progress()} | overrides).values()]


@pytest.mark.parametrize("addend", [5, np.int64(5), np.uint8(5)], ids=type)
def test_arguments_reach_the_kernel(compiled_kernel, addend):
    arguments = make_arguments(addend=addend)
    assert compiled_kernel(*arguments) == 25
    assert arguments[3][0] == 1.5
    assert arguments[4].fraction == 0.5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("addend", 5.0),
        ("addend", b"12345678"),
        ("scale", "0.5"),
        ("output", 7),
        ("output", np.zeros(1, np.int64)),
        ("output", np.zeros(2, np.float32)),
        ("output", np.zeros(4)[::2]),
        ("term", Term(bytes(12), 1)),
        ("term", (np.zeros(3, np.int32),)),
        ("progress", OtherRecord()),
    ],
)
def test_wrong_argument_type_names_the_parameter(compiled_kernel, name, value):
    with pytest.raises(TypeError, match=f"add_term.{name}"):
        compiled_kernel(*make_arguments(**{name: value}))


def test_wrong_argument_count_is_rejected(compiled_kernel):
    for arguments in (make_arguments()[:-1], [*make_arguments(), 0]):
        with pytest.raises(TypeError, match="must be 5 values"):
            compiled_kernel(*arguments)


@pytest.mark.parametrize("index", [-1, 3])
def test_index_out_of_bounds_is_reported(compiled_kernel, index):
    with pytest.raises(IndexError, match="out of bounds"):
        compiled_kernel(*make_arguments(term=Term(np.zeros(3, np.int32), index)))
