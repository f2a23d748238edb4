"""A route from our JSON, a Nav2 graph or a CSV. The content tells which, not the file's name."""

import io
import json
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from trundle_host.common.keys import key_name
from trundle_host.common.text import MEGABYTE, number, quote, read_text, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import MOST_NODES, EdgeKeys, find_node, make_node
from trundle_host.files.readers.table import METRES, RADIANS, Column, Table
from trundle_host.model.route import Edge, Node
from trundle_host.settings import Settings

LIMIT_BYTES = 64 * MEGABYTE
DEEPEST = 32

_DEGREES = {unit: scale / RADIANS["deg"] for unit, scale in RADIANS.items()} | {"": 1}
_COLUMNS = {
    "id": Column("id node_id node name label waypoint point"),
    "x": Column("x pos_x position_x east easting", METRES),
    "y": Column("y pos_y position_y north northing", METRES),
    "radius_m": Column("radius", METRES),
    "fallback": Column("fallback"),
    "stop": Column("stop"),
    "heading_deg": Column("heading", _DEGREES),
    "speed_m_s": Column("speed edge_speed", {"": 1, "m_s": 1, "mm_s": 0.001}),
    "clearance_m": Column("clearance edge_clearance", METRES),
    "reverse": Column("reverse edge_reverse"),
}
_WORDS = ("id", "fallback", "stop", "reverse")
_REMARKS = ("name", "description", "comment", "$schema")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|average):?", re.IGNORECASE)
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'


@dataclass(frozen=True)
class Route:
    nodes: list[Node]
    edges: list[tuple[float, float, float, float]]  # the whole graph, as x, y, x, y, for drawing


def read_route(
    path: Path,
    from_id: str | None = None,
    to_id: str | None = None,
    settings: Settings | None = None,
) -> Route:
    """`settings` gives the top speed, of which Nav2's `speed_limit` is a percentage."""
    text = read_text(path, LIMIT_BYTES)
    if not text.strip():
        raise TrundleError(f"{path}: is empty")
    if path.suffix.casefold().endswith("json") or re.match(r"\s*(\{|\[\s*[\[{\]])", text):
        data = _parse_json(path, text)
        top = (
            {key_name(key): data[key] for key in data}
            if isinstance(data, dict)
            else {"nodes": data}
        )
        if "features" in top:
            top_speed_m_s = (settings or Settings()).limits.speed_m_s
            return _graph_route(path, top["features"], from_id, to_id, top_speed_m_s)
        nodes = _json_nodes(path, top)
    else:
        nodes = _csv_nodes(path, text)
    edges = [(a.x, a.y, b.x, b.y) for a, b in pairwise(nodes)]
    return Route(_stretch(path, nodes, from_id, to_id), edges)


def _graph_route(
    path: Path, features: Any, from_id: str | None, to_id: str | None, top_speed_m_s: float
) -> Route:
    from trundle_host.files.readers.geojson import Graph  # NetworkX is slow to import

    graph = Graph(path, features, top_speed_m_s)
    if from_id is None or to_id is None:
        raise TrundleError(f"{path}: is a graph of {len(graph.nodes)} nodes; give --from and --to")
    pairs = sorted({(min(ends), max(ends)) for ends in graph.edges})
    ends = ((graph.nodes[a], graph.nodes[b]) for a, b in pairs)
    return Route(graph.shortest(from_id, to_id), [(a.x, a.y, b.x, b.y) for a, b in ends])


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


def _parse_json(path: Path, text: str) -> Any:
    """Comments and trailing commas, which people add by hand, are blanked out first."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0])

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        for key, value in pairs:
            if keys.setdefault(key, value) is not value and keys[key] != value:
                raise TrundleError(f"{path}: the key {quote(key)} has two values in one object")
        return keys

    try:
        try:
            data = json.loads(text, object_pairs_hook=unique)
        except json.JSONDecodeError:
            text = re.sub(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", blank, text)
            text = re.sub(_STRING + r"|,(?=\s*+[\]}])", blank, text)
            data = json.loads(text, object_pairs_hook=unique, strict=False)
        _limit_depth(data)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise TrundleError(f"{path}: {place}: not JSON: {error.msg.lower()}") from None
    except RecursionError:
        raise TrundleError(f"{path}: nested deeper than the limit of {DEEPEST}") from None
    except ValueError:
        raise TrundleError(f"{path}: holds a number with thousands of digits") from None
    return data


def _limit_depth(data: Any) -> None:
    level: list[Any] = [[data]]
    for _ in range(DEEPEST + 2):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for item in inner for child in item if isinstance(child, dict | list)]
    if level:
        raise RecursionError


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


def _csv_nodes(path: Path, text: str) -> list[Node]:
    table = Table(path, io.StringIO(text), _COLUMNS, ("x", "y"))
    if table.found:
        table.refuse_misspelt()
    elif table.header:
        raise table.refuse_header(("x", "y"), "a route has x and y, in metres")
    else:
        table.assume(_unnamed_columns(table))
    rows = []
    for cells in table.rows():
        rows.append((table.line, cells))
        if len(rows) > MOST_NODES:
            raise table.error(f"more than the limit of {MOST_NODES} nodes")
    if "id" in table.found and _TOTAL.fullmatch(rows[-1][1][table.found["id"].position]):
        raise table.error("a row of totals is not a node; delete it, or give it another id")
    nodes: list[Node] = []
    for table.line, cells in rows:
        keys: dict[str, Any] = {
            name: cells[found.position] if name in _WORDS else table.number(cells, name)
            for name, found in table.found.items()
            if cells[found.position]
        }
        keys["edge"] = {name: keys.pop(name) for name in EdgeKeys.model_fields if name in keys}
        nodes.append(make_node(keys, f"{path}: line {table.line}", str(len(nodes))))
    return nodes


def _unnamed_columns(table: Table) -> tuple[str, ...]:
    def is_name(cell: str) -> bool:
        try:
            number(cell, True)
        except ValueError:
            return True
        return False

    match [is_name(cell) for cell in table.first_row]:
        case [_, _]:
            return "x", "y"
        case [True, False, False]:
            return "id", "x", "y"
        case [False, False, True]:
            return "x", "y", "id"
    raise table.error(
        f"{len(table.first_row)} columns and no header; add a first line that names them, "
        "such as id,x,y"
    )
