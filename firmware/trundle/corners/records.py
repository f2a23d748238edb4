"""The planner's corners and segments, in SI units and in words. The host's records extend these."""

import math

from trundle import codes, layouts
from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Self

    Point = tuple[float, float]

_CORNER_KINDS = layouts.names("CORNER_")
_REASONS = layouts.names("REASON_")
_NO_CHORD = layouts.names("NO_CHORD_")
_SEGMENT_KINDS = layouts.names("SEGMENT_")
_STEERED_OUT_RAD = math.radians(1)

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


class Corner:
    """What was decided at one point of a route. It has the keys of `trundle plan --json`.

    node, index   the point's id, and its place in the route
    kind          `straight`, `arc`, `chord` or `stop`
    reason        `fits`, or why the arc that was asked for was not laid; `why` has it in words
    no_chord      why a chord became a stop: `kink`, `blend` or `clearance`; else None
    turn_deg      the change of heading, positive to the left
    radius_m, tangent_m, room_m  those laid for an arc, else those that were asked
    chord_lead_m  how far along the next edge a chord ends
    deviation_m   how far the path leaves the edges
    arc_start, arc_end, centre  for an arc, each as x and y; else None
    chord_start, chord_end  likewise for a chord
    """

    def __init__(
        self,
        node: str,
        index: int,
        kind: str = "straight",
        reason: str = "fits",
        no_chord: "str | None" = None,
        turn_deg: float = 0.0,
        radius_m: float = 0.0,
        tangent_m: float = 0.0,
        room_m: float = 0.0,
        chord_lead_m: float = 0.0,
        deviation_m: float = 0.0,
        arc_start: "Point | None" = None,
        arc_end: "Point | None" = None,
        centre: "Point | None" = None,
        chord_start: "Point | None" = None,
        chord_end: "Point | None" = None,
    ) -> None:
        self.node = node
        self.index = index
        self.kind = kind
        self.reason = reason
        self.no_chord = no_chord
        self.turn_deg = turn_deg
        self.radius_m = radius_m
        self.tangent_m = tangent_m
        self.room_m = room_m
        self.chord_lead_m = chord_lead_m
        self.deviation_m = deviation_m
        self.arc_start = arc_start
        self.arc_end = arc_end
        self.centre = centre
        self.chord_start = chord_start
        self.chord_end = chord_end

    def __repr__(self) -> str:
        return f"Corner({self.node}: {self.kind}, {self.why})"

    @classmethod
    def from_event(
        cls, words: "Mapping[str, int]", node_id: str, origin_m: "Point" = (0, 0)
    ) -> "Self":
        """From the `words` of the planner's event for `node_id`, on a map about `origin_m`."""

        def point(name: str, wanted_kind: str) -> "Point | None":
            x_um, y_um = words[f"{name}_x_um"], words[f"{name}_y_um"]
            if kind != wanted_kind or x_um == codes.UNSET:
                return None
            return round(x_um / 1e6 + origin_m[0], 6), round(y_um / 1e6 + origin_m[1], 6)

        kind = _CORNER_KINDS.get(words["kind"], "unknown")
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

    def crossing(self, apex: "Point") -> "tuple[Point, Point, float]":
        """Where the ideal path leaves the route, where it rejoins it, and its length between.

        On the ideal path a chord is a straight line, without the blends at its ends.
        """
        enter = self.arc_start or self.chord_start or apex
        leave = self.arc_end or self.chord_end or apex
        if self.kind == "arc":
            return enter, leave, self.radius_m * math.radians(abs(self.turn_deg))
        return enter, leave, _distance_m(enter, leave)

    def as_json(self) -> "dict[str, Any]":
        """Its attributes that are not None."""
        return {key: value for key, value in self.__dict__.items() if value is not None}


class Segment:
    """A piece of the path that is driven. It has the keys of `trundle plan --json`.

    kind         `line`, `arc` or `spin`, which is a turn on the spot
    x_m, y_m     where it starts
    heading_rad  the direction of travel there; for a spin, the robot's heading
    length_m, turn_rad, radius_m  its shape. A turn is positive to the left
    reverse      whether it is driven backwards
    serial, node  its number, and the index of the last point that is passed at its end
    speed_m_s, entry_m_s  the robot's top speed on it, and at its start
    """

    def __init__(
        self,
        serial: int,
        kind: str,
        node: int,
        reverse: bool,
        x_m: float,
        y_m: float,
        heading_rad: float,
        length_m: float,
        turn_rad: float,
        radius_m: float,
        speed_m_s: float,
        entry_m_s: float,
    ) -> None:
        self.serial = serial
        self.kind = kind
        self.node = node
        self.reverse = reverse
        self.x_m = x_m
        self.y_m = y_m
        self.heading_rad = heading_rad
        self.length_m = length_m
        self.turn_rad = turn_rad
        self.radius_m = radius_m
        self.speed_m_s = speed_m_s
        self.entry_m_s = entry_m_s

    def __repr__(self) -> str:
        return f"Segment({self.kind}, {self.length_m:.3f} m, {self.turn_rad:.3f} rad)"

    @classmethod
    def from_event(cls, words: "Mapping[str, int]", origin_m: "Point" = (0, 0)) -> "Self":
        return cls(
            words["serial"],
            _SEGMENT_KINDS.get(words["kind"], "line"),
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

    def extend(self, path: "list[Self]") -> None:
        """Join the end of `path`. A serial seen before replaces that segment and all after it."""
        while path and path[-1].serial >= self.serial:
            path.pop()
        path.append(self)

    def point(self, fraction: float) -> "Point":
        """The place that `fraction` of the way along it, from 0 to 1."""
        half_turn = self.turn_rad * fraction / 2 if self.kind == "arc" else 0
        chord_m = self.length_m * fraction * (math.sin(half_turn) / half_turn if half_turn else 1)
        direction = self.heading_rad + half_turn
        return self.x_m + chord_m * math.cos(direction), self.y_m + chord_m * math.sin(direction)

    def turn_to_face(self, heading_rad: float) -> "list[Self]":
        """The spin that a robot with `heading_rad` needs before this segment, if it needs one.

        The firmware lays no segment for turning to face the path, but that takes time and room too.
        """
        turn_rad = wrapped(self.heading_rad + math.pi * self.reverse - heading_rad)
        spin = type(self)(
            0, "spin", -1, False, self.x_m, self.y_m, heading_rad, 0, turn_rad, 0, 0, 0
        )
        return [spin] if abs(turn_rad) > _STEERED_OUT_RAD else []


def ideal_length_m(
    places: "Sequence[Point]", decided: "Mapping[int, Corner]", segments: "Sequence[Segment]"
) -> float:
    """The length of the path on which each chord is one straight line."""
    if not any(corner.kind == "chord" for corner in decided.values()):
        return sum(segment.length_m for segment in segments)
    first = next(segment for segment in segments if segment.kind != "spin")
    here, length_m = first.point(0), 0.0
    for index, corner in sorted(decided.items()):
        # Node 0's corner is where a robot that starts off the route joins it.
        apex = places[index] if index else first.point(1)
        if corner.kind == "straight" and abs(corner.turn_deg) < 1e-3:
            continue  # This node may lie on a stretch that a neighbouring corner cuts off.
        enter, leave, across_m = corner.crossing(apex)
        length_m += _distance_m(here, enter) + across_m
        here = leave
    return length_m + _distance_m(here, places[-1])


def wrapped(angle_rad: float) -> float:
    """The same direction within ±π."""
    return angle_rad - 2 * math.pi * round(angle_rad / (2 * math.pi))


def _distance_m(a: "Point", b: "Point") -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)
