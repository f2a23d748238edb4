"""A log as an MCAP file for Foxglove's panels."""

import json
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from mcap.writer import Writer

from trundle_host.common.json_type import Json
from trundle_host.files.export.timeline import (
    LoggedFix,
    LoggedState,
    PlannedPath,
    Timeline,
    TimelineItem,
)
from trundle_host.files.viewers import foxglove
from trundle_host.log import Chunk, Log

_POSES = ("/pose", "/odom", "/truth", "/fix", "/fix_refused")
_PLOTS = ("/speed", "/turn_rate", "/measured_speed", "/measured_turn_rate", "/path_error")
_TOPICS = {
    **dict.fromkeys(_POSES, "foxglove.PoseInFrame"),
    **dict.fromkeys(_PLOTS, "foxglove.Vector3"),
    "/tf": "foxglove.FrameTransform",
    "/path": "foxglove.PosesInFrame",
    "/faults": "foxglove.Log",
}


def write_mcap(log: Log, chunks: Iterable[Chunk], file: BinaryIO) -> int:
    """Write the file, and return the number of ticks."""
    timeline = Timeline(log)
    writer = Writer(file)
    writer.start(library="trundle")
    schemas = {
        name: writer.register_schema(name, "jsonschema", json.dumps(schema).encode())
        for name, schema in foxglove.SCHEMAS.items()
    }
    channels: dict[str, int] = {}

    def add(topic: str, time_ns: int, message: Json) -> None:
        if topic not in channels:
            channels[topic] = writer.register_channel(topic, "json", schemas[_TOPICS[topic]])
        writer.add_message(channels[topic], time_ns, json.dumps(message).encode(), time_ns)

    for item in timeline.items(chunks):
        for topic, message in _messages(item):
            add(topic, item.time_ns, message)
    summary = timeline.summary
    for level, moments in ((foxglove.ERROR, summary.faults), (foxglove.WARNING, summary.warnings)):
        for moment in moments:
            time_ns = timeline.time_ns(moment.t_s)
            add("/faults", time_ns, foxglove.log_line(time_ns, level, moment.text))
    writer.finish()  # type: ignore[no-untyped-call]
    return summary.ticks


def _messages(item: TimelineItem) -> Iterator[tuple[str, Json]]:
    match item:
        case LoggedState():
            yield "/pose", foxglove.pose_in_frame(item.time_ns, item.pose)
            yield "/odom", foxglove.pose_in_frame(item.time_ns, item.odometry, "odom")
            for transform in foxglove.transforms(item.time_ns, item.pose, item.odometry):
                yield "/tf", transform
            yield "/speed", foxglove.vector(x=item.v_m_s)
            yield "/turn_rate", foxglove.vector(z=item.w_rad_s)
            yield "/measured_speed", foxglove.vector(x=item.measured_v_m_s)
            yield "/measured_turn_rate", foxglove.vector(z=item.measured_w_rad_s)
            yield "/path_error", foxglove.vector(y=item.path_error_m)
            if item.truth:
                yield "/truth", foxglove.pose_in_frame(item.time_ns, item.truth)
        case LoggedFix():
            topic = "/fix" if item.status == "accepted" else "/fix_refused"
            yield topic, foxglove.pose_in_frame(item.stamp_ns, item.pose)
        case PlannedPath():
            yield "/path", foxglove.path(item.time_ns, item.poses)
