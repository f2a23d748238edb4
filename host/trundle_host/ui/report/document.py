"""The data that web/report.js reads, for a log, a plan or a comparison."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from trundle import layouts
from trundle.config import Config
from trundle_host.common.escaping import safe
from trundle_host.common.json_type import Json
from trundle_host.files.outputs import replacing
from trundle_host.model.corners import Corner
from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point
from trundle_host.model.segments import Segment
from trundle_host.model.units import from_micro
from trundle_host.ui import web
from trundle_host.ui.report import wording
from trundle_host.ui.report.table import ReportTable

_AS_THEY_ARE = ("kind", "title", "facts", "verdict", "began_s", "marks", "holes")
_SCRIPTS = ("dom.js", "pen.js", "map.js", "charts.js", "tables.js", "report.js")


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


def floor_plan(
    graph: Iterable[Sequence[float]],
    routes: Sequence[Sequence[Node]],
    config: Config,
    floor: Json | None,
) -> Json:
    """What the page draws under the robot.

    A repeated edge is drawn once. `floor` is a map, as a log holds it.
    """
    default_m = from_micro(config.clearance_um)
    edges = [pair for route in routes for pair in pairwise(route)]
    lines = {((a.x, a.y), (b.x, b.y)) for a, b in edges}
    clearances = {
        (((a.x, a.y), (b.x, b.y)), b.edge.clearance_m or default_m): None for a, b in edges
    }
    others = (((x0, y0), (x1, y1)) for x0, y0, x1, y1 in graph)
    return {
        "graph": [edge for edge in others if edge not in lines],
        "routes": [[_route_point(node) for node in route] for route in routes if route],
        "clearances": [(edge, width_m) for edge, width_m in clearances if width_m],
        "floor": floor and Floor.from_meta(floor).as_meta(),
        "planned": [],
        "walls_x_m": [],
        "undriven": [],
        "corners": [],
        "fixes": [],
        "refused_fixes": [],
    }


def _route_point(node: Node) -> Json:
    return {"id": node.id, "x": node.x, "y": node.y} | ({"added": True} if node.is_added else {})


def outlines(segments: Iterable[Segment]) -> list[tuple[Point, ...]]:
    drawn = (
        tuple((round(x, 4), round(y, 4)) for x, y in segment.outline())
        for segment in segments
        if segment.kind != "spin"
    )
    return list(dict.fromkeys(drawn))


def corner_marks(
    nodes: Mapping[int, Node], corners: Iterable[Corner], entered_s: Mapping[int, float]
) -> list[Json]:
    return [
        {
            "id": corner.node,
            "kind": corner.kind,
            "x": nodes[corner.index].x,
            "y": nodes[corner.index].y,
            "reached": corner.index in entered_s,
        }
        for corner in corners
        if corner.kind != "straight"
    ]


@dataclass
class DrawnRun:
    """One robot on the map, with a row for each of the report's times."""

    name: str
    colour: str
    config: Config
    poses: Floats
    states: Floats
    truth: Floats | None = None

    def as_json(self, origin: Floats) -> Json:
        truth = self.truth
        return {
            "name": self.name,
            "colour": self.colour,
            "footprint": asdict(Footprint.of(self.config)),
            "poses": pack(self.poses - origin),
            "truth": None if truth is None or np.isnan(truth).all() else pack(truth - origin),
            "states": pack(self.states, "u1"),
        }


@dataclass
class Report:
    kind: str
    title: str
    facts: Sequence[tuple[str, str]]
    floor_plan: Json
    t_s: Floats
    runs: Sequence[DrawnRun]
    charts: Sequence[Json]
    tables: Sequence[ReportTable]
    verdict: str = ""
    began_s: float | None = None  # of the first failure
    marks: list[Json] = field(default_factory=list)  # where and when each failure began
    holes: list[tuple[float, float]] = field(default_factory=list)
    unix_zeros_s: Sequence[tuple[float, float]] = ()  # from which time, the wall clock at 0 s

    def write(self, out: Path) -> None:
        # Poses go into the page as 32-bit floats, so they are measured from somewhere near.
        origin = np.append(np.nan_to_num(self.runs[0].poses[-1, :2]).round(), 0)
        local_zeros_s = [
            (from_s, zero_s + (local.utcoffset() or timedelta()).total_seconds())
            for from_s, zero_s in self.unix_zeros_s
            if (local := wording.local_time(zero_s + from_s))
        ]
        data = {
            **{key: getattr(self, key) for key in _AS_THEY_ARE},
            "map": self.floor_plan,
            "origin_m": origin[:2].tolist(),
            "t_s": pack(self.t_s, "<f8"),
            "end_s": float(self.t_s[-1]),
            "local_zeros_s": local_zeros_s,
            "state_names": layouts.names("STATE_"),
            "runs": [run.as_json(origin) for run in self.runs],
            "charts": [chart for chart in self.charts if chart["lines"]],
            "tables": [table.as_json() for table in self.tables],
        }
        page = web.page(safe(self.title), "report.html", ("base.css", "report.css"), _SCRIPTS, data)
        with replacing(out) as path:
            path.write_text(page, encoding="utf-8")
