"""How fast bare motors can turn the wheels, which may be slower than the limits allow."""

import math

from trundle.codes import MODE_PREVIEW, UNSET
from trundle.config import Config
from trundle.core import Core
from trundle_host.model.segments import Segment


def reachable_m_s(config: Config) -> float:
    """The wheel speed that the board allows, with the battery and the load of the tuning run.

    It is infinite for a motor controller, and for motors that have not been measured.
    """
    if not config.wheel_loop or config.kv_left_ppm == UNSET:
        return math.inf
    return Core(config, MODE_PREVIEW, 0, 0, 0, 0).pilot.limiter.reachable_um_s / 1e6


def top_rate(segment: Segment, wheel_m_s: float, config: Config) -> float:
    """The segment's speed at which its outer wheel goes this fast. For a spin it is in rad/s."""
    half_track_m = config.track_um / 2e6
    if segment.kind == "spin":
        return wheel_m_s / half_track_m
    return wheel_m_s / (1 + half_track_m / (segment.radius_m or math.inf))
