"""What the route's own edges allow near a stretch of the planned path."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trundle.config import Config
from trundle_host.analysis.check.geometry import to_line
from trundle_host.analysis.check.results import Result, RuleStatus
from trundle_host.common.text import quote
from trundle_host.log import Log
from trundle_host.log.trips import Trip
from trundle_host.model.footprint import Footprint
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point
from trundle_host.model.units import from_micro

Edges = list[tuple[Node, Node]]

_SAME_PLACE_M = 1e-3
_ON_ROUTE_M = 0.025
_SIDE_POINTS = 9


def edges_along(trip: Trip, first: int, last: int, beyond: int) -> Edges:
    """The edges from node `first` to node `last`, and `beyond` more. A repeated node adds none."""
    edges = []
    for index, a, b in _legs(trip, max(first, 0)):
        if index > last:
            beyond -= 1
            if beyond < 0:
                break
        edges.append((a, b))
    return edges


def _legs(trip: Trip, first: int) -> Iterator[tuple[int, Node, Node]]:
    for index in range(first + 1, trip.route.end + 1):
        a, b = trip.route.nodes.get(index - 1), trip.route.nodes.get(index)
        if not a or not b:
            return  # lost in a hole
        if (a.x, a.y) != (b.x, b.y):
            yield index, a, b


def is_at(trip: Trip, index: int, point: tuple[float, float]) -> bool:
    node = trip.route.nodes.get(index)
    return node is not None and math.dist(point, (node.x, node.y)) < _SAME_PLACE_M


def room(points: Floats, edges: Edges, config: Config) -> tuple[Floats, Floats]:
    """How far the robot is from the edge that leaves it most room, and how far it may be.

    For a circle that is its centre. For a rectangle it is the worst point of its outline, so
    `points` must have headings too. The distance is NaN where the nearest edge states no
    clearance, or a map has measured the corner.
    """
    default_m = from_micro(config.clearance_um)
    clearances_m = [None if b.edge.off_graph else b.edge.clearance_m or default_m for _, b in edges]
    if not any(clearances_m) or any(b.edge.entry for _, b in edges):
        return np.full(points.shape[:-1], np.nan), np.zeros(points.shape[:-1])
    footprint = Footprint.of(config)
    points = _outline(points, footprint)
    off_m, nearest_m = np.full((2, *points.shape[:-1]), np.inf)
    room_m, stated = np.zeros(off_m.shape), np.zeros(off_m.shape, bool)

    def allow(distance_m: Floats, free_m: float) -> None:
        better = distance_m - free_m < off_m - room_m
        off_m[better], room_m[better] = distance_m[better], free_m

    for (a, b), clearance_m in zip(edges, clearances_m, strict=True):
        distance_m = to_line(points, *_extended(a, b, max(footprint.front_m, footprint.back_m)))
        stated = np.where(distance_m < nearest_m, clearance_m is not None, stated)
        nearest_m = np.fmin(nearest_m, distance_m)
        if clearance_m is not None:
            allow(distance_m, clearance_m - footprint.radius_m)
        for node in (a, b):
            if node.free_radius_m is not None:
                centre = node.x, node.y
                allow(to_line(points, centre, centre), node.free_radius_m - footprint.radius_m)
    worst = np.where(stated, off_m - room_m, -np.inf).argmax(axis=-1)[..., np.newaxis]
    off_m, room_m = (np.take_along_axis(each, worst, -1)[..., 0] for each in (off_m, room_m))
    return np.where(stated.any(axis=-1), off_m, np.nan), room_m


def approach(trips: Sequence[Trip], log: Log) -> Iterator[Result]:
    """How far the robot drove off the graph, to get onto a route or across to another."""
    # The first core had no such limit, so its logs hold no setting for it.
    most_m = from_micro(log.config.max_approach_um) if log.meta.core_revision > 1 else None
    results = []
    for trip in trips:
        for off_m, allowed, why in _ways_off_the_graph(trip):
            limit_m = None if allowed else most_m
            status: RuleStatus = (
                "fail" if limit_m is not None and off_m > limit_m + _SAME_PLACE_M else "pass"
            )
            detail = f"{off_m:.3f} m off the graph, {why}"
            results.append(Result("approach", status, detail, off_m, limit_m, "m", trip.started_s))
    results = [each for each in results if (each.worst or 0) > _ON_ROUTE_M]
    if results:
        yield max(results, key=lambda each: (each.status == "fail", each.worst))


def _ways_off_the_graph(trip: Trip) -> Iterator[tuple[float, bool, str]]:
    """Yield each way's length, whether it is exempt from the limit, and what it was for."""
    nodes = trip.route.nodes
    if not (trip.route.set_off and trip.segments):
        return
    if 0 in nodes and trip.passed_before < 0:
        first = nodes[0]
        # A hole may have lost the first segments, so the first that is known may lie further on.
        last = max(trip.segments[0].node, 0 if first.has_work else 1)
        places = [(node.x, node.y) for index, node in nodes.items() if index <= last]
        start = np.array(trip.segments[0].point(0))
        off_m = min(float(to_line(start, *ends)) for ends in pairwise([places[0], *places]))
        # A route of one node asks for exactly that drive, whatever is added to it later.
        exempt = first.edge.off_graph or trip.began_with_one_node
        yield off_m, exempt, f"to join the route at {quote(first.id)}"
    for index, a, b in _legs(trip, max(trip.passed_before, 0)):
        if b.edge.off_graph and index <= max(trip.passed_s, default=0) + 1:
            why = f"on a crossing from one route to another, to ({b.x:.2f}, {b.y:.2f})"
            yield math.dist((a.x, a.y), (b.x, b.y)), True, why


def _outline(poses: Floats, footprint: Footprint) -> Floats:
    """Points on the robot's outline at each pose. They lie along a new axis before the last."""
    if not footprint.is_rectangle:
        return poses[..., np.newaxis, :2]
    along_m = np.append(np.linspace(-footprint.back_m, footprint.front_m, _SIDE_POINTS), 0)
    body = np.add.outer(along_m, np.array([0.5j, -0.5j]) * footprint.width_m).ravel()
    points = (poses[..., :1] + 1j * poses[..., 1:2]) + np.exp(1j * poses[..., 2:]) * body
    return np.stack([points.real, points.imag], axis=-1)


def _extended(a: Node, b: Node, by_m: float) -> tuple[Point, Point]:
    """Lengthen an edge at both ends.

    A robot on a node reaches beyond it, so that floor is free too.
    """
    share = by_m / math.hypot(b.x - a.x, b.y - a.y)
    dx_m, dy_m = (b.x - a.x) * share, (b.y - a.y) * share
    return (a.x - dx_m, a.y - dy_m), (b.x + dx_m, b.y + dy_m)
