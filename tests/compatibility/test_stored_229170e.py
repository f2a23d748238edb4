"""Log format 2 with a map, a service's series, saved poses and a trundle.cfg, as commit 229170e
made them. Every later version opens them whole."""

import json
from pathlib import Path

import pytest

from compatibility.differences import differences
from trundle import stored
from trundle.poses import saving, si
from trundle.poses.frames import Frames
from trundle.poses.pose import Pose
from trundle_host.log import open_log
from trundle_host.model.floor import Floor

RELEASE = Path(__file__).parent / "release-229170e"
RESULTS = json.loads((RELEASE / "results.json").read_text("utf-8"))
LOGS = ("run.mcap", "series")


@pytest.mark.parametrize("name", LOGS)
def test_inspect_and_check_say_what_the_release_said(cli, name):
    inspected = cli("inspect", RELEASE / name, "--json").json()
    assert list(differences(RESULTS[name]["inspect"], inspected)) == []
    checks = cli("check", RELEASE / name, "--json").json()["checks"]
    assert list(differences(RESULTS[name]["check"], {c["rule"]: c["status"] for c in checks})) == []


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_reported_exported_and_replayed_to_its_end(cli, tmp_path, name):
    ticks = RESULTS[name]["inspect"]["ticks"]
    assert cli("inspect", RELEASE / name, "--html", tmp_path / "run.html").code == 0
    files = sorted((RELEASE / name).glob("*.mcap")) or [RELEASE / name]
    tables = [tmp_path / f"{file.stem}.csv" for file in files]
    assert [cli("export", *pair).code for pair in zip(files, tables, strict=True)] == [0] * len(
        files
    )
    assert sum(len(table.read_text().splitlines()) - 1 for table in tables) == ticks
    assert cli("replay", RELEASE / name, "--on", "cpython", "--json").json()["ticks"] == ticks


def test_the_log_keeps_its_map():
    meta = open_log(RELEASE / "run.mcap").meta
    blocked = Floor.from_meta(meta.floor).blocked
    assert (meta.format, blocked.shape, blocked.sum()) == (2, (80, 100), 30 * 30)


def test_the_configuration_has_its_settings():
    config = stored.decode((RELEASE / "trundle.cfg").read_bytes()).config
    assert (config.track_um, config.speed_um_s, config.period_us) == (350_000, 800_000, 40_000)


def test_saved_poses_give_the_same_lookups():
    frames = Frames.load(RELEASE / "frames.poses")
    for t_s, position_m in RESULTS["frames"].items():
        found = frames.lookup("camera", "map", 1_700_000_000 + float(t_s))
        assert found.position_m == pytest.approx(position_m, abs=1e-6)
    history, pose = saving.load(RELEASE / "history.poses"), Pose()
    for stamp_us, words in RESULTS["history"].items():
        history.at(int(stamp_us), pose)
        assert [pose.x_um, pose.y_um, pose.heading_urad] == words
    saving.load(RELEASE / "track.poses").at(250_000, pose)
    assert list(si.position_m(pose)) == RESULTS["track"]
