"""The libraries stand alone: their guides' examples run with only their packages' files."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from support.libraries import GUIDES, ROOT, examples, package_files
from support.scripts import MICROPYTHONS, run_script

PAGES = ["README.md", *dict.fromkeys(page.partition("#")[0] for page in GUIDES.values())]


def program_of(page, folder, kind):
    """A page's examples in order, with their files in `folder`. The unix port has no ulab."""
    blocks = [each for each in examples(page) if kind != "unix" or "lookup_many" not in each]
    return re.sub(r'"(\w+\.poses)"', lambda name: repr(str(folder / name[1])), "\n".join(blocks))


@pytest.mark.parametrize("kind", ["cpython", *MICROPYTHONS])
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_their_comments_say(page, kind, tmp_path):
    # WebAssembly has a file system of its own.
    program = program_of(page, type(tmp_path)("/tmp") if kind == "wasm" else tmp_path, kind)
    script = tmp_path / "example.py"
    script.write_text(
        "printed = []\nprint = lambda *words: printed.append(' '.join(map(str, words)))\n"
        f"{program}\ndel print\nrun = lambda _: printed\n"
    )
    printed = [numbers_and_words(line) for line in run_script(kind, script)]
    promised = re.findall(r"^ *print\(.*\)  # ([^:\n]*)$", program, re.MULTILINE)
    assert promised
    for line in promised:
        assert pytest.approx(numbers_and_words(line), abs=0.005) in printed, line


def numbers_and_words(line):
    words = re.findall(r"-?\d[\d.]*(?:e-?\d+)?|\w+", line)
    return [float(word) if word.lstrip("-")[0].isdigit() else word for word in words]


@pytest.mark.parametrize("library", GUIDES)
def test_a_package_is_enough_and_loads_only_the_standard_library(library, tmp_path):
    files = package_files(library)
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / name)
    program = program_of(GUIDES[library], tmp_path, "unix") + "\nimport sys\nprint(*sys.modules)"
    command = [
        sys.executable,
        "-S",
        "-E",
        "-c",
        program,
    ]  # with no site-packages, and no PYTHONPATH
    loaded = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1].split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {
        "__main__",
        "trundle",
    }
    assert "trundle/core.py" not in files


def test_the_libraries_have_the_version_of_the_whole_and_no_dependency():
    whole, libraries = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT, ROOT / "firmware")
    )
    assert libraries["version"] == whole["version"] and "dependencies" not in libraries


def test_nothing_sends_users_to_pypi_for_trundle():
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("host/**/*.py")]
    assert [path for path in paths if re.search(r"trundle\[", path.read_text("utf-8"))] == []
