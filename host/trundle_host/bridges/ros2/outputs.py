"""What the node publishes: odometry, the pose, transforms, joints, battery and diagnostics."""

import math
from functools import cache
from importlib import import_module
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, JointState

from trundle_host.bridges.ros2.collision_monitor import CollisionMonitor
from trundle_host.bridges.ros2.driver import Driver
from trundle_host.bridges.ros2.input_warnings import InputWarnings
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.bridges.ros2.wheels import WheelAngles
from trundle_host.client import Robot, State, TrundleError
from trundle_host.files.viewers import ros
from trundle_host.files.viewers.ros import Diagnosis, FrameNames, RosMessages

_DEPTH = 10
_TF_DEPTH = 100
_ASK_S = 0.05
_BATTERY_S = 1.0
_UNMEASURED = ("temperature", "current", "charge", "capacity", "design_capacity", "percentage")
_HEALTH = ("battery_v", "motor_errors", "motor_warnings", "overruns", "lost_ticks", "bad_frames")


class Outputs:
    def __init__(
        self, node: Node, robot: Robot, parameters: Parameters, warnings: InputWarnings
    ) -> None:
        self._node = node
        self._robot = robot
        self._parameters = parameters
        self._warnings = warnings
        frames = FrameNames(parameters.map_frame, parameters.odom_frame, parameters.base_frame)
        self._messages = RosMessages(_class_of, frames)
        self._odom = node.create_publisher(Odometry, "odom", _DEPTH)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, "pose", _DEPTH)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _DEPTH)
        self._joints = node.create_publisher(JointState, "joint_states", _DEPTH)
        self._wheels = WheelAngles(robot)
        self._battery = node.create_publisher(BatteryState, "battery_state", _DEPTH)
        node.create_timer(_BATTERY_S, self._publish_battery)
        self._tf = None
        if parameters.publish_map_tf or parameters.publish_odom_tf:
            try:
                self._tf = node.create_publisher(
                    _class_of("tf2_msgs", "TFMessage"), "/tf", _TF_DEPTH
                )
            except ImportError:
                node.get_logger().warning("tf2_msgs is not installed, so tf is not published")
        self._condition: object = None
        node.create_timer(ros.DIAGNOSTICS_PERIOD_S, self._diagnose)

    def publish(self, state: State) -> None:
        messages, parameters, time_ns = self._messages, self._parameters, round(state.time_s * 1e9)
        variances = parameters.odom_pose_variances, parameters.odom_twist_variances
        self._odom.publish(messages.odometry(time_ns, state, *variances))
        self._pose.publish(messages.estimate(time_ns, state.pose, state.sigma_m, state.sigma_rad))
        angles_rad, rates_rad_s = self._wheels.update(state)
        header = messages.header(time_ns, "")
        names = [parameters.left_joint, parameters.right_joint]
        self._joints.publish(
            JointState(header=header, name=names, position=angles_rad, velocity=rates_rad_s)
        )
        if self._tf:
            self._tf.publish(
                messages.tf(time_ns, state, parameters.publish_map_tf, parameters.publish_odom_tf)
            )
        if (condition := ros.condition(state)) != self._condition:
            self._condition = condition
            self._diagnose()

    def ask_monitor(self, monitor: CollisionMonitor, driver: Driver) -> None:
        """From now on, publish how the robot wants to move whenever it has a path."""
        stamped = self._parameters.enable_stamped_cmd_vel
        publisher = self._node.create_publisher(
            TwistStamped if stamped else Twist, "cmd_vel_nav", 1
        )

        def ask() -> None:
            if driver.has_path:
                with self._warnings.about("cmd_vel_nav"):
                    question = monitor.question(self._robot.state)
                    message = self._messages.velocity(round(self._robot.now() * 1e9), *question)
                    publisher.publish(message if stamped else message.twist)

        self._node.create_timer(_ASK_S, ask)

    def _publish_battery(self) -> None:
        """Only the voltage is measured. In this message, NaN stands for what is not."""
        volts = self._robot.health.battery_v
        if volts is not None and self._robot.connected:
            header = self._messages.header(round(self._robot.now() * 1e9), "")
            self._battery.publish(
                BatteryState(
                    header=header,
                    voltage=volts,
                    present=True,
                    **dict.fromkeys(_UNMEASURED, math.nan),
                )
            )

    def _diagnose(self) -> None:
        robot = self._robot
        try:
            if not robot.connected:
                raise TrundleError("the link to the board is down")
            state = robot.state
            motion = ros.diagnose_motion(state, state.distance_left_m)
            parts = {"motion": motion, "board": self._diagnose_board()}
        except TrundleError as error:
            parts = {"board": Diagnosis("ERROR", str(error), {})}
        refused = self._warnings.recent()
        parts["inputs"] = Diagnosis(
            "WARN" if refused else "OK", ", ".join(refused) or "OK", dict(refused)
        )
        name, time_ns = self._node.get_fully_qualified_name()[1:], round(robot.now() * 1e9)
        self._diagnostics.publish(self._messages.diagnostics(time_ns, name, robot.where, parts))

    def _diagnose_board(self) -> Diagnosis:
        health = self._robot.health
        values = {name: getattr(health, name) for name in _HEALTH}
        if health.motor_errors:
            return Diagnosis("ERROR", "the motor controller reports an error", values)
        if not health.pose_known:
            return Diagnosis("WARN", "the robot has no pose on the map yet", values)
        return Diagnosis("OK", "OK", values)


@cache
def _class_of(package: str, name: str) -> Any:
    return getattr(import_module(f"{package}.msg"), name)
