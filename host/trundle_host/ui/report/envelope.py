"""Thins a stream of ticks to a bounded number of samples, without losing a peak."""

import numpy as np
from numpy.typing import NDArray

from trundle_host.model.reckoning import Floats

MOST_SAMPLES = 24_000


class Envelope:
    """For each group of ticks, it keeps the first row of `sampled` and the range of `measured`."""

    def __init__(self) -> None:
        self.group_ticks = 1
        self._count = 0
        self._pieces: list[tuple[NDArray[np.int64], Floats, Floats, Floats]] = []

    def add(self, first_tick: int, sampled: Floats, measured: Floats) -> None:
        ticks = first_tick + np.arange(len(sampled))
        self._pieces.append(self._group(ticks, sampled, measured, measured))
        self._count += len(self._pieces[-1][0])
        while self._count > MOST_SAMPLES:
            self.group_ticks *= 2
            self._pieces = [self._group(*self._joined())]
            self._count = len(self._pieces[0][0])

    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """The sampled rows, the lows and the highs."""
        return self._group(*self._joined())[1:]

    def _joined(self) -> tuple[NDArray[np.int64], Floats, Floats, Floats]:
        ticks, sampled, low, high = (
            np.concatenate(part) for part in zip(*self._pieces, strict=True)
        )
        return ticks, sampled, low, high

    def _group(
        self, ticks: NDArray[np.int64], sampled: Floats, low: Floats, high: Floats
    ) -> tuple[NDArray[np.int64], Floats, Floats, Floats]:
        starts = np.flatnonzero(np.diff(ticks // self.group_ticks, prepend=-1))
        lows, highs = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
        return ticks[starts], sampled[starts], lows, highs
