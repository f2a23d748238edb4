"""The rules on where the robot was: on the planned path, inside the clearance, slow where told."""

import math

import numpy as np
from numpy.typing import NDArray

from trundle_host.analysis.check import corridor
from trundle_host.analysis.check.allowance import FixAllowance
from trundle_host.analysis.check.following import FollowedSegments
from trundle_host.analysis.check.geometry import to_segment
from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.results import Gauge, Result
from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.trips import PlannedSegment
from trundle_host.model.footprint import Footprint, with_load
from trundle_host.model.reckoning import Floats

# This much path behind the robot still counts, beyond what the motors' lag accounts for.
_BEHIND_M = 0.25


class Tracking:
    """Only the path around the followed segment counts, since a route may cross itself."""

    def __init__(
        self, log: Log, following: FollowedSegments, tolerance_m: float, lowered: LoweredLimits
    ) -> None:
        self._lowered = lowered
        self._config = log.config
        self._following = following
        self._laid = following.laid
        self._allowance = FixAllowance(log)
        self.tolerance_m = tolerance_m
        self._followed: list[PlannedSegment] = []
        self._joined = False
        self._last_blind_s = -math.inf
        self.allowed_m: Floats = np.empty(0)  # for each tick of the last chunk
        self.errors_m: Floats = np.empty((2, 0))  # likewise: of the pose, and of the truth
        # A log of the first core keeps the figures that it was first given.
        by_share = log.meta.core_revision > 1
        self._path = Gauge("path_error", "m", "no route was driven", by_share)
        self._true_path = Gauge(
            "true_path_error", "m", "the true pose on a route is not known", by_share
        )
        why = "the map judges it: see footprint" if log.meta.floor else None
        self._clearance = Gauge("clearance", "m", why or "no edge that was driven states one")
        self._edge_speed = Gauge("edge_speed", "m/s", "no edge that was driven states one")

    @property
    def distance_m(self) -> float:
        return self._allowance.distance_m

    def add(self, chunk: Chunk, at: Signals) -> None:
        points = np.stack([at.pose, at.truth])
        self.errors_m, off_graph_m, room_m = np.full((3, 2, len(chunk)), np.nan)
        top_m_s = np.full(len(chunk), np.nan)
        for rows, laid in self._following.stretches:
            self._follow(laid)
            here = points[:, rows]
            near = [known.segment for known in self._followed]
            if ahead := self._laid(laid.segment.serial + 1, chunk.first_tick + rows.start):
                near.append(ahead.segment)
            self.errors_m[:, rows] = np.min([to_segment(here, segment) for segment in near], axis=0)
            footprint = self._lowered.footprint_at(rows.start)  # It changes only between routes.
            off_graph_m[:, rows], room_m[:, rows] = self._room(here, laid, footprint)
            top_m_s[rows] = self._top_speed(laid)
        self.errors_m[:, self._trails_unknown_path(at)] = np.nan
        # No fix excuses an error at which the robot is meant to stop itself.
        most_m = max(self._config.max_path_error_um / 1e6, self.tolerance_m)
        self.allowed_m = np.minimum(self.tolerance_m + self._allowance.add(chunk), most_m)
        self._path.add(at, self.errors_m[0], self.allowed_m)
        self._true_path.add(at, self.errors_m[1], self.allowed_m)
        truth_is_worse = off_graph_m[1] - room_m[1] > np.nan_to_num(
            off_graph_m[0] - room_m[0], nan=-np.inf
        )
        self._clearance.add(
            at,
            np.where(truth_is_worse, off_graph_m[1], off_graph_m[0]),
            np.where(truth_is_worse, room_m[1], room_m[0]),
        )
        self._edge_speed.add(at, np.abs(at.v_m_s), top_m_s, 1e-4)

    def results(self) -> list[Result]:
        gauges = (self._edge_speed, self._path, self._true_path, self._clearance)
        return [gauge.result() for gauge in gauges]

    def _trails_unknown_path(self, at: Signals) -> NDArray[np.bool_]:
        """The ticks at which a lagging robot may still be on a segment that the log lacks."""
        blind_s = np.where(self._following.blind, at.t_s, self._last_blind_s)
        blind_s = np.maximum.accumulate(blind_s)
        self._last_blind_s = float(blind_s[-1])
        trails_s = (2 * self._config.motor_lag_us + self._config.period_us) / 1e6
        return at.t_s - blind_s <= trails_s

    def _follow(self, laid: PlannedSegment) -> None:
        followed = self._followed
        if followed and followed[-1] is laid:
            return
        if followed and followed[-1].trip is not laid.trip:
            followed.clear()
            self._joined = False
        while followed and followed[-1].segment.serial >= laid.segment.serial:
            followed.pop()  # a segment that is laid again replaces its older version
        # Segments shorter than a tick's travel are never seen as the followed one.
        since = followed[-1].segment.serial + 1 if followed else laid.segment.serial - 8
        for serial in range(max(since, laid.segment.serial - 4096), laid.segment.serial):
            if (skipped := self._laid(serial, laid.tick)) and skipped.trip is laid.trip:
                followed.append(skipped)
        followed.append(laid)
        lead_m = self._config.motor_lag_us * self._config.speed_um_s / 1e12
        while sum(known.segment.length_m for known in followed[1:-1]) > lead_m + _BEHIND_M:
            del followed[0]

    def _node_before(self, laid: PlannedSegment) -> int:
        before = self._laid(laid.segment.serial - 1, laid.tick)
        return before.segment.node if before and before.trip is laid.trip else 0

    def _top_speed(self, laid: PlannedSegment) -> float:
        """The speed limit of the fastest edge under the segment, which may span several edges."""
        segment, trip = laid.segment, laid.trip
        ends_on_node = corridor.is_at(trip, segment.node, segment.point(1))
        edges = corridor.edges_along(
            trip, self._node_before(laid), segment.node, 0 if ends_on_node else 1
        )
        return max((node.edge.speed_m_s or math.inf for _, node in edges), default=math.inf)

    def _room(
        self, points: Floats, laid: PlannedSegment, footprint: Footprint
    ) -> tuple[Floats, Floats]:
        trip, node = laid.trip, laid.segment.node
        edges = corridor.edges_along(trip, self._node_before(self._followed[0]), node, 2)
        off_m, room_m = corridor.room(points, edges, with_load(self._config, footprint))
        # The leg from a start off the route is not on the graph, so judge once it has been joined.
        self._joined |= trip.passed_before >= 0
        if not self._joined and not corridor.edges_along(trip, 0, node, 0):
            inside = np.logical_or.accumulate(off_m <= room_m, axis=1)
            self._joined = bool(inside[0, -1])
            return np.where(inside, off_m, np.nan), room_m
        self._joined = True
        return off_m, room_m
