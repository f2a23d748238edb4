"""The path that is driven, in SI units: lines, arcs and turns on the spot, and their speeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from trundle import layouts
from trundle.config import Config

Point = tuple[float, float]

_KINDS = layouts.names("SEGMENT_")


@dataclass(frozen=True)
class Segment:
    """`heading_rad` is the direction of travel at the start; for a spin, the robot's heading."""

    serial: int
    kind: str  # line, arc or spin
    node: int  # index of the last node passed at its end
    reverse: bool
    x_m: float
    y_m: float
    heading_rad: float
    length_m: float
    turn_rad: float
    radius_m: float
    speed_m_s: float
    entry_m_s: float  # the top speed at its start

    @classmethod
    def from_event(cls, words: Mapping[str, int], origin_m: Point = (0, 0)) -> Self:
        return cls(
            words["serial"],
            _KINDS.get(words["kind"], "line"),
            words["node"],
            bool(words["reverse"]),
            words["x_um"] / 1e6 + origin_m[0],
            words["y_um"] / 1e6 + origin_m[1],
            words["heading_urad"] / 1e6,
            words["length_um"] / 1e6,
            words["turn_urad"] / 1e6,
            words["radius_um"] / 1e6,
            words["speed_um_s"] / 1e6,
            words["entry_um_s"] / 1e6,
        )

    def extend(self, path: "list[Segment]") -> None:
        """Join the end of `path`. A serial seen before replaces that segment and all after it."""
        while path and path[-1].serial >= self.serial:
            path.pop()
        path.append(self)

    def point(self, fraction: float) -> Point:
        """The place that far along, from 0 to 1."""
        half_turn = self.turn_rad * fraction / 2 if self.kind == "arc" else 0
        chord_m = self.length_m * fraction * (math.sin(half_turn) / half_turn if half_turn else 1)
        direction = self.heading_rad + half_turn
        return self.x_m + chord_m * math.cos(direction), self.y_m + chord_m * math.sin(direction)

    def outline(self) -> list[Point]:
        """Enough points to draw it."""
        steps = math.ceil(abs(self.turn_rad) / 0.05) if self.kind == "arc" else 1
        steps = min(max(steps, 1), 128)
        return [self.point(step / steps) for step in range(steps + 1)]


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


def speed_profiles(segments: Sequence[Segment], config: Config) -> list[Profile]:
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
