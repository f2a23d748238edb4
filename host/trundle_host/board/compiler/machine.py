"""From the translator's IR to an object file, by LLVM."""

from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import llvmlite.binding as llvm

RUNTIME = Path(__file__).with_name("runtime")


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    runtime: tuple[str, ...]  # its files in RUNTIME, beside common.ll
    word_bits: int
    attributes: str = ""
    effort: int = 2  # as in -O2


def _board(triple: str, cpu: str, divide: str) -> Target:
    # A board keeps its code in RAM, so small code comes first. Without movt, an address is one
    # word that MicroPython's loader can relocate.
    runtime = "micropython", "interrupt", divide
    return Target(triple, cpu, "+no-movt,+strict-align", runtime, 32, "minsize optsize")


# By MicroPython's name for the architecture.
BOARDS = {
    "armv6m": _board("thumbv6m-unknown-none-eabi", "cortex-m0plus", "divide_rp2040"),
    "armv7emsp": _board("thumbv7em-unknown-none-eabi", "cortex-m3", "divide"),
}
# On the host, a short compile time matters more than a fast tick.
HOST = Target(llvm.get_process_triple(), "", "", ("host", "divide"), 64, "optsize", effort=1)


# Together these make a board's code about 2% smaller. LLVM has them only for a whole process.
for _option in (
    *("-disable-block-placement", "-disable-machine-cse", "-split-spill-mode=size"),
    *("-enable-pre=false", "-enable-load-pre=false", "-two-entry-phi-node-folding-threshold=0"),
    *("-inline-call-penalty=0", "-greedy-reverse-local-assignment"),
):
    llvm.set_option("trundle", _option)


def target_machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    options = {"jit": True} if target == HOST else {"reloc": "static", "codemodel": "small"}
    found = llvm.Target.from_triple(target.triple)
    return found.create_target_machine(target.cpu, target.features, opt=target.effort, **options)


def object_file(ir: str, target: Target, **constants: int) -> bytes:
    """`constants` fill in the target's runtime."""
    machine = target_machine(target)
    runtime = "".join(
        (RUNTIME / f"{name}.ll").read_text("utf-8") for name in ("common", *target.runtime)
    )
    words = {"word": f"i{target.word_bits}", "spare_bits": target.word_bits - 32}
    module = llvm.parse_assembly(
        f'target triple = "{machine.triple}"\n'
        f'target datalayout = "{machine.target_data}"\n'
        f"{Template(runtime).substitute(words | constants)}\n{ir}\n"
        f'attributes #0 = {{ nounwind "no-builtins" {target.attributes} }}\n'
        'attributes #1 = { nounwind "no-builtins" noinline }'
    )
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=target.effort)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    manager = passes.getModulePassManager()
    manager.add_merge_functions_pass()  # a base class's methods are translated for each subclass
    manager.run(module, passes)
    code: bytes = machine.emit_object(module)
    return code
