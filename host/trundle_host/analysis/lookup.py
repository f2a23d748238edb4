"""Where something was at a time, in a log or a TUM file. The firmware's tracks give the answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, cast

import numpy as np

from trundle.estimate.estimator import gap_us
from trundle.poses import si
from trundle.poses.pose import INTERPOLATED, REACH_UM, STATUS_NAMES, Pose
from trundle.poses.track import Track
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.files.readers.tum import read_tum
from trundle_host.log import Chunk, Log, is_log
from trundle_host.log.shift import open_shift
from trundle_host.log.signals import read_signals
from trundle_host.log.summary import EARLIEST_UNIX_S
from trundle_host.model.reckoning import Floats, heading_of

LookupStatus = Literal["exact", "interpolated", "too_old", "too_new", "gap", "empty"]

LAP_US = 1 << 30
_SHORTEST_GAP_S = 0.5
_STEPS_IN_A_GAP = 5
_LONGEST_S = 1e9


@dataclass(frozen=True)
class Lookup:
    """The answer to a question about the past. Only `exact` and `interpolated` have a pose."""

    status: LookupStatus
    t_s: float | None = None
    position_m: tuple[float, float, float] | None = None
    quaternion_xyzw: tuple[float, float, float, float] | None = None

    @classmethod
    def of(cls, status: int, pose: Pose, t_s: float | None, origin_m: Sequence[float]) -> Self:
        name = cast(LookupStatus, STATUS_NAMES[status])
        if status > INTERPOLATED:
            return cls(name, t_s)
        x, y, z = (round(a + b, 6) for a, b in zip(si.position_m(pose), origin_m, strict=True))
        return cls(name, t_s, (x, y, z), si.quaternion_xyzw(pose))

    @property
    def heading_rad(self) -> float | None:
        return None if self.quaternion_xyzw is None else float(heading_of(self.quaternion_xyzw))

    def as_json(self) -> dict[str, object]:
        return dict(vars(self))


def poses_at(
    path: Path, times_s: Sequence[float], max_gap_s: float | None = None, *, salvage: bool = False
) -> list[Lookup]:
    """One answer for each time. A log gives the corrected pose.

    path       a log or a TUM file
    times_s    on the file's own clock; for the log of a real drive, also Unix time
    max_gap_s  poses further apart than this have none between them
    salvage    read past damage in a log
    """
    if not all(math.isfinite(t_s) for t_s in times_s):
        raise TrundleError("--at: a time must be a finite number of seconds")
    if max_gap_s is not None and not max_gap_s >= 0:
        raise TrundleError("--max-gap: must be zero or more seconds")
    if path.is_dir() or is_log(path):
        return _in_log(open_shift(path, salvage=salvage), times_s, max_gap_s)
    trajectory = read_tum(path)
    for note in trajectory.notes:
        feedback.warn(note)
    if max_gap_s is None:
        usual_s = float(np.median(np.diff(trajectory.t_s))) if len(trajectory.t_s) > 1 else 0.0
        max_gap_s = max(_SHORTEST_GAP_S, _STEPS_IN_A_GAP * usual_s)
    rows = np.column_stack((trajectory.t_s, trajectory.position_m, trajectory.quaternion_xyzw))
    return [_between(rows, t_s, max_gap_s) for t_s in times_s]


def started_unix_s(path: Path) -> float | None:
    """The wall clock at the start of a log or a TUM file, if it has one."""
    if not (path.is_dir() or is_log(path)):
        first_s = float(read_tum(path).t_s[0])
    elif (log := open_shift(path, salvage=True)).meta.started_unix_s is None:
        first_s = _first_s(log)
    else:
        return log.meta.started_unix_s
    return first_s if first_s > EARLIEST_UNIX_S else None


def _first_s(log: Log) -> float:
    return next((float(chunk.t_s[0]) for chunk in log.chunks(1)), 0.0)


def _in_log(log: Log, times_s: Sequence[float], max_gap_s: float | None) -> list[Lookup]:
    asks_unix_time = max(times_s, default=0) >= EARLIEST_UNIX_S
    if asks_unix_time and log.meta.started_unix_s is None and _first_s(log) <= EARLIEST_UNIX_S:
        feedback.warn(f"{log.path}: has no Unix time, as it is not of a real drive")
    answers: dict[float, Lookup] = {}
    waiting = set(times_s)
    last, last_run = np.empty((0, 8)), 0
    for chunk, rows in _rows(log):
        widest_s = gap_us(log.run_of(chunk).config) / 1e6 if max_gap_s is None else max_gap_s
        # Nothing lies between the two sides of a hole, nor between the poses of two cores.
        is_apart = chunk.lost or chunk.run != last_run
        rows = np.concatenate((last, rows))
        for t_s in list(waiting):
            own_s = _on_own_clock(t_s, chunk)
            if own_s > rows[-1, 0]:
                continue
            is_before = own_s < chunk.t_s[0]
            answer = _between(rows, own_s, 0 if is_apart and is_before else widest_s)
            if answer.position_m or t_s not in answers:
                answers[t_s] = answer
            # A wall clock may have been set back, so that a later file has this time.
            if answer.position_m or own_s == t_s:
                waiting.remove(t_s)
        last, last_run = rows[-1:], chunk.run
        if not waiting:
            break
    beyond = Lookup("too_new" if len(last) else "empty")
    return [replace(answers.get(t_s, beyond), t_s=t_s) for t_s in times_s]


def _on_own_clock(t_s: float, chunk: Chunk) -> float:
    if t_s < EARLIEST_UNIX_S or chunk.unix_zero_s is None or chunk.t_s[0] > EARLIEST_UNIX_S:
        return t_s
    return round(t_s - chunk.unix_zero_s, 6)


def _rows(log: Log) -> Iterator[tuple[Chunk, Floats]]:
    """Each chunk, and its poses as TUM rows."""
    for chunk, at in read_signals(log):
        rows = np.zeros((len(chunk), 8))
        rows[:, 0], rows[:, 1:3] = at.t_s, at.pose[:, :2]
        rows[:, 6], rows[:, 7] = np.sin(at.pose[:, 2] / 2), np.cos(at.pose[:, 2] / 2)
        yield chunk, rows


def _between(rows: Floats, t_s: float, max_gap_s: float) -> Lookup:
    """Interpolate between the two rows around a time.

    Only those are loaded into the firmware's track, so that files of any length and extent fit.
    """
    if not len(rows):
        return Lookup("empty", t_s)
    later = int(np.searchsorted(rows[:, 0], t_s))
    near = rows[max(later - 1, 0) : later + 1]
    from_s = near[0, 0]
    origin_m = near[np.abs(near[:, 0] - t_s).argmin(), 1:4]
    offsets_m = near[:, 1:4] - origin_m
    if np.abs(offsets_m).max() > REACH_UM / 1e6:  # a leap that long is a gap, however quick
        offsets_m, max_gap_s = np.zeros_like(offsets_m), 0

    def moment(t_s: float) -> tuple[int, int]:
        return divmod(round(max(-1, min(t_s - from_s, _LONGEST_S)) * 1e6), LAP_US)

    track = Track("", 2, round(min(max_gap_s, _LONGEST_S) * 1e6))
    for row, offset_m in zip(near, offsets_m, strict=True):
        lap, stamp_us = moment(row[0])
        x, y, z, qx, qy, qz, qw = si.pose_words(offset_m.tolist(), row[4:].tolist())
        track.push(stamp_us, x, y, z, qx, qy, qz, qw, lap)
    pose = Pose()
    lap, stamp_us = moment(t_s)
    return Lookup.of(track.at(stamp_us, pose, lap), pose, t_s, origin_m.tolist())
