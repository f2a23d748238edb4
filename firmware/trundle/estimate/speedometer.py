"""The speed and turn rate that odometry measures, smoothed over the encoders' steps.

Range budget: both saturate at 30 m/s and 30 rad/s, which the tick's 16-bit fields can hold. The
smoothing is at most 0.2 s.
"""

from trundle.compat import TYPE_CHECKING, const, micropython

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate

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
    """Writes the speeds of an `Estimate`."""

    def __init__(self, estimate: "Estimate", period_us: int) -> None:
        self._estimate = estimate
        self._finest_ms = max(_SHORTEST_MS, period_us // 500)
        # One count moves the speed by at most 50 mm/s.
        self._smoothing_ms = max(self._finest_ms, estimate.count_um // 50)
        estimate.turn_smoothing_ms = self._smoothing_ms

    def update(self, ahead_um: int, turn_urad: int, dt_us: int) -> None:
        estimate = self._estimate
        # A turn that the gyro measures has no encoder steps, so it needs less smoothing.
        turn_ms = self._finest_ms if estimate.gyro_in_use else self._smoothing_ms
        estimate.turn_smoothing_ms = turn_ms
        if ahead_um or turn_urad or abs(estimate.v_um_s) + abs(estimate.w_urad_s) > 1000:
            estimate.v_um_s = _smooth(estimate.v_um_s, ahead_um, dt_us, self._smoothing_ms)
            estimate.w_urad_s = _smooth(estimate.w_urad_s, turn_urad, dt_us, turn_ms)
        else:
            estimate.v_um_s = estimate.w_urad_s = 0
