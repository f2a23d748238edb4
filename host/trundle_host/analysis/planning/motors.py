"""How fast bare motors can turn the wheels, which may be slower than the limits allow."""

import math

from trundle.codes import UNSET
from trundle.config import Config
from trundle.motion.servo import CRUISING_PPM
from trundle_host.model.segments import Segment


def cruising_m_s(ks: float, kv: float) -> float:
    """The speed of a motor at the most duty that the board spends on cruising."""
    return max(CRUISING_PPM / 1e6 - ks, 1e-3) / max(kv, 1e-3)


def reachable_m_s(config: Config) -> float:
    """What the weaker motor can hold, with the battery and the load of the tuning run.

    It is infinite for a motor controller, and for motors that have not been measured.
    """
    if not config.wheel_loop or config.kv_left_ppm == UNSET:
        return math.inf
    return min(
        cruising_m_s(config.ks_left_ppm / 1e6, config.kv_left_ppm / 1e6),
        cruising_m_s(config.ks_right_ppm / 1e6, config.kv_right_ppm / 1e6),
    )


def top_rate(segment: Segment, wheel_m_s: float, config: Config) -> float:
    """The segment's speed at which its outer wheel goes this fast. For a spin it is in rad/s."""
    half_track_m = max(config.track_um, 1) / 2e6
    if segment.kind == "spin":
        return wheel_m_s / half_track_m
    return wheel_m_s / (1 + half_track_m / (segment.radius_m or math.inf))
