"""Turns the limiter's speeds into the duties of two bare motors. Only such robots load it.

Range budget: the reachable speed is kept within 6 m/s, and the timers stop within five seconds.
"""

from trundle import codes
from trundle.codes import FULL_DUTY, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, clamp, larger_size, muldiv
from trundle.motion.guard import ENCODER_FAULTS, LEFT, RIGHT
from trundle.motion.servo import Servo
from trundle.motion.strain_watch import StrainWatch

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.motion.guard import Guard
    from trundle.motion.pilot import Pilot

_PPM_PER_DUTY = const(100)  # A million divided by FULL_DUTY.
_WHEEL_FAULTS = ENCODER_FAULTS | codes.FAULT_UNCOMMANDED_MOTION
_UNTUNED_KS_PPM = const(300_000)  # Until friction is measured, it is taken to be high.
_SLOWEST_UM_S = const(20_000)
_FASTEST_UM_S = const(6_000_000)
_REACH_FILTER_US = const(100_000)
_STILL_US = const(200_000)
_LONGEST_COAST_US = const(3_000_000)


class WheelLoop:
    def __init__(self, config: "Config", pilot: "Pilot", guard: "Guard") -> None:
        self.left_duty = self.right_duty = 0  # Positive rolls that wheel forwards.
        self._pilot = pilot
        self._guard = guard
        self._tuned = config.kv_left_ppm != UNSET
        # An untuned robot never runs its servos, so any model within the ranges serves.
        kv_left_ppm, kv_right_ppm = max(config.kv_left_ppm, 1000), max(config.kv_right_ppm, 1000)
        lag, count_um, kx_ppm = pilot.lag, pilot.estimate.count_um, config.kx_ppm
        self._left = Servo(
            config.ks_left_ppm, kv_left_ppm, config.ka_left_ppm, kx_ppm, lag, count_um
        )
        self._right = Servo(
            config.ks_right_ppm, kv_right_ppm, config.ka_right_ppm, kx_ppm, lag, count_um
        )
        ks_ppm = max(config.ks_left_ppm, config.ks_right_ppm) if self._tuned else _UNTUNED_KS_PPM
        self._left_strain = StrainWatch(ks_ppm, count_um)
        self._right_strain = StrainWatch(ks_ppm, count_um)
        # The duty depends on the acceleration that this limit causes. So the limit must change
        # more slowly than the robot can follow, or the two would oscillate.
        motor_us = min(muldiv(config.ka_left_ppm, MICRO, kv_left_ppm), 2 * MICRO)
        self._filter_us = _REACH_FILTER_US + motor_us // 2
        self._coasted_us = self._still_us = self._crept_um = 0
        pilot.limiter.reachable_um_s = self._reachable_um_s()

    def watch(self, counted: bool, dt_us: int) -> None:
        """Judge the tick that has gone by. Call it before the pilot drives."""
        pilot = self._pilot
        estimate = pilot.estimate
        guard = self._guard
        pilot.lag_meter.abandon()  # The lag of these wheels is known, as the servos make it.
        self._left.measure(estimate.left_um, counted, dt_us)
        self._right.measure(estimate.right_um, counted, dt_us)
        if not counted:
            return
        left_ppm, right_ppm = self.left_duty * _PPM_PER_DUTY, self.right_duty * _PPM_PER_DUTY
        left_intent = left_ppm if guard.open_loop else self._left.speed_um_s
        right_intent = right_ppm if guard.open_loop else self._right.speed_um_s
        guard.trip(self._left_strain.judge(left_ppm, left_intent, estimate.left_um, dt_us), LEFT)
        fault = self._right_strain.judge(right_ppm, right_intent, estimate.right_um, dt_us)
        guard.trip(fault, RIGHT)

    def turn(self, must_stop: bool, dt_us: int) -> None:
        """Set the duties for the coming tick. `must_stop` in a fault or a protective stop."""
        pilot = self._pilot
        guard = self._guard
        limiter = pilot.limiter
        jogger = pilot.jogger
        self.left_duty = self.right_duty = 0
        if pilot.activity == codes.STATE_JOGGING and (jogger.left_duty or jogger.right_duty):
            self.left_duty, self.right_duty = jogger.left_duty, jogger.right_duty
            guard.open_loop = True
            self._coasted_us = self._still_us = self._crept_um = 0
        elif guard.open_loop:
            guard.open_loop = not (limiter.v_um_s or limiter.w_urad_s) and self._coasts(dt_us)
        if guard.open_loop or guard.faults & codes.FAULT_EMERGENCY_STOP or not self._tuned:
            self._left.cut()
            self._right.cut()
        else:
            self._follow(must_stop, dt_us)

    def _follow(self, must_stop: bool, dt_us: int) -> None:
        limiter = self._pilot.limiter
        left = self._left
        right = self._right
        if self._guard.faults & _WHEEL_FAULTS:
            # The counts cannot be trusted, so the robot brakes by the feed-forward alone.
            left.forget_error()
            right.forget_error()
        elif must_stop:
            # A wheel that seems to fall behind in a stop may have lost its encoder.
            left.only_brake(self._pilot.estimate.left_um)
            right.only_brake(self._pilot.estimate.right_um)
        left.aim(limiter.v_um_s - limiter.rim_um_s)
        right.aim(limiter.v_um_s + limiter.rim_um_s)
        if left.speed_um_s or right.speed_um_s:
            left.push(right.accel_um_s2, dt_us)
            right.push(left.accel_um_s2, dt_us)
        else:
            left.hold(dt_us)
            right.hold(dt_us)
        self.left_duty = clamp(muldiv(left.duty_ppm, 1, _PPM_PER_DUTY), -FULL_DUTY, FULL_DUTY)
        self.right_duty = clamp(muldiv(right.duty_ppm, 1, _PPM_PER_DUTY), -FULL_DUTY, FULL_DUTY)
        gap_um_s = self._reachable_um_s() - limiter.reachable_um_s
        limiter.reachable_um_s += muldiv(gap_um_s, dt_us, dt_us + self._filter_us)

    def _reachable_um_s(self) -> int:
        weaker_um_s = min(self._left.reachable_um_s(), self._right.reachable_um_s())
        return clamp(weaker_um_s, _SLOWEST_UM_S, _FASTEST_UM_S)

    def _coasts(self, dt_us: int) -> bool:
        """Whether the wheels are still running down from duties that were given directly."""
        estimate = self._pilot.estimate
        self._coasted_us += dt_us
        self._still_us += dt_us
        self._crept_um += larger_size(estimate.left_um, estimate.right_um)
        if self._crept_um > 2 * estimate.count_um:
            self._still_us = self._crept_um = 0
        return self._still_us < _STILL_US and self._coasted_us < _LONGEST_COAST_US
