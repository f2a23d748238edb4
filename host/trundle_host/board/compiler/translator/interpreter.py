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
_SMALL = 1 << 30


def box(frame: Frame, value: Value) -> Value:
    """The value as the interpreter holds it. An array is shared, not copied."""
    program = frame.program
    match value.kind:
        case Int() if value.known is not None and abs(value.known) < _SMALL:
            return Value(PYTHON, f"inttoptr (i64 {2 * value.known + 1} to ptr)")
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
        case Constant(thing) if program.is_interpreted(thing) or _is_exception(thing):
            return Value(PYTHON, frame.call("ptr", "imported", _import_record(frame, thing)))
    if value.kind != PYTHON:
        raise Refusal(f"{describe(value.kind)} cannot be given to interpreted code")
    return value


def address(frame: Frame, value: Value) -> Value:
    return Value(PYTHON, frame.compute(f"call ptr @box_address({value.typed})"))


def attribute(frame: Frame, owner: Value, name: str) -> Value:
    number = frame.program.name(name)
    return Value(PYTHON, frame.call("ptr", "attribute", owner.typed, f"i32 {number}"))


def invoke(frame: Frame, target: Value, method: str | None, arguments: Sequence[Value]) -> Value:
    """Call a method of `target`, or with None the target itself, which may be a constant."""
    boxed = [box(frame, argument) for argument in arguments]
    frame.most_arguments = max(frame.most_arguments, _SPARE + len(boxed))
    for index, argument in enumerate(boxed, _SPARE):
        slot = frame.compute(f"getelementptr ptr, ptr %arguments, i32 {index}")
        frame.emit(f"store {argument.typed}, ptr {slot}")
    given = f"i32 {len(boxed)}", "ptr %arguments"
    if isinstance(target.kind, Constant):
        record = _import_record(frame, target.kind.value)
        return Value(PYTHON, frame.call("ptr", "call_imported", record, *given))
    name = -1 if method is None else frame.program.name(method)
    return Value(PYTHON, frame.call("ptr", "invoke", target.typed, f"i32 {name}", *given))


def ask_bridge(frame: Frame, method: str, *arguments: Value) -> Value:
    """Call a method of `trundle.bridge.Bridge`."""
    return invoke(frame, Value(PYTHON, frame.compute("load ptr, ptr @bridge")), method, arguments)


def _is_exception(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, BaseException)


def _import_record(frame: Frame, thing: Any) -> str:
    """Its module is imported when it is first needed, because a board keeps bytecode in RAM."""
    program = frame.program
    module, name = program.name(thing.__module__), program.name(thing.__qualname__)
    record = program.data(thing, f"{{ptr, i16, i16}} {{ptr null, i16 {module}, i16 {name}}}")
    return f"ptr {record}"
