"""The speed and turn rate that odometry measures, smoothed over the encoders' steps.

Range budget: both saturate at 30 m/s and 30 rad/s, which the tick's 16-bit fields can hold. The
smoothing is at most 0.2 s.
"""

from trundle.compat import const, micropython

_SHORTEST_MS = const(30)
_FASTEST = const(30_000_000)
_LONGEST_STEP = const(900_000)


@micropython.viper
def _smooth(rate: int, step: int, dt_us: int, smoothing_ms: int) -> int:
    """A first-order filter of step / dt."""
    if step > _LONGEST_STEP:
        step = _LONGEST_STEP
    elif step < 0 - _LONGEST_STEP:
        step = 0 - _LONGEST_STEP
    if dt_us < 0:
        return rate
    if dt_us >= 1000 * smoothing_ms:
        rate = step * 1000 // (dt_us // 1000)
    else:
        lost = (rate + 500) // 1000 * (dt_us // 10) // smoothing_ms * 10
        rate += step * 1000 // smoothing_ms - lost
    if rate > _FASTEST:
        return _FASTEST
    return rate if rate > 0 - _FASTEST else 0 - _FASTEST


class Speedometer:
    def __init__(self, count_um: int, period_us: int) -> None:
        self._finest_ms = max(_SHORTEST_MS, period_us // 500)
        # One count moves the speed by at most 50 mm/s.
        self.smoothing_ms = max(self._finest_ms, count_um // 50)
        self.turn_smoothing_ms = self.smoothing_ms
        self.v_um_s = self.w_urad_s = 0

    def update(self, ahead_um: int, turn_urad: int, dt_us: int, by_gyro: bool = False) -> None:
        """A turn that is measured `by_gyro` has no steps to smooth."""
        self.turn_smoothing_ms = self._finest_ms if by_gyro else self.smoothing_ms
        if ahead_um or turn_urad or abs(self.v_um_s) + abs(self.w_urad_s) > 1000:
            self.v_um_s = _smooth(self.v_um_s, ahead_um, dt_us, self.smoothing_ms)
            self.w_urad_s = _smooth(self.w_urad_s, turn_urad, dt_us, self.turn_smoothing_ms)
        else:
            self.v_um_s = self.w_urad_s = 0
