"""`PoseHistory`, as a user with one moving object meets it. SciPy judges the rotations."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trundle.poses import PoseHistory
from trundle.poses.frames import Frames

SPIN_RAD_S = np.array([0.3, -1.0, 2.0])
TILT = Rotation.from_euler("xyz", (1, 0.5, -2))


def turned(t_s):
    return Rotation.from_rotvec(SPIN_RAD_S * t_s) * TILT


def tumbling(times_s, *sizes, **options):
    history = PoseHistory(*sizes, **options)
    for t_s in times_s:
        history.push(t_s, (2 * t_s, -t_s, 1), (-1) ** len(history) * turned(t_s).as_quat())
    return history


def test_on_a_floor_the_heading_goes_the_short_way_round():
    history = PoseHistory(8)
    history.push(1_700_000_002, (2, 4), heading_rad=-3)
    history.push(1_700_000_000, (0, 0), heading_rad=3)
    found = history.at(1_700_000_000.5)
    assert (found.status, found.position_m) == ("interpolated", (0.5, 1, 0))
    assert found.heading_rad == pytest.approx(3 + (math.tau - 6) / 4)
    assert history.velocity(1_700_000_001).angular_rad_s[2] == pytest.approx(math.pi - 3)


def test_by_index_by_range_and_in_a_loop():
    history = tumbling(range(6), 4)
    assert (len(history), history[0].t_s, history[-1].t_s) == (4, 2, 5)
    assert [each.t_s for each in history] == [2, 3, 4, 5]
    assert [each.t_s for each in history[-2:]] == [4, 5]
    assert [each.t_s for each in history.between(3, 4.5)] == [3, 4]
    with pytest.raises(IndexError, match="holds 4"):
        history[4]
    seen = []
    for each in history:
        seen.append(each.t_s)
        history.push(6, (0, 0))
    assert seen == [2, 3, 4, 5, 6]


def test_a_failed_lookup_says_why():
    history = tumbling((1, 2, 5), gap_s=2)
    statuses = [history.at(t_s).status for t_s in (0, 1, 3, 6)]
    assert statuses == ["too_old", "exact", "gap", "too_new"]
    assert history.at(6).why.endswith("its newest is 1.000000 s earlier")
    assert PoseHistory().at(0).status == PoseHistory().velocity(0).status == "empty"
    assert [bool(history.velocity(t_s)) for t_s in (0, 1, 2, 3, 5)] == [0, 1, 1, 0, 0]


def test_velocity():
    velocity = tumbling((0, 0.1, 0.3)).velocity(0.2)
    assert velocity.linear_m_s == pytest.approx((2, -1, 0))
    assert velocity.angular_rad_s == pytest.approx(SPIN_RAD_S, abs=1e-6)


def test_it_predicts_only_when_asked_and_only_so_far():
    history = tumbling((0, 0.999, 1))
    assert history.at(1.2).status == "too_new"
    found = history.at(1.2, extrapolate_s=0.2)
    assert (found.status, found.position_m) == ("extrapolated", pytest.approx((2.4, -1.2, 1)))
    assert (Rotation.from_quat(found.quaternion_xyzw) * turned(1.2).inv()).magnitude() < 1e-5
    assert history.at(1.200001, extrapolate_s=0.2).status == "too_new"
    assert history.at(-0.1, extrapolate_s=0.2).status == "too_old"
    for lone in (tumbling([1]), tumbling((0, 1), gap_s=0.5)):
        assert "needs two poses" in lone.at(1.1, extrapolate_s=1).why


def test_an_age_alone_keeps_that_long_at_any_rate(tmp_path):
    PoseHistory(keep_s=3).save(tmp_path / "empty.poses")
    history = PoseHistory.load(tmp_path / "empty.poses")
    for step in [*range(0, 5000, 10), *range(5000, 9000)]:
        history.push(step / 1000, (step, 0))
    assert [each.position_m[0] for each in history] == list(range(5999, 9000))
    assert history.store.ring.capacity == 4096


def test_key_frames_stand_in_and_are_saved(tmp_path):
    history = tumbling([step / 50 for step in range(200)], 4, trail_bytes=2048)
    history.save(tmp_path / "history.poses")
    for each in (history, PoseHistory.load(tmp_path / "history.poses")):
        found = each.at(1.5)
        assert found.position_m == pytest.approx((3, -1.5, 1), abs=0.005)
        error = Rotation.from_quat(found.quaternion_xyzw) * turned(1.5).inv()
        assert math.degrees(error.magnitude()) < 1
        assert each.velocity(1.5).linear_m_s == pytest.approx((2, -1, 0), abs=0.05)
        assert 4 == len(each) < len(each.between(0, 4)) < 40
        assert all(1 <= pose.t_s <= 2 for pose in each.between(1, 2))
    with pytest.raises(ValueError, match="a saved PoseHistory, not a Frames"):
        Frames.load(tmp_path / "history.poses")


def test_it_hangs_in_frames_and_is_read_in_place():
    history, frames = PoseHistory(), Frames()
    frames.hang("robot", "odom", history)
    frames.set_fixed("camera", "robot", (1, 0), heading_rad=1)
    history.push(3, (5, 0), heading_rad=math.pi / 2)
    assert frames.lookup("camera", "odom").position_m == pytest.approx((5, 1, 0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t_s": math.nan}, "finite number of seconds"),
        ({"t_s": 1.7e18}, "too large"),
        ({"t_s": None}, "not a time"),
        ({"t_s": (1, math.inf)}, "not a time"),
        ({"position_m": (0, math.nan)}, "2 or 3 finite numbers"),
        ({"position_m": (0,)}, "2 or 3 finite numbers"),
        ({"position_m": 4}, "2 or 3 finite numbers"),
        ({"heading_rad": math.nan}, "heading_rad must be a finite number"),
        ({"heading_rad": 1, "quaternion_xyzw": (0, 0, 0, 1)}, "give one of"),
        ({"quaternion_xyzw": (0, 0, 0, 0)}, "must not be zero"),
    ],
)
def test_a_push_that_raises_changes_nothing(change, cause):
    history = tumbling((0, 1), 2)
    with pytest.raises(ValueError, match=cause):
        history.push(**{"t_s": 2, "position_m": (0, 0)} | change)
    assert [each.pose for each in history] == [each.pose for each in tumbling((0, 1), 2)]


@pytest.mark.parametrize("name", ["capacity", "keep_s", "gap_s", "trail_bytes", "error_m"])
@pytest.mark.parametrize("value", [-1, math.nan, math.inf])
def test_bad_sizes_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        PoseHistory(**{name: value})
