"""What viewers are shown of a log: every tick, and what happened between them, on one clock."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from trundle import codes, layouts
from trundle.fixed import LARGEST, wrap_diff
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.entries import FIX_STATUSES, fault_names
from trundle_host.model.reckoning import Floats, compose, inverse, wrapped
from trundle_host.model.route import Pose

_LATEST_S = 1e10
_STATES = layouts.names("STATE_")
_WARNINGS = layouts.names("WARNING_")

Pair = tuple[float, float]


class Tick(NamedTuple):
    time_ns: int
    pose: Pose
    odometry: Pose
    correction: Pose  # where the odometry's frame lies on the map
    truth: Pose | None
    commanded: Pair  # m/s and rad/s
    measured: Pair
    sigma: Pair  # m and rad; zeros where the log does not have them
    path_error_m: float
    activity: str
    faults: tuple[str, ...]
    warnings: tuple[str, ...]


class Fix(NamedTuple):
    time_ns: int  # when it reached the board
    stamp_ns: int  # when the robot was there
    pose: Pose
    sigma: Pair  # zeros where none was stated
    status: str


class SetPose(NamedTuple):
    time_ns: int
    pose: Pose


class Jog(NamedTuple):
    time_ns: int
    velocity: Pair


class PlannedPath(NamedTuple):
    time_ns: int  # when its route began
    poses: list[Pose]


Item = Tick | Fix | SetPose | Jog | PlannedPath


class Timeline:
    """A real drive is on the wall clock, and any other run on the log's own."""

    def __init__(self, log: Log) -> None:
        self.summary = RunSummary(log)
        self._log = log
        self._before = np.empty((0, 4))  # the time and the odometry of the latest tick

    def items(self, chunks: Iterable[Chunk]) -> Iterator[Item]:
        """In order of time, but for the paths: those are whole only at the end."""
        for chunk in chunks:
            self.summary.add(chunk)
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
        """Never negative, as the clocks of MCAP and ROS start at zero."""
        start_s = self.summary.start_s
        started_s = self._log.meta.started_unix_s or max(start_s, 0)
        time_s = max(started_s + (t_s - start_s), 0)
        if not time_s < _LATEST_S:
            raise TrundleError(
                f"{self._log.path}: has a time of {time_s:g} s, too late for a clock"
            )
        return round(time_s * 1e6) * 1000

    def _ticks(self, chunk: Chunk) -> Iterator[Tick]:
        at, ticks = Signals.of(chunk, self._log.meta.origin_m), chunk.ticks
        odometry, measured = self._odometry(chunk)
        correction = compose(at.pose, inverse(odometry))
        sigmas = np.column_stack([ticks["sigma_100um"], ticks["sigma_100urad"]]) / 1e4
        yield from map(
            Tick,
            map(self.time_ns, at.t_s.tolist()),
            *(map(Pose._make, poses.tolist()) for poses in (at.pose, odometry, correction)),
            (None if np.isnan(sum(row)) else Pose(*row) for row in at.truth.tolist()),
            zip(at.v_m_s.tolist(), at.w_rad_s.tolist(), strict=True),
            *(map(tuple, pairs.tolist()) for pairs in (measured, sigmas)),
            (ticks["path_error_um"] / 1e6).tolist(),
            (_STATES.get(state, "unknown") for state in ticks["state"].tolist()),
            (fault_names(bits) if bits else () for bits in ticks["faults"].tolist()),
            map(_warning_names, ticks["warnings"].tolist()),
        )

    def _odometry(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """The poses, which wrap on the board but not here, and the measured speeds."""
        words = [chunk.ticks[f"odom_{name}"] / 1e6 for name in ("x_um", "y_um", "heading_urad")]
        rows = np.column_stack([chunk.t_s, *words])
        rows = np.vstack([self._before if len(self._before) else rows[:1], rows])
        rows[:, 1:3] = np.unwrap(rows[:, 1:3], period=(LARGEST + 1) / 1e6, axis=0)
        self._before = rows[-1:]
        poses = rows[1:, 1:] + [*self._log.meta.origin_m, 0]
        if "measured_mm_s" in self._log.columns:
            speeds = [chunk.ticks["measured_mm_s"], chunk.ticks["measured_mrad_s"]]
            return poses, np.column_stack(speeds) / 1e3
        # The first release did not record them.
        dt_s, dx_m, dy_m, turn_rad = np.diff(rows, axis=0).T
        ahead_m = dx_m * np.cos(poses[:, 2]) + dy_m * np.sin(poses[:, 2])
        steps = np.column_stack([ahead_m, wrapped(turn_rad)])
        return poses, np.round(steps / np.maximum(dt_s, 1e-6)[:, None], 3)

    def _commands(self, chunk: Chunk) -> Iterator[Fix | SetPose | Jog]:
        statuses = {e.tick: e.words["status"] for e in chunk.events if e.code == codes.EVENT_FIX}
        refused = {event.tick for event in chunk.events if event.code == codes.EVENT_REFUSED}
        for command in (each for each in chunk.commands if each.tick not in refused):
            words, t_s = command.words, chunk.time_of(command)
            if command.code == codes.JOG:
                yield Jog(self.time_ns(t_s), (words["v_um_s"] / 1e6, words["w_urad_s"] / 1e6))
            elif command.code == codes.SET_POSE:
                yield SetPose(self.time_ns(t_s), self._pose(words))
            elif command.code == codes.FIX:
                now_us = int(chunk.ticks["now_us"][command.tick - chunk.first_tick])
                stamp_ns = self.time_ns(t_s + wrap_diff(words["stamp_us"], now_us) / 1e6)
                sigma = max(words["sigma_um"], 0) / 1e6, max(words["sigma_urad"], 0) / 1e6
                status = FIX_STATUSES.get(statuses.get(command.tick, -1), "unknown")
                yield Fix(self.time_ns(t_s), stamp_ns, self._pose(words), sigma, status)

    def _pose(self, words: dict[str, int]) -> Pose:
        x_m, y_m = self._log.meta.origin_m
        return Pose(
            x_m + words["x_um"] / 1e6, y_m + words["y_um"] / 1e6, words["heading_urad"] / 1e6
        )


def _warning_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in sorted(_WARNINGS.items()) if bits & bit) if bits else ()
