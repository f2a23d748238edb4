"""Whatever a program could import, call or type in the release still works.

When this fails after a move or a rename, add the former name to `trundle_host/_moved.py`.
Never change the snapshot.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

from support import surface

HERE = Path(__file__).parent
LINES = (HERE / "release-0.1.0/surface.txt").read_text("utf-8").splitlines()
INTERNAL = re.findall(r"^trundle\S+", (HERE / "internal.txt").read_text("utf-8"), re.MULTILINE)
OFFERED = re.compile(r"trundle\.|trundle_host\.(client|log|settings|route|runtimes(\.virtual)?):")
VERSIONS = ("format", "version", "core_revision")  # their defaults rise with the formats
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
ANY_NUMBER = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def broken_calls(released, value):
    """How a call that fitted the `released` signature may now fail, or mean something else."""
    before = surface.parameters(eval(f"lambda {released[1:-1]}: None"))
    now = {each.name: each for each in surface.parameters(value) or ()}
    for place, old in enumerate(before):
        new = now.pop(old.name, None)
        if old.kind in ANY_NUMBER or old.name == "self":
            continue
        if new is None:
            yield f"has no argument {old.name}"
        elif old.kind in POSITIONAL and surface.parameters(value).index(new) != place:
            yield f"has moved {old.name}"
        elif old.kind in POSITIONAL and new.kind not in POSITIONAL:
            yield f"takes {old.name} only by name"
        elif old.default not in (old.empty, new.default) and old.name not in VERSIONS:
            yield f"has another default for {old.name}"
    for new in () if "**" in released else now.values():  # a model's keys show once it is built
        if new.default is new.empty and new.kind not in ANY_NUMBER:
            yield f"needs {new.name}"


def problems(line):
    path, _, call = line.partition(":")
    name, bracket, signature = call.partition("(")
    name, _, member = name.partition(".")
    module = import_module(path)
    value = getattr(module, name, None)
    if not hasattr(module, name) or (member and member not in surface.members(value)):
        yield "is gone"
    elif bracket:
        yield from broken_calls(bracket + signature, getattr(value, member) if member else value)


def is_internal(line):
    name = line.partition("(")[0]
    return bool({name, name + "()", name.rpartition(".")[0]} & set(INTERNAL))


def test_every_module_imports():
    modules = [line for line in LINES if ":" not in line and " " not in line]
    assert len([import_module(name) for name in modules]) > 130


def test_every_name_is_there_and_takes_the_same_calls():
    names = [line for line in LINES if ":" in line and not is_internal(line)]
    assert len(names) > 900
    found = [f"{line.partition('(')[0]} {problem}" for line in names for problem in problems(line)]
    assert not found, "\n".join(found)


def test_nothing_that_the_manual_offered_is_called_internal():
    assert not [name for name in INTERNAL if OFFERED.match(name) and not name.endswith("()")]


@pytest.mark.parametrize("line", [line for line in LINES if line.startswith("trundle ")])
def test_every_verb_has_its_flags(line):
    _, verb, *flags = line.split()
    assert set(flags) <= set(surface.flags(verb))


@pytest.mark.parametrize(
    ("now", "problem"),
    [
        (lambda a, b=1, more=2, *, c=None, d=0: None, None),
        (lambda a, *, c=None: None, "has no argument b"),
        (lambda a, more=2, b=1, *, c=None: None, "has moved b"),
        (lambda a, *, b=1, c=None: None, "takes b only by name"),
        (lambda a, b=2, *, c=None: None, "has another default for b"),
        (lambda a, b=1, *, c=None, d: None, "needs d"),
    ],
)
def test_the_judge_of_signatures_sees_each_kind_of_break(now, problem):
    assert next(broken_calls("(a, b=1, *, c=None)", now), None) == problem
