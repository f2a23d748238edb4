"""The data that web/report.js reads, as far as logs and plans have it in common."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from trundle import codes, layouts
from trundle.config import Config
from trundle_host.common.escaping import safe
from trundle_host.files.outputs import replacing
from trundle_host.model.corners import Corner
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point
from trundle_host.model.segments import Segment
from trundle_host.ui import web

Json = dict[str, Any]

_SCRIPTS = ("dom.js", "map.js", "charts.js", "report.js")


def pack(values: Floats, dtype: str = "<f4") -> str:
    with np.errstate(over="ignore", invalid="ignore"):
        return base64.b64encode(values.astype(dtype).tobytes()).decode()


def line(name: str, colour: str, low: Floats, high: Floats, dots: bool = False) -> Json | None:
    if np.isnan(low).all():
        return None
    highs = None if np.array_equal(low, high, equal_nan=True) else pack(high)
    return {"name": name, "colour": colour, "low": pack(low), "high": highs, "dots": dots}


def chart(title: str, unit: str, digits: int, limit: float | None, *lines: Json | None) -> Json:
    present = [line for line in lines if line]
    return {"title": title, "unit": unit, "digits": digits, "limit": limit, "lines": present}


def track(
    t_s: Floats, poses: Floats, truth: Floats | None, states: Floats, origin_m: Point
) -> Json:
    shift = np.array([*origin_m, 0])
    return {
        "origin_m": origin_m,
        "t_s": pack(t_s, "<f8"),
        "end_s": float(t_s[-1]),
        "poses": pack(poses - shift),
        "truth": None if truth is None or np.isnan(truth).all() else pack(truth - shift),
        "states": pack(states, "u1"),
        "state_names": layouts.names("STATE_"),
    }


def floor_plan(
    graph: Iterable[Sequence[float]],
    routes: Sequence[Sequence[Node]],
    segments: Iterable[Segment],
    config: Config,
) -> Json:
    """Whatever is driven lap after lap is drawn once."""
    default_m = None if config.clearance_um == codes.UNSET else config.clearance_um / 1e6
    edges = [pair for route in routes for pair in pairwise(route)]
    lines = {((a.x, a.y), (b.x, b.y)) for a, b in edges}
    clearances = {
        (((a.x, a.y), (b.x, b.y)), b.edge.clearance_m or default_m): None for a, b in edges
    }
    outlines = (
        tuple((round(x, 4), round(y, 4)) for x, y in segment.outline())
        for segment in segments
        if segment.kind != "spin"
    )
    others = (((x0, y0), (x1, y1)) for x0, y0, x1, y1 in graph)
    return {
        "graph": [edge for edge in others if edge not in lines],
        "routes": [[{"id": n.id, "x": n.x, "y": n.y} for n in route] for route in routes if route],
        "clearances": [(edge, width_m) for edge, width_m in clearances if width_m],
        "planned": list(dict.fromkeys(outlines)),
        "fixes": [],
        "refused_fixes": [],
    }


def corner_rows(
    corners: Iterable[Corner], nodes: Mapping[int, Node], passed_s: Mapping[int, float]
) -> list[Json]:
    return [
        {
            "node": corner.node,
            "kind": corner.kind,
            "why": corner.why,
            "radius_m": corner.radius_m,
            "deviation_m": corner.deviation_m,
            "x": nodes[corner.index].x,
            "y": nodes[corner.index].y,
            "t_s": passed_s.get(corner.index),
        }
        for corner in corners
    ]


def write(out: Path, document: Json) -> None:
    document["charts"] = [chart for chart in document["charts"] if chart["lines"]]
    title = safe(document["title"])
    page = web.page(title, "report.html", ("base.css", "report.css"), _SCRIPTS, document)
    with replacing(out) as path:
        path.write_text(page, encoding="utf-8")
