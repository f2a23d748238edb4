"""Imports run one way, between modules and between packages, wherever in a file they stand."""

import ast
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[2]


def imported(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def imports_of(package):
    names = {}
    for path in package.rglob("*.py"):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        tree = ast.parse(path.read_bytes())
        names[module.removesuffix(".__init__")] = list(imported(tree))
    for module in names:
        for name in names[module]:
            target = name if name in names else name.rpartition(".")[0]
            if target in names:
                yield module, target


def cycles(edges):
    groups = nx.strongly_connected_components(nx.DiGraph(edges))
    return [group for group in groups if len(group) > 1]


def top(module):
    return ".".join(module.split(".")[:2])


@pytest.mark.parametrize("folder", ["host/trundle_host", "firmware/trundle"])
def test_there_is_no_cycle(folder):
    edges = set(imports_of(ROOT / folder))
    assert len(edges) > 100
    assert cycles(edges) == []
    assert cycles({(top(a), top(b)) for a, b in edges}) == []


def test_only_the_command_line_imports_the_terminal():
    users = {top(a) for a, b in imports_of(ROOT / "host/trundle_host") if top(b).endswith(".cli")}
    assert users == {"trundle_host.cli", "trundle_host.__main__"}


def test_the_hosts_root_holds_at_most_three_plain_modules():
    modules = {path.stem for path in (ROOT / "host/trundle_host").glob("*.py")} - {"__init__"}
    assert len(modules) <= 3
