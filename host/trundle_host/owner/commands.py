"""The commands that are not about the route. Each changes all that it says, or raises.

Every public method is in the table of `table.py`, and `Robot` documents it.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import LinkError
from trundle_host.model.route import Point, Pose
from trundle_host.owner import takeover
from trundle_host.owner.braking import brake
from trundle_host.owner.caller import Caller
from trundle_host.owner.events import State
from trundle_host.owner.feed import BoardInfo, Problem
from trundle_host.owner.stops import RESTORED, stops_in
from trundle_host.wire.session import Request
from trundle_host.wire.words import (
    acceleration_words,
    fix_words,
    origin_for,
    pose_words,
    speed_cap_word,
    to_micro,
)

_GOODBYE_S = 1.0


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
        what = "going on"

        def resumed() -> None:
            self._dispatcher.go_on()
            self._owner.log_failure = None

        with self._caller.turn(what, in_command=False):
            count = self._board_count(what, stops)
            self._adopt_route(what)
            self._caller.ask(what, [codes.RESUME, count], resumed)

    def release(self) -> None:
        what = "the release"
        with self._caller.turn(what, in_command=False):
            if self._caller.state.holding:
                self._adopt_route(what)
                self._caller.ask(what, [codes.RELEASE], self._dispatcher.go_on)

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
            self._link.submit(owner.stops.request(codes.HOLD, "the recorder, which had failed"))

    # Speed and pose.

    def limit_speed(self, speed_m_s: float | None) -> None:
        what, word = "the speed limit", speed_cap_word(speed_m_s)
        noted = partial(self._owner.note, speed_limit_m_s=speed_m_s and word / 1e6)
        with self._caller.turn(what):
            self._caller.ask(what, [codes.LIMIT_SPEED, word], noted)

    def limit_acceleration(
        self,
        accel_m_s2: float | None = None,
        brake_m_s2: float | None = None,
        lateral_m_s2: float | None = None,
    ) -> None:
        what, asked = "the lower limits", (accel_m_s2, brake_m_s2, lateral_m_s2)
        noted = partial(self._owner.note, **dict(zip(takeover.LOWERED, asked, strict=True)))
        with self._caller.turn(what):
            words = acceleration_words(self._caller.config, *asked)
            self._caller.ask(what, [codes.LIMIT_ACCELERATION, *words], noted)

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        words = [codes.JOG, to_micro(v_m_s, "v_m_s"), to_micro(w_rad_s, "w_rad_s")]
        self._jog(words)

    def jog_duties(self, left: float, right: float) -> None:
        duties = to_micro(left, "left"), to_micro(right, "right")
        self._jog([codes.DUTY, *(round(duty * codes.FULL_DUTY / 1e6) for duty in duties)])

    def _jog(self, words: list[int]) -> None:
        with self._caller.turn("the jog"):
            self._caller.require_log()
            self._caller.has_driven = True
            self._caller.ask("the jog", words, lambda: self._dispatcher.start(None))

    def set_pose(self, pose: Pose) -> None:
        def placed() -> None:
            self._owner.note(pose_known=True)
            if self._dispatcher.arrival:
                self._dispatcher.drop()
            elif self._dispatcher.route:
                self._dispatcher.route.off_course = True

        with self._caller.turn("the pose"):
            board, route = self._owner.feed.board, self._dispatcher.route
            ask = partial(self._caller.ask, "the pose")
            origin_m = origin_for([pose[:2]], board.origin_m)
            if origin_m == board.origin_m or (route and not route.arrived):
                ask([codes.SET_POSE, *pose_words(pose, board.origin_m)], placed)
            else:  # Only a fresh core can have another origin.
                config, mode = self._caller.config, codes.MODE_DRIVE
                takeover.begin(self._owner, ask, config, pose, origin_m, mode, board.run_open)

    def expect_fixes(self, expected: bool) -> None:
        what, noted = "expecting fixes", partial(self._owner.note, expects_fixes=expected)
        with self._caller.turn(what, in_command=not expected):
            self._caller.ask(what, [codes.EXPECT_FIXES, int(expected)], noted)

    def fix(
        self,
        pose: Point | Pose,
        time_s: float,
        weight: float | None = None,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
        source: str | None = None,
    ) -> None:
        """It never waits."""
        with self._link.lock:
            origin_m = self._owner.feed.board.origin_m
            words = fix_words(pose, origin_m, weight, sigma_m, sigma_rad, source)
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

    def begin(
        self, settings: list[int] | None, start: Pose | None, origin_m: Point | None, mode: int
    ) -> list[str]:
        """Returns what the caller should be warned of."""
        owner, what = self._owner, "taking over"
        config = None if settings is None else Config(settings)
        with self._caller.turn(what):
            board = owner.feed.board
            config = config or Config(takeover.usual_settings(board))
            notes = takeover.notes_on(owner, config.values(), settings is not None)
            ask = partial(self._caller.ask, what)
            takeover.begin(owner, ask, config, start, origin_m or board.origin_m, mode, True)
            owner.dispatcher.save()
            return notes

    def remember(self, board: BoardInfo, state: State) -> None:
        """What a client last knew, in case the board was reset while its service was away.

        It never waits.
        """
        owner = self._owner
        with self._link.lock, suppress(LinkError):
            if board.boot_id in (owner.feed.board.boot_id, *owner.earlier_boots):
                return
            owner.earlier_boots.add(board.boot_id)
            owner.stops.count += state.stops + 1
            if not owner.feed.board.run_open:
                owner.before_reset = board
            for code in sorted(stops_in(state.held, state.faults)):
                self._link.submit(owner.stops.request(code, RESTORED))
            if owner.feed.tick:
                owner.watcher.publish(again=True)

    def has_command(self) -> bool:
        return self._caller.in_command

    def give_up_command(self) -> None:
        what = "giving up the command"
        with self._caller.turn(what, in_command=False), self._link.lock:
            if self._caller.in_command:
                # Nobody would supply the heartbeat that a moving robot needs.
                if not (self._caller.state.at_rest and self._dispatcher.fed):
                    raise self._caller.refused(what, codes.REFUSED_MOVING)
                self._owner.commander = None
                self._caller.has_driven = False

    def disconnect(self, ends_run: bool = False) -> None:
        """Refuse all further calls but stops, brake if in command, and give the command up.

        `ends_run` says that this caller took the board over, so that its settings now end.
        """
        with self._link.lock:
            self._caller.closed = True
            driving = (
                self._caller.in_command and self._caller.has_driven and self._link.failure is None
            )
        try:
            if driving:
                with suppress(LinkError):  # the board then brakes by itself
                    ends_run = brake(self._owner) and ends_run
            if ends_run and not self._caller.other_commander():
                self._end_run()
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

    def _end_run(self) -> None:
        feed = self._owner.feed
        request = Request.command(takeover.wire_note(feed.board.origin_m, False))
        with suppress(LinkError):
            with self._link.lock:
                self._link.submit(request)
                feed.publish(replace(feed.board, run_open=False))
            self._link.until(lambda: request.answer, _GOODBYE_S)

    def _adopt_route(self, what: str) -> None:
        """Whoever sets off a robot that nobody commands must supply its heartbeat."""
        route = self._dispatcher.route
        if route and not route.nodes:  # its sender ended before the first node
            self._caller.ask(what, [codes.CANCEL], self._dispatcher.cancel)
        elif self._owner.has_task and not (
            self._caller.other_commander() or self._program_is_running()
        ):
            self._caller.take_command(what)
            self._caller.has_driven = True

    def _stop(self, what: str, code: int) -> None:
        with self._link.lock:
            answered = self._link.submit(self._owner.stops.request(code, self._caller.name))
        self._caller.accepted(what, answered())

    def _program_is_running(self) -> bool:
        return self._owner.feed.board.health.program_running

    def _board_count(self, what: str, stops: int | None) -> int:
        """The board's own count of stops, which it checks again as the request arrives."""
        with self._link.lock:
            if stops is not None and not self._owner.stops.is_current(stops):
                raise self._caller.refused(what, codes.REFUSED_OVERTAKEN)
            return self._owner.stops.board_count
