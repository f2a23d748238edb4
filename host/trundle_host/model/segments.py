"""The path that is driven, in SI units: lines, arcs and turns on the spot."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from trundle import codes, layouts
from trundle_host.model.entries import Entry
from trundle_host.model.route import Point, Pose

_KINDS = layouts.names("SEGMENT_")
_STEERED_OUT_RAD = math.radians(1)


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


def path_of(
    events: Iterable[Entry], origin_m: Point = (0, 0), start: Pose | None = None
) -> list[Segment]:
    """The path that the core's events leave, for a robot that stands at `start`.

    The firmware lays no segment for turning to face the path, but that takes time and room too.
    """
    path: list[Segment] = []
    for event in events:
        if event.code == codes.EVENT_SEGMENT:
            Segment.from_event(event.words, origin_m).extend(path)
    if start is None or not path:
        return path
    first = path[0]
    facing_rad = first.heading_rad + math.pi * first.reverse
    turn_rad = math.remainder(facing_rad - start.heading_rad, math.tau)
    spin = Segment(0, "spin", -1, False, *first.point(0), start.heading_rad, 0, turn_rad, 0, 0, 0)
    return [spin, *path] if abs(turn_rad) > _STEERED_OUT_RAD else path
