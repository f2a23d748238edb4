"""A named object that moves in six degrees of freedom: a tag camera, a lift, a docking target.

Range budget: positions lie in ±500 m. A quaternion's parts are fractions, `_q`; a sum of their
products never passes its length, 1, by more than rounding.
"""

from array import array

from trundle.compat import const
from trundle.fixed import ONE_Q, atan2, clamp, cos_q, dot, hypot, mul, muldiv, sin_q
from trundle.poses.pose import REACH_UM, Pose
from trundle.poses.ring import LAP, PoseRing

_X = const(2)
_Y = const(3)
_Z = const(4)
_QX = const(5)
_QY = const(6)
_QZ = const(7)
_QW = const(8)
_WIDTH = const(9)


class Track(PoseRing):
    """The last `capacity` poses, 36 bytes each. Neither a push nor a lookup allocates."""

    def __init__(self, name: str, capacity: int = 64, gap_us: int = 1_000_000) -> None:
        super().__init__(capacity, _WIDTH, gap_us)
        self.name = name
        self.relative = False  # Its parent moves, so a host must not add the map's origin.
        self.found = Pose()  # It holds the answer to a host's query, which must not allocate.
        self._staged = array("i", range(_WIDTH))

    def push(
        self,
        stamp_us: int,
        x_um: int,
        y_um: int,
        z_um: int,
        qx: int,
        qy: int,
        qz: int,
        qw: int,
        lap: "int | None" = None,
    ) -> bool:
        """Add a pose, with a quaternion of any length.

        An equal stamp replaces its sample. An older one, a zero quaternion and a position out of
        reach are refused. A push that raises, as it does for a float, has changed nothing.
        """
        largest = max(abs(qx), abs(qy), abs(qz), abs(qw))
        if not largest or max(abs(x_um), abs(y_um), abs(z_um)) > REACH_UM:
            return self.refuse()
        staged = self._staged
        staged[0] = stamp_us
        staged[LAP] = self.lap_of(stamp_us) if lap is None else lap
        staged[_X] = x_um
        staged[_Y] = y_um
        staged[_Z] = z_um
        # Scale the quaternion to a length that `hypot` measures well, and then to 1.
        qx = muldiv(qx, ONE_Q // 2, largest)
        qy = muldiv(qy, ONE_Q // 2, largest)
        qz = muldiv(qz, ONE_Q // 2, largest)
        qw = muldiv(qw, ONE_Q // 2, largest)
        length = _length(qx, qy, qz, qw)
        staged[_QX] = _unit(muldiv(qx, ONE_Q, length))
        staged[_QY] = _unit(muldiv(qy, ONE_Q, length))
        staged[_QZ] = _unit(muldiv(qz, ONE_Q, length))
        staged[_QW] = _unit(muldiv(qw, ONE_Q, length))
        slot = self.claim(stamp_us, staged[LAP])
        if slot < 0:
            return False
        for word in range(_X, _WIDTH):
            self.words[slot + word] = staged[word]
        return True

    def _read(self, slot: int, pose: Pose) -> None:
        words = self.words
        pose.x_um = words[slot + _X]
        pose.y_um = words[slot + _Y]
        pose.z_um = words[slot + _Z]
        _orient(pose, words[slot + _QX], words[slot + _QY], words[slot + _QZ], words[slot + _QW])

    def _blend(self, slot: int, later: int, fraction_q: int, pose: Pose) -> None:
        words = self.words
        pose.x_um = words[slot + _X] + mul(words[later + _X] - words[slot + _X], fraction_q)
        pose.y_um = words[slot + _Y] + mul(words[later + _Y] - words[slot + _Y], fraction_q)
        pose.z_um = words[slot + _Z] + mul(words[later + _Z] - words[slot + _Z], fraction_q)

        # SLERP: a·cos(fθ) + n·sin(fθ), where n is the unit part of b that is square to a.
        ax = words[slot + _QX]
        ay = words[slot + _QY]
        az = words[slot + _QZ]
        aw = words[slot + _QW]
        along_q = _unit(
            dot(words[later + _QX], words[later + _QY], ax, ay)
            + dot(words[later + _QZ], words[later + _QW], az, aw)
        )
        nx = words[later + _QX] - mul(ax, along_q)
        ny = words[later + _QY] - mul(ay, along_q)
        nz = words[later + _QZ] - mul(az, along_q)
        nw = words[later + _QW] - mul(aw, along_q)
        across_q = _length(nx, ny, nz, nw)
        angle_urad = mul(atan2(across_q, abs(along_q)), fraction_q)
        a_q = cos_q(angle_urad)
        n_q = _unit(muldiv(sin_q(angle_urad), ONE_Q, max(across_q, 1)))
        if along_q < 0:  # -b is the same orientation, and the short way round
            n_q = -n_q
        _orient(
            pose,
            dot(ax, nx, a_q, n_q),
            dot(ay, ny, a_q, n_q),
            dot(az, nz, a_q, n_q),
            dot(aw, nw, a_q, n_q),
        )

    def _relate(self, origin: Pose, pose: Pose) -> bool:
        x = origin.qx_q
        y = origin.qy_q
        z = origin.qz_q
        w = origin.qw_q
        dx_um = pose.x_um - origin.x_um
        dy_um = pose.y_um - origin.y_um
        dz_um = pose.z_um - origin.z_um
        if max(abs(dx_um), abs(dy_um), abs(dz_um)) > REACH_UM:
            return False
        # The parts of the step along the origin's three axes: its rotation matrix, by columns.
        pose.x_um = _along(
            dx_um, dy_um, dz_um, _diagonal(y, z), _twice(x, y, w, z), _twice(x, z, -w, y)
        )
        pose.y_um = _along(
            dx_um, dy_um, dz_um, _twice(x, y, -w, z), _diagonal(x, z), _twice(y, z, w, x)
        )
        pose.z_um = _along(
            dx_um, dy_um, dz_um, _twice(x, z, w, y), _twice(y, z, -w, x), _diagonal(x, y)
        )
        # The origin's conjugate times the pose.
        qx = pose.qx_q
        qy = pose.qy_q
        qz = pose.qz_q
        qw = pose.qw_q
        _orient(
            pose,
            dot(qx, qw, w, -x) + dot(qy, qz, z, -y),
            dot(qy, qw, w, -y) + dot(qz, qx, x, -z),
            dot(qz, qw, w, -z) + dot(qx, qy, y, -x),
            dot(qw, qx, w, x) + dot(qy, qz, y, z),
        )
        return True


def _unit(value_q: int) -> int:
    return clamp(value_q, -ONE_Q, ONE_Q)


def _length(x: int, y: int, z: int, w: int) -> int:
    return hypot(hypot(x, y), hypot(z, w))


def _twice(a_q: int, b_q: int, c_q: int, d_q: int) -> int:
    """2(ab + cd): an entry of a rotation matrix, off its diagonal."""
    return _unit(2 * dot(a_q, c_q, b_q, d_q))


def _diagonal(a_q: int, b_q: int) -> int:
    """1 - 2(a² + b²)"""
    return _unit(2 * (ONE_Q // 2 - dot(a_q, b_q, a_q, b_q)))


def _along(x_um: int, y_um: int, z_um: int, x_q: int, y_q: int, z_q: int) -> int:
    return dot(x_um, y_um, x_q, y_q) + mul(z_um, z_q)


def _orient(pose: Pose, x: int, y: int, z: int, w: int) -> None:
    pose.qx_q = x = _unit(x)
    pose.qy_q = y = _unit(y)
    pose.qz_q = z = _unit(z)
    pose.qw_q = w = _unit(w)
    pose.heading_urad = atan2(_twice(x, y, w, z), _diagonal(y, z))
