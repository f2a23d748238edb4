"""A route as a table: a node a row, and a key a column."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trundle_host.common.text import number
from trundle_host.files.readers.columns import (
    METRES,
    RADIANS,
    SECONDS,
    Column,
    of_a_pose,
    per_second,
)
from trundle_host.files.readers.nodes import MOST_NODES, make_node
from trundle_host.files.readers.table import Table
from trundle_host.model.route import Node

_DEGREES = {unit: scale / RADIANS["deg"] for unit, scale in RADIANS.items()} | {"": 1}
_COLUMNS = {
    "id": Column("id node_id node name label waypoint point", numeric=False),
    "x": Column(f"x pos_x {of_a_pose('position_x')} east easting", METRES),
    "y": Column(f"y pos_y {of_a_pose('position_y')} north northing", METRES),
    "radius_m": Column("radius", METRES),
    "fallback": Column("fallback", numeric=False),
    "stop": Column("stop", numeric=False),
    "heading_deg": Column("heading", _DEGREES),
    "tolerance_m": Column("tolerance", METRES),
    "wait_s": Column("wait", SECONDS),
    "hold": Column("hold", numeric=False),
    "turn_on_spot": Column("turn_on_spot", numeric=False),
    "free_radius_m": Column("free_radius", METRES),
    "speed_m_s": Column("speed edge_speed max_speed", {"": 1, "mps": 1, **per_second(METRES)}),
    "clearance_m": Column("clearance edge_clearance", METRES),
    "reverse": Column("reverse edge_reverse", numeric=False),
    "turn_rad_s": Column("turn_rate turn", per_second(RADIANS)),
    "edge_turn_on_spot": Column("edge_turn_on_spot", numeric=False),
}
_OF_THE_EDGE = ("speed_m_s", "clearance_m", "reverse", "turn_rad_s", "edge_turn_on_spot")
_LIKELY_HEADERS = {
    3: "x,y,yaw, or else id,x,y if the first is the node's name",
    4: "x,y,z,yaw, or else id,x,y,yaw if the first is the node's name",
    7: "x,y,z,qx,qy,qz,qw",
}
_NEEDED = ("x", "y")
_REMEDY = "a route has x and y, in metres"
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|average):?", re.IGNORECASE)
# A file with fewer rows may be typed by hand, and people often leave out the last line end.
_MORE_THAN_TYPED = 20


def read_nodes(path: Path, lines: Iterable[str], notes: list[str]) -> list[Node]:
    """Read the nodes, and add to `notes` what was guessed or ignored."""
    table = Table(path, lines, _COLUMNS, _NEEDED)
    if table.found:
        table.refuse_misspelt()
    elif table.header:
        raise table.refuse_header(_NEEDED, _REMEDY)
    else:
        table.assume(_unnamed_columns(table))
        table.notes.add(f"no header names the columns; they were taken for {','.join(table.found)}")
    rows = []
    for cells in table.rows():
        rows.append((table.line, cells))
        if len(rows) > MOST_NODES:
            raise table.error(f"more than the limit of {MOST_NODES} nodes")
    if "id" in table.found and _TOTAL.fullmatch(rows[-1][1][table.found["id"].position]):
        raise table.error("a row of totals is not a node; delete it, or give it another id")
    if len(rows) > _MORE_THAN_TYPED and table.seems_cut_off([cells for _, cells in rows[-3:]]):
        table.notes.add("may be cut off; if it is whole, end it with a line break", table.line)
    nodes: list[Node] = []
    for table.line, cells in rows:
        nodes.append(make_node(_keys(table, cells), f"{path}: line {table.line}", str(len(nodes))))
    if any(node.heading_deg for node in nodes) and not table.found["heading_deg"].unit:
        table.notes.add("heading names no unit, and was taken to be in degrees")
    notes += table.notes
    return nodes


def _keys(table: Table, cells: list[str]) -> dict[str, Any]:
    keys: dict[str, Any] = {
        name: table.number(cells, name) if _COLUMNS[name].numeric else cells[found.position]
        for name, found in table.found.items()
        if cells[found.position]
    }
    edge = {name.removeprefix("edge_"): keys.pop(name) for name in _OF_THE_EDGE if name in keys}
    return keys | {"edge": edge}


def _is_name(cell: str) -> bool:
    try:
        number(cell, True)
    except ValueError:
        return True
    return False


def _unnamed_columns(table: Table) -> tuple[str, ...]:
    match [_is_name(cell) for cell in table.first_row]:
        case [_, _]:
            return "x", "y"
        case [True, False, False]:
            return "id", "x", "y"
        case [False, False, True]:
            return "x", "y", "id"
    if table.commented_header[1]:
        raise table.refuse_header(_NEEDED, _REMEDY)
    # Numbers alone cannot tell a name from a coordinate, so the advice names each likely meaning.
    count = len(table.first_row)
    raise table.error(
        f"{count} columns and no header; add a first line that names them, "
        f"such as {_LIKELY_HEADERS.get(count, 'x,y and any names for the others')}"
    )
