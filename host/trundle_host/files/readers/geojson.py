"""Nav2's route graphs: points are nodes, and lines are one-way edges between their ids."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.features import Feature
from trundle_host.files.readers.graph import Ends, RouteGraph
from trundle_host.files.readers.nodes import (
    MOST_NODES,
    EdgeKeys,
    NodeKeys,
    make_edge,
    make_node,
    node_id,
)
from trundle_host.files.readers.notes import Notes, listed
from trundle_host.model.route import Edge

_MOST_FEATURES = 5 * MOST_NODES
_MOST_SUGGESTIONS = 100
_DEAREST = 1e15
_NODE_KEYS = set(NodeKeys.model_fields) - {"x", "y", "edge"}
_SPEED_LIMITS = ("abs_speed_limit", "speed_limit")
_POINT_KEYS = {*_NODE_KEYS, "frame", "operations"}
_LINE_KEYS = {*EdgeKeys.model_fields, *_SPEED_LIMITS, "id", "startid", "endid", "operations"}
_FALSE = ("false", "no", "0")
_COST_KEYS = {"cost", "overridable"}
_USED_OF_A_LINE = _LINE_KEYS | _COST_KEYS
_LIMIT_KEYS = {*EdgeKeys.model_fields, *_SPEED_LIMITS}


class Graph(RouteGraph):
    """Ids are trusted and the lines' own geometry is not: in real files it misses its nodes."""

    def __init__(self, path: Path, features: Any, top_speed_m_s: float) -> None:
        """It empties `features` as it reads them."""
        super().__init__(path)
        self.notes = Notes(path)  # on the whole file
        self._ignored: dict[str, dict[str, None]] = {"points": {}, "lines": {}}
        self._frame = ""
        self._limits: dict[str, tuple[Edge, float]] = {}  # by how a line states them
        if not isinstance(features, list):
            raise TrundleError(f"{path}: features: must be a list")
        if len(features) > _MOST_FEATURES:
            raise TrundleError(f"{path}: more than the limit of {_MOST_FEATURES} features")
        lines, name = deque[Feature](), str(path)
        for index, value in enumerate(features):
            feature, features[index] = Feature(value, f"{name}: features[{index}]"), None
            if feature.kind == "point":
                self._add_node(feature)
            elif "line" in feature.kind or {"startid", "endid"} & set(feature.keys):
                lines.append(feature)
                # A line waits only if its nodes come later, which saves a large graph's memory.
                while lines and self._has_ends(lines[0]):
                    self._add_edge(lines.popleft(), top_speed_m_s)
            elif "polygon" in feature.kind:
                self.notes.add("ignored, as it is a polygon", f"features[{index}]")
            else:
                raise feature.error("neither a point nor a line")
        if not self.nodes:
            raise TrundleError(f"{path}: the graph has no nodes")
        for feature in lines:
            self._add_edge(feature, top_speed_m_s)
        self._note_ignored_keys("points", _POINT_KEYS)
        self._note_ignored_keys("lines", _USED_OF_A_LINE)

    def _add_node(self, feature: Feature) -> None:
        coordinates = feature.coordinates
        if not isinstance(coordinates, list) or len(coordinates) < 2:
            raise feature.error("coordinates: must be [x, y]")
        ours = {key: value for key, value in feature.keys.items() if key in _NODE_KEYS}
        node = make_node(ours | {"x": coordinates[0], "y": coordinates[1]}, feature.place, "")
        if not node.id:
            raise feature.error("the point has no id")
        if self.nodes.setdefault(node.id, node) != node:
            raise feature.error(f"another node already has the id {quote(node.id)}")
        if len(self.nodes) > MOST_NODES:
            raise TrundleError(f"{self.path}: more than the limit of {MOST_NODES} nodes")
        if any(coordinates[2:]):
            self.notes.add("ignored the height", f"node {quote(node.id)}")
        self._check_frame(feature)
        self._remark_on_operations(feature, node.id)
        self._ignored["points"] |= dict.fromkeys(feature.ignored(_POINT_KEYS))

    def _check_frame(self, feature: Feature) -> None:
        """Nav2 transforms each node into one frame, and here nothing tells how."""
        frame = str(feature.keys.get("frame", "")).strip(" /")
        self._frame = self._frame or frame
        if frame not in ("", self._frame):
            raise feature.error(
                f"frame: {quote(frame)}, but other nodes are in {quote(self._frame)}; "
                "put all of them in one frame"
            )

    def _add_edge(self, feature: Feature, top_speed_m_s: float) -> None:
        ends = self._end(feature, "startid"), self._end(feature, "endid")
        # Most lines state the same limits or none, and checking those is most of the work.
        stated = repr([item for item in feature.keys.items() if item[0] in _LIMIT_KEYS])
        if stated not in self._limits:
            self._limits[stated] = _limits_of(feature, top_speed_m_s)
        edge, percent = self._limits[stated]
        if ends[0] == ends[1]:
            self.notes.add("ignored, as it leads back to its own node", _named(ends))
            return
        if self.edges.setdefault(ends, edge) is not edge and self.edges[ends] != edge:
            raise feature.error(f"another {_named(ends)} has other limits")
        if 0 < percent <= 1:
            self._remarks[ends].append(
                f"speed_limit is a percentage, so {percent:g} means "
                f"{percent * top_speed_m_s / 100:g} m/s; for {percent:.0%} write {100 * percent:g}"
            )
        self._add_cost(feature, ends, percent)
        self._remark_on_operations(feature, ends)
        self._ignored["lines"] |= dict.fromkeys(feature.ignored(_USED_OF_A_LINE))

    def _add_cost(self, feature: Feature, ends: Ends, speed_limit: float) -> None:
        """As Nav2's route server does, with its DistanceScorer."""
        cost = self.length_m(ends) / (speed_limit or 1)
        stated = feature.number("cost")
        if stated > 0 and str(feature.keys.get("overridable")).strip().casefold() in _FALSE:
            cost = stated
            self.notes.add("its cost counts only with --route-by cost", _named(ends))
        elif stated:
            self.notes.add("ignored its cost, as Nav2 does where it is overridable", _named(ends))
        self.costs[ends] = min(cost, self.costs.get(ends, _DEAREST))

    def _remark_on_operations(self, feature: Feature, part: str | Ends) -> None:
        if operations := feature.operations():
            name = f"node {quote(part)}" if isinstance(part, str) else _named(part)
            self._remarks[part].append(
                f"{name}: Trundle does not carry out its operations, {listed(operations)}; "
                "to stop the robot at a node, give that node stop, wait_s or hold"
            )

    def _note_ignored_keys(self, kind: str, known: set[str]) -> None:
        keys = list(self._ignored[kind])
        hints = {key: suggest(key, known - {key}) for key in keys[:_MOST_SUGGESTIONS]}
        for key in filter(hints.get, keys):
            self.notes.add(f"ignored the key {quote(key)} of {kind}{hints[key]}")
        if others := [key for key in keys if not hints.get(key)]:
            self.notes.add(f"ignored these keys of {kind}: {listed(others)}")

    def _has_ends(self, line: Feature) -> bool:
        keys = line.keys
        return str(keys.get("startid")) in self.nodes and str(keys.get("endid")) in self.nodes

    def _end(self, feature: Feature, key: str) -> str:
        if key not in feature.keys:
            raise feature.error(f"{key}: is missing")
        try:
            name = node_id(feature.keys[key])
        except ValueError as error:
            raise feature.error(f"{key}: {error}") from None
        if name not in self.nodes:
            raise feature.error(f"{key}: there is no node {quote(name)}")
        return self.nodes[name].id  # the same text, but held only once


def _limits_of(feature: Feature, top_speed_m_s: float) -> tuple[Edge, float]:
    """A line's edge, and its `speed_limit`."""
    edge = make_edge({k: feature.keys.get(k) for k in EdgeKeys.model_fields}, feature.place)
    # Nav2's own limits: in m/s, and in percent of the top speed. Zero means none.
    absolute_m_s, percent = (max(feature.number(key), 0) for key in _SPEED_LIMITS)
    limits = filter(None, (absolute_m_s, percent * top_speed_m_s / 100))
    speeds = [edge.speed_m_s, *(min(max(limit, 0.001), top_speed_m_s) for limit in limits)]
    return replace(edge, speed_m_s=min(filter(None, speeds), default=None)), percent


def _named(ends: Ends) -> str:
    return f"edge from {quote(ends[0])} to {quote(ends[1])}"
