"""The commands that are not about the route. Each changes all that it says, or raises.

Every public method is in the table of `table.py`, and `Robot` documents it.
"""

from collections.abc import Callable
from contextlib import suppress

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import LinkError
from trundle_host.model.route import Point, Pose
from trundle_host.owner.braking import brake
from trundle_host.owner.caller import Caller
from trundle_host.owner.feed import Problem
from trundle_host.wire.session import Request
from trundle_host.wire.words import (
    acceleration_words,
    fix_words,
    pose_words,
    speed_cap_word,
    to_micro,
)


class RobotCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher

    # Stops.

    def pause(self) -> None:
        self._stop("the pause", codes.HOLD)

    def protective_stop(self) -> None:
        self._stop("the protective stop", codes.PROTECTIVE_STOP)

    def emergency_stop(self) -> None:
        self._stop("the emergency stop", codes.EMERGENCY_STOP)

    def resume(self, stops: int) -> None:
        what, dispatcher = "going on", self._dispatcher

        def resumed() -> None:
            dispatcher.suspended = False
            self._owner.log_failure = None

        with self._caller.turn(what, in_command=False):
            count = self._board_count(what, stops)
            route = dispatcher.route
            if route and not route.nodes:  # its sender ended before the first node
                self._caller.ask(what, [codes.CANCEL], lambda: dispatcher.start(None))
            elif route and not (self._caller.other_commander() or self._program_is_running()):
                self._caller.take_command(what)
                self._caller.has_driven = True
            self._caller.ask(what, [codes.RESUME, count], resumed)

    def clear(self, stops: int) -> None:
        with self._caller.turn("clearing", in_command=False):
            count = self._board_count("clearing", stops if self._caller.state.faults else None)
            self._caller.ask("clearing", [codes.CLEAR, count])

    def pause_for_log(self, failure: str) -> None:
        """A log can no longer be written. It never waits."""
        owner = self._owner
        with self._link.lock, suppress(LinkError):
            owner.log_failure = failure
            owner.feed.publish(Problem(failure))
            self._link.submit(owner.stops.request(codes.HOLD))

    # Speed and pose.

    def limit_speed(self, speed_m_s: float | None) -> None:
        with self._caller.turn("the speed limit"):
            self._caller.ask("the speed limit", [codes.LIMIT_SPEED, speed_cap_word(speed_m_s)])

    def limit_acceleration(
        self,
        accel_m_s2: float | None = None,
        brake_m_s2: float | None = None,
        lateral_m_s2: float | None = None,
    ) -> None:
        what, config = "the lower limits", self._caller.config
        words = acceleration_words(config, accel_m_s2, brake_m_s2, lateral_m_s2)
        with self._caller.turn(what):
            self._caller.ask(what, [codes.LIMIT_ACCELERATION, *words])
            self._owner.lowered_brake_um_s2 = words[1]

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        words = [codes.JOG, to_micro(v_m_s, "v_m_s"), to_micro(w_rad_s, "w_rad_s")]
        with self._caller.turn("the jog"):
            self._caller.require_log()
            self._caller.has_driven = True
            self._caller.ask("the jog", words, lambda: self._dispatcher.start(None))

    def set_pose(self, pose: Pose) -> None:
        if before := self._owner.before_reset:
            # The reset has also lost the settings and the origin of this run.
            return self.begin(list(before.running), pose, before.origin_m, codes.MODE_DRIVE)

        def placed() -> None:
            self._owner.on_pose_given()
            if self._dispatcher.arrival:
                self._dispatcher.drop()

        with self._caller.turn("the pose"):
            words = pose_words(pose, self._owner.feed.board.origin_m)
            self._caller.ask("the pose", [codes.SET_POSE, *words], placed)

    def fix(
        self,
        pose: Pose,
        time_s: float,
        weight: float | None = None,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
    ) -> None:
        """It never waits."""
        with self._link.lock:
            words = fix_words(pose, self._owner.feed.board.origin_m, weight, sigma_m, sigma_rad)
            request = Request.command([codes.FIX, self.board_us(time_s), *words])
            if self._link.failure is None and not self._caller.closed:
                self._owner.fixes.append(request)

    # The board's clock and history.

    def board_us(self, time_s: float) -> int:
        with self._link.lock:
            return self._link.session.clock.stamp_us(self._link.clock.steady_s(time_s))

    def host_s(self, stamp_us: int) -> float:
        with self._link.lock:
            return self._link.clock.unix_s(self._link.session.clock.host_s(stamp_us))

    def query(self, words: list[int]) -> list[int]:
        return list(self._caller.ask("the query", [wire.QUERY, *words]).reply)

    # Taking over, and disconnecting.

    def begin(self, settings: list[int], start: Pose | None, origin_m: Point, mode: int) -> None:
        owner, what = self._owner, "taking over"
        config = Config(settings)
        with self._caller.turn(what):
            board = owner.feed.board
            moved = origin_m != board.origin_m
            if start is None and moved and board.health.pose_known:
                start = self._caller.state.pose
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

            self._caller.ask(what, words, began)
            for wait in answered:
                wait()

    def has_command(self) -> bool:
        return self._caller.in_command

    def disconnect(self) -> None:
        """Refuse all further calls but stops, brake if in command, and give the command up."""
        with self._link.lock:
            self._caller.closed = True
            driving = (
                self._caller.in_command and self._caller.has_driven and self._link.failure is None
            )
        try:
            if driving:
                with suppress(LinkError):  # the board then brakes by itself
                    brake(self._owner)
        finally:
            self._caller.abandon()

    def interrupt(self, disconnecting: bool) -> None:
        """Ctrl-C has ended a client's wait for a call. That must not leave the robot moving."""
        if disconnecting:
            if self._caller.has_driven and not self._caller.state.at_rest:
                self.emergency_stop()
            return
        with suppress(LinkError), self._caller.turn("the pause", in_command=False):
            if self._caller.in_command:
                self._caller.ask("the pause", [codes.PAUSE])

    def _stop(self, what: str, code: int) -> None:
        with self._link.lock:
            answered = self._link.submit(self._owner.stops.request(code))
        self._caller.accepted(what, answered())

    def _program_is_running(self) -> bool:
        return self._owner.feed.board.health.program_running

    def _board_count(self, what: str, stops: int | None) -> int:
        """The board's own count of stops, which it checks again as the request arrives."""
        with self._link.lock:
            if stops not in (None, self._owner.stops.count):
                raise self._caller.refused(what, codes.REFUSED_OVERTAKEN)
            return self._owner.stops.board_count
