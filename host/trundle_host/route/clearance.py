"""Takes each edge's clearance, and each corner's room, from an occupancy map."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from trundle.config import Config
from trundle_host.errors import TrundleError
from trundle_host.model import polyline
from trundle_host.model.bisection import bisect_limit
from trundle_host.model.corner_room import CornerRoom
from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint
from trundle_host.model.polyline import direction, place
from trundle_host.model.route import Node, name_of
from trundle_host.model.segments import Segment
from trundle_host.route.sweep import FAR_M, Gap, Move, gap

_POINT = Footprint()
_ROUNDING_M = 1e-5
_BISECTIONS = 7


class Clearances:
    def __init__(self, floor: Floor, config: Config) -> None:
        self._floor = floor
        self._config = config
        self._footprint = Footprint.of(config)
        self._margin_m = config.margin_um / 1e6

    def fit(self, nodes: Sequence[Node]) -> list[Node]:
        """The same route with the map's numbers in it. Raises for an edge that is blocked."""
        fitted = [self._with_free_radius(nodes, index) for index in range(len(nodes))]
        for index in range(1, len(nodes)):
            edge = replace(nodes[index].edge, clearance_m=self._clearance_m(nodes, index))
            fitted[index] = replace(fitted[index], edge=replace(edge, entry=None))
        for index in range(1, len(nodes) - 1):
            # A clearance that the route states may keep the robot from what the map cannot show.
            stated = any(node.edge.clearance_m is not None for node in nodes[index : index + 2])
            if not stated and polyline.turn_rad(nodes, index):
                after = fitted[index + 1]
                edge = replace(after.edge, entry=self._room(fitted, index))
                fitted[index + 1] = replace(after, edge=edge)
        return fitted

    def verify(self, segments: Sequence[Segment], nodes: Sequence[Node]) -> None:
        """Raises if the planned path touches anything, on the way to the route too."""
        passed = -1
        for segment in segments:
            start = complex(segment.x_m, segment.y_m)
            move = Move(
                start, segment.heading_rad, segment.length_m, segment.turn_rad, segment.reverse
            )
            found = gap(self._floor, self._footprint, move, self._floor.resolution_m)
            if not found.distance_m:
                index = min(passed + (segment.kind != "spin"), len(nodes) - 1)
                name = name_of(nodes[max(index, 0)], max(index, 0))
                what = "turning at" if segment.kind == "spin" else "the way to"
                raise TrundleError(f"{what} node {name}: {self._blocked(found)}")
            passed = segment.node

    def _with_free_radius(self, nodes: Sequence[Node], index: int) -> Node:
        """Add the free radius from the map. It never exceeds what the node or its edges state."""
        node = nodes[index]
        if not self._footprint.is_rectangle:
            return node
        far_m = self._footprint.turning_m + self._margin_m + FAR_M
        free_m = gap(self._floor, _POINT, Move(place(node), 0), far_m).distance_m
        edges_m = [each.edge.clearance_m for each in nodes[index : index + 2]]
        stated_m = edges_m if node.free_radius_m is None else [node.free_radius_m]
        free_m = min(each for each in (free_m, *stated_m) if each is not None)
        return replace(node, free_radius_m=round(free_m, 6))

    def _clearance_m(self, nodes: Sequence[Node], index: int) -> float | None:
        before, node, footprint = nodes[index - 1], nodes[index], self._footprint
        leg = place(node) - place(before)
        if not direction(0, leg):
            return node.edge.clearance_m
        move = Move(place(before), cmath.phase(leg), abs(leg), 0, node.edge.reverse)
        found = gap(self._floor, footprint, move, self._margin_m + FAR_M)
        if not self._is_clear(found):
            edge = f"edge {name_of(before, index - 1)} → {name_of(node, index)}"
            raise TrundleError(f"{edge}: {self._blocked(found)}")
        clearance_m = footprint.half_width_m + found.distance_m
        if (
            footprint.is_rectangle
            and min(footprint.front_m, footprint.back_m) < footprint.half_width_m
        ):
            # The board takes a clearance to hold beyond the ends of an edge as well.
            clearance_m = gap(self._floor, _POINT, move, clearance_m).distance_m
        clearance_m = max(clearance_m, footprint.half_width_m + self._margin_m + _ROUNDING_M)
        stated_m = math.inf if node.edge.clearance_m is None else node.edge.clearance_m
        return min(round(clearance_m, 6), stated_m)

    def _room(self, nodes: Sequence[Node], index: int) -> CornerRoom | None:
        """The first range of radii whose arcs are all clear.

        It is None where the edges' clearance is plainly enough.
        """
        before, node, after = nodes[index - 1 : index + 2]
        turn_rad, footprint = polyline.turn_rad(nodes, index), self._footprint
        tan, course = math.tan(abs(turn_rad) / 2), direction(place(before), place(node))
        widest_m = polyline.longest_tangent_m(nodes, index, self._config) / tan
        strays_m = widest_m * (1 - math.cos(turn_rad / 2))
        swings_m = footprint.turning_m * abs(turn_rad) if footprint.is_rectangle else 0
        clearance_m = min(each.edge.clearance_m or 0 for each in (node, after))
        if footprint.half_width_m + 2 * (self._margin_m + max(strays_m, swings_m)) < clearance_m:
            return None

        def gap_at(radius_m: float) -> Gap:
            start, length_m = place(node) - course * radius_m * tan, radius_m * abs(turn_rad)
            move = Move(start, cmath.phase(course), length_m, turn_rad, node.edge.reverse)
            return gap(self._floor, footprint, move, self._margin_m + FAR_M / 3)

        def limit_m(clear_m: float, blocked_m: float) -> float:
            return bisect_limit(
                lambda radius_m: self._is_clear(gap_at(radius_m)), clear_m, blocked_m, _BISECTIONS
            )

        # Neighbouring arcs overlap, so that nothing can hide between two of them.
        inwards_m = widest_m * (1 / math.cos(turn_rad / 2) - 1)
        steps = math.ceil(2 * inwards_m / max(footprint.half_width_m, self._floor.resolution_m))
        radii_m = np.linspace(0, widest_m, min(max(steps, 12), 400) + 1).tolist()
        least_m, most_m, spare_m = math.inf, polyline.asked_radius_m(node, self._config), math.inf
        for smaller_m, radius_m in pairwise([0.0, *radii_m]):
            found = gap_at(radius_m)
            if self._is_clear(found):
                spare_m = min(spare_m, found.distance_m - self._margin_m)
                if least_m == math.inf and radius_m:
                    least_m, spare_m = limit_m(radius_m, smaller_m), 0
                least_m = min(least_m, radius_m)
            elif least_m < math.inf:
                most_m, spare_m = limit_m(smaller_m, radius_m), 0
                break
        if least_m == math.inf:
            return CornerRoom(widest_m + 0.001, 0, 0)
        return CornerRoom(*(round(max(part, 0), 6) for part in (least_m, most_m, spare_m)))

    def _is_clear(self, found: Gap) -> bool:
        return found.distance_m > max(self._margin_m - _ROUNDING_M, 0)

    def _blocked(self, found: Gap) -> str:
        where = f"blocked at ({found.wall.real:.2f}, {found.wall.imag:.2f}) on {self._floor.name}"
        if not found.distance_m:
            return where
        return (
            f"{where}: the footprint would pass within {found.distance_m * 1e3:.0f} mm, and "
            f"corner.margin_m is {self._margin_m:g}"
        )
