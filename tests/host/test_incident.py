"""Next morning, from the log alone: `inspect`, `compare` and `sim LOG`."""

import time

import numpy as np
import pytest

from support.forgery import cut, good_run, write
from support.mission import STARTED_UNIX_S, mission
from trundle_host.client import Node, Pose, connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.settings import load_settings

CORNER = [Node(0, 0, "in"), Node(1.5, 0, "apex"), Node(1.5, 1.5, "out")]


@pytest.fixture(autouse=True)
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


@pytest.fixture
def again(cli, path):
    """Drives the log again, and compares the two."""

    def again(*overrides, code=0):
        result = cli("sim", path, "--on", "cpython", *(f"--set={each}" for each in overrides))
        assert result.code == code, result
        return cli("compare", path, path.with_name("run-again.mcap"), "--json").json(), result

    return again


def test_a_mission_has_each_arrival_with_its_error(cli, path):
    (route,) = cli("inspect", mission(path, stopped=False), "--json").json()["routes"]
    assert route["outcome"] == "arrived"
    assert [stop["node"] for stop in route["stops"]] == ["pick 1", "pick 2", "dock"]
    (run,) = open_log(path).chunks()
    rows = [" ".join(row.split()) for row in cli("inspect", path).out.splitlines()]
    for stop, goal in zip(route["stops"], [(1, 1), (0, 2), (1, 4)], strict=True):
        true_m = np.hypot(*(run.truth[run.t_s.searchsorted(stop["t_s"]), :2] - goal))
        assert stop["true_error_m"] == pytest.approx(true_m, abs=1e-6)
        assert stop["unix_s"] == pytest.approx(STARTED_UNIX_S + stop["t_s"] - run.t_s[0], abs=1e-5)
        row = next(row for row in rows if row.startswith(f"{stop['node']} arrival"))
        assert f"{true_m * 1e3:.1f} mm" in row
    assert [stop["error_deg"] is None for stop in route["stops"]] == [True, False, True]


def test_a_fault_has_its_clock_time_its_meaning_and_the_next_step(cli, path):
    told = cli("inspect", mission(path), "--json").json()
    (fault,) = told["faults"]
    assert (fault["fault"], fault["detail"]) == ("emergency_stop", "by command")
    assert 2 < fault["y_m"] < 2.5
    out = cli("inspect", path).out
    assert "2026-03-02 00:59:55+01:00" in out
    assert f"(01:00:{fault['unix_s'] - STARTED_UNIX_S - 5:05.2f}), near 0.00, 2." in out
    assert fault["meaning"] in out and fault["next_step"] in out
    assert "stopped by the fault emergency_stop" in out
    assert "not reached" in next(row for row in out.splitlines() if row.startswith("door"))
    assert told["routes"][0]["corners"][-1]["entered_s"] is None


def test_at_takes_unix_time_and_the_wall_clock(cli, path, monkeypatch):
    mission(path)
    forms = (7, STARTED_UNIX_S + 7, "1:00:02", "2026-03-02T00:00:02Z", "2026-03-02 01:00:02")
    poses = cli("inspect", path, "--json", *(f"--at={form}" for form in forms)).json()["poses"]
    assert [pose["t_s"] for pose in poses] == [7] + [STARTED_UNIX_S + 7] * 4
    assert {tuple(pose["position_m"]) for pose in poses} == {tuple(poses[0]["position_m"])}
    monkeypatch.setenv("TZ", "UTC")  # where the run goes on past midnight
    time.tzset()
    assert cli("inspect", path, "--json", "--at", "00:00:02").json()["poses"] == poses[1:2]
    assert "write it as" in cli("inspect", path, "--at", "noon").refusal()
    write(path, good_run())
    assert "no wall clock" in cli("inspect", path, "--at", "10:00").refusal()
    assert "no Unix time" in cli("inspect", path, "--at", STARTED_UNIX_S).err


def test_the_csv_has_measured_speeds_residuals_and_uncertainty(cli, path):
    noisy = ["sim.fix_rate_hz=5", "sim.fix_sigma_m=0.01", "sim.wheel_lag_s=0.08"]
    simulate(CORNER, load_settings(None, noisy), path, on="cpython")
    assert cli("export", path, path.with_suffix(".csv")).code == 0
    table = np.genfromtxt(path.with_suffix(".csv"), delimiter=",", names=True)
    true_m_s = np.hypot(np.diff(table["true_x_m"]), np.diff(table["true_y_m"])) * 100
    assert table["measured_v_m_s"][1:] == pytest.approx(true_m_s, abs=0.05)
    assert (table["v_m_s"] - table["measured_v_m_s"]).max() > 0.03
    residuals_m = table["fix_residual_m"][table["fix_accepted"] == 1]
    assert len(residuals_m) == cli("inspect", path, "--json").json()["fixes"]["accepted"]
    assert 0.005 < residuals_m.mean() < 0.03 and 0.001 < table["sigma_m"][-1] < 0.02
    assert cli("export", write(path, good_run()), path.with_suffix(".csv"), "--measured").code == 0
    assert path.with_suffix(".csv").read_text().endswith(",,,\n")


def test_a_changed_setting_shows_in_the_corner_the_time_and_the_path(cli, path, again):
    simulate(CORNER, load_settings(), path, on="cpython")
    found, _ = again("corner.radius_m=1")
    assert found["settings"] == [{"name": "corner.radius_m", "a": 0.5, "b": 1}]
    ((a, b),) = [pair.values() for pair in found["corners"]]
    assert (a["radius_m"], b["radius_m"]) == (0.5, 1)
    assert found["apart_m"] == pytest.approx(0.5 * (2**0.5 - 1), abs=0.01)
    assert found["b"]["duration_s"] < found["a"]["duration_s"] - 0.3
    out = cli("compare", path, path.with_name("run-again.mcap")).out
    assert "arc of 0.500 m  arc of 1.000 m" in out


@pytest.mark.ci
def test_with_nothing_changed_the_same_imperfect_robot_drives_the_same_way(path, again):
    imperfect = ["sim.diameter_left_m=0.101", "sim.fix_rate_hz=2", "limits.speed_m_s=0.6"]
    simulate(CORNER, load_settings(None, imperfect), path, on="cpython")
    found, result = again()
    assert (found["settings"], found["corners"], result.err) == ([], [], "")
    assert found["apart_m"] < 0.001 < found["a"]["true_path_error_m"]
    assert found["b"]["duration_s"] == pytest.approx(found["a"]["duration_s"], abs=0.05)


def test_a_changed_size_does_not_change_the_body(path, again):
    simulate(CORNER, load_settings(), path, on="cpython")
    found, _ = again("robot.track_m=0.33")
    assert found["b"]["stop_error_m"] > 0.1
    assert found["b"]["failed"] == ["true_path_error", "arrival"]


def test_a_mission_that_a_fault_cut_short_is_driven_to_its_end(path, again):
    mission(path)
    found, result = again()
    assert "ideal unless you set sim" in result.err
    stops = [(stop["a"] and stop["a"]["node"], stop["b"]["node"]) for stop in found["stops"]]
    assert stops == [("pick 1", "pick 1"), ("pick 2", "pick 2"), (None, "dock")]
    assert (found["a"]["faults"], found["b"]["faults"]) == (["emergency_stop"], [])
    assert found["apart_m"] < 0.005
    assert again("sim.command_delay_s=1", code=1)[0]["b"]["faults"]


def test_late_extensions_limits_and_cancels_come_at_the_same_places(path, again):
    with connect("cpython", log=path, start=Pose(2000, 0, 0)) as robot:
        robot.follow([(2000, 0), (2002.5, 0)])
        while robot.state.pose.x_m < 2001.5:
            robot.sleep(0.01)
        robot.extend([(2002.5, 3)])
        robot.sleep(4)
        robot.limit_speed(0.3)
        robot.sleep(1)
        robot.cancel()
        robot.wait()
        robot.sleep(0.5)
        robot.set_pose(Pose(2000, 5, 0))
        robot.follow([(2000, 5), (2000.5, 5)])
        robot.wait()
    found, result = again()
    assert "carried to where route 2 began" in result.err
    assert found["corners"] == []
    assert found["a"]["outcomes"] == found["b"]["outcomes"] == {"cancelled": 1, "arrived": 1}
    assert found["b"]["distance_m"] == pytest.approx(found["a"]["distance_m"], abs=0.05)
    (run,) = open_log(path.with_name("run-again.mcap")).chunks()
    assert run.ticks["v_um_s"][-200:].max() == 300_000
    corner = next(event.words for event in run.events if event.name == "corner")
    assert corner["reason"] == 1  # late


def test_what_cannot_be_driven_again_is_refused(cli, path):
    write(path, cut(good_run(), 0, 1))
    assert "no route was driven" in cli("sim", path).refusal()
    for option in (("--start", "1,2,3"), ("--join", "first"), ("--route-by", "cost")):
        assert "its own start" in cli("sim", path, *option).refusal()
    assert "corner.radius" in cli("sim", path, "--set", "corner.radius=1").refusal()
    assert str(path) in cli("sim", path, "-o", path).refusal()
    assert "--output" in cli("sim", path.with_suffix(".json")).refusal()


def test_any_two_logs_can_be_compared(cli, path, tmp_path):
    run, page = good_run(), tmp_path / "both.html"
    others = [cut(run, 0, 1)], [cut(run, 0, 300), cut(run, 900, len(run))]
    for pieces in others:
        other = write(tmp_path / "other.mcap", *pieces)
        found = cli("compare", write(path, run), other, "--json", "--html", page).json()
        assert (found["settings"], found["apart_m"]) == ([], pytest.approx(0, abs=1e-3))
        assert cli("compare", other, path).code == 0
    assert "missing.mcap" in cli("compare", path, tmp_path / "missing.mcap").refusal()
