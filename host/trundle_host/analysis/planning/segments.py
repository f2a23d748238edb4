"""The speed along each segment of a path, for a robot that drives at its limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trundle.config import Config
from trundle_host.model.route import Node, Point  # noqa: F401
from trundle_host.model.segments import Segment


@dataclass(frozen=True)
class Profile:
    """Up from `start` to `peak`, level, and down to `end`. In m/s, or rad/s for a spin."""

    start: float
    peak: float
    end: float
    up_s: float
    level_s: float
    down_s: float

    @property
    def duration_s(self) -> float:
        return self.up_s + self.level_s + self.down_s

    def at(self, t_s: float) -> tuple[float, float]:
        """How far it has come after `t_s`, and how fast it goes."""
        covered, speed = 0.0, self.start
        for span_s, goal in (
            (self.up_s, self.peak),
            (self.level_s, self.peak),
            (self.down_s, self.end),
        ):
            if span_s > 0 and t_s > 0:
                reached = speed + (goal - speed) * min(t_s / span_s, 1)
                covered += (speed + reached) / 2 * min(t_s, span_s)
                speed = reached
            t_s -= span_s
        return covered, speed


def speed_profiles(
    segments: Sequence[Segment], config: Config, nodes: Sequence[Node] = ()
) -> list[Profile]:
    """The fastest way along the segments, from rest to rest, by a pass each way."""
    accel, brake = config.accel_um_s2 / 1e6, config.brake_um_s2 / 1e6
    joins = [0.0] * (len(segments) + 1)
    for index in range(1, len(segments)):
        before, after = segments[index - 1], segments[index]
        if "spin" not in (before.kind, after.kind):
            reach = math.sqrt(joins[index - 1] ** 2 + 2 * accel * before.length_m)
            joins[index] = min(after.entry_m_s, after.speed_m_s, before.speed_m_s, reach)
    for index in reversed(range(len(segments))):
        stoppable = math.sqrt(joins[index + 1] ** 2 + 2 * brake * segments[index].length_m)
        joins[index] = min(joins[index], stoppable)

    spin_rad_s = min(config.turn_urad_s / 1e6, 2 * config.wheel_speed_um_s / config.track_um)
    spin_accel = config.turn_accel_urad_s2 / 1e6
    return [
        _profile(abs(segment.turn_rad), 0, spin_rad_s, 0, spin_accel, spin_accel)
        if segment.kind == "spin"
        else _profile(segment.length_m, start, segment.speed_m_s, end, accel, brake)
        for segment, start, end in zip(segments, joins, joins[1:], strict=False)
    ]


def _profile(span: float, start: float, top: float, end: float, up: float, down: float) -> Profile:
    apex = math.sqrt((2 * up * down * span + down * start**2 + up * end**2) / (up + down))
    peak = max(min(top, apex), start, end)
    level = span - (peak**2 - start**2) / (2 * up) - (peak**2 - end**2) / (2 * down)
    level_s = max(level, 0) / peak if peak else 0
    return Profile(start, peak, end, (peak - start) / up, level_s, (peak - end) / down)
