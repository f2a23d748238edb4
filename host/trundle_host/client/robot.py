"""The commands of the client. Each returns once the board has accepted it, or raises."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from trundle import codes
from trundle.config import Config
from trundle.fixed import ONE_Q
from trundle.link import wire
from trundle_host.client.connection import Connection
from trundle_host.client.events import Faulted
from trundle_host.client.recorder import Recorder
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.log import LogWriter, Meta
from trundle_host.model.route import Node, Point, Pose
from trundle_host.protocol.errors import Refused
from trundle_host.protocol.feeder import Feeder
from trundle_host.protocol.session import Request, Session
from trundle_host.protocol.words import pose_words, to_micro

Nodes = Iterable[Node | Sequence[float]]

_SETTLE_S = 0.3  # recorded after the last motion, while the wheels catch up
_ARRIVED_S = 0.1  # the board has waited for them already


class Robot(Connection, Closing):
    """Made by `connect`. Leaving its `with` brakes the robot, and then closes the log."""

    def __init__(self, session: Session, owned: ExitStack, fix_weight: float | None) -> None:
        super().__init__(session)
        self._owned = owned
        self._fix_weight = fix_weight
        self._in_command = False

    def follow(self, nodes: Nodes, *, go: bool = True) -> None:
        """Start a route from where the robot stands. With `go=False` it waits for `resume`."""
        route = as_nodes(nodes)
        pose = self.state.pose
        if not route:
            raise TrundleError("a route needs at least one node")
        assert self.config is not None
        feeder = Feeder(route, pose, self.config, self.origin_m)
        if go and self.state.faults:
            raise Faulted(self.state.faults)
        self._in_command = True
        with self._lock:
            if self._is_at_rest():
                self._watcher.feeder = None  # so that no node of the old route follows
        self._ask("a new route", codes.ROUTE)
        with self._lock:
            self._watcher.start_route(feeder)
        if go:
            self.resume()
        self._until(lambda: self._watcher.fed)

    def extend(self, nodes: Nodes) -> None:
        """Add to the end of the route, at any time. A robot that has arrived sets off again."""
        with self._lock:
            feeder, route = self._feeder("the extension"), as_nodes(nodes)
            feeder.splice(len(feeder.nodes), route, feeder.prepare(len(feeder.nodes), route))
        self._until(lambda: self._watcher.fed)

    def replace(self, after: int | str, nodes: Nodes) -> None:
        """Swap all that lies beyond a node, given by index or id. If refused, nothing changes."""
        watcher = self._watcher
        with self._lock:
            feeder, route = self._feeder("the replacement"), as_nodes(nodes)
            index = feeder.find(after)
            commands = feeder.prepare(index + 1, route)
            watcher.feeding = False
        try:
            self._pump.until(lambda: watcher.fed)
            # The last node that was sent may have promised more, which will now never come.
            cut_short = index + 1 == feeder.sent and not route and not feeder.all_sent
            if index + 1 < feeder.sent or cut_short:
                self._ask("the replacement", codes.REPLACE, index)
            with self._lock:
                feeder.splice(index + 1, route, commands)
        finally:
            watcher.feeding = True
        self._until(lambda: watcher.fed)

    def pause(self) -> None:
        """Brake along the path, and keep the route."""
        self._ask("the pause", codes.PAUSE)

    def resume(self) -> None:
        """Go on after a pause, a protective stop or a cleared fault."""
        self._in_command = True
        self._ask("going on", codes.RESUME)

    def cancel(self) -> None:
        """Brake along the path, and drop the route."""
        with self._lock:
            self._watcher.feeder = self._watcher.arrival = None
        self._ask("the cancel", codes.CANCEL)

    def limit_speed(self, speed_m_s: float | None) -> None:
        """Cap the speed below the configured limit. None lifts the cap."""
        cap = codes.UNSET if speed_m_s is None else to_micro(speed_m_s, "the speed")
        self._ask("the speed limit", codes.LIMIT_SPEED, cap)

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        """Drive without a route, within the limits. Unless it is repeated, the robot brakes."""
        self._in_command = True
        self._ask("the jog", codes.JOG, to_micro(v_m_s, "v_m_s"), to_micro(w_rad_s, "w_rad_s"))

    def set_pose(self, pose: Pose) -> None:
        """At rest. Unlike a fix, it is believed however far off it is."""
        self._ask("the pose", codes.SET_POSE, *pose_words(pose, self.origin_m))

    def fix(self, pose: Pose, time_s: float, weight: float | None = None) -> None:
        """Say where the robot was at `time_s`. It never waits: see the event `FixJudged`."""
        weight = self._fix_weight if weight is None else weight
        if weight is not None and not 0 <= weight <= 1:
            raise TrundleError(f"a fix's weight must be from 0 to 1, not {weight:g}")
        words = [self.board_us(time_s), *pose_words(pose, self.origin_m, "the fix")]
        weight_q = codes.UNSET if weight is None else round(weight * ONE_Q)
        self._watcher.fixes.append(Request.command([codes.FIX, *words, weight_q]))

    def protective_stop(self) -> None:
        """Brake hard along the path, until `resume`."""
        self._ask("the protective stop", codes.PROTECTIVE_STOP)

    def emergency_stop(self) -> None:
        """Command zero at once, and latch a fault."""
        self._ask("the emergency stop", codes.EMERGENCY_STOP)

    def clear(self) -> None:
        """Clear the faults, once the robot has stopped. A route stays paused until `resume`."""
        if self.state.faults:
            self.wait_for_rest()
        self._ask("clearing", codes.CLEAR)

    def close(self) -> None:
        with self._owned:
            try:
                if self._in_command and self._pump.failure is None:
                    self._brake()
            finally:
                self._pump.stop()
                recorder, self._watcher.recorder = self._watcher.recorder, None
                if recorder:
                    recorder.close()
            if recorder and recorder.failure and self._watcher.has_unreported(recorder.failure):
                raise recorder.failure

    def begin(
        self,
        config: Config | None = None,
        start: Pose | None = None,
        origin_m: Point | None = None,
        log: Path | None = None,
        meta: Meta | None = None,
        mode: int = codes.MODE_DRIVE,
    ) -> None:
        """What `connect` does to take over: a fresh core, from which a log can be replayed."""
        here = self.state.pose
        config = config or self._session.flashed
        if config is None:
            raise TrundleError(
                f"{self.where}: its settings are of another version; run `trundle flash`"
            )
        origin_m = self.origin_m if origin_m is None else origin_m
        if start is None and origin_m != self.origin_m and self.health.pose_known:
            start = here
        pose = [codes.UNSET] * 3 if start is None else pose_words(start, origin_m, "the start")

        def began() -> None:
            self._watcher.on_begin = lambda: None
            self._watcher.origin_m = origin_m
            self._session.adopt(config)
            self.config = config
            if log is not None:
                self._record(log, config, meta or Meta())

        moved = origin_m != self.origin_m
        self._watcher.on_begin = began
        self._ask("taking over", codes.BEGIN, mode, *pose, 0, *self._session.config_words(config))
        if moved:
            self._ask("the origin", wire.SET_ORIGIN, *map(round, origin_m))

    def _record(self, path: Path, config: Config, meta: Meta) -> None:
        """Only now, so that a board that refuses has cost no earlier log."""
        real = self.runtime.real_robot
        meta = replace(
            meta,
            where=self.where,
            real_drive=real,
            origin_m=self.origin_m,
            started_unix_s=self.host_s(self._watcher.tick["now_us"]) if real else None,
            core_revision=self.health.core_revision,
        )
        if self._watcher.recorder:
            self._watcher.recorder.close()
        writer = LogWriter(path, config, meta)
        self._watcher.recorder = Recorder(writer, self.origin_m, self.runtime.real_time)

    def _feeder(self, what: str) -> Feeder:
        if self._watcher.feeder is None:
            raise Refused(f"{self.where}: {what}", codes.REFUSED_NO_ROUTE)
        return self._watcher.feeder

    def _brake(self) -> None:
        """Should the link fail meanwhile, the board brakes by itself."""
        with suppress(LinkError):
            try:
                if not self._is_at_rest() and not self.state.faults:
                    self.cancel()
                self._pump.until(self._is_at_rest)
                arrived = self.state.activity == "arrived"
                self._pump.until(lambda: False, _ARRIVED_S if arrived else _SETTLE_S)
            except KeyboardInterrupt:
                if not self._is_at_rest():
                    self.emergency_stop()
                raise


def as_nodes(nodes: Nodes) -> list[Node]:
    return [node if isinstance(node, Node) else Node(node[0], node[1]) for node in nodes]
