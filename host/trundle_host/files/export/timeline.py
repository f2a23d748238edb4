"""What viewers are shown of a log: every tick, and what happened between them, on one clock."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from trundle import codes
from trundle.fixed import LARGEST, wrap_diff
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.entries import FIX_STATUSES, STATES, fault_names, held_names, warning_names
from trundle_host.model.fixes import NO_HEADING_SIGMA_RAD, sigmas_m_of
from trundle_host.model.reckoning import Floats, wrapped
from trundle_host.model.route import Pose

_LATEST_S = 1e10


class LoggedState(NamedTuple):
    """One tick. The fields that a live robot's `State` also has are named as they are there."""

    time_ns: int
    pose: Pose
    odometry: Pose
    truth: Pose | None
    v_m_s: float  # as commanded
    w_rad_s: float
    measured_v_m_s: float
    measured_w_rad_s: float
    sigma_m: float  # zero where the log does not have it
    sigma_rad: float
    path_error_m: float
    activity: str
    faults: tuple[str, ...]
    warnings: tuple[str, ...]
    held: tuple[str, ...]


class LoggedFix(NamedTuple):
    time_ns: int  # when it reached the board
    stamp_ns: int  # when the robot was there
    pose: Pose
    sigma_m: float  # zero where none was stated
    sigma_rad: float
    status: str


class SetPose(NamedTuple):
    time_ns: int
    pose: Pose


class Jog(NamedTuple):
    time_ns: int
    v_m_s: float
    w_rad_s: float


class PlannedPath(NamedTuple):
    time_ns: int  # when its route began
    poses: list[Pose]


TimelineItem = LoggedState | LoggedFix | SetPose | Jog | PlannedPath


class Timeline:
    """Times are on the wall clock for a real drive, and on the log's own for any other run."""

    def __init__(self, log: Log) -> None:
        self.summary = RunSummary(log)
        self._log = log
        self._run = 0
        self._before = np.empty((0, 4))  # the time and the odometry of the latest tick

    def items(self, chunks: Iterable[Chunk]) -> Iterator[TimelineItem]:
        """Yield the items in order of time. The paths come last, as only then are they complete."""
        for chunk in chunks:
            self.summary.add(chunk)
            if chunk.run != self._run:  # a fresh core has an odometry of its own
                self._run, self._before = chunk.run, self._before[:0]
            yield from sorted(
                [*self._commands(chunk), *self._ticks(chunk)], key=lambda i: i.time_ns
            )
        for trip in self.summary.trips:
            poses = []
            for segment in trip.segments:
                points = segment.outline()
                turns_rad = np.linspace(0, segment.turn_rad, len(points)).tolist()
                poses += [
                    Pose(*point, segment.heading_rad + turn_rad)
                    for point, turn_rad in zip(points, turns_rad, strict=True)
                ]
            yield PlannedPath(self.time_ns(trip.started_s), poses)

    def time_ns(self, t_s: float) -> int:
        """Convert a time of the log. The result is never negative, as MCAP and ROS require."""
        start_s = self.summary.start_s
        started_s = self._log.meta.started_unix_s or max(start_s, 0)
        time_s = max(started_s + (t_s - start_s), 0)
        if not time_s < _LATEST_S:
            raise TrundleError(
                f"{self._log.path}: has a time of {time_s:g} s, too late for a clock"
            )
        return round(time_s * 1e6) * 1000

    def _ticks(self, chunk: Chunk) -> Iterator[LoggedState]:
        at, ticks = Signals.of(chunk, self.summary.origin_m), chunk.ticks
        odometry, measured = self._odometry(chunk)
        yield from map(
            LoggedState,
            map(self.time_ns, at.t_s.tolist()),
            map(Pose._make, at.pose.tolist()),
            map(Pose._make, odometry.tolist()),
            (None if np.isnan(sum(row)) else Pose(*row) for row in at.truth.tolist()),
            at.v_m_s.tolist(),
            at.w_rad_s.tolist(),
            *measured.T.tolist(),
            sigmas_m_of(ticks["sigma_100um"]).tolist(),
            (ticks["sigma_100urad"] / 1e4).tolist(),
            (ticks["path_error_um"] / 1e6).tolist(),
            (STATES.get(state, "unknown") for state in ticks["state"].tolist()),
            map(fault_names, ticks["faults"].tolist()),
            map(warning_names, ticks["warnings"].tolist()),
            map(held_names, ticks["held"].tolist()),
        )

    def _odometry(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """The odometry's poses, unwrapped, and the measured speeds."""
        words = [chunk.ticks[f"odom_{name}"] / 1e6 for name in ("x_um", "y_um", "heading_urad")]
        rows = np.column_stack([chunk.t_s, *words])
        rows = np.vstack([self._before if len(self._before) else rows[:1], rows])
        rows[:, 1:3] = np.unwrap(rows[:, 1:3], period=(LARGEST + 1) / 1e6, axis=0)
        self._before = rows[-1:]
        poses = rows[1:, 1:] + [*self.summary.origin_m, 0]
        if "measured_mm_s" in self._log.columns:
            speeds = [chunk.ticks["measured_mm_s"], chunk.ticks["measured_mrad_s"]]
            return poses, np.column_stack(speeds) / 1e3
        # A log of format 1 has no measured speeds, so they come from its odometry.
        dt_s, dx_m, dy_m, turn_rad = np.diff(rows, axis=0).T
        ahead_m = dx_m * np.cos(poses[:, 2]) + dy_m * np.sin(poses[:, 2])
        steps = np.column_stack([ahead_m, wrapped(turn_rad)])
        return poses, np.round(steps / np.maximum(dt_s, 1e-6)[:, None], 3)

    def _commands(self, chunk: Chunk) -> Iterator[LoggedFix | SetPose | Jog]:
        statuses = {e.tick: e.words["status"] for e in chunk.events if e.code == codes.EVENT_FIX}
        refused = {event.tick for event in chunk.events if event.code == codes.EVENT_REFUSED}
        for command in (each for each in chunk.commands if each.tick not in refused):
            words, t_s = command.words, chunk.time_of(command)
            if command.code == codes.JOG:
                yield Jog(self.time_ns(t_s), words["v_um_s"] / 1e6, words["w_urad_s"] / 1e6)
            elif command.code == codes.SET_POSE:
                yield SetPose(self.time_ns(t_s), self._pose(words))
            elif command.code == codes.FIX:
                now_us = int(chunk.ticks["now_us"][command.tick - chunk.first_tick])
                stamp_ns = self.time_ns(t_s + wrap_diff(words["stamp_us"], now_us) / 1e6)
                sigma = max(words["sigma_um"], 0) / 1e6, max(words["sigma_urad"], 0) / 1e6
                if words["heading_urad"] == codes.UNSET:
                    words, sigma = words | {"heading_urad": 0}, (sigma[0], NO_HEADING_SIGMA_RAD)
                status = FIX_STATUSES.get(statuses.get(command.tick, -1), "unknown")
                yield LoggedFix(self.time_ns(t_s), stamp_ns, self._pose(words), *sigma, status)

    def _pose(self, words: dict[str, int]) -> Pose:
        x_m, y_m = self.summary.origin_m
        return Pose(
            x_m + words["x_um"] / 1e6, y_m + words["y_um"] / 1e6, words["heading_urad"] / 1e6
        )
