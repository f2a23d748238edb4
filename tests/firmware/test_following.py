"""Driving, holding and jogging."""

import math

import pytest

from support import judge
from support.rig import Rig
from trundle import codes
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick

BEND = [(0, 0), (3, 0), (3, 3)]


def speeds(rig):
    return [row[1] for row in rig.rows]


def at_rest(rig):
    return rig.until(lambda: rig.core.at_rest, 10)


def test_every_limit_is_reached_and_none_is_broken():
    points = [(0, 0), (3, 0), (3, 4), Node(8, 4, radius_m=2.5), (8, 8), (8, 7)]
    shares = judge.peaks(Rig.driving(points, "limits.wheel_speed_m_s=1.02").finish())
    assert all(0.96 < share <= 1.000001 for share in shares.values()), shares


def test_a_loop_is_not_done_at_its_start():
    rig = Rig.driving([(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)]).finish()
    assert abs(judge.track(rig)[1:] - judge.track(rig)[:-1]).sum() == pytest.approx(7.356, abs=0.01)


def test_a_crossing_does_not_capture_the_robot():
    rig = Rig.driving([(0, 0), (4, 0), (4, 2), (2, 2), (2, -2)], "safety.max_blind_m=20")
    rig.until(lambda: rig.robot.x_m > 1.9)
    rig.send(codes.FIX, rig.inputs[-1][0], rig.core.x_um, 30_000, 0, 2**29)
    rig.finish()
    assert [each.last for each in rig.events["passed"]] == [0, 1, 2, 3, 4]
    assert judge.track(rig).real.max() > 3.99


def test_pause_brakes_along_the_path_and_resume_goes_on_from_there():
    rig = Rig.driving([(0, 0), (20, 0)])
    rig.until(lambda: rig.robot.x_m > 11)
    rig.send(codes.PAUSE)
    rig.wait(4)
    assert (rig.core.state, rig.robot.x_m) == (codes.STATE_PAUSED, pytest.approx(12.06, abs=0.03))
    rig.send(codes.RESUME)
    rig.finish()
    assert min(speeds(rig)) == 0
    assert rig.robot.x_m == pytest.approx(20, abs=0.003)


@pytest.mark.parametrize("seconds", [2.6, 3.4, 3.9, 4.4, 4.9, 7.4, 8.2, 8.8])
@pytest.mark.parametrize("command", [codes.PAUSE, codes.CANCEL])
def test_a_halt_at_any_moment_stays_on_the_path(command, seconds):
    rig = Rig.driving([(0, 0), (3, 0), Node(3, 1.5, stop=True), (5, 1.5)]).wait(seconds)
    assert rig.send(command) == codes.ACCEPTED
    at_rest(rig).wait(0.5)
    assert rig.core.state == (codes.STATE_PAUSED if command == codes.PAUSE else codes.STATE_IDLE)
    if command == codes.PAUSE:
        rig.send(codes.RESUME)
        assert judge.path_error_m(rig.finish()) < 0.01
    assert judge.from_graph_m(rig).max() < 0.1465 + 0.01
    judge.assert_within_limits(rig)


def test_weak_brakes_start_in_time():
    rig = Rig.driving([(0, 0), (5, 0)], "limits.brake_m_s2=0.25").finish()
    judge.assert_within_limits(rig)
    assert min(speeds(rig)) == 0
    assert judge.track(rig).real.max() == pytest.approx(5, abs=0.003)


def test_reversing_speeds_up_by_accel_and_slows_by_brake():
    edge = Edge(reverse=True, speed_m_s=0.5)
    rig = Rig.driving([(0, 0), Node(-4, 0, edge=edge)], "limits.accel_m_s2=0.1").finish()
    moving = [speed for speed in speeds(rig) if speed]
    assert moving.index(-0.5) == pytest.approx(500, abs=1)
    assert moving[::-1].index(-0.5) == pytest.approx(100, abs=3)


def test_a_crawl_on_coarse_encoders_has_the_right_mean_speed():
    points = [(0, 0), Node(0.5, 0, edge=Edge(speed_m_s=0.01))]
    rig = Rig.driving(points, "robot.counts_per_rev=90").wait(40)
    assert rig.robot.x_m / 40 == pytest.approx(0.01, rel=0.01)
    assert judge.goal_error(rig.finish())[0] < 0.004


def test_coarse_encoders_drive_a_corner():
    rig = Rig.driving(BEND, "robot.counts_per_rev=90").finish()
    judge.assert_within_limits(rig)
    assert judge.goal_error(rig)[0] < 0.03


def test_drift_in_the_last_turn_is_reported_and_not_chased():
    rig = Rig.driving([(0, 0), Node(1, 0, heading_deg=120)])
    rig.until(lambda: rig.robot.heading_rad > 1)
    turning = len(rig.rows)
    core = rig.core
    rig.send(codes.FIX, rig.inputs[-1][0], core.x_um - 40_000, 0, core.heading_urad, 2**29)
    [missed] = rig.until(lambda: core.faults, 5).wait(2).events["fault"]
    assert missed.fault == codes.FAULT_GOAL_MISSED
    assert missed.detail == pytest.approx(40_000, abs=1000)
    assert not any(speeds(rig)[turning:])
    assert min(row[2] for row in rig.rows[turning:]) == 0


def test_a_speed_override_keeps_the_curvature():
    rig = Rig.driving(BEND).wait(1)
    rig.send(codes.LIMIT_SPEED, 200_000)
    rig.until(lambda: rig.robot.heading_rad > 0.8)
    assert rig.rows[-1][1:3] == pytest.approx((0.2, 0.4), abs=0.005)
    rig.send(codes.LIMIT_SPEED, codes.UNSET)
    assert max(speeds(rig.finish())) == 1


def test_a_long_tick_is_measured():
    rig = Rig.driving(BEND).wait(1)
    rig.tick(dt_us=60_000)
    rig.tick()
    assert rig.rows[-1][1] - rig.rows[-2][1] == pytest.approx(0.03)
    assert judge.goal_error(rig.finish())[0] < 0.003


@pytest.mark.parametrize(
    "settings",
    [
        ("loop.rate_hz=20",),
        ("robot.motor_lag_s=0.2", "sim.wheel_lag_s=0.19"),
        ("robot.motor_lag_s=0", "sim.wheel_lag_s=0", "sim.command_delay_s=0"),
        ("limits.turn_accel_rad_s2=0.5", "limits.turn_rad_s=0.5"),
        (
            "limits.speed_m_s=3",
            "limits.wheel_speed_m_s=3.2",
            "limits.accel_m_s2=3",
            "limits.brake_m_s2=3",
            "limits.lateral_m_s2=2",
        ),
        (
            "robot.track_m=0.9",
            "robot.diameter_left_m=0.31",
            "robot.diameter_right_m=0.3",
            "corner.radius_m=1",
        ),
        (
            "robot.swap_encoders=true",
            "robot.swap_motors=true",
            "robot.motor_sign_left=-1",
            "robot.encoder_sign_right=-1",
        ),
    ],
)
def test_other_robots(settings):
    rig = Rig.driving([(0, 0), (6, 0), (6, 0.7), (9, 0.7), (7, 3), (7.5, 2.4)], *settings).finish()
    judge.assert_within_limits(rig)
    assert judge.path_error_m(rig) < 0.02
    assert judge.goal_error(rig)[0] < 0.005


def test_a_jog_is_scaled_into_the_limits_and_ends_without_a_repeat():
    rig = Rig()
    for _ in range(30):
        assert rig.send(codes.JOG, 2_000_000, -4_000_000) == codes.ACCEPTED
        rig.wait(0.1)
    assert rig.rows[-1][1:3] == pytest.approx((0.5, -1), abs=0.001)
    for _ in range(30):
        rig.send(codes.JOG, -300_000, 0)
        rig.wait(0.1)
    assert rig.rows[-1][1:3] == (-0.3, 0)
    assert rig.wait(0.2 + 0.6).core.state == codes.STATE_IDLE
    judge.assert_within_limits(rig)


def test_the_pose_is_set_only_at_rest():
    rig = Rig.driving(BEND).wait(1)
    assert rig.send(codes.SET_POSE, 0, 0, 0) == codes.REFUSED_MOVING
    assert rig.send(codes.JOG, 0, 0) == codes.REFUSED_ROUTE_HELD
    assert rig.send(codes.ROUTE) == codes.REFUSED_MOVING
    rig.finish()
    assert rig.send(codes.SET_POSE, -400_000_000, 7, 1_000_000) == codes.ACCEPTED
    assert (rig.core.x_um, rig.core.y_um, rig.core.heading_urad) == (-400_000_000, 7, 1_000_000)


def test_a_robot_turned_while_paused_faces_its_path_before_it_goes_on():
    rig = Rig.driving([(0, 0), (3, 0)]).wait(1)
    rig.send(codes.PAUSE)
    at_rest(rig).wait(0.5)
    rig.robot.heading_rad = math.pi / 2
    rig.send(codes.SET_POSE, rig.core.x_um, 0, round(math.pi / 2 * 1e6))
    rig.send(codes.RESUME)
    assert judge.from_graph_m(rig.finish()).max() < 0.003
