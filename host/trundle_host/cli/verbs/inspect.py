"""`trundle inspect`."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from trundle_host.analysis.check import Review, check_log
from trundle_host.analysis.lookup import Lookup, poses_at
from trundle_host.cli import options, tables, terminal
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.tum import read_tum
from trundle_host.log import is_log
from trundle_host.ui.report import summary, wording
from trundle_host.ui.report.of_log import LogReport

_MOST_CORNERS = 200


def run(
    file: Annotated[Path, Argument(metavar="FILE", help="A log (.mcap), or a TUM trajectory.")],
    at: Annotated[
        list[float] | None,
        Option("--at", metavar="T", help="The pose at T seconds on the file's clock. Repeatable."),
    ] = None,
    max_gap: Annotated[
        float | None,
        Option("--max-gap", metavar="SECONDS", help="For --at: the widest gap to interpolate."),
    ] = None,
    as_json: options.Json = False,
    html: options.Html = None,
    tolerance: options.Tolerance = None,
    salvage: options.Salvage = False,
    force: options.Force = False,
) -> None:
    """Say what happened in a log, or where something was at a time."""
    review = None
    if html:
        guard_output(html, [file], force)
        if file.is_file() and not is_log(file):
            raise TrundleError(f"{file}: --html needs a log, not a trajectory")
        report = LogReport()
        review = check_log(file, tolerance, salvage=salvage, watch=report.watch)
        report.write(review, html)

    if at:
        _print_poses(poses_at(file, at, max_gap, salvage=salvage), as_json)
    elif not is_log(file):
        _print_trajectory(file, as_json)
    elif as_json:
        terminal.print_json(summary.as_json(review or check_log(file, tolerance, salvage=salvage)))
    else:
        _print_review(review or check_log(file, tolerance, salvage=salvage))
    if html and not as_json:
        terminal.say(f"Report: {html}")


def _print_review(review: Review) -> None:
    terminal.say(review.log.meta.title or review.log.path, style="bold")
    terminal.print_table(("", ""), summary.facts(review))
    corners = [corner for trip in review.summary.trips for corner in trip.inner_corners()]
    if turning := [corner for corner in corners if corner.kind != "straight"]:
        terminal.say()
        tables.print_corners(turning[:_MOST_CORNERS])
        if len(turning) > _MOST_CORNERS:
            terminal.say(f"… {wording.corner_tally(turning)} in all; --json and --html list them")
    terminal.say()
    tables.print_results([result for result in review.results if result.applies])
    tables.print_verdict(review.results)


def _print_poses(lookups: list[Lookup], as_json: bool) -> None:
    def row(lookup: Lookup) -> list[str]:
        cells = [f"{lookup.t_s:.6f}", lookup.status]
        if lookup.position_m and lookup.quaternion_xyzw:
            cells += [f"{value:.4f}" for value in lookup.position_m]
            cells.append(f"{math.degrees(lookup.heading_rad or 0):.2f}°")
            cells.append(" ".join(f"{value:+.5f}" for value in lookup.quaternion_xyzw))
        return cells

    if as_json:
        terminal.print_json({"poses": [lookup.as_json() for lookup in lookups]})
    else:
        headings = ("t_s", "status", "x_m", "y_m", "z_m", "heading", "quaternion x y z w")
        terminal.print_table(headings, map(row, lookups), right=(0, 2, 3, 4, 5))


def _print_trajectory(path: Path, as_json: bool) -> None:
    track = read_tum(path)
    for note in track.notes:
        terminal.warn(note)
    start_s, end_s = float(track.t_s[0]), float(track.t_s[-1])
    length_m = float(np.linalg.norm(np.diff(track.position_m, axis=0), axis=1).sum())
    longest_gap_s = float(np.diff(track.t_s).max(initial=0))
    if as_json:
        figures = {
            "samples": len(track.t_s),
            "start_s": start_s,
            "duration_s": end_s - start_s,
            "distance_m": length_m,
            "longest_gap_s": longest_gap_s,
        }
        terminal.print_json({key: round(value, 6) for key, value in figures.items()})
        return
    facts = [
        ("Poses", f"{len(track.t_s)}, at most {longest_gap_s:.3f} s apart"),
        ("Time", f"{wording.duration(end_s - start_s)}, from {start_s:.6f} to {end_s:.6f}"),
        ("Distance", f"{length_m:.3f} m"),
    ]
    terminal.print_table(("", ""), facts)
