"""A route from our JSON, a CSV, YAML or a layout. The content tells which, not the name."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from trundle_host.common import feedback
from trundle_host.common.keys import key_name
from trundle_host.common.names import find_node, listed
from trundle_host.common.text import MEGABYTE, lines_of, open_text, quote, suggest, whole_text
from trundle_host.errors import TrundleError
from trundle_host.files.readers import waypoints
from trundle_host.files.readers.geojson import GraphReader
from trundle_host.files.readers.json_text import parse_json
from trundle_host.files.readers.lif import LifReader
from trundle_host.files.readers.nodes import MOST_NODES, make_node
from trundle_host.files.readers.route_table import read_nodes
from trundle_host.model.layout import LayoutData, Source
from trundle_host.model.route import Edge, Node, Pose
from trundle_host.settings import Settings

LIMIT_BYTES = 64 * MEGABYTE

_REMARKS = ("name", "description", "comment", "$schema")
_OF_A_GRAPH = ("features", "type", "crs", "bbox", *_REMARKS)
_JSON = re.compile(r"(\s|//.*|/\*(?s:.*?)\*/)*+(\{|\[\s*[\[{\]])")


@dataclass(frozen=True)
class LoadedRoute:
    nodes: list[Node]
    edges: list[tuple[float, float, float, float]]  # the whole graph, as x, y, x, y, for drawing


@contextmanager
def _without_collections() -> Iterator[None]:
    """The garbage collector would walk a large graph's millions of objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def read_route(
    path: Path | str,
    from_id: str | Pose | None = None,
    to_id: str | None = None,
    settings: Settings | None = None,
    *,
    via: Sequence[str] = (),
    route_by: str = "length",
    avoid: Sequence[str] = (),
    loaded: bool | None = None,
    vehicle_type: str | None = None,
    level: str | None = None,
    check: Callable[[list[Node]], object] | None = None,
) -> LoadedRoute:
    """A route, or a way through a layout. Guesses, and what is ignored, are warnings.

    path          our JSON, a CSV, waypoints as YAML, a Nav2 graph or a LIF file
    from_id       the id of the first node, or the robot's pose; a layout needs it
    to_id         the id of the last node, or of a station
    settings      gives the top speed, of which Nav2's `speed_limit` is a percentage
    via           ids of nodes to pass and stations to visit on the way, in order
    route_by      in a layout, "length" for the shortest way, or "cost" for Nav2's choice
    avoid         in a layout, ids of nodes and edges to keep off, and edges as "from:to"
    loaded        in a layout, whether the robot carries a load
    vehicle_type  in LIF, the `vehicleTypeId` to read, if the file has several
    level         in LIF, the `layoutId` or `mapId` to read; by default all
    check         in a layout, as for `Layout.way`
    """
    path = Path(path)
    read, notes = read_nodes_or_layout(path, settings, vehicle_type, level)
    if isinstance(read, list):
        asked = {
            "--route-by": route_by != "length",
            "--avoid": avoid,
            "--loaded": loaded is not None,
        }
        for option in filter(asked.get, asked):
            raise TrundleError(f"{path}: is one route; {option} is for a graph")
        edges = [(a.x, a.y, b.x, b.y) for a, b in pairwise(read) if not b.edge.curve]
        first_id = None if isinstance(from_id, Pose) else from_id
        route = LoadedRoute(_stretch(path, read, first_id, to_id), edges)
        ahead = [node.id for node in route.nodes]
        for name in via:
            ahead = ahead[find_node(ahead, name, f"{path}: --via, on the rest of the route") :]
    elif from_id is None or to_id is None:
        raise TrundleError(f"{path}: is a graph of {len(read.nodes)} nodes; give --from and --to")
    else:
        from trundle_host.model.ways.finder import WayFinder  # SciPy is slow to import

        finder = WayFinder(read, avoid, loaded, check)
        way = finder.way(from_id, [*via, to_id], route_by, hold=False)
        route = LoadedRoute(way, read.lines())
    for note in notes:
        feedback.warn(note)
    return route


@_without_collections()
def read_nodes_or_layout(
    path: Path, settings: Settings | None, vehicle_type: str | None, level: str | None
) -> tuple[list[Node] | LayoutData, list[str]]:
    """What the file holds, and the notes on it."""
    notes: list[str] = []
    read: list[Node] | LayoutData
    with open_text(path, LIMIT_BYTES, notes.append) as text:
        start = text.read(MEGABYTE)
        if not start.strip() and len(start) < MEGABYTE:
            raise TrundleError(f"{path}: is empty")
        text.seek(0)
        is_json = path.suffix.casefold().endswith(("json", ".lif")) or _JSON.match(start)
        if not is_json and waypoints.is_yaml(path, start):
            read = waypoints.read_waypoints(path, whole_text(text), notes)
        elif not is_json:
            read = read_nodes(path, lines_of(text), notes)
        else:
            data = parse_json(path, whole := whole_text(text))
            top = _top(data)
            if "features" in top or "layouts" in top:
                top_m_s = (settings or Settings()).limits.speed_m_s
                format: Any = "geojson" if "features" in top else "lif"
                read, more = layout_of(
                    path, data, Source(format, whole, top_m_s, vehicle_type, level)
                )
                notes += more
            else:
                read = _json_nodes(path, top)
    is_lif = isinstance(read, LayoutData) and read.source and read.source.format == "lif"
    if (vehicle_type or level) and not is_lif:
        raise TrundleError(f"{path}: is not LIF, so it has no vehicle types or levels to choose")
    return read, notes


@_without_collections()
def layout_of(path: Path, data: Any, source: Source) -> tuple[LayoutData, list[str]]:
    """Make a layout and its notes from a file's parsed JSON. It may empty `data`."""
    if source.format == "lif":
        lif = LifReader(path, data, source.vehicle_type, source.level)
        layout, notes = lif.layout, lif.notes
        source = source._replace(vehicle_type=lif.vehicle_type or None)
        if layout.left_out:
            more = len(layout.left_out) - 1
            rest = f"; and {more:,} more, which `trundle layout` lists" if more else ""
            notes.add(f"left out the {layout.left_out[0].message}{rest}")
    else:
        top = _top(data)
        graph = GraphReader(path, top.get("features"), source.top_speed_m_s)
        layout, notes = graph.layout, graph.notes
        if others := [key for key in top if key not in _OF_A_GRAPH]:
            notes.add(f"ignored these keys beside its features: {listed(others)}")
    layout.source = source
    return layout, list(notes)


def _top(data: Any) -> dict[str, Any]:
    return {key_name(key): data[key] for key in data} if isinstance(data, dict) else {"nodes": data}


def _stretch(path: Path, nodes: list[Node], from_id: str | None, to_id: str | None) -> list[Node]:
    """The part of a route from `from_id` to `to_id`."""
    if from_id is not None:
        nodes = nodes[find_node([node.id for node in nodes], from_id, f"{path}: --from") :]
        nodes[0] = replace(nodes[0], edge=Edge())
    if to_id is not None:
        # Look beyond the start first, so that --from A --to A goes round a loop.
        onward = [node.id for node in nodes[1:] + nodes[:1]]
        place = f"{path}: --to" + (f", after {quote(from_id)}" if from_id else "")
        nodes = nodes[: (find_node(onward, to_id, place) + 1) % len(nodes) + 1]
    return nodes


def _json_nodes(path: Path, top: dict[str, Any]) -> list[Node]:
    for key in top:
        if key != "nodes" and key not in _REMARKS:
            hint = suggest(key, ("nodes", "features", "layouts")) or '; a route is {"nodes": [...]}'
            raise TrundleError(f"{path}: unknown key {quote(key)}{hint}")
    items = top.get("nodes")
    if not isinstance(items, list) or not items:
        raise TrundleError(f'{path}: nodes: must be a list of nodes, such as {{"x": 0, "y": 0}}')
    if len(items) > MOST_NODES:
        raise TrundleError(f"{path}: more than the limit of {MOST_NODES} nodes")
    nodes = []
    for index, item in enumerate(items):
        if isinstance(item, list) and len(item) == 2:
            item = {"x": item[0], "y": item[1]}
        nodes.append(make_node(item, f"{path}: nodes[{index}]", str(index)))
    return nodes
