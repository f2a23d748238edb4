"""The routes that a log's robot was given, in a form in which they can be driven again.

A robot with other settings comes to each place at another time. So an extension, a speed limit or a
cancel is tied to the place on the route where the recorded robot got it.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trundle import codes
from trundle_host.log import Entry, Log
from trundle_host.log.carry import in_order
from trundle_host.log.signals import read_signals
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import Trip
from trundle_host.model.entries import speed_cap_m_s
from trundle_host.model.route import Node, Point, Pose

_KEPT = (
    codes.ROUTE,
    codes.NODE,
    codes.REPLACE,
    codes.CANCEL,
    codes.LIMIT_SPEED,
    codes.RESUME,
    codes.GO,
)


class Milestone(NamedTuple):
    """A place on a route.

    It lies after the node `passed`, and `distance_m` short of the point `towards`. Without that
    point, it stands for the arrival.
    """

    passed: int
    towards: Point | None
    distance_m: float

    def is_reached(self, passed: int, pose: Pose) -> bool:
        if self.towards is None or passed != self.passed:
            return passed > self.passed
        return math.dist(pose[:2], self.towards) <= self.distance_m


class Change(NamedTuple):
    """An order that came during the drive.

    It has more nodes, or a new speed limit, which is infinite to lift the limit. With neither, it
    is a cancel.
    """

    milestone: Milestone
    nodes: list[Node] | None = None
    speed_m_s: float | None = None


@dataclass
class RecordedRoute:
    """A route in its final form. Nodes that were replaced before they were driven are left out."""

    start: Pose
    nodes: list[Node]
    speed_m_s: float
    changes: list[Change] = field(default_factory=list)

    @property
    def all_nodes(self) -> list[Node]:
        return self.nodes + [node for change in self.changes for node in change.nodes or ()]


class _PlacedCommand(NamedTuple):
    t_s: float
    pose: Pose
    entry: Entry


def recorded_routes(log: Log) -> tuple[list[RecordedRoute], RunSummary]:
    """Each route that the robot set off on, and the log's summary."""
    summary = RunSummary(log)
    commands: list[_PlacedCommand] = []
    first: Pose | None = None
    for chunk, at in read_signals(log):
        summary.add(chunk)
        first = first or at.poses(0)[0]
        commands += [
            _PlacedCommand(chunk.time_of(entry), at.poses(entry.tick - chunk.first_tick)[0], entry)
            for entry, is_event in in_order(chunk)
            if not is_event and entry.code in _KEPT
        ]
    routes = []
    times_s = [each.t_s for each in commands]
    starts = [bisect_right(times_s, trip.started_s - 1e-9) for trip in summary.trips]
    for trip, start, end in zip(summary.trips, starts, [*starts[1:], len(commands)], strict=False):
        if trip.route.set_off and trip.route.nodes and first:
            routes.append(_recorded_route(trip, commands[start:end], first, summary))
    return routes, summary


def _recorded_route(
    trip: Trip, commands: list[_PlacedCommand], first: Pose, summary: RunSummary
) -> RecordedRoute:
    """A route that an earlier file began is taken up at the edge that the robot is on."""
    lowest = max(trip.passed_before, min(trip.route.nodes))
    nodes = [_unattended(node) for index, node in trip.route.nodes.items() if index >= lowest]
    passings_s = list(trip.passed_s.values())
    indices = list(trip.passed_s)

    def milestone(each: _PlacedCommand) -> Milestone:
        count = bisect_right(passings_s, each.t_s)
        passed = indices[count - 1] if count else trip.passed_before
        arrived = any(v.arrived and v.index == passed and v.t_s <= each.t_s for v in trip.visits)
        ahead = None if arrived else trip.route.nodes.get(passed + 1)
        place = (ahead.x, ahead.y) if ahead else None
        return Milestone(passed - lowest, place, math.dist(each.pose[:2], place) if place else 0)

    went = next((each for each in commands if each.entry.code in (codes.RESUME, codes.GO)), None)
    began_here = bool(commands) and commands[0].entry.code == codes.ROUTE
    went_tick = went.entry.tick if went and began_here else summary.start_tick
    limits = [limit for tick, limit in summary.speed_limits if tick <= went_tick]
    route = RecordedRoute(
        went.pose if went and began_here else first, nodes, [math.inf, *limits][-1]
    )

    batches: dict[int, _PlacedCommand] = {}  # the first node of each extension, by its index
    others: list[tuple[_PlacedCommand, Change]] = []
    promised = True
    for each in commands:
        code, words = each.entry.code, each.entry.words
        if code == codes.NODE:
            if not promised and words["index"] > lowest and each.entry.tick > went_tick:
                batches[words["index"]] = each
            promised = bool(words["flags"] & codes.NODE_MORE)
        elif code == codes.REPLACE:
            batches = {index: sent for index, sent in batches.items() if index <= words["after"]}
            promised = False
        elif code == codes.LIMIT_SPEED and each.entry.tick > went_tick:
            others.append((each, Change(milestone(each), speed_m_s=speed_cap_m_s(each.entry))))
        elif code == codes.CANCEL and not (trip.fault or trip.arrival):
            others.append((each, Change(milestone(each))))
            break
    for index, each in sorted(batches.items(), reverse=True):
        others.append((each, Change(milestone(each), route.nodes[index - lowest :])))
        route.nodes = route.nodes[: index - lowest]
    route.changes = [change for _, change in sorted(others, key=lambda pair: pair[0].entry.tick)]
    return route


def _unattended(node: Node) -> Node:
    """Turn a hold into a plain stop, since nobody is there to release it."""
    return replace(node, hold=False, stop=True) if node.hold else node
