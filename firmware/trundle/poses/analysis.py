"""Array work on the history, written once for ulab and NumPy. It allocates, so only at rest.

Importing this raises ImportError on a board without ulab. Long stretches go piece by piece, which
keeps them small in memory and accurate in a board's 32-bit floats.
"""

import math
from array import array

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO, wrap_angle
from trundle.poses.columns import column, floats, np, unwrapped, views
from trundle.poses.pose import EXACT, GAP, INTERPOLATED, Pose, elapsed_us, wrap_position
from trundle.poses.ring import FIX_X, HEADING, POSE_WIDTH, X, Y

if TYPE_CHECKING:
    from typing import Any

    from trundle.poses.columns import Floats
    from trundle.poses.history import History
    from trundle.poses.ring import Ring
    from trundle.poses.trail import Trail

_MOST_SAMPLES = const(64)  # This bounds the memory and the time that one piece takes.
_LONGEST_US = const(1 << 28)
_SHORTEST_S = 0.001  # A speed is never measured over a shorter time.
_TURN = 2 * math.pi


class Piece:
    """The first part of a stretch of history, from one store and with no gap in it.

    `status` is that of a lookup, and the rest is there only for EXACT and INTERPOLATED. Columns
    count from `start`. The next piece begins at `end`.
    """

    def __init__(
        self, history: "History", from_us: int, from_lap: int, to_us: int, to_lap: int
    ) -> None:
        self.start = start = Pose()
        self.end = end = Pose()
        self.status = history.at(from_us, start, from_lap)
        if self.status > INTERPOLATED:
            return
        span_us = max(0, min(elapsed_us(from_us, from_lap, to_us, to_lap), _LONGEST_US))
        rank = history.rank(from_us, from_lap)
        trail = history.trail
        inner: list[Any] = []
        if not span_us or rank == history.count:
            trail = None
        elif trail is None or (rank and history.spacing_us(rank) <= history.gap_us):
            trail = None
            inner, span_us = _recent(history, rank, start, span_us)
        else:
            history.get(rank, end)  # the recent poses take over there
            history.on_trail(trail, from_us, from_lap, start)
            inner, span_us = _frames(trail, start, min(span_us, _since(start, end)))
        end_us = (from_us + span_us) & LARGEST
        end_lap = from_lap + (end_us < from_us)
        # Read both ends from the same store. The trail and the recent poses differ a little, and
        # that difference would look like speed.
        if trail is None:
            self.status = history.at(end_us, end, end_lap)
        else:
            self.status = history.on_trail(trail, end_us, end_lap, end)
        if self.status > INTERPOLATED:
            return
        self.span_us = span_us
        blocks = [_record(start)]
        blocks += inner
        blocks.append(_record(end))
        self.t_s = column(blocks, POSE_WIDTH, 0)
        self.x_m = column(blocks, POSE_WIDTH, X)
        self.y_m = column(blocks, POSE_WIDTH, Y)
        self.heading_rad = unwrapped(column(blocks, POSE_WIDTH, HEADING), _TURN)

    def length_m(self) -> float:
        return float(np.sum(self._steps_m()))

    def top_speed_m_s(self) -> float:
        return float(np.max(self._steps_m() / np.maximum(np.diff(self.t_s), _SHORTEST_S)))

    def resample(self, step_us: int, most: int) -> "list[tuple[int, int, int]]":
        """x_um, y_um and heading_urad at the start and at every step that the piece covers."""
        start = self.start
        if not self.span_us:
            return [(start.x_um, start.y_um, start.heading_urad)]
        count = min(most, self.span_us // step_us + 1)
        t_s = floats([index * step_us / MICRO for index in range(count)])
        x_m = np.interp(t_s, self.t_s, self.x_m)
        y_m = np.interp(t_s, self.t_s, self.y_m)
        heading_rad = np.interp(t_s, self.t_s, self.heading_rad)
        return [
            (
                wrap_position(start.x_um + _micro(x_m[index])),
                wrap_position(start.y_um + _micro(y_m[index])),
                wrap_angle(start.heading_urad + _micro(heading_rad[index])),
            )
            for index in range(count)
        ]

    def _steps_m(self) -> "Floats":
        x_m = np.diff(self.x_m)
        y_m = np.diff(self.y_m)
        return np.sqrt(x_m * x_m + y_m * y_m)


def fit_drift(fixes: "Ring") -> "tuple[float | None, float | None, float | None]":
    """Fit odometry's errors by least squares, over the steps between the stored fixes.

    Returns metres for each metre, radians for each metre and radians for each turn, each as the
    fixes minus odometry. A value that the steps do not determine is None. For example, a drive in
    one circle cannot separate the last two.
    """
    if fixes.count < 4:
        return None, None, None
    blocks = views(fixes, 0, fixes.count)
    forward_m, turn_rad = _motions(blocks, fixes.width, X)
    true_m, true_rad = _motions(blocks, fixes.width, FIX_X)
    error_rad = true_rad - turn_rad
    error_rad = np.arctan2(np.sin(error_rad), np.cos(error_rad))

    # The normal equations of error = a × forward + b × turn.
    driving = float(np.dot(forward_m, forward_m))
    turning = float(np.dot(turn_rad, turn_rad))
    both = float(np.dot(forward_m, turn_rad))
    by_driving = float(np.dot(forward_m, error_rad))
    by_turning = float(np.dot(turn_rad, error_rad))
    drove = float(np.sum(abs(forward_m))) >= 1
    turned = turning >= 0.25
    scale = float(np.dot(forward_m, true_m - forward_m)) / driving if drove else None
    if not (drove and turned):
        return (
            scale,
            by_driving / driving if drove else None,
            _TURN * by_turning / turning if turned else None,
        )
    determinant = driving * turning - both * both
    if determinant < 0.05 * driving * turning:
        return scale, None, None
    return (
        scale,
        (turning * by_driving - both * by_turning) / determinant,
        _TURN * (driving * by_turning - both * by_driving) / determinant,
    )


def _motions(blocks: "list[Any]", width: int, first: int) -> "tuple[Floats, Floats]":
    """How far forward, and round, each pose of a column of x, y and heading is from the last."""
    x_m = np.diff(column(blocks, width, first))
    y_m = np.diff(column(blocks, width, first + 1))
    heading_rad = unwrapped(column(blocks, width, first + 2), _TURN)
    turn_rad = np.diff(heading_rad)
    chord_rad = heading_rad[1:] - turn_rad / 2 + blocks[0][first + 2] / MICRO
    return x_m * np.cos(chord_rad) + y_m * np.sin(chord_rad), turn_rad


def _recent(history: "History", rank: int, start: Pose, span_us: int) -> "tuple[list[Any], int]":
    """The records inside the piece that begins at `start`, and how much of the span it covers."""
    last = rank
    while (
        last + 1 < min(history.count, rank + _MOST_SAMPLES)
        and history.spacing_us(last + 1) <= history.gap_us
    ):
        last += 1
    pose = Pose()
    history.get(last, pose)
    span_us = min(span_us, _since(start, pose))
    if history.spacing_us(rank) > history.gap_us:
        return [], 1  # Step into the gap, so that it is reported.
    inside_us = (start.stamp_us + span_us - 1) & LARGEST
    end = history.rank(inside_us, start.lap + (inside_us < start.stamp_us))
    return views(history, rank, end), span_us


def _frames(trail: "Trail", start: Pose, span_us: int) -> "tuple[list[Any], int]":
    """As `_recent`, for key frames."""
    pose = Pose()
    frames = array("i")
    reached_us = 0
    status = trail.after(start.stamp_us, start.lap, pose)
    while status == EXACT and _since(start, pose) < span_us:
        reached_us = _since(start, pose)
        if len(frames) == _MOST_SAMPLES * POSE_WIDTH:
            return [frames], reached_us
        frames.extend(_record(pose))
        status = trail.after(pose.stamp_us, pose.lap, pose)
    if status == GAP:  # End before the gap. The next piece steps into it and reports it.
        frames = frames[:-POSE_WIDTH]
        span_us = reached_us or 1
    return [frames] if frames else [], span_us


def _record(pose: Pose) -> "array[int]":
    return array("i", (pose.stamp_us, pose.lap, pose.x_um, pose.y_um, pose.heading_urad))


def _since(start: Pose, pose: Pose) -> int:
    return elapsed_us(start.stamp_us, start.lap, pose.stamp_us, pose.lap)


def _micro(value: float) -> int:
    return round(float(value) * MICRO)
