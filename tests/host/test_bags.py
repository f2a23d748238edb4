"""ROS bags: a log exported as one, and a robot's own replayed."""

import re
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rosbags", reason="needs the bags extra")

from rosbags.highlevel import AnyReader

from support import eventful
from support.bags import KINDS, START_S, Recording
from support.links import whole
from trundle_host.client import Pose, connect
from trundle_host.files.readers.bag import read_bag
from trundle_host.model.reckoning import compose, heading_of, wrapped
from trundle_host.settings import Settings

# Two seconds at 0.5 m/s and 1 rad/s, on the reference robot: an arc with a radius of 0.5 m.
T_S = np.arange(101) / 50
RATES = np.array([0.35, 0.65]) / 0.05
END = 0.5 * np.sin(2), 0.5 * (1 - np.cos(2)), 2
WHEELS = "wheel_left_joint", "wheel_right_joint"


def arc(kind="sqlite3", state=lambda t_s: (WHEELS, RATES * t_s + 40), **options):
    recording = Recording(kind)
    for t_s in T_S:
        recording.joints(t_s, *state(t_s), **options)
    return recording


@pytest.fixture
def replay(cli, tmp_path):
    def replay(recording, *options):
        path = recording if isinstance(recording, Path) else recording.save(tmp_path)
        return cli("replay", path, "-o", tmp_path / "out.mcap", "--on", "cpython", *options)

    def end():
        last = whole(tmp_path / "out.mcap").ticks[-1]
        return [last[name] / 1e6 for name in ("x_um", "y_um", "heading_urad")]

    replay.end = end
    return replay


@pytest.mark.parametrize("kind", KINDS)
def test_wheel_joints_replay_to_where_the_robot_went(replay, cli, tmp_path, kind):
    bag = arc(kind).save(tmp_path)
    for path in [bag, *(file for file in bag.glob("*") if file.suffix != ".yaml")]:
        assert "the joints 'wheel_left_joint', 'wheel_right_joint'" in replay(path).err
        assert replay.end() == pytest.approx(END, abs=1e-3)
    assert whole(tmp_path / "out.mcap").t_s == pytest.approx(START_S + T_S, abs=1e-6, rel=0)
    assert cli("replay", tmp_path / "out.mcap", "--on", "cpython").code == 0


def test_a_bag_of_humble_holds_no_message_definitions_and_needs_none(replay, tmp_path):
    bag = arc().save(tmp_path)
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash"
        )
    metadata = (bag / "metadata.yaml").read_text().replace("version: 8", "version: 5")
    (bag / "metadata.yaml").write_text(re.sub(r" *type_description_hash:\s*\w+\n", "", metadata))
    assert replay(bag).code == 0
    assert replay.end() == pytest.approx(END, abs=1e-3)


def apart():
    recording = arc(state=lambda t_s: (["l_wheel"], [RATES[0] * t_s]))
    for t_s in np.arange(-1, 70) / 33:
        recording.joints(t_s, ["r_wheel"], [RATES[1] * t_s])
    return recording


def repeated():
    recording = arc(topic="/base/joint_states")
    for t_s in T_S:
        recording.joints(t_s, WHEELS, [0, 0], topic="/all_joints")
    return recording


def shuffled():
    recording = arc()
    messages = recording.messages
    messages[5:7] = (*messages[5][:2], messages[6][2]), (*messages[6][:2], messages[5][2])
    return recording


def wrapped_at_10_hz():
    recording = Recording()
    for t_s in T_S[::5]:
        recording.joints(t_s, WHEELS, (RATES * t_s + 2 * np.pi) % (4 * np.pi) - 2 * np.pi)
    return recording


def with_zeros(start_rad):
    recording = Recording()
    for row, t_s in enumerate(T_S):
        recording.joints(t_s, WHEELS, RATES * t_s + start_rad)
        if row % 5 == 2:
            recording.joints(t_s + 0.01, WHEELS, [0, 0])
    return recording


def only_odometry():
    recording = Recording()
    for t_s in T_S:
        recording.odometry(t_s, 7 - np.sin(t_s) / 2, np.cos(t_s) / 2, t_s + np.pi)
    return recording


OTHERS = "arm_left_joint", "RightWheel", "caster_left_wheel", "LeftWheel"
AS_RECORDED = {
    "other joints": (lambda: arc(state=lambda t: (OTHERS, [t, RATES[1] * t, t, RATES[0] * t])), ""),
    "wrapped": (lambda: arc(state=lambda t: (WHEELS, wrapped(RATES * t))), "wrap at each turn"),
    "wrapped at two turns": (wrapped_at_10_hz, "between -2π and 2π"),
    "zeros between": (lambda: with_zeros(0), "second publisher"),
    "zeros between large angles": (lambda: with_zeros(40), "second publisher"),
    "only odometry": (only_odometry, "worked out from '/odom'"),
    "only velocity": (lambda: arc(state=lambda t: (WHEELS, [], RATES)), "velocity was added up"),
    "zero positions": (lambda: arc(state=lambda t: (WHEELS, [0, 0], RATES)), "was added up"),
    "a NaN": (
        lambda: arc(state=lambda t: (WHEELS, RATES * (np.nan if t == 1 else t))),
        "left out 1",
    ),
    "a message each": (apart, ""),
    "repeated as zeros": (repeated, "the one read is '/base/joint_states'"),
    "out of order": (shuffled, "sorted by time"),
    "no stamps": (lambda: arc(stamped=False), "has no stamp"),
}


@pytest.mark.parametrize(("recording", "note"), AS_RECORDED.values(), ids=AS_RECORDED)
def test_joints_as_drivers_publish_them(replay, recording, note):
    result = replay(recording())
    assert (result.code, note in result.err) == (0, True), result
    assert replay.end() == pytest.approx(END, abs=2e-3)


def test_joints_can_be_named_and_reversed(replay, tmp_path):
    bag = arc(state=lambda t_s: (["m1", "m2"], RATES * [1, -1] * t_s)).save(tmp_path)
    assert "its joints are 'm1', 'm2'; name the two wheels" in replay(bag).refusal()
    assert "no joint 'm3'" in replay(bag, "--joints", "m1,m3").refusal()
    assert "name the two wheels" in replay(bag, "--joints", "m1,-m1").refusal()
    assert replay(bag, "--joints", "m1, -m2", "--set", "robot.encoder_sign_left=-1").err == ""
    assert replay.end() == pytest.approx(END, abs=1e-3)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 0, -1), (0, -1, 0), (0.6, 0, 0.8)])
def test_a_gyro_gives_the_mean_rate_of_each_row_however_it_is_mounted(tmp_path, up):
    recording = arc("ros1")
    for t_s in np.arange(-2, 404) / 200 + 0.001:
        if not 1 < t_s < 1.2:
            recording.imu(t_s, np.multiply(up, t_s), np.multiply(up, 9.8))
    run = read_bag(recording.save(tmp_path), Settings().robot)
    lost = (T_S >= 1) & (T_S <= 1.2)
    assert np.array_equal(np.isnan(run.gyro_rad_s), lost)
    assert run.gyro_rad_s[~lost][1:] == pytest.approx(T_S[~lost][1:] - 0.01, abs=6e-3)
    assert any("point up" in note for note in run.notes) == (up != (0, 0, 1))


def test_the_gyro_that_is_chosen_goes_into_the_log(replay, tmp_path):
    recording = arc()
    for t_s in np.arange(-1, 202) / 100:
        recording.imu(t_s, (0, 0, 0.95))
        recording.imu(t_s, (0, 0, 57), topic="/imu_deg")
    bag = recording.save(tmp_path)
    assert "several gyros, '/imu', '/imu_deg'; add --imu" in replay(bag).refusal()
    assert "did you mean '/imu'" in replay(bag, "--imu", "/imo").refusal()
    assert "must be in rad/s" in replay(bag, "--imu", "imu_deg").refusal()
    for imu, turn_urad in (("imu", 1_900_000), ("none", 0)):
        replay(bag, "--imu", imu)
        assert whole(tmp_path / "out.mcap").ticks["gyro_urad"][-1] == pytest.approx(turn_urad)


def test_a_localisers_topic_gives_fixes_with_their_stated_noise(replay, tmp_path):
    recording = arc()
    for t_s in np.arange(10) / 5:
        recording.fix(t_s, 7 + np.sin(t_s) / 2, 3.5 - np.cos(t_s) / 2, t_s, sigma=0.02)
    assert replay(recording, "--fixes", "/amcl_pose").code == 0
    assert replay.end() == pytest.approx(np.add(END, [7, 3, 0]), abs=2e-3)
    fixes = [c.words for c in whole(tmp_path / "out.mcap").commands if c.name == "fix"]
    assert [words["sigma_um"] for words in fixes] == [20_000] * 10


def with_gyro(rate, rates=RATES):
    recording = arc(state=lambda t_s: (WHEELS, rates * t_s))
    for t_s in np.arange(-1, 202) / 100:
        recording.imu(t_s, (0, 0, rate))
    return recording


def test_a_gyro_in_degrees_is_named_and_converted(tmp_path):
    run = read_bag(with_gyro(np.degrees(0.4), RATES * 0.4).save(tmp_path), Settings().robot)
    assert run.gyro_rad_s[1:] == pytest.approx(0.4)
    assert any("°/s" in note for note in run.notes)


def test_a_wheel_that_may_count_backwards_is_noted_without_a_gyro(replay):
    assert "counts backwards" in replay(arc(state=lambda t: (WHEELS, [-9 * t, 10 * t]))).err


def stepping_back():
    recording = arc()
    for _, _, message in recording.messages[70:]:
        message.header.stamp.sec -= 1
    return recording


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_bag_whose_recorder_was_killed_is_read(replay, tmp_path, kind):
    bag = arc(kind).save(tmp_path)
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    if kind == "mcap":
        file.write_bytes(file.read_bytes()[:-700])
    before = file.read_bytes()
    for path in (bag, file):
        assert ("has no footer" in replay(path).err) == (kind == "mcap")
        assert replay.end() == pytest.approx(END, abs=1e-3)
    assert file.read_bytes() == before


def on_another_clock():
    recording = arc()
    for t_s in T_S:
        recording.imu(t_s - 500, (0, 0, 1))
    return recording


FOUR = [f"{end}_{side}_wheel" for end in ("front", "rear") for side in ("left", "right")]


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        (Recording, "has no JointState messages"),
        (lambda: arc(state=lambda t_s: (FOUR, [t_s] * 4)), "--joints LEFT,RIGHT"),
        (lambda: arc(state=lambda t_s: (WHEELS, RATES * t_s * 650)), "must be in radians"),
        (lambda: arc(state=lambda t_s: (WHEELS,)), "has no position and no velocity"),
        (stepping_back, "its clock steps back by 0.98 s"),
        (lambda: with_gyro(1, RATES * [-1, 1]), "--joints=-wheel_left_joint,wheel_right_joint"),
        (lambda: with_gyro(0, np.array([9, -9])), "--joints=wheel_left_joint,-wheel_right_joint"),
        (on_another_clock, "its stamps miss the wheels'"),
    ],
)
def test_a_bag_that_cannot_be_replayed_is_refused(replay, tmp_path, recording, message):
    assert message in replay(recording()).refusal()
    assert not (tmp_path / "out.mcap").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_that_was_cut_off_is_refused_in_one_line(replay, tmp_path, kind):
    bag = arc(kind).save(tmp_path)
    file = max([bag, *bag.glob("*")], key=lambda path: path.is_file() * path.stat().st_size)
    file.write_bytes(file.read_bytes()[:5000])
    assert "cannot read the bag" in replay(bag).refusal()


def test_a_real_robots_run_gives_the_same_as_its_csv(replay, cli, tmp_path, public_data):
    robot, csv = ("--robot", public_data / "kobuki/robot.toml"), public_data / "kobuki/trial_8.csv"
    rows = np.loadtxt(csv, delimiter=",", skiprows=1)
    angles_rad = np.unwrap(rows[:, 1:3], period=65536, axis=0) / 2578.33 * 2 * np.pi
    recording = Recording("ros1")
    for t_s, angles, rate in zip(rows[:, 0], angles_rad, rows[:, 3], strict=True):
        recording.joints(t_s, WHEELS, angles)
        recording.imu(t_s, (0, 0, rate))
    replay(csv, *robot, "--start", "0,0,0")
    expected = replay.end()
    replay(recording, *robot)
    assert replay.end() == pytest.approx(expected, abs=0.02)


def planar(position, rotation):
    return [position.x, position.y, heading_of([rotation.x, rotation.y, rotation.z, rotation.w])]


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def test_an_exported_bag_has_the_nodes_topics(cli, tmp_path):
    run = eventful.eventful(tmp_path / "run.mcap", started_unix_s=START_S)
    assert cli("export", tmp_path / "run.mcap", tmp_path / "bag", "--format", "rosbag2").code == 0
    got, received_s = defaultdict(list), {}
    with AnyReader([tmp_path / "bag"]) as reader:
        types = {each.topic: each.msgtype.replace("/msg", "") for each in reader.connections}
        for connection, time_ns, data in reader.messages():
            got[connection.topic].append(reader.deserialize(data, connection.msgtype))
            received_s.setdefault(connection.topic, time_ns / 1e9)
    estimate = "geometry_msgs/PoseWithCovarianceStamped"
    assert types == dict.fromkeys(("/pose", "/recorded/fix", "/recorded/initialpose"), estimate) | {
        "/odom": "nav_msgs/Odometry",
        "/tf": "tf2_msgs/TFMessage",
        "/diagnostics": "diagnostic_msgs/DiagnosticArray",
        "/recorded/cmd_vel": "geometry_msgs/TwistStamped",
        "/recorded/path": "nav_msgs/Path",
    }

    odom = got["/odom"]
    assert {(m.header.frame_id, m.child_frame_id) for m in odom} == {("odom", "base_link")}
    assert [seconds(m) for m in odom] == pytest.approx(START_S + run.t_s, abs=2e-6, rel=0)
    assert [m.twist.twist.linear.x for m in odom] == list(run.ticks["measured_mm_s"] / 1e3)
    poses = np.array([planar(m.pose.pose.position, m.pose.pose.orientation) for m in got["/pose"]])
    assert poses[:, 0] == pytest.approx(run.ticks["x_um"] / 1e6 + 500_000, abs=1e-6, rel=0)
    variances = [m.pose.covariance[0] for m in got["/pose"]]
    assert variances == pytest.approx((run.ticks["sigma_100um"] / 1e4) ** 2)

    frames = [(t.header.frame_id, t.child_frame_id) for t in got["/tf"][0].transforms]
    assert frames == [("map", "odom"), ("odom", "base_link")]
    links = np.array(
        [
            [planar(t.transform.translation, t.transform.rotation) for t in m.transforms]
            for m in got["/tf"]
        ]
    )
    assert np.abs(wrapped(compose(links[:, 0], links[:, 1]) - poses)).max() < 1e-6

    fix = got["/recorded/fix"][0]
    assert received_s["/recorded/fix"] - seconds(fix) == pytest.approx(
        eventful.FIX_DELAY_S, abs=0.03
    )
    assert (fix.pose.covariance[7], fix.pose.covariance[35]) == pytest.approx((4e-6, 1e-4))
    assert got["/recorded/cmd_vel"][0].twist.linear.x == 0.1
    goal = got["/recorded/path"][0].poses[-1].pose.position
    assert (goal.x, goal.y) == pytest.approx((500_000.7, -19.3), abs=1e-3, rel=0)
    statuses = [(m.status[0].level, m.status[0].message) for m in got["/diagnostics"]]
    assert ((0, "driving") in statuses, statuses[-1]) == (True, (2, "emergency_stop"))


def test_a_stop_that_holds_is_a_warning_in_a_bag_as_it_is_from_the_node(cli, tmp_path):
    with connect("cpython", start=Pose(0, 0, 0), log=tmp_path / "run.mcap") as robot:
        robot.pause()
        robot.sleep(0.1)
    assert cli("export", tmp_path / "run.mcap", tmp_path / "bag", "--format", "rosbag2").code == 0
    with AnyReader([tmp_path / "bag"]) as reader:
        *_, status = (
            reader.deserialize(data, connection.msgtype).status[0]
            for connection, _, data in reader.messages()
            if connection.topic == "/diagnostics"
        )
    assert (status.level, status.message) == (status.WARN, "pause")


def test_only_an_earlier_export_is_replaced(cli, tmp_path):
    eventful.eventful(tmp_path / "run.mcap")
    recorded = arc().save(tmp_path)
    before = {file: file.read_bytes() for file in recorded.iterdir()}

    def export(out):
        return cli("export", tmp_path / "run.mcap", out, "--format", "rosbag2", "--force")

    for out in (recorded, tmp_path, tmp_path / "run.mcap"):
        assert "is not an earlier export" in export(out).refusal()
    assert {file: file.read_bytes() for file in recorded.iterdir()} == before
    assert [export(tmp_path / "new").code for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "new", "run.mcap"]


def test_without_the_extra_it_says_what_to_install(cli, replay, tmp_path, monkeypatch):
    eventful.eventful(tmp_path / "run.mcap")
    recording = arc().save(tmp_path)
    monkeypatch.setitem(sys.modules, "rosbags", None)
    exported = cli("export", tmp_path / "run.mcap", tmp_path / "new", "--format", "rosbag2")
    for result in (exported, replay(recording)):
        assert "pip install rosbags" in result.refusal()
