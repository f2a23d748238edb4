"""A simulated gyro about the vertical axis."""

import math
from random import Random

from trundle.codes import GYRO_HEARD, GYRO_SATURATED
from trundle.fixed import LARGEST
from trundle_host.settings import Settings


class SimulatedGyro:
    """Mounted as `gyro.sign` says, with the errors of `sim.gyro_*`. Change them to cause faults.

    `poll` and `angle_urad` are what `board.open_gyro` offers. A simulated chip reads `rate_rad_s`.
    """

    def __init__(self, settings: Settings) -> None:
        sim = settings.sim
        self.gain = settings.gyro.sign * (1 + sim.gyro_scale_error)
        self.bias_rad_s = math.radians(sim.gyro_bias_dps)
        self.range_rad_s = math.radians(sim.gyro_range_dps)
        self.reversed = sim.gyro_reversed
        self.silent = False
        self.rate_rad_s = 0.0  # the latest sample
        self.angle_rad = 0.0  # the sum of the samples
        self.angle_urad = 0  # and that modulo 2^30
        self._noise_rad_s = math.radians(sim.gyro_noise_dps_rthz)
        self._silent_in_s = math.inf if sim.gyro_silent_from_s is None else sim.gyro_silent_from_s
        self._random = Random(f"gyro {sim.seed}")
        self._flags = 0

    def advance(self, yaw_rate_rad_s: float, dt_us: int) -> None:
        """Take one sample of a robot that turned at this rate for this long."""
        dt_s = dt_us / 1e6
        self._silent_in_s -= dt_s
        if self._silent_in_s < 0:
            self.silent, self._silent_in_s = True, math.inf
        if self.silent or not dt_s:
            return
        rate_rad_s = yaw_rate_rad_s * (-self.gain if self.reversed else self.gain)
        rate_rad_s += self._random.gauss(self.bias_rad_s, self._noise_rad_s / math.sqrt(dt_s))
        self._flags |= GYRO_HEARD
        if abs(rate_rad_s) >= self.range_rad_s:
            rate_rad_s = math.copysign(self.range_rad_s, rate_rad_s)
            self._flags |= GYRO_SATURATED
        self.rate_rad_s = rate_rad_s
        self.angle_rad += rate_rad_s * dt_s
        self.angle_urad = round(self.angle_rad * 1e6) & LARGEST

    def poll(self) -> int:
        """GYRO_HEARD and GYRO_SATURATED, as they apply to the samples since the last call."""
        flags, self._flags = self._flags, 0
        return flags
