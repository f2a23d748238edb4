"""A route from our JSON, a Nav2 graph or a CSV. The content tells which, not the file's name."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trundle_host.common import feedback
from trundle_host.common.keys import key_name
from trundle_host.common.text import MEGABYTE, lines_of, open_text, quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.json_text import parse_json
from trundle_host.files.readers.nodes import MOST_NODES, find_node, make_node
from trundle_host.files.readers.notes import listed
from trundle_host.files.readers.route_table import read_nodes
from trundle_host.model.route import Edge, Node
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.files.readers.graph import RouteGraph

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
    from_id: str | None = None,
    to_id: str | None = None,
    settings: Settings | None = None,
    *,
    via: Sequence[str] = (),
    route_by: str = "length",
) -> LoadedRoute:
    """A route, or a way through a graph. Guesses, and what is ignored, are warnings.

    path      our JSON, a CSV or a Nav2 graph
    from_id   the id of the first node; a graph needs it
    to_id     likewise of the last
    settings  gives the top speed, of which Nav2's `speed_limit` is a percentage
    via       ids of nodes to pass on the way, in order
    route_by  in a graph, "length" for the shortest way, or "cost" for Nav2's choice
    """
    path = Path(path)
    read, notes = _read(path, settings)
    if isinstance(read, list):
        if route_by != "length":
            raise TrundleError(f"{path}: is one route; --route-by is for a graph")
        edges = [(a.x, a.y, b.x, b.y) for a, b in pairwise(read)]
        route = LoadedRoute(_stretch(path, read, from_id, to_id), edges)
        ahead = [node.id for node in route.nodes]
        for name in via:
            ahead = ahead[find_node(ahead, name, f"{path}: --via, on the rest of the route") :]
    elif from_id is None or to_id is None:
        raise TrundleError(f"{path}: is a graph of {len(read.nodes)} nodes; give --from and --to")
    else:
        pairs = sorted({(a, b) if a < b else (b, a) for a, b in read.edges})
        ends = ((read.nodes[a], read.nodes[b]) for a, b in pairs)
        edges = [(a.x, a.y, b.x, b.y) for a, b in ends]
        route = LoadedRoute(read.way(from_id, to_id, via, route_by), edges)
    for note in notes:
        feedback.warn(note)
    return route


@_without_collections()
def read_graph(path: Path | str, settings: Settings | None = None) -> "RouteGraph":
    """A Nav2 graph, to ask for many ways: `read_graph(path).way("dock", "aisle 3")`.

    path      the GeoJSON file
    settings  gives the top speed, of which Nav2's `speed_limit` is a percentage
    """
    graph, notes = _read(Path(path), settings)
    if isinstance(graph, list):
        raise TrundleError(f"{path}: is one route, and not a graph")
    for note in notes:
        feedback.warn(note)
    return graph


def _read(path: Path, settings: Settings | None) -> "tuple[list[Node] | RouteGraph, list[str]]":
    notes: list[str] = []
    with open_text(path, LIMIT_BYTES, notes.append) as text:
        start = text.read(MEGABYTE)
        if not start.strip() and len(start) < MEGABYTE:
            raise TrundleError(f"{path}: is empty")
        text.seek(0)
        if not path.suffix.casefold().endswith("json") and not _JSON.match(start):
            return read_nodes(path, lines_of(text), notes), notes
        data = parse_json(path, text)
    top = {key_name(key): data[key] for key in data} if isinstance(data, dict) else {"nodes": data}
    if "features" not in top:
        return _json_nodes(path, top), notes

    from trundle_host.files.readers.geojson import Graph  # NetworkX is slow to import

    graph = Graph(path, top["features"], (settings or Settings()).limits.speed_m_s)
    if others := [key for key in top if key not in _OF_A_GRAPH]:
        graph.notes.add(f"ignored these keys beside its features: {listed(others)}")
    return graph, [*notes, *graph.notes]


def _stretch(path: Path, nodes: list[Node], from_id: str | None, to_id: str | None) -> list[Node]:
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
            hint = suggest(key, ("nodes", "features")) or '; a route is {"nodes": [...]}'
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
