"""What the route's own edges allow near a stretch of the planned path."""

import math
from collections.abc import Iterator

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.geometry import to_line
from trundle_host.log.trips import Trip
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node

Edges = list[tuple[Node, Node]]

_SAME_PLACE_M = 1e-3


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
    for index in range(first + 1, trip.last + 1):
        a, b = trip.nodes.get(index - 1), trip.nodes.get(index)
        if not a or not b:
            return  # lost in a hole
        if (a.x, a.y) != (b.x, b.y):
            yield index, a, b


def is_at(trip: Trip, index: int, point: tuple[float, float]) -> bool:
    node = trip.nodes.get(index)
    return node is not None and math.dist(point, (node.x, node.y)) < _SAME_PLACE_M


def room(points: Floats, edges: Edges, config: Config) -> tuple[Floats, Floats]:
    """How far each point is from the edge that leaves it most room, and how far it may be.

    The distance is NaN where the nearest edge states no clearance.
    """
    off_m, nearest_m = np.full((2, *points.shape[:-1]), np.inf)
    room_m, stated = np.zeros(off_m.shape), np.zeros(off_m.shape, bool)
    default_m = None if config.clearance_um == codes.UNSET else config.clearance_um / 1e6
    clearances_m = [b.edge.clearance_m or default_m for _, b in edges]
    for (a, b), clearance_m in zip(edges, clearances_m, strict=True) if any(clearances_m) else ():
        distance_m = to_line(points, (a.x, a.y), (b.x, b.y))
        stated = np.where(distance_m < nearest_m, clearance_m is not None, stated)
        nearest_m = np.fmin(nearest_m, distance_m)
        if clearance_m is not None:
            free_m = clearance_m - config.footprint_um / 1e6
            better = distance_m - free_m < off_m - room_m
            off_m, room_m = np.where(better, distance_m, off_m), np.where(better, free_m, room_m)
    return np.where(stated, off_m, np.nan), room_m
