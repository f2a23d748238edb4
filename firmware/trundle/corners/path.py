"""A smoothed path, and the pose at any distance along it."""

import math

from trundle.compat import TYPE_CHECKING
from trundle.corners.records import Corner, Segment, ideal_length_m, wrapped

if TYPE_CHECKING:
    from trundle.corners.inputs import Route

_END_SLACK_M = 0.001  # A distance this far beyond an end is rounding, and means the end.
_MOST_SAMPLES = 10_000_000


class PathPoint:
    """A place on a path.

    s_m          the distance from the start of the path
    x_m, y_m     where it is
    heading_rad  the direction of travel, counter-clockwise from x and within ±π
    curvature    in 1/m: positive in a turn to the left, and 0 on a line
    """

    def __init__(self, s_m: float, segment: Segment, fraction: float) -> None:
        self.s_m = s_m
        self.x_m, self.y_m = segment.point(fraction)
        self.heading_rad = wrapped(segment.heading_rad + segment.turn_rad * fraction)
        self.curvature = 0.0
        if segment.kind == "arc":
            self.curvature = math.copysign(1 / segment.radius_m, segment.turn_rad)

    def __repr__(self) -> str:
        return (
            f"PathPoint(s_m={self.s_m:.3f}, x_m={self.x_m:.3f}, y_m={self.y_m:.3f}, "
            f"heading_rad={self.heading_rad:.3f}, curvature={self.curvature:.3f})"
        )


class Path:
    """What `smooth` gives.

    corners         a `Corner` for each point but the first and the last
    segments        the lines, arcs and turns on the spot, each a `Segment`, as they are driven
    length_m        the length of those segments
    ideal_length_m  the same with each chord as one straight line, as `trundle plan` reports it
    """

    def __init__(
        self, route: "Route", decided: "dict[int, Corner]", segments: "list[Segment]"
    ) -> None:
        self.corners = [
            decided.get(index) or Corner(route.name(index), index)
            for index in range(1, len(route.places) - 1)
        ]
        self.segments = segments
        if route.has_heading:
            self.segments = segments[0].turn_to_face(route.heading_rad) + segments
        self.ideal_length_m = ideal_length_m(route.places, decided, segments)
        # A start on the goal leaves only a line of no length.
        self._driven = [each for each in segments if each.length_m] or segments[:1]
        self._starts_m = []
        self.length_m = 0.0
        for segment in self._driven:
            self._starts_m.append(self.length_m)
            self.length_m += segment.length_m

    def __repr__(self) -> str:
        counts = f"{len(self.corners)} corners, {len(self.segments)} segments"
        return f"Path({self.length_m:.3f} m, {counts})"

    def at(self, s_m: float) -> PathPoint:
        """The point `s_m` along the path. Raises ValueError beyond its ends.

        Where two segments meet, it has the heading and the curvature of the one that leaves.
        """
        if not -_END_SLACK_M <= s_m <= self.length_m + _END_SLACK_M:
            raise ValueError(f"s_m must be from 0 to {self.length_m:.3f}, not {s_m}")
        s_m = max(0.0, min(s_m, self.length_m))
        low, high = 0, len(self._driven)
        while high - low > 1:  # MicroPython has no `bisect`.
            middle = (low + high) // 2
            low, high = (middle, high) if self._starts_m[middle] <= s_m else (low, middle)
        segment = self._driven[low]
        return PathPoint(s_m, segment, (s_m - self._starts_m[low]) / (segment.length_m or 1))

    def sample(self, step_m: float) -> "list[PathPoint]":
        """A point every `step_m` from the start, and then the end."""
        if not (0 < step_m < 1e9 and self.length_m / step_m < _MOST_SAMPLES):
            raise ValueError(
                f"step_m must be above 0, and give fewer than {_MOST_SAMPLES} points; not {step_m}"
            )
        # A last step of a micrometre or so would only repeat the end.
        steps = math.ceil((self.length_m - 1e-5) / step_m)
        points = [self.at(index * step_m) for index in range(steps)]
        points.append(self.at(self.length_m))
        return points
