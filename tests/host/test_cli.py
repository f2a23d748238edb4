"""The frame around the verbs, and the promises that all of them keep."""

import json
import re
import sys
from pathlib import Path

import pytest

from support.forgery import good_run, write
from trundle_host.cli import VERBS
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import replacing

ALL_VERBS = [verb for verbs in VERBS.values() for verb in verbs]


def test_help_and_the_docs_list_every_verb(cli):
    docs = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `trundle (\w+)", docs, re.MULTILINE)) == sorted(ALL_VERBS)
    listed = cli("--help").out
    assert all(f" {verb} " in listed for verb in ALL_VERBS)


@pytest.mark.parametrize(("words", "flag"), [([], "--version"), (["check"], "--json")])
def test_help_shows_no_value_after_a_flag(cli, words, flag):
    shown = cli(*words, "--help").out
    assert flag in shown and "bool" not in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chekc"], "Did you mean 'check'"),
        (["plan"], "ROUTE"),
        (["plan", "x", "--jsno"], "--json"),
        (["plan", "absent.json"], "absent.json: no such file"),
        (["plan", "x", "--start", "1,2"], "X,Y,HEADING_DEG"),
        (["plan", "x", "--set", "corner.radius=2"], "did you mean 'corner.radius_m'"),
        (["check", __file__], "not a Trundle log"),
        (["check", "."], "is a directory"),
    ],
)
def test_bad_input_gets_one_line(cli, words, message):
    assert message in cli(*words).refusal()


def test_names_stay_text_in_the_terminal(cli, tmp_path):
    names = ["[red]a[/]", "\x1b[2Jb\n\u202e", ":smile:"]
    nodes = [{"id": name, "x": index, "y": index % 2} for index, name in enumerate(names)]
    (tmp_path / "route.json").write_text(json.dumps({"nodes": nodes}))
    out = cli("plan", tmp_path / "route.json").out
    assert "[red]a[/] → :smile:" in out and r"\x1b[2Jb\n\u202e" in out and "\x1b" not in out


def test_an_input_is_never_overwritten(cli, tmp_path):
    log = write(tmp_path / "run.mcap", good_run())
    before = log.read_bytes()
    (tmp_path / "link.mcap").symlink_to(log)
    assert "also an input" in cli("export", log, tmp_path / "link.mcap", "--force").refusal()
    assert "also an input" in cli("inspect", log, "--html", log).refusal()
    assert log.read_bytes() == before


def test_a_real_drive_is_overwritten_only_by_force(cli, tmp_path):
    log = write(tmp_path / "run.mcap", good_run())
    real = write(tmp_path / "real.mcap", good_run(), real_drive=True)
    before = real.read_bytes()
    assert "records a real drive" in cli("inspect", log, "--html", real).refusal()
    assert real.read_bytes() == before
    assert cli("inspect", log, "--html", real, "--force").code == 0
    assert real.read_bytes().startswith(b"<!doctype html>")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("earlier")
    with pytest.raises(TrundleError, match="no space"), replacing(out) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_demo(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("demo")
    assert result.code == 0
    assert re.search(
        r"\d arcs?, 1 chord, 1 stop.*Arrived.*Identical.*Passed", result.out, re.DOTALL
    )
    assert (tmp_path / "trundle-demo/report.html").is_file()


def test_the_demo_runs_on_cpython_where_there_are_no_terminals(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pty", None)
    monkeypatch.setattr("trundle_host.cli.verbs.demo.find_unix", lambda: Path("micropython.exe"))
    result = cli("demo", "-o", tmp_path)
    assert result.code == 0 and "firmware runs on CPython" in result.out


def test_the_demo_says_when_it_has_no_micropython_and_keeps_edits(cli, tmp_path, monkeypatch):
    for finder in ("find_unix", "find_wasm"):
        monkeypatch.setattr(f"trundle_host.cli.verbs.demo.{finder}", lambda: None)
    (tmp_path / "route.json").write_text("mine")
    (tmp_path / "run.mcap").touch()  # as an earlier demo leaves it
    result = cli("demo", "-o", tmp_path)
    assert result.code == 0 and "firmware runs on CPython" in result.out
    assert (tmp_path / "route.json").read_text() == "mine"
