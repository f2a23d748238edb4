"""Where a moving robot leaves its route for a new one that begins near it.

A planner sends much the same path again and again. The board keeps what it has for as long as the
two agree, so that a change far ahead does not reach the robot's braking distance.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from trundle.config import Config
from trundle.planning.speeds import Speeds
from trundle_host.model import polyline
from trundle_host.model.polyline import Selection, along_m, direction, moved, off_m, place
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import BRANCH_ID
from trundle_host.route.join import AT_NODE_M, approach_m, edge_beside, limit_approach, off_graph
from trundle_host.route.select import continued, simplified

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

# Paths that are this near count as the same. A larger `simplify_m` takes its place.
_AGREE_M = 0.01
_SENDING_S = 0.35  # The first new nodes take this long to reach the board and be planned.
_MERGE_M = 0.3
_MERGE_SLOPE = 4  # A merge goes this many metres ahead for each metre aside.
_SAME_M = 0.001
_RETRY_M = 0.25


class Branch(NamedTuple):
    """One way to leave the old route for the new one."""

    after: int  # the last node to keep, by its position among those held
    point: Point | None  # where that node moves to, along its own edge
    first: int  # the first of the new nodes that the old route does not stand in for
    selection: Selection  # of the new nodes
    origin: Node  # where the new nodes leave the old route


def branches(
    held: Sequence[Node | None],
    pose: Pose,
    speed_m_s: float,
    progress_m: float,
    nodes: Sequence[Node],
    config: Config,
    *,
    simplify_m: float | None = None,
    floor: "Floor | None" = None,
    under_way: bool = False,
) -> Iterator[Branch]:
    """Yield places to change to the new nodes, from the soonest on. The last is always in time.

    held        the last node that the robot has passed, or None, and then the rest of its route:
                where the board has them, but with their edges as they were given
    progress_m  how far the robot is along the first of those edges
    under_way   the robot is known to have got as far as the first new edge
    """
    old = [node for node in held if node is not None]
    chosen = simplified(nodes, simplify_m, config)
    chosen = chosen if len(chosen) > 1 else chosen * 2
    new = [node for _, node in chosen]
    here, first = complex(*pose[:2]), edge_beside(new, pose, config, under_way)
    # A map shows whether the way is free, and a route of one node asks for exactly that way.
    limited = floor is None and len(nodes) > 1 and not nodes[0].edge.off_graph
    if limited:
        limit_approach(approach_m(new[first:], pose), config)

    search = _Search(old, new, first, here, progress_m, config, simplify_m, floor, limited)

    def numbered(found: Branch) -> Branch:
        """Convert positions in `old` and `new` to positions in `held` and `nodes`."""
        ends = chosen[found.first - 1][0], chosen[found.first][0]
        beyond = _first_beyond(nodes, *ends, place(found.origin))
        beyond += new[found.first].is_added  # An added point has the index of the node before it.
        selection = [
            (chosen[at][0] if at >= found.first else beyond - 1, node)
            for at, node in found.selection
        ]
        index, node = selection[0]
        after, first = found.after + len(held) - len(old), min(beyond, index + node.is_added)
        return found._replace(after=after, first=first, selection=selection)

    stopping_m = Speeds(config).braking_um(round(abs(speed_m_s) * 1e6)) / 1e6
    ahead_m, step_m = stopping_m + abs(speed_m_s) * _SENDING_S + _AGREE_M, _RETRY_M
    if at_stop := search.leave_stop(ahead_m, 0 if held[0] is None else 1):
        yield numbered(at_stop)
    while True:
        found = search.branch(ahead_m)
        is_last = found.after == len(old) - 1 and found.point is None
        if is_last and not old[-1].is_plain and len(held) > 1:
            # The old goal is no longer a goal, so what it asks for is dropped if there is time.
            yield numbered(search.leave_goal(ahead_m))
        yield numbered(found)
        if is_last:
            return
        ahead_m, step_m = ahead_m + step_m, 2 * step_m


def _first_beyond(nodes: Sequence[Node], start: int, end: int, point: complex) -> int:
    """The first node past `point` among those left out between `start` and `end`, or `end`."""
    ends = place(nodes[start]), place(nodes[end])
    ahead = (
        i for i in range(start + 1, end) if along_m(place(nodes[i]), *ends) > along_m(point, *ends)
    )
    return next(ahead, end)


class _Search:
    """Compares the old route with the new one. A mark is a distance along the old route."""

    def __init__(
        self,
        old: list[Node],
        new: list[Node],
        first: int,
        here: complex,
        progress_m: float,
        config: Config,
        simplify_m: float | None,
        floor: "Floor | None",
        limited: bool,
    ) -> None:
        self._old, self._new, self._first, self._here = old, new, first, here
        self._config, self._simplify_m, self._floor = config, simplify_m, floor
        self._limited = limited
        self._agree_m = simplify_m or _AGREE_M
        edges = [(place(a), place(b)) for a, b in pairwise(old)]
        self._marks_m = [0.0, *accumulate(abs(end - start) for start, end in edges)]
        self._robot_m = progress_m

    def branch(self, ahead_m: float) -> Branch:
        """The best place to leave the old route that is at least this far ahead of the robot."""
        old, soonest_m = self._old, self._robot_m + ahead_m
        after = bisect_left(self._marks_m, soonest_m)
        if after == len(old):
            return self._leave(after - 1, None, self._abreast(place(old[-1]), after, ahead_m))
        point = self._at(after, soonest_m)
        index = self._abreast(point, after, ahead_m)
        old_course = direction(place(old[after - 1]), place(old[after]))
        turns_back = (direction(*self._edge(index)) * old_course.conjugate()).real < 0
        if turns_back or off_m(point, *self._edge(index)) > self._agree_m:
            return self._leave(after, point, index)
        return self._follow(after, index, soonest_m)

    def leave_stop(self, ahead_m: float, coming: int) -> Branch | None:
        """Leave at a near stop that both routes share, since the robot will stand there anyway.

        `coming` is the first of the old nodes that it has not passed.
        """
        old, new = self._old, self._new
        after = next((at for at in range(coming, len(old)) if old[at].stops), None)
        index = next((at for at in range(self._first, len(new) - 1) if new[at].stops), None)
        if after is None or index is None or not self._same_node(old[after], new[index]):
            return None
        if self._marks_m[after] > self._robot_m + ahead_m:
            return None
        if after + 1 < len(old) and self._same_node(old[after + 1], new[index + 1]):
            return None
        return self._leave(after, None, index + 1)

    def leave_goal(self, ahead_m: float) -> Branch:
        goal, after = place(self._old[-1]), len(self._old) - 1
        return self._leave(after, goal, self._abreast(goal, after + 1, ahead_m))

    def _follow(self, after: int, index: int, soonest_m: float) -> Branch:
        """Walk along both routes, node by node, until they part."""
        old, new, marks_m = self._old, self._new, self._marks_m
        shared = None  # the last old node on both, and the new node that follows it
        began, agreed_m = index, soonest_m
        while old[after].edge == new[index].edge:
            ours, theirs = old[after], new[index]
            is_end, is_goal = after == len(old) - 1, index == len(new) - 1
            reach_m = marks_m[after - 1] + along_m(
                place(theirs), place(old[after - 1]), place(ours)
            )
            if not (is_end or is_goal) and self._same_node(ours, theirs):
                index += 1
            elif is_end or _asks(ours) or off_m(place(ours), *self._edge(index)) > self._agree_m:
                # The last edge may grow, unless its clearance was measured on a map, or the new
                # route has the old goal too, which must then be reported.
                is_kept = ours.id == new[index - 1].id and self._same_node(ours, new[index - 1])
                grows = is_end and self._floor is None and not is_kept
                if (
                    abs(place(theirs) - self._at(after, reach_m)) > self._agree_m
                    or reach_m < agreed_m - self._agree_m
                    or (reach_m > marks_m[after] and not grows)
                ):
                    break
                if is_goal or not theirs.is_plain or theirs.edge != new[index + 1].edge:
                    # This node must be sent, so leave room for a proper edge to it.
                    soon_m = max(soonest_m, marks_m[after - 1] + self._tangent_m(after - 1))
                    if soon_m < reach_m:
                        agreed_m, index = soon_m, self._first_ahead(after, soon_m, began, index)
                    break
                agreed_m, index = max(agreed_m, reach_m), index + 1
                continue
            shared, began, agreed_m = (after, index), index, marks_m[after]
            after += 1

        if shared:
            # A corner that is planned anew must be far enough ahead to get its whole arc again.
            tangent_m = self._tangent_m(shared[0])
            is_far = marks_m[shared[0]] - tangent_m >= soonest_m
            if is_far or agreed_m < marks_m[shared[0]] + max(tangent_m, _AGREE_M):
                return self._leave(shared[0], None, shared[1])
        if abs(agreed_m - marks_m[after]) <= _SAME_M and old[after].is_plain:
            return self._leave(after, None, index)  # The node stays, and so is reported.
        return self._leave(after, self._at(after, agreed_m), index)

    def _first_ahead(self, after: int, mark_m: float, first: int, last: int) -> int:
        """Of the new nodes that lie along an old edge, the first that is not behind the mark."""
        start, end = place(self._old[after - 1]), place(self._old[after])
        least_m = mark_m - self._marks_m[after - 1] - self._agree_m
        ahead = (
            i for i in range(first, last) if along_m(place(self._new[i]), start, end) >= least_m
        )
        return next(ahead, last)

    def _leave(self, after: int, point: complex | None, index: int) -> Branch:
        """Leave at an old node, or a point on its edge, for the new edge that ends at `index`."""
        new, first = self._new, index
        origin = self._old[after] if point is None else moved(self._old[after], point)
        start = place(origin)
        abreast = polyline.nearest(start, *self._edge(index))
        gap_m = abs(start - abreast)
        if gap_m <= (self._simplify_m or _SAME_M):
            while index < len(new) - 1 and self._is_needless(start, index):
                index += 1
            rest = new[index:]
        else:
            # Nothing is known of the floor between the two, so a wide gap is crossed directly.
            ahead_m = max(_MERGE_M, _MERGE_SLOPE * gap_m) if gap_m <= _MERGE_M else 0
            index, merge = polyline.merge_point(new, index, abreast, ahead_m, self._agree_m)
            if gap_m > _MERGE_M and self._retraces(after, start, place(merge)):
                merge = replace(merge, edge=replace(origin.edge, reverse=merge.edge.reverse))
            elif gap_m > AT_NODE_M:
                merge = off_graph(merge)
                if self._limited:
                    limit_approach(gap_m, self._config, "once it can turn off, the new path is")
            keeps_id = index >= first or merge.is_added
            rest = [merge if keeps_id else replace(merge, id=BRANCH_ID), *new[index + 1 :]]
        kept = [*self._old[max(after - 1, 0) : after], origin]
        (_, origin), *selection = continued(
            kept, list(enumerate(rest, index)), self._config, self._floor
        )
        moved_to = None if point is None else (point.real, point.imag)
        return Branch(after, moved_to, first, selection, origin)

    def _retraces(self, after: int, start: complex, end: complex) -> bool:
        """Whether a way from the old route leads straight back along it, to where the robot was."""
        for index in reversed(range(after)):
            behind = place(self._old[index])
            if off_m(end, behind, place(self._old[index + 1])) <= self._agree_m:
                return True
            if off_m(behind, start, end) > self._agree_m:
                break
        return False

    def _abreast(self, point: complex, after: int, ahead_m: float) -> int:
        """The new edge nearest to a point that lies ahead. No stop is skipped on the way to it."""
        new, first = self._new, self._first
        best, least_m = first + 1, math.inf
        left_m = ahead_m + _MERGE_M + along_m(self._here, *self._edge(first + 1))
        for index in range(first + 1, len(new)):
            if (gap_m := off_m(point, *self._edge(index))) < least_m - 1e-6:
                best, least_m = index, gap_m
            left_m -= abs(place(new[index]) - place(new[index - 1]))
            if new[index].stops:
                if not any(self._same_node(node, new[index]) for node in self._old[:after]):
                    break
                best, least_m = min(index + 1, len(new) - 1), math.inf
            elif left_m < 0:
                break
        return best

    def _edge(self, index: int) -> tuple[complex, complex]:
        return place(self._new[index - 1]), place(self._new[index])

    def _at(self, after: int, mark_m: float) -> complex:
        start, end = place(self._old[after - 1]), place(self._old[after])
        return start + direction(start, end) * (mark_m - self._marks_m[after - 1])

    def _tangent_m(self, index: int) -> float:
        return polyline.longest_tangent_m(self._old, index, self._config) + 0.001

    def _is_needless(self, start: complex, index: int) -> bool:
        """Whether the way from the branch to the next new node passes this one anyway."""
        node, after = self._new[index : index + 2]
        if _asks(node) or node.edge != after.edge:
            return False
        if self._simplify_m is None:
            return abs(place(node) - start) <= _SAME_M
        return off_m(place(node), start, place(after)) <= self._simplify_m

    def _same_node(self, ours: Node, theirs: Node) -> bool:
        if (
            _asks(ours)
            or _asks(theirs)
            or not (self._simplify_m or (ours.is_plain and theirs.is_plain))
        ):
            return replace(ours, id=theirs.id, edge=theirs.edge) == theirs
        return abs(place(ours) - place(theirs)) <= self._agree_m


def _asks(node: Node) -> bool:
    """Whether a node asks for anything beyond a radius."""
    return node.stops or not node.turn_on_spot or node.fallback is not None
