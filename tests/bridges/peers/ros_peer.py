"""A program of plain rclpy that starts `trundle ros2`, drives it, and prints what it saw as JSON.

Its arguments are those of the node. It runs in a network namespace of its own.
"""

import json
import math
import random
import subprocess
import sys
import time
from collections import deque
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import BatteryState, JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

PATIENCE_S = 60
SIGMA_M, LATE_S = 0.02, 0.15
OFFSET_M = 0.1  # by which the robot is told a wrong first pose, for the fixes to correct


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def planar(position, quaternion):
    return position.x, position.y, 2 * math.atan2(quaternion.z, quaternion.w)


def place(message):
    return planar(message.pose.pose.position, message.pose.pose.orientation)


class Peer:
    def __init__(self):
        node = self.node = rclpy.create_node("peer", namespace="r1")
        self.odom, self.poses, self.tf, self.statuses = [], [], [], {}
        self.localising = False
        self._late, self._random = deque(), random.Random(1)
        node.create_subscription(Odometry, "wheels", self.on_odom, 100)
        node.create_subscription(PoseWithCovarianceStamped, "pose", self.poses.append, 100)
        node.create_subscription(TFMessage, "/tf", self.tf.append, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 10)
        self.path = self.publisher(Path, "path")
        self.fix = self.publisher(PoseWithCovarianceStamped, "fix")
        self.initial = self.publisher(PoseWithCovarianceStamped, "initialpose")
        self.until(lambda: self.odom and self.poses and self.statuses)

    def on_diagnostics(self, message):
        self.statuses |= {each.name: each for each in message.status}

    def on_odom(self, message):
        """The simulated wheels are ideal, so their odometry serves as the truth."""
        self.odom.append(message)
        if self.localising and len(self.odom) % 3 == 0:
            self._late.append(message)
        while self._late and seconds(self._late[0]) <= seconds(message) - LATE_S:
            then = self._late.popleft()
            x, y, yaw = place(then)
            noise = [self._random.gauss(0, sigma) for sigma in (SIGMA_M, SIGMA_M, 0.01)]
            fix = stamped_pose(x + noise[0], y + noise[1], yaw + noise[2])
            fix.header.stamp = then.header.stamp
            fix.pose.covariance[[0, 7, 35]] = SIGMA_M**2, SIGMA_M**2, 0.01**2
            self.fix.publish(fix)

    def publisher(self, kind, topic):
        publisher = self.node.create_publisher(kind, topic, 10)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, done, each_time=lambda: None, every_s=0.05):
        end_s, due_s = time.monotonic() + PATIENCE_S, 0
        while not done():
            assert time.monotonic() < end_s, self.statuses
            if time.monotonic() >= due_s:
                due_s = time.monotonic() + every_s
                each_time()
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def wait(self, span_s, *more):
        """By the robot's clock."""
        end_s = seconds(self.odom[-1]) + span_s
        self.until(lambda: seconds(self.odom[-1]) >= end_s, *more)

    def call(self, name):
        client = self.node.create_client(Trigger, f"trundle/{name}")
        assert client.wait_for_service(PATIENCE_S)
        answer = client.call_async(Trigger.Request())
        self.until(answer.done)
        return answer.result().success

    def status(self, name):
        return self.statuses[f"r1/trundle: {name}"]

    def says(self, name, message, *more):
        self.until(lambda: message in self.status(name).message, *more)
        return ord(self.status(name).level)

    def complaint(self, topic, send):
        self.says("inputs", topic, send)
        return {each.key: each.value for each in self.status("inputs").values}[topic]

    @property
    def speed(self):
        return self.odom[-1].twist.twist.linear.x


def stamped_pose(x, y, yaw):
    message = PoseWithCovarianceStamped()
    message.header.frame_id = "hall"
    pose = message.pose.pose
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


def grid_path(start, goal, frame="hall"):
    """In steps of 5 cm, as a planner on a grid gives it."""
    path = Path()
    path.header.frame_id = frame
    steps = math.ceil(math.dist(start[:2], goal) / 0.05)
    for step in range(steps + 1):
        x, y = (a + (b - a) * step / steps for a, b in zip(start, goal, strict=False))
        pose = stamped_pose(round(x * 20) / 20, round(y * 20) / 20, 0).pose.pose
        path.poses.append(PoseStamped(pose=pose))
    return path


def by_cmd_vel(peer, seen):
    for kind, speed in (Twist, 0.2), (TwistStamped, -0.1):
        publisher, message = peer.publisher(kind, "cmd_vel"), kind()
        getattr(message, "twist", message).linear.x = speed

        def send(publisher=publisher, message=message):
            if hasattr(message, "header"):
                message.header.stamp = peer.node.get_clock().now().to_msg()
            publisher.publish(message)

        peer.until(lambda speed=speed: abs(peer.speed - speed) < 0.01, send)
        peer.until(lambda: peer.speed == 0)  # by the dead-man time alone
        if kind is Twist:
            assert peer.call("pause")
            peer.wait(0.2)
            before = place(peer.odom[-1])
            peer.wait(0.4, send)
            seen["moved_while_paused_m"] = math.dist(before, place(peer.odom[-1]))
            seen["paused_level"] = peer.says("motion", "pause")
            peer.wait(0.2)
            assert peer.call("resume")
        peer.node.destroy_publisher(publisher)


def by_path(peer, seen):
    x, y, yaw = place(peer.odom[-1])
    peer.initial.publish(stamped_pose(x, y + OFFSET_M, yaw))
    peer.until(lambda: abs(place(peer.poses[-1])[1] - y - OFFSET_M) < 0.001)
    peer.localising = True
    peer.wait(1)
    seen["wrong_frame"] = peer.complaint(
        "path", lambda: peer.path.publish(grid_path((0, 0), (1, 0), "x"))
    )

    peer.path.publish(grid_path(place(peer.poses[-1]), (2.5, 0.3)))
    peer.until(lambda: peer.speed > 0.3)
    goal, since = (3.0, 0.5), len(peer.odom)
    peer.until(
        lambda: place(peer.odom[-1])[0] > 2,
        lambda: peer.path.publish(grid_path(place(peer.poses[-1]), goal)),
        1,
    )
    seen["slowest_m_s"] = min(each.twist.twist.linear.x for each in peer.odom[since:])
    peer.says("motion", "arrived")
    truth = {seconds(each): place(each)[:2] for each in peer.odom[since:]}
    seen["pose_error_m"] = max(
        math.dist(place(each)[:2], truth[seconds(each)])
        for each in peer.poses
        if seconds(each) in truth
    )
    seen["goal_error_m"] = math.dist(place(peer.odom[-1])[:2], goal)
    seen["goal_heading_rad"] = place(peer.odom[-1])[2]
    seen["sigma_m"] = math.sqrt(peer.poses[-1].pose.covariance[0])

    peer.path.publish(grid_path(goal, (13, 0.5)))
    peer.until(lambda: peer.speed > 0.1)
    peer.path.publish(Path())
    peer.says("motion", "idle")

    old = grid_path(place(peer.poses[-1]), (13, 0.5))
    old.header.stamp.sec = peer.odom[-1].header.stamp.sec - 60
    peer.until(lambda: peer.status("inputs").message == "OK")
    seen["stale"] = peer.complaint("path", lambda: peer.path.publish(old))
    peer.wait(0.3)
    seen["after_stale"] = peer.status("motion").message

    # Nav2 cancels by a zero, and its planner may publish once more after that.
    cmd_vel = peer.publisher(TwistStamped, "cmd_vel")
    peer.path.publish(grid_path(place(peer.poses[-1]), (13, 0.5)))
    peer.until(lambda: peer.speed > 0.3)
    cmd_vel.publish(TwistStamped())
    peer.says("motion", "idle")
    peer.wait(0.5, lambda: peer.path.publish(grid_path(place(peer.poses[-1]), (13, 0.5))))
    seen["after_zero"] = peer.status("motion").message


def joints_and_battery(peer, seen):
    joints, batteries = [], []
    peer.node.create_subscription(JointState, "joint_states", joints.append, 10)
    peer.node.create_subscription(BatteryState, "battery_state", batteries.append, 10)
    peer.until(lambda: joints and batteries)
    seen["joints"] = dict(zip(joints[-1].name, joints[-1].position, strict=True))
    seen["odom_x_m"] = place(peer.odom[-1])[0]
    seen["battery_v"] = batteries[-1].voltage


def transforms(peer, seen):
    """The worst distance between `pose` and what the two transforms give."""
    poses = {seconds(each): place(each) for each in peer.poses}
    errors = []
    for first, second in (m.transforms for m in peer.tf if seconds(m.transforms[0]) in poses):
        (x, y, yaw), (u, v, _) = (
            planar(t.transform.translation, t.transform.rotation) for t in (first, second)
        )
        cos, sin = math.cos(yaw), math.sin(yaw)
        composed = x + cos * u - sin * v, y + sin * u + cos * v
        errors.append(math.dist(composed, poses[seconds(first)][:2]))
    seen["tf_error_m"] = max(errors)
    seen["tf_frames"] = [f"{t.header.frame_id} > {t.child_frame_id}" for t in (first, second)]


@contextmanager
def beside_node(arguments):
    """Gives the peer, a dictionary for what it sees, and the node's process."""
    seen = {}
    command = [sys.executable, "-m", "trundle_host", "ros2", *arguments]
    with subprocess.Popen(command, stdout=sys.stderr) as node:
        try:
            rclpy.init()
            yield Peer(), seen, node
        finally:
            if not seen.get("terminated"):
                node.terminate()
    print(json.dumps(seen | {"exit": node.returncode}))


def main():
    with beside_node(sys.argv[1:]) as (peer, seen, _):
        by_cmd_vel(peer, seen)
        by_path(peer, seen)
        assert peer.call("emergency_stop")
        seen["fault_level"] = peer.says("motion", "emergency_stop")
        seen["resume_in_fault"] = peer.call("resume")
        peer.until(lambda: peer.call("clear"))
        transforms(peer, seen)
        joints_and_battery(peer, seen)
        last = peer.odom[-1]
        seen["odom_frames"] = [last.header.frame_id, last.child_frame_id]
        seen["twist_variance"] = last.twist.covariance[0]
        seen["largest_odom_step_m"] = max(
            abs(place(a)[1] - place(b)[1])
            for a, b in zip(peer.odom, peer.odom[1:], strict=False)
            if seconds(b) - seconds(a) < 0.1
        )


if __name__ == "__main__":
    main()
