"""Expressions and conditions, evaluated from left to right as Python does."""

import ast
from collections.abc import Callable
from contextlib import suppress

from trundle_host.board.compiler.translator import (
    arithmetic,
    arrays,
    calls,
    interpreter,
    objects,
    sequences,
)
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    NONE,
    PYTHON,
    Array,
    Constant,
    Instance,
    Int,
    Refusal,
    Unreachable,
    Value,
    describe,
    join,
    literal,
)


def evaluate(frame: Frame, node: ast.expr) -> Value:
    with frame.at(node):
        return _evaluate(frame, node)


def _evaluate(frame: Frame, node: ast.expr) -> Value:
    match node:
        case ast.Constant(thing):
            return objects.lift(frame, thing)
        case ast.Name(name):
            return objects.named(frame, name)
        case ast.Attribute(owner, name):
            return calls.attribute(frame, evaluate(frame, owner), name)
        case ast.Subscript(sequence, index):
            return arrays.load(frame, evaluate(frame, sequence), evaluate(frame, index))
        case ast.Call():
            return calls.call(frame, node)
        case ast.List([]):
            return interpreter.ask_bridge(frame, "new_list")  # only a list of Python's can grow
        case ast.List() | ast.Tuple() | ast.ListComp():
            return sequences.make(frame, node)
        case ast.BinOp() if sequences.is_repeat(node):
            return sequences.make(frame, node)
        case ast.BinOp(left, op, right):
            return operate(frame, op, evaluate(frame, left), evaluate(frame, right))
        case ast.UnaryOp(ast.USub(), operand):
            return arithmetic.binary(frame, ast.Sub, literal(0), evaluate(frame, operand))
        case ast.UnaryOp(ast.UAdd(), operand):
            return frame.as_int(evaluate(frame, operand))
        case ast.UnaryOp(ast.Invert(), operand):
            return arithmetic.binary(frame, ast.BitXor, evaluate(frame, operand), literal(-1))
        case ast.UnaryOp(ast.Not()) | ast.Compare():
            truths = (lambda: literal(1)), (lambda: literal(0))
            return _choose(frame, node, lambda yes, no: branch_on(frame, node, yes, no), *truths)
        case ast.IfExp(test, body, orelse):
            arms = (lambda: evaluate(frame, body)), (lambda: evaluate(frame, orelse))
            return _choose(frame, node, lambda yes, no: branch_on(frame, test, yes, no), *arms)
        case ast.BoolOp():
            return _first_that_decides(frame, node)
    raise Refusal(f"{_NAMES.get(type(node), type(node).__name__)} is not compiled")


_NAMES: dict[type[ast.expr], str] = {
    ast.Slice: "a slice",
    ast.JoinedStr: "an f-string",
    ast.Dict: "a dict",
    ast.Set: "a set",
    ast.Lambda: "a lambda",
    ast.GeneratorExp: "a generator",
    ast.Yield: "a generator",
    ast.Starred: "a starred argument",
}


def operate(frame: Frame, op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(op, ast.Add) and isinstance(left.kind, Array):
        return arrays.concatenate(frame, left, right)
    return arithmetic.binary(frame, type(op), left, right)


def branch_on(frame: Frame, node: ast.expr, yes: str, no: str) -> None:
    """A branch that is known never to be taken leaves its label unreached, and so untranslated."""
    with suppress(Unreachable), frame.at(node):
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                branch_on(frame, operand, no, yes)
            case ast.BoolOp(op, [*leading, last]):
                for operand in leading:
                    on = frame.label()
                    branch_on(frame, operand, *((on, no) if isinstance(op, ast.And) else (yes, on)))
                    if not frame.start(on):
                        return
                branch_on(frame, last, yes, no)
            case ast.Compare(first, ops, operands):
                left = evaluate(frame, first)
                for order, operand in zip(ops, operands, strict=True):
                    on = frame.label()
                    left = _compare(frame, type(order), left, operand, on, no)
                    if not frame.start(on):
                        return
                frame.jump(yes)
            case _:
                _branch_on_value(frame, evaluate(frame, node), yes, no)


def _branch_on_value(frame: Frame, value: Value, yes: str, no: str) -> None:
    is_set = frame.label()
    frame.branch(frame.is_set(value), is_set, no)
    if not frame.start(is_set):
        return
    if isinstance(value.kind, Constant):
        value = literal(bool(value.kind.value))
    elif value.kind == PYTHON:
        value = Value(Int(), frame.call("i32", "truth", value.typed))
    elif isinstance(value.kind, Array):
        value = arrays.length(frame, value)
    elif isinstance(value.kind, Instance):
        if any(hasattr(value.kind.cls, name) for name in ("__len__", "__bool__")):
            raise Refusal(f"{describe(value.kind)} has a truth of its own; test it with `is None`")
        value = literal(1)
    elif not isinstance(value.kind, Int):
        value = literal(1)
    frame.branch(arithmetic.compare(frame, ast.NotEq, value, literal(0)), yes, no)


def _compare(
    frame: Frame, op: type[ast.AST], left: Value, operand: ast.expr, yes: str, no: str
) -> Value:
    """Returns the right side, which is the left side of the next link in a chain."""
    if op in (ast.NotIn, ast.IsNot, ast.NotEq):
        yes, no = no, yes
    if op in (ast.In, ast.NotIn):
        for item in sequences.listed(frame, operand):
            on = frame.label()
            frame.branch(_same(frame, ast.Eq, left, item), yes, on)
            if not frame.start(on):
                break
        frame.jump(no)
        return Value(NONE)
    right = evaluate(frame, operand)
    if op in (ast.Is, ast.IsNot, ast.Eq, ast.NotEq):
        condition = _same(frame, ast.Is if op in (ast.Is, ast.IsNot) else ast.Eq, left, right)
    else:
        condition = arithmetic.compare(frame, op, frame.as_int(left), frame.as_int(right))
    frame.branch(condition, yes, no)
    return right


def _same(frame: Frame, op: type[ast.AST], left: Value, right: Value) -> str:
    if isinstance(left.kind, Constant) and isinstance(right.kind, Constant):
        return "true" if left.kind == right.kind else "false"
    if NONE in (left.kind, right.kind):
        is_set = frame.is_set(right if left.kind == NONE else left)
        flipped = {"true": "false", "false": "true"}.get(is_set)
        return flipped or frame.compute(f"xor i1 {is_set}, true")
    if op == ast.Eq and left.kind == PYTHON and isinstance(right.kind, Constant):
        answer = frame.as_int(interpreter.ask_bridge(frame, "equal", left, right))
        return arithmetic.compare(frame, ast.NotEq, answer, literal(0))
    kind = join(left.kind, right.kind)
    if op == ast.Is and not isinstance(kind, Int):
        return frame.compute(f"icmp eq {left.typed}, {right.ir}")
    if op == ast.Is or not (isinstance(kind, Int) or kind == PYTHON):
        raise Refusal("compare ints with ==, and anything else with `is`")
    left, right = (frame.as_int(one) if one.kind == PYTHON else one for one in (left, right))
    return arithmetic.compare(frame, ast.Eq, left, right)


def _choose(
    frame: Frame,
    node: ast.expr,
    decide: Callable[[str, str], None],
    *arms: Callable[[], Value],
) -> Value:
    slot = f"{type(node).__name__} {[getattr(node, name) for name in node._attributes]}"
    yes, no, end = frame.label(), frame.label(), frame.label()
    decide(yes, no)
    for label, arm in zip((yes, no), arms, strict=True):
        if frame.start(label):
            with suppress(Unreachable):
                frame.store(slot, arm())
                frame.jump(end)
    if not frame.start(end):
        raise Unreachable
    return frame.load(slot)


def _first_that_decides(frame: Frame, node: ast.BoolOp, index: int = 0) -> Value:
    """`and` and `or`, which give one of their operands."""
    first = evaluate(frame, node.values[index])
    if index == len(node.values) - 1:
        return first
    arms = [lambda: first, lambda: _first_that_decides(frame, node, index + 1)]
    if isinstance(node.op, ast.And):
        arms.reverse()
    return _choose(frame, node, lambda yes, no: _branch_on_value(frame, first, yes, no), *arms)
