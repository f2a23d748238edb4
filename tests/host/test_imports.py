"""Imports run one way, between modules and between packages, wherever in a file they stand."""

import ast
import re
import subprocess
import sys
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


def test_a_host_package_imports_only_from_the_rows_below_it_in_the_architecture_page():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    table = page.partition("| `host/trundle_host` |")[2].partition("\n\n")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines()[2:]]
    depth = {f"trundle_host.{name}": at for at, row in enumerate(rows) for name in row}
    depth["trundle_host.__main__"] = -1
    edges = {(top(a), top(b)) for a, b in imports_of(ROOT / "host/trundle_host")}
    assert [(a, b) for a, b in edges if a != b and depth[a] >= depth[b]] == []


@pytest.mark.parametrize("module", ["client", "service.service", "runtimes.port"])
def test_driving_a_real_robot_loads_no_simulator_and_no_compiler(module):
    program = f"import sys, trundle_host.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert f"trundle_host.{module}" in loaded
    assert {top(name) for name in loaded} & {"trundle_host.sim", "trundle_host.board"} == set()


def test_the_hosts_root_holds_at_most_three_plain_modules():
    modules = {path.stem for path in (ROOT / "host/trundle_host").glob("*.py")} - {"__init__"}
    assert len(modules) <= 3
