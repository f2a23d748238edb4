"""Names and attributes. An instance is a row of words, one for each attribute that is assigned."""

import builtins
import inspect
from array import array
from collections.abc import Hashable
from types import FunctionType

from trundle import abi
from trundle_host.board.compiler.translator import arrays, interpreter
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    PYTHON,
    Array,
    Constant,
    Instance,
    Method,
    Missing,
    Refusal,
    Value,
    describe,
    ir_type,
    literal,
)


def lift(frame: Frame, thing: object) -> Value:
    """Something that exists while translating, as a value."""
    if isinstance(thing, int):
        return literal(thing)
    if isinstance(thing, bytes | array):
        return arrays.table(frame, thing)
    if isinstance(thing, tuple) and all(isinstance(item, int) for item in thing):
        return arrays.table(frame, thing)
    if isinstance(thing, float):
        raise Refusal("floats are not compiled; use fixed point")
    if not isinstance(thing, Hashable):
        raise Refusal(f"a module's {type(thing).__name__} can change, so it is not compiled")
    return Value(Constant(thing))


def named(frame: Frame, name: str) -> Value:
    if name in frame.bound:
        return frame.bound[name]
    if frame.has_local(name):
        return frame.load(name)
    function = frame.function
    if name in function.__code__.co_freevars and function.__closure__:
        cell = function.__closure__[function.__code__.co_freevars.index(name)]
        return lift(frame, cell.cell_contents)
    for scope in function.__globals__, vars(builtins):
        if name in scope:
            return lift(frame, scope[name])
    raise Refusal(f"{name} is not defined")


def new(frame: Frame, cls: type) -> Value:
    words = len(frame.program.fields(cls)) or 1
    size = f"i32 ptrtoint (ptr getelementptr (ptr, ptr null, i32 {words}) to i32)"
    made = frame.call("ptr", "allocate", size)
    frame.keep_alive(made)
    return Value(Instance(cls), made)


def load(frame: Frame, owner: Value, name: str) -> Value:
    """For a property this gives its getter, as a method, for the caller to call."""
    owner = frame.require(owner)
    if owner.kind == PYTHON:
        return interpreter.attribute(frame, owner, name)
    if isinstance(owner.kind, Constant) and hasattr(owner.kind.value, name):
        return lift(frame, getattr(owner.kind.value, name))
    if not isinstance(owner.kind, Instance):
        raise Refusal(f"{describe(owner.kind)} has no {name} in compiled code")
    cls, program = owner.kind.cls, frame.program
    if hasattr(cls, name):
        member = inspect.getattr_static(cls, name)
        member = member.fget if isinstance(member, property) else member
        if isinstance(member, FunctionType):
            return Value(Method(member, owner.kind), owner.ir)
        return lift(frame, getattr(cls, name))
    kind = program.kinds.get((cls, name))
    if kind is None:
        raise Missing(f"compiled code never assigns {cls.__name__}.{name}")
    if isinstance(kind, Constant):
        return Value(kind)
    word = frame.compute(f"load {ir_type(kind)}, {_place(frame, owner, cls, name)}")
    may_be_unset = (cls, name) not in program.initialised and not getattr(kind, "optional", False)
    if may_be_unset and isinstance(kind, Instance | Array | Method):
        frame.check(frame.compute(f"icmp ne ptr {word}, null"), abi.IS_NONE)
    return Value(kind, word)


def store(frame: Frame, owner: Value, name: str, value: Value) -> None:
    owner = frame.require(owner)
    if owner.kind == PYTHON:
        interpreter.ask_bridge(frame, "set_attribute", owner, Value(Constant(name)), value)
        return
    if not isinstance(owner.kind, Instance):
        raise Refusal(f"{describe(owner.kind)} cannot be changed")
    cls = owner.kind.cls
    if hasattr(cls, name):
        raise Refusal(f"{name} belongs to the class {cls.__name__}, so it cannot be assigned")
    value = frame.convert(value, frame.program.widen((cls, name), value.kind))
    place = _place(frame, owner, cls, name)
    is_zero_already = frame.is_fresh and (cls, name) not in frame.program.assigned
    frame.program.assigned.add((cls, name))
    if not (is_zero_already and value.ir in ("0", "null")):
        frame.emit(f"store {value.typed}, {place}")


def _place(frame: Frame, owner: Value, cls: type, name: str) -> str:
    index = frame.program.slot(cls, name)
    place = frame.compute(f"getelementptr ptr, {owner.typed}, i32 {index}")
    return f"ptr {place}{frame.program.alias(f'.{name}')}"
