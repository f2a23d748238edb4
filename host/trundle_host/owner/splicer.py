"""Changes the end of the route that the board is driving, while the robot keeps moving."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from trundle import codes
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.polyline import moved, place
from trundle_host.model.route import Node, Pose, name_of
from trundle_host.model.route_state import BRANCH_ID, RouteState
from trundle_host.owner.caller import Caller
from trundle_host.owner.route_maker import RouteMaker
from trundle_host.route.branch import Branch, branches
from trundle_host.route.resend import Remainder
from trundle_host.wire.errors import Refused
from trundle_host.wire.words import pose_words, to_micro

REROUTE = "the new path"
_HERE_M = 0.3  # A robot that is not rolling halts for a new path that leaves the old within this.


class _TooLate(Exception):
    """The robot can no longer leave its route at that branch."""


class Splicer:
    def __init__(self, caller: Caller, maker: RouteMaker) -> None:
        self._caller = caller
        self._maker = maker
        self._owner = caller.owner
        self._link = caller.link
        self._dispatcher = caller.owner.dispatcher

    def reroute(
        self, route: RouteState, nodes: list[Node], left: Remainder | None, simplify_m: float | None
    ) -> bool:
        """Leave the route for these nodes without stopping. False if it is better to halt first."""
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
        given = self._maker.given(nodes, left, simplify_m)
        # Halting would cut a wait short, unless the remainder carries it on.
        may_halt = not state.v_m_s and (route.waited_s is None or left is not None)
        try:
            for branch in branches(
                held, state.pose, state.v_m_s, progress_m, to_drive, self._caller.config,
                simplify_m=simplify_m, floor=self._maker.floor, under_way=left is not None,
            ):  # fmt: skip
                is_here = math.dist(state.pose[:2], (branch.origin.x, branch.origin.y)) < _HERE_M
                if may_halt and is_here:
                    break
                with suppress(_TooLate):
                    given.first = skipped + branch.first
                    self._branch(route, passed + branch.after, branch, to_drive, given)
                    return True
        except TrundleError as error:
            if isinstance(error, LinkError | Refused) or not may_halt:
                raise
        if not may_halt:
            raise self._caller.refused(REROUTE, codes.REFUSED_TOO_LATE)
        return False

    def splice(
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
                self.commit(what, route, commit)

    def commit(self, what: str, route: RouteState, commit: Callable[[], None]) -> None:
        """A change that only touches nodes which the board has not been sent."""
        with self._link.lock:
            self._caller.require_open()
            self._link.require_connected()
            if self._dispatcher.route is not route:
                raise self._caller.refused(what, codes.REFUSED_NO_ROUTE)
            self._caller.has_driven = True
            commit()
            self._owner.watcher.publish(again=True)

    def _branch(
        self, route: RouteState, slot: int, branch: Branch, nodes: list[Node], given: GivenRoute
    ) -> None:
        stood_in_for, nodes = nodes[: branch.first], nodes[branch.first :]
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
        change = self._maker.change(route, slot, point, nodes, chosen)

        def commit() -> None:
            change()
            route.take_ids(slot, stood_in_for)
            if route.given:
                given.succeed(route.given)
            given.offset = route.leg(route.end).last_index - (len(given.nodes) - 1)
            route.given = given

        try:
            self.splice(REROUTE, route, words, commit)
        except Refused as refusal:
            raise _TooLate if refusal.code == codes.REFUSED_TOO_LATE else refusal from None
