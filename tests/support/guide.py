"""Follows a guide as a reader does: saves its files, runs its commands, and compares the output."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.peers import PATIENCE_S, trundle_process, wait_until

DOCS = Path(__file__).resolve().parents[2] / "docs"

_STEP = re.compile(
    r"(?:as `(?P<name>[\w.]+)`.*\n\n)?^```(?P<language>\w*)\n(?P<block>(?s:.*?))^```"
    r"|^    (?P<command>(?:trundle|python) (?:.*\\\n)*.*)",
    re.MULTILINE,
)
_DECIMAL = re.compile(r"(\d+\.\d+)")
# These verbs run until they are ended.
_SERVERS = ("fleet", "vda5050", "ros2", "serve")


def section(page, title):
    """The text under one of a page's main headings."""
    text = (DOCS / page).read_text("utf-8")
    return text.split(f"\n## {title}\n")[1].partition("\n## ")[0]


def save_files(text):
    """Those that the text asks the reader to save."""
    for step in _STEP.finditer(text):
        if step["name"]:
            Path(step["name"]).write_text(step["block"], "utf-8")


class Reader(ExitStack):
    """It works in the current folder. The servers that it starts end when it is closed.

    `cli` is the fixture of that name. `failed` lists the verbs that exited with 1.
    """

    def __init__(self, cli=None):
        super().__init__()
        self._cli = cli
        self.output = ""
        self.failed = []

    def follow(self, text):
        for step in _STEP.finditer(text):
            if step["command"]:
                self._run(*shlex.split(step["command"].replace("\\\n", "")))
            elif step["language"] == "text":
                for line in filter(None, step["block"].splitlines()):
                    assert _is_printed(line, self.output), (line, self.output)
            else:
                save_files(step[0])

    def _run(self, program, *arguments):
        if program == "python":
            command = [sys.executable, *arguments]
            self.output = subprocess.check_output(command, text=True, timeout=PATIENCE_S)
        elif arguments[0] in _SERVERS:
            self._start(arguments)
        else:
            result = self._cli(*arguments)
            assert result.code in (0, 1), (arguments, result)
            self.failed += [arguments[0]] * result.code
            self.output = result.out

    def _start(self, arguments):
        """Each server prints a line once it is ready."""
        out = self.enter_context(open(f"{arguments[0]}.out", "w+"))  # noqa: SIM115
        process = self.enter_context(trundle_process(*arguments, stdout=out))
        wait_until(lambda: Path(out.name).stat().st_size or process.poll() is not None)
        assert process.poll() is None, arguments


def _is_printed(line, output):
    """Words must be the same. A measured figure may differ by a tenth, or in its last digit."""
    parts = _DECIMAL.split(" ".join(line.split()))
    pattern = _DECIMAL.pattern.join(map(re.escape, parts[::2]))
    figures = [
        pytest.approx(float(figure), rel=0.1, abs=5 * 0.1 ** len(figure.partition(".")[2]))
        for figure in parts[1::2]
    ]
    return any(
        [float(figure) for figure in found.groups()] == figures
        for found in re.finditer(pattern, " ".join(output.split()))
    )
