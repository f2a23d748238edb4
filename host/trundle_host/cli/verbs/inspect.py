"""`trundle inspect`."""

import math
from contextlib import suppress
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from trundle_host.analysis.check import Review, check_log
from trundle_host.analysis.lookup import Lookup, poses_at, started_unix_s
from trundle_host.cli import options, tables, terminal
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.tum import read_tum
from trundle_host.log import is_log
from trundle_host.ui.report import incident, summary, time_use, wording
from trundle_host.ui.report.of_log import LogReport

_MOST_ROWS = 200
_MOST_TROUBLES = 20


def run(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A log (.mcap), a folder of logs, or a TUM trajectory.")
    ],
    at: Annotated[
        list[str] | None,
        Option(
            "--at",
            metavar="T",
            help="The pose at T: seconds on the file's clock, Unix time, or a time such as "
            "14:03:20 or 2026-03-01T14:03:20. Repeatable.",
        ),
    ] = None,
    max_gap: Annotated[
        float | None,
        Option("--max-gap", metavar="SECONDS", help="For --at: the widest gap to interpolate."),
    ] = None,
    as_json: options.AsJson = False,
    html: options.Html = None,
    tolerance: options.Tolerance = None,
    salvage: options.Salvage = False,
    force: options.Force = False,
) -> None:
    """Say what happened in a log, or where something was at a time."""
    review = None
    if html:
        guard_output(html, force)
        if file.is_file() and not is_log(file):
            raise TrundleError(f"{file}: --html needs a log, not a trajectory")
        report = LogReport()
        review = check_log(file, tolerance, salvage=salvage, watch=report.watch)
        report.write(review, html)

    if at:
        _print_poses(
            poses_at(file, [_time_s(str(text), file) for text in at], max_gap, salvage=salvage),
            as_json,
        )
    elif not (file.is_dir() or is_log(file)):
        _print_trajectory(file, as_json)
    elif as_json:
        terminal.print_json(summary.as_json(review or check_log(file, tolerance, salvage=salvage)))
    else:
        _print_review(review or check_log(file, tolerance, salvage=salvage))
    if html and not as_json:
        terminal.say(f"Report: {html}")


def _print_review(review: Review) -> None:
    terminal.say(summary.title(review), style="bold")
    terminal.print_table(("", ""), summary.facts(review) + summary.details(review))
    _print_troubles(review)
    tables.print_titled(time_use.as_table(review.summary), _MOST_ROWS)
    tables.print_titled(incident.stops_table(review.summary), _MOST_ROWS)
    turning = [
        (corner, wording.seconds(entered_s.get(corner.index)) or "not reached")
        for trip in review.summary.trips
        for entered_s in [trip.entered_s()]
        for corner in trip.inner_corners()
        if corner.kind != "straight"
    ]
    if turning:
        corners, entered = zip(*turning, strict=True)
        terminal.say()
        tables.print_corners(corners[:_MOST_ROWS], entered)
        if len(corners) > _MOST_ROWS:
            terminal.say(f"… {wording.corner_tally(corners)} in all; --json and --html list them")
    terminal.say()
    tables.print_results([result for result in review.results if result.applies])
    for line in incident.beginnings(review):
        terminal.say(line)
    tables.print_verdict(review.results)


def _print_troubles(review: Review) -> None:
    troubles = incident.troubles(review.summary)
    faults_first = sorted(troubles, key=lambda trouble: trouble.kind != "fault")[:_MOST_TROUBLES]
    explained = set()
    for each in sorted(faults_first, key=lambda trouble: trouble.tick):
        terminal.say()
        terminal.say(
            f"{each.kind.capitalize()} {each.name} at {wording.moment(each.t_s, each.unix_s)}, "
            f"near {wording.place((each.x_m, each.y_m))}"
            + (f": {each.detail}" if each.detail else ""),
            style="bold red" if each.kind == "fault" else "yellow",
        )
        if each.name not in explained:
            terminal.print_table(("", ""), [("Meaning", each.meaning), ("Next", each.next_step)])
        explained.add(each.name)
    if len(troubles) > _MOST_TROUBLES:
        terminal.say(f"… {len(troubles)} faults and warnings in all; --json and --html list them")


def _time_s(text: str, file: Path) -> float:
    """Seconds as they are, and a time of day or a date as Unix time."""
    with suppress(ValueError):
        return float(text.replace(",", "."))
    try:
        if "-" in text[:5]:
            return datetime.fromisoformat(text).timestamp()
        has_short_hour = text.find(":") == 1
        clock = time.fromisoformat(f"0{text}" if has_short_hour else text)
    except (ValueError, OverflowError, OSError):
        forms = "seconds, Unix time, 14:03:20 or 2026-03-01T14:03:20"
        raise TrundleError(f"--at {quote(text)}: write it as {forms}") from None
    began = wording.local_time(started_unix_s(file))
    if began is None:
        raise TrundleError(f"--at {text}: {file} has no wall clock, as it is not of a real drive")
    # A run may go on past midnight, so a time well before its start is of the next day.
    asked = datetime.combine(began.astimezone(clock.tzinfo).date(), clock)
    overnight = asked.timestamp() < began.timestamp() - 3600
    return (asked + timedelta(days=overnight)).timestamp()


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
    trajectory = read_tum(path)
    for note in trajectory.notes:
        terminal.warn(note)
    start_s, end_s = float(trajectory.t_s[0]), float(trajectory.t_s[-1])
    length_m = float(np.linalg.norm(np.diff(trajectory.position_m, axis=0), axis=1).sum())
    longest_gap_s = float(np.diff(trajectory.t_s).max(initial=0))
    if as_json:
        figures = {
            "samples": len(trajectory.t_s),
            "start_s": start_s,
            "duration_s": end_s - start_s,
            "distance_m": length_m,
            "longest_gap_s": longest_gap_s,
        }
        terminal.print_json({key: round(value, 6) for key, value in figures.items()})
        return
    facts = [
        ("Poses", f"{len(trajectory.t_s)}, at most {longest_gap_s:.3f} s apart"),
        ("Time", f"{wording.duration(end_s - start_s)}, from {start_s:.6f} to {end_s:.6f}"),
        ("Distance", f"{length_m:.3f} m"),
    ]
    terminal.print_table(("", ""), facts)
