"""A program that keeps to the last release's manual still works. That manual is read from git."""

import ast
import inspect
import io
import re
import shutil
import subprocess
import tarfile
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

from support.manual import Manual, make_examples, options_of
from trundle_host.cli import VERBS
from trundle_host.settings import Settings

RELEASE = "229170e"
# These examples need a board or a person, so only their imports are tried.
_NOT_RUN = re.compile(r"trundle_board|input\(")
_NEEDS = {"sim.rigid": "mujoco", "vda5050": "paho"}

pytestmark = pytest.mark.compiled_tick


def _released_manual():
    command = ["git", "archive", RELEASE, "README.md", "docs"]
    try:
        done = subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs a clone that has the release's commit", allow_module_level=True)
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        pages = [name for name in archive.getnames() if name.endswith(".md")]
        return Manual((name, archive.extractfile(name).read().decode()) for name in pages)


MANUAL = _released_manual()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return make_examples(MANUAL, tmp_path_factory.mktemp("manual"))


@pytest.mark.parametrize(
    "page", [p for p in MANUAL if MANUAL.commands(p) or MANUAL.blocks(p, "python")]
)
@pytest.mark.ci
def test_its_commands_and_programs_run(page, examples, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "desk"))
    MANUAL.run_commands(page, cli)
    for program in MANUAL.blocks(page, "python"):
        for module, package in _NEEDS.items():
            if module in program:
                pytest.importorskip(package)
        if _NOT_RUN.search(program):
            program = "\n".join(re.findall(r"^from trundle(?:_host)?\..*", program, re.M))
        exec(program, {})


def test_its_options_and_settings_exist():
    for page in MANUAL:
        MANUAL.check_options_and_settings(page)
    options = {option for verbs in VERBS.values() for verb in verbs for option in options_of(verb)}
    named = set(re.findall(r"[` \[](--[a-z][\w-]*)", MANUAL["docs/commands.md"]))
    assert len(named) > 20
    assert named - {"--help", "--version"} <= options
    settings = set(re.findall(r"^\| `(\w+\.\w+)` \|", MANUAL["docs/settings.md"], re.M))
    assert len(settings) > 60
    assert settings <= set(Settings.names())


def test_its_api_exists_and_takes_the_same_arguments():
    checked = 0
    for section in re.split(r"^## ", MANUAL["docs/api.md"], flags=re.M)[1:]:
        module = import_module(section.partition("\n")[0])
        for heading, text in re.findall(r"^###+ `(.*)`\n([^#]*)", section, re.M):
            name, _, arguments = heading.partition("(")
            thing = reduce(getattr, name.split("."), module)
            if arguments:
                _check_arguments(name, thing, arguments)
            for field in re.findall(r"^- `(\w+): ", text, re.M):
                assert hasattr(thing, field) or field in thing.__dataclass_fields__, (name, field)
            checked += 1
    assert checked > 80


def _check_arguments(name, thing, arguments):
    released = ast.parse(f"def f({arguments}: ...").body[0].args
    positional = [each.arg for each in released.args]
    by_keyword = [each.arg for each in released.kwonlyargs]
    now = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    assert [each.name for each in now[: len(positional)]] == positional, name
    assert set(by_keyword) <= {each.name for each in now}, name
    named = [each for each in now if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    required = [each for each in named if each.default is each.empty]
    assert len(required) <= len(positional) - len(released.defaults), name
