"""Does for the whole firmware what MicroPython's `const` does inside one module.

An imported constant costs a board a lookup at each use, and RAM for its name in each module. So
its value is written in its place. Every statement keeps its line, for tracebacks, and the firmware
runs unfolded too.
"""

import ast
from collections.abc import Iterator
from functools import cache

from trundle_host.settings.sources import package_dir

_Edit = tuple[ast.stmt | ast.expr, str]


@cache
def fold(source: bytes) -> bytes:
    """A module of the firmware, with the constants that it imports from the others written in."""
    for find_edits in (_imported_constants, _derived_constants, _idle_imports):
        try:
            source = _apply(source, list(find_edits(ast.parse(source))))
        except SyntaxError:
            break  # for the compiler to report
    return source


def _imported_constants(tree: ast.Module) -> Iterator[_Edit]:
    values = {}  # by their spelling in this module
    for statement in _own_imports(tree):
        constants = _constants_of(statement.module)
        for alias in statement.names:
            local = alias.asname or alias.name
            if alias.name in constants:
                values[local] = constants[alias.name]
            for name, value in _constants_of(f"{statement.module}.{alias.name}").items():
                values[f"{local}.{name}"] = value
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            values.pop(ast.unparse(node), None)

    def visit(node: ast.AST) -> Iterator[_Edit]:
        if isinstance(node, ast.Name | ast.Attribute) and (name := ast.unparse(node)) in values:
            yield node, f"({values[name]!r})"
        elif not isinstance(node, ast.JoinedStr):  # before Python 3.12, its columns are wrong
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    return visit(tree)


@cache
def _constants_of(module: str) -> dict[str, int]:
    """The values marked with `const`. Any other value may be different on the board."""
    path = package_dir().parent / f"{module.replace('.', '/')}.py"
    constants: dict[str, int] = {}
    for statement in ast.parse(path.read_bytes()).body if path.is_file() else ():
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [formula])):
                constants[name] = eval(ast.unparse(formula), {}, constants)
            case ast.Assign([ast.Name("TYPE_CHECKING" | "ON_MICROPYTHON" as name)]):
                constants[name] = name == "ON_MICROPYTHON"
    return constants


def _derived_constants(tree: ast.Module) -> Iterator[_Edit]:
    """Mark values that derive from imported constants, which `const` refuses in the source."""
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
        statement.names = [
            alias
            for alias in statement.names
            if (alias.asname or alias.name) in used or alias.asname == alias.name  # a re-export
        ]
        yield statement, ast.unparse(statement) if statement.names else "pass"


def _own_imports(tree: ast.Module) -> list[ast.ImportFrom]:
    return [
        statement
        for statement in tree.body
        if isinstance(statement, ast.ImportFrom)
        and (statement.module or "").partition(".")[0] == "trundle"
    ]


def _apply(source: bytes, edits: list[_Edit]) -> bytes:
    """Put each text in its node's place, on the first of its lines."""
    lines = source.splitlines(keepends=True)
    for node, text in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + text.encode() + after] + [b"\n"] * (last - first)
    return b"".join(lines)
