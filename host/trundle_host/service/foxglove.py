"""Streams a robot to Foxglove, on loopback. Nothing that Foxglove sends reaches the robot."""

import math
import threading
from dataclasses import asdict

from trundle_host.client.connection import Connection
from trundle_host.common.closing import Closing
from trundle_host.errors import TrundleError
from trundle_host.owner.events import Fault, State

try:
    import foxglove
    from foxglove import channels, messages
except ImportError:
    raise TrundleError("--foxglove: needs its SDK: pip install 'trundle[foxglove]'") from None

_EVERY_S = 0.05
_SLOW_EVERY = 10  # the path and the faults are repeated, for a viewer that connects later
_MOST_NODES = 2000
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


class FoxgloveStream(Closing):
    def __init__(self, robot: Connection, port: int) -> None:
        """`port` 0 takes any that is free."""
        self._robot = robot
        self._reader = robot.reader()
        context = self._context = foxglove.Context()  # dropping it would close the channels
        try:
            self._server = foxglove.start_server(
                name="Trundle", host="127.0.0.1", port=port, context=context
            )
        except RuntimeError as error:
            raise TrundleError(f"--foxglove {port}: {error}") from None
        self.url = f"ws://127.0.0.1:{self._server.port}"
        self._pose = channels.PoseInFrameChannel("/pose", context=context)
        self._tf = channels.FrameTransformChannel("/tf", context=context)
        self._path = channels.PosesInFrameChannel("/path", context=context)
        self._log = channels.LogChannel("/log", context=context)
        self._state = foxglove.Channel("/state", schema=_schema(robot.state), context=context)
        faults = {"faults": {"type": "array", "items": {"type": "string"}}}
        schema = {"title": "trundle.Faults", "type": "object", "properties": faults}
        self._faults = foxglove.Channel("/faults", schema=schema, context=context)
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
                self._publish(self._robot.state, slow_too=not turn % _SLOW_EVERY)
            except TrundleError:
                continue  # the service reports a link that is down
            turn += 1

    def _publish(self, state: State, slow_too: bool) -> None:
        stamp = messages.Timestamp.from_epoch_secs(state.time_s)
        position, orientation = _place(*state.pose)
        pose = messages.Pose(position=position, orientation=orientation)
        self._pose.log(messages.PoseInFrame(timestamp=stamp, frame_id="map", pose=pose))
        self._tf.log(
            messages.FrameTransform(
                timestamp=stamp,
                parent_frame_id="map",
                child_frame_id="base_link",
                translation=position,
                rotation=orientation,
            )
        )
        self._state.log(_fields(state))
        new_faults = [event.name for event in self._reader.poll() if isinstance(event, Fault)]
        for name in new_faults:
            level = messages.LogLevel.Error
            self._log.log(messages.Log(timestamp=stamp, level=level, message=f"fault: {name}"))
        if slow_too or new_faults:
            self._faults.log({"faults": state.faults})
        if slow_too and self._path.has_sinks():
            poses = [pose, *self._poses_ahead(state)]
            self._path.log(messages.PosesInFrame(timestamp=stamp, frame_id="map", poses=poses))

    def _poses_ahead(self, state: State) -> list[messages.Pose]:
        poses, (x_m, y_m, _) = [], state.pose
        for node in self._robot.route[:_MOST_NODES]:
            position, orientation = _place(node.x, node.y, math.atan2(node.y - y_m, node.x - x_m))
            poses.append(messages.Pose(position=position, orientation=orientation))
            x_m, y_m = node.x, node.y
        return poses


def _place(
    x_m: float, y_m: float, heading_rad: float
) -> tuple[messages.Vector3, messages.Quaternion]:
    z, w = math.sin(heading_rad / 2), math.cos(heading_rad / 2)
    return messages.Vector3(x=x_m, y=y_m, z=0), messages.Quaternion(x=0, y=0, z=z, w=w)


def _fields(state: State) -> dict[str, object]:
    """Flat, so that each can be plotted."""
    fields = asdict(state) | state.pose._asdict()
    del fields["pose"], fields["odometry"], fields["counts"], fields["gyro_urad"]
    fields["distance_left_m"] = state.distance_left_m or 0.0
    return {
        name: ", ".join(value or ()) if value is None or isinstance(value, tuple) else value
        for name, value in fields.items()
    }


def _schema(state: State) -> dict[str, object]:
    fields = {name: {"type": _JSON_TYPES[type(value)]} for name, value in _fields(state).items()}
    return {"title": "trundle.State", "type": "object", "properties": fields}
