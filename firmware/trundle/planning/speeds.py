"""How fast the limits let a curve be driven, entered and left.

The speed plan holds a speed as its stopping distance, v² / 2b. Braking along a path is then plain
addition, and v² (up to 9 × 10^12) is never formed. Settings keep that distance within 400 m.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, mul_micro, muldiv, sqrt_product

if TYPE_CHECKING:
    from trundle.config import Config

_RAMP_ERROR_UM = const(4400)  # how far easing into a curve may take the robot off it
_LAG_ERROR_UM = const(12_000)
_HEADROOM = const(64)  # plans leave one part in this of a limit to the feedback


def with_headroom(limit: int) -> int:
    return limit - limit // _HEADROOM


def curvature(radius_um: int) -> int:
    """In µrad per metre."""
    return muldiv(MICRO, MICRO, radius_um)


class Speeds:
    def __init__(self, config: "Config") -> None:
        self.config = config
        self.top_um_s = min(config.speed_um_s, config.wheel_speed_um_s)
        self.brake_um_s2 = with_headroom(config.brake_um_s2)
        self.spin_urad_s = min(
            config.turn_urad_s, muldiv(2 * config.wheel_speed_um_s, MICRO, config.track_um)
        )
        # Easing into a curve at the lateral limit a over a time T puts the robot a·T²/24 off it.
        ramp_us = sqrt_product(muldiv(24 * _RAMP_ERROR_UM, MICRO, config.lateral_um_s2), MICRO)
        self.step_urad_s = mul_micro(config.turn_accel_urad_s2, ramp_us)  # the largest step allowed
        # The shortest preview outlasts a few ticks, or the steering would ring.
        self.preview_us = max(ramp_us // 4, config.period_us * 5 // 2)
        # Wheels with a lag τ blur a curve, which puts the robot about a·τ²/2 off it.
        lag_ms = config.motor_lag_us // 1000
        self.lateral_um_s2 = min(
            config.lateral_um_s2, muldiv(2 * _LAG_ERROR_UM, MICRO, lag_ms * lag_ms)
        )
        # In a tighter curve than this, a change of speed outruns the turn acceleration.
        self.tight_um = muldiv(
            max(config.accel_um_s2, config.brake_um_s2), MICRO, config.turn_accel_urad_s2
        )

    def stopping_um(self, speed_um_s: int) -> int:
        return muldiv(speed_um_s, speed_um_s // 2, self.brake_um_s2)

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
        rate to swing across on it: v² = α·length / step. Both get seven tenths, for two ramps meet.
        """
        at_once_um_s = muldiv(self.step_urad_s, 350_000, step_urad_m)
        swing = muldiv(between_um, self.config.turn_accel_urad_s2, step_urad_m)
        return max(at_once_um_s, sqrt_product(swing, 350_000))
