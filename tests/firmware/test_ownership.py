"""Each part of the core's state has one owner."""

import ast
from pathlib import Path

import pytest

import trundle

PACKAGE = Path(trundle.__file__).parent


def syntax_of(folder):
    paths = sorted((PACKAGE / folder).glob("*.py"))
    assert len(paths) > 5
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def attributes_assigned_in(folder):
    """Each is the last two names of its target: `self.path.along_um` gives `path.along_um`."""
    return {
        ".".join(ast.unparse(node).split(".")[-2:]).lstrip("_")
        for node in syntax_of(folder)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }


@pytest.mark.parametrize("folder", ["motion", "planning"])
def test_the_estimator_is_seen_only_through_its_record(folder):
    modules = {node.module for node in syntax_of(folder) if isinstance(node, ast.ImportFrom)}
    theirs = {name for name in modules if name.startswith(("trundle.estimate", "trundle.poses"))}
    assert theirs <= {"trundle.estimate.record"}
    assert not [name for name in attributes_assigned_in(folder) if name.startswith("estimate.")]


def test_motion_assigns_nothing_of_the_route_or_the_path_but_its_own_place_on_it():
    owners = ("planner.", "smoother.", "route.", "node.", "path.", "head.", "tail.", "speeds.")
    assigned = {name for name in attributes_assigned_in("motion") if name.startswith(owners)}
    assert assigned == {"path.along_um"}
