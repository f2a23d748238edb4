"""`Frames`: judged by tf2, and as a user with a camera on a lift meets it."""

import math
import os
import runpy
from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.frames_runs import has_tf2, run_beside_tf2
from support.scripts import MICROPYTHONS, run_script
from support.trees import SCRIPTS, START_S, assert_agree, random_tree, worst_errors
from trundle.poses.frames import Frames
from trundle.poses.history import History
from trundle.poses.pose import Pose
from trundle.poses.track import Track

USER = SCRIPTS / "frames_user.py"
look_up = runpy.run_path(str(USER))["look_up"]


@pytest.fixture
def frames():
    frames = Frames(gap_s=2)
    for t_s, x_m in ((0, 0), (1, 1), (2, 2), (5, 5)):
        frames.push("base_link", "odom", START_S + t_s, (x_m, 0, 0), euler_rad=(0, 0, math.pi / 2))
    frames.push("lift", "base_link", START_S + 0.5, (0, 0, 0))
    frames.push("lift", "base_link", START_S + 1.5, (0, 0, 2))
    frames.set_fixed("camera", "lift", (0.1, 0, 0))
    return frames


@pytest.mark.parametrize("trees", [40, pytest.param(2000, marks=pytest.mark.soak)])
def test_it_agrees_with_tf2_and_refuses_where_tf2_does(trees):
    if not has_tf2():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Debian's python3-tf2")
    cases = [random_tree(seed) for seed in range(trees)]
    ours, theirs = look_up(cases), run_beside_tf2(str(SCRIPTS / "tf2_judge.py"), cases)
    assert_agree(ours, theirs, least=10 * trees)
    refusals = {each for each in ours if isinstance(each, str)}
    assert refusals == {"too_old", "too_new", "unknown_frame", "not_connected"}


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_micropython_gives_the_same(kind):
    cases = [random_tree(seed) for seed in range(4)]
    assert_agree(run_script(kind, USER, ["look_up", cases]), look_up(cases), least=40)


def test_a_camera_on_a_lift_on_a_robot(frames):
    found = frames.lookup("camera", "odom", START_S + 1.25)
    assert (found.status, found.stamp) == ("interpolated", (START_S + 1, 250_000_000))
    assert found.position_m == pytest.approx((1.25, 0.1, 1.5))
    assert found.apply((1, 0, 0)) == pytest.approx((1.25, 1.1, 1.5))
    assert found.heading_rad == pytest.approx(math.pi / 2)
    assert frames.lookup("camera", "odom").t_s == START_S + 1.5
    assert frames.lookup("camera", "lift").t_s is None
    moved = frames.motion("camera", START_S + 0.5, START_S + 1.5, "odom")
    assert moved.position_m == pytest.approx((0, -1, 2), abs=1e-6)
    assert (list(frames), len(frames)) == (["base_link", "camera", "lift", "odom"], 4)
    assert [each.t_s - START_S for each in frames.poses("camera", "odom")] == [0.5, 1, 1.5]


@pytest.mark.parametrize("angles", [(0.3, -0.8, 2.5), (0, math.pi / 2, 1), (0, -math.pi / 2, -2)])
def test_an_orientation_comes_back_in_every_form(angles):
    frames, rotation = Frames(), Rotation.from_euler("xyz", angles)
    frames.set_fixed("a", "b", (0, 0, 0), matrix=rotation.as_matrix())
    assert frames.lookup("a", "b").euler_rad == pytest.approx(angles, abs=1e-6)
    assert np.allclose(frames.lookup("a", "b").matrix, rotation.as_matrix(), atol=1e-7)


@pytest.mark.parametrize(
    ("frame", "t_s", "status", "lacking", "words"),
    [
        ("camera", 0.25, "too_old", "lift", "its oldest is 0.250000 s later"),
        ("camera", 1.75, "too_new", "lift", "'lift' in 'base_link' has no pose at 1700000001.75"),
        ("base_link", 3, "gap", "base_link", "a gap of over 2.000000 s"),
        ("fork", 1, "empty", "fork", "'fork' in 'lift' has no poses"),
        ("camra", 1, "unknown_frame", "camra", "there are: base_link, camera,"),
        ("shelf", 1, "not_connected", "map", "nothing joins 'map', above 'shelf', to 'odom'"),
    ],
)
def test_a_failure_says_which_frame_lacks_what(frames, frame, t_s, status, lacking, words):
    frames.add("fork", "lift", 4)
    frames.set_fixed("shelf", "map", (1, 2, 3))
    found = frames.lookup(frame, "odom", START_S + t_s)
    assert (bool(found), found.status, found.frame, found.position_m) == (
        False,
        status,
        lacking,
        None,
    )
    assert words in found.why
    with pytest.raises(LookupError, match=lacking):
        found.apply((0, 0, 0))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("odom", "camera", 1, (0, 0, 0)), "loop: odom in camera in lift in base_link in odom"),
        (("new", "new", 1, (0, 0, 0)), "loop"),
        (("lift", "odom", 1, (0, 0, 0)), "hangs from 'base_link'"),
        (("camera", "lift", 1, (0, 0, 0)), "takes no pushes"),
        (("new", "", 1, (0, 0, 0)), "name"),
        (("new", "odom", math.nan, (0, 0, 0)), "finite"),
        (("new", "odom", 1.7e12, (0, 0, 0)), "too large to be in seconds"),
        (("new", "odom", np.float32(START_S), (0, 0, 0)), "32-bit float"),
        (("new", "odom", "noon", (0, 0, 0)), "not a time"),
        (("lift", "base_link", START_S + 2, (0,)), "2 or 3 finite numbers"),
        (("lift", "base_link", START_S + 2, (0, 0, 1e300)), "within"),
        (("lift", "base_link", START_S + 2, (0, 0, 0), (0, 0, 0, 0)), "zero"),
    ],
)
def test_a_push_that_raises_changes_nothing(frames, tmp_path, arguments, words):
    frames.save(tmp_path / "before")
    with pytest.raises(ValueError, match=words):
        frames.push(*arguments)
    frames.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_every_form_of_a_time_is_the_same_time():
    frames = Frames()
    frames.push("a", "b", -2.5, (1, 0, 0))
    frames.push("a", "b", "1305031098.6659", (2, 0, 0))
    for t_s in (1305031098.6659, (1305031098, 665_900_000), "1.305031098665900000e+09", "-2.5"):
        assert frames.lookup("a", "b", t_s).status == "exact"


def test_a_frame_may_leap_to_a_far_out_map():
    frames = Frames()
    frames.push("odom", "utm", 0, (0, 0, 0))
    frames.push("odom", "utm", 1, (512_345.678901, 9_876_543.210987, -3))
    assert frames.lookup("odom", "utm", 1).position_m == (512_345.678901, 9_876_543.210987, -3)


def test_a_full_ring_takes_a_late_pose_only_among_those_that_it_keeps():
    frames = Frames(3)
    taken = [frames.push("a", "b", t_s, (t_s, 0, 0)) for t_s in (2, 6, 1, 4, 0, 4, 3)]
    assert taken == [True, True, True, True, False, True, True]
    assert [found.position_m[0] for found in frames.poses("a")] == [3, 4, 6]
    assert (len(frames.moving("a")), frames.moving("a").ring.refused) == (3, 1)


def test_the_integer_stores_hang_in_the_tree():
    history, frames = History(), Frames()
    frames.hang("base_link", "odom", history, zero_s=START_S)
    assert frames.lookup("base_link", "odom").status == "empty"
    history.push(0, 0, 0, 0, lap=1)
    history.push(100_000, 50_000, 0, 200_000)
    found = frames.lookup("base_link", "odom", START_S + 2**30 / 1e6 + 0.05)
    assert (*found.position_m, found.heading_rad) == pytest.approx((0.025, 0, 0, 0.1), abs=1e-5)
    assert frames.lookup("base_link", "odom", 0).status == "too_old"
    assert len(list(frames.poses("base_link"))) == 2


@pytest.mark.parametrize("bad", [4000.5, None, "1", 1 << 70])
@pytest.mark.parametrize("place", range(4))
def test_a_push_to_a_full_integer_store_happens_whole_or_not_at_all(bad, place):
    history, track = History(4), Track("lift", 4)
    for step in range(4):
        history.push(100_000 * step, 1000 * step, 0, 0)
        track.push(100_000 * step, 1000 * step, 0, 0, 0, 0, 0, 1)
    for store, words in (
        (history, [400_000, 4000, 0, 0]),
        (track, [400_000, 4000, 0, 0, 0, 0, 0, 1]),
    ):
        before = store.words.tolist(), store.newest, store.count
        words[place] = bad
        with suppress(TypeError, OverflowError):
            assert not store.push(*words)
        assert (store.words.tolist(), store.newest, store.count) == before


def test_a_store_has_a_length_and_gives_separate_poses():
    track = Track("lift", 3)
    assert (len(track), list(track)) == (0, [])
    for step in range(5):
        track.push(step, 10 * step, 0, 0, 0, 0, 0, 1)
    assert (len(track), [pose.x_um for pose in list(track)]) == (3, [20, 30, 40])
    assert [pose.x_um for pose in list(track.between(3, 4))] == [30, 40]
    shared = Pose()
    assert list(track.between(3, 4, shared)) == [shared, shared]


def thinned_errors(rows, **retention):
    frames = Frames(1, **retention)
    for t_s, *pose in rows:
        frames.push("a", "b", t_s, pose[:3], pose[3:])
    found = [frames.lookup("a", "b", t_s).pose for t_s in rows[:, 0]]
    return frames.moving("a").trail, *worst_errors(found, rows[:, 1:])


def test_key_frames_of_a_real_camera_take_a_twentieth(public_data):
    rows = np.loadtxt(public_data / "tum" / "freiburg1_xyz-groundtruth.txt")
    twentieth = len(rows) * 36 // 20  # of a `Track`, whose poses are smaller than those of `Frames`
    trail, error_m, error_deg = thinned_errors(rows, trail_bytes=twentieth)
    print(f"{len(list(trail.samples()))} key frames, {trail.used_bytes} B of {len(rows) * 36}")
    print(f"{error_m * 1e3:.2f} mm, {error_deg:.3f}°")
    assert trail.used_bytes <= twentieth
    assert 0.003 < error_m <= 0.005 and 0.5 < error_deg <= 1


@pytest.mark.parametrize(("error_m", "error_deg"), [(0.0001, 0.01), (0.005, 1), (0.5, 30)])
def test_key_frames_keep_their_error_through_tumbling_and_leaps(error_m, error_deg):
    random = np.random.default_rng(1)
    wildness = np.repeat(random.choice([0, 1e-4, 0.01, 0.2, 50], 20), 30)[:, None]
    poses = np.cumsum(random.normal(size=(600, 7)) * wildness, axis=0) + 1
    poses[:, 3:] = np.cumsum(random.normal(size=(600, 4)) * wildness[::-1], axis=0) + 1
    poses[:, 3:] *= random.choice([-1, 1], (600, 1))
    rows = np.column_stack([np.cumsum(random.choice([1e-3, 0.01, 5000], 600)), poses])
    _, worst_m, worst_deg = thinned_errors(
        rows, trail_bytes=20_000, error_m=error_m, error_deg=error_deg
    )
    assert error_m / 2 < worst_m <= error_m and error_deg / 3 < worst_deg <= error_deg


def test_key_frames_keep_gaps_and_forget_the_oldest():
    frames = Frames(2, gap_s=1, trail_bytes=512)
    for t_s in [*range(300), *range(310, 320), 330, 331]:
        frames.push("a", "b", t_s, (t_s % 2, 0, 0))
    statuses = [frames.lookup("a", "b", t_s).status for t_s in (5, 298.5, 305, 310, 325, 330)]
    assert statuses == ["too_old", "interpolated", "gap", "interpolated", "gap", "exact"]
    assert not frames.push("a", "b", 315.5, (0, 0, 0))
