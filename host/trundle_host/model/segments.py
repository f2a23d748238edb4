"""The path that is driven, in SI units: lines, arcs and turns on the spot."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from trundle import codes
from trundle.corners import records
from trundle_host.model.entries import Entry
from trundle_host.model.route import Point, Pose


@dataclass(frozen=True)
class Segment(records.Segment):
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

    def outline(self) -> list[Point]:
        """Enough points to draw it."""
        steps = math.ceil(abs(self.turn_rad) / 0.05) if self.kind == "arc" else 1
        steps = min(max(steps, 1), 128)
        return [self.point(step / steps) for step in range(steps + 1)]


def path_of(
    events: Iterable[Entry], origin_m: Point = (0, 0), start: Pose | None = None
) -> list[Segment]:
    """The path that the core's events leave, for a robot that stands at `start`."""
    path: list[Segment] = []
    for event in events:
        if event.code == codes.EVENT_SEGMENT:
            Segment.from_event(event.words, origin_m).extend(path)
    if start is None or not path:
        return path
    return path[0].turn_to_face(start.heading_rad) + path
