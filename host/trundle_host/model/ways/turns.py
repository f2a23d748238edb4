"""Whether the edges at a node allow the turn on the spot that a way needs there."""

import math
from itertools import pairwise

from trundle_host.model.layout import LayoutData, LayoutEdge

_SLIGHT_DEG = 5  # The board allows this much anywhere, to line up.
_HALF_TURN_DEG = 179.999


def heading_deg(layout: LayoutData, edge: LayoutEdge, at_end: bool) -> float:
    """The way that the robot faces at one end of an edge."""
    points = edge.edge.curve.points if edge.edge.curve else layout.outline(edge)
    steps = [(a, b) for a, b in pairwise(points) if a != b] or [(points[0], points[0])]
    (x0, y0), (x1, y1) = steps[-1 if at_end else 0]
    return math.degrees(math.atan2(y1 - y0, x1 - x0)) + 180 * edge.edge.reverse


def may_turn(
    layout: LayoutData,
    arriving: LayoutEdge | None,
    leaving: LayoutEdge | None,
    facing_deg: float | None = None,
    asked_deg: float | None = None,
) -> bool:
    """Whether both edges allow the turn.

    The board turns the short way, and makes a half turn counter-clockwise.

    facing_deg  the robot's heading, if it is known and no edge arrives
    asked_deg   the heading that the node asks for
    """
    at_end = arriving.turns_at_end if arriving else "both"
    at_start = leaving.turns_at_start if leaving else "both"
    rules = {at_end, at_start} - {"both"}
    if not rules:
        return True
    if arriving:
        facing_deg = heading_deg(layout, arriving, at_end=True)
    if facing_deg is None or "none" in rules or len(rules) > 1:
        return False
    onward_deg = heading_deg(layout, leaving, at_end=False) if leaving else None
    headings = [each for each in (facing_deg, asked_deg, onward_deg) if each is not None]
    turns = [math.remainder(b - a, 360) for a, b in pairwise(headings)]
    needed = {
        "cw" if -_HALF_TURN_DEG < turn < 0 else "ccw" for turn in turns if abs(turn) > _SLIGHT_DEG
    }
    return needed == rules
