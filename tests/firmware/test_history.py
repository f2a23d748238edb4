import math
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trundle.poses import si
from trundle.poses.history import History
from trundle.poses.pose import EMPTY, EXACT, GAP, INTERPOLATED, TOO_NEW, TOO_OLD, Pose
from trundle.poses.trail import Trail

WRAP = 2**30


def urad(degrees):
    return round(math.radians(degrees) * 1e6)


def test_headings_go_the_short_way():
    history, pose = History(), Pose()
    history.push(0, 0, 0, urad(170))
    history.push(100_000, 0, 0, urad(-170))
    assert history.at(50_000, pose) == INTERPOLATED
    assert abs(pose.heading_urad) == pytest.approx(urad(180), abs=1)


def test_one_stamp_takes_one_slot():
    history, pose = History(8, trail=Trail()), Pose()
    history.push(0, 7, 0, 0)
    for x_um in range(10_000):
        assert history.push(10_000, 1000 * x_um, 0, 0)
    assert (history.count, history.trail.count) == (2, 1)
    assert (history.at(0, pose), pose.x_um) == (EXACT, 7)
    assert (history.latest(pose), pose.x_um) == (EXACT, 9_999_000)


def test_the_clock_wraps():
    history, pose = History(), Pose()
    history.push(WRAP - 10, 0, 0, 0)
    history.push(10, 200, -100, 0)
    assert history.at(0, pose) == INTERPOLATED
    assert (pose.x_um, pose.y_um) == (100, -50)


def test_a_planar_pose_answers_in_3d():
    history, pose = History(), Pose()
    history.push(0, 1_000_000, 2_000_000, urad(90))
    history.latest(pose)
    assert si.position_m(pose) == (1, 2, 0)
    assert si.quaternion_xyzw(pose) == pytest.approx((0, 0, 0.5**0.5, 0.5**0.5), abs=2e-6)


def test_motion_is_in_the_frame_of_the_first_pose():
    history, pose = History(), Pose()
    history.push(0, 1_000_000, 1_000_000, urad(90))
    history.push(1000, 0, 3_000_000, urad(180))
    assert history.motion(0, 1000, pose) == EXACT
    assert (pose.x_um, pose.y_um) == pytest.approx((2_000_000, 1_000_000), abs=3)
    assert pose.heading_urad == pytest.approx(urad(90), abs=1)
    assert history.motion(0, 500, pose) == INTERPOLATED
    assert history.motion(0, 1001, pose) == TOO_NEW
    assert history.motion(WRAP - 1, 1000, pose) == TOO_OLD


def test_a_purge_reaches_the_trail():
    history, pose = History(4, trail=Trail()), Pose()
    for tick in range(100):
        history.push(tick * 10_000, tick * 1000, 0, 0)
    assert history.at(400_000, pose) == INTERPOLATED
    history.purge(990_000, 500_000)
    assert history.at(489_999, pose) == TOO_OLD
    assert (history.at(490_000, pose), pose.x_um) == (INTERPOLATED, 49_000)


def test_preserving_keeps_the_recent_poses_and_still_follows_the_robot():
    history, pose = History(50, trail=Trail()), Pose()
    for tick in range(5000):
        history.preserve = 100 <= tick < 4990
        history.push(tick * 10_000, tick * 1000, 0, 0)
        if tick > 100:
            assert history.at(tick * 10_000 - 5000, pose) == INTERPOLATED
            assert pose.x_um == pytest.approx(tick * 1000 - 500, abs=200)
    assert all(history.at(tick * 10_000, pose) == EXACT for tick in range(61, 100))


STEPS = st.one_of(st.integers(-3, 12), st.integers(-(2**27), 2**27))
ACTIONS = st.lists(st.tuples(st.sampled_from("pppag"), STEPS, st.integers(-(10**6), 10**6)))


@given(st.integers(2, 6), st.integers(0, WRAP - 1) | st.integers(WRAP - 30, WRAP - 1), ACTIONS)
def test_the_ring_is_a_plain_list(capacity, now, actions):
    history, pose = History(capacity, gap_us=9), Pose()
    history.push(now, 0, 0, 0)
    plain, refused = [(now, 0)], 0
    for action, step, x_um in actions:
        asked = now + (step if plain else abs(step))
        times = [t for t, _ in plain]
        if action == "p":
            taken = not plain or asked >= now
            assert history.push(asked % WRAP, x_um, 0, 0) == taken
            refused += not taken
            if taken:
                now = asked
                plain = [*(each for each in plain if each[0] != now), (now, x_um)][-capacity:]
        elif action == "g" and plain:
            history.purge((now + 2) % WRAP, abs(step))
            plain = [each for each in plain if now + 2 - each[0] <= abs(step)]
        elif action == "a":
            rank = bisect_right(times, asked)
            status = history.at(asked % WRAP, pose)
            if asked in times:
                assert (status, pose.x_um) == (EXACT, plain[rank - 1][1])
            elif rank in (0, len(plain)):
                assert status == (TOO_NEW if rank else TOO_OLD if plain else EMPTY)
            elif times[rank] - times[rank - 1] > 9:
                assert status == GAP
            else:
                (t0, x0), (t1, x1) = plain[rank - 1 : rank + 1]
                assert status == INTERPOLATED
                assert pose.x_um == pytest.approx(x0 + (x1 - x0) * (asked - t0) / (t1 - t0), abs=1)
            first = now - abs(step)
            inside = [each.x_um for each in history.between(first % WRAP, (now - 1) % WRAP, pose)]
            assert inside == [x for t, x in plain if first <= t < now]

        assert (history.count, history.refused) == (len(plain), refused)
        for index in range(-len(plain), len(plain)):
            assert history.get(index, pose) == EXACT
            assert (pose.stamp_us, pose.x_um) == (plain[index][0] % WRAP, plain[index][1])
        assert history.get(len(plain), pose) == (TOO_NEW if plain else EMPTY)
        assert history.get(-len(plain) - 1, pose) == (TOO_OLD if plain else EMPTY)
