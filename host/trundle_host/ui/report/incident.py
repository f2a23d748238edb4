"""What someone asks next morning: where the robot stopped, what went wrong, and what to do."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from trundle_host.analysis.check import Result, Review
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import Visit
from trundle_host.model.corners import Corner
from trundle_host.model.faults import advice_for, detail_of
from trundle_host.ui.report import wording
from trundle_host.ui.report.table import Cell, ReportTable


@dataclass(frozen=True)
class Trouble:
    """A fault or a warning. Its place is the true one, if the log has that."""

    kind: str
    name: str
    t_s: float
    tick: int
    unix_s: float | None
    x_m: float
    y_m: float
    detail: str
    meaning: str
    next_step: str


def troubles(summary: RunSummary) -> list[Trouble]:
    found = []
    for kind, moments in (("fault", summary.faults), ("warning", summary.warnings)):
        for t_s, tick, name in moments:
            word = summary.fault_details.get((tick, name))
            detail = "" if word is None else detail_of(name, word)
            when = t_s, tick, summary.unix_s(t_s)
            found.append(
                Trouble(kind, name, *when, *summary.places[tick], detail, *advice_for(name)[:2])
            )
    return sorted(found, key=lambda trouble: trouble.tick)


def troubles_json(summary: RunSummary, kind: str) -> list[dict[str, Any]]:
    found = [asdict(trouble) for trouble in troubles(summary) if trouble.kind == kind]
    return [{fields.pop("kind"): fields.pop("name"), **fields} for fields in found]


def troubles_table(summary: RunSummary) -> ReportTable:
    headings = ("What", "At", "Clock", "Where", "Meaning", "Next step")
    table = ReportTable("faults", "Faults and warnings", headings, (1, 2, 3), place="top")
    for each in troubles(summary):
        table.add(
            each.t_s,
            Cell(each.name, "fail" if each.kind == "fault" else "warning"),
            wording.seconds(each.t_s),
            wording.time_of_day(each.unix_s),
            wording.place((each.x_m, each.y_m)),
            each.meaning + (f" ({each.detail})" if each.detail else ""),
            each.next_step,
        )
    return table


def stop_json(visit: Visit, summary: RunSummary) -> dict[str, Any]:
    error_m, error_deg = visit.errors(visit.pose)
    true_m, true_deg = visit.errors(visit.truth) if visit.truth else (None, None)
    return {
        "node": visit.node.id,
        "index": visit.index,
        "arrived": visit.arrived,
        "t_s": visit.t_s,
        "unix_s": summary.unix_s(visit.t_s),
        "error_m": round(error_m, 6),
        "error_deg": error_deg,
        "true_error_m": true_m and round(true_m, 6),
        "true_error_deg": true_deg,
    }


def stops_table(summary: RunSummary) -> ReportTable:
    headings = ("Node", "Kind", "At", "Clock", "Error", "True error")
    table = ReportTable("stops", "Stops", headings, range(2, 6))
    for visit in summary.visits():
        table.add(
            visit.t_s,
            visit.node.id,
            "arrival" if visit.arrived else "stop",
            wording.seconds(visit.t_s),
            wording.time_of_day(summary.unix_s(visit.t_s)),
            wording.error(*visit.errors(visit.pose)),
            wording.error(*visit.errors(visit.truth)) if visit.truth else "",
        )
    return table


def failures(review: Review) -> list[Result]:
    """The failures in the order in which they began, so that a cause comes before its effects."""
    return sorted(review.failures, key=lambda result: result.began_s or 0)


def by_cause(review: Review) -> list[tuple[str, Result]]:
    """For each cause: the names of the rules that it broke, and the first of their results."""
    together: dict[tuple[float | None, str], list[Result]] = {}
    for result in failures(review):
        together.setdefault((result.began_s, result.cause), []).append(result)
    return [
        (", ".join(wording.rule(result.rule) for result in group), group[0])
        for group in together.values()
    ]


def beginnings(review: Review) -> Iterator[str]:
    for rules, result in by_cause(review):
        began_s = result.began_s or 0
        where = f", near {wording.place(result.began_m)}" if result.began_m else ""
        yield f"{rules}: began at {wording.moment(began_s, review.summary.unix_s(began_s))}{where}"
        yield f"  Likely cause: {result.cause}"
        yield f"  Next: {result.next_step}"


def causes_table(review: Review) -> ReportTable:
    headings = ("Failed", "Began", "Where", "Likely cause", "Next step")
    table = ReportTable("causes", "What went wrong", headings, (1, 2), place="top")
    for rules, result in by_cause(review):
        where = wording.place(result.began_m) if result.began_m else ""
        began = wording.seconds(result.began_s)
        table.add(result.began_s, rules, began, where, result.cause, result.next_step)
    return table


def checks_table(review: Review) -> ReportTable:
    headings = ("Rule", "Result", "Began", "Worst at", "Worst")
    note = "choose a row to go to its moment"
    table = ReportTable("checks", "Checks", headings, (2, 3), note, "right")
    for result in failures(review) + [each for each in review.results if each.status != "fail"]:
        worst_s = None if result.status == "not checked" else result.t_s
        table.add(
            result.t_s if result.began_s is None else result.began_s,
            wording.rule(result.rule),
            Cell(result.status, result.status.replace(" ", "-")),
            wording.seconds(result.began_s),
            Cell(wording.seconds(worst_s), t_s=worst_s),
            result.detail,
        )
    return table


def corners_table(routes: Iterable[tuple[list[Corner], Mapping[int, float]]]) -> ReportTable:
    """For each route: its corners, and when the robot came to each that it reached."""
    headings = ("Node", "Kind", "Entered", "Radius", "Deviation", "Why")
    table = ReportTable("corners", "Corners", headings, (2, 3, 4))
    every: list[Corner] = []
    for corners, entered_s in routes:
        every += corners
        for corner in corners:
            t_s = entered_s.get(corner.index)
            table.add(
                t_s,
                corner.node,
                Cell(corner.kind, "unreached" if t_s is None else corner.kind),
                "not reached" if t_s is None else wording.seconds(t_s),
                f"{corner.radius_m:.3f} m" if corner.kind == "arc" else "",
                "" if corner.kind == "straight" else f"{corner.deviation_m:.3f} m",
                corner.why,
            )
    table.note = wording.corner_tally(every)
    return table
