"""What the smoother decided at a corner, as a value that can be compared and sent."""

from dataclasses import dataclass

from trundle.corners import records
from trundle_host.model.route import Point


@dataclass(frozen=True)
class Corner(records.Corner):
    """For an arc, the radius, tangent and room are those that were laid.

    For any other kind, they are those that were asked for.
    """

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
