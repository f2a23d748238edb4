"""Python's integer operators on 32-bit words: division and shifts round down."""

import ast
import operator
from collections.abc import Callable

from trundle import abi
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import INT, Refusal, Value, literal

_Operators = dict[type[ast.AST], tuple[str, Callable[[int, int], int]]]

_OPERATORS: _Operators = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("modulo", operator.mod),
    ast.LShift: ("shl", operator.lshift),
    ast.RShift: ("ashr", operator.rshift),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
    ast.Pow: ("power", operator.pow),
}
_ORDERS: _Operators = {
    ast.Eq: ("eq", operator.eq),
    ast.NotEq: ("ne", operator.ne),
    ast.Lt: ("slt", operator.lt),
    ast.LtE: ("sle", operator.le),
    ast.Gt: ("sgt", operator.gt),
    ast.GtE: ("sge", operator.ge),
}


def binary(frame: Frame, op: type[ast.AST], left: Value, right: Value) -> Value:
    if op not in _OPERATORS:
        raise Refusal("this operator does not give an int; divide with //")
    name, function = _OPERATORS[op]
    left, right = frame.as_int(left), frame.as_int(right)
    known = right.known
    if op in (ast.FloorDiv, ast.Mod) and not known:
        frame.check(compare(frame, ast.NotEq, right, literal(0)), abi.ZERO_DIVISOR)
    elif op in (ast.LShift, ast.RShift) and not (known is not None and 0 <= known < 32):
        frame.check(compare(frame, ast.GtE, right, literal(0)), abi.BAD_VALUE)
        right = extreme(frame, ast.Lt, right, literal(31))  # LLVM does not define longer shifts.
    if left.known is not None and right.known is not None and (op != ast.Pow or known >= 0):
        return literal(function(left.known, right.known))
    if op == ast.Pow:
        raise Refusal("a power must be of constants")
    if op in (ast.FloorDiv, ast.Mod):
        if not (known and known > 0 and known.bit_count() == 1):
            return Value(INT, frame.compute(f"call i32 @{name}({left.typed}, {right.typed})"))
        name, operand = ("and", known - 1) if op == ast.Mod else ("ashr", known.bit_length() - 1)
        right = literal(operand)
    if frame.program.source.trap_overflow and name in ("add", "sub", "mul", "shl"):
        wide = [frame.compute(f"sext {value.typed} to i64") for value in (left, right)]
        exact = frame.compute(f"{name} i64 {wide[0]}, {wide[1]}")
        return Value(INT, frame.call("i32", "narrow", f"i64 {exact}", frame.site(abi.OVERFLOW)))
    return Value(INT, frame.compute(f"{name} {left.typed}, {right.ir}"))


def compare(frame: Frame, op: type[ast.AST], left: Value, right: Value) -> str:
    """Gives a condition. Both values are ints."""
    name, function = _ORDERS[op]
    if left.known is not None and right.known is not None:
        return "true" if function(left.known, right.known) else "false"
    return frame.compute(f"icmp {name} {left.typed}, {right.ir}")


def extreme(frame: Frame, op: type[ast.AST], left: Value, right: Value) -> Value:
    """The smaller of two ints for `ast.Lt`, and the larger for `ast.Gt`."""
    condition = compare(frame, op, left, right)
    if condition in ("true", "false"):
        return left if condition == "true" else right
    return Value(INT, frame.compute(f"select i1 {condition}, {left.typed}, {right.typed}"))
