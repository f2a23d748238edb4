"""The lead: motion that has been commanded, but that the lagging wheels have not made yet.

The follower steers the pose plus the lead, because that sum answers its commands at once. The guard
subtracts the lead from the commands, to know what the encoders should have seen.

Range budget: a lag is under 1 s, so a lead is within 3 m and 20 rad. A measurement lasts 1.5 s.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, ONE_Q, clamp, dot, larger_size, mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate

_MEASURE_US = const(1_500_000)
_SMOOTHINGS = const(4)  # A measurement lasts at least so many of the speedometer's time constants.
_SLOWEST_UM_S = const(80_000)  # Below this speed, a dead band would be mistaken for lag.
_MARGIN_US = const(15_000)
_LONGEST_US = const(500_000)


class LagCompensator:
    """A first-order lag τ: each tick the lead closes a fixed share of its gap to speed × τ."""

    def __init__(self, lag_us: int, period_us: int) -> None:
        self.period_us = period_us
        self.ahead_um = self.turn_urad = 0
        self.set_lag(lag_us)

    def set_lag(self, lag_us: int) -> None:
        self.lag_us = lag_us
        # 1 - exp(-period/τ), by its Padé approximant.
        share_q = min(muldiv(ONE_Q, 2 * self.period_us, 2 * lag_us + self.period_us), ONE_Q)
        self.gain_q = muldiv(share_q, lag_us, MICRO)
        self.keep_q = ONE_Q - share_q

    def update(self, v_um_s: int, w_urad_s: int) -> None:
        self.ahead_um = dot(v_um_s, self.ahead_um, self.gain_q, self.keep_q)
        self.turn_urad = dot(w_urad_s, self.turn_urad, self.gain_q, self.keep_q)


class LagMeter:
    """Measures the lag each time that the robot sets off, and gives it to the compensator.

    The lag is the distance by which the faster wheel trails its commands, divided by its speed. It
    is measured because a load makes a drive slower than it was when it was calibrated.
    """

    def __init__(self, config: "Config", lag: LagCompensator, estimate: "Estimate") -> None:
        self.config = config
        self.lag = lag
        self.estimate = estimate
        self.remaining_us = 0  # A measurement goes on while this is positive.
        self._commanded_um_s = self._fastest_um_s = self._shortfall_um = 0

    def measure(self, commanded_um_s: int, dt_us: int) -> None:
        """`commanded_um_s` is the faster wheel's speed from now on."""
        estimate = self.estimate
        if not commanded_um_s:
            self.remaining_us = _MEASURE_US
            self._commanded_um_s = self._fastest_um_s = self._shortfall_um = 0
            return
        moved_um = larger_size(estimate.left_um, estimate.right_um)
        shortfall_um = self._shortfall_um + mul_micro(self._commanded_um_s, dt_us) - moved_um
        self._shortfall_um = clamp(shortfall_um, -10 * MICRO, 10 * MICRO)
        self._commanded_um_s = commanded_um_s
        fastest_um_s = self._fastest_um_s = max(self._fastest_um_s, commanded_um_s)
        self.remaining_us = max(self.remaining_us - dt_us, 1)
        # Conclude only in a tick with new counts, as a missing reply would be mistaken for lag.
        if moved_um and (self.remaining_us == 1 or 16 * commanded_um_s < 15 * fastest_um_s):
            # Until the smoothed speed has caught up with the wheels, the lag would seem too long.
            taken_ms = (_MEASURE_US - self.remaining_us) // 1000
            if taken_ms >= _SMOOTHINGS * estimate.turn_smoothing_ms:
                self._conclude(taken_ms)
            self.remaining_us = 0

    def abandon(self) -> None:
        """A drive that has fallen silent or was cut off would be mistaken for a very slow one."""
        self.remaining_us = 0

    def _conclude(self, taken_ms: int) -> None:
        config = self.config
        estimate = self.estimate
        speed_um_s = abs(estimate.v_um_s) + mul_micro(abs(estimate.w_urad_s), config.track_um // 2)
        if speed_um_s < max(_SLOWEST_UM_S, self._fastest_um_s // 3):
            return
        lag_us = min(muldiv(self._shortfall_um, MICRO, speed_um_s), _LONGEST_US)
        # On a ramp from rest, the smoothed speed is still too low by this share.
        lag_us -= max(lag_us, 0) // taken_ms * estimate.turn_smoothing_ms
        resolution_us = muldiv(2 * estimate.count_um, MICRO, speed_um_s)
        if lag_us < config.motor_lag_us + _MARGIN_US + resolution_us:
            lag_us = config.motor_lag_us
        self.lag.set_lag(lag_us)
