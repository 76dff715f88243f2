"""The second stage of compiling: LLVM turns a translation into an object file for one target."""

from collections.abc import Sequence

import llvmlite.binding as llvm

from jmcode.kernels.common.constants import CHECKS_BOUNDS, FEATURE, PARAMETER
from jmcode.kernels.compiler.entry import KERNEL_SYMBOL, generate_entry_module
from jmcode.runtime.target import Target


def emit_object(
    bitcode: bytes, kernel_symbol: str, constants: Sequence[int], target: Target
) -> bytes:
    """Return a position-independent ELF object, with `constants` as the leading arguments."""
    machine = _create_target_machine(target)
    module = llvm.parse_bitcode(bitcode)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.link_in(llvm.parse_assembly(_define_constants(constants, target)))
    for value in (*module.functions, *module.global_variables):
        if value.name == kernel_symbol:
            value.name = KERNEL_SYMBOL
        elif not value.is_declaration:
            value.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    # Linked last, so that no arithmetic can move across the change of floating-point mode.
    module.link_in(llvm.parse_assembly(generate_entry_module(target.architecture)))
    return machine.emit_object(module)


def _define_constants(constants: Sequence[int], target: Target) -> str:
    values = {PARAMETER.format(index): value for index, value in enumerate(constants)}
    values[CHECKS_BOUNDS] = target.checks_bounds
    values[FEATURE.format("avx2")] = (
        target.cpu in ("x86-64-v3", "x86-64-v4") or "+avx2" in target.features
    )
    values[FEATURE.format("neon")] = target.architecture == "aarch64"
    return "".join(f"@{name} = constant i64 {value:d}\n" for name, value in values.items())


def _create_target_machine(target: Target) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(
        f"{target.architecture}-unknown-linux-gnu"
    ).create_target_machine(
        cpu=target.cpu, features=target.features, opt=3, reloc="pic", codemodel="small"
    )
