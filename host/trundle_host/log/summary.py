"""What happened in a log, gathered from its commands and events. Positions are on the map."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trundle import codes, layouts
from trundle_host.log import Chunk, Entry, Log
from trundle_host.model.corners import Corner
from trundle_host.model.entries import COMMAND_NAMES, FIX_STATUSES, drift_names, fault_names
from trundle_host.model.route import ORIGIN, Edge, Node, Pose
from trundle_host.model.segments import Segment

_REFUSALS = layouts.names("REFUSED_")
_REMARKABLE = {
    codes.PAUSE: "paused",
    codes.CANCEL: "cancelled",
    codes.REPLACE: "route replaced",
    codes.SET_POSE: "pose set",
    codes.CLEAR: "faults cleared",
    codes.PROTECTIVE_STOP: "protective stop",
}


class Moment(NamedTuple):
    t_s: float
    tick: int
    text: str


class Fix(NamedTuple):
    t_s: float
    tick: int
    status: str
    x_m: float
    y_m: float
    residual_m: float
    residual_rad: float


class Arrival(NamedTuple):
    t_s: float
    tick: int
    pose: Pose
    truth: Pose | None


@dataclass
class Trip:
    """One route, from its ROUTE command. After a hole some of its nodes may be missing."""

    started_s: float
    nodes: dict[int, Node] = field(default_factory=dict)
    corners: dict[int, Corner] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)  # as the path stood in the end
    passed_s: dict[int, float] = field(default_factory=dict)
    last: int = -1  # the index of the last node held
    more_promised: bool = False
    set_off: bool = False
    cancelled: bool = False
    arrival: Arrival | None = None

    @property
    def outcome(self) -> str:
        if self.arrival:
            return "arrived"
        return "cancelled" if self.cancelled else "unfinished" if self.set_off else "not started"

    def inner_corners(self) -> list[Corner]:
        """In order. A node that repeats the one before has no event, and is straight."""
        reached = max([*self.corners, *self.passed_s], default=0)
        return [
            self.corners.get(index) or Corner(node.id, index)
            for index, node in self.nodes.items()
            if 0 < index < self.last and index <= reached
        ]


class PlannedSegment(NamedTuple):
    """A segment, with when it was planned and for which route."""

    segment: Segment
    tick: int
    trip: Trip


class RunSummary:
    def __init__(self, log: Log) -> None:
        self.origin_m = log.meta.origin_m
        self.mode = codes.MODE_DRIVE
        self.ticks = 0
        self.start_s = self.end_s = 0.0
        self.end_tick = 0
        self.end_pose = ORIGIN
        self.trips: list[Trip] = []
        self.laid: dict[int, list[PlannedSegment]] = {}  # by serial; the last entry holds
        self.faults: list[Moment] = []
        self.latched: tuple[str, ...] = ()  # at the end
        self.remarks: list[Moment] = []
        self.holes: list[tuple[float, Moment]] = []  # when each began, and where ticks resume
        self.fixes: list[Fix] = []
        self.drift: dict[str, int] = {}
        self.refusals: Counter[str] = Counter()
        self.board: dict[str, int] = {}
        self._faults: int | None = None

    def add(self, chunk: Chunk) -> None:
        if not self.ticks:
            self.start_s = self.end_s = float(chunk.t_s[0])
        if chunk.lost:
            resumed = Moment(float(chunk.t_s[0]), chunk.first_tick, f"{chunk.lost} ticks are lost")
            self.holes.append((self.end_s, resumed))
        refused = {event.tick for event in chunk.events if event.code == codes.EVENT_REFUSED}
        fixes = {entry.tick: entry for entry in chunk.commands if entry.code == codes.FIX}
        entries = [(entry.tick, 0, entry) for entry in chunk.commands if entry.tick not in refused]
        entries += [(entry.tick, 1, entry) for entry in chunk.events]
        for tick, is_event, entry in sorted(entries, key=lambda item: item[:2]):
            if not is_event:
                self._command(entry, chunk.time_of(entry))
            elif entry.code == codes.EVENT_FIX and tick in fixes:
                self._fix(fixes[tick], entry, chunk.time_of(entry))
            else:
                self._event(entry, chunk)
        self._note_faults(chunk)
        if chunk.statuses:
            self.board = chunk.statuses[-1].words
        self.ticks += len(chunk)
        self.end_s, self.end_tick = float(chunk.t_s[-1]), chunk.end_tick - 1
        self.end_pose = self._poses(chunk, len(chunk) - 1)[0]

    def _trip(self) -> Trip:
        if not self.trips:  # its ROUTE fell in a hole
            self.trips.append(Trip(self.end_s))
        return self.trips[-1]

    def _command(self, entry: Entry, t_s: float) -> None:
        words = entry.words
        if entry.code in _REMARKABLE:
            self.remarks.append(Moment(t_s, entry.tick, _REMARKABLE[entry.code]))
        match entry.code:
            case codes.BEGIN:
                self.mode, self._faults = words["mode"], words["faults"]
            case codes.ROUTE:
                if self.trips:
                    self.trips[-1].cancelled = True
                self.trips.append(Trip(t_s))
            case codes.NODE:
                trip = self._trip()
                trip.last, trip.arrival = words["index"], None
                trip.nodes[trip.last] = self._node(entry)
                trip.more_promised = bool(words["flags"] & codes.NODE_MORE)
            case codes.REPLACE:
                trip = self._trip()
                trip.last, trip.more_promised = words["after"], False
                trip.nodes = {i: node for i, node in trip.nodes.items() if i <= trip.last}
                trip.corners = {i: corner for i, corner in trip.corners.items() if i < trip.last}
            case codes.RESUME if self.trips:
                self.trips[-1].set_off = True
            case codes.CANCEL if self.trips:
                self.trips[-1].cancelled = True

    def _node(self, entry: Entry) -> Node:
        def optional(name: str) -> float | None:
            return None if entry.words[name] == codes.UNSET else entry.words[name] / 1e6

        heading_rad = optional("heading_urad")
        return Node(
            *self._place(entry.words["x_um"], entry.words["y_um"]),
            id=entry.label or str(entry.words["index"]),
            heading_deg=None if heading_rad is None else math.degrees(heading_rad),
            edge=Edge(optional("speed_um_s"), optional("clearance_um")),
        )

    def _event(self, entry: Entry, chunk: Chunk) -> None:
        words, t_s = entry.words, chunk.time_of(entry)
        match entry.code:
            case codes.EVENT_CORNER:
                trip, index = self._trip(), words["node"]
                name = trip.nodes[index].id if index in trip.nodes else str(index)
                trip.corners[index] = Corner.from_event(words, name, self.origin_m)
            case codes.EVENT_SEGMENT:
                laid = PlannedSegment(
                    Segment.from_event(words, self.origin_m), entry.tick, self._trip()
                )
                self.laid.setdefault(words["serial"], []).append(laid)
                laid.segment.extend(laid.trip.segments)
            case codes.EVENT_PASSED:
                trip = self._trip()
                last = min(words["last"], max(words["first"], trip.last))
                trip.passed_s.update(dict.fromkeys(range(max(words["first"], 0), last + 1), t_s))
            case codes.EVENT_ARRIVED:
                trip = self._trip()
                if words["node"] >= trip.last and not trip.more_promised:
                    trip.last = words["node"]
                    poses = self._poses(chunk, entry.tick - chunk.first_tick)
                    trip.arrival = Arrival(t_s, entry.tick, *poses)
            case codes.EVENT_REFUSED if words["why"] != codes.REFUSED_QUEUE_FULL:
                command = COMMAND_NAMES.get(words["command"], "a command")
                self.refusals[f"{command}: {_REFUSALS.get(words['why'], 'unknown')}"] += 1
            case codes.EVENT_DRIFT:
                for name in drift_names(words["warning"] & ~self.drift.get("warning", 0)):
                    self.remarks.append(Moment(t_s, entry.tick, f"warning {name}"))
                self.drift = words

    def _fix(self, command: Entry, event: Entry, t_s: float) -> None:
        words = event.words
        self.fixes.append(
            Fix(
                t_s,
                event.tick,
                FIX_STATUSES.get(words["status"], "unknown"),
                *self._place(command.words["x_um"], command.words["y_um"]),
                math.hypot(words["residual_x_um"], words["residual_y_um"]) / 1e6,
                words["residual_urad"] / 1e6,
            )
        )

    def _note_faults(self, chunk: Chunk) -> None:
        """From the ticks, not the events, so that one raised inside a hole still shows."""
        faults = chunk.ticks["faults"]
        raised = faults & ~np.concatenate(([self._faults or 0], faults[:-1]))
        for row in np.flatnonzero(raised):
            for name in fault_names(int(raised[row])):
                self.faults.append(Moment(float(chunk.t_s[row]), chunk.first_tick + int(row), name))
        self._faults = int(faults[-1])
        self.latched = fault_names(self._faults)

    def _place(self, x_um: int, y_um: int) -> tuple[float, float]:
        return round(x_um / 1e6 + self.origin_m[0], 6), round(y_um / 1e6 + self.origin_m[1], 6)

    def _poses(self, chunk: Chunk, row: int) -> tuple[Pose, Pose | None]:
        x_um, y_um, heading_urad = (
            int(chunk.ticks[n][row]) for n in ("x_um", "y_um", "heading_urad")
        )
        pose = Pose(*self._place(x_um, y_um), heading_urad / 1e6)
        if chunk.truth is None or np.isnan(chunk.truth[row]).any():
            return pose, None
        x_m, y_m, heading_rad = map(float, chunk.truth[row])
        return pose, Pose(x_m + self.origin_m[0], y_m + self.origin_m[1], heading_rad)
