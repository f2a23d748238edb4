"""Waypoints as RViz and people's own scripts save them: YAML, with a yaw or a quaternion."""

import math
import re
from pathlib import Path
from typing import Any

import yaml

from trundle_host.common.keys import key_name
from trundle_host.common.names import listed
from trundle_host.common.text import MEGABYTE, number, quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import NodeKeys, make_node
from trundle_host.files.readers.notes import Notes
from trundle_host.files.readers.yaml_text import parse_yaml
from trundle_host.model.route import Node

LIMIT_BYTES = 4 * MEGABYTE
_ONLY_THE_GOAL = (
    "only the last heading is used, as each would be a stop; "
    "give a waypoint heading_deg to stop and turn there"
)

_START = re.compile(r"(\s|#.*|---)*+(-\s+\{?\w+\s*:|(waypoints|poses|nodes)\s*:)", re.IGNORECASE)
_LISTS = ("waypoints", "poses", "nodes")
_YAWS = ("yaw", "theta")
_DEEPEST = 3


def is_yaml(path: Path, start: str) -> bool:
    return path.suffix.casefold() in (".yaml", ".yml") or bool(_START.match(start))


def read_waypoints(path: Path, text: str, notes: list[str]) -> list[Node]:
    """Read the nodes, and add to `notes` what was guessed or ignored."""
    data, noted = _load(path, text), Notes(path)
    if isinstance(data, dict) and (lists := [key for key in data if key_name(key) in _LISTS]):
        if others := [key for key in data if key != lists[0]]:
            noted.add(f"ignored these keys beside its waypoints: {listed(others)}")
        data = data[lists[0]]
    if not (isinstance(data, dict | list) and data) or "image" in data:
        raise TrundleError(f"{path}: holds no list of waypoints; a map goes after --map")
    named = data if isinstance(data, dict) else {str(at): item for at, item in enumerate(data)}
    nodes: list[Node] = []
    for name, item in named.items():
        place = f"{path}: waypoint {quote(name)}"
        try:
            keys = _flat(item)
            heading_deg = _heading_deg(keys, noted)
        except ValueError as error:
            raise TrundleError(f"{place}: {error}") from None
        if heading_deg is not None and len(nodes) < len(named) - 1:
            noted.add(_ONLY_THE_GOAL)
        elif heading_deg is not None:
            keys.setdefault("heading_deg", heading_deg)
        if "name" in keys:
            keys.setdefault("id", keys.pop("name"))
        for key in [key for key in keys if key not in NodeKeys.model_fields]:
            value = keys.pop(key)
            is_zero_height = key == "z" and re.fullmatch(r"-?0\.?0*", str(value)[:20])
            if not is_zero_height:
                noted.add(
                    f"ignored the key {quote(key)}", f"waypoint {quote(name)}, {quote(value)}"
                )
        nodes.append(make_node(keys, place, name))
    notes += noted
    return nodes


class _Loader(yaml.BaseLoader):
    """Refuses repeated keys and nested aliases."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        made = super().construct_mapping(node, deep)
        if len(made) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return made

    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases of aliases can stand for billions of values, so only a plain value may have one.
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        if self.check_event(yaml.AliasEvent) and (known := self.anchors.get(event.anchor)):
            inner = [] if isinstance(known, yaml.ScalarNode) else known.value
            parts = [each[1] if isinstance(each, tuple) else each for each in inner]
            if not all(isinstance(part, yaml.ScalarNode) for part in parts) or len(parts) > 8:
                raise yaml.MarkedYAMLError(None, None, "an alias is nested", event.start_mark)
        return super().compose_node(parent, index)


def _load(path: Path, text: str) -> Any:
    if len(text) > LIMIT_BYTES:
        raise TrundleError(f"{path}: YAML is limited to {LIMIT_BYTES // MEGABYTE} MB; use a CSV")
    return parse_yaml(path, text, _Loader)


def _flat(item: Any, depth: int = 0) -> dict[str, Any]:
    """A waypoint's keys, with those nested in `pose` and `position` moved up beside the others."""
    if isinstance(item, list) and len(item) in (2, 3):
        return dict(zip(("x", "y", "z" if depth else "yaw"), item, strict=False))
    if not isinstance(item, dict) or depth > _DEEPEST:
        raise ValueError(f"must have x and y, not {quote(item)}")
    keys: dict[str, Any] = {}
    for key, value in item.items():
        is_nest = key_name(key) in ("pose", "position")
        inner = _flat(value, depth + 1) if is_nest else {key_name(key): value}
        if twice := keys.keys() & inner.keys():
            raise ValueError(f"{twice.pop()}: is given twice")
        keys |= inner
    return keys


def _heading_deg(keys: dict[str, Any], notes: Notes) -> float | None:
    """Remove the yaw or the orientation from `keys`, and return it as a heading."""
    for key in filter(keys.__contains__, _YAWS):
        notes.add(f"{key} was taken to be in radians")
        return _yaw_deg(_number(key, keys.pop(key)))
    given = keys.pop("orientation", None)
    if given is None:
        return None
    if isinstance(given, list) and len(given) == 4:
        notes.add("orientation was taken to be w, x, y, z, as Nav2's panel in RViz saves it")
        given = dict(zip("wxyz", given, strict=True))
    parts = {key_name(key): part for key, part in given.items()} if isinstance(given, dict) else {}
    if not parts or not parts.keys() <= {*"wxyz"}:
        raise ValueError("orientation: must have w, x, y and z")
    return _quaternion_deg(*(_number(f"orientation.{axis}", parts.get(axis, 0)) for axis in "xyzw"))


def _number(key: str, value: object) -> float:
    try:
        return number(str(value))
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _yaw_deg(yaw_rad: float) -> float:
    if abs(yaw_rad) > math.tau + 0.01:
        raise ValueError(
            f"a yaw of {yaw_rad:g} is not in radians; for degrees, call it heading_deg"
        )
    return math.degrees(yaw_rad)


def _quaternion_deg(x: float, y: float, z: float, w: float) -> float:
    if not math.hypot(x, y) < 0.3 * math.hypot(z, w):
        raise ValueError("its quaternion is not that of a robot on the floor; check its order")
    return math.degrees(math.remainder(2 * math.atan2(z, w), math.tau))
