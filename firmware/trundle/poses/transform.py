"""Rigid transforms: x, y, z in metres and then a unit quaternion x, y, z, w, as seven floats.

They are stored as seven integers, in µm and `_q`, which every runtime reads alike.
"""

import math

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO, ONE_Q
from trundle.poses import si

if TYPE_CHECKING:
    from collections.abc import Sequence

    Transform = Sequence[float]

IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_FURTHEST_M = 1e9
NEARLY_PARALLEL = 0.9999  # nearer than 1.6°, a chord is within 1e-7 rad of the arc


def checked(
    position_m: "Sequence[float]",
    quaternion_xyzw: "Sequence[float] | None",
    euler_rad: "Sequence[float] | None" = None,
    matrix: "Sequence[Sequence[float]] | None" = None,
    heading_rad: "float | None" = None,
) -> "list[int]":
    """A pose as it is stored. Raises ValueError for what is not one."""
    is_unturned = quaternion_xyzw is None and euler_rad is None and matrix is None
    if heading_rad is not None:
        if not is_unturned:
            raise ValueError("give one of a heading, a quaternion, Euler angles and a matrix")
        euler_rad = 0, 0, si.finite((heading_rad,), 1, "heading_rad")[0]
    elif is_unturned:
        quaternion_xyzw = IDENTITY[3:]
    x, y, z = point(position_m)
    if max(abs(x), abs(y), abs(z)) > _FURTHEST_M:
        raise ValueError("a position must be within a million kilometres")
    qx, qy, qz, qw = si.orientation(quaternion_xyzw, euler_rad, matrix)
    return to_words(_normalised(x, y, z, qx, qy, qz, qw))


def point(position_m: "Sequence[float]") -> "list[float]":
    """Three coordinates, from two or three. Raises ValueError for anything else."""
    try:
        parts = list(position_m)
        return si.finite(parts + [0] * (len(parts) == 2), 3, "a position")
    except (TypeError, ValueError):
        raise ValueError("a position must be 2 or 3 finite numbers")  # noqa: B904


def to_words(transform: "Transform") -> "list[int]":
    return [round(transform[part] * (MICRO if part < 3 else ONE_Q)) for part in range(7)]


def from_words(words: "Sequence[int]") -> "Transform":
    x, y, z, qx, qy, qz, qw = words
    return _normalised(
        x / MICRO, y / MICRO, z / MICRO, qx / ONE_Q, qy / ONE_Q, qz / ONE_Q, qw / ONE_Q
    )


def on_floor(x_m: float, y_m: float, heading_rad: float) -> "Transform":
    return x_m, y_m, 0.0, 0.0, 0.0, math.sin(heading_rad / 2), math.cos(heading_rad / 2)


def apply(transform: "Transform", x: float, y: float, z: float) -> "tuple[float, float, float]":
    """Where a point of the inner frame lies in the outer one: t + v + 2w(u × v) + 2u × (u × v)."""
    tx, ty, tz, qx, qy, qz, qw = transform
    cx = 2 * (qy * z - qz * y)
    cy = 2 * (qz * x - qx * z)
    cz = 2 * (qx * y - qy * x)
    return (
        tx + (x + qw * cx + qy * cz - qz * cy),
        ty + (y + qw * cy + qz * cx - qx * cz),
        tz + (z + qw * cz + qx * cy - qy * cx),
    )


def compose(outer: "Transform", inner: "Transform") -> "Transform":
    """From b in a, and c in b: c in a."""
    _, _, _, ax, ay, az, aw = outer
    x, y, z, bx, by, bz, bw = inner
    x, y, z = apply(outer, x, y, z)
    return (
        x,
        y,
        z,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by + ay * bw + az * bx - ax * bz,
        aw * bz + az * bw + ax * by - ay * bx,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def seen_from(origin: "Transform", other: "Transform") -> "Transform":
    """From b in a, and c in a: c in b. Positions are subtracted first, which keeps their digits."""
    ox, oy, oz, ax, ay, az, aw = origin
    x, y, z, bx, by, bz, bw = other
    return compose((0.0, 0.0, 0.0, -ax, -ay, -az, aw), (x - ox, y - oy, z - oz, bx, by, bz, bw))


def blend(start: "Transform", end: "Transform", share: float) -> "Transform":
    """Linear in position, and SLERP in orientation, the short way round."""
    x0, y0, z0, ax, ay, az, aw = start
    x1, y1, z1, bx, by, bz, bw = end
    cosine = ax * bx + ay * by + az * bz + aw * bw
    a, b = 1 - share, share
    if abs(cosine) < NEARLY_PARALLEL:
        angle = math.acos(abs(cosine))
        a, b = math.sin(a * angle), math.sin(b * angle)
    if cosine < 0:
        b = -b
    return _normalised(
        x0 + share * (x1 - x0),
        y0 + share * (y1 - y0),
        z0 + share * (z1 - z0),
        a * ax + b * bx,
        a * ay + b * by,
        a * az + b * bz,
        a * aw + b * bw,
    )


def mix(start: "Sequence[int]", end: "Sequence[int]", share: float) -> "Transform":
    """Between the words of two key frames, where the error is bounded along a straight line."""
    x, y, z, qx, qy, qz, qw = (a + share * (end[part] - a) for part, a in enumerate(start))
    return _normalised(x / MICRO, y / MICRO, z / MICRO, qx, qy, qz, qw)


def rates(start: "Transform", end: "Transform", span_s: float) -> "list[float]":
    """The linear and then the angular velocity from one pose to another, along the outer axes."""
    undone = 0.0, 0.0, 0.0, -start[3], -start[4], -start[5], start[6]
    _, _, _, x, y, z, w = compose(end, undone)
    sine = math.sqrt(x * x + y * y + z * z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    steps = [end[axis] - start[axis] for axis in range(3)] + [x * scale, y * scale, z * scale]
    return [step / span_s for step in steps]


def advanced(start: "Transform", velocity: "Sequence[float]", span_s: float) -> "Transform":
    """Where a pose is after `span_s`, at the constant velocities that `rates` gives."""
    dx, dy, dz, x, y, z = (rate * span_s for rate in velocity)
    angle = math.sqrt(x * x + y * y + z * z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    turn = 0.0, 0.0, 0.0, x * scale, y * scale, z * scale, math.cos(angle / 2)
    _, _, _, qx, qy, qz, qw = compose(turn, start)
    return start[0] + dx, start[1] + dy, start[2] + dz, qx, qy, qz, qw


def _normalised(
    x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float
) -> "Transform":
    length = math.sqrt(qx * qx + qy * qy + qz * qz + qw * qw)
    return x, y, z, qx / length, qy / length, qz / length, qw / length
