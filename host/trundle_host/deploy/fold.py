"""Does for the whole firmware what MicroPython's `const` does inside one module.

An imported constant costs a board a lookup at each use, and RAM for its name in each module. So
its value is written in its place. Every statement keeps its line, for tracebacks, and the firmware
runs unfolded too.
"""

import ast
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

_Edit = tuple[ast.stmt | ast.expr, str]


def fold(source: bytes) -> bytes:
    """A module of the firmware, with the constants that it imports from the others written in."""
    for find_edits in (_imported_constants, _derived_constants, _idle_imports):
        try:
            tree = ast.parse(source)
        except SyntaxError:
            break  # for the compiler to report
        source = _apply(source, list(find_edits(tree)))
    return source


def _imported_constants(tree: ast.Module) -> Iterator[_Edit]:
    imported = {
        alias.asname or alias.name: _resolve(statement.module or "", alias.name)
        for statement in _own_imports(tree)
        for alias in statement.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            imported.pop(node.id, None)

    def visit(node: ast.AST) -> Iterator[_Edit]:
        value = None
        match node:
            case ast.JoinedStr():
                return  # before Python 3.12, its parts do not know their columns
            case ast.Name(name):
                value = imported.get(name)
            case ast.Attribute(ast.Name(owner), name, ast.Load()):
                if isinstance(imported.get(owner), ModuleType):
                    value = getattr(imported[owner], name, None)
        if isinstance(node, ast.expr) and isinstance(value, int) and name.isupper():
            yield node, f"({value})"
        else:
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    return visit(tree)


def _derived_constants(tree: ast.Module) -> Iterator[_Edit]:
    """The source cannot mark these, since `const` refuses an imported name."""
    known: set[str] = set()

    def is_known(node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, ast.BitOr() | ast.LShift(), right):
                return is_known(left) and is_known(right)
            case ast.Name(name):
                return name in known
        return isinstance(node, ast.Constant) and isinstance(node.value, int)

    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.BinOp() as value):
                if name.isupper() and is_known(value):
                    known.add(name)
                    yield value, f"const({ast.unparse(value)})"


def _idle_imports(tree: ast.Module) -> Iterator[_Edit]:
    used = {"*"} | {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for statement in _own_imports(tree):
        statement.names = [name for name in statement.names if (name.asname or name.name) in used]
        yield statement, ast.unparse(statement) if statement.names else "pass"


def _own_imports(tree: ast.Module) -> list[ast.ImportFrom]:
    return [
        statement
        for statement in tree.body
        if isinstance(statement, ast.ImportFrom)
        and (statement.module or "").partition(".")[0] == "trundle"
    ]


def _resolve(module: str, name: str) -> object:
    try:
        parent = import_module(module)
        return getattr(parent, name) if hasattr(parent, name) else import_module(f"{module}.{name}")
    except ImportError:
        return None  # it needs a board, so it stays an import


def _apply(source: bytes, edits: list[_Edit]) -> bytes:
    """Put each text in its node's place, on the first of its lines."""
    lines = source.splitlines(keepends=True)
    for node, text in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + text.encode() + after] + [b"\n"] * (last - first)
    return b"".join(lines)
