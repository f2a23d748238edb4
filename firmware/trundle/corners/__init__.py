"""Rounds the corners of a route, in metres, with the planner that the robot itself runs.

It works in floats and allocates, so it is not for the tick, which never imports it.
"""

from trundle.compat import TYPE_CHECKING
from trundle.corners import inputs, planning
from trundle.corners.path import Path, PathPoint
from trundle.corners.records import Corner, Segment

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

__all__ = ["Corner", "Path", "PathPoint", "Segment", "smooth"]


def smooth(
    points: "Iterable[Any]",
    radius_m: float,
    *,
    fallback: str = "auto",
    clearance_m: "float | None" = None,
    start: "Sequence[float] | None" = None,
    min_radius_m: "float | None" = None,
    footprint_radius_m: "float | None" = None,
    margin_m: "float | None" = None,
) -> Path:
    """The path along the points, with an arc at each corner. Raises ValueError for bad input.

    points              each is (x, y) in metres, or a dict with the keys of a route file's node
    radius_m            of the arcs. With 0, the path stops and turns at every corner
    fallback            where that arc does not fit: "auto", "stop" or "chord"
    clearance_m         the free floor on each side of every edge; by default unknown
    start               (x, y) or (x, y, heading_rad), from where the path joins the first edge
    min_radius_m        the smallest arc that "auto" may use; by default 0.15
    footprint_radius_m  what the robot itself takes of the clearance; by default 0.2
    margin_m            what is kept free beyond that; by default 0.025
    """
    config = inputs.config_for(
        radius_m, fallback, clearance_m, min_radius_m, footprint_radius_m, margin_m
    )
    route = inputs.Route(points, start, stops=not config.radius_um)
    decided, segments = planning.plan(route, config)
    return Path(route, decided, segments)
