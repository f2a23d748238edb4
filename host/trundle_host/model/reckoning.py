"""The firmware's odometry over arrays of counts, and the planar pose algebra that goes with it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trundle.config import Config
from trundle.estimate.odometry import Odometry
from trundle.fixed import LARGEST

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Places = NDArray[np.complex128]  # Each is x + iy.
Poses = Floats  # x_m, y_m and heading_rad along the last axis

IMPOSSIBLE_M_S = 12  # twice the fastest wheel that can be configured


def changed(config: Config, **fields: int) -> Config:
    """A copy of the settings with these fields changed."""
    copy = Config(config.values())
    vars(copy).update(fields)
    return copy


def reckon(config: Config, left: Counts, right: Counts) -> Poses:
    """Dead reckoning from (0, 0, 0).

    It gives the pose at each pair of counts. The counts must be unwrapped, and the poses do not
    wrap either.
    """
    odometry = Odometry(changed(config, counter_modulus=0))
    poses = []
    for counts in zip((left & LARGEST).tolist(), (right & LARGEST).tolist(), strict=True):
        odometry.update(counts[0], counts[1], odometry.longest_um)
        poses.append((odometry.x_um, odometry.y_um, odometry.heading_urad))
    x_um, y_um, heading_urad = np.array(poses, float).T
    x_um, y_um = np.unwrap([x_um, y_um], period=LARGEST + 1)
    return np.column_stack((x_um / 1e6, y_um / 1e6, np.unwrap(heading_urad / 1e6)))


def metres_per_count(config: Config) -> Floats:
    """The travel of one count on the left wheel and on the right, with the encoders' signs."""
    diameters_nm = np.array([config.diameter_left_nm, config.diameter_right_nm], float)
    signs = [config.encoder_sign_left, config.encoder_sign_right]
    return np.asarray(diameters_nm * signs * np.pi / config.counts_per_1000_revs / 1e6, float)


def wrapped(angle_rad: Floats) -> Floats:
    return (angle_rad + np.pi) % (2 * np.pi) - np.pi


def heading_of(quaternion_xyzw: ArrayLike) -> Floats:
    """The rotation about z of a unit quaternion, or of each row of quaternions."""
    x, y, z, w = np.transpose(quaternion_xyzw)
    return np.asarray(np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z)))


def compose(origin: Poses, step: Poses) -> Poses:
    """Where a step, given in the frame of `origin`, leads."""
    cos, sin = np.cos(origin[..., 2]), np.sin(origin[..., 2])
    x_m = origin[..., 0] + cos * step[..., 0] - sin * step[..., 1]
    y_m = origin[..., 1] + sin * step[..., 0] + cos * step[..., 1]
    return np.stack((x_m, y_m, origin[..., 2] + step[..., 2]), axis=-1)


def inverse(pose: Poses) -> Poses:
    return compose(pose * [0, 0, -1], pose * [-1, -1, 0])


def spans_of(flags: NDArray[np.bool_]) -> list[slice]:
    """Each run of consecutive flags that are set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
