"""The commands of the client. Each returns once the board has accepted it, or raises."""

import math
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from trundle import codes
from trundle.config import Config
from trundle_host.client.backend import Backend
from trundle_host.client.connection import Connection
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.log import LogWriter, Meta
from trundle_host.model.floor import Floor
from trundle_host.model.route import Node, Point, Pose
from trundle_host.owner.commands import Commands
from trundle_host.owner.recording import Recording
from trundle_host.wire.session import Session
from trundle_host.wire.words import fix_words

Nodes = Iterable[Node | Sequence[float]]


class Robot(Connection, Closing):
    """Made by `connect`. Leaving its `with` brakes the robot, and then closes the log.

    Any thread may make any call. One that raises has changed nothing, unless it raises
    `LinkError`: the board may then have taken it, and stops for want of a heartbeat.
    """

    def __init__(
        self, session: Session | Backend, owned: ExitStack, fix_weight: float | None
    ) -> None:
        super().__init__(session)
        self._owned = owned
        self._fix_weight = fix_weight
        self._closing = threading.RLock()
        self._recording = Recording(
            self._feed,
            self._link,
            lambda failure: self.backend.post(Commands.hold_for_log, failure),
        )

    def follow(
        self, nodes: Nodes, *, go: bool = True, simplify_m: float | None = None, join: str = "auto"
    ) -> None:
        """Start a route from where the robot is. While a stop holds, it waits for `resume`.

        nodes       each a `Node`, a point `(x, y)`, or a `Pose` to stop at with that heading
        go          False makes the route wait for `resume`
        simplify_m  leave out nodes, as long as the path passes this near to them
        join        "auto" starts on the edge that the robot stands on, and "first" on the first
        """
        self._raise_problem()
        self.backend.call(Commands.follow, as_nodes(nodes), go, simplify_m, join)
        if go and self._feed.tick and self._feed.tick.state.held:
            feedback.warn("a stop holds, so the route waits for `resume`")

    def reroute(self, nodes: Nodes, *, simplify_m: float | None = None) -> None:
        """Change to a path that begins near the robot, at any speed. At rest it is as `follow`.

        nodes       the whole new path. The robot keeps to the old one for its braking distance
        simplify_m  as for `follow`
        """
        self._raise_problem()
        self.backend.call(Commands.reroute, as_nodes(nodes), simplify_m)

    def check(self, nodes: Nodes, *, simplify_m: float | None = None) -> None:
        """Raise what `follow` would, were the robot on the first node. Nothing changes.

        nodes, simplify_m  as for `follow`
        """
        self.health.require_configured(self.where)
        self.backend.call(Commands.check, as_nodes(nodes), simplify_m)

    def use_map(self, floor: Floor | None) -> None:
        """Take the clearances of all that is sent from now on from `floor`. None ends that."""
        self.backend.call(Commands.use_map, None if floor is None else floor.as_meta())

    def extend(self, nodes: Nodes) -> None:
        """Add `nodes` to the end, at any time. An arrived robot sets off, unless a stop holds."""
        self._raise_problem()
        self.backend.call(Commands.extend, as_nodes(nodes))

    def replace(self, after: int | str, nodes: Nodes) -> None:
        """Swap all that lies beyond a node.

        after  that node's index, or its id as text
        nodes  what follows it from now on; may be empty
        """
        self._raise_problem()
        after = after if isinstance(after, str) else int(after)
        self.backend.call(Commands.replace, after, as_nodes(nodes))

    def cancel(self) -> None:
        """Brake along the path, and drop the route. It also ends a jog."""
        self.backend.call(Commands.cancel)

    def pause(self) -> None:
        """Brake along the path, keep the route, and stand until `resume`."""
        self.backend.call(Commands.stop, "pause")

    def protective_stop(self) -> None:
        """Brake hard along the path, keep the route, and stand until `resume`."""
        self.backend.call(Commands.stop, "protective stop")

    def emergency_stop(self) -> None:
        """Command zero at once, and latch a fault."""
        self.backend.call(Commands.stop, "emergency stop")

    def resume(self, stops: int | None = None) -> None:
        """Go on after a pause, a protective stop or a cleared fault.

        stops  `State.stops` when the decision to go on was made; by default, now. The call is
               refused if another stop has come since
        """
        stops = self._stops() if stops is None else stops
        self._raise_problem()
        self.backend.call(Commands.resume, stops)

    def clear(self, stops: int | None = None) -> None:
        """Clear the faults, once the robot has stopped. A route stays paused until `resume`.

        stops  as for `resume`
        """
        stops = self._stops() if stops is None else stops
        self._until(lambda: (t := self._ready_tick()) and (t.state.at_rest or not t.state.faults))
        self.backend.call(Commands.clear, stops)

    def limit_speed(self, speed_m_s: float | None) -> None:
        """Cap the speed at `speed_m_s`, below the configured limit. None lifts the cap."""
        self.backend.call(Commands.limit_speed, speed_m_s)

    def limit_acceleration(
        self,
        accel_m_s2: float | None = None,
        brake_m_s2: float | None = None,
        lateral_m_s2: float | None = None,
    ) -> None:
        """Drive more gently, as with a load. The robot must be at rest; its route may be paused.

        accel_m_s2    for gaining speed. Each is at most the configured limit, which None restores
        brake_m_s2    for losing speed, except in a protective stop
        lateral_m_s2  for speed × turn rate
        """
        self.backend.call(Commands.limit_acceleration, accel_m_s2, brake_m_s2, lateral_m_s2)

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        """Drive without a route, within the limits. Unless it is repeated, the robot brakes.

        v_m_s    the speed, forwards
        w_rad_s  the turn rate, counter-clockwise
        """
        self._raise_problem()
        self.backend.call(Commands.jog, v_m_s, w_rad_s)

    def set_pose(self, pose: Pose) -> None:
        """Say that the robot is at `pose`. Unlike a fix, it is believed however far off."""
        self.backend.call(Commands.set_pose, Pose(*pose))

    def fix(
        self,
        pose: Pose,
        time_s: float,
        weight: float | None = None,
        *,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
    ) -> None:
        """Say where the robot was. It never waits: see the event `FixJudged`.

        pose       on the map
        time_s     when it was there, as `now` gives it
        weight     the share of the error to take, from 0 to 1, in place of the filter's choice
        sigma_m    the standard deviation of x, and of y. By default the settings', or learnt
        sigma_rad  likewise for the heading
        """
        if weight is None and sigma_m is None and sigma_rad is None:
            weight = self._fix_weight
        # Checked here as well, since a service does not answer.
        fix_words(pose, self.origin_m, weight, sigma_m, sigma_rad)
        time_s = self._link.clock.unix_s(self._link.clock.steady_s(time_s))
        self.backend.post(Commands.fix, Pose(*pose), time_s, weight, sigma_m, sigma_rad)

    def begin(
        self,
        config: Config | None = None,
        start: Pose | None = None,
        origin_m: Point | None = None,
        log: Path | None = None,
        meta: Meta | None = None,
        mode: int = codes.MODE_DRIVE,
    ) -> None:
        """What `connect` does to take over: a fresh core, from which a log can be replayed.

        config    its settings; by default `default_config`
        start     the robot's pose; by default it is kept
        origin_m  where the board's frame is to lie on the map; by default it stays
        log       where to record from now on
        meta      what that log is to say of the run
        mode      one of `trundle.codes.MODE_…`
        """
        self.health.require_configured(self.where)
        config = config or self.default_config
        if config is None:
            raise TrundleError(
                f"{self.where}: its settings are of another version; run `trundle flash`"
            )
        start = None if start is None else Pose(*start)
        origin_m = self.origin_m if origin_m is None else origin_m
        with ExitStack() as stack:
            if log is not None:
                self.backend.want_records()
                expecting = self._recording.expecting(partial(LogWriter, log), meta or Meta())
                stack.enter_context(expecting)
            self.backend.call(Commands.begin, config.values(), start, origin_m, mode)

    def close(self) -> None:
        """Brake if this program has driven the robot, and close the log and the port.

        Calls that other threads make from now on raise `LinkError`.
        """
        with self._closing, self._owned:
            try:
                if self._link.failure is None:
                    with suppress(LinkError):
                        self.backend.call(Commands.release)
            finally:
                self.backend.close()
                self._recording.close()

    def _stops(self) -> int:
        self.health.require_configured(self.where)
        self._link.until(lambda: self._feed.tick)
        return self.backend.stops()


def as_nodes(nodes: Nodes) -> list[Node]:
    return [_as_node(node, index) for index, node in enumerate(nodes)]


def _as_node(node: Node | Sequence[float], index: int) -> Node:
    if isinstance(node, Node):
        given_id: object = node.id  # a program may well number its nodes
        return node if isinstance(given_id, str) else replace(node, id=str(given_id))
    if isinstance(node, Pose):
        return Node(node.x_m, node.y_m, heading_deg=math.degrees(node.heading_rad))
    try:
        return Node(float(node[0]), float(node[1]))
    except (TypeError, ValueError, LookupError):
        raise TrundleError(f"node {index} must be a Node, a Pose or (x, y), not {node!r}") from None
