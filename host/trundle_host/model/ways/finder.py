"""Finds the nodes of a route through a layout, given the places that a mission names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from trundle_host.common import feedback
from trundle_host.common.names import find_node, listed
from trundle_host.common.text import quote
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.layout import LayoutData, LayoutEdge, Station
from trundle_host.model.route import Node, Pose
from trundle_host.model.ways.search import Corner, Search, Walk
from trundle_host.model.ways.turns import may_turn

Avoided = str | int | tuple[str | int, str | int]
Check = Callable[[list[Node]], object]  # It raises for a route that the robot cannot drive.

_AT_NODE_M = 0.05
_AS_NEAR_M = 0.02  # Edges whose distances from the robot differ by less are equally near.


class _Stop(NamedTuple):
    what: str  # for messages
    nodes: list[str]
    station: Station | None = None


class WayFinder:
    def __init__(
        self,
        layout: LayoutData,
        avoid: Sequence[Avoided],
        loaded: bool | None,
        check: Check | None = None,
    ) -> None:
        layout.require_whole()
        self._layout = layout
        self._avoided_nodes: set[str] = set()
        self._avoided_ends: set[tuple[str, str]] = set()
        self._avoided_ids: set[str] = set()
        for each in [avoid] if isinstance(avoid, str) else avoid:
            self._avoid(each)
        self._edges = layout.edges
        if avoid or loaded is not None:
            self._edges = [edge for edge in layout.edges if self._is_open(edge, loaded)]
        self._lengths_m = [layout.length_m(edge) for edge in self._edges]
        self._loaded = loaded
        self._check = check
        self._refusals: list[str] = []  # why `check` has closed each edge or corner
        self._closed: list[Corner] = []

    def way(
        self, start: str | int | Pose, places: Sequence[str | int], route_by: str, hold: bool
    ) -> list[Node]:
        if route_by not in ("length", "cost"):
            raise TrundleError(f"--route-by {quote(route_by)}: must be length or cost")
        origin = Pose(*start) if isinstance(start, tuple) else self._stop(start, "--from")
        stops = [self._stop(each, "--via") for each in places[:-1]]
        stops.append(self._stop(places[-1], "--to"))
        # Checking an edge is slow, so only the edges of the best way so far are checked.
        while True:
            costs = [
                length_m if edge.cost is None else edge.cost
                for edge, length_m in zip(self._edges, self._lengths_m, strict=True)
            ]
            walk = self._cheapest(origin, stops, self._lengths_m if route_by == "length" else costs)
            if not self._close_refused(walk.edges):
                break
        if route_by == "length" and costs != self._lengths_m:
            self._compare(walk, self._cheapest(origin, stops, costs))
        nodes = self._nodes(walk, stops, origin if isinstance(origin, Pose) else None, hold)
        self._remark(walk, nodes)
        return nodes

    def _stop(self, wanted: str | int, option: str) -> _Stop:
        """Look up a place. A station's id counts first, then a node's id, then a station's name."""
        layout, name = self._layout, str(wanted).strip()
        if name not in layout.stations and name not in layout.nodes:
            titles = [station.name for station in layout.stations.values() if station.name]
            names = [*layout.stations, *layout.nodes, *titles]
            name = names[find_node(names, name, f"{layout.name}: {option}")]
        if name in layout.nodes and name not in layout.stations:
            return _Stop(f"node {quote(name)}", [name])
        if name in layout.stations:
            ids = [name]
        else:
            ids = [id for id, station in layout.stations.items() if station.name == name]
        if len(ids) > 1:
            raise TrundleError(f"{layout.name}: {option}: {quote(name)} names {listed(ids)}")
        return _Stop(
            f"station {quote(name)}", layout.stations[ids[0]].nodes, layout.stations[ids[0]]
        )

    def _avoid(self, given: Avoided) -> None:
        layout, name = self._layout, str(given).strip()
        if isinstance(given, tuple | list):
            return self._avoid_edge(*given)
        if name not in layout.nodes and name not in layout.stations:
            if any(edge.id == name for edge in layout.edges):
                return self._avoided_ids.add(name)
            # An id may have a colon of its own.
            splits = [(name[:at], name[at + 1 :]) for at, char in enumerate(name) if char == ":"]
            known = [ends for ends in splits if all(end in layout.nodes for end in ends)]
            if splits:
                return self._avoid_edge(*(known or splits)[0])
        self._avoided_nodes.update(self._stop(name, "--avoid").nodes)

    def _avoid_edge(self, start: str | int, end: str | int) -> None:
        starts, ends = self._stop(start, "--avoid").nodes, self._stop(end, "--avoid").nodes
        edges = self._layout.edges
        found = {
            (each.start, each.end) for each in edges if each.start in starts and each.end in ends
        }
        if not found:
            raise TrundleError(
                f"{self._layout.name}: --avoid: no edge leads from {quote(start)} to {quote(end)}"
            )
        self._avoided_ends |= found

    def _is_open(self, edge: LayoutEdge, loaded: bool | None) -> bool:
        """An edge out of an avoided node stays open, for a robot that is already there."""
        return (
            (loaded is None or (edge.loaded if loaded else edge.unloaded))
            and edge.end not in self._avoided_nodes
            and (edge.start, edge.end) not in self._avoided_ends
            and edge.id not in self._avoided_ids
        )

    def _close_refused(self, edges: Sequence[LayoutEdge]) -> bool:
        """Close the edges, or else the corners, that the robot cannot drive. False if none."""
        if not edges or not self._refusal(edges):
            return False
        refused = {id(edge): cause for edge in edges if (cause := self._refusal([edge]))}
        if not refused:
            corners = [(pair, cause) for pair in pairwise(edges) if (cause := self._refusal(pair))]
            self._closed += [pair for pair, _ in corners]
            self._refusals += [cause for _, cause in corners]
            return bool(corners)
        self._refusals += refused.values()
        kept = [at for at, edge in enumerate(self._edges) if id(edge) not in refused]
        self._edges = [self._edges[at] for at in kept]
        self._lengths_m = [self._lengths_m[at] for at in kept]
        return True

    def _refusal(self, edges: Sequence[LayoutEdge]) -> str:
        """Why `check` refuses a route along these edges. It is empty if it does not."""
        if not self._check:
            return ""
        nodes = self._layout.route_along(edges)
        for at, pair in enumerate(pairwise(edges), 1):
            if not may_turn(self._layout, *pair):
                nodes[at] = replace(nodes[at], turn_on_spot=False)
        try:
            self._check(nodes)
        except LinkError:
            raise
        except TrundleError as error:
            what = f"corner at {quote(edges[0].end)}" if edges[1:] else edges[0]
            return f"{what}: {str(error).partition(': ')[2] or error}"
        return ""

    def _cheapest(self, origin: _Stop | Pose, stops: list[_Stop], costs: list[float]) -> Walk:
        search = Search(self._layout, self._edges, costs, self._closed)
        if isinstance(origin, Pose):
            what, walks = "the robot", self._from_pose(origin, stops[0].nodes[0], costs)
        else:
            what, walks = origin.what, [Walk(0, name) for name in origin.nodes]
        for stop in stops:
            if not (onward := search.onward(walks, stop.nodes)):
                goal = stop.what if stop.station else quote(stop.nodes[0])
                why = self._why_not(search, walks[0].last, stop.nodes[0])
                raise TrundleError(f"{self._layout.name}: no way leads from {what} to {goal}{why}")
            what, walks = stop.what, onward
        return min(walks, key=lambda walk: walk.cost)

    def _why_not(self, search: Search, start: str, goal: str) -> str:
        if self._refusals:
            return f" without the {self._refusals[0]}"
        if len(self._edges) < len(self._layout.edges):
            return " by the edges that are open to it"
        if search.are_joined(start, goal):
            return " without going against a one-way edge"
        left_out = self._layout.left_out
        return f"; among what was left out is the {left_out[0].message}" if left_out else ""

    def _from_pose(self, pose: Pose, goal: str, costs: list[float]) -> list[Walk]:
        """The ways to begin: at a node that the robot stands on, or else along a nearest edge."""
        layout, levels = self._layout, self._layout.levels
        if not all(map(math.isfinite, pose)):
            raise TrundleError("the robot's pose is not a number")
        under = [
            Walk(0, name)
            for name, node in layout.nodes.items()
            if math.dist(pose[:2], (node.x, node.y)) <= _AT_NODE_M
            and levels.get(name) == levels.get(goal)
        ]
        edges = [edge for edge in layout.edges if levels.get(edge.start) == levels.get(goal)]
        if under or not edges:
            return under or [Walk(0, goal)]
        outlines = [layout.outline(edge) for edge in edges]
        owners = np.repeat(np.arange(len(edges)), [len(points) for points in outlines])
        points = [point for outline in outlines for point in outline]
        lines, here = (
            np.asarray(shapely.linestrings(points, indices=owners)),
            shapely.Point(pose[:2]),
        )
        gaps_m = shapely.distance(lines, here)
        # Closed edges are measured too, or a robot on one would cut across to some other edge.
        nearest = np.flatnonzero(gaps_m <= gaps_m.min() + _AS_NEAR_M)
        cost_of = {id(edge): cost for edge, cost in zip(self._edges, costs, strict=True)}
        walks = []
        for at in nearest:
            edge, share = edges[at], float(np.nan_to_num(lines[at].project(here, normalized=True)))
            if id(edge) in cost_of:
                walks.append(Walk(cost_of[id(edge)] * (1 - share), edge.start, (edge,)))
        if not walks:
            raise TrundleError(
                f"{layout.name}: the robot is on the {edges[nearest[0]]}, which is closed to it, "
                "and no open edge leads away from there"
                + "".join(f"; {refusal}" for refusal in self._refusals[-1:])
            )
        return walks

    def _compare(self, shortest: Walk, cheapest: Walk) -> None:
        """Warn if Nav2's costs would choose another way than the shortest."""

        def cost(walk: Walk) -> float:
            length_m = self._layout.length_m
            return sum(length_m(each) if each.cost is None else each.cost for each in walk.edges)

        if cost(cheapest) < cost(shortest) * (1 - 1e-6):
            names = [cheapest.first, *(edge.end for edge in cheapest.edges)]
            feedback.warn(
                f"{self._layout.name}: this is the shortest way; Nav2's costs give another, by "
                f"{listed(names)}; add --route-by cost to take that"
            )

    def _nodes(self, walk: Walk, stops: list[_Stop], pose: Pose | None, hold: bool) -> list[Node]:
        layout = self._layout
        first = layout.nodes[walk.first]
        # The robot is at that node or beyond it, so the node's own work is behind it.
        nodes = [
            Node(first.x, first.y, first.id, turn_on_spot=first.turn_on_spot) if pose else first
        ]
        nodes += [replace(layout.nodes[edge.end], edge=edge.edge) for edge in walk.edges]
        for at, stop in zip(walk.visits, stops, strict=True):
            holds = hold and at < len(walk.edges)
            nodes[at] = _visited(nodes[at], stop.station, layout.headings_deg, holds)
        facing_deg = math.degrees(pose.heading_rad) if pose else None
        edges = [None, *walk.edges, None]
        for at, node in enumerate(nodes):
            allowed = may_turn(layout, edges[at], edges[at + 1], facing_deg, node.heading_deg)
            if not at and pose and math.dist(pose[:2], (node.x, node.y)) > _AT_NODE_M:
                allowed = not walk.edges or walk.edges[0].turns_between
            if not allowed:
                nodes[at] = replace(node, turn_on_spot=False)
        return nodes

    def _remark(self, walk: Walk, nodes: list[Node]) -> None:
        remarks = [text for node in nodes for text in self._layout.remarks.get(node.id, ())]
        for edge in walk.edges:
            remarks += edge.remarks
            if self._loaded is None and not (edge.loaded and edge.unloaded):
                remarks.append(
                    f"{edge}: is not for {'an unloaded' if edge.loaded else 'a loaded'} robot; "
                    "say which this is, with --loaded or --unloaded"
                )
        if self._refusals:
            more = f"; and {len(self._refusals) - 1} more" if self._refusals[1:] else ""
            remarks.append(f"the way goes round the {self._refusals[0]}{more}")
        for remark in dict.fromkeys(remarks):
            feedback.warn(f"{self._layout.name}: {remark}")


def _visited(node: Node, station: Station | None, headings: dict[str, float], hold: bool) -> Node:
    """The node with the heading and the work that a visit to it asks for."""
    node = replace(node, heading_deg=headings.get(node.id, node.heading_deg))
    if station is None:
        return node
    return replace(
        node,
        stop=True,
        heading_deg=node.heading_deg if station.heading_deg is None else station.heading_deg,
        wait_s=station.wait_s or node.wait_s,
        hold=node.hold or station.hold or hold,
        tolerance_m=station.tolerance_m or node.tolerance_m,
    )
