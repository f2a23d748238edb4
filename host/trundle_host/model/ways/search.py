"""The cheapest way along a layout's edges."""

from collections import defaultdict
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


Corner = tuple[LayoutEdge, LayoutEdge]  # the edge that arrives, and the one that leaves


class Search:
    """Each node is a vertex. An edge that leads into a closed corner ends at a vertex of its own,
    from which only the other edges lead on.
    """

    def __init__(
        self,
        layout: LayoutData,
        edges: list[LayoutEdge],
        costs: list[float],
        closed: Sequence[Corner] = (),
    ) -> None:
        # The names are sorted and the costs rounded to millionths, so that the order in the file
        # cannot decide a tie.
        self._names = sorted(layout.nodes)
        self._numbers = {name: at for at, name in enumerate(self._names)}
        arriving = {id(edge): edge for edge, _ in closed}
        self._own = {key: at for at, key in enumerate(arriving, len(self._names))}
        self._names += [edge.end for edge in arriving.values()]
        self._edges, count = edges, len(self._names)
        starts, links = self._links(closed)
        ends = np.array([self._end_of(edge) for edge in edges], np.int64)[links]
        weights = np.rint(np.clip(costs, 1e-6, 1e100) * 1e6)[links]
        # Of several edges between the same two vertices, only the cheapest counts.
        by_weight = np.argsort(weights, kind="stable")
        self._pairs, first = np.unique((starts * count + ends)[by_weight], return_index=True)
        kept = by_weight[first]
        self._chosen = links[kept]
        self._graph = csr_array((weights[kept], (starts[kept], ends[kept])), (count, count))

    def onward(self, walks: Sequence[Walk], goals: Sequence[str]) -> list[Walk]:
        """For each vertex of the goals that can be reached, the cheapest way on from any walk."""
        ends = [self._numbers[goal] for goal in goals]
        ends += [vertex for vertex in self._own.values() if self._names[vertex] in goals]
        found: dict[int, Walk] = {}
        for walk in walks:
            start = self._end_of(walk.edges[-1]) if walk.edges else self._numbers[walk.first]
            costs, before = csgraph.dijkstra(self._graph, indices=[start], return_predecessors=True)
            for end in ends:
                cost = walk.cost + float(costs[0, end]) / 1e6
                if cost < (found[end].cost if end in found else np.inf):
                    passed = [end]
                    while passed[-1] != start:
                        passed.append(int(before[0, passed[-1]]))
                    edges = (*walk.edges, *(self._edge(*pair) for pair in pairwise(passed[::-1])))
                    found[end] = Walk(cost, walk.first, edges, (*walk.visits, len(edges)))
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

    def _end_of(self, edge: LayoutEdge) -> int:
        return self._own.get(id(edge), self._numbers[edge.end])

    def _links(self, closed: Sequence[Corner]) -> tuple[np.ndarray, np.ndarray]:
        """For each link of the graph, the vertex that it leaves, and the index of its edge."""
        barred = {(self._end_of(arriving), id(leaving)) for arriving, leaving in closed}
        vertices = defaultdict(list)
        for vertex, name in enumerate(self._names):
            vertices[name].append(vertex)
        links = [
            (vertex, at)
            for at, edge in enumerate(self._edges)
            for vertex in vertices[edge.start]
            if (vertex, id(edge)) not in barred
        ]
        starts, indices = np.array(links, np.int64).reshape(-1, 2).T
        return starts, indices

    def _edge(self, start: int, end: int) -> LayoutEdge:
        at = np.searchsorted(self._pairs, start * len(self._names) + end)
        return self._edges[int(self._chosen[at])]
