"""What the wheels still owe: motion that is commanded but, for their lag, not yet made.

The follower steers the pose plus this lead, which answers its commands at once. The guard takes it
from the commands to know what the encoders should have seen.

Range budget: a lag is under 1 s, so a lead is within 3 m and 20 rad. A measurement lasts 1.5 s.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, ONE_Q, clamp, dot, larger_size, mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate

_MEASURE_US = const(1_500_000)
_SLOWEST_UM_S = const(80_000)  # below this, a dead band passes for lag
_MARGIN_US = const(25_000)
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
    """Measures the lag each time the robot sets off: what the faster wheel owes, over its speed.

    A load makes a drive slower than it was calibrated. The compensator then gets the measured lag.
    """

    def __init__(self, config: "Config", lag: LagCompensator, estimate: "Estimate") -> None:
        self.config = config
        self.lag = lag
        self.estimate = estimate
        self.left_us = 0  # of the measurement, which is on while this is positive
        self._told_um_s = self._fastest_um_s = self._owed_um = 0

    def measure(self, told_um_s: int, dt_us: int) -> None:
        """`told_um_s` is the faster wheel's speed from now on."""
        estimate = self.estimate
        if not told_um_s:
            self.left_us = _MEASURE_US
            self._told_um_s = self._fastest_um_s = self._owed_um = 0
            return
        moved_um = larger_size(estimate.left_um, estimate.right_um)
        owed_um = self._owed_um + mul_micro(self._told_um_s, dt_us) - moved_um
        self._owed_um = clamp(owed_um, -10 * MICRO, 10 * MICRO)
        self._told_um_s = told_um_s
        fastest_um_s = self._fastest_um_s = max(self._fastest_um_s, told_um_s)
        self.left_us = max(self.left_us - dt_us, 1)
        # Only on a tick with new counts: a reply that is missing would pass for lag.
        if moved_um and (self.left_us == 1 or 16 * told_um_s < 15 * fastest_um_s):
            self.left_us = 0
            self._conclude()

    def _conclude(self) -> None:
        config = self.config
        estimate = self.estimate
        speed_um_s = abs(estimate.v_um_s) + mul_micro(abs(estimate.w_urad_s), config.track_um // 2)
        if speed_um_s < max(_SLOWEST_UM_S, self._fastest_um_s // 3):
            return
        lag_us = min(muldiv(self._owed_um, MICRO, speed_um_s), _LONGEST_US)
        doubt_us = muldiv(2 * estimate.count_um, MICRO, speed_um_s)
        if lag_us < config.motor_lag_us + _MARGIN_US + doubt_us:
            lag_us = config.motor_lag_us
        self.lag.set_lag(lag_us)
