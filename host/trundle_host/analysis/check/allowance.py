"""How much further from its path the robot may be just after a fix has moved its estimate."""

import math

import numpy as np

from trundle import codes
from trundle_host.log import Chunk, Entry, Log
from trundle_host.model.fixes import sigma_m_of
from trundle_host.model.reckoning import Floats

_SETTLES_M = 3.0
_LEVER_M = 0.5  # a turned heading has moved the robot this far sideways before it steers back
_SIGMAS = 3
_WRAP_M = (1 << 30) / 1e6


class FixAllowance:
    """A fix moves the pose at once, and the robot needs some metres to steer back."""

    def __init__(self, log: Log) -> None:
        self.distance_m = 0.0  # by the wheels, so far
        self._last_odometry: Floats | None = None
        # For each recent fix, this holds the odometer's reading up to which it counts, and its
        # size.
        self._steps = [
            (_SETTLES_M, _size_m(entry))
            for entry, is_event in log.carried()
            if is_event and _is_accepted_fix(entry)
        ]

    def add(self, chunk: Chunk) -> Floats:
        """The allowance in metres at each tick."""
        odometer_m = self._odometer_m(chunk)
        allowance_m = np.zeros(len(chunk))
        steps = [(0, until_m, size_m) for until_m, size_m in self._steps]
        for event in filter(_is_accepted_fix, chunk.events):
            row = event.tick - chunk.first_tick
            uncertain_m = _SIGMAS * sigma_m_of(int(chunk.ticks["sigma_100um"][row]))
            steps.append((row, odometer_m[row] + _SETTLES_M, max(_size_m(event), uncertain_m)))
        self._steps = []
        for row, until_m, size_m in steps:
            span = allowance_m[row : odometer_m.searchsorted(until_m, "right")]
            np.maximum(span, size_m, out=span)
            if until_m >= self.distance_m:
                # A robot at rest may get fixes for hours: keep those that no later one outweighs.
                while self._steps and self._steps[-1][1] <= size_m:
                    self._steps.pop()
                self._steps.append((until_m, size_m))
        return allowance_m

    def _odometer_m(self, chunk: Chunk) -> Floats:
        odometry = np.column_stack([chunk.ticks["odom_x_um"], chunk.ticks["odom_y_um"]]) / 1e6
        before = odometry[:1] if self._last_odometry is None else self._last_odometry
        moved = np.diff(odometry, axis=0, prepend=before)
        steps_m = np.hypot(*((moved + _WRAP_M / 2) % _WRAP_M - _WRAP_M / 2).T)
        odometer_m: Floats = self.distance_m + np.cumsum(steps_m)
        self._last_odometry, self.distance_m = odometry[-1:], float(odometer_m[-1])
        return odometer_m


def _is_accepted_fix(event: Entry) -> bool:
    return event.code == codes.EVENT_FIX and event.words["status"] == codes.FIX_ACCEPTED


def _size_m(event: Entry) -> float:
    words = event.words
    residual_m = math.hypot(words["residual_x_um"], words["residual_y_um"]) / 1e6
    return residual_m + _LEVER_M * abs(words["residual_urad"]) / 1e6
