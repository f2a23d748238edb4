"""The first signs of trouble. They show when a failure began, before any limit was passed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.reckoning import Floats, spans_of, wrapped
from trundle_host.model.route import Point

_ONSET = 0.1  # An error has begun once it is this share of what is allowed.
_SIGNIFICANT = 0.5  # An error may explain a failure once it has reached this share.
_LEVER_M = 0.5  # A wrong heading counts as the error that it makes over this distance.
_MOVING_M_S = 0.05
_SLIPPING = 0.2  # The share of the wheels' travel that is lost.
_STALLED = 0.5  # The share of the commanded speed that is measured.
_STALLED_S = 0.2


@dataclass
class Episode:
    began_s: float
    began_m: Point
    ended_s: float
    peak: float = 0.0
    total: float = 0.0


class Episodes:
    """The stretches of time in which a condition held. Those that are too slight are dropped."""

    def __init__(self, least_peak: float = 0.0, least_total: float = 0.0) -> None:
        self._least = least_peak, least_total
        self._kept: list[Episode] = []
        self._open: Episode | None = None

    def add(self, at: Signals, holds: NDArray[np.bool_], values: Floats) -> None:
        if not holds[0]:
            self._close()
        for rows in spans_of(holds):
            self._open = self._open or Episode(float(at.t_s[rows.start]), at.place(rows.start), 0.0)
            self._open.ended_s = float(at.t_s[rows.stop - 1])
            self._open.peak = max(self._open.peak, float(values[rows].max()))
            self._open.total += float(values[rows].sum())
            if rows.stop < len(holds):
                self._close()

    def between(self, from_s: float, to_s: float) -> Episode | None:
        """The first episode that overlaps these times."""
        return next((e for e in self._all() if e.began_s <= to_s and e.ended_s >= from_s), None)

    def _all(self) -> Iterator[Episode]:
        yield from self._kept
        if self._open and self._is_significant(self._open):
            yield self._open

    def _is_significant(self, episode: Episode) -> bool:
        return episode.peak >= self._least[0] and episode.total >= self._least[1]

    def _close(self) -> None:
        if self._open and self._is_significant(self._open):
            self._kept.append(self._open)
        self._open = None


class Symptoms:
    def __init__(self) -> None:
        self.straying = Episodes(least_peak=_SIGNIFICANT)  # the estimate leaves the path
        self.drifting = Episodes(least_peak=_SIGNIFICANT)  # the estimate leaves the truth
        self.slipping = Episodes(least_total=0.01)  # the wheels go further than the robot, in m
        self.blocked = Episodes(least_total=0.01)  # and the robot does not move at all
        self.stalled = Episodes(least_total=_STALLED_S)  # the wheels do not answer, in s
        self.refused = Episodes()  # the latest fix was an outlier
        self.jumps = Episodes()  # a fix or a new pose has moved the estimate at once, in m
        self._before: Floats | None = None
        self._is_refusing = False

    def add(self, chunk: Chunk, at: Signals, tracking: Tracking, has_speeds: bool) -> None:
        """After `tracking` has had the chunk. An older log has no measured speeds."""
        ticks, allowed_m = chunk.ticks, tracking.allowed_m
        off_path = tracking.errors_m[0] / allowed_m
        self.straying.add(at, off_path > _ONSET, off_path)
        error = at.pose - at.truth
        off_truth = (np.hypot(*error[:, :2].T) + _LEVER_M * abs(wrapped(error[:, 2]))) / allowed_m
        self.drifting.add(at, off_truth > _ONSET, off_truth)

        odometry = np.column_stack([ticks["odom_x_um"], ticks["odom_y_um"]]) / 1e6
        now = np.column_stack([at.t_s, odometry, at.truth[:, :2], at.pose[:, :2]])
        before = now[:1] if self._before is None or chunk.lost else self._before
        steps = np.diff(now, axis=0, prepend=before)
        self._before, step_s = now[-1:], steps[:, 0]
        wheels_m, true_m, estimate_m = (np.hypot(steps[:, i], steps[:, i + 1]) for i in (1, 3, 5))
        wheels_m[wheels_m > 1] = math.nan  # Odometry has wrapped, or begun again.
        lost_m, is_rolling = wheels_m - true_m, wheels_m > _MOVING_M_S * step_s
        self.slipping.add(at, is_rolling & (lost_m > _SLIPPING * wheels_m), lost_m)
        self.blocked.add(at, is_rolling & (true_m == 0), lost_m)
        jump_m = estimate_m - wheels_m
        self.jumps.add(at, jump_m > _SIGNIFICANT * tracking.tolerance_m, jump_m)

        if has_speeds:
            is_slow = abs(ticks["measured_mm_s"]) / 1e3 < _STALLED * abs(at.v_m_s)
            self.stalled.add(at, is_slow & (abs(at.v_m_s) > _MOVING_M_S), step_s)
        is_refusing = np.full(len(chunk), self._is_refusing)
        for event in chunk.events:
            if event.code == codes.EVENT_FIX:
                is_outlier = event.words["status"] == codes.FIX_OUTLIER
                if is_outlier != self._is_refusing:
                    is_refusing[event.tick - chunk.first_tick :] = self._is_refusing = is_outlier
        self.refused.add(at, is_refusing, step_s)
