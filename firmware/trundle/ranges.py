"""What the core's range budgets assume of its settings, checked on the board before it is built.

Trundle's host refuses the same values with clearer messages. This check is for other clients.
"""

from trundle.codes import MODE_PREVIEW, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import EDGE_UM
from trundle.generated.settings import LEAST, MOST, OPTIONAL
from trundle.long_ints import count_parts, gains_speed_in_a_tick, stops_within_400_m

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config

_K = const(1000)
_TURN_URAD = const(6_283_186)


def fits(config: "Config") -> bool:
    """Needs the heap."""
    for index, value in enumerate(config.words):
        if not (LEAST[index] <= value <= MOST[index] or (value == UNSET and index in OPTIONAL)):
            return False
    for diameter_nm in (config.diameter_left_nm, config.diameter_right_nm):
        if not 99 <= count_parts(diameter_nm, config.counts_per_1000_revs, 100) <= 1_001 * _K:
            return False
    encoders = config.encoder_sign_left * config.encoder_sign_right
    return (
        encoders * config.motor_sign_left * config.motor_sign_right * config.gyro_sign != 0
        and not 0 < config.counter_modulus < 16
        and (config.front_um == UNSET) == (config.back_um == UNSET) == (config.width_um == UNSET)
        and (
            config.jerk_um_s3 == UNSET or gains_speed_in_a_tick(config.jerk_um_s3, config.period_us)
        )
        and (config.kv_left_ppm == UNSET) == (config.kv_right_ppm == UNSET)
        and config.brake_um_s2 <= config.hard_brake_um_s2
        and stops_within_400_m(config.speed_um_s, config.brake_um_s2)
    )


def may_begin(words: "Sequence[int]") -> bool:
    """The mode, pose and latches of a BEGIN."""
    return (
        0 <= words[1] <= MODE_PREVIEW
        and -EDGE_UM <= words[2] <= EDGE_UM
        and -EDGE_UM <= words[3] <= EDGE_UM
        and -_TURN_URAD <= words[4] <= _TURN_URAD
        and words[5] >= 0
    )
