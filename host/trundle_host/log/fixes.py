"""The fixes of a log, held as plain numbers, since a shift has hundreds of thousands."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trundle import codes
from trundle_host.model.entries import FIX_STATUSES
from trundle_host.model.reckoning import Floats


class FixResult(NamedTuple):
    t_s: float
    tick: int
    status: str
    x_m: float
    y_m: float
    residual_m: float
    residual_rad: float


_WIDTH = len(FixResult._fields)


class FixResults:
    def __init__(self) -> None:
        self._values = array("d")
        self._forgotten = 0

    def __len__(self) -> int:
        return self._forgotten + len(self._values) // _WIDTH

    def __iter__(self) -> Iterator[FixResult]:
        return self.since(0)

    def append(self, *fields: float) -> None:
        """Add the fields of a `FixResult`, with the status as its code."""
        self._values.extend(fields)

    def forget(self) -> None:
        """Free the fixes so far, and keep only their count."""
        self._forgotten, self._values = len(self), array("d")

    def since(self, count: int) -> Iterator[FixResult]:
        """Iterate over the fixes after the first `count`."""
        for at in range(max(count - self._forgotten, 0) * _WIDTH, len(self._values), _WIDTH):
            t_s, tick, status, *rest = self._values[at : at + _WIDTH]
            yield FixResult(t_s, int(tick), FIX_STATUSES.get(int(status), "unknown"), *rest)

    def places(self, accepted: bool) -> Floats:
        """Rows of x and y, either of the accepted fixes or of all the others."""
        table = np.asarray(self._values).reshape(-1, _WIDTH)
        places: Floats = table[(table[:, 2] == codes.FIX_ACCEPTED) == accepted, 3:5]
        return places
