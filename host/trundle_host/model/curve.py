"""The shape of an edge that is not straight."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, Self

from trundle_host.common.keys import key_name
from trundle_host.common.text import number, quote
from trundle_host.errors import TrundleError

MOST_POINTS = 10_000
HIGHEST_DEGREE = 15
FARTHEST_M = 1e8  # This is beyond any map projection of the Earth.
_WIDEST_SPAN = 1e30  # Between two knots. The evaluation divides by each span.
_LARGEST_WEIGHT = 1e6


@dataclass(frozen=True)
class Curve:
    """A NURBS on the map, from one node to the next. With only `points` it is a drawn line.

    points   the control points as (x, y) in metres, both ends included
    degree   1 joins the points by straight lines
    knots    as many as points + degree + 1; by default they are uniform and clamped
    weights  one for each point; by default all are 1
    """

    points: tuple[tuple[float, float], ...]
    degree: int = 1
    knots: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        # Lists and arrays become tuples, so that curves can be compared and remembered.
        object.__setattr__(self, "points", tuple((float(x), float(y)) for x, y in self.points))
        object.__setattr__(self, "knots", tuple(map(float, self.knots)))
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))

    @classmethod
    def from_trajectory(cls, trajectory: Any) -> Self:
        """From the `trajectory` of LIF or VDA 5050, or a list of [x, y]. Raises if it is not valid.

        trajectory  as parsed JSON
        """
        if isinstance(trajectory, list):
            trajectory = {"controlPoints": trajectory}
        keys = _keys(trajectory, ("control_points", "degree", "knot_vector"))
        points = [
            dict(zip("xy", point, strict=False))
            if isinstance(point, list)
            else _keys(point, ("x", "y", "weight"))
            for point in _list(keys.get("control_points"), "controlPoints")
        ]
        degree = _number(keys.get("degree", 1), "degree")
        if not degree.is_integer():
            raise TrundleError(f"the curve's degree must be a whole number, not {degree:g}")
        weights = tuple(_number(point.get("weight", 1), "weight") for point in points)
        knots = _list(keys.get("knot_vector", []), "knotVector")
        curve = cls(
            tuple((_number(point.get("x"), "x"), _number(point.get("y"), "y")) for point in points),
            int(degree),
            tuple(_number(knot, "knot") for knot in knots),
            weights if any(weight != 1 for weight in weights) else (),
        )
        curve.require_sound()
        usual = replace(curve, knots=())
        return usual if usual.all_knots == curve.knots else curve

    def as_trajectory(self) -> dict[str, Any]:
        """The reverse of `from_trajectory`."""
        points = [{"x": x, "y": y} for x, y in self.points]
        for point, weight in zip(points, self.weights, strict=False):
            point["weight"] = weight
        return {"degree": self.degree, "knotVector": list(self.all_knots), "controlPoints": points}

    @property
    def all_knots(self) -> tuple[float, ...]:
        """`knots`, or else the default ones."""
        spans = len(self.points) - self.degree
        inner = (at / spans for at in range(spans + 1))
        return self.knots or (*[0.0] * self.degree, *inner, *[1.0] * self.degree)

    def require_sound(self) -> None:
        """Raises, with the cause, unless this is one unbroken curve."""
        if cause := self._flaw() or self._flaw_of_knots():
            raise TrundleError(f"the curve {cause}")

    def _flaw(self) -> str:
        count = len(self.points)
        if not (isinstance(self.degree, int) and 1 <= self.degree <= HIGHEST_DEGREE):
            return f"must have a degree from 1 to {HIGHEST_DEGREE}, not {self.degree:g}"
        if count > MOST_POINTS:
            return f"has more than the limit of {MOST_POINTS} points"
        if count <= self.degree:
            return f"has {count} points, and its degree needs at least {self.degree + 1}"
        if not all(abs(part) <= FARTHEST_M for point in self.points for part in point):
            return "has a point that is not a number, or is too far out"
        if self.weights and len(self.weights) != count:
            return f"has {len(self.weights)} weights for {count} points"
        if not all(1 / _LARGEST_WEIGHT <= weight <= _LARGEST_WEIGHT for weight in self.weights):
            return f"must have weights from {1 / _LARGEST_WEIGHT:g} to {_LARGEST_WEIGHT:g}"
        return ""

    def _flaw_of_knots(self) -> str:
        knots, needed = self.all_knots, len(self.points) + self.degree + 1
        if len(knots) != needed:
            return f"has {len(knots)} knots, and needs {needed}, which is points + degree + 1"
        if not all(map(math.isfinite, knots)) or any(b < a for a, b in pairwise(knots)):
            return "has knots that decrease, or are not numbers"
        if any(a != b and not 1 / _WIDEST_SPAN < b - a < _WIDEST_SPAN for a, b in pairwise(knots)):
            return "has knots that are too close together, or too far apart"
        first, last = knots[self.degree], knots[-self.degree - 1]
        if first == last:
            return "has knots that leave it no length"
        for knot, same in groupby(knots):
            if len(list(same)) > self.degree + (not first < knot < last):
                return f"has knots that break it in two: {knot:g} is repeated too often"
        return ""


def _keys(value: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """Pick out the known keys. Both standards allow others beside them."""
    if not isinstance(value, Mapping):
        raise TrundleError(f"the curve needs keys and values, not {quote(value)}")
    keys = {key_name(key): item for key, item in value.items() if item is not None}
    return {key: keys[key] for key in known if key in keys}


def _list(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise TrundleError(f"the curve's {name} must be a list")
    if len(value) > MOST_POINTS + HIGHEST_DEGREE + 1:
        raise TrundleError(f"the curve has more than the limit of {MOST_POINTS} points")
    return value


def _number(value: Any, name: str) -> float:
    try:
        return number(str(value))
    except ValueError as error:
        raise TrundleError(f"the curve's {name}: {error}") from None
