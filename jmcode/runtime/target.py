"""The machine that kernels are compiled for, and whether they check their indices."""

import os
from functools import cache

from jmcode.runtime import cpuid

GENERIC_CPU = "generic"


class Target:
    """`cpu` and `features` are LLVM's names. Not a named tuple, which is slow to define."""

    def __init__(self, architecture: str, cpu: str, features: str, checks_bounds: bool) -> None:
        self.architecture = architecture
        self.cpu = cpu
        self.features = features
        self.checks_bounds = checks_bounds
        self.fields = architecture, cpu, features, checks_bounds


@cache
def get_target() -> Target:
    """Return the target that JMCODE_CPU and JMCODE_BOUNDSCHECK select for this process."""
    return select_target(os.environ.get("JMCODE_CPU"), os.environ.get("JMCODE_BOUNDSCHECK") == "1")


def select_target(cpu: str | None, checks_bounds: bool) -> Target:
    """Return the target for an LLVM `cpu`, for "native", or by default the best baseline."""
    architecture, features = os.uname().machine, ""
    if architecture not in ("x86_64", "aarch64"):
        raise RuntimeError(f"kernels run on x86_64 and aarch64, not on {architecture}")
    if cpu == "native":
        import llvmlite.binding as llvm

        cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    if not cpu:
        is_v3 = architecture == "x86_64" and cpuid.supports_x86_64_v3()
        cpu = "x86-64-v3" if is_v3 else GENERIC_CPU
    return Target(architecture, cpu, features, checks_bounds)
