"""A log as MCAP channels in Foxglove's schemas, which its 3D, plot and log panels show as they are.

The messages are JSON, which scripts read too. Foxglove's SDK has the schemas only for Protobuf.
"""

import json
import math
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from mcap.writer import Writer

from trundle_host.files.export.timeline import Fix, Item, PlannedPath, Tick, Timeline
from trundle_host.log import Chunk, Log
from trundle_host.log.schemas import INTEGER, NUMBER, STRING, array_of, object_of
from trundle_host.log.schemas import Json as Json
from trundle_host.model.faults import advice_for
from trundle_host.model.route import Pose

_TIME = object_of(sec=INTEGER, nsec=INTEGER) | {"title": "time"}
_VECTOR = object_of(x=NUMBER, y=NUMBER, z=NUMBER)
_QUATERNION = object_of(x=NUMBER, y=NUMBER, z=NUMBER, w=NUMBER)
_POSE = object_of(position=_VECTOR, orientation=_QUATERNION)
_SCHEMAS = {
    "Vector3": _VECTOR,
    "PoseInFrame": object_of(timestamp=_TIME, frame_id=STRING, pose=_POSE),
    "PosesInFrame": object_of(timestamp=_TIME, frame_id=STRING, poses=array_of(_POSE)),
    "FrameTransform": object_of(
        timestamp=_TIME,
        parent_frame_id=STRING,
        child_frame_id=STRING,
        translation=_VECTOR,
        rotation=_QUATERNION,
    ),
    "Log": object_of(
        timestamp=_TIME, level=INTEGER, message=STRING, name=STRING, file=STRING, line=INTEGER
    ),
}
_SPEEDS = ("/speed", "/turn_rate", "/measured_speed", "/measured_turn_rate")
_TOPICS = {
    **dict.fromkeys(("/pose", "/odom", "/truth", "/fix", "/fix_refused"), "PoseInFrame"),
    **dict.fromkeys((*_SPEEDS, "/path_error"), "Vector3"),
    "/tf": "FrameTransform",
    "/path": "PosesInFrame",
    "/faults": "Log",
}
_WARNING, _ERROR = 3, 4  # Foxglove's levels


def write_mcap(log: Log, chunks: Iterable[Chunk], file: BinaryIO) -> int:
    """Returns the number of ticks."""
    timeline = Timeline(log)
    writer = Writer(file)
    writer.start(library="trundle")
    schemas = {
        name: writer.register_schema(f"foxglove.{name}", "jsonschema", json.dumps(schema).encode())
        for name, schema in _SCHEMAS.items()
    }
    channels: dict[str, int] = {}

    def add(topic: str, time_ns: int, message: Json) -> None:
        if topic not in channels:
            channels[topic] = writer.register_channel(topic, "json", schemas[_TOPICS[topic]])
        if _TOPICS[topic] != "Vector3":
            message.setdefault("timestamp", _time(time_ns))
        writer.add_message(channels[topic], time_ns, json.dumps(message).encode(), time_ns)

    for item in timeline.items(chunks):
        for topic, message in _messages(item):
            add(topic, item.time_ns, message)
    summary = timeline.summary
    for level, moments in ((_ERROR, summary.faults), (_WARNING, summary.warnings)):
        for moment in moments:
            add("/faults", timeline.time_ns(moment.t_s), _report(level, moment.text))
    writer.finish()  # type: ignore[no-untyped-call]
    return summary.ticks


def _messages(item: Item) -> Iterator[tuple[str, Json]]:
    if isinstance(item, Tick):
        yield "/pose", _in_frame("map", item.pose)
        yield "/odom", _in_frame("odom", item.odometry)
        yield "/tf", _transform("map", "odom", item.correction)
        yield "/tf", _transform("odom", "base_link", item.odometry)
        for kind, (v_m_s, w_rad_s) in (("/", item.commanded), ("/measured_", item.measured)):
            yield kind + "speed", {"x": v_m_s, "y": 0, "z": 0}
            yield kind + "turn_rate", {"x": 0, "y": 0, "z": w_rad_s}
        yield "/path_error", {"x": 0, "y": item.path_error_m, "z": 0}
        if item.truth:
            yield "/truth", _in_frame("map", item.truth)
    elif isinstance(item, Fix):
        topic = "/fix" if item.status == "accepted" else "/fix_refused"
        yield topic, _in_frame("map", item.pose) | {"timestamp": _time(item.stamp_ns)}
    elif isinstance(item, PlannedPath):
        yield "/path", {"frame_id": "map", "poses": [_pose(pose) for pose in item.poses]}


def _report(level: int, name: str) -> Json:
    message = f"{name}: {advice_for(name).text}"
    return {"level": level, "message": message, "name": name, "file": "", "line": 0}


def _time(time_ns: int) -> Json:
    return {"sec": time_ns // 10**9, "nsec": time_ns % 10**9}


def _in_frame(frame: str, pose: Pose) -> Json:
    return {"frame_id": frame, "pose": _pose(pose)}


def _transform(parent: str, child: str, pose: Pose) -> Json:
    translation, rotation = _pose(pose).values()
    frames = {"parent_frame_id": parent, "child_frame_id": child}
    return frames | {"translation": translation, "rotation": rotation}


def _pose(pose: Pose) -> Json:
    z, w = math.sin(pose.heading_rad / 2), math.cos(pose.heading_rad / 2)
    return {
        "position": {"x": round(pose.x_m, 6), "y": round(pose.y_m, 6), "z": 0},
        "orientation": {"x": 0, "y": 0, "z": z, "w": w},
    }
