"""The rule that a robot which is told to drive keeps at least half the planned pace.

Each tick spends its time, and each step along the path earns twice the time that the plan gives
it. What is spent and not earned is a delay. Time that is gained is not kept, so a quick hour does
not excuse a crawl after it. Only new ground counts, so wiggling on the spot earns nothing.
"""

import math
from dataclasses import replace

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.following import FollowedSegments
from trundle_host.analysis.check.geometry import along_segment
from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.results import Gauge, Result
from trundle_host.analysis.planning.motors import reachable_m_s, top_rate
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import PlannedSegment
from trundle_host.model.reckoning import Floats, wrapped
from trundle_host.model.route import Point, turn_limit_rad_s
from trundle_host.model.segments import Segment

_SLOWER = 2
_GRACE_S = 1.0
_LAGS_TO_SETTLE = 10
_MOST_SKIPPED = 64
_FORGIVEN_US = -(10**12)  # more than any delay


class ProgressRule:
    def __init__(
        self,
        config: Config,
        summary: RunSummary,
        following: FollowedSegments,
        lowered: LoweredLimits,
    ) -> None:
        self._config = config
        self._lowered = lowered
        self._summary = summary
        self._following = following
        self._accel = self._brake = self._lateral = self._allowed_s = 0.0  # of the latest chunk
        self._jerk = None if config.jerk_um_s3 == codes.UNSET else max(config.jerk_um_s3, 1) / 1e6
        self._turn_accel = max(config.turn_accel_urad_s2, 1) / 1e6
        self._motors_m_s = reachable_m_s(config)
        rim_um_s = min(config.wheel_speed_um_s, self._motors_m_s * 1e6)
        rim_rad_s = 2 * rim_um_s / max(config.track_um, 1)
        self._spin_rad_s = max(min(config.turn_urad_s / 1e6, rim_rad_s), 1e-6)
        self._turning_m = 1.0  # the radius that the footprint sweeps on the present stretch
        self._gauge = Gauge("progress", "s", "no route was driven")
        self._before: tuple[float, float] | None = None  # time and heading at the tick before
        self._followed: PlannedSegment | None = None
        self._done = 0.0  # of that segment, in metres, or radians for a spin
        self._waited_s = 0.0  # at its end
        self._delay_us = 0
        self._on_time: tuple[float, Point] | None = None  # the last such tick before any failure

    def add(self, chunk: Chunk, at: Signals) -> None:
        self._note_limits()
        states = chunk.ticks["state"]
        first = float(at.t_s[0]), float(at.pose[0, 2])
        before_s, before_rad = first if chunk.lost else self._before or first
        self._before = float(at.t_s[-1]), float(at.pose[-1, 2])
        # A robot at rest that points off its path first turns to it, which no segment plans.
        turned_rad = np.abs(wrapped(np.diff(at.pose[:, 2], prepend=before_rad)))
        turned_rad = np.where(states == codes.STATE_TURNING, turned_rad, 0)
        earned_s = turned_rad / self._spin_rad_s
        top_m_s = self._speed_limits(chunk)
        dt_s = np.diff(at.t_s, prepend=before_s)
        standing_s = np.where((states == codes.STATE_DRIVING) & (at.v_m_s == 0), dt_s, 0)
        for rows, laid in self._following.stretches:
            turning_m = self._lowered.footprint_at(rows.start).turning_m
            self._turning_m = max(turning_m, self._config.track_um / 2e6)
            earned_s[rows] = turned_rad[rows] / self._top_rad_s(laid, top_m_s[rows])
            if laid.segment.kind == "spin":
                earned_s[rows] = 0
            earned_s[rows] += self._earned_s(laid, at, rows, top_m_s[rows])
            earned_s[rows] += self._asked_wait_s(laid, standing_s[rows]) / _SLOWER

        judged = np.isin(states, (codes.STATE_DRIVING, codes.STATE_TURNING))
        judged &= ~self._following.blind
        late_s = np.nan_to_num(dt_s - _SLOWER * earned_s)
        late_us = np.rint(np.clip(late_s, -1e6, 1e6) * 1e6).astype(np.int64)
        total_us = self._delay_us + np.cumsum(np.where(judged, late_us, _FORGIVEN_US))
        delay_us = total_us - np.minimum(np.minimum.accumulate(total_us), 0)
        self._delay_us = int(delay_us[-1])
        self._note_beginning(at, delay_us / 1e6)
        self._gauge.add(at, np.where(judged, delay_us / 1e6, np.nan), self._allowed_s)

    def results(self) -> list[Result]:
        result = self._gauge.result()
        if result.worst is None:
            return [result]
        behind = f"{result.worst:.1f} s behind half the planned pace"
        if result.status == "pass":
            return [replace(result, detail=f"{behind}, of {self._allowed_s:.1f} s")]
        began_s, place_m = self._on_time or (result.began_s, result.began_m)
        detail = f"the robot crawls from {began_s:.2f} s, and falls {behind}"
        return [replace(result, detail=detail, began_s=began_s, began_m=place_m)]

    def _note_limits(self) -> None:
        config, lowered = self._config, self._lowered
        self._accel, self._brake, self._lateral = (
            max(float(each.min()), 1) / 1e6
            for each in (lowered.accel, lowered.brake, lowered.lateral)
        )
        # Setting off and stopping take a robot longer than the plan knows.
        top_m_s = config.speed_um_s / 1e6
        ramps_s = top_m_s * (1 / self._accel + 1 / self._brake) / 2
        ramps_s += 2 * math.sqrt(top_m_s / self._jerk) if self._jerk else 0
        self._allowed_s = _GRACE_S + ramps_s + _LAGS_TO_SETTLE * config.motor_lag_us / 1e6

    def _asked_wait_s(self, laid: PlannedSegment, standing_s: Floats) -> Floats:
        """How much of each tick's standing time is a wait that the node asks for."""
        node = laid.trip.route.nodes.get(laid.segment.node)
        wait_s = (node.wait_s or 0) if node else 0
        waited_s = np.minimum(self._waited_s + np.cumsum(np.append(0, standing_s)), wait_s)
        self._waited_s = float(waited_s[-1])
        return np.asarray(np.diff(waited_s))

    def _note_beginning(self, at: Signals, delay_s: Floats) -> None:
        if self._gauge.failed:
            return
        over = np.flatnonzero(delay_s > self._allowed_s)
        on_time = np.flatnonzero(delay_s[: over[0] if len(over) else None] == 0)
        if len(on_time):
            self._on_time = float(at.t_s[on_time[-1]]), at.place(int(on_time[-1]))

    def _speed_limits(self, chunk: Chunk) -> Floats:
        top_m_s = np.full(len(chunk), math.inf)
        end = len(chunk)
        for tick, limit_m_s in reversed(self._summary.speed_limits):
            start = max(tick - chunk.first_tick, 0)
            top_m_s[start:end], end = limit_m_s, start
            if not end:
                break
        warned = chunk.ticks["flags"] & codes.SLOW_PIN != 0
        return np.where(warned, np.minimum(top_m_s, self._config.warning_speed_um_s / 1e6), top_m_s)

    def _earned_s(self, laid: PlannedSegment, at: Signals, rows: slice, top_m_s: Floats) -> Floats:
        """The planned time of the new ground that each tick covers."""
        tick, serial, left_s = at.first_tick + rows.start, laid.segment.serial, 0.0
        old = self._followed
        if old and old.segment.serial != serial:
            # The board moves on to a segment before the robot, which lags, has ended the last.
            if old.trip is laid.trip and 0 < serial - old.segment.serial < _MOST_SKIPPED:
                for passed in range(old.segment.serial, serial):
                    if known := self._following.laid(passed, tick):
                        rest = np.array([self._done, max(self._done, _span(known.segment))])
                        left_s += float(self._planned_s(known, tick, rest, top_m_s[:1])[0])
                    self._done = 0.0
            self._done = self._waited_s = 0.0
        self._followed = laid
        along = np.minimum(along_segment(at.pose[rows], laid.segment), _span(laid.segment))
        marks = np.maximum.accumulate(np.append(self._done, along))
        self._done = float(marks[-1])
        earned_s = self._planned_s(laid, tick, marks, top_m_s)
        earned_s[0] += left_s
        return earned_s

    def _top_rad_s(self, laid: PlannedSegment, top_m_s: Floats) -> Floats:
        """The top rate of a turn on the spot.

        A speed cap holds for the footprint's furthest corner.
        """
        edge_rad_s = turn_limit_rad_s(laid.trip.route.nodes, laid.segment.node)
        return np.minimum(top_m_s / self._turning_m, min(self._spin_rad_s, edge_rad_s))

    def _planned_s(self, laid: PlannedSegment, tick: int, marks: Floats, top_m_s: Floats) -> Floats:
        """From each mark along a segment to the next, at the speed planned halfway between."""
        segment = laid.segment
        middle = (marks[1:] + marks[:-1]) / 2
        rest = np.maximum(_span(segment) - middle, 0)
        if segment.kind == "spin":
            reach = np.sqrt(2 * self._turn_accel * np.minimum(middle, rest))
            speed = np.minimum(reach, self._top_rad_s(laid, top_m_s))
        else:
            up = segment.entry_m_s**2 + 2 * self._accel * middle
            rest += self._run_m(segment, tick)
            reach = np.sqrt(np.minimum(up, 2 * self._brake * rest))
            if self._jerk:  # from rest, the time to cover s is about the cube root of 6·s / jerk
                from_rest = np.minimum(up / (2 * self._accel), rest)
                reach = np.minimum(reach, np.cbrt(self._jerk * from_rest**2))
            if segment.radius_m and self._lateral < self._config.lateral_um_s2 / 1e6:
                reach = np.minimum(reach, math.sqrt(self._lateral * segment.radius_m))
            most_m_s = min(segment.speed_m_s, top_rate(segment, self._motors_m_s, self._config))
            speed = np.minimum(reach, np.minimum(top_m_s, most_m_s))
        planned_s: Floats = np.diff(marks) / np.maximum(speed, 1e-4)
        return planned_s

    def _run_m(self, segment: Segment, tick: int) -> float:
        """The braking distance that the plan leaves after a segment. Its end is always a stop."""
        run_m, beyond_m, serial = segment.speed_m_s**2 / (2 * self._brake), 0.0, segment.serial
        while beyond_m < run_m:
            serial += 1
            ahead = self._following.laid(serial, tick)
            if ahead is None:
                return beyond_m
            run_m = min(run_m, beyond_m + ahead.segment.entry_m_s**2 / (2 * self._brake))
            beyond_m += ahead.segment.length_m
        return run_m


def _span(segment: Segment) -> float:
    return abs(segment.turn_rad) if segment.kind == "spin" else segment.length_m
