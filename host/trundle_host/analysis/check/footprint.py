"""The rule that the footprint touches nothing on the map that the route was planned on.

The planner measures its gaps another way, so a mistake there cannot hide here.
"""

import math

import numpy as np
import shapely
from numpy.typing import NDArray

from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.results import Result, amount
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Point

_FAR_M = 1.0  # no gap is measured beyond this
_BATCH = 256  # poses that share one window of the map


def gaps_m(poses: Floats, footprint: Footprint, floor: Floor) -> Floats:
    """The distance from the footprint at each pose to the nearest blocked cell, up to 1 m."""
    result_m = np.full(len(poses), _FAR_M)
    for first in range(0, len(poses), _BATCH):
        x_m, y_m, heading_rad = poses[first : first + _BATCH].T
        outlines = floor.to_grid(
            np.outer(np.exp(1j * heading_rad), footprint.corners) + (x_m + 1j * y_m)[:, None]
        )
        corners = np.stack([outlines.real, outlines.imag], axis=-1)
        shapes = (
            shapely.polygons(corners) if footprint.is_rectangle else shapely.points(corners[:, 0])
        )
        reach = (_FAR_M + footprint.radius_m) / floor.resolution_m
        tree = shapely.STRtree(_blocked_boxes(floor, corners.reshape(-1, 2), reach))
        (rows, _), cells = tree.query_nearest(
            shapes, reach, return_distance=True, all_matches=False
        )
        result_m[first + rows] = np.maximum(cells * floor.resolution_m - footprint.radius_m, 0)
    return result_m


def _blocked_boxes(floor: Floor, points: Floats, reach: float) -> NDArray[np.object_]:
    """Boxes, in cells, for each run of blocked cells near the points, and for the map's outside."""
    height, width = floor.blocked.shape
    left, bottom = np.clip(points.min(axis=0) - reach, 0, (width, height)).astype(int)
    right, top = np.clip(points.max(axis=0) + reach + 1, 0, (width, height)).astype(int)
    window = np.pad(floor.blocked[bottom:top, left:right], ((0, 0), (1, 1)))
    rows, columns = np.nonzero(np.diff(window))  # a run's start, and then its end
    rows, columns = rows[::2] + bottom, columns + left
    far = np.abs(points).max() + reach + width + height
    outside = shapely.box(
        [-far, width, 0, 0], [-far, -far, -far, height], [0, far, width, width], [far, far, 0, far]
    )
    return np.append(shapely.box(columns[::2], rows, columns[1::2], rows + 1), outside)


class FootprintRule:
    """Judges the true pose where the log has it, and otherwise the estimate.

    A dock is meant to be touched, so the ways into it and out of it are not judged.
    """

    def __init__(self, floor: Floor, lowered: LoweredLimits) -> None:
        self._floor = floor
        self._lowered = lowered
        self._least = (math.inf, 0.0, 0)  # the gap, its time and its tick
        self._touched_m: Point | None = None

    def add(self, chunk: Chunk, at: Signals) -> None:
        poses = np.where(np.isnan(at.truth), at.pose, at.truth)
        # A robot that stands need not be measured again, nor one that waits to be told its pose.
        judged = (at.v_m_s != 0) | (at.w_rad_s != 0) | (chunk.ticks["segment"] != 0)
        judged &= chunk.ticks["dock"] == 0
        for stretch, footprint in self._lowered.footprints():
            if self._touched_m is None:
                self._measure(poses, stretch.start + np.flatnonzero(judged[stretch]), footprint, at)

    def _measure(
        self, poses: Floats, rows: NDArray[np.intp], footprint: Footprint, at: Signals
    ) -> None:
        rows = rows[np.diff(poses[rows], axis=0, prepend=np.nan).any(axis=1)]
        found_m = gaps_m(poses[rows], footprint, self._floor)
        if found_m.min(initial=math.inf) < self._least[0]:
            row = int(rows[found_m.argmin()])
            self._least = float(found_m.min()), float(at.t_s[row]), at.first_tick + row
            self._touched_m = None if found_m.min() else at.place(row)

    def results(self) -> list[Result]:
        gap_m, t_s, tick = self._least
        if gap_m == math.inf:
            return [Result("footprint", "not checked", "nothing was driven")]
        if self._touched_m is None:
            detail = f"at least {amount(gap_m, 'm')} from what is blocked on {self._floor.name}"
            return [Result("footprint", "pass", detail, gap_m, 0.0, "m", t_s, tick)]
        x_m, y_m = self._touched_m
        detail = f"touches what is blocked on {self._floor.name}, at ({x_m:.2f}, {y_m:.2f})"
        return [Result("footprint", "fail", detail, 0.0, 0.0, "m", t_s, tick, t_s, self._touched_m)]
