"""The node's subscriptions and services, as calls of the client."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Path
from rclpy.node import Node as RosNode
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from trundle_host.bridges.ros2.driver import INVALID_PATH, Driver
from trundle_host.bridges.ros2.input_warnings import InputWarnings
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.bridges.ros2.paths import nodes_of, require_map, yaw_of
from trundle_host.client import Pose, Robot, TrundleError
from trundle_host.model.fixes import NO_HEADING_SIGMA_RAD, axle_poses
from trundle_host.settings import Settings

_TWISTS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_LOOK_S = 0.1  # between looks at who publishes cmd_vel
_OLDEST_FIRST_FIX_S = 5.0


# A best-effort subscriber hears both kinds of publisher.
_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_FIXES = QoSProfile(depth=8, reliability=ReliabilityPolicy.BEST_EFFORT)


class Inputs:
    def __init__(
        self,
        node: RosNode,
        robot: Robot,
        settings: Settings,
        parameters: Parameters,
        driver: Driver,
        warnings: InputWarnings,
    ) -> None:
        self._node = node
        self._robot = robot
        self._dead_man_s = settings.safety.jog_timeout_s
        self._config = settings.config()
        self._parameters = parameters
        self._driver = driver
        self._warnings = warnings
        self._cmd_vel = self._subscribe(Twist, "cmd_vel", self._on_cmd_vel, _LATEST)
        self._subscribe(Path, "path", self._on_path, 1)
        self._subscribe(PoseWithCovarianceStamped, "fix", self._on_fix, _FIXES)
        for source in dict.fromkeys(parameters.fix_sources):
            take = partial(self._on_fix, source=source)
            self._subscribe(PoseWithCovarianceStamped, f"fix/{source}", take, _FIXES)
        self._subscribe(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, 1)
        node.create_timer(_LOOK_S, self._match_cmd_vel)
        # Requests that wait together are served in this order, so that a stop has the last word.
        for name in ("clear", "resume", "pause", "protective_stop", "emergency_stop"):
            node.create_service(Trigger, f"~/{name}", partial(self._serve, name))

    def _subscribe(self, kind: Any, topic: str, take: Callable[[Any], None], qos: Any) -> Any:
        def on_message(message: Any) -> None:
            with self._warnings.about(topic):
                take(message)

        return self._node.create_subscription(kind, topic, on_message, qos)

    def _match_cmd_vel(self) -> None:
        """One node cannot hear two types on one topic, so it takes the type that is published."""
        publishers = self._node.get_publishers_info_by_topic(self._cmd_vel.topic_name)
        kinds = {_TWISTS[each.topic_type] for each in publishers if each.topic_type in _TWISTS}
        if len(kinds) > 1:
            heard = self._cmd_vel.msg_type.__name__
            self._warnings.add("cmd_vel", f"it has publishers of both types; only {heard} counts")
        elif kinds and self._cmd_vel.msg_type not in kinds:
            self._node.destroy_subscription(self._cmd_vel)
            self._cmd_vel = self._subscribe(kinds.pop(), "cmd_vel", self._on_cmd_vel, _LATEST)

    def _on_cmd_vel(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        v_m_s, w_rad_s = twist.linear.x, twist.angular.z
        # A zero stops the robot however old it is.
        if (v_m_s or w_rad_s) and twist is not message and (stamp_s := _stamp_s(message)):
            age_s = self._robot.now() - stamp_s
            if age_s > self._dead_man_s:
                raise TrundleError(f"it is {age_s:.2f} s old, more than safety.jog_timeout_s")
        if twist.linear.y:
            self._warnings.add("cmd_vel", "linear.y is ignored: the robot cannot move sideways")
        self._driver.take_velocity(v_m_s, w_rad_s)

    def _on_path(self, message: Path) -> None:
        if not message.poses:
            self._driver.forget_path()
            return
        self._require_fresh(message)
        try:
            nodes = nodes_of(message, self._robot, self._parameters)
        except TrundleError:
            # The planner no longer wants the old path driven.
            self._driver.stop("a path that was refused has replaced it", INVALID_PATH)
            raise
        self._driver.offer(nodes)

    def _on_fix(self, message: PoseWithCovarianceStamped, source: str | None = None) -> None:
        pose, stamp_s = self._pose_of(message), _stamp_s(message)
        if not stamp_s:
            raise TrundleError("it has no stamp, which says when the robot was there")
        sigma_m, sigma_rad = _sigmas(message.pose.covariance)
        has_heading = sigma_rad != NO_HEADING_SIGMA_RAD
        if self._robot.health.pose_known:
            given = pose if has_heading else (pose.x_m, pose.y_m)
            self._robot.fix(given, stamp_s, sigma_m=sigma_m, sigma_rad=sigma_rad, source=source)
        elif not has_heading:
            raise TrundleError(
                "it has no heading, so give the first pose by --start or initialpose"
            )
        elif abs(age_s := self._robot.now() - stamp_s) < _OLDEST_FIRST_FIX_S:
            self._set_pose(Pose(*axle_poses(np.array(pose), self._config).tolist()))
        else:
            raise TrundleError(f"it is {age_s:.0f} s old; stamps are in Unix time")

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        self._require_fresh(message)
        self._set_pose(self._pose_of(message))

    def _set_pose(self, pose: Pose) -> None:
        self._robot.set_pose(pose)
        self._driver.command.note_use()

    def _serve(self, name: str, _: Any, response: Any) -> Any:
        try:
            state = self._robot.state
            if name == "clear" and state.faults and not state.at_rest:
                raise TrundleError("the robot is still braking")
            if name == "resume":
                self._driver.allow_paths()
            if name != "resume" or state.held or state.faults or state.distance_left_m is not None:
                getattr(self._robot, name)()
            self._driver.command.note_use()
            response.success = True
        except TrundleError as error:
            response.success, response.message = False, str(error)
        return response

    def _pose_of(self, message: PoseWithCovarianceStamped) -> Pose:
        require_map(message.header.frame_id, self._parameters)
        pose = message.pose.pose
        if (yaw_rad := yaw_of(pose.orientation)) is None:
            raise TrundleError("its quaternion is all zeros")
        return Pose(pose.position.x, pose.position.y, yaw_rad)

    def _require_fresh(self, message: Any) -> None:
        """A message with no stamp is taken to be new, as one from `ros2 topic pub` is."""
        age_s = self._robot.now() - _stamp_s(message)
        if _stamp_s(message) and abs(age_s) > self._parameters.max_age_s:
            when = "old" if age_s > 0 else "ahead of this computer's clock"
            raise TrundleError(f"its stamp is {abs(age_s):.1f} s {when}, more than max_age_s")


def _stamp_s(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _sigmas(covariance: Any) -> tuple[float | None, float | None]:
    """The σ of the position in its worst direction, and of the heading. Zeros give None."""
    xx, xy, yy, yaw = (float(covariance[at]) for at in (0, 1, 7, 35))
    if not math.isfinite(xx + xy + yy + yaw) or min(xx, yy, yaw) < 0:
        raise TrundleError("its covariance is negative or not a number")
    worst = (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)
    return math.sqrt(worst) or None, min(math.sqrt(yaw), NO_HEADING_SIGMA_RAD) or None
