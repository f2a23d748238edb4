"""The commands that give or change a route. Each changes all that it says, or raises."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trundle import codes
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.floor import Floor
from trundle_host.model.route import Node, Pose
from trundle_host.owner.caller import Caller
from trundle_host.owner.events import Faulted
from trundle_host.owner.itinerary import Waypoint
from trundle_host.owner.route import Route
from trundle_host.route.branch import Branch, branches
from trundle_host.route.select import continued, require_route, select
from trundle_host.wire.errors import Refused
from trundle_host.wire.words import name_of, pose_words

_REROUTE = "the new path"


class RouteCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._controller = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher
        self._floor: Floor | None = None

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self._floor = None if floor is None else Floor.from_meta(floor)

    def check(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._new_route(nodes, None, simplify_m, "first")

    def follow(
        self, nodes: list[Node], go: bool, simplify_m: float | None = None, join: str = "auto"
    ) -> None:
        with self._caller.turn("a new route"):
            self._follow(nodes, go, simplify_m, join)
        self._until_fed()

    def reroute(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        nodes = [replace(node, id=name_of(node, index)) for index, node in enumerate(nodes)]
        with self._caller.turn(_REROUTE):
            with self._link.lock:
                route, state = self._dispatcher.route, self._caller.state
            if route is None or state.at_rest or not route.feeder.count:
                self._follow(nodes, state.activity != "paused", simplify_m, "auto")
            else:
                self._caller.require_log()
                self._reroute(route, nodes, simplify_m)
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
            self._commit("the extension", route, self._prepare(route, route.itinerary.end, nodes))
        self._until_fed()

    def replace(self, after: int | str, nodes: list[Node]) -> None:
        what = "the replacement"
        with self._caller.turn(what):
            route = self._route(what)
            self._caller.require_log()
            with self._link.lock:
                point = route.itinerary.find(after)
            if point is None or point.number <= route.itinerary.passed < route.itinerary.end.number:
                raise self._caller.refused(
                    what, codes.REFUSED_TOO_LATE, f"node {after} has been passed"
                )
            if not point.sent:
                raise TrundleError(
                    f"node {after} was left out by simplifying or rerouting; use `reroute`"
                )
            self._splice(what, route, [point.slot], self._prepare(route, point, nodes), not nodes)
        self._until_fed()

    def cancel(self) -> None:
        with self._caller.turn("the cancel"):
            self._caller.ask("the cancel", [codes.CANCEL], lambda: self._dispatcher.start(None))

    def nodes_ahead(self) -> list[Node]:
        self._link.until(lambda: self._controller.ready)
        with self._link.lock:
            route = self._dispatcher.route
            return route.itinerary.ahead() if route else []

    def _follow(self, nodes: list[Node], go: bool, simplify_m: float | None, join: str) -> None:
        if self._controller.before_reset:
            raise TrundleError(
                f"{self._link.runtime.where}: the board has restarted and lost its pose; "
                "give it one with `set_pose`"
            )
        route = self._new_route(nodes, self._caller.state.pose, simplify_m, join)
        self._caller.require_log()
        if go and self._caller.state.faults:
            raise Faulted(self._caller.state.faults)
        if not self._caller.state.at_rest:
            raise self._caller.refused("a new route", codes.REFUSED_MOVING)
        self._caller.has_driven = True
        with self._dispatcher.holding_back():  # so that no node of the old route follows
            self._caller.ask("a new route", [codes.ROUTE], lambda: self._dispatcher.start(route))
        if go:
            self._set_off()

    def _new_route(
        self, nodes: list[Node], start: Pose | None, simplify_m: float | None, join: str
    ) -> Route:
        config = self._caller.config
        chosen = select(nodes, start, config, simplify_m=simplify_m, join=join, floor=self._floor)
        start = start or Pose(nodes[0].x, nodes[0].y, 0)
        route = Route(start, config, self._controller.feed.board.origin_m)
        route.prepare(route.itinerary.end, nodes, chosen)()
        return route

    def _prepare(self, route: Route, after: Waypoint, nodes: list[Node]) -> Callable[[], None]:
        if nodes:
            require_route(nodes, None)
        with self._link.lock:
            kept = route.held(after.slot - 1, after.slot)
        chosen = continued(kept, list(enumerate(nodes)), self._caller.config, self._floor)
        return route.prepare(after, nodes, chosen)

    def _reroute(self, route: Route, nodes: list[Node], simplify_m: float | None) -> None:
        with self._link.lock:
            feeder, state = route.feeder, self._caller.state
            passed = min(feeder.passed, feeder.count - 1)
            held: list[Node | None] = [None] * (passed < feeder.first)
            held += route.held(passed, feeder.count - 1)
        for branch in branches(
            held, state.pose, state.v_m_s, nodes, self._caller.config,
            simplify_m=simplify_m, floor=self._floor,
        ):  # fmt: skip
            try:
                return self._branch(route, passed + branch.after, branch, nodes)
            except Refused as refusal:
                if refusal.code != codes.REFUSED_TOO_LATE:
                    raise
        raise self._caller.refused(_REROUTE, codes.REFUSED_TOO_LATE)

    def _branch(self, route: Route, slot: int, branch: Branch, nodes: list[Node]) -> None:
        nodes = nodes[branch.first :]
        chosen = [(index - branch.first, node) for index, node in branch.selection]
        with self._link.lock:
            after = route.itinerary.in_slot(slot)
        if branch.point is None:
            self._splice(_REROUTE, route, [slot], route.prepare(after, nodes, chosen))
        else:
            place = pose_words(Pose(*branch.point, 0), self._controller.feed.board.origin_m)[:2]
            commit = route.prepare_branch(after, branch.point, nodes, chosen)
            self._splice(_REROUTE, route, [slot, *place], commit)

    def _splice(
        self,
        what: str,
        route: Route,
        words: list[int],
        commit: Callable[[], None],
        ends: bool = False,
    ) -> None:
        """`words` are those of REPLACE, which is only sent if the board has to know."""
        dispatcher, feeder, slot = self._dispatcher, route.feeder, words[0]
        with dispatcher.holding_back():
            self._link.until(lambda: dispatcher.fed)
            # The last node that was sent may have promised more, which will now never come.
            changes_last = len(words) > 1 or (ends and not feeder.all_sent)
            if slot + 1 < feeder.sent or (slot + 1 == feeder.sent and changes_last):
                self._caller.has_driven = True
                self._caller.ask(what, [codes.REPLACE, *words], commit)
            else:
                self._commit(what, route, commit)

    def _set_off(self) -> None:
        """The route is the board's now, so a stop or a fault only makes it wait for `resume`."""
        with self._link.lock:
            held, count = self._caller.state.held, self._controller.stops.board_count
        if not held:
            with suppress(Refused, Faulted):  # by the count, if a stop gets there first
                self._caller.ask("setting off", [codes.RESUME, count])

    def _route(self, what: str) -> Route:
        if self._dispatcher.route is None:
            raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
        return self._dispatcher.route

    def _commit(self, what: str, route: Route, commit: Callable[[], None]) -> None:
        """A change that only touches nodes which the board has not been sent."""
        with self._link.lock:
            self._caller.require_open()
            self._link.require_connected()
            if self._dispatcher.route is not route:
                raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
            self._caller.has_driven = True
            commit()
            self._controller.watcher.publish(again=True)

    def _until_fed(self) -> None:
        with suppress(LinkError):  # the change has been made; the next call reports the link
            self._link.until(lambda: self._dispatcher.fed or self._caller.closed)
