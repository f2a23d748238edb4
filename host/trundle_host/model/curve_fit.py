"""Fits a curve with tangent arcs and lines, in the form that the board knows: rounded corners.

The curve is traced as many short lines. A few of them are kept and extended until they meet, and
each such corner gets the arc that touches both. The corners themselves lie near the curve too, so
the robot keeps to it even where it joins in the middle or an arc has to shrink.
"""

import cmath
import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from trundle_host.errors import TrundleError
from trundle_host.model.curve import Curve
from trundle_host.model.reckoning import Places

END_GAP_M = 0.05  # A curve that misses a node by more than this is not that edge's curve.
_TRACE_M = 2e-5
_DRAWING_M = 0.0007  # A drawn line may have been rounded to the millimetre.
_CORNER_M = 0.002  # How far the corners may lie from the curve.
_ARC_M = 0.002  # How far the arcs may.
_LONGEST_M = 2000
_MOST_TRACED = 200_000
_RADII_M = 0.001, 100


class Bend(NamedTuple):
    place: complex
    radius_m: float


@lru_cache(maxsize=4096)
def bends(curve: Curve, start: complex, end: complex) -> tuple[Bend, ...]:
    """The corners between an edge's two nodes."""
    line = trace(curve, start, end) - start
    if len(line) < 3:
        return ()
    kept = _kept_lines(line)
    corners = [line[0], *(_meeting(line, *pair) for pair in pairwise(kept)), line[-1]]
    legs = np.diff(corners)
    turns = np.angle(legs[1:] * legs[:-1].conj())
    tans = np.pad(np.tan(np.minimum(np.abs(turns), math.radians(179)) / 2), 1)
    # Neighbours share the leg between them so that they get one radius, as on a circle.
    shared_m = np.abs(legs) / np.maximum(tans[:-1] + tans[1:], 1e-9)
    found = []
    for at, first in enumerate(kept[:-1]):
        radius_m = min(0.998 * shared_m[at], 0.998 * shared_m[at + 1], _RADII_M[1])
        nearby = line[kept[max(at - 1, 0)] : kept[min(at + 2, len(kept) - 1)] + 2]
        course = line[first + 1] - line[first]
        while radius_m > _RADII_M[0] and (
            _gaps_m(_arc(corners[at + 1], course, turns[at], radius_m), nearby).max() > _ARC_M
        ):
            radius_m *= 0.9
        place = corners[at + 1] + start
        place = complex(round(place.real, 6), round(place.imag, 6))
        found.append(Bend(place, max(round(float(radius_m), 6), _RADII_M[0])))
    return tuple(found)


def trace(curve: Curve, start: complex, end: complex) -> Places:
    """The curve as short lines from node to node. A small gap at an end is spread along it."""
    curve.require_sound()
    points = np.array([complex(*point) for point in curve.points]) - start
    line = points if curve.degree == 1 else _sampled(curve, points)
    require_ends(curve, start, end)
    gaps = -line[0], end - start - line[-1]
    along_m = np.append(0, np.abs(np.diff(line)).cumsum())
    if along_m[-1] > _LONGEST_M:
        raise TrundleError(f"the curve is longer than the limit of {_LONGEST_M} m")
    line = line + np.interp(along_m, [0, along_m[-1]], gaps)
    if curve.degree == 1:
        line = _thinned(line, _DRAWING_M)
    else:  # The first and the last line are kept short, as they give the headings at the nodes.
        inner = line[(along_m > 10 * _TRACE_M) & (along_m < along_m[-1] - 10 * _TRACE_M)]
        line = np.concatenate([line[:1], _thinned(inner, _TRACE_M), line[-1:]])
    return np.asarray(line[np.append(True, np.diff(line) != 0)] + start)


def require_ends(curve: Curve, start: complex, end: complex) -> None:
    """Raises if the curve misses one of its edge's nodes."""
    knots, degree, points = curve.all_knots, curve.degree, curve.points
    if knots[0] != knots[degree] or knots[-1] != knots[-degree - 1]:
        points = tuple(sketch(curve))  # It is not clamped, so it ends short of its control points.
    for node, point, which in ((start, points[0], "begins"), (end, points[-1], "ends")):
        if (gap_m := abs(complex(*point) - node)) > END_GAP_M:
            raise TrundleError(f"the curve {which} {gap_m:.3f} m from its node")


def sketch(curve: Curve) -> list[tuple[float, float]]:
    """A few points along the curve, enough to draw it and to compare its length with others."""
    if curve.degree == 1:
        return list(curve.points)
    breaks = np.unique(curve.all_knots[curve.degree : -curve.degree])
    at = _evaluator(curve, np.array([complex(*point) for point in curve.points]))
    line = at(np.unique(np.linspace(breaks[:-1], breaks[1:], 25))).round(6)
    return list(zip(line.real.tolist(), line.imag.tolist(), strict=True))


def distance_along_m(curve: Curve, start: complex, end: complex, place: complex) -> float:
    """How far along the curve its nearest point to `place` lies."""
    line = _line_string(trace(curve, start, end))
    return float(line.project(shapely.Point(place.real, place.imag)))


def _evaluator(curve: Curve, points: Places) -> Callable[[NDArray[np.float64]], Places]:
    from scipy.interpolate import BSpline  # It is slow to import, and a drawn line needs none.

    weights = np.array(curve.weights or np.ones(len(points)))
    knots = np.array(curve.all_knots)
    rows = np.column_stack([points.real * weights, points.imag * weights, weights])
    spline = BSpline(knots, rows, curve.degree)

    def at(parameters: NDArray[np.float64]) -> Places:
        x, y, weight = spline(parameters).T
        return np.asarray((x + 1j * y) / weight)

    return at


def _sampled(curve: Curve, points: Places) -> Places:
    at = _evaluator(curve, points)
    breaks = np.unique(curve.all_knots[curve.degree : -curve.degree])
    near_ends = np.geomspace(1e-6, 0.1, 16) * (breaks[-1] - breaks[0])
    spread = np.linspace(breaks[:-1], breaks[1:], 9).ravel()
    parameters = np.unique([*spread, *(breaks[0] + near_ends), *(breaks[-1] - near_ends)])
    for _ in range(60):
        line, middles = at(parameters), (parameters[:-1] + parameters[1:]) / 2
        coarse = np.abs(at(middles) - (line[:-1] + line[1:]) / 2) > _TRACE_M
        if not coarse.any() and np.isfinite(line).all():
            return line
        parameters = np.union1d(parameters, middles[coarse])
        if len(parameters) > _MOST_TRACED:
            break
    raise TrundleError("the curve is too long or winds too much to be traced")


def _line_string(line: Places) -> shapely.LineString:
    return shapely.LineString(np.column_stack([line.real, line.imag]))


def _thinned(line: Places, tolerance_m: float) -> Places:
    if len(line) < 3:
        return line
    # Thinning would not see that a line doubles back on itself, so it is split where it does.
    line = line[np.append(True, np.diff(line) != 0)]
    steps = np.diff(line)
    turns_back = np.abs(np.angle(steps[1:] * steps[:-1].conj())) > math.radians(170)
    kept = [line[:1]]
    for first, last in pairwise(np.unique([0, *np.flatnonzero(turns_back) + 1, len(line) - 1])):
        part = _line_string(line[first : last + 1]).simplify(tolerance_m, preserve_topology=False)
        kept.append(shapely.get_coordinates(part)[1:] @ np.array([1, 1j]))
    return np.concatenate(kept)


def _kept_lines(line: Places) -> list[int]:
    """Choose as few of the short lines as possible, and return the index at which each begins."""
    kept, last = [0], len(line) - 2
    while kept[-1] < last:
        first, reach, step = kept[-1], kept[-1] + 1, 16
        while step:
            further = min(reach + step, last)
            if further > reach and _stands_for(line, first, further):
                reach = further
            else:
                step //= 2
        kept.append(reach)
    # Very little may be left for the last corner, so the last two corners share what remains.
    if len(kept) > 2:
        first = kept[-3]
        along_m = np.abs(np.diff(line[first:])).cumsum()
        middle = first + int(np.searchsorted(along_m, along_m[-1] / 2))
        is_between = first < middle < kept[-2]
        if is_between and _stands_for(line, first, middle) and _stands_for(line, middle, last):
            kept[-2] = middle
    return kept


def _meeting(line: Places, first: int, last: int) -> complex:
    """The point where one line, extended, meets a later one.

    It is NaN if that point does not lie between them.
    """
    if last == first + 1:
        return complex(line[last])
    leaving, arriving = line[first + 1] - line[first], line[last + 1] - line[last]
    across, sine = line[last] - line[first + 1], (leaving.conjugate() * arriving).imag
    ahead, behind = (across.conjugate() * arriving).imag, (leaving.conjugate() * across).imag
    if not sine or ahead / sine < 0 or behind / sine < 0:
        return cmath.nan
    return complex(line[first + 1] + leaving * ahead / sine)


def _stands_for(line: Places, first: int, last: int) -> bool:
    """Whether one corner between these two lines may replace all that lies between them."""
    corner = _meeting(line, first, last)
    if cmath.isnan(corner):
        return False
    between, corners = line[first + 1 : last + 1], np.array([line[first], corner, line[last + 1]])
    gaps_m = _gaps_m(corners[1:2], line[first : last + 2]), _gaps_m(between, corners)
    return bool(max(each.max() for each in gaps_m) <= _CORNER_M)


def _arc(corner: complex, course: complex, turn_rad: float, radius_m: float) -> Places:
    angles = np.linspace(0, turn_rad, 9)
    along = math.copysign(radius_m, turn_rad) * (np.sin(angles) + 1j * (1 - np.cos(angles)))
    tangent_m = radius_m * math.tan(min(abs(turn_rad), math.radians(179)) / 2)
    return np.asarray(corner + course / abs(course) * (along - tangent_m))


def _gaps_m(places: Places, line: Places) -> NDArray[np.float64]:
    """The distance from each place to the nearest point of a line."""
    steps, offsets = np.diff(line), places[:, np.newaxis] - line[:-1]
    shares = np.clip((offsets / steps).real, 0, 1)
    return np.asarray(np.abs(offsets - shares * steps).min(axis=1))
