"""A route and a pose as people state them, in SI units."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Fallback = Literal["auto", "stop", "chord"]
Point = tuple[float, float]


class Pose(NamedTuple):
    """`x_m` and `y_m` on the map, and `heading_rad` counter-clockwise from the x axis."""

    x_m: float
    y_m: float
    heading_rad: float


ORIGIN = Pose(0.0, 0.0, 0.0)


class CornerRoom(NamedTuple):
    """The arcs that a map has room for at one corner."""

    least_radius_m: float
    most_radius_m: float  # below the least where there is room for none
    spare_m: float  # the free floor beside any of them, beyond the margin


@dataclass(frozen=True)
class Edge:
    """The edge that arrives at a node. What is None comes from the robot's settings.

    speed_m_s     the top speed on it
    clearance_m   the free floor on each side of it
    reverse       drive it backwards
    turn_on_spot  False forbids turning on the spot anywhere on it, its two ends included
    entry         the room for turning into it from the edge before; a map fills this in
    """

    speed_m_s: float | None = None
    clearance_m: float | None = None
    reverse: bool = False
    turn_on_spot: bool = True
    entry: CornerRoom | None = None


@dataclass(frozen=True)
class Node:
    """A point on a route. What is None comes from the robot's settings.

    x, y           in metres, on the map
    id             its name in events and messages
    radius_m       of the arc that rounds its corner; 0 is a stop
    fallback       what happens where that arc does not fit
    stop           come to rest here
    heading_deg    stop here and face this way
    edge           the edge that arrives here
    tolerance_m    how near the robot must come, where it stops here
    wait_s         stop here and stand this long
    hold           stop here and stand until `resume`
    turn_on_spot   False forbids turning on the spot here
    free_radius_m  the free floor all round it, where that is more than its edges' clearance
    """

    x: float
    y: float
    id: str = ""
    radius_m: float | None = None
    fallback: Fallback | None = None
    stop: bool = False
    heading_deg: float | None = None
    edge: Edge = Edge()
    tolerance_m: float | None = None
    wait_s: float | None = None
    hold: bool = False
    turn_on_spot: bool = True
    free_radius_m: float | None = None

    @property
    def stops(self) -> bool:
        """Whether any of its keys asks the robot to come to rest here."""
        asked = self.stop or self.hold or bool(self.wait_s)
        return asked or self.heading_deg is not None or self.radius_m == 0

    @property
    def is_plain(self) -> bool:
        """Whether it is only a place, and asks for nothing."""
        return self == Node(self.x, self.y, self.id, edge=self.edge)
