"""A log as a ROS 2 bag, with the topics of `trundle ros2`.

The node's inputs go under /recorded, so that playing the bag cannot drive or misplace a robot.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from trundle_host.errors import TrundleError
from trundle_host.files.bags import message_types
from trundle_host.files.export.timeline import (
    Jog,
    LoggedFix,
    LoggedState,
    PlannedPath,
    SetPose,
    Timeline,
    TimelineItem,
)
from trundle_host.files.outputs import guard_output
from trundle_host.files.viewers import ros
from trundle_host.log import Chunk, Log

_VERSION: Final = 8  # Humble cannot read the QoS profiles of version 9
_MARK = "exported_by"
_LATEST_NS = 2**31 * 10**9


def write_bag(log: Log, chunks: Iterable[Chunk], out: Path) -> int:
    """Makes the folder `out`, once all of it is written. Returns the number of ticks."""
    store = message_types()
    messages = ros.RosMessages(
        lambda package, name: store.types[f"{package}/msg/{name}"], ros.FrameNames()
    )
    _refuse_to_destroy(out)
    from rosbags.rosbag2 import Writer

    timeline, connections = Timeline(log), {}
    with tempfile.TemporaryDirectory(prefix=".trundle-", dir=out.parent) as scratch:
        partial = Path(scratch, out.resolve().name)  # the bag's own file is named after it
        with Writer(partial, version=_VERSION) as writer:
            writer.set_custom_data(_MARK, "trundle")
            for topic, time_ns, message in _topics(messages, timeline.items(chunks)):
                if time_ns >= _LATEST_NS:
                    raise TrundleError(f"{log.path}: its times are past 2038, where ROS's end")
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=store)
                writer.write(connections[topic], time_ns, store.serialize_cdr(message, kind))
        out.mkdir(exist_ok=True)
        for file in partial.iterdir():
            shutil.move(file, out / file.name)
    return timeline.summary.ticks


def _refuse_to_destroy(out: Path) -> None:
    """Allow only an earlier export to be replaced, since a recorded bag cannot be made again."""
    if not out.parent.is_dir():
        raise TrundleError(f"{out}: there is no folder {out.parent}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        metadata = out / "metadata.yaml"
        if not metadata.is_file() or f"{_MARK}: trundle".encode() not in metadata.read_bytes():
            raise TrundleError(f"{out}: exists, and is not an earlier export; name a new folder")
        for file in (metadata, out / f"{out.resolve().name}.db3"):
            guard_output(file)


def _topics(
    messages: ros.RosMessages, items: Iterable[TimelineItem]
) -> Iterator[tuple[str, int, ros.AnyMessage]]:
    """Yield each topic, the time at which the node would have had the message, and the message."""
    condition, diagnosed_ns = None, 0
    for item in items:
        time_ns = item.time_ns
        match item:
            case LoggedState(pose=pose, sigma_m=sigma_m, sigma_rad=sigma_rad):
                yield "/odom", time_ns, messages.odometry(time_ns, item)
                yield "/pose", time_ns, messages.estimate(time_ns, pose, sigma_m, sigma_rad)
                yield "/tf", time_ns, messages.tf(time_ns, item)
                due = time_ns - diagnosed_ns >= ros.DIAGNOSTICS_PERIOD_S * 1e9
                if due or ros.condition(item) != condition:
                    condition, diagnosed_ns = ros.condition(item), time_ns
                    parts = {"motion": ros.diagnose_motion(item)}
                    yield (
                        "/diagnostics",
                        time_ns,
                        messages.diagnostics(time_ns, "trundle", "", parts),
                    )
            case LoggedFix(pose=pose, sigma_m=sigma_m, sigma_rad=sigma_rad):
                yield (
                    "/recorded/fix",
                    time_ns,
                    messages.estimate(item.stamp_ns, pose, sigma_m, sigma_rad),
                )
            case SetPose():
                yield "/recorded/initialpose", time_ns, messages.estimate(time_ns, item.pose, 0, 0)
            case Jog():
                yield (
                    "/recorded/cmd_vel",
                    time_ns,
                    messages.velocity(time_ns, item.v_m_s, item.w_rad_s),
                )
            case PlannedPath():
                yield "/recorded/path", time_ns, messages.path(time_ns, item.poses)
