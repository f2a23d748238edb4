"""Everything in a layout that would refuse a mission or stop a robot, found at once."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from trundle import codes
from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model.corners import Corner
from trundle_host.model.floor import Floor
from trundle_host.model.layout import LayoutData, LayoutEdge, Problem, edge_problem
from trundle_host.model.route import Node, Point
from trundle_host.model.segments import path_of
from trundle_host.model.ways.search import Search
from trundle_host.model.ways.turns import may_turn
from trundle_host.route.select import select
from trundle_host.wire.direct_core import DirectCore

_MARGIN_M = 0.01
_HARMLESS_STOPS = ("asked", "reversal", "slower")  # These reasons are no fault of the layout.


class PlannerResult(NamedTuple):
    """What the planner made of a little route."""

    verdict: str  # why it cannot be driven as it is drawn, or nothing
    corner: Corner | None = None  # the decision at its middle node
    outline: tuple[Point, ...] = ()  # the path round that corner, measured from the node


PlannerResults = dict[tuple[Node, ...], PlannerResult]


class LayoutSurvey:
    """Plans each edge and each corner as a short route, with the code that plans any route."""

    def __init__(
        self,
        layout: LayoutData,
        config: Config,
        floor: Floor | None,
        known: PlannerResults | None = None,
    ) -> None:
        """`known` is the `trials` of an earlier survey, with the same settings and map."""
        layout.require_whole()
        self._layout, self._config, self._floor = layout, config, floor
        self._known = known or {}
        # `problems` fills these in.
        self.trials: PlannerResults = {}
        self.corners: dict[tuple[str, str, str], PlannerResult] = {}

    def problems(self) -> list[Problem]:
        layout = self._layout
        found, drivable = list(layout.left_out), []
        with feedback.progress("Checking the layout", 2 * len(layout.edges)) as done:
            for count, edge in enumerate(layout.edges):
                if cause := self._trial(layout.route_along([edge])).verdict:
                    found.append(edge_problem(layout, edge, cause))
                else:
                    drivable.append(edge)
                done(count)
            leaving = defaultdict(list)
            for edge in drivable:
                leaving[edge.start].append(edge)
            for count, edge in enumerate(drivable, len(layout.edges)):
                found += self._corners(edge, leaving[edge.end])
                done(count)
        return [*found, *self._stations(drivable), *self._lone_nodes()]

    def _corners(self, arriving: LayoutEdge, leaving: list[LayoutEdge]) -> Iterator[Problem]:
        node = self._layout.nodes[arriving.end]
        for edge in leaving:
            if edge.end == arriving.start and len(leaving) > 1:
                continue  # A way turns back only at a dead end or a station.
            route = self._layout.route_along([arriving, edge])
            if not may_turn(self._layout, arriving, edge, asked_deg=node.heading_deg):
                route[1] = replace(route[1], turn_on_spot=False)
            ids = arriving.start, node.id, edge.end
            self.corners[ids] = self._trial(route)
            if cause := self.corners[ids].verdict:
                message = f"corner {' → '.join(map(quote, ids))}: {cause}"
                yield Problem("corner", ids, message, node.x, node.y)

    def _trial(self, route: list[Node]) -> PlannerResult:
        """Plan a short route, unless the result is already known."""
        # Without a map, only the shape matters, and most layouts repeat a few shapes.
        x, y = route[0].x, route[0].y
        shape = tuple(replace(n, x=round(n.x - x, 6), y=round(n.y - y, 6), id="") for n in route)
        keys = [tuple(route), shape] if self._floor is None else [tuple(route)]
        for key in keys:
            if trial := self.trials.get(key) or self._known.get(key):
                break
        else:
            try:
                trial, key = self._planned(route), keys[-1]
            except TrundleError as error:  # Its message may name the nodes.
                trial, key = PlannerResult(str(error).partition(": ")[2] or str(error)), keys[0]
        self.trials[key] = trial
        return trial

    def _planned(self, route: list[Node]) -> PlannerResult:
        nodes = [node for _, node in select(route, None, self._config, floor=self._floor)]
        planner = DirectCore.previewing(nodes, None, self._config)
        events = planner.plan()
        if len(route) == 2:
            return PlannerResult("")
        corners = [
            Corner.from_event(event.words, "")
            for event in events
            if event.code == codes.EVENT_CORNER
        ]
        stops = [c for c in corners if c.kind == "stop" and c.reason not in _HARMLESS_STOPS]
        verdict = f"no arc fits, so the robot stops and turns: {stops[0].why}" if stops else ""
        middle = route[1]
        own = [corner for corner in corners if nodes[corner.index].id == middle.id]
        path = path_of(events, planner.origin_m)
        arcs = [segment for segment in path if segment.kind == "arc"]
        outline = [(x - middle.x, y - middle.y) for arc in arcs for x, y in arc.outline()]
        reach_m = max(own[-1].tangent_m, 2 * own[-1].chord_lead_m) + _MARGIN_M if own else 0
        near = tuple(point for point in outline if math.hypot(*point) <= reach_m)
        return PlannerResult(verdict, own[-1] if own else None, near)

    def _stations(self, drivable: list[LayoutEdge]) -> Iterator[Problem]:
        """A station must be reached from the main part of its level, and lead back to it."""
        layout = self._layout
        for level in dict.fromkeys(
            layout.levels.get(each.nodes[0]) for each in layout.stations.values()
        ):
            nodes = {
                id: node for id, node in layout.nodes.items() if layout.levels.get(id) == level
            }
            edges = [edge for edge in drivable if edge.start in nodes and edge.end in nodes]
            search = Search(LayoutData(nodes), edges, [1.0] * len(edges))
            main = search.largest_circuit()
            reached, leads_back = search.reached_from(main), search.reached_from(main, True)
            if len(main) == 1:  # No way leads back to anywhere, so only its own edges can tell.
                reached, leads_back = {e.end for e in edges}, {e.start for e in edges}
            for name, station in layout.stations.items():
                if station.nodes[0] not in nodes:
                    continue
                node, entries = nodes[station.nodes[0]], reached.intersection(station.nodes)
                causes = [] if entries else ["cannot be reached"]
                if leads_back.isdisjoint(entries or station.nodes):
                    causes.append("cannot be left")
                causes = causes or list(self._turning(name, entries, edges))
                for cause in causes:
                    message = f"station {quote(name)}: {cause}"
                    yield Problem("station", (name,), message, node.x, node.y)

    def _turning(self, name: str, entries: set[str], edges: list[LayoutEdge]) -> Iterator[str]:
        """Yield the cause if no pair of edges lets the robot stop at a station, turn and go on."""
        layout, station, cause = self._layout, self._layout.stations[name], ""
        for arriving in (edge for edge in edges if edge.end in entries):
            for leaving in (edge for edge in edges if edge.start == arriving.end):
                route = layout.route_along([arriving, leaving])
                headings = station.heading_deg, layout.headings_deg.get(arriving.end)
                asked = next((each for each in headings if each is not None), route[1].heading_deg)
                turns = route[1].turn_on_spot and may_turn(layout, arriving, leaving, None, asked)
                route[1] = replace(route[1], stop=True, heading_deg=asked, turn_on_spot=turns)
                if not (cause := self._trial(route).verdict):
                    return
        if cause:
            yield f"cannot be visited and left: {cause}"

    def _lone_nodes(self) -> Iterator[Problem]:
        layout = self._layout
        used = {name for edge in layout.edges for name in (edge.start, edge.end)}
        used.update(name for problem in layout.left_out for name in problem.ids)
        for name, node in layout.nodes.items():
            if name not in used:
                yield Problem("node", (name,), f"node {quote(name)}: has no edge", node.x, node.y)
