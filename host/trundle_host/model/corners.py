"""What the smoother decided at a corner, in SI units and in words."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from trundle import codes, layouts
from trundle_host.model.route import Point

_KINDS = layouts.names("CORNER_")
_REASONS = layouts.names("REASON_")
_NO_CHORD = layouts.names("NO_CHORD_")

_WHY = {
    "fits": "the arc fits",
    "late": "planned too late for the full arc",
    "short_leg": "a leg is too short for the full arc",
    "overlap": "the full arc would overlap its neighbour",
    "clearance": "the full arc would leave the clearance",
    "reversal": "the route turns back",
    "asked": "the route asks for it",
    "slower": "an arc would take longer than stopping and turning",
}
WHY_NO_CHORD = {
    "kink": "a chord would kink by over 90°",
    "blend": "a chord cannot be blended within the limits",
    "clearance": "a chord would leave the clearance",
}


@dataclass(frozen=True)
class Corner:
    """Radius, tangent and room are those laid for an arc, else those that were asked."""

    node: str  # its id
    index: int  # its place in the route
    kind: str = "straight"  # straight, arc, chord or stop
    reason: str = "fits"
    no_chord: str | None = None  # why a chord became a stop: kink, blend or clearance
    turn_deg: float = 0.0
    radius_m: float = 0.0
    tangent_m: float = 0.0
    room_m: float = 0.0
    chord_lead_m: float = 0.0
    deviation_m: float = 0.0
    arc_start: Point | None = None
    arc_end: Point | None = None
    centre: Point | None = None
    chord_start: Point | None = None
    chord_end: Point | None = None

    @classmethod
    def from_event(cls, words: Mapping[str, int], node_id: str, origin_m: Point = (0, 0)) -> Self:
        def point(name: str, wanted_kind: str) -> Point | None:
            x_um, y_um = words[f"{name}_x_um"], words[f"{name}_y_um"]
            if kind != wanted_kind or x_um == codes.UNSET:
                return None
            return round(x_um / 1e6 + origin_m[0], 6), round(y_um / 1e6 + origin_m[1], 6)

        kind = _KINDS.get(words["kind"], "unknown")
        lengths = ("radius_um", "tangent_um", "room_um", "lead_um", "deviation_um")
        radius_m, tangent_m, room_m, lead_m, deviation_m = (words[name] / 1e6 for name in lengths)
        return cls(
            node_id,
            words["node"],
            kind,
            _REASONS.get(words["reason"], "unknown"),
            _NO_CHORD.get(words["no_chord"]),
            round(math.degrees(words["turn_urad"] / 1e6), 4),
            radius_m,
            tangent_m,
            room_m,
            lead_m,
            deviation_m,
            point("start", "arc"),
            point("end", "arc"),
            point("centre", "arc"),
            point("start", "chord"),
            point("end", "chord"),
        )

    @property
    def why(self) -> str:
        """The reason, as a phrase."""
        if self.kind == "straight" and self.reason == "fits":
            return "no turn to make"
        if (self.reason, self.no_chord) == ("clearance", "clearance"):
            return "an arc or a chord would leave the clearance"
        why = _WHY.get(self.reason, self.reason)
        return f"{why}, and {WHY_NO_CHORD[self.no_chord]}" if self.no_chord else why

    def crossing(self, apex: Point) -> tuple[Point, Point, float]:
        """Where the ideal path leaves the route, where it rejoins it, and its length between.

        On the ideal path a chord is a straight line, without the blends at its ends.
        """
        enter = self.arc_start or self.chord_start or apex
        leave = self.arc_end or self.chord_end or apex
        if self.kind == "arc":
            return enter, leave, self.radius_m * math.radians(abs(self.turn_deg))
        return enter, leave, math.dist(enter, leave)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
