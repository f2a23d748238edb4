"""What calibration takes from a log: counts, beside poses that were measured some other way."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.config import Config
from trundle.estimate.odometry import count_step
from trundle.fixed import LARGEST, wrap_diff
from trundle_host.common import feedback
from trundle_host.log import Log
from trundle_host.model.fixes import axle_poses
from trundle_host.model.reckoning import IMPOSSIBLE_M_S, Counts, Floats, Poses, metres_per_count

# A step of this much wheel travel is short enough to be one arc, yet spans many ticks.
_STEP_M = 0.02
# A radian counts as this much more travel, since a turn that starts within a step causes an error.
_TURN_M = 0.5
_LONGEST_M = 30  # Longer runs are split, since slip would swamp the error of the wheels' sizes.
FEWEST_POSES = 3


@dataclass(frozen=True)
class MeasuredRun:
    """Unwrapped counts at each step, and the poses that are known at the steps in `known`."""

    config: Config
    left: Counts
    right: Counts
    known: Counts
    poses: Poses
    noisy: bool  # The poses are fixes, so no single one can be trusted as the start or the end.
    t_s: Floats = field(default_factory=lambda: np.empty(0))  # of the known poses

    def part(self, rows: slice) -> "MeasuredRun":
        """The part of the run that spans these known poses."""
        known = self.known[rows]
        steps = slice(known[0], known[-1] + 1)
        counts = self.left[steps], self.right[steps]
        return MeasuredRun(
            self.config, *counts, known - known[0], self.poses[rows], self.noisy, self.t_s[rows]
        )


@dataclass(frozen=True)
class WheelLog:
    """The ticks of a log that have counts."""

    config: Config
    t_s: Floats
    counts: Counts  # left and right, unwrapped
    commanded_m_s: Floats  # left and right
    truth: Poses | None
    fixes: Floats  # rows of t_s, x_m, y_m, heading_rad
    breaks: Counts  # the ticks that do not follow on from the one before
    # Unwrapped, after `gyro.sign`; NaN where it was silent or saturated.
    gyro_rad: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def has_poses(self) -> bool:
        return self.truth is not None or len(self.fixes) > 0

    @property
    def has_gyro(self) -> bool:
        return bool(np.isfinite(self.gyro_rad).any())

    def stretches(self) -> Iterator[slice]:
        for first, end in pairwise([0, *self.breaks.tolist(), len(self.t_s)]):
            if end > first:
                yield slice(first, end)

    def known_poses(self) -> Floats:
        """Rows of time, x, y and heading: the truth if the log has it, and else the fixes."""
        if self.truth is None:
            return self.fixes
        return np.column_stack((self.t_s, self.truth))[np.isfinite(self.truth[:, 0])]

    def gyro_at(self, t_s: Floats) -> Floats:
        heard = np.isfinite(self.gyro_rad)
        return np.asarray(np.interp(t_s, self.t_s[heard], self.gyro_rad[heard]))

    def runs(self) -> Iterator[MeasuredRun]:
        known = self.known_poses()
        for rows in self.stretches():
            t_s, counts = self.t_s[rows], self.counts[rows]
            steps_m = np.diff(counts, axis=0, prepend=counts[:1]) * metres_per_count(self.config)
            travel_m = np.cumsum(np.abs(steps_m).max(axis=1))
            turned_rad = np.cumsum(np.abs(np.diff(steps_m)[:, 0])) / (self.config.track_um / 1e6)
            seen = known[(known[:, 0] >= t_s[0]) & (known[:, 0] <= t_s[-1])]
            seen_m = np.interp(seen[:, 0], t_s, travel_m)
            keep = _thinned(seen_m)
            seen, seen_m = seen[keep], seen_m[keep]
            steps_s = t_s[_thinned(travel_m + turned_rad * _TURN_M)]
            pieces = int(np.ptp(seen_m) // _LONGEST_M) + 1 if len(seen) else 1
            for piece in np.array_split(seen, pieces):
                if len(piece) >= FEWEST_POSES:
                    yield self._run(piece, steps_s, t_s, counts)

    def _run(self, seen: Floats, steps_s: Floats, t_s: Floats, counts: Counts) -> MeasuredRun:
        first, end = np.searchsorted(steps_s, seen[[0, -1], 0])
        at_s = np.union1d(steps_s[first:end], seen[:, 0])
        rows = slice(np.searchsorted(t_s, at_s[0], "right") - 1, np.searchsorted(t_s, at_s[-1]) + 1)
        left, right = (
            np.rint(np.interp(at_s, t_s[rows], wheel)).astype(np.int64) for wheel in counts[rows].T
        )
        known = np.searchsorted(at_s, seen[:, 0])
        return MeasuredRun(
            self.config, left, right, known, seen[:, 1:], self.truth is None, seen[:, 0]
        )


def _thinned(travel_m: Floats) -> NDArray[np.bool_]:
    """Mark the rows to keep: the first, the last, and one for each step of travel."""
    keep = np.diff(travel_m // _STEP_M, prepend=-1) > 0
    keep[-1:] = True
    return keep


def _axle_pose(fix: dict[str, int], tick: np.void, config: Config) -> list[float]:
    """A fix without a heading takes the robot's own, turned back to the fix's stamp."""
    pose = np.array([fix["x_um"], fix["y_um"], fix["heading_urad"]]) / 1e6
    if fix["heading_urad"] == codes.UNSET:
        age_s = wrap_diff(int(tick["now_us"]), fix["stamp_us"]) / 1e6
        pose[2] = (tick["heading_urad"] + config.mount_urad) / 1e6
        pose[2] -= tick["measured_mrad_s"] / 1e3 * age_s
    return list(axle_poses(pose, config))


def read_recording(log: Log) -> WheelLog:
    config = log.config
    columns: list[Floats] = []
    fixes: list[list[float]] = []
    breaks_s: list[float] = []
    with feedback.progress(f"Reading {log.path.name}", log.size) as done:
        for chunk in log.chunks():
            ticks = chunk.ticks
            truth = np.full((len(chunk), 3), np.nan) if chunk.truth is None else chunk.truth
            inputs = [ticks[name] for name in ("left", "right", "v_um_s", "w_urad_s")]
            valid = ticks["flags"] & codes.COUNTS_VALID > 0
            gyro_flags = ticks["flags"] & (codes.GYRO_HEARD | codes.GYRO_SATURATED)
            gyro_urad = np.where(gyro_flags == codes.GYRO_HEARD, ticks["gyro_urad"], np.nan)
            columns.append(np.column_stack((chunk.t_s, *inputs, truth, gyro_urad))[valid])
            if chunk.lost:
                breaks_s.append(chunk.t_s[0])
            accepted = {
                event.tick
                for event in chunk.events
                if event.code == codes.EVENT_FIX and event.words["status"] == codes.FIX_ACCEPTED
            }
            for command in chunk.commands:
                if command.code == codes.SET_POSE:
                    breaks_s.append(chunk.time_of(command))
                elif command.code == codes.FIX and command.tick in accepted:
                    now_us = int(ticks["now_us"][command.tick - chunk.first_tick])
                    age_s = wrap_diff(now_us, command.words["stamp_us"]) / 1e6
                    pose = _axle_pose(command.words, ticks[command.tick - chunk.first_tick], config)
                    fixes.append([chunk.time_of(command) - age_s, *pose])
            done(log.position)

    table = np.concatenate(columns or [np.empty((0, 9))])
    columns.clear()
    t_s, truth, gyro_urad = table[:, 0], table[:, 5:8], table[:, 8]
    heard = np.isfinite(gyro_urad)
    gyro_urad[heard] = np.unwrap(gyro_urad[heard], period=LARGEST + 1)
    wheels = table[:, [2, 1] if config.swap_encoders else [1, 2]].astype(np.int64)
    steps = np.column_stack([_steps(wheel, config.counter_modulus) for wheel in wheels.T])
    reach_m = IMPOSSIBLE_M_S * np.maximum(np.diff(t_s, prepend=0), config.period_us / 1e6) + 0.02
    jumps = np.flatnonzero(np.abs(steps * metres_per_count(config)).max(axis=1) > reach_m)
    turning_m_s = table[:, 4] / 1e6 * config.track_um / 2e6
    return WheelLog(
        config,
        t_s,
        np.cumsum(steps, axis=0),
        table[:, 3:4] / 1e6 + np.column_stack((-turning_m_s, turning_m_s)),
        truth if np.isfinite(truth).any() else None,
        np.array(sorted(fixes)).reshape(-1, 4),
        np.union1d(jumps, np.searchsorted(t_s, breaks_s)).astype(np.int64),
        gyro_urad * config.gyro_sign / 1e6,
    )


def _steps(counter: Counts, modulus: int) -> Counts:
    olds = np.concatenate((counter[:1], counter[:-1]))
    pairs = zip(map(int, counter), map(int, olds), strict=True)
    return np.fromiter((count_step(new, old, modulus, LARGEST) for new, old in pairs), np.int64)
