"""The routes in a log: what was asked, what was planned, and how far the robot got."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle_host.log.model import Moment
from trundle_host.log.signals import Signals
from trundle_host.model.corners import Corner
from trundle_host.model.entries import Entry
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import RouteState
from trundle_host.model.segments import Segment

_MOST_SKIPPED = 64  # Between two ticks, the robot may move on by this many segments.


class Arrival(NamedTuple):
    t_s: float
    tick: int
    pose: Pose
    truth: Pose | None


@dataclass
class Visit:
    """The robot at rest on a node: a goal that it arrived at, or a stop that the node asks for."""

    index: int
    node: Node
    arrived: bool  # The board reported an arrival, so it had waited for the wheels to settle.
    t_s: float
    tick: int
    pose: Pose
    truth: Pose | None

    def errors(self, pose: Pose) -> tuple[float, float | None]:
        """How far a pose is from the node in metres, and from the node's heading in degrees."""
        wanted_deg = self.node.heading_deg
        off_deg = None if wanted_deg is None else math.degrees(pose.heading_rad) - wanted_deg
        distance_m = math.dist(pose[:2], (self.node.x, self.node.y))
        return distance_m, off_deg and math.remainder(off_deg, 360)


@dataclass
class Trip:
    """One route from its ROUTE command on, with its path and the times of what happened."""

    started_s: float
    route: RouteState
    corners: dict[int, Corner] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)  # as the path was in the end
    passed_s: dict[int, float] = field(default_factory=dict)
    last_arrival: Arrival | None = None
    visits: list[Visit] = field(default_factory=list)
    followed_s: dict[int, float] = field(default_factory=dict)  # when each segment began, by serial
    began_with_one_node: bool = False
    passed_before: int = -1  # the last node that was passed in an earlier file
    fault: Moment | None = None  # This is the last fault that stopped it.
    broken_off: tuple[float, int] | None = None  # time and tick, if its run ended before it did

    @property
    def arrival(self) -> Arrival | None:
        """The arrival at the route's present end. An extension makes it None again."""
        return self.last_arrival if self.route.arrived and not self.route.more_promised else None

    @property
    def arrived_earlier(self) -> bool:
        """Whether it arrived in an earlier file. The last node is passed only by arriving."""
        return 0 <= self.route.end <= self.passed_before and not self.route.more_promised

    @property
    def outcome(self) -> str:
        if self.arrival or self.arrived_earlier:
            return "arrived"
        if self.route.cancelled:
            return "cancelled"
        return "unfinished" if self.route.set_off else "not started"

    @property
    def given_nodes(self) -> list[Node]:
        """The nodes without the points that the host added, such as those along a curve."""
        return [node for node in self.route.nodes.values() if not node.is_added]

    def inner_corners(self) -> list[Corner]:
        """The corners in order. A node that repeats the one before it counts as straight."""
        reached = max([*self.corners, *self.passed_s], default=0)
        return [
            self.corners.get(index) or Corner(node.id, index)
            for index, node in self.route.nodes.items()
            if max(self.passed_before, 0) < index < self.route.end and index <= reached
            if not node.is_added
        ]

    def entered_s(self) -> dict[int, float]:
        """When the robot came to each corner, by node. That is where its first curve begins."""
        entered_s: dict[int, float] = {}
        for before, segment in pairwise(self.segments):
            if segment.kind == "arc" and segment.serial in self.followed_s:
                entered_s.setdefault(before.node + 1, self.followed_s[segment.serial])
        return self.passed_s | entered_s


class PlannedSegment(NamedTuple):
    """A segment, with when it was planned and for which route."""

    segment: Segment
    tick: int
    trip: Trip


class TripTracker:
    """Builds the trips from commands that were accepted and from events, in order of time."""

    def __init__(self, origin_m: Point) -> None:
        self.trips: list[Trip] = []
        self.current: Trip | None = None  # the latest trip of the present core
        self.laid: dict[int, list[PlannedSegment]] = {}  # by serial; the last entry holds
        self._origin_m = origin_m
        self._serial = 0
        self._stopped: list[Visit] = []  # at nodes that the robot has not yet driven away from

    def begin_run(self, origin_m: Point) -> None:
        """A fresh core knows nothing of the routes and the segments before it."""
        self.laid.clear()
        self.current, self._origin_m, self._serial, self._stopped = None, origin_m, 0, []

    def command(self, entry: Entry, t_s: float) -> None:
        if entry.code == codes.ROUTE:
            if self.current:
                self.current.route.cancelled = True
            self._begin_trip(t_s)
        elif entry.code in (codes.DOCK, codes.UNDOCK):
            if self.current:
                self.current.route.cancelled = True
            self.current = None
        elif self.current or entry.code in (codes.NODE, codes.REPLACE):
            trip = self._trip(t_s)
            trip.route.on_command(entry)
            if entry.code == codes.NODE and entry.words["index"] == 0:
                trip.began_with_one_node = not trip.route.more_promised
            if entry.code == codes.REPLACE:
                trip.corners = {i: each for i, each in trip.corners.items() if i < trip.route.end}

    def event(self, entry: Entry, at: Signals) -> None:
        """An event from before the first tick of `at` was carried over from an earlier file."""
        words, row = entry.words, entry.tick - at.first_tick
        t_s = float(at.t_s[max(row, 0)])
        match entry.code:
            case codes.EVENT_CORNER:
                trip, index = self._trip(t_s), words["node"]
                trip.corners[index] = Corner.from_event(
                    words, trip.route.name(index), self._origin_m
                )
            case codes.EVENT_SEGMENT:
                segment = Segment.from_event(words, self._origin_m)
                laid = PlannedSegment(segment, entry.tick, self._trip(t_s))
                self.laid.setdefault(segment.serial, []).append(laid)
                segment.extend(laid.trip.segments)
            case codes.EVENT_PASSED if row < 0:
                self._trip(t_s).passed_before = words["last"]
            case codes.EVENT_PASSED:
                trip = self._trip(t_s)
                trip.route.on_event(entry)
                last = min(words["last"], max(words["first"], trip.route.end))
                for index in range(max(words["first"], 0), last + 1):
                    trip.passed_s[index] = t_s
                    node = trip.route.nodes.get(index)
                    if node and node.stops:
                        self._stopped.append(self._visit(index, False, at, row))
            case codes.EVENT_ARRIVED:
                self.arrive(words["node"], at, row)

    def arrive(self, index: int, at: Signals, row: int) -> None:
        t_s = float(at.t_s[row])
        trip = self._trip(t_s)
        trip.fault = None
        if index in trip.route.nodes:
            self._visit(index, True, at, row)
        trip.route.arrive(index)
        trip.last_arrival = Arrival(t_s, at.first_tick + row, *at.poses(row))

    def follow(self, serials: NDArray[np.int32], at: Signals) -> None:
        """Note what only the ticks show. Call it after the chunk's commands and events."""
        for row in np.flatnonzero(np.diff(serials, prepend=self._serial)):
            before, self._serial = self._serial, int(serials[row])
            if self._serial in self.laid:
                skipped = before + 1 if 0 < self._serial - before < _MOST_SKIPPED else self._serial
                for serial in range(skipped, self._serial + 1):
                    followed_s = self.laid[self._serial][-1].trip.followed_s
                    followed_s.setdefault(serial, float(at.t_s[row]))
        self._stopped = [visit for visit in self._stopped if _settle(visit, at)]

    def _trip(self, t_s: float) -> Trip:
        return self.current or self._begin_trip(t_s)  # its ROUTE fell in a hole

    def _begin_trip(self, t_s: float) -> Trip:
        self.current = Trip(t_s, RouteState(self._origin_m))
        self.trips.append(self.current)
        return self.current

    def _visit(self, index: int, arrived: bool, at: Signals, row: int) -> Visit:
        trip = self.trips[-1]
        if trip.visits and trip.visits[-1].index == index:
            trip.visits.pop()  # the stop was at the goal
        t_s, tick = float(at.t_s[row]), at.first_tick + row
        trip.visits.append(
            Visit(index, trip.route.nodes[index], arrived, t_s, tick, *at.poses(row))
        )
        return trip.visits[-1]


def _settle(visit: Visit, at: Signals) -> bool:
    """Update a visit with the pose at which the robot stands. Returns False once it drives on.

    The wheels lag, so the last tick is the best. With a heading, it is the last before the robot
    turns away from it again.
    """
    first = max(visit.tick - at.first_tick, 0)
    moving = np.flatnonzero(at.v_m_s[first:])
    rows = np.arange(first, first + moving[0] if len(moving) else len(at.t_s))
    if visit.node.heading_deg is not None:
        turn_rad = at.pose[rows, 2] - math.radians(visit.node.heading_deg)
        off_deg = np.degrees(np.abs(np.angle(np.exp(1j * turn_rad))))
        off_deg[at.w_rad_s[rows] != 0] = np.inf
        rows = rows[off_deg <= min(off_deg.min(initial=360), abs(visit.errors(visit.pose)[1] or 0))]
    if len(rows):
        visit.pose, visit.truth = at.poses(int(rows[-1]))
    return not len(moving)
