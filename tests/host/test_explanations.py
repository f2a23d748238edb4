"""A report says where the time went, and why each rule failed."""

from pathlib import Path

import numpy as np
import pytest

from support.forgery import cut, good_run, write
from support.links import whole
from trundle import codes
from trundle_host.analysis.check import check_log
from trundle_host.client import Node, Pose, connect
from trundle_host.driving.simulation import simulate
from trundle_host.settings import load_settings

ROUTE = [Node(0, 0, "A"), Node(5, 0, "B"), Node(5, 2, "C")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


def failures(path, *flaws):
    if flaws:
        simulate(ROUTE, load_settings(None, flaws), path, on="cpython")
    return {result.rule: result for result in check_log(path).failures}


@pytest.mark.parametrize("others", [(), ("sim.diameter_left_m=0.10002",)])
def test_a_wall_is_blamed_from_the_moment_that_it_is_met(path, cli, others):
    found, run = failures(path, "sim.wall_x_m=3", *others), whole(path)
    met_s = run.t_s[np.argmax(run.truth[:, 0] > 2.785)]
    assert found.keys() == {"true_path_error", "arrival"}
    for result in found.values():
        assert result.began_s == pytest.approx(met_s, abs=0.05) and result.broken_s > met_s + 2
        assert result.began_m == pytest.approx((2.8, 0), abs=0.02)
        assert "blocked" in result.cause
    out = cli("inspect", path).out
    assert "sim.wall_x_m = 3" in out and "by its own estimate, but it was really" in out
    assert out.count("Likely cause: the robot was blocked") == out.count("Next: look for") == 1


def test_slip_begins_where_the_floor_is_slippery(path):
    found = failures(path, "sim.slip=0.5", "sim.slip_from_m=2", "sim.slip_for_m=0.5")["arrival"]
    assert "slipped" in found.cause and found.began_m == pytest.approx((2, 0), abs=0.05)


def test_a_wrong_wheel_is_blamed_from_the_start(path):
    for result in failures(path, "sim.diameter_left_m=0.103").values():
        assert "wheel diameter" in result.cause and "trundle calibrate" in result.next_step
        assert result.began_m[0] < 0.1


def test_a_fault_begins_with_its_first_sign(path):
    found, run = failures(path, "sim.wall_x_m=3", "sim.fix_rate_hz=10")["faults"], whole(path)
    met_s = run.t_s[np.argmax(run.truth[:, 0] > 2.785)]
    assert found.began_s == pytest.approx(met_s, abs=0.05) and found.broken_s > met_s + 0.1
    run.truth = None  # As in a real drive, only the fixes show it.
    assert met_s < failures(write(path, run))["faults"].began_s < met_s + 0.3


def test_a_fault_for_outliers_begins_with_the_first_of_them(path):
    with connect("cpython", log=path) as robot:
        for _ in range(5):
            robot.sleep(0.2)
            robot.fix(Pose(0, 0, 0), robot.now() - 0.02, sigma_m=0.01)
        while not robot.state.faults:
            robot.fix(Pose(1, 0, 0), robot.now() - 0.02, sigma_m=0.01)
            robot.sleep(0.2)
            assert robot.now() < 30
    found = failures(path)["faults"]
    assert found.began_s == pytest.approx(1, abs=0.1) and found.broken_s > 1.3


def test_a_fix_that_throws_the_robot_off_its_path_is_named(path):
    with connect("cpython", log=path) as robot:
        robot.follow(ROUTE)
        robot.sleep(2.5)
        x_m, y_m, _ = robot.state.pose
        robot.fix(Pose(x_m, y_m + 0.25, 0), robot.now() - 0.02, weight=1)
        robot.sleep(3)
    for rule in ("path_error", "faults", "arrival"):
        result = failures(path)[rule]
        assert "a fix" in result.cause and result.began_s == pytest.approx(2.55, abs=0.1)


def test_every_failure_has_a_cause_and_a_next_step(path):
    run = good_run()
    run.ticks["v_um_s"][400] = 3_000_000
    run.ticks["y_um"][500:520] = 900_000
    run.ticks["tick_us"][600] = 50_000
    run.ticks["faults"][700:710] = codes.FAULT_NO_PROGRESS
    found = failures(write(path, cut(run, 0, 900), cut(run, 950, 1200)))
    assert len(found) >= 9
    assert all(each.cause and each.next_step for each in found.values())
    blames_firmware = {rule for rule, each in found.items() if "firmware" in each.cause}
    assert "speed" in blames_firmware
    assert not blames_firmware & {"tick_time", "record", "progress", "clearance", "path_error"}


def test_the_time_goes_to_each_cap_stop_and_hold_with_who_asked(path, cli, monkeypatch):
    monkeypatch.setattr("sys.argv", ["/opt/site/dispatcher.py"])
    with connect("cpython", load_settings(None, ["loop.rate_hz=25"]), log=path) as robot:
        robot.follow([Node(0, 0), Node(1, 0, wait_s=2), Node(2, 0, hold=True), Node(10, 0)])
        while not robot.state.holding:
            robot.sleep(0.04)
        robot.sleep(3)
        robot.release()
        robot.limit_speed(0.2)
        robot.sleep(10)
        robot.protective_stop()
        robot.sleep(60)
        robot.resume()
        robot.sleep(5)
        robot.limit_speed(None)
        robot.emergency_stop()
        robot.sleep(4)
        robot.clear()
        robot.sleep(1)
        robot.resume()
        robot.wait()
    told = cli("inspect", path, "--json").json()
    delays = [
        (each["kind"], round(each["to_s"] - each["from_s"]), each["asked_by"], each["ended_by"])
        for each in told["delays"]
    ]
    program = "dispatcher.py"
    assert delays == [
        ("hold", 3, ["the route"], program),
        ("speed_cap", 75, [program], program),
        ("protective_stop", 60, [program], program),
        ("fault", 4, [program], program),
        ("pause", 1, [], program),
    ]
    spent = told["time_s"]
    assert sum(spent.values()) == pytest.approx(told["duration_s"])
    wanted = pytest.approx([15, 65, 5], abs=0.7)
    assert [spent[use] for use in ("slowed", "stopped", "waiting")] == wanted
    assert "speed cap 0.2 m/s" in cli("inspect", path).out


def test_a_shift_counts_its_missions_and_its_holes(tmp_path: Path, cli):
    run = good_run()
    write(tmp_path / "a.mcap", run)
    write(tmp_path / "b.mcap", cut(run, 0, 300), cut(run, 900, len(run)))
    told = cli("inspect", tmp_path, "--json").json()
    assert np.sum(list(told["time_s"].values())) == pytest.approx(told["duration_s"])
    assert told["time_s"]["not_recorded"] >= 6
    assert "Missions 2 arrived" in " ".join(cli("inspect", tmp_path).out.split())
