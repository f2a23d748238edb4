"""The map-from-odometry transform, kept as one pose that is known in both frames.

That pose is the anchor, and it stays near the robot. Rotating about a far origin would multiply the
rounding error of a sine by the distance to that origin.

Range budget: the anchor follows the robot to within 2^23 µm, so the odometry frame may wrap. It
saturates at ±10^9 µm, and the corrected position at ±2^29 µm.
"""

from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.fixed import ONE_Q, clamp, cos_q, dot, sin_q, wrap_angle, wrap_diff

if TYPE_CHECKING:
    from typing import Protocol

    class Planar(Protocol):
        x_um: int
        y_um: int
        heading_urad: int


EDGE_UM = const((1 << 29) - 1)  # where the corrected position saturates
_FURTHEST_UM = const(1_000_000_000)
_REACH_UM = const(1 << 23)
_INNER_UM = const(EDGE_UM - 2 * _REACH_UM)


@micropython.viper
def within(x_um: int, y_um: int, radius_um: int) -> bool:
    """Whether (x, y) is in a circle, to 1 part in 5,000 of its radius."""
    if x_um > radius_um or y_um > radius_um or x_um < 0 - radius_um or y_um < 0 - radius_um:
        return False
    while radius_um >> 14:
        x_um >>= 1
        y_um >>= 1
        radius_um >>= 1
    return x_um * x_um + y_um * y_um <= radius_um * radius_um


class Correction:
    def __init__(self) -> None:
        self._turn_urad = 0
        self._cos_q = ONE_Q
        self._sin_q = 0
        self._settle(0, 0, 0, 0)

    def anchor(self, odom_x_um: int, odom_y_um: int, x_um: int, y_um: int, turn_urad: int) -> None:
        """Tie a place in the odometry frame to one on the map. `turn_urad` is added to headings."""
        self._turn_urad = turn_urad = wrap_angle(turn_urad)
        self._cos_q = cos_q(turn_urad)
        self._sin_q = sin_q(turn_urad)
        self._settle(odom_x_um, odom_y_um, x_um, y_um)

    def apply(self, odom_x_um: int, odom_y_um: int, odom_heading_urad: int, pose: "Planar") -> None:
        """Set `pose` to where this pose of the odometry frame is on the map."""
        x_um = odom_x_um - self._odom_x_um
        y_um = odom_y_um - self._odom_y_um
        reach_um = self._reach_um
        turn_urad = self._turn_urad
        if not (-reach_um < x_um < reach_um and -reach_um < y_um < reach_um):
            self._follow(odom_x_um, odom_y_um)
            pose.x_um = clamp(self._map_x_um, -EDGE_UM, EDGE_UM)
            pose.y_um = clamp(self._map_y_um, -EDGE_UM, EDGE_UM)
        elif turn_urad:
            cosine_q = self._cos_q
            sine_q = self._sin_q
            pose.x_um = self._map_x_um + dot(x_um, y_um, cosine_q, -sine_q)
            pose.y_um = self._map_y_um + dot(x_um, y_um, sine_q, cosine_q)
        else:
            pose.x_um = self._map_x_um + x_um
            pose.y_um = self._map_y_um + y_um
        pose.heading_urad = wrap_angle(odom_heading_urad + turn_urad)

    def _follow(self, odom_x_um: int, odom_y_um: int) -> None:
        x_um = wrap_diff(odom_x_um, self._odom_x_um)
        y_um = wrap_diff(odom_y_um, self._odom_y_um)
        map_x_um = _moved(self._map_x_um, dot(x_um, y_um, self._cos_q, -self._sin_q))
        map_y_um = _moved(self._map_y_um, dot(x_um, y_um, self._sin_q, self._cos_q))
        self._settle(odom_x_um, odom_y_um, map_x_um, map_y_um)

    def _settle(self, odom_x_um: int, odom_y_um: int, x_um: int, y_um: int) -> None:
        self._odom_x_um = odom_x_um
        self._odom_y_um = odom_y_um
        self._map_x_um = x_um
        self._map_y_um = y_um
        # Near the map's edge the reach is 0, so that every pose goes through `_follow` and a clamp.
        self._reach_um = (
            _REACH_UM if -_INNER_UM < x_um < _INNER_UM and -_INNER_UM < y_um < _INNER_UM else 0
        )


def _moved(position_um: int, step_um: int) -> int:
    if step_um > 0:
        return min(position_um, _FURTHEST_UM - step_um) + step_um
    return max(position_um, -_FURTHEST_UM - step_um) + step_um
