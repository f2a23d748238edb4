import math
import random

import pytest

from trundle.estimate.estimator import Estimator
from trundle.estimate.odometry import Odometry, count_step
from trundle_host.settings import load_settings

WRAP = 2**30


def config(*settings):
    return load_settings(None, [f"robot.{setting}" for setting in settings]).config()


def integrate(robot, steps):
    """The firmware's end pose, and that of exact arcs in floats."""
    odometry = Odometry(robot)
    odometry.update(0, 0, odometry.longest_um)
    per_count = math.pi / robot.counts_per_1000_revs / 1e6
    left = right = x = y = heading = 0
    for left_step, right_step in steps:
        left, right = left + left_step, right + right_step
        odometry.update(left % WRAP, right % WRAP, odometry.longest_um)
        assert not odometry.jumped
        left_m = left_step * per_count * robot.diameter_left_nm * robot.encoder_sign_left
        right_m = right_step * per_count * robot.diameter_right_nm * robot.encoder_sign_right
        turn = (right_m - left_m) / (robot.track_um / 1e6)
        chord = (left_m + right_m) / 2 * (math.sin(turn / 2) / (turn / 2) if turn else 1)
        x += chord * math.cos(heading + turn / 2)
        y += chord * math.sin(heading + turn / 2)
        heading += turn
    off_m = math.hypot(odometry.x_um / 1e6 - x, odometry.y_um / 1e6 - y)
    return off_m, abs(math.remainder(odometry.heading_urad / 1e6 - heading, math.tau))


@pytest.mark.parametrize(
    "settings",
    [
        (),
        ("diameter_left_m=0.1003", "counts_per_rev=2796.8", "encoder_sign_left=-1"),
        ("track_m=0.03", "diameter_left_m=0.01", "diameter_right_m=0.01", "counts_per_rev=31000"),
        ("track_m=3", "diameter_left_m=1", "diameter_right_m=0.99", "counts_per_rev=3150"),
    ],
)
def test_agrees_with_exact_arcs(settings):
    dice = random.Random(1)
    steps = []
    for _ in range(50):
        steps += [(dice.randint(-130, 130), dice.randint(-130, 130))] * 100
    off_m, off_rad = integrate(config(*settings), steps)
    assert off_m < 0.0002
    assert off_rad < 50e-6


def test_rounding_does_not_add_up_over_500_m():
    off_m, off_rad = integrate(config(), [(-1234, 1234)] + [(130, 130)] * 50_000)
    assert off_m < 0.002  # 3 µrad of heading, which is 1 µm between the wheels
    assert off_rad < 5e-6


def test_a_creep_of_single_counts_is_not_lost():
    fine = config("counts_per_rev=300000")
    off_m, _ = integrate(fine, [(-20_000, 20_000)] + [(1, 1)] * 20_000)
    assert off_m < 3e-6


@pytest.mark.parametrize("step", [(2000, 6000), (-9000, 9000), (30_000, 100_000), (100, 600)])
def test_one_long_step_is_one_arc(step):
    assert integrate(config(), [step])[0] < 10e-6


@pytest.mark.parametrize(
    ("modulus", "readings", "steps"),
    [
        (65536, (2, 65534, 2), [-4, 4]),
        (65536, (32767, WRAP - 32768, WRAP - 2, 1), [1, 32766, 3]),
        (9000, (8998, 3), [5]),
        (1_000_000_000, (999_999_998, 3, 999_999_999), [5, -4]),
        (0, (WRAP - 3, 2, WRAP - 1), [5, -3]),
    ],
)
def test_counters_wrap_the_short_way(modulus, readings, steps):
    pairs = zip(readings[1:], readings, strict=False)
    assert [count_step(new, old, modulus, WRAP - 1) for new, old in pairs] == steps


def test_the_modulus_is_a_setting():
    estimator = Estimator(config("counter_modulus=9000"), 0, 0, 0)
    estimator.update(0, 8998, 8998)
    estimator.update(10_000, 3, 3)
    assert estimator.estimate.x_um == pytest.approx(5 * math.pi * 100_000 / 4096, abs=1)


def test_the_first_reading_is_the_origin():
    estimator = Estimator(config(), 0, 0, 0)
    estimator.update(0, 120_000, 118_000)
    odometry = estimator.odometry
    assert (estimator.estimate.x_um, estimator.estimate.y_um, estimator.estimate.heading_urad) == (
        0,
        0,
        0,
    )
    assert (odometry.left_um, odometry.right_um, odometry.jumped) == (0, 0, False)


def test_a_missed_reading_loses_nothing():
    estimator = Estimator(config(), 0, 0, 0)
    estimator.update(0, 1000, 1000)
    estimator.wait(10_000)
    estimator.update(20_000, 1020, 1020)
    assert estimator.estimate.x_um == pytest.approx(20 * math.pi * 100_000 / 4096, abs=1)


@pytest.mark.parametrize(("after_us", "jumped"), [(10_000, True), (100_000, False)])
def test_a_jump_is_judged_by_the_measured_time(after_us, jumped):
    estimator = Estimator(config(), 0, 0, 0)
    estimator.update(0, 0, 0)
    estimator.update(after_us, 1500, 1500)
    assert estimator.odometry.jumped == jumped
    assert (estimator.estimate.x_um == 0) == jumped
    assert estimator.odometry.left_um == pytest.approx(115_048, abs=1)
    estimator.update(after_us + 10_000, 1510, 1510)
    assert not estimator.odometry.jumped


def test_the_travel_of_a_long_tick_may_come_in_the_next_one_but_no_later():
    estimator, jumps = Estimator(config(), 0, 0, 0), []
    for now_us, counts in (0, 0), (90_000, 130), (100_000, 1300), (110_000, 2470):
        estimator.update(now_us, counts, counts)
        jumps.append(estimator.odometry.jumped)
    assert jumps == [False, False, False, True]


def test_the_map_pose_is_smooth_where_the_odometry_frame_wraps():
    estimator = Estimator(config(), 499_000_000, 0, 0, False)
    estimator.set_pose(0, 0, 1_570_796)
    for tick in range(101):
        estimator.update(tick * 10_000, tick * 10_000, tick * 10_000)
    assert estimator.odometry.x_um < 0
    assert estimator.estimate.y_um == pytest.approx(1e6 * math.pi * 100_000 / 4096, abs=100)
    assert abs(estimator.estimate.x_um) < 100
