"""One route: the nodes as they were given, those that the board gets, and the progress."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self

from trundle import codes
from trundle.config import Config
from trundle_host.model.corners import Corner
from trundle_host.model.entries import Entry
from trundle_host.model.route import Node, Point, Pose
from trundle_host.owner.events import Arrived, CornerDecided, Event, NodePassed
from trundle_host.owner.itinerary import KEPT_BEHIND, Itinerary, Selection, Waypoint, named
from trundle_host.owner.recall import Recall
from trundle_host.route.branch import BRANCH_ID
from trundle_host.wire.feeder import Feeder
from trundle_host.wire.session import Request
from trundle_host.wire.words import route_words

_SAME_PLACE_M = 0.001


class Route:
    """It changes only as the board answers, so it is always the route that the board drives."""

    def __init__(self, start: Pose, config: Config, origin_m: Point, first: int = 0) -> None:
        self.itinerary = Itinerary(start[:2], first)
        self.feeder = Feeder((), start, config, origin_m, first)
        self.arrival: Arrived | None = None
        self.incomplete = False  # adopted from a board that had not been sent its end
        self._config = config
        self._origin_m = origin_m

    @classmethod
    def adopted(cls, recall: Recall, pose: Pose, config: Config, origin_m: Point) -> Self:
        route = cls(pose, config, origin_m, min(recall.nodes, default=0))
        route.catch_up(recall)
        list(route.itinerary.pass_slot(recall.passed))
        return route

    def agrees_with(self, recall: Recall) -> bool:
        """Whether the board still holds this route, or a continuation of it."""
        feeder = self.feeder
        if recall.last < 0:
            return feeder.sent == 0
        return feeder.first <= min(recall.nodes, default=feeder.first) <= feeder.count and all(
            math.hypot(node.x - feeder.node(slot).x, node.y - feeder.node(slot).y) < _SAME_PLACE_M
            for slot, node in recall.nodes.items()
            if slot < feeder.count
        )

    def catch_up(self, recall: Recall) -> None:
        feeder = self.feeder
        if nodes := [recall.nodes[slot] for slot in range(feeder.count, recall.last + 1)]:
            self.itinerary.splice(self.itinerary.end, nodes, list(enumerate(nodes)))
            feeder.splice(feeder.count, nodes, [[] for _ in nodes])
            self.arrival = None
        feeder.sent, feeder.passed = recall.last + 1, recall.passed
        self.incomplete |= recall.more and feeder.all_sent

    def prepare(
        self, after: Waypoint, nodes: Sequence[Node], selection: Selection | None = None
    ) -> Callable[[], None]:
        """Checks the nodes, or raises. The result puts them in place of all beyond `after`."""
        chosen = list(enumerate(nodes)) if selection is None else selection
        sent = named(after, chosen)
        before = Node(*after.target, after.name if after.number >= 0 else "start")
        commands = route_words(sent, after.slot + 1, before, self._config, self._origin_m)

        def commit() -> None:
            self.itinerary.splice(after, nodes, chosen)
            self.feeder.splice(after.slot + 1, sent, commands)
            self.incomplete = False
            if nodes:
                self.arrival = None

        return commit

    def prepare_branch(
        self, after: Waypoint, point: Point, nodes: Sequence[Node], selection: Selection
    ) -> Callable[[], None]:
        """As `prepare`, but `after` first moves along its edge to `point`."""
        feeder, slot = self.feeder, after.slot
        moved = Node(*point, BRANCH_ID, edge=feeder.node(slot).edge)
        sent = [moved, *(node for _, node in selection)]
        before = Node(*self.itinerary.in_slot(slot - 1).target)
        commands = route_words(sent, slot, before, self._config, self._origin_m)

        def commit() -> None:
            end = self.itinerary.cut(after, replace(moved, edge=after.node.edge))
            self.itinerary.splice(end, nodes, selection)
            board_has = min(feeder.sent, slot + 1)
            feeder.splice(slot, sent, commands)
            feeder.sent, self.incomplete, self.arrival = board_has, False, None

        return commit

    def held(self, first: int, last: int) -> list[Node]:
        """The nodes in these slots: where the board gets them, but without a map's numbers."""
        nodes = []
        for slot in range(max(first, self.feeder.first), last + 1):
            given = self.itinerary.in_slot(slot).node
            node = self.feeder.node(slot)
            nodes.append(replace(node, edge=given.edge, free_radius_m=given.free_radius_m))
        return nodes

    def next_node(self) -> Request:
        feeder = self.feeder
        return Request.command(feeder.next_command(), feeder.node(feeder.sent).id)

    def on_event(self, entry: Entry, time_s: float) -> list[Event]:
        words = entry.words
        if entry.code == codes.EVENT_CORNER:
            point = self.itinerary.in_slot(words["node"])
            corner = Corner.from_event(words, point.name, self._origin_m)
            return [CornerDecided(time_s, replace(corner, index=point.number))]
        if entry.code == codes.EVENT_PASSED:
            return self.passed(words["last"], time_s)
        if entry.code == codes.EVENT_ARRIVED and words["node"] == self.feeder.count - 1:
            return self._arrive(time_s, words["error_um"] / 1e6, words["error_urad"] / 1e6)
        return []

    def on_tick(self, pose: Pose, arrived: bool, time_s: float) -> list[Event]:
        if arrived and self.arrival is None and self.feeder.all_sent and self.feeder.count:
            # The board's own event fell into a hole, or came before this client did.
            goal = self.itinerary.end.node
            facing_rad = pose[2] if goal.heading_deg is None else math.radians(goal.heading_deg)
            error_rad = math.remainder(pose[2] - facing_rad, math.tau)
            return self._arrive(time_s, math.dist(pose[:2], (goal.x, goal.y)), error_rad)
        return _passings(self.itinerary.pass_abreast(pose[:2]), time_s)

    def passed(self, slot: int, time_s: float) -> list[Event]:
        events = _passings(self.itinerary.pass_slot(slot), time_s)
        self.feeder.passed = slot
        self.itinerary.forget_passed()
        self.feeder.forget_before(slot - KEPT_BEHIND)
        return events

    def _arrive(self, time_s: float, error_m: float, error_rad: float) -> list[Event]:
        events = self.passed(self.feeder.count - 1, time_s)
        self.arrival = Arrived(time_s, self.itinerary.end.name, error_m, error_rad)
        return [*events, self.arrival]


def _passings(points: Iterable[Waypoint], time_s: float) -> list[Event]:
    return [NodePassed(time_s, point.name, point.number) for point in points]
