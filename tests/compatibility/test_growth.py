"""The formats grow by a row in a table, and what the release made still works afterwards."""

import filecmp
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools.generate import generated
from trundle_host.settings.conversion import CORE_ROWS

ROOT = Path(__file__).parents[2]
SECTIONS, CORE = "host/trundle_host/settings/sections.py", "firmware/trundle/core.py"
LAYOUTS = "firmware/trundle/layouts.py"

# A setting is its row, and the code that uses it. A tick's field, an event's word and a
# node's key are rows.
ROW = f'    spare_m: Number = setting(0.5, 0, 1, "New", Slot({len(CORE_ROWS)}, "spare_um"))\n'
USE = "Core.spare_um = property(lambda core: core.config.spare_um)\n"
FIELD = 'TICK += (("spare_um", "i", OUTPUT),)\n'
WORD = '_EVENTS["arrived"] += " spare_um" if "|" in _EVENTS["arrived"] else " | spare_um"\n'
KEY = '    ("beep_s", NUMBER, "beep_us", (0, 9), "new"),\n'

PROGRAM = """
import pathlib, sys, pytest
from trundle import program
from trundle_host.client import Node, Pose, connect
from trundle_host.files.readers.routes import read_route
from trundle_host.log import open_log
from trundle_host.log.summary import RunSummary
from trundle_host.settings import load_settings

pathlib.Path("route.json").write_text('[{"x": 0, "y": 0}, {"x": 0.1, "y": 0, "beep_s": 2}]')
assert program.Node(0, 0, beep_s=2).command(0, False)[-1] == 2_000_000
settings = load_settings(None, ["limits.spare_m=0.25"])
with connect("cpython", settings, start=Pose(0, 0, 0), log="new.mcap") as robot:
    robot.follow([*read_route("route.json").nodes, Node(0.2, 0, beep_s=3)])
    robot.wait()
(new,), (old,) = (open_log(path).chunks() for path in ("new.mcap", sys.argv[1]))
for run, spare_um in ((new, 250_000), (old, 0)):
    assert run.ticks["spare_um"][-1] == spare_um
    assert any("spare_um" in event.words for event in run.events if event.name == "arrived")
summary = RunSummary(open_log("new.mcap"))
summary.add(new)
assert [node.beep_s for node in summary.trips[0].route.nodes.values()] == [None, 2, 3]
assert open_log(sys.argv[1]).config.spare_um == 500_000
sys.exit(pytest.main(sys.argv[2:]))
"""

LONG_BEGIN = """
from trundle_host.analysis.replay.rerun import rerun
from trundle_host.client import Pose, connect
from trundle_host.log import open_log
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.settings import load_settings

settings, home = load_settings(None, ["gyro.driver=mpu6050"]), Pose(0, 0, 0)
with connect(InProcess(settings, home, board=MemoryBoard()), start=home, log="long.mcap") as robot:
    robot.follow([(0, 0), (0.1, 0)])
    robot.wait()
(run,) = open_log("long.mcap").chunks()
assert 1 + len(run.commands[0].words) == 104
(again,) = rerun(InProcess(settings, home, board=MemoryBoard()), [run])
assert (again.ticks["x_um"] == run.ticks["x_um"]).all() and run.ticks["x_um"].any()
"""


def insert(path, before, text):
    source = path.read_text("utf-8")
    at = source.index(before) if before else len(source)
    path.write_text(source[:at] + text + source[at:], "utf-8")


def copy_of_the_tree(tmp_path):
    """Returns a function that runs Python on the copy."""
    for folder in ("firmware", "host", "boards", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("images"))

    def python(*arguments):
        paths = os.pathsep.join(str(tmp_path / folder) for folder in ("firmware", "host"))
        environment = os.environ | {"PYTHONPATH": paths}
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python


@pytest.mark.ci
def test_a_new_setting_tick_field_event_word_and_node_key_break_nothing_of_the_release(tmp_path):
    python = copy_of_the_tree(tmp_path)
    insert(tmp_path / SECTIONS, "    accel_m_s2: Number", ROW)
    insert(tmp_path / CORE, None, USE)
    insert(tmp_path / LAYOUTS, "def names(", FIELD + WORD)
    insert(tmp_path / LAYOUTS, ")\n# fmt: on", KEY)

    python("-m", "tools.generate")
    assert "`limits.spare_m`" in (tmp_path / "docs/settings.md").read_text("utf-8")
    sources = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.py")]
    changed = {ROOT / name for name in filecmp.cmpfiles(ROOT, tmp_path, sources, False)[1]}
    assert changed - set(generated(ROOT)) == {ROOT / name for name in (SECTIONS, CORE, LAYOUTS)}

    here = Path(__file__).parent
    tests = [here / "test_stored.py", "-k", "not viewers and not bag"]
    log = here / "release-0.1.0/run.mcap"
    assert " passed" in python("-c", PROGRAM, log, "-q", "-p", "no:cacheprovider", *tests)


def test_a_begin_of_104_words_fits_a_real_boards_buffers_live_and_in_a_replay(tmp_path):
    python = copy_of_the_tree(tmp_path)
    for slot in range(len(CORE_ROWS), 104 - 6):
        row = f'    spare{slot}_m: Number = setting(0, 0, 1, "New", Slot({slot}, "s{slot}_um"))\n'
        insert(tmp_path / SECTIONS, "    accel_m_s2: Number", row)
    python("-m", "tools.generate")
    python("-c", LONG_BEGIN)
