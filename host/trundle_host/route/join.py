"""Decides on which edge a robot joins a route. The board decides how it gets onto that edge."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

from trundle.codes import UNSET
from trundle.config import Config
from trundle.planning.route import TINY_LEG_UM
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model import polyline
from trundle_host.model.polyline import (
    SAME_PLACE_M,
    Selection,
    along_m,
    direction,
    merge_point,
    moved,
    nearest,
    off_m,
    place,
)
from trundle_host.model.route import Node, Pose, name_of

ON_EDGE_M = 0.15
AT_NODE_M = TINY_LEG_UM / 1e6

_NEAR_START_M = 1.0  # A robot this near to the first node of a mission may begin it.
# Halfway round a right angle, the robot counts as facing along both edges.
_FACING_RAD = math.radians(60)
_ON_ROUTE_M = 0.005
_MERGE_M = 0.25


def joined(
    selection: Selection, pose: Pose, config: Config, first: int, has_map: bool
) -> Selection:
    """The part of a route that a robot at rest drives, if it comes onto it at the edge `first`.

    With `has_map`, the caller makes sure that the way there is free, so its length is not limited.
    """
    route = [node for _, node in selection]
    here = complex(*pose[:2])
    # A robot that has reached the end of that edge does not turn back to drive its last bit.
    if first + 1 < len(route) and not route[first].has_work:
        end = route[first + 1]
        if abs(here - place(end)) <= AT_NODE_M < abs(here - place(route[first])) and (
            end.stops or first + 2 == len(route) or not _faces_along(route, first, pose)
        ):
            first += 1
    distance_m = approach_m(route[first:], pose)
    (index, start), *rest = _from_edge(selection, first, pose)
    if len(route) > 1 and not route[0].edge.off_graph:
        if not has_map:
            limit_approach(distance_m, config)
        elif distance_m > _most_approach_m(config):
            start = off_graph(start)
    return [(index, start), *rest]


def from_here(selection: Selection, pose: Pose, config: Config) -> Selection | None:
    """The same route, but its first edge begins where the robot stands beside it.

    None if that would skip work, or move a clearance that is stated for the edge.
    """
    (index, start), *rest = selection
    if not rest or not start.is_plain or config.clearance_um != UNSET:
        return None
    end = rest[0][1]
    if end.edge.clearance_m is not None or approach_m([start, end], pose) > 2 * ON_EDGE_M:
        return None
    return [(index, moved(start, complex(*pose[:2]))), *rest]


def edge_under(nodes: Sequence[Node], pose: Pose, config: Config, under_way: bool = False) -> int:
    """The index of the node at which the robot's edge begins, or 0 if it stands on no edge.

    It is never beyond a node with work to do. `under_way` says that the robot is known to have been
    on the first edge, and so has not just been given this route.
    """
    here = complex(*pose[:2])
    from_start_m = abs(here - place(nodes[0]))
    work = next((index for index, node in enumerate(nodes) if node.has_work), len(nodes) - 1)
    is_loop = abs(place(nodes[-1]) - place(nodes[0])) <= ON_EDGE_M
    reach_m = math.inf
    if not under_way and from_start_m <= (_NEAR_START_M if is_loop else ON_EDGE_M):
        reach_m = 2 * max(from_start_m, ON_EDGE_M)  # It starts a new lap, and does not end one.
    # Where a route passes one place twice, the robot's heading tells which pass it is on.
    for facing in (True, False) if reach_m == math.inf and not under_way else (False,):
        found = _first_visit(nodes, range(work), pose, config, reach_m, facing)
        if found is not None:
            return found
    beyond = _first_visit(nodes, range(work, len(nodes) - 1), pose, config, math.inf, False)
    if beyond is None or from_start_m <= _NEAR_START_M or under_way:
        return 0
    if abs(here - place(nodes[work])) <= ON_EDGE_M:
        return work
    raise TrundleError(
        f"the robot stands beyond node {quote(name_of(nodes[work], work))}, whose work it would "
        f"skip, and {from_start_m:.3f} m from the first node; send only the nodes that are left, "
        "or a route back to the first"
    )


def edge_beside(nodes: Sequence[Node], pose: Pose, config: Config, under_way: bool) -> int:
    """As `edge_under`, for a robot that is moving and may be on its way onto the route."""
    first = edge_under(nodes, pose, config, under_way)
    if approach_m(nodes[first:], pose) <= 2 * ON_EDGE_M:
        return min(first, len(nodes) - 2)
    for index in range(len(nodes) - 1):
        if nodes[index].has_work:
            break
        if approach_m(nodes[index : index + 2], pose) <= 2 * ON_EDGE_M:
            return index
    return first


def approach_end(nodes: Sequence[Node], pose: Pose) -> complex:
    """Where the way onto a route ends: on the first edge, or at a first node that has work."""
    end = nodes[0] if nodes[0].has_work else nodes[:2][-1]
    return nearest(complex(*pose[:2]), place(nodes[0]), place(end))


def approach_m(nodes: Sequence[Node], pose: Pose) -> float:
    """How far the robot must drive off the graph.

    That is to the first edge, or to the first node if that node has work to do.
    """
    return abs(approach_end(nodes, pose) - complex(*pose[:2]))


def limit_approach(distance_m: float, config: Config, what: str = "the route begins") -> None:
    if distance_m > _most_approach_m(config):
        raise TrundleError(
            f"{what} {distance_m:.3f} m from the robot, and safety.max_approach_m is "
            f"{config.max_approach_um / 1e6:g}; check the robot's pose, and then begin the route "
            "nearer to it, give a map, or raise that setting"
        )


def is_within_reach(distance_m: float, config: Config) -> bool:
    return distance_m <= min(max(_most_approach_m(config), ON_EDGE_M), _NEAR_START_M)


def off_graph(node: Node) -> Node:
    return replace(node, edge=replace(node.edge, off_graph=True))


def _most_approach_m(config: Config) -> float:
    if config.max_approach_um == UNSET:
        return math.inf
    return max(config.max_approach_um / 1e6, AT_NODE_M) + 1e-6


def _first_visit(
    nodes: Sequence[Node], edges: range, pose: Pose, config: Config, reach_m: float, facing: bool
) -> int | None:
    """Where the route first passes under the robot: the nearest edge there, or None.

    Only the first `reach_m` of the route count.
    """
    here = complex(*pose[:2])
    best, least_m = None, math.inf
    for index in edges:
        start, end = place(nodes[index]), place(nodes[index + 1])
        gap_m = off_m(here, start, end)
        if (
            gap_m < least_m - SAME_PLACE_M
            and _stands_on(nodes, index, here, config)
            and (not facing or _faces_along(nodes, index, pose))
        ):
            if best is None:
                reach_m = min(reach_m, abs(end - start) + 2 * ON_EDGE_M)
            best, least_m = index, gap_m
        reach_m -= abs(end - start)
        if reach_m < 0:
            break
    return best


def _from_edge(selection: Selection, first: int, pose: Pose) -> Selection:
    """The selection from the edge `first` on. A robot beside that edge merges onto it gently."""
    route = [node for _, node in selection]
    start = first, route[first]
    if first and not route[first].has_work:
        start = first, moved(route[first], place(route[first]))
    if first + 1 < len(route) and start[1].is_plain:
        here = complex(*pose[:2])
        abreast = nearest(here, place(route[first]), place(route[first + 1]))
        if _ON_ROUTE_M < abs(here - abreast) < _MERGE_M:
            # The board closes an offset within one edge, which on a dense path is a sharp turn.
            ahead_m = math.sqrt(_MERGE_M**2 - abs(here - abreast) ** 2)
            merge = merge_point(route, first + 1, abreast, ahead_m, _ON_ROUTE_M)
            start = merge if merge[0] > first + 1 else start
    return [(selection[start[0]][0], start[1]), *selection[start[0] + 1 :]]


def _faces_along(nodes: Sequence[Node], index: int, pose: Pose) -> bool:
    after = nodes[index + 1]
    facing = direction(place(nodes[index]), place(after)) * (-1 if after.edge.reverse else 1)
    return abs(cmath.phase(facing / cmath.rect(1, pose.heading_rad))) <= _FACING_RAD


def _stands_on(nodes: Sequence[Node], index: int, here: complex, config: Config) -> bool:
    start, end = place(nodes[index]), place(nodes[index + 1])
    from_start_m, length_m = along_m(here, start, end), abs(end - start)
    cut_m = max(
        _cut_m(nodes, index, from_start_m, config),
        _cut_m(nodes, index + 1, length_m - from_start_m, config),
    )
    return length_m > SAME_PLACE_M and off_m(here, start, end) <= ON_EDGE_M + cut_m


def _cut_m(nodes: Sequence[Node], index: int, from_apex_m: float, config: Config) -> float:
    """How far a node's arc lies from the edge, for a robot that was stopped within the corner."""
    tangent_m = polyline.longest_tangent_m(nodes, index, config)
    if not 0 <= from_apex_m < tangent_m:
        return 0.0
    half_rad = abs(polyline.turn_rad(nodes, index)) / 2
    radius_m = tangent_m / math.tan(half_rad)
    into_m = min(tangent_m - from_apex_m, radius_m * math.sin(half_rad))
    return radius_m - math.sqrt(radius_m**2 - into_m**2)
