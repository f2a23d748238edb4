"""On which edge a robot comes onto a route."""

import cmath
import math
from collections.abc import Sequence

from trundle.codes import UNSET
from trundle.config import Config
from trundle.planning.route import TINY_LEG_UM
from trundle_host.errors import TrundleError
from trundle_host.model import polyline
from trundle_host.model.polyline import (
    Selection,
    along_m,
    direction,
    merge_point,
    moved,
    nearest,
    off_m,
    place,
)
from trundle_host.model.route import Node, Pose

_ON_EDGE_M = 0.15
_FACING_RAD = math.radians(60)  # halfway round a right angle it faces along both edges
_AT_NODE_M = TINY_LEG_UM / 1e6
_ON_ROUTE_M = 0.005
_MERGE_M = 0.25


def joined(selection: Selection, pose: Pose, config: Config, anywhere: bool) -> Selection:
    """The part of a route that a robot at rest drives: from the first edge, or from `anywhere`."""
    route = [node for _, node in selection]
    first = _edge_under(route, pose, config) if anywhere else 0
    limit_approach(approach_m(route[first:], pose), config)
    return _from_edge(selection, first, pose)


def edge_beside(nodes: Sequence[Node], pose: Pose, config: Config, near_m: float) -> int:
    """As `joined`, for a robot that is moving. Returns the index at which that edge begins."""
    first = _edge_under(nodes, pose, config)
    if approach_m(nodes[first:], pose) > near_m:
        # A robot that is turning on the spot faces along no edge, and must not be sent back.
        edges = range(len(nodes) - 1)
        first = next((at for at in edges if approach_m(nodes[at : at + 2], pose) <= near_m), first)
    limit_approach(approach_m(nodes[first:], pose), config)
    return first


def _edge_under(nodes: Sequence[Node], pose: Pose, config: Config) -> int:
    """The index of the node at which the edge under the robot begins. 0 if there is none."""
    here = complex(*pose[:2])
    if abs(here - place(nodes[-1])) <= _AT_NODE_M:
        return 0
    # A robot at the start of a loop stands on its last edge too, and is not finished.
    reach_m = 2 * _ON_EDGE_M if abs(here - place(nodes[0])) <= _ON_EDGE_M else math.inf
    best, least_m = 0, math.inf
    for index in range(len(nodes) - 1):
        start, end = place(nodes[index]), place(nodes[index + 1])
        gap_m = off_m(here, start, end)
        # What a node asks for is still to be done, until the robot has left it.
        at_stop = nodes[index].stops and along_m(here, start, end) <= _AT_NODE_M
        if gap_m < least_m and not at_stop and _is_on(nodes, index, pose, config):
            if least_m == math.inf:  # the first visit counts, so look only a little further
                reach_m = min(reach_m, abs(end - start) + 2 * _ON_EDGE_M)
            best, least_m = index, gap_m
        reach_m -= abs(end - start)
        if reach_m < 0:
            break
    return best


def approach_m(nodes: Sequence[Node], pose: Pose) -> float:
    """How far the robot is from the first edge, and so has to drive off the graph."""
    return off_m(complex(*pose[:2]), place(nodes[0]), place(nodes[:2][-1]))


def limit_approach(distance_m: float, config: Config, what: str = "the route begins") -> None:
    if (
        config.max_approach_um != UNSET
        and distance_m > max(config.max_approach_um / 1e6, _AT_NODE_M) + 1e-6
    ):
        raise TrundleError(
            f"{what} {distance_m:.3f} m from the robot, and safety.max_approach_m is "
            f"{config.max_approach_um / 1e6:g}"
        )


def _from_edge(selection: Selection, first: int, pose: Pose) -> Selection:
    route = [node for _, node in selection]
    start = first, moved(route[first], place(route[first])) if first else route[0]
    if first + 1 < len(route) and start[1].is_plain:
        here = complex(*pose[:2])
        abreast = nearest(here, place(route[first]), place(route[first + 1]))
        if _ON_ROUTE_M < abs(here - abreast) < _MERGE_M:
            # The board closes an offset within one edge, which on a dense path is a sharp turn.
            ahead_m = math.sqrt(_MERGE_M**2 - abs(here - abreast) ** 2)
            merge = merge_point(route, first + 1, abreast, ahead_m, _ON_ROUTE_M)
            start = merge if merge[0] > first + 1 else start
    return [(selection[start[0]][0], start[1]), *selection[start[0] + 1 :]]


def _is_on(nodes: Sequence[Node], index: int, pose: Pose, config: Config) -> bool:
    here, start, end = complex(*pose[:2]), place(nodes[index]), place(nodes[index + 1])
    facing = direction(start, end) * (-1 if nodes[index + 1].edge.reverse else 1)
    if not facing or abs(cmath.phase(facing / cmath.rect(1, pose.heading_rad))) > _FACING_RAD:
        return False
    from_start_m, length_m = along_m(here, start, end), abs(end - start)
    if index == len(nodes) - 2 and from_start_m > length_m:
        return False
    cut_m = max(
        _cut_m(nodes, index, from_start_m, config),
        _cut_m(nodes, index + 1, length_m - from_start_m, config),
    )
    return off_m(here, start, end) <= _ON_EDGE_M + cut_m


def _cut_m(nodes: Sequence[Node], index: int, from_apex_m: float, config: Config) -> float:
    """How far a node's arc is from the edge there, for a robot that was stopped in the corner."""
    tangent_m = polyline.longest_tangent_m(nodes, index, config)
    if not 0 <= from_apex_m < tangent_m:
        return 0.0
    half_rad = abs(polyline.turn_rad(nodes, index)) / 2
    radius_m = tangent_m / math.tan(half_rad)
    into_m = min(tangent_m - from_apex_m, radius_m * math.sin(half_rad))
    return radius_m - math.sqrt(radius_m**2 - into_m**2)
