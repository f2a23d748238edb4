import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from trundle.fixed import ONE_Q
from trundle.poses import si
from trundle.poses.pose import EXACT, INTERPOLATED, Pose
from trundle.poses.track import Track

ORIGIN = (0, 0, 0)


def apart_deg(pose, rotation):
    return math.degrees((Rotation.from_quat(si.quaternion_xyzw(pose)) * rotation.inv()).magnitude())


def test_slerp_and_motion_agree_with_scipy_at_every_angle():
    dice = np.random.default_rng(1)
    pose = Pose()
    for angle in [0, math.pi - 1e-4, *np.geomspace(1e-7, 3.1, 200)]:
        first = Rotation.from_quat(dice.normal(size=4))
        axis = dice.normal(size=3)
        second = first * Rotation.from_rotvec(angle * axis / np.linalg.norm(axis))
        places = dice.uniform(-250, 250, (2, 3))
        track = Track("camera")
        track.push(0, *si.pose_words(places[0], first.as_quat()))
        track.push(100_000, *si.pose_words(places[1], second.as_quat() * dice.choice([-3, 0.2])))
        stamp_us = int(dice.integers(1, 100_000))
        share = stamp_us / 100_000
        assert track.at(stamp_us, pose) == INTERPOLATED
        expected = Slerp([0, 1], Rotation.concatenate([first, second]))(share)
        assert apart_deg(pose, expected) < 0.001
        assert si.position_m(pose) == pytest.approx([1 - share, share] @ places, abs=3e-6)
        yaw, pitch, _ = expected.as_euler("ZYX")
        off_rad = math.remainder(pose.heading_urad / 1e6 - yaw, math.tau)
        assert abs(off_rad) * math.cos(pitch) < 2e-5

        assert track.motion(0, 100_000, pose) == EXACT
        assert apart_deg(pose, first.inv() * second) < 0.001
        step = first.inv().apply(places[1] - places[0])
        assert si.position_m(pose) == pytest.approx(step, abs=1e-5 * np.linalg.norm(step))


@pytest.mark.parametrize("second", [(0, 0, 0, -ONE_Q), (0, 0, 1, ONE_Q + 1), (0, 0, 0, 1)])
def test_opposite_signs_and_a_dot_product_over_one_are_no_turn(second):
    track, pose = Track("lift"), Pose()
    track.push(0, *ORIGIN, 0, 0, 0, ONE_Q + 1)
    track.push(10, *ORIGIN, *second)
    assert track.at(5, pose) == INTERPOLATED
    assert apart_deg(pose, Rotation.identity()) < 1e-4


def test_a_zero_quaternion_and_a_far_position_are_refused_and_counted():
    track = Track("lift")
    assert not track.push(0, *ORIGIN, 0, 0, 0, 0)
    assert not track.push(0, 500_000_001, 0, 0, 0, 0, 0, 1)
    assert (track.count, track.refused) == (0, 2)


def test_every_form_of_an_orientation_is_the_same():
    half_turns = Rotation.from_rotvec(math.pi * np.eye(3))
    others = Rotation.from_quat(np.random.default_rng(2).normal(size=(30, 4)))
    for rotation in Rotation.concatenate([half_turns, others]):
        for form in ({"matrix": rotation.as_matrix()}, {"euler_rad": rotation.as_euler("xyz")}):
            parts = si.pose_words(ORIGIN, **form)[3:]
            assert (Rotation.from_quat(parts) * rotation.inv()).magnitude() < 1e-7


@pytest.mark.parametrize(
    ("position", "form", "cause"),
    [
        ((0, math.nan, 0), {"euler_rad": ORIGIN}, "finite"),
        ((0, 0), {"euler_rad": ORIGIN}, "3 finite"),
        ((501, 0, 0), {"euler_rad": ORIGIN}, "500 m"),
        (ORIGIN, {"quaternion_xyzw": (0, 0, math.nan, 1)}, "finite"),
        (ORIGIN, {"quaternion_xyzw": (0, 0, 0, 0)}, "zero"),
        (ORIGIN, {"euler_rad": (0, math.inf, 0)}, "finite"),
        (ORIGIN, {"matrix": np.diag([1, 1, -1])}, "not a rotation"),
        (ORIGIN, {"matrix": 2 * np.eye(3)}, "not a rotation"),
        (ORIGIN, {}, "one of"),
        (ORIGIN, {"matrix": np.eye(3), "euler_rad": ORIGIN}, "one of"),
    ],
)
def test_what_is_no_pose_is_refused_at_the_edge(position, form, cause):
    with pytest.raises(ValueError, match=cause):
        si.pose_words(position, **form)
