"""Nav2's route graphs: points are nodes, and lines are one-way edges between their ids."""

import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import networkx as nx

from trundle_host.common.keys import key_name
from trundle_host.common.text import number, quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import (
    MOST_NODES,
    EdgeKeys,
    NodeKeys,
    find_node,
    make_edge,
    make_node,
    node_id,
)
from trundle_host.model.route import Edge, Node

_MOST_FEATURES = 5 * MOST_NODES
_NODE_KEYS = set(NodeKeys.model_fields) - {"x", "y", "edge"}


class Graph:
    """Ids are trusted and the lines' own geometry is not: in real files it misses its nodes."""

    def __init__(self, path: Path, features: Any, top_speed_m_s: float) -> None:
        self.path = path
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str], Edge] = {}
        if not isinstance(features, list):
            raise TrundleError(f"{path}: features: must be a list")
        if len(features) > _MOST_FEATURES:
            raise TrundleError(f"{path}: more than the limit of {_MOST_FEATURES} features")
        lines = []
        for index, feature in enumerate(features):
            place = f"{path}: features[{index}]"
            feature = _folded(feature)
            keys = _folded(feature.get("properties"))
            keys = _folded(keys.get("metadata")) | keys
            geometry = _folded(feature.get("geometry"))
            kind = str(geometry.get("type")).strip().casefold()
            if kind == "point":
                keys.setdefault("id", feature.get("id"))
                self._add_node(keys, geometry.get("coordinates"), place)
            elif "line" in kind or {"startid", "start_id", "endid", "end_id"} & set(keys):
                lines.append((keys, place))
            elif "polygon" not in kind:
                raise TrundleError(f"{place}: neither a point nor a line")
        if not self.nodes:
            raise TrundleError(f"{path}: the graph has no nodes")
        for keys, place in lines:
            self._add_edge(keys, place, top_speed_m_s)

    def shortest(self, from_id: str, to_id: str) -> list[Node]:
        """The shortest way by length, with each node holding the edge that arrives at it."""
        names = list(self.nodes)
        start = names[find_node(names, from_id, f"{self.path}: --from")]
        goal = names[find_node(names, to_id, f"{self.path}: --to")]
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from((start, goal))
        # Sorted, and in whole micrometres, so that a tie does not hang on the file's order.
        for a, b in sorted(self.edges):
            first, second = self.nodes[a], self.nodes[b]
            length_m = math.hypot(second.x - first.x, second.y - first.y)
            graph.add_edge(a, b, weight=round(length_m * 1e6))
        try:
            way = nx.dijkstra_path(graph, start, goal)
        except nx.NetworkXNoPath:
            one_way = nx.has_path(graph.to_undirected(as_view=True), start, goal)
            raise TrundleError(
                f"{self.path}: no way leads from node {quote(start)} to {quote(goal)}"
                + (" without going against a one-way edge" if one_way else "")
            ) from None
        onward = [replace(self.nodes[b], edge=self.edges[a, b]) for a, b in pairwise(way)]
        return [self.nodes[start], *onward]

    def _add_node(self, keys: dict[str, Any], coordinates: Any, place: str) -> None:
        if not isinstance(coordinates, list) or len(coordinates) < 2:
            raise TrundleError(f"{place}: coordinates: must be [x, y]")
        ours = {key: value for key, value in keys.items() if key in _NODE_KEYS}
        node = make_node(ours | {"x": coordinates[0], "y": coordinates[1]}, place, "")
        if not node.id:
            raise TrundleError(f"{place}: the point has no id")
        if self.nodes.setdefault(node.id, node) != node:
            raise TrundleError(f"{place}: another node already has the id {quote(node.id)}")
        if len(self.nodes) > MOST_NODES:
            raise TrundleError(f"{self.path}: more than the limit of {MOST_NODES} nodes")

    def _add_edge(self, keys: dict[str, Any], place: str, top_speed_m_s: float) -> None:
        ends = []
        for key in ("startid", "endid"):
            value = keys.get(key, keys.get(key.replace("id", "_id")))
            try:
                ends.append(node_id(value))
            except ValueError as error:
                cause = "is missing" if value is None else error
                raise TrundleError(f"{place}: {key}: {cause}") from None
            if ends[-1] not in self.nodes:
                raise TrundleError(f"{place}: {key}: there is no node {quote(ends[-1])}")
        edge = make_edge({key: keys.get(key) for key in EdgeKeys.model_fields}, place)
        speeds = [edge.speed_m_s] if edge.speed_m_s else []
        # Nav2's own limits: in m/s, and in percent of the top speed. Zero means none.
        for key, scale in (("abs_speed_limit", 1), ("speed_limit", top_speed_m_s / 100)):
            try:
                limit = number(str(keys.get(key) or 0))
            except ValueError as error:
                raise TrundleError(f"{place}: {key}: {error}") from None
            if limit > 0:
                speeds.append(min(max(limit * scale, 0.001), top_speed_m_s))
        edge = replace(edge, speed_m_s=min(speeds, default=None))
        if ends[0] != ends[1] and self.edges.setdefault((ends[0], ends[1]), edge) != edge:
            raise TrundleError(
                f"{place}: another edge from {quote(ends[0])} to {quote(ends[1])} has other limits"
            )


def _folded(value: Any) -> dict[str, Any]:
    return {key_name(key): item for key, item in value.items()} if isinstance(value, dict) else {}
