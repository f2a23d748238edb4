"""The curve that a GeoJSON line's own points draw."""

import math
from typing import Any

from trundle_host.errors import TrundleError
from trundle_host.model.curve import Curve
from trundle_host.model.route import Node

NEAR_M = 0.05  # An end that lies further from its node is worth a note.
_FARTHEST_M = 1.0


def drawn_points(coordinates: Any) -> list[Any]:
    """The points of a LineString, or of all the parts of a MultiLineString."""
    if not isinstance(coordinates, list):
        return []
    is_multi = all(
        isinstance(part, list) and part and type(part[0]) is list for part in coordinates
    )
    return [point for part in coordinates for point in part] if is_multi else coordinates


def drawn_curve(points: list[Any], start: Node, end: Node) -> tuple[Curve, float]:
    """The line with its ends on the nodes, and how far one of them had to move.

    One line is often drawn for both directions of an aisle, so it may run either way.
    """
    ends = (start.x, start.y), (end.x, end.y)
    drawn = Curve.from_trajectory(points).points

    def gap_m(line: tuple[tuple[float, float], ...]) -> float:
        return max(math.dist(line[0], ends[0]), math.dist(line[-1], ends[1]))

    line = min(drawn, drawn[::-1], key=gap_m)
    if gap_m(line) > _FARTHEST_M:
        raise TrundleError(
            f"its drawn line ends {gap_m(line):.2f} m from its node; move it there, or leave it "
            "only two points for a straight edge"
        )
    return Curve((ends[0], *line[1:-1], ends[1])), gap_m(line)
