"""A route, and how far the board and the robot have got with it.

The board's owner, the planner's preview and a log's reader all keep a route in this one form.

Simplifying leaves nodes out, so a node has two numbers: its `index` among those that were given,
and its `slot` among those that the board gets. A point that is added within an edge, as along a
curve, has only a slot.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from trundle import codes
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.node_words import node_of, place_of
from trundle_host.model.polyline import Selection, along_m, moved, nearest, place
from trundle_host.model.route import Edge, Node, Point, is_added

BRANCH_ID = "branch"  # of a node that is put in to get from one route onto another
# This many passed slots are kept. Older ones are forgotten, so that a route can go on for ever.
KEPT_BEHIND = 256

_SAME_NODE_M = 0.025


class Leg(NamedTuple):
    """The stretch of the given route that one slot stands for.

    It holds the nodes that simplifying left out before the slot, and then the slot's own node.
    """

    first_index: int
    given: tuple[Node, ...]
    end: complex  # where the board is sent
    along_m: float  # of that place, from the start of the route
    # A leg that ends at an added point lies within a given edge, and ends this far along it.
    within: Edge | None = None
    within_m: float = 0.0

    @property
    def edge(self) -> Edge:
        """The edge as it was given, without its curve."""
        return self.within or replace(self.given[-1].edge, curve=None)

    @property
    def last_index(self) -> int:
        return self.first_index + len(self.given) - 1

    def name(self, index: int) -> str:
        return self.given[index - self.first_index].id or str(index)


class Passing(NamedTuple):
    name: str
    number: int  # its index


class Progress(NamedTuple):
    last_index: int = -1
    last_node: str | None = None
    next_node: str | None = None
    distance_left_m: float | None = None
    along_m: float | None = None


class RouteState:
    """Follows a route's progress. Give it each command that the board accepts, and each event.

    Whoever sends the route also puts its nodes in beforehand, with `extend`.
    """

    def __init__(
        self, origin_m: Point, start: Point = (0, 0), first: int = 0, first_index: int | None = None
    ) -> None:
        """`first` is the slot of the first node to come, and by default its index too."""
        index = (first if first_index is None else first_index) - 1
        self.origin_m = origin_m
        self.given: GivenRoute | None = None  # Only the sender knows this.
        # These are the nodes that the board gets, by slot. A hole in a log may have lost some.
        self.nodes: dict[int, Node] = {}
        self.legs = {first - 1: Leg(index, (Node(*start),), complex(*start), 0.0)}
        self.end = first - 1  # the last slot
        self.sent = first - 1  # the last slot that the board has accepted
        self.passed = first - 1  # the last slot that the robot has passed
        self.last_passing = Passing(str(index), index)
        self.to_next_m = math.inf  # along the leg to the next slot, as the board measures it
        self.waited_s: float | None = None  # at the node where the robot stands, if it waits
        self.holding = False  # The hold of the last node passed has not been released.
        self.left_at = start  # where the robot last drove along it
        self.off_course = False  # The robot has been moved, or has found no way on.
        self.more_promised = self.set_off = self.cancelled = self.arrived = False

    @property
    def all_sent(self) -> bool:
        return self.sent == self.end

    @property
    def incomplete(self) -> bool:
        """Whether the board was promised nodes that nobody here has."""
        return self.more_promised and self.all_sent

    # These methods change the state.

    def on_command(self, entry: Entry) -> None:
        words = entry.words
        match entry.code:
            case codes.NODE:
                slot = words["index"]
                if not self.sent < slot <= self.end:
                    self.adopt(slot, node_of(words, self.origin_m, entry.label or str(slot)))
                self.sent, self.more_promised = slot, bool(words["flags"] & codes.NODE_MORE)
            case codes.REPLACE:
                moves = words.get("x_um", codes.UNSET) != codes.UNSET
                self.end_at(words["after"], place_of(words, self.origin_m) if moves else None)
            case codes.RESUME | codes.GO:
                self.set_off = True
            case codes.CANCEL:
                self.cancelled = True

    def on_event(self, entry: Entry) -> list[Passing]:
        """Take an event, and return the nodes that the robot has just passed."""
        if entry.code == codes.EVENT_PASSED:
            return self.pass_slot(entry.words["last"])
        if entry.code == codes.EVENT_ARRIVED:
            return self.arrive(entry.words["node"])
        return []

    def on_tick(self, tick: Mapping[str, int], period_s: float) -> list[Passing]:
        """Take the progress of one tick, and return the nodes that the robot has just passed."""
        passings = []
        self.to_next_m = tick["to_next_um"] / 1e6
        self.holding = tick["at_node"] == codes.AT_NODE_HOLD
        if tick["at_node"] == codes.AT_NODE_WAIT:
            self.waited_s = (self.waited_s or 0) + period_s * (tick["state"] == codes.STATE_DRIVING)
        elif tick["v_um_s"] or tick["at_node"] == codes.AT_NODE_HOLD or self._has_passed_a_wait():
            self.waited_s = None
        if 0 <= self.passed < self.end:
            # The nodes that were left out of this leg are passed when the robot is level with them.
            leg, driven_m = self.leg(self.passed + 1), self._driven_m()
            index = max(self.last_passing.number + 1, leg.first_index)
            while index < leg.last_index and self._mark_m(index) <= driven_m:
                index += 1
            passings = self._pass(leg, index - 1)
        return passings

    def extend(self, given: Sequence[Node], selection: Selection | None = None) -> None:
        """Add nodes to the end. The board gets only those in `selection`, if there is one."""
        first_index = self.leg(self.end).last_index + 1
        at = 0
        for position, node in enumerate(given) if selection is None else selection:
            before, self.end, self.arrived = self.leg(self.end), self.end + 1, False
            leg = Leg(first_index + at, tuple(given[at : position + 1]), place(node), 0)
            if node.is_added and position + 1 < len(given):
                leg = _within_edge(leg, before, given[position + 1])
            self.legs[self.end] = leg._replace(along_m=before.along_m + abs(leg.end - before.end))
            # A log records only slots. So a node without an id gets its index as its id, wherever
            # the two numbers differ.
            misleads = not node.id and leg.last_index != self.end
            self.nodes[self.end] = replace(node, id=str(leg.last_index)) if misleads else node
            at = position + 1

    def adopt(self, slot: int, node: Node) -> None:
        """Take a node that somebody else has sent."""
        self.end_at(slot - 1)
        self.extend([node])
        self.sent = slot

    def end_at(self, slot: int, point: Point | None = None) -> None:
        """Drop everything after a slot.

        With `point`, the slot's node moves there and loses its work.
        """
        slot = max(slot, -1)
        for held in (self.nodes, self.legs):
            while held and next(reversed(held)) > slot:
                held.popitem()
        self.end, self.sent, self.more_promised = slot, min(self.sent, slot), False
        if point is None or slot not in self.nodes:
            return
        leg, before, end = self.legs[slot], self.leg(slot - 1), complex(*point)
        length_m = abs(end - before.end)
        if self.nodes[slot].is_added:
            self.nodes[slot] = moved(self.nodes[slot], end)
            cut_m = leg.along_m - before.along_m - length_m
            shorter = leg._replace(along_m=leg.along_m - cut_m, within_m=leg.within_m - cut_m)
            self.legs[slot] = shorter._replace(end=end)
            return
        kept: list[Node] = []
        for index, node in enumerate(leg.given[:-1], leg.first_index):
            is_beyond = along_m(place(node), before.end, end) >= length_m
            if is_beyond and index > self.last_passing.number:
                break
            kept.append(node)
        self.nodes[slot] = Node(*point, BRANCH_ID, edge=self.nodes[slot].edge)
        kept.append(Node(*point, BRANCH_ID, edge=leg.edge))
        self.legs[slot] = Leg(leg.first_index, tuple(kept), end, before.along_m + length_m)

    def take_ids(self, last: int, nodes: Sequence[Node]) -> None:
        """Give the nodes ahead, up to the slot `last`, the ids of the `nodes` they stand in for.

        Only nodes that ask for something are matched. A place may be visited twice, so both lists
        are read from their ends.
        """
        left = [node for node in nodes if not node.is_plain]
        for slot in range(last, self.passed, -1):
            leg = self.leg(slot)
            same = [at for at, node in enumerate(left) if place(node) == leg.end]
            if same and slot in self.nodes and not leg.given[-1].is_plain:
                name, left = left[same[-1]].id, left[: same[-1]]
                self.nodes[slot] = replace(self.nodes[slot], id=name)
                given = (*leg.given[:-1], replace(leg.given[-1], id=name))
                self.legs[slot] = leg._replace(given=given)

    def pass_slot(self, slot: int) -> list[Passing]:
        if slot <= self.passed:
            return []
        slots = range(self.passed + 1, min(slot, self.end) + 1)
        legs = [self.legs[each] for each in slots if each in self.legs]
        self.passed = slot
        return [passing for leg in legs for passing in self._pass(leg, leg.last_index)]

    def arrive(self, slot: int) -> list[Passing]:
        """The board has come to rest at that slot, which need not be the route's last."""
        self.arrived = slot >= self.end
        self.end = max(self.end, slot)  # a hole in a log may have lost the last nodes
        return self.pass_slot(slot)

    def forget_passed(self) -> None:
        for held in (self.nodes, self.legs):
            while held and (oldest := next(iter(held))) < self.passed - KEPT_BEHIND:
                del held[oldest]

    # These methods only read it.

    def leg(self, slot: int) -> Leg:
        """The leg of a slot.

        An unknown slot gets a leg of no length, so that distances still add up.
        """
        if slot in self.legs:
            return self.legs[slot]
        nearest = self.legs[next(iter(self.legs) if slot < self.end else reversed(self.legs))]
        return Leg(slot, nearest.given[-1:], nearest.end, nearest.along_m)

    def name(self, slot: int) -> str:
        leg = self.legs.get(slot)
        if leg and leg.within and slot in self.nodes:
            return self.nodes[slot].id
        return leg.name(leg.last_index) if leg else str(slot)

    def ahead(self) -> list[Node]:
        """The nodes that are not yet passed, as they were given."""
        legs = [self.leg(slot) for slot in range(self.passed + 1, self.end + 1)]
        done = self.last_passing.number + 1
        return [node for leg in legs for node in leg.given[max(done - leg.first_index, 0) :]]

    def without_map(self, first: int, last: int) -> list[Node]:
        """The nodes that the board gets in these slots, without the clearances from a map."""
        pairs = [(self.nodes[s], self.legs[s]) for s in range(first, last + 1) if s in self.nodes]
        return [
            replace(
                node,
                edge=leg.edge,
                free_radius_m=None if leg.within else leg.given[-1].free_radius_m,
            )
            for node, leg in pairs
        ]

    def leads_past(self, node: Node, last: int) -> bool:
        """Whether the way from the last node passed to the slot `last` has this node, by its id."""
        return any(
            self.name(slot) == node.id and abs(self.leg(slot).end - place(node)) <= _SAME_NODE_M
            for slot in range(max(self.passed, 0), last + 1)
        )

    def find(self, node: int | str) -> tuple[int, int] | None:
        """A node's slot and index. An id that occurs twice means its next visit, or else its last.

        It is None for an index that was passed so long ago that it has been forgotten.
        """
        known = [
            (slot, index, each.id)
            for slot in self.nodes
            for index, each in enumerate(self.legs[slot].given, self.legs[slot].first_index)
        ]
        found = [(slot, index) for slot, index, name in known if name == str(node)]
        if isinstance(node, int):
            if found and all(index != node for _, index in found):
                raise TrundleError(
                    f"{node} is the id of the node at index {found[0][1]}, and a number means "
                    f'an index; name the node by its id as text, such as "{node}"'
                )
            if known and 0 <= node < known[0][1]:
                return None
            found = [(slot, index) for slot, index, _ in known if index == node]
        elif not found:
            found = [(slot, index) for slot, index, name in known if (name or str(index)) == node]
        if not found:
            raise TrundleError(f"node {node} is not on the route")
        return next((each for each in found if each[1] > self.last_passing.number), found[-1])

    def progress(self) -> Progress:
        name, index = self.last_passing
        last_node = name if index >= 0 else None
        if self.passed >= self.end:
            return Progress(index, last_node, None, 0.0, 0.0)
        leg = self.leg(self.passed + 1)
        next_node = self._name_of(max(index + 1, leg.first_index))
        beyond_m = self.leg(self.end).along_m - leg.along_m
        if self.passed < 0:
            to_join_m, joins_m = self._way_onto_the_route()
            left_m = min(max(self.to_next_m, 0), to_join_m) + beyond_m - joins_m
            on_edge_m = leg.within_m + joins_m if index >= 0 else 0.0
            return Progress(index, last_node, next_node, left_m, on_edge_m)
        driven_m = self._driven_m()
        left_m = leg.along_m - self.leg(self.passed).along_m - driven_m + beyond_m
        edge_m = (
            self._mark_m(index) if index >= leg.first_index else -self.leg(self.passed).within_m
        )
        return Progress(index, last_node, next_node, left_m, max(driven_m - edge_m, 0.0))

    def progress_m(self) -> float:
        """How far the robot is along its leg. Before it has set off, how far along it will join."""
        return self._way_onto_the_route()[1] if self.passed < 0 else self._driven_m()

    def _has_passed_a_wait(self) -> bool:
        """The board passes a node as its wait begins, so if it is not waiting, that is over."""
        return self.passed in self.nodes and bool(self.nodes[self.passed].wait_s)

    def _name_of(self, index: int) -> str:
        """The name of a node ahead. A route that was taken up again begins with a passed node."""
        legs = (self.leg(slot) for slot in range(self.passed + 1, self.end + 1))
        return next((leg.name(index) for leg in legs if index <= leg.last_index), str(index))

    def _way_onto_the_route(self) -> tuple[float, float]:
        """How far the start is from the first edge, and how far along that edge it lies."""
        start, first, second = (self.leg(min(slot, self.end)).end for slot in (-1, 0, 1))
        has_work = 0 in self.nodes and self.nodes[0].has_work
        joins = first if has_work else nearest(start, first, second)
        return abs(start - joins), abs(joins - first)

    def _driven_m(self) -> float:
        length_m = self.leg(self.passed + 1).along_m - self.leg(self.passed).along_m
        return min(max(length_m - self.to_next_m, 0.0), length_m)

    def _mark_m(self, index: int) -> float:
        """How far along the present leg one of its nodes lies."""
        leg = self.leg(self.passed + 1)
        node = leg.given[index - leg.first_index]
        return along_m(place(node), self.leg(self.passed).end, leg.end)

    def _pass(self, leg: Leg, last_index: int) -> list[Passing]:
        indices = range(max(self.last_passing.number + 1, leg.first_index), last_index + 1)
        passings = [Passing(leg.name(index), index) for index in indices]
        for passing in passings:
            self.last_passing = passing
            if self.given:
                self.given.on_passing(passing.number, leg.given[passing.number - leg.first_index])
        return [passing for passing in passings if not is_added(passing.name)]


def _within_edge(leg: Leg, before: Leg, towards: Node) -> Leg:
    """A leg that ends at an added point, on the edge that arrives at `towards`."""
    within_m, curve = before.within_m + abs(leg.end - before.end), towards.edge.curve
    if leg.given:  # The robot joins the edge here, so no earlier leg has measured it.
        start = place(leg.given[-1])
        within_m = abs(leg.end - start)
        if curve:
            from trundle_host.model.curve_fit import distance_along_m  # NumPy is slow to import

            within_m = distance_along_m(curve, start, place(towards), leg.end)
    return leg._replace(within=replace(towards.edge, curve=None), within_m=within_m)
