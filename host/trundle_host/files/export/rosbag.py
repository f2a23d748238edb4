"""A log as a ROS 2 bag, with the topics of `trundle ros2`."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np

from trundle_host.errors import TrundleError
from trundle_host.files.bags import message_types
from trundle_host.files.export.timeline import (
    Item,
    Jog,
    LoggedFix,
    LoggedState,
    PlannedPath,
    SetPose,
    Timeline,
)
from trundle_host.files.viewers.odometry_frame import odometry_frame
from trundle_host.log import Chunk, Log
from trundle_host.model.faults import advice_for
from trundle_host.model.route import Pose

_VERSION: Final = 8  # Humble cannot read the QoS profiles of version 9
_MARK = "exported_by"
_ODOMETRY_VARIANCES = 1e-3, 1e-2  # the node's defaults, for position or speed and for turning
_OK, _WARN, _ERROR = range(3)
_DIAGNOSTICS_NS = 10**9
_LATEST_NS = 2**31 * 10**9


def write_bag(log: Log, chunks: Iterable[Chunk], out: Path) -> int:
    """Makes the folder `out`, once all of it is written. Returns the number of ticks."""
    messages = _Messages()
    _refuse_to_destroy(out)
    from rosbags.rosbag2 import Writer

    timeline, connections = Timeline(log), {}
    with tempfile.TemporaryDirectory(prefix=".trundle-", dir=out.parent) as scratch:
        partial = Path(scratch, out.resolve().name)  # the bag's own file is named after it
        with Writer(partial, version=_VERSION) as writer:
            writer.set_custom_data(_MARK, "trundle")
            for item in timeline.items(chunks):
                if item.time_ns >= _LATEST_NS:
                    raise TrundleError(f"{log.path}: its times are past 2038, where ROS's end")
                for topic, message in messages.of(item):
                    kind, store = message.__msgtype__, messages.store
                    if topic not in connections:
                        connections[topic] = writer.add_connection(topic, kind, typestore=store)
                    data = store.serialize_cdr(message, kind)
                    writer.write(connections[topic], item.time_ns, data)
        out.mkdir(exist_ok=True)
        for file in partial.iterdir():
            shutil.move(file, out / file.name)
    return timeline.summary.ticks


def _refuse_to_destroy(out: Path) -> None:
    """An earlier export can be made again, but a recorded bag cannot."""
    if not out.parent.is_dir():
        raise TrundleError(f"{out}: there is no folder {out.parent}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        metadata = out / "metadata.yaml"
        if not metadata.is_file() or f"{_MARK}: trundle".encode() not in metadata.read_bytes():
            raise TrundleError(f"{out}: exists, and is not an earlier export; name a new folder")


class _Messages:
    def __init__(self) -> None:
        self.store = message_types()
        self._types: dict[str, Any] = {
            name.replace("/msg", "").removeprefix("geometry_msgs/"): kind
            for name, kind in self.store.types.items()
        }
        self._condition: object = None
        self._diagnosed_ns = 0

    def of(self, item: Item) -> Iterator[tuple[str, Any]]:
        on_map = self._header(item.stamp_ns if isinstance(item, LoggedFix) else item.time_ns, "map")
        match item:
            case LoggedState():
                yield from self._tick(item, on_map)
            case LoggedFix():
                yield "/fix", self._estimate(on_map, item.pose, (item.sigma_m, item.sigma_rad))
            case SetPose():
                yield "/initialpose", self._estimate(on_map, item.pose, (0, 0))
            case Jog():
                header = self._header(item.time_ns, "base_link")
                yield (
                    "/cmd_vel",
                    self._new("TwistStamped", header, self._twist(item.v_m_s, item.w_rad_s)),
                )
            case PlannedPath():
                poses = [self._new("PoseStamped", on_map, self._pose(pose)) for pose in item.poses]
                yield "/path", self._new("nav_msgs/Path", on_map, poses)

    def _tick(self, tick: LoggedState, on_map: Any) -> Iterator[tuple[str, Any]]:
        in_odom, covariance = self._header(tick.time_ns, "odom"), _covariance(*_ODOMETRY_VARIANCES)
        pose = self._new("PoseWithCovariance", self._pose(tick.odometry), covariance)
        twist = self._new(
            "TwistWithCovariance",
            self._twist(tick.measured_v_m_s, tick.measured_w_rad_s),
            covariance,
        )
        yield "/odom", self._new("nav_msgs/Odometry", in_odom, "base_link", pose, twist)
        yield "/pose", self._estimate(on_map, tick.pose, (tick.sigma_m, tick.sigma_rad))
        transforms = [
            self._transform(on_map, "odom", odometry_frame(tick.pose, tick.odometry)),
            self._transform(in_odom, "base_link", tick.odometry),
        ]
        yield "/tf", self._new("tf2_msgs/TFMessage", transforms)
        condition = tick.activity, tick.faults, tick.warnings
        if condition != self._condition or tick.time_ns - self._diagnosed_ns >= _DIAGNOSTICS_NS:
            self._condition, self._diagnosed_ns = condition, tick.time_ns
            header, statuses = self._header(tick.time_ns, ""), [self._status(tick)]
            yield "/diagnostics", self._new("diagnostic_msgs/DiagnosticArray", header, statuses)

    def _status(self, tick: LoggedState) -> Any:
        values = {"activity": tick.activity, "path_error_m": str(tick.path_error_m)}
        for name in (*tick.faults, *tick.warnings):
            values[name] = advice_for(name).text
        pairs = [self._new("diagnostic_msgs/KeyValue", *pair) for pair in values.items()]
        level = _ERROR if tick.faults else _WARN if tick.warnings else _OK
        text = ", ".join(tick.faults or tick.warnings) or tick.activity
        return self._new(
            "diagnostic_msgs/DiagnosticStatus", level, "trundle: motion", text, "", pairs
        )

    def _new(self, kind: str, *fields: object) -> Any:
        return self._types[kind](*fields)

    def _header(self, time_ns: int, frame: str) -> Any:
        stamp = self._new("builtin_interfaces/Time", *divmod(time_ns, 10**9))
        return self._new("std_msgs/Header", stamp, frame)

    def _estimate(self, header: Any, pose: Pose, sigma: tuple[float, float]) -> Any:
        covariance = _covariance(sigma[0] ** 2, sigma[1] ** 2)
        uncertain = self._new("PoseWithCovariance", self._pose(pose), covariance)
        return self._new("PoseWithCovarianceStamped", header, uncertain)

    def _pose(self, pose: Pose) -> Any:
        return self._new("Pose", self._new("Point", pose.x_m, pose.y_m, 0), self._rotation(pose))

    def _transform(self, header: Any, child: str, pose: Pose) -> Any:
        shift = self._new("Vector3", pose.x_m, pose.y_m, 0)
        transform = self._new("Transform", shift, self._rotation(pose))
        return self._new("TransformStamped", header, child, transform)

    def _rotation(self, pose: Pose) -> Any:
        half_rad = pose.heading_rad / 2
        return self._new("Quaternion", 0, 0, math.sin(half_rad), math.cos(half_rad))

    def _twist(self, v_m_s: float, w_rad_s: float) -> Any:
        linear, angular = self._new("Vector3", v_m_s, 0, 0), self._new("Vector3", 0, 0, w_rad_s)
        return self._new("Twist", linear, angular)


def _covariance(along: float, turning: float) -> Any:
    """The robot stays on the floor, so the other variances are small. All zeros mean unknown."""
    flat = 1e-6 if along or turning else 0.0
    return np.diag([along, along, flat, flat, flat, turning]).ravel()
