"""Whether a route is the one that the robot is on, and if so what is left of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from trundle.config import Config
from trundle_host.model.polyline import moved, off_m, place
from trundle_host.model.route import Node, Pose
from trundle_host.model.route_state import RouteState
from trundle_host.route.curves import as_corners
from trundle_host.route.join import AT_NODE_M, ON_EDGE_M, approach_m, edge_under, is_within_reach


class Remainder(NamedTuple):
    passed: int  # the position, among the nodes given, of the last that the robot has passed
    nodes: list[Node]  # from that node on, less the work that is done
    holds: bool = False  # The robot must first be released from that node's hold.


def remainder(
    route: RouteState | None, nodes: Sequence[Node], pose: Pose, config: Config, driving: bool
) -> Remainder | None:
    """What is left to drive, if these nodes are the route that the robot is on.

    It is None for a new route, or if the robot is no longer where that route left it.

    route    the latest, whether or not the board still holds it
    driving  the board is still driving that route
    """
    given = route.given if route else None
    if route is None or given is None or given.passed < 0:
        return None
    here, last = complex(*pose[:2]), given.nodes[given.passed]
    at_last = abs(here - place(last)) <= max(ON_EDGE_M, last.tolerance_m or 0)

    def is_on_way_to(node: Node) -> bool:
        return at_last or off_m(here, place(last), place(node)) <= ON_EDGE_M

    passed = given.passed_in(nodes, is_on_way_to)
    if passed is None:
        return None
    ahead = list(nodes[passed + 1 :])
    if not driving and _starts_again(route, nodes, here, len(ahead)):
        return None
    if not ahead:  # It has arrived. A hold at the goal takes effect when the route is extended.
        return Remainder(passed, [replace(nodes[-1], wait_s=None)]) if at_last else None

    behind = moved(nodes[passed] if passed >= 0 else last, place(last))
    if given.passed == len(given.nodes) - 1:  # It goes on from its goal, whose hold now counts.
        behind = replace(last, wait_s=None) if last.hold and at_last else behind
    elif route.waited_s is not None:  # It was at the last node passed, or else at the goal.
        if at_last and last.wait_s:
            behind = _waited_at(last, route.waited_s)
        elif ahead[0].wait_s and abs(here - place(ahead[0])) <= ON_EDGE_M:
            ahead[0] = _waited_at(ahead[0], route.waited_s)
    left = [behind, *ahead]
    path = as_corners(left)
    away_m = approach_m(path[edge_under(path, pose, config, under_way=True) :], pose)
    if not (driving or is_within_reach(away_m, config)):
        return None
    return Remainder(passed, left, route.holding and at_last and not behind.hold)


def _waited_at(node: Node, waited_s: float) -> Node:
    return replace(node, wait_s=max((node.wait_s or 0) - waited_s, 0.001))


def _starts_again(route: RouteState, nodes: Sequence[Node], here: complex, ahead: int) -> bool:
    """Whether the robot is back on the first node: after a lap, or because it was taken there."""
    first, goal = nodes[0], nodes[-1]
    is_loop = abs(place(goal) - place(first)) <= AT_NODE_M and any(
        abs(place(node) - place(first)) > AT_NODE_M for node in nodes
    )
    at_goal = abs(here - place(goal)) <= max(AT_NODE_M, goal.tolerance_m or 0)
    if is_loop and (not ahead or (ahead == 1 and at_goal)):
        return True
    was_moved = abs(here - complex(*route.left_at)) > ON_EDGE_M
    return was_moved and abs(here - place(first)) <= ON_EDGE_M
