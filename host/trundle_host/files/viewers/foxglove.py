"""Messages in Foxglove's schemas, which its 3D, plot and log panels show as they are.

They are JSON, so that scripts can read them too and an export does not need Foxglove's SDK.
"""

import math
from collections.abc import Iterable

from trundle_host.common.json_type import Json
from trundle_host.files.viewers.odometry_frame import odometry_frame
from trundle_host.log.schemas import INTEGER, NUMBER, STRING, array_of, object_of
from trundle_host.model.faults import advice_for
from trundle_host.model.route import Pose

WARNING, ERROR = 3, 4  # the levels of a Log message

_TIME = object_of(sec=INTEGER, nsec=INTEGER) | {"title": "time"}
_VECTOR = object_of(x=NUMBER, y=NUMBER, z=NUMBER)
_QUATERNION = object_of(x=NUMBER, y=NUMBER, z=NUMBER, w=NUMBER)
_POSE = object_of(position=_VECTOR, orientation=_QUATERNION)
SCHEMAS = {
    "foxglove.Vector3": _VECTOR,
    "foxglove.PoseInFrame": object_of(timestamp=_TIME, frame_id=STRING, pose=_POSE),
    "foxglove.PosesInFrame": object_of(timestamp=_TIME, frame_id=STRING, poses=array_of(_POSE)),
    "foxglove.FrameTransform": object_of(
        timestamp=_TIME,
        parent_frame_id=STRING,
        child_frame_id=STRING,
        translation=_VECTOR,
        rotation=_QUATERNION,
    ),
    "foxglove.Log": object_of(
        timestamp=_TIME, level=INTEGER, message=STRING, name=STRING, file=STRING, line=INTEGER
    ),
}


def vector(x: float = 0, y: float = 0, z: float = 0) -> Json:
    return {"x": x, "y": y, "z": z}


def pose_in_frame(time_ns: int, pose: Pose, frame: str = "map") -> Json:
    return {"frame_id": frame, "pose": _pose(pose), "timestamp": _time(time_ns)}


def path(time_ns: int, poses: Iterable[Pose]) -> Json:
    """A PosesInFrame message, on the map."""
    return {"frame_id": "map", "poses": list(map(_pose, poses)), "timestamp": _time(time_ns)}


def transforms(time_ns: int, on_map: Pose, odometry: Pose) -> tuple[Json, Json]:
    """The two FrameTransform messages that lead from the map to the robot."""
    return (
        _transform(time_ns, "map", "odom", odometry_frame(on_map, odometry)),
        _transform(time_ns, "odom", "base_link", odometry),
    )


def log_line(time_ns: int, level: int, name: str) -> Json:
    """A Log message for a fault or a warning, with its meaning and the next step."""
    return {
        "level": level,
        "message": f"{name}: {advice_for(name).text}",
        "name": name,
        "file": "",
        "line": 0,
        "timestamp": _time(time_ns),
    }


def _transform(time_ns: int, parent: str, child: str, pose: Pose) -> Json:
    translation, rotation = _pose(pose).values()
    return {
        "parent_frame_id": parent,
        "child_frame_id": child,
        "translation": translation,
        "rotation": rotation,
        "timestamp": _time(time_ns),
    }


def _pose(pose: Pose) -> Json:
    z, w = math.sin(pose.heading_rad / 2), math.cos(pose.heading_rad / 2)
    return {
        "position": vector(round(pose.x_m, 6), round(pose.y_m, 6)),
        "orientation": {"x": 0, "y": 0, "z": z, "w": w},
    }


def _time(time_ns: int) -> Json:
    return {"sec": time_ns // 10**9, "nsec": time_ns % 10**9}
