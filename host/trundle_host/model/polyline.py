"""Geometry on a route's nodes. A place is a complex number, x + iy, in metres."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from trundle.config import Config
from trundle_host.model.route import Node, Pose

Selection = list[tuple[int, Node]]  # the nodes to send, each with its index among those given

SAME_PLACE_M = 1e-4


def place(node: Node) -> complex:
    return complex(node.x, node.y)


def seen_from(pose: Pose, viewer: Pose) -> Pose:
    """The pose in the frame of `viewer`: x is ahead of it, and y to its left."""
    way = complex(pose.x_m - viewer.x_m, pose.y_m - viewer.y_m) * cmath.rect(1, -viewer.heading_rad)
    return Pose(way.real, way.imag, math.remainder(pose.heading_rad - viewer.heading_rad, math.tau))


def moved(node: Node, to: complex) -> Node:
    """A node at another place, with the same id and edge. It asks for no stop or other work."""
    return Node(to.real, to.imag, node.id, edge=node.edge)


def direction(start: complex, end: complex) -> complex:
    """The unit vector from one place to another, or zero if they are the same place."""
    length_m = abs(end - start)
    return (end - start) / length_m if length_m > SAME_PLACE_M else 0j


def along_m(point: complex, start: complex, end: complex) -> float:
    """How far from `start` towards `end` the point lies."""
    return ((point - start) * direction(start, end).conjugate()).real


def nearest(point: complex, start: complex, end: complex) -> complex:
    """The place on an edge that is nearest to a point."""
    return start + direction(start, end) * min(max(along_m(point, start, end), 0), abs(end - start))


def off_m(point: complex, start: complex, end: complex) -> float:
    """The distance from a point to an edge."""
    return abs(point - nearest(point, start, end))


def turn_rad(nodes: Sequence[Node], index: int) -> float:
    """The signed turn at a node. It is zero at an end, a stop or a reversal, which get no arc."""
    if not 0 < index < len(nodes) - 1:
        return 0.0
    before, node, after = nodes[index - 1 : index + 2]
    incoming, outgoing = direction(place(before), place(node)), direction(place(node), place(after))
    if node.stops or node.edge.reverse != after.edge.reverse or not (incoming and outgoing):
        return 0.0
    turn = cmath.phase(outgoing / incoming)
    return turn if abs(turn) <= math.radians(179) else 0.0


def asked_radius_m(node: Node, config: Config) -> float:
    return config.radius_um / 1e6 if node.radius_m is None else node.radius_m


def longest_tangent_m(nodes: Sequence[Node], index: int, config: Config) -> float:
    """How far from a node its arc may reach."""
    turn = abs(turn_rad(nodes, index))
    if not turn:
        return 0.0
    legs_m = (abs(place(b) - place(a)) for a, b in pairwise(nodes[index - 1 : index + 2]))
    return min(asked_radius_m(nodes[index], config) * math.tan(turn / 2), *legs_m)


def merge_point(
    nodes: Sequence[Node], index: int, start: complex, ahead_m: float, tolerance_m: float
) -> tuple[int, Node]:
    """Where to come onto a route: `ahead_m` beyond `start`, which lies on the edge to `index`.

    It is sooner where a node asks for something, or the route bends by more than `tolerance_m`.
    The result stands in for the last node before that point, and has its index.
    """
    passed: list[complex] = []
    at, edge = start, nodes[index].edge
    for each in range(index, len(nodes)):
        node = nodes[each]
        step_m = min(abs(place(node) - at), ahead_m)
        onward = at + direction(at, place(node)) * step_m
        if node.edge != edge or any(off_m(point, start, onward) > tolerance_m for point in passed):
            return each - 1, nodes[each - 1]
        ahead_m -= step_m
        if not ahead_m and abs(place(node) - onward) > tolerance_m:
            return each - 1, replace(moved(nodes[each - 1], onward), edge=edge)
        if not ahead_m or not node.is_plain:
            return each, node
        at = place(node)
        passed.append(at)
    return len(nodes) - 1, nodes[-1]
