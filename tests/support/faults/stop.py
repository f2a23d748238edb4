"""One stop, from the tick that noticed its cause until the wheels are at rest."""

import math

from trundle import codes
from trundle.motion.guard import ENCODER_FAULTS

_REST_M_S = 0.001
_SLOW_M_S = 0.05
# With these faults, bare motors get no feedback.
_OPEN_LOOP = ENCODER_FAULTS | codes.FAULT_UNCOMMANDED_MOTION | codes.FAULT_EMERGENCY_STOP
_FRICTION_SPREAD = 4  # Their frictions differ this many times more than their strengths.


class Stop:
    """It may take the braking distance, and speed × (motor lag + one tick).

    The tick is the longest of the stop. While the motor link is harmed, it is the longest that the
    controller went without a speed. Bare motors without feedback lag by their own time constant.
    """

    def __init__(self, world, v_m_s, brake_m_s2, jerk_m_s3):
        self.world = world
        robot, settings = world.robot, world.settings
        rims_m_s = sum(_rim_m_s(wheel) for wheel in (robot.left, robot.right))
        told_m_s = sum(w.target_counts_s * w.metres_per_count for w in (robot.left, robot.right))
        self.speed_m_s = max(v_m_s, abs(rims_m_s) / 2, abs(told_m_s) / 2)
        # Under a jerk limit it may first have to end an acceleration, and then eases in and out.
        accel_m_s2 = settings.limits.accel_m_s2
        easing_s = (accel_m_s2 + settings.limits.brake_m_s2 / 2) / jerk_m_s3
        self.speed_m_s += accel_m_s2**2 / (2 * jerk_m_s3)
        self.braking_m = self.speed_m_s**2 / (2 * brake_m_s2) + self.speed_m_s * easing_s
        self.is_bare = settings.motor.driver == "pwm"
        self.lag_s = self._lag_s()
        # Under a jerk limit, a tick brakes for four periods at most, however late it is.
        self.longest_braking_s = 4 / settings.loop.rate_hz if jerk_m_s3 < math.inf else math.inf
        # Braking, then the last of the turn, and the wheels' lag dying away to 1 mm/s.
        turning_s = settings.limits.turn_rad_s / settings.limits.turn_accel_rad_s2
        self.left_s = self.speed_m_s / brake_m_s2 + 2 * easing_s + turning_s + 8 * self.lag_s
        self.place = robot.x_m, robot.y_m
        self.travel_m = self.tick_s = self.unheard_s = self.share = 0.0
        # Each wheel's speed is rounded to a count a second, or by a hub-motor drive to an rpm.
        self.rounding_m = robot.left.metres_per_count
        if self.is_bare:
            # The motors drive the body and then hold it back, so it crosses the gears' play.
            self.rounding_m += (
                math.radians(settings.sim.backlash_deg) * settings.robot.diameter_left_m / 2
            )
        # A slow wheel moves in pulses, which grow to 80 mm/s where it seems to stall.
        stalls = settings.sim.dead_band_m_s or "frozen" in world.referee.troubles
        self.pulse_m_s = 0.08 if stalls else 0.0
        in_rpm = settings.motor.driver in ("zlac8015d", "hoverboard")
        self.step_m_s = in_rpm * math.pi * settings.robot.diameter_left_m / 60
        self.frames = world.controller.speed_frames
        self.sound = True
        self.over = self._pushed() or self._misled()

    def ends(self, dt_s):
        """True once, when a robot that was at speed has come to rest."""
        robot, controller = self.world.robot, self.world.controller
        self.over |= self._pushed() or self._misled()
        if self.over:
            return False
        unbraked_s = max(dt_s - self.longest_braking_s, 0)
        self.braking_m += self.speed_m_s * unbraked_s
        self.left_s += unbraked_s
        self.unheard_s += dt_s
        self.tick_s = max(self.tick_s, self.unheard_s)
        if controller.speed_frames == self.frames:
            self.sound = False
            self.unheard_s += dt_s * (self.unheard_s == dt_s)  # and the tick of the last it heard
        else:
            self.unheard_s = 0.0
        self.frames = controller.speed_frames
        place, self.place = self.place, (robot.x_m, robot.y_m)
        # Unequal grip turns a spin into travel, which no brake could prevent.
        if robot.left.grip == robot.right.grip:
            self.travel_m += math.dist(place, self.place)
        if self.is_bare:  # So do unequal motors, by as much as they differ.
            spin_m = abs(_rim_m_s(robot.right) - _rim_m_s(robot.left)) / 2 * dt_s
            self.rounding_m += _FRICTION_SPREAD * self.world.settings.sim.motor_mismatch * spin_m
            self.lag_s = max(self.lag_s, self._lag_s())
        allowed_m = self.braking_m + self.speed_m_s * (self.lag_s + self.tick_s)
        allowed_m += self.pulse_m_s * self.tick_s
        self.rounding_m += self.step_m_s * dt_s
        assert self.travel_m <= allowed_m + self.rounding_m, (
            f"from {self.speed_m_s:.3f} m/s it has gone {self.travel_m:.4f} of {allowed_m:.4f} m"
        )
        self.left_s -= dt_s
        core = self.world.loop.core
        wheels_m_s = max(abs(_rim_m_s(robot.left)), abs(_rim_m_s(robot.right)))
        self.over = wheels_m_s < _REST_M_S and not (core.v_um_s or core.w_urad_s)
        assert self.over or self.left_s + 2 * self.tick_s > 0, "it has not come to rest"
        if self.over and self.speed_m_s > _SLOW_M_S:
            self.share = self.travel_m / allowed_m
            return True
        return False

    def _lag_s(self):
        settings, pwm = self.world.settings, self.world.settings.pwm
        if self.is_bare and self.world.loop.core.faults & _OPEN_LOOP:
            return max(settings.robot.motor_lag_s, (pwm.ka_left + pwm.kx) / pwm.kv_left)
        return settings.robot.motor_lag_s

    def _misled(self):
        """The wheel loop follows an encoder that shows false motion, until that is noticed."""
        if not self.is_bare or self.world.loop.core.faults & _OPEN_LOOP:
            return False
        return bool({"reversed", "jump"} & self.world.referee.excuses("encoder_jump"))

    def _pushed(self):
        robot = self.world.robot
        return robot.left.forced_m_s is not None or robot.right.forced_m_s is not None


def _rim_m_s(wheel):
    return wheel.speed_counts_s * wheel.metres_per_count
