"""Which limit decides how long a route takes."""

import math
from collections import defaultdict
from collections.abc import Sequence

from trundle.codes import UNSET
from trundle.config import Config
from trundle_host.analysis.planning.motors import reachable_m_s, top_rate
from trundle_host.analysis.planning.segments import SpeedProfile
from trundle_host.model.route import Node
from trundle_host.model.segments import Segment

_NEAR = 0.97  # A plan leaves a little of each limit for the feedback to use.


def binding_limit(
    segments: Sequence[Segment],
    profiles: Sequence[SpeedProfile],
    config: Config,
    nodes: Sequence[Node],
) -> str:
    """The name of the setting that holds the robot back for longest."""
    edge_speeds_m_s = {node.edge.speed_m_s for node in nodes if node.edge.speed_m_s}
    wheel_m_s = reachable_m_s(config)
    held_s: dict[str, float] = defaultdict(float)
    for segment, profile in zip(segments, profiles, strict=True):
        if segment.kind == "spin":
            held_s["limits.turn_accel_rad_s2"] += profile.up_s + profile.down_s
        else:
            held_s[_ramp("accel", config.accel_um_s2, profile.peak, config)] += profile.up_s
            held_s[_ramp("brake", config.brake_um_s2, profile.peak, config)] += profile.down_s
        if math.isclose(profile.peak, top_rate(segment, wheel_m_s, config)):
            held_s["the motors' top speed"] += profile.level_s
        else:
            held_s[_level(segment, profile.peak, config, edge_speeds_m_s)] += profile.level_s
    return max(held_s, key=held_s.__getitem__, default="")


def _ramp(name: str, limit_um_s2: int, peak_m_s: float, config: Config) -> str:
    never_reached = (
        config.jerk_um_s3 != UNSET and limit_um_s2**2 > config.jerk_um_s3 * peak_m_s * 1e6
    )
    return "limits.jerk_m_s3" if never_reached else f"limits.{name}_m_s2"


def _level(segment: Segment, rate: float, config: Config, edge_speeds_m_s: set[float]) -> str:
    v_m_s, w_rad_s = (
        (0, rate) if segment.kind == "spin" else (rate, rate / (segment.radius_m or math.inf))
    )
    shares = {
        "limits.speed_m_s": v_m_s / config.speed_um_s,
        "limits.wheel_speed_m_s": (v_m_s + w_rad_s * config.track_um / 2e6)
        / config.wheel_speed_um_s,
        "limits.lateral_m_s2": math.sqrt(v_m_s * w_rad_s / config.lateral_um_s2 / 1e6),
        "limits.turn_rad_s": w_rad_s / config.turn_urad_s,
    }
    name = max(shares, key=lambda key: round(shares[key] * 1e6, 6))
    if shares[name] * 1e6 >= _NEAR:
        return name
    if segment.kind != "spin" and rate < _NEAR * segment.speed_m_s:
        return "loop.queue_nodes"
    is_stated = any(math.isclose(rate, speed, rel_tol=1e-3) for speed in edge_speeds_m_s)
    if segment.kind == "arc" and not is_stated:
        return "limits.turn_accel_rad_s2"
    return "an edge's speed_m_s"
