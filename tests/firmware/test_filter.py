"""Fixes as evidence: the covariance, stated and learnt noise, order, doubt and slip."""

import math
import random

import numpy as np
import pytest

from support.rig import Rig, micro
from trundle import codes
from trundle.codes import UNSET
from trundle_host.model.route import Node


def send_fix(rig, row, off=(0.0, 0.0, 0.0), sigma_m=None, sigma_deg=None):
    """The truth of an earlier tick, and an error. Returns the fix's event."""
    pose = [micro(true + error) for true, error in zip(rig.rows[row][3:6], off, strict=True)]
    sigma_um = UNSET if sigma_m is None else micro(sigma_m)
    sigma_urad = UNSET if sigma_deg is None else micro(math.radians(sigma_deg))
    assert not rig.send(codes.FIX, rig.inputs[row][0], *pose, UNSET, sigma_um, sigma_urad)
    return rig.events["fix"][-1]


def noise(dice, sigma_m, sigma_deg=1):
    return dice.gauss(0, sigma_m), dice.gauss(0, sigma_m), dice.gauss(0, math.radians(sigma_deg))


def error_m(rig):
    return math.dist((rig.core.x_um / 1e6, rig.core.y_um / 1e6), rig.rows[-1][3:5])


def localised(rig, count, noise_m=0.02, seed=1, **stated):
    dice = random.Random(seed)
    for _ in range(count):
        send_fix(rig.wait(0.09), -5, noise(dice, noise_m), **stated)
    return rig


@pytest.mark.parametrize("sigma_m", [0.005, 0.02, 0.1])
@pytest.mark.parametrize("seed", [1, 6])  # With 6, jumps among the first fixes hide their noise.
def test_noise_is_learnt_and_averaged_away(sigma_m, seed):
    rig = localised(Rig().wait(0.1), 100, sigma_m, seed)
    assert rig.core.estimator.fusion.sources.slots[0].watch.sigma_um() / 1e6 == pytest.approx(
        1.3 * sigma_m, rel=0.35
    )
    assert error_m(rig) < sigma_m / 2
    assert sigma_m / 10 < rig.wait(0.1).core.sigma_100um / 1e4 < sigma_m * 0.75


def test_a_fix_moves_the_pose_by_what_its_sigma_deserves():
    moved = []
    for sigma_m in (0.001, 0.02, 1):
        rig = localised(Rig().wait(0.1), 30, 0, sigma_m=0.02, sigma_deg=1)
        send_fix(rig.wait(1), -1, (0.02, 0, 0), sigma_m, 1)
        moved.append(rig.wait(0.1).core.x_um / 20_000)
    assert moved[0] > 0.9
    assert 0.03 < moved[1] < 0.3
    assert moved[2] < 0.01


def test_the_uncertainty_grows_without_fixes_and_falls_with_one():
    rig = Rig.driving([(0, 0), (9, 0)])
    sigmas = [rig.wait(2).core.sigma_100um for _ in range(3)]
    assert 0 < sigmas[0] < sigmas[1] < sigmas[2]
    rig.send(codes.PAUSE)  # At speed, an unknown time offset leaves the position uncertain.
    send_fix(rig.wait(3), -1, sigma_m=0.005, sigma_deg=0.2)
    assert rig.wait(0.1).core.sigma_100um < 70


def test_exact_fixes_are_taken_whole_however_long_they_have_come():
    rig = Rig.driving([(0, 0), (9, 0)], "sim.diameter_left_m=0.102", "sim.diameter_right_m=0.102")
    for _ in range(40):
        send_fix(rig.wait(0.09), -1)
        assert error_m(rig) < 0.0004
    send_fix(rig, -1, (0.1, 0.05, 0))
    assert error_m(rig) == pytest.approx(math.hypot(0.1, 0.05), abs=0.001)


def test_the_order_of_fixes_hardly_matters():
    def end(order):
        dice, rig = random.Random(2), Rig.driving([(0, 0), (20, 0)]).wait(0.1)
        localised(rig, 4, sigma_m=0.02, sigma_deg=1)  # A source's very first fix counts for more.
        for _ in range(20):
            rig.wait(0.3)
            fixes = [(len(rig.rows) - age, noise(dice, 0.02)) for age in (25, 15, 5)]
            for index in order:
                assert send_fix(rig, *fixes[index], 0.02, 1).status == codes.FIX_ACCEPTED
        return rig.core.x_um - rig.robot.x_m * 1e6, rig.core.y_um - rig.robot.y_m * 1e6

    assert math.dist(end([0, 1, 2]), end([2, 0, 1])) < 2000


def test_a_brief_jump_is_doubted_and_a_lasting_one_believed():
    rig = localised(Rig().wait(0.1), 50)
    fates = [send_fix(rig.wait(0.09), -5, (0.2, 0, 0)).status for _ in range(9)]
    assert fates[:5] == [codes.FIX_OUTLIER] * 5
    assert fates[-2:] == [codes.FIX_ACCEPTED] * 2
    assert rig.core.x_um == pytest.approx(200_000, abs=10_000)
    assert not rig.wait(0.2).core.faults


@pytest.mark.parametrize("count", [3, 4, 5, 8])
def test_a_jump_among_the_first_fixes_is_doubted_though_the_pose_is_uncertain(count):
    rig = localised(Rig().wait(0.1), count, 0.014, seed=2)
    fates = [send_fix(rig.wait(0.09), -5, (0, 0.15, 0)).status for _ in range(3)]
    assert fates == [codes.FIX_OUTLIER] * 3
    assert error_m(rig.wait(0.1)) < 0.03


def test_a_fix_that_comes_out_of_order_does_not_excuse_a_jump():
    rough = {"sigma_m": 0.5, "sigma_deg": 10}
    rig = localised(Rig().wait(0.1), 30, 0.005, **rough)
    jump = 0, 1, 0
    fixes = [(-5, jump), (-20, (0, 0, 0)), (-5, jump), (-5, (0, 0, 0)), (-20, jump)]
    taken = [send_fix(rig.wait(0.09), *fix, **rough).status == codes.FIX_ACCEPTED for fix in fixes]
    assert taken == [False, True, False, True, False]


def test_a_coarse_encoder_does_not_hide_the_noise():
    learnt_um = []
    for seed in range(8):
        rig = Rig.driving([(0, 0), (9, 0)], "robot.counts_per_rev=60").wait(1)
        fusion = localised(rig, 30, 0.014, seed).core.estimator.fusion
        learnt_um.append(fusion.sources.slots[0].watch.sigma_um())
    assert np.median(learnt_um) == pytest.approx(14_000, rel=0.2)


@pytest.mark.parametrize("axis", range(3))
def test_a_lasting_shift_is_believed_though_every_other_fix_looks_likely(axis):
    rig = localised(Rig().wait(0.1), 50, sigma_m=0.02, sigma_deg=1)
    for shift in [0.14, 0.09] * 5:
        send_fix(rig.wait(0.09), -5, np.eye(3)[axis] * shift, sigma_m=0.02, sigma_deg=1)
    pose = rig.core.x_um, rig.core.y_um, rig.core.heading_urad
    assert pose[axis] == pytest.approx(115_000, abs=25_000)


def test_a_fix_that_says_it_is_rough_may_pass_the_fixed_gate():
    rig = Rig().wait(0.1)
    assert send_fix(rig, -1, (0.5, 0, 0)).status == codes.FIX_OUTLIER
    assert send_fix(rig, -1, (0.5, 0, 0), 0.5, 5).status == codes.FIX_ACCEPTED


@pytest.mark.parametrize("sigmas", [(-1, 0), (10_000_001, 0), (0, -1), (0, 3_141_594)])
def test_an_absurd_sigma_is_refused(sigmas):
    assert Rig().wait(0.1).send(codes.FIX, 0, 0, 0, 0, UNSET, *sigmas) == codes.REFUSED_OUT_OF_RANGE


@pytest.mark.parametrize(("grip", "slips"), [(0, True), (0.5, True), (0.9, False)])
@pytest.mark.parametrize("speed_m_s", [0.1, 1])
def test_slip_is_told_from_noise_and_drift(grip, slips, speed_m_s):
    rig = localised(Rig.driving([(0, 0), (30, 0)], f"limits.speed_m_s={speed_m_s}").wait(0.1), 30)
    rig.robot.left.grip = rig.robot.right.grip = grip
    localised(rig, round(15 / speed_m_s), seed=2)
    assert [each.fault for each in rig.events["fault"]][:1] == [codes.FAULT_SLIP] * slips


@pytest.mark.parametrize("back_m", [0.28, 1.0])
def test_one_fix_far_behind_is_not_slip(back_m):
    rig = Rig.driving([(0, 0), (30, 0)]).wait(3)
    for off_m in (0, 0, back_m, 0, 0, -back_m, 0, 0):
        send_fix(rig.wait(0.09 if back_m < 1 else 0.99), -1, (-off_m, 0, 0))
    assert not rig.wait(0.2).core.faults


def test_wheels_that_spin_in_a_turn_are_slip_too():
    rig = Rig.driving([(0, 0), Node(0, 0, heading_deg=170)], start=(0, 0, 0)).wait(0.1)
    rig.robot.left.grip = rig.robot.right.grip = 0
    assert localised(rig, 15).core.faults & codes.FAULT_SLIP
