"""A log as MCAP channels in Foxglove's schemas, which its 3D and plot panels show as they are."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from mcap.writer import Writer

from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.segments import Segment

Json = dict[str, Any]


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


_NUMBER, _INTEGER, _STRING = ({"type": kind} for kind in ("number", "integer", "string"))
_TIME = _object(sec=_INTEGER, nsec=_INTEGER) | {"title": "time"}
_VECTOR = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER)
_QUATERNION = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER, w=_NUMBER)
_POSE = _object(position=_VECTOR, orientation=_QUATERNION)
_SCHEMAS = {
    "Vector3": _VECTOR,
    "PoseInFrame": _object(timestamp=_TIME, frame_id=_STRING, pose=_POSE),
    "PosesInFrame": _object(
        timestamp=_TIME, frame_id=_STRING, poses={"type": "array", "items": _POSE}
    ),
    "FrameTransform": _object(
        timestamp=_TIME,
        parent_frame_id=_STRING,
        child_frame_id=_STRING,
        translation=_VECTOR,
        rotation=_QUATERNION,
    ),
}
_TOPICS = {
    "/pose": "PoseInFrame",
    "/truth": "PoseInFrame",
    "/tf": "FrameTransform",
    "/path": "PosesInFrame",
    "/speed": "Vector3",
    "/turn_rate": "Vector3",
}


def write_mcap(log: Log, chunks: Iterable[Chunk], file: BinaryIO) -> int:
    """Returns the number of ticks."""
    story = RunSummary(log)
    writer = Writer(file)
    writer.start(library="trundle")
    schemas = {
        name: writer.register_schema(f"foxglove.{name}", "jsonschema", json.dumps(schema).encode())
        for name, schema in _SCHEMAS.items()
    }
    channels: dict[str, int] = {}

    def add(topic: str, t_s: float, message: Json) -> None:
        if topic not in channels:
            channels[topic] = writer.register_channel(topic, "json", schemas[_TOPICS[topic]])
        # MCAP's clock starts at zero; a real drive is put on the wall clock.
        started_s = log.meta.started_unix_s or max(story.start_s, 0)
        time_ns = max(round((started_s + t_s - story.start_s) * 1e6), 0) * 1000
        if _TOPICS[topic] != "Vector3":
            message["timestamp"] = {"sec": time_ns // 10**9, "nsec": time_ns % 10**9}
        writer.add_message(channels[topic], time_ns, json.dumps(message).encode(), time_ns)

    for chunk in chunks:
        story.add(chunk)
        for message in _messages(Signals.of(chunk, log.meta.origin_m)):
            add(*message)
    # Each route's whole path is there from the moment that the route begins.
    for trip in story.trips:
        poses = [pose for segment in trip.segments for pose in _poses_along(segment)]
        add("/path", trip.started_s, {"frame_id": "map", "poses": poses})
    writer.finish()  # type: ignore[no-untyped-call]
    return story.ticks


def _messages(at: Signals) -> Iterator[tuple[str, float, Json]]:
    columns = (at.t_s, at.pose, at.truth, at.v_m_s, at.w_rad_s)
    for t_s, estimate, truth, v_m_s, w_rad_s in zip(*(c.tolist() for c in columns), strict=True):
        pose = _pose(*estimate)
        frames = {"parent_frame_id": "map", "child_frame_id": "base_link"}
        yield "/pose", t_s, {"frame_id": "map", "pose": pose}
        yield (
            "/tf",
            t_s,
            frames | {"translation": pose["position"], "rotation": pose["orientation"]},
        )
        yield "/speed", t_s, {"x": v_m_s, "y": 0, "z": 0}
        yield "/turn_rate", t_s, {"x": 0, "y": 0, "z": w_rad_s}
        if math.isfinite(sum(truth)):
            yield "/truth", t_s, {"frame_id": "map", "pose": _pose(*truth)}


def _poses_along(segment: Segment) -> Iterator[Json]:
    points = segment.outline()
    for index, point in enumerate(points):
        yield _pose(*point, segment.heading_rad + segment.turn_rad * index / (len(points) - 1))


def _pose(x_m: float, y_m: float, heading_rad: float) -> Json:
    z, w = round(math.sin(heading_rad / 2), 9), round(math.cos(heading_rad / 2), 9)
    return {
        "position": {"x": round(x_m, 6), "y": round(y_m, 6), "z": 0},
        "orientation": {"x": 0, "y": 0, "z": z, "w": w},
    }
