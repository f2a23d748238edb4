"""A route ends in an arrival that was measured, or in a fault that says why not."""

import math
import random

import pytest

from support import judge
from support.rig import Rig
from trundle import codes
from trundle.motion import arrival
from trundle.motion.wheels import Wheel
from trundle_host.model.route import Node

pytestmark = pytest.mark.compiled_tick

LINE = [(0, 0), (2, 0)]


def shove(rig, x_m=0.0, y_m=0.0, turn_rad=0.0):
    """Move the robot, and tell it so."""
    core, robot = rig.core, rig.robot
    robot.x_m += x_m
    robot.y_m += y_m
    robot.heading_rad += turn_rad
    pose = core.x_um + x_m * 1e6, core.y_um + y_m * 1e6, core.heading_urad + turn_rad * 1e6
    rig.send(codes.FIX, rig.inputs[-1][0], *map(round, pose), codes.UNSET)
    return rig


def stopped(rig, after_m=1.0):
    return rig.until(lambda: rig.robot.x_m > after_m and not rig.core.v_um_s)


def fault(rig):
    return rig.until(lambda: rig.core.faults, 60).events["fault"][0]


def test_arrival_waits_for_wheels_that_still_roll():
    rig = stopped(Rig.driving(LINE))
    rig.robot.left.forced_m_s = rig.robot.right.forced_m_s = 0.01
    assert not rig.wait(1).events["arrived"]
    rig.robot.left.forced_m_s = rig.robot.right.forced_m_s = None
    assert rig.finish().events["arrived"][0].error_um == pytest.approx(10_000, abs=3000)


def test_a_robot_that_rests_short_drives_on():
    rig = shove(stopped(Rig.driving(LINE)), x_m=-0.1).finish()
    assert judge.goal_error(rig)[0] < 0.002


@pytest.mark.parametrize("beyond", [[], [Node(3, 3)]])
def test_a_robot_that_is_beside_its_path_slows_down_to_get_back_on_it_before_a_stop(beyond):
    brisk = "limits.speed_m_s=1.5", "limits.wheel_speed_m_s=2", "limits.accel_m_s2=2.5"
    brisk += "limits.brake_m_s2=2.5", "limits.hard_brake_m_s2=3"
    rig = Rig.driving([Node(0, 0), Node(3, 0, stop=True, tolerance_m=0.02), *beyond], *brisk)
    shove(rig.until(lambda: rig.robot.x_m > 2.1), y_m=0.06)
    assert abs(stopped(rig).robot.y_m) < 0.015
    assert not rig.finish().events["fault"]


@pytest.mark.parametrize("off", [{"x_m": 0.04}, {"y_m": 0.04}])
def test_it_does_not_back_up_unless_it_may(off):
    rig = shove(stopped(Rig.driving(LINE)), **off)
    missed = fault(rig)
    assert (missed.fault, missed.detail) == (codes.FAULT_GOAL_MISSED, pytest.approx(4e4, abs=1e3))
    assert min(row[1] for row in rig.rows) == 0


@pytest.mark.parametrize("heading_deg", [None, 90])
@pytest.mark.parametrize("off", [{"x_m": 0.06}, {"y_m": 0.06}])
def test_a_retry_backs_up_along_the_edge(off, heading_deg):
    rig = Rig.driving([(0, 0), Node(2, 0, heading_deg=heading_deg)], "goal.retries=1")
    shove(stopped(rig), **off).finish()
    assert judge.goal_error(rig)[0] < 0.01
    assert judge.goal_error(rig)[1] < 0.5
    assert min(row[1] for row in rig.rows) < -0.1
    judge.assert_within_limits(rig)


@pytest.mark.parametrize(
    ("settings", "tolerance_m", "arrives"),
    [
        (["goal.tolerance_m=0.05"], None, True),
        ([], 0.05, True),
        (["goal.tolerance_m=0.05"], 0.03, False),
    ],
)
def test_a_nodes_tolerance_stands_in_for_the_robots(settings, tolerance_m, arrives):
    rig = Rig.driving([(0, 0), Node(2, 0, tolerance_m=tolerance_m)], *settings)
    shove(stopped(rig), y_m=0.04).wait(2)
    assert (bool(rig.events["arrived"]), bool(rig.core.faults)) == (arrives, not arrives)


@pytest.mark.parametrize(("y_m", "arrives"), [(0.005, True), (0.02, False)])
def test_a_stop_on_the_way_is_held_to_its_own_tolerance(y_m, arrives):
    rig = Rig.driving([(0, 0), Node(2, 0, stop=True, tolerance_m=0.01), (4, 0)])
    shove(rig.until(lambda: rig.robot.x_m > 1.99), y_m=y_m).wait(8)
    assert rig.core.faults == (0 if arrives else codes.FAULT_GOAL_MISSED)
    assert rig.robot.x_m == pytest.approx(4 if arrives else 2, abs=0.005)


def test_noise_widens_only_the_default_tolerance_and_most_of_all_sideways():
    def verdict(x_mm, y_mm, *settings):
        pilot = Rig.driving(LINE, *settings).wait(0.1).core.pilot
        estimate = pilot.estimate
        estimate.x_um, estimate.y_um, estimate.jitter_um = (2000 + x_mm) * 1000, y_mm * 1000, 15_000
        return arrival.Arrival(pilot.config, pilot.route, estimate).judge(pilot.route.tail, 0, True)

    assert verdict(39, 0) == verdict(0, -54) == arrival.ARRIVED
    assert verdict(-42, 0) == verdict(0, 57) == arrival.WRONG_POSITION
    assert verdict(0, 26, "goal.tolerance_m=0.025") == arrival.WRONG_POSITION


def test_the_heading_error_is_the_robots_less_the_goals():
    rig = Rig.driving([(0, 0), Node(2, 0, heading_deg=90)])
    rig.until(lambda: rig.robot.heading_rad > 1 and not rig.core.w_urad_s)
    error_urad = shove(rig, turn_rad=0.002).finish().events["arrived"][0].error_urad
    assert error_urad == pytest.approx((rig.robot.heading_rad - math.pi / 2) * 1e6, abs=600)
    assert error_urad > 600


def test_a_robot_that_is_kept_from_getting_on_gives_up():
    rig = Rig.driving([(0, 0), Node(0.1, 0, heading_deg=120)]).wait(0.1)
    while not rig.core.faults and len(rig.rows) < 3000:
        shove(rig, turn_rad=-0.3 if rig.robot.heading_rad > 0.5 else 0)
    assert rig.core.faults == codes.FAULT_NO_PROGRESS


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("band_m_s", [0.02, 0.05])
def test_a_crawl_under_the_dead_band_is_sent_as_pulses(band_m_s, told):
    settings = f"sim.dead_band_m_s={band_m_s}", f"robot.min_wheel_speed_m_s={band_m_s * told}"
    rig = Rig.driving([(0, 0), Node(0.1, 0, heading_deg=5)], "limits.speed_m_s=0.01", *settings)
    off_m, off_deg = judge.goal_error(rig.finish())
    assert off_m < 0.002
    assert off_deg < 0.5
    assert rig.rows[-1][0] < (11 if told else 13)


def test_a_drive_slower_than_it_was_calibrated_is_measured_and_reported():
    rig = Rig.driving([(0, 0), (3, 0), (3, 3)], "sim.wheel_lag_s=0.25").finish()
    assert rig.core.warnings == codes.WARNING_MOTOR_LAG
    assert judge.goal_error(rig)[0] < 0.025
    assert Rig.driving(LINE).finish().core.warnings == 0


def test_the_measured_speeds_are_the_wheels_and_not_the_commands():
    rig = Rig()
    rig.robot.left.forced_m_s, rig.robot.right.forced_m_s = 0.2, 0.5
    core = rig.wait(0.3).core
    assert (core.v_um_s, core.measured_mm_s) == (0, pytest.approx(350, abs=4))
    assert core.measured_mrad_s == pytest.approx(1000, abs=20)


def test_a_creep_with_zeros_between_its_steps_still_finds_the_dead_band():
    config = Rig().config
    wheel, fastest = Wheel(config, 100_000_000, 1), 0
    for speed_um_s in [9000, 10_000, 0] * 50:  # as near a goal, under a jerk limit
        wheel.turn(speed_um_s, 0, config.period_us)
        fastest = max(fastest, wheel.counts_s)
    assert fastest * math.pi * 0.1 / 4096 > 0.03


@pytest.fixture
def flicker(monkeypatch):
    """Each encoder wavers between the two counts that are nearest to its wheel."""
    dice = random.Random(1)
    count = property(lambda wheel: math.floor(wheel.sensed_counts + dice.uniform(-0.5, 0.5)))
    monkeypatch.setattr("trundle_host.sim.wheel.Wheel.count", count)


def test_an_encoder_that_flickers_does_not_hide_a_dead_band(flicker):
    route = [(0, 0), Node(0.5, 0, stop=True), Node(0.5, 0.4, heading_deg=0)]
    assert judge.goal_error(Rig.driving(route, "sim.dead_band_m_s=0.05").finish())[0] < 0.005


def test_an_encoder_that_flickers_is_no_travel(flicker):
    rig = Rig("robot.counts_per_rev=90").wait(0.1)
    assert not rig.send(codes.FIX, rig.inputs[-1][0], 0, 0, 0, codes.UNSET)
    sigma_100um = rig.wait(1).core.sigma_100um
    assert rig.wait(60).core.sigma_100um <= sigma_100um + 1
    assert judge.goal_error(rig.follow([(0, 0), (1, 0)]).finish())[0] < 0.025  # and is not lost


def test_an_encoder_that_flickers_lets_the_gyros_bias_be_learnt(flicker):
    rig = Rig("gyro.driver=mpu6050")
    for tick in range(2000):  # at rest, with a bias of 10 mrad/s
        counts = (count % 2**30 for count in rig.robot.counts)
        rig.core.tick(10_000 * tick, *counts, rig.flags | codes.GYRO_HEARD, (), 0, 100 * tick)
    assert abs(rig.core.heading_urad) < 1000
