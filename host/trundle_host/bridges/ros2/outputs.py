"""What the node publishes: odometry, the pose, transforms and diagnostics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from std_msgs.msg import Header

from trundle_host.bridges.ros2.complaints import Complaints
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.client import Pose, Robot, State, TrundleError
from trundle_host.model.faults import advice_for
from trundle_host.model.reckoning import compose, inverse

_DEPTH = 10
_DIAGNOSTICS_S = 1.0
_HEALTH = ("battery_v", "motor_errors", "motor_warnings", "overruns", "lost_ticks", "bad_frames")
_Status = tuple[bytes, str, dict[str, object]]  # its level, message and values


class Outputs:
    def __init__(
        self, node: Node, robot: Robot, parameters: Parameters, complaints: Complaints
    ) -> None:
        self._node = node
        self._robot = robot
        self._parameters = parameters
        self._complaints = complaints
        self._odom = node.create_publisher(Odometry, "odom", _DEPTH)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "pose", _DEPTH)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _DEPTH)
        self._tf = self._tf_publisher()
        self._condition: object = None
        node.create_timer(_DIAGNOSTICS_S, self._diagnose)

    def publish(self, state: State) -> None:
        names = self._parameters
        stamp = _stamp(state.time_s)
        odom = Odometry(header=Header(stamp=stamp, frame_id=names.odom_frame))
        odom.child_frame_id = names.base_frame
        _place(odom.pose.pose.position, odom.pose.pose.orientation, state.odometry)
        odom.pose.covariance = _covariance(names.odom_pose_variances)
        odom.twist.twist.linear.x = float(state.measured_v_m_s)
        odom.twist.twist.angular.z = float(state.measured_w_rad_s)
        odom.twist.covariance = _covariance(names.odom_twist_variances)
        self._odom.publish(odom)

        pose = PoseWithCovarianceStamped(header=Header(stamp=stamp, frame_id=names.map_frame))
        _place(pose.pose.pose.position, pose.pose.pose.orientation, state.pose)
        pose.pose.covariance = _covariance([state.sigma_m**2] * 2 + [state.sigma_rad**2])
        self._pose.publish(pose)

        transforms = []
        if names.publish_map_tf:
            transforms.append(_transform(pose.header, names.odom_frame, _correction(state)))
        if names.publish_odom_tf:
            transforms.append(_transform(odom.header, names.base_frame, state.odometry))
        if self._tf:
            self._tf.publish(self._tf.msg_type(transforms=transforms))

        if (condition := (state.activity, state.faults, state.held)) != self._condition:
            self._condition = condition
            self._diagnose()

    def _tf_publisher(self) -> Any:
        if not (self._parameters.publish_map_tf or self._parameters.publish_odom_tf):
            return None
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self._node.get_logger().warning("tf2_msgs is not installed, so tf is not published")
            return None
        return self._node.create_publisher(TFMessage, "/tf", 100)

    def _diagnose(self) -> None:
        try:
            if not self._robot.connected:
                raise TrundleError("the link to the board is down")
            statuses = {"motion": _motion(self._robot.state), "board": self._board()}
        except TrundleError as error:
            statuses = {"board": (DiagnosticStatus.ERROR, str(error), {})}
        refused = self._complaints.recent()
        level = DiagnosticStatus.WARN if refused else DiagnosticStatus.OK
        statuses["inputs"] = level, ", ".join(refused) or "OK", dict(refused)
        report = DiagnosticArray(header=Header(stamp=_stamp(self._robot.now())))
        report.status = [
            DiagnosticStatus(
                level=level,
                name=f"{self._node.get_fully_qualified_name()[1:]}: {name}",
                message=text,
                hardware_id=self._robot.where,
                values=[KeyValue(key=k, value=str(v)) for k, v in values.items() if v is not None],
            )
            for name, (level, text, values) in statuses.items()
        ]
        self._diagnostics.publish(report)

    def _board(self) -> _Status:
        health = self._robot.health
        values = {name: getattr(health, name) for name in _HEALTH}
        if health.motor_errors:
            return DiagnosticStatus.ERROR, "the motor controller reports an error", values
        if not health.pose_known:
            return DiagnosticStatus.WARN, "the robot has no pose on the map yet", values
        return DiagnosticStatus.OK, "OK", values


def _motion(state: State) -> _Status:
    values: dict[str, object] = {
        name: getattr(state, name) for name in ("activity", "distance_left_m", "path_error_m")
    }
    for name in (*state.faults, *state.warnings):
        values[name] = advice_for(name).text
    if state.faults:
        return DiagnosticStatus.ERROR, ", ".join(state.faults), values
    if remarks := (*state.held, *state.warnings):
        return DiagnosticStatus.WARN, ", ".join(remarks), values
    return DiagnosticStatus.OK, state.activity, values


def _correction(state: State) -> Pose:
    """Where the odometry's frame lies on the map."""
    return Pose(*compose(np.array(state.pose), inverse(np.array(state.odometry))))


def _transform(header: Header, child: str, pose: Pose) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    _place(message.transform.translation, message.transform.rotation, pose)
    return message


def _place(position: Any, quaternion: Any, pose: Pose) -> None:
    position.x, position.y = float(pose.x_m), float(pose.y_m)
    quaternion.z, quaternion.w = math.sin(pose.heading_rad / 2), math.cos(pose.heading_rad / 2)


def _covariance(variances: Sequence[float]) -> list[float]:
    """From those of x, y and yaw. The robot stays on the floor, so the others are small."""
    x, y, yaw = variances
    matrix = [0.0] * 36
    matrix[::7] = x, y, 1e-6, 1e-6, 1e-6, yaw
    return matrix


def _stamp(time_s: float) -> Time:
    seconds, nanoseconds = divmod(round(time_s * 1e9), 10**9)
    return Time(sec=seconds, nanosec=nanoseconds)
