"""The commands that give or change a route. Each changes all that it says, or raises."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trundle import codes
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.footprint import Footprint, with_load
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.route import Node
from trundle_host.model.route_state import RouteState
from trundle_host.owner.caller import Caller
from trundle_host.owner.events import Outlook
from trundle_host.owner.route_maker import RouteMaker
from trundle_host.owner.splicer import REROUTE, Splicer
from trundle_host.route.resend import Remainder
from trundle_host.wire.words import footprint_command, load_footprint

_OUTLOOK_NODES = 100
_FOOTPRINT = "the footprint"


class RouteCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher
        self._maker = RouteMaker(caller)
        self._splicer = Splicer(caller, self._maker)

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self._maker.use_map(floor)

    def check(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._maker.new_route(nodes, None, None, simplify_m, "first")

    def follow(
        self,
        nodes: list[Node],
        go: bool = True,
        simplify_m: float | None = None,
        join: str = "auto",
    ) -> None:
        with self._caller.turn("a new route"):
            left = self._maker.remainder(nodes, simplify_m) if join == "auto" else None
            route, state = self._dispatcher.route, self._caller.state
            is_same = join == "auto" and self._maker.is_on_board(nodes, left, simplify_m)
            if route and is_same and not (route.arrived or route.off_course):
                self._caller.require_ready(go)
                self._caller.has_driven = True
                if go and state.at_rest:
                    self._caller.set_off()
            else:
                self._follow(nodes, left, go, simplify_m, join, is_same and state.holding)
        self._until_fed()

    def reroute(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        with self._caller.turn(REROUTE):
            left = self._maker.remainder(nodes, simplify_m)
            route, state = self._dispatcher.route, self._caller.state
            if route and not route.off_course and self._maker.is_on_board(nodes, left, simplify_m):
                self._caller.has_driven = True
            elif route is None or state.at_rest or not route.nodes:
                go = state.activity != "paused" or (state.holding and not state.held)
                self._follow(nodes, left, go, simplify_m, "auto", state.holding)
            else:
                self._caller.require_log()
                if not self._splicer.reroute(route, nodes, left, simplify_m):
                    self._halt_and_follow(nodes, left, simplify_m)
        self._until_fed()

    def extend(self, nodes: list[Node]) -> None:
        with self._caller.turn("the extension"):
            route = self._route("the extension")
            if route.incomplete:
                raise TrundleError(
                    "the board was never sent the end of this route, so there is none to extend; "
                    "use `replace` or `follow`"
                )
            self._caller.require_log()
            commit = self._maker.continuing(route, route.end, nodes)
            with self._dispatcher.changing():
                self._splicer.commit("the extension", route, commit)
        self._until_fed()

    def replace(self, after: int | str, nodes: list[Node]) -> None:
        what = "the replacement"
        with self._caller.turn(what):
            route = self._route(what)
            self._caller.require_log()
            with self._link.lock:
                found = route.find(after)
            if found is None or (
                found[1] <= route.last_passing.number and route.passed < route.end
            ):
                raise self._caller.refused(
                    what, codes.REFUSED_TOO_LATE, f"node {after} has been passed"
                )
            slot, index = found
            if index != route.leg(slot).last_index:
                raise TrundleError(
                    f"node {after} was left out by simplifying or rerouting; use `reroute`"
                )
            commit = self._maker.continuing(route, slot, nodes)
            self._splicer.splice(what, route, [slot], commit, ends=not nodes)
        self._until_fed()

    def cancel(self) -> None:
        with self._caller.turn("the cancel"):
            self._dispatcher.save()  # This process may die before the board answers.
            self._caller.ask("the cancel", [codes.CANCEL], self._dispatcher.cancel)

    def set_footprint(
        self,
        radius_m: float | None = None,
        front_m: float | None = None,
        back_m: float | None = None,
        width_m: float | None = None,
    ) -> None:
        with self._caller.turn(_FOOTPRINT):
            load = load_footprint(self._caller.settings, radius_m, front_m, back_m, width_m)
            route = self._dispatcher.route
            if load == self._owner.feed.board.health.footprint:
                return
            if route and route.given and not route.arrived:
                self._plan_again(route.given, load)
            else:
                self._ask_for_footprint(load, self._dispatcher.drop)
        self._until_fed()

    def nodes_ahead(self) -> list[Node]:
        self._link.until(lambda: self._owner.ready)
        with self._link.lock:
            route = self._dispatcher.route
            return route.ahead() if route else []

    def outlook(self) -> Outlook:
        self._link.until(lambda: self._owner.ready)
        with self._link.lock:
            route, commander = self._dispatcher.route, self._owner.commander
            who = Outlook(
                commander=commander.name if commander else None,
                stopped_by=self._owner.stops.asked_by,
            )
            if not (route and route.nodes):
                return who
            slots = range(route.passed + 1, route.passed + 1 + _OUTLOOK_NODES)
            last = route.leg(route.end)
            return replace(
                who,
                passed=route.nodes.get(route.passed),
                ahead=tuple(route.nodes[slot] for slot in slots if slot in route.nodes),
                destination=last.name(last.last_index),
            )

    def _ask_for_footprint(self, load: Footprint | None, then: Callable[[], None]) -> None:
        def accepted() -> None:
            self._owner.note(footprint=load)
            then()

        self._caller.ask(_FOOTPRINT, footprint_command(load), accepted)

    def _plan_again(self, given: GivenRoute, load: Footprint | None) -> None:
        """Give the robot what is left of its route, as it fits with another footprint."""
        caller, state = self._caller, self._caller.state
        if not state.at_rest:
            raise caller.refused(_FOOTPRINT, codes.REFUSED_MOVING)
        left = self._maker.remainder(given.nodes, given.simplify_m)
        config = with_load(caller.settings, load)
        route = self._maker.new_route(
            given.nodes, left, state.pose, given.simplify_m, "auto", config
        )
        route.holding = state.holding
        words = [codes.ROUTE, int(state.holding)]
        with self._dispatcher.changing():
            caller.ask(_FOOTPRINT, words, lambda: self._dispatcher.start(route))
            self._ask_for_footprint(load, lambda: None)
        if not state.faults and (state.holding or state.activity != "paused"):
            caller.has_driven = True
            caller.set_off()  # A hold or a stop keeps it standing, as it did before.

    def _follow(
        self,
        nodes: list[Node],
        left: Remainder | None,
        go: bool,
        simplify_m: float | None,
        join: str,
        hold: bool = False,
    ) -> None:
        what = "a new route"
        self._caller.require_pose(what)
        route = self._maker.new_route(nodes, left, self._caller.state.pose, simplify_m, join)
        self._caller.require_ready(go)
        if not self._caller.state.at_rest:
            raise self._caller.refused(what, codes.REFUSED_MOVING)
        self._caller.has_driven = True
        route.holding = hold or (left is not None and left.holds)
        words = [codes.ROUTE, 1] if route.holding else [codes.ROUTE]
        with self._dispatcher.changing():
            self._caller.ask(what, words, lambda: self._dispatcher.start(route))
        if go:
            self._caller.set_off()

    def _halt_and_follow(
        self, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> None:
        """A robot that turns on the spot need not finish its turn towards the old route."""
        # A route that will be refused must not halt the robot.
        self._maker.new_route(nodes, left, self._caller.state.pose, simplify_m, "auto")
        self._caller.ask(REROUTE, [codes.PAUSE])
        self._link.until(lambda: self._caller.state.at_rest)
        try:
            left, holding = self._maker.remainder(nodes, simplify_m), self._caller.state.holding
            self._follow(nodes, left, False, simplify_m, "auto", holding)
        finally:
            self._caller.set_off()

    def _route(self, what: str) -> RouteState:
        if self._dispatcher.route is None:
            raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
        return self._dispatcher.route

    def _until_fed(self) -> None:
        with suppress(LinkError):  # the change has been made; the next call reports the link
            self._link.until(lambda: self._dispatcher.fed or self._caller.closed)
