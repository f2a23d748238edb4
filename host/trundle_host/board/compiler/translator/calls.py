"""Calls. A function is translated once for each set of kinds that it is called with."""

import ast
import inspect
import struct
from array import array
from functools import reduce
from types import FunctionType
from typing import Any

from trundle import compat
from trundle_host.board.compiler.translator import (
    arithmetic,
    arrays,
    interpreter,
    objects,
    sequences,
)
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    BYTES,
    INT,
    NONE,
    PYTHON,
    Array,
    Constant,
    Instance,
    Method,
    Refusal,
    Unreachable,
    Value,
    describe,
    ir_type,
    literal,
)


def call(frame: Frame, node: ast.Call) -> Value:
    def arguments() -> list[Value]:
        return [frame.evaluate(argument) for argument in node.args]

    match node.func:
        case ast.Attribute(ast.Call(ast.Name("super"), []), name):
            target = _inherited(frame, name)
        case ast.Attribute(owner_node, name):
            owner = frame.evaluate(owner_node)
            if owner.kind == PYTHON and not node.keywords:  # a bound method would be allocated
                return interpreter.invoke(frame, owner, name, arguments())
            if isinstance(owner.kind, Constant) and name in ("split", "encode") and not node.args:
                text = _text(owner)
                return objects.lift(
                    frame, tuple(text.split()) if name == "split" else text.encode()
                )
            target = attribute(frame, owner, name)
        case _:
            target = frame.evaluate(node.func)
    if isinstance(target.kind, Constant) and not node.keywords:
        result = _builtin(frame, target.kind.value, node.args)
        if result is not None:
            return result
    positional = arguments()
    named = {keyword.arg: frame.evaluate(keyword.value) for keyword in node.keywords}
    return apply(frame, target, positional, named)


def attribute(frame: Frame, owner: Value, name: str) -> Value:
    value = objects.load(frame, owner, name)
    cls = owner.kind.cls if isinstance(owner.kind, Instance) else None
    if isinstance(inspect.getattr_static(cls, name, None), property):
        return apply(frame, value, [], {})
    return value


def apply(frame: Frame, target: Value, positional: list[Value], named: dict[Any, Value]) -> Value:
    program = frame.program
    target = frame.require(target)
    if isinstance(target.kind, Method):
        instance = Value(target.kind.owner, target.ir)
        return _call_function(frame, target.kind.function, [instance, *positional], named)
    thing = target.kind.value if isinstance(target.kind, Constant) else None
    thing = program.source.substitutes.get(thing, thing)
    if (symbol := program.source.intrinsics.get(thing)) is not None:
        words = ", ".join(frame.as_int(value).typed for value in positional)
        return Value(INT, frame.compute(f"call i32 @{symbol}({words})"))
    if target.kind == PYTHON or program.is_interpreted(thing):
        if named:
            raise Refusal("interpreted code cannot be given keyword arguments")
        return interpreter.invoke(frame, target, None, positional)
    if program.is_compiled(thing) and isinstance(thing, FunctionType):
        return _call_function(frame, thing, positional, named)
    if program.is_compiled(thing) and isinstance(thing, type):
        instance = objects.new(frame, thing)
        if isinstance(constructor := inspect.getattr_static(thing, "__init__"), FunctionType):
            _call_function(frame, constructor, [instance, *positional], named)
        return instance
    raise Refusal(f"{describe(target.kind)} cannot be called like this in compiled code")


def _call_function(
    frame: Frame, function: FunctionType, positional: list[Value], named: dict[Any, Value]
) -> Value:
    signature = inspect.signature(function)
    if function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise Refusal(f"{function.__name__} takes any number of arguments")
    try:
        given = signature.bind(*positional, **named).arguments
    except TypeError as error:
        raise Refusal(f"{function.__name__}: {error}") from None
    values = [
        _as_declared(frame, given[name], parameter.annotation)
        if name in given
        else objects.lift(frame, parameter.default)
        for name, parameter in signature.parameters.items()
    ]
    symbol, kind = frame.program.function(function, tuple(value.kind for value in values))
    passed = [value.typed for value in values if not isinstance(value.kind, Constant)]
    result = frame.call(ir_type(kind) if kind else "ptr", symbol, *passed)
    if kind is None:
        frame.jump("failed")
        raise Unreachable
    if symbol in frame.program.needs_interpreter and isinstance(kind, Array | Instance | Method):
        frame.keep_alive(result)
    return Value(kind) if isinstance(kind, Constant) else Value(kind, result)


def _as_declared(frame: Frame, value: Value, annotation: object) -> Value:
    """Convert an argument to its annotated type, so that fewer copies of a function are needed."""
    if annotation in (int, bool):
        return frame.as_int(value)
    if annotation in (object, "Any", inspect.Parameter.empty) or "None" in str(annotation):
        return value
    return frame.require(value)


def _inherited(frame: Frame, name: str) -> Value:
    defining = objects.named(frame, "__class__").kind
    instance = frame.load(frame.function.__code__.co_varnames[0])
    assert isinstance(defining, Constant) and isinstance(instance.kind, Instance)
    order = list(instance.kind.cls.__mro__)
    for cls in order[[*map(Constant, order)].index(defining) + 1 :]:
        if isinstance(member := vars(cls).get(name), FunctionType):
            return Value(Method(member, instance.kind), instance.ir)
    raise Refusal(f"no base class has a method {name}")


def _builtin(frame: Frame, function: object, nodes: list[ast.expr]) -> Value | None:
    """None for a call that is not to a built-in function in a form that is compiled."""

    def value(index: int) -> Value:
        return frame.evaluate(nodes[index])

    count = len(nodes)
    if function in (min, max) and count:
        op = ast.Lt if function is min else ast.Gt
        numbers = sequences.listed(frame, nodes[0]) if count == 1 else map(value, range(count))
        numbers = [frame.as_int(number) for number in numbers]
        return reduce(lambda a, b: arithmetic.extreme(frame, op, a, b), numbers)
    if count == 1:
        if function is abs:
            number = frame.as_int(value(0))
            negated = arithmetic.binary(frame, ast.Sub, literal(0), number)
            return arithmetic.extreme(frame, ast.Gt, number, negated)
        if function is len:
            return arrays.length(frame, value(0))
        if function is int:
            return frame.as_int(value(0))
        if function is bool:
            negated_node = ast.copy_location(ast.UnaryOp(ast.Not(), nodes[0]), nodes[0])
            return frame.evaluate(ast.copy_location(ast.UnaryOp(ast.Not(), negated_node), nodes[0]))
        if function in (compat.const, compat.ptr8):  # all three of viper's casts are one function
            return value(0)
        if function in (bytes, bytearray):
            return sequences.make(frame, nodes[0], BYTES)
    if function is array and count in (1, 2):
        kind = arrays.typed_array(_text(value(0)))
        return sequences.make(frame, nodes[1] if count == 2 else ast.List([]), kind)
    if function is getattr and count == 2:
        return attribute(frame, value(0), _text(value(1)))
    if function is setattr and count == 3:
        objects.store(frame, value(0), _text(value(1)), value(2))
        return Value(NONE)
    if function is struct.pack and count:
        return arrays.pack(frame, value(0), None, literal(0), [*map(value, range(1, count))])
    if function is struct.pack_into and count > 2:
        arrays.pack(frame, value(0), value(1), value(2), [*map(value, range(3, count))])
        return Value(NONE)
    return None


def _text(value: Value) -> str:
    if not (isinstance(value.kind, Constant) and isinstance(value.kind.value, str)):
        raise Refusal("this needs a constant string")
    return value.kind.value
