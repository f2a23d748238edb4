"""`trundle ros2` against real rclpy, in a network namespace that has nothing but loopback."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.peers import PATIENCE_S, require_peer
from trundle_host.bridges.ros2.paths import PathFollower
from trundle_host.client import Node, Pose, TrundleError, connect

PEERS = Path(__file__).parent / "peers"
# DDS multicasts to find its peers. A namespace of processes too ends all that a test has started.
ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
ALONE += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def with_ros(tmp_path):
    """Runs Python with ROS on its path, as after `source setup.bash`."""
    found = next(Path(sys.prefix).glob("ros/lib/python*/site-packages/rclpy"), None)
    packages = require_peer(found, "rclpy is not installed").parent
    if (
        not shutil.which(ALONE[0])
        or subprocess.run([*ALONE, "true"], capture_output=True).returncode
    ):
        pytest.skip("no network namespace can be made here")
    libraries = [packages.parents[1], *packages.glob("ros_*.libs")]
    paths = [os.environ.get("PYTHONPATH"), packages, PEERS]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would reach beyond the namespace
        "ROS_HOME": str(tmp_path),
    }

    def run(*arguments):
        command = [*ALONE, sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE_S
        )

    return run


def test_another_process_drives_by_cmd_vel_and_by_path(with_ros, tmp_path, cli):
    log = tmp_path / "run.mcap"
    renamed = "-r __ns:=/r1 -r odom:=wheels -p map_frame:=hall -p base_frame:=base -p rate_hz:=25"
    arguments = "--on", "cpython", "--start", "0,0,0", "-o", log, "--ros-args", *renamed.split()
    ran = with_ros(PEERS / "ros_peer.py", *arguments)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["exit"] == 0 and "Traceback" not in ran.stderr
    assert seen["moved_while_paused_m"] < 0.001
    assert (seen["paused_level"], seen["fault_level"], seen["resume_in_fault"]) == (1, 2, False)
    assert "must be 'hall'" in seen["wrong_frame"]
    assert seen["slowest_m_s"] > 0.25, "a new path must not stop the robot"
    assert seen["pose_error_m"] < 0.06, "a fix taken as of now would be 0.15 m behind"
    assert seen["goal_error_m"] < 0.05 and abs(seen["goal_heading_rad"]) < 0.06
    assert 0 < seen["sigma_m"] < 0.03 and seen["twist_variance"] > 0
    assert seen["largest_odom_step_m"] < 0.05, "only the map may jump"
    assert seen["odom_frames"] == ["odom", "base"]
    assert seen["tf_frames"] == ["hall > odom", "odom > base"] and seen["tf_error_m"] < 1e-6
    replay = cli("replay", log, "--on", "cpython")
    assert replay.code == 0 and "dentical" in replay.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-p rate_hz:=0", "rate_hz"),
        pytest.param("-p use_sim_time:=true", "real time", marks=pytest.mark.soak),
        pytest.param("-r odom", "odom", marks=pytest.mark.soak),
    ],
)
def test_a_bad_ros_argument_is_named(with_ros, arguments, cause):
    ran = with_ros(
        "-m", "trundle_host", "ros2", "--on", "cpython", "--ros-args", *arguments.split()
    )
    last = ran.stderr.splitlines()[-1]
    assert ran.returncode == 2 and last.startswith("trundle: ") and cause in last


def test_without_ros_it_says_what_is_missing(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert "ROS 2 is missing (rclpy)" in cli("ros2", "--on", "cpython").refusal()


def dense(start, goal):
    steps = math.ceil(math.dist(start, goal) / 0.05)
    (x, y), (u, v) = start, goal
    return [Node(x + (u - x) * at / steps, y + (v - y) * at / steps) for at in range(steps + 1)]


@pytest.fixture
def robot():
    with connect("cpython", start=Pose(0, 0, 0)) as robot:
        yield robot


@pytest.fixture
def give(robot):
    follower = PathFollower(robot, 0.05)

    def give(nodes):
        follower.offer(nodes)
        follower.step(0)

    return give


def test_a_path_that_is_published_for_ever_is_driven_once(robot, give):
    for _ in range(10):
        give(dense((0, 0), (1, 0)))
        robot.sleep(0.4)
    assert robot.state.activity == "arrived" and robot.state.pose.x_m == pytest.approx(1, abs=0.01)


def test_a_path_that_turns_back_is_driven_after_a_stop(robot, give):
    give(dense((0, 0), (5, 0)))
    robot.sleep(1)
    give(dense(robot.state.pose[:2], (-0.3, 0)))
    robot.wait(30)
    assert robot.state.pose.x_m == pytest.approx(-0.3, abs=0.01)


def test_a_path_that_is_refused_ends_the_one_before(robot, give):
    give(dense((0, 0), (5, 0)))
    robot.sleep(0.5)
    with pytest.raises(TrundleError):
        give([Node(0, 0), Node(math.nan, 0)])
    assert robot.wait(30) is None and robot.state.pose.x_m < 1


def test_no_path_ends_a_stop(robot, give):
    give(dense((0, 0), (5, 0)))
    robot.sleep(0.5)
    robot.protective_stop()
    for goal_m in (2, 1, 0.5):
        give(dense(robot.state.pose[:2], (goal_m, 0)))
        robot.sleep(0.5)
    assert robot.state.at_rest and robot.state.pose.x_m < 0.2
    robot.resume()
    robot.wait(30)
    assert robot.state.pose.x_m == pytest.approx(0.5, abs=0.01)


def test_paths_that_keep_coming_wait_for_resume_after_a_fault(robot, give):
    give(dense((0, 0), (5, 0)))
    robot.sleep(0.5)
    robot.emergency_stop()
    give(dense((0, 0), (2, 0)))
    robot.clear()
    give(dense((0, 0), (0.5, 0)))
    robot.sleep(1)
    assert robot.state.at_rest and robot.state.pose.x_m < 0.2
    robot.resume()
    assert robot.wait(30)
