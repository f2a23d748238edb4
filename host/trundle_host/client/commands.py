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
from trundle_host.client.events import Faulted
from trundle_host.client.feed import Problem
from trundle_host.client.route import Route
from trundle_host.client.turns import Caller
from trundle_host.common import feedback
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.route import ORIGIN, Node, Point, Pose
from trundle_host.protocol.errors import Refused
from trundle_host.protocol.session import Request
from trundle_host.protocol.words import fix_words, pose_words, speed_cap_word, to_micro

Stop = Literal["pause", "protective stop", "emergency stop"]

_STOPS = {
    "pause": codes.HOLD,
    "protective stop": codes.PROTECTIVE_STOP,
    "emergency stop": codes.EMERGENCY_STOP,
}
_ANSWER_S = 1.0  # that `release` gives the board to answer
_BRAKING_ALLOWED = 4  # times the nominal braking time, and then `release` cuts the motors
_BRAKING_SLACK_S = 3.0
_SETTLE_S = 0.3  # recorded after the last motion, while the wheels catch up
_ARRIVED_S = 0.1  # the board has waited for them already


class Commands(Caller):
    _has_driven = False

    # The route.

    def check(self, nodes: list[Node]) -> None:
        self._new_route(nodes, Pose(nodes[0].x, nodes[0].y, 0) if nodes else ORIGIN)

    def follow(self, nodes: list[Node], go: bool) -> None:
        with self._turn("a new route"):
            if self.controller.before_reset:
                raise TrundleError(
                    f"{self._link.runtime.where}: the board has restarted and lost its pose; "
                    "give it one with `set_pose`"
                )
            route = self._new_route(nodes, self._state.pose)
            self._require_log()
            if go and self._state.faults:
                raise Faulted(self._state.faults)
            if not self._state.at_rest:
                raise self._refused("a new route", codes.REFUSED_MOVING)
            self._has_driven = True
            with self._dispatcher.holding_back():  # so that no node of the old route follows
                self._ask("a new route", [codes.ROUTE], lambda: self._dispatcher.start(route))
            if go:
                self._set_off()
        self._until_fed()

    def extend(self, nodes: list[Node]) -> None:
        with self._turn("the extension"):
            route = self._route("the extension")
            self._require_log()
            self._commit("the extension", route, route.prepare(route.itinerary.end, nodes))
        self._until_fed()

    def replace(self, after: int | str, nodes: list[Node]) -> None:
        what, dispatcher = "the replacement", self._dispatcher
        with self._turn(what):
            route = self._route(what)
            self._require_log()
            with self._link.lock:
                point = route.itinerary.find(after)
            if point is None or point.number <= route.itinerary.passed < route.itinerary.end.number:
                raise self._refused(what, codes.REFUSED_TOO_LATE, f"node {after} has been passed")
            if not point.sent:
                raise TrundleError(f"node {after} was left out by simplifying; use `reroute`")
            commit = route.prepare(point, nodes)
            with dispatcher.holding_back():
                self._link.until(lambda: dispatcher.fed)
                feeder = route.feeder
                # The last node that was sent may have promised more, which will now never come.
                cut_short = point.slot + 1 == feeder.sent and not nodes and not feeder.all_sent
                if point.slot + 1 < feeder.sent or cut_short:
                    self._ask(what, [codes.REPLACE, point.slot], commit)
                else:
                    self._commit(what, route, commit)
        self._until_fed()

    def cancel(self) -> None:
        with self._turn("the cancel"):
            self._ask("the cancel", [codes.CANCEL], lambda: self._dispatcher.start(None))

    def nodes_ahead(self) -> list[Node]:
        self._link.until(lambda: self.controller.ready)
        with self._link.lock:
            route = self._dispatcher.route
            return route.itinerary.ahead() if route else []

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
            elif route and not self._other_commander():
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

    def release(self) -> None:
        """Refuse all further calls but stops, brake if in command, and give the command up."""
        with self._link.lock:
            self.closed = True
            brake = self.in_command and self._has_driven and self._link.failure is None
        try:
            if brake:
                with suppress(LinkError):  # the board then brakes by itself
                    self._brake()
        finally:
            with self._link.lock:
                if self.in_command:
                    self.controller.commander = None

    def _brake(self) -> None:
        link, dispatcher = self._link, self._dispatcher
        config, state = self._config(), self._state
        slowness = link.session.clock.slowness
        braking_s = abs(state.v_m_s) * 1e6 / config.brake_um_s2
        braking_s += abs(state.w_rad_s) * 1e6 / config.turn_accel_urad_s2
        stopped = False
        try:
            with link.lock:
                state = self._state
                # A call that is on its way to the board may yet set the robot off.
                standing = state.at_rest and not self.controller.turns and dispatcher.fed
                cancel = Request.command([codes.CANCEL], on_accept=lambda: dispatcher.start(None))
                needless = standing or bool(state.faults)
                if not needless:
                    link.submit(cancel)
            heard = link.until(lambda: needless or cancel.answer, _ANSWER_S * slowness)
            allowed_s = (_BRAKING_ALLOWED * braking_s + _BRAKING_SLACK_S) * slowness
            stopped = heard and link.until(lambda: self._state.at_rest, allowed_s)
            if stopped:
                arrived = self._state.activity == "arrived"
                link.until(lambda: False, _ARRIVED_S if arrived else _SETTLE_S)
        except KeyboardInterrupt:
            stopped = self._state.at_rest
            raise
        finally:
            if not stopped and link.failure is None:
                stop = self.controller.stops.request(codes.EMERGENCY_STOP)
                link.submit(stop)
                link.until(lambda: stop.answer, _ANSWER_S * slowness)

    def _config(self) -> Config:
        config = self.controller.feed.config
        if config is None:
            raise TrundleError(
                f"{self._link.runtime.where}: its settings are of another version; "
                "run `trundle flash`"
            )
        return config

    def _new_route(self, nodes: list[Node], start: Pose) -> Route:
        if not nodes:
            raise TrundleError("a route needs at least one node")
        route = Route(start, self._config(), self.controller.feed.board.origin_m)
        route.prepare(route.itinerary.end, nodes)()
        return route

    def _set_off(self) -> None:
        """The route is the board's now, so a stop or a fault only makes it wait for `resume`."""
        with self._link.lock:
            held, count = self._state.held, self.controller.stops.board_count
        if held:
            feedback.warn("a stop holds, so the route waits for `resume`")
        else:
            with suppress(Refused, Faulted):  # by the count, if a stop gets there first
                self._ask("setting off", [codes.RESUME, count])

    def _route(self, what: str) -> Route:
        if self._dispatcher.route is None:
            raise self._refused(what, codes.REFUSED_NO_ROUTE)
        return self._dispatcher.route

    def _commit(self, what: str, route: Route, commit: Callable[[], None]) -> None:
        """A change that only touches nodes which the board has not been sent."""
        with self._link.lock:
            self._require_open()
            self._link.require_connected()
            if self._dispatcher.route is not route:
                raise self._refused(what, codes.REFUSED_NO_ROUTE)
            self._has_driven = True
            commit()
            self.controller.watcher.publish(again=True)

    def _until_fed(self) -> None:
        with suppress(LinkError):  # the change has been made; the next call reports the link
            self._link.until(lambda: self._dispatcher.fed or self.closed)

    def _board_count(self, what: str, stops: int | None) -> int:
        """The board's own count of stops, which it checks again as the request arrives."""
        with self._link.lock:
            if stops not in (None, self.controller.stops.count):
                raise self._refused(what, codes.REFUSED_OVERTAKEN)
            return self.controller.stops.board_count
