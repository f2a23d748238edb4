"""What the route's own edges allow near a stretch of the planned path."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.geometry import to_line
from trundle_host.analysis.check.results import Result
from trundle_host.common.text import quote
from trundle_host.log.trips import Trip
from trundle_host.model.footprint import Footprint
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point

Edges = list[tuple[Node, Node]]

_SAME_PLACE_M = 1e-3
_ON_ROUTE_M = 0.025
_SIDE_POINTS = 9


def edges_along(trip: Trip, first: int, last: int, beyond: int) -> Edges:
    """From node `first` to node `last`, and `beyond` more. A repeated node makes no edge."""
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
    default_m = None if config.clearance_um == codes.UNSET else config.clearance_um / 1e6
    clearances_m = [b.edge.clearance_m or default_m for _, b in edges]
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


def approach(trips: Sequence[Trip], config: Config) -> Iterator[Result]:
    """How far the robot drove off the graph to get onto a route, where it did."""
    found = []
    for trip in trips:
        if (
            trip.route.set_off
            and trip.segments
            and 0 in trip.route.nodes
            and trip.passed_before < 0
        ):
            first, second = trip.route.nodes[0], trip.route.nodes.get(1, trip.route.nodes[0])
            start = np.array(trip.segments[0].point(0))
            off_m = float(to_line(start, (first.x, first.y), (second.x, second.y)))
            found.append((off_m, trip.started_s, first.id))
    off_m, t_s, name = max(found, default=(0.0, 0.0, ""))
    if off_m > _ON_ROUTE_M:
        most_m = None if config.max_approach_um == codes.UNSET else config.max_approach_um / 1e6
        detail = f"{off_m:.3f} m off the graph, to join the route at {quote(name)}"
        kept = most_m is None or off_m <= most_m + _SAME_PLACE_M
        yield Result("approach", "pass" if kept else "fail", detail, off_m, most_m, "m", t_s)


def _outline(poses: Floats, footprint: Footprint) -> Floats:
    """Points of the robot, on a new axis before the last."""
    if not footprint.is_rectangle:
        return poses[..., np.newaxis, :2]
    along_m = np.append(np.linspace(-footprint.back_m, footprint.front_m, _SIDE_POINTS), 0)
    body = np.add.outer(along_m, np.array([0.5j, -0.5j]) * footprint.width_m).ravel()
    points = (poses[..., :1] + 1j * poses[..., 1:2]) + np.exp(1j * poses[..., 2:]) * body
    return np.stack([points.real, points.imag], axis=-1)


def _extended(a: Node, b: Node, by_m: float) -> tuple[Point, Point]:
    """A robot that stands on a node reaches beyond it, so that floor is taken to be free too."""
    share = by_m / math.hypot(b.x - a.x, b.y - a.y)
    dx_m, dy_m = (b.x - a.x) * share, (b.y - a.y) * share
    return (a.x - dx_m, a.y - dy_m), (b.x + dx_m, b.y + dy_m)
