"""A chunk's ticks as floats in SI units, on the map."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from trundle_host.common import feedback
from trundle_host.log import Chunk, Log
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Point, Pose


@dataclass(frozen=True)
class Signals:
    first_tick: int
    t_s: Floats
    pose: Floats  # rows of x_m, y_m, heading_rad, corrected by fixes
    truth: Floats  # the same; NaN where it is not known
    v_m_s: Floats  # as commanded
    w_rad_s: Floats

    @classmethod
    def of(cls, chunk: Chunk, origin_m: tuple[float, float]) -> Self:
        ticks, shift = chunk.ticks, np.array([*origin_m, 0])
        pose = np.column_stack([ticks["x_um"], ticks["y_um"], ticks["heading_urad"]]) / 1e6 + shift
        truth = np.full_like(pose, np.nan) if chunk.truth is None else chunk.truth + shift
        v_m_s, w_rad_s = ticks["v_um_s"] / 1e6, ticks["w_urad_s"] / 1e6
        return cls(chunk.first_tick, chunk.t_s, pose, truth, v_m_s, w_rad_s)

    def poses(self, row: int) -> tuple[Pose, Pose | None]:
        """The estimate at one tick, and the truth if it is known."""
        x_m, y_m, heading_rad = self.pose[row].tolist()
        truth = None if np.isnan(self.truth[row]).any() else Pose(*self.truth[row].tolist())
        return Pose(round(x_m, 6), round(y_m, 6), heading_rad), truth

    def place(self, row: int) -> Point:
        """Where the robot was at one tick. This is the true position if that is known."""
        pose, truth = self.poses(row)
        x_m, y_m, _ = truth or pose
        return round(x_m, 4), round(y_m, 4)


def read_signals(log: Log) -> Iterator[tuple[Chunk, Signals]]:
    """Each chunk of a log and its signals, while a progress bar is shown."""
    with feedback.progress(f"Reading {log.path.name}", log.size) as done:
        for chunk in log.chunks():
            yield chunk, Signals.of(chunk, log.run_of(chunk).meta.origin_m)
            done(log.position)
