"""Values that are open in a translation, and that the optimizer fixes for each variant and target.

So one translation serves every variant and CPU, with and without bounds checks.
"""

from typing import Any

from llvmlite import ir

# The names of the variables. A kernel's leading parameters are numbered from 0.
PARAMETER = "jmcode_parameter_{}"
FEATURE = "jmcode_has_{}"
CHECKS_BOUNDS = "jmcode_checks_bounds"

_WORD = ir.IntType(64)


def load_constant(builder: Any, name: str) -> Any:
    """Return the value of the 64-bit constant `name`."""
    variable = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, _WORD, name)
    return builder.load(variable)


def load_flag(builder: Any, name: str) -> Any:
    return builder.trunc(load_constant(builder, name), ir.IntType(1))


def select_by_feature(builder: Any, feature: str, specific: Any, portable: Any) -> Any:
    """Return `specific` if the CPU has `feature`, "avx2" or "neon", and otherwise `portable`.

    The optimizer deletes the instructions of the other value, which must have no side effects.
    """
    return builder.select(load_flag(builder, FEATURE.format(feature)), specific, portable)
