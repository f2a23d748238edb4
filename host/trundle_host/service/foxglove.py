"""Streams a robot to Foxglove, on loopback. Nothing that Foxglove sends reaches the robot."""

import json
import math
import threading
from dataclasses import asdict

from trundle_host.client import Robot
from trundle_host.common.closing import Closing
from trundle_host.errors import TrundleError
from trundle_host.files.viewers import foxglove
from trundle_host.log.schemas import BOOLEAN, NUMBER, STRING, Json, array_of, object_of
from trundle_host.model.route import Pose
from trundle_host.owner.events import Fault, State

try:
    from foxglove import Channel, Context, Schema, start_server
except ImportError:
    raise TrundleError("--foxglove: needs its SDK: pip install foxglove-sdk") from None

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
    def __init__(self, robot: Robot, port: int) -> None:
        """`port` 0 takes any that is free."""
        self._robot = robot
        self._reader = robot.reader()
        context = self._context = Context()  # dropping it would close the channels
        try:
            self._server = start_server(
                name="Trundle", host="127.0.0.1", port=port, context=context
            )
        except RuntimeError as error:
            raise TrundleError(f"--foxglove {port}: {error}") from None
        self.url = f"ws://127.0.0.1:{self._server.port}"
        schemas = foxglove.SCHEMAS | {
            "trundle.State": _state_schema(robot.state),
            "trundle.Faults": object_of(faults=array_of(STRING)),
        }
        self._channels = {}
        for topic, name in _TOPICS.items():
            data = json.dumps(schemas[name]).encode()
            schema = Schema(name=name, encoding="jsonschema", data=data)
            self._channels[topic] = Channel(
                topic, schema=schema, message_encoding="json", context=context
            )
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="trundle foxglove", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._server.stop()

    def _run(self) -> None:
        turn = 0
        while not self._closed.wait(_EVERY_S):
            try:
                self._publish(self._robot.state, repeat=not turn % _REPEAT_EVERY)
            except TrundleError:
                continue  # the service reports a link that is down
            turn += 1

    def _publish(self, state: State, repeat: bool) -> None:
        channels, time_ns = self._channels, round(state.time_s * 1e9)
        channels["/pose"].log(foxglove.pose_in_frame(time_ns, state.pose))
        for transform in foxglove.transforms(time_ns, state.pose, state.odometry):
            channels["/tf"].log(transform)
        channels["/state"].log(_fields(state))
        new_faults = [event.name for event in self._reader.poll() if isinstance(event, Fault)]
        for name in new_faults:
            channels["/log"].log(foxglove.log_line(time_ns, foxglove.ERROR, name))
        if repeat or new_faults:
            channels["/faults"].log({"faults": state.faults})
        if repeat and channels["/path"].has_sinks():
            channels["/path"].log(foxglove.path(time_ns, self._poses_ahead(state.pose)))

    def _poses_ahead(self, robot: Pose) -> list[Pose]:
        """The robot, and then each node with the heading of the edge that leads to it."""
        poses = [robot]
        for node in self._robot.route[:_MOST_NODES]:
            heading_rad = math.atan2(node.y - poses[-1].y_m, node.x - poses[-1].x_m)
            poses.append(Pose(node.x, node.y, heading_rad))
        return poses


def _fields(state: State) -> dict[str, object]:
    """The state without nesting, so that each field can be plotted."""
    fields = asdict(state) | state.pose._asdict()
    del fields["pose"], fields["odometry"], fields["counts"], fields["gyro_urad"]
    fields["distance_left_m"] = state.distance_left_m or 0.0
    fields["along_m"] = state.along_m or 0.0
    return {
        name: ", ".join(value or ()) if value is None or isinstance(value, tuple) else value
        for name, value in fields.items()
    }


def _state_schema(state: State) -> Json:
    return object_of(**{name: _JSON_TYPES[type(value)] for name, value in _fields(state).items()})
