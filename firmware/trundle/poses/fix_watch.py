"""What one fix after another says, with odometry between them: the fixes' noise, and slip.

A *step* is how far odometry moved between two fixes. Its *miss* is how much further the fixes did.

Range budget: steps and misses arrive within ±100 m, and a window of them is restarted at that size.
"""

from trundle.compat import const
from trundle.fixed import clamp, larger_size, muldiv
from trundle.poses.covariance import WIDEST_UM, combine

_MEMORY = const(32)  # fixes
_SLIP_UM = const(120_000)
_CLOSE_UM = const(300_000)  # fixes further apart must show slip twice, as one may be an outlier


def along_um(x_um: int, y_um: int, step_x_um: int, step_y_um: int, length_um: int) -> int:
    """The part of (x, y) along a step, or along x if the step has no length."""
    if not length_um:
        return x_um
    x_um = muldiv(x_um if step_x_um > 0 else -x_um, abs(step_x_um), length_um)
    return x_um + muldiv(y_um if step_y_um > 0 else -y_um, abs(step_y_um), length_um)


class Noise:
    """The mean size of the misses that odometry's drift cannot explain."""

    def __init__(self) -> None:
        self.mean = self.count = 0
        self.skip()

    def skip(self) -> None:
        """The last miss was no evidence."""
        self._least = self._most = -1

    def learn(self, least: int, most: int) -> None:
        """Take a miss of which between `least` and `most` is noise.

        Of two in a row only the smaller counts, since a single one is a real jump.
        """
        least = max(least, 0)
        if self._least >= 0:
            sample = clamp(self.mean, min(least, self._least), min(most, self._most))
            self.count = min(self.count + 1, _MEMORY)
            self.mean += (sample - self.mean) // self.count
        self._least = least
        self._most = most


class SlipWatch:
    """Sums steps and misses for as long as the fixes show under three quarters of the travel."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.slip_um = 0  # travel that did not move the robot, once that is certain
        self._x_um = self._y_um = self._miss_x_um = self._miss_y_um = 0
        self._began = False

    def add(self, x_um: int, y_um: int, miss_x_um: int, miss_y_um: int, sigma_um: int) -> None:
        step_um = combine(x_um, y_um)
        step_short_um = -along_um(miss_x_um, miss_y_um, x_um, y_um, step_um)
        jumped = combine(miss_x_um, miss_y_um) > step_um + step_um // 4 + 6 * sigma_um
        x_um = self._x_um = self._x_um + x_um
        y_um = self._y_um = self._y_um + y_um
        self._miss_x_um += miss_x_um
        self._miss_y_um += miss_y_um
        travel_um = combine(x_um, y_um)
        short_um = -along_um(self._miss_x_um, self._miss_y_um, x_um, y_um, travel_um)
        largest_um = max(travel_um, larger_size(self._miss_x_um, self._miss_y_um))
        if jumped or short_um <= travel_um // 4 or largest_um > WIDEST_UM:
            self.restart()
            return
        certain = min(short_um, travel_um) - travel_um // 4 > _SLIP_UM + 5 * sigma_um
        goes_on = step_short_um + 3 * sigma_um > step_um // 4
        if certain and goes_on and (self._began or step_um < _CLOSE_UM):
            self.slip_um = short_um
        self._began = True
