"""Imports run one way, between modules and between packages, wherever in a file they stand."""

import ast
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[2]


def imported(node, with_types):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif with_types or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child, with_types)


def imports_of(package, with_types):
    names = {}
    for path in package.rglob("*.py"):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        tree = ast.parse(path.read_bytes())
        names[module.removesuffix(".__init__")] = list(imported(tree, with_types))
    # A module that has moved is still found in its former place.
    moved = {old: new[0][:-2] for old, new in names.items() if new and new[0].endswith(".*")}
    for module in names.keys() - moved.keys():
        for name in names[module]:
            target = name if name in names else name.rpartition(".")[0]
            if target in names:
                yield module, moved.get(target, target)


def cycles(edges):
    groups = nx.strongly_connected_components(nx.DiGraph(edges))
    return [group for group in groups if len(group) > 1]


def top(module):
    return ".".join(module.split(".")[:2])


# A board never runs the imports that are for types, and the loop's parts name the loop in theirs.
@pytest.mark.parametrize(
    ("folder", "with_types"), [("host/trundle_host", True), ("firmware/trundle", False)]
)
def test_there_is_no_cycle(folder, with_types):
    edges = set(imports_of(ROOT / folder, with_types))
    assert len(edges) > 100
    assert cycles(edges) == []
    assert cycles({(top(a), top(b)) for a, b in edges}) == []
