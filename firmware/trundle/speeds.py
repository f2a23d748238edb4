"""How fast the limits let a curve be driven, entered and left.

The speed plan holds a speed as its stopping distance, v² / 2b. Braking along a path is then plain
addition, and v² (up to 9 × 10^12) is never formed. Settings keep that distance within 400 m.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, micro, muldiv, sqrt_product

if TYPE_CHECKING:
    from trundle.config import Config

_RAMP_ERROR_UM = const(4000)  # how far easing into a curve may take the robot off it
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
        # The follower steers for the heading this far ahead, which cuts a curve by ½·a·T². It must
        # also outlast the wheels' lag and a few ticks, or the steering would ring.
        self.preview_us = max(
            sqrt_product(muldiv(2 * _RAMP_ERROR_UM, MICRO, config.lateral_um_s2), MICRO),
            config.motor_lag_us * 3 // 2,
            config.period_us * 5 // 2,
        )
        # A ramp that starts one preview before a tangent point and ends one after it makes a step
        # of 2·α·T in the turn rate. A fifth more is made up for within the same error.
        self.step_urad_s = micro(config.turn_accel_urad_s2, self.preview_us * 12 // 5)
        # In a tighter curve than this, a change of speed outruns the turn acceleration.
        self.tight_um = muldiv(
            max(config.accel_um_s2, config.brake_um_s2), MICRO, config.turn_accel_urad_s2
        )

    def stopping_um(self, speed_um_s: int) -> int:
        return muldiv(speed_um_s, speed_um_s >> 1, self.brake_um_s2)

    def along_arc(self, radius_um: int, edge_um_s: int) -> int:
        """The top speed round an arc, on edges that allow `edge_um_s`."""
        config = self.config
        turn_urad_s = config.turn_urad_s
        if radius_um < self.tight_um:
            turn_urad_s = min(turn_urad_s, self.step_urad_s)
        speed_um_s = min(
            sqrt_product(config.lateral_um_s2, radius_um),
            muldiv(radius_um, turn_urad_s, MICRO),
            muldiv(radius_um, config.wheel_speed_um_s, radius_um + (config.track_um >> 1)),
        )
        return min(with_headroom(speed_um_s), edge_um_s)

    def across_step(self, step_urad_m: int) -> int:
        """The top speed through a point where the curvature steps by this much."""
        return muldiv(self.step_urad_s, MICRO, step_urad_m)

    def into_arc(self, radius_um: int, edge_um_s: int) -> int:
        """The top speed at which an arc can be entered from a line."""
        return min(self.along_arc(radius_um, edge_um_s), muldiv(radius_um, self.step_urad_s, MICRO))
