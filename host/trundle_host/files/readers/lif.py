"""Reads VDMA's Layout Interchange Format. Values that LIF has no key for are under `trundle`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from trundle_host.common.names import find_node, listed
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError, located
from trundle_host.files.readers.json_object import JsonObject
from trundle_host.files.readers.nodes import MOST_EDGES, MOST_NODES, make_edge, make_node
from trundle_host.files.readers.notes import Notes
from trundle_host.files.readers.stations import make_station
from trundle_host.model.curve import Curve
from trundle_host.model.layout import TURNS, LayoutData, LayoutEdge, edge_problem
from trundle_host.model.polyline import place
from trundle_host.model.ways.turns import heading_deg

NODE_PROPERTIES = "vehicleTypeNodeProperties"
EDGE_PROPERTIES = "vehicleTypeEdgeProperties"

_ALONG_DEG = 1  # An orientation such as 3.14 is meant to lie along the edge.
# The keys that are used, or that have no bearing on how the robot drives.
_KNOWN = {
    kind: frozenset(keys.split())
    for kind, keys in {
        "the file": "metaInformation layouts $schema",
        "layouts": "layoutId layoutName layoutVersion layoutLevelId layoutDescription nodes edges "
        "stations",
        "nodes": f"nodeId nodeName nodeDescription mapId nodePosition {NODE_PROPERTIES}",
        "nodes' properties": "vehicleTypeId theta actions trundle",
        "edges": f"edgeId edgeName edgeDescription startNodeId endNodeId {EDGE_PROPERTIES}",
        "edges' properties": "vehicleTypeId vehicleOrientation orientationType rotationAllowed "
        "rotationAtStartNodeAllowed rotationAtEndNodeAllowed maxSpeed maxRotationSpeed "
        "minHeight maxHeight loadRestriction actions trajectory reentryAllowed trundle",
        "load restrictions": "loaded unloaded",
        "trajectories": "degree knotVector controlPoints",
        "control points": "x y weight",
        "stations": "stationId interactionNodeIds stationName stationDescription stationHeight "
        "stationPosition trundle",
    }.items()
}


class LifReader:
    """Reads what the file gives for one type of vehicle."""

    def __init__(self, path: Path, data: Any, vehicle_type: str | None, level: str | None) -> None:
        self.layout = LayoutData(name=str(path))
        self.notes = Notes(path)
        self._ignored: dict[tuple[str, str], None] = {}
        self._all_nodes: set[str] = set()  # those of other vehicles and levels too
        self._limits: dict[str, tuple[LayoutEdge, float, bool]] = {}  # by how an edge states them
        self._top = self._known(JsonObject(data, str(path)), "the file")
        self._parts = [self._known(part, "layouts") for part in self._top.items("layouts")]
        for key, most in (("nodes", MOST_NODES), ("edges", MOST_EDGES), ("stations", MOST_NODES)):
            if sum(len(part.values(key)) for part in self._parts) > most:
                raise self._top.error(f"more than the limit of {most} {key}")
        nodes = [(part, item) for part in self._parts for item in part.items("nodes")]
        self.vehicle_type = self._chosen_type([item for _, item in nodes], vehicle_type)
        for part, item in nodes:
            self._add_node(item, part.text("layoutId"), level)
        if not self.layout.nodes:
            wanted = f" on the level {quote(level)}" if level else ""
            raise self._top.error(f"the layout has no nodes{wanted}")
        for index, item in enumerate(self._each("edges")):
            self._add_edge(item, index)
        for item in self._each("stations"):
            self._add_station(item)
        self._note_ignored()

    def _each(self, key: str) -> Iterator[JsonObject]:
        return (self._known(item, key) for part in self._parts for item in part.items(key))

    def _known(self, item: JsonObject, kind: str) -> JsonObject:
        """Note the item's unknown keys, and return the item."""
        for key in item.unknown(_KNOWN[kind]):
            self._ignored[kind, key] = None
        return item

    def _note_ignored(self) -> None:
        for kind, known in _KNOWN.items():
            if keys := [key for owner, key in self._ignored if owner == kind]:
                hint = suggest(keys[0], known)
                self.notes.add(f"ignored these keys of {kind}: {listed(keys)}{hint}")

    def _chosen_type(self, nodes: list[JsonObject], wanted: str | None) -> str:
        each = (own.id("vehicleTypeId") for node in nodes for own in node.items(NODE_PROPERTIES))
        self._types = types = list(dict.fromkeys(each))
        if wanted is not None and types:
            return types[find_node(types, wanted, f"{self._top.place}: --vehicle-type", "type")]
        if len(types) > 1:
            raise self._top.error(f"is for the vehicle types {listed(types)}; add --vehicle-type")
        return types[0] if types else ""

    def _ours(self, item: JsonObject, key: str) -> JsonObject | None:
        """This vehicle's properties of a node or an edge. A file that names no type suits any."""
        if not self.vehicle_type:
            return next(item.items(key), None) or JsonObject({}, key, item)
        if not item.values(key):
            self.notes.add(f"left out what has no {key}, as no vehicle may use it")
        found = [own for own in item.items(key) if own.id("vehicleTypeId") == self.vehicle_type]
        for other in [] if found else [own.id("vehicleTypeId") for own in item.items(key)]:
            if other not in self._types:
                self.notes.add(f"left out edges for {quote(other)}, a type that no node has")
        if len(found) > 1:
            raise item.error(f"{key}: has {quote(self.vehicle_type)} twice")
        return found[0] if found else None

    def _add_node(self, item: JsonObject, layout_id: str, level: str | None) -> None:
        name, layout = self._known(item, "nodes").id("nodeId"), self.layout
        if name in self._all_nodes:
            raise item.error(f"another node already has the id {quote(name)}")
        self._all_nodes.add(name)
        own, map_id = self._ours(item, NODE_PROPERTIES), item.text("mapId")
        if own is None or level not in (None, layout_id, map_id):
            return
        position = item.item("nodePosition")
        keys = self._known(own, "nodes' properties").item("trundle").value
        keys = keys | {"x": position.get("x"), "y": position.get("y"), "id": name}
        layout.nodes[name] = make_node(keys, position.place, name)
        if map_id:
            layout.levels[name] = map_id
        if (theta := own.number("theta")) is not None:
            if abs(theta) > math.tau + 0.01:
                raise own.error(f"theta: must be in radians, not {theta:g}")
            layout.headings_deg[name] = round(math.degrees(theta), 9)
        if actions := own.values("actions"):
            layout.actions[name] = actions
            layout.remarks[name] = _required_actions(own, f"node {quote(name)}")

    def _add_edge(self, item: JsonObject, index: int) -> None:
        layout, ends = self.layout, (item.id("startNodeId"), item.id("endNodeId"))
        for key, name in zip(("startNodeId", "endNodeId"), ends, strict=True):
            if name not in self._all_nodes:
                raise item.error(f"{key}: there is no node {quote(name)}")
        own = self._ours(item, EDGE_PROPERTIES)
        if own is None or ends[0] not in layout.nodes or ends[1] not in layout.nodes:
            return
        # Most edges state the same limits, and checking those is most of the work.
        if (stated := repr(own.value)) not in self._limits:
            self._limits[stated] = self._read_limits(self._known(own, "edges' properties"))
        like, orientation_deg, is_global = self._limits[stated]
        # This is several times faster than `replace`, and a layout may have 800,000 edges.
        edge = LayoutEdge(
            *ends,
            edge=like.edge,
            id=item.text("edgeId"),
            cost=like.cost,
            turns_at_start=like.turns_at_start,
            turns_at_end=like.turns_at_end,
            turns_between=like.turns_between,
            loaded=like.loaded,
            unloaded=like.unloaded,
            source_index=index,
        )
        if own.get("actions"):
            edge.remarks = tuple(_required_actions(own, str(edge)))
        if cause := self._orient(edge, orientation_deg, is_global) or self._misfit(edge):
            layout.left_out.append(edge_problem(layout, edge, cause))
        else:
            layout.edges.append(edge)

    def _read_limits(self, own: JsonObject) -> tuple[LayoutEdge, float, bool]:
        """Returns an edge without ends, its orientation in degrees, and whether that is global."""
        extras = dict(own.item("trundle").value)
        cost = own.item("trundle").number("cost")
        extras.pop("cost", None)
        speeds = {"speed_m_s": own.get("maxSpeed"), "turn_rad_s": own.get("maxRotationSpeed")}
        edge = make_edge(extras | speeds, own.place)
        if own.get("trajectory") is not None:
            trajectory = self._known(own.item("trajectory"), "trajectories")
            with located(trajectory.place):
                edge = replace(edge, curve=Curve.from_trajectory(trajectory.value))
            for point in trajectory.items("controlPoints"):
                self._known(point, "control points")
        load = self._known(own.item("loadRestriction"), "load restrictions")
        turns: list[Any] = [
            own.word(f"rotationAt{end}NodeAllowed", TURNS) for end in ("Start", "End")
        ]
        flags = own.flag("rotationAllowed"), load.flag("loaded"), load.flag("unloaded")
        orientation = own.number("vehicleOrientation")
        is_global = own.word("orientationType", ("tangential", "global")) == "global"
        like = LayoutEdge("", "", edge, "", cost, turns[0], turns[1], *flags)
        orientation_deg = math.degrees(math.remainder(orientation or 0, math.tau))
        return like, orientation_deg, is_global and orientation is not None

    def _orient(self, edge: LayoutEdge, orientation_deg: float, is_global: bool) -> str:
        """Sets whether it is driven backwards, or else says why it cannot be driven."""
        if is_global:
            if edge.edge.curve and len(edge.edge.curve.points) > 2:
                return "keeps one heading along a curve, which a differential drive cannot"
            orientation_deg -= heading_deg(self.layout, edge, at_end=False)
        off_deg = abs(math.remainder(orientation_deg, 360))
        if _ALONG_DEG < off_deg < 180 - _ALONG_DEG:
            return f"is driven sideways, at {off_deg:.0f}°, which a differential drive cannot"
        if off_deg > 90:
            edge.edge = replace(edge.edge, reverse=True)
        return ""

    def _misfit(self, edge: LayoutEdge) -> str:
        """Why the edge cannot be driven. It is empty if it can."""
        layout, curve = self.layout, edge.edge.curve
        levels = layout.levels.get(edge.start), layout.levels.get(edge.end)
        if all(levels) and levels[0] != levels[1]:
            return "leads from one map to another, as a lift does"
        if curve is None:
            return "leads back to its own node" if edge.start == edge.end else ""
        from trundle_host.model.curve_fit import require_ends  # NumPy is slow to import

        try:
            require_ends(curve, place(layout.nodes[edge.start]), place(layout.nodes[edge.end]))
        except TrundleError as error:
            return str(error)
        return ""

    def _add_station(self, item: JsonObject) -> None:
        name = item.id("stationId")
        key = "interactionNodeIds"
        nodes = [JsonObject({key: each}, name, item).id(key) for each in item.values(key)]
        for missing in set(nodes) - self._all_nodes:
            raise item.error(f"{key}: there is no node {quote(missing)}")
        if name in self.layout.stations:
            raise item.error(f"another station already has the id {quote(name)}")
        if not nodes:
            self.notes.add(f"left out, as it has no {key}", f"station {quote(name)}")
        if nodes := [each for each in nodes if each in self.layout.nodes]:
            keys = item.item("trundle").value | {"name": item.text("stationName")}
            self.layout.stations[name] = make_station(keys, nodes, item.place)[1]


def _required_actions(own: JsonObject, owner: str) -> list[str]:
    required = [
        action.text("actionType")
        for action in own.items("actions")
        if action.text("requirementType").casefold() == "required"
    ]
    remark = f"{owner}: Trundle does not carry out its required actions, {listed(required)}"
    return [remark] if required else []
