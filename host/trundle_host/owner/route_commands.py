"""The commands that give or change a route. Each changes all that it says, or raises."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trundle import codes
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.floor import Floor
from trundle_host.model.polyline import Selection
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import BRANCH_ID, RouteState
from trundle_host.owner.caller import Caller
from trundle_host.owner.events import Faulted
from trundle_host.route.branch import Branch, branches
from trundle_host.route.select import continued, require_route, select
from trundle_host.wire.errors import Refused
from trundle_host.wire.words import name_of, pose_words, require_nodes

_REROUTE = "the new path"


class RouteCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher
        self._floor: Floor | None = None

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self._floor = None if floor is None else Floor.from_meta(floor)

    def check(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._new_route(nodes, None, simplify_m, "first")

    def follow(
        self,
        nodes: list[Node],
        go: bool = True,
        simplify_m: float | None = None,
        join: str = "auto",
    ) -> None:
        with self._caller.turn("a new route"):
            self._follow(nodes, go, simplify_m, join)
        self._until_fed()

    def reroute(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        nodes = [replace(node, id=name_of(node, index)) for index, node in enumerate(nodes)]
        with self._caller.turn(_REROUTE):
            with self._link.lock:
                route, state = self._dispatcher.route, self._caller.state
            if route is None or state.at_rest or not route.nodes:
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
            self._commit("the extension", route, self._continuing(route, route.end, nodes))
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
            self._splice(what, route, [slot], self._continuing(route, slot, nodes), not nodes)
        self._until_fed()

    def cancel(self) -> None:
        with self._caller.turn("the cancel"):
            self._caller.ask("the cancel", [codes.CANCEL], lambda: self._dispatcher.start(None))

    def nodes_ahead(self) -> list[Node]:
        self._link.until(lambda: self._owner.ready)
        with self._link.lock:
            route = self._dispatcher.route
            return route.ahead() if route else []

    def _follow(self, nodes: list[Node], go: bool, simplify_m: float | None, join: str) -> None:
        if self._owner.before_reset:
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
    ) -> RouteState:
        config = self._caller.config
        chosen = select(nodes, start, config, simplify_m=simplify_m, join=join, floor=self._floor)
        start = start or Pose(nodes[0].x, nodes[0].y, 0)
        route = RouteState(self._owner.feed.board.origin_m, start[:2])
        self._change(route, -1, None, nodes, chosen)()
        return route

    def _continuing(self, route: RouteState, slot: int, nodes: list[Node]) -> Callable[[], None]:
        if nodes:
            require_route(nodes, None)
        with self._link.lock:
            kept = route.without_map(slot - 1, slot)
        chosen = continued(kept, list(enumerate(nodes)), self._caller.config, self._floor)
        return self._change(route, slot, None, nodes, chosen)

    def _change(
        self,
        route: RouteState,
        slot: int,
        point: Point | None,
        nodes: list[Node],
        chosen: Selection,
    ) -> Callable[[], None]:
        """Checks the chosen nodes, or raises. The result puts them in place of all beyond `slot`.

        With `point`, the node in that slot also moves there, along its edge.
        """
        with self._link.lock:
            leg, name = route.leg(slot), route.name(slot) if slot >= 0 else "start"
        before = Node(*(point or (leg.end.real, leg.end.imag)), BRANCH_ID if point else name)
        named = [replace(node, id=name_of(node, leg.last_index + 1 + at)) for at, node in chosen]
        require_nodes(named, slot + 1, before, self._caller.config, route.origin_m)

        def commit() -> None:
            route.end_at(slot, point)
            route.extend(nodes, chosen)

        return commit

    def _reroute(self, route: RouteState, nodes: list[Node], simplify_m: float | None) -> None:
        with self._link.lock:
            passed, state = min(route.passed, route.end), self._caller.state
            held: list[Node | None] = [None] * (passed not in route.nodes)
            held += route.without_map(passed, route.end)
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

    def _branch(self, route: RouteState, slot: int, branch: Branch, nodes: list[Node]) -> None:
        nodes = nodes[branch.first :]
        chosen = [(index - branch.first, node) for index, node in branch.selection]
        words = [slot]
        if branch.point:
            words += pose_words(Pose(*branch.point, 0), route.origin_m)[:2]
        self._splice(_REROUTE, route, words, self._change(route, slot, branch.point, nodes, chosen))

    def _splice(
        self,
        what: str,
        route: RouteState,
        words: list[int],
        commit: Callable[[], None],
        ends: bool = False,
    ) -> None:
        """`words` are those of REPLACE, which is only sent if the board has to know."""
        dispatcher, slot = self._dispatcher, words[0]
        with dispatcher.holding_back():
            self._link.until(lambda: dispatcher.fed)
            # The last node that was sent may have promised more, which will now never come.
            changes_last = len(words) > 1 or (ends and not route.all_sent)
            if slot < route.sent or (slot == route.sent and changes_last):
                self._caller.has_driven = True
                self._caller.ask(what, [codes.REPLACE, *words], commit)
            else:
                self._commit(what, route, commit)

    def _set_off(self) -> None:
        """The route is the board's now, so a stop or a fault only makes it wait for `resume`."""
        with self._link.lock:
            held, count = self._caller.state.held, self._owner.stops.board_count
        if not held:
            with suppress(Refused, Faulted):  # by the count, if a stop gets there first
                self._caller.ask("setting off", [codes.RESUME, count])

    def _route(self, what: str) -> RouteState:
        if self._dispatcher.route is None:
            raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
        return self._dispatcher.route

    def _commit(self, what: str, route: RouteState, commit: Callable[[], None]) -> None:
        """A change that only touches nodes which the board has not been sent."""
        with self._link.lock:
            self._caller.require_open()
            self._link.require_connected()
            if self._dispatcher.route is not route:
                raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
            self._caller.has_driven = True
            commit()
            self._owner.watcher.publish(again=True)

    def _until_fed(self) -> None:
        with suppress(LinkError):  # the change has been made; the next call reports the link
            self._link.until(lambda: self._dispatcher.fed or self._caller.closed)
