"""One bare motor: a feed-forward from its model, and a PID on the error of its position.

The model is  duty = kS × sign + kV × speed + kA × acceleration + kX × the other wheel's.
The gains follow from it, so nobody sets them. Duties are in millionths.

Range budget: kV is at most 50 and a speed 6 m/s; kA and kX are at most 10 and an acceleration
10 m/s²; D is at most 330 and a speed error 1 m/s. So the terms add up to less than 900 duties.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, ONE_Q, clamp, mul, mul_micro, muldiv, sqrt_product

if TYPE_CHECKING:
    from trundle.motion.lag import LagCompensator

CRUISING_PPM = const(850_000)  # The rest of the duty is kept for steering and for the feedback.

_BANDWIDTH_RAD_S = const(25)
_RATE_FILTER_US = const(12_000)
_STANDING_UM_S = const(300)  # The lagged speed never reaches zero by itself.
_STEEPEST_UM_S2 = const(10_000_000)
_LONGEST_STEP_UM = const(300_000)
_SETTLE_US = const(100_000)
_LATE_PERIODS = const(3)
# At rest, a smaller error is ignored, or static friction would make the wheel oscillate.
_SLACK_UM = const(2000)


class Servo:
    def __init__(
        self,
        ks_ppm: int,
        kv_ppm: int,
        ka_ppm: int,
        kx_ppm: int,
        lag: "LagCompensator",
        count_um: int,
    ) -> None:
        self._ks_ppm = ks_ppm
        self._kv_ppm = kv_ppm
        self._ka_ppm = ka_ppm
        self._kx_ppm = kx_ppm
        self._lag = lag
        self._slack_um = max(_SLACK_UM, 3 * count_um // 2)
        # Driving ahead and turning have different inertias. The gains are set for the smaller one,
        # because it would oscillate first.
        inertia_ppm = max(ka_ppm - abs(kx_ppm), ka_ppm // 4)
        bandwidth_rad_s = min(_BANDWIDTH_RAD_S, 400_000 // lag.period_us)
        stiffness_ppm = max(kv_ppm, inertia_ppm * bandwidth_rad_s * 2 // 3)
        self._p_ppm_mm = max(muldiv(stiffness_ppm, bandwidth_rad_s, 1000), 1)
        damping_ppm = sqrt_product(10 * self._p_ppm_mm, 100 * inertia_ppm)
        self._d_ppm = max(damping_ppm + damping_ppm * 3 // 5 - kv_ppm, 0)
        self._integral_us = 6 * MICRO // bandwidth_rad_s
        self._most_error_um = self._slack_um + 1000 * MICRO // self._p_ppm_mm
        self.cut()

    def cut(self) -> None:
        """The wheel is to stand from now on, wherever it is."""
        self.speed_um_s = 0  # The mean of the reference's speed over the coming tick.
        self.accel_um_s2 = 0
        self._end_um_s = 0  # The reference's speed at the end of that tick.
        self.duty_ppm = 0  # It may be beyond full duty.
        self.forget_error()

    def forget_error(self) -> None:
        self._error_um = self._rate_um_s = self._integral_ppm = self._assumed_um = 0
        self._rest_us = 0

    def only_brake(self, moved_um: int) -> None:
        """Let the feedback hold the wheel back, but neither push it on nor turn it back."""
        sense = clamp(self.speed_um_s, -1, 1)
        if sense * moved_um < 0:
            self.forget_error()
        if sense * self._error_um > 0:
            self._error_um = 0
        if sense * self._rate_um_s > 0:
            self._rate_um_s = 0
        if sense * self._integral_ppm > 0:  # A frozen encoder may have wound it up.
            self._integral_ppm = 0

    def measure(self, moved_um: int, counted: bool, dt_us: int) -> None:
        """Take in the tick that has gone by. Without counts, the wheel is taken to have kept up."""
        due_um = clamp(
            self._assumed_um + mul_micro(self.speed_um_s, dt_us), -10 * MICRO, 10 * MICRO
        )
        self._assumed_um = 0 if counted else due_um
        if not counted:
            return
        behind_um = clamp(due_um - moved_um, -_LONGEST_STEP_UM, _LONGEST_STEP_UM)
        if dt_us > _LATE_PERIODS * self._lag.period_us:
            behind_um = 0  # After so late a tick, correcting the error might drive backwards.
        most_um = self._most_error_um
        self._error_um = clamp(self._error_um + behind_um, -most_um, most_um)
        span_us = dt_us + _RATE_FILTER_US
        kept_um_s = muldiv(self._rate_um_s, _RATE_FILTER_US, span_us)
        self._rate_um_s = clamp(kept_um_s + muldiv(behind_um, MICRO, span_us), -MICRO, MICRO)

    def aim(self, command_um_s: int) -> None:
        """The reference lags the command just as the follower expects of any drive."""
        start_um_s = self._end_um_s
        end_um_s = start_um_s + mul(command_um_s - start_um_s, ONE_Q - self._lag.keep_q)
        if not command_um_s and abs(end_um_s) < _STANDING_UM_S:
            end_um_s = 0
        self._end_um_s = end_um_s
        self.speed_um_s = (start_um_s + end_um_s) // 2
        accel_um_s2 = muldiv(end_um_s - start_um_s, MICRO, self._lag.period_us)
        self.accel_um_s2 = clamp(accel_um_s2, -_STEEPEST_UM_S2, _STEEPEST_UM_S2)

    def push(self, other_um_s2: int, dt_us: int) -> None:
        """Set the duty for a robot that moves, or has only just stopped."""
        speed_um_s = self.speed_um_s
        proportional_ppm = muldiv(self._error_um, self._p_ppm_mm, 1000)
        proportional_ppm = clamp(proportional_ppm, -MICRO, MICRO)
        duty_ppm = (
            mul_micro(self._kv_ppm, speed_um_s)
            + mul_micro(self._ka_ppm, self.accel_um_s2)
            + mul_micro(self._kx_ppm, other_um_s2)
            + proportional_ppm
            + mul_micro(self._d_ppm, self._rate_um_s)
            + self._integral_ppm
        )
        if speed_um_s:
            duty_ppm += self._ks_ppm if speed_um_s > 0 else -self._ks_ppm
        if abs(duty_ppm) < MICRO or (duty_ppm > 0) != (proportional_ppm > 0):
            gained_ppm = muldiv(proportional_ppm, min(dt_us, _SETTLE_US), self._integral_us)
            self._integral_ppm = clamp(self._integral_ppm + gained_ppm, -MICRO, MICRO)
        self.duty_ppm = clamp(duty_ppm, -2 * MICRO, 2 * MICRO)
        self._rest_us = 0

    def hold(self, dt_us: int) -> None:
        """Set the duty for a robot at rest. It is zero unless something moves the wheel away."""
        rest_us = self._rest_us
        if rest_us < _SETTLE_US:
            self.push(0, dt_us)
            if rest_us + dt_us >= _SETTLE_US:
                self.forget_error()  # The follower's next move starts from the measured pose.
            self._rest_us = rest_us + dt_us
            return
        excess_um = self._error_um - clamp(self._error_um, -self._slack_um, self._slack_um)
        self.duty_ppm = 0
        if excess_um:
            spring_ppm = muldiv(excess_um, self._p_ppm_mm, 1000)
            damper_ppm = mul_micro(self._d_ppm, self._rate_um_s)
            self.duty_ppm = clamp(spring_ppm + damper_ppm, -MICRO, MICRO)

    def reachable_um_s(self) -> int:
        """The speed at which the duty would be the cruising one, under the present load."""
        used_ppm = self._ks_ppm
        if self.speed_um_s:
            used_ppm = self.duty_ppm if self.speed_um_s > 0 else -self.duty_ppm
        return abs(self.speed_um_s) + muldiv(CRUISING_PPM - used_ppm, MICRO, self._kv_ppm)
