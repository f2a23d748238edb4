"""The cheapest way along a layout's edges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from trundle_host.model.layout import LayoutData, LayoutEdge


class Walk(NamedTuple):
    cost: float
    first: str  # the id of the node at which it begins
    edges: tuple[LayoutEdge, ...] = ()
    visits: tuple[int, ...] = ()  # for each stop so far, how many of the edges come before it

    @property
    def last(self) -> str:
        return self.edges[-1].end if self.edges else self.first


class Search:
    def __init__(self, layout: LayoutData, edges: list[LayoutEdge], costs: list[float]) -> None:
        # The names are sorted and the costs rounded to millionths, so that the order in the file
        # cannot decide a tie.
        self._names = sorted(layout.nodes)
        self._numbers = {name: at for at, name in enumerate(self._names)}
        self._edges, count = edges, len(self._names)
        starts = np.array([self._numbers[edge.start] for edge in edges], np.int64)
        ends = np.array([self._numbers[edge.end] for edge in edges], np.int64)
        weights = np.rint(np.clip(costs, 1e-6, 1e100) * 1e6)
        # Of several edges between the same two nodes, only the cheapest counts.
        by_weight = np.argsort(weights, kind="stable")
        self._pairs, first = np.unique((starts * count + ends)[by_weight], return_index=True)
        self._chosen = kept = by_weight[first]
        self._graph = csr_array((weights[kept], (starts[kept], ends[kept])), (count, count))

    def onward(self, walks: Sequence[Walk], goals: Sequence[str]) -> list[Walk]:
        """For each of the goals that can be reached, the cheapest way on from any of the walks."""
        found: dict[str, Walk] = {}
        for walk in walks:
            start = self._numbers[walk.last]
            costs, before = csgraph.dijkstra(self._graph, indices=[start], return_predecessors=True)
            for goal in goals:
                cost = walk.cost + float(costs[0, self._numbers[goal]]) / 1e6
                if cost < (found[goal].cost if goal in found else np.inf):
                    passed = [self._numbers[goal]]
                    while passed[-1] != start:
                        passed.append(int(before[0, passed[-1]]))
                    edges = (*walk.edges, *(self._edge(*ends) for ends in pairwise(passed[::-1])))
                    found[goal] = Walk(cost, walk.first, edges, (*walk.visits, len(edges)))
        return list(found.values())

    def are_joined(self, first: str, second: str) -> bool:
        """Whether a way would lead between them if every edge ran both ways."""
        _, parts = csgraph.connected_components(self._graph, connection="weak")
        return bool(parts[self._numbers[first]] == parts[self._numbers[second]])

    def reached_from(self, names: Sequence[str], backwards: bool = False) -> set[str]:
        graph = self._graph.T if backwards else self._graph
        starts = [self._numbers[name] for name in names]
        costs = csgraph.dijkstra(graph, indices=starts, min_only=True)
        return {self._names[at] for at in np.flatnonzero(np.isfinite(costs))}

    def largest_circuit(self) -> list[str]:
        """The largest set of nodes that can all be reached from each other."""
        _, parts = csgraph.connected_components(self._graph, connection="strong")
        return [self._names[at] for at in np.flatnonzero(parts == np.bincount(parts).argmax())]

    def _edge(self, start: int, end: int) -> LayoutEdge:
        at = np.searchsorted(self._pairs, start * len(self._names) + end)
        return self._edges[int(self._chosen[at])]
