"""A route as it was given, and how far along it the robot is.

Simplifying leaves nodes out, so a node has two numbers: its `index` among those given, and its
`slot` among those that the board gets.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from trundle_host.errors import TrundleError
from trundle_host.model.route import Node, Point

Selection = Sequence[tuple[int, Node]]  # the nodes to send, each with its place among those given

KEPT_BEHIND = 256  # passed nodes; older ones are forgotten, so that a route can go on for ever
_PAST_CORNER_M = 0.001


class Waypoint(NamedTuple):
    number: int  # its index
    node: Node
    slot: int  # for a node that was left out, these three describe the next that is sent
    target: Point
    along_m: float
    sent: bool

    @property
    def name(self) -> str:
        return self.node.id or str(self.number)


class Progress(NamedTuple):
    last_index: int = -1
    last_node: str | None = None
    next_node: str | None = None
    distance_left_m: float | None = None


class Itinerary:
    def __init__(self, start: Point, first: int = 0) -> None:
        """`first` is the index and the slot of the first node to come."""
        self._points = [Waypoint(first - 1, Node(*start), first - 1, start, 0.0, True)]
        self.passed = first - 1  # an index
        self._last_name: str | None = str(first - 1) if first else None

    @property
    def end(self) -> Waypoint:
        return self._points[-1]

    def ahead(self) -> list[Node]:
        return [point.node for point in self._points[self._place(self.passed) + 1 :]]

    def in_slot(self, slot: int) -> Waypoint:
        return self._points[max(bisect_right(self._points, slot, key=lambda p: p.slot) - 1, 0)]

    def find(self, node: int | str) -> Waypoint | None:
        """An index as it is; an id at its next visit, or else its last. None if long passed."""
        points = self._points[1:]
        found = [point for point in points if point.node.id == str(node)]
        if isinstance(node, int):
            if found and all(point.number != node for point in found):
                raise TrundleError(
                    f"{node} is the id of the node at index {found[0].number}, and a number means "
                    f'an index; name the node by its id as text, such as "{node}"'
                )
            if 0 <= node <= self._points[0].number:
                return None
            found = [point for point in points if point.number == node]
        else:
            found = found or [point for point in points if point.name == node]
        if not found:
            raise TrundleError(f"node {node} is not on the route")
        return next((point for point in found if point.number > self.passed), found[-1])

    def splice(self, after: Waypoint, nodes: Sequence[Node], selection: Selection) -> None:
        points = self._points
        del points[self._place(after.number) + 1 :]
        before, at = after, 0
        for place, sent in selection:
            target = sent.x, sent.y
            along_m = before.along_m + math.dist(before.target, target)
            slot = before.slot + 1
            points += [
                Waypoint(after.number + 1 + each, nodes[each], slot, target, along_m, each == place)
                for each in range(at, place + 1)
            ]
            before, at = points[-1], place + 1

    def cut(self, point: Waypoint, node: Node) -> Waypoint:
        """End at `node`, which lies on the edge that arrives at `point`, and takes its slot."""
        points, before, target = self._points, self.in_slot(point.slot - 1), (node.x, node.y)
        length_m = math.dist(before.target, target)
        left_out = points[self._place(before.number) + 1 : self._place(point.number)]
        kept = list(
            takewhile(
                lambda each: (
                    each.number <= self.passed
                    or _along((each.node.x, each.node.y), before.target, target) < length_m
                ),
                left_out,
            )
        )
        kept.append(point._replace(number=before.number + len(kept) + 1, node=node))
        points[self._place(before.number) + 1 :] = [
            each._replace(target=target, along_m=before.along_m + length_m) for each in kept
        ]
        return self.end

    def pass_slot(self, slot: int) -> Iterator[Waypoint]:
        """The nodes that are passed now that the board has passed this slot."""
        while (point := self._next()) and point.slot <= slot:
            yield self._pass(point)

    def pass_abreast(self, position: Point) -> Iterator[Waypoint]:
        """The nodes that were left out, and that the robot has now come abreast of."""
        while (point := self._next()) and not point.sent:
            leg = self.in_slot(point.slot - 1).target, point.target
            if _along(position, *leg) < _along((point.node.x, point.node.y), *leg):
                return
            yield self._pass(point)

    def progress(self, position: Point) -> Progress:
        point = self._next()
        if point is None:
            return Progress(self.passed, self._last_name, None, 0.0)
        ahead = self.in_slot(point.slot)
        before, beyond = self.in_slot(point.slot - 1), self.in_slot(point.slot + 1)
        # The board passes a node at the end of its arc, half of which lies along the next edge.
        short_m = _along(position, ahead.target, before.target)
        if _along(position, ahead.target, beyond.target) > abs(short_m) + _PAST_CORNER_M:
            ahead = beyond
        left_m = math.dist(position, ahead.target) + self.end.along_m - ahead.along_m
        return Progress(self.passed, self._last_name, point.name, left_m)

    def forget_passed(self) -> None:
        behind = self._place(self.passed)
        if behind > 2 * KEPT_BEHIND:
            oldest = self.in_slot(self._points[behind - KEPT_BEHIND].slot - 1)
            del self._points[: self._place(oldest.number)]

    def _place(self, index: int) -> int:
        return index - self._points[0].number

    def _next(self) -> Waypoint | None:
        place = self._place(self.passed) + 1
        return self._points[place] if place < len(self._points) else None

    def _pass(self, point: Waypoint) -> Waypoint:
        self.passed, self._last_name = point.number, point.name
        return point


def named(after: Waypoint, selection: Selection) -> list[Node]:
    """The nodes to send. One with no id is named by its index, where its slot would mislead."""
    return [
        node if node.id or index == slot else replace(node, id=str(index))
        for slot, (place, node) in enumerate(selection, after.slot + 1)
        for index in [after.number + 1 + place]
    ]


def _along(point: Point, start: Point, end: Point) -> float:
    """How far from `start` towards `end` the point lies."""
    dx_m, dy_m = end[0] - start[0], end[1] - start[1]
    length_m = math.hypot(dx_m, dy_m)
    return length_m and ((point[0] - start[0]) * dx_m + (point[1] - start[1]) * dy_m) / length_m
