"""Tells when the wheels have really come to rest, which is some time after the commands have.

Range budget: the timers stop at five seconds.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import larger_size

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator

REST_TIMEOUT_US = const(5_000_000)  # Wheels that do not rest by then have missed the goal.

_STILL_UM = const(400)
_STILL_US = const(100_000)


class RestWatch:
    def __init__(self, config: "Config", estimate: "Estimate", lag: "LagCompensator") -> None:
        self._estimate = estimate
        self._lag = lag
        # An encoder may flicker by one count, so a coarse one needs more time to show 20 mm/s.
        self._still_um = max(_STILL_UM, estimate.count_um)
        self._still_us = _STILL_US + 2 * config.period_us + 50 * estimate.count_um
        self.restart()

    def restart(self) -> None:
        """The robot moves again or is held, so its rest must be measured anew."""
        self._left_um = self._right_um = 0
        self.rest_us = 0  # The time since a wheel last moved.
        self.waited_us = 0  # The time since the restart.

    def step(self, dt_us: int) -> bool:
        """Call this in each tick with no motion commanded. True if the wheels rest."""
        self._left_um += self._estimate.left_um
        self._right_um += self._estimate.right_um
        self.waited_us = min(self.waited_us + dt_us, REST_TIMEOUT_US)
        self.rest_us = min(self.rest_us + dt_us, REST_TIMEOUT_US)
        if larger_size(self._left_um, self._right_um) > self._still_um:
            self._left_um = self._right_um = self.rest_us = 0
        return self.rest_us >= self._still_us and self.waited_us > 3 * self._lag.lag_us
