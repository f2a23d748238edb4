"""The client's commands, where the board is. Each changes all that it says, or raises.

A service offers every public method of `Commands` to its clients, and checks the arguments
against their annotations. `Robot` documents them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import LinkError
from trundle_host.model.route import Point, Pose
from trundle_host.owner.feed import Problem
from trundle_host.owner.release import brake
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


class Commands(RouteCommands):
    # Stops.

    def stop(self, kind: Stop) -> None:
        with self._link.lock:
            answered = self._link.submit(self.controller.stops.request(_STOPS[kind]))
        self._accepted(f"the {kind}", answered())

    def resume(self, stops: int) -> None:
        what, dispatcher = "going on", self._dispatcher

        def resumed() -> None:
            dispatcher.suspended = False
            self.controller.log_failure = None

        with self._turn(what, in_command=False):
            count = self._board_count(what, stops)
            route = dispatcher.route
            if route and not route.feeder.count:  # its sender ended before the first node
                self._ask(what, [codes.CANCEL], lambda: dispatcher.start(None))
            elif route and not (self._other_commander() or self._program_commands()):
                self._take_command(what)
                self._has_driven = True
            self._ask(what, [codes.RESUME, count], resumed)

    def clear(self, stops: int) -> None:
        with self._turn("clearing", in_command=False):
            count = self._board_count("clearing", stops if self._state.faults else None)
            self._ask("clearing", [codes.CLEAR, count])

    def hold_for_log(self, failure: str) -> None:
        """A log can no longer be written. It never waits."""
        controller = self.controller
        with self._link.lock, suppress(LinkError):
            controller.log_failure = failure
            controller.feed.publish(Problem(failure))
            self._link.submit(controller.stops.request(codes.HOLD))

    # Speed and pose.

    def limit_speed(self, speed_m_s: float | None) -> None:
        with self._turn("the speed limit"):
            self._ask("the speed limit", [codes.LIMIT_SPEED, speed_cap_word(speed_m_s)])

    def limit_acceleration(
        self, accel_m_s2: float | None, brake_m_s2: float | None, lateral_m_s2: float | None
    ) -> None:
        what, config = "the lower limits", self._config()
        words = acceleration_words(config, accel_m_s2, brake_m_s2, lateral_m_s2)
        with self._turn(what):
            self._ask(what, [codes.LIMIT_ACCELERATION, *words])
            self.controller.lowered_brake_um_s2 = words[1]

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        words = [codes.JOG, to_micro(v_m_s, "v_m_s"), to_micro(w_rad_s, "w_rad_s")]
        with self._turn("the jog"):
            self._require_log()
            self._has_driven = True
            self._ask("the jog", words, lambda: self._dispatcher.start(None))

    def set_pose(self, pose: Pose) -> None:
        if before := self.controller.before_reset:
            # The reset has also lost the settings and the origin of this run.
            return self.begin(list(before.running), pose, before.origin_m, codes.MODE_DRIVE)

        def placed() -> None:
            self.controller.on_pose_given()
            if self._dispatcher.arrival:
                self._dispatcher.drop()

        with self._turn("the pose"):
            words = pose_words(pose, self.controller.feed.board.origin_m)
            self._ask("the pose", [codes.SET_POSE, *words], placed)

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
            words = fix_words(pose, self.controller.feed.board.origin_m, weight, sigma_m, sigma_rad)
            request = Request.command([codes.FIX, self.board_us(time_s), *words])
            if self._link.failure is None and not self.closed:
                self.controller.fixes.append(request)

    # The board's clock and history.

    def board_us(self, time_s: float) -> int:
        with self._link.lock:
            return self._link.session.clock.stamp_us(self._link.clock.steady_s(time_s))

    def host_s(self, stamp_us: int) -> float:
        with self._link.lock:
            return self._link.clock.unix_s(self._link.session.clock.host_s(stamp_us))

    def query(self, words: list[int]) -> list[int]:
        return list(self._ask("the query", [wire.QUERY, *words]).reply)

    # Taking over, and letting go.

    def begin(self, settings: list[int], start: Pose | None, origin_m: Point, mode: int) -> None:
        controller, what = self.controller, "taking over"
        config = Config(settings)
        with self._turn(what):
            board = controller.feed.board
            moved = origin_m != board.origin_m
            if start is None and moved and board.health.pose_known:
                start = self._state.pose
            pose = [codes.UNSET] * 3 if start is None else pose_words(start, origin_m, "the start")
            words = [codes.BEGIN, mode, *pose, 0, *self._link.session.config_words(config)]
            origin = Request.command([wire.SET_ORIGIN, *map(round, origin_m)])
            answered: list[Callable[[], Request]] = []

            def began() -> None:
                controller.on_begin(config, origin_m)
                if start is not None:
                    controller.on_pose_given()
                if moved:
                    answered.append(self._link.submit(origin))

            self._ask(what, words, began)
            for wait in answered:
                wait()

    def has_command(self) -> bool:
        return self.in_command

    def release(self) -> None:
        """Refuse all further calls but stops, brake if in command, and give the command up."""
        with self._link.lock:
            self.closed = True
            driving = self.in_command and self._has_driven and self._link.failure is None
        try:
            if driving:
                with suppress(LinkError):  # the board then brakes by itself
                    brake(self.controller)
        finally:
            self.abandon()

    def interrupt(self, releasing: bool) -> None:
        """Ctrl-C has ended another process's wait for a call, which must not leave it moving."""
        if releasing:
            if self._has_driven and not self._state.at_rest:
                self.stop("emergency stop")
            return
        with suppress(LinkError), self._turn("the pause", in_command=False):
            if self.in_command:
                self._ask("the pause", [codes.PAUSE])

    def _program_commands(self) -> bool:
        return self.controller.feed.board.health.program_running

    def _board_count(self, what: str, stops: int | None) -> int:
        """The board's own count of stops, which it checks again as the request arrives."""
        with self._link.lock:
            if stops not in (None, self.controller.stops.count):
                raise self._refused(what, codes.REFUSED_OVERTAKEN)
            return self.controller.stops.board_count
