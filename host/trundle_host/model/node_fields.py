"""The keys of a node and of an edge, as fields.

Written by `make generate` from layouts.py. Do not edit.
"""

# fmt: off
from dataclasses import dataclass
from typing import Literal

from trundle_host.model.corner_room import CornerRoom
from trundle_host.model.curve import Curve


@dataclass(frozen=True)
class Edge:
    """The edge that arrives at a node. What is None comes from the robot's settings.

    speed_m_s      the top speed on it
    clearance_m    the free floor on each side of it
    reverse        drive it backwards
    turn_on_spot   False forbids turning on the spot anywhere on it, its two ends included
    entry          the room for turning into it from the edge before; a map fills this in
    off_graph      it is a way onto the graph, which `safety.max_approach_m` does not limit
    turn_rad_s     the top turn rate on it, and in the corners and the turns at its two ends
    curve          its shape, if it is not straight
    """

    speed_m_s: float | None = None
    clearance_m: float | None = None
    reverse: bool = False
    turn_on_spot: bool = True
    entry: CornerRoom | None = None
    off_graph: bool = False
    turn_rad_s: float | None = None
    curve: Curve | None = None


@dataclass(frozen=True)
class NodeFields:
    """A point on a route. What is None comes from the robot's settings.

    x              in metres, on the map
    y              in metres, on the map
    id             its name in events and messages
    radius_m       of the arc that rounds its corner; 0 is a stop
    fallback       what happens where that arc does not fit
    stop           come to rest here
    heading_deg    stop here and face this way
    edge           the edge that arrives here
    tolerance_m    how near the robot must come, where it stops here
    wait_s         stop here and stand this long
    hold           stop here and stand until `release`
    turn_on_spot   False forbids turning on the spot here
    free_radius_m  the free floor all round it, where that is more than its edges' clearance
    """

    x: float
    y: float
    id: str = ""
    radius_m: float | None = None
    fallback: Literal["auto", "stop", "chord"] | None = None
    stop: bool = False
    heading_deg: float | None = None
    edge: Edge = Edge()
    tolerance_m: float | None = None
    wait_s: float | None = None
    hold: bool = False
    turn_on_spot: bool = True
    free_radius_m: float | None = None
