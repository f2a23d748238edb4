"""A route and a pose as people state them, in SI units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from trundle_host.model.node_fields import Edge as Edge
from trundle_host.model.node_fields import NodeFields

Fallback = Literal["auto", "stop", "chord"]
Point = tuple[float, float]

_ADDED = "(on the way to "


def added_id(next_node: str) -> str:
    """The id of a point that the host adds within an edge.

    A log can recognise such a point only by this id.
    """
    return f"{_ADDED}{next_node})"


def is_added(node_id: str) -> bool:
    return node_id.startswith(_ADDED)


class Pose(NamedTuple):
    """`x_m` and `y_m` on the map, and `heading_rad` counter-clockwise from the x axis."""

    x_m: float
    y_m: float
    heading_rad: float


ORIGIN = Pose(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Node(NodeFields):
    __doc__ = NodeFields.__doc__

    @property
    def stops(self) -> bool:
        """Whether any of its keys asks the robot to come to rest here."""
        asked = self.stop or self.hold or bool(self.wait_s)
        return asked or self.heading_deg is not None or self.radius_m == 0

    @property
    def has_work(self) -> bool:
        """Whether it asks for a wait, a hold, a heading or a tolerance. No robot may skip it."""
        stated = self.heading_deg is not None or self.tolerance_m is not None
        return stated or self.hold or bool(self.wait_s)

    @property
    def is_added(self) -> bool:
        """Whether it is a point that the host has added within an edge, as along a curve."""
        return is_added(self.id)

    @property
    def is_plain(self) -> bool:
        """Whether it is only a place, and asks for nothing."""
        return self == Node(self.x, self.y, self.id, edge=self.edge)


def name_of(node: Node, index: int) -> str:
    """The name for messages. A node that has no id is known by its index."""
    return node.id or str(index)


def turn_limit_rad_s(nodes: Mapping[int, Node], index: int) -> float:
    """The lower limit of the two edges that meet at a node; infinite if neither has one."""
    edges = [nodes[each].edge for each in (index, max(index, 0) + 1) if each in nodes]
    return min((edge.turn_rad_s for edge in edges if edge.turn_rad_s), default=math.inf)
