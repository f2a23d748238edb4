"""What happened in a log, gathered from its commands and events. Positions are on the map."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from trundle import codes, layouts
from trundle_host.log import Chunk, Entry, Log, gaps
from trundle_host.log.carry import in_order
from trundle_host.log.dockings import Dockings
from trundle_host.log.fixes import FixResults
from trundle_host.log.model import Moment
from trundle_host.log.signals import Signals
from trundle_host.log.time_use import TimeUse
from trundle_host.log.trips import TripTracker, Visit
from trundle_host.model.entries import (
    COMMAND_NAMES,
    FAULTS,
    WARNINGS,
    drift_names,
    fault_names,
    speed_cap_m_s,
)
from trundle_host.model.learnt import Learnt
from trundle_host.model.node_words import place_of
from trundle_host.model.route import ORIGIN, Point

# This is in 2001. A later time is Unix time, since no log's own clock runs that long.
EARLIEST_UNIX_S = 1e9

_REFUSALS = layouts.names("REFUSED_")
_PINS = {codes.PROTECTIVE_PIN: "protective input opened", codes.SLOW_PIN: "warning field broken"}
_REMARKABLE = {
    codes.PAUSE: "paused",
    codes.HOLD: "paused",
    codes.CANCEL: "cancelled",
    codes.REPLACE: "route replaced",
    codes.SET_POSE: "pose set",
    codes.CLEAR: "faults cleared",
    codes.PROTECTIVE_STOP: "protective stop",
    codes.SET_FOOTPRINT: "footprint changed",
}


class Hole(NamedTuple):
    began_s: float  # the last tick before it
    ended_s: float
    tick: int  # the first after it
    text: str
    gap: str  # one of `gaps`, if it lies between two files


class RunSummary:
    """Gathers what happened. Give it every chunk of the log, in order."""

    def __init__(self, log: Log) -> None:
        self.origin_m = log.meta.origin_m
        self.mode = codes.MODE_DRIVE
        self.ticks = 0
        self.start_s = self.end_s = 0.0
        self.start_tick = self.end_tick = 0
        self.end_pose = ORIGIN
        self.end_velocity = (0.0, 0.0)  # as commanded, in m/s and rad/s
        self.places: dict[int, Point] = {}  # by tick: at each fault, warning and end of a chunk
        self.faults: list[Moment] = []
        self.fault_details: dict[tuple[int, str], int] = {}  # by tick and name
        self.latched: tuple[str, ...] = ()  # at the end
        self.warnings: list[Moment] = []
        self.remarks: list[Moment] = []
        self.holes: list[Hole] = []
        self.fixes = FixResults()
        self.time_use = TimeUse()
        self.dockings = Dockings()
        # Each speed cap is listed with its first tick. A lifted cap is infinite.
        self.speed_limits: list[tuple[int, float]] = []
        self.drift: dict[str, int] = {}
        self.learnt: Learnt | None = None
        self.refusals: Counter[str] = Counter()
        self.board: dict[str, int] = {}
        self._log = log
        self._run = 0
        self._clocks: list[tuple[float, float]] = []  # See `clock_steps`.
        self._tracker = TripTracker(self.origin_m)
        self.trips, self.laid = self._tracker.trips, self._tracker.laid
        self._cleared = -1  # the tick at which faults were last cleared
        self._bits: dict[str, int] = {}  # by column, at the tick before

    def add(self, chunk: Chunk) -> None:
        if chunk.run != self._run:
            self._begin_run(chunk)
        at = Signals.of(chunk, self.origin_m)
        if not self.ticks:
            self.start_s = self.end_s = float(chunk.t_s[0])
            self.start_tick = self.end_tick = chunk.first_tick
            self.places[chunk.first_tick] = at.place(0)
        zero_s = chunk.unix_zero_s
        if zero_s is not None and not (self._clocks and self._clocks[-1][1] == zero_s):
            self._clocks.append((float(chunk.t_s[0]), zero_s))
        self._take_carried(chunk, at)
        if chunk.lost:
            self._resume(chunk, at)
        config = self._log.run_of(chunk).config
        if chunk.lost or not self.ticks:
            self.dockings.catch_up(chunk, config)
        known, messages = len(self.faults), in_order(chunk)
        self._note_bits(chunk, at)
        fixes = {entry.tick: entry for entry in chunk.commands if entry.code == codes.FIX}
        faults = self.faults[known:][::-1]
        for entry, is_event in messages:
            while faults and faults[-1].tick < entry.tick:
                self._stop_trip(faults.pop())
            t_s = chunk.time_of(entry)
            if not is_event:
                self._command(entry, t_s)
                self.dockings.command(entry, t_s, config)
                if entry.code in _REMARKABLE:
                    self.remarks.append(Moment(t_s, entry.tick, _REMARKABLE[entry.code]))
            elif entry.code == codes.EVENT_CALIBRATION:
                self.learnt = Learnt.of(entry.words, config)
            elif entry.code == codes.EVENT_FIX and entry.tick in fixes:
                self._fix(fixes[entry.tick], entry, t_s)
            else:
                self._event(entry, t_s, at)
        while faults:
            self._stop_trip(faults.pop())
        commands = [entry for entry, is_event in (*chunk.carried, *messages) if not is_event]
        self.time_use.add(chunk, commands, self._log.run_of(chunk).config)
        self.remarks.sort()
        self._tracker.follow(chunk.ticks["segment"], at)
        if chunk.statuses:
            self.board = chunk.statuses[-1].words
        self.ticks += len(chunk)
        self.end_s, self.end_tick = float(chunk.t_s[-1]), chunk.end_tick - 1
        self.end_pose, self.places[self.end_tick] = at.poses(-1)[0], at.place(-1)
        self.end_velocity = float(at.v_m_s[-1]), float(at.w_rad_s[-1])

    def unix_s(self, t_s: float) -> float | None:
        """The wall clock at a time of the log. A simulation has none."""
        if not self._clocks:
            # It was replayed from a recording.
            return t_s if self.start_s > EARLIEST_UNIX_S else None
        later = bisect_right(self._clocks, (t_s, math.inf))
        return round(self._clocks[max(later - 1, 0)][1] + t_s, 6)

    def clock_steps(self) -> list[tuple[float, float]]:
        """Pairs of a log time and the Unix time of 0 s from then on. Each file states its own."""
        if not self._clocks:
            return [] if self.unix_s(0) is None else [(self.start_s, 0.0)]
        return self._clocks

    def visits(self) -> list[Visit]:
        """Every arrival and every stop at a node, in order."""
        return [visit for trip in self.trips for visit in trip.visits]

    def _begin_run(self, chunk: Chunk) -> None:
        """A take-over cancels the route, as a new route does. Any other end breaks it off."""
        if trip := self._tracker.current:
            if chunk.gap:
                trip.broken_off = self.end_s, self.end_tick
            else:
                trip.route.cancelled = True
        self._run, self.origin_m = chunk.run, self._log.run_of(chunk).meta.origin_m
        self._tracker.begin_run(self.origin_m)
        self.speed_limits.append((chunk.first_tick - 1, math.inf))

    def _take_carried(self, chunk: Chunk, at: Signals) -> None:
        for entry, is_event in chunk.carried:
            if is_event:
                self._tracker.event(entry, at)
            else:
                self._command(entry, float(chunk.t_s[0]))

    def _resume(self, chunk: Chunk, at: Signals) -> None:
        text = gaps.describe(chunk.gap, chunk.lost)
        self.holes.append(Hole(self.end_s, float(chunk.t_s[0]), chunk.first_tick, text, chunk.gap))
        self.places[chunk.first_tick] = at.place(0)
        first, trip = chunk.ticks[0], self._tracker.current
        if trip and not trip.arrival and first["state"] == codes.STATE_ARRIVED:
            # Another route may have begun in the hole, unless the next file says which it is.
            laid = self.laid.get(first["segment"])
            if chunk.carried or (laid and laid[-1].trip is trip):
                self._tracker.arrive(trip.route.end, at, 0)  # the event was in the hole

    def _command(self, entry: Entry, t_s: float) -> None:
        if entry.code == codes.CLEAR:
            self._cleared = entry.tick
        elif entry.code == codes.BEGIN:
            self.mode = entry.words["mode"]
        elif entry.code == codes.LIMIT_SPEED:
            self.speed_limits.append((entry.tick, speed_cap_m_s(entry)))
        self._tracker.command(entry, t_s)

    def _event(self, entry: Entry, t_s: float, at: Signals) -> None:
        words = entry.words
        match entry.code:
            case codes.EVENT_FAULT:
                self.fault_details[entry.tick, FAULTS.get(words["fault"], "")] = words["detail"]
            case codes.EVENT_REFUSED if words["why"] != codes.REFUSED_QUEUE_FULL:
                command = COMMAND_NAMES.get(words["command"], "a command")
                self.refusals[f"{command}: {_REFUSALS.get(words['why'], 'unknown')}"] += 1
            case codes.EVENT_DRIFT:
                for name in drift_names(words["warning"] & ~self.drift.get("warning", 0)):
                    self._warn(Moment(t_s, entry.tick, name))
                    self.places[entry.tick] = at.place(max(entry.tick - at.first_tick, 0))
                self.drift = words
        self.dockings.event(entry, t_s)
        self._tracker.event(entry, at)

    def _fix(self, command: Entry, event: Entry, t_s: float) -> None:
        words = event.words
        self.fixes.append(
            t_s,
            event.tick,
            words["status"],
            *place_of(command.words, self.origin_m),
            math.hypot(words["residual_x_um"], words["residual_y_um"]) / 1e6,
            words["residual_urad"] / 1e6,
        )

    def _warn(self, warning: Moment) -> None:
        self.warnings.append(warning)
        self.remarks.append(warning._replace(text=f"warning {warning.text}"))

    def _stop_trip(self, fault: Moment) -> None:
        """Note a fault on the route that it stopped. If several are latched, the first counts."""
        self.dockings.fault(fault.text)
        trip = self._tracker.current
        if trip and trip.outcome == "unfinished":
            latched = trip.fault and trip.fault.tick > self._cleared
            trip.fault = trip.fault if latched else fault

    def _note_bits(self, chunk: Chunk, at: Signals) -> None:
        """Find the faults and warnings in the ticks. Events would miss those raised in a hole."""
        if not self.ticks:
            for message in (*chunk.carried, *in_order(chunk)):
                if message.is_command(codes.BEGIN):
                    latched = message.entry.words["faults"] & codes.FIRST_FAULTS
                    self._bits.setdefault("faults", latched)
            for message in chunk.carried:
                if message.is_command(codes.RESTORE_LATCHES):
                    latched = message.entry.words["faults"]
                    self._bits["faults"] = self._bits.get("faults", 0) | latched
        # A new core is given some of the old one's faults only in its second tick.
        inherited = {each.tick for each in chunk.commands if each.code == codes.RESTORE_LATCHES}
        self.faults += [
            fault
            for fault in self._raised(chunk, at, "faults", FAULTS)
            if fault.tick not in inherited or fault.text in fault_names(codes.FIRST_FAULTS)
        ]
        self.latched = fault_names(self._bits["faults"])
        self.remarks += self._raised(chunk, at, "flags", _PINS)
        for warning in self._raised(chunk, at, "warnings", WARNINGS):
            self._warn(warning)

    def _raised(
        self, chunk: Chunk, at: Signals, column: str, names: Mapping[int, str]
    ) -> Iterator[Moment]:
        """Each moment at which one of a column's bits became set."""
        bits = chunk.ticks[column] & sum(names)
        raised = bits & ~np.concatenate(([self._bits.get(column, 0)], bits[:-1]))
        self._bits[column] = int(bits[-1])
        for row in np.flatnonzero(raised).tolist():
            tick = chunk.first_tick + row
            self.places[tick] = at.place(row)
            for bit, name in sorted(names.items()):
                if raised[row] & bit:
                    yield Moment(float(chunk.t_s[row]), tick, name)
