"""Checks what `smooth` is given, and converts it to the planner's integers."""

import math

from trundle import codes, layouts, node_codec
from trundle.compat import TYPE_CHECKING
from trundle.config import FIELDS, WORKSPACE_UM, Config
from trundle.fixed import MICRO
from trundle.generated.settings import DEFAULTS, LEAST, MOST

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from trundle.corners.records import Point

_REACH_M = WORKSPACE_UM // MICRO
_FARTHEST_M = 1e9
_SAME_PLACE_M = 1e-4
_FALLBACKS = ("auto", "stop", "chord")  # by their codes
_NODE_WORDS = 1 + len(layouts.COMMANDS[codes.NODE].split())


def config_for(
    radius_m: float,
    fallback: str,
    clearance_m: "float | None",
    min_radius_m: "float | None",
    footprint_radius_m: "float | None",
    margin_m: "float | None",
) -> Config:
    """The reference robot's settings, with those that are given in their place."""
    config = Config(DEFAULTS)
    if fallback not in _FALLBACKS:
        raise ValueError(f"fallback must be auto, stop or chord, not {fallback!r}")
    config.fallback = _FALLBACKS.index(fallback)
    config.radius_um = 0 if radius_m == 0 else _word("radius_um", "radius_m", radius_m)
    for field, name, value in (
        ("clearance_um", "clearance_m", clearance_m),
        ("min_radius_um", "min_radius_m", min_radius_m),
        ("footprint_um", "footprint_radius_m", footprint_radius_m),
        ("margin_um", "margin_m", margin_m),
    ):
        if value is not None:
            setattr(config, field, _word(field, name, value))
    return config


class Route:
    """The points and the start, relative to an origin that puts them all within the map."""

    def __init__(
        self, points: "Iterable[Any]", start: "Sequence[float] | None", stops: bool
    ) -> None:
        self.places: list[Point] = []
        self._keys: dict[int, dict[str, Any]] = {}  # by index, for the points that have any
        self._stops = stops
        for point in points:
            index = len(self.places)
            if isinstance(point, dict):
                self._keys[index] = _keys_of(point, index)
                point = point.get("x"), point.get("y")
            x_m, y_m = _numbers(point, (2,), f"point {index} must be x and y")
            self.places.append((x_m, y_m))
        self.start_m = self.places[0] if self.places else (0.0, 0.0)
        self.heading_rad = self._first_heading_rad()
        self.has_heading = False
        if start is not None:
            parts = _numbers(start, (2, 3), "start must be x, y and perhaps heading_rad")
            self.start_m = parts[0], parts[1]
            self.has_heading = len(parts) == 3
            self.heading_rad = parts[2] if self.has_heading else self.heading_rad
        self.origin_m = self._origin_m()

    def name(self, index: int) -> str:
        return str(self._keys.get(index, {}).get("id", index))

    def place_um(self, place_m: "Point") -> "tuple[int, int]":
        x_m, y_m = place_m[0] - self.origin_m[0], place_m[1] - self.origin_m[1]
        return round(x_m * MICRO), round(y_m * MICRO)

    def command(self, index: int) -> "list[int]":
        """All the words of the point's NODE command."""
        keys = {"radius_m": 0} if self._stops else {}
        keys.update(self._keys.get(index, {}))
        if not index:
            keys["edge.off_graph"] = True  # No robot moves here, so the start may be anywhere.
        x_um, y_um = self.place_um(self.places[index])
        try:
            words = node_codec.encode(index, x_um, y_um, keys, index + 1 < len(self.places))
        except (TypeError, ValueError) as error:
            raise ValueError(f"point {self.name(index)}: {error}")  # noqa: B904
        return words + [codes.UNSET] * (_NODE_WORDS - len(words))

    def _first_heading_rad(self) -> float:
        """The heading that needs no turn to drive the first edge."""
        for index, (x_m, y_m) in enumerate(self.places):
            dx_m, dy_m = x_m - self.places[0][0], y_m - self.places[0][1]
            if dx_m * dx_m + dy_m * dy_m > _SAME_PLACE_M * _SAME_PLACE_M:
                reverse = self._keys.get(index, {}).get("edge.reverse")
                return math.atan2(dy_m, dx_m) + math.pi * bool(reverse)
        raise ValueError("a path needs at least two points that are not in the same place")

    def _origin_m(self) -> "Point":
        lows, highs = (
            [pick(self.start_m[axis], pick(each[axis] for each in self.places)) for axis in (0, 1)]
            for pick in (min, max)
        )
        middle = round((lows[0] + highs[0]) / 2), round((lows[1] + highs[1]) / 2)
        for origin in ((0, 0), middle):
            if all(max(origin[at] - lows[at], highs[at] - origin[at]) <= _REACH_M for at in (0, 1)):
                return origin
        span_m = max(highs[0] - lows[0], highs[1] - lows[1])
        raise ValueError(
            f"the points and the start span {span_m:.1f} m, and the planner's map is "
            f"{2 * _REACH_M} m across"
        )


def _word(field: str, name: str, value: float) -> int:
    at = FIELDS.split().index(field)
    least, most = LEAST[at] / MICRO, MOST[at] / MICRO
    try:
        if least <= value <= most:
            return round(float(value) * MICRO)
    except TypeError:
        pass
    raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value}")


def _numbers(values: "Any", counts: "Sequence[int]", rule: str) -> "list[float]":
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    is_text = isinstance(values, str)
    if is_text or len(numbers) not in counts or not all(abs(n) < _FARTHEST_M for n in numbers):
        raise ValueError(f"{rule}, as finite numbers within 10^9, not {values!r}")
    return numbers


def _keys_of(point: "dict[str, Any]", index: int) -> "dict[str, Any]":
    """The point's keys as `node_codec` takes them, with those of its edge after "edge."."""
    keys = {key: value for key, value in point.items() if key not in ("x", "y", "edge")}
    edge = point.get("edge", {})
    if not isinstance(edge, dict):
        raise ValueError(f"point {index}: edge must be a dict")
    for key, value in edge.items():
        keys[f"edge.{key}"] = value
    known = [row[0] for row in layouts.NODE_KEYS]
    for key in keys:
        if key != "id" and key not in known:
            raise ValueError(f"point {index} has the key {key!r}; there are: {', '.join(known)}")
    return keys
