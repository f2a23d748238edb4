"""The jerk limit, and limits that are lowered for a load."""

import random

import numpy as np
import pytest

from support import judge
from support.rig import Rig
from trundle import codes
from trundle.codes import UNSET
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick

AISLES = [(0, 0), (3, 0), (3, 2), Node(1, 2, edge=Edge(0.3)), Node(2, 2, edge=Edge(reverse=True))]


def share_of_the_optimum(length_m, jerk, speed=1, accel=0.5, brake=0.5, rate_hz=100):
    ruckig = pytest.importorskip("ruckig")
    wanted, best = ruckig.InputParameter(1), ruckig.Trajectory(1)
    wanted.target_position, wanted.max_velocity, wanted.max_jerk = [length_m], [speed], [jerk]
    wanted.max_acceleration, wanted.min_acceleration = [accel], [-brake]
    ruckig.Ruckig(1).calculate(wanted, best)
    limits = {"jerk_m_s3": jerk, "speed_m_s": speed, "accel_m_s2": accel, "brake_m_s2": brake}
    settings = [f"limits.{key}={value}" for key, value in limits.items()]
    settings += ["limits.wheel_speed_m_s=4", f"loop.rate_hz={rate_hz}", "motor.baud=2000000"]
    rig = Rig.driving([(0, 0), (length_m, 0)], *settings).finish()
    judge.assert_within_limits(rig)
    assert judge.goal_error(rig)[0] < 0.003
    moving = np.flatnonzero(np.array(rig.rows)[:, 1])
    return (moving[-1] - moving[0] + 1) / rate_hz / best.duration


@pytest.mark.parametrize(("length_m", "jerk"), [(0.05, 0.3), (1, 0.3), (4, 1), (1, 20)])
def test_a_straight_move_is_nearly_as_quick_as_ruckigs(length_m, jerk):
    assert 0.97 < share_of_the_optimum(length_m, jerk) <= 1.05


@pytest.mark.soak
def test_many_straight_moves_beside_ruckig():
    choose = random.Random(0)
    shares = [
        share_of_the_optimum(
            *(round(10 ** choose.uniform(*span), 3) for span in ((-1.5, 1.3), (-1, 1.3))),
            *(round(choose.uniform(*span), 2) for span in ((0.2, 2), (0.2, 1.5), (0.2, 1.5))),
            choose.choice([50, 100, 100]),
        )
        for _ in range(200)
    ]
    print(f"share of Ruckig's time: median {np.median(shares):.3f}, worst {max(shares):.3f}")
    assert max(shares) <= 1.05


@pytest.mark.parametrize("jerk", [0.3, 5])
def test_corners_keep_the_jerk_limit_and_use_it(jerk):
    rig = Rig.driving(AISLES, f"limits.jerk_m_s3={jerk}").finish()
    judge.assert_within_limits(rig)
    assert judge.peaks(rig)["jerk"] > 0.99
    assert judge.path_error_m(rig) < 0.006
    # It levels off at the arc's speed, and does not dip below it.
    on_arc = [row[1] for row in rig.rows if row[3] > 2.5 and row[4] < 0.4]
    assert 0.47 < min(on_arc) <= max(on_arc) < 0.5


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.soak) for n in range(2, 60))]
)
def test_pauses_and_speed_limits_at_any_moment_keep_it(seed):
    choose = random.Random(seed)
    rig = Rig.driving(AISLES, f"limits.jerk_m_s3={choose.choice([0.2, 1, 4])}")
    for _ in range(12):
        cap = (codes.LIMIT_SPEED, choose.randint(50_000, 1_000_000))
        rig.wait(choose.uniform(0.1, 1.5)).send(
            *choose.choice([(codes.PAUSE,), (codes.RESUME,), cap])
        )
    rig.send(codes.LIMIT_SPEED, UNSET)
    rig.send(codes.RESUME)
    judge.assert_within_limits(rig.finish())
    assert judge.path_error_m(rig) < 0.01


def test_uneven_ticks_keep_it():
    choose, rig = random.Random(0), Rig.driving([(0, 0), (3, 0)], "limits.jerk_m_s3=1")
    while not rig.events["arrived"]:
        rig.tick(dt_us=choose.randint(9700, 10_300))
    # A speed is a whole number of µm/s, and here that is 1% of what a tick may change.
    assert 0.99 < judge.peaks(rig)["jerk"] < 1.04
    assert judge.goal_error(rig)[0] < 0.003


@pytest.mark.parametrize("seed", range(4))
def test_very_late_ticks_never_carry_it_over_the_top_speed(seed):
    settings = "limits.jerk_m_s3=10", "limits.accel_m_s2=2", "loop.rate_hz=25"
    choose, rig = random.Random(seed), Rig.driving([(0, 0), (3, 0)], *settings)
    for _ in range(100):
        rig.tick(dt_us=choose.choice([40_000, 40_000, 15_000, 70_000, 150_000]))
    assert rig.robot.x_m == pytest.approx(3, abs=0.05)
    assert judge.peaks(rig)["speed"] == 1


def test_a_jog_keeps_it_and_its_curve():
    rig = Rig("limits.jerk_m_s3=1")
    for _ in range(40):
        rig.wait(0.1).send(codes.JOG, 600_000, 600_000)
    judge.assert_within_limits(rig.until(lambda: rig.core.at_rest))
    assert abs(abs(judge.track(rig) - 1j) - 1).max() < 0.025


def test_a_protective_stop_does_not_wait_for_it():
    rig = Rig.driving([(0, 0), (6, 0)], "limits.jerk_m_s3=0.5").wait(4)
    from_m = rig.robot.x_m
    rig.send(codes.PROTECTIVE_STOP)
    assert rig.until(lambda: rig.core.at_rest).wait(0.5).robot.x_m - from_m < 0.58
    del rig.rows[:]
    rig.send(codes.RESUME)
    judge.assert_within_limits(rig.finish())


@pytest.mark.parametrize("jerk", [[], ["limits.jerk_m_s3=1"]])
def test_limits_that_are_lowered_at_a_hold_apply_to_the_path_already_planned(jerk):
    rig = Rig.driving([(0, 0), Node(0.3, 0, hold=True), (3, 0), (3, 2)], *jerk)
    lower = codes.LIMIT_ACCELERATION, 200_000, 250_000, 100_000
    assert rig.wait(0.5).send(*lower) == codes.REFUSED_MOVING
    assert rig.until(lambda: rig.core.at_rest).send(*lower) == codes.ACCEPTED
    loaded = len(rig.rows)
    rig.send(codes.RESUME)
    assert judge.path_error_m(rig.finish()) < 0.005
    del rig.rows[:loaded]
    peaks = judge.peaks(rig)
    assert [peaks[name] for name in ("accel", "brake", "lateral")] == pytest.approx(
        [0.396, 0.495, 0.196], abs=0.0051
    )
    assert rig.send(codes.LIMIT_ACCELERATION, UNSET, UNSET, UNSET) == codes.ACCEPTED
    assert judge.peaks(rig.follow([(3, 2), (3, 3)]).finish())["accel"] > 0.99


@pytest.mark.parametrize("words", [(500_001, UNSET, UNSET), (UNSET, 0, UNSET), (UNSET, UNSET, -5)])
def test_a_limit_can_only_be_lowered(words):
    assert Rig().send(codes.LIMIT_ACCELERATION, *words) == codes.REFUSED_OUT_OF_RANGE
