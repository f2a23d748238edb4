"""A route as the firmware plans it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from trundle import codes
from trundle.corners.records import ideal_length_m
from trundle_host.analysis.planning.binding import binding_limit
from trundle_host.analysis.planning.preview import preview
from trundle_host.analysis.planning.segments import SpeedProfile, speed_profiles
from trundle_host.model.corners import Corner
from trundle_host.model.route import Node, Pose
from trundle_host.model.segments import Segment, path_of
from trundle_host.route.join import approach_m
from trundle_host.route.select import select
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

_TICKS_TO_SET_OFF = 11
_STILL_S = 0.1


@dataclass(frozen=True)
class Plan:
    nodes: Sequence[Node]
    corners: list[Corner]  # one for each inner node, in order
    segments: list[Segment]  # the path as it is driven, with a chord's kinks blended
    profiles: list[SpeedProfile]  # the speed along each segment
    length_m: float  # of the ideal path, on which a chord is straight
    where: str  # the firmware ran
    approach_m: float = 0.0  # from the robot to the first edge
    limit: str = ""  # the setting that holds the robot back for longest
    overhead_s: float = 0.0  # to plan the first corner, and to see the wheels rest

    @property
    def given_nodes(self) -> list[Node]:
        """Without the points that were added to `nodes`, as along a curve."""
        return [node for node in self.nodes if not node.is_added]

    @property
    def duration_s(self) -> float:
        """At the limits, with wheels that answer at once. Waits count, and holds do not."""
        return sum(profile.duration_s for profile in self.profiles)

    @property
    def arrival_s(self) -> float:
        """From sending the route until the board reports the arrival."""
        return self.duration_s + self.overhead_s

    def as_json(self) -> dict[str, Any]:
        return {
            "where": self.where,
            "length_m": round(self.length_m, 6),
            "duration_s": round(self.duration_s, 3),
            "arrival_s": round(self.arrival_s, 3),
            "limit": self.limit,
            "approach_m": round(self.approach_m, 6),
            "nodes": [{"id": node.id, "x": node.x, "y": node.y} for node in self.given_nodes],
            "corners": [corner.as_json() for corner in self.corners],
            "segments": [asdict(segment) for segment in self.segments],
        }


def plan_route(
    nodes: Sequence[Node],
    settings: Settings,
    start: Pose | None = None,
    on: str | None = None,
    *,
    simplify_m: float | None = None,
    join: str = "auto",
    floor: "Floor | None" = None,
) -> Plan:
    """Ask the firmware's smoother what it makes of a route. Nothing moves.

    nodes       the route
    settings    the robot's
    start       its pose. By default it stands on the first node, facing onward
    on          where the firmware runs; by default in this process
    simplify_m  leave out nodes, as long as the path passes this near to them
    join        "auto" starts on the edge that the robot stands on, and "first" on the first
    floor       a map to take the clearances from
    """
    config = settings.config()
    chosen = select(nodes, start, config, simplify_m=simplify_m, join=join, floor=floor)
    nodes = [node for _, node in chosen]
    events, origin_m, where = preview(nodes, settings, start, on)
    decided = {
        words["node"]: Corner.from_event(words, nodes[words["node"]].id, origin_m)
        for words in (event.words for event in events if event.code == codes.EVENT_CORNER)
    }
    segments = path_of(events, origin_m, start)
    corners = [
        decided.get(index) or Corner(nodes[index].id, index)
        for index in range(1, len(nodes) - 1)
        if not nodes[index].is_added
    ]
    profiles = speed_profiles(segments, config, nodes)
    return Plan(
        nodes,
        corners,
        segments,
        profiles,
        ideal_length_m([(node.x, node.y) for node in nodes], decided, segments),
        where,
        approach_m(nodes, start) if start else 0.0,
        binding_limit(segments, profiles, config, nodes),
        _STILL_S + (_TICKS_TO_SET_OFF * config.period_us + 3 * config.motor_lag_us) / 1e6,
    )
