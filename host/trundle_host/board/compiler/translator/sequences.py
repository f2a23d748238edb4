"""What can be iterated over, and the sequences that are made from it."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce

from trundle_host.board.compiler.translator import arithmetic, arrays, objects
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    BYTES,
    INT,
    Array,
    Constant,
    Refusal,
    Value,
    join,
    literal,
)


@dataclass(frozen=True)
class Items:
    """So many items, each computed from its index while the program runs."""

    count: Value
    item: Callable[[Value], Value]


def items(frame: Frame, node: ast.expr) -> Items | list[Value]:
    """What `node` iterates over. It is a list where each item needs its own translation."""
    match node:
        case ast.Call(ast.Name("range"), bounds, []) if 1 <= len(bounds) <= 3:
            return _range(frame, [frame.as_int(frame.evaluate(b)) for b in bounds])
        case ast.List(elements) | ast.Tuple(elements):
            return [frame.evaluate(element) for element in elements]
        case ast.BinOp() if is_repeat(node):
            item, count = _repeat(frame, node)
            return Items(count, lambda index: item)
        case ast.ListComp(element, [ast.comprehension(ast.Name(name), source, [])]):

            def compute(item: Value) -> Value:
                with binding(frame, {name: item}):
                    return frame.evaluate(element)

            inner = items(frame, source)
            if isinstance(inner, list):
                return [compute(item) for item in inner]
            return Items(inner.count, lambda index: compute(inner.item(index)))
        case ast.ListComp():
            raise Refusal("a comprehension must have one variable, one `for` and no `if`")
    return items_of(frame, frame.evaluate(node))


def items_of(frame: Frame, sequence: Value) -> Items | list[Value]:
    if isinstance(sequence.kind, Constant) and isinstance(sequence.kind.value, tuple):
        return [objects.lift(frame, thing) for thing in sequence.kind.value]
    count = arrays.length(frame, sequence)
    return Items(count, lambda index: arrays.load(frame, sequence, index, checked=False))


def listed(frame: Frame, node: ast.expr) -> list[Value]:
    """The items of a display, or of a table that is known while translating."""
    if isinstance(node, ast.List | ast.Tuple):
        return [frame.evaluate(element) for element in node.elts]
    table = frame.evaluate(node)
    if not isinstance(table.kind, Array) or table.known is None:
        raise Refusal("this needs a tuple that is written out, or a constant one")
    return [literal(number) for number in table.known]


def make(frame: Frame, node: ast.expr, kind: Array | None = None) -> Value:
    """A new sequence with the items of `node`. Without a `kind`, it is a list or a tuple."""
    if kind is None or isinstance(node, ast.List | ast.Tuple | ast.ListComp) or _is_counted(node):
        return _collect(frame, node, items(frame, node), kind)
    source = frame.evaluate(node)
    if source.kind == INT and kind == BYTES:
        return arrays.new(frame, kind, source)
    if source.kind == BYTES != kind:
        raise Refusal("an array cannot be made from bytes; use [0] * n")
    return _collect(frame, node, items_of(frame, source), kind)


def is_repeat(node: ast.expr) -> bool:
    """Whether it is `[item] * n`."""
    match node:
        case ast.BinOp(left, ast.Mult()):
            return (isinstance(left, ast.List) and len(left.elts) == 1) or is_repeat(left)
    return False


@contextmanager
def binding(frame: Frame, values: dict[str, Value]) -> Iterator[None]:
    outer, frame.bound = frame.bound, frame.bound | values
    try:
        yield
    finally:
        frame.bound = outer


def _is_counted(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("range")):
            return True
    return is_repeat(node)


def _collect(
    frame: Frame, node: ast.expr, source: Items | list[Value], kind: Array | None
) -> Value:
    if isinstance(source, list):
        kind = kind or arrays.holding(reduce(join, [item.kind for item in source] or [INT]))
        made = arrays.new(frame, kind, literal(len(source)))
        for number, item in enumerate(source):
            arrays.store(frame, made, literal(number), item, checked=False)
        return made
    # The sequence is allocated before an item is translated, so the last pass's kind is used.
    place = frame.key, f"items {node.lineno}:{node.col_offset}"
    made = arrays.new(
        frame, kind or arrays.holding(frame.program.kinds.get(place, INT)), source.count
    )
    with arrays.counting(frame, source.count) as index:
        item = source.item(index)
        if kind is None:
            holder = arrays.holding(frame.program.widen(place, item.kind))
            made = Value(replace(holder, least=source.count.known or 0), made.ir)
        if item.known != 0:
            arrays.store(frame, made, index, item, checked=False)
    return made


def _repeat(frame: Frame, node: ast.expr) -> tuple[Value, Value]:
    if isinstance(node, ast.List):
        return frame.evaluate(node.elts[0]), literal(1)
    assert isinstance(node, ast.BinOp)
    item, count = _repeat(frame, node.left)
    times = frame.as_int(frame.evaluate(node.right))
    times = arithmetic.extreme(frame, ast.Gt, times, literal(0))
    return item, arithmetic.binary(frame, ast.Mult, count, times)


def _range(frame: Frame, bounds: list[Value]) -> Items:
    def operate(op: type[ast.AST], left: Value, right: Value) -> Value:
        return arithmetic.binary(frame, op, left, right)

    start, stop, step = ([literal(0)] * (len(bounds) == 1) + bounds + [literal(1)])[:3]
    if not step.known:
        raise Refusal("a range's step must be a constant, and not 0")
    span = operate(ast.Sub, *((stop, start) if step.known > 0 else (start, stop)))
    size = abs(step.known)
    count = operate(ast.FloorDiv, operate(ast.Add, span, literal(size - 1)), literal(size))
    count = arithmetic.extreme(frame, ast.Gt, count, literal(0))
    return Items(count, lambda index: operate(ast.Add, start, operate(ast.Mult, index, step)))
