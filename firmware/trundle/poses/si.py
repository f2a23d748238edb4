"""Converts the poses of a history or a track to and from SI floats. It is not for a tick."""

import math

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO, ONE_Q
from trundle.poses.pose import REACH_UM

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.poses.pose import Pose

_SKEW = 0.01  # how far from orthonormal a rotation matrix may be


def pose_words(
    position_m: "Sequence[float]",
    quaternion_xyzw: "Sequence[float] | None" = None,
    euler_rad: "Sequence[float] | None" = None,
    matrix: "Sequence[Sequence[float]] | None" = None,
) -> "list[int]":
    """What `Track.push` takes after the stamp. Raises ValueError for what is not a pose.

    Give the orientation in one form. Euler angles are roll, pitch and yaw about the fixed x, y and
    z axes, as in ROS. A matrix is three rows.
    """
    parts = orientation(quaternion_xyzw, euler_rad, matrix)
    position_m = finite(position_m, 3, "a position")
    if max(abs(part) for part in position_m) > REACH_UM / MICRO:
        raise ValueError("a position must be within 500 m of the origin")
    return [round(part * MICRO) for part in position_m] + [round(part * ONE_Q) for part in parts]


def orientation(
    quaternion_xyzw: "Sequence[float] | None",
    euler_rad: "Sequence[float] | None",
    matrix: "Sequence[Sequence[float]] | None",
) -> "list[float]":
    """The one form that is given, as a quaternion whose largest part is ±1."""
    if (quaternion_xyzw is None) + (euler_rad is None) + (matrix is None) != 2:
        raise ValueError("give one of a quaternion, Euler angles and a matrix")
    if euler_rad is not None:
        parts = _from_euler(finite(euler_rad, 3, "a set of Euler angles"))
    elif matrix is not None:
        parts = _from_matrix(matrix)
    else:
        assert quaternion_xyzw is not None
        parts = finite(quaternion_xyzw, 4, "a quaternion")
    largest = max(abs(part) for part in parts)
    if largest < 1e-6:
        raise ValueError("a quaternion must not be zero")
    return [part / largest for part in parts]


def position_m(pose: "Pose") -> "tuple[float, float, float]":
    return pose.x_um / MICRO, pose.y_um / MICRO, pose.z_um / MICRO


def quaternion_xyzw(pose: "Pose") -> "tuple[float, float, float, float]":
    x, y, z, w = float(pose.qx_q), float(pose.qy_q), float(pose.qz_q), float(pose.qw_q)
    length = math.sqrt(x * x + y * y + z * z + w * w)
    return x / length, y / length, z / length, w / length


def finite(values: "Sequence[float]", count: int, what: str) -> "list[float]":
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) != count or not all(math.isfinite(number) for number in numbers):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise ValueError(f"{what} must be {wanted}")
    return numbers


def _from_euler(angles_rad: "list[float]") -> "list[float]":
    cos_roll, cos_pitch, cos_yaw = (math.cos(angle / 2) for angle in angles_rad)
    sin_roll, sin_pitch, sin_yaw = (math.sin(angle / 2) for angle in angles_rad)
    return [
        sin_roll * cos_pitch * cos_yaw - cos_roll * sin_pitch * sin_yaw,
        cos_roll * sin_pitch * cos_yaw + sin_roll * cos_pitch * sin_yaw,
        cos_roll * cos_pitch * sin_yaw - sin_roll * sin_pitch * cos_yaw,
        cos_roll * cos_pitch * cos_yaw + sin_roll * sin_pitch * sin_yaw,
    ]


def _from_matrix(matrix: "Sequence[Sequence[float]]") -> "list[float]":
    rows = [finite(row, 3, "a row of a matrix") for row in matrix]
    if len(rows) != 3:
        raise ValueError("a matrix must have 3 rows")
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows
    # The first two rows are square to each other and of unit length; the third is their product.
    errors = (
        xx * xx + xy * xy + xz * xz - 1,
        yx * yx + yy * yy + yz * yz - 1,
        xx * yx + xy * yy + xz * yz,
        xy * yz - xz * yy - zx,
        xz * yx - xx * yz - zy,
        xx * yy - xy * yx - zz,
    )
    if not all(abs(error) < _SKEW for error in errors):
        raise ValueError("the matrix is not a rotation")
    # Each of these is the quaternion times one of its parts. The largest is the most precise.
    multiples = (
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    )
    return multiples[max(range(4), key=lambda part: multiples[part][part])]
