"""Translates all that the entries reach, again and again until no kind changes.

A variable or an attribute has one kind, the `join` of all that is assigned to it. A pass may use a
kind before a later statement widens it, so only the IR of a pass that changed nothing is kept.
"""

import ast
import inspect
import linecache
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any

from trundle import abi
from trundle_host.board.compiler.translator import entries, statements
from trundle_host.board.compiler.translator.expressions import evaluate
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    NONE,
    Constant,
    Kind,
    Missing,
    OutsideSubset,
    Refusal,
    Unreachable,
    Value,
    ir_type,
)
from trundle_host.board.compiler.translator.program import Program, Source, Translated


@dataclass(frozen=True)
class Translation:
    ir: str
    names: list[str]  # the strings that the IR refers to by number
    methods: list[tuple[str, int]]  # the root's, each with its number of arguments
    layouts: "list[abi.Layout]"  # by the number of a class; the root is 0
    sites: "list[list[abi.Site]]"  # by the error and the number that a failed check gives


def translate(source: Source) -> Translation:
    """Raises OutsideSubset."""
    kinds: dict[Any, Kind] = {}
    slots: dict[type, list[str]] = {}
    while True:
        program = Program(source, kinds, slots, _function)
        ir = entries.translate_all(program)
        if not program.has_widened:
            break
        program.order_fields()
    if refusals := program.refusals or program.missing:
        raise OutsideSubset("\n".join(refusals))
    methods = [(name, entries.arguments_of(getattr(source.root, name))) for name in source.methods]
    return Translation(ir, program.names, methods, entries.layouts(program), program.sites)


def _function(
    program: Program, function: FunctionType, kinds: tuple[Kind, ...], symbol: str
) -> Translated:
    frame = Frame(program, function, (function, kinds), evaluate)
    tree = _definitions(function.__code__.co_filename).get(frame.line)
    if tree is None or tree.name != function.__code__.co_name:
        return Refusal(f"the source of {function.__name__} is not a `def` in a file")
    frame.viper = "micropython.viper" in map(ast.unparse, tree.decorator_list)
    parameters = []
    for name, kind in zip(inspect.signature(function).parameters, kinds, strict=True):
        if isinstance(kind, Constant):
            frame.store(name, Value(kind))
        else:
            parameters.append(f'{ir_type(kind)} %"{name}!"')
            frame.store(name, Value(kind, f'%"{name}!"'))
    statements.run(frame, tree.body, initialising=tree.name == "__init__")
    if frame.open and not frame.refused:
        try:
            with suppress(Unreachable):
                frame.leave(Value(NONE))
        except Refusal as refusal:
            frame.refuse(refusal)
    result = frame.finish(symbol, parameters)
    if frame.refused and result is None:
        if tree.name == "__init__" or getattr(tree.returns, "value", 0) is None:
            return symbol, NONE
        return Missing()  # its cause has been noted
    return symbol, result


def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    return _parse("".join(linecache.getlines(path)))


@cache
def _parse(text: str) -> dict[int, ast.FunctionDef]:
    """By the line that a function's code object names, which is that of its first decorator."""
    return {
        (node.decorator_list[0].lineno if node.decorator_list else node.lineno): node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }
