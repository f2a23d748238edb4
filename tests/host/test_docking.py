"""Docking by sightings of a marker, and leaving the dock again."""

import json
import math
import statistics
from random import Random

import numpy as np
import pytest

from support.docks import MARKER, NOISY, SEEN, WANDERING, dock_once
from support.links import small_board
from support.served import serving, until
from trundle import codes
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.cli import main
from trundle_host.client import (
    Arrived,
    Faulted,
    Pose,
    Refused,
    SightingJudged,
    TrundleError,
    connect,
)
from trundle_host.log import open_log
from trundle_host.model.polyline import seen_from
from trundle_host.runtimes.paced import Paced
from trundle_host.settings import load_settings
from trundle_host.sim.rigid import DESIGNS

START = Pose(-1.2, 0.2, 0.2)
QUICK = "loop.rate_hz=50"


def robot_with(*settings, start=START, **options):
    return connect("cpython", load_settings(None, [QUICK, *settings]), start=start, **options)


def truth(robot):
    return robot.runtime.controller.pose


def assert_docked(robot, within_m=0.005):
    assert robot.wait(60).node == "dock"
    x_m, y_m, heading_rad = truth(robot)
    assert math.hypot(x_m, y_m) < within_m
    assert abs(math.degrees(heading_rad)) < 0.6


def fault_of(robot):
    with pytest.raises(Faulted) as raised:
        robot.wait(60)
    assert (robot.state.v_m_s, robot.state.w_rad_s) == (0, 0)
    (name,) = raised.value.faults
    return name


def send_sightings(robot, change=lambda seen, t_s: seen, marker=MARKER, late_s=0.08, **sigmas):
    """As a program with a sensor of its own, at about 15 Hz, until the robot is done."""
    began_s = robot.now()
    while robot.state.dock == "entering" and not robot.state.faults:
        time_s, seen = robot.now(), seen_from(marker, truth(robot))
        robot.sleep(late_s)
        if seen := change(seen, time_s - began_s):
            robot.sight(seen, time_s, **sigmas)
        assert time_s < began_s + 60


@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.soak)])
def test_it_docks_within_5_mm_and_0_6_degrees_in_8_s(count):
    dockings = [dock_once(seed, *NOISY) for seed in range(count)]
    assert sum(each.is_precise for each in dockings) >= 0.95 * count
    assert not any(each.faults for each in dockings)
    assert statistics.median(each.time_s for each in dockings) <= 8


@pytest.mark.soak
@pytest.mark.parametrize("case", ["reference", "wandering", "mir100"])
def test_the_benchmark(case):
    settings = WANDERING if case == "wandering" else NOISY
    dockings = [
        dock_once(seed, *settings, design=DESIGNS.get(case), loaded=True) for seed in range(100)
    ]
    figures = np.abs([each[:4] for each in dockings])
    print(
        f"{case}: {sum(each.is_precise for each in dockings)} precise; 95th percentiles "
        f"{np.percentile(figures[:, :3], 95, axis=0).round(2)}; {np.median(figures[:, 3]):.1f} s"
    )
    assert not any(each.faults for each in dockings)


@pytest.mark.parametrize(
    "settings",
    [
        WANDERING,
        (*NOISY, "limits.jerk_m_s3=0.5", "limits.turn_accel_rad_s2=0.5"),
        (*NOISY, "sim.dead_band_m_s=0.02", "robot.min_wheel_speed_m_s=0.02"),
        (*NOISY, "sim.marker_rate_hz=3", "sim.marker_delay_s=0.3"),
        (*NOISY, "sim.marker_sigma_share=0.03", "sim.marker_sigma_deg=5"),
        (*NOISY, "gyro.driver=mpu6050", "sim.gyro_bias_dps=1"),
        (*NOISY, "sim.fix_rate_hz=10", "sim.fix_sigma_m=0.03", "sim.fix_sigma_deg=2"),
    ],
)
def test_other_robots_and_sensors_dock_with_no_tuning(settings):
    docking = dock_once(1, QUICK, *settings)
    assert not docking.faults
    assert math.hypot(docking.along_mm, docking.aside_mm) < 12
    assert abs(docking.heading_deg) < 1.5


def test_a_loaded_warehouse_robot_docks():
    pytest.importorskip("mujoco")
    assert dock_once(0, *NOISY, design=DESIGNS["mir100"], loaded=True).is_precise


@pytest.mark.parametrize("mount", [(0.2, 0.05, 10), (-0.1, 0, 180), (0, 0.1, 75)])
def test_the_sensor_may_be_anywhere_and_a_marker_behind_means_backing_in(mount):
    keys = "mount_x_m", "mount_y_m", "mount_deg"
    side = -1 if mount[2] == 180 else 1
    marker = Pose(side * 0.5, 0.1, 2.0)
    settings = [f"dock.{key}={value}" for key, value in zip(keys, mount, strict=True)]
    settings += [f"sim.marker_x_m={marker.x_m}", "sim.marker_y_m=0.1", "sim.marker_view_deg=90"]
    settings += [f"sim.marker_deg={math.degrees(2.0)}"]
    with robot_with(*settings, start=Pose(-side * 1.2, 0.2, 0.1)) as robot:
        robot.dock(seen_from(marker, Pose(*mount[:2], math.radians(mount[2]))))
        robot.sleep(2)
        assert (robot.state.activity, robot.state.dock) == ("docking", "entering")
        assert side * robot.state.v_m_s > 0.2
        assert_docked(robot, 0.002)
        robot.undock(0.4)
        assert robot.wait(20).node == "undock"
        assert truth(robot)[:2] == pytest.approx((-side * 0.4, 0), abs=0.005)


def test_it_needs_no_pose_on_the_map_and_leaves_that_to_the_wheels():
    with robot_with(*SEEN) as robot:
        robot.set_pose(Pose(100, 50, math.pi / 2 + START.heading_rad))
        robot.dock(MARKER)
        assert_docked(robot)
        assert robot.state.pose[:2] == pytest.approx((100.2, 51.2), abs=0.005)
        assert not robot.health.expects_fixes


def test_false_sightings_now_and_then_are_left_out():
    chance = Random(0)

    def flipped(seen, t_s):
        is_false = t_s < 0.05 or chance.random() < 0.1 or 3 < t_s < 3.3
        return Pose(seen.x_m + 0.3, seen.y_m, 0.6 - seen.heading_rad) if is_false else seen

    with robot_with() as robot:
        robot.dock(MARKER)
        send_sightings(robot, flipped, sigma_m=0.01, sigma_rad=0.03)
        assert_docked(robot)
        statuses = {each.status for each in robot.poll() if isinstance(each, SightingJudged)}
        assert {"accepted", "outlier"} <= statuses


def test_a_marker_that_is_never_seen_moves_nothing():
    with robot_with() as robot:
        robot.dock(MARKER)
        assert fault_of(robot) == "marker_not_seen"
        assert truth(robot) == pytest.approx(START)


@pytest.mark.parametrize("at_x_m", [-0.8, -0.05])
def test_a_lost_marker_stops_the_robot_and_it_can_go_on(at_x_m):
    with robot_with(*NOISY) as robot:
        sensor = robot.runtime.marker_sensor
        robot.dock(MARKER)
        while truth(robot).x_m < at_x_m:
            robot.sleep(0.02)
        marker, sensor.marker = sensor.marker, None
        assert fault_of(robot) == "marker_lost"
        assert truth(robot).x_m < min(at_x_m + 0.25, 0.005)
        sensor.marker = marker
        robot.clear()
        robot.sleep(1)
        assert robot.state.activity == "paused"
        robot.resume()
        assert robot.wait(30).error_m < 0.01


def test_the_last_stretch_may_be_blind_if_the_settings_say_so():
    with robot_with("dock.blind_m=0.2") as robot:
        robot.dock(MARKER)
        send_sightings(robot, lambda seen, t_s: seen if seen.x_m > 0.45 else None)
        assert_docked(robot)


@pytest.mark.parametrize("jump", [(0, 0.15, 0), (0.3, 0, 0), (0, 0, 0.5)])
@pytest.mark.parametrize("sigma_m", [None, 1.0])
def test_a_marker_that_jumps_is_not_followed(jump, sigma_m):
    def moved(seen, t_s):
        return Pose(*(a + b for a, b in zip(seen, jump, strict=True))) if t_s > 3 else seen

    with robot_with() as robot:
        robot.dock(MARKER)
        send_sightings(robot, moved, sigma_m=sigma_m)
        assert fault_of(robot) == "marker_jumped"
        assert truth(robot).x_m < -0.3


@pytest.mark.parametrize("from_s", [2, 5.5])
def test_a_frozen_sensor_does_not_lead_the_robot_into_the_dock(from_s):
    last = []

    def frozen(seen, t_s):
        last[:] = last if t_s > from_s else [seen]
        return last[0]

    with robot_with() as robot:
        robot.dock(MARKER)
        send_sightings(robot, frozen)
        assert fault_of(robot) in ("marker_lost", "marker_jumped")
        assert truth(robot).x_m < 0.005


@pytest.mark.parametrize("speed_m_s", [0.25, 0.03])
def test_wheels_that_spin_against_an_obstacle_end_in_a_fault(speed_m_s):
    settings = "sim.wall_x_m=-0.1", f"dock.speed_m_s={speed_m_s}"
    with robot_with(*NOISY, *settings, start=Pose(-0.6, 0, 0)) as robot:
        robot.dock(MARKER)
        assert fault_of(robot) in ("marker_jumped", "no_progress", "goal_missed")


def test_from_too_near_it_stops_short_unless_it_may_try_again():
    near = Pose(-0.25, 0.2, -0.3)
    with robot_with(*SEEN, start=near) as robot:
        robot.dock(MARKER)
        assert fault_of(robot) == "goal_missed"
        assert truth(robot).x_m < -0.01
    with robot_with(*SEEN, "goal.retries=2", start=near) as robot:
        robot.dock(MARKER)
        assert_docked(robot)


@pytest.mark.parametrize("stop", ["pause", "protective_stop", "emergency_stop", "pin"])
def test_a_stop_holds_until_it_is_resumed(stop):
    with robot_with(*NOISY) as robot:
        robot.dock(MARKER)
        robot.sleep(2)
        if stop == "pin":
            robot.runtime.pins = codes.PROTECTIVE_PIN
        else:
            getattr(robot, stop)()
        robot.sleep(1)
        robot.runtime.pins, stood = 0, truth(robot)
        robot.sleep(4)
        if stop == "emergency_stop":
            robot.clear()
        else:
            robot.dock(MARKER)
        with pytest.raises(TimeoutError):
            robot.wait(1)
        with pytest.raises(Refused):
            robot.jog(0.1, 0)
        assert truth(robot) == pytest.approx(stood, abs=1e-4)
        robot.resume()
        assert robot.wait(30).error_m < 0.005


def test_it_keeps_the_speed_cap_may_be_asked_again_and_is_cancelled_like_a_route():
    with robot_with(*SEEN) as robot:
        robot.limit_speed(0.1)
        robot.dock(MARKER)
        robot.sleep(2)
        robot.dock(MARKER)
        assert robot.state.v_m_s == pytest.approx(0.1)
        assert robot.state.distance_left_m == pytest.approx(math.hypot(*truth(robot)[:2]), abs=0.01)
        for call in (lambda: robot.dock(Pose(0.5, 0, 0)), lambda: robot.follow([(0, 0)])):
            with pytest.raises(Refused, match="moving"):
                call()
        robot.cancel()
        assert robot.wait(5) is None
        robot.sleep(0.1)
        assert (robot.state.activity, robot.state.dock) == ("idle", None)


def test_the_way_out_outlives_a_take_over_and_is_never_guessed():
    board = small_board(QUICK, "sim.marker_x_m=-0.8", "dock.mount_deg=180")
    with connect(board) as robot:
        with pytest.raises(Refused, match="which way leads out"):
            robot.undock(0.2)
        robot.dock(Pose(0.3, 0, math.pi))
        assert isinstance(robot.wait(30), Arrived)
    with connect(board, take_over=False) as robot:
        assert robot.wait(1).node == "dock"
        assert math.isnan(robot.wait(1).error_rad)  # The board reported it to the first program.
    with connect(board) as robot:
        assert robot.state.dock == "docked"
        with pytest.raises(Refused, match="call `undock`"):
            robot.follow([(0, 1)])
        robot.undock(0.2)
        robot.wait(10)
        assert truth(robot).x_m == pytest.approx(-0.3, abs=0.003)
        robot.follow([(-0.3, 0), (-0.2, 0)])
        robot.wait(10)
        with pytest.raises(Refused, match="which way leads out"):
            robot.undock(0.2)
        robot.undock(0.1, reverse=True)
        robot.wait(10)
        assert truth(robot).x_m == pytest.approx(-0.3, abs=0.003)


@pytest.mark.parametrize("takes_over", [False, True])
def test_a_robot_that_has_not_finished_undocking_refuses_routes(takes_over):
    with connect(small_board(QUICK, "sim.marker_x_m=0.8")) as robot:
        robot.dock(MARKER)
        robot.wait(30)
        robot.undock(0.3)
        robot.sleep(0.3)
        robot.cancel()
        robot.wait_for_rest()
        if takes_over:
            robot.begin()
        assert robot.state.dock == "inside"
        with pytest.raises(Refused, match="call `undock`"):
            robot.follow([(0.5, 1)])
        robot.undock(0.3)
        robot.wait(10)
        robot.follow([(0, 0)])
        assert isinstance(robot.wait(20), Arrived)


def test_a_markers_fault_outlives_a_take_over(tmp_path):
    board = small_board(QUICK)
    with connect(board, log=tmp_path / "first.mcap") as robot:
        robot.dock(MARKER)
        fault_of(robot)
    failures = check_log(tmp_path / "first.mcap").failures
    assert [(each.rule, "marker_not_seen" in each.detail) for each in failures] == [
        ("docking", True),
        ("faults", True),
    ]
    with connect(board, log=tmp_path / "second.mcap") as robot:
        assert (robot.state.faults, robot.state.held) == (("marker_not_seen",), ())
        with pytest.raises(Faulted):
            robot.follow([(0, 0), (1, 0)])
        robot.clear()
    assert check_log(tmp_path / "second.mcap").passed


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda robot: robot.dock((0.3, 0)), "the marker must be a Pose"),
        (lambda robot: robot.dock(Pose(300, 0, 0)), "in metres"),
        (lambda robot: robot.sight(Pose(math.nan, 0, 0), 0), "not a number"),
        (lambda robot: robot.sight(MARKER, 0, sigma_m=-1), "sigma_m must be"),
        (lambda robot: robot.undock(-0.5), "`reverse` gives its direction"),
    ],
)
def test_bad_input_is_named(call, cause):
    with robot_with() as robot, pytest.raises(TrundleError, match=cause):
        call(robot)


def test_its_log_is_checked_inspected_and_replayed(tmp_path, capsys):
    log = tmp_path / "run.mcap"
    with robot_with(*NOISY, start=Pose(-1.7, 0.1, 0), log=log) as robot:
        robot.follow([(-1.7, 0.1), (-1.2, 0.1)])
        robot.wait(20)
        robot.dock(MARKER)
        robot.wait(20)
        robot.undock(0.3)
        robot.wait(20)
        robot.follow([(-0.3, 0), (-0.3, 0.5)])
        assert robot.wait(20).node == "1"
    review = check_log(log)
    assert review.passed
    passed = {each.rule for each in review.results if each.status == "pass"}
    assert {"docking", "dock_speed", "arrival", "path_error"} <= passed
    assert verify(open_log(log), "native").identical
    assert main(["inspect", str(log), "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert [(each["kind"], each["outcome"]) for each in told["dockings"]] == [
        ("dock", "arrived"),
        ("undock", "arrived"),
    ]
    assert told["dockings"][0]["sightings"]["accepted"] > 80
    assert [each["outcome"] for each in told["routes"]] == ["arrived", "arrived"]


def test_one_client_of_a_service_docks_by_the_sightings_of_another(tmp_path):
    with (
        serving(tmp_path, Paced(small_board(QUICK))) as served,
        connect(served.on) as robot,
        connect(served.on, take_over=False) as camera,
    ):
        robot.set_footprint(0.3)
        robot.dock(MARKER)
        until(lambda: camera.state.dock)
        for tick, state in enumerate(camera.states()):
            if state.dock != "entering" or state.faults:
                break
            if tick % 3 == 0:
                camera.sight(seen_from(Pose(0.33, 0, 0), state.pose), state.time_s)
        assert robot.wait(5).node == "dock"
        assert camera.state.pose.x_m == pytest.approx(0.03, abs=0.003)
        assert camera.health.footprint.radius_m == 0.3
