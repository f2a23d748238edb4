"""ROS 2 messages, built from the classes of `rclpy` for the node and of `rosbags` for a bag."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from trundle_host.files.viewers.odometry_frame import odometry_frame
from trundle_host.model.faults import advice_for
from trundle_host.model.route import Pose

ODOMETRY_VARIANCES = (1e-3, 1e-3, 1e-2)  # of x, y and yaw, by default
DIAGNOSTICS_PERIOD_S = 1.0

_OFF_THE_FLOOR_VARIANCE = 1e-6  # of z, roll and pitch

AnyMessage = Any


class RobotState(Protocol):
    """What a live robot's `State` and a tick of a log have in common."""

    @property
    def pose(self) -> Pose: ...
    @property
    def odometry(self) -> Pose: ...
    @property
    def measured_v_m_s(self) -> float: ...
    @property
    def measured_w_rad_s(self) -> float: ...
    @property
    def path_error_m(self) -> float: ...
    @property
    def activity(self) -> str: ...
    @property
    def faults(self) -> tuple[str, ...]: ...
    @property
    def warnings(self) -> tuple[str, ...]: ...
    @property
    def held(self) -> tuple[str, ...]: ...


class FrameNames(NamedTuple):
    map: str = "map"
    odom: str = "odom"
    base: str = "base_link"


class Diagnosis(NamedTuple):
    level: str  # OK, WARN or ERROR
    text: str
    values: Mapping[str, object]  # those that are None are left out


def condition(state: RobotState) -> object:
    """Diagnostics are sent at once whenever this changes."""
    return state.activity, state.faults, state.warnings, state.held


def diagnose_motion(state: RobotState, distance_left_m: float | None = None) -> Diagnosis:
    values = {
        "activity": state.activity,
        "distance_left_m": distance_left_m,
        "path_error_m": state.path_error_m,
    } | {name: advice_for(name).text for name in (*state.faults, *state.warnings)}
    if state.faults:
        return Diagnosis("ERROR", ", ".join(state.faults), values)
    if remarks := (*state.held, *state.warnings):
        return Diagnosis("WARN", ", ".join(remarks), values)
    return Diagnosis("OK", state.activity, values)


class RosMessages:
    def __init__(self, class_of: Callable[[str, str], Any], frames: FrameNames) -> None:
        """`class_of("nav_msgs", "Path")` is the class of that message."""
        self._class_of = class_of
        self._frames = frames

    def odometry(
        self,
        time_ns: int,
        state: RobotState,
        pose_variances: Sequence[float] = ODOMETRY_VARIANCES,
        twist_variances: Sequence[float] = ODOMETRY_VARIANCES,
    ) -> AnyMessage:
        twist = self._twist(state.measured_v_m_s, state.measured_w_rad_s)
        return self._class_of("nav_msgs", "Odometry")(
            header=self.header(time_ns, self._frames.odom),
            child_frame_id=self._frames.base,
            pose=self._uncertain_pose(state.odometry, pose_variances),
            twist=self._geometry(
                "TwistWithCovariance", twist=twist, covariance=_covariance(twist_variances)
            ),
        )

    def estimate(self, time_ns: int, pose: Pose, sigma_m: float, sigma_rad: float) -> AnyMessage:
        """A pose on the map, with its uncertainty."""
        return self._geometry(
            "PoseWithCovarianceStamped",
            header=self.header(time_ns, self._frames.map),
            pose=self._uncertain_pose(pose, (sigma_m**2, sigma_m**2, sigma_rad**2)),
        )

    def tf(
        self, time_ns: int, state: RobotState, map_to_odom: bool = True, odom_to_base: bool = True
    ) -> AnyMessage:
        frames, transforms = self._frames, []
        if map_to_odom:
            origin = odometry_frame(state.pose, state.odometry)
            transforms.append(self._transform(time_ns, frames.map, frames.odom, origin))
        if odom_to_base:
            transforms.append(self._transform(time_ns, frames.odom, frames.base, state.odometry))
        return self._class_of("tf2_msgs", "TFMessage")(transforms=transforms)

    def velocity(self, time_ns: int, v_m_s: float, w_rad_s: float) -> AnyMessage:
        header = self.header(time_ns, self._frames.base)
        return self._geometry("TwistStamped", header=header, twist=self._twist(v_m_s, w_rad_s))

    def path(self, time_ns: int, poses: Iterable[Pose]) -> AnyMessage:
        header = self.header(time_ns, self._frames.map)
        stamped = [self._geometry("PoseStamped", header=header, pose=self._pose(p)) for p in poses]
        return self._class_of("nav_msgs", "Path")(header=header, poses=stamped)

    def diagnostics(
        self, time_ns: int, node: str, hardware_id: str, parts: Mapping[str, Diagnosis]
    ) -> AnyMessage:
        array, status, pair = (
            self._class_of("diagnostic_msgs", name)
            for name in ("DiagnosticArray", "DiagnosticStatus", "KeyValue")
        )
        statuses = [
            status(
                level=getattr(status, level),  # a byte in rclpy, and an int in rosbags
                name=f"{node}: {part}",
                message=text,
                hardware_id=hardware_id,
                values=[pair(key=k, value=str(v)) for k, v in values.items() if v is not None],
            )
            for part, (level, text, values) in parts.items()
        ]
        return array(header=self.header(time_ns, ""), status=statuses)

    def _geometry(self, name: str, **fields: object) -> AnyMessage:
        return self._class_of("geometry_msgs", name)(**fields)

    def header(self, time_ns: int, frame: str) -> AnyMessage:
        sec, nanosec = divmod(time_ns, 10**9)
        stamp = self._class_of("builtin_interfaces", "Time")(sec=sec, nanosec=nanosec)
        return self._class_of("std_msgs", "Header")(stamp=stamp, frame_id=frame)

    def _uncertain_pose(self, pose: Pose, variances: Sequence[float]) -> AnyMessage:
        covariance = _covariance(variances)
        return self._geometry("PoseWithCovariance", pose=self._pose(pose), covariance=covariance)

    def _pose(self, pose: Pose) -> AnyMessage:
        position = self._xyz("Point", pose.x_m, pose.y_m)
        return self._geometry("Pose", position=position, orientation=self._rotation(pose))

    def _transform(self, time_ns: int, parent: str, child: str, pose: Pose) -> AnyMessage:
        shift = self._xyz("Vector3", pose.x_m, pose.y_m)
        return self._geometry(
            "TransformStamped",
            header=self.header(time_ns, parent),
            child_frame_id=child,
            transform=self._geometry("Transform", translation=shift, rotation=self._rotation(pose)),
        )

    def _twist(self, v_m_s: float, w_rad_s: float) -> AnyMessage:
        linear, angular = self._xyz("Vector3", x=v_m_s), self._xyz("Vector3", z=w_rad_s)
        return self._geometry("Twist", linear=linear, angular=angular)

    def _rotation(self, pose: Pose) -> AnyMessage:
        z, w = math.sin(pose.heading_rad / 2), math.cos(pose.heading_rad / 2)
        return self._geometry("Quaternion", x=0.0, y=0.0, z=z, w=w)

    def _xyz(self, name: str, x: float = 0, y: float = 0, z: float = 0) -> AnyMessage:
        """The values become floats, since rclpy refuses an int where a message has a float."""
        return self._geometry(name, x=float(x), y=float(y), z=float(z))


def _covariance(variances: Sequence[float]) -> Any:
    """The matrix for the variances of x, y and yaw. To ROS, all zeros mean that none is known."""
    x, y, yaw = variances
    others = _OFF_THE_FLOOR_VARIANCE if any(variances) else 0.0
    return np.diag([x, y, others, others, others, yaw]).ravel()
