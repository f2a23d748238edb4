"""The way through a graph of nodes and one-way edges."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import networkx as nx

from trundle_host.common import feedback
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import find_node
from trundle_host.files.readers.notes import listed
from trundle_host.model.route import Edge, Node

Ends = tuple[str, str]


class RouteGraph:
    """`nodes` are by id, and `edges` and Nav2's `costs` by the ids of their two ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodes: dict[str, Node] = {}
        self.edges: dict[Ends, Edge] = {}
        self.costs: dict[Ends, float] = {}
        # Warnings that matter only where the robot goes.
        self._remarks: dict[str | Ends, list[str]] = defaultdict(list)

    def way(
        self,
        from_id: str | int,
        to_id: str | int,
        via: Sequence[str | int] = (),
        route_by: str = "length",
    ) -> list[Node]:
        """The nodes to drive, each with the edge that arrives at it.

        from_id   the id of the first node
        to_id     the id of the last
        via       ids of nodes to pass on the way, in order
        route_by  "length" for the shortest way, or "cost" for the one that Nav2 would choose
        """
        if route_by not in ("length", "cost"):
            raise TrundleError(f"--route-by {quote(route_by)}: must be length or cost")
        names = list(self.nodes)
        wanted = [("--from", from_id), *(("--via", each) for each in via), ("--to", to_id)]
        stops = [names[find_node(names, str(id), f"{self.path}: {key}")] for key, id in wanted]
        lengths = {ends: self.length_m(ends) for ends in self.edges}
        way = self._cheapest(stops, lengths if route_by == "length" else self.costs)
        if route_by == "length" and self.costs != lengths:
            self._compare(way, self._cheapest(stops, self.costs))
        parts: list[str | Ends] = [*way, *pairwise(way)]
        for remark in dict.fromkeys(text for part in parts for text in self._remarks.get(part, ())):
            feedback.warn(f"{self.path}: {remark}")
        onward = [replace(self.nodes[b], edge=self.edges[a, b]) for a, b in pairwise(way)]
        return [self.nodes[way[0]], *onward]

    def length_m(self, ends: Ends) -> float:
        """The distance between the two nodes whose ids are `ends`."""
        first, second = self.nodes[ends[0]], self.nodes[ends[1]]
        return math.hypot(second.x - first.x, second.y - first.y)

    def _compare(self, shortest: list[str], cheapest: list[str]) -> None:
        ours, theirs = (sum(self.costs[e] for e in pairwise(way)) for way in (shortest, cheapest))
        if theirs < ours * (1 - 1e-6):
            feedback.warn(
                f"{self.path}: this is the shortest way; Nav2's costs give another, by "
                f"{listed(cheapest)}; add --route-by cost to take that"
            )

    def _cheapest(self, stops: list[str], costs: dict[Ends, float]) -> list[str]:
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(stops)
        # Sorted, and in whole millionths, so that a tie does not hang on the file's order.
        graph.add_weighted_edges_from((*ends, round(costs[ends] * 1e6)) for ends in sorted(costs))
        way = stops[:1]
        for start, goal in pairwise(stops):
            try:
                way += nx.dijkstra_path(graph, start, goal)[1:]
            except nx.NetworkXNoPath:
                one_way = nx.has_path(graph.to_undirected(as_view=True), start, goal)
                raise TrundleError(
                    f"{self.path}: no way leads from node {quote(start)} to {quote(goal)}"
                    + (" without going against a one-way edge" if one_way else "")
                ) from None
        return way
