"""A page that draws a layout on its map, with its problems."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from trundle_host.common.escaping import safe
from trundle_host.files.outputs import replacing
from trundle_host.model.floor import Floor
from trundle_host.model.layout import LayoutData, Problem
from trundle_host.ui import web

_STYLES = ("base.css", "report.css", "layout.css")
_SCRIPTS = ("dom.js", "pen.js", "map.js", "layout.js")


def write_layout_page(
    layout: LayoutData, problems: Sequence[Problem], floor: Floor | None, title: str, out: Path
) -> None:
    pairs = {(edge.start, edge.end) for edge in layout.edges}
    faulty = {problem.ids for problem in problems if problem.kind == "edge"}
    nodes = layout.nodes
    data = {
        "title": safe(title),
        "floor": floor and floor.as_meta(),
        "nodes": [{"id": node.id, "x": node.x, "y": node.y} for node in nodes.values()],
        "edges": [
            {
                "points": layout.outline(edge),
                "one_way": (edge.end, edge.start) not in pairs,
                "faulty": (edge.start, edge.end) in faulty,
            }
            for edge in layout.edges
        ],
        "stations": [
            {"id": name, "x": nodes[node].x, "y": nodes[node].y}
            for name, station in layout.stations.items()
            for node in station.nodes
        ],
        "problems": [asdict(problem) for problem in problems],
    }
    with replacing(out) as path:
        path.write_text(web.page(safe(title), "layout.html", _STYLES, _SCRIPTS, data), "utf-8")
