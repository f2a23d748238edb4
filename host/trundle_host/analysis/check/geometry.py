"""Distances from many points to a line or an arc. It shares no arithmetic with the firmware."""

import math

import numpy as np

from trundle_host.model.reckoning import Floats, wrapped
from trundle_host.model.route import Point
from trundle_host.model.segments import Segment


def to_line(points: Floats, start: Point, end: Point) -> Floats:
    """`points` has x and y on its last axis."""
    x, y = points[..., 0] - start[0], points[..., 1] - start[1]
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy or 1), 0, 1)
    distance: Floats = np.hypot(x - along * dx, y - along * dy)
    return distance


def to_segment(points: Floats, segment: Segment) -> Floats:
    start, end = segment.point(0), segment.point(1)
    if segment.kind != "arc" or not segment.turn_rad:
        return to_line(points, start, end)
    left_m = math.copysign(segment.radius_m, segment.turn_rad)
    x = points[..., 0] - (segment.x_m - left_m * math.sin(segment.heading_rad))
    y = points[..., 1] - (segment.y_m + left_m * math.cos(segment.heading_rad))
    middle = segment.heading_rad + segment.turn_rad / 2 - math.copysign(math.pi / 2, left_m)
    from_middle = wrapped(np.arctan2(y, x) - middle)
    to_ends = np.minimum(to_line(points, start, start), to_line(points, end, end))
    beside = np.abs(from_middle) <= abs(segment.turn_rad) / 2
    return np.where(beside, np.abs(np.hypot(x, y) - segment.radius_m), to_ends)


def along_segment(poses: Floats, segment: Segment) -> Floats:
    """How far along it each pose is: in metres, or in radians for a spin."""
    x, y = poses[..., 0] - segment.x_m, poses[..., 1] - segment.y_m
    cos, sin = math.cos(segment.heading_rad), math.sin(segment.heading_rad)
    ahead, left = x * cos + y * sin, y * cos - x * sin
    side, half = math.copysign(1, segment.turn_rad), abs(segment.turn_rad) / 2
    # Angles are wrapped about the middle of the turn, so that half a turn does not flip.
    if segment.kind == "spin":
        return wrapped(side * (poses[..., 2] - segment.heading_rad) - half) + half
    if segment.kind == "arc":
        turned = np.arctan2(ahead, segment.radius_m - side * left)
        return (wrapped(turned - half) + half) * segment.radius_m
    return ahead
