"""How fast the limits let a curve be driven, entered and left.

The speed plan holds a speed as its stopping distance, v² / 2b. Braking along a path is then plain
addition, and v² (up to 9 × 10^12) is never formed. Settings keep that distance within 400 m.

Range budget: speeds are at most 3 m/s, radii 100 m, turns π, and times saturate at 1,073 s.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, mul_micro, muldiv, sqrt_product
from trundle.planning.jerk import Jerk

if TYPE_CHECKING:
    from trundle.config import Config

GENTLEST_UM_S2 = const(10_000)

_RAMP_ERROR_UM = const(4400)  # Easing into a curve may take the robot this far off it.
_LAG_ERROR_UM = const(12_000)
_KINK_ERROR_UM = const(12_000)  # This limits speed × turn × time. A third of it is path error.
_HEADROOM = const(64)  # Plans stay 1/64 below each limit, to leave room for the feedback.


def with_headroom(limit: int) -> int:
    return limit - limit // _HEADROOM


def gentlest_brake_um_s2(config: "Config") -> int:
    """The lowest deceleration that still stops the robot within 400 m."""
    return max(muldiv(config.speed_um_s, config.speed_um_s, 801_000_000), GENTLEST_UM_S2)


def curvature(radius_um: int) -> int:
    """The curvature of an arc, in µrad per metre."""
    return muldiv(MICRO, MICRO, radius_um)


class Speeds:
    def __init__(self, config: "Config") -> None:
        self.config = config
        self.top_um_s = min(config.speed_um_s, config.wheel_speed_um_s)
        self.jerk = Jerk(config)
        self.spin_urad_s = min(
            config.turn_urad_s, muldiv(2 * config.wheel_speed_um_s, MICRO, config.track_um)
        )
        # Easing into a curve at the lateral limit a over a time T puts the robot a·T²/24 off it.
        ramp_us = sqrt_product(muldiv(24 * _RAMP_ERROR_UM, MICRO, config.lateral_um_s2), MICRO)
        # That bounds the step that the turn rate may make at the start of an arc.
        self.step_urad_s = mul_micro(config.turn_accel_urad_s2, ramp_us)
        # The shortest preview outlasts a few ticks, or the steering would ring.
        self.preview_us = max(ramp_us // 4, config.period_us * 5 // 2)
        # Wheels with a lag τ blur a curve, which puts the robot about a·τ²/2 off it.
        lag_ms = config.motor_lag_us // 1000
        self.unblurred_um_s2 = muldiv(2 * _LAG_ERROR_UM, MICRO, lag_ms * lag_ms)
        # On a smaller radius, a change of speed would need more turn acceleration than the limit.
        self.tight_um = muldiv(
            max(config.accel_um_s2, config.brake_um_s2), MICRO, config.turn_accel_urad_s2
        )
        self.limit(config.accel_um_s2, config.brake_um_s2, config.lateral_um_s2)

    def limit(self, accel_um_s2: int, brake_um_s2: int, lateral_um_s2: int) -> None:
        """Set the limits that a load may lower."""
        jerk = self.jerk
        if jerk.most_change:
            # Under a jerk limit, no ramp can reach a higher acceleration than this.
            steepest_um_s2 = max(sqrt_product(jerk.planned_um_s3, self.top_um_s), GENTLEST_UM_S2)
            accel_um_s2 = min(accel_um_s2, steepest_um_s2 + steepest_um_s2 // 16)
            brake_um_s2 = min(brake_um_s2, steepest_um_s2 + steepest_um_s2 // 16)
        self.most_accel_um_s2 = accel_um_s2
        self.most_brake_um_s2 = brake_um_s2
        self.most_lateral_um_s2 = lateral_um_s2
        # Plans are made with these lower values.
        self.brake_um_s2 = with_headroom(brake_um_s2)
        self.lateral_um_s2 = min(lateral_um_s2, self.unblurred_um_s2)
        jerk.limit(accel_um_s2, brake_um_s2, self.brake_um_s2)

    def stopping_um(self, speed_um_s: int) -> int:
        """The stopping distance at constant deceleration, which is how the plan holds a speed."""
        return muldiv(speed_um_s, speed_um_s // 2, self.brake_um_s2)

    def braking_um(self, speed_um_s: int) -> int:
        """How far the robot needs to stop from its present speed."""
        jerk = self.jerk
        if jerk.most_change:
            return jerk.braking_um(speed_um_s, jerk.step, 0)
        return self.stopping_um(speed_um_s)

    def swing_us(self, turn_urad: int) -> int:
        """The time over which the steering spreads a kink, however small its arc is."""
        ramp_us = sqrt_product(muldiv(turn_urad, MICRO, self.config.turn_accel_urad_s2), MICRO)
        return max(ramp_us, self.preview_us)

    def through_kink(self, turn_urad: int, swing_us: int) -> int:
        """The top speed through a kink that is spread over this time."""
        return min(
            with_headroom(muldiv(swing_us, self.lateral_um_s2, turn_urad)),
            muldiv(_KINK_ERROR_UM, MICRO, mul_micro(turn_urad, swing_us)),
            self.top_um_s,
        )

    def spin_ms(self, turn_urad: int) -> int:
        """How long a turn on the spot takes."""
        accel_urad_s2 = self.config.turn_accel_urad_s2
        peak_urad_s = min(self.spin_urad_s, sqrt_product(accel_urad_s2, turn_urad))
        return muldiv(turn_urad, 1000, peak_urad_s) + muldiv(peak_urad_s, 1000, accel_urad_s2)

    def along_arc(self, radius_um: int, edge_um_s: int) -> int:
        """The top speed round an arc, on edges that allow `edge_um_s`."""
        config = self.config
        step_urad_s = self.step_urad_s if radius_um >= self.tight_um else self.step_urad_s // 2
        turn_urad_s = min(config.turn_urad_s, step_urad_s)
        speed_um_s = min(
            sqrt_product(self.lateral_um_s2, radius_um),
            muldiv(radius_um, turn_urad_s, MICRO),
            muldiv(radius_um, config.wheel_speed_um_s, radius_um + config.track_um // 2),
        )
        return min(with_headroom(speed_um_s), edge_um_s)

    def through_s_bend(self, step_urad_m: int, between_um: int) -> int:
        """The top speed from one arc into another that bends the other way.

        That is one step of twice `step_urad_m`, unless the line between is long enough for the turn
        rate to swing across on it: v² = α·length / step. The errors of the two ramps add up, so
        each case may use only seven tenths of its limit.
        """
        at_once_um_s = muldiv(self.step_urad_s, 350_000, step_urad_m)
        swing = muldiv(between_um, self.config.turn_accel_urad_s2, step_urad_m)
        return max(at_once_um_s, sqrt_product(swing, 350_000))
