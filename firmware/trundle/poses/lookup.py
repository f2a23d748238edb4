"""The answers to "where was it?" and "how fast did it move?"."""

import math

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO
from trundle.poses import transform

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.poses.transform import Transform

    Vector = tuple[float, float, float]

_GIMBAL_LOCK = 1e-4  # the cosine of the pitch, below which roll and yaw are one angle


class Lookup:
    """It is true if it has a pose, which is so for `exact`, `interpolated` and `extrapolated`.

    status           `exact`, `interpolated`, `extrapolated`, `too_old`, `too_new`, `gap`, `empty`,
                     `unknown_frame` or `not_connected`
    position_m       x, y, z; or None
    quaternion_xyzw  of unit length; or None
    frame            without a pose: the frame that lacks something
    why              without a pose: what it lacks, as a sentence
    """

    def __init__(
        self,
        status: str,
        time_us: "int | None",
        pose: "Transform | None" = None,
        frame: str = "",
        why: str = "",
    ) -> None:
        self.status = status
        self.time_us = time_us
        self.pose = pose
        self.frame = frame
        self.why = why
        self.position_m = None if pose is None else (pose[0], pose[1], pose[2])
        self.quaternion_xyzw = None if pose is None else (pose[3], pose[4], pose[5], pose[6])

    def __bool__(self) -> bool:
        return self.pose is not None

    def __repr__(self) -> str:
        detail = self.why or f"{self.position_m}, {self.quaternion_xyzw}"
        return f"Lookup({self.status}: {detail})"

    @property
    def t_s(self) -> "float | None":
        """The time in seconds. None if none was asked for, and every frame on the way is fixed."""
        return None if self.time_us is None else self.time_us / MICRO

    @property
    def stamp(self) -> "tuple[int, int] | None":
        """The same as seconds and nanoseconds, which is exact on a board too."""
        time_us = self.time_us
        return None if time_us is None else (time_us // MICRO, time_us % MICRO * 1000)

    @property
    def matrix(self) -> "tuple[Vector, Vector, Vector]":
        """The rotation, as three rows. Like all below, it raises LookupError without a pose."""
        _, _, _, x, y, z, w = self._found()
        return (
            (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
            (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
            (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
        )

    @property
    def euler_rad(self) -> "Vector":
        """Roll, pitch and yaw about the fixed x, y and z axes, as in ROS."""
        (xx, xy, _), (yx, yy, _), (zx, zy, zz) = self.matrix
        level = math.sqrt(xx * xx + yx * yx)
        pitch = math.atan2(-zx, level)
        if level < _GIMBAL_LOCK:
            return 0.0, pitch, math.atan2(-xy, yy)
        return math.atan2(zy, zz), pitch, math.atan2(yx, xx)

    @property
    def heading_rad(self) -> float:
        """The yaw: the turn about z, counter-clockwise from x."""
        return self.euler_rad[2]

    def apply(self, point_m: "Sequence[float]") -> "Vector":
        """Where `point_m`, given in the frame that was looked up, lies in the other frame."""
        x, y, z = transform.point(point_m)
        return transform.apply(self._found(), x, y, z)

    def _found(self) -> "Transform":
        if self.pose is None:
            raise LookupError(self.why)
        return self.pose


class Velocity:
    """It is true if it has a velocity. Both vectors are along the axes that the poses are in.

    status         `interpolated`, or why there is none, as for a `Lookup`
    linear_m_s     along x, y and z; or None
    angular_rad_s  about x, y and z, so the last is the turn rate on a floor; or None
    why            without a velocity: what is missing, as a sentence
    """

    def __init__(self, status: str, rates: "Sequence[float] | None", why: str = "") -> None:
        self.status = status
        self.why = why
        self.linear_m_s = None if rates is None else (rates[0], rates[1], rates[2])
        self.angular_rad_s = None if rates is None else (rates[3], rates[4], rates[5])

    def __bool__(self) -> bool:
        return self.linear_m_s is not None

    def __repr__(self) -> str:
        detail = self.why or f"{self.linear_m_s}, {self.angular_rad_s}"
        return f"Velocity({self.status}: {detail})"
