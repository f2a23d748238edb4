"""A route and a pose as people state them, in SI units."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Fallback = Literal["auto", "stop", "chord"]
Point = tuple[float, float]


class Pose(NamedTuple):
    """x forward, y left, heading counter-clockwise."""

    x_m: float
    y_m: float
    heading_rad: float


ORIGIN = Pose(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Edge:
    """The edge that arrives at a node. What is None comes from the robot's settings."""

    speed_m_s: float | None = None
    clearance_m: float | None = None
    reverse: bool = False


@dataclass(frozen=True)
class Node:
    """A point on a route, in metres. A heading makes the robot stop there and face that way."""

    x: float
    y: float
    id: str = ""
    radius_m: float | None = None
    fallback: Fallback | None = None
    stop: bool = False
    heading_deg: float | None = None
    edge: Edge = Edge()
    tolerance_m: float | None = None  # how near the robot must come, where it stops here
