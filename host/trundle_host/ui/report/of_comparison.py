"""Two runs as tables, and as a page that lays one over the other."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trundle_host.analysis.compare import Comparison, CornerTaken, StopMade
from trundle_host.model.faults import advice_for
from trundle_host.model.reckoning import Floats
from trundle_host.ui.report import document, wording
from trundle_host.ui.report.document import chart
from trundle_host.ui.report.of_log import LogReport, Samples, floor_of, marks_of
from trundle_host.ui.report.table import Cell, ReportTable

_COLOURS = ("driven", "truth")
_FIGURES = {
    "duration_s": ("time", 1, "{:.2f} s"),
    "distance_m": ("distance", 1, "{:.2f} m"),
    "path_error_m": ("path error", 1e3, "{:.1f} mm"),
    "true_path_error_m": ("true path error", 1e3, "{:.1f} mm"),
    "stop_error_m": ("error at a stop", 1e3, "{:.1f} mm"),
}


def facts(comparison: Comparison) -> list[tuple[str, str]]:
    lines = [(letter, str(run.review.log.path)) for letter, run in comparison.lettered]
    if apart := comparison.apart:
        distance = f"at most {apart[0]:.3f} m apart, near {wording.place(apart[1])}"
        lines.append(("Paths", distance if apart[0] >= 0.001 else "within 1 mm, as far as both go"))
    if not comparison.settings:
        lines.append(("Settings", "the same"))
    if comparison.corner_count and not comparison.corners:
        lines.append(("Corners", "the same"))
    return lines


def tables(comparison: Comparison) -> list[ReportTable]:
    settings = ReportTable("settings", "Settings that differ", ("Setting", "A", "B"))
    for name, *values in comparison.settings:
        settings.add(None, name, *("unset" if value is None else str(value) for value in values))

    headings = ("Node", "A", "B", "A enters", "B enters")
    note = f"{len(comparison.corners)} of {comparison.corner_count}"
    corners = ReportTable("corners", "Corners that differ", headings, (3, 4), note, "right")
    for pair in comparison.corners:
        entries = [_when(taken, "not reached") for taken in pair]
        either = _either(pair)
        cells = either.corner.node, *map(_corner, pair), *entries
        corners.add(_first_s(entries), *cells, place_m=either.place_m)

    columns = ("Node", "A at", "B at", "B − A", "A error", "B error")
    stops = ReportTable("stops", "Stops", columns, range(1, 6), place="right")
    for a, b in comparison.stops:
        times = [_when(stop, "") if stop else Cell("not reached") for stop in (a, b)]
        later = f"{b.t_s - a.t_s:+.2f} s" if a and b else ""
        errors = [wording.error(stop.error_m, stop.error_deg) if stop else "" for stop in (a, b)]
        either = _either((a, b))
        stops.add(_first_s(times), either.node, *times, later, *errors, place_m=either.place_m)
    return [table for table in (settings, _results(comparison), corners, stops) if table.rows]


def _results(comparison: Comparison) -> ReportTable:
    table = ReportTable("results", "Time and error", ("", "A", "B", "B − A"), (3,))
    first, second = (run.figures() for run in comparison.runs)
    for key, (label, scale, form) in _FIGURES.items():
        a, b = first[key], second[key]
        if a is not None or b is not None:
            cells = ["" if value is None else form.format(value * scale) for value in (a, b)]
            more = (
                "" if a is None or b is None else form.replace(":", ":+z").format((b - a) * scale)
            )
            table.add(None, label, *cells, more)
    table.add(None, "routes", *(wording.counted(each["outcomes"]) for each in (first, second)), "")
    table.add(None, "faults", *(_faults(each["faults"]) for each in (first, second)), "")
    verdicts = [
        Cell(wording.verdict(run.review.results), "pass" if run.review.passed else "fail")
        for run in comparison.runs
    ]
    table.add(None, "verdict", *verdicts, "")
    return table


def _faults(names: Sequence[str]) -> str:
    return "; ".join(f"{name}: {advice_for(name).meaning}" for name in names) or "none"


def _either(pair: Sequence[Any]) -> Any:
    return pair[0] or pair[1]


def _first_s(cells: Sequence[Cell]) -> float | None:
    return min((cell.t_s for cell in cells if cell.t_s is not None), default=None)


def _when(event: CornerTaken | StopMade | None, otherwise: str) -> Cell:
    if event is None:
        return Cell("")
    return Cell(wording.seconds(event.t_s) or otherwise, t_s=event.t_s)


def _corner(taken: CornerTaken | None) -> Cell:
    if taken is None:
        return Cell("not planned")
    corner = taken.corner
    size = {"arc": f" of {corner.radius_m:.3f} m", "chord": f" to {corner.chord_lead_m:.3f} m"}
    reason = "" if corner.reason == "fits" else f": {corner.why}"
    return Cell(corner.kind + size.get(corner.kind, "") + reason, corner.kind)


def write_comparison(comparison: Comparison, reports: Sequence[LogReport], out: Path) -> None:
    """`reports` have watched the two logs. The page's clock starts as each robot sets off."""
    runs = comparison.runs
    sampled = [report.samples(run.review) for report, run in zip(reports, runs, strict=True)]
    own_s = [np.round(each.t_s - run.zero_s, 6) for each, run in zip(sampled, runs, strict=True)]
    t_s = np.union1d(own_s[0], own_s[1])
    t_s = t_s[t_s >= 0] if t_s[-1] >= 0 else t_s
    both = [_on(t_s, times_s, each) for times_s, each in zip(own_s, sampled, strict=True)]

    def paired(title: str, unit: str, digits: int, line: Callable[..., Any], key: str) -> Any:
        lines = (line(each, key, *style) for each, *style in zip(both, "AB", _COLOURS, strict=True))
        return chart(title, unit, digits, None, *lines)

    shown, marks = [], []
    for (letter, run), each, colour in zip(comparison.lettered, both, _COLOURS, strict=True):
        known = not np.isnan(each.truth).all()
        name = f"{letter}, {'true path' if known else 'estimate'}"
        poses = each.truth if known else each.poses
        config = run.review.main_run.log.config
        shown.append(document.DrawnRun(name, colour, config, poses, each.states))
        marks += [
            mark | {"t_s": mark["t_s"] - run.zero_s, "text": f"{letter}: {mark['text']}"}
            for mark in marks_of(run.review)
        ]
    document.Report(
        "comparison",
        " and ".join(run.review.log.path.name for run in runs),
        facts(comparison),
        floor_of(*(run.review for run in runs)),
        t_s,
        shown,
        [
            paired("Speed", "m/s", 2, Samples.line, "v"),
            paired("Turn rate", "rad/s", 2, Samples.line, "w"),
            paired("Path error", "mm", 1, Samples.line, "path"),
            paired("True path error", "mm", 1, Samples.line, "true_path"),
            paired("Position σ", "mm", 1, Samples.known, "sigma"),
        ],
        tables(comparison),
        marks=marks,
    ).write(out)


def _on(t_s: Floats, own_s: Floats, samples: Samples) -> Samples:
    """Resample a run at other times, by its last sample so far. Once it has ended, it stays put."""
    rows = np.maximum(own_s.searchsorted(t_s, "right") - 1, 0)
    ended = np.where(t_s > own_s[-1], np.nan, 0)
    ranges = {
        key: (low[rows] + ended, high[rows] + ended) for key, (low, high) in samples.ranges.items()
    }
    return Samples(t_s, samples.poses[rows], samples.truth[rows], samples.states[rows], ranges)
