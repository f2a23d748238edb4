"""Log format 1 and a trundle.cfg, as 0.1.0 made them. Every later version opens them whole."""

import hashlib
import json
from pathlib import Path

import pytest
from mcap.reader import make_reader

from compatibility.differences import differences
from support.links import whole
from trundle import stored
from trundle.codes import CORE_REVISION
from trundle.config import RELEASED_FIELDS
from trundle_host.client import Pose, connect
from trundle_host.log import open_log
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings

RELEASE = Path(__file__).parent / "release-0.1.0"
LOG = RELEASE / "run.mcap"
RESULTS = json.loads((RELEASE / "results.json").read_text())
TICKS = RESULTS["inspect"]["ticks"]
SETTINGS = ["robot.track_m=0.35", "limits.speed_m_s=0.8", "corner.radius_m=0.4"]


def test_the_log_has_the_releases_settings_and_the_defaults_of_newer_ones():
    log = open_log(LOG)
    assert (log.meta.format, log.meta.core_revision, log.complete) == (1, 1, True)
    assert log.config.values() == load_settings(None, SETTINGS).config().values()
    assert len(log.config.values()) > RELEASED_FIELDS
    assert len(whole(LOG)) == TICKS


def test_inspect_says_all_that_the_release_said(cli):
    released = {key: value for key, value in RESULTS["inspect"].items() if key != "checks"}
    assert list(differences(released, cli("inspect", LOG, "--json").json())) == []
    assert "Café" in cli("inspect", LOG).out


def test_check_judges_it_as_the_release_did(cli):
    def by_rule(result):
        return {check["rule"]: check["status"] for check in result["checks"]}

    result = cli("check", LOG, "--json")
    assert (result.code, result.json()["passed"]) == (1, False), "it holds an emergency stop"
    assert list(differences(by_rule(RESULTS["check"]), by_rule(result.json()))) == []


def test_its_report_is_written(cli, tmp_path):
    assert cli("inspect", LOG, "--html", tmp_path / "run.html").code == 0
    assert "emergency_stop" in (tmp_path / "run.html").read_text("utf-8")


def test_csv_and_tum_hold_the_releases_bytes(cli, tmp_path):
    def exported(name):
        assert cli("export", LOG, tmp_path / name).code == 0
        return (tmp_path / name).read_text().splitlines()

    def digest(lines):
        return hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest()

    header, csv_digest = RESULTS["run.csv"]
    width = len(header.split(","))  # newer columns follow
    assert digest(",".join(row.split(",")[:width]) for row in exported("run.csv")) == csv_digest
    assert digest(exported("run.tum")) == RESULTS["run.tum"][1]


def test_viewers_get_measured_speeds_although_it_has_none(cli, tmp_path):
    assert f"{TICKS} ticks" in cli("export", LOG, tmp_path / "out.mcap").out
    with (tmp_path / "out.mcap").open("rb") as file:
        messages = make_reader(file).iter_messages(["/measured_speed"])
        speeds = [json.loads(message.data)["x"] for *_, message in messages]
    assert (len(speeds), max(speeds)) == (TICKS, pytest.approx(0.5, abs=0.02))
    assert min(speeds) < -0.3, "its last edge is driven backwards"


def test_it_exports_as_a_bag(cli, tmp_path):
    pytest.importorskip("rosbags", reason="needs the bags extra")
    assert f"{TICKS} ticks" in cli("export", LOG, tmp_path / "bag", "--format", "rosbag2").out


def test_replay_runs_to_its_end_and_names_both_revisions(cli):
    result = cli("replay", LOG, "--on", "cpython")
    named = f"core revision 1 and replayed with {CORE_REVISION}" in result.out
    assert named == (CORE_REVISION != 1)
    verdict = cli("replay", LOG, "--on", "cpython", "--json").json()
    assert (verdict["ticks"], verdict["recorded_revision"]) == (TICKS, 1)


def test_the_board_starts_from_the_releases_trundle_cfg():
    data = (RELEASE / "trundle.cfg").read_bytes()
    settings = load_settings(None, [*SETTINGS, "motor.baud=230400"])
    flashed = stored.decode(data)
    assert (flashed.config.values(), flashed.baud) == (settings.config().values(), 230_400)

    board = InProcess(settings, Pose(0, 0, 0))
    board.config_file = data
    board.reset()
    with connect(board, start=Pose(0, 0, 0)) as robot:
        robot.follow([(0, 0), (0.2, 0)])
        assert robot.wait(timeout_s=10).error_m < 0.025
