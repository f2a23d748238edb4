"""A chunk's ticks as floats in SI units, on the map."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trundle_host.log import Chunk
from trundle_host.model.reckoning import Floats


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
