"""A layout as a LIF document that passes LIF's schema."""

import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

from trundle_host.common.json_type import Json
from trundle_host.common.text import number
from trundle_host.files.export.layout_keys import by_source, patch, present, stated
from trundle_host.files.readers.json_object import folded_key
from trundle_host.files.readers.lif import EDGE_PROPERTIES, NODE_PROPERTIES
from trundle_host.files.readers.nodes import node_id
from trundle_host.model.layout import LayoutData, LayoutEdge

_VEHICLE_TYPE = "trundle"
_NUMBERS = (
    "x y theta vehicleOrientation maxSpeed maxRotationSpeed minHeight maxHeight degree weight "
    "knotVector stationHeight"
)
_FLAGS = "rotationAllowed reentryAllowed loaded unloaded"
_WORDS = (
    "orientationType rotationAtStartNodeAllowed rotationAtEndNodeAllowed requirementType "
    "blockingType"
)
_TEXTS = (
    "layoutId layoutName layoutVersion layoutLevelId layoutDescription nodeId nodeName "
    "nodeDescription mapId vehicleTypeId edgeId edgeName edgeDescription startNodeId endNodeId "
    "stationId stationName stationDescription interactionNodeIds loadSetNames actionType "
    "actionDescription key value projectIdentification creator exportTimestamp lifVersion"
)
_NESTS = (
    f"metaInformation layouts nodes edges stations nodePosition {NODE_PROPERTIES} actions "
    f"{EDGE_PROPERTIES} actionParameters loadRestriction trajectory controlPoints stationPosition"
)
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    _NUMBERS: lambda value: number(value) if isinstance(value, str) else value,
    _FLAGS: lambda value: str(value).strip().casefold() == "true",
    _WORDS: lambda value: str(value).strip().upper(),
    _TEXTS: lambda value: value if isinstance(value, str) else node_id(value),
    _NESTS: lambda value: _conforming(value) if isinstance(value, dict) else value,
}
_SCHEMA = {
    folded_key(key): (key, convert)
    for keys, convert in _CONVERSIONS.items()
    for key in keys.split()
}


def lif_document(layout: LayoutData, was: LayoutData, document: Json | None) -> Json:
    """Edit `document` so that it holds `layout`.

    `was` is the layout that the document holds now. Without a document, a new one is made.
    """
    document = _conforming(document or {"layouts": [{}]})
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.00Z")
    meta = {"projectIdentification": "", "creator": "Trundle", "exportTimestamp": now}
    stated = document.get("metaInformation")  # The reader ignores it, so it may be anything.
    document["metaInformation"] = (
        meta | {"lifVersion": "1.0.0"} | (stated if isinstance(stated, dict) else {})
    )
    for at, part in enumerate(document["layouts"], 1):
        required: Json = {"layoutId": f"layout_{at}", "layoutVersion": "1"}
        required |= {"nodes": [], "edges": [], "stations": []}
        for key, default in required.items():
            part.setdefault(key, default)
    editor = _Editor(layout, was, document["layouts"])
    editor.edit_nodes()
    editor.edit_edges()
    editor.edit_stations()
    return document


def _conforming(item: Json) -> Json:
    """Give the schema's keys their proper spelling and types. Other keys stay as they are."""
    result = {}
    for given, value in item.items():
        key, convert = _SCHEMA.get(folded_key(given), (given, None))
        if convert is None:
            result[key] = value
        elif value is not None and (value != "" or key in _TEXTS.split()):
            try:
                result[key] = [*map(convert, value)] if isinstance(value, list) else convert(value)
            except ValueError:
                result[key] = value
    return result


class _Editor:
    def __init__(self, layout: LayoutData, was: LayoutData, parts: list[Json]) -> None:
        self._layout, self._was, self._parts = layout, was, parts
        self._type = (was.source and was.source.vehicle_type) or _VEHICLE_TYPE
        self._homes: dict[str, Json] = {}  # the part that holds each node of the file

    def edit_nodes(self) -> None:
        layout, was = self._layout, self._was
        for part in self._parts:
            for item in (items := part["nodes"]):
                name = item["nodeId"].strip()
                item.setdefault(NODE_PROPERTIES, [])
                if name in layout.nodes:
                    old = _node(was, name) if name in was.nodes else ({}, {})
                    self._change(item, NODE_PROPERTIES, old, _node(layout, name))
                elif name in was.nodes:
                    self._remove(item, NODE_PROPERTIES)
            part["nodes"] = [item for item in items if item]
            self._homes |= {item["nodeId"].strip(): part for item in part["nodes"]}
        by_level = {level: self._homes.get(name) for name, level in was.levels.items()}
        usual = next((self._homes[name] for name in was.nodes if name in self._homes), None)
        for name in [name for name in layout.nodes if name not in self._homes]:
            home = by_level.get(layout.levels.get(name, "")) or usual or self._parts[0]
            home["nodes"].append(self._change({}, NODE_PROPERTIES, ({}, {}), _node(layout, name)))
            self._homes[name] = home

    def edit_edges(self) -> None:
        old = {edge.source_index: edge for edge in self._was.edges}
        kept, added = by_source(self._layout.edges, self._was.edges)
        for index, item in enumerate(self._each("edges")):
            if index in kept:
                self._change(item, EDGE_PROPERTIES, _edge(old[index]), _edge(kept[index]))
            elif index in old:
                self._remove(item, EDGE_PROPERTIES)
        for edge in added:
            item = self._change({}, EDGE_PROPERTIES, ({}, {}), _edge(edge))
            self._homes[edge.start]["edges"].append(item)
        for part in self._parts:
            part["edges"] = [item for item in part["edges"] if item and self._has_ends(item)]
        taken, seen = {item.get("edgeId") for item in self._each("edges")}, set()
        for item in self._each("edges"):
            if not item.get("edgeId") or item["edgeId"] in seen:
                name = f"{item['startNodeId']}-{item['endNodeId']}"
                names = (f"{name}-{at}" if at > 1 else name for at in count(1))
                item["edgeId"] = next(each for each in names if each not in taken)
                taken.add(item["edgeId"])
            seen.add(item["edgeId"])
            for own in item.setdefault(EDGE_PROPERTIES, []):
                _complete(own)

    def edit_stations(self) -> None:
        layout, was = self._layout, self._was
        missing = dict(layout.stations)
        for item in self._each("stations"):
            name = item["stationId"].strip()
            nodes = [
                each for each in item.get("interactionNodeIds", []) if each.strip() in self._homes
            ]
            others = [each for each in nodes if each.strip() not in was.nodes]
            item["interactionNodeIds"] = nodes
            if missing.pop(name, None):
                old = _station(was, name) if name in was.stations else {}
                patch(item, old, _station(layout, name), folded_key)
                item["interactionNodeIds"] += [
                    each for each in others if each not in item["interactionNodeIds"]
                ]
            elif name in was.stations:
                item["interactionNodeIds"] = others
                if not others:
                    item.clear()
        for part in self._parts:
            part["stations"] = [item for item in part["stations"] if item]
        for name, station in missing.items():
            self._homes[station.nodes[0]]["stations"].append(_station(layout, name))

    def _each(self, key: str) -> Iterator[Json]:
        return (item for part in self._parts for item in part[key])

    def _has_ends(self, edge: Json) -> bool:
        return all(edge[key].strip() in self._homes for key in ("startNodeId", "endNodeId"))

    def _is_ours(self, own: Json) -> bool:
        return bool(own.get("vehicleTypeId", self._type).strip() == self._type)

    def _change(self, item: Json, key: str, old: tuple[Json, Json], new: tuple[Json, Json]) -> Json:
        """Apply the differences between `old` and `new` to an item.

        Each is a pair of the item's own keys and this vehicle's properties.
        """
        patch(item, old[0], new[0], folded_key)
        own = next(filter(self._is_ours, item.setdefault(key, [])), None)
        if own is None:
            item[key].append(own := {})
        own.setdefault("vehicleTypeId", self._type)
        patch(own, old[1], new[1], folded_key)
        return item

    def _remove(self, item: Json, key: str) -> None:
        """Remove this vehicle's properties.

        An item that has no others is emptied, and dropped later.
        """
        item[key] = [own for own in item.get(key, []) if not self._is_ours(own)]
        if not item[key]:
            item.clear()


def _complete(own: Json) -> None:
    """Add the edge properties that the schema requires and that a reader can do without."""
    own.setdefault("rotationAllowed", True)
    if "loadRestriction" in own:
        own["loadRestriction"] = {"unloaded": True, "loaded": True} | own["loadRestriction"]
    points = own.get("trajectory", {}).get("controlPoints", [])
    least = min((point.get("weight", 1) for point in points), default=1)
    if 0 < least < 1:  # The schema allows none below 1, and only their ratios shape the curve.
        for point in points:
            point["weight"] = point.get("weight", 1) / least


def _node(layout: LayoutData, name: str) -> tuple[Json, Json]:
    node, heading_deg = layout.nodes[name], layout.headings_deg.get(name)
    position = {"x": node.x, "y": node.y}
    return present(nodeId=name, mapId=layout.levels.get(name), nodePosition=position), present(
        theta=None if heading_deg is None else math.radians(math.remainder(heading_deg, 360)),
        actions=layout.actions.get(name),
        trundle=stated(node, "x", "y", "id", "edge"),
    )


def _edge(edge: LayoutEdge) -> tuple[Json, Json]:
    limits, load = edge.edge, {"unloaded": edge.unloaded, "loaded": edge.loaded}
    own_keys = stated(limits, "speed_m_s", "turn_rad_s", "reverse", "curve", "entry")
    return present(edgeId=edge.id, startNodeId=edge.start, endNodeId=edge.end), present(
        vehicleOrientation=math.pi * limits.reverse,
        orientationType="TANGENTIAL",
        rotationAllowed=edge.turns_between,
        rotationAtStartNodeAllowed=edge.turns_at_start.upper(),
        rotationAtEndNodeAllowed=edge.turns_at_end.upper(),
        maxSpeed=limits.speed_m_s,
        maxRotationSpeed=limits.turn_rad_s,
        loadRestriction=None if all(load.values()) else load,
        trajectory=limits.curve and limits.curve.as_trajectory(),
        trundle=own_keys | present(cost=edge.cost),
    )


def _station(layout: LayoutData, name: str) -> Json:
    station = layout.stations[name]
    return present(
        stationId=name,
        interactionNodeIds=list(station.nodes),
        stationName=station.name,
        trundle=stated(station, "nodes", "name"),
    )
