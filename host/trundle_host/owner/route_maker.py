"""Turns the nodes that a program gives into the route that the board gets. It sends nothing."""

import json
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha1
from typing import Any

from trundle.config import Config
from trundle_host.model.floor import Floor
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.polyline import Selection
from trundle_host.model.route import Node, Point, Pose, name_of
from trundle_host.model.route_state import BRANCH_ID, Passing, RouteState
from trundle_host.owner.caller import Caller
from trundle_host.route.curves import with_bends
from trundle_host.route.resend import Remainder, remainder
from trundle_host.route.select import continued, require_route, select
from trundle_host.wire.words import require_nodes


class RouteMaker:
    def __init__(self, caller: Caller) -> None:
        self.floor: Floor | None = None
        self._map_digest = ""
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self.floor = None if floor is None else Floor.from_meta(floor)
        self._map_digest = "" if floor is None else sha1(json.dumps(floor).encode()).hexdigest()

    def remainder(self, nodes: list[Node], simplify_m: float | None) -> Remainder | None:
        """What is left of these nodes, or None if they are not the route that the robot is on."""
        require_route(nodes, simplify_m)
        with self._link.lock:
            state, dispatcher = self._caller.state, self._dispatcher
            driving = dispatcher.route is not None and not state.at_rest
            return remainder(dispatcher.latest, nodes, state.pose, self._caller.config, driving)

    def given(
        self, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> GivenRoute:
        return GivenRoute(nodes, simplify_m, self._map_digest, left.passed if left else -1)

    def is_on_board(
        self, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> bool:
        """Whether the board already holds all that is left of this route, and nothing else."""
        with self._link.lock:
            route = self._dispatcher.route
            held = route.given if route else None
            if held is None:
                return False
            # With no remainder the whole route is to be driven, so none of it may be passed yet.
            if left is None and (held.passed >= 0 or len(held.nodes) != len(nodes)):
                return False
            return held.goes_on_as(self.given(nodes, left, simplify_m))

    def new_route(
        self,
        nodes: list[Node],
        left: Remainder | None,
        start: Pose | None,
        simplify_m: float | None,
        join: str,
        config: Config | None = None,
    ) -> RouteState:
        config = config or self._caller.config
        first_index, to_drive = (left.passed, left.nodes) if left else (0, nodes)
        chosen = select(
            to_drive, start, config,
            simplify_m=simplify_m, join=join, floor=self.floor, under_way=left is not None,
        )  # fmt: skip
        start = start or Pose(nodes[0].x, nodes[0].y, 0)
        route = RouteState(self._owner.feed.board.origin_m, start[:2], 0, first_index)
        self.change(route, -1, None, to_drive, chosen, config)()
        route.given = self.given(nodes, left, simplify_m)
        if left and self._dispatcher.latest:  # That node has been reported already.
            route.waited_s = self._dispatcher.latest.waited_s
            route.last_passing = Passing(route.leg(0).name(first_index), first_index)
        return route

    def continuing(self, route: RouteState, slot: int, nodes: list[Node]) -> Callable[[], None]:
        """As `change`, for nodes that go on from the one in that slot."""
        chosen: Selection = []
        if nodes:
            require_route(nodes, None)
            with self._link.lock:
                kept = route.without_map(slot - 1, slot)
                last = route.leg(slot)
            before = Node(last.end.real, last.end.imag)
            chosen = with_bends(list(enumerate(nodes)), before, last.last_index + 1)
            chosen = continued(kept, chosen, self._caller.config, self.floor)[bool(kept) :]
        change = self.change(route, slot, None, nodes, chosen)

        def commit() -> None:
            if route.given and not route.given.replace_beyond(route.leg(slot).last_index, nodes):
                route.given = None
            change()

        return commit

    def change(
        self,
        route: RouteState,
        slot: int,
        point: Point | None,
        nodes: list[Node],
        chosen: Selection,
        config: Config | None = None,
    ) -> Callable[[], None]:
        """Checks the chosen nodes, or raises. The result puts them in place of all beyond `slot`.

        With `point`, the node in that slot also moves there, along its edge.
        """
        with self._link.lock:
            leg, name = route.leg(slot), route.name(slot) if slot >= 0 else "start"
        before = Node(*(point or (leg.end.real, leg.end.imag)), BRANCH_ID if point else name)
        named = [replace(node, id=name_of(node, leg.last_index + 1 + at)) for at, node in chosen]
        require_nodes(named, slot + 1, before, config or self._caller.config, route.origin_m)

        def commit() -> None:
            route.end_at(slot, point)
            route.extend(nodes, chosen)

        return commit
