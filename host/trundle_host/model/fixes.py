"""The conventions of fixes and of the pose's σ that several parts of the host share."""

import math

import numpy as np
from numpy.typing import ArrayLike

from trundle.codes import COARSE_SIGMA_STEP, FINE_SIGMAS
from trundle.config import Config
from trundle_host.model.reckoning import Floats, Poses, compose, inverse

# A heading with this σ says nothing. Localisers state a huge variance for one that they lack.
NO_HEADING_SIGMA_RAD = math.pi

_OLD_LIMIT = 0xFFFF  # The σ in the logs of earlier cores stopped here.


def axle_poses(fixes: Poses, config: Config) -> Poses:
    """Convert poses of the localiser's sensor into poses of the middle of the axle."""
    mount = np.array([config.mount_x_um, config.mount_y_um, config.mount_urad]) / 1e6
    return compose(fixes, inverse(mount)) if mount.any() else fixes


def sigma_m_of(sigma_100um: int) -> float:
    """Decode the position's σ from a tick. Large values are stored in coarser steps."""
    if FINE_SIGMAS < sigma_100um < _OLD_LIMIT:
        sigma_100um = FINE_SIGMAS + (sigma_100um - FINE_SIGMAS) * COARSE_SIGMA_STEP
    return sigma_100um / 1e4


def sigmas_m_of(sigma_100um: ArrayLike) -> Floats:
    """As `sigma_m_of`, for a whole column of ticks."""
    words = np.asarray(sigma_100um)
    sigmas_m: Floats = words / 1e4
    coarse = words > FINE_SIGMAS
    sigmas_m[coarse] = [sigma_m_of(word) for word in words[coarse].tolist()]
    return sigmas_m
