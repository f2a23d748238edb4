"""Statements. One that is refused is noted, and the rest are still translated."""

import ast
from collections.abc import Sequence
from contextlib import suppress

from trundle import abi
from trundle_host.board.compiler.translator import arrays, objects, sequences
from trundle_host.board.compiler.translator.arithmetic import compare
from trundle_host.board.compiler.translator.calls import attribute
from trundle_host.board.compiler.translator.expressions import (
    branch_on,
    evaluate,
    operate,
)
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    NONE,
    Array,
    Instance,
    Refusal,
    Unreachable,
    Value,
    literal,
)


def run(frame: Frame, body: Sequence[ast.stmt], initialising: bool = False) -> None:
    """`initialising` is for a constructor's own statements, which run whenever it does."""
    for statement in body:
        if not frame.open:
            return
        frame.line = statement.lineno
        frame.is_fresh = initialising and _assigns_only_its_own(frame, statement)
        try:
            _run(frame, statement)
        except Unreachable:
            frame.open = False
        except Refusal as refusal:
            frame.refuse(refusal)
        else:
            initialising &= not any(isinstance(node, ast.Return) for node in ast.walk(statement))
            if initialising:
                _note_initialised(frame, statement)


def _run(frame: Frame, statement: ast.stmt) -> None:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            pass
        case ast.Expr(node):
            evaluate(frame, node)
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(nodes)) if len(targets) == len(nodes):
            values = [evaluate(frame, node) for node in nodes]
            for target, value in zip(targets, values, strict=True):
                _assign(frame, target, value)
        case ast.Assign(targets, node):
            value = evaluate(frame, node)
            for target in targets:
                _assign(frame, target, value)
        case ast.AnnAssign(target, _, ast.expr() as node):
            _assign(frame, target, evaluate(frame, node))
        case ast.AugAssign():
            _update(frame, statement)
        case ast.If(test, body, orelse):
            yes, no, end = frame.label(), frame.label(), frame.label()
            branch_on(frame, test, yes, no)
            for label, block in (yes, body), (no, orelse):
                frame.start(label)
                run(frame, block)
                frame.jump(end)
            frame.start(end)
        case ast.While(test, body, []):
            top, inside, end = frame.label(), frame.label(), frame.label()
            frame.jump(top)
            frame.start(top)
            branch_on(frame, test, inside, end)
            frame.start(inside)
            with frame.loop(top, end):
                run(frame, body)
            frame.jump(top)
            frame.start(end)
        case ast.For(orelse=[]):
            _loop_over(frame, statement)
        case ast.Continue() | ast.Break():
            frame.jump(frame.loops[-1][isinstance(statement, ast.Break)])
        case ast.Return(node):
            frame.leave(evaluate(frame, node) if node else Value(NONE))
        case ast.Assert(test):
            good, bad = frame.label(), frame.label()
            branch_on(frame, test, good, bad)
            if frame.start(bad):
                with suppress(Unreachable):
                    frame.fail(abi.ASSERTION)
            frame.start(good)
        case ast.Raise(ast.Call(ast.Name("ValueError"))):
            frame.fail(abi.BAD_VALUE)
        case ast.Raise():
            frame.fail(abi.RAISED)
        case ast.ImportFrom(str(module), names, 0):
            for alias in names:
                thing = getattr(__import__(module, fromlist=[alias.name]), alias.name)
                frame.store(alias.asname or alias.name, objects.lift(frame, thing))
        case ast.While() | ast.For():
            raise Refusal("a loop's `else` is not compiled")
        case _:
            raise Refusal(f"`{ast.unparse(statement).split()[0].rstrip(':')}` is not compiled")


def _assign(frame: Frame, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            frame.store(name, value)
        case ast.Attribute(owner, name):
            objects.store(frame, evaluate(frame, owner), name, value)
        case ast.Subscript(sequence, index):
            arrays.store(frame, evaluate(frame, sequence), evaluate(frame, index), value)
        case ast.Tuple(targets):
            count = literal(len(targets))
            frame.check(compare(frame, ast.Eq, arrays.length(frame, value), count), abi.BAD_VALUE)
            values = [arrays.load(frame, value, literal(i), False) for i in range(len(targets))]
            for inner, item in zip(targets, values, strict=True):
                _assign(frame, inner, item)
        case _:
            raise Refusal("this kind of assignment is not compiled")


def _update(frame: Frame, statement: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        if isinstance(old.kind, Array):
            raise Refusal("a sequence cannot grow")
        return operate(frame, statement.op, old, evaluate(frame, statement.value))

    match statement.target:
        case ast.Name(name):
            frame.store(name, updated(objects.named(frame, name)))
        case ast.Attribute(owner_node, name):
            owner = evaluate(frame, owner_node)
            objects.store(frame, owner, name, updated(attribute(frame, owner, name)))
        case ast.Subscript(sequence_node, index_node):
            sequence, index = evaluate(frame, sequence_node), evaluate(frame, index_node)
            arrays.store(frame, sequence, index, updated(arrays.load(frame, sequence, index)))


def _loop_over(frame: Frame, loop: ast.For) -> None:
    match loop.target, loop.iter:
        case ast.Tuple([ast.Name(counter), ast.Name(name)]), ast.Call(
            ast.Name("enumerate"), [node]
        ):
            pass
        case ast.Name(name), node:
            counter = ""
        case _:
            raise Refusal("a `for` must have one variable, or two with `enumerate`")
    source = sequences.items(frame, node)
    if isinstance(source, list):  # the items may differ in kind, so the body is repeated for each
        end = frame.label()
        for number, item in enumerate(source):
            on = frame.label()
            variables = {counter: literal(number), name: item}
            with sequences.binding(frame, variables), frame.loop(on, end, unrolled=True):
                run(frame, loop.body)
            frame.jump(on)
            if not frame.start(on):
                break
        frame.jump(end)
        frame.start(end)
        return
    with arrays.counting(frame, source.count) as index:
        if counter:
            frame.store(counter, index)
        frame.store(name, source.item(index))
        run(frame, loop.body)


def _assigns_only_its_own(frame: Frame, statement: ast.stmt) -> bool:
    own = frame.function.__code__.co_varnames[0]
    targets = _targets(statement)
    return bool(targets) and all(
        isinstance(target, ast.Attribute) and ast.unparse(target.value) == own for target in targets
    )


def _targets(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assign(targets):
            return targets
        case ast.AnnAssign(target, _, ast.expr()):
            return [target]
    return []


def _note_initialised(frame: Frame, statement: ast.stmt) -> None:
    """What is translated after this need not check that these attributes have been assigned."""
    own = frame.function.__code__.co_varnames[0]
    kind = frame.program.kinds[frame.key, own]
    for target in _targets(statement):
        match target, kind:
            case ast.Attribute(ast.Name(name), field), Instance(cls) if name == own:
                frame.program.initialised.add((cls, field))
