"""A site's nodes, one-way edges and stations."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model.curve import FARTHEST_M
from trundle_host.model.polyline import moved, place
from trundle_host.model.route import Edge, Node, Point

Turns = Literal["both", "none", "ccw", "cw"]
TURNS: tuple[Turns, ...] = get_args(Turns)


@dataclass(slots=True)
class LayoutEdge:
    """A one-way edge between two nodes.

    start           the id of the node that it leaves
    end             the id of the node at which it arrives
    edge            its limits and its curve, as in a route
    id              its name in the file, if it has one
    cost            for `route_by="cost"`; None is its length
    turns_at_start  which turns on the spot it allows at its start: both, none, ccw or cw
    turns_at_end    likewise at its end
    turns_between   whether it allows them between its ends
    loaded          whether a loaded robot may use it
    unloaded        whether an unloaded robot may
    remarks         warnings for a way that uses it
    source_index    its place in the file, by which saving finds the keys that Trundle ignores
    """

    start: str
    end: str
    edge: Edge = field(default=Edge())
    id: str = ""
    cost: float | None = None
    turns_at_start: Turns = "both"
    turns_at_end: Turns = "both"
    turns_between: bool = True
    loaded: bool = True
    unloaded: bool = True
    remarks: tuple[str, ...] = field(default=(), compare=False)
    source_index: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"edge from {quote(self.start)} to {quote(self.end)}"


@dataclass
class Station:
    """A place with work, which applies where a way visits it and not where a way only passes.

    nodes        the ids of the nodes from which it can be served
    name         another name by which a way can ask for it
    heading_deg  the way to face there
    wait_s       stand this long
    hold         stand until `release`
    tolerance_m  how near the robot must come
    """

    nodes: list[str]
    name: str = ""
    heading_deg: float | None = None
    wait_s: float | None = None
    hold: bool = False
    tolerance_m: float | None = None


@dataclass(frozen=True)
class Problem:
    """Something in a layout that a robot cannot do.

    kind     edge, corner, station or node
    ids      an edge's two nodes, a corner's three, or the id of a station or a node
    message  in words, with those ids
    x        where to mark it, in metres on the map
    y        likewise
    """

    kind: str
    ids: tuple[str, ...]
    message: str
    x: float
    y: float


class Source(NamedTuple):
    """The file that a layout came from, and how it was read. Saving starts from this."""

    format: Literal["lif", "geojson"]
    text: str
    top_speed_m_s: float
    vehicle_type: str | None = None
    level: str | None = None


@dataclass
class LayoutData:
    """What a layout holds. `trundle_host.layouts.Layout` adds what can be done with it."""

    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[LayoutEdge] = field(default_factory=list)
    stations: dict[str, Station] = field(default_factory=dict)
    headings_deg: dict[str, float] = field(default_factory=dict)
    levels: dict[str, str] = field(default_factory=dict)
    actions: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    name: str = field(default="the layout", compare=False)
    remarks: dict[str, list[str]] = field(default_factory=dict, compare=False)
    left_out: list[Problem] = field(default_factory=list, compare=False)
    source: Source | None = field(default=None, compare=False, repr=False)

    def length_m(self, edge: LayoutEdge) -> float:
        """The length of an edge, along its curve if it has one.

        edge  one of `edges`
        """
        if edge.edge.curve is None:
            start, end = self.nodes[edge.start], self.nodes[edge.end]
            return math.hypot(end.x - start.x, end.y - start.y)
        return sum(math.dist(*pair) for pair in pairwise(self.outline(edge)))

    def outline(self, edge: LayoutEdge) -> list[Point]:
        """Points along an edge, near enough to each other to draw it.

        edge  one of `edges`
        """
        start, end = self.nodes[edge.start], self.nodes[edge.end]
        if edge.edge.curve is None:
            return [(start.x, start.y), (end.x, end.y)]
        from trundle_host.model.curve_fit import sketch  # NumPy is slow to import

        return sketch(edge.edge.curve)

    def route_along(self, edges: Sequence[LayoutEdge]) -> list[Node]:
        """The nodes of some edges that follow each other, without the work at the two ends.

        edges  one or more of `edges`
        """
        first = self.nodes[edges[0].start]
        *inner, last = (replace(self.nodes[edge.end], edge=edge.edge) for edge in edges)
        return [moved(first, place(first)), *inner, moved(last, place(last))]

    def lines(self) -> list[tuple[float, float, float, float]]:
        """All edges as lines from x, y to x, y. An edge that runs both ways is there once."""
        pairs = (pair for edge in self.edges for pair in pairwise(self.outline(edge)))
        return list(dict.fromkeys(a + b if a < b else b + a for a, b in pairs))

    def require_whole(self) -> None:
        """Raises if an edge or a station names a node that is not there, as after an edit."""
        for edge in self.edges:
            self._require_nodes(edge, (edge.start, edge.end))
        for name, station in self.stations.items():
            self._require_nodes(f"station {quote(name)}", station.nodes)
        for name, node in self.nodes.items():
            if node.id != name:
                raise TrundleError(f"{self.name}: node {quote(name)} has the id {quote(node.id)}")
            if not (abs(node.x) <= FARTHEST_M and abs(node.y) <= FARTHEST_M):
                raise TrundleError(f"{self.name}: node {quote(name)} is too far out")
        for name, station in self.stations.items():
            if not station.nodes:
                raise TrundleError(f"{self.name}: station {quote(name)} has no node")

    def _require_nodes(self, owner: object, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.nodes:
                raise TrundleError(f"{self.name}: {owner}: there is no node {quote(name)}")


def edge_problem(layout: LayoutData, edge: LayoutEdge, cause: str) -> Problem:
    """A problem that is marked halfway between the edge's nodes."""
    middle = (place(layout.nodes[edge.start]) + place(layout.nodes[edge.end])) / 2
    return Problem("edge", (edge.start, edge.end), f"{edge}: {cause}", middle.real, middle.imag)
