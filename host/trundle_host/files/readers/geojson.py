"""Nav2's route graphs: points are nodes, and lines are one-way edges between their ids."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

from trundle_host.common.names import listed
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError, located
from trundle_host.files.readers.drawn_lines import NEAR_M, drawn_curve, drawn_points
from trundle_host.files.readers.features import Feature
from trundle_host.files.readers.json_object import JsonObject
from trundle_host.files.readers.json_text import parse_embedded
from trundle_host.files.readers.nodes import MOST_NODES, EdgeKeys, NodeKeys, make_edge, make_node
from trundle_host.files.readers.notes import Notes
from trundle_host.files.readers.stations import WORK, make_station
from trundle_host.model.layout import TURNS, LayoutData, LayoutEdge
from trundle_host.model.route import Edge, Node

_MOST_FEATURES = 5 * MOST_NODES
_MOST_SUGGESTIONS = 100
_DEAREST = 1e15
_NODE_KEYS = set(NodeKeys.model_fields) - {"x", "y", "edge"}
_SPEED_LIMITS = ("abs_speed_limit", "speed_limit")
_OF_A_LAYOUT = ("trundle_id", "station", "visit_heading_deg", "level", "actions")
_RULES = ("turns_at_start", "turns_at_end", "turns_between", "loaded", "unloaded")
_POINT_KEYS = {*_NODE_KEYS, "frame", "operations", *_OF_A_LAYOUT}
_LINE_KEYS = {*EdgeKeys.model_fields, *_SPEED_LIMITS, "id", "startid", "endid", "operations"}
_PLAIN_LINE = {"id", "startid", "endid"}
_PLAIN_POINT = {"id"}
_FALSE = ("false", "no", "0")
_COST_KEYS = {"cost", "overridable"}
_USED_OF_A_LINE = {*_LINE_KEYS, *_COST_KEYS, *_RULES, "trundle_id"}
_LIMIT_KEYS = {*EdgeKeys.model_fields, *_SPEED_LIMITS}


class GraphReader:
    """Joins lines to nodes by their ids, since the drawn ends in real files miss their nodes."""

    def __init__(self, path: Path, features: Any, top_speed_m_s: float) -> None:
        """It empties `features` as it reads them."""
        self.layout = LayoutData(name=str(path))
        self._nodes: dict[str, Node] = {}  # by the file's own ids
        self._edges: dict[tuple[str, str], LayoutEdge] = {}
        self.notes = Notes(path)  # on the whole file
        self._ignored: dict[str, dict[str, None]] = {"points": {}, "lines": {}}
        self._frame = ""
        self._limits: dict[str, tuple[Edge, float]] = {}  # by how a line states them
        if not isinstance(features, list):
            raise TrundleError(f"{path}: features: must be a list")
        if len(features) > _MOST_FEATURES:
            raise TrundleError(f"{path}: more than the limit of {_MOST_FEATURES} features")
        lines, name = deque[tuple[int, Feature]](), str(path)
        for index, value in enumerate(features):
            feature, features[index] = Feature(value, f"{name}: features[{index}]"), None
            if feature.kind == "point":
                self._add_node(feature)
            elif "line" in feature.kind or {"startid", "endid"} & set(feature.keys):
                lines.append((index, feature))
                # A line waits only if its nodes come later, which saves a large graph's memory.
                while lines and self._has_ends(lines[0][1]):
                    self._add_edge(*lines.popleft(), top_speed_m_s)
            elif "polygon" in feature.kind:
                self.notes.add("ignored, as it is a polygon", f"features[{index}]")
            else:
                raise feature.error("neither a point nor a line")
        if not self._nodes:
            raise TrundleError(f"{path}: the graph has no nodes")
        for index, feature in lines:
            self._add_edge(index, feature, top_speed_m_s)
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
        own_id, texts = node.id, JsonObject(feature.keys, feature.place)
        if len(feature.keys) > len(_PLAIN_POINT):
            node = replace(node, id=texts.text("trundle_id") or own_id)
            node = self._add_stations(feature, node)
            self._add_rest(texts, node.id)
            self._check_frame(feature)
            if remark := _remark_on_operations(feature, f"node {quote(node.id)}"):
                self.layout.remarks[node.id] = [remark]
        for known, name in ((self._nodes, own_id), (self.layout.nodes, node.id)):
            if known.setdefault(name, node) is not node and known[name] != node:
                raise feature.error(f"another node already has the id {quote(name)}")
        if len(self._nodes) > MOST_NODES:
            raise TrundleError(f"{self.layout.name}: more than the limit of {MOST_NODES} nodes")
        if any(coordinates[2:]):
            self.notes.add("ignored the height", f"node {quote(node.id)}")
        self._ignored["points"] |= dict.fromkeys(feature.ignored(_POINT_KEYS))

    def _add_stations(self, feature: Feature, node: Node) -> Node:
        """Add a point's stations, and return its node.

        If `station` is only a name, the point's work moves from the node to the station.
        """
        given = feature.keys.get("station", False)
        given = parse_embedded(given) or given if isinstance(given, str) else given
        if given is False:
            return node
        if not isinstance(given, list | dict):
            work = {key: getattr(node, key) for key in WORK}
            given = work | {"id": node.id if given is True else given}
            node = replace(node, heading_deg=None, wait_s=None, hold=False, tolerance_m=None)
        for keys in given if isinstance(given, list) else [given]:
            name, station = make_station(keys, [], f"{feature.place}: station")
            known = self.layout.stations.setdefault(name or node.id, station)
            if replace(known, nodes=[]) != station:
                raise feature.error(f"station: another point gives {quote(name)} other work")
            if node.id not in known.nodes:
                known.nodes.append(node.id)
        return node

    def _add_rest(self, keys: JsonObject, name: str) -> None:
        """Read the keys that a layout gets when it is converted from LIF."""
        if (heading_deg := keys.number("visit_heading_deg")) is not None:
            self.layout.headings_deg[name] = heading_deg
        if level := keys.text("level"):
            self.layout.levels[name] = level
        if actions := [action.value for action in keys.items("actions")]:
            self.layout.actions[name] = actions

    def _check_frame(self, feature: Feature) -> None:
        """Refuse a mix of frames. Nav2 transforms them, but a file does not say how."""
        frame = str(feature.keys.get("frame", "")).strip(" /")
        self._frame = self._frame or frame
        if frame not in ("", self._frame):
            raise feature.error(
                f"frame: {quote(frame)}, but other nodes are in {quote(self._frame)}; "
                "put all of them in one frame"
            )

    def _add_edge(self, index: int, feature: Feature, top_speed_m_s: float) -> None:
        start, end = self._end(feature, "startid"), self._end(feature, "endid")
        edge = LayoutEdge(start.id, end.id, id=feature.id("id"), source_index=index)
        if not _PLAIN_LINE.issuperset(feature.keys):
            self._read_keys(feature, edge, top_speed_m_s)
        if start is end and not edge.edge.curve:
            self.notes.add("ignored, as it leads back to its own node", str(edge))
            return
        if not edge.edge.curve and len(points := drawn_points(feature.coordinates)) > 2:
            with located(feature.place):
                curve, moved_m = drawn_curve(points, start, end)
            edge.edge = replace(edge.edge, curve=curve)
            if moved_m > NEAR_M:
                self.notes.add("the ends of its drawn line were moved onto its nodes", str(edge))
        if not _PLAIN_LINE.issuperset(feature.keys):
            self._read_cost(feature, edge)
        twin = self._edges.setdefault((start.id, end.id), edge)
        # Two edges that differ in nothing by which a way could choose are taken for a mistake.
        if twin is not edge and twin.edge != edge.edge and _choice(twin) == _choice(edge):
            raise feature.error(f"another {edge} has other limits")
        self.layout.edges.append(edge)
        if ignored := feature.ignored(_USED_OF_A_LINE):
            self._ignored["lines"] |= dict.fromkeys(ignored)

    def _read_keys(self, feature: Feature, edge: LayoutEdge, top_speed_m_s: float) -> None:
        # Most lines state the same limits or none, and checking those is most of the work.
        stated = repr([item for item in feature.keys.items() if item[0] in _LIMIT_KEYS])
        if stated not in self._limits:
            self._limits[stated] = _limits_of(feature, top_speed_m_s)
        edge.edge, percent = self._limits[stated]
        if 0 < percent <= 1:
            edge.remarks += (
                f"speed_limit is a percentage, so {percent:g} means "
                f"{percent * top_speed_m_s / 100:g} m/s; for {percent:.0%} write {100 * percent:g}",
            )
        if "operations" in feature.keys and (remark := _remark_on_operations(feature, str(edge))):
            edge.remarks += (remark,)
        if not feature.keys.keys().isdisjoint((*_RULES, "trundle_id")):
            keys = JsonObject(feature.keys, feature.place)
            turns: list[Any] = [keys.word(key, TURNS) for key in _RULES[:2]]
            edge.id = keys.text("trundle_id") or edge.id
            edge.turns_at_start, edge.turns_at_end = turns
            edge.turns_between, edge.loaded, edge.unloaded = map(keys.flag, _RULES[2:])

    def _read_cost(self, feature: Feature, edge: LayoutEdge) -> None:
        """Work out an edge's cost as Nav2's route server does with its DistanceScorer."""
        if (percent := feature.number("speed_limit")) > 0:
            edge.cost = min(self.layout.length_m(edge) / percent, _DEAREST)
        stated = feature.number("cost")
        if stated > 0 and str(feature.keys.get("overridable")).strip().casefold() in _FALSE:
            edge.cost = min(stated, _DEAREST)
            self.notes.add("its cost counts only with --route-by cost", str(edge))
        elif stated:
            self.notes.add("ignored its cost, as Nav2 does where it is overridable", str(edge))

    def _note_ignored_keys(self, kind: str, known: set[str]) -> None:
        keys = list(self._ignored[kind])
        hints = {key: suggest(key, known - {key}) for key in keys[:_MOST_SUGGESTIONS]}
        for key in filter(hints.get, keys):
            self.notes.add(f"ignored the key {quote(key)} of {kind}{hints[key]}")
        if others := [key for key in keys if not hints.get(key)]:
            self.notes.add(f"ignored these keys of {kind}: {listed(others)}")

    def _has_ends(self, line: Feature) -> bool:
        keys = line.keys
        return str(keys.get("startid")) in self._nodes and str(keys.get("endid")) in self._nodes

    def _end(self, feature: Feature, key: str) -> Node:
        if key not in feature.keys:
            raise feature.error(f"{key}: is missing")
        if (name := feature.id(key)) not in self._nodes:
            raise feature.error(f"{key}: there is no node {quote(name)}")
        return self._nodes[name]


def _limits_of(feature: Feature, top_speed_m_s: float) -> tuple[Edge, float]:
    """A line's edge, and its `speed_limit`."""
    edge = make_edge({k: feature.keys.get(k) for k in EdgeKeys.model_fields}, feature.place)
    # Nav2's own limits: in m/s, and in percent of the top speed. Zero means none.
    absolute_m_s, percent = (max(feature.number(key), 0) for key in _SPEED_LIMITS)
    if absolute_m_s == edge.speed_m_s:  # A saved layout states the one limit in both ways.
        absolute_m_s = 0
    limits = filter(None, (absolute_m_s, percent * top_speed_m_s / 100))
    speeds = [edge.speed_m_s, *(min(max(limit, 0.001), top_speed_m_s) for limit in limits)]
    return replace(edge, speed_m_s=min(filter(None, speeds), default=None)), percent


def _choice(edge: LayoutEdge) -> tuple[object, ...]:
    return edge.edge.curve, edge.edge.reverse, edge.loaded, edge.unloaded


def _remark_on_operations(feature: Feature, owner: str) -> str:
    if not (operations := feature.operations()):
        return ""
    return (
        f"{owner}: Trundle does not carry out its operations, {listed(operations)}; "
        "to stop the robot at a node, give that node stop, wait_s or hold"
    )
