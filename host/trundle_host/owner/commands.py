"""The client's commands, where the board is. Each changes all that it says, or raises.

A service offers every public method of `Commands` to its clients, and checks the arguments
against their annotations. `Robot` documents them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import LinkError
from trundle_host.model.route import Node, Point, Pose
from trundle_host.owner.braking import brake
from trundle_host.owner.caller import Caller
from trundle_host.owner.feed import Problem
from trundle_host.owner.route_commands import RouteCommands
from trundle_host.wire.session import Request
from trundle_host.wire.words import (
    acceleration_words,
    fix_words,
    pose_words,
    speed_cap_word,
    to_micro,
)

Stop = Literal["pause", "protective stop", "emergency stop"]

_STOPS = {
    "pause": codes.HOLD,
    "protective stop": codes.PROTECTIVE_STOP,
    "emergency stop": codes.EMERGENCY_STOP,
}


class Commands:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher
        self._routes = RouteCommands(caller)

    # Routes.

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self._routes.use_map(floor)

    def check(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._routes.check(nodes, simplify_m)

    def follow(
        self, nodes: list[Node], go: bool, simplify_m: float | None = None, join: str = "auto"
    ) -> None:
        self._routes.follow(nodes, go, simplify_m, join)

    def reroute(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._routes.reroute(nodes, simplify_m)

    def extend(self, nodes: list[Node]) -> None:
        self._routes.extend(nodes)

    def replace(self, after: int | str, nodes: list[Node]) -> None:
        self._routes.replace(after, nodes)

    def cancel(self) -> None:
        self._routes.cancel()

    def nodes_ahead(self) -> list[Node]:
        return self._routes.nodes_ahead()

    # Stops.

    def stop(self, kind: Stop) -> None:
        with self._link.lock:
            answered = self._link.submit(self._owner.stops.request(_STOPS[kind]))
        self.caller.accepted(f"the {kind}", answered())

    def resume(self, stops: int) -> None:
        what, dispatcher = "going on", self._dispatcher

        def resumed() -> None:
            dispatcher.suspended = False
            self._owner.log_failure = None

        with self.caller.turn(what, in_command=False):
            count = self._board_count(what, stops)
            route = dispatcher.route
            if route and not route.nodes:  # its sender ended before the first node
                self.caller.ask(what, [codes.CANCEL], lambda: dispatcher.start(None))
            elif route and not (self.caller.other_commander() or self._program_commands()):
                self.caller.take_command(what)
                self.caller.has_driven = True
            self.caller.ask(what, [codes.RESUME, count], resumed)

    def clear(self, stops: int) -> None:
        with self.caller.turn("clearing", in_command=False):
            count = self._board_count("clearing", stops if self.caller.state.faults else None)
            self.caller.ask("clearing", [codes.CLEAR, count])

    def hold_for_log(self, failure: str) -> None:
        """A log can no longer be written. It never waits."""
        owner = self._owner
        with self._link.lock, suppress(LinkError):
            owner.log_failure = failure
            owner.feed.publish(Problem(failure))
            self._link.submit(owner.stops.request(codes.HOLD))

    # Speed and pose.

    def limit_speed(self, speed_m_s: float | None) -> None:
        with self.caller.turn("the speed limit"):
            self.caller.ask("the speed limit", [codes.LIMIT_SPEED, speed_cap_word(speed_m_s)])

    def limit_acceleration(
        self, accel_m_s2: float | None, brake_m_s2: float | None, lateral_m_s2: float | None
    ) -> None:
        what, config = "the lower limits", self.caller.config
        words = acceleration_words(config, accel_m_s2, brake_m_s2, lateral_m_s2)
        with self.caller.turn(what):
            self.caller.ask(what, [codes.LIMIT_ACCELERATION, *words])
            self._owner.lowered_brake_um_s2 = words[1]

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        words = [codes.JOG, to_micro(v_m_s, "v_m_s"), to_micro(w_rad_s, "w_rad_s")]
        with self.caller.turn("the jog"):
            self.caller.require_log()
            self.caller.has_driven = True
            self.caller.ask("the jog", words, lambda: self._dispatcher.start(None))

    def set_pose(self, pose: Pose) -> None:
        if before := self._owner.before_reset:
            # The reset has also lost the settings and the origin of this run.
            return self.begin(list(before.running), pose, before.origin_m, codes.MODE_DRIVE)

        def placed() -> None:
            self._owner.on_pose_given()
            if self._dispatcher.arrival:
                self._dispatcher.drop()

        with self.caller.turn("the pose"):
            words = pose_words(pose, self._owner.feed.board.origin_m)
            self.caller.ask("the pose", [codes.SET_POSE, *words], placed)

    def fix(
        self,
        pose: Pose,
        time_s: float,
        weight: float | None,
        sigma_m: float | None,
        sigma_rad: float | None,
    ) -> None:
        """It never waits."""
        with self._link.lock:
            words = fix_words(pose, self._owner.feed.board.origin_m, weight, sigma_m, sigma_rad)
            request = Request.command([codes.FIX, self.board_us(time_s), *words])
            if self._link.failure is None and not self.caller.closed:
                self._owner.fixes.append(request)

    # The board's clock and history.

    def board_us(self, time_s: float) -> int:
        with self._link.lock:
            return self._link.session.clock.stamp_us(self._link.clock.steady_s(time_s))

    def host_s(self, stamp_us: int) -> float:
        with self._link.lock:
            return self._link.clock.unix_s(self._link.session.clock.host_s(stamp_us))

    def query(self, words: list[int]) -> list[int]:
        return list(self.caller.ask("the query", [wire.QUERY, *words]).reply)

    # Taking over, and letting go.

    def begin(self, settings: list[int], start: Pose | None, origin_m: Point, mode: int) -> None:
        owner, what = self._owner, "taking over"
        config = Config(settings)
        with self.caller.turn(what):
            board = owner.feed.board
            moved = origin_m != board.origin_m
            if start is None and moved and board.health.pose_known:
                start = self.caller.state.pose
            pose = [codes.UNSET] * 3 if start is None else pose_words(start, origin_m, "the start")
            words = [codes.BEGIN, mode, *pose, 0, *self._link.session.config_words(config)]
            origin = Request.command([wire.SET_ORIGIN, *map(round, origin_m)])
            answered: list[Callable[[], Request]] = []

            def began() -> None:
                owner.on_begin(config, origin_m)
                if start is not None:
                    owner.on_pose_given()
                if moved:
                    answered.append(self._link.submit(origin))

            self.caller.ask(what, words, began)
            for wait in answered:
                wait()

    def has_command(self) -> bool:
        return self.caller.in_command

    def release(self) -> None:
        """Refuse all further calls but stops, brake if in command, and give the command up."""
        with self._link.lock:
            self.caller.closed = True
            driving = (
                self.caller.in_command and self.caller.has_driven and self._link.failure is None
            )
        try:
            if driving:
                with suppress(LinkError):  # the board then brakes by itself
                    brake(self._owner)
        finally:
            self.caller.abandon()

    def interrupt(self, releasing: bool) -> None:
        """Ctrl-C has ended another process's wait for a call, which must not leave it moving."""
        if releasing:
            if self.caller.has_driven and not self.caller.state.at_rest:
                self.stop("emergency stop")
            return
        with suppress(LinkError), self.caller.turn("the pause", in_command=False):
            if self.caller.in_command:
                self.caller.ask("the pause", [codes.PAUSE])

    def _program_commands(self) -> bool:
        return self._owner.feed.board.health.program_running

    def _board_count(self, what: str, stops: int | None) -> int:
        """The board's own count of stops, which it checks again as the request arrives."""
        with self._link.lock:
            if stops not in (None, self._owner.stops.count):
                raise self.caller.refused(what, codes.REFUSED_OVERTAKEN)
            return self._owner.stops.board_count
