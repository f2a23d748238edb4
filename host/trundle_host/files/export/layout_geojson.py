"""A layout as a GeoJSON graph that Nav2's route server can load."""

from collections import defaultdict
from itertools import count
from typing import Any

from trundle_host.common.json_type import Json
from trundle_host.common.keys import key_name
from trundle_host.files.export.layout_keys import by_source, changed, present, stated
from trundle_host.files.readers.features import NESTS, Feature
from trundle_host.files.readers.json_text import parse_embedded
from trundle_host.files.readers.nodes import node_id
from trundle_host.files.readers.stations import WORK
from trundle_host.model.layout import LayoutData, LayoutEdge

# Other keys that say the same thing, and so must go when it changes.
_ALSO = {"speed_m_s": ("speed_limit",), "startid": ("start_id",), "endid": ("end_id",)}
_LARGEST_ID = 2**32 - 1


def geojson_document(layout: LayoutData, was: LayoutData, document: Json | None) -> Json:
    """Edit `document` so that it holds `layout`.

    `was` is the layout that the document holds now. Without a document, a new one is made.
    """
    document = document or {"type": "FeatureCollection", "features": []}
    key = next(key for key in document if key_name(key) == "features")
    read = [Feature(item, layout.name) for item in document[key]]
    now, before = _Features(layout, read), _Features(was, read)
    old = {edge.source_index: edge for edge in was.edges}
    kept, added = by_source(layout.edges, was.edges)
    features, missing = [], dict(layout.nodes)
    for index, (item, feature) in enumerate(zip(document[key], read, strict=True)):
        if feature.kind == "point":
            if (name := _name(feature)) in layout.nodes:
                features.append(_changed(item, feature, before.point(name), now.point(name)))
                missing.pop(name, None)
        elif index in kept:
            features.append(_changed(item, feature, before.line(old[index]), now.line(kept[index])))
        elif index not in old and now.has_ends(feature):
            features.append(item)
    features += [_new(*now.point(name)) for name in missing]
    for edge in added:
        keys, geometry = now.line(edge)
        features.append(_new(now.identity(edge.id) | keys, geometry))
    return document | {key: features}


def _name(point: Feature) -> str:
    return node_id(point.keys.get("trundle_id", point.keys["id"]))


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and name == str(int(name)) and int(name) <= _LARGEST_ID


class _Features:
    """Gives each node and edge as its keys and its geometry."""

    def __init__(self, layout: LayoutData, read: list[Feature]) -> None:
        self._layout = layout
        self._taken = {str(feature.keys["id"]) for feature in read}
        wanted = {*layout.nodes, *(edge.id for edge in layout.edges)}
        self._free = (at for at in count() if str(at) not in self._taken and str(at) not in wanted)
        ids = {_name(each): each.keys["id"] for each in read if each.kind == "point"}
        self._gone = {node_id(id) for name, id in ids.items() if name not in layout.nodes}
        self._ids = {
            name: {"id": ids[name]} if name in ids else self.identity(name) for name in layout.nodes
        }
        self._stations = defaultdict(list)
        for name, station in layout.stations.items():
            for node in station.nodes:
                self._stations[node].append({"id": name} | stated(station, "nodes"))

    def identity(self, name: str) -> Json:
        """Nav2 takes only numbers as ids, so any other name goes into a key of its own."""
        if _is_number(name) and name not in self._taken:
            self._taken.add(name)
            return {"id": int(name)}
        return present(id=next(self._free), trundle_id=name)

    def has_ends(self, feature: Feature) -> bool:
        ends = (node_id(feature.keys[key]) for key in ("startid", "endid") if key in feature.keys)
        return self._gone.isdisjoint(ends)

    def point(self, name: str) -> tuple[Json, Json]:
        layout, node = self._layout, self._layout.nodes[name]
        keys = self._ids[name] | stated(node, "x", "y", "id", "edge")
        keys |= present(
            station=self._stations.get(name),
            visit_heading_deg=layout.headings_deg.get(name),
            level=layout.levels.get(name),
            actions=layout.actions.get(name),
        )
        return keys, {"type": "Point", "coordinates": [node.x, node.y]}

    def line(self, edge: LayoutEdge) -> tuple[Json, Json]:
        curve, points = edge.edge.curve, self._layout.outline(edge)
        nodes = self._layout.nodes[edge.start], self._layout.nodes[edge.end]
        is_drawn = curve and curve.degree == 1 and not (curve.knots or curve.weights)
        is_drawn = (
            is_drawn and len(points) > 2 and [points[0], points[-1]] == [(n.x, n.y) for n in nodes]
        )
        keys = {"startid": self._ids[edge.start]["id"], "endid": self._ids[edge.end]["id"]}
        keys |= stated(edge.edge, "curve", "entry")
        keys |= stated(edge, "start", "end", "edge", "id", "remarks", "source_index")
        keys |= present(
            abs_speed_limit=edge.edge.speed_m_s,
            overridable=None if edge.cost is None else False,
            curve=curve.as_trajectory() if curve and not is_drawn else None,
        )
        return keys, {"type": "LineString", "coordinates": [list(point) for point in points]}


def _new(keys: Json, geometry: Json) -> Json:
    """Nav2 reads its speed limit from `metadata`, and leaves other properties alone."""
    metadata = present(abs_speed_limit=keys.pop("abs_speed_limit", None))
    properties = keys | present(metadata=metadata)
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def _changed(item: Json, read: Feature, old: tuple[Json, Json], new: tuple[Json, Json]) -> Json:
    """Write into a feature only what differs between its old and its new keys and geometry."""
    spelt = {key_name(key): key for key in item}
    if old[1] != new[1]:
        item[spelt.get("geometry", "geometry")] = new[1]
    keys = changed(old[0], new[0])
    if "station" in read.keys and not {"station", *WORK}.isdisjoint(keys):
        keys += ["station", *WORK]  # The station's work may have stood among the point's keys.
    if "speed_m_s" in keys and old[0].get("cost") != read.keys.get("cost"):
        keys += ["cost", "overridable"]  # The cost came from the speed limit that is replaced.
    if keys:
        where = spelt.get("properties", "properties")
        gone = {*keys, *(other for key in keys for other in _ALSO.get(key, ()))}
        properties = _without(item.get(where) or {}, gone)
        stated_now = _new({key: new[0][key] for key in keys if key in new[0]}, {})["properties"]
        if isinstance(properties.get("metadata", {}), dict) and "metadata" in stated_now:
            stated_now["metadata"] |= properties.get("metadata", {})
        else:
            stated_now |= stated_now.pop("metadata", {})
        item[where] = properties | stated_now
    return item


def _without(properties: Json, gone: set[str]) -> Json:
    kept: dict[str, Any] = {}
    for key, value in properties.items():
        if key_name(key) in NESTS:
            inner = parse_embedded(value) if isinstance(value, str) else value
            kept[key] = _without(inner, gone) if isinstance(inner, dict) else value
        elif key_name(key) not in gone:
            kept[key] = value
    return kept
