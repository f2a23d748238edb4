"""The turn rate: feed-forward from a model of an ideal robot, and slower feedback towards it.

The model aims at the path's direction one preview T ahead, bent by its own sideways error e:

    ω = (course(s + v·T) - e / reach - heading) / T

The reach is the distance over which a sideways error is closed.

On an arc ω is v / R exactly, whatever T is. Near a tangent point T is about half the time that
the turn rate needs for its step, so the limiter shapes the step into a ramp centred on the point.

Feedback is the same law on the robot's errors from the model, with a time constant of its own. So a
heavy load, a second-order drive or a step in the estimate meets only a low gain.

Range budget: previews are at most 2 s and 6 m. The model stays within 1 m of the path.
"""

from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.fixed import MICRO, clamp, larger_size, mul_micro, muldiv, sqrt_product, wrap_angle

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.cursor import Cursor
    from trundle.motion.lag import LagCompensator
    from trundle.planning.speeds import Speeds

_STEEPEST_MRAD = const(300)  # The steepest angle at which the robot returns to the path.
_SHORTEST_REACH_MM = const(80)
_LONGEST_REACH_MM = const(6000)
_LONGEST_PREVIEW_MS = const(2000)
_QUICKEST_MS = const(330)
_SLOWEST_MS = const(700)
_SLOWEST_DAMPED_US = const(20_000)  # In a slower loop, the turn rate is too stale to feed back.
# The shortest reach in mm, times the turn acceleration in mrad/s².
_REACH_TIMES_ACCEL = const(300_000)


@micropython.viper
def _steer_urad_s(off_urad: int, across_um: int, reach_mm: int, time_ms: int) -> int:
    """ω = (off - across / reach) / T"""
    if reach_mm < _SHORTEST_REACH_MM:
        reach_mm = _SHORTEST_REACH_MM
    elif reach_mm > _LONGEST_REACH_MM:
        reach_mm = _LONGEST_REACH_MM
    steepest_um = _STEEPEST_MRAD * reach_mm
    if across_um > steepest_um:
        across_um = steepest_um
    elif across_um < 0 - steepest_um:
        across_um = 0 - steepest_um
    # Each factor of 1000 is applied partly before its division and partly after, to fit 31 bits.
    return (off_urad - across_um * 125 // reach_mm * 8) * 100 // time_ms * 10


class Steering:
    def __init__(
        self, speeds: "Speeds", cursor: "Cursor", lag: "LagCompensator", estimate: "Estimate"
    ) -> None:
        config = speeds.config
        self.cursor = cursor
        self.lag = lag
        self.estimate = estimate
        self.turn_accel_urad_s2 = config.turn_accel_urad_s2
        self.top_urad_s = speeds.spin_urad_s
        self.preview_ms = speeds.preview_us // 1000
        # The preview lasts 45% of a ramp of the turn rate, which centres the ramp on its point.
        self.swing_per_ms = config.turn_accel_urad_s2 // 450
        # A robot whose turn rate changes slowly needs slow feedback, or it would weave. It must
        # also come back to the path at a shallow angle.
        time_ms = sqrt_product(muldiv(MICRO, MICRO, config.turn_accel_urad_s2), MICRO // 2) // 1000
        self.feedback_ms = clamp(time_ms, _QUICKEST_MS, _SLOWEST_MS)
        self.reach_mm = _REACH_TIMES_ACCEL // (config.turn_accel_urad_s2 // 1000)
        self.restart()

    def restart(self) -> None:
        """The robot sets off from rest, so put the model on the path at the cursor."""
        self.model_urad = self.cursor.path_urad
        self.model_across_um = self.model_off_urad = 0  # The model's errors from the path.
        self.model_urad_s = 0
        self.behind_urad_s = 0  # How far the model's turn rate is from the wanted one.
        self.expected_urad_s = 0  # The turn rate that should be measured now.

    def turn_rate(self, speed_um_s: int, dt_us: int, encoders_valid: bool) -> int:
        """`speed_um_s` was commanded for the `dt_us` that have just gone by."""
        w_urad_s = self._steer_model(speed_um_s, dt_us)
        if encoders_valid:
            most_urad_s = self.top_urad_s // 2
            w_urad_s += clamp(self._feedback(speed_um_s, dt_us), -most_urad_s, most_urad_s)
        return w_urad_s

    def closing_um_s(self, run_um: int) -> int:
        """The speed at which the feedback's reach is half of `run_um`, or as short as it gets."""
        reach_mm = max(run_um // 2000, self.reach_mm, _SHORTEST_REACH_MM)
        return reach_mm * 500 // self.feedback_ms * 1000

    def _steer_model(self, speed_um_s: int, dt_us: int) -> int:
        """Returns the wanted turn rate. The model's own follows it as slowly as the limiter's."""
        cursor = self.cursor
        w_urad_s = self.model_urad_s
        model_urad = self.model_urad = wrap_angle(self.model_urad + mul_micro(w_urad_s, dt_us))
        off_urad = wrap_angle(model_urad - cursor.path_urad)
        mean_urad = (off_urad + self.model_off_urad) // 2
        self.model_off_urad = off_urad
        across_um = self.model_across_um + mul_micro(mul_micro(speed_um_s, dt_us), mean_urad)
        across_um = self.model_across_um = clamp(across_um, -MICRO, MICRO)

        swing_urad_s = larger_size(w_urad_s, cursor.path.head.coming_urad_s - w_urad_s)
        preview_ms = clamp(swing_urad_s // self.swing_per_ms, self.preview_ms, _LONGEST_PREVIEW_MS)
        preview_um = mul_micro(speed_um_s, preview_ms * 1000)
        off_urad = wrap_angle(cursor.course_ahead_urad(preview_um) - model_urad)
        # A reach of 3.3 previews gives a damping ratio of 0.9.
        wanted_urad_s = _steer_urad_s(off_urad, across_um, preview_um // 300, preview_ms)
        self.behind_urad_s = abs(wanted_urad_s - w_urad_s)
        change = mul_micro(self.turn_accel_urad_s2, dt_us)
        w_urad_s = clamp(wanted_urad_s, w_urad_s - change, w_urad_s + change)
        self.model_urad_s = clamp(w_urad_s, -self.top_urad_s, self.top_urad_s)
        return wanted_urad_s

    def _feedback(self, speed_um_s: int, dt_us: int) -> int:
        cursor = self.cursor
        estimate = self.estimate
        # A reach of two time constants gives a damping ratio of 0.7. Noisy fixes lengthen it.
        reach_mm = max(speed_um_s // 1000 * self.feedback_ms // 500, self.reach_mm)
        reach_mm += estimate.jitter_um // 200
        off_urad = wrap_angle(self.model_urad - cursor.course_urad)
        across_um = cursor.across_um - self.model_across_um
        w_urad_s = _steer_urad_s(off_urad, across_um, reach_mm, self.feedback_ms)
        if estimate.gyro_in_use and self.lag.period_us <= _SLOWEST_DAMPED_US:
            # Feeding back the turn rate stiffens the drive. Only a gyro gives it cleanly enough.
            late_us = 1000 * estimate.turn_smoothing_ms + self.lag.lag_us
            gap_urad_s = self.model_urad_s + w_urad_s - self.expected_urad_s
            self.expected_urad_s += muldiv(gap_urad_s, min(dt_us, late_us), late_us)
            w_urad_s += (self.expected_urad_s - estimate.w_urad_s) * 7 // 8
        return w_urad_s
