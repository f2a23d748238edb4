"""The ways into compiled code, and the layouts by which the interpreter can read its objects."""

import inspect
from contextlib import suppress
from types import FunctionType

from trundle import abi
from trundle_host.board.compiler.translator import calls, interpreter
from trundle_host.board.compiler.translator.expressions import evaluate
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    NONE,
    PYTHON,
    Array,
    Constant,
    Instance,
    Int,
    Kind,
    Method,
    Refusal,
    Unreachable,
    Value,
)
from trundle_host.board.compiler.translator.program import Program


def translate_all(program: Program) -> str:
    """The IR of the root's constructor and methods, and of all that they reach."""
    root = program.source.root
    for name in ("__init__", *program.source.methods):
        program.entry(getattr(root, name), root)
    # Translating an entry may add more: the methods that it gives to the interpreter. The newest
    # goes first. So constructors come early, and what follows knows which attributes they assign.
    done: set[int] = set()
    index = 0
    while index >= 0:
        _translate_entry(program, index)
        done.add(index)
        index = max(set(range(len(program.entries))) - done, default=-1)
    cases, blocks = [], []
    for number in range(abi.FIRST_METHOD, abi.FIRST_METHOD + len(done)):
        cases.append(f"i32 {number}, label %b{number}")
        call = f"%r{number} = call ptr @entry{number}(ptr %given) noinline"
        blocks.append(f"b{number}:\n  {call}\n  ret ptr %r{number}")
    tags = ['!0 = !{!"root"}']
    for index, place in enumerate(program.aliases):
        node = 2 * index + 1
        tags += [f'!{node} = !{{!"{place}", !0}}', f"!{node + 1} = !{{!{node}, !{node}, i64 0}}"]
    return "\n".join(
        [
            *program.definitions,
            "define internal ptr @dispatch(i32 %number, ptr %given) #0 {",
            f"  switch i32 %number, label %unknown [{' '.join(cases)}]",
            *blocks,
            "unknown:\n  ret ptr null\n}",
            *tags,
        ]
    )


def arguments_of(method: FunctionType) -> int:
    return len(inspect.signature(method).parameters) - 1


def layouts(program: Program) -> "list[abi.Layout]":
    found = []
    for cls in program.classes:  # This list grows in the loop, as attributes name more classes.
        names = program.fields(cls)
        codes = tuple(_code(program, program.kinds[cls, name]) for name in names)
        found.append((cls.__module__, cls.__name__, " ".join(names), codes))
    return found


def _translate_entry(program: Program, index: int) -> None:
    method, cls = program.entries[index]
    frame = Frame(program, method, ("entry", method, cls), evaluate)
    try:
        with suppress(Unreachable):
            frame.leave(_enter(frame, method, cls))
    except Refusal as refusal:
        frame.refuse(refusal)
    frame.finish(f"entry{abi.FIRST_METHOD + index}", ["ptr %given"])
    if frame.needs_interpreter and method.__name__ in program.source.interrupts:
        why = "an interrupt reaches this, so it may not allocate or call the interpreter"
        program.refusals[f"{frame.needs_interpreter}: {why}"] = None


def _enter(frame: Frame, method: FunctionType, cls: type) -> Value:
    """It is given the instance's address, and then the arguments."""
    if arguments_of(method) > abi.MOST_ARGUMENTS:
        raise Refusal(f"the interpreter can pass {abi.MOST_ARGUMENTS} arguments at most")
    given = []
    for index in range(1 + arguments_of(method)):
        place = frame.compute(f"getelementptr ptr, ptr %given, i32 {index}")
        given.append(Value(PYTHON, frame.compute(f"load ptr, ptr {place}")))
    if method.__name__ == "__init__":
        return interpreter.address(frame, calls.apply(frame, Value(Constant(cls)), given[1:], {}))
    instance = frame.compute(f"call ptr @unbox_address({given[0].typed})")
    bound = Value(Method(method, Instance(cls)), instance)
    return interpreter.box(frame, calls.apply(frame, bound, given[1:], {}))


def _code(program: Program, kind: Kind) -> int:
    match kind:
        case Int():
            return abi.INT
        case Array(str(typecode)):
            return ord(typecode)
        case Instance(cls):
            return abi.FIRST_CLASS + program.number(cls)
    return {PYTHON: abi.OBJECT, NONE: abi.NOTHING}.get(kind, abi.HIDDEN)
