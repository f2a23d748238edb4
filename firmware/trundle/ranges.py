"""What the core's range budgets assume of its settings, checked on the board before it is built.

The host refuses the same values with better words. This is for every other client.
"""

from trundle.codes import FAULT_OVERRUN, MODE_PREVIEW, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.poses.correction import EDGE_UM

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config

_K = const(1000)
_M = const(1_000_000)
_TURN_URAD = const(6_283_186)

# The least and the most of each field, in the order of `config.FIELDS`.
# fmt: off
_BOUNDS = (
    30 * _K, 3 * _M,  5 * _M, 1000 * _M,  5 * _M, 1000 * _M,  _K, 1000 * _M,  0, LARGEST,  # wheels
    -1, 1,  -1, 1,  -1, 1,  -1, 1,  0, 1,  0, 1,  # signs and swaps
    0, 10 * _M,  0, 500 * _K,  # footprint, lag
    _K, 3 * _M,  10 * _K, 50 * _M,  10 * _K, 50 * _M,  10 * _K, 50 * _M,  10 * _K, 50 * _M,  # speed
    10 * _K, 20 * _M,  50 * _K, 100 * _M,  _K, 6 * _M,  # turns, wheel speed
    _K, 100 * _M,  _K, 100 * _M,  0, 10 * _M,  UNSET, 100 * _M,  0, 2,  # corners
    _K, 50 * _K,  4, 1024,  # loop
    2 * _K, 60 * _M,  2 * _K, 60 * _M,  2 * _K, 60 * _M,  2 * _K, 60 * _M,  # timeouts
    _K, 10 * _M,  10 * _K, 500 * _M,  # path error, blindness
    2, 100 * _K,  512, 1 << 20,  100, 150 * _K,  175, 122_173,  # history
    _K, 100 * _M,  1745, 3_141_593,  1, _K,  100, _M,  175, 3_141_593,  # fixes
)
# fmt: on


def fits(config: "Config") -> bool:
    """Needs the heap."""
    for index, value in enumerate(config.values()):
        if type(value) is not int or not _BOUNDS[2 * index] <= value <= _BOUNDS[2 * index + 1]:
            return False
    for diameter_nm in (config.diameter_left_nm, config.diameter_right_nm):
        count_nm = 3142 * diameter_nm // config.counts_per_1000_revs
        if not 999 <= count_nm <= 10_010 * _K:
            return False
    encoders = config.encoder_sign_left * config.encoder_sign_right
    return (
        encoders * config.motor_sign_left * config.motor_sign_right != 0
        and not 0 < config.counter_modulus < 16
        and not UNSET < config.clearance_um < 0
        and config.brake_um_s2 <= config.hard_brake_um_s2
        and config.speed_um_s**2 <= 801 * _M * config.brake_um_s2  # it stops within 400 m
    )


def may_begin(words: "Sequence[int]") -> bool:
    """The mode, pose and faults of a BEGIN."""
    return (
        0 <= words[1] <= MODE_PREVIEW
        and -EDGE_UM <= words[2] <= EDGE_UM
        and -EDGE_UM <= words[3] <= EDGE_UM
        and -_TURN_URAD <= words[4] <= _TURN_URAD
        and 0 <= words[5] < 2 * FAULT_OVERRUN
    )
