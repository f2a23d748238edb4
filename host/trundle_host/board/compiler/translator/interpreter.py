"""Calls from compiled code back into the interpreter, which does all the I/O."""

from collections.abc import Sequence
from typing import Any

from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    PYTHON,
    Array,
    Constant,
    Instance,
    Int,
    Method,
    Refusal,
    Value,
    describe,
    literal,
)

_SPARE = 2  # slots before the arguments, where MicroPython puts a method and its `self`


def box(frame: Frame, value: Value) -> Value:
    """The value as the interpreter holds it. An array is shared, not copied."""
    program = frame.program
    match value.kind:
        case Int():
            return Value(PYTHON, frame.compute(f"call ptr @box_int({value.typed})"))
        case Array(str(typecode)):
            arguments = f"{value.typed}, i32 {ord(typecode)}"
            return Value(PYTHON, frame.compute(f"call ptr @box_array({arguments})"))
        case Instance(cls):
            return ask_bridge(frame, "view", address(frame, value), literal(program.number(cls)))
        case Method(function, owner):
            entry = literal(program.entry(function, owner.cls))
            return ask_bridge(frame, "method", address(frame, value), entry)
        case Constant(str(text)):
            return Value(PYTHON, frame.compute(f"call ptr @name(i32 {program.name(text)})"))
        case Constant(None):
            return Value(PYTHON)
        case Constant(type() as error) if issubclass(error, BaseException):
            return _imported(frame, error)
        case Constant(thing) if program.is_interpreted(thing):
            return _imported(frame, thing)
    if value.kind != PYTHON:
        raise Refusal(f"{describe(value.kind)} cannot be given to interpreted code")
    return value


def address(frame: Frame, value: Value) -> Value:
    return Value(PYTHON, frame.compute(f"call ptr @box_address({value.typed})"))


def attribute(frame: Frame, owner: Value, name: str) -> Value:
    number = frame.program.name(name)
    return Value(PYTHON, frame.call("ptr", "attribute", owner.typed, f"i32 {number}"))


def invoke(frame: Frame, target: Value, method: str | None, arguments: Sequence[Value]) -> Value:
    """Call a method of `target`, or with None the target itself."""
    boxed = [box(frame, argument) for argument in arguments]
    frame.most_arguments = max(frame.most_arguments, _SPARE + len(boxed))
    for index, argument in enumerate(boxed, _SPARE):
        slot = frame.compute(f"getelementptr ptr, ptr %arguments, i32 {index}")
        frame.emit(f"store {argument.typed}, ptr {slot}")
    name = -1 if method is None else frame.program.name(method)
    words = target.typed, f"i32 {name}", f"i32 {len(boxed)}", "ptr %arguments"
    return Value(PYTHON, frame.call("ptr", "invoke", *words))


def ask_bridge(frame: Frame, method: str, *arguments: Value) -> Value:
    """Call a method of `trundle.bridge.Bridge`."""
    return invoke(frame, Value(PYTHON, frame.compute("load ptr, ptr @bridge")), method, arguments)


def _imported(frame: Frame, thing: Any) -> Value:
    """Its module is imported when it is first needed, because a board keeps bytecode in RAM."""
    program = frame.program
    module, name = program.name(thing.__module__), program.name(thing.__qualname__)
    cache = program.data(thing, "ptr null")
    arguments = f"ptr {cache}", f"i32 {module}", f"i32 {name}"
    return Value(PYTHON, frame.call("ptr", "imported", *arguments))
