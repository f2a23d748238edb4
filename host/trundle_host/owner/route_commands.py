"""The commands that give or change a route. Each changes all that it says, or raises."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha1
from typing import Any

from trundle import codes
from trundle.config import Config
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint, with_load
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.polyline import Selection, moved, place
from trundle_host.model.route import Node, Point, Pose, name_of
from trundle_host.model.route_state import BRANCH_ID, Passing, RouteState
from trundle_host.owner.caller import Caller
from trundle_host.owner.events import Outlook, State
from trundle_host.route.branch import Branch, branches
from trundle_host.route.curves import with_bends
from trundle_host.route.resend import Remainder, remainder
from trundle_host.route.select import continued, require_route, select
from trundle_host.wire.errors import Refused
from trundle_host.wire.words import (
    footprint_command,
    load_footprint,
    pose_words,
    require_nodes,
    to_micro,
)

_REROUTE = "the new path"
_OUTLOOK_NODES = 100
_FOOTPRINT = "the footprint"
_HERE_M = 0.3  # A robot that is not rolling halts for a new path that leaves the old within this.


class _TooLate(Exception):
    """The robot can no longer leave its route at that branch."""


class RouteCommands:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher
        self._floor: Floor | None = None
        self._map_digest = ""

    def use_map(self, floor: dict[str, Any] | None) -> None:
        self._floor = None if floor is None else Floor.from_meta(floor)
        self._map_digest = "" if floor is None else sha1(json.dumps(floor).encode()).hexdigest()

    def check(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        self._new_route(nodes, None, None, simplify_m, "first")

    def follow(
        self,
        nodes: list[Node],
        go: bool = True,
        simplify_m: float | None = None,
        join: str = "auto",
    ) -> None:
        with self._caller.turn("a new route"):
            left = self._remainder(nodes, simplify_m) if join == "auto" else None
            route, state = self._dispatcher.route, self._caller.state
            is_same = join == "auto" and self._is_unchanged(nodes, left, simplify_m)
            if route and is_same and not (route.arrived or route.off_course):
                self._caller.require_ready(go)
                self._caller.has_driven = True
                if go and state.at_rest:
                    self._caller.set_off()
            else:
                self._follow(nodes, left, go, simplify_m, join, is_same and state.holding)
        self._until_fed()

    def reroute(self, nodes: list[Node], simplify_m: float | None = None) -> None:
        with self._caller.turn(_REROUTE):
            left = self._remainder(nodes, simplify_m)
            route, state = self._dispatcher.route, self._caller.state
            if route and not route.off_course and self._is_unchanged(nodes, left, simplify_m):
                self._caller.has_driven = True
            elif route is None or state.at_rest or not route.nodes:
                go = state.activity != "paused" or (state.holding and not state.held)
                self._follow(nodes, left, go, simplify_m, "auto", state.holding)
            else:
                self._caller.require_log()
                self._reroute(route, nodes, left, simplify_m)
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
            commit = self._continuing(route, route.end, nodes)
            with self._dispatcher.changing():
                self._commit("the extension", route, commit)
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

    def _remainder(self, nodes: list[Node], simplify_m: float | None) -> Remainder | None:
        require_route(nodes, simplify_m)
        with self._link.lock:
            state, dispatcher = self._caller.state, self._dispatcher
            driving = dispatcher.route is not None and not state.at_rest
            return remainder(dispatcher.latest, nodes, state.pose, self._caller.config, driving)

    def _is_unchanged(
        self, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> bool:
        """Whether the board holds just this route."""
        with self._link.lock:
            route = self._dispatcher.route
            if route is None or route.given is None:
                return False
            if left is None and route.given.passed >= 0:
                return False
            # Nodes may have been passed since `left` was worked out.
            ahead = len(route.given.nodes) - route.given.passed
            passed = len(nodes) - ahead
            options = self._options(simplify_m)
            return passed >= (left.passed if left else -1) and (
                (left is not None or passed == -1)
                and route.given.goes_on_as(nodes, passed, options)
            )

    def _options(self, simplify_m: float | None) -> str:
        return f"{simplify_m} {self._map_digest}"  # `GivenRoute.simplify_m` reads it back.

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
        left = self._remainder(given.nodes, given.simplify_m)
        config = with_load(caller.settings, load)
        route = self._new_route(given.nodes, left, state.pose, given.simplify_m, "auto", config)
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
        route = self._new_route(nodes, left, self._caller.state.pose, simplify_m, join)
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

    def _new_route(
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
            simplify_m=simplify_m, join=join, floor=self._floor, under_way=left is not None,
        )  # fmt: skip
        start = start or Pose(nodes[0].x, nodes[0].y, 0)
        route = RouteState(self._owner.feed.board.origin_m, start[:2], 0, first_index)
        self._change(route, -1, None, to_drive, chosen, config)()
        route.given = GivenRoute(nodes, self._options(simplify_m), left.passed if left else -1)
        if left and self._dispatcher.latest:  # That node has been reported already.
            route.waited_s = self._dispatcher.latest.waited_s
            route.last_passing = Passing(route.leg(0).name(first_index), first_index)
        return route

    def _continuing(self, route: RouteState, slot: int, nodes: list[Node]) -> Callable[[], None]:
        chosen: Selection = []
        if nodes:
            require_route(nodes, None)
            with self._link.lock:
                kept = route.without_map(slot - 1, slot)
                last = route.leg(slot)
            before = Node(last.end.real, last.end.imag)
            chosen = with_bends(list(enumerate(nodes)), before, last.last_index + 1)
            chosen = continued(kept, chosen, self._caller.config, self._floor)[bool(kept) :]
        change = self._change(route, slot, None, nodes, chosen)

        def commit() -> None:
            if route.given and not route.given.replace_beyond(route.leg(slot).last_index, nodes):
                route.given = None
            change()

        return commit

    def _change(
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

    def _reroute(
        self, route: RouteState, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> None:
        skipped = left.passed if left else 0
        to_drive = [
            replace(node, id=name_of(node, position))
            for position, node in enumerate(left.nodes if left else nodes, skipped)
        ]
        if left:  # The old route still has that node, and whatever is left of its work.
            to_drive[0] = moved(to_drive[0], place(to_drive[0]))
        with self._link.lock:
            passed, state = min(route.passed, route.end), self._caller.state
            held: list[Node | None] = [None] * (passed not in route.nodes)
            held += route.without_map(passed, route.end)
            progress_m = route.progress_m()
        given = GivenRoute(nodes, self._options(simplify_m), left.passed if left else -1)
        # Halting would cut a wait short, unless the remainder carries it on.
        may_halt = not state.v_m_s and (route.waited_s is None or left is not None)
        try:
            for branch in branches(
                held, state.pose, state.v_m_s, progress_m, to_drive, self._caller.config,
                simplify_m=simplify_m, floor=self._floor, under_way=left is not None,
            ):  # fmt: skip
                is_here = math.dist(state.pose[:2], (branch.origin.x, branch.origin.y)) < _HERE_M
                if may_halt and is_here:
                    break
                with suppress(_TooLate):
                    given.first = skipped + branch.first
                    return self._branch(route, passed + branch.after, branch, to_drive, given)
        except TrundleError as error:
            if isinstance(error, LinkError | Refused) or not may_halt:
                raise
        if not may_halt:
            raise self._caller.refused(_REROUTE, codes.REFUSED_TOO_LATE)
        self._halt_and_follow(nodes, left, simplify_m, state)

    def _halt_and_follow(
        self, nodes: list[Node], left: Remainder | None, simplify_m: float | None, state: State
    ) -> None:
        """A robot that turns on the spot need not finish its turn towards the old route."""
        self._new_route(nodes, left, state.pose, simplify_m, "auto")  # It may be refused.
        self._caller.ask(_REROUTE, [codes.PAUSE])
        self._link.until(lambda: self._caller.state.at_rest)
        try:
            left, holding = self._remainder(nodes, simplify_m), self._caller.state.holding
            self._follow(nodes, left, False, simplify_m, "auto", holding)
        finally:
            self._caller.set_off()

    def _branch(
        self, route: RouteState, slot: int, branch: Branch, nodes: list[Node], given: GivenRoute
    ) -> None:
        nodes = nodes[branch.first :]
        chosen = [(index - branch.first, node) for index, node in branch.selection]
        point = branch.point
        # The old route reports the nodes that it leads past, and none may be reported twice.
        is_repeat = nodes[0].is_plain and route.leads_past(nodes[0], slot)
        if len(nodes) > 1 and (is_repeat or chosen[0][1].id == BRANCH_ID):
            given.first += is_repeat
            nodes = [replace(nodes[0], id=BRANCH_ID), *nodes[1:]]
            chosen = [
                (at, node if at or node.is_added else replace(node, id=BRANCH_ID))
                for at, node in chosen
            ]
        elif is_repeat and not point and route.leg(slot).given[-1].is_plain:
            point = branch.origin.x, branch.origin.y  # A goal is reported where it now lies.
        words = [slot]
        if branch.point:
            words += pose_words(Pose(*branch.point, 0), route.origin_m)[:2]
            if free_m := branch.origin.free_radius_m:
                words.append(to_micro(free_m, "the free radius"))
        change = self._change(route, slot, point, nodes, chosen)

        def commit() -> None:
            change()
            if route.given:
                given.succeed(route.given)
            given.offset = route.leg(route.end).last_index - (len(given.nodes) - 1)
            route.given = given

        try:
            self._splice(_REROUTE, route, words, commit)
        except Refused as refusal:
            raise _TooLate if refusal.code == codes.REFUSED_TOO_LATE else refusal from None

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
        with dispatcher.changing():
            self._link.until(lambda: dispatcher.fed)
            # The last node that was sent may have promised more, which will now never come.
            changes_last = len(words) > 1 or (ends and not route.all_sent)
            if slot < route.sent or (slot == route.sent and changes_last):
                self._caller.has_driven = True
                self._caller.ask(what, [codes.REPLACE, *words], commit)
            else:
                self._commit(what, route, commit)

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
