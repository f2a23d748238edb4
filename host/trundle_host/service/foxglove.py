"""Streams a robot to Foxglove, on loopback. Nothing that Foxglove sends reaches the robot.

Foxglove's own SDK cannot tell which web page has opened its socket, so this speaks the three
messages of the protocol that a viewer needs on a plain WebSocket server.
"""

import json
import logging
import math
import socket
import struct
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve
from websockets.typing import Origin, Subprotocol

from trundle_host.client import Robot
from trundle_host.common.closing import Closing
from trundle_host.common.json_type import Json
from trundle_host.common.ports import LOOPBACK
from trundle_host.errors import TrundleError, cause_of
from trundle_host.files.viewers import foxglove
from trundle_host.log.schemas import BOOLEAN, NUMBER, STRING, array_of, object_of
from trundle_host.model.route import Pose
from trundle_host.owner.events import Fault, State

# Foxglove on the web, and its desktop program. A page on a disk says "null", which is refused.
_ORIGINS = ("https://app.foxglove.dev", "https://studio.foxglove.dev", "file://")
_SUBPROTOCOLS = (Subprotocol("foxglove.sdk.v1"), Subprotocol("foxglove.websocket.v1"))
_MESSAGE_DATA = 1  # the first byte of a message on a channel
_LONGEST_REQUEST = 1 << 16
_EVERY_S = 0.05
_REPEAT_EVERY = 10  # the path and the faults are repeated, for a viewer that connects later
_MOST_NODES = 2000
_JSON_TYPES = {bool: BOOLEAN, int: NUMBER, float: NUMBER, str: STRING}
_TOPICS = {
    "/pose": "foxglove.PoseInFrame",
    "/tf": "foxglove.FrameTransform",
    "/path": "foxglove.PosesInFrame",
    "/log": "foxglove.Log",
    "/state": "trundle.State",
    "/faults": "trundle.Faults",
}


class FoxgloveStream(Closing):
    """Each viewer has a thread, so one that is slow holds up no other."""

    def __init__(self, robot: Robot, port: int, origins: Sequence[str] = ()) -> None:
        """`port` 0 takes any that is free. `origins` are further web pages that may connect."""
        self._robot = robot
        schemas = foxglove.SCHEMAS | {
            "trundle.State": _state_schema(robot.state),
            "trundle.Faults": object_of(faults=array_of(STRING)),
        }
        self._channels = [
            {"id": number, "topic": topic, "encoding": "json", "schemaName": name}
            | {"schema": json.dumps(schemas[name]), "schemaEncoding": "jsonschema"}
            for number, (topic, name) in enumerate(_TOPICS.items())
        ]
        self._viewers: set[ServerConnection] = set()
        self._closed = threading.Event()
        # A program that is not a browser sends no origin.
        allowed = [None, *(Origin(each.removesuffix("/")) for each in origins)]
        silent = logging.Logger("foxglove", logging.CRITICAL)  # A refusal is no error of ours.
        try:
            self._server = serve(
                self._serve,
                LOOPBACK,
                port,
                origins=[*allowed, *map(Origin, _ORIGINS)],
                subprotocols=_SUBPROTOCOLS,
                compression=None,
                max_size=_LONGEST_REQUEST,
                logger=silent,
            )
        except OSError as error:
            raise TrundleError(f"--foxglove {port}: {cause_of(error)}") from None
        self.url = f"ws://{LOOPBACK}:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(
            target=self._server.serve_forever, name="trundle foxglove", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        for viewer in list(self._viewers):
            with suppress(OSError):  # This also ends a write to a viewer that does not read.
                viewer.socket.shutdown(socket.SHUT_RDWR)
        self._server.shutdown()
        self._thread.join()

    def _serve(self, viewer: ServerConnection) -> None:
        self._viewers.add(viewer)
        reader = self._robot.reader()
        reader.poll()
        subscriptions: dict[str, int] = {}  # their ids, by topic
        try:
            viewer.send(json.dumps({"op": "serverInfo", "name": "Trundle", "capabilities": []}))
            viewer.send(json.dumps({"op": "advertise", "channels": self._channels}))
            for turn in count():
                if self._closed.is_set():
                    return
                _listen(viewer, subscriptions)
                faults = [event.name for event in reader.poll() if isinstance(event, Fault)]
                with suppress(TrundleError):  # The service reports a link that is down.
                    state = self._robot.state
                    time_ns = round(state.time_s * 1e9)
                    for topic, message in self._messages(state, faults, not turn % _REPEAT_EVERY):
                        if topic in subscriptions:
                            head = struct.pack("<BIQ", _MESSAGE_DATA, subscriptions[topic], time_ns)
                            viewer.send(head + json.dumps(message).encode())
        except ConnectionClosed:
            pass
        finally:
            self._viewers.discard(viewer)

    def _messages(
        self, state: State, new_faults: Sequence[str], repeat: bool
    ) -> Iterator[tuple[str, object]]:
        time_ns = round(state.time_s * 1e9)
        yield "/pose", foxglove.pose_in_frame(time_ns, state.pose)
        for transform in foxglove.transforms(time_ns, state.pose, state.odometry):
            yield "/tf", transform
        yield "/state", _fields(state)
        for name in new_faults:
            yield "/log", foxglove.log_line(time_ns, foxglove.ERROR, name)
        if repeat or new_faults:
            yield "/faults", {"faults": state.faults}
        if repeat:
            yield "/path", foxglove.path(time_ns, self._poses_ahead(state.pose))

    def _poses_ahead(self, robot: Pose) -> list[Pose]:
        """The robot, and then each node with the heading of the edge that leads to it."""
        poses = [robot]
        for node in self._robot.route[:_MOST_NODES]:
            heading_rad = math.atan2(node.y - poses[-1].y_m, node.x - poses[-1].x_m)
            poses.append(Pose(node.x, node.y, heading_rad))
        return poses


def _listen(viewer: ServerConnection, subscriptions: dict[str, int]) -> None:
    """Take a viewer's requests until the next messages are due. A malformed one is ignored."""
    topics = dict(enumerate(_TOPICS))
    end_s = time.monotonic() + _EVERY_S
    while (left_s := end_s - time.monotonic()) > 0:
        with suppress(TimeoutError, ValueError, LookupError, TypeError, RecursionError):
            match json.loads(viewer.recv(left_s)):
                case {"op": "subscribe", "subscriptions": list(wanted)}:
                    for each in wanted:
                        if isinstance(each["id"], int) and 0 <= each["id"] < 2**32:
                            subscriptions[topics[each["channelId"]]] = each["id"]
                case {"op": "unsubscribe", "subscriptionIds": list(ids)}:
                    for topic in [topic for topic in subscriptions if subscriptions[topic] in ids]:
                        del subscriptions[topic]


def _fields(state: State) -> dict[str, object]:
    """The state without nesting, so that each field can be plotted."""
    fields = asdict(state) | state.pose._asdict()
    for name in ("pose", "odometry", "counts", "gyro_urad", "learnt", "motor_outputs"):
        del fields[name]
    for name in ("distance_left_m", "along_m", "speed_cap_m_s"):
        fields[name] = fields[name] or 0.0
    return {
        name: ", ".join(value or ()) if value is None or isinstance(value, tuple) else value
        for name, value in fields.items()
    }


def _state_schema(state: State) -> Json:
    return object_of(**{name: _JSON_TYPES[type(value)] for name, value in _fields(state).items()})
