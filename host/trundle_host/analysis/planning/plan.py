"""A route as the firmware plans it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from trundle import codes
from trundle_host.analysis.planning.preview import preview
from trundle_host.analysis.planning.segments import Profile, speed_profiles
from trundle_host.model.corners import Corner
from trundle_host.model.route import Node, Pose
from trundle_host.model.segments import Segment
from trundle_host.settings import Settings

_STEERED_OUT_RAD = math.radians(1)


@dataclass(frozen=True)
class Plan:
    nodes: Sequence[Node]
    corners: list[Corner]  # one for each inner node, in order
    segments: list[Segment]  # the path as it is driven, with a chord's kinks blended
    profiles: list[Profile]  # the speed along each segment
    length_m: float  # of the ideal path, on which a chord is straight
    where: str  # the firmware ran

    @property
    def duration_s(self) -> float:
        """At the limits, with wheels that answer at once and a turn rate that can step."""
        return sum(profile.duration_s for profile in self.profiles)

    def as_json(self) -> dict[str, Any]:
        return {
            "where": self.where,
            "length_m": round(self.length_m, 6),
            "duration_s": round(self.duration_s, 3),
            "nodes": [{"id": node.id, "x": node.x, "y": node.y} for node in self.nodes],
            "corners": [corner.as_json() for corner in self.corners],
            "segments": [asdict(segment) for segment in self.segments],
        }


def plan_route(
    nodes: Sequence[Node], settings: Settings, start: Pose | None = None, on: str | None = None
) -> Plan:
    """Ask the firmware's smoother. By default the robot starts on the first node, facing onward."""
    events, origin_m, where = preview(nodes, settings, start, on)
    decided: dict[int, Corner] = {}
    segments: list[Segment] = []
    for code, words in ((event.code, event.words) for event in events):
        if code == codes.EVENT_CORNER:
            decided[words["node"]] = Corner.from_event(words, nodes[words["node"]].id, origin_m)
        elif code == codes.EVENT_SEGMENT:
            Segment.from_event(words, origin_m).extend(segments)
    if start and segments:
        segments[:0] = _first_turn(start, segments[0])
    corners = [
        decided.get(index) or Corner(nodes[index].id, index) for index in range(1, len(nodes) - 1)
    ]
    length_m = _ideal_length(nodes, decided, segments)
    return Plan(
        nodes, corners, segments, speed_profiles(segments, settings.config()), length_m, where
    )


def _first_turn(start: Pose, first: Segment) -> list[Segment]:
    """The firmware lays no segment for turning to face the path, but that takes time too."""
    facing_rad = first.heading_rad + math.pi * (first.reverse and first.kind != "spin")
    turn_rad = math.remainder(facing_rad - start.heading_rad, math.tau)
    spin = Segment(0, "spin", -1, False, *first.point(0), start.heading_rad, 0, turn_rad, 0, 0, 0)
    return [spin] if abs(turn_rad) > _STEERED_OUT_RAD else []


def _ideal_length(
    nodes: Sequence[Node], decided: Mapping[int, Corner], segments: Sequence[Segment]
) -> float:
    if not any(corner.kind == "chord" for corner in decided.values()):
        return sum(segment.length_m for segment in segments)
    first = next(segment for segment in segments if segment.kind != "spin")
    here, length_m = first.point(0), 0.0
    for index, corner in sorted(decided.items()):
        # Node 0's corner is where a robot that starts off the route joins it.
        apex = (nodes[index].x, nodes[index].y) if index else first.point(1)
        enter = corner.arc_start or corner.chord_start or apex
        leave = corner.arc_end or corner.chord_end or apex
        if corner.kind == "straight" and abs(corner.turn_deg) < 1e-3:
            continue  # it may lie inside a neighbour's cut
        across_m = math.dist(enter, leave)
        if corner.kind == "arc":
            across_m = corner.radius_m * math.radians(abs(corner.turn_deg))
        length_m += math.dist(here, enter) + across_m
        here = leave
    return length_m + math.dist(here, (nodes[-1].x, nodes[-1].y))
