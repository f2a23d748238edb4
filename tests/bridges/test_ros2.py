"""`trundle ros2` against real rclpy, in a network namespace that has nothing but loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.peers import PATIENCE_S, require_peer
from trundle_host.bridges.vda5050.fleet import find_mosquitto
from trundle_host.settings import Settings

PEERS = Path(__file__).parent / "peers"
# DDS multicasts to find its peers. A namespace of processes too ends all that a test has started.
ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
ALONE += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
RENAMED = ["--ros-args", "-r", "__ns:=/r1", "-r", "odom:=wheels", "-p", "map_frame:=hall"]
RENAMED += ["-p", "base_frame:=base", "-p", "rate_hz:=25"]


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
    built = next(Path(sys.prefix).glob("ros-interfaces/lib/python*/site-packages"), None)
    require_peer(built, "the tests' nav2_msgs and tf2_msgs have not been built")
    libraries = [packages.parents[1], built.parents[1], *packages.glob("ros_*.libs")]
    chosen = tmp_path / "packages"
    chosen.mkdir()
    paths = [os.environ.get("PYTHONPATH"), packages, chosen, PEERS, PEERS.parents[1]]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would reach beyond the namespace
        "ROS_HOME": str(tmp_path),
    }

    def run(*arguments, nav2=False):
        for name in ("tf2_msgs", "nav2_msgs") if nav2 else ("tf2_msgs",):
            (chosen / name).symlink_to(built / name)
        command = [*ALONE, sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE_S
        )

    return run


@pytest.mark.ci
def test_another_process_drives_by_cmd_vel_and_by_path(with_ros, tmp_path, cli):
    log = tmp_path / "run.mcap"
    arguments = "--on", "cpython", "--start", "0,0,0", "-o", log, *RENAMED
    ran = with_ros(PEERS / "ros_peer.py", *arguments)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["exit"] == 0 and "Traceback" not in ran.stderr
    assert "nav2_msgs is not installed" in ran.stderr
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
    assert "s old" in seen["stale"] and seen["after_stale"] == seen["after_zero"] == "idle"
    mean_rad = (seen["joints"]["left_wheel_joint"] + seen["joints"]["right_wheel_joint"]) / 2
    rolled_m = mean_rad * Settings().robot.diameter_left_m / 2
    assert rolled_m == pytest.approx(seen["odom_x_m"], rel=0.05) and seen["battery_v"] > 10
    replay = cli("replay", log, "--on", "cpython")
    assert replay.code == 0 and "dentical" in replay.out


@pytest.mark.ci
def test_another_process_uses_the_action_as_nav2_does(with_ros):
    arguments = "--on", "cpython", *RENAMED, "-p", "collision_monitor:=true"
    ran = with_ros(PEERS / "nav2_peer.py", *arguments, nav2=True)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["exit"] == 0 and "Traceback" not in ran.stderr
    assert seen["limited_m_s"] == pytest.approx(0.3, abs=0.02)
    distance_m, speed_m_s = seen["feedback"]
    assert 18 < distance_m < 19.8 and 0.3 < speed_m_s < 0.8
    assert seen["replaced"][:2] == ["ABORTED", 0] and seen["slowest_m_s"] > 0.4
    assert seen["left_at_obstacle_m"] > 0.3
    assert seen["arrived"] == ["SUCCEEDED", 0, ""] and seen["goal_error_m"] < 0.01
    assert seen["cancelled"][:2] == ["CANCELED", 0]
    assert seen["bad_path"][:2] == ["ABORTED", 103] and "'hall'" in seen["bad_path"][2]
    assert seen["fault"][:2] == ["ABORTED", 100] and "emergency_stop" in seen["fault"][2]
    assert seen["after_clear_m_s"] == 0
    assert seen["shut_down"][:2] == ["ABORTED", 100]


@pytest.mark.ci
def test_one_served_robot_takes_fixes_from_ros_and_orders_from_mqtt(with_ros, tmp_path, cli):
    require_peer(find_mosquitto(), "Mosquitto is not installed")
    logs = tmp_path / "logs"
    ran = with_ros(PEERS / "shared_robot.py", logs, *RENAMED)
    assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
    seen = json.loads(ran.stdout)
    assert "is in command" in seen["path_meanwhile"]
    assert seen["dock"] == "docked"
    assert seen["actions"] == ["FINISHED"] * 2 and seen["errors"] == []
    assert seen["picked_at"][:2] == pytest.approx((1.5, 0), abs=0.025)
    assert seen["ended_at"][:2] == pytest.approx((1, 0.5), abs=0.025)
    replay = cli("replay", logs, "--on", "cpython")
    assert replay.code == 0 and "dentical" in replay.out


@pytest.mark.parametrize(
    ("title", "last_output"),
    [
        ("Nav2", "Error code 0"),
        pytest.param("Both at once", "At C with box 7", marks=pytest.mark.soak),
    ],
)
@pytest.mark.ci
def test_the_fleets_guide(title, last_output, with_ros, tmp_path):
    require_peer(find_mosquitto(), "Mosquitto is not installed")
    ran = with_ros(PEERS / "guide_reader.py", tmp_path, title, nav2=True)
    assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
    assert ran.stdout.strip() == last_output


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
