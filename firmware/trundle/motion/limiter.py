"""Limits the speed and the turn rate. Whatever is asked for, the result keeps every limit.

Range budget: speeds are at most 3 m/s and 30 rad/s, accelerations 1,000 of their unit, a tick 1 s.
"""

from trundle.compat import TYPE_CHECKING, micropython
from trundle.fixed import MICRO, clamp, larger_size, mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.planning.speeds import Speeds


@micropython.viper
def _ramp_speed(now: int, wanted: int, gain: int, loss: int) -> int:
    """A step towards `wanted`, up by at most `gain` or down by `loss`, and never through zero."""
    sense = 1
    if now < 0 or (now == 0 and wanted < 0):
        sense = -1
    now *= sense
    wanted *= sense
    if wanted > now + gain:
        wanted = now + gain
    if wanted < now - loss:
        wanted = now - loss
    return sense * wanted if wanted > 0 else 0


class Limiter:
    def __init__(self, config: "Config", speeds: "Speeds") -> None:
        self.config = config
        self.speeds = speeds
        self.jerk = speeds.jerk
        self.wheel_um_s = config.wheel_speed_um_s
        self.half_track_um = (config.track_um + 1) // 2
        self.spin_urad_s = speeds.spin_urad_s
        self.capped_spin_urad_s = speeds.spin_urad_s  # What a speed cap allows on the spot.
        self.v_um_s = self.w_urad_s = 0
        self.speed_um_s = 0  # The absolute value of v.
        self.rim_um_s = 0  # The turn adds this to the right wheel, and takes it from the left.
        self.reachable_um_s = 0  # The wheel speed that bare motors can hold now; 0 for others.
        self._hard = False
        self.take_limits()

    def brake_hard(self, hard: bool) -> None:
        if hard != self._hard:
            self._hard = hard
            self.take_limits()

    def cap_spin(self, cap_um_s: int, turning_um: int) -> None:
        """Keep a point that is `turning_um` from the axle's middle within this speed."""
        turning_um = max(turning_um, self.half_track_um)
        self.capped_spin_urad_s = min(muldiv(cap_um_s, MICRO, turning_um), self.spin_urad_s)

    def take_limits(self) -> None:
        """Read the present limits.

        In hard braking the turn rate may fall faster too, so that the robot keeps to its curve.
        """
        config = self.config
        speeds = self.speeds
        self.accel_um_s2 = speeds.most_accel_um_s2
        self.lateral_um_s2 = speeds.most_lateral_um_s2
        self.brake_um_s2 = config.hard_brake_um_s2 if self._hard else speeds.most_brake_um_s2
        self.turn_accel_urad_s2 = config.turn_accel_urad_s2
        if self._hard:
            harder = muldiv(config.turn_accel_urad_s2, self.brake_um_s2, config.brake_um_s2)
            self.turn_accel_urad_s2 = min(harder, 1000 * MICRO)
        self.jerk_limited = self.jerk.most_change != 0 and not self._hard

    def cut(self) -> None:
        """Command zero at once, for an emergency stop."""
        self.v_um_s = self.w_urad_s = self.speed_um_s = self.rim_um_s = self.jerk.step = 0

    def step(self, v_um_s: int, w_urad_s: int, dt_us: int) -> None:
        """Move towards a speed that is itself within the limit, and a turn rate.

        If the two together exceed a limit, the speed is reduced first, so that the robot stays on
        its path.
        """
        top_urad_s = self.spin_urad_s
        if self.reachable_um_s:
            reachable_um_s = self.reachable_um_s
            top_urad_s = min(top_urad_s, muldiv(reachable_um_s, MICRO, self.half_track_um))
            rim_um_s = mul_micro(min(abs(w_urad_s), top_urad_s), self.half_track_um)
            room_um_s = max(reachable_um_s - rim_um_s, reachable_um_s // 8)
            v_um_s = clamp(v_um_s, -room_um_s, room_um_s)
        if not -top_urad_s <= w_urad_s <= top_urad_s:
            w_urad_s = clamp(w_urad_s, -top_urad_s, top_urad_s)
            v_um_s = 0
        wanted_urad_s = w_urad_s
        change = mul_micro(self.turn_accel_urad_s2, dt_us)
        w_urad_s = clamp(w_urad_s, self.w_urad_s - change, self.w_urad_s + change)
        if self.jerk_limited:
            self._step_with_jerk_limit(v_um_s, w_urad_s, wanted_urad_s, dt_us)
            return
        if v_um_s != self.v_um_s:
            gain_um_s = mul_micro(self.accel_um_s2, dt_us)
            v_um_s = _ramp_speed(self.v_um_s, v_um_s, gain_um_s, mul_micro(self.brake_um_s2, dt_us))
        speed_um_s = v_um_s if v_um_s > 0 else -v_um_s
        spin_urad_s = larger_size(wanted_urad_s, w_urad_s)
        if (
            mul_micro(speed_um_s, spin_urad_s) >= self.lateral_um_s2
            or speed_um_s + mul_micro(spin_urad_s, self.half_track_um) >= self.wheel_um_s
        ):
            slowest_um_s = max(self.speed_um_s - mul_micro(self.brake_um_s2, dt_us), 0)
            speed_um_s = clamp(self._fastest_um_s(spin_urad_s), slowest_um_s, speed_um_s)
            v_um_s = speed_um_s if v_um_s > 0 else -speed_um_s
            if speed_um_s == slowest_um_s:
                # Full braking is not enough, so the turn rate is reduced too. The last turn rate is
                # always allowed, because it was within the limits at a higher speed.
                top_urad_s = max(self._sharpest_urad_s(speed_um_s), abs(self.w_urad_s))
                w_urad_s = clamp(w_urad_s, -top_urad_s, top_urad_s)
        self._command(v_um_s, w_urad_s)
        if self._hard:
            self.jerk.brake_from(speed_um_s)

    def step_together(self, v_um_s: int, w_urad_s: int, dt_us: int) -> None:
        """Ramp the speed and the turn rate so that both reach their targets at the same time.

        That keeps the curvature. But braking is never slowed down to wait for the turn rate.
        """
        now_um_s = self.v_um_s
        gaining = not now_um_s or (v_um_s > now_um_s) == (now_um_s > 0)
        rate_um_s2 = self.accel_um_s2 if gaining else self.brake_um_s2
        if self.jerk_limited:
            jerk = self.jerk
            rate_um_s2 = min(
                rate_um_s2, muldiv(abs(jerk.step) + jerk.most_change, MICRO, jerk.period_us)
            )
        speed_us = muldiv(abs(v_um_s - now_um_s), MICRO, rate_um_s2)
        turn_us = muldiv(abs(w_urad_s - self.w_urad_s), MICRO, self.turn_accel_urad_s2)
        if speed_us > max(turn_us, dt_us):
            w_urad_s = self.w_urad_s + muldiv(w_urad_s - self.w_urad_s, dt_us, speed_us)
        elif gaining and turn_us > dt_us:
            v_um_s = now_um_s + muldiv(v_um_s - now_um_s, dt_us, turn_us)
        self.step(v_um_s, w_urad_s, dt_us)

    def _step_with_jerk_limit(
        self, v_um_s: int, w_urad_s: int, wanted_urad_s: int, dt_us: int
    ) -> None:
        """A step under a jerk limit.

        The speed cannot fall at once, so the turn rate must suit the peak that it will still reach.
        """
        jerk = self.jerk
        sense = -1 if self.v_um_s < 0 or (v_um_s < 0 and not self.v_um_s) else 1
        fastest_um_s = self._fastest_um_s(larger_size(wanted_urad_s, w_urad_s))
        wanted_um_s = max(min(sense * v_um_s, fastest_um_s), 0)
        speed_um_s = jerk.ramp(self.speed_um_s, wanted_um_s, dt_us)
        peak_um_s = jerk.peak_um_s(speed_um_s)
        if peak_um_s > max(fastest_um_s, 0):
            top_urad_s = max(self._sharpest_urad_s(peak_um_s), abs(self.w_urad_s))
            w_urad_s = clamp(w_urad_s, -top_urad_s, top_urad_s)
        self._command(sense * speed_um_s, w_urad_s)

    def _command(self, v_um_s: int, w_urad_s: int) -> None:
        self.v_um_s = v_um_s
        self.w_urad_s = w_urad_s
        self.speed_um_s = v_um_s if v_um_s > 0 else -v_um_s
        self.rim_um_s = mul_micro(w_urad_s, self.half_track_um)

    def _fastest_um_s(self, spin_urad_s: int) -> int:
        rim_um_s = mul_micro(spin_urad_s, self.half_track_um) + (1 if spin_urad_s else 0)
        return min(muldiv(self.lateral_um_s2, MICRO, spin_urad_s), self.wheel_um_s - rim_um_s)

    def _sharpest_urad_s(self, speed_um_s: int) -> int:
        return min(
            muldiv(self.lateral_um_s2, MICRO, speed_um_s),
            muldiv(self.wheel_um_s - speed_um_s, MICRO, self.half_track_um),
        )
