"""A route, and how far the board and the robot have got with it.

The board's owner, the planner's preview and a log's reader all keep a route in this one form.

Simplifying leaves nodes out, so a node has two numbers: its `index` among those that were given,
and its `slot` among those that the board gets.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trundle import codes
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry
from trundle_host.model.node_words import node_of, place_of
from trundle_host.model.polyline import Selection, along_m, place
from trundle_host.model.route import Node, Point

BRANCH_ID = "branch"  # of a node that is put in to get from one route onto another
KEPT_BEHIND = 256  # passed slots; older ones may be forgotten, so that a route can go on for ever
_PAST_CORNER_M = 0.001


class Leg(NamedTuple):
    """What one slot stands for: the nodes that were left out before it, and then its own."""

    first_index: int
    given: tuple[Node, ...]
    end: complex  # where the board is sent
    along_m: float  # of that place, from the start of the route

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


class RouteState:
    """Give it each command that the board accepts, and each event.

    Whoever sends the route also puts its nodes in beforehand, with `extend`.
    """

    def __init__(self, origin_m: Point, start: Point = (0, 0), first: int = 0) -> None:
        """`first` is the index and the slot of the first node to come."""
        self.origin_m = origin_m
        self.nodes: dict[int, Node] = {}  # by slot, as the board gets them; a hole may lose some
        self.legs = {first - 1: Leg(first - 1, (Node(*start),), complex(*start), 0.0)}
        self.end = first - 1  # the last slot
        self.sent = first - 1  # the last slot that the board has accepted
        self.passed = first - 1  # the last slot that the robot has passed
        self.last_passing = Passing(str(first - 1), first - 1)
        self.more_promised = self.set_off = self.cancelled = self.arrived = False

    @property
    def all_sent(self) -> bool:
        return self.sent == self.end

    @property
    def incomplete(self) -> bool:
        """Whether the board was promised nodes that nobody here has."""
        return self.more_promised and self.all_sent

    # What changes it.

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
        """Returns the nodes that are passed by it."""
        if entry.code == codes.EVENT_PASSED:
            return self.pass_slot(entry.words["last"])
        if entry.code == codes.EVENT_ARRIVED:
            return self.arrive(entry.words["node"])
        return []

    def extend(self, given: Sequence[Node], selection: Selection | None = None) -> None:
        """Add nodes to the end. The board is to get those of `selection`, or else all."""
        first_index = self.leg(self.end).last_index + 1
        at = 0
        for position, node in enumerate(given) if selection is None else selection:
            before, self.end, self.arrived = self.leg(self.end), self.end + 1, False
            leg = Leg(first_index + at, tuple(given[at : position + 1]), place(node), 0)
            self.legs[self.end] = leg._replace(along_m=before.along_m + abs(leg.end - before.end))
            # A log knows only slots, so a node with no id takes its index along as one.
            misleads = not node.id and leg.last_index != self.end
            self.nodes[self.end] = replace(node, id=str(leg.last_index)) if misleads else node
            at = position + 1

    def adopt(self, slot: int, node: Node) -> None:
        """Take a node that somebody else has sent."""
        self.end_at(slot - 1)
        self.extend([node])
        self.sent = slot

    def end_at(self, slot: int, point: Point | None = None) -> None:
        """Drop all beyond a slot. With `point`, its node moves there and asks for nothing."""
        slot = max(slot, -1)
        for held in (self.nodes, self.legs):
            while held and next(reversed(held)) > slot:
                held.popitem()
        self.end, self.sent, self.more_promised = slot, min(self.sent, slot), False
        if point is None or slot not in self.nodes:
            return
        leg, before, end = self.legs[slot], self.leg(slot - 1), complex(*point)
        length_m = abs(end - before.end)
        kept: list[Node] = []
        for index, node in enumerate(leg.given[:-1], leg.first_index):
            is_beyond = along_m(place(node), before.end, end) >= length_m
            if is_beyond and index > self.last_passing.number:
                break
            kept.append(node)
        self.nodes[slot] = Node(*point, BRANCH_ID, edge=self.nodes[slot].edge)
        kept.append(Node(*point, BRANCH_ID, edge=leg.given[-1].edge))
        self.legs[slot] = Leg(leg.first_index, tuple(kept), end, before.along_m + length_m)

    def pass_slot(self, slot: int) -> list[Passing]:
        slots = range(self.passed + 1, min(slot, self.end) + 1)
        legs = [self.legs[each] for each in slots if each in self.legs]
        self.passed = slot
        return [passing for leg in legs for passing in self._pass(leg, leg.last_index)]

    def pass_abreast(self, position: Point) -> list[Passing]:
        """Pass the nodes that were left out, and that the robot has now come abreast of."""
        leg = self.leg(self.passed + 1)
        edge = self.leg(self.passed).end, leg.end
        index = max(self.last_passing.number + 1, leg.first_index)
        while index < leg.last_index and along_m(complex(*position), *edge) >= along_m(
            place(leg.given[index - leg.first_index]), *edge
        ):
            index += 1
        return self._pass(leg, index - 1) if self.passed < self.end else []

    def arrive(self, slot: int) -> list[Passing]:
        """The board has come to rest at that slot, which need not be the route's last."""
        self.arrived = slot >= self.end
        self.end = max(self.end, slot)  # a hole in a log may have lost the last nodes
        return self.pass_slot(slot)

    def forget_passed(self) -> None:
        for held in (self.nodes, self.legs):
            while held and (oldest := next(iter(held))) < self.passed - KEPT_BEHIND:
                del held[oldest]

    # What it tells.

    def leg(self, slot: int) -> Leg:
        """A slot that is not known gets a leg of no length, so that the others can be measured."""
        if slot in self.legs:
            return self.legs[slot]
        nearest = self.legs[next(iter(self.legs) if slot < self.end else reversed(self.legs))]
        return Leg(slot, nearest.given[-1:], nearest.end, nearest.along_m)

    def name(self, slot: int) -> str:
        leg = self.legs.get(slot)
        return leg.name(leg.last_index) if leg else str(slot)

    def ahead(self) -> list[Node]:
        """The nodes that are not yet passed, as they were given."""
        legs = [self.leg(slot) for slot in range(self.passed + 1, self.end + 1)]
        done = self.last_passing.number + 1
        return [node for leg in legs for node in leg.given[max(done - leg.first_index, 0) :]]

    def without_map(self, first: int, last: int) -> list[Node]:
        """The nodes in these slots, where the board gets them, less the numbers from a map."""
        pairs = [
            (self.nodes[s], self.legs[s].given[-1])
            for s in range(first, last + 1)
            if s in self.nodes
        ]
        return [
            replace(n, edge=given.edge, free_radius_m=given.free_radius_m) for n, given in pairs
        ]

    def find(self, node: int | str) -> tuple[int, int] | None:
        """A node's slot and index. An id means its next visit, or else its last.

        None for an index that was passed long ago.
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

    def progress(self, position: Point) -> Progress:
        name, index = self.last_passing
        behind = Progress(index, name if index >= 0 else None, None, 0.0)
        if self.passed >= self.end:
            return behind
        here = complex(*position)
        before, leg, beyond = (self.leg(min(self.passed + step, self.end)) for step in range(3))
        # The board passes a node at the end of its arc, half of which lies along the next edge.
        short_m = along_m(here, leg.end, before.end)
        ahead = (
            beyond if along_m(here, leg.end, beyond.end) > abs(short_m) + _PAST_CORNER_M else leg
        )
        left_m = abs(here - ahead.end) + self.leg(self.end).along_m - ahead.along_m
        return behind._replace(
            next_node=leg.name(max(index + 1, leg.first_index)), distance_left_m=left_m
        )

    def _pass(self, leg: Leg, last_index: int) -> list[Passing]:
        first_index = max(self.last_passing.number + 1, leg.first_index)
        passings = [Passing(leg.name(index), index) for index in range(first_index, last_index + 1)]
        self.last_passing = passings[-1] if passings else self.last_passing
        return passings
