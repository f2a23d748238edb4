"""A pose at a time, and what a lookup can say about one.

A time is a stamp, which wraps at 2^30 µs like `ticks_us`, and a lap, which counts those wraps.
A stamp alone names the time nearest to the newest sample, so it reaches nine minutes either way.

Range budget: positions lie in ±2^29 µm, so that a difference of two is a small int.
"""

from trundle.compat import const, micropython
from trundle.fixed import ONE_Q, cos_q, mul, sin_q, wrap_angle, wrap_diff

# The answers of a lookup. Only the first two come with a pose.
EXACT = const(0)
INTERPOLATED = const(1)
TOO_OLD = const(2)
TOO_NEW = const(3)
GAP = const(4)
EMPTY = const(5)
STATUS_NAMES = ("exact", "interpolated", "too_old", "too_new", "gap", "empty")

REACH_UM = const(500_000_000)  # of a track, either way from its origin

_LARGEST = const(0x3FFF_FFFF)
_HALF_WRAP = const(1 << 29)


@micropython.viper
def wrap_position(position_um: int) -> int:
    """The same place in an odometry frame, which wraps in ±2^29."""
    if position_um >= _HALF_WRAP:
        return position_um - _HALF_WRAP - _HALF_WRAP
    if position_um < 0 - _HALF_WRAP:
        return position_um + _HALF_WRAP + _HALF_WRAP
    return position_um


@micropython.viper
def elapsed_us(from_us: int, from_lap: int, to_us: int, to_lap: int) -> int:
    """The time from one moment to another. Saturates at a lap, either way."""
    step_us = to_us - from_us
    if to_lap == from_lap:
        return step_us
    if to_lap > from_lap:
        if to_lap == from_lap + 1 and step_us < 0:
            return step_us + _LARGEST + 1
        return _LARGEST
    if to_lap == from_lap - 1 and step_us > 0:
        return step_us - _LARGEST - 1
    return 0 - _LARGEST


@micropython.viper
def nearest_lap(stamp_us: int, near_us: int, near_lap: int) -> int:
    """The lap that puts a stamp nearest to another moment."""
    if stamp_us - near_us >= _HALF_WRAP:
        return near_lap - 1
    if stamp_us - near_us < 0 - _HALF_WRAP:
        return near_lap + 1
    return near_lap


class PlanarPose:
    """A time, and a pose on the floor."""

    def __init__(self) -> None:
        self.stamp_us = 0
        self.lap = 0
        self.x_um = 0
        self.y_um = 0
        self.heading_urad = 0

    def copy_planar(self, other: "PlanarPose") -> None:
        """Take the time, x, y and heading of another pose."""
        self.stamp_us = other.stamp_us
        self.lap = other.lap
        self.x_um = other.x_um
        self.y_um = other.y_um
        self.heading_urad = other.heading_urad


class Pose(PlanarPose):
    """Make one and hand it to every lookup, which fills it in and so allocates nothing.

    The orientation is there both as a heading and as a unit quaternion.
    """

    def __init__(self) -> None:
        super().__init__()
        self.z_um = 0
        self.qx_q = 0
        self.qy_q = 0
        self.qz_q = 0
        self.qw_q = ONE_Q

    def place(self, x_um: int, y_um: int, heading_urad: int) -> None:
        """Become a pose on the floor."""
        self.x_um = x_um
        self.y_um = y_um
        self.heading_urad = heading_urad
        self.z_um = self.qx_q = self.qy_q = 0
        self.qz_q = sin_q(heading_urad // 2)
        self.qw_q = cos_q(heading_urad // 2)

    def slide(self, x_um: int, y_um: int, heading_urad: int, fraction_q: int) -> None:
        """Move x, y and heading part of the way to others: on the floor, that is SLERP."""
        self.x_um = wrap_position(self.x_um + mul(wrap_diff(x_um, self.x_um), fraction_q))
        self.y_um = wrap_position(self.y_um + mul(wrap_diff(y_um, self.y_um), fraction_q))
        turn_urad = wrap_angle(heading_urad - self.heading_urad)
        self.heading_urad = wrap_angle(self.heading_urad + mul(turn_urad, fraction_q))
